//! What a failure's neighbours say about it: outages, failures that repeat a subtest's, and shared blame.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::account::Crowd;
use super::ledger::signatures_in;
use super::scoped_runs::{Line, ScopedRuns};
use crate::model::{Attempt, Batch, Execution, History, RunId, SignatureId, Status, TestId, VariantId};

/// Fewer tests than this are never a crowd.
const FEWEST_TESTS: usize = 10;
/// How many earlier runs say what is usual.
const REMEMBERED_RUNS: usize = 31;
/// The share of tests that is assumed to begin failing in a run, before any run has been seen.
const USUAL_AT_FIRST: f64 = 0.01;
/// A crowd has this many times the usual number of failures, and [`DEVIATIONS`] more.
const TIMES_USUAL: f64 = 2.0;
/// The margin, in standard deviations, that keeps chance from making a crowd.
const DEVIATIONS: f64 = 4.0;
/// A crowd no larger than this, or than this share of the suite, may be a group that flakes together.
const SMALL_GROUP: f64 = 30.0;
const SMALL_SHARE: f64 = 0.05;

pub struct Neighbours {
    /// For each run, the tests that failed in it and were not already failing on the default branch.
    new_failures: Vec<Vec<TestId>>,
    /// How many of a run's new failures had each signature.
    by_signature: HashMap<(RunId, SignatureId), usize>,
    crowds: BTreeMap<RunId, Crowd>,
    /// The executions of Go parent tests in which a subtest failed.
    failed_parents: HashSet<(TestId, RunId, VariantId)>,
    /// For each run, how many executions turned it red.
    culprits: Vec<u32>,
}

/// How things stood just before a run. That is all that a survey from there on needs of the runs before it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Backdrop {
    pub run: RunId,
    usual: UsualShare,
    red_on_default: BTreeSet<(TestId, VariantId)>,
}

impl Backdrop {
    /// The backdrop of a later run. `neighbours` must have been surveyed from this one.
    pub fn moved_to(&self, run: RunId, history: &History, scoped: &ScopedRuns, neighbours: &Neighbours) -> Self {
        let between = self.run..run;
        let mut moved = Self { run, usual: self.usual.clone(), red_on_default: BTreeSet::new() };
        find_crowds(history, scoped, &neighbours.new_failures, between.clone(), &mut moved.usual);
        for test in history.test_ids().filter(|&test| history[test].ever_failed()) {
            let mut red = self.red_variants(history, test);
            for execution in scoped.executions_during(history, test, between.clone()) {
                red.note(scoped, &execution);
            }
            let variants = (0..red.0.len()).filter(|&variant| red.0[variant]);
            moved.red_on_default.extend(variants.map(|variant| (test, VariantId::new(variant))));
        }
        moved
    }

    fn red_variants(&self, history: &History, test: TestId) -> RedOnDefault {
        let mut red = vec![false; history.variants.len()];
        for (_, variant) in self.red_on_default.range((test, VariantId::new(0))..(test, VariantId::END)) {
            red[variant.index()] = true;
        }
        RedOnDefault(red)
    }
}

/// For each variant, whether one test has failed on the default branch and not passed there since.
struct RedOnDefault(Vec<bool>);

impl RedOnDefault {
    fn note(&mut self, scoped: &ScopedRuns, execution: &Execution) {
        if scoped.line(execution.run) == Line::Default {
            self.0[execution.variant.index()] = !execution.passed();
        }
    }
}

impl Neighbours {
    /// Surveys the runs from the backdrop's up to `end`.
    ///
    /// It must keep to one thread. Others may be waiting for its result, and rayon would hand it their tasks.
    pub fn survey(history: &History, scoped: &ScopedRuns, backdrop: &Backdrop, end: RunId) -> Self {
        let runs = backdrop.run..end;
        let has_failed = |&test: &TestId| history.attempts_during(test, runs.clone()).iter().any(Attempt::failed);
        let failing: Vec<TestId> = history.test_ids().filter(has_failed).collect();
        let mut neighbours = Self {
            new_failures: vec![Vec::new(); history.runs.len()],
            by_signature: HashMap::default(),
            crowds: BTreeMap::new(),
            failed_parents: find_failed_parents(history, &failing, runs.clone()),
            culprits: vec![0; history.runs.len()],
        };
        for test in failing {
            neighbours.add_failures(history, test, failures_of(history, scoped, test, backdrop, end));
        }
        neighbours.crowds = find_crowds(history, scoped, &neighbours.new_failures, runs, &mut backdrop.usual.clone());
        neighbours
    }

    fn add_failures(&mut self, history: &History, test: TestId, failures: Vec<(Execution, bool)>) {
        // A test counts once in a run, however many variants it fails in.
        let mut ways = Vec::new();
        for (execution, is_new) in failures {
            if self.repeats_subtest(test, &execution) {
                continue;
            }
            self.culprits[execution.run.index()] += u32::from(turned_run_red(history, test, &execution));
            if is_new {
                let tests = &mut self.new_failures[execution.run.index()];
                if tests.last() != Some(&test) {
                    tests.push(test);
                }
                ways.extend(signatures_in(history, test, &execution).into_iter().map(|way| (execution.run, way)));
            }
        }
        ways.sort();
        ways.dedup();
        for way in ways {
            *self.by_signature.entry(way).or_default() += 1;
        }
    }

    pub fn crowd(&self, run: RunId) -> Crowd {
        self.crowds.get(&run).copied().unwrap_or(Crowd::None)
    }

