//! Draws the Runs: the list of runs, one run's causes, one cause's tests, and one failure.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};

use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthStr;

use super::super::failure::Surround;
use super::{Level, Reviewed, Runs};
use crate::app::{Group, Mark, Redness, Review};
use crate::model::text::{count, grouped, short_commit, truncate};
use crate::model::{History, RunId};
use crate::report::{Column, Fit, gate, outcomes, review as report};
use crate::tui::keys::{self, Action};
use crate::tui::theme;
use crate::tui::widgets::{self, Cursor, PANEL_COLUMNS, PANEL_ROWS, Table, text, wrap};

/// From this width on, the runs are listed beside the one that is selected.
const WIDE: u16 = 140;
const RUNS_WIDTH: u16 = 46;
/// From this height on, there is room for both the causes and one cause's tests.
const TALL: u16 = 32;
const MOST_PROBLEM_ROWS: usize = 4;
const LONGEST_MARK: usize = 18;

/// The causes leave room for the failure only if it would get this many rows.
const LEAST_FOR_FAILURE: usize = 6;

// These are the widths of the tables' columns.
const STARTED_WIDTH: usize = "03-04 12:00".len();
const COUNTS_WIDTH: usize = 9;
const NARROWEST_BRANCH: usize = 12;
const WIDEST_BRANCH: usize = 30;
const NARROWEST_RUN_ID: usize = 11;
const COMMIT_WIDTH: usize = 7;
const NARROWEST_CAUSE: usize = 30;
const NARROWEST_TEST: usize = 36;
const WIDEST_VARIANT: usize = 20;
const REMARK_WIDTH: usize = 22;
const CAUSE_OUTCOME_WIDTH: usize = 8;
const TEST_OUTCOME_WIDTH: usize = 7;

/// Takes a panel for `rows` rows off the top of `area`. With its borders, it is at most `most` rows high.
fn take_top(area: &mut Rect, rows: usize, most: u16) -> Rect {
    let height = (rows + usize::from(PANEL_ROWS)).min(most.into()) as u16;
    let [top, rest] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(*area);
    *area = rest;
    top
}

impl Runs {
    pub(super) fn draw_all(&mut self, frame: &mut Frame, mut area: Rect, history: &History) {
        let Some(run) = self.run(history) else {
            return widgets::empty(frame, area, "Runs", "There are no runs yet. `flakedesk ingest PATH` stores some.");
        };
        let is_green = self.current().is_some_and(|reviewed| reviewed.review.groups.is_empty());
        let most = area.height * 2 / 5;
        if history.runs.len() > 1 && area.width >= WIDE {
            let [list, rest] = Layout::horizontal([Constraint::Length(RUNS_WIDTH), Constraint::Fill(1)]).areas(area);
            self.draw_runs(frame, list, history);
            area = rest;
        } else if self.level == Level::Runs {
            let list = take_top(&mut area, history.runs.len() + 1, most + 1);
            self.draw_runs(frame, list, history);
        }

        let selected = &history[run];
        let name = match &selected.branch {
            Some(branch) => format!("Run {} · {branch}", selected.run_id),
            None => format!("Run {}", selected.run_id),
        };
        let reviewed = match &self.reviewed {
            Some(Ok(reviewed)) => reviewed,
            Some(Err(error)) => return widgets::empty(frame, area, &name, &format!("It cannot be judged: {error:#}")),
            None => return widgets::empty(frame, area, &name, "Judging the run…"),
        };
        // The tally matters more than the name, so it is the name that gives way.
        let room = usize::from(area.width.saturating_sub(PANEL_COLUMNS))
            .saturating_sub(reviewed.tally.width() + " · ".width());
        let title = format!("{} · {}", truncate(&name, room, "…"), reviewed.tally);
        if is_green {
            return widgets::empty(frame, area, &title, &green_advice(reviewed, history.runs.len()));
        }

        let review = &reviewed.review;
        let Some(group) = review.groups.get(self.cause_cursor.index) else { return };
        let is_tall = area.height >= TALL;
        let shows_tests = self.level == Level::Tests || is_tall && group.failures.len() > 1;
        let has_room_for_failure = is_tall || self.level != Level::Runs || area.height > 2 * most;
        if is_tall || !shows_tests {
            let mut problems =
                wrap(&reviewed.problems.join("\n"), area.width.saturating_sub(PANEL_COLUMNS), theme::BAD);
            problems.truncate(MOST_PROBLEM_ROWS);
            let most = if is_tall { area.height / 3 } else { most };
            let rows = problems.len() + review.groups.len();
            let leaves_room = rows + LEAST_FOR_FAILURE <= area.height.saturating_sub(PANEL_ROWS).into();
            let causes = if has_room_for_failure || leaves_room {
                take_top(&mut area, rows, most + problems.len() as u16)
            } else {
                std::mem::take(&mut area)
            };
            let inner = widgets::panel(frame, causes, &title, self.level == Level::Causes);
            let [notes, table] =
                Layout::vertical([Constraint::Length(problems.len() as u16), Constraint::Fill(1)]).areas(inner);
            frame.render_widget(Text::from(problems), notes);
            draw_causes(frame, table, review, &mut self.cause_cursor, self.level == Level::Causes);
        }
        if shows_tests {
            let most = if is_tall { area.height / 4 } else { most };
            let tests = take_top(&mut area, group.failures.len(), most);
            draw_tests(frame, tests, review, group, &mut self.test_cursor, self.level == Level::Tests);
        }

        let Some(failed) = group.failures.get(self.test_cursor.index) else { return };
        self.viewer.draw(frame, area, false, |width| {
            let mut before = vec![widgets::test_id(&review.judged.history[failed.test].id, width.into(), |_| vec![])];
            before.extend(wrap(&report::reason(review, failed), width, theme::MUTED));
            Surround { before, after: Vec::new() }
        });
    }

