//! The captured output of attempts.

use foldhash::{HashMap, HashSet};
use rusqlite::params;

use super::load::batches_by_key;
use super::{Result, Store};
use crate::failure::Output;
use crate::model::{BatchId, History, Status, TestId};

/// This SQL selects the outputs of passes that are kept for comparison, of the test `?1` in the variant of the batch
/// `?2`.
const KEPT_PASSES: &str = "FROM outputs INDEXED BY outputs_for_comparison
    JOIN batches ON batches.id = batch_id JOIN runs ON runs.id = run_id
    WHERE is_comparison AND test_id = ?1 AND variant = (SELECT variant FROM batches WHERE id = ?2)";

impl Store {
    /// Keeps an attempt's output. Of the passes at the first try, only the newest of each test and variant keeps its
    /// output.
    pub(super) fn save_output(
        &self,
        batch: i64,
        test: u32,
        try_number: i32,
        status: Status,
        deflated: &[u8],
    ) -> Result<()> {
        let is_comparison = status == Status::Pass && try_number == 1;
        if is_comparison {
            let own_start = "SELECT started_at FROM batches JOIN runs ON runs.id = run_id WHERE batches.id = ?2";
            let newer = format!("SELECT 1 {KEPT_PASSES} AND started_at > ({own_start})");
            if self.value::<bool>(&newer, params![test, batch])?.is_some() {
                return Ok(());
            }
            let delete = format!("DELETE FROM outputs WHERE rowid IN (SELECT outputs.rowid {KEPT_PASSES})");
            self.execute(&delete, params![test, batch])?;
        }
        let sql = "INSERT INTO outputs (test_id, batch_id, try, is_comparison, deflated) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, params![test, batch, try_number, is_comparison, deflated]).map(drop)
    }

    /// The ids of the tests that have a failure's output, to which a pass's could be compared.
    pub fn tests_with_output(&self) -> Result<HashSet<String>> {
        // Every ingest asks this, so it steps from one test to the next instead of reading every output's row.
        let sql = "WITH RECURSIVE kept (id) AS (
                       SELECT min(test_id) FROM outputs
                       UNION ALL
                       SELECT (SELECT min(test_id) FROM outputs WHERE test_id > kept.id) FROM kept WHERE id NOTNULL
                   )
                   SELECT name FROM kept JOIN tests USING (id)";
        Ok(self.rows(sql, [], |row| row.get(0))?.into_iter().collect())
    }

    /// Every output that is kept for a test, by batch and try.
    pub fn outputs_of(&self, history: &History, test: TestId) -> Result<HashMap<(BatchId, i32), Output>> {
        let batches = batches_by_key(history);
        let mut outputs = HashMap::default();
        for key in history[test].keys() {
            self.each_row("SELECT batch_id, try, deflated FROM outputs WHERE test_id = ?", [key], |row| {
                // A batch may have been stored since the history was loaded.
                if let Some(batch) = batches.get(row.get(0)?) {
                    outputs.insert((batch, row.get(1)?), Output::from_compressed(row.get(2)?));
                }
                Ok(())
            })?;
        }
        Ok(outputs)
    }
}
