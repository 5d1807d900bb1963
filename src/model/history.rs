//! Everything that verdicts need, with no entry for an ordinary pass.

use std::collections::BTreeMap;
use std::ops::{Index, Range};
use std::sync::Arc;

use super::text::{GO_PACKAGE, own_name};
use super::{
    Attempt, Casts, Cause, Dimensions, Execution, INFERRED_RETRY, Passes, Rerun, Run, Runner, Status, Timestamp,
};

/// Declares an index into one of the history's lists.
macro_rules! index {
    ($(#[$doc:meta])* $name:ident: $list:ident[$item:ty]) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(Default)]
        pub struct $name(u32);

        impl $name {
            /// Comes after every id.
            pub const END: Self = Self(u32::MAX);

            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn next(self) -> Self {
                Self(self.0.saturating_add(1))
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for History {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$list[id.index()]
            }
        }
    };
}

index! {
    /// A later run has a higher id.
    RunId: runs[Run]
}
index!(TestId: tests[Test]);
index!(VariantId: variants[String]);
index!(BatchId: batches[Batch]);
index!(SignatureId: signatures[SignatureTitle]);

#[derive(Clone, Debug, Default)]
pub struct History {
    /// The runs are oldest first. Their dates never fall, and a date that is surely wrong has been corrected or left
    /// out.
    pub runs: Vec<Run>,
    /// The starts that runs stated, where those were not believed.
    pub disbelieved_starts: BTreeMap<RunId, Timestamp>,
    /// The variants are sorted by name. The empty name is the variant of reports that state none.
    pub variants: Vec<String>,
    pub dimension_sets: Vec<Dimensions>,
    /// The batches are ordered by run, then variant, then run attempt.
    pub batches: Vec<Batch>,
    /// Which tests each stored batch tried. A run that was only appended has no casts.
    pub casts: Arc<Casts>,
    pub tests: Vec<Test>,
    pub signatures: Vec<SignatureTitle>,
    /// What an earlier analysis concluded from the oldest runs, in a form that only an analysis reads. It may be empty
    /// or out of date, and never changes an answer.
    pub checkpoint: Vec<u8>,
}

/// Attempts that were reported together and share their circumstances.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    /// The batch's key in the store.
    pub key: u32,
    pub run: RunId,
    pub variant: VariantId,
    pub run_attempt: u32,
    pub dimension_set: usize,
    pub attempts: usize,
    /// The sum of the durations of the batch's attempts.
    pub duration_ms: u64,
    /// Whether the store has kept only which tests passed, and not those attempts themselves.
    pub is_pruned: bool,
    /// Whether a cache replayed the attempts. Such attempts answer for their run, but are no evidence.
    pub is_replayed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Test {
    /// The test's key in the store.
    pub key: u32,
    pub id: String,
    /// The keys and ids that the test had before a rename.
    pub former: Vec<(u32, String)>,
    pub file: Option<String>,
    pub runner: Option<Runner>,
    pub passes: Passes,
    /// The test's failures and later tries, in the order of [`History::order_of`].
    pub attempts: Vec<Attempt>,
    pub last_skip: Option<BatchId>,
}

#[derive(Clone, Debug)]
pub struct SignatureTitle {
    pub key: String,
    pub title: String,
    pub cause: Option<Cause>,
}

impl Batch {
    /// The run and the variant, which the attempts of one execution have in common.
    pub fn job(&self) -> (RunId, VariantId) {
        (self.run, self.variant)
    }
}

impl Test {
    /// A test that is known only by its id.
    pub fn named(id: &str) -> Self {
        Self { id: id.to_owned(), ..Self::default() }
    }

    /// The test's id, and then those that it had before.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        [&self.id].into_iter().chain(self.former.iter().map(|(_, id)| id)).map(String::as_str)
    }

    pub fn keys(&self) -> impl Iterator<Item = u32> {
        self.former.iter().map(|(key, _)| *key).chain([self.key])
    }

    /// The ids of the Go tests that this is a subtest of, nearest first.
    pub fn go_parents(&self) -> impl Iterator<Item = &str> {
        let start = match self.runner {
            Some(Runner::Go) => self.id.find("::").unwrap_or(0),
            _ => self.id.len(),
        };
        self.id[start..].rmatch_indices('/').map(move |(end, _)| &self.id[..start + end])
    }

    /// Whether the test stands for a Go package that failed with no failing test.
    pub fn is_go_package(&self) -> bool {
        self.runner == Some(Runner::Go) && own_name(&self.id) == GO_PACKAGE
    }

    pub fn ever_failed(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.failed())
    }
}

impl History {
    pub fn test_ids(&self) -> impl Iterator<Item = TestId> + use<> {
        (0..self.tests.len()).map(TestId::new)
    }

    pub fn tests_by_id(&self) -> foldhash::HashMap<&str, TestId> {
        self.test_ids().map(|test| (self[test].id.as_str(), test)).collect()
    }

    pub fn run_ids(&self) -> impl DoubleEndedIterator<Item = RunId> + use<> {
        (0..self.runs.len()).map(RunId::new)
    }

    /// Whether an execution is green only by an attempt with the dimension [`INFERRED_RETRY`].
    pub fn passed_by_inference(&self, test: TestId, execution: &Execution) -> bool {
        let is_inferred = |attempt: &Attempt| self.dimensions(attempt.batch).contains_key(INFERRED_RETRY.0);
        let last_try = || self.attempts_in(test, execution).iter().rfind(|attempt| attempt.status != Status::Skip);
        execution.failed() && !execution.red && last_try().is_some_and(|last| !last.failed() && is_inferred(last))
    }

