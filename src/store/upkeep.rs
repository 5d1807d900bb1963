//! The only changes to what was ingested.

use rusqlite::params;

use super::identity::{Life, RunUid};
use super::{Result, RunKey, Store, StoreError};

impl Store {
    pub fn has_runs(&self) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM runs LIMIT 1", [])?.is_some())
    }

    pub(super) fn run_key(&self, name: &str) -> Result<Option<RunKey>> {
        Ok(self.value("SELECT id FROM runs WHERE name = ?", [name])?.map(RunKey))
    }

    fn life_of(&self, name: &str) -> Result<Option<Life>> {
        let sql = "SELECT coalesce(content, name), generation FROM runs WHERE name = ?";
        Ok(self.rows(sql, [name], |row| Ok(Life { uid: row.get(0)?, generation: row.get(1)? }))?.pop())
    }

    /// Gives an inferred run its real id.
    pub fn identify_run(&self, inferred: &str, id: &str) -> Result<()> {
        let uid = RunUid::Named(id.to_owned());
        let named = Life { generation: self.next_generation(&uid)?, uid };
        self.end_life(&self.life_of(inferred)?.ok_or(StoreError::Corrupt)?, Some(&named))?;
        let sql = "UPDATE runs SET name = ?, generation = ?, content = NULL WHERE name = ?";
        self.execute(sql, params![id, named.generation, inferred]).map(drop)
    }

    /// The deletion stays on record, so that it can reach other copies of the history.
    pub fn delete_run(&self, name: &str) -> Result<()> {
        if let Some(life) = self.life_of(name)? {
            self.end_life(&life, None)?;
            self.execute("DELETE FROM runs WHERE name = ?", [name])?;
        }
        self.follow_renamed_runs()
    }

    /// Prunes a run, and records that this history chose to, so that a merge does not bring its details back.
    pub fn prune_run(&self, name: &str) -> Result<()> {
        self.execute("UPDATE runs SET pruned_here = 1 WHERE name = ?", [name])?;
        self.run_key(name)?.map_or(Ok(()), |run| self.strip_run(run))
    }

    /// Drops a run's durations, order, output, own values and the text of its failures, which keep their signatures.
    /// One text of each signature stays as an example, so that later rules can sign these failures again.
    pub(super) fn strip_run(&self, run: RunKey) -> Result<()> {
        const BATCHES: &str = "batch_id IN (SELECT id FROM batches WHERE run_id = ?1)";
        self.prune_originals(run)?;
        // The row that a signature's pruned failures share has that signature's key in place of a hash. A real hash
        // could be any number, but is too unlikely to be so small.
        let steps = [
            format!("DELETE FROM blocks WHERE {BATCHES}"),
            format!("DELETE FROM outputs WHERE {BATCHES}"),
            format!("DELETE FROM own_values WHERE {BATCHES}"),
            "DELETE FROM job_orders WHERE run_id = ?1".to_owned(),
            format!(
                "INSERT INTO pruned_examples (failure_id)
            SELECT min(failure_id) FROM attempts JOIN failures AS whole ON whole.id = failure_id
            WHERE {BATCHES} AND hash != signature_id AND signature_id NOT IN (
                SELECT signature_id FROM pruned_examples CROSS JOIN failures ON failures.id = pruned_examples.failure_id
            )
            GROUP BY signature_id"
            ),
            format!(
                "INSERT OR IGNORE INTO failures (hash, signature_id, error_type, message, trace)
            SELECT DISTINCT signature_id, signature_id, '', title, '' FROM attempts
            JOIN failures ON failures.id = failure_id JOIN signatures ON signatures.id = signature_id WHERE {BATCHES}"
            ),
            format!(
                "UPDATE attempts SET failure_id = (SELECT bare.id FROM failures AS whole
            JOIN failures AS bare ON bare.hash = whole.signature_id WHERE whole.id = failure_id) WHERE {BATCHES}"
            ),
            "UPDATE deliveries SET pruned = 1 WHERE run_id = ?1".to_owned(),
            "UPDATE runs SET pruned = 1 WHERE id = ?1".to_owned(),
        ];
        steps.iter().try_for_each(|sql| self.execute(sql, [run.0]).map(drop))
    }

    /// Deletes the texts, signatures and orders that no attempt or job refers to any more.
    pub fn delete_unused_failures(&self) -> Result<()> {
        Ok(self.db.execute_batch(
            "DELETE FROM pruned_examples WHERE failure_id NOT IN (
                 SELECT example.id FROM failures AS example JOIN failures AS bare ON bare.hash = example.signature_id
                 WHERE bare.id IN (SELECT failure_id FROM attempts)
             );
             DELETE FROM failures WHERE id NOT IN (
                 SELECT failure_id FROM attempts WHERE failure_id IS NOT NULL
                 UNION SELECT failure_id FROM pruned_examples
             );
             DELETE FROM signatures WHERE id NOT IN (SELECT signature_id FROM failures);
             DELETE FROM orders WHERE id NOT IN (SELECT order_id FROM job_orders);",
        )?)
    }

    /// Gives the freed space back, and with it every trace of what was deleted.
    pub fn compact(&self) -> Result<()> {
        Ok(self.db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")?)
    }
}
