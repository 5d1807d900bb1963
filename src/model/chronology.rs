//! Puts stored runs in order, and decides which of their dates to believe.
//!
//! A report's clock may be wrong, so a date is checked against two witnesses: the moment at which the run was
//! stored, and CI's run numbers. A mere gap between dates proves nothing, because a project may pause.

use std::collections::{BTreeMap, BTreeSet};

use super::{Period, Run, Timestamp};

/// Clocks that were never set start in 1970, 1980 or 2000. This is the first day of 2001.
const EARLIEST_DATE: Timestamp = Timestamp(978_307_200_000);
/// Drift and queues disorder runs by up to this much, which is not worth a correction.
pub(super) const CLOCK_SLACK: Period = Period(45 * Period::MINUTE.0);
/// A time in the wrong zone is off by less than this.
pub(super) const ZONE_ERROR: Period = Period::DAY;
/// Up to this many runs with odd dates may be the work of one bad machine, and say nothing about the other clocks.
const FEW_RUNS: usize = 5;
/// Runs that follow each other at most this far apart are one unbroken stretch of work.
const LONG_WEEKEND: Period = Period::days(4);
const LONGEST_PAUSE: Period = Period::days(365);
/// Run numbers are a witness once this many of them, and at least half, agree with their dates.
const AGREEING_NUMBERS: usize = 8;

/// A run as the store has it.
pub struct StoredRun {
    /// The run's key in the store.
    pub key: u32,
    pub stored_at: Timestamp,
    pub run: Run,
}

pub struct DatedRun {
    pub key: u32,
    /// The run, with a `started_at` that can be trusted: a wrong one is corrected, or else left out.
    pub run: Run,
    /// The stored start, where it was not believed.
    pub disbelieved: Option<Timestamp>,
}

/// For each run, by its index, the time at which it takes its place in the history.
type Places = Vec<Option<Timestamp>>;

/// Takes the runs in the order of their arrival, and gives the oldest first.
pub fn put_in_order(runs: Vec<StoredRun>) -> Vec<DatedRun> {
    let mut places = possible_dates(&runs);
    for series in numbered_series(&runs) {
        follow_numbers(&series, &mut places);
    }
    follow_arrival(&runs, &mut places);

    let mut placed: Vec<(StoredRun, Option<Timestamp>)> = runs.into_iter().zip(places).collect();
    // Where times do not decide, CI's run numbers do, and then the order of arrival.
    placed.sort_by_cached_key(|(StoredRun { run, .. }, place)| {
        let is_moved = run.started_at != *place;
        let number = match run.started_at {
            Some(_) if is_moved => run.number().map(|(_, number)| number),
            _ => run.run_id.parse().ok(),
        };
        (*place, is_moved, number)
    });
    placed.into_iter().map(|(stored, place)| date(stored, place)).collect()
}

fn distance(a: Timestamp, b: Timestamp) -> Period {
    a.max(b) - a.min(b)
}

fn date(StoredRun { key, mut run, .. }: StoredRun, place: Option<Timestamp>) -> DatedRun {
    let disbelieved = run.started_at.filter(|&start| Some(start) != place);
    if let Some(start) = disbelieved {
        // A date that is far off says nothing, and a neighbour's date would only be a guess.
        run.started_at = place.filter(|&place| distance(place, start) <= ZONE_ERROR);
    }
    DatedRun { key, run, disbelieved }
}

/// Leaves out the dates of clocks that were never set, and those after the run was stored.
fn possible_dates(runs: &[StoredRun]) -> Places {
    let has_set_clock = runs.iter().any(|stored| stored.run.started_at >= Some(EARLIEST_DATE));
    let greatest_lead = greatest_credible_lead(runs);
    let possible_date = |StoredRun { run, stored_at, .. }: &StoredRun| {
        let start = run.started_at?;
        let lead = start - *stored_at;
        if run.experiment {
            Some(start)
        } else if start < EARLIEST_DATE && has_set_clock {
            None
        } else if lead <= greatest_lead {
            Some(start)
        } else {
            (lead <= ZONE_ERROR).then_some(*stored_at)
        }
    };
    runs.iter().map(possible_date).collect()
}