    /// The tests that began to fail in a run.
    pub fn new_failures(&self, run: RunId) -> &[TestId] {
        &self.new_failures[run.index()]
    }

    /// How many tests began to fail in a run with one of `signatures`.
    pub fn tests_alike(&self, run: RunId, signatures: &[SignatureId]) -> usize {
        let counts = signatures.iter().filter_map(|&signature| self.by_signature.get(&(run, signature)));
        counts.copied().max().unwrap_or(0)
    }

    pub fn repeats_subtest(&self, test: TestId, execution: &Execution) -> bool {
        self.failed_parents.contains(&(test, execution.run, execution.variant))
    }

    /// The share of a red run's cost that each of its failures bears.
    pub fn share_of(&self, run: RunId) -> f64 {
        1.0 / f64::from(self.culprits[run.index()].max(1))
    }
}

/// Whether the execution ended red, or was red until someone ran the job again.
pub fn turned_run_red(history: &History, test: TestId, execution: &Execution) -> bool {
    let Some(last) = history.attempts_before_rerun(test, execution).rfind(|attempt| attempt.status != Status::Skip)
    else {
        return false;
    };
    execution.red || last.status == Status::Fail
}

/// The batches of a job before any re-run.
pub fn first_attempt(job: &[Batch]) -> &[Batch] {
    job.chunk_by(|a, b| a.run_attempt == b.run_attempt).next().unwrap_or_default()
}

/// A test's failed executions, each with whether the test was not already failing on the default branch.
fn failures_of(
    history: &History,
    scoped: &ScopedRuns,
    test: TestId,
    backdrop: &Backdrop,
    end: RunId,
) -> Vec<(Execution, bool)> {
    let attempts = history.attempts_during(test, backdrop.run..end);
    let Some((first, last)) = attempts.first().zip(attempts.last()) else { return Vec::new() };
    let mut red = backdrop.red_variants(history, test);
    // Passes before the first failure matter only where they end a streak.
    let start = if red.0.contains(&true) { backdrop.run } else { first.run };
    let mut failures = Vec::new();
    for execution in scoped.executions_during(history, test, start..last.run.next()) {
        if execution.failed() {
            failures.push((execution, !red.0[execution.variant.index()]));
        }
        red.note(scoped, &execution);
    }
    failures
}

/// `usual` is what was usual before these runs, and learns from them.
fn find_crowds(
    history: &History,
    scoped: &ScopedRuns,
    new_failures: &[Vec<TestId>],
    runs: Range<RunId>,
    usual: &mut UsualShare,
) -> BTreeMap<RunId, Crowd> {
    let mut crowds = BTreeMap::new();
    let Range { start, end } = history.batches_during(runs);
    for batches in history.batches[start.index()..end.index()].chunk_by(|a, b| a.run == b.run) {
        let run = batches[0].run;
        let jobs = batches.chunk_by(|a, b| a.variant == b.variant).filter(|job| scoped.in_scope(run, job[0].variant));
        let suite: f64 = jobs.flat_map(first_attempt).map(|batch| batch.attempts as f64).sum();
        if suite == 0.0 {
            continue;
        }
        let failing = new_failures[run.index()].len();
        let is_crowd = failing >= FEWEST_TESTS && usual.is_exceeded(failing as f64, suite);
        usual.record(failing as f64, suite, is_crowd);
        if is_crowd {
            let is_small = failing as f64 <= SMALL_GROUP.max(suite * SMALL_SHARE);
            crowds.insert(run, if is_small { Crowd::Small } else { Crowd::Large });
        }
    }
    crowds
}

/// The share of the suite that usually begins to fail in a run. It is a share, because a nightly run may be ten
/// times the size of a pull request's.
#[derive(Clone, Default, Serialize, Deserialize)]
struct UsualShare {
    /// The shares of the latest runs, newest first.
    recent: VecDeque<f64>,
    /// The totals of all runs without a crowd, which allow for a busy day after a quiet weekend.
    failing: f64,
    tests: f64,
}

impl UsualShare {
    fn is_exceeded(&self, failing: f64, suite: f64) -> bool {
        let mut recent: Vec<f64> = self.recent.iter().copied().chain([USUAL_AT_FIRST]).collect();
        let middle = (recent.len() - 1) / 2;
        let (_, &mut median, _) = recent.select_nth_unstable_by(middle, f64::total_cmp);
        let overall = self.failing / self.tests.max(1.0);
        let usual = suite * median.max(overall);
        failing > TIMES_USUAL * usual + DEVIATIONS * usual.sqrt()
    }

    fn record(&mut self, failing: f64, suite: f64, is_crowd: bool) {
        self.recent.truncate(REMEMBERED_RUNS - 1);
        self.recent.push_front(failing / suite);
        if !is_crowd {
            self.failing += failing;
            self.tests += suite;
        }
    }
}

fn find_failed_parents(
    history: &History,
    failing: &[TestId],
    runs: Range<RunId>,
) -> HashSet<(TestId, RunId, VariantId)> {
    let by_id: HashMap<&str, TestId> = failing.iter().map(|&test| (history[test].id.as_str(), test)).collect();
    let mut failed_parents = HashSet::default();
    for &subtest in failing {
        for &parent in history[subtest].go_parents().filter_map(|parent| by_id.get(parent)) {
            let failures = history.attempts_during(subtest, runs.clone()).iter().filter(|attempt| attempt.failed());
            let batches = failures.map(|attempt| &history[attempt.batch]);
            failed_parents.extend(batches.map(|batch| (parent, batch.run, batch.variant)));
        }
    }
    failed_parents
}
