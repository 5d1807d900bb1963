//! What takes the keyboard from the panes for a moment: a menu, a prompt, the list of actions, or the help.

use crossterm::event::{Event, KeyCode};
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};
use unicode_width::UnicodeWidthStr;

use super::changes::{Change, NewEntries, USUAL_SNOOZE, subject};
use super::errands::Errand;
use super::keys::{self, Action, BINDINGS, Key};
use super::menu::Menu;
use super::palette::Palette;
use super::panes::{Answer, PaneName};
use super::theme;
use super::widgets::{self, Scroll, Table, text};
use super::workbench::{Effect, Workbench};
use crate::model::TriageKind;
use crate::model::text::{one_line, truncate};
use crate::quarantine::{NEEDS_REFERENCE, is_reference};
use crate::report::{Column, Fit};

const LONGEST_INPUT: usize = 1000;
const LONGEST_SUBJECT: usize = 24;
const NARROWEST_MENU: usize = 16;
/// The columns and rows that a popup's borders and margins take.
pub const FRAME_WIDTH: u16 = 6;
const FRAME_HEIGHT: usize = 2;
/// A popup that would leave fewer columns than this beside it takes the whole width.
const LEAST_SURROUND: usize = 6;

pub enum Overlay {
    Menu(Menu),
    Prompt(Prompt),
    Palette(Palette),
    Help(Scroll),
    /// Asks whether to run this errand.
    Question(Errand),
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
}

pub enum Purpose {
    Search,
    Triage(TriageKind, Vec<String>),
    /// The pane on screen has asked, with this label.
    ForPane(&'static str),
    Tracking(NewEntries),
    Matching(NewEntries),
    TestCommand(Errand),
}

impl Purpose {
    /// The text before the input. It names what the answer applies to, which may be many tests.
    fn label(&self) -> String {
        let subject = |test_ids| truncate(&one_line(&subject(test_ids)), LONGEST_SUBJECT, "…").into_owned();
        match self {
            Self::Search => " / ".to_owned(),
            Self::ForPane(label) => (*label).to_owned(),
            Self::Tracking(entries) => format!(" Quarantine {}, tracked in: ", subject(&entries.test_ids)),
            Self::TestCommand(_) => " Command that runs the tests: ".to_owned(),
            Self::Matching(_) => " Only failures that match (empty for all): ".to_owned(),
            Self::Triage(TriageKind::Assign, tests) => format!(" Assign {} to: ", subject(tests)),
            Self::Triage(TriageKind::Snooze, tests) => {
                format!(" Snooze {} for (empty for {USUAL_SNOOZE}): ", subject(tests))
            }
            Self::Triage(TriageKind::Fix, tests) => format!(" Commit that fixed {} (optional): ", subject(tests)),
            Self::Triage(TriageKind::Note | TriageKind::Open, tests) => format!(" Note on {}: ", subject(tests)),
        }
    }
}

impl Prompt {
    pub fn new(purpose: Purpose, text: &str) -> Self {
        Self { purpose, input: Input::new(one_line(text).into_owned()) }
    }

    /// Draws the prompt in the footer, with the terminal's cursor in it.
    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        draw_input(&self.purpose.label(), &self.input, frame, area);
    }
}

pub fn draw_input(label: &str, input: &Input, frame: &mut Frame, area: Rect) {
    let room = usize::from(area.width).saturating_sub(label.width() + 1);
    let scroll = input.visual_scroll(room);
    let field = Rect { x: area.x + label.width() as u16, ..area }.intersection(area);
    frame.render_widget(Span::styled(label, theme::ACCENT), area);
    frame.render_widget(ratatui::widgets::Paragraph::new(input.value()).scroll((0, scroll as u16)), field);
    frame.set_cursor_position((field.x.saturating_add(input.visual_cursor().saturating_sub(scroll) as u16), area.y));
}

impl Workbench {
    pub(super) fn overlay_input(&mut self, event: &Event) {
        let key = event.as_key_event().map(Key::of);
        let action = key.and_then(|key| keys::action(key, PaneName::Backlog));
        let Some(overlay) = self.overlay.take() else { return };
        let kept = match (overlay, action) {
            (overlay, Some(Action::Suspend)) => {
                self.effect(Effect::Suspend);
                Some(overlay)
            }
            (Overlay::Prompt(prompt), _) => self.prompt_input(prompt, event, key, action).map(Overlay::Prompt),
            (Overlay::Palette(palette), _) => self.palette_input(palette, event).map(Overlay::Palette),
            (Overlay::Menu(mut menu), Some(Action::Open)) => {
                self.choose(menu.items.swap_remove(menu.cursor.index).1);
                None
            }
            (Overlay::Menu(mut menu), Some(Action::Move(step))) => {
                menu.cursor.step(step, menu.items.len());
                Some(Overlay::Menu(menu))
            }
            (Overlay::Question(errand), Some(Action::Open)) => {
                self.start_errand(&errand);
                None
            }
            (Overlay::Question(errand), Some(Action::Edit)) => {
                self.ask_for_command(errand);
                None
            }
            (Overlay::Help(mut scroll), Some(Action::Move(step))) => {
                scroll.step(step);
                Some(Overlay::Help(scroll))
            }
            (Overlay::Help(_), _) | (_, Some(Action::Back | Action::Quit)) => None,
            (overlay, _) => Some(overlay),
        };
        // Closing one overlay may have opened another.
        self.overlay = kept.or(self.overlay.take());
    }

