//! The Timeline: one test, run by run.

mod charts;
mod facts;
mod failures;

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};

use self::facts::facts;
use super::failure::{Subject, Surround, Viewer};
use super::{Focus, Handled, Pane, PaneName};
use crate::analysis::Analysis;
use crate::app::TestDetail;
use crate::model::text::{count, grouped, shorten_id};
use crate::model::{Attempt, Execution, Occasion, Run, RunId, SignatureId, TestId};
use crate::report::{in_common, outcomes, wording};
use crate::tui::context::Context;
use crate::tui::fetch::Fetch;
use crate::tui::keys::{self, Action, Step};
use crate::tui::menu::Topic;
use crate::tui::succession::Succession;
use crate::tui::theme;
use crate::tui::widgets::{self, Cursor, Scroll, wrap};
use crate::tui::worker::Snapshot;

/// From this width on, the reasons stand beside the failure.
const WIDE: u16 = 110;
/// The share of the width that the reasons then take.
const REASONS_PERCENT: u16 = 35;
/// In the labelling queue, the reasons need less width to be shown, and get more of it.
const WIDE_FOR_LABELLING: u16 = 60;
const REASONS_PERCENT_FOR_LABELLING: u16 = 42;
/// From this height on, the charts are drawn taller.
const TALL: u16 = 32;
/// The list of failed runs is shown below the reasons if they leave it this many rows.
const LEAST_FOR_FAILED_RUNS: u16 = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Browsing,
    /// The reasons stay in view, even on a small screen.
    Labelling,
    /// This is like `Labelling`, but shows facts in place of any detector's opinion.
    LabellingBlind,
}

#[derive(Default)]
pub struct Timeline {
    test: Option<TestId>,
    /// The timeline was opened from the pilot, whose evidence is the whole history.
    is_whole: bool,
    /// The signature of the cluster that the timeline was opened from. It starts at a failure with that signature.
    sought: Option<SignatureId>,
    /// The run that the timeline was opened from, and starts at.
    sought_run: Option<RunId>,
    /// The analysis for which the detail was last requested.
    requested: Option<Arc<Analysis>>,
    loaded: Option<(Arc<Analysis>, Arc<TestDetail>)>,
    test_detail: Fetch<TestDetail>,
    /// The selected run, as a position among the timeline's runs.
    cursor: usize,
    /// The position at the left edge of the strips.
    left: usize,
    /// How far the reasons are scrolled, where they have a panel of their own.
    scroll: Scroll,
    /// The place in the list of failed runs, which follows `cursor`.
    failed_run: Cursor,
    viewer: Viewer,
}

impl Pane for Timeline {
    fn act(&mut self, action: Action, context: &mut Context) -> Handled {
        match action {
            Action::Browse => context.browse(self.run()),
            Action::Open if self.signature().is_some() => context.go(PaneName::Clusters, self.focus(context.snapshot)),
            Action::Open => {
                let older = keys::name_of(Action::OlderFailure);
                context.warn(format!("No failure text in this run; {older} goes to an older failure"));
            }
            Action::ShowRun => context.go(PaneName::Runs, self.focus(context.snapshot)),
            Action::Left
            | Action::Right
            | Action::OlderFailure
            | Action::NewerFailure
            | Action::Move(Step::First | Step::Last) => self.move_cursor(action),
            // With no run to show, the reasons are all that can scroll.
            Action::Move(step) if self.run().is_none() => self.scroll.step(step),
            Action::Move(step) => {
                self.scroll.step(step);
                return self.viewer.act(action, self.focus(context.snapshot), context);
            }
            _ => return self.viewer.act(action, self.focus(context.snapshot), context),
        }
        Handled::Yes
    }

    fn focus(&self, snapshot: &Snapshot) -> Focus {
        // The detail on screen may be of an earlier snapshot, which numbered its runs in another way.
        let history = &snapshot.analysis.history;
        let run = self.run().and_then(|shown| history.run_ids().rfind(|&run| history[run].run_id == shown.run_id));
        Focus {
            test: self.test,
            signature: self.signature(),
            failure: self.failure(),
            run,
            is_whole: self.is_whole,
            ..Focus::default()
        }
    }

