//! What a failure's neighbours say about it: outages, failures that repeat a subtest's, and shared blame.

mod backdrop;
mod crowds;

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

pub use self::backdrop::Backdrop;
use self::crowds::find_crowds;
use super::account::Crowd;
use super::ledger::signatures_in;
use super::scoped_runs::ScopedRuns;
use crate::model::{Attempt, Batch, Execution, History, RunId, SignatureId, Status, TestId, VariantId};

#[derive(Clone, Default)]
pub struct Neighbours {
    /// For each run, the tests that failed in it and were not already failing on the default branch.
    new_failures: Vec<Vec<TestId>>,
    /// How many of a run's new failures had each signature.
    by_signature: HashMap<(RunId, SignatureId), usize>,
    crowds: BTreeMap<RunId, Crowd>,
    /// The executions of Go parent tests in which a subtest failed.
    failed_parents: HashSet<(TestId, RunId, VariantId)>,
    /// For each run, how many executions turned it red.
    culprits: Vec<u32>,
}

impl Neighbours {
    /// Surveys the runs from the backdrop's up to `end`.
    ///
    /// This must keep to one thread. It can run under a lock that other rayon tasks wait for, and if it used rayon, its
    /// own thread could pick up one of those tasks and deadlock.
    pub fn survey(history: &History, scoped: &ScopedRuns, backdrop: &Backdrop, end: RunId) -> Self {
        Self::default().with_runs(backdrop.run..end, history, scoped, backdrop)
    }

    /// The survey of a later history, which has the same runs before `first_changed`, and the same backdrop.
    pub fn updated(&self, first_changed: RunId, history: &History, scoped: &ScopedRuns, backdrop: &Backdrop) -> Self {
        let mut kept = self.clone();
        kept.new_failures.truncate(first_changed.index());
        kept.culprits.truncate(first_changed.index());
        kept.by_signature.retain(|&(run, _), _| run < first_changed);
        kept.failed_parents.retain(|&(_, run, _)| run < first_changed);
        kept.with_runs(first_changed..RunId::END, history, scoped, backdrop)
    }

    /// Adds these runs to a survey that has those between the backdrop and them.
    fn with_runs(mut self, runs: Range<RunId>, history: &History, scoped: &ScopedRuns, backdrop: &Backdrop) -> Self {
        let has_failed = |&test: &TestId| history.attempts_during(test, runs.clone()).iter().any(Attempt::failed);
        let failing: Vec<TestId> = history.test_ids().filter(has_failed).collect();
        self.new_failures.resize(history.runs.len(), Vec::new());
        self.culprits.resize(history.runs.len(), 0);
        self.failed_parents.extend(find_failed_parents(history, &failing, runs.clone()));
        for test in failing {
            let mut failures = failures_of(history, scoped, test, backdrop, runs.end);
            failures.retain(|(execution, _)| execution.run >= runs.start);
            self.add_failures(history, test, failures);
        }
        let mut usual = backdrop.usual.clone();
        self.crowds = find_crowds(history, scoped, &self.new_failures, backdrop.run..runs.end, &mut usual);
        self
    }

    fn add_failures(&mut self, history: &History, test: TestId, failures: Vec<(Execution, bool)>) {
        // A test counts once in a run, however many variants it fails in.
        let mut ways = Vec::new();
        for (execution, is_new) in failures {
            if self.repeats_subtest(test, &execution) {
                continue;
            }
            self.culprits[execution.run.index()] += u32::from(turned_run_red(history, test, &execution));
            if is_new {
                let tests = &mut self.new_failures[execution.run.index()];
                if tests.last() != Some(&test) {
                    tests.push(test);
                }
                ways.extend(signatures_in(history, test, &execution).into_iter().map(|way| (execution.run, way)));
            }
        }
        ways.sort();
        ways.dedup();
        for way in ways {
            *self.by_signature.entry(way).or_default() += 1;
        }
    }

    pub fn crowd(&self, run: RunId) -> Crowd {
        self.crowds.get(&run).copied().unwrap_or(Crowd::None)
    }

    /// The tests that began to fail in a run.
    pub fn new_failures(&self, run: RunId) -> &[TestId] {
        &self.new_failures[run.index()]
    }

    /// How many tests began to fail in a run with one of `signatures`.
    pub fn tests_alike(&self, run: RunId, signatures: &[SignatureId]) -> usize {
        let counts = signatures.iter().filter_map(|&signature| self.by_signature.get(&(run, signature)));
        counts.copied().max().unwrap_or(0)
    }

    pub fn repeats_subtest(&self, test: TestId, execution: &Execution) -> bool {
        self.failed_parents.contains(&(test, execution.run, execution.variant))
    }

    /// The share of a red run's cost that each of its failures bears.
    pub fn share_of(&self, run: RunId) -> f64 {
        1.0 / f64::from(self.culprits[run.index()].max(1))
    }
}

/// Whether the execution ended red, or was red until someone ran the job again.
pub fn turned_run_red(history: &History, test: TestId, execution: &Execution) -> bool {
    let Some(last) = history.attempts_before_rerun(test, execution).rfind(|attempt| attempt.status != Status::Skip)
    else {
        return false;
    };
    execution.red || last.status == Status::Fail
}

/// The batches of a job before any re-run.
pub fn first_attempt(job: &[Batch]) -> &[Batch] {
    job.chunk_by(|a, b| a.run_attempt == b.run_attempt).next().unwrap_or_default()
}

/// A test's failed executions, each with whether the test was not already failing on the default branch.
fn failures_of(
    history: &History,
    scoped: &ScopedRuns,
    test: TestId,
    backdrop: &Backdrop,
    end: RunId,
) -> Vec<(Execution, bool)> {
    let attempts = history.attempts_during(test, backdrop.run..end);
    let Some((first, last)) = attempts.first().zip(attempts.last()) else { return Vec::new() };
    let mut red = backdrop.red_variants(history, test);
    // Passes before the first failure matter only where they end a streak.
    let start = if red.is_in_any_variant() { backdrop.run } else { first.run };
    let mut failures = Vec::new();
    for execution in scoped.executions_during(history, test, start..last.run.next()) {
        if execution.failed() {
            failures.push((execution, !red.is_in(execution.variant)));
        }
        red.note(scoped, &execution);
    }
    failures
}

fn find_failed_parents(
    history: &History,
    failing: &[TestId],
    runs: Range<RunId>,
) -> HashSet<(TestId, RunId, VariantId)> {
    let by_id: HashMap<&str, TestId> = failing.iter().map(|&test| (history[test].id.as_str(), test)).collect();
    let mut failed_parents = HashSet::default();
    for &subtest in failing {
        for &parent in history[subtest].go_parents().filter_map(|parent| by_id.get(parent)) {
            let failures = history.attempts_during(subtest, runs.clone()).iter().filter(|attempt| attempt.failed());
            let batches = failures.map(|attempt| &history[attempt.batch]);
            failed_parents.extend(batches.map(|batch| (parent, batch.run, batch.variant)));
        }
    }
    failed_parents
}
