//! Runs a hunt, and files each run as an experiment as soon as it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{Desk, Home};
use crate::analysis::Experiment;
use crate::failure::mask_secrets;
use crate::hunt::{Axis, Checkout, Config, Ending, Job, Matrix, Schedule, Suite, is_unchanged, run_all};
use crate::ingest::{Placement, Progress, RunFacts, Source};
use crate::model::{Dimensions, History, Timestamp, knob};

/// With its first jobs all in vain, the rest would be too.
const MOST_IN_VAIN: usize = 3;

pub struct Quarry {
    pub suite: Box<dyn Suite>,
    /// Beside the suite's own.
    pub axes: Vec<Axis>,
    /// What its jobs cannot share with any other job.
    pub resources: Vec<String>,
    /// Whether two runs of one part may go at once. If they share a port, that would look like flakiness.
    pub may_overlap: bool,
}

pub struct Hunt<'a> {
    pub quarries: Vec<Quarry>,
    /// By default, enough to resolve a dependence.
    pub runs: Option<usize>,
    pub jobs: usize,
    pub timeout: Duration,
    pub seed: u64,
    /// Repeats this configuration, and stops at the first failure of this test.
    pub verifying: Option<(&'a Dimensions, &'a str)>,
    pub stop: &'a AtomicBool,
}

pub struct Hunted {
    /// Of this hunt alone.
    pub history: Arc<History>,
    /// One for each test that ran.
    pub tests: Vec<Experiment>,
    pub commit: Option<String>,
    pub timed_out: usize,
    /// Jobs that ended and left no result.
    pub in_vain: usize,
    pub was_interrupted: bool,
}

struct Ticket<'a> {
    suite: &'a dyn Suite,
    part: usize,
    config: Config,
    run_id: String,
}

impl Quarry {
    fn matrix(&self, seed: u64) -> Matrix {
        Matrix { axes: [self.suite.axes(), self.axes.clone()].concat(), seed }
    }
}

/// Enough for every arm to resolve a common dependence, in whole rounds.
fn usual_runs(cells: usize) -> usize {
    if cells == 1 { 5 } else { 48_usize.next_multiple_of(cells) }
}

impl Hunt<'_> {
    /// Each job with its keys, round by round.
    fn tickets(&self, id: &str) -> Vec<(Vec<String>, Ticket<'_>)> {
        let mut tickets = Vec::new();
        for (number, quarry) in self.quarries.iter().enumerate() {
            let (matrix, parts) = (quarry.matrix(self.seed), quarry.suite.parts());
            for run in 0..self.runs.unwrap_or(usual_runs(matrix.cells())) {
                let config =
                    self.verifying.map_or_else(|| matrix.deal(run), |(earlier, _)| matrix.repeat(earlier, run));
                let run_id =
                    if number == 0 { format!("{id}-{}", run + 1) } else { format!("{id}-{}.{}", run + 1, number + 1) };
                for (part, name) in parts.iter().enumerate() {
                    let keys =
                        quarry.resources.iter().cloned().chain((!quarry.may_overlap).then(|| name.clone())).collect();
                    tickets.push((
                        run,
                        (keys, Ticket { suite: &*quarry.suite, part, config: config.clone(), run_id: run_id.clone() }),
                    ));
                }
            }
        }
        tickets.sort_by_key(|(run, _)| *run);
        tickets.into_iter().map(|(_, ticket)| ticket).collect()
    }
}

struct Filing<'a> {
    id: String,
    /// This hunt's own results, and the history.
    desks: [&'a Desk; 2],
    checkout: Checkout,
}

