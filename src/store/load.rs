//! Loads the [`History`], without reading a pass's duration or a failure's text.

use std::sync::Arc;

use foldhash::HashSet;

use super::results::{BatchRow, Results};
use super::{Result, Store, StoreError, spans};
use crate::model::{
    Attempt, Batch, BatchId, Casts, Cause, FailureRef, History, Millis, Passes, REPLAYED, Run, RunId, SignatureId,
    SignatureTitle, StoredRun, TestId, VariantId, put_in_order, spell_out_commits,
};

/// Finds things in a history by their keys in the store.
pub(super) struct ByKey<T>(Vec<Option<T>>);

impl<T: Copy> ByKey<T> {
    pub fn get(&self, key: u32) -> Option<T> {
        *self.0.get(key as usize)?
    }

    fn insert(&mut self, key: u32, value: T) {
        if self.0.len() <= key as usize {
            self.0.resize(key as usize + 1, None);
        }
        self.0[key as usize] = Some(value);
    }

    pub fn require(&self, key: u32) -> Result<T> {
        self.get(key).ok_or(StoreError::Corrupt)
    }
}

impl<T: Copy> FromIterator<(u32, T)> for ByKey<T> {
    fn from_iter<I: IntoIterator<Item = (u32, T)>>(pairs: I) -> Self {
        let mut by_key = Self(Vec::new());
        pairs.into_iter().for_each(|(key, value)| by_key.insert(key, value));
        by_key
    }
}

pub(super) fn batches_by_key(history: &History) -> ByKey<BatchId> {
    history.batches.iter().enumerate().map(|(index, batch)| (batch.key, BatchId::new(index))).collect()
}

pub(super) fn tests_by_key(history: &History) -> ByKey<TestId> {
    let mut tests = ByKey(Vec::with_capacity(history.tests.len() + 1));
    for test in history.test_ids() {
        history[test].keys().for_each(|key| tests.insert(key, test));
    }
    tests
}

#[derive(Clone, Copy)]
struct LoadedRun {
    id: RunId,
    is_pruned: bool,
}

impl Store {
    pub fn history(&self) -> Result<History> {
        self.follow(&mut Results::default())
    }

    /// Like [`Self::history`], for a caller that asks again and again. `results` keeps what need not be read a second
    /// time, so it must come from this store, and not from inside a transaction that may be rolled back.
    pub fn follow(&self, results: &mut Results) -> Result<History> {
        self.read(|store| {
            let mut history = History::default();
            let runs = store.catch_up(results, || {
                history.tests = store.tests()?;
                history.checkpoint = store.checkpoint()?;
                store.load_runs(&mut history)
            })?;
            let tests = tests_by_key(&history);
            let rows = store.load_batches(&mut history, results, &runs)?;
            let batches = batches_by_key(&history);
            store.load_attempts(&mut history, results, &batches, &tests)?;
            add_passes(&mut history, results, &rows, &batches, &tests)?;
            add_skips(&mut history, results, &rows, &tests)?;
            Ok(history)
        })
    }

    /// Adds the runs to the history, oldest first.
    fn load_runs(&self, history: &mut History) -> Result<ByKey<LoadedRun>> {
        let sql =
            "SELECT id, ingested_at, name, commit_sha, branch, started_at, url, head_sha, experiment, arrival, pruned
                   FROM runs";
        let mut pruned = HashSet::default();
        let mut arrived = self.rows(sql, [], |row| {
            let run = Run {
                run_id: row.get(2)?,
                commit_sha: row.get(3)?,
                branch: row.get(4)?,
                started_at: row.get(5)?,
                url: row.get(6)?,
                head_sha: row.get(7)?,
                experiment: row.get(8)?,
            };
            let key = row.get(0)?;
            if row.get(10)? {
                pruned.insert(key);
            }
            Ok((row.get::<_, i64>(9)?, StoredRun { key, stored_at: row.get(1)?, run }))
        })?;
        // The rows are nearly always in order already. Rust's sort is quick then, and SQLite's is not.
        fn order((arrival, stored): &(i64, StoredRun)) -> impl Ord {
            (stored.stored_at, *arrival, &stored.run.run_id)
        }
        arrived.sort_by(|a, b| order(a).cmp(&order(b)));
        let stored = arrived.into_iter().map(|(_, stored)| stored).collect();
        let mut keys = Vec::new();
        for dated in put_in_order(stored) {
            let id = RunId::new(history.runs.len());
            keys.push((dated.key, LoadedRun { id, is_pruned: pruned.contains(&dated.key) }));
            history.disbelieved_starts.extend(dated.disbelieved.map(|start| (id, start)));
            history.runs.push(dated.run);
        }
        spell_out_commits(&mut history.runs);
        Ok(keys.into_iter().collect())
    }

