//! Feeds a history to the tests' accounts.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::account::{Account, Ending, Failure, RunResult, Sequel, Signatures};
use super::assessment::Facts;
use super::checkpoint::{Checkpoint, sequel_from};
use super::neighbours::{Backdrop, Neighbours, turned_run_red};
use super::scoped_runs::ScopedRuns;
use crate::model::{BatchId, Execution, History, Rerun, RunId, Status, TestId};

/// A history, with what each of its runs is and what else failed in it.
#[derive(Clone, Copy)]
pub struct Ledger<'a> {
    pub history: &'a History,
    pub scoped: &'a ScopedRuns,
    pub survey: &'a Survey,
}

/// What a ledger knows beyond the runs themselves. It takes a pass over every failing test, so those who can share one do.
pub struct Survey {
    checkpoint: Checkpoint,
    /// The branches and commits since the checkpoint.
    sequel: Sequel,
    since_checkpoint: Neighbours,
    /// The runs before the checkpoint are surveyed only if someone asks about one.
    before_checkpoint: OnceLock<Neighbours>,
}

impl Survey {
    pub fn new(history: &History, scoped: &ScopedRuns) -> Self {
        Self::from_checkpoint(history, scoped, Checkpoint::of(history, scoped))
    }

    pub(super) fn from_checkpoint(history: &History, scoped: &ScopedRuns, checkpoint: Checkpoint) -> Self {
        let since_checkpoint = Neighbours::survey(history, scoped, &checkpoint.backdrop, RunId::END);
        Self::of_parts(history, scoped, checkpoint, since_checkpoint)
    }

    /// The survey of a later history, which has the same runs before `first_changed`.
    pub(super) fn updated(&self, first_changed: RunId, history: &History, scoped: &ScopedRuns) -> Self {
        let checkpoint = Checkpoint::of(history, scoped);
        if checkpoint.run() != self.checkpoint.run() || checkpoint.run() > first_changed {
            return Self::from_checkpoint(history, scoped, checkpoint);
        }
        let since_checkpoint = self.since_checkpoint.updated(first_changed, history, scoped, &checkpoint.backdrop);
        Self::of_parts(history, scoped, checkpoint, since_checkpoint)
    }

    fn of_parts(history: &History, scoped: &ScopedRuns, checkpoint: Checkpoint, since_checkpoint: Neighbours) -> Self {
        let sequel = sequel_from(history, scoped, checkpoint.run());
        Self { checkpoint, sequel, since_checkpoint, before_checkpoint: OnceLock::new() }
    }

    /// `run` must not be before the checkpoint.
    pub(super) fn backdrop_of(&self, run: RunId, history: &History, scoped: &ScopedRuns) -> Backdrop {
        self.checkpoint.backdrop.moved_to(run, history, scoped, &self.since_checkpoint)
    }
}