    fn draw_runs(&mut self, frame: &mut Frame, area: Rect, history: &History) {
        let focused = self.level == Level::Runs;
        let rows = history.runs.len();
        let inner = widgets::panel(frame, area, &format!("{}, newest first", count(rows, "run")), focused);
        let columns = [
            Column::new("Started", Fit::Left).width(STARTED_WIDTH),
            Column::new("Failed", Fit::Left).width(COUNTS_WIDTH),
            Column::new("Branch", Fit::Prose).between(NARROWEST_BRANCH, WIDEST_BRANCH),
            Column::new("Run", Fit::Prose).at_least(NARROWEST_RUN_ID).optional(1),
            Column::new("Commit", Fit::Left).width(COMMIT_WIDTH).optional(2),
        ];
        let redness = &self.redness;
        Table { columns: &columns, rows, focused }.draw(frame, inner, &mut self.run_cursor, |row, _| {
            let id = RunId::new(rows - 1 - row);
            let run = &history[id];
            let started = run.started_at.map(|time| time.minute());
            let without_year = started.as_ref().and_then(|time| time.split_once('-')).map(|(_, rest)| rest);
            let branch = if run.experiment { "(a hunt)" } else { run.branch.as_deref().unwrap_or_default() };
            vec![
                text(without_year.unwrap_or(&run.run_id), theme::PLAIN).into(),
                redness.get(id.index()).map(counts).unwrap_or_default(),
                text(branch, theme::PLAIN).into(),
                text(&run.run_id, theme::MUTED).into(),
                text(run.commit_sha.as_deref().map_or("", short_commit), theme::MUTED).into(),
            ]
        });
    }
}

/// A run's counts of red and retried tests in the glyphs of a timeline, as in `✗3 ↻1`.
fn counts(redness: &Redness) -> Line<'static> {
    let shown = [(outcomes::FAILED, redness.red), (outcomes::RETRIED, redness.retried)]
        .into_iter()
        .filter(|(_, number)| *number > 0);
    let spans: Vec<Span> = shown
        .map(|(glyph, number)| Span::styled(format!("{glyph}{} ", grouped(number)), theme::glyph(glyph)))
        .collect();
    if spans.is_empty() { Span::styled(outcomes::PASSED.to_string(), theme::MUTED).into() } else { spans.into() }
}

