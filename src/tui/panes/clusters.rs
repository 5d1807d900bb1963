//! The Clusters: failures grouped by signature, and the tests that each one hits.

use ratatui::Frame;
use ratatui::layout::Rect;
use rayon::prelude::*;

use super::evidence::{TestList, time_axis};
use super::failure_text::FailureText;
use super::{Answer, Focus, Handled, Pane};
use crate::analysis::{Analysis, Cluster};
use crate::model::text::{count, grouped};
use crate::model::{RunId, TestId};
use crate::report::{summary, wording};
use crate::tui::context::Context;
use crate::tui::fetch::Fetch;
use crate::tui::keys::{self, Action};
use crate::tui::menu::Topic;
use crate::tui::query::Words;
use crate::tui::succession::Succession;
use crate::tui::theme;
use crate::tui::widgets::{self, Cursor, ListingTable, SIDE_PERCENT, Scroll, WIDTH_FOR_SIDE};
use crate::tui::worker::Snapshot;

const SHORTEST_LIST: u16 = 5;
const CHART_HEIGHT: u16 = 7;
const LEAST_FOR_EXAMPLE: u16 = 10;
const LEAST_FOR_RUNS: u16 = 6;
/// The detail's share of the pane's height, and the bounds on that share in rows.
const DETAIL_PERCENT: u32 = 45;
const SHORTEST_DETAIL: u16 = 5;
const TALLEST_DETAIL: u16 = 20;

#[derive(Default)]
pub struct Clusters {
    text: String,
    /// The keys go to the list of tests, not to the list of clusters.
    in_tests: bool,
    /// Each row is a position among the analysis's clusters.
    rows: Vec<usize>,
    search: Fetch<Vec<usize>>,
    /// The rows, or the search that is under way, belong to the current text and snapshot.
    is_current: bool,
    cursor: Cursor,
    test_cursor: Cursor,
    example: FailureText,
}

