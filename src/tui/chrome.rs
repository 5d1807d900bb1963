//! The frame around the panes: tabs and status above, hints or feedback below.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Clear;

use super::keys::{self, Action, BINDINGS};
use super::overlay::{self, Overlay};
use super::panes::PaneName;
use super::theme;
use super::widgets::{self, text};
use super::workbench::{Flash, Workbench};
use super::worker::Snapshot;
use crate::analysis::Scope;
use crate::app::Home;
use crate::model::text::count;
use crate::report::trends::STALE;

/// This stands between the parts of the status.
const SEPARATOR: &str = " · ";
const SEPARATOR_WIDTH: usize = 3;

/// The ranks of the status's parts. When space is short, the part with the highest rank is dropped first.
const RANK_ESSENTIAL: u8 = 0;
const RANK_WINDOW: u8 = 1;
const RANK_PLACE: u8 = 2;
const RANK_AGE: u8 = 3;
const RANK_RUNS: u8 = 4;

/// Where the hint for going back stands among the footer's other hints.
const BACK_HINT_PLACE: u8 = 3;
const BACK_HINT_PLACE_IN_QUEUE: u8 = 7;
/// The last hints, which are those for help and quit, are never dropped.
const HINTS_KEPT: usize = 2;

/// A message in the footer starts in this column, after its mark.
const MESSAGE_INDENT: u16 = 3;

