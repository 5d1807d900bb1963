//! Runs a hunt, and files each run as an experiment as soon as it ends.

mod filing;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};

use self::filing::Filing;
use super::{Desk, Home};
use crate::analysis::Experiment;
use crate::hunt::{Axis, Config, Ending, Matrix, Schedule, Suite, run_all};
use crate::model::{Dimensions, History, Timestamp};

/// A hunt ends once each part has had this many jobs and none of them has left a result.
const MOST_JOBS_WITH_NO_RESULT: usize = 3;

/// A hunt with knobs takes at least this many runs, so that each side of a knob has enough to show a dependence.
const RUNS_WITH_KNOBS: usize = 48;
const RUNS_WITHOUT_KNOBS: usize = 5;

/// A job is judged like a test, whose id ends with this.
const JOB_ITSELF: &str = "(the run itself)";
const WHERE_TO_WRITE: &str = "A command writes its report to $FLAKEDESK_REPORT, to {report} or to standard output; \
    --report names another place.";

pub struct HuntTarget {
    pub suite: Box<dyn Suite>,
    /// Knobs to vary beside the suite's own.
    pub axes: Vec<Axis>,
    /// What its jobs cannot share with any other job.
    pub resources: Vec<String>,
    /// Whether two runs of one part may go at once. If they share a port, that would look like flakiness.
    pub may_overlap: bool,
}

pub struct Hunt<'a> {
    pub hunt_targets: Vec<HuntTarget>,
    /// How many runs each suite gets. By default it is enough to show a dependence.
    pub runs: Option<usize>,
    pub jobs: usize,
    pub timeout: Duration,
    pub seed: u64,
    /// For a verification: the configuration to repeat, and the test at whose first failure the hunt stops.
    pub verifying: Option<(&'a Dimensions, &'a str)>,
    pub stop: &'a AtomicBool,
}

pub struct Hunted {
    /// The results of this hunt alone.
    pub history: Arc<History>,
    /// How each test that ran fared.
    pub tests: Vec<Experiment>,
    /// How each part of each suite fared. A job fails where it hung, crashed or left no result.
    pub jobs: Vec<Experiment>,
    pub commit: Option<String>,
    pub was_interrupted: bool,
}

/// One job: a run of one part of a suite.
struct Ticket<'a> {
    suite: &'a dyn Suite,
    part: usize,
    config: Config,
    hunt: String,
    run: usize,
}

impl HuntTarget {
    pub(super) fn matrix(&self, seed: u64) -> Matrix {
        Matrix { axes: [self.suite.axes(), self.axes.clone()].concat(), seed }
    }
}

/// Rounds the runs up, so that every combination of the knobs gets the same number.
fn usual_runs(cells: usize) -> usize {
    if cells == 1 { RUNS_WITHOUT_KNOBS } else { RUNS_WITH_KNOBS.next_multiple_of(cells) }
}

impl Hunt<'_> {
    /// Lists the jobs round by round, each with the resources that it needs for itself.
    fn tickets(&self, id: &str) -> Vec<(Vec<String>, Ticket<'_>)> {
        let mut tickets = Vec::new();
        for (number, target) in self.hunt_targets.iter().enumerate() {
            let matrix = target.matrix(self.seed);
            let parts = target.suite.parts();
            for run in 0..self.runs.unwrap_or(usual_runs(matrix.cells())) {
                let config =
                    self.verifying.map_or_else(|| matrix.deal(run), |(earlier, _)| matrix.repeat(earlier, run));
                // Two suites may hold one test under other conditions, so each is a hunt of its own.
                let hunt = if number == 0 { id.to_owned() } else { format!("{id}.{}", number + 1) };
                for (part, name) in parts.iter().enumerate() {
                    let mut resources = target.resources.clone();
                    resources.extend((!target.may_overlap).then(|| name.clone()));
                    let suite = &*target.suite;
                    let config = config.clone();
                    let hunt = hunt.clone();
                    tickets.push((resources, Ticket { suite, part, config, hunt, run: run + 1 }));
                }
            }
        }
        tickets.sort_by_key(|(_, ticket)| ticket.run);
        tickets
    }
}

impl Desk {
    /// `progress` is told how many jobs have ended, of how many.
    pub fn hunt(&self, hunt: &Hunt, progress: impl Fn(usize, usize)) -> Result<Hunted> {
        let of_hunt = Self::in_memory(Home::Scratch, self.settings.clone())?;
        let tickets = hunt.tickets(&format!("hunt-{}", Timestamp::now().to_string().replace(['-', ':', '.', 'Z'], "")));
        let verifying = hunt.verifying.map(|(_, test)| test);
        let jobs = tickets.len();
        let mut filing = Filing::new(&of_hunt, self, verifying);
        let parts: usize = hunt.hunt_targets.iter().map(|target| target.suite.parts().len()).sum();
        let mut ended = 0;
        let mut attempts = 0;
        let mut complaint = "no run ended".to_owned();
        progress(0, jobs);

        let invoke =
            |ticket: &Ticket, scratch: &std::path::Path| ticket.suite.invocation(ticket.part, &ticket.config, scratch);
        run_all(Schedule::new(tickets, hunt.jobs), hunt.timeout, hunt.stop, invoke, |job, ending| {
            let filed = filing.file(job, ending)?;
            ended += 1;
            attempts += filed.attempts;
            complaint = match ending {
                _ if attempts > 0 => String::new(),
                Ending::TimedOut => "no run ended in time; raise --timeout".to_owned(),
                Ending::Exited { .. } => {
                    format!("no run left any test result. {WHERE_TO_WRITE}\n{}", job.process.output_tail())
                }
            };
            progress(ended, jobs);
            let is_fix_refuted = filed.failed.iter().any(|test| Some(test.as_str()) == verifying);
            let is_hopeless = attempts == 0 && ended >= MOST_JOBS_WITH_NO_RESULT * parts;
            Ok(!is_fix_refuted && !is_hopeless)
        })?;
        ensure!(attempts > 0, "{}", complaint.trim_end());

        let history = of_hunt.history()?;
        let ran = history
            .test_ids()
            .filter(|&test| !history[test].is_go_package())
            .flat_map(|test| Experiment::all(&history, test));
        let (jobs, tests): (Vec<_>, Vec<_>) = ran.partition(|hunt| history[hunt.test].id.ends_with(JOB_ITSELF));
        ensure!(!tests.is_empty() || jobs.iter().any(|job| job.rate.hits > 0), "every test was skipped");
        Ok(Hunted {
            history,
            tests,
            jobs,
            commit: filing.checkout.commit,
            was_interrupted: hunt.stop.load(Ordering::Relaxed),
        })
    }
}
