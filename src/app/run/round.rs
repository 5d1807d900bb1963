//! One execution of a plan, and what it left.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::OngoingRun;
use crate::app::{Desk, Home};
use crate::ingest::{Placement, Progress, RunFacts, Source};
use crate::model::{Execution, Rerun};
use crate::runner::{Plan, Results, RunnerExit, scratch_folder};

pub struct Round {
    pub results: Results,
    /// The first code that is not 0, where the plan took several processes.
    pub code: i32,
    pub exit: RunnerExit,
    pub time: Duration,
    pub scratch: TempDir,
}

impl Round {
    /// What is wrong with it that its reports may not show, as clauses.
    pub fn troubles(&self) -> Vec<String> {
        let exit = match &self.exit {
            RunnerExit::Passed | RunnerExit::TestsFailed => None,
            RunnerExit::NoTests => Some("the runner found no test".to_owned()),
            RunnerExit::Broken(reason) => Some(reason.clone()),
        };
        exit.into_iter().chain(self.results.gaps.iter().cloned()).collect()
    }

    pub fn has_report_elsewhere(&self) -> bool {
        self.results.reports.iter().any(|report| !report.starts_with(self.scratch.path()))
    }
}

/// What a round of reruns showed, by id.
#[derive(Default)]
pub struct RoundResults {
    pub ran: BTreeSet<String>,
    /// The tests of which some attempt failed.
    pub failed: BTreeSet<String>,
    /// What [`Round::troubles`] lists, and whatever is wrong with the reports.
    pub troubles: Vec<String>,
    pub time: Duration,
}

impl OngoingRun<'_> {
    /// Runs a plan, and returns `None` if that was interrupted.
    pub(super) fn execute(&mut self, plan: &Plan) -> Result<Option<Round>> {
        let command = &self.request.command;
        let scratch = scratch_folder()?;
        let saved = plan.selects().then(|| command.save_reports(scratch.path())).transpose()?;
        let start = Instant::now();
        let mut code = 0;
        for invocation in command.invocations(plan, scratch.path()) {
            if !self.foreground.is_interrupted() {
                let exit_code = self.foreground.run(&invocation)?;
                code = if code == 0 { exit_code } else { code };
            }
        }
        let results = (!self.foreground.is_interrupted()).then(|| command.results(scratch.path()));
        if let Some(saved) = saved {
            saved.restore().context("cannot put the runner's reports back")?;
        }
        let Some(results) = results.transpose()? else { return Ok(None) };
        Ok(Some(Round { results, code, exit: command.read_exit(code), time: start.elapsed(), scratch }))
    }

    /// Runs some tests again, and adds their reports to the run's if they are whole.
    pub(super) fn rerun(&mut self, plan: &Plan, kind: Rerun, number: usize) -> Result<Option<RoundResults>> {
        let Some(round) = self.execute(plan)? else { return Ok(None) };
        let mut results = self.read_reports(&round.results.reports)?;
        if results.troubles.is_empty() {
            self.folder.keep(&round.results.reports, &kind.folder(number))?;
        }
        results.troubles.extend(round.troubles());
        if round.code != 0 && results.failed.is_empty() && results.troubles.is_empty() {
            results.troubles.push(format!("the runner exited with the code {}, though no test failed", round.code));
        }
        Ok(Some(RoundResults { time: round.time, ..results }))
    }

    pub(super) fn read_reports(&self, reports: &[PathBuf]) -> Result<RoundResults> {
        let desk = Desk::in_memory(Home::Scratch, self.settings.clone())?;
        let sources = Vec::from_iter(reports.iter().cloned().map(Source::Path));
        let flags = RunFacts { run_id: Some("rerun".to_owned()), ..RunFacts::default() };
        let remarks =
            desk.ingest(&sources, &Placement { flags, ..Placement::default() }, &Progress::default())?.remarks;
        let mut results = RoundResults::default();
        results
            .troubles
            .extend(remarks.faults.iter().map(|fault| format!("a report cannot be read: {}", fault.problem)));
        let history = desk.store.history()?;
        for test in history.test_ids() {
            let executions = history.executions(test);
            let id = || history[test].id.clone();
            results.ran.extend((!executions.is_empty()).then(id));
            results.failed.extend(executions.iter().any(Execution::failed).then(id));
        }
        Ok(results)
    }
}
