//! The suspects among the other tests: those that make this one fail, or pass, by running before it.

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Search, TRIES_OF_A_LEAD, Verdict};
use crate::model::{Culprit, Suspect};
use crate::runner::Order;
use crate::why::contrast::Bar;
use crate::why::notebook::Goal;
use crate::why::{Lead, Observation, Setup};

/// An order from the history is run this often in each round.
const TRIES_OF_A_REPLAY: usize = 2;
/// A runner that takes no order is given this many new seeds in each round.
const SEEDS_A_ROUND: u64 = 4;

impl Search<'_> {
    /// Tries each test that the history blames, with only the failing test after it.
    pub(super) fn confirm_the_blamed(&mut self) -> Result<Option<Verdict>> {
        for lead in self.case.blamed.iter().filter(|_| self.case.abilities.can_select) {
            let pair = self.notebook.after(lead);
            let alone = self.notebook.after(&lead.with(&[]));
            if self.seek(Suspect::Blamed, &pair, Goal::Failure, TRIES_OF_A_LEAD)?.is_some()
                && self.notebook.contrast(&pair, &alone, Goal::Failure, Bar::CONFIRMING)?
            {
                let needed = self.notebook.narrow_to_imports(lead.clone(), Goal::Failure)?;
                let failing = self.notebook.after(&needed);
                return Ok(Some(Verdict { cause: Culprit::Polluters(needed.before), failing, opposite: Some(alone) }));
            }
        }
        Ok(None)
    }

    pub(super) fn try_replay(&mut self, round: usize) -> Result<Option<Verdict>> {
        let orders = &self.case.failing_orders;
        let lead = match self.goal() {
            Goal::Failure => round.checked_rem(orders.len()).map(|turn| &orders[turn]),
            Goal::Pass => self.case.passing_order.as_ref(),
        };
        lead.map_or(Ok(None), |lead| self.try_order(Suspect::Replay, lead, TRIES_OF_A_REPLAY))
    }

    pub(super) fn try_suite(&mut self) -> Result<Option<Verdict>> {
        let goal = self.goal();
        let Some(seen) = self.screen(Suspect::Suite, &Setup::whole_suite(), 1)? else { return Ok(None) };
        self.blame_tests(&self.order_of(seen), goal)
    }

    pub(super) fn order_of(&self, seen: Observation) -> Lead {
        match self.case.abilities.order {
            Order::Given => Lead { before: seen.before, seed: None },
            // The runner decides the order, and one that reports a test first may still run it last.
            Order::BySeed | Order::Own => Lead { before: seen.peers, seed: seen.seed },
        }
    }

    pub(super) fn try_other_orders(&mut self, round: usize) -> Result<Option<Verdict>> {
        for lead in self.other_orders(round) {
            conclude_on!(self.try_order(Suspect::OtherOrders, &lead, 1));
        }
        Ok(None)
    }

    /// Returns orders in which the test may meet a polluter that usually comes after it, or that a cleaner usually
    /// follows.
    fn other_orders(&self, round: usize) -> Vec<Lead> {
        let round = round as u64;
        let mut before = self.notebook.peers.clone();
        if before.is_empty() {
            return Vec::new();
        }
        if self.case.abilities.order == Order::Given {
            if round > 0 {
                before.sort_by_cached_key(|id| xxh3_64_with_seed(id.as_bytes(), round));
            }
            // Of a polluter and its cleaner, each comes last in one of the two.
            let reversed = before.iter().rev().cloned().collect();
            return Vec::from([before, reversed].map(|before| Lead { before, seed: None }));
        }
        let seeds = (1..=SEEDS_A_ROUND).map(|turn| round * SEEDS_A_ROUND + turn);
        let seeds = seeds.filter(|_| self.case.abilities.can_shuffle);
        seeds.map(|seed| Lead { before: before.clone(), seed: Some(seed) }).collect()
    }

    fn try_order(&mut self, suspect: Suspect, lead: &Lead, tries: usize) -> Result<Option<Verdict>> {
        let goal = self.goal();
        let setup = self.notebook.after(lead);
        if setup == self.notebook.alone() || self.screen(suspect, &setup, tries)?.is_none() {
            return Ok(None);
        }
        self.blame_tests(lead, goal)
    }

    /// Narrows an order that has met the goal down to the tests that it takes.
    fn blame_tests(&mut self, lead: &Lead, goal: Goal) -> Result<Option<Verdict>> {
        let mut needed = self.notebook.narrow(lead, goal)?;
        // A failure by chance may have led the way astray, though the order was shown to matter.
        if self.has_unexplained_effect && needed.as_ref().is_none_or(|needed| needed.before.is_empty()) {
            needed = self.notebook.narrow_afresh(lead, goal)?;
        }
        let Some(needed) = needed else { return Ok(None) };
        let needed = self.notebook.narrow_to_imports(needed, goal)?;
        let with = self.notebook.after(&needed);
        let alone = self.notebook.alone();
        let without = self.notebook.after(&needed.with(&[]));
        let (cause, failing, opposite) = match goal {
            Goal::Failure if !needed.before.is_empty() => (Culprit::Polluters(needed.before), with, without),
            Goal::Pass if !needed.before.is_empty() => (Culprit::SetUp(needed.before), without, with),
            // Only the seed is left, which has pinned the test's own random numbers.
            Goal::Failure if with != alone && self.notebook.contrast(&with, &alone, goal, Bar::USUAL)? => {
                (Culprit::Chance, with, alone)
            }
            _ => return Ok(None),
        };
        Ok(Some(Verdict { cause, failing, opposite: Some(opposite) }))
    }
}