    fn show(&mut self, focus: Focus, _: &Snapshot) -> Result<(), String> {
        self.open(focus);
        Ok(())
    }

    fn update(&mut self, context: &mut Context) {
        context.snapshot.seen.add(&context.snapshot.analysis.history, self.test);
        self.load(context);
    }

    fn is_loading(&self) -> bool {
        self.test_detail.is_pending() && self.loaded.is_none()
    }

    fn follow(&mut self, succession: &Succession) {
        if succession.is_reload() {
            self.test = self.test.and_then(|test| succession.test(test));
            self.sought = None;
            self.sought_run = None;
        }
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, context: &mut Context) {
        self.draw_for(Purpose::Browsing, frame, area, context.snapshot);
    }
}

impl Timeline {
    /// Opens the timeline on a test. It keeps its place if it already shows that test.
    pub fn open(&mut self, Focus { test, signature, run, is_whole, .. }: Focus) {
        if (test, is_whole) != (self.test, self.is_whole) || signature.is_some() || run.is_some() {
            *self = Self { test, is_whole, sought: signature, sought_run: run, ..Self::default() };
        }
    }

    pub fn load(&mut self, context: &mut Context) {
        let Some(test) = self.test else { return };
        let analysis = if self.is_whole { &*context.snapshot.whole } else { &context.snapshot.analysis }.clone();
        if !self.requested.replace(analysis.clone()).is_some_and(|old| Arc::ptr_eq(&old, &analysis)) {
            self.test_detail.read(context, move |desk| desk.test_detail(&analysis, test));
        } else if let Some(test_detail) = self.test_detail.take(context) {
            self.receive(analysis, Arc::new(test_detail));
        }
        if let Some((analysis, test_detail)) = &self.loaded {
            let test = test_detail.timeline.test;
            let subject = test_detail.timeline.runs.get(self.cursor).map(|&run| Subject { test, run, variant: None });
            self.viewer.update(&analysis.history, subject, context);
        }
    }

    fn receive(&mut self, analysis: Arc<Analysis>, test_detail: Arc<TestDetail>) {
        let runs = &test_detail.timeline.runs;
        let same_run =
            self.run().and_then(|shown| runs.iter().rposition(|&run| analysis.history[run].run_id == shown.run_id));
        self.cursor = same_run.unwrap_or_else(|| self.first_position(&analysis, &test_detail));
        if same_run.is_none() {
            self.left = usize::MAX;
        }
        self.loaded = Some((analysis, test_detail));
    }

    /// Where the cursor starts: at the run that was asked for, or else at the newest failure that tells the most.
    fn first_position(&self, analysis: &Analysis, TestDetail { timeline, .. }: &TestDetail) -> usize {
        let position_of = |run: RunId| timeline.runs.binary_search(&run).ok();
        let newest = |takes_incidents: bool, is_wanted: &dyn Fn(&Attempt) -> bool| {
            let (execution, _) = outcomes::failed_executions(timeline).find(|(execution, attempts)| {
                attempts.iter().any(is_wanted) && (takes_incidents || !analysis.is_incident(execution))
            })?;
            position_of(execution.run)
        };
        let has_sought_text = |attempt: &Attempt| {
            attempt.failure.is_some_and(|failure| self.sought.is_none_or(|sought| sought == failure.signature))
        };
        let is_from_cluster = self.sought.is_some();
        self.sought_run
            .and_then(position_of)
            .or_else(|| newest(is_from_cluster, &has_sought_text))
            .or_else(|| newest(is_from_cluster, &Attempt::failed))
            // A test that failed only in incidents is still labelled by those failures.
            .or_else(|| newest(self.is_whole, &Attempt::failed))
            .unwrap_or(timeline.runs.len().saturating_sub(1))
    }

