//! What a failure's neighbours say about it: outages, echoes of a subtest, and shared blame.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::frame::{Frame, Line, by_variant};
use crate::model::text::go_parents;
use crate::model::{Batch, Execution, History, RunId, Status, TestId, VariantId};

const FEWEST_TESTS: usize = 10;
/// How many earlier runs say what is usual.
const MEMORY: usize = 31;
/// What is assumed usual before any run has been seen: the share of tests that fail.
const USUAL_AT_FIRST: f64 = 0.01;
/// A group of tests no larger than this, or than this share of the suite, is flaky and not an outage...
const SMALL_GROUP: f64 = 30.0;
const SMALL_SHARE: f64 = 0.05;
/// ...once most of them have failed together this often.
const HABIT: usize = 4;

type Job = (RunId, VariantId);

/// A run in which unusually many tests began to fail.
#[derive(Clone, Debug)]
pub struct Incident {
    pub run: RunId,
    pub tests: Vec<TestId>,
    /// Later runs showed that these tests just keep flaking together.
    became_habit: bool,
}

pub struct Neighbours {
    /// Oldest first.
    pub incidents: Vec<Incident>,
    /// Failures of a Go parent test that only repeat its subtest's.
    echoes: HashSet<(TestId, Job)>,
    /// By run: how many executions turned it red.
    culprits: Vec<u32>,
}

impl Neighbours {
    pub fn survey(history: &History, frame: &Frame) -> Self {
        let failing: Vec<TestId> = history.test_ids().filter(|&test| history[test].ever_failed()).collect();
        let mut neighbours = Self {
            incidents: Vec::new(),
            echoes: find_echoes(history, &failing),
            culprits: vec![0; history.runs.len()],
        };
        let failures: Vec<_> = failing.par_iter().map(|&test| failures_of(history, frame, test)).collect();

        let mut onsets: BTreeMap<RunId, Vec<TestId>> = BTreeMap::new();
        for (&test, failures) in failing.iter().zip(failures) {
            for (execution, is_onset) in failures {
                if neighbours.is_echo(test, &execution) {
                    continue;
                }
                neighbours.culprits[execution.run.index()] += u32::from(turned_run_red(history, test, &execution));
                if is_onset {
                    onsets.entry(execution.run).or_default().push(test);
                }
            }
        }
        neighbours.incidents = find_incidents(history, frame, onsets);
        neighbours
    }

    /// Drops the incidents that turned out to be none.
    pub fn with_hindsight(mut self) -> Self {
        self.incidents.retain(|incident| !incident.became_habit);
        self
    }

    pub fn incident(&self, run: RunId) -> Option<&Incident> {
        self.incidents.get(self.incidents.binary_search_by_key(&run, |incident| incident.run).ok()?)
    }

    pub fn is_incident(&self, run: RunId) -> bool {
        self.incident(run).is_some()
    }

    pub fn is_echo(&self, test: TestId, execution: &Execution) -> bool {
        self.echoes.contains(&(test, execution.job()))
    }

    /// The share of a red run's cost that each of its failures bears.
    pub fn share_of(&self, run: RunId) -> f64 {
        1.0 / f64::from(self.culprits[run.index()].max(1))
    }
}

/// Whether it ended red, or was red until someone ran the job again.
pub fn turned_run_red(history: &History, test: TestId, execution: &Execution) -> bool {
    let Some(last) = history.attempts_in(test, execution).iter().rfind(|attempt| attempt.status != Status::Skip) else {
        return false;
    };
    execution.red || last.status == Status::Fail
}

/// A test's failed executions, each with whether it was not already failing on the default branch.
fn failures_of(history: &History, frame: &Frame, test: TestId) -> Vec<(Execution, bool)> {
    let mut failures = Vec::new();
    for lane in by_variant(&frame.executions(history, test)) {
        let mut was_red = false;
        for execution in lane.iter() {
            if execution.failed() {
                failures.push((*execution, !was_red));
            }
            if frame.line(execution.run) == Line::Default {
                was_red = !execution.passed();
            }
        }
    }
    failures
}

fn find_incidents(history: &History, frame: &Frame, mut onsets: BTreeMap<RunId, Vec<TestId>>) -> Vec<Incident> {
    // Shares of the suite, because a nightly run may be ten times a pull request's.
    let mut earlier: VecDeque<f64> = VecDeque::new();
    let mut times_together: HashMap<TestId, usize> = HashMap::default();
    let (mut incidents, mut ordinary) = (Vec::new(), (0.0, 0.0));
    for batches in history.batches.chunk_by(|a, b| a.run == b.run) {
        let run = batches[0].run;
        let in_scope =
            batches.chunk_by(|a, b| a.variant == b.variant).filter(|job| frame.in_scope(run, job[0].variant));
        let suite = in_scope.flat_map(first_attempt).map(|batch| batch.attempts as f64).sum::<f64>();
        if suite == 0.0 {
            continue;
        }
        let mut tests = onsets.remove(&run).unwrap_or_default();
        tests.dedup();
        let is_unusual = tests.len() >= FEWEST_TESTS && {
            // The long run allows for a busy day after a quiet weekend.
            let usual = suite
                * median(earlier.iter().copied().chain([USUAL_AT_FIRST])).max(ordinary.0 / f64::max(ordinary.1, 1.0));
            tests.len() as f64 > 2.0 * usual + 4.0 * usual.sqrt()
        };
        earlier.truncate(MEMORY - 1);
        earlier.push_front(tests.len() as f64 / suite);
        if !is_unusual {
            ordinary = (ordinary.0 + tests.len() as f64, ordinary.1 + suite);
            continue;
        }
        let is_small = tests.len() as f64 <= SMALL_GROUP.max(suite * SMALL_SHARE);
        tests.iter().filter(|_| is_small).for_each(|&test| *times_together.entry(test).or_default() += 1);
        let is_habit = is_small && is_habit(&tests, &times_together);
        incidents.extend((!is_habit).then_some((Incident { run, tests, became_habit: false }, is_small)));
    }
    let with_hindsight = |(incident, is_small): (Incident, bool)| Incident {
        became_habit: is_small && is_habit(&incident.tests, &times_together),
        ..incident
    };
    incidents.into_iter().map(with_hindsight).collect()
}

fn is_habit(tests: &[TestId], times_together: &HashMap<TestId, usize>) -> bool {
    2 * tests.iter().filter(|test| times_together.get(test).is_some_and(|&times| times >= HABIT)).count() > tests.len()
}

/// The batches of a job before any re-run.
pub fn first_attempt(job: &[Batch]) -> &[Batch] {
    job.chunk_by(|a, b| a.run_attempt == b.run_attempt).next().unwrap_or_default()
}

/// The lower middle value.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}

fn find_echoes(history: &History, failing: &[TestId]) -> HashSet<(TestId, Job)> {
    let by_id: HashMap<&str, TestId> = failing.iter().map(|&test| (history[test].id.as_str(), test)).collect();
    let mut echoes = HashSet::default();
    for &subtest in failing {
        let id = &history[subtest].id;
        for parent in go_parents(id).filter_map(|parent| by_id.get(parent)) {
            let failures = history[subtest].attempts.iter().filter(|attempt| attempt.failed());
            echoes.extend(failures.map(|attempt| (*parent, history[attempt.batch].job())));
        }
    }
    echoes
}