fn green_advice(reviewed: &Reviewed, runs: usize) -> String {
    if !reviewed.problems.is_empty() {
        format!("No test failed, but the gate blocks this run.\n\n{}", reviewed.problems.join("\n"))
    } else if runs > 1 {
        format!("No test failed in this run. {} goes to an older failure.", keys::name_of(Action::OlderFailure))
    } else {
        "No test failed in this run. Give flakedesk the reports of several runs to look for flakes.".to_owned()
    }
}

fn draw_causes(frame: &mut Frame, area: Rect, review: &Review, cursor: &mut Cursor, focused: bool) {
    let groups = &review.groups;
    // The groups are ordered by their marks, so that each kind's first one is found without going through them all.
    let firsts = Mark::ALL.iter().filter_map(|&mark| groups.get(groups.partition_point(|group| group.mark < mark)));
    let mark_width = firsts.map(|group| report::mark(review, group).width()).max().unwrap_or(0);
    let most_failures = groups.iter().map(|group| group.failures.len()).max().unwrap_or(0);
    let columns = [
        Column::new("", Fit::Left).width(mark_width.min(LONGEST_MARK)),
        Column::new("", Fit::Right).width(grouped(most_failures).len()),
        Column::new("", Fit::Prose).at_least(NARROWEST_CAUSE),
        Column::new("", Fit::Left).width(usize::from(area.width / 4).max(REMARK_WIDTH)).optional(1),
        Column::new("", Fit::Left).width(CAUSE_OUTCOME_WIDTH).optional(2),
    ];
    Table { columns: &columns, rows: groups.len(), focused }.draw(frame, area, cursor, |row, widths| {
        let group = &groups[row];
        let first = &group.failures[0];
        // One new failure is known by its test, and any other by its past.
        let remark = if group.mark == Mark::New && group.failures.len() == 1 || review.ruling(first).is_none() {
            widgets::test_id(&review.judged.history[first.test].id, widths[3], |_| Vec::new())
        } else {
            text(&report::gist(review, first), theme::MUTED).into()
        };
        vec![
            text(&report::mark(review, group), theme::tone(report::tone(group.mark))).into(),
            grouped(group.failures.len()).into(),
            text(report::title(review, group), theme::PLAIN).into(),
            remark,
            text(&report::outcome(review, group), if group.blocking > 0 { theme::BAD } else { theme::GOOD }).into(),
        ]
    });
}

fn draw_tests(frame: &mut Frame, area: Rect, review: &Review, group: &Group, cursor: &mut Cursor, focused: bool) {
    let history = &review.judged.history;
    let rows = group.failures.len();
    let title =
        format!("{} · {} · {}", count(rows, "failure"), report::mark(review, group), report::title(review, group));
    let inner = widgets::panel(frame, area, &title, focused);
    let variant_width = history.variants.iter().map(|variant| variant.width()).max().unwrap_or(0);
    let columns = [
        Column::new("", Fit::Prose).at_least(NARROWEST_TEST),
        Column::new("", Fit::Left).width(variant_width.min(WIDEST_VARIANT)),
        Column::new("", Fit::Left).width(REMARK_WIDTH).optional(2),
        Column::new("", Fit::Left).width(TEST_OUTCOME_WIDTH).optional(1),
    ];
    Table { columns: &columns, rows, focused }.draw(frame, inner, cursor, |row, widths| {
        let failed = &group.failures[row];
        let outcome = review
            .ruling(failed)
            .map(|ruling| text(gate::outcome(ruling), if ruling.blocks() { theme::BAD } else { theme::GOOD }));
        vec![
            widgets::test_id(&history[failed.test].id, widths[0], |_| Vec::new()),
            text(&history[failed.execution.variant], theme::PLAIN).into(),
            text(&report::gist(review, failed), theme::MUTED).into(),
            outcome.unwrap_or_default().into(),
        ]
    });
}