impl Pane for Clusters {
    fn act(&mut self, action: Action, context: &mut Context) -> Handled {
        let analysis = &*context.snapshot.analysis;
        match (action, self.selected(analysis)) {
            (Action::Search, _) => context.search(&self.text),
            (Action::Back, _) if self.in_tests => self.in_tests = false,
            (Action::Back, _) if !self.text.is_empty() => self.answer(Answer::Typed(String::new()), context),
            (Action::Move(step), Some(cluster)) if self.in_tests => self.test_cursor.step(step, cluster.tests.len()),
            (Action::Move(step), _) => {
                self.cursor.step(step, self.rows.len());
                self.test_cursor = Cursor::default();
            }
            (Action::Open, Some(_)) if !self.in_tests => self.in_tests = true,
            (Action::Copy, Some(cluster)) if !self.in_tests => {
                context.copy(analysis.history[cluster.signature].title.clone());
            }
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn answer(&mut self, answer: Answer, _: &mut Context) {
        if let Answer::Typed(text) = answer {
            self.text = text;
            self.is_current = false;
        }
    }

    fn focus(&self, snapshot: &Snapshot) -> Focus {
        let signature = self.selected(&snapshot.analysis).map(|cluster| cluster.signature);
        Focus { test: self.selected_test(&snapshot.analysis), signature, ..Focus::default() }
    }

    fn show(&mut self, focus: Focus, snapshot: &Snapshot) -> Result<(), String> {
        let Some(signature) = focus.signature else { return Ok(()) };
        let clusters = snapshot.analysis.clusters();
        let Some(row) = clusters.iter().position(|cluster| cluster.signature == signature) else {
            let widen = keys::name_of(Action::Choose(Topic::Window));
            return Err(format!("That failure is outside the window; {widen} widens it"));
        };
        let position = clusters[row].tests.iter().position(|(hit, _)| Some(*hit) == focus.test);
        *self = Self { rows: (0..clusters.len()).collect(), is_current: true, ..Self::default() };
        self.cursor = Cursor::at(row);
        self.test_cursor = Cursor::at(position.unwrap_or(0));
        Ok(())
    }

    fn update(&mut self, context: &mut Context) {
        let analysis = context.snapshot.analysis.clone();
        if !std::mem::replace(&mut self.is_current, true) {
            let words = Words::new(&self.text);
            let analysis = analysis.clone();
            self.search.compute(context, move || matching(&analysis, &words));
        }
        if let Some(rows) = self.search.take(context) {
            let selected = self.rows.get(self.cursor.index).and_then(|selected| rows.binary_search(selected).ok());
            self.cursor.keep(selected.or(Some(0)), rows.len());
            self.in_tests &= selected.is_some();
            self.rows = rows;
        }
        if let Some(cluster) = self.selected(&analysis) {
            self.example.update(context, cluster.example);
        }
    }

    fn is_loading(&self) -> bool {
        self.search.is_pending()
    }

    fn follow(&mut self, succession: &Succession) {
        let old = &*succession.old.analysis;
        let new = &*succession.new.analysis;
        if std::ptr::eq(old, new) {
            return;
        }
        let key = self.selected(old).map(|cluster| &old.history[cluster.signature].key);
        let test = self.selected_test(old).and_then(|test| succession.test(test));
        let row = new.clusters().iter().position(|cluster| Some(&new.history[cluster.signature].key) == key);
        self.rows = (0..new.clusters().len()).collect();
        self.cursor.keep(row, self.rows.len());
        let tests = self.selected(new).map_or(&[][..], |cluster| &cluster.tests);
        self.test_cursor.keep(tests.iter().position(|(hit, _)| Some(*hit) == test), tests.len());
        self.in_tests &= !tests.is_empty();
        self.is_current = false;
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, context: &mut Context) {
        let snapshot = context.snapshot;
        let analysis = &*snapshot.analysis;
        let Some(cluster) = self.selected(analysis) else {
            let advice = match self.text.is_empty() {
                _ if self.is_loading() => String::new(),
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
        let list_height = widgets::list_height(self.rows.len()).max(SHORTEST_LIST);
        let detail_share =
            ((u32::from(area.height) * DETAIL_PERCENT / 100) as u16).clamp(SHORTEST_DETAIL, TALLEST_DETAIL);
        let detail_height = detail_share.max(area.height.saturating_sub(list_height));
        let [list, detail] = widgets::split_bottom(area, detail_height, SHORTEST_LIST);
        let inner = widgets::panel(frame, list, &self.title(analysis), !self.in_tests);
        let listing = summary::clusters(analysis).only(&self.rows);
        ListingTable::new(&listing, !self.in_tests).draw(frame, inner, &mut self.cursor);

        let [example, tests] = if detail.width < WIDTH_FOR_SIDE && self.in_tests {
            [Rect::default(), detail]
        } else {
            widgets::split_right(detail, SIDE_PERCENT, WIDTH_FOR_SIDE)
        };
        let [example, chart] = widgets::split_bottom(example, CHART_HEIGHT, LEAST_FOR_EXAMPLE);
        draw_chart(frame, chart, analysis, cluster);
        let tests_height = widgets::list_height(cluster.tests.len());
        let spare = Some(tests.height.saturating_sub(tests_height)).filter(|&spare| spare >= LEAST_FOR_RUNS);
        let [tests, runs] = widgets::split_bottom(tests, spare.unwrap_or(0), 0);
        draw_latest_runs(frame, runs, analysis, cluster);
        let mut days =
            Vec::from([cluster.first_seen, cluster.last_seen].map(|run| wording::day(&analysis.history, run)));
        days.dedup();
        let cause = analysis.history[cluster.signature].cause.map_or("Seen".to_owned(), |cause| format!("{cause} ·"));
        let seen = format!("{cause} {}", days.join(" to "));
        let inner = widgets::panel(frame, example, &seen, false);
        self.example.draw(frame, inner);
        let inner =
            widgets::panel(frame, tests, &format!("Hits {}", count(cluster.tests.len(), "test")), self.in_tests);
        let list = TestList {
            snapshot,
            analysis,
            rows: cluster.tests.len(),
            focused: self.in_tests,
            note: ("Failed", "Failed".len()),
        };
        list.draw(frame, inner, &mut self.test_cursor, |row| {
            (cluster.tests[row].0, format!("{}×", grouped(cluster.tests[row].1)))
        });
    }
}

fn draw_chart(frame: &mut Frame, area: Rect, analysis: &Analysis, cluster: &Cluster) {
    if area.is_empty() {
        return;
    }
    let inner = widgets::panel(frame, area, &format!("{} over time", count(cluster.runs.len(), "failure")), false);
    let counts = analysis.counts_over_time(&cluster.runs, usize::from(inner.width).max(1));
    let values = Vec::from_iter(counts.into_iter().map(|number| Some(number as f64)));
    let mut lines = widgets::bars(&values, usize::from(inner.height).saturating_sub(1), theme::BAD);
    lines.push(time_axis(analysis, inner.width.into()));
    Scroll::default().draw(frame, inner, lines);
}

fn draw_latest_runs(frame: &mut Frame, area: Rect, analysis: &Analysis, cluster: &Cluster) {
    let inner = widgets::panel(frame, area, "Latest runs with it", false);
    let line = |same: &[RunId]| {
        let text = widgets::text(&wording::run(&analysis.history, same[0]), theme::PLAIN);
        widgets::fit(text.into(), inner.width.into())
    };
    let lines = cluster.runs.chunk_by(|a, b| a == b).rev().take(inner.height.into()).map(line).collect();
    Scroll::default().draw(frame, inner, lines);
}

/// The positions of the clusters whose titles hold the words.
fn matching(analysis: &Analysis, words: &Words) -> Vec<usize> {
    let clusters = analysis.clusters().par_iter().enumerate();
    clusters
        .filter(|(_, cluster)| words.occur_in(&analysis.history[cluster.signature].title))
        .map(|(position, _)| position)
        .collect()
}

impl Clusters {
    fn selected<'a>(&self, analysis: &'a Analysis) -> Option<&'a Cluster> {
        analysis.clusters().get(*self.rows.get(self.cursor.index)?)
    }

    fn selected_test(&self, analysis: &Analysis) -> Option<TestId> {
        self.selected(analysis).filter(|_| self.in_tests)?.tests.get(self.test_cursor.index).map(|(test, _)| *test)
    }

    fn title(&self, analysis: &Analysis) -> String {
        let clusters = count(self.rows.len(), "cluster");
        let incidents = analysis.incidents();
        let active = grouped(analysis.clusters().partition_point(|cluster| cluster.is_active));
        match incidents.last() {
            _ if !self.text.is_empty() => format!("{clusters} matching {}", self.text),
            Some(latest) => format!(
                "{clusters}, {active} active · {}, the latest on {}",
                count(incidents.len(), "incident"),
                wording::day(&analysis.history, latest.run)
            ),
            None => format!("{clusters}, {active} active"),
        }
    }
}
