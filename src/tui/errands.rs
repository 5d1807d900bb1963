//! `why` and `verify` in the workbench: it asks first, and then one of them runs while every other key keeps working.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};

use super::keys::{self, Action};
use super::overlay::{FRAME_WIDTH, Overlay, Prompt, Purpose, popup};
use super::theme;
use super::widgets::{self, text, wrap};
use super::workbench::{Effect, Workbench};
use super::worker::{Snapshot, Task};
use crate::app::{Desk, Home, describe_conditions};
use crate::model::text::{one_line, own_name, shell_words, truncate};
use crate::model::{Runner, TestId, words};

const WIDEST_QUESTION: u16 = 100;
const LONGEST_NAME: usize = 28;
const MOST_LINES_SAID: usize = 6;

words! {
    pub enum ErrandKind {
        Why = "why",
        Verify = "verify",
    }
}

/// A command that the user is asked about.
#[derive(Clone, Debug)]
pub struct Errand {
    kind: ErrandKind,
    test_id: String,
    history: String,
    /// The test command that the user has typed.
    command: Vec<String>,
    /// The test command that the history holds, as it would be started.
    stored: Option<String>,
    has_usual_command: bool,
    /// All of the question has been on screen.
    was_read: bool,
}

pub enum ErrandNews {
    Progress(String),
    /// The command has ended. It has no exit code if it did not start or was killed.
    Ended {
        code: Option<i32>,
        output: String,
        errors: String,
    },
}

/// The errand that is under way.
pub(super) struct Underway {
    title: String,
    progress: String,
    is_cancelled: bool,
    /// The user has been told that quitting cancels it.
    was_warned: bool,
}

impl Errand {
    /// Adds what only the history knows.
    pub(super) fn complete(mut self, desk: &Desk) -> anyhow::Result<Self> {
        let found = desk.diagnosis(&self.test_id)?.and_then(|diagnosis| diagnosis.findings.reproduction);
        self.stored = found
            .filter(|_| self.kind == ErrandKind::Verify)
            .map(|reproduction| describe_conditions(&reproduction.conditions));
        Ok(self)
    }

    /// The command's arguments. `options` go before the test's id, which may start with anything but a dash.
    fn words(&self, options: &[&str]) -> Vec<String> {
        let start = [self.kind.word()].into_iter().chain(options.iter().copied()).chain([self.test_id.as_str()]);
        let dashes = (!self.command.is_empty()).then_some("--");
        start.chain(dashes).map(String::from).chain(self.command.clone()).collect()
    }

    fn arguments(&self) -> Vec<String> {
        let consent = (self.stored.is_some() && self.command.is_empty()).then_some("--yes");
        self.words(&Vec::from_iter(["--db", self.history.as_str()].into_iter().chain(consent)))
    }

    fn can_start(&self) -> bool {
        !self.command.is_empty() || self.stored.is_some() || self.has_usual_command
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let width = area.width.min(WIDEST_QUESTION).saturating_sub(FRAME_WIDTH);
        let (title, about) = match self.kind {
            ErrandKind::Why => ("Find why it fails?", "This runs your tests many times, in this checkout."),
            ErrandKind::Verify => ("Verify its fix?", "This runs your tests many times. A proof marks it as fixed."),
        };
        let mut lines = wrap(&format!("flakedesk {}", shell_words(&self.words(&[]))), width, theme::ACCENT);
        lines.push(Line::default());
        lines.extend(wrap(about, width, theme::PLAIN));
        if let Some(stored) = self.stored.as_ref().filter(|_| self.command.is_empty()) {
            lines.extend(wrap("It starts this test command, which the history holds:", width, theme::PLAIN));
            lines.extend(wrap(stored, width, theme::ACCENT));
        }
        let inner = popup(frame, area, title, width.into(), lines.len());
        self.was_read = lines.len() <= usize::from(inner.height);
        frame.render_widget(Text::from(lines), inner);
    }
}

impl Underway {
    pub(super) fn draw(&self, frame: &mut Frame, area: Rect) {
        let hint = Line::from(vec![
            Span::styled(format!(" {} ", keys::name_of(Action::Cancel)), theme::ACCENT),
            Span::raw("cancel "),
        ]);
        let progress = if self.is_cancelled { "cancelling…" } else { &self.progress };
        let line = Line::from(vec![text(&format!(" {}: ", self.title), theme::STRONG), text(progress, theme::PLAIN)]);
        frame.render_widget(widgets::fit(line, usize::from(area.width).saturating_sub(hint.width())), area);
        frame.render_widget(hint.right_aligned(), area);
    }
}

