//! Which executions of a CI job have been stored, for a system that does not count its retries.

use rusqlite::params;

use super::{Result, RunKey, Store, Writer};
use crate::ingest::UncountedJob;

impl Store {
    /// Tells which attempt at its job an execution is, counted from 1. An execution that is new follows all that are
    /// stored.
    pub fn attempt_of(&self, job: &UncountedJob) -> Result<u32> {
        let sql = "SELECT execution FROM ci_jobs JOIN runs ON runs.id = run_id
                   WHERE runs.name = ? AND job = ? ORDER BY ci_jobs.id";
        let stored: Vec<String> = self.rows(sql, params![job.run_id, job.name], |row| row.get(0))?;
        let earlier = stored.iter().take_while(|&execution| *execution != job.execution).count();
        Ok(earlier as u32 + 1)
    }
}

impl Writer<'_> {
    pub fn save_execution(&self, run: RunKey, job: &UncountedJob) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO ci_jobs (run_id, job, execution) VALUES (?, ?, ?)";
        self.store.execute(sql, params![run.0, job.name, job.execution]).map(drop)
    }
}
