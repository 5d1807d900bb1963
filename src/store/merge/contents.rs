//! Merges what a run holds: its deliveries, and the record of the jobs and downloads that brought them.

use foldhash::HashMap;
use rusqlite::params;

use super::run_copy::RunCopy;
use super::{Merger, clean};
use crate::store::delivery::{Delivery, Held};
use crate::store::{Result, RunKey};

impl Merger<'_> {
    /// Records what CI has run and what was fetched from it, so that neither is counted or fetched again.
    pub(super) fn take_jobs(&self, run: RunKey, copy: &RunCopy) -> Result<()> {
        for (job, execution) in &copy.executions {
            let sql = "INSERT OR IGNORE INTO ci_jobs (run_id, job, execution) VALUES (?, ?, ?)";
            self.into.execute(sql, params![run.0, clean::text(job), clean::text(execution)])?;
        }
        copy.downloads.iter().try_for_each(|key| self.take_download(key, Some(run)))
    }

    fn take_download(&self, key: &str, run: Option<RunKey>) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO downloads (key, run_id) VALUES (?, ?)";
        self.into.execute(sql, params![clean::text(key), run.map(|run| run.0)]).map(drop)
    }

    /// Takes the record of the downloads that brought no run.
    pub(super) fn take_empty_downloads(&self) -> Result<()> {
        let read = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, row.get::<_, bool>(1)?));
        let downloads = self.from.selected(self.selection, "downloads", "key", "key, run_id ISNULL", read)?;
        downloads.iter().filter(|(_, is_empty)| *is_empty).try_for_each(|(key, _)| self.take_download(key, None))
    }

    /// Drops the deliveries whose reports the run already has. Their identities may differ, because a run that was only
    /// inferred may have had other variants than the run that it turns out to be.
    pub(super) fn drop_known_reports(&self, run: RunKey, deliveries: &mut Vec<Delivery>) -> Result<()> {
        let known = self.timed_reports(run)?.unwrap_or_default();
        deliveries.retain(|delivery| {
            let mut reports = delivery.reports.iter();
            !reports.all(|report| report.span.is_some_and(|(start, _)| known.contains(&(report.fingerprint, start))))
        });
        Ok(())
    }

    /// Adds the deliveries that the run lacks, and replaces those of which a richer copy arrives.
    pub(super) fn take_deliveries(&mut self, run: RunKey, is_pruned_here: bool, arriving: Vec<Delivery>) -> Result<()> {
        if arriving.is_empty() {
            return Ok(());
        }
        let mut held = self.into.held_deliveries(run, &mut self.id_hashes)?;
        let mut positions: HashMap<u64, usize> = held.iter().map(|known| known.identity).zip(0..).collect();
        let mut has_changed = false;
        // The rows of a pruned run lack what they need once it holds anything whole.
        let mut is_stale = self.into.is_pruned(run)?;
        for mut delivery in arriving {
            let identity = delivery.identity(&mut self.id_hashes, self.into)?;
            let position = *positions.entry(identity).or_insert(held.len());
            let known = held.get_mut(position);
            if known.as_ref().is_some_and(|known| is_pruned_here || !delivery.is_richer_than(&known.delivery)) {
                continue;
            }
            clean::texts(&mut delivery)?;
            has_changed = true;
            match known {
                Some(known) => {
                    known.key.map(|key| self.into.note_enriched(key)).transpose()?;
                    known.delivery = delivery;
                    is_stale = true;
                }
                None => held.push(Held { key: None, identity, delivery }),
            }
        }
        if !has_changed {
            return Ok(());
        }
        self.has_leftovers |= is_stale || is_pruned_here;
        self.into.save_deliveries(run, &held, is_stale)?;
        if is_pruned_here || held.iter().all(|known| known.delivery.is_pruned) {
            self.into.strip_run(run)
        } else {
            self.into.execute("UPDATE runs SET pruned = 0 WHERE id = ?", [run.0]).map(drop)
        }
    }

    /// Takes the example texts by which later rules can sign the failures of pruned runs again.
    pub(super) fn take_pruned_examples(&mut self) -> Result<()> {
        let sql = "SELECT key, failure_id FROM pruned_examples
                   JOIN failures ON failures.id = failure_id JOIN signatures ON signatures.id = signature_id";
        let examples: Vec<(String, i64)> = self.from.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        for (signature, example) in examples {
            let lacks_example = "SELECT 1 FROM signatures JOIN failures AS bare ON bare.hash = signatures.id
                WHERE key = ? AND NOT EXISTS (
                    SELECT 1 FROM failures JOIN pruned_examples ON failure_id = failures.id
                    WHERE signature_id = signatures.id
                )";
            if self.into.value::<bool>(lacks_example, [signature])?.is_some() {
                let mut text = self.from.failure_text(example)?;
                clean::failure(&mut text);
                let sql = "INSERT OR IGNORE INTO pruned_examples (failure_id) VALUES (?)";
                self.into.execute(sql, [self.into.failure_text_key(&text)?])?;
            }
        }
        Ok(())
    }
}