impl Workbench {
    pub(super) fn propose_errand(&mut self, kind: ErrandKind, test: TestId, snapshot: &Snapshot) {
        let test = &snapshot.analysis.history[test];
        let Home::File(history) = &snapshot.home else {
            return self.warn(format!("`{kind}` runs your own tests, and needs a saved history for its result"));
        };
        if let Some(errand) = &self.errand {
            return self.warn(format!(
                "{} is still running; {} cancels it",
                errand.title,
                keys::name_of(Action::Cancel)
            ));
        }
        if test.id.starts_with('-') {
            return self.warn("This test's id would be taken for an option".to_owned());
        }
        self.work(Task::Propose(Errand {
            kind,
            test_id: test.id.clone(),
            history: history.display().to_string(),
            command: Vec::new(),
            stored: None,
            has_usual_command: matches!(test.runner, Some(Runner::Pytest | Runner::Go)),
            was_read: false,
        }));
    }

    /// Asks the user whether to run the errand. If no command is known to run the test, it asks for one first.
    pub(super) fn ask_about(&mut self, errand: Errand) {
        if errand.can_start() {
            self.overlay = Some(Overlay::Question(errand));
        } else {
            self.ask_for_command(errand);
        }
    }

    pub(super) fn ask_for_command(&mut self, errand: Errand) {
        let typed = shell_words(if errand.command.is_empty() { &self.test_command } else { &errand.command });
        self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::TestCommand(errand), &typed)));
    }

    pub(super) fn take_command(&mut self, errand: Errand, typed: &str) {
        let Ok(command) = shell_words::split(typed) else {
            return self.warn("The command lacks a closing quote".to_owned());
        };
        self.test_command.clone_from(&command);
        self.ask_about(Errand { command, ..errand });
    }

    pub(super) fn start_errand(&mut self, errand: &Errand) {
        if !errand.was_read {
            return self.warn("The command did not fit on the screen, so it was not run; run it in a shell".to_owned());
        }
        let name = one_line(own_name(&errand.test_id));
        let title = format!("{} {}", errand.kind, truncate(&name, LONGEST_NAME, "…"));
        self.errand =
            Some(Underway { title, progress: "starting…".to_owned(), is_cancelled: false, was_warned: false });
        self.effect(Effect::StartErrand(errand.arguments()));
    }

    pub(super) fn cancel_errand(&mut self) {
        let Some(errand) = &mut self.errand else { return self.warn("Nothing is running".to_owned()) };
        errand.is_cancelled = true;
        self.effect(Effect::CancelErrand);
    }

    pub(super) fn hear_of_errand(&mut self, news: ErrandNews) {
        let Some(errand) = &mut self.errand else { return };
        let (code, output, errors) = match news {
            ErrandNews::Progress(progress) => return errand.progress = progress,
            ErrandNews::Ended { code, output, errors } => (code, output, errors),
        };
        // A command that printed no result is known by its error, without the notes before that.
        let error = errors.find("error: ").map_or(errors.as_str(), |start| &errors[start..]);
        let said = if output.trim().is_empty() { error } else { &output };
        let lines = Vec::from_iter(said.lines().filter(|line| !line.trim().is_empty()).take(MOST_LINES_SAID));
        let message = format!("{}: {}", errand.title, lines.join("\n"));
        match (errand.is_cancelled, code) {
            (true, _) => {
                let message = format!("Cancelled {}", errand.title);
                self.say(message)
            }
            (false, Some(0)) => self.say(message),
            (false, _) => self.warn(message),
        }
        if let Some(flash) = &mut self.flash {
            flash.outranks_arrivals = true;
        }
        self.errand = None;
        self.work(Task::Poll);
    }

    /// Whether quitting has to wait, because the user has not been told yet that it cancels an errand.
    pub(super) fn warns_of_errand(&mut self) -> bool {
        let Some(errand) = self.errand.as_mut().filter(|errand| !errand.was_warned && !errand.is_cancelled) else {
            return false;
        };
        errand.was_warned = true;
        let warning =
            format!("{} is still running; {} again cancels it and quits", errand.title, keys::name_of(Action::Quit));
        self.warn(warning);
        true
    }
}