    /// Adds the batches to the history, and returns the row of each batch, in the history's order.
    fn load_batches<'a>(
        &self,
        history: &mut History,
        results: &'a Results,
        runs: &ByKey<LoadedRun>,
    ) -> Result<Vec<&'a BatchRow>> {
        let sets = self.load_dimension_sets(history)?;
        let is_replayed: Vec<bool> = history.dimension_sets.iter().map(|set| set.contains_key(REPLAYED)).collect();
        history.variants = results.variants.iter().cloned().collect();
        history.variants.sort();
        let id_of = |name| VariantId::new(history.variants.partition_point(|other| other < name));
        let variants: Vec<VariantId> = results.variants.iter().map(id_of).collect();

        let place =
            |row: &'a BatchRow| -> Result<_> { Ok((runs.require(row.run)?.id, variants[row.variant as usize], row)) };
        let mut placed: Vec<(RunId, VariantId, &BatchRow)> =
            results.batches.iter().map(place).collect::<Result<_>>()?;
        placed.sort_by_key(|&(run, variant, row)| (run, variant, row.run_attempt));
        history.batches.reserve_exact(placed.len());
        for &(run, variant, row) in &placed {
            let dimension_set = sets.require(row.dimension_set)?;
            history.batches.push(Batch {
                key: row.key,
                run,
                variant,
                run_attempt: row.run_attempt,
                dimension_set,
                attempts: row.attempts as usize,
                duration_ms: row.duration_ms,
                is_pruned: runs.require(row.run)?.is_pruned,
                is_replayed: is_replayed[dimension_set],
            });
        }
        Ok(placed.into_iter().map(|(.., row)| row).collect())
    }

    fn load_dimension_sets(&self, history: &mut History) -> Result<ByKey<usize>> {
        let mut keys = Vec::new();
        self.each_row("SELECT id, json FROM dimension_sets", [], |row| {
            let set = serde_json::from_str(row.get_ref(1)?.as_str()?).map_err(|_| StoreError::Corrupt)?;
            keys.push((row.get(0)?, history.dimension_sets.len()));
            history.dimension_sets.push(set);
            Ok(())
        })?;
        Ok(keys.into_iter().collect())
    }

    fn load_attempts(
        &self,
        history: &mut History,
        results: &Results,
        batches: &ByKey<BatchId>,
        tests: &ByKey<TestId>,
    ) -> Result<()> {
        let mut keys = Vec::new();
        history.signatures = self.rows("SELECT id, key, title, cause FROM signatures", [], |row| {
            keys.push((row.get(0)?, SignatureId::new(keys.len())));
            Ok(SignatureTitle {
                key: row.get(1)?,
                title: row.get(2)?,
                cause: row.get_ref(3)?.as_str().ok().and_then(Cause::named),
            })
        })?;
        let signatures: ByKey<SignatureId> = keys.into_iter().collect();
        let refer = |(text, signature)| signatures.require(signature).map(|signature| FailureRef { text, signature });

        let mut counts = vec![0; history.tests.len()];
        for row in &results.attempts {
            counts[tests.require(row.test)?.index()] += 1;
        }
        for (test, count) in history.tests.iter_mut().zip(counts) {
            test.attempts.reserve_exact(count);
        }
        for row in &results.attempts {
            let batch = batches.require(row.batch)?;
            let (run, variant) = history[batch].job();
            history.tests[tests.require(row.test)?.index()].attempts.push(Attempt {
                batch,
                run,
                variant,
                try_number: row.try_number,
                status: row.status,
                duration: row.duration_ms.map(Millis::new),
                failure: row.failure.map(refer).transpose()?,
            });
        }
        let mut tests = std::mem::take(&mut history.tests);
        let order = |a: &Attempt, b: &Attempt| {
            a.job().cmp(&b.job()).then_with(|| history.order_of(a).cmp(&history.order_of(b)))
        };
        tests.iter_mut().for_each(|test| test.attempts.sort_by(order));
        history.tests = tests;
        Ok(())
    }
}

fn add_passes(
    history: &mut History,
    results: &Results,
    rows: &[&BatchRow],
    batches: &ByKey<BatchId>,
    tests: &ByKey<TestId>,
) -> Result<()> {
    let keys = tests.0.len();
    if results.casts.iter().filter_map(|cast| cast.last()).any(|span| span.end as usize > keys) {
        return Err(StoreError::Corrupt);
    }
    let casts = results.casts.iter().cloned().collect();
    history.casts = Arc::new(Casts::new(casts, rows.iter().map(|row| row.cast).collect()));

    // A cast also has the tests whose first tries failed, so those batches are taken out of their passes.
    let mut exceptions = vec![Vec::new(); keys];
    for row in results.attempts.iter().filter(|row| row.is_in_cast) {
        exceptions[row.test as usize].push(batches.require(row.batch)?);
    }
    let mut passes_of = |key| Passes::new(history.casts.clone(), key, std::mem::take(&mut exceptions[key as usize]));
    for test in &mut history.tests {
        test.passes = passes_of(test.key);
        for &(key, _) in &test.former {
            test.passes.add(passes_of(key).list());
        }
    }
    Ok(())
}

fn add_skips(history: &mut History, results: &Results, rows: &[&BatchRow], tests: &ByKey<TestId>) -> Result<()> {
    let mut last_batches = vec![None; results.skip_lists.len()];
    for (batch, row) in rows.iter().enumerate() {
        last_batches[row.skip_list as usize] = Some(BatchId::new(batch));
    }
    for (skipped, last_batch) in results.skip_lists.iter().zip(last_batches) {
        for key in spans::decode_tests(skipped).flatten() {
            let test = &mut history.tests[tests.require(key as u32)?.index()];
            test.last_skip = test.last_skip.max(last_batch);
        }
    }
    Ok(())
}