    /// The executions of the run at a position, failed ones first.
    fn executions(&self, position: usize) -> Vec<&(Execution, Vec<Attempt>)> {
        let Some((_, test_detail)) = &self.loaded else { return Vec::new() };
        let timeline = &test_detail.timeline;
        let Some(&run) = timeline.runs.get(position) else { return Vec::new() };
        let mut executions: Vec<_> =
            timeline.variants.iter().filter_map(|&variant| timeline.at(run, variant)).collect();
        executions.sort_by_key(|(execution, _)| !execution.failed());
        executions
    }

    fn run(&self) -> Option<&Run> {
        let (analysis, test_detail) = self.loaded.as_ref()?;
        Some(&analysis.history[*test_detail.timeline.runs.get(self.cursor)?])
    }

    /// The signature of the failure under the cursor. There is none while newer data is being read.
    fn signature(&self) -> Option<SignatureId> {
        if self.test_detail.is_pending() {
            return None;
        }
        let mut attempts = self.executions(self.cursor).into_iter().flat_map(|(_, attempts)| attempts);
        attempts.find_map(|attempt| Some(attempt.failure?.signature))
    }

    /// The failure under the cursor.
    fn failure(&self) -> Option<Occasion> {
        let (execution, _) = self.executions(self.cursor).into_iter().find(|(execution, _)| execution.failed())?;
        let history = &self.loaded.as_ref()?.0.history;
        Some(Occasion {
            run_id: history[execution.run].run_id.clone(),
            variant: Some(history[execution.variant].clone()).filter(|name| !name.is_empty()),
        })
    }

    fn move_cursor(&mut self, action: Action) {
        let runs = self.loaded.as_ref().map_or(0, |(_, test_detail)| test_detail.timeline.runs.len());
        let failed =
            |position: &usize| self.executions(*position).first().is_some_and(|(execution, _)| execution.failed());
        let target = match action {
            Action::Left => self.cursor.checked_sub(1),
            Action::Right => Some(self.cursor + 1).filter(|&next| next < runs),
            Action::OlderFailure => (0..self.cursor).rfind(failed),
            Action::NewerFailure => (self.cursor + 1..runs).find(failed),
            Action::Move(Step::First) => Some(0),
            Action::Move(Step::Last) => runs.checked_sub(1),
            _ => None,
        };
        if let Some(target) = target {
            self.cursor = target;
        }
    }

