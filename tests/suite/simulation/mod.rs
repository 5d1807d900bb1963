//! Seeded histories whose truth is known, scored through the real commands. They share no code with the
//! analysis. `cargo test simulation -- --nocapture` prints the figures.

mod accuracy;
mod bisect;
mod catalogue;
mod checkpoints;
#[cfg(unix)]
mod dependence;
mod duels;
mod in_common;
mod messages;
mod problems;
#[path = "../../demo_data/rng.rs"]
mod rng;
mod rollback;
mod sampling;
mod schedule;
mod tally;
mod trends;
mod truth;
mod why;
mod world;

use std::ops::Range;

use crate::support::Sandbox;
use rng::Rng;

const SEEDS: Range<u64> = 0..3;

impl Rng {
    fn per_mille(&mut self, chance: u64) -> bool {
        self.within(0..1000) < chance
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.index(choices.len())]
    }
}

fn ingested(table: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("attempts.csv", table).ok("ingest attempts.csv");
    sandbox
}
