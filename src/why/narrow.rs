//! Narrows the many tests that ran before a failure down to the few that it takes.
//!
//! A polluter may not work every time, so a run that misses the goal proves little. Tests are therefore dropped only
//! after a run without them has met it. The order never changes, so a cleaner cannot come between the rest.

use anyhow::Result;

use super::contrast::Bar;
use super::notebook::{Goal, Notebook};
use super::{Lead, Step};
use crate::model::{Rate, import_of};
use crate::runner::Order;

/// How often an order that has never met the goal is tried before it is given up.
const TRIES_OF_AN_ORDER: usize = 4;
/// Where more pieces than this are left, runs have missed the goal by chance, and each gets more tries.
const MOST_PIECES: usize = 6;
/// A part of an order never gets more tries than this.
const MOST_TRIES: usize = 8;
/// A file's import is cleared after this many runs, if the order that it is part of has never missed the goal.
const TRIES_OF_A_SURE_IMPORT: usize = 2;

impl Lead {
    pub(super) fn with(&self, before: &[String]) -> Self {
        Self { before: before.to_vec(), seed: self.seed }
    }

    pub(super) fn without(&self, start: usize, length: usize) -> Self {
        let end = self.before.len().min(start + length);
        self.with(&[&self.before[..start], &self.before[end..]].concat())
    }
}

impl Notebook<'_> {
    /// Returns the tests of which each was shown to be needed, which may be none, or `None` if that could not be shown.
    pub fn narrow(&mut self, lead: &Lead, goal: Goal) -> Result<Option<Lead>> {
        let mut lead = self.halve(lead, goal)?;
        if !self.meets(&lead, goal, TRIES_OF_AN_ORDER)? {
            return Ok(None);
        }
        if lead.before.len() > 1 {
            let Some(few) = self.drop_pieces(lead, goal)? else { return Ok(None) };
            lead = few;
        }
        self.check_each(lead, goal)
    }

    /// Narrows again after a failure by chance has led the search astray. Earlier runs of the order's parts are
    /// forgotten.
    pub fn narrow_afresh(&mut self, lead: &Lead, goal: Goal) -> Result<Option<Lead>> {
        let whole = self.after(lead);
        self.tallies.retain(|setup, _| !setup.plan.is_ordered() || *setup == whole);
        self.narrow(lead, goal)
    }

    /// Replaces each needed test with the import of its file, where that does as much without the test running.
    ///
    /// pytest imports a file in order to run any test of it, so code at the top of the file would otherwise be laid on
    /// an innocent test. The file of the failing test is imported in every run, and cannot make a difference.
    pub fn narrow_to_imports(&mut self, mut lead: Lead, goal: Goal) -> Result<Lead> {
        if self.case.abilities.order != Order::Given {
            return Ok(lead);
        }
        let own_import = import_of(&self.case.test_id);
        for place in 0..lead.before.len() {
            let import = import_of(&lead.before[place]).filter(|import| Some(import) != own_import.as_ref());
            let Some(import) = import else { continue };
            let mut with_import = lead.clone();
            with_import.before[place] = import;

            let Rate { hits, total } = self.tally(&self.after(&lead)).rate(goal);
            let tries = if hits == total { TRIES_OF_A_SURE_IMPORT } else { MOST_TRIES };
            let with = self.after(&with_import);
            let without = self.after(&lead.without(place, 1));
            if self.meets(&with_import, goal, tries)? && self.contrast(&with, &without, goal, Bar::USUAL)? {
                lead = with_import;
            }
        }
        Ok(lead)
    }

    /// Whether the lead has met the goal before, or does so within this many tries.
    fn meets(&mut self, lead: &Lead, goal: Goal, tries: usize) -> Result<bool> {
        let setup = self.after(lead);
        Ok(self.has_met(&setup, goal) || self.seek(&Step::Narrowing(lead.before.len()), &setup, goal, tries)?.is_some())
    }

    /// Narrows quickly, by betting on one test that always works. Returns the last part that met the goal.
    fn halve(&mut self, lead: &Lead, goal: Goal) -> Result<Lead> {
        let mut proven = lead.clone();
        let mut suspects = &lead.before[..];
        while suspects.len() > 1 {
            let (earlier, later) = suspects.split_at(suspects.len().div_ceil(2));
            suspects = earlier;
            if self.meets(&lead.with(later), goal, 1)? {
                suspects = later;
                proven = lead.with(later);
            }
        }
        let last = lead.with(suspects);
        Ok(if self.meets(&last, goal, 1)? { last } else { proven })
    }

    /// Narrows surely, by dropping each piece that is not needed, in ever smaller pieces. Returns `None` if too many
    /// stay.
    fn drop_pieces(&mut self, mut lead: Lead, goal: Goal) -> Result<Option<Lead>> {
        let was_steady = !self.has_met(&self.alone(), goal);
        let mut length = lead.before.len().div_ceil(2);
        let mut tries = 1;
        loop {
            // The test may have been meeting the goal by itself all along, and this is the cheapest way to find out.
            if was_steady && self.meets(&lead.with(&[]), goal, tries)? {
                return Ok(Some(lead.with(&[])));
            }
            let mut start = 0;
            while start < lead.before.len() {
                let rest = lead.without(start, length);
                if !rest.before.is_empty() && self.meets(&rest, goal, tries)? {
                    lead = rest;
                } else {
                    start += length;
                }
            }
            if lead.before.len().div_ceil(length) > MOST_PIECES {
                tries *= 2;
            } else if length == 1 {
                return Ok(Some(lead));
            } else {
                length = length.min(lead.before.len()).div_ceil(2).max(1);
            }
            if tries > MOST_TRIES {
                return Ok(None);
            }
        }
    }

    /// Leaves out each test in turn, and drops those that make no difference.
    fn check_each(&mut self, mut lead: Lead, goal: Goal) -> Result<Option<Lead>> {
        let mut place = 0;
        while place < lead.before.len() {
            let rest = lead.without(place, 1);
            let with = self.after(&lead);
            let without = self.after(&rest);
            if !rest.before.is_empty() && self.meets(&rest, goal, TRIES_OF_AN_ORDER)? {
                lead = rest;
                place = 0;
            } else if self.contrast(&with, &without, goal, Bar::USUAL)? {
                place += 1;
            } else if self.has_met(&without, goal) {
                lead = rest;
                place = 0;
            } else {
                return Ok(None);
            }
        }
        Ok(Some(lead))
    }
}
