//! Listing, deleting and pruning runs.

use anyhow::{Context, Result, ensure};

use super::Desk;
use crate::model::{History, Period, Run, RunId, Timestamp};

pub struct RunSummary {
    pub run: Run,
    pub variants: usize,
    pub run_attempts: u32,
    pub attempts: usize,
    pub failed_attempts: usize,
    pub is_pruned: bool,
    /// The start time that the run stated, where that was not believed.
    pub disbelieved_start: Option<Timestamp>,
}

pub(super) fn no_such_run(id: &str) -> String {
    format!("there is no run `{id}`; `flakedesk runs` lists them")
}

/// Summarises each run, oldest first.
fn summaries(history: &History) -> Vec<RunSummary> {
    let blank = |run: RunId| RunSummary {
        run: history[run].clone(),
        disbelieved_start: history.disbelieved_starts.get(&run).copied(),
        variants: 0,
        run_attempts: 0,
        attempts: 0,
        failed_attempts: 0,
        is_pruned: false,
    };
    let mut runs: Vec<RunSummary> = history.run_ids().map(blank).collect();
    for job in history.batches.chunk_by(|a, b| a.job() == b.job()) {
        let summary = &mut runs[job[0].run.index()];
        summary.variants += 1;
        summary.is_pruned = job[0].is_pruned;
        summary.attempts += job.iter().map(|batch| batch.attempts).sum::<usize>();
        summary.run_attempts = job.iter().map(|batch| batch.run_attempt).fold(summary.run_attempts, u32::max);
    }
    let failures = history.tests.iter().flat_map(|test| &test.attempts).filter(|attempt| attempt.failed());
    failures.for_each(|attempt| runs[attempt.run.index()].failed_attempts += 1);
    runs
}

impl Desk {
    pub fn has_runs(&self) -> Result<bool> {
        Ok(self.store.has_runs()?)
    }

    /// Lists the stored runs, oldest first.
    pub fn runs(&self) -> Result<Vec<RunSummary>> {
        Ok(summaries(&self.store.history()?))
    }

    /// Deletes all of the named runs or, if one is unknown, none. Their reports can then be ingested again.
    pub fn delete_runs(&self, ids: &[String]) -> Result<Vec<RunSummary>> {
        self.change_runs(|| {
            let mut runs = self.runs()?;
            for id in ids {
                ensure!(runs.iter().any(|summary| summary.run.run_id == *id), no_such_run(id));
                self.store.delete_run(id)?;
            }
            runs.retain(|summary| ids.contains(&summary.run.run_id));
            Ok(runs)
        })
    }

    /// Lists the runs that are older than `age` and not yet pruned. Age counts from the newest run, or from now if that
    /// run is dated in the future.
    pub fn prunable(&self, age: Period) -> Result<Vec<RunSummary>> {
        let history = self.store.history()?;
        let mut runs = summaries(&history);
        let limit = history.newest().map(|newest| newest.min((self.now)()) - age);
        runs.retain(|summary| !summary.is_pruned && summary.run.started_at.is_some_and(|time| Some(time) < limit));
        Ok(runs)
    }

    pub fn prune(&self, age: Period) -> Result<Vec<RunSummary>> {
        self.change_runs(|| {
            let runs = self.prunable(age)?;
            runs.iter().try_for_each(|summary| self.store.prune_run(&summary.run.run_id))?;
            Ok(runs)
        })
    }

    /// Makes a change that drops results, and then gives the space back. `change` returns the runs that it touched.
    fn change_runs(&self, change: impl FnOnce() -> Result<Vec<RunSummary>>) -> Result<Vec<RunSummary>> {
        let runs = self.store.transact(|| -> Result<Vec<RunSummary>> {
            let runs = change()?;
            self.store.delete_unused_failures()?;
            Ok(runs)
        })?;
        if !runs.is_empty() {
            self.renew_shortcuts()?;
            self.store.compact().context("the runs were changed, but the file could not be made smaller")?;
        }
        Ok(runs)
    }
}