/// How far a run's date may be ahead of the moment at which it was stored.
///
/// That is hardly at all, unless it was the storing machine whose clock was wrong. Then most runs are
/// ahead, or else many runs carry on past that moment without a break.
fn greatest_credible_lead(runs: &[StoredRun]) -> Period {
    let from_ci = runs.iter().filter(|stored| !stored.run.experiment);
    let mut leads: Vec<Period> = from_ci.filter_map(|stored| Some(stored.run.started_at? - stored.stored_at)).collect();
    leads.sort();
    // `climb` gives the greatest lead that is reached from `from` through leads at most `longest_step` apart.
    let climb = |from: Period, longest_step: Period| {
        let step = |reached: Period, &lead: &Period| {
            if lead.0.saturating_sub(reached.0) <= longest_step.0 { reached.max(lead) } else { reached }
        };
        leads.iter().fold(from, step)
    };

    let far_ahead = &leads[leads.partition_point(|&lead| lead <= ZONE_ERROR)..];
    let are_all_ahead = !leads.is_empty() && far_ahead.len() == leads.len();
    let are_most_ahead = far_ahead.len() > FEW_RUNS.max(leads.len() / 2);
    if are_all_ahead || are_most_ahead {
        return climb(leads[(leads.len() - 1) / 2], LONGEST_PAUSE);
    }
    let unbroken = climb(Period(0), LONG_WEEKEND);
    let carrying_on = far_ahead.partition_point(|&lead| lead <= unbroken);
    if carrying_on > FEW_RUNS { unbroken } else { CLOCK_SLACK }
}

/// The indices of the runs whose ids differ only in a number, in the order of that number.
fn numbered_series(runs: &[StoredRun]) -> Vec<Vec<usize>> {
    let mut by_prefix: BTreeMap<&str, Vec<(u64, usize)>> = BTreeMap::new();
    for (index, stored) in runs.iter().enumerate() {
        if let Some((prefix, number)) = stored.run.number()
            && stored.run.started_at.is_some()
            && !stored.run.experiment
        {
            by_prefix.entry(prefix).or_default().push((number, index));
        }
    }
    by_prefix.values_mut().for_each(|series| series.sort_unstable());
    by_prefix.into_values().map(|series| series.into_iter().map(|(_, index)| index).collect()).collect()
}

/// Moves the runs whose dates contradict their numbers to where their numbers put them.
fn follow_numbers(series: &[usize], places: &mut Places) {
    let dates: Places = series.iter().map(|&index| places[index]).collect();
    let agreeing = longest_rising(&dates);
    if agreeing.len() < AGREEING_NUMBERS.max(series.len() / 2) {
        return;
    }
    // Each stretch of runs that disagree lies between two that agree, or at an end of the series.
    let mut start = 0;
    for end in agreeing.into_iter().chain([series.len()]) {
        let before = dates[..start].last().copied().flatten();
        let after = dates.get(end).copied().flatten();
        move_between(&series[start..end], before, after, places);
        start = end + 1;
    }
}

fn move_between(stretch: &[usize], before: Option<Timestamp>, after: Option<Timestamp>, places: &mut Places) {
    let Some(place) = before.or(after.map(|after| after - Period(1))) else { return };
    let error = |date: Timestamp| {
        let too_early = before.map_or(Period(0), |before| before - date);
        let too_late = after.map_or(Period(0), |after| date - after);
        too_early.max(too_late)
    };
    let is_zone_error = stretch.iter().filter_map(|&index| places[index]).all(|date| error(date) <= ZONE_ERROR);
    let is_stray = stretch.len() <= FEW_RUNS && before.is_some() && after.is_some();
    for &index in stretch {
        // Any other disagreement comes from another pipeline's numbers, or from a counter that was reset.
        if places[index].is_none_or(|date| error(date) > CLOCK_SLACK && (is_zone_error || is_stray)) {
            places[index] = Some(place);
        }
    }
}

/// The positions of a longest sequence of dates that never falls.
fn longest_rising(dates: &[Option<Timestamp>]) -> Vec<usize> {
    // For each length, the position of the earliest date at which a sequence of that length ends.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = vec![None; dates.len()];
    for (position, date) in dates.iter().enumerate().filter(|(_, date)| date.is_some()) {
        let length = ends.partition_point(|&end| dates[end] <= *date);
        previous[position] = ends[..length].last().copied();
        match ends.get_mut(length) {
            Some(end) => *end = position,
            None => ends.push(position),
        }
    }
    let mut positions: Vec<usize> = std::iter::successors(ends.last().copied(), |&end| previous[end]).collect();
    positions.reverse();
    positions
}

/// Places the runs that still have no date.
fn follow_arrival(runs: &[StoredRun], places: &mut Places) {
    if places.iter().all(Option::is_some) {
        return;
    }
    let dates: BTreeSet<Timestamp> = places.iter().flatten().copied().collect();
    let mut newest_so_far = None;
    for (stored, place) in runs.iter().zip(places) {
        if place.is_some() {
            newest_so_far = newest_so_far.max(place.filter(|_| !stored.run.experiment));
        } else if stored.run.started_at.is_some() {
            // A run with an impossible date follows those that arrived before it.
            *place = newest_so_far;
        } else {
            // A run that states no date follows those that had started when it was stored.
            *place = dates.range(..=stored.stored_at).next_back().copied();
        }
    }
}
