//! Finds by experiment what makes one test fail. It only decides what to run next; a [`Bench`] runs it.
//!
//! ```text
//! search: what brings the failure about? -> narrow: which tests does it take? -> contrast: does the opposite hold?
//! ```
//!
//! The same observations always lead to the same next run, so a search is resumed by replaying them.

mod contrast;
mod narrow;
mod notebook;
mod search;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::search::search;
use crate::failure::Signature;
use crate::model::{Culprit, Exclusion, Plan, Rate, Suspect};
use crate::runner::Abilities;

/// The test, and what is known before the first run.
#[derive(Clone, Debug, Default)]
pub struct Case {
    pub test_id: String,
    pub abilities: Abilities,
    /// The ways in which it has failed. With none, any failure counts. The first that counts is the one to explain.
    pub signatures: Vec<Signature>,
    /// Each is one test that the history blames, likeliest first.
    pub blamed: Vec<Lead>,
    /// What ran before it in runs that failed, newest first.
    pub failing_orders: Vec<Lead>,
    /// What ran before it in the newest run that passed.
    pub passing_order: Option<Lead>,
    pub knobs: Vec<Knob>,
    /// Each process picks its own hash seed, unless it is given one.
    pub has_random_hash_seed: bool,
    pub may_stress: bool,
}

/// Tests to run before it, and the seed under which they did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lead {
    pub before: Vec<String>,
    pub seed: Option<u64>,
}

/// A variable of the environment, and the values to try.
#[derive(Clone, Debug)]
pub struct Knob {
    pub name: String,
    pub values: Vec<String>,
    /// The variable's value on this machine, which is empty where it is not set.
    pub ambient: String,
}

/// One way to run the test.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Setup {
    pub plan: Plan,
    pub is_stressed: bool,
}

impl Setup {
    /// The user's command as it was given.
    pub fn whole_suite() -> Self {
        Self::default()
    }
}

/// What a run is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Trying(Suspect),
    /// This many other tests are still under suspicion.
    Narrowing(usize),
    CheckingTheOpposite,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub outcome: Outcome,
    /// The other tests that ran before it in its process. This is filled only where the plan takes all tests.
    pub before: Vec<String>,
    /// The other tests that can share a process with it. This too is filled only where the plan takes all tests.
    pub peers: Vec<String>,
    /// The seed with which the runner shuffled, if it says.
    pub seed: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed { error_sig: String, title: String },
    NoResult,
}

/// Carries out the runs that the search asks for. The tests of the search have a simulated one.
pub trait Bench {
    /// A [`Pause`] as the error ends the search with what it has so far.
    fn run(&mut self, step: &Step, setup: &Setup) -> Result<Observation>;
}

/// Why a search stopped before it had an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Pause {
    #[error("interrupted")]
    Interrupted,
    #[error("out of time")]
    OutOfTime,
}

pub struct Conclusion {
    pub cause: Result<Culprit, Pause>,
    /// The shortest way to make it fail, how often that did, and how.
    pub failing: Option<(Setup, Rate, Signature)>,
    /// How often the test failed with the cause taken away.
    pub opposite: Option<Rate>,
    pub ruled_out: Vec<Exclusion>,
    /// The titles of its failures that did not count, because they had another signature.
    pub other_failures: Vec<String>,
    pub runs: usize,
}
