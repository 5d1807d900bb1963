//! What the store already holds of the reports that are being ingested.

use std::collections::BTreeMap;

use rusqlite::params;

use super::{Result, RunKey, Store, StoreError, Writer};
use crate::ingest::{Entry, Fingerprint, Job, Receipt, Tries};
use crate::model::Run;

/// A report that never changes is in every run and identifies none, so only this many of its runs are looked at.
const MOST_RUNS_OF_A_REPORT: u32 = 8;

impl Writer<'_> {
    /// Finds a stored run by its name, and returns its key and its commit.
    pub fn run_named(&self, name: &str) -> Result<Option<(RunKey, Option<String>)>> {
        let read = |row: &rusqlite::Row| Ok((RunKey(row.get(0)?), row.get(1)?));
        Ok(self.store.rows("SELECT id, commit_sha FROM runs WHERE name = ?", [name], read)?.pop())
    }

    /// The name of the run that was inferred from exactly this content.
    pub fn run_with_content(&self, content: Fingerprint) -> Result<Option<String>> {
        self.store.value("SELECT name FROM runs WHERE content = ?", [content])
    }

    /// The name of a run that holds all of these reports, or nothing but some of them.
    pub fn run_sharing(&self, reports: &[Fingerprint]) -> Result<Option<String>> {
        let mut shared: BTreeMap<i64, usize> = Default::default();
        for fingerprint in reports {
            let sql = "SELECT DISTINCT run_id FROM receipts WHERE fingerprint = ? LIMIT ?";
            for run in self.store.rows(sql, params![fingerprint, MOST_RUNS_OF_A_REPORT], |row| row.get(0))? {
                *shared.entry(run).or_default() += 1;
            }
        }
        let sql = "SELECT name FROM runs WHERE id = ?1
                   AND ?2 IN (?3, (SELECT count(DISTINCT fingerprint) FROM receipts WHERE run_id = ?1))";
        shared
            .into_iter()
            .find_map(|(run, count)| self.store.value(sql, params![run, count, reports.len()]).transpose())
            .transpose()
    }

    /// Whether the report was stored before. With no variant, or one that was only inferred,
    /// it may be the same report seen from another folder.
    pub fn has_received(&self, run: RunKey, job: &Job, receipt: &Receipt) -> Result<bool> {
        let sql = "SELECT variant FROM receipts WHERE run_id = ? AND run_attempt = ? AND fingerprint = ?";
        let variants: Vec<String> =
            self.store.rows(sql, params![run.0, job.run_attempt, receipt.fingerprint], |row| row.get(0))?;
        let is_own = |variant: &str| {
            variant.strip_prefix(&job.variant).is_some_and(|rest| rest.is_empty() || rest.starts_with("/job-"))
        };
        // The report names its own variant, such as `net8.0`, and was first given with `--variant linux`.
        let is_bare = job.stated_variant.is_none() && !job.variant_inferred && receipt.span.is_some();
        let is_narrower = |variant: &str| variant.strip_suffix(&job.variant).is_some_and(|rest| rest.ends_with('/'));
        Ok(variants.iter().any(|variant| {
            is_own(variant)
                || job.variant.is_empty()
                || variant.is_empty() && job.variant_inferred
                || is_bare && is_narrower(variant)
        }))
    }

    /// Whether another run, or another attempt at this one, had this very report, down to its timestamps.
    /// Experiments are left out: they can run twice in one second.
    pub fn is_replay(&self, run: &Run, run_attempt: u32, receipt: &Receipt) -> Result<bool> {
        let Some((first, last)) = receipt.span.filter(|_| !run.experiment) else { return Ok(false) };
        let sql = "SELECT 1 FROM receipts JOIN runs ON runs.id = run_id
                   WHERE fingerprint = ?1 AND first_at = ?2 AND last_at = ?3 AND (name, run_attempt) != (?4, ?5)
                   AND NOT experiment";
        Ok(self.store.value::<bool>(sql, params![receipt.fingerprint, first, last, run.run_id, run_attempt])?.is_some())
    }

    /// What is stored for one variant of one run attempt.
    pub fn stored_tries(&self, run: RunKey, run_attempt: u32, variant: &str) -> Result<Option<Tries>> {
        let job = params![run.0, run_attempt, variant];
        let batches = self.store.job_batches(run, run_attempt, variant)?;
        if batches.is_empty() {
            return Ok(None);
        }
        let mut entries = Vec::new();
        for batch in batches {
            for stored in self.store.batch_attempts(batch)? {
                let test = self.catalog.key(&self.store.test_name(stored.test)?, None);
                let mut entry = Entry::new(test, stored.duration, Default::default());
                entry.set_try(stored.try_number, stored.status);
                entries.push(entry);
            }
        }
        let sql = "SELECT fingerprint, format, first_at, last_at FROM receipts
                   WHERE run_id = ?1 AND run_attempt = ?2 AND variant = ?3";
        let receipts = self.store.rows(sql, job, receipt)?;
        Tries::stored(&entries, receipts).map(Some).ok_or(StoreError::Corrupt)
    }

    pub fn has_variant(&self, run: RunKey, variant: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM batches WHERE run_id = ? AND variant = ?";
        Ok(self.store.value::<bool>(sql, params![run.0, variant])?.is_some())
    }
}

impl Store {
    pub fn is_pruned(&self, run: RunKey) -> Result<bool> {
        Ok(self.value("SELECT pruned FROM runs WHERE id = ?", [run.0])?.unwrap_or(false))
    }

    pub(super) fn job_batches(&self, run: RunKey, run_attempt: u32, variant: &str) -> Result<Vec<u32>> {
        let sql = "SELECT id FROM batches WHERE run_id = ? AND run_attempt = ? AND variant = ?";
        self.rows(sql, params![run.0, run_attempt, variant], |row| row.get(0))
    }

    /// Every id that was ever stored, with its key.
    pub(super) fn test_names(&self) -> Result<Vec<(u32, String)>> {
        self.rows("SELECT id, name FROM tests ORDER BY id", [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub(super) fn test_name(&self, test: u32) -> Result<String> {
        self.value("SELECT name FROM tests WHERE id = ?", [test])?.ok_or(StoreError::Corrupt)
    }
}

/// Reads a receipt from a row that starts with `fingerprint, format, first_at, last_at`.
pub(super) fn receipt(row: &rusqlite::Row) -> rusqlite::Result<Receipt> {
    let span = Option::zip(row.get(2)?, row.get(3)?);
    Ok(Receipt { fingerprint: row.get(0)?, format: row.get(1)?, span })
}
