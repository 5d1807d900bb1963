//! Runs a test once under given conditions, and says how it went. Nothing is stored.

mod trial;

use std::path::{Component, Path};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, ensure};

pub(super) use self::trial::describe_build_failure;
pub use self::trial::{Trial, TrialOutcome};
use super::{Desk, Home, Settings};
use crate::failure::MASK;
use crate::hunt::{Ending, Process, Stress};
use crate::ingest::{Placement, Progress, RunFacts, Source};
use crate::model::{Conditions, History, Lane, Plan};
use crate::runner::{RunnerExit, TestCommand, scratch_folder};

/// A test command in one checkout.
pub struct Lab {
    pub command: TestCommand,
    /// The time limit for each process.
    timeout: Duration,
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
        let scratch = scratch_folder()?;
        let invocations = self.command.invocations(plan, scratch.path());
        let stress = is_stressed.then(Stress::start).transpose()?;
        let mut timed_out = false;
        let mut trouble = String::new();
        let mut exits = Vec::new();
        for invocation in &invocations {
            let mut process = Process::start(invocation, scratch.path())?;
            let Some(ending) = process.wait(self.timeout, stop)? else { return Ok(None) };
            timed_out |= ending == Ending::TimedOut;
            let exit = match ending {
                Ending::Exited { code } => code.map(|code| self.command.read_exit(code)),
                Ending::TimedOut => None,
            };
            let reason = match &exit {
                Some(RunnerExit::Broken(reason)) => reason,
                Some(_) => "the runner gave no result for it",
                None => "the runner was killed",
            };
            trouble = format!("{reason}:\n{}", process.output_tail());
            exits.push(exit);
        }
        drop(stress);

        let results = self.command.results(scratch.path())?;
        results.refuse_cached()?;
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
