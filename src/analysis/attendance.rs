//! How often each test ran in the window. That is all there is to say of most tests, so it is counted for all at once.

use smallvec::SmallVec;

use super::scoped_runs::ScopedRuns;
use crate::model::{BatchId, Counts, History, Test, VariantId};

pub struct Attendance<'a> {
    history: &'a History,
    scoped: &'a ScopedRuns,
    runs: Counts,
    /// The executions in each variant, at the index of its id.
    executions: Vec<Counts>,
    /// These can outnumber the executions, because a job that is run again tries a test twice in one execution.
    first_tries: Counts,
    experiments: Counts,
}

/// What one test did in the window, where it only passed.
#[derive(Clone, PartialEq)]
pub struct CleanRecord {
    pub runs: usize,
    /// The number of executions in each variant in which the test ran.
    pub executions: SmallVec<(VariantId, usize), 1>,
    pub passes: usize,
}

impl<'a> Attendance<'a> {
    pub fn count(history: &'a History, scoped: &'a ScopedRuns) -> Self {
        let batches = || (0..history.batches.len()).map(BatchId::new);
        let shown: Vec<BatchId> =
            batches().filter(|&batch| scoped.shows(&history[batch]) && !history[batch].is_replayed).collect();
        let experiments: Vec<BatchId> = batches().filter(|&batch| history[history[batch].run].experiment).collect();
        let mut jobs_by_variant = vec![Vec::new(); history.variants.len()];
        for job in shown.chunk_by(|&a, &b| history[a].job() == history[b].job()) {
            jobs_by_variant[history[job[0]].variant.index()].push(job);
        }
        let casts = &*history.casts;
        Self {
            history,
            scoped,
            runs: casts.count(shown.chunk_by(|&a, &b| history[a].run == history[b].run)),
            executions: casts.count_each(jobs_by_variant),
            first_tries: casts.count(shown.chunks(1)),
            experiments: casts.count([experiments.as_slice()]),
        }
    }

    /// Whether the test is known not to have run in the window.
    pub fn was_absent(&self, test: &Test) -> bool {
        self.runs.of(test.key) == 0 && self.is_only_in_counts(test)
    }

    /// Whether the counts are enough for a finding. Some classic scores need two executions in a row, and with fewer a
    /// closer look costs little.
    fn is_enough_for(&self, test: &Test) -> bool {
        self.executions.iter().any(|counts| counts.of(test.key) > 1) && self.is_only_in_counts(test)
    }

    /// Returns `None` unless the counts [are enough](Self::is_enough_for).
    pub fn clean_record(&self, test: &Test) -> Option<CleanRecord> {
        let by_variant = self.executions.iter().enumerate();
        let executions = by_variant.map(|(variant, counts)| (VariantId::new(variant), counts.of(test.key)));
        self.is_enough_for(test).then(|| CleanRecord {
            runs: self.runs.of(test.key),
            executions: executions.filter(|&(_, count)| count > 0).collect(),
            passes: self.first_tries.of(test.key),
        })
    }

    /// The counts miss something if the test has failed lately, was hunted or was renamed.
    fn is_only_in_counts(&self, test: &Test) -> bool {
        let history = self.history;
        let is_calm = test.attempts.iter().rev().all(|attempt| self.scoped.is_long_past(&history[attempt.run]));
        is_calm && test.passes.are_in_casts() && self.experiments.of(test.key) == 0
    }
}
