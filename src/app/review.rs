//! One run's failures, grouped by cause and marked by the gate's rulings.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::upkeep::no_such_run;
use super::{Desk, Judged};
use crate::analysis::Assessment;
use crate::gate::Ruling;
use crate::model::{Execution, FailureRef, History, RunId, TestId, words};

words! {
    /// What a failure means to the author of a run, most pressing first.
    pub enum Mark {
        /// Nothing in the history explains it.
        New = "new",
        /// The default branch is already red in this way.
        Inherited = "inherited",
        KnownFlake = "known-flake",
        /// It failed in an experiment, such as a hunt, which the gate does not judge.
        Provoked = "provoked",
        /// A later attempt passed.
        Retried = "retried",
    }
}

impl Mark {
    fn of(ruling: &Ruling) -> Self {
        let failure = &ruling.failure;
        if failure.facts.inherited_from.is_some() {
            Self::Inherited
        } else if failure.assessment == Assessment::Flake && failure.facts.is_known_flake() {
            Self::KnownFlake
        } else {
            Self::New
        }
    }
}

/// An execution with a failed attempt.
pub struct Failed {
    pub test: TestId,
    pub execution: Execution,
    /// The failure of the last try that has any text.
    pub text: Option<FailureRef>,
    /// The execution's position among the gate's rulings, if it ended red.
    ruling: Option<usize>,
}

/// The failures of one run that share a signature and a mark.
pub struct Group {
    pub mark: Mark,
    /// The failures, with those that block first. There is at least one.
    pub failures: Vec<Failed>,
    pub blocking: usize,
}

/// One run's failures and the rulings on them. Its ids of tests, runs and signatures refer to `judged.history`.
pub struct Review {
    pub judged: Judged,
    pub run: RunId,
    pub groups: Vec<Group>,
    /// How many executions passed at the first try.
    pub passed: usize,
}

impl Review {
    /// `ran` is the number of the run's executions that were not skipped.
    pub(super) fn new(judged: Judged, run: RunId, ran: usize) -> Self {
        let history = &*judged.history;
        let rulings = &judged.decision.rulings;
        let ruling_positions: HashMap<_, usize> =
            rulings.iter().map(|ruling| (ruling.failure.test, ruling.failure.execution.variant)).zip(0..).collect();

        let mut by_cause: IndexMap<_, Vec<Failed>> = IndexMap::new();
        for (test, execution) in failed_executions(history, |other| other == run) {
            let ruling = ruling_positions.get(&(test, execution.variant)).copied();
            let mark = match ruling {
                Some(position) => Mark::of(&rulings[position]),
                None if execution.red => Mark::Provoked,
                None => Mark::Retried,
            };
            let text = history.attempts_in(test, &execution).iter().rev().find_map(|attempt| attempt.failure);
            let cause = (mark, text.map(|text| text.signature));
            by_cause.entry(cause).or_default().push(Failed { test, execution, text, ruling });
        }

        let blocks = |failed: &Failed| failed.ruling.is_some_and(|position| rulings[position].blocks());
        let mut groups = Vec::new();
        for ((mark, _), mut failures) in by_cause {
            failures.sort_by_key(|failed| (!blocks(failed), &history[failed.test].id));
            let blocking = failures.iter().filter(|failed| blocks(failed)).count();
            groups.push(Group { mark, failures, blocking });
        }
        groups.sort_by_key(|group| {
            (group.mark, group.blocking == 0, Reverse(group.failures.len()), &history[group.failures[0].test].id)
        });
        let passed = ran.saturating_sub(groups.iter().map(|group| group.failures.len()).sum());
        Self { judged, run, groups, passed }
    }

    pub fn ruling(&self, failed: &Failed) -> Option<&Ruling> {
        self.judged.decision.rulings.get(failed.ruling?)
    }
}

/// The executions with a failed attempt, in the runs that are `wanted`.
fn failed_executions(history: &History, wanted: impl Fn(RunId) -> bool) -> Vec<(TestId, Execution)> {
    let mut failed = Vec::new();
    for test in history.test_ids() {
        if history[test].attempts.iter().any(|attempt| attempt.failed() && wanted(attempt.run)) {
            let executions = history.executions_during(test, history.troubled_runs(test), |_| true).into_iter();
            let failing = executions.filter(|execution| execution.failed() && wanted(execution.run));
            failed.extend(failing.map(|execution| (test, execution)));
        }
    }
    failed
}

/// How many of a run's executions ended red, and how many passed only on a retry.
#[derive(Clone, Copy, Default)]
pub struct Redness {
    pub red: usize,
    pub retried: usize,
}

impl Redness {
    /// Counts for every run, at the index of its id.
    pub fn of_runs(history: &History) -> Vec<Self> {
        let mut runs = vec![Self::default(); history.runs.len()];
        for (_, execution) in failed_executions(history, |_| true) {
            let run = &mut runs[execution.run.index()];
            run.red += usize::from(execution.red);
            run.retried += usize::from(!execution.red);
        }
        runs
    }
}

fn count_executions(history: &History, run: RunId) -> usize {
    let only_run = run..RunId::new(run.index() + 1);
    history.test_ids().map(|test| history.executions_during(test, only_run.clone(), |_| true).len()).sum()
}

impl Desk {
    /// Reviews a run of this desk's history.
    pub fn review(&self, history: Arc<History>, run: RunId) -> Result<Review> {
        if let Some(inspection) = &self.inspection
            && inspection.run_id == history[run].run_id
        {
            return inspection.review();
        }
        let ran = count_executions(&history, run);
        let judged = self.store.read(|_| self.judge_run(history, Some(run)))?;
        Ok(Review::new(judged, run, ran))
    }

    /// Reviews the stored run with this id. With none, it is the newest run of CI.
    pub fn review_named(&self, id: Option<&str>) -> Result<Review> {
        let history = Arc::new(self.store.history()?);
        let run = match id {
            Some(id) => history.run_ids().find(|&run| history[run].run_id == id).with_context(|| no_such_run(id))?,
            None => history
                .run_ids()
                .rfind(|&run| !history[run].experiment)
                .context("there are no runs yet; `flakedesk ingest PATH` stores some")?,
        };
        self.review(history, run)
    }
}
