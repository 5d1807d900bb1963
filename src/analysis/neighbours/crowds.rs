//! Finds the runs in which far more tests began to fail than is usual.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::first_attempt;
use crate::analysis::account::Crowd;
use crate::analysis::scoped_runs::ScopedRuns;
use crate::model::{History, RunId, TestId};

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

/// `usual` is what was usual before these runs, and learns from them.
pub fn find_crowds(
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
pub struct UsualShare {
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
