//! The Clusters: failures grouped by signature, and the tests that each one hits.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::super::keys::{self, Action};
use super::super::menu::Topic;

use super::super::theme;
use super::super::widgets::{self, Column, Cursor, Scroll, Table, text, wrap};
use super::super::worker::{Job, Snapshot};
use super::evidence::TestList;
use crate::analysis::{Analysis, Cluster};
use crate::failure::Failure;
use crate::model::text::{count, grouped};
use crate::model::{FailureRef, SignatureId, TestId};
use crate::report::wording;

#[derive(Default)]
pub struct Clusters {
    pub text: String,
    /// The keys go to the list of tests, not to the list of clusters.
    pub in_tests: bool,
    pub example: Option<(FailureRef, Failure)>,
    requested: Option<FailureRef>,
    /// Positions in the analysis's clusters.
    rows: Vec<usize>,
    cursor: Cursor,
    test_cursor: Cursor,
}

impl Clusters {
    pub fn selected<'a>(&self, analysis: &'a Analysis) -> Option<&'a Cluster> {
        analysis.clusters().get(*self.rows.get(self.cursor.index)?)
    }

    pub fn selected_test(&self, analysis: &Analysis) -> Option<TestId> {
        self.selected(analysis).filter(|_| self.in_tests)?.tests.get(self.test_cursor.index).map(|(test, _)| *test)
    }

    /// The rows that a search found. The selection stays where it can.
    pub fn receive(&mut self, rows: Vec<usize>) {
        let selected = self.rows.get(self.cursor.index).and_then(|selected| rows.binary_search(selected).ok());
        self.cursor.keep(selected.or(Some(0)), rows.len());
        self.in_tests &= selected.is_some();
        self.rows = rows;
    }

    fn list_all(&mut self, analysis: &Analysis) {
        self.rows = (0..analysis.clusters().len()).collect();
    }

    /// False if the signature has no failure in the window.
    pub fn select(&mut self, analysis: &Analysis, signature: SignatureId, test: Option<TestId>) -> bool {
        self.text.clear();
        self.list_all(analysis);
        let row = analysis.clusters().iter().position(|cluster| cluster.signature == signature);
        self.cursor.keep(row, self.rows.len());
        let position =
            self.selected(analysis).and_then(|cluster| cluster.tests.iter().position(|(own, _)| Some(*own) == test));
        (self.in_tests, self.test_cursor) = (false, Cursor::at(position.unwrap_or(0)));
        row.is_some()
    }

    /// Keeps the selection across a new analysis.
    pub fn follow(&mut self, old: &Analysis, new: &Analysis) {
        if std::ptr::eq(old, new) {
            return;
        }
        let key = self.selected(old).map(|cluster| &old.history[cluster.signature].key);
        let id = self.selected_test(old).map(|test| &old.history[test].id);
        self.list_all(new);
        self.cursor.keep(
            self.rows.iter().position(|&at| Some(&new.history[new.clusters()[at].signature].key) == key),
            self.rows.len(),
        );
        let tests = self.selected(new).map_or(&[][..], |cluster| &cluster.tests);
        self.test_cursor.keep(tests.iter().position(|(test, _)| Some(&new.history[*test].id) == id), tests.len());
        self.in_tests &= !tests.is_empty();
    }

    pub fn request(&mut self, analysis: &std::sync::Arc<Analysis>) -> Option<Job> {
        let example = self.selected(analysis)?.example;
        (self.requested.replace(example) != Some(example)).then(|| Job::Example(analysis.clone(), example))
    }

    pub fn act(&mut self, action: Action, analysis: &Analysis) {
        match (action, self.selected(analysis)) {
            (Action::Move(step), Some(cluster)) if self.in_tests => self.test_cursor.step(step, cluster.tests.len()),
            (Action::Move(step), _) => {
                self.cursor.step(step, self.rows.len());
                self.test_cursor = Cursor::default();
            }
            _ => {}
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
        let analysis = &*snapshot.analysis;
        let Some(cluster) = self.selected(analysis) else {
            let advice = match self.text.is_empty() {
                true => format!(
                    "No failure in this window has any text to group by. {} looks further back.",
                    keys::name_of(Action::Choose(Topic::Window))
                ),
                false => {
                    format!("No signature fits. {} clears the search.", keys::name_of(Action::Back))
                }
            };
            return widgets::empty(frame, area, "Clusters", &advice);
        };
        let [list, detail] = widgets::split_bottom(area, (area.height * 9 / 20).clamp(5, 20), 5);
        let inner = widgets::panel(frame, list, &self.title(analysis), !self.in_tests);
        self.draw_rows(frame, inner, analysis);

        let [example, tests] = if detail.width < 70 && self.in_tests {
            [Rect::default(), detail]
        } else {
            widgets::split_right(detail, 45, 70)
        };
        let mut days =
            Vec::from([cluster.first_seen, cluster.last_seen].map(|run| wording::day(&analysis.history, run)));
        days.dedup();
        let cause = analysis.history[cluster.signature].cause.map_or("Seen".to_owned(), |cause| format!("{cause} ·"));
        let seen = format!("{cause} {}", days.join(" to "));
        let inner = widgets::panel(frame, example, &seen, false);
        let failure = self
            .example
            .as_ref()
            .filter(|(shown, _)| *shown == cluster.example)
            .map(|(_, failure)| wording::failure_text(failure));
        Scroll::default().draw(frame, inner, wrap(&failure.unwrap_or_default(), inner.width, theme::PLAIN));
        let inner =
            widgets::panel(frame, tests, &format!("Hits {}", count(cluster.tests.len(), "test")), self.in_tests);
        let list =
            TestList { snapshot, analysis, rows: cluster.tests.len(), focused: self.in_tests, note: ("Failed", 6) };
        list.draw(frame, inner, &mut self.test_cursor, |row| {
            (cluster.tests[row].0, format!("{}×", grouped(cluster.tests[row].1)))
        });
    }

    fn title(&self, analysis: &Analysis) -> String {
        let (clusters, incidents) = (count(self.rows.len(), "cluster"), analysis.incidents());
        match incidents.last() {
            _ if !self.text.is_empty() => format!("{clusters} matching {}", self.text),
            Some(latest) => format!(
                "{clusters} · {}, the latest on {}",
                count(incidents.len(), "incident"),
                wording::day(&analysis.history, latest.run)
            ),
            None => clusters,
        }
    }

    fn draw_rows(&mut self, frame: &mut Frame, area: Rect, analysis: &Analysis) {
        let columns = [
            Column::fixed("Fails", 5).right(),
            Column::fixed("Tests", 5).right().optional(1),
            Column::fixed("Cause", 12).optional(3),
            Column::flexible("Signature", 36),
            Column::flexible("Over time", 12).up_to(40).chart().optional(2),
            Column::fixed("First seen", 10).optional(5),
            Column::fixed("Last seen", 10).optional(4),
        ];
        let (history, rows) = (&analysis.history, &self.rows);
        Table { columns: &columns, rows: rows.len(), focused: !self.in_tests }.draw(
            frame,
            area,
            &mut self.cursor,
            |row, widths| {
                let cluster = &analysis.clusters()[rows[row]];
                let mark = Some(wording::cluster_mark(cluster)).filter(|mark| !mark.is_empty());
                let mark = mark.map(|mark| {
                    Span::styled(
                        format!("{mark} "),
                        if cluster.is_incident { theme::ACCENT } else { theme::BAD.bold() },
                    )
                });
                let counts: Vec<_> = analysis
                    .counts_over_time(&cluster.runs, widths[4])
                    .into_iter()
                    .map(|count| Some(count as f64))
                    .collect();
                vec![
                    grouped(cluster.runs.len()).into(),
                    grouped(cluster.tests.len()).into(),
                    Span::styled(wording::cause(history, cluster.signature), theme::MUTED).into(),
                    Line::from_iter(mark.into_iter().chain([text(&history[cluster.signature].title, theme::PLAIN)])),
                    widgets::sparkline(&counts, theme::BAD),
                    text(&wording::day(history, cluster.first_seen), theme::MUTED).into(),
                    text(&wording::day(history, cluster.last_seen), theme::MUTED).into(),
                ]
            },
        );
    }
}
