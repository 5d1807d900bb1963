//! Whether a test's failures depend on a knob. That is decided by comparing rates, not by where a failure was seen.

use std::collections::BTreeMap;

use super::commonality::hypergeometric;
use crate::model::{Dimensions, Rate, knob};

const FEWEST_RUNS: usize = 4;
/// The number of workers in a run that has none.
const SERIAL: &str = "0";
/// The share of the flakes that depend on nothing which may be said to depend on something.
const FALSE_LABELS: f64 = 0.05;

/// The runs in which a knob had certain values.
#[derive(Clone, Debug, PartialEq)]
pub struct Arm {
    pub values: Vec<String>,
    pub rate: Rate,
}

/// The clearest difference that one knob makes.
#[derive(Clone, Debug)]
pub struct Contrast {
    pub knob: String,
    /// What a dependence on the knob shows: `order`, `load`, or just the knob.
    pub kind: String,
    pub higher: Arm,
    pub lower: Arm,
    pub is_dependence: bool,
    /// The p-value that each of this knob's comparisons had to reach.
    p_value_limit: f64,
}

/// Whether one rate is clearly above another, which is the least that a dependence needs. Both must have enough runs,
/// and the higher must be twice the lower, with a pooled two-proportion z of 2.
pub fn is_higher(higher: Rate, lower: Rate) -> bool {
    const SMALLEST_RATIO: f64 = 2.0;
    const SMALLEST_Z: f64 = 2.0;
    let high = higher.value().unwrap_or(0.0);
    let low = lower.value().unwrap_or(0.0);
    let pooled = (higher.hits + lower.hits) as f64 / (higher.total + lower.total) as f64;
    let error = (pooled * (1.0 - pooled) * (1.0 / higher.total as f64 + 1.0 / lower.total as f64)).sqrt();
    let has_enough_runs = higher.total.min(lower.total) >= FEWEST_RUNS;
    has_enough_runs && high >= SMALLEST_RATIO * low && high > 0.0 && high - low >= SMALLEST_Z * error
}

/// Fisher's exact one-sided test, with the observed table at half weight.
fn p_value(higher: Rate, lower: Rate) -> f64 {
    let failures = higher.hits + lower.hits;
    let chances = hypergeometric(higher.total, lower.total, failures);
    let observed = higher.hits - failures.saturating_sub(lower.total);
    chances.iter().skip(observed).sum::<f64>() - chances[observed] / 2.0
}

/// The ways to part a knob's values in two: at each step if they are numbers, or else each against the rest.
fn splits(values: &BTreeMap<&str, Rate>) -> Vec<[Arm; 2]> {
    let mut values: Vec<(&str, Rate)> = values.iter().map(|(value, rate)| (*value, *rate)).collect();
    values.sort_by_key(|(value, _)| value.parse::<u64>().ok());
    let is_ordered = values.len() == 2 || values.iter().all(|(value, _)| value.parse::<u64>().is_ok());
    let arm = |is_in: &dyn Fn(usize) -> bool| {
        let members = || values.iter().enumerate().filter(|(index, _)| is_in(*index)).map(|(_, member)| member);
        let rate = Rate::new(members().map(|(_, rate)| rate.hits).sum(), members().map(|(_, rate)| rate.total).sum());
        Arm { values: members().map(|(value, _)| value.to_string()).collect(), rate }
    };
    let split = |pivot: usize| {
        let is_first = |index: usize| if is_ordered { index <= pivot } else { index == pivot };
        [arm(&is_first), arm(&|index| !is_first(index))]
    };
    (0..values.len()).map(split).filter(|arms| arms.iter().all(|arm| arm.rate.total >= FEWEST_RUNS)).collect()
}

/// Workers add load, but they also part a test from those that run before it. Serial runs tell the two apart.
fn kind_for_workers(higher: &Arm, serial_by_order: &BTreeMap<&str, Rate>) -> &'static str {
    // Load does not ease as workers are added, so they have parted it from a polluter.
    if higher.values.iter().any(|value| value == SERIAL) {
        return knob::ORDER;
    }
    match serial_by_order.get("shuffled").zip(serial_by_order.get("fixed")) {
        // A shuffle makes it fail with no load at all, so the workers have parted it from a test that it needs.
        Some((&shuffled, &fixed)) if is_higher(shuffled, fixed) => knob::ORDER,
        Some((shuffled, fixed)) if shuffled.hits == 0 || fixed.hits > 0 => knob::kind(knob::WORKERS),
        _ => knob::WORKERS,
    }
}

