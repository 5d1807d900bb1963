//! Where in a series of CI runs the failures began.

use super::Rates;
use crate::model::Rate;

/// The failures may have begun at any run that is at most this many times less likely than the likeliest.
const WIDEST_ODDS: f64 = 200.0;

/// When the failures began, in places of the series of runs.
#[derive(Clone, Copy, Debug)]
pub struct Onset {
    /// The runs before this one are surely from before the cause. With a flake, a pass alone does not show that.
    pub earliest: usize,
    /// The failures from this run on surely have the cause.
    pub latest: usize,
    pub rates: Rates,
}

/// One place at which the failures may have begun.
struct Split {
    place: usize,
    rates: Rates,
    log_likelihood: f64,
}

impl Onset {
    /// `failed` says whether each run failed, oldest first. Returns `None` if none did.
    pub fn find(failed: &[bool]) -> Option<Self> {
        let all: Rate = failed.iter().copied().collect();
        let mut before = Rate::default();
        let mut splits = Vec::new();
        for (place, &has_failed) in failed.iter().enumerate() {
            let after = Rate::new(all.hits - before.hits, all.total - before.total);
            if after.hits > 0 && after.value() > before.value() {
                let log_likelihood = before.log_likelihood() + after.log_likelihood();
                splits.push(Split { place, rates: Rates { before, after }, log_likelihood });
            }
            before.record(has_failed);
        }
        let best = splits.iter().max_by(|a, b| a.log_likelihood.total_cmp(&b.log_likelihood))?;
        let least_likelihood = best.log_likelihood - WIDEST_ODDS.ln();
        let plausible = Vec::from_iter(splits.iter().filter(|split| split.log_likelihood >= least_likelihood));
        Some(Self { earliest: plausible.first()?.place, latest: plausible.last()?.place, rates: best.rates })
    }
}
