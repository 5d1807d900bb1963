//! The Pilot: every detector against the labels.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::super::keys::{self, Action};
use super::super::theme;
use super::super::widgets::{self, Column, Cursor, Table, text};
use super::super::worker::Snapshot;
use super::evidence::TestList;
use crate::model::text::count;
use crate::model::{Judgement, TestId};
use crate::pilot::{Cell, Comparison, Scorecard};
use crate::report::wording;

#[derive(Default)]
pub struct Pilot {
    /// The keys go to the cell's tests, not to the detectors.
    pub in_tests: bool,
    cursor: Cursor,
    /// A position in [`Cell::ALL`].
    cell: usize,
    test_cursor: Cursor,
}

/// How a change moved the precision of `evidence`, to append to its description.
pub fn shift(old: &Comparison, new: &Comparison) -> String {
    let precision = |comparison: &Comparison| Some(format!("{:.2}", comparison.cards.first()?.precision().value()?));
    match (precision(old), precision(new)) {
        (Some(old), Some(new)) if old != new => format!(" · precision {old} → {new}"),
        _ => String::new(),
    }
}

impl Pilot {
    fn tests<'a>(&self, snapshot: &'a Snapshot) -> &'a [TestId] {
        snapshot.comparison.cards.get(self.cursor.index).map_or(&[], |card| card.tests(Cell::ALL[self.cell]))
    }

    pub fn selected_test(&self, snapshot: &Snapshot) -> Option<TestId> {
        self.tests(snapshot).get(self.test_cursor.index).copied().filter(|_| self.in_tests)
    }

    pub fn seek(&mut self, test: TestId, snapshot: &Snapshot) {
        let tests = self.tests(snapshot);
        self.test_cursor.keep(tests.iter().position(|&own| own == test), tests.len());
    }

    pub fn enter(&mut self, snapshot: &Snapshot) {
        self.in_tests = !self.tests(snapshot).is_empty();
    }

    /// Keeps the selection across new labels and runs. A test that has left the cell gives way to the next.
    pub fn follow(&mut self, old: &Snapshot, new: &Snapshot) {
        let name = old.comparison.cards.get(self.cursor.index).map(|card| &card.name);
        let id = self.selected_test(old).map(|test| &old.whole.history[test].id);
        self.cursor
            .keep(new.comparison.cards.iter().position(|card| Some(&card.name) == name), new.comparison.cards.len());
        let tests = self.tests(new);
        self.test_cursor.keep(tests.iter().position(|&test| Some(&new.whole.history[test].id) == id), tests.len());
        self.in_tests &= !tests.is_empty();
    }

    pub fn act(&mut self, action: Action, snapshot: &Snapshot) {
        match action {
            Action::Move(step) if self.in_tests => {
                return self.test_cursor.step(step, self.tests(snapshot).len());
            }
            Action::Move(step) => self.cursor.step(step, snapshot.comparison.cards.len()),
            Action::Left => self.cell = (self.cell + Cell::ALL.len() - 1) % Cell::ALL.len(),
            Action::Right => self.cell = (self.cell + 1) % Cell::ALL.len(),
            _ => return,
        }
        (self.in_tests, self.test_cursor) = (false, Cursor::default());
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
        let comparison = &*snapshot.comparison;
        let height = (comparison.cards.len() as u16 + 3).min(area.height / 2);
        let [top, bottom] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        let inner = widgets::panel(
            frame,
            top,
            &format!("Detectors against {}", count(comparison.truth.iter().len(), "label")),
            !self.in_tests,
        );
        self.draw_detectors(frame, inner, &comparison.cards);
        let Some(card) = comparison.cards.get(self.cursor.index) else { return };

        let (tests, cell) = (self.tests(snapshot), Cell::ALL[self.cell]);
        let inner = widgets::panel(
            frame,
            bottom,
            &format!("{}: {} {cell}", card.name, count(tests.len(), "test")),
            self.in_tests,
        );
        if tests.is_empty() {
            let key = |judgement| keys::name_of(Action::Label(judgement));
            let advice = match comparison.truth.iter().len() {
                0 => format!(
                    "Nothing is labelled yet. Label tests with {} and {}, here or in the Backlog, or run `flakedesk label import FILE`.",
                    key(Judgement::Flaky),
                    key(Judgement::NotFlaky)
                ),
                _ => format!(
                    "None. {} and {} show the other cells.",
                    keys::name_of(Action::Left),
                    keys::name_of(Action::Right)
                ),
            };
            return widgets::advise(frame, inner, &advice);
        }
        let note = |test| {
            snapshot
                .whole
                .finding(test)
                .map(|finding| format!("{}/{}", finding.failed_runs, finding.runs))
                .unwrap_or_default()
        };
        let list =
            TestList { snapshot, analysis: &snapshot.whole, rows: tests.len(), focused: self.in_tests, note_width: 11 };
        list.draw(frame, inner, &mut self.test_cursor, |row| (tests[row], note(tests[row])));
    }

    fn draw_detectors(&mut self, frame: &mut Frame, area: Rect, cards: &[Scorecard]) {
        let number = |title, width| Column::fixed(title, width).right();
        let columns = [
            Column::flexible("Detector", 11).up_to(24),
            number("TP", 3),
            number("FP", 3),
            number("FN", 3),
            number("TN", 3).optional(2),
            number("Unl.", 4).optional(2),
            Column::fixed("Precision", 16).optional(1),
            Column::fixed("Recall", 16).optional(3),
            Column::fixed("False positives", 16).optional(4),
        ];
        let (selected, cell) = (self.cursor.index, Cell::ALL[self.cell]);
        Table { columns: &columns, rows: cards.len(), focused: false }.draw(frame, area, &mut self.cursor, |row, _| {
            let card = &cards[row];
            let counts = Cell::ALL.iter().map(|&own| {
                let style = if (row, own) == (selected, cell) { theme::SELECTED.bold() } else { theme::PLAIN };
                Line::from(Span::styled(format!("{:>3}", card.count(own)), style))
            });
            let rates = [card.precision(), card.recall(), card.false_positive_rate()]
                .map(|rate| Line::from(wording::fraction(rate)));
            [text(&card.name, if row == selected { theme::STRONG } else { theme::PLAIN }).into()]
                .into_iter()
                .chain(counts)
                .chain(rates)
                .collect()
        });
    }
}