    /// The kind of rerun that an attempt is. It is `None` for an attempt that the test command made itself.
    pub fn rerun_of(&self, attempt: &Attempt) -> Option<Rerun> {
        self.dimensions(attempt.batch).get(Rerun::DIMENSION)?.parse().ok()
    }

    /// An execution's reruns of one kind.
    pub fn reruns_in(&self, test: TestId, execution: &Execution, kind: Rerun) -> impl Iterator<Item = &Attempt> {
        self.attempts_in(test, execution).iter().filter(move |attempt| self.rerun_of(attempt) == Some(kind))
    }

    /// Like [`Self::attempts_in`], without the reruns of a failure, which must not change what that failure was.
    pub fn attempts_before_rerun(
        &self,
        test: TestId,
        execution: &Execution,
    ) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.attempts_in(test, execution).iter().filter(|attempt| self.rerun_of(attempt) != Some(Rerun::Alone))
    }

    pub fn dimensions(&self, batch: BatchId) -> &Dimensions {
        &self.dimension_sets[self[batch].dimension_set]
    }

    /// When the newest CI run started.
    pub fn newest(&self) -> Option<Timestamp> {
        self.runs.iter().rev().filter(|run| !run.experiment).find_map(|run| run.started_at)
    }

    /// When a run says that it started, believed or not.
    pub fn stated_start(&self, run: RunId) -> Option<Timestamp> {
        self.disbelieved_starts.get(&run).copied().or(self[run].started_at)
    }

    /// Orders the attempts of one test.
    pub fn order_of(&self, attempt: &Attempt) -> impl Ord + use<> {
        let batch = &self[attempt.batch];
        (batch.job(), batch.run_attempt, attempt.try_number)
    }

    /// A test's executions that were not skipped, ordered by run and variant.
    pub fn executions(&self, test: TestId) -> Vec<Execution> {
        self.executions_in(test, |_| true)
    }

    /// Like [`Self::executions`], from the attempts in only those batches for which `counts` is true.
    pub fn executions_in(&self, test: TestId, counts: impl Fn(&Batch) -> bool) -> Vec<Execution> {
        self.executions_during(test, RunId::new(0)..RunId::END, counts)
    }

    /// Like [`Self::executions_in`], for a stretch of runs. Its cost follows the length of that stretch.
    pub fn executions_during(
        &self,
        test: TestId,
        runs: Range<RunId>,
        counts: impl Fn(&Batch) -> bool,
    ) -> Vec<Execution> {
        let passes = self[test].passes.list_within(&self.batches_during(runs.clone()));
        let attempts = self.attempts_during(test, runs);
        let mut executions: Vec<Execution> = Vec::with_capacity(passes.len() + attempts.len());
        let mut record = |batch: &Batch, status, rerun| match executions.last_mut() {
            _ if !counts(batch) => {}
            Some(last) if last.job() == batch.job() => last.record_as(status, rerun),
            _ => {
                let mut execution = Execution::new(batch.run, batch.variant);
                execution.record(status);
                executions.push(execution);
            }
        };
        // Fetching all the batches first lets the processor wait for many of them at once.
        let passes: Vec<Batch> = passes.iter().map(|&batch| self[batch]).collect();
        let mut passes = passes.iter().peekable();
        for attempt in attempts.iter().filter(|attempt| attempt.status != Status::Skip) {
            let batch = &self[attempt.batch];
            let place = (batch.job(), batch.run_attempt, attempt.try_number);
            while let Some(pass) = passes.next_if(|pass| (pass.job(), pass.run_attempt, 1) <= place) {
                record(pass, Status::Pass, None);
            }
            record(batch, attempt.status, self.rerun_of(attempt));
        }
        passes.for_each(|pass| record(pass, Status::Pass, None));
        executions
    }

    /// The failures and later tries of one execution, in order.
    pub fn attempts_in(&self, test: TestId, execution: &Execution) -> &[Attempt] {
        let attempts = &self[test].attempts;
        let job = execution.job();
        let start = attempts.partition_point(|attempt| attempt.job() < job);
        let length = attempts[start..].iter().take_while(|attempt| attempt.job() == job).count();
        &attempts[start..start + length]
    }

    /// The stretch of runs that holds all of a test's failures and later tries.
    pub fn troubled_runs(&self, test: TestId) -> Range<RunId> {
        let attempts = &self[test].attempts;
        let start = attempts.first().map_or(0, |first| first.run.index());
        let end = attempts.last().map_or(0, |last| last.run.index() + 1);
        RunId::new(start)..RunId::new(end)
    }

    /// A test's failures and later tries in a stretch of runs, in order.
    pub fn attempts_during(&self, test: TestId, runs: Range<RunId>) -> &[Attempt] {
        let attempts = &self[test].attempts;
        let from_start = &attempts[attempts.partition_point(|attempt| attempt.run < runs.start)..];
        &from_start[..from_start.partition_point(|attempt| attempt.run < runs.end)]
    }

    pub fn batches_during(&self, runs: Range<RunId>) -> Range<BatchId> {
        let first_from = |run| BatchId::new(self.batches.partition_point(|batch| batch.run < run));
        first_from(runs.start)..first_from(runs.end)
    }

    /// The batches of one variant of one run.
    pub fn batches_in(&self, job: (RunId, VariantId)) -> &[Batch] {
        let start = self.batches.partition_point(|batch| batch.job() < job);
        &self.batches[start..self.batches.partition_point(|batch| batch.job() <= job)]
    }
}
