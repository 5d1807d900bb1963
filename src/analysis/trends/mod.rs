//! The suite over time.

mod changes;
mod dimensions;
mod shifts;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

pub use self::changes::{Change, Direction};
use self::changes::{Sample, TestSamples};
pub use self::dimensions::{DimensionRate, Marker};
use super::account::{Account, Episode, Explanation, LONG_STREAK};
use super::scoped_runs::Line;
use super::{Analysis, Cost, Durations, Finding, Triage, Verdict};
use crate::model::{Event, Execution, Period, Rate, RunId, TestId, Timestamp};

/// The lowest pass rate of each bar of the histogram, in percent.
pub const PASS_RATE_FLOORS: [usize; 6] = [100, 99, 95, 90, 50, 0];

/// A regression that comes back within so many runs was not fixed.
const LASTING_FIX: usize = 10;

#[derive(Clone, Debug)]
pub struct Day {
    pub date: Timestamp,
    pub runs: usize,
    pub failed_attempts: usize,
    /// How many distinct signatures the day's failures had.
    pub causes: usize,
}

/// What fixing the costliest problems would save.
#[derive(Clone, Copy, Debug)]
pub struct Payback {
    pub problems: usize,
    pub tests: usize,
    pub fix_hours: f64,
    pub saved_per_week: Cost,
    pub weeks: Option<f64>,
}

pub struct Trends {
    /// The days that have a run, oldest first.
    pub days: Vec<Day>,
    /// The changes of the tests and of the suite, newest first.
    pub changes: Vec<Change>,
    pub markers: Vec<Marker>,
    pub dimensions: Vec<DimensionRate>,
    /// How many tests fall in each bar of [`PASS_RATE_FLOORS`].
    pub pass_rates: [usize; PASS_RATE_FLOORS.len()],
    /// The number of fixes in each week, by its Monday. A fix is the end of a regression, or the last flake of a test
    /// that has healed since.
    pub fixes: BTreeMap<Timestamp, usize>,
    /// The tests with unsteady durations, the most variable first.
    pub unsteady: Vec<(TestId, Durations)>,
    /// The runs of the last week in which some test flaked.
    pub flaky_runs: Rate,
}

/// The days of the window that have a run.
struct Calendar {
    days: Vec<Timestamp>,
    /// For each run, the position of its day.
    by_run: Vec<Option<usize>>,
}

impl Calendar {
    fn new(analysis: &Analysis) -> Self {
        let mut calendar = Self { days: Vec::new(), by_run: vec![None; analysis.history.runs.len()] };
        for &run in &analysis.scoped.runs {
            if let Some(date) = analysis.history[run].started_at.map(Timestamp::midnight) {
                calendar.days.extend((calendar.days.last() != Some(&date)).then_some(date));
                calendar.by_run[run.index()] = Some(calendar.days.len() - 1);
            }
        }
        calendar
    }

    fn day_of(&self, run: RunId) -> Option<usize> {
        self.by_run[run.index()]
    }
}

impl Analysis {
    /// `durations` has an item for each test in each variant.
    pub fn trends(&self, events: Vec<Event>, durations: impl Iterator<Item = (TestId, Durations)>) -> Trends {
        let calendar = Calendar::new(self);
        let mut dimensions = dimensions::rates(self);
        let in_window = |event: &Event| calendar.days.first().is_some_and(|&first| event.at >= first);
        let mut markers: Vec<Marker> = events.into_iter().filter(in_window).map(Marker::from).collect();
        markers.extend(dimensions::markers(self, &dimensions));

        let failing = self.findings.par_iter().filter(|finding| finding.failed_runs > 0);
        let (tests, fixed): (Vec<TestSamples>, Vec<Vec<RunId>>) =
            failing.map(|finding| self.explain_runs(finding, &markers)).unzip();
        let changes = changes::find(self, &calendar, &tests, &markers);
        for row in &mut dimensions {
            let dimension = Some((row.key.clone(), row.value.clone()));
            let explained = changes
                .iter()
                .filter(|change| change.explained_by.as_ref().is_some_and(|marker| marker.dimension == dimension));
            row.worsened = explained
                .filter(|change| change.direction == Direction::Worse)
                .filter_map(|change| change.test)
                .collect();
        }

        let mut fixes: BTreeMap<Timestamp, usize> = calendar.days.iter().map(|date| (date.monday(), 0)).collect();
        for day in fixed.into_iter().flatten().filter_map(|run| calendar.day_of(run)) {
            *fixes.entry(calendar.days[day].monday()).or_default() += 1;
        }
        let mut unsteady: Vec<_> = durations.filter(|(_, durations)| durations.is_unsteady()).collect();
        unsteady.sort_by(|a, b| Durations::by_variation(&b.1, &a.1).then(a.0.cmp(&b.0)));
        let mut listed = HashSet::default();
        unsteady.retain(|(test, _)| listed.insert(*test));

        let days = self.days(&calendar);
        let pass_rates = self.pass_rates();
        let flaky_runs = self.flaky_runs(&tests);
        Trends { days, changes, markers, dimensions, pass_rates, fixes, unsteady, flaky_runs }
    }

