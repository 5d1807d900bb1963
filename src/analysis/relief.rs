//! Whether a test flakes clearly less than it used to.

use crate::model::{Rate, RunId};

/// How much likelier two rates must make the record than one does, as a natural logarithm. The best of many
/// splits is taken, so this is far more than one comparison would need.
const CLEAR: f64 = 7.0;
/// Like [`CLEAR`], where the record is read from the start of its worst stretch. That is one more choice, so the bar is
/// higher.
const CLEAR_AFTER_BURST: f64 = 9.0;
/// The present rate is at most this share of the former.
const MOST_LEFT: f64 = 0.5;

/// A clear fall in a test's flake rate.
#[derive(Clone, Copy, Debug)]
pub struct Relief {
    /// The first run at the lower rate.
    pub since: RunId,
    pub before: Rate,
    pub after: Rate,
}

impl Relief {
    /// `runs` are in order, each with whether the test flaked in it.
    pub fn find(runs: &[(RunId, bool)]) -> Option<Self> {
        // Calm runs before a burst would hide the fall after it.
        let after_burst = || Self::best_split(&runs[start_of_burst(runs)..], CLEAR_AFTER_BURST);
        Self::best_split(runs, CLEAR).or_else(after_burst)
    }

    fn best_split(runs: &[(RunId, bool)], least_gain: f64) -> Option<Self> {
        let whole: Rate = runs.iter().map(|&(_, flaked)| flaked).collect();
        let mut before = Rate::default();
        let mut splits = Vec::new();
        for pair in runs.windows(2) {
            let (_, flaked) = pair[0];
            let (since, _) = pair[1];
            before.record(flaked);
            let after = Rate::new(whole.hits - before.hits, whole.total - before.total);
            if flaked && after.total >= Rate::FEWEST_CLEAN_RUNS {
                splits.push(Self { since, before, after });
            }
        }
        let as_one_rate = whole.log_likelihood();
        let gain = |split: &Self| split.before.log_likelihood() + split.after.log_likelihood() - as_one_rate;
        let falls =
            splits.into_iter().filter(|split| split.after.value() <= split.before.value().map(|old| old * MOST_LEFT));
        let (best_gain, best) = falls.map(|split| (gain(&split), split)).max_by(|(a, _), (b, _)| a.total_cmp(b))?;
        (best_gain >= least_gain).then_some(best)
    }

    /// The rate to expect from now on. It is never zero, because the test has not been shown to be healed.
    pub fn present_rate(&self) -> f64 {
        (self.after.hits + 1) as f64 / (self.after.total + 1) as f64
    }
}

/// Where the stretch begins that has the most flakes beyond what the whole record's rate would give it.
fn start_of_burst(runs: &[(RunId, bool)]) -> usize {
    let usual = Rate::from_iter(runs.iter().map(|&(_, flaked)| flaked)).value().unwrap_or(0.0);
    let mut start = 0;
    let mut excess = 0.0;
    let mut worst_start = 0;
    let mut worst_excess = 0.0;
    for (position, &(_, flaked)) in runs.iter().enumerate() {
        if excess <= 0.0 {
            start = position;
            excess = 0.0;
        }
        excess += f64::from(flaked) - usual;
        if excess > worst_excess {
            worst_start = start;
            worst_excess = excess;
        }
    }
    worst_start
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64;

    use super::*;

    fn find(runs: usize, flaked: impl Fn(usize) -> bool) -> Option<Relief> {
        Relief::find(&Vec::from_iter((0..runs).map(|run| (RunId::new(run), flaked(run)))))
    }

    #[test]
    fn a_burst_that_has_ended_is_a_fall() {
        let relief = find(360, |run| (240..300).contains(&run) && run % 4 == 0).unwrap();
        assert_eq!(relief.after, Rate::new(0, 63));
    }

    #[test]
    fn a_steady_rate_is_hardly_ever_taken_for_one() {
        let flaked = |seed: usize, run: usize| xxh3_64(format!("{seed} {run}").as_bytes()).is_multiple_of(10);
        let falls = (0..500).filter(|&seed| find(300, |run| flaked(seed, run)).is_some()).count();
        assert!(falls <= 5, "{falls} of 500");
    }
}
