//! Explains a test that both passes and fails by itself.

use anyhow::Result;

use super::{MOST_RUNS_ALONE, Search, Verdict};
use crate::model::{Culprit, Suspect};
use crate::why::Step;
use crate::why::contrast::Bar;
use crate::why::notebook::Goal;

/// A test runs by itself at least this often before a rate of chance is stated.
const RUNS_FOR_A_RATE: usize = 20;
const MOST_HASH_SEEDS: usize = 40;

impl Search<'_> {
    pub(super) fn explain_unsteadiness(&mut self) -> Result<Option<Verdict>> {
        conclude_on!(self.try_hash_seeds());
        let alone = self.notebook.alone();
        while self.notebook.tally(&alone).runs < RUNS_FOR_A_RATE {
            self.notebook.run(&Step::Trying(Suspect::Alone), &alone)?;
        }
        conclude_on!(self.try_suspects(0));
        let shares_its_process = !self.case.abilities.can_select && !self.notebook.peers.is_empty();
        if self.has_unexplained_effect || shares_its_process {
            return Ok(None);
        }
        // Chance keeps giving both results. A cold cache fails only at first, and a file left behind fails for ever
        // after.
        for goal in [Goal::Failure, Goal::Pass] {
            if self.seek(Suspect::Alone, &alone, goal, MOST_RUNS_ALONE)?.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(Verdict { cause: Culprit::Chance, failing: alone, opposite: None }))
    }

    /// A hash seed that each process picks for itself looks like chance, until it is pinned.
    fn try_hash_seeds(&mut self) -> Result<Option<Verdict>> {
        let step = Step::Trying(Suspect::Variable(Culprit::HASH_SEED.to_owned()));
        let mut failing = None;
        let mut passing = None;
        for seed in (1..=MOST_HASH_SEEDS).filter(|_| self.case.has_random_hash_seed) {
            let value = seed.to_string();
            let setup = self.notebook.alone_with(Culprit::HASH_SEED, &value);
            self.notebook.run(&step, &setup)?;
            if self.notebook.has_met(&setup, Goal::Failure) {
                failing.get_or_insert((setup, value));
            } else if self.notebook.has_met(&setup, Goal::Pass) {
                passing.get_or_insert(setup);
            }
            if failing.is_some() && passing.is_some() {
                break;
            }
        }
        let Some(((failing, value), passing)) = failing.zip(passing) else { return Ok(None) };
        let matters = self.notebook.contrast(&failing, &passing, Goal::Failure, Bar::STRICT)?;
        let cause = Culprit::Variable { name: Culprit::HASH_SEED.to_owned(), value };
        Ok(matters.then_some(Verdict { cause, failing, opposite: Some(passing) }))
    }
}
