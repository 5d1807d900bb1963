//! Runs a hunt, and files each run as an experiment as soon as it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use serde_json::json;

use super::{Desk, Home};
use crate::analysis::Experiment;
use crate::failure::mask_secrets;
use crate::hunt::{Axis, Checkout, Config, Ending, Job, Matrix, Schedule, Suite, is_unchanged, run_all};
use crate::ingest::{Placement, Progress, RunFacts, Source};
use crate::model::text::{GO_PACKAGE, own_name};
use crate::model::{Dimensions, History, Timestamp, knob};

/// With its first jobs all in vain, the rest would be too.
const MOST_IN_VAIN: usize = 3;

const JOB_ITSELF: &str = "(the run itself)";
const WHERE_TO_WRITE: &str = "A command writes its report to $FLAKEDESK_REPORT, to {report} or to standard output; --report names another place.";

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
    /// One for each part of each suite. It fails where a job hung, crashed or left no result.
    pub jobs: Vec<Experiment>,
    pub commit: Option<String>,
    pub was_interrupted: bool,
}

struct Ticket<'a> {
    suite: &'a dyn Suite,
    part: usize,
    config: Config,
    hunt: String,
    run: usize,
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
                // Two suites may hold one test under other conditions, so each is a hunt of its own.
                let hunt = if number == 0 { id.to_owned() } else { format!("{id}.{}", number + 1) };
                for (part, name) in parts.iter().enumerate() {
                    let keys =
                        quarry.resources.iter().cloned().chain((!quarry.may_overlap).then(|| name.clone())).collect();
                    tickets.push((
                        run,
                        (
                            keys,
                            Ticket {
                                suite: &*quarry.suite,
                                part,
                                config: config.clone(),
                                hunt: hunt.clone(),
                                run: run + 1,
                            },
                        ),
                    ));
                }
            }
        }
        tickets.sort_by_key(|(run, _)| *run);
        tickets.into_iter().map(|(_, ticket)| ticket).collect()
    }
}

struct Filing<'a> {
    /// This hunt's own results.
    own: &'a Desk,
    history: &'a Desk,
    checkout: Checkout,
    verifying: Option<&'a str>,
    newest_batch: u32,
}

/// What one job left.
struct Filed {
    attempts: usize,
    failed: Vec<String>,
}

impl Filing<'_> {
    fn placement(&mut self, Ticket { suite, part, config, hunt, run }: &Ticket) -> Placement {
        self.checkout.commit.take_if(|commit| !suite.is_prebuilt() && !is_unchanged(commit));
        let own = [
            (knob::HUNT, hunt.clone()),
            (knob::REPRO, suite.repro(*part, config)),
            (knob::ARGUMENTS, json!(suite.arguments()).to_string()),
        ];
        let own = own.into_iter().chain(self.verifying.map(|test| (knob::VERIFIES, test.to_owned())));
        let mut dimensions = config.dimensions();
        dimensions.extend(own.map(|(key, value)| (key.to_owned(), value)));
        for (key, value) in &mut dimensions {
            // The key is what shows that a value is a secret.
            *value =
                mask_secrets(&format!("{key}={value}")).split_once('=').map_or("", |(_, masked)| masked).to_owned();
        }
        let (Checkout { commit: commit_sha, branch }, run_id) = (self.checkout.clone(), Some(format!("{hunt}-{run}")));
        let flags = RunFacts {
            run_id,
            commit_sha,
            branch,
            started_at: Some(Timestamp::now()),
            dimensions,
            experiment: true,
            ..RunFacts::default()
        };
        // The scratch folder's name says nothing about the run.
        Placement { flags, layout: "*".parse().ok(), ci: None }
    }

    fn file(&mut self, job: &Job<Ticket>, ending: Ending) -> Result<Filed> {
        let (Ticket { suite, part, .. }, placement, quietly) =
            (&job.ticket, self.placement(&job.ticket), Progress::default());
        let sources: Vec<Source> = suite.reports(*part, job.scratch()).into_iter().map(Source::Path).collect();
        let attempts = self.own.ingest(&sources, &placement, &quietly)?.attempts;
        let (failures, _) = self.own.store.failures_after(self.newest_batch)?;
        if let Some((_, failure)) = failures.iter().find(|(_, failure)| failure.is_build_failure()) {
            bail!(
                "the tests do not build:\n{}",
                if failure.trace.is_empty() { &failure.message } else { &failure.trace }
            );
        }
        self.history.ingest(&sources, &placement, &quietly)?;

        // A hang or a crash may depend on a knob just as a test does, so the job is judged as one.
        let failed: Vec<String> =
            failures.into_iter().map(|(test, _)| test).filter(|test| own_name(test) != GO_PACKAGE).collect();
        let trouble = match ending {
            Ending::TimedOut => Some("It timed out"),
            _ if attempts == 0 => Some("It left no readable result"),
            Ending::Exited { succeeded: false } if failed.is_empty() => Some("It failed, though no test did"),
            Ending::Exited { .. } => None,
        };
        let (test_id, trace) = (format!("{} {JOB_ITSELF}", suite.parts()[*part]), trouble.map(|_| job.last_words()));
        let row = json!({ "test_id": test_id, "passed": trouble.is_none(), "message": trouble, "trace": trace });
        self.own.ingest(&[Source::memory("job", row.to_string().into_bytes())], &placement, &quietly)?;
        self.newest_batch = self.own.store.failures_after(u32::MAX)?.1;
        Ok(Filed { attempts, failed })
    }
}

