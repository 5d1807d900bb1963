//! Recognises reports that two histories read under different rules, which give them other ids and fingerprints.
//!
//! As in an ingest, the earlier reading stands. Only what pruning keeps is compared, so every history decides alike.

use std::collections::{BTreeMap, BTreeSet};

use super::{Delivery, Held};
use crate::ingest::{Format, Receipt, family};
use crate::model::Status;
use crate::store::{Result, RunKey, Store};

/// The lasting durations, by family of tests and status.
type Durations = BTreeMap<(String, Status), BTreeSet<Option<u32>>>;

impl Delivery {
    fn rules(&self) -> Option<u32> {
        self.reports.iter().map(|report| report.rules).max()
    }

    fn formats_and_times(&self) -> BTreeSet<(Format, Option<(i64, i64)>)> {
        self.reports.iter().map(|report| (report.format, report.span)).collect()
    }

    /// Whether this could be a later reading of the same reports. It leaves out the comparison of their tests, which
    /// costs more.
    fn could_reread(&self, earlier: &Self) -> bool {
        let is_same_job = self.run_attempt == earlier.run_attempt && self.variant == earlier.variant;
        if !is_same_job || earlier.rules() >= self.rules() {
            return false;
        }
        let is_timed = self.reports.iter().all(|report| report.span.is_some());
        // This delivery may be one shard of the job, and later rules may join a test with its hooks or subtests.
        let is_part = is_timed && self.attempts() < earlier.attempts() && self.duration_ms() <= earlier.duration_ms();
        let is_all = self.attempts() == earlier.attempts() && self.duration_ms() == earlier.duration_ms();
        (is_part || is_all) && self.formats_and_times().is_subset(&earlier.formats_and_times())
    }
}

impl Store {
    /// The positions of the deliveries that only repeat what earlier rules read.
    pub(super) fn rereadings(&self, held: &[Held]) -> Result<BTreeSet<usize>> {
        let deliveries = held.iter().map(|held| &held.delivery);
        let earlier =
            Vec::from_iter(deliveries.clone().filter(|delivery| delivery.rules() < Some(Receipt::RULES_VERSION)));
        let mut positions = BTreeSet::new();
        for (position, delivery) in deliveries.enumerate() {
            if self.is_rereading(delivery, &earlier)? {
                positions.insert(position);
            }
        }
        Ok(positions)
    }

    /// Whether one of `others` holds every result of the delivery, as earlier rules read it.
    fn is_rereading(&self, delivery: &Delivery, others: &[&Delivery]) -> Result<bool> {
        for earlier in others.iter().filter(|other| delivery.could_reread(other)) {
            let stored = self.durations(earlier)?;
            // The duration of a first pass is unknown once it is pruned, so it fits any.
            let is_stored = |(outcome, durations): (&(String, Status), &BTreeSet<Option<u32>>)| {
                stored.get(outcome).is_some_and(|known| durations.iter().all(|ms| ms.is_none() || known.contains(ms)))
            };
            if self.durations(delivery)?.iter().all(is_stored) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `earlier` holds every result of `run`, as earlier rules read it.
    pub(in crate::store) fn is_rereading_of_run(&self, run: RunKey, earlier: RunKey) -> Result<bool> {
        let stored = self.deliveries(earlier, |_| true)?;
        let stored = Vec::from_iter(stored.iter().map(|(_, delivery)| delivery));
        for (_, delivery) in self.deliveries(run, |_| true)? {
            if !self.is_rereading(&delivery, &stored)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn durations(&self, delivery: &Delivery) -> Result<Durations> {
        let mut durations = Durations::new();
        for tried in delivery.tries() {
            let tests = family(&self.test_name(tried.test)?);
            durations.entry((tests, tried.status)).or_default().insert(tried.lasting_duration());
        }
        Ok(durations)
    }
}
