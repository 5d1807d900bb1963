//! Every run so far, tallied by how it was set up.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::{Bench, Case, Lead, Observation, Outcome, Setup, Step};
use crate::failure::Signature;
use crate::model::{Plan, Rate, Selection};
use crate::runner::Order;

/// What an experiment tries to bring about. Where the test always fails by itself, it is the pass that needs a cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Failure,
    Pass,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// The runs that failed with the signature that is being explained.
    pub failed: usize,
    pub passed: usize,
    /// All runs, also those that failed in another way or had no result.
    pub runs: usize,
}

impl Tally {
    pub fn rate(self, goal: Goal) -> Rate {
        match goal {
            Goal::Failure => Rate::new(self.failed, self.runs),
            Goal::Pass => Rate::new(self.passed, self.runs),
        }
    }
}

pub struct Notebook<'a> {
    pub case: &'a Case,
    bench: &'a mut dyn Bench,
    pub tallies: IndexMap<Setup, Tally>,
    /// The signature of the first failure that counted. Later failures must have the same one.
    pub signature: Option<Signature>,
    pub other_failures: IndexSet<String>,
    /// The tests that can share its process, once a run has shown them.
    pub peers: Vec<String>,
    pub runs: usize,
}

impl<'a> Notebook<'a> {
    pub fn new(case: &'a Case, bench: &'a mut dyn Bench) -> Self {
        Self {
            case,
            bench,
            tallies: IndexMap::new(),
            signature: None,
            other_failures: IndexSet::new(),
            peers: Vec::new(),
            runs: 0,
        }
    }

    pub fn tally(&self, setup: &Setup) -> Tally {
        self.tallies.get(setup).copied().unwrap_or_default()
    }

    pub fn run(&mut self, step: &Step, setup: &Setup) -> Result<Observation> {
        let observation = self.bench.run(step, setup)?;
        self.runs += 1;
        let mut tally = self.tally(setup);
        tally.runs += 1;
        match &observation.outcome {
            Outcome::Passed => tally.passed += 1,
            Outcome::Failed { error_sig, title } if self.is_wanted_failure(error_sig, title) => {
                tally.failed += 1;
                self.signature.get_or_insert_with(|| Signature { key: error_sig.clone(), title: title.clone() });
            }
            Outcome::Failed { title, .. } => _ = self.other_failures.insert(title.clone()),
            Outcome::NoResult => {}
        }
        self.tallies.insert(setup.clone(), tally);
        if observation.peers.len() > self.peers.len() {
            self.peers = observation.peers.clone();
        }
        Ok(observation)
    }

    /// Whether a failure is the one that is being explained.
    fn is_wanted_failure(&self, error_sig: &str, title: &str) -> bool {
        // CI's report may have kept less of the trace than ours, which changes the key and not the title.
        let is_like = |known: &Signature| known.key == error_sig || known.title == title;
        match &self.signature {
            Some(signature) => signature.key == error_sig,
            None => self.case.signatures.is_empty() || self.case.signatures.iter().any(is_like),
        }
    }

    /// Runs the setup up to `tries` times, and returns the first run that meets the goal.
    pub fn seek(&mut self, step: &Step, setup: &Setup, goal: Goal, tries: usize) -> Result<Option<Observation>> {
        let earlier = self.tally(setup).rate(goal).hits;
        for _ in 0..tries {
            let observation = self.run(step, setup)?;
            if self.tally(setup).rate(goal).hits > earlier {
                return Ok(Some(observation));
            }
        }
        Ok(None)
    }

    pub fn has_met(&self, setup: &Setup, goal: Goal) -> bool {
        self.tally(setup).rate(goal).hits > 0
    }

    /// The test by itself, with nothing changed. A command that cannot select runs all that it has.
    pub fn alone(&self) -> Setup {
        let only = Selection::Only(vec![self.case.test_id.clone()]);
        let tests = if self.case.abilities.can_select { only } else { Selection::All };
        Setup { plan: Plan::of(tests), is_stressed: false }
    }

    pub fn alone_with(&self, name: &str, value: &str) -> Setup {
        let mut setup = self.alone();
        setup.plan.variables.push((name.to_owned(), value.to_owned()));
        setup
    }

    /// The test after the lead's tests, one at a time.
    pub fn after(&self, lead: &Lead) -> Setup {
        // A seed that only gives the order means nothing to one test. pytest's also seeds the test's random numbers.
        let seed_matters = lead.seed.is_some() && self.case.abilities.order == Order::Given;
        if lead.before.is_empty() && !seed_matters {
            return self.alone();
        }
        let tests = Vec::from_iter(lead.before.iter().chain([&self.case.test_id]).cloned());
        Setup { plan: Plan { shuffle: lead.seed, ..Plan::of(Selection::InOrder(tests)) }, is_stressed: false }
    }
}
