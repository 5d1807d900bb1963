//! What a test is expected to cost in the coming week, which ranks the backlog.

use std::ops::Add;

use foldhash::HashMap;
use serde::Serialize;

use super::Verdict;
use super::account::{Account, Explanation};
use super::evidence::Evidence;
use super::ledger::Ledger;
use super::neighbours::{first_attempt, turned_run_red};
use super::relief::Relief;
use super::rules::CostRules;
use super::scoped_runs::{Line, ScopedRuns};
use crate::model::{Batch, Execution, Period, RunId, TestId, Timestamp, VariantId};

/// A run this old counts half as much as the newest.
const HALF_LIFE: Period = Period::days(28);
/// A few failures may be bad luck, so the cost of n of them is multiplied by n / (n + this).
const DOUBT: f64 = 1.0;
/// A suspect's failures may not come again at all.
const DOUBT_OF_A_SUSPECT: f64 = 3.0;
const MINUTES_PER_HOUR: f64 = 60.0;

/// The time that is lost per week.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    /// The hours that people lose.
    pub hours: f64,
    pub ci_minutes: f64,
}

impl Cost {
    pub(super) fn times(self, factor: f64) -> Self {
        Self { hours: self.hours * factor, ci_minutes: self.ci_minutes * factor }
    }

    /// Weeks until the hours saved make up for the hours spent.
    pub fn payback_weeks(self, fix_hours: f64) -> Option<f64> {
        (self.hours > 0.0).then(|| fix_hours / self.hours)
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { hours: self.hours + other.hours, ci_minutes: self.ci_minutes + other.ci_minutes }
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

/// The factor that turns a cost in a run that started at this time into a cost per week. Recent runs weigh more.
pub fn weekly_share(scoped: &ScopedRuns, started_at: Option<Timestamp>) -> f64 {
    let weight = |age: Period| (-age.per(HALF_LIFE)).exp2();
    // An hour of history is not multiplied up into a week.
    let length = scoped.length().max(Period::WEEK);
    // This is the integral of the weight over the window, measured in weeks.
    let weeks = (1.0 - weight(length)) * HALF_LIFE.per(Period::WEEK) / std::f64::consts::LN_2;
    let age = scoped.span.zip(started_at).map_or(Period(0), |((_, last), time)| last - time);
    weight(age) / weeks
}

pub struct Pricing<'a> {
    ledger: Ledger<'a>,
    rules: &'a CostRules,
    /// The [`weekly_share`] of each run in the window, at the index of its id.
    per_week: Vec<f64>,
    /// How many milliseconds each job in the window took, before any re-run.
    job_durations: HashMap<(RunId, VariantId), u64>,
}

impl<'a> Pricing<'a> {
    pub fn new(ledger: Ledger<'a>, rules: &'a CostRules) -> Self {
        let Ledger { history, scoped, .. } = ledger;
        let window = &history.batches[history.batches_during(scoped.start()..RunId::END).start.index()..];
        let duration = |job: &[Batch]| (job[0].job(), first_attempt(job).iter().map(|batch| batch.duration_ms).sum());
        let mut per_week = vec![0.0; history.runs.len()];
        for &run in &scoped.runs {
            per_week[run.index()] = weekly_share(scoped, history[run].started_at);
        }
        let job_durations = window.chunk_by(|a, b| a.job() == b.job()).map(duration).collect();
        Self { ledger, rules, per_week, job_durations }
    }

