//! Joins a run that is not stored to the history that came before it.

use foldhash::HashMap;

use super::chronology::{CLOCK_SLACK, ZONE_ERROR};
use super::{Attempt, Batch, BatchId, FailureRef, History, Run, RunId, SignatureId, Test, Timestamp, VariantId};

/// Returns the position in `known` of each item of `new`. An item that `known` lacks is added to it.
fn merge<T: Clone>(known: &mut Vec<T>, new: &[T], key: impl Fn(&T) -> &str) -> Vec<usize> {
    let positions: HashMap<&str, usize> = known.iter().map(&key).zip(0..).collect();
    let found: Vec<Option<usize>> = new.iter().map(|item| positions.get(key(item)).copied()).collect();
    let mut add = |item: &T| {
        known.push(item.clone());
        known.len() - 1
    };
    found.into_iter().zip(new).map(|(position, item)| position.unwrap_or_else(|| add(item))).collect()
}

impl History {
    /// Adds a run as the newest. A run dated before the newest one, or in the future, takes the newest one's date.
    fn push_newest(&mut self, run: &Run, now: Timestamp) {
        let mut started_at = run.started_at;
        if let Some((stated, newest)) = run.started_at.zip(self.newest()) {
            let is_future = stated > now.max(newest) + ZONE_ERROR;
            if is_future || stated < newest {
                started_at = Some(newest);
            }
            if is_future || stated < newest - CLOCK_SLACK {
                self.disbelieved_starts.insert(RunId::new(self.runs.len()), stated);
            }
        }
        self.runs.push(Run { started_at, ..run.clone() });
    }

    /// Adds the runs of `later` to the end of this history, and returns the id of the first of them. The texts of their
    /// failures stay in the store that `later` came from.
    pub fn append(&mut self, later: &History, now: Timestamp) -> RunId {
        let first_run = self.runs.len();
        let first_set = self.dimension_sets.len();
        later.runs.iter().for_each(|run| self.push_newest(run, now));
        super::spell_out_commits(&mut self.runs);
        self.dimension_sets.extend_from_slice(&later.dimension_sets);
        let variants = merge(&mut self.variants, &later.variants, String::as_str);
        let signatures = merge(&mut self.signatures, &later.signatures, |signature| &signature.key);

        let moved = |batch: &Batch| Batch {
            run: RunId::new(first_run + batch.run.index()),
            variant: VariantId::new(variants[batch.variant.index()]),
            dimension_set: first_set + batch.dimension_set,
            ..*batch
        };
        let mut batches: Vec<(usize, Batch)> = later.batches.iter().map(moved).enumerate().collect();
        batches.sort_by_key(|(_, batch)| batch.job());
        let mut batch_ids = vec![BatchId::new(0); batches.len()];
        for (old, batch) in batches {
            batch_ids[old] = BatchId::new(self.batches.len());
            self.batches.push(batch);
        }

        let known: HashMap<&str, usize> =
            self.tests.iter().zip(0..).flat_map(|(test, position)| test.ids().map(move |id| (id, position))).collect();
        let found: Vec<Option<usize>> = later.tests.iter().map(|test| known.get(test.id.as_str()).copied()).collect();
        for (new, position) in later.tests.iter().zip(found) {
            let position = position.unwrap_or_else(|| {
                self.tests.push(Test::named(&new.id));
                self.tests.len() - 1
            });
            let test = &mut self.tests[position];
            test.runner = new.runner.or(test.runner);
            test.file = new.file.clone().or(test.file.take());
            test.passes.add(new.passes.list().iter().map(|batch| batch_ids[batch.index()]));
            for attempt in &new.attempts {
                let batch = batch_ids[attempt.batch.index()];
                let (run, variant) = self.batches[batch.index()].job();
                let failure = attempt.failure.map(|failure| FailureRef {
                    signature: SignatureId::new(signatures[failure.signature.index()]),
                    ..failure
                });
                test.attempts.push(Attempt { batch, run, variant, failure, ..*attempt });
            }
            test.attempts.sort_by_key(Attempt::job);
        }
        RunId::new(first_run)
    }
}
