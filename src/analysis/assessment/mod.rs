//! Assesses each red execution from its own run and earlier ones only.

mod facts;
mod rules;
mod wording;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

pub use self::facts::Facts;
use super::account::{Account, LONG_STREAK};
use super::ledger::{Ledger, Survey, signatures_in};
use super::scoped_runs::{Scope, ScopedRuns};
use crate::model::{Execution, History, RunId, SignatureId, TestId, words};

words! {
    /// What a red execution is taken for. The assessments are in order, with the mildest first.
    pub enum Assessment {
        Flake = "flake",
        Unknown = "unknown",
        Incident = "incident",
        Real = "real",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessed {
    pub test: TestId,
    pub execution: Execution,
    pub assessment: Assessment,
    /// The signature of the last try that has any text.
    pub signature: Option<SignatureId>,
    pub facts: Facts,
    /// How many tests began to fail in the same run.
    pub tests_failing: usize,
    /// Where the test is a Go parent, the subtest that made it fail.
    pub subtest: Option<TestId>,
    /// Whether the test has failed with this text before, as a flake or not.
    is_familiar: bool,
}

impl Assessed {
    pub fn fails_always(&self) -> bool {
        self.assessment == Assessment::Real && self.facts.streak >= LONG_STREAK
    }

    pub fn fails_in_a_new_way(&self) -> bool {
        self.facts.flakes.hits > 0 && self.facts.flakes_alike == 0
    }
}

/// The red executions of the runs that are `wanted`, ordered by run.
pub fn assess(history: &History, default_branch: Option<&str>, wanted: impl Fn(RunId) -> bool + Sync) -> Vec<Assessed> {
    let scoped = ScopedRuns::new(history, &Scope::everything(), default_branch);
    let survey = Survey::new(history, &scoped);
    assess_by(Ledger { history, scoped: &scoped, survey: &survey }, wanted)
}

/// Like [`assess`], for a caller that has a ledger of the whole history already.
pub fn assess_by(ledger: Ledger, wanted: impl Fn(RunId) -> bool + Sync) -> Vec<Assessed> {
    let history = ledger.history;
    let first_wanted_failure = |test: TestId| {
        let failures = history[test].attempts.iter().filter(|attempt| attempt.failed());
        let run = failures.map(|attempt| attempt.run).find(|&run| wanted(run))?;
        Some((test, run))
    };
    let assess_from = |(test, since): (TestId, RunId)| {
        let (_, assessed) =
            ledger.resume(test, since, |account, first| assess_test(ledger, test, account, first, &wanted));
        assessed
    };
    let tests: Vec<(TestId, RunId)> = history.test_ids().filter_map(first_wanted_failure).collect();
    let mut all: Vec<Assessed> = tests.into_par_iter().flat_map_iter(assess_from).collect();
    all.par_sort_by_key(|assessed| (assessed.execution.run, assessed.execution.variant, &history[assessed.test].id));
    for job in all.chunk_by_mut(|a, b| a.execution.job() == b.execution.job()) {
        follow_subtests(history, job);
    }
    all
}

/// `first` is the first run that the account has not seen.
fn assess_test(
    ledger: Ledger,
    test: TestId,
    account: &mut Account,
    first: RunId,
    wanted: impl Fn(RunId) -> bool,
) -> Vec<Assessed> {
    let history = ledger.history;
    let mut assessed = Vec::new();
    let mut earlier_attempts = history[test].attempts.iter().peekable();
    let mut seen: HashSet<SignatureId> = HashSet::default();
    let executions = with_replayed_failures(ledger, test, first, &wanted);
    ledger.advance(account, test, &executions, |execution, facts| {
        while let Some(attempt) = earlier_attempts.next_if(|attempt| attempt.run < execution.run) {
            seen.extend(attempt.failure.map(|failure| failure.signature));
        }
        if !wanted(execution.run) {
            return;
        }
        let last_failure = history.attempts_before_rerun(test, execution).rev().find_map(|attempt| attempt.failure);
        assessed.push(Assessed {
            test,
            execution: *execution,
            assessment: facts.ground().assessment(),
            signature: last_failure.map(|failure| failure.signature),
            facts,
            tests_failing: ledger.neighbours(execution.run).new_failures(execution.run).len(),
            subtest: None,
            is_familiar: signatures_in(history, test, execution).iter().all(|signature| seen.contains(signature)),
        });
    });
    assessed
}

/// The executions to assess. A replayed failure is no evidence about other runs, but it still turns its own red.
fn with_replayed_failures(
    ledger: Ledger,
    test: TestId,
    first: RunId,
    wanted: impl Fn(RunId) -> bool,
) -> Vec<Execution> {
    let history = ledger.history;
    let mut executions = ledger.scoped.executions_from(history, test, first);
    if !history[test].attempts.iter().any(|attempt| history[attempt.batch].is_replayed) {
        return executions;
    }
    let is_due = |execution: &Execution| {
        execution.red && wanted(execution.run) && ledger.scoped.in_scope(execution.run, execution.variant)
    };
    for red in history.executions_during(test, first..RunId::END, |_| true).into_iter().filter(is_due) {
        match executions.binary_search_by_key(&red.job(), Execution::job) {
            Ok(position) if executions[position].red => {}
            Ok(position) => executions[position] = red,
            Err(position) => executions.insert(position, red),
        }
    }
    executions
}

/// A Go parent test is as bad as its worst subtest, unless it has something new of its own to say.
fn follow_subtests(history: &History, job: &mut [Assessed]) {
    let by_id: HashMap<&str, usize> = job.iter().map(|assessed| history[assessed.test].id.as_str()).zip(0..).collect();
    // Sorted by id, a subtest comes after its parents.
    for position in (0..job.len()).rev() {
        let subtest = job[position].clone();
        let Some(&parent) = history[subtest.test].go_parents().find_map(|parent| by_id.get(parent)) else {
            continue;
        };
        let parent = &mut job[parent];
        let has_news = !parent.is_familiar && subtest.assessment == Assessment::Flake;
        let is_worst_so_far = parent.subtest.is_none() || parent.assessment < subtest.assessment;
        if !has_news && is_worst_so_far {
            parent.assessment = subtest.assessment;
            parent.facts = subtest.facts;
            parent.subtest = Some(subtest.test);
        }
    }
}