/// Returns a contrast for each knob that was varied enough. `runs` gives each run's dimensions, and whether the test
/// failed in it.
pub fn contrasts<'a>(runs: impl Iterator<Item = (&'a Dimensions, bool)>) -> Vec<Contrast> {
    let mut by_knob: BTreeMap<&str, BTreeMap<&str, Rate>> = BTreeMap::new();
    let mut serial_by_order: BTreeMap<&str, Rate> = BTreeMap::new();
    for (dimensions, failed) in runs {
        let is_serial = dimensions.get(knob::WORKERS).is_some_and(|workers| workers == SERIAL);
        if is_serial && let Some(order) = dimensions.get(knob::ORDER) {
            serial_by_order.entry(order).or_default().record(failed);
        }
        for (name, value) in knob::settings(dimensions) {
            by_knob.entry(name).or_default().entry(value).or_default().record(failed);
        }
    }
    let mut knobs: Vec<(&str, Vec<[Arm; 2]>)> = by_knob.iter().map(|(name, values)| (*name, splits(values))).collect();
    knobs.retain(|(_, splits)| !splits.is_empty());

    // Each kind of dependence gets an equal part of the allowance, to share among its comparisons in both directions.
    let mut comparisons: BTreeMap<&str, usize> = BTreeMap::new();
    knobs.iter().for_each(|(name, splits)| *comparisons.entry(knob::kind(name)).or_default() += 2 * splits.len());
    let contrast = |(name, splits): (&str, Vec<[Arm; 2]>)| {
        let p_value_limit = FALSE_LABELS / (comparisons.len() * comparisons[knob::kind(name)]) as f64;
        let judged = splits.into_iter().map(|[a, b]| {
            let (higher, lower) = if a.rate.value() >= b.rate.value() { (a, b) } else { (b, a) };
            let p_value = p_value(higher.rate, lower.rate);
            let is_dependence = is_higher(higher.rate, lower.rate) && p_value <= p_value_limit;
            let kind =
                if name == knob::WORKERS { kind_for_workers(&higher, &serial_by_order) } else { knob::kind(name) };
            (
                p_value,
                Contrast { knob: name.to_owned(), kind: kind.to_owned(), higher, lower, is_dependence, p_value_limit },
            )
        });
        // The clearest split is one that shows a dependence, and among those the one with the lowest p-value.
        judged
            .min_by(|a, b| b.1.is_dependence.cmp(&a.1.is_dependence).then(a.0.total_cmp(&b.0)))
            .map(|(_, contrast)| contrast)
    };
    let mut contrasts: Vec<Contrast> = knobs.into_iter().filter_map(contrast).collect();
    contrasts.sort_by_key(|contrast| contrast.knob != knob::ORDER);
    contrasts
}

impl Contrast {
    /// The fewest failures in one arm, against none in the other, that `times` as many runs would call a dependence.
    pub fn resolution(&self, times: usize) -> Option<Rate> {
        let smaller_arm = self.higher.rate.total.min(self.lower.rate.total) * times;
        let larger_arm = self.higher.rate.total.max(self.lower.rate.total) * times;
        let clean = Rate::new(0, larger_arm);
        (1..=smaller_arm)
            .map(|failures| Rate::new(failures, smaller_arm))
            .find(|&rate| is_higher(rate, clean) && p_value(rate, clean) <= self.p_value_limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_the_floor_rule_eight_runs_against_twelve_resolve_three() {
        assert_eq!((1..=8).find(|&failures| is_higher(Rate::new(failures, 8), Rate::new(0, 12))), Some(3));
        assert!(!is_higher(Rate::new(3, 3), Rate::new(0, 90)) && !is_higher(Rate::new(90, 100), Rate::new(50, 100)));
    }

    #[test]
    fn the_exact_test_matches_a_count_by_hand_and_does_not_overflow() {
        assert!((p_value(Rate::new(3, 8), Rate::new(0, 12)) - 56.0 / 1140.0 / 2.0).abs() < 1e-12);
        assert!((0.0004..0.0005).contains(&p_value(Rate::new(500, 100_000), Rate::new(400, 100_000))));
    }
}