impl Desk {
    /// `progress` is told how many jobs have ended, of how many.
    pub fn hunt(&self, hunt: &Hunt, progress: impl Fn(usize, usize)) -> Result<Hunted> {
        let own = Self::in_memory(Home::Demo, self.settings.clone())?;
        let tickets = hunt.tickets(&format!("hunt-{}", Timestamp::now().to_string().replace(['-', ':', '.', 'Z'], "")));
        let verifying = hunt.verifying.map(|(_, test)| test);
        let (jobs, mut filing) = (
            tickets.len(),
            Filing { own: &own, history: self, checkout: Checkout::here(), verifying, newest_batch: 0 },
        );
        let patience = MOST_IN_VAIN * hunt.quarries.iter().map(|quarry| quarry.suite.parts().len()).sum::<usize>();
        let (mut ended, mut attempts, mut complaint) = (0, 0, "no run ended".to_owned());
        progress(0, jobs);

        let invoke =
            |ticket: &Ticket, scratch: &std::path::Path| ticket.suite.invocation(ticket.part, &ticket.config, scratch);
        run_all(Schedule::new(tickets, hunt.jobs), hunt.timeout, hunt.stop, invoke, |job, ending| {
            let filed = filing.file(job, ending)?;
            (ended, attempts) = (ended + 1, attempts + filed.attempts);
            complaint = match ending {
                _ if attempts > 0 => String::new(),
                Ending::TimedOut => "no run ended in time; raise --timeout".to_owned(),
                Ending::Exited { .. } => format!("no run left any test result. {WHERE_TO_WRITE}\n{}", job.last_words()),
            };
            progress(ended, jobs);
            Ok(!filed.failed.iter().any(|test| Some(test.as_str()) == verifying) && (attempts > 0 || ended < patience))
        })?;
        ensure!(attempts > 0, "{}", complaint.trim_end());

        let history = own.history()?;
        let ran = history
            .test_ids()
            .filter(|&test| own_name(&history[test].id) != GO_PACKAGE)
            .flat_map(|test| Experiment::all(&history, test));
        let (jobs, tests): (Vec<_>, Vec<_>) = ran.partition(|hunt| history[hunt.test].id.ends_with(JOB_ITSELF));
        ensure!(!tests.is_empty() || jobs.iter().any(|own| own.rate.hits > 0), "every test was skipped");
        Ok(Hunted {
            history,
            tests,
            jobs,
            commit: filing.checkout.commit,
            was_interrupted: hunt.stop.load(Ordering::Relaxed),
        })
    }
}
