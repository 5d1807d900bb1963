//! What the Backlog says about the selected row, below the list.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::analysis::{Analysis, Finding};

use crate::model::text::{count, own_name};
use crate::model::{FailureRef, RunId, TestId};
use crate::report::wording;
use crate::tui::context::Context;
use crate::tui::panes::evidence;
use crate::tui::panes::failure_text::FailureText;
use crate::tui::theme;
use crate::tui::widgets::{self, SIDE_PERCENT, Scroll, WIDTH_FOR_SIDE, wrap};
use crate::tui::worker::Snapshot;

/// The height of the reasons and the chart, where the newest failure has room below them.
const SUMMARY_HEIGHT: u16 = 10;
const LEAST_FOR_FAILURE: u16 = 5;

#[derive(Default)]
pub struct Detail {
    newest_failure: FailureText,
}

impl Detail {
    /// `tests` are the tests that the row stands for, and `finding` belongs to the first of them.
    pub fn draw(&self, frame: &mut Frame, area: Rect, snapshot: &Snapshot, finding: &Finding, tests: &[TestId]) {
        let analysis = &*snapshot.analysis;
        let below = Some(area.height.saturating_sub(SUMMARY_HEIGHT)).filter(|&height| height >= LEAST_FOR_FAILURE);
        let [summary, below] = widgets::split_bottom(area, below.unwrap_or(0), SUMMARY_HEIGHT);
        let [why, rates] = widgets::split_right(summary, SIDE_PERCENT, WIDTH_FOR_SIDE);
        draw_reasons(frame, why, snapshot, finding, tests);
        evidence::draw_failures(frame, rates, analysis, finding.test);
        if below.is_empty() {
            return;
        }
        let [failure, members] =
            widgets::split_right(below, if tests.len() > 1 { SIDE_PERCENT } else { 0 }, WIDTH_FOR_SIDE);
        self.draw_newest_failure(frame, failure, analysis, finding.test);
        if tests.len() > 1 {
            draw_members(frame, members, analysis, tests);
        }
    }

    fn draw_newest_failure(&self, frame: &mut Frame, area: Rect, analysis: &Analysis, test: TestId) {
        let Some((run, failure)) = newest_failure(analysis, test) else {
            return widgets::empty(frame, area, "Newest failure", "It has not failed in this window.");
        };
        let title = format!("Newest failure · {}", wording::run(&analysis.history, run));
        let inner = widgets::panel(frame, area, &title, false);
        match failure {
            Some(_) => self.newest_failure.draw(frame, inner),
            None => frame.render_widget(wording::NO_TEXT, inner),
        }
    }

    /// Follows the selection to `test`.
    pub fn update(&mut self, context: &mut Context, test: TestId) {
        if let Some((_, Some(failure))) = newest_failure(&context.snapshot.analysis, test) {
            self.newest_failure.update(context, failure);
        }
    }
}

/// The run of the test's newest failure in the window, and that failure's text if it has any.
fn newest_failure(analysis: &Analysis, test: TestId) -> Option<(RunId, Option<FailureRef>)> {
    let history = &analysis.history;
    let mut failures = history[test].attempts.iter().filter(|attempt| attempt.failed());
    let newest = failures.rfind(|attempt| analysis.scoped.shows(&history[attempt.batch]))?;
    Some((history[newest.batch].run, newest.failure))
}

fn draw_reasons(frame: &mut Frame, area: Rect, snapshot: &Snapshot, finding: &Finding, tests: &[TestId]) {
    let analysis = &*snapshot.analysis;
    let title = match tests {
        [_, _, ..] => format!("Why {} are one problem", count(tests.len(), "test")),
        _ => {
            format!("Why {} is {}", own_name(&analysis.history[finding.test].id), wording::predicate(finding.verdict))
        }
    };
    let inner = widgets::panel(frame, area, &title, false);
    let problem = analysis.problem_of(finding.test);
    let mut lines: Vec<Line> = Vec::new();
    if let Some(problem) = problem.filter(|_| tests.len() > 1) {
        lines.extend(wrap(&wording::bond(analysis, problem), inner.width, theme::PLAIN));
    }
    lines.extend(evidence::why(snapshot, analysis, finding, inner.width));
    if let Some(worth) = problem.and_then(|problem| wording::worth(analysis, problem)) {
        let worth = wrap(&worth, inner.width, theme::MUTED);
        if lines.len() + worth.len() <= inner.height.into() {
            lines.extend(worth);
        }
    }
    Scroll::default().draw(frame, inner, lines);
}

fn draw_members(frame: &mut Frame, area: Rect, analysis: &Analysis, tests: &[TestId]) {
    let inner = widgets::panel(frame, area, &format!("Its {}", count(tests.len(), "test")), false);
    let height = usize::from(inner.height);
    let shown = if tests.len() > height { height.saturating_sub(1) } else { tests.len() };
    let line = |&test: &TestId| widgets::test_id(&analysis.history[test].id, inner.width.into(), |_| Vec::new());
    let mut lines: Vec<Line> = tests[..shown].iter().map(line).collect();
    if shown < tests.len() {
        lines.push(widgets::text(&format!("and {}", count(tests.len() - shown, "more test")), theme::MUTED).into());
    }
    Scroll::default().draw(frame, inner, lines);
}
