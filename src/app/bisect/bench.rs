//! Runs the test on any commit, and says what that shows about the commit.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use anyhow::Result;

use crate::app::rerun::{Rerun, Subject};
use crate::app::{RerunOptions, Trial, TrialOutcome};
use crate::bisect::{Observation, Workspace};
use crate::failure::Signature;
use crate::model::Selection;

pub(super) struct Bench<'a> {
    rerun: Rerun<'a>,
    pub workspace: Workspace,
    /// The folder of the checkout in which the test command starts.
    folder: PathBuf,
    subject: &'a Subject,
    /// What a polluter may be called on the commits that lack it. This is `None` until the search meets such a commit.
    stand_ins: Option<Vec<String>>,
    /// The only failure that counts. With `None`, any does.
    signature: Option<Signature>,
    options: &'a RerunOptions<'a>,
    /// The commit that the workspace holds.
    commit: Option<String>,
    /// Why the last run without a result had none.
    pub trouble: String,
}

/// Whether two tests share their file or their name.
fn may_be_renamed(a: &str, b: &str) -> bool {
    a.split("::").next() == b.split("::").next() || a.rsplit("::").next() == b.rsplit("::").next()
}

impl<'a> Bench<'a> {
    pub fn new(
        rerun: Rerun<'a>,
        workspace: Workspace,
        folder: PathBuf,
        subject: &'a Subject,
        signature: Option<Signature>,
        options: &'a RerunOptions<'a>,
    ) -> Self {
        Self {
            rerun,
            workspace,
            folder,
            subject,
            stand_ins: None,
            signature,
            options,
            commit: None,
            trouble: String::new(),
        }
    }

    /// Runs the test once on this commit. Returns `None` if that was stopped.
    pub(super) fn observe(&mut self, commit: &str) -> Option<Observation> {
        let observation = self.try_to_observe(commit).unwrap_or_else(|error| {
            self.trouble = format!("{error:#}");
            Some(Observation::Untestable)
        });
        // Ctrl-C reaches git too, and its failure says nothing about the commit.
        observation.filter(|_| !self.options.stop.load(Ordering::Relaxed))
    }

    /// Runs the test, and returns `None` if that was stopped. A missing polluter may have had another name, so the
    /// tests that are like it run in its place. The commit that renamed it is then not taken for the cause.
    fn run(&mut self) -> Result<Option<Trial>> {
        let Some(trial) = self.rerun.once()? else { return Ok(None) };
        let lacking = Vec::from_iter(self.subject.polluters().into_iter().filter(|id| trial.lacks(id)));
        let Selection::InOrder(planned) = self.rerun.conditions.plan.tests.clone() else { return Ok(Some(trial)) };
        if lacking.is_empty() || trial.outcome(&self.subject.id) != TrialOutcome::Passed {
            return Ok(Some(trial));
        }
        if self.stand_ins.is_none() {
            let Some(suite) = self.run_with(Selection::All)? else { return Ok(None) };
            let ids = suite.history.tests.iter().map(|test| &test.id);
            let is_stand_in =
                |id: &&String| !planned.contains(id) && lacking.iter().any(|polluter| may_be_renamed(polluter, id));
            self.stand_ins = Some(ids.filter(is_stand_in).cloned().collect());
        }
        match self.stand_ins.clone().filter(|ids| !ids.is_empty()) {
            Some(stand_ins) => self.run_with(Selection::InOrder([stand_ins, planned].concat())),
            None => Ok(Some(trial)),
        }
    }

    fn run_with(&mut self, tests: Selection) -> Result<Option<Trial>> {
        let usual = std::mem::replace(&mut self.rerun.conditions.plan.tests, tests);
        let trial = self.rerun.once();
        self.rerun.conditions.plan.tests = usual;
        trial
    }

    fn try_to_observe(&mut self, commit: &str) -> Result<Option<Observation>> {
        if self.commit.take().as_deref() != Some(commit) {
            self.workspace.switch_to(commit)?;
            self.workspace.set_up(&self.folder, self.options.timeout, self.options.stop)?;
        }
        self.commit = Some(commit.to_owned());
        let Some(trial) = self.run()? else { return Ok(None) };
        let (observation, trouble) = match (trial.outcome(&self.subject.id), &self.signature) {
            (TrialOutcome::Passed, _) => return Ok(Some(Observation::Passed)),
            (TrialOutcome::Failed(failure), Some(Signature { key, title }))
                if failure.key != *key && failure.title != *title =>
            {
                let advice = "Pass --any-failure if that is the same fault.";
                (Observation::Unclear, format!("it fails with `{}`, not with `{title}`. {advice}", failure.title))
            }
            (TrialOutcome::Failed(_), _) => return Ok(Some(Observation::Failed)),
            (TrialOutcome::TimedOut, _) => (Observation::Unclear, "it timed out; raise --timeout".to_owned()),
            (TrialOutcome::NotRun(_), _) if trial.lacks(&self.subject.id) => {
                (Observation::Absent, "the command runs no such test".to_owned())
            }
            (TrialOutcome::NotRun(reason), _) if trial.has_build_failure() => (Observation::Untestable, reason),
            (TrialOutcome::NotRun(reason), _) => (Observation::Unclear, reason),
        };
        self.trouble = trouble;
        Ok(Some(observation))
    }
}
