//! What a test is expected to cost in the coming week, which ranks the backlog.

use std::ops::Add;

use serde::Serialize;

use super::Verdict;
use super::evidence::Evidence;
use super::frame::{Frame, Line};
use super::incidents::{Neighbours, first_attempt, turned_run_red};
use super::roles::{Lane, Role};
use super::rules::CostRules;
use crate::model::{Execution, History, Period, TestId};

/// A run this old counts half as much as the newest.
const HALF_LIFE: Period = Period::days(28);

/// Lost per week.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    /// People's time.
    pub hours: f64,
    pub ci_minutes: f64,
}

impl Cost {
    fn times(self, factor: f64) -> Self {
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

pub struct Pricing<'a> {
    history: &'a History,
    frame: &'a Frame,
    neighbours: &'a Neighbours,
    rules: &'a CostRules,
    /// By run: what one such run per window amounts to per week, recent ones weighing more.
    per_week: Vec<f64>,
}

impl<'a> Pricing<'a> {
    pub fn new(history: &'a History, frame: &'a Frame, neighbours: &'a Neighbours, rules: &'a CostRules) -> Self {
        let weight = |age: Period| (-age.per(HALF_LIFE)).exp2();
        // An hour of history is not multiplied up into a week.
        let weeks =
            (1.0 - weight(frame.length().max(Period::WEEK))) * HALF_LIFE.per(Period::WEEK) / std::f64::consts::LN_2;
        let age =
            |run: &crate::model::Run| frame.span.zip(run.started_at).map_or(Period(0), |((_, last), time)| last - time);
        Self {
            history,
            frame,
            neighbours,
            rules,
            per_week: history.runs.iter().map(|run| weight(age(run)) / weeks).collect(),
        }
    }

    /// `start` is the lane's first execution inside the window.
    pub fn weekly(&self, test: TestId, lane: &Lane, start: usize, evidence: &Evidence) -> Cost {
        let window = || lane.executions[start..].iter().zip(lane.roles[start..].iter().copied());
        let weighted =
            |execution: &Execution| self.of_failure(test, execution).times(self.per_week[execution.run.index()]);
        let counts = |role: Role| match evidence.verdict {
            Verdict::Broken => true,
            Verdict::Regression => role == Role::Regressed,
            Verdict::Flaky | Verdict::Suspect => role != Role::Clean && role.counts_in_rate(),
            Verdict::Healed | Verdict::Stable => false,
        };
        let failures = || window().filter(|(_, role)| counts(*role)).map(|(execution, _)| execution);
        // Few failures may be bad luck, and a suspect's may not come again.
        let (seen, doubt) = (failures().count() as f64, if evidence.verdict == Verdict::Suspect { 3.0 } else { 1.0 });
        // A regression will go on to fail every run on the default branch, not only its share so far.
        let reach = if evidence.verdict == Verdict::Regression {
            let weight = |execution: &Execution| self.per_week[execution.run.index()];
            let line = window()
                .map(|(execution, _)| execution)
                .filter(|execution| self.frame.line(execution.run) == Line::Default);
            line.map(weight).sum::<f64>() / failures().map(weight).sum::<f64>().max(f64::MIN_POSITIVE)
        } else {
            1.0
        };
        failures().map(weighted).sum::<Cost>().times(reach * seen / (seen + doubt))
    }

    fn of_failure(&self, test: TestId, execution: &Execution) -> Cost {
        let (history, minutes) = (self.history, |ms: u64| ms as f64 / 60_000.0);
        let failed = history.attempts_in(test, execution).iter().filter(|attempt| attempt.failed());
        let retried = failed.skip(usize::from(execution.red)).filter_map(|attempt| attempt.duration);
        let mut ci_minutes = minutes(retried.map(|ms| u64::from(ms.get())).sum());
        let mut people_minutes = self.rules.retry_minutes;
        if turned_run_red(history, test, execution) {
            // A red job is run again, whether or not the history saw it.
            let job = first_attempt(history.batches_in(execution.job()));
            let share = self.neighbours.share_of(execution.run);
            let on_default = self.frame.line(execution.run) == Line::Default;
            ci_minutes += share * minutes(job.iter().map(|batch| batch.duration_ms).sum());
            people_minutes =
                share * if on_default { self.rules.red_default_minutes } else { self.rules.red_branch_minutes };
        }
        Cost { hours: (people_minutes + ci_minutes * self.rules.waiting_share) / 60.0, ci_minutes }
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