    pub fn draw_for(&mut self, purpose: Purpose, frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
        let Some((analysis, test_detail)) = self.loaded.clone().filter(|_| self.test.is_some()) else {
            let advice = format!(
                "Select a test in the Backlog ({}) to see it run by run.",
                keys::name_of(Action::Show(PaneName::Backlog))
            );
            let advice = if self.test.is_some() { "Reading its attempts…" } else { advice.as_str() };
            return widgets::empty(frame, area, "Timeline", advice);
        };
        let width = usize::from(area.width.saturating_sub(widgets::PANEL_COLUMNS));
        let title = shorten_id(&analysis.history[test_detail.timeline.test].id, width, "…");
        let Some(finding) = analysis.finding(test_detail.timeline.test) else {
            let advice = format!(
                "It did not run in this window. {} looks further back.",
                keys::name_of(Action::Choose(Topic::Window))
            );
            return widgets::empty(frame, area, &title, &advice);
        };
        let label = snapshot.truth.opinions(self.test.unwrap_or(finding.test));
        let label = label.map(|opinions| format!(" · labelled {}", wording::label(Some(opinions)))).unwrap_or_default();
        let summary = if purpose == Purpose::LabellingBlind {
            vec![Span::raw(format!("failed in {} of {}", grouped(finding.failed_runs), count(finding.runs, "run")))]
        } else {
            vec![
                Span::styled(finding.verdict.word(), theme::verdict(finding.verdict)),
                Span::raw(format!(" · {}{label}", wording::summary(finding))),
            ]
        };
        let mut lines = vec![widgets::fit(summary.into(), width)];
        if test_detail.timeline.runs.is_empty() {
            let inner = widgets::panel(frame, area, &title, true);
            lines.extend(facts(snapshot, &analysis, finding, &test_detail, inner.width, purpose));
            return self.scroll.draw(frame, inner, lines);
        }
        // The reasons have no room of their own on a narrow screen, so the clearest lead goes on top.
        if purpose == Purpose::Browsing && area.width < WIDE {
            let result = facts::newest_result(snapshot, finding, &test_detail);
            lines.extend(result.iter().flat_map(|result| wrap(result, width as u16, theme::ACCENT.not_bold())));
            let lead = in_common::statements(&analysis.history, &test_detail.in_common).into_iter().next();
            lines.extend(lead.iter().flat_map(|lead| wrap(&lead.sentence, width as u16, theme::PLAIN)));
        }
        lines.extend(self.charts(&analysis, &test_detail, width, area.height >= TALL));
        let top_height = (lines.len() as u16 + widgets::PANEL_ROWS).min(area.height * 3 / 5);
        let [top, rest] = Layout::vertical([Constraint::Length(top_height), Constraint::Fill(1)]).areas(area);
        let inner = widgets::panel(frame, top, &title, false);
        frame.render_widget(Text::from(lines), inner);
        if inner.height > 0 {
            frame.render_widget(
                Line::from_iter([Span::raw(" ")].into_iter().chain(widgets::legend()).chain([Span::raw(" ")])),
                Rect { y: inner.bottom(), height: 1, ..inner },
            );
        }

        let [attempts, side] = if purpose == Purpose::Browsing {
            widgets::split_right(rest, REASONS_PERCENT, WIDE)
        } else {
            widgets::split_right(rest, REASONS_PERCENT_FOR_LABELLING, WIDE_FOR_LABELLING)
        };
        let facts = |width| facts(snapshot, &analysis, finding, &test_detail, width, purpose);
        if !side.is_empty() {
            let lines = facts(side.width.saturating_sub(widgets::PANEL_COLUMNS));
            let title = if purpose == Purpose::LabellingBlind { "Facts" } else { "Why" };
            self.draw_side(frame, side, title, lines, &analysis, &test_detail);
        }
        // Other people's labels of a failure would sway a second opinion.
        let remarks = if purpose == Purpose::LabellingBlind {
            Vec::new()
        } else {
            self.remarks(snapshot, &analysis, &test_detail)
        };
        self.viewer.draw(frame, attempts, true, |width| {
            let mut after = Vec::new();
            if side.is_empty() {
                after.extend([Line::default(), Line::styled("Why", theme::STRONG)]);
                after.extend(facts(width));
            }
            Surround { before: wrap(&remarks.join("\n"), width, theme::STRONG), after }
        });
    }

    /// Draws the facts, and gives the rows that they do not need to the list of failed runs.
    fn draw_side(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        title: &str,
        facts: Vec<Line<'static>>,
        analysis: &Analysis,
        TestDetail { timeline, .. }: &TestDetail,
    ) {
        let spare = usize::from(area.height.saturating_sub(widgets::PANEL_ROWS)).saturating_sub(facts.len()) as u16;
        let has_list = spare >= LEAST_FOR_FAILED_RUNS && outcomes::failed_executions(timeline).next().is_some();
        let [above, below] = widgets::split_bottom(area, if has_list { spare } else { 0 }, 0);
        let inner = widgets::panel(frame, above, title, false);
        self.scroll.draw(frame, inner, facts);
        if has_list && let Some(&run) = timeline.runs.get(self.cursor) {
            failures::draw(frame, below, analysis, timeline, run, &mut self.failed_run);
        }
    }

    /// What is known of the failures under the cursor, beyond their reports.
    fn remarks(&self, snapshot: &Snapshot, analysis: &Analysis, test_detail: &TestDetail) -> Vec<String> {
        let mut remarks = Vec::new();
        for (execution, _) in self.executions(self.cursor).into_iter().filter(|(execution, _)| execution.failed()) {
            let labels = snapshot.truth.of_failure(&analysis.history, test_detail.timeline.test, execution);
            remarks.extend(labels.into_iter().flat_map(wording::label_details));
            remarks.extend(analysis.is_incident(execution).then(|| "It failed in an incident.".to_owned()));
        }
        remarks.dedup();
        remarks
    }
}