/// The keys of a hint in the footer, and the word for what they do.
type Hint = (String, &'static str);

impl Workbench {
    pub fn draw(&mut self, frame: &mut Frame) {
        let errand_height = Constraint::Length(self.errand.is_some().into());
        let heights = [Constraint::Length(1), Constraint::Fill(1), errand_height, Constraint::Length(1)];
        let [header, body, errand_line, footer] = Layout::vertical(heights).areas(frame.area());
        if let Some(errand) = &self.errand {
            errand.draw(frame, errand_line);
        }
        self.draw_header(frame, header);
        match self.snapshot.clone() {
            None if self.is_busy() => widgets::empty(frame, body, self.pane.word(), "Reading the history…"),
            None => widgets::empty(frame, body, self.pane.word(), "The history could not be read."),
            Some(snapshot) if snapshot.analysis.history.batches.is_empty() => {
                widgets::empty(frame, body, self.pane.word(), WELCOME)
            }
            Some(_) if self.lacks_comparison() => widgets::empty(frame, body, self.pane.word(), "Comparing…"),
            Some(_) => {
                self.with_pane(|pane, context| pane.draw(frame, body, context));
            }
        }
        match &mut self.overlay {
            Some(Overlay::Menu(menu)) => overlay::draw_menu(menu, frame, body),
            Some(Overlay::Question(errand)) => errand.draw(frame, body),
            Some(Overlay::Palette(palette)) => palette.draw(frame, body),
            Some(Overlay::Help(scroll)) => overlay::draw_help(scroll, self.pane, frame, body),
            _ => {}
        }
        self.draw_footer(frame, footer);
        self.look.apply(frame.buffer_mut());
    }

    fn draw_header(&self, frame: &mut Frame, area: Rect) {
        let tab = |&pane: &PaneName| {
            let number = keys::name_of(Action::Show(pane));
            if pane == self.tab() {
                vec![Span::styled(format!(" {number} {pane} "), theme::SELECTED.bold())]
            } else {
                vec![Span::styled(format!(" {number} "), theme::ACCENT), Span::raw(format!("{pane} "))]
            }
        };
        let mut tabs = Line::from_iter(PaneName::TABS.iter().flat_map(tab));
        let mut status = self.snapshot.as_ref().map(|snapshot| self.status(snapshot)).unwrap_or_default();
        let name = Span::styled(" flakedesk ", theme::STRONG);
        let room = usize::from(area.width);
        let width = |status: &[(u8, Span)]| {
            status.iter().map(|(_, part)| part.width() + SEPARATOR_WIDTH).sum::<usize>().saturating_sub(1)
        };
        if tabs.width() + name.width() + width(&status) <= room {
            tabs.spans.insert(0, name);
        }
        while tabs.width() + width(&status) > room
            && let Some(least_needed) = (0..status.len()).max_by_key(|&position| status[position].0)
        {
            status.remove(least_needed);
        }
        let parts = status.into_iter().flat_map(|(_, part)| [Span::styled(SEPARATOR, theme::MUTED), part]).skip(1);
        frame.render_widget(tabs, area);
        frame.render_widget(Line::from_iter(parts.chain([Span::raw(" ")])).right_aligned(), area);
    }

    /// The parts of the status, each with its rank.
    fn status(&self, snapshot: &Snapshot) -> Vec<(u8, Span<'static>)> {
        let analysis = &snapshot.analysis;
        let everything = Scope::everything();
        let (scope, runs) = match self.tab() {
            PaneName::Pilot | PaneName::Runs => {
                (&everything, analysis.history.runs.iter().filter(|run| !run.experiment).count())
            }
            _ => (&analysis.scope, analysis.scoped.runs.len()),
        };
        let place = match snapshot.home {
            _ if self.is_busy() => Some("working…"),
            Home::Demo => Some("demo"),
            Home::Memory { .. } | Home::Scratch => Some("not saved"),
            Home::File(_) | Home::Missing(_) => None,
        };
        let age = analysis.history.newest().map(|newest| (self.now)() - newest);
        let filters =
            scope.branch.iter().chain(&scope.variant).map(|filter| (RANK_ESSENTIAL, text(filter, theme::ACCENT)));
        let parts = [
            snapshot
                .allowlist_error
                .as_ref()
                .map(|_| (RANK_ESSENTIAL, Span::styled("allowlist broken", theme::BAD.bold()))),
            self.has_marks()
                .then(|| (RANK_ESSENTIAL, Span::styled(format!("{} marked", self.marks.len()), theme::ACCENT))),
            self.sync_status(snapshot).map(|status| (RANK_ESSENTIAL, status)),
            place.map(|place| (RANK_PLACE, Span::styled(place, theme::STRONG))),
            Some((RANK_RUNS, Span::styled(count(runs, "run"), theme::MUTED))),
            Some((RANK_WINDOW, Span::styled(scope.window.to_string(), theme::MUTED))),
            age.map(|age| {
                let is_stale = age > STALE && !matches!(snapshot.home, Home::Demo);
                let style = if is_stale { theme::BAD } else { theme::MUTED };
                (RANK_AGE, Span::styled(format!("newest {} ago", age.rounded()), style))
            }),
        ];
        filters.chain(parts.into_iter().flatten()).collect()
    }

    fn draw_footer(&self, frame: &mut Frame, area: Rect) {
        let hint = |action, word| (keys::name_of(action), word);
        let up_and_down = |word| ("j k".to_owned(), word);
        let mut hints: Vec<Hint> = match (&self.overlay, &self.flash) {
            (Some(Overlay::Prompt(prompt)), _) => return prompt.draw(frame, area),
            (Some(Overlay::Palette(palette)), _) => return palette.draw_input(frame, area),
            (Some(Overlay::Menu(_)), _) => {
                vec![up_and_down("move"), hint(Action::Open, "choose"), hint(Action::Back, "cancel")]
            }
            (Some(Overlay::Question(_)), _) => {
                vec![
                    hint(Action::Open, "run it"),
                    hint(Action::Edit, "edit the test command"),
                    hint(Action::Back, "cancel"),
                ]
            }
            (Some(Overlay::Help(_)), _) => vec![up_and_down("scroll"), hint(Action::Back, "close")],
            (None, Some(flash)) => return draw_flash(frame, area, flash),
            (None, None) => self.pane_hints(),
        };
        let line = |hints: &[Hint]| {
            Line::from_iter(hints.iter().flat_map(|(key, word)| {
                [Span::styled(format!(" {key} "), theme::ACCENT), Span::raw(format!("{word} "))]
            }))
        };
        // The line ends in a space, which need not fit.
        while hints.len() > HINTS_KEPT && line(&hints).width() > usize::from(area.width) + 1 {
            hints.remove(hints.len() - HINTS_KEPT - 1);
        }
        frame.render_widget(line(&hints), area);
    }

    /// The hints for the pane on screen, in the order of their places.
    fn pane_hints(&self) -> Vec<Hint> {
        let mut placed: Vec<(u8, &str, String)> = Vec::new();
        for binding in BINDINGS.iter().filter(|binding| binding.applies_to(self.pane)) {
            if let Some(((place, word), key)) = binding.hint.zip(binding.keys.first()) {
                placed.push((place, word, key.symbol(self.look.ascii)));
            }
        }
        if self.pane != PaneName::Backlog {
            let place = if self.pane == PaneName::Queue { BACK_HINT_PLACE_IN_QUEUE } else { BACK_HINT_PLACE };
            placed.push((place, "back", keys::name_of(Action::Back)));
        }
        placed.sort();

        // Neighbouring keys with the same word, such as the two arrows, share one hint.
        let mut hints: Vec<Hint> = Vec::new();
        for (_, word, key) in placed {
            match hints.last_mut() {
                Some((keys, last_word)) if *last_word == word => keys.push_str(&key),
                _ => hints.push((key, word)),
            }
        }
        hints
    }
}

/// Draws a message in the footer. A long one grows upwards over the pane, so that its end is never lost.
fn draw_flash(frame: &mut Frame, footer: Rect, flash: &Flash) {
    let (mark, style) = if flash.is_warning { ("!", theme::BAD.bold()) } else { ("▸", theme::STRONG) };
    let lines = widgets::wrap(&flash.text, footer.width.saturating_sub(MESSAGE_INDENT + 1), style);
    let height = (lines.len() as u16).min(footer.bottom());
    let area = Rect { y: footer.bottom() - height, height, ..footer };
    let after_mark = Rect { x: area.x + MESSAGE_INDENT, ..area }.intersection(area);
    frame.render_widget(Clear, area);
    frame.render_widget(Span::styled(format!(" {mark}"), style), area);
    frame.render_widget(Text::from(lines), after_mark);
}

const WELCOME: &str = "There are no test results here yet.

flakedesk ingest PATH   stores reports; they appear here as they arrive
flakedesk PATH          inspects reports and stores nothing
flakedesk sync REMOTE   fetches your team's history
flakedesk demo          shows a made-up history";
