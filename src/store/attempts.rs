//! Reads what the [`History`] leaves in the store: skips, durations of passes, and failure text.

use std::ops::Range;

use super::load::{batches_by_key, tests_by_key};
use super::{Result, Store, StoreError, spans};
use crate::failure::{Failure, Signature};
use crate::model::{Attempt, Batch, BatchId, FailureRef, History, Millis, RunId, Status, TestId};

pub(super) struct StoredAttempt {
    pub test: u32,
    pub try_number: i32,
    pub status: Status,
    pub duration: Option<Millis>,
}

impl Store {
    /// Reads every attempt of one batch.
    pub(super) fn batch_attempts(&self, batch: u32) -> Result<Vec<StoredAttempt>> {
        let sql = "SELECT test_id, try, status, duration_ms FROM attempts WHERE batch_id = ?";
        let mut attempts = self.rows(sql, [batch], |row| {
            Ok(StoredAttempt { test: row.get(0)?, try_number: row.get(1)?, status: row.get(2)?, duration: row.get(3)? })
        })?;
        self.each_first_try(batch..batch + 1, 0..u32::MAX, |_, attempt| attempts.push(attempt))?;
        Ok(attempts)
    }

    /// Visits the passes and skips at the first try, which a batch keeps together in a block. The ranges are of keys,
    /// and `visit` is given the key of each attempt's batch.
    pub(super) fn each_first_try(
        &self,
        batches: Range<u32>,
        tests: Range<u32>,
        mut visit: impl FnMut(u32, StoredAttempt),
    ) -> Result<()> {
        let sql = "SELECT batch_id, status, durations FROM blocks WHERE batch_id >= ? AND batch_id < ?";
        self.each_row(sql, [batches.start, batches.end], |row| {
            let batch = row.get(0)?;
            let status = row.get(1)?;
            let timings = spans::decode_durations(row.get_ref(2)?.as_str()?, tests.clone());
            timings.for_each(|(test, duration)| visit(batch, StoredAttempt { test, try_number: 1, status, duration }));
            Ok(())
        })
    }

    /// Every attempt of one test, in order.
    pub fn attempts_of(&self, history: &History, test: TestId) -> Result<Vec<Attempt>> {
        self.attempts_since(history, test, RunId::new(0))
    }

    /// The attempts of one test from the run `since` on, in order.
    pub fn attempts_since(&self, history: &History, test: TestId, since: RunId) -> Result<Vec<Attempt>> {
        let batches = batches_by_key(history);
        let wanted = history.batches.iter().filter(|batch| batch.run >= since);
        let first_key = wanted.map(|batch| batch.key).min().unwrap_or(u32::MAX);
        let mut attempts = history[test].attempts.clone();
        for key in history[test].keys() {
            self.each_first_try(first_key..u32::MAX, key..key + 1, |batch, stored| {
                attempts.extend(batches.get(batch).map(|batch| stored.in_batch(history, batch)))
            })?;
        }
        let pruned = history[test].passes.list().into_iter().filter(|&batch| history[batch].is_pruned);
        attempts.extend(pruned.map(|batch| pruned_pass(history, batch)));
        attempts.retain(|attempt| attempt.run >= since);
        attempts.sort_by_key(|attempt| history.order_of(attempt));
        Ok(attempts)
    }

    /// The attempts of one test in one run, in order. The passes of a pruned run are among them, with no duration.
    pub fn attempts_in_run(&self, history: &History, test: TestId, run: RunId) -> Result<Vec<Attempt>> {
        let test = &history[test];
        let mut attempts = Vec::from_iter(test.attempts.iter().copied().filter(|attempt| attempt.run == run));
        for (index, batch) in history.batches.iter().enumerate().filter(|(_, batch)| batch.run == run) {
            let id = BatchId::new(index);
            for key in test.keys() {
                let add = |_, stored: StoredAttempt| attempts.push(stored.in_batch(history, id));
                self.each_first_try(batch.key..batch.key + 1, key..key + 1, add)?;
            }
            if batch.is_pruned && test.passes.binary_search(&id).is_ok() {
                attempts.push(pruned_pass(history, id));
            }
        }
        attempts.sort_by_key(|attempt| history.order_of(attempt));
        Ok(attempts)
    }

