//! Runs a test once under given conditions, and says how it went. Nothing is stored.

use std::path::{Component, Path};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{Desk, Home, Settings};
use crate::failure::{Failure, MASK, Signature};
use crate::hunt::{Ending, Process, Stress};
use crate::ingest::{Placement, Progress, RunFacts, Source};
use crate::model::{Conditions, History, Lane, Plan, Spellings, TestId};
use crate::runner::{RunnerExit, TestCommand};

/// A test command in one checkout.
pub struct Lab {
    pub command: TestCommand,
    /// The time limit for each process.
    timeout: Duration,
}

/// What one run left.
pub struct Trial {
    /// This run's tests and attempts alone.
    pub history: History,
    /// The ids that each process ran, in order.
    pub lanes: Vec<(Lane, Vec<String>)>,
    failures: Vec<(String, Failure)>,
    /// Whether the runner ended by itself, and its report accounts for how it ended.
    pub is_whole: bool,
    /// Whether a test with no result is known not to exist. That does not hold for an unknown command, which may have
    /// stopped early.
    is_exhaustive: bool,
    timed_out: bool,
    /// Why a test may have no result.
    trouble: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrialOutcome {
    Passed,
    /// At least one attempt failed. Both parts of the signature are empty where the failure has no text.
    Failed(Signature),
    /// The run was ended at the time limit before the test had a result.
    TimedOut,
    /// The test was skipped, is not there or did not build, for this reason. That is neither a pass nor a failure.
    NotRun(String),
}

impl Lab {
    /// `root` is the project's folder, in this checkout or another.
    ///
    /// Conditions that come from a history must have been shown to the user and agreed to.
    pub fn new(conditions: &Conditions, root: &Path, timeout: Duration) -> Result<Self> {
        let Conditions { command, folder, report, .. } = conditions;
        let stays_inside = folder.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays_inside, "the folder {} is outside the project", folder.display());
        ensure!(
            !command.iter().any(|word| word.contains(MASK)),
            "a credential in the stored command was masked; give the command again, after --"
        );
        let command = TestCommand::recognise(command, report.clone())?.within(&root.join(folder));
        Ok(Self { command, timeout })
    }

    /// One shell command that does the same as [`Self::run`].
    pub fn repro(&self, plan: &Plan, is_stressed: bool) -> String {
        let command = self.command.repro(plan);
        if is_stressed { Stress::around(&command) } else { command }
    }

    /// Runs the plan once. Returns `None` if `stop` was set before it ended.
    pub fn run(&self, plan: &Plan, is_stressed: bool, stop: &AtomicBool) -> Result<Option<Trial>> {
        let scratch = tempfile::Builder::new().prefix("flakedesk-").tempdir()?;
        let invocations = self.command.invocations(plan, scratch.path());
        let stress = is_stressed.then(Stress::start).transpose()?;
        let mut timed_out = false;
        let mut trouble = String::new();
        let mut exits = Vec::new();
        for invocation in &invocations {
            let mut process = Process::start(invocation, scratch.path())?;
            let Some(ending) = process.wait(self.timeout, stop)? else { return Ok(None) };
            timed_out |= ending == Ending::TimedOut;
            exits.push(match ending {
                Ending::Exited { code } => code.map(|code| self.command.read_exit(code)),
                Ending::TimedOut => None,
            });
            trouble = match ending {
                Ending::Exited { code: Some(code) } => match self.command.read_exit(code) {
                    RunnerExit::Broken(reason) => format!("{reason}:\n{}", process.last_words()),
                    _ => format!("the runner gave no result for it:\n{}", process.last_words()),
                },
                _ => format!("the runner was killed:\n{}", process.last_words()),
            };
        }
        drop(stress);

        let results = self.command.results(scratch.path())?;
        ensure!(
            !results.is_cached,
            "Go replayed a result from its cache, which proves nothing; pass -count=1 to `go test`"
        );
        let desk = Desk::in_memory(Home::Scratch, Settings::default())?;
        let flags = RunFacts { run_id: Some("trial".to_owned()), ..RunFacts::default() };
        // The scratch folder's name says nothing about the run.
        let placement = Placement { flags, layout: "*".parse().ok(), ci: None };
        let sources = Vec::from_iter(results.reports.into_iter().map(Source::Path));
        if !sources.is_empty() {
            desk.ingest(&sources, &placement, &Progress::default())?;
        }
        let history = desk.store.history()?;
        let failures = desk.store.failures_after(0)?;
        let is_explained = |exit: &Option<RunnerExit>| match exit {
            Some(RunnerExit::Passed | RunnerExit::NoTests) => true,
            Some(RunnerExit::TestsFailed) => !failures.is_empty(),
            Some(RunnerExit::Broken(_)) | None => false,
        };
        let is_whole = results.gaps.is_empty() && exits.iter().all(is_explained);
        let is_exhaustive = self.command.runner().is_some() || failures.is_empty() && !history.tests.is_empty();
        let lanes = lanes(&desk, &history)?;
        Ok(Some(Trial { lanes, history, failures, is_whole, is_exhaustive, timed_out, trouble }))
    }
}

