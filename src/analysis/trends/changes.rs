//! When each test, and the suite, got worse or better, and what explains it.

use std::ops::Range;

use rayon::prelude::*;

use super::shifts::{Scan, Tally, discovery_limit, sum};
use super::{Calendar, Marker};
use crate::analysis::Analysis;
use crate::model::{Period, Rate, RunId, TestId, Timestamp, words};

const DAYS_IN_WEEK: usize = 7;
/// The share of reported changes that may be chance.
const FALSE_DISCOVERIES: f64 = 0.05;
/// A change of the whole suite must have a p-value this many times smaller than [`FALSE_DISCOVERIES`].
const SUITE_STRICTNESS: f64 = 5.0;
/// The weekly pattern is estimated from this much of the history.
const RECENT_WEEKS: Period = Period::days(8 * DAYS_IN_WEEK as i64);
/// A marker explains only the shifts that are within this time of it.
const NEAR: Period = Period::days(21);

words! {
    pub enum Direction {
        Worse = "worse",
        Better = "better",
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    /// This is `None` for a change of the suite as a whole.
    pub test: Option<TestId>,
    pub date: Timestamp,
    pub direction: Direction,
    pub before: Rate,
    pub after: Rate,
    pub explained_by: Option<Marker>,
}

/// What one execution says about how often a test fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sample {
    Clean,
    Flake,
    /// A failure that is no proof of flakiness, but that counts towards how often the test fails.
    Failure,
}

/// A test, with a sample for each of its executions in the window.
pub type TestSamples = (TestId, Vec<(RunId, Sample)>);

struct Shift<'a> {
    day: usize,
    p_value: f64,
    marker: Option<&'a Marker>,
}

struct Search<'a> {
    analysis: &'a Analysis,
    calendar: &'a Calendar,
    markers: &'a [Marker],
    /// For each day of the week, its failure rate divided by the usual one.
    weekly: [f64; DAYS_IN_WEEK],
}

/// Finds the changes of each test and of the suite, newest first.
pub fn find(analysis: &Analysis, calendar: &Calendar, tests: &[TestSamples], markers: &[Marker]) -> Vec<Change> {
    let mut search = Search { analysis, calendar, markers, weekly: [1.0; DAYS_IN_WEEK] };
    // The weekly pattern is estimated from a first tally, in which all days weigh the same.
    search.weekly = weekly_pattern(calendar, &search.suite_series(tests));
    let suite = search.suite_series(tests);
    let all_days = 0..calendar.days.len();

    let clearest_p_value =
        |(test, runs): &TestSamples| Some(search.shift(Some(*test), &search.series(runs), all_days.clone())?.p_value);
    let p_values: Vec<Option<f64>> = tests.par_iter().map(clearest_p_value).collect();
    let limit = discovery_limit(p_values.iter().flatten().copied().collect(), FALSE_DISCOVERIES);
    let found = tests.iter().zip(p_values).filter(|(_, p_value)| p_value.is_some_and(|p_value| p_value <= limit));

    let mut changes = search.changes(None, &suite, FALSE_DISCOVERIES / SUITE_STRICTNESS);
    changes.extend(found.flat_map(|((test, runs), _)| search.changes(Some(*test), &search.series(runs), limit)));
    changes.sort_by_key(|change| (std::cmp::Reverse(change.date), change.test.map(|test| analysis.rank_of(test))));
    changes
}

fn weekly_pattern(calendar: &Calendar, suite: &[Tally]) -> [f64; DAYS_IN_WEEK] {
    /// Failures that each day of the week is credited with, so that a few make no pattern.
    const CAUTION: f64 = 5.0;
    /// In a shorter history than this, a shift cannot be told from a weekly pattern.
    const SHORTEST_HISTORY: Period = Period::days(21);
    let mut by_weekday = [Tally::default(); DAYS_IN_WEEK];
    for (&date, &tally) in calendar.days.iter().zip(suite) {
        if calendar.days.last().is_some_and(|&last| last - date < RECENT_WEEKS) {
            by_weekday[date.weekday()] = by_weekday[date.weekday()] + tally;
        }
    }
    let all = sum(&by_weekday);
    let span = calendar.days.first().zip(calendar.days.last());
    let is_long = span.is_some_and(|(&first, &last)| last - first >= SHORTEST_HISTORY);
    let expected = |day: Tally| all.failures * day.runs / all.runs.max(1.0);
    by_weekday.map(|day| if is_long { (day.failures + CAUTION) / (expected(day) + CAUTION) } else { 1.0 })
}

impl<'a> Search<'a> {
    fn series(&self, executions: &[(RunId, Sample)]) -> Vec<Tally> {
        self.tally(executions, |_| true)
    }