    /// The payback of fixing the `most` costliest open problems. Each takes one fix, however many tests it has.
    pub fn payback(&self, triage: &Triage, most: usize) -> Payback {
        let fixed = || self.open_problems(triage).take(most).take_while(|problem| problem.cost.hours > 0.0);
        let problems = fixed().count();
        let tests = fixed().map(|problem| problem.tests.len()).sum();
        let saved_per_week: Cost = fixed().map(|problem| problem.cost).sum();
        let fix_hours = problems as f64 * self.rules.cost.fix_hours;
        Payback { problems, tests, fix_hours, saved_per_week, weeks: saved_per_week.payback_weeks(fix_hours) }
    }

    /// What each of a test's executions says about its level, and the runs in which it was fixed.
    fn explain_runs(&self, finding: &Finding, markers: &[Marker]) -> (TestSamples, Vec<RunId>) {
        let executions = self.executions(finding.test);
        let account = self.ledger().account_of_window(finding.test);
        let mut failures = HashMap::default();
        for episode in &account.episodes {
            let is_at_marker = self.began_at_marker(episode, markers);
            for failure in &episode.failures {
                let sample = match account.explain(episode, failure) {
                    explanation if explanation.is_flake() => Sample::Flake,
                    explanation if explanation.may_be_flake() => Sample::Failure,
                    Explanation::Regression => Sample::Failure,
                    // What broke at a known change is a change, even if it is over.
                    _ if is_at_marker => Sample::Failure,
                    // Work in progress, outages and what has been fixed since are not the test's level.
                    _ => continue,
                };
                failures.insert((failure.run, failure.variant), sample);
            }
        }
        // Branches from before a regression go on passing, and would blur its date.
        let tells = |run: RunId| finding.verdict != Verdict::Regression || self.scoped.line(run) == Line::Default;
        let telling = executions.iter().filter(|execution| tells(execution.run));
        let sample = |execution: &Execution| {
            let sample = if execution.failed() { *failures.get(&execution.job())? } else { Sample::Clean };
            Some((execution.run, sample))
        };
        let samples: Vec<(RunId, Sample)> = telling.filter_map(sample).collect();

        let mut fixed = lasting_fixes(&account);
        let last_flake = samples.iter().rfind(|(_, sample)| *sample == Sample::Flake).map(|(run, _)| *run);
        fixed.extend(last_flake.filter(|_| finding.verdict == Verdict::Healed));
        fixed.sort_unstable();
        fixed.dedup();
        ((finding.test, samples), fixed)
    }

    /// Whether a long episode on the default branch began within a day of a known change.
    fn began_at_marker(&self, episode: &Episode, markers: &[Marker]) -> bool {
        let Some(began) = self.history[episode.first().run].started_at else { return false };
        let is_long = episode.line == Line::Default && episode.failures.len() >= LONG_STREAK;
        is_long && markers.iter().any(|marker| (began - marker.at).0.abs() < Period::DAY.0)
    }

    fn days(&self, calendar: &Calendar) -> Vec<Day> {
        let mut days: Vec<Day> =
            calendar.days.iter().map(|&date| Day { date, runs: 0, failed_attempts: 0, causes: 0 }).collect();
        calendar.by_run.iter().flatten().for_each(|&day| days[day].runs += 1);
        let mut causes = HashSet::default();
        for attempt in self.history.tests.iter().flat_map(|test| &test.attempts).filter(|attempt| attempt.failed()) {
            let batch = &self.history[attempt.batch];
            if let Some(day) = calendar.day_of(batch.run).filter(|_| self.scoped.shows(batch)) {
                days[day].failed_attempts += 1;
                let is_new_cause = attempt.failure.is_some_and(|failure| causes.insert((day, failure.signature)));
                days[day].causes += usize::from(is_new_cause);
            }
        }
        days
    }

    fn pass_rates(&self) -> [usize; PASS_RATE_FLOORS.len()] {
        let mut bars = [0; PASS_RATE_FLOORS.len()];
        for finding in self.findings.iter().filter(|finding| finding.runs > 0) {
            let percent = 100 * (finding.runs - finding.failed_runs) / finding.runs;
            bars[PASS_RATE_FLOORS.partition_point(|&floor| floor > percent)] += 1;
        }
        bars
    }

    fn flaky_runs(&self, tests: &[TestSamples]) -> Rate {
        let flakes = tests.iter().flat_map(|(_, runs)| runs).filter(|(_, sample)| *sample == Sample::Flake);
        let flaky: HashSet<RunId> = flakes.map(|(run, _)| *run).collect();
        let since = self.scoped.span.map(|(_, last)| last - Period::WEEK);
        self.scoped
            .runs
            .iter()
            .filter(|&&run| self.history[run].started_at >= since)
            .map(|run| flaky.contains(run))
            .collect()
    }
}

/// The runs that ended a regression, which then stayed away.
fn lasting_fixes(account: &Account) -> Vec<RunId> {
    let mut fixes = Vec::new();
    let mut next_episodes = HashMap::default();
    for episode in account.episodes.iter().rev().filter(|episode| episode.line == Line::Default) {
        let began_after = episode.clean_default_runs_before;
        let next = next_episodes.insert(episode.variant, began_after);
        let has_lasted = next.is_none_or(|next| next - began_after >= LASTING_FIX);
        if has_lasted && account.explain(episode, episode.last()) == Explanation::FixedRegression {
            fixes.extend(episode.ended_by);
        }
    }
    fixes
}
