//! What a failure's neighbours say about it: outages, echoes of a subtest, and shared blame.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::frame::{Frame, Line, by_variant};
use crate::model::{Execution, History, RunId, Status, TestId, VariantId};

const FEWEST_TESTS: usize = 10;
/// How many earlier runs say what is usual.
const MEMORY: usize = 31;
/// What is assumed usual before any run has been seen: the share of tests that fail.
const USUAL_AT_FIRST: f64 = 0.01;
/// A group of tests no larger than this, or than this share of the suite, is flaky and not an outage...
const SMALL_GROUP: (usize, f64) = (30, 0.05);
/// ...once most of them have failed together this often before.
const HABIT: usize = 3;

type Job = (RunId, VariantId);

/// One variant of a run in which unusually many tests began to fail.
#[derive(Clone, Debug)]
pub struct Incident {
    pub run: RunId,
    pub variant: VariantId,
    pub tests: Vec<TestId>,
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

        let mut onsets: BTreeMap<Job, Vec<TestId>> = BTreeMap::new();
        for (&test, failures) in failing.iter().zip(failures) {
            for (execution, is_onset) in failures {
                if neighbours.is_echo(test, &execution) {
                    continue;
                }
                neighbours.culprits[execution.run.index()] += u32::from(turned_run_red(history, test, &execution));
                if is_onset {
                    onsets.entry((execution.run, execution.variant)).or_default().push(test);
                }
            }
        }
        neighbours.incidents = find_incidents(history, frame, onsets);
        neighbours
    }

    pub fn incident(&self, run: RunId, variant: VariantId) -> Option<&Incident> {
        let index = self.incidents.binary_search_by_key(&(run, variant), |incident| (incident.run, incident.variant));
        index.ok().map(|index| &self.incidents[index])
    }

    pub fn is_echo(&self, test: TestId, execution: &Execution) -> bool {
        self.echoes.contains(&(test, (execution.run, execution.variant)))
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

fn find_incidents(history: &History, frame: &Frame, mut onsets: BTreeMap<Job, Vec<TestId>>) -> Vec<Incident> {
    let mut earlier: Vec<VecDeque<usize>> = vec![VecDeque::new(); history.variants.len()];
    let mut times_together: HashMap<(TestId, VariantId), usize> = HashMap::default();
    let mut incidents = Vec::new();
    for batches in history.batches.chunk_by(|a, b| a.job() == b.job()) {
        let (run, variant) = batches[0].job();
        if !frame.in_scope(run, variant) {
            continue;
        }
        let tests = onsets.remove(&(run, variant)).unwrap_or_default();
        let suite = batches
            .iter()
            .filter(|batch| batch.run_attempt == batches[0].run_attempt)
            .map(|batch| batch.attempts as f64)
            .sum::<f64>();
        let earlier = &mut earlier[variant.index()];
        let is_unusual = tests.len() >= FEWEST_TESTS && {
            let usual = median(earlier.iter().copied().chain([(suite * USUAL_AT_FIRST) as usize])) as f64;
            tests.len() as f64 > 2.0 * usual + 4.0 * usual.sqrt()
        };
        earlier.truncate(MEMORY - 1);
        earlier.push_front(tests.len());
        if !is_unusual {
            continue;
        }
        let is_small = tests.len() <= SMALL_GROUP.0.max((suite * SMALL_GROUP.1) as usize);
        let is_habit = is_small && {
            let count = |&test: &TestId| {
                let times = times_together.entry((test, variant)).or_default();
                *times += 1;
                *times - 1
            };
            median(tests.iter().map(count)) >= HABIT
        };
        if !is_habit {
            incidents.push(Incident { run, variant, tests });
        }
    }
    // The first few times, a group that keeps flaking together looked like an outage.
    let turned_out_habit = |incident: &Incident| {
        median(incident.tests.iter().map(|&test| times_together.get(&(test, incident.variant)).copied().unwrap_or(0)))
            > HABIT
    };
    incidents.retain(|incident| incident.tests.len() > SMALL_GROUP.0 || !turned_out_habit(incident));
    incidents
}

/// The lower middle value.
fn median(values: impl Iterator<Item = usize>) -> usize {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

fn find_echoes(history: &History, failing: &[TestId]) -> HashSet<(TestId, Job)> {
    let by_id: HashMap<&str, TestId> = failing.iter().map(|&test| (history[test].id.as_str(), test)).collect();
    let mut echoes = HashSet::default();
    for &subtest in failing {
        let id = &history[subtest].id;
        for parent in id.match_indices('/').filter_map(|(at, _)| by_id.get(&id[..at])) {
            let failures = history[subtest].attempts.iter().filter(|attempt| attempt.status == Status::Fail);
            echoes.extend(failures.map(|attempt| (*parent, history[attempt.batch].job())));
        }
    }
    echoes
}