    /// Tallies the flakes of each day among the executions of the tests that ever flake. Other tests are left out, so
    /// that a growing suite does not look like a healthier one.
    fn suite_series(&self, tests: &[TestSamples]) -> Vec<Tally> {
        let flaky =
            tests.par_iter().filter(|(_, executions)| executions.iter().any(|(_, sample)| *sample == Sample::Flake));
        let each = flaky.map(|(_, executions)| self.tally(executions, |sample| sample != Sample::Failure));
        each.reduce(
            || vec![Tally::default(); self.calendar.days.len()],
            |a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect(),
        )
    }

    fn tally(&self, executions: &[(RunId, Sample)], counts: impl Fn(Sample) -> bool) -> Vec<Tally> {
        let mut series = vec![Tally::default(); self.calendar.days.len()];
        let mut last_failed = None;
        for &(run, sample) in executions.iter().filter(|(_, sample)| counts(*sample)) {
            if let Some(day) = self.calendar.day_of(run) {
                let failed = sample != Sample::Clean;
                let exposure = self.weekly[self.calendar.days[day].weekday()];
                // Several failures in one CI run are a single occasion.
                let occasions = f64::from(failed && last_failed.replace(run) != Some(run));
                series[day] = series[day] + Tally { runs: 1.0, failures: f64::from(failed), occasions, exposure };
            }
        }
        series
    }

    /// Finds the clearest shift within `days`, and moves it to the nearest marker that can explain it.
    fn shift(&self, test: Option<TestId>, series: &[Tally], days: Range<usize>) -> Option<Shift<'a>> {
        let scan = Scan::new(series, days.clone())?;
        let dates = &self.calendar.days;
        let unexplained = Shift { day: scan.day(), p_value: scan.p_value(), marker: None };
        let is_near = |marker: &&Marker| (marker.at - dates[unexplained.day]).0.abs() <= NEAR.0;
        let explain = |marker: &'a Marker| {
            let (day, p_value) = scan.at(dates.partition_point(|&date| date < marker.at.midnight()))?;
            // Each marker is one more chance of a coincidence, so the p-value is multiplied by their number.
            let p_value = unexplained.p_value.min(p_value * self.markers.len() as f64);
            let is_worse = sum(&series[day..days.end]).level() > sum(&series[days.start..day]).level();
            marker
                .fits(self.analysis, test, is_worse, dates.get(days.end).copied())
                .then_some((Shift { day, p_value, marker: Some(marker) }, day.abs_diff(unexplained.day)))
        };
        let nearest = self.markers.iter().filter(is_near).filter_map(explain).min_by_key(|(_, distance)| *distance);
        Some(nearest.map_or(unexplained, |(shift, _)| shift))
    }

    /// Splits the series at its clearest shift, and goes on in both parts.
    fn changes(&self, test: Option<TestId>, series: &[Tally], limit: f64) -> Vec<Change> {
        let mut shifts = Vec::new();
        let mut stretches = Vec::from_iter(Some(0..series.len()));
        while let Some(days) = stretches.pop() {
            if let Some(shift) = self.shift(test, series, days.clone()).filter(|shift| shift.p_value <= limit) {
                stretches.extend([days.start..shift.day, shift.day..days.end]);
                shifts.push(shift);
            }
        }
        shifts.sort_by_key(|shift| shift.day);
        while let Some(needless) = self.needless_shift(test, series, &shifts) {
            shifts.remove(needless);
        }
        let change = |(shift, edges): (&Shift, &[usize])| {
            let before = sum(&series[edges[0]..edges[1]]);
            let after = sum(&series[edges[1]..edges[2]]);
            let rate = |tally: Tally| Rate::new(tally.failures as usize, tally.runs as usize);
            Change {
                test,
                date: self.calendar.days[shift.day],
                direction: if after.level() > before.level() { Direction::Worse } else { Direction::Better },
                before: rate(before),
                after: rate(after),
                explained_by: shift.marker.cloned(),
            }
        };
        shifts.iter().zip(edges(&shifts, series).windows(3)).map(change).collect()
    }

    /// Finds a shift that is not needed. An early split may fall beside the true shift, and once that one is found too,
    /// the early split only parts two equal levels.
    fn needless_shift(&self, test: Option<TestId>, series: &[Tally], shifts: &[Shift]) -> Option<usize> {
        let p_value = |edges: &[usize]| self.shift(test, series, edges[0]..edges[2]).map_or(1.0, |shift| shift.p_value);
        let (index, weakest) =
            edges(shifts, series).windows(3).map(p_value).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        (weakest > FALSE_DISCOVERIES).then_some(index)
    }
}

/// The first day of each level, and the end of the last.
fn edges(shifts: &[Shift], series: &[Tally]) -> Vec<usize> {
    [0].into_iter().chain(shifts.iter().map(|shift| shift.day)).chain([series.len()]).collect()
}
