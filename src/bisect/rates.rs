//! How often the test may fail with the cause and without it, before any run.

use crate::model::Rate;

/// The failure rates that are considered for a commit with the cause.
const WITH_CAUSE: [f64; 9] = [0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 0.99];
/// Without the cause it fails at one of these shares of that rate. Each has its prior chance.
const SHARES_WITHOUT: [(f64, f64); 3] = [(0.0, 0.9), (0.1, 0.05), (0.3, 0.05)];
/// No failure is impossible, so that one stray failure cannot decide the search.
pub(super) const STRAY_RATE: f64 = 0.0005;
/// This machine is not CI, so a long record counts for no more than this many runs.
const MOST_RUNS_BELIEVED: f64 = 60.0;
/// The chance that the recorded rate of the bad commits says nothing about this machine. Too much trust would take a
/// few passes for a clean commit.
const CHANCE_OF_MISLEADING_RECORD: f64 = 0.2;

/// How often the test failed in CI before and after its failures began. Either rate may have no runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rates {
    pub before: Rate,
    pub after: Rate,
}

/// One guess at both rates.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guess {
    pub with_cause: f64,
    pub without: f64,
    pub chance: f64,
    /// The record of the bad commits has multiplied the chance by this.
    pub support: f64,
}

fn likelihood(record: Rate, rate: f64) -> f64 {
    let weight = (MOST_RUNS_BELIEVED / record.total as f64).min(1.0);
    let failures = weight * record.hits as f64;
    let passes = weight * record.total.saturating_sub(record.hits) as f64;
    rate.powf(failures) * (1.0 - rate).powf(passes)
}

impl Rates {
    /// Lists every guess at the two rates, with chances that add up to 1.
    pub(super) fn guesses(self) -> Vec<Guess> {
        let fit = |rate| likelihood(self.after, rate);
        let usual_fit = WITH_CAUSE.map(fit).iter().sum::<f64>() / WITH_CAUSE.len() as f64;
        let mut guesses = Vec::new();
        for with_cause in WITH_CAUSE {
            let support =
                CHANCE_OF_MISLEADING_RECORD + (1.0 - CHANCE_OF_MISLEADING_RECORD) * fit(with_cause) / usual_fit;
            let guess = |(share, chance): (f64, f64)| {
                let without = STRAY_RATE.max(share * with_cause);
                Guess { with_cause, without, chance: chance * likelihood(self.before, without), support }
            };
            guesses.extend(scaled(SHARES_WITHOUT.map(guess).into(), support));
        }
        scaled(guesses, 1.0)
    }
}

/// The same guesses, with chances that add up to `total`.
fn scaled(mut guesses: Vec<Guess>, total: f64) -> Vec<Guess> {
    let sum: f64 = guesses.iter().map(|guess| guess.chance).sum();
    guesses.iter_mut().for_each(|guess| guess.chance *= total / sum);
    guesses
}