    /// Visits the durations of the passes at the first try in the batches that are `wanted`.
    pub fn each_duration(
        &self,
        history: &History,
        wanted: impl Fn(&Batch) -> bool,
        mut visit: impl FnMut(&Batch, TestId, Millis),
    ) -> Result<()> {
        let tests = tests_by_key(history);
        history.batches.iter().filter(|batch| wanted(batch)).try_for_each(|batch| {
            self.each_first_try(batch.key..batch.key + 1, 0..u32::MAX, |_, stored| {
                if let (Status::Pass, Some(test), Some(ms)) = (stored.status, tests.get(stored.test), stored.duration) {
                    visit(batch, test, ms);
                }
            })
        })
    }

    /// Visits every attempt of the runs that are not pruned. Each visit has one variant of one run, ordered by test and
    /// then by time.
    pub fn each_job<E: From<StoreError>>(
        &self,
        history: &History,
        mut visit: impl FnMut(&[(TestId, Attempt)]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut by_batch: Vec<Vec<(TestId, Attempt)>> = vec![Vec::new(); history.batches.len()];
        for test in history.test_ids() {
            history[test].attempts.iter().for_each(|attempt| by_batch[attempt.batch.index()].push((test, *attempt)));
        }
        let tests = tests_by_key(history);
        let mut job = Vec::new();
        for (index, batch) in history.batches.iter().enumerate().filter(|(_, batch)| !batch.is_pruned) {
            job.append(&mut by_batch[index]);
            self.each_first_try(batch.key..batch.key + 1, 0..u32::MAX, |_, stored| {
                job.extend(tests.get(stored.test).map(|test| (test, stored.in_batch(history, BatchId::new(index)))));
            })?;
            if history.batches.get(index + 1).is_none_or(|next| next.job() != batch.job()) {
                job.sort_by_key(|(test, attempt)| (*test, history.order_of(attempt)));
                visit(&job)?;
                job.clear();
            }
        }
        Ok(())
    }

    /// The tests that failed in the batches after the one with key `after`, and how.
    pub fn failures_after(&self, after: u32) -> Result<Vec<(String, Failure)>> {
        let sql = "SELECT name, error_type, message, trace, key, title FROM attempts JOIN tests ON tests.id = test_id
        LEFT JOIN failures ON failures.id = failure_id LEFT JOIN signatures ON signatures.id = signature_id
        WHERE batch_id > ? AND status = 'fail'";
        self.rows(sql, [after], |row| {
            let text = |column| row.get::<_, Option<String>>(column).map(Option::unwrap_or_default);
            let signature = Signature { key: text(4)?, title: text(5)? };
            let failure = Failure { kind: text(1)?, message: text(2)?, trace: text(3)?, signature };
            Ok((text(0)?, failure))
        })
    }

    /// The key of the newest batch, or 0 if there is none.
    pub fn newest_batch(&self) -> Result<u32> {
        Ok(self.value("SELECT coalesce(max(id), 0) FROM batches", [])?.unwrap_or(0))
    }

    /// Reads a failure's text. Returns `None` if its run has been deleted since the history was loaded.
    pub fn failure(&self, history: &History, failure: FailureRef) -> Result<Option<Failure>> {
        let known = &history[failure.signature];
        let read = |row: &rusqlite::Row| {
            let signature = Signature { key: known.key.clone(), title: known.title.clone() };
            Ok(Failure { kind: row.get(0)?, message: row.get(1)?, trace: row.get(2)?, signature })
        };
        Ok(self.rows("SELECT error_type, message, trace FROM failures WHERE id = ?", [failure.text], read)?.pop())
    }
}

fn pruned_pass(history: &History, batch: BatchId) -> Attempt {
    let (run, variant) = history[batch].job();
    Attempt { batch, run, variant, try_number: 1, status: Status::Pass, duration: None, failure: None }
}

impl StoredAttempt {
    fn in_batch(&self, history: &History, batch: BatchId) -> Attempt {
        let Self { try_number, status, duration, .. } = *self;
        let (run, variant) = history[batch].job();
        Attempt { batch, run, variant, try_number, status, duration, failure: None }
    }
}