fn lanes(desk: &Desk, history: &History) -> Result<Vec<(Lane, Vec<String>)>> {
    let jobs = indexmap::IndexSet::<_>::from_iter(history.batches.iter().map(|batch| batch.job()));
    let mut lanes = Vec::new();
    for (run, variant) in jobs {
        for sequence in desk.order(history, run, variant)? {
            lanes.push((sequence.lane, sequence.tests.iter().map(|&test| history[test].id.clone()).collect()));
        }
    }
    Ok(lanes)
}

impl Trial {
    /// Finds a test by any spelling of its id, because CI's report and the runner's own may spell it differently.
    pub fn find(&self, test_id: &str) -> Option<TestId> {
        Spellings::new(&self.history.tests).find(test_id, 0).ok()
    }

    /// Whether the test passed or failed, as opposed to being skipped or missing.
    pub fn has_result(&self, test_id: &str) -> bool {
        matches!(self.outcome(test_id), TrialOutcome::Passed | TrialOutcome::Failed(_))
    }

    /// Lists the tests that ran before this one in its process, without those that were skipped.
    pub fn tests_before(&self, test_id: &str) -> Vec<String> {
        let Some(id) = self.find(test_id).map(|test| &self.history[test].id) else { return Vec::new() };
        let lane = self.lanes.iter().map(|(_, ids)| ids).find(|ids| ids.contains(id));
        let skipped = self.history.tests.iter().filter(|test| test.passes.is_empty() && !self.has_result(&test.id));
        let skipped = foldhash::HashSet::from_iter(skipped.map(|test| &test.id));
        let before = lane.into_iter().flatten().take_while(|other| *other != id);
        before.filter(|other| !skipped.contains(other)).cloned().collect()
    }

    pub fn has_build_failure(&self) -> bool {
        self.failures.iter().any(|(_, failure)| failure.is_build_failure())
    }

    /// Whether the code that ran has no such test.
    pub fn lacks(&self, test_id: &str) -> bool {
        self.is_whole && self.is_exhaustive && !self.has_build_failure() && self.find(test_id).is_none()
    }

    pub fn outcome(&self, test_id: &str) -> TrialOutcome {
        let test = self.find(test_id).map(|test| &self.history[test]);
        let own_failure = test.and_then(|test| self.failures.iter().find(|(id, _)| *id == test.id));
        let build_failure = self.failures.iter().find(|(_, failure)| failure.is_build_failure());
        match (test, own_failure, build_failure) {
            (_, Some((_, failure)), _) if !failure.is_build_failure() => {
                TrialOutcome::Failed(failure.signature.clone())
            }
            (Some(test), None, _) if !test.passes.is_empty() => TrialOutcome::Passed,
            _ if self.timed_out => TrialOutcome::TimedOut,
            (_, _, Some((_, failure))) => {
                let text = if failure.trace.is_empty() { &failure.message } else { &failure.trace };
                TrialOutcome::NotRun(format!("the tests do not build:\n{text}"))
            }
            (Some(_), ..) => TrialOutcome::NotRun("it was skipped".to_owned()),
            (None, ..) => TrialOutcome::NotRun(self.trouble.trim_end_matches([':', '\n']).to_owned()),
        }
    }
}
