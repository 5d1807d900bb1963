//! Finds any action by its name, among the key bindings.

use std::cmp::Reverse;

use crossterm::event::{Event, KeyCode};
use ratatui::Frame;
use ratatui::layout::Rect;
use tui_input::Input;

use super::keys::{Action, BINDINGS, Binding, Key, Step};
use super::panes::PaneName;
use super::query::Words;
use super::widgets::{self, Cursor, Table, text};
use super::workbench::Workbench;
use super::{overlay, theme};
use crate::report::{Column, Fit};

const WIDTH: usize = 78;
const HEIGHT: usize = 14;
const PLACE_WIDTH: usize = "in Timeline".len();
const LEAST_HELP_WIDTH: usize = 20;

pub struct Palette {
    pane: PaneName,
    input: Input,
    /// The bindings that match the input, the best match first.
    found: Vec<&'static Binding>,
    cursor: Cursor,
}

impl Palette {
    pub fn new(pane: PaneName) -> Self {
        Self { pane, input: Input::default(), found: find("", pane), cursor: Cursor::default() }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let inner = overlay::popup(frame, area, "Actions", WIDTH, HEIGHT);
        if self.found.is_empty() {
            return widgets::advise(frame, inner, "No action fits. Esc closes this list.");
        }
        let columns =
            [Column::new("", Fit::Prose).at_least(LEAST_HELP_WIDTH), Column::new("", Fit::Right).width(PLACE_WIDTH)];
        let table = Table { columns: &columns, rows: self.found.len(), focused: true };
        table.draw(frame, inner, &mut self.cursor, |row, _| {
            let binding = self.found[row];
            let place = match other_pane(binding, self.pane) {
                Some(pane) => text(&format!("in {pane}"), theme::MUTED),
                None => text(&binding.key_names(), theme::ACCENT),
            };
            vec![text(binding.help, theme::PLAIN).into(), place.into()]
        });
    }

    pub fn draw_input(&self, frame: &mut Frame, area: Rect) {
        overlay::draw_input(" : ", &self.input, frame, area);
    }
}

/// A pane in which the binding works, if it does not work in `pane`.
fn other_pane(binding: &Binding, pane: PaneName) -> Option<PaneName> {
    binding.panes.first().copied().filter(|_| !binding.applies_to(pane))
}

/// Literal matches come before fuzzy ones, and then those of this pane before those of others.
fn find(text: &str, pane: PaneName) -> Vec<&'static Binding> {
    let words = Words::new(text);
    let works_here = |action| BINDINGS.iter().any(|binding| binding.action == action && binding.applies_to(pane));
    let is_offered = |binding: &&Binding| {
        binding.action != Action::FindAction && (binding.applies_to(pane) || !works_here(binding.action))
    };
    let rank = |binding: &'static Binding| {
        let word = binding.hint.map_or("", |(_, word)| word);
        let name = format!("{word} {}", binding.help);
        let is_named = !word.is_empty() && word == text.trim();
        let score = words.fuzzy_score(&name)?;
        Some((Reverse((words.occur_in(&name), binding.applies_to(pane), is_named, score)), binding))
    };
    let mut ranked: Vec<_> = BINDINGS.iter().filter(is_offered).filter_map(rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut found: Vec<&Binding> = Vec::new();
    for (_, binding) in ranked {
        if found.iter().all(|earlier| earlier.action != binding.action) {
            found.push(binding);
        }
    }
    found
}

impl Workbench {
    /// Returns the palette if it stays open.
    pub(super) fn palette_input(&mut self, mut palette: Palette, event: &Event) -> Option<Palette> {
        let rows = palette.found.len();
        match event.as_key_event().map(Key::of) {
            Some(Key::Plain(KeyCode::Esc) | Key::Control('c')) => return None,
            Some(Key::Plain(KeyCode::Enter)) if rows > 0 => {
                self.invoke(palette.found[palette.cursor.index]);
                return None;
            }
            Some(Key::Plain(KeyCode::Down | KeyCode::Tab) | Key::Control('n')) => palette.cursor.step(Step::Down, rows),
            Some(Key::Plain(KeyCode::Up | KeyCode::BackTab) | Key::Control('p')) => palette.cursor.step(Step::Up, rows),
            Some(Key::Plain(KeyCode::PageDown)) => palette.cursor.step(Step::PageDown, rows),
            Some(Key::Plain(KeyCode::PageUp)) => palette.cursor.step(Step::PageUp, rows),
            _ => {
                overlay::edit(&mut palette.input, event);
                palette.found = find(palette.input.value(), palette.pane);
                palette.cursor = Cursor::default();
            }
        }
        Some(palette)
    }

    /// Another pane's action is only pointed out, because it would apply to a selection that the user has not seen.
    fn invoke(&mut self, binding: &Binding) {
        let Some(&key) = binding.keys.first() else { return };
        let Some(pane) = other_pane(binding, self.pane) else { return self.press(key) };
        if PaneName::TABS.contains(&pane) {
            self.switch_to(pane);
        }
        let place = if self.pane == pane { "here".to_owned() } else { format!("in the {pane} pane") };
        self.say(format!("Press {} {place}: {}", key.name(), binding.help));
    }
}
