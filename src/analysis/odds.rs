//! How much likelier is a flake than a fault to have produced a failure?

use super::memory::{Flakes, Memory, Sighting, Way};
use super::roles::chance_of_streak;

/// The chance that one run's change breaks a given test.
const BREAKS_ON_DEFAULT: f64 = 0.0005;
const BREAKS_ON_BRANCH: f64 = 0.002;
/// The share of those breaks that need no change to the code.
const BREAKS_FROM_OUTSIDE: f64 = 0.005;
/// The share of faults that look exactly like one of the test's flakes.
const FAULT_LOOKS_ALIKE: f64 = 0.03;

/// An episode that recovered with no proof may have been a fault that was fixed quickly...
const EPISODE_WAS_A_FAULT: f64 = 0.3;
/// ...which comes back this much less readily than a flake does.
const FAULT_RECURS: f64 = 0.2;
/// Every test is credited with a fraction of a flake, in this many runs more than it has had.
const PRIOR_FLAKES: f64 = 0.2;
const PRIOR_RUNS: f64 = 50.0;
/// How many new ways of failing to expect from a test that has only ever had one.
const NEW_WAYS: f64 = 0.02;

/// The earlier flakes that a failure cannot be told from, and whether their text really matches.
pub fn flakes_like<'m>(memory: &'m Memory, way: Way) -> Option<(&'m Flakes, bool)> {
    match way {
        None => Some((&memory.flakes, false)),
        // Some reports keep no text for a try that was retried.
        _ => {
            let blank = memory.ways.get(&None).filter(|blank| 2 * blank.count() > memory.flakes.count());
            memory.ways.get(&way).map(|same| (same, true)).or(blank.map(|blank| (blank, false)))
        }
    }
}

/// The odds if it were the first failure in a row. Of several ways of failing, the least familiar decides.
pub fn odds_by_itself(memory: &Memory, sighting: &Sighting) -> f64 {
    let commit_passed = memory.commit_passed(sighting);
    let breaks = if sighting.on_default { BREAKS_ON_DEFAULT } else { BREAKS_ON_BRANCH }
        * if commit_passed { BREAKS_FROM_OUTSIDE } else { 1.0 };
    let chance = |flakes: &Flakes| {
        flakes.rates(memory.runs).iter().map(|rate| rate.hits as f64 / (rate.total as f64 + 10.0)).sum::<f64>() / 2.0
    };
    let first_flake = PRIOR_FLAKES / (memory.runs as f64 + PRIOR_RUNS);

    let odds = |&way: &Way| {
        // A test that fails in many ways makes a new way less surprising (Good and Turing's estimate).
        let new_ways = memory.one_off_ways.min(memory.ways.len().saturating_sub(1)) as f64 + NEW_WAYS;
        let (flakes, share, matches) = match flakes_like(memory, way) {
            Some((flakes, matches)) => (flakes, 1.0, matches),
            None => (&memory.flakes, new_ways / (memory.flakes.count() as f64 + 1.0), false),
        };
        let doubt = match flakes.is_proven || commit_passed {
            true => 0.0,
            false => EPISODE_WAS_A_FAULT.powi(flakes.episodes as i32),
        };
        let again = chance(flakes) * share;
        let fault = breaks * if matches { FAULT_LOOKS_ALIKE } else { 1.0 } + again * doubt * FAULT_RECURS;
        (again * (1.0 - doubt)).max(first_flake * if matches { FAULT_LOOKS_ALIKE } else { 1.0 }) / fault
    };
    // A fault fails every retry, and as a rule in every variant.
    let is_everywhere = !sighting.passed && sighting.siblings.hits == sighting.siblings.total;
    let siblings_fail = if is_everywhere { chance_of_streak(sighting.siblings.hits, memory.siblings) } else { 1.0 };
    let retries_fail = if sighting.passed { 1.0 } else { chance_of_streak(sighting.failed_tries - 1, memory.retries) };
    sighting.ways.iter().map(odds).fold(f64::INFINITY, f64::min) * retries_fail * siblings_fail
}
