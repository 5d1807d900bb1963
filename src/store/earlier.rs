//! What the store holds of reports that earlier reading rules read.

use std::collections::BTreeMap;

use rusqlite::params;

use super::{Result, RunKey, Store, StoreError, spans};
use crate::ingest::{EarlierJob, Receipt};
use crate::model::{Status, Timestamp};

/// A run that earlier rules read. These facts are enough to choose the few that are worth comparing with a new run that
/// has no id.
pub struct EarlierRun {
    pub key: RunKey,
    pub name: String,
    pub commit_sha: Option<String>,
    pub is_inferred: bool,
    /// When its first and its last suite started.
    pub span: Option<(Timestamp, Timestamp)>,
    pub duration_ms: i64,
}

impl Store {
    pub fn earlier_runs(&self) -> Result<Vec<EarlierRun>> {
        let sql = "SELECT runs.id, name, commit_sha, content IS NOT NULL, min(first_at), max(last_at),
                       (SELECT coalesce(sum(duration_ms), 0) FROM batches WHERE batches.run_id = runs.id)
                   FROM receipts INDEXED BY receipts_by_rules JOIN runs ON runs.id = run_id
                   WHERE rules < ? GROUP BY runs.id ORDER BY runs.id";
        self.rows(sql, [Receipt::RULES_VERSION], |row| {
            Ok(EarlierRun {
                key: RunKey(row.get(0)?),
                name: row.get(1)?,
                commit_sha: row.get(2)?,
                is_inferred: row.get(3)?,
                span: Option::zip(row.get(4)?, row.get(5)?),
                duration_ms: row.get(6)?,
            })
        })
    }

    /// Reads the jobs of a run that earlier rules read, with all of their results.
    pub fn earlier_jobs(&self, run: RunKey) -> Result<Vec<EarlierJob>> {
        let sql = "SELECT fingerprint, format, first_at, last_at, run_attempt, variant FROM receipts
                   WHERE run_id = ? AND rules < ?";
        let mut by_job: BTreeMap<(u32, String), Vec<Receipt>> = BTreeMap::new();
        self.each_row(sql, params![run.0, Receipt::RULES_VERSION], |row| {
            by_job.entry((row.get(4)?, row.get(5)?)).or_default().push(super::known::receipt(row)?);
            Ok(())
        })?;
        let read = |((run_attempt, variant), receipts): ((u32, String), _)| {
            let is_pruned = self.is_pruned(run)?;
            let batches = self.job_batches(run, run_attempt, &variant)?;
            let mut job = EarlierJob::new(run_attempt, variant, receipts, is_pruned);
            for batch in batches {
                for stored in self.batch_attempts(batch)? {
                    job.add(&self.test_name(stored.test)?, stored.status, stored.duration);
                }
                if is_pruned {
                    for (test, status) in self.first_tries(batch)? {
                        job.add(&self.test_name(test)?, status, None);
                    }
                }
            }
            Ok(job)
        };
        by_job.into_iter().map(read).collect()
    }

    /// Lists the tests of a batch that passed or were skipped at the first try. Pruning keeps this much.
    pub(super) fn first_tries(&self, batch: u32) -> Result<Vec<(u32, Status)>> {
        let sql = "SELECT passed, skipped FROM batches WHERE id = ?";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?));
        let (passed, skipped): (Vec<u8>, Vec<u8>) = self.rows(sql, [batch], read)?.pop().ok_or(StoreError::Corrupt)?;
        // A damaged span must not make up more tests than there are.
        let last_test: usize = self.value("SELECT coalesce(max(id), 0) FROM tests", [])?.unwrap_or(0);
        let mut tries = Vec::new();
        for (bytes, status) in [(passed, Status::Pass), (skipped, Status::Skip)] {
            let tests = spans::decode_tests(&bytes).flatten().take_while(|&test| test <= last_test);
            tries.extend(tests.map(|test| (test as u32, status)));
        }
        Ok(tries)
    }
}
