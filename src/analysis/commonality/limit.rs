//! Whether the failures all stop after the same time, as they do at a timeout.

use super::Circumstance;
use super::questions::{Candidate, Control, Question};
use super::trials::Trials;
use crate::model::Millis;

/// Durations within this factor of each other are the same.
const SAME_WITHIN: f64 = 1.05;
/// Anything shorter may be only the time that it takes to report a failure.
const SHORTEST_MS: u32 = 200;
/// A limit is at least this many times as long as the median pass.
const TIMES_USUAL: f64 = 1.5;
/// No more than one pass in this many outlasts a limit.
const PASSES_FOR_EACH_LONGER: usize = 20;

/// Asks about the one duration that most failures share, if there is one.
pub fn question(trials: &Trials) -> Option<Question> {
    let timed =
        || trials.relevant().filter_map(|(position, trial)| Some((position, trial, trial.attempt.duration?.get())));
    let sorted = |failed: bool| {
        let mut durations: Vec<u32> =
            timed().filter(|(_, trial, _)| trial.failed() == failed).map(|(.., ms)| ms).collect();
        durations.sort_unstable();
        durations
    };
    let failures = sorted(true);
    let passes = sorted(false);

    let band_from = |start: usize| {
        let end = failures.partition_point(|&ms| f64::from(ms) <= f64::from(failures[start]) * SAME_WITHIN);
        &failures[start..end]
    };
    let band = (0..failures.len()).map(band_from).max_by_key(|band| band.len())?;
    let same = band[0]..=band[band.len() - 1];
    let usual = f64::from(*passes.get(passes.len() / 2)?);
    let longer = passes.iter().filter(|&ms| ms > same.end()).count();
    let is_limit = 2 * band.len() > failures.len()
        && band[0] >= SHORTEST_MS
        && f64::from(band[0]) >= TIMES_USUAL * usual
        && longer * PASSES_FOR_EACH_LONGER <= passes.len();

    let candidate = Candidate {
        circumstance: Circumstance::Limit(Millis::new(band[band.len() / 2])),
        trials: timed().filter(|(.., ms)| same.contains(ms)).map(|(position, ..)| position).collect(),
    };
    is_limit.then(|| Question {
        trials: timed().map(|(position, ..)| position).collect(),
        candidates: vec![candidate],
        tried: failures.len(),
        control: Control::Usual,
    })
}