impl<'a> Ledger<'a> {
    /// The survey that covers a run.
    pub(super) fn neighbours(&self, run: RunId) -> &'a Neighbours {
        let Survey { checkpoint, since_checkpoint, before_checkpoint, .. } = self.survey;
        if run >= checkpoint.run() {
            return since_checkpoint;
        }
        before_checkpoint
            .get_or_init(|| Neighbours::survey(self.history, self.scoped, &Backdrop::default(), checkpoint.run()))
    }

    /// Builds a test's account for someone who will ask only about the runs from `since` on.
    ///
    /// `advance` is given an account and the first run that it has not seen. That is the checkpoint's account if it
    /// will do, and otherwise an empty one. It is called a second time where that shows only along the way.
    pub fn resume<T>(&self, test: TestId, since: RunId, advance: impl Fn(&mut Account, RunId) -> T) -> (Account, T) {
        let Survey { checkpoint, sequel, .. } = self.survey;
        if since >= checkpoint.run()
            && let Some(mut account) = checkpoint.account(test)
            && account.can_continue_with(sequel)
        {
            let result = advance(&mut account, checkpoint.run());
            if !account.misses_its_past() {
                return (account, result);
            }
        }
        let mut account = Account::default();
        let result = advance(&mut account, RunId::new(0));
        (account, result)
    }

    /// A test's account after all of its runs, which answers for those in the window.
    pub fn account_of_window(&self, test: TestId) -> Account {
        let (account, ()) = self.resume(test, self.scoped.start(), |account, first| {
            self.advance(account, test, &self.scoped.executions_from(self.history, test, first), |_, _| {});
        });
        account
    }

    /// The account of a test after all of `executions`, which are its own and in order.
    pub fn account(&self, test: TestId, executions: &[Execution]) -> Account {
        let mut account = Account::default();
        self.advance(&mut account, test, executions, |_, _| {});
        account
    }

    /// Adds the runs of `executions` to an account, and shows the facts of each red one to `on_red`.
    pub fn advance(
        &self,
        account: &mut Account,
        test: TestId,
        executions: &[Execution],
        mut on_red: impl FnMut(&Execution, Facts),
    ) {
        let Some(first) = executions.first() else { return };
        // Nearly every run is a plain pass, so one result is filled again and again.
        let mut result = RunResult { place: self.scoped.place(first.run), passed: Vec::new(), failed: Vec::new() };
        for run in executions.chunk_by(|a, b| a.run == b.run) {
            self.describe_run(test, run, &mut result);
            account.advance(&result, |account, failure| {
                let facts = Facts::gather(account, self.scoped, failure);
                let is_excusable = facts.is_excusable();
                if let Some(execution) =
                    run.iter().find(|execution| execution.red && execution.variant == failure.variant)
                {
                    on_red(execution, facts);
                }
                is_excusable
            });
        }
    }

    fn describe_run(&self, test: TestId, run: &[Execution], result: &mut RunResult) {
        result.place = self.scoped.place(run[0].run);
        result.passed.clear();
        result.passed.extend(run.iter().filter(|execution| !execution.failed()).map(|execution| execution.variant));
        result.failed.clear();
        if result.passed.len() == run.len() {
            return;
        }
        let neighbours = self.neighbours(result.place.run);
        let failed = || run.iter().filter(|execution| execution.failed());
        let red_variants = failed().filter(|execution| turned_run_red(self.history, test, execution)).count();
        for execution in failed() {
            let signatures = signatures_in(self.history, test, execution);
            let alone = || self.history.reruns_in(test, execution, Rerun::Alone);
            let passed_alone = execution.passed() && alone().any(|attempt| attempt.status == Status::Pass);
            // Tries count against a failure where all of them failed, and these ended in a pass.
            let forgiven_tries = if passed_alone { alone().filter(|attempt| attempt.failed()).count() } else { 0 };
            result.failed.push(Failure {
                run: execution.run,
                variant: execution.variant,
                commit: result.place.commit,
                failed_tries: (execution.failures as usize).saturating_sub(forgiven_tries).max(1),
                passed_alone,
                ending: self.ending(test, execution),
                is_retry_inferred: self.history.passed_by_inference(test, execution),
                red_variants,
                variants: run.len(),
                tests_alike: neighbours.tests_alike(execution.run, &signatures),
                crowd: neighbours.crowd(execution.run),
                repeats_subtest: neighbours.repeats_subtest(test, execution),
                signatures,
                clean_runs_before: 0,
                is_proven: false,
                is_known_flake: false,
                was_excusable: false,
            });
        }
    }

    fn ending(&self, test: TestId, execution: &Execution) -> Ending {
        if !execution.red {
            if turned_run_red(self.history, test, execution) { Ending::GreenOnRerun } else { Ending::Green }
        } else if execution.passed() && self.passed_beside_a_failure(test, execution) {
            Ending::RedButPassedToo
        } else {
            Ending::Red
        }
    }

    /// A re-run can come weeks later, so a pass in an earlier run attempt than every failure proves little.
    fn passed_beside_a_failure(&self, test: TestId, execution: &Execution) -> bool {
        let history = self.history;
        let attempts = history.attempts_in(test, execution);
        let Some(first_failure) = attempts.iter().find(|attempt| attempt.failed()) else { return false };
        let is_beside = |batch: BatchId| {
            let batch = &history[batch];
            batch.variant == execution.variant && batch.run_attempt >= history[first_failure.batch].run_attempt
        };

        let first_tries =
            history[test].passes.list_within(&history.batches_during(execution.run..execution.run.next()));
        let in_suite = history.attempts_before_rerun(test, execution);
        let later_tries = in_suite.filter(|attempt| attempt.status == Status::Pass).map(|attempt| attempt.batch);
        first_tries.into_iter().chain(later_tries).any(is_beside)
    }
}

/// The different signatures of an execution's attempts, in the order in which they first came.
pub fn signatures_in(history: &History, test: TestId, execution: &Execution) -> Signatures {
    let failures = history.attempts_before_rerun(test, execution).filter_map(|attempt| attempt.failure);
    let mut signatures: Signatures = failures.map(|failure| failure.signature).collect();
    if signatures.len() > 1 {
        let mut seen = HashSet::default();
        signatures.retain(|signature| seen.insert(*signature));
    }
    signatures
}
