//! Whether one change makes the difference: both sides are run until the evidence is clear.
//!
//! The evidence is a likelihood ratio of "the change matters" against the one shared rate that fits best. Chance takes
//! it past N in at most one search of N, however often it is looked at, so the runs can stop as soon as it gets there.

use anyhow::Result;

use super::notebook::{Goal, Notebook};
use super::{Setup, Step};
use crate::model::Rate;

/// The likelihood ratio that a conclusion needs.
#[derive(Clone, Copy, Debug)]
pub struct Bar(f64);

impl Bar {
    /// This is for a cause that the history has already shown, at odds of twenty to one. Three failures against two
    /// passes clear it.
    pub const CONFIRMING: Self = Self(12.0);
    /// Four failures against four passes clear this.
    pub const USUAL: Self = Self(100.0);
    /// This is for cheap runs, and for a test that fails by itself too, where each of many suspects may look guilty by
    /// chance.
    pub const STRICT: Self = Self(1000.0);
}

/// How often a cause works, each with its prior weight.
const RATES: [(f64, f64); 4] = [(0.99, 0.5), (0.7, 0.25), (0.35, 0.15), (0.12, 0.1)];
/// The share of that rate which is left without the cause, each with its prior weight.
const REMAINDERS: [(f64, f64); 3] = [(0.0, 0.8), (0.1, 0.14), (0.25, 0.06)];
/// Below this ratio, the two sides are taken to be alike.
const ALIKE: f64 = 0.02;
/// Each side needs this many runs before they are taken to be alike.
const FEWEST_RUNS: usize = 3;
/// The comparison is given up once each side has had this many runs.
const MOST_RUNS: usize = 50;

fn likelihood(seen: Rate, rate: f64) -> f64 {
    rate.powi(seen.hits as i32) * (1.0 - rate).powi((seen.total - seen.hits) as i32)
}

/// How much likelier the two rates are if the change matters than if both sides share one rate.
fn evidence(with: Rate, without: Rate) -> f64 {
    let mut if_it_matters = 0.0;
    for (rate, weight) in RATES {
        for (remainder, share) in REMAINDERS {
            if_it_matters += weight * share * likelihood(with, rate) * likelihood(without, rate * remainder);
        }
    }
    let mut both = with;
    both += without;
    if_it_matters / likelihood(both, both.value().unwrap_or(0.0))
}

impl Notebook<'_> {
    /// Whether the goal is met far more often `with` than `without`. Earlier runs of each count.
    ///
    /// A yes is given only straight after a run of `without` that missed the goal, because some run may have left a
    /// file behind, after which everything fails.
    pub fn contrast(&mut self, with: &Setup, without: &Setup, goal: Goal, bar: Bar) -> Result<bool> {
        let mut has_just_missed = false;
        loop {
            let rate_with = self.tally(with).rate(goal);
            let rate_without = self.tally(without).rate(goal);
            let Bar(needed) = if rate_without.hits > 0 || goal == Goal::Pass { Bar::STRICT } else { bar };
            if has_just_missed && evidence(rate_with, rate_without) >= needed {
                return Ok(true);
            }
            let fewest = rate_with.total.min(rate_without.total);
            if fewest >= MOST_RUNS || fewest >= FEWEST_RUNS && evidence(rate_with, rate_without) <= ALIKE {
                return Ok(false);
            }
            let would_settle_it = evidence(rate_with, Rate::new(rate_without.hits, rate_without.total + 1)) >= needed;
            let is_turn_of_without = would_settle_it || rate_with.total > rate_without.total + 1;
            let next = if is_turn_of_without { without } else { with };
            let has_met = self.seek(&Step::CheckingTheOpposite, next, goal, 1)?.is_some();
            has_just_missed = is_turn_of_without && !has_met;
        }
    }
}