impl Filing<'_> {
    /// Returns how many attempts the job left, and how many of them failed.
    fn file(&mut self, job: &Job<Ticket>) -> Result<(usize, usize)> {
        let Ticket { suite, part, config, run_id } = &job.ticket;
        self.checkout.commit.take_if(|commit| !suite.is_prebuilt() && !is_unchanged(commit));
        let mut dimensions = config.dimensions();
        dimensions.extend(
            [(knob::HUNT, self.id.clone()), (knob::REPRO, suite.repro(*part, config))]
                .map(|(key, value)| (key.to_owned(), value)),
        );
        for (key, value) in &mut dimensions {
            // The key is what shows that a value is a secret.
            *value =
                mask_secrets(&format!("{key}={value}")).split_once('=').map_or("", |(_, masked)| masked).to_owned();
        }
        let Checkout { commit: commit_sha, branch } = self.checkout.clone();
        let flags = RunFacts {
            run_id: Some(run_id.clone()),
            commit_sha,
            branch,
            started_at: Some(Timestamp::now()),
            dimensions,
            experiment: true,
            ..RunFacts::default()
        };
        // The scratch folder's name says nothing about the run.
        let placement = Placement { flags, layout: "*".parse().ok(), ci: None };
        let sources: Vec<Source> = suite.reports(job.scratch()).into_iter().map(Source::Path).collect();
        let done = self.desks[0].ingest(&sources, &placement, &Progress::default())?;
        if done.failed_attempts > 0
            && let Some(message) = self.desks[0].build_failure()?
        {
            bail!("the tests do not build:\n{message}");
        }
        self.desks[1].ingest(&sources, &placement, &Progress::default())?;
        Ok((done.attempts, done.failed_attempts))
    }
}

impl Desk {
    /// `progress` is told how many jobs have ended, of how many.
    pub fn hunt(&self, hunt: &Hunt, progress: impl Fn(usize, usize)) -> Result<Hunted> {
        let own = Self::in_memory(Home::Demo, self.settings.clone())?;
        let id = format!("hunt-{}", Timestamp::now().to_string().replace(['-', ':', '.', 'Z'], ""));
        let tickets = hunt.tickets(&id);
        let (jobs, mut filing) = (tickets.len(), Filing { id, desks: [&own, self], checkout: Checkout::here() });
        let (mut ended, mut in_vain, mut timed_out, mut last_words) = (0, 0, 0, String::new());
        progress(0, jobs);

        let invoke =
            |ticket: &Ticket, scratch: &std::path::Path| ticket.suite.invocation(ticket.part, &ticket.config, scratch);
        run_all(Schedule::new(tickets, hunt.jobs), hunt.timeout, hunt.stop, invoke, |job, ending| {
            let (attempts, failed) = filing.file(job)?;
            (ended, timed_out) = (ended + 1, timed_out + usize::from(ending == Ending::TimedOut));
            if attempts == 0 && ending != Ending::TimedOut {
                (in_vain, last_words) = (in_vain + 1, job.last_words());
            }
            progress(ended, jobs);
            let has_failed = |test: &str| {
                own.store
                    .history_with_passes(|_| false)
                    .is_ok_and(|history| history.tests.iter().any(|own| own.id == test && own.ever_failed()))
            };
            let is_settled = failed > 0 && hunt.verifying.is_some_and(|(_, test)| has_failed(test));
            Ok(!is_settled
                && (in_vain < ended
                    || in_vain
                        < MOST_IN_VAIN * hunt.quarries.iter().map(|quarry| quarry.suite.parts().len()).sum::<usize>()))
        })?;

        let history = own.history()?;
        let tests: Vec<Experiment> = history.test_ids().flat_map(|test| Experiment::all(&history, test)).collect();
        ensure!(
            !tests.is_empty() || in_vain == 0,
            "no run left any test result. A command writes its report to $FLAKEDESK_REPORT, to {{report}} or to standard output; --report names another place. It said:\n{last_words}"
        );
        ensure!(!tests.is_empty() || timed_out == 0, "no run ended in time; raise --timeout");
        ensure!(!tests.is_empty(), "no test ran to its end");
        Ok(Hunted {
            history,
            tests,
            commit: filing.checkout.commit,
            timed_out,
            in_vain,
            was_interrupted: hunt.stop.load(Ordering::Relaxed),
        })
    }

    fn build_failure(&self) -> Result<Option<String>> {
        let failures = self.store.newest_failures()?;
        Ok(failures
            .into_iter()
            .find(|failure| failure.is_build_failure())
            .map(|failure| if failure.trace.is_empty() { failure.message } else { failure.trace }))
    }
}