    /// Returns the prompt if it stays open.
    fn prompt_input(
        &mut self,
        mut prompt: Prompt,
        event: &Event,
        key: Option<Key>,
        action: Option<Action>,
    ) -> Option<Prompt> {
        let is_cancelled = matches!(key, Some(Key::Plain(KeyCode::Esc) | Key::Control('c')));
        let is_done = key == Some(Key::Plain(KeyCode::Enter));
        match (key, action) {
            _ if is_cancelled => prompt.input.reset(),
            (Some(Key::Plain(KeyCode::Up | KeyCode::Down)), Some(action))
                if matches!(prompt.purpose, Purpose::Search) =>
            {
                self.act(action)
            }
            _ => edit(&mut prompt.input, event),
        }
        let text = one_line(prompt.input.value()).into_owned();
        match &prompt.purpose {
            Purpose::Search => self.answer(Answer::Typed(text)),
            _ if !is_done => {}
            Purpose::ForPane(_) => self.answer(Answer::Typed(text)),
            Purpose::Triage(kind, test_ids) => {
                self.change(Change::Triage { test_ids: test_ids.clone(), kind: *kind, text })
            }
            Purpose::Tracking(_) if !is_reference(text.trim()) => {
                self.warn(format!("Not quarantined: {NEEDS_REFERENCE}"))
            }
            Purpose::Tracking(entries) => {
                let entries = NewEntries { tracking: text, ..entries.clone() };
                let present = entries.matching.clone();
                self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::Matching(entries), &present)));
            }
            Purpose::TestCommand(errand) => self.take_command(errand.clone(), &text),
            Purpose::Matching(entries) => {
                self.change(Change::Quarantine(NewEntries { matching: text, ..entries.clone() }))
            }
        }
        (!is_cancelled && !is_done).then_some(prompt)
    }
}

/// Applies a key or a paste to a line of input.
pub fn edit(input: &mut Input, event: &Event) {
    if let Event::Paste(text) = event {
        for character in one_line(text).chars().take(LONGEST_INPUT) {
            input.handle(InputRequest::InsertChar(character));
        }
    } else {
        input.handle_event(event);
    }
}

/// Draws a centred box with room for `width` columns and `height` rows, and returns the space inside it.
pub fn popup(frame: &mut Frame, area: Rect, title: &str, width: usize, height: usize) -> Rect {
    let size = |length: usize| Constraint::Length(length.min(usize::from(u16::MAX)) as u16);
    let available = usize::from(area.width);
    let wanted = width.max(title.width()) + usize::from(FRAME_WIDTH);
    // A sliver of the pane's border beside the popup's would look like a fault.
    let width = if wanted + LEAST_SURROUND > available { available } else { wanted };
    let area = area.centered(size(width), size(height + FRAME_HEIGHT));
    frame.render_widget(Clear, area);
    widgets::panel(frame, area, title, true)
}

pub fn draw_menu(menu: &mut Menu, frame: &mut Frame, area: Rect) {
    let width = menu.items.iter().map(|(name, _)| name.width()).max().unwrap_or(0).max(NARROWEST_MENU);
    let inner = popup(frame, area, &menu.title, width, menu.items.len());
    let table = Table { columns: &[Column::new("", Fit::Prose).at_least(1)], rows: menu.items.len(), focused: true };
    table.draw(frame, inner, &mut menu.cursor, |row, _| vec![text(&menu.items[row].0, theme::PLAIN).into()]);
}

pub fn draw_help(scroll: &mut Scroll, pane: PaneName, frame: &mut Frame, area: Rect) {
    const KEYS_WIDTH: usize = 13;
    let entry = |binding: &keys::Binding| {
        Line::from(vec![
            Span::styled(format!("{:>KEYS_WIDTH$}  ", binding.key_names()), theme::ACCENT),
            Span::raw(binding.help),
        ])
    };
    let mut lines = vec![widgets::legend(), Line::default()];
    lines.extend(BINDINGS.iter().filter(|binding| binding.applies_to(pane)).map(entry));
    let width = lines.iter().map(Line::width).max().unwrap_or(0);
    let inner = popup(frame, area, &format!("Keys in {pane}"), width, lines.len());
    scroll.draw(frame, inner, lines);
}