    /// Returns the test's weekly cost in one variant, and any recent fall in its rate, which lowers that cost.
    /// `executions` are the test's executions in the window, in that variant.
    pub fn weekly(
        &self,
        test: TestId,
        account: &Account,
        executions: &[Execution],
        evidence: &Evidence,
    ) -> (Cost, Option<Relief>) {
        let will_recur = |explanation: Explanation| match evidence.verdict {
            Verdict::Broken => true,
            Verdict::Regression => explanation == Explanation::Regression,
            Verdict::Flaky | Verdict::Suspect => explanation.may_be_flake(),
            Verdict::Healed | Verdict::Stable => false,
        };
        let explained = account.explained_failures(evidence.variant, self.ledger.scoped.start());
        let runs = explained.filter(|&(.., explanation)| will_recur(explanation)).map(|(_, failure, _)| failure.run);
        let positions = runs.filter_map(|run| executions.binary_search_by_key(&run, |execution| execution.run).ok());
        let mut recurs = vec![false; executions.len()];
        let mut failures: Vec<&Execution> = Vec::new();
        for position in positions {
            recurs[position] = true;
            failures.push(&executions[position]);
        }
        if failures.is_empty() {
            return (Cost::default(), None);
        }
        let weight = |execution: &Execution| self.per_week[execution.run.index()];
        let so_far: Cost = failures.iter().map(|failure| self.of_failure(test, failure).times(weight(failure))).sum();

        let seen = failures.len() as f64;
        let doubt = if evidence.verdict == Verdict::Suspect { DOUBT_OF_A_SUSPECT } else { DOUBT };
        let expected = so_far.times(seen / (seen + doubt));

        // `at_rate` gives the cost if the test fails in a given share of its runs from now on, not in its share so far.
        let failed_runs: f64 = failures.iter().copied().map(weight).sum();
        let at_rate = |rate: f64, all_runs: f64| expected.times(rate * all_runs / failed_runs.max(f64::MIN_POSITIVE));
        match evidence.verdict {
            // A regression will go on to fail every run on the default branch.
            Verdict::Regression => {
                let on_default =
                    executions.iter().filter(|execution| self.ledger.scoped.line(execution.run) == Line::Default);
                (at_rate(1.0, on_default.map(weight).sum()), None)
            }
            Verdict::Flaky => {
                // A run that failed for another reason says nothing about the rate of flakes.
                let telling = || {
                    let all = executions.iter().zip(&recurs);
                    all.filter(|&(execution, &is_flake)| is_flake || !execution.failed())
                        .map(|(execution, _)| execution)
                };
                let record: Vec<(RunId, bool)> =
                    telling().map(|execution| (execution.run, execution.failed())).collect();
                let relief = Relief::find(&record);
                let present = relief.map(|relief| at_rate(relief.present_rate(), telling().map(weight).sum()));
                (present.filter(|present| present.hours < expected.hours).unwrap_or(expected), relief)
            }
            _ => (expected, None),
        }
    }

    /// Prices one execution with a failure: its retries and, if it turned the run red, its share of the job.
    fn of_failure(&self, test: TestId, execution: &Execution) -> Cost {
        let history = self.ledger.history;
        let minutes = |ms: u64| ms as f64 / Period::MINUTE.0 as f64;
        let failed = history.attempts_in(test, execution).iter().filter(|attempt| attempt.failed());
        let retried = failed.skip(usize::from(execution.red)).filter_map(|attempt| attempt.duration);
        let mut ci_minutes = minutes(retried.map(|ms| u64::from(ms.get())).sum());
        let mut people_minutes = self.rules.retry_minutes;
        if turned_run_red(history, test, execution) {
            // A red job is run again, whether or not the history saw it.
            let job_ms = self.job_durations.get(&execution.job()).copied().unwrap_or(0);
            let share = self.ledger.neighbours(execution.run).share_of(execution.run);
            let on_default = self.ledger.scoped.line(execution.run) == Line::Default;
            ci_minutes += share * minutes(job_ms);
            let red_minutes = if on_default { self.rules.red_default_minutes } else { self.rules.red_branch_minutes };
            people_minutes = share * red_minutes;
        }
        Cost { hours: (people_minutes + ci_minutes * self.rules.waiting_share) / MINUTES_PER_HOUR, ci_minutes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eighty_hours_against_three_a_week_pay_back_in_27_weeks() {
        assert_eq!(Cost { hours: 3.0, ci_minutes: 0.0 }.payback_weeks(80.0).map(f64::round), Some(27.0));
        assert_eq!(Cost::default().payback_weeks(80.0), None);
    }
}
