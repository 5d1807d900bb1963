//! What the account keeps for each variant.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::false_retries::InferredRetries;
use super::forgetting::ForgottenFailures;
use super::unproven::Unproven;
use super::{Episode, Failure, LONG_STREAK, Place};
use crate::analysis::scoped_runs::{BranchId, Line};
use crate::model::{Rate, RunId};

/// How rarely a flaky test may be taken for a regression at any one moment.
pub const FALSE_REGRESSION: f64 = 0.005;
/// Flakes come in bursts, so the stretch that holds this many of the newest clean runs has a rate of its own.
const LATELY: usize = 25;
/// This many of a variant's newest runs are enough to see how often it runs.
pub const TELLING_RUNS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VariantRecord {
    pub last_run: Option<RunId>,
    /// The last run that passed on the default branch.
    pub last_good: Option<RunId>,
    /// How many runs had no failed attempt, on any branch.
    pub clean_runs: usize,
    /// How many runs had no failed attempt on the default branch.
    pub clean_default_runs: usize,
    /// How many runs the test passed in, if only on a retry.
    pub passed_runs: usize,
    pub failed_runs: usize,
    /// The newest [`TELLING_RUNS`] runs in which the test failed, oldest first.
    pub latest_failures: VecDeque<RunId>,
    /// The runs in which the test failed only because a subtest did. They are no evidence about this test.
    pub subtest_runs: Vec<RunId>,

    /// For each branch, the episode that is going on, as an index into the account's list.
    pub(super) open: BTreeMap<BranchId, usize>,
    pub(super) open_on_default: Option<usize>,
    pub(super) unproven: Unproven,
    /// How many runs in a row have failed alike, whatever their branches, and the last of those failures.
    pub(super) unbroken: Option<(usize, Failure)>,

    /// The episodes of the newest runs in a row that were red until a re-run.
    pub(super) reruns_in_a_row: Vec<usize>,
    pub(super) inferred_retries: Option<InferredRetries>,
    pub(super) forgotten: Vec<ForgottenFailures>,

    /// How many flakes ended red, on any branch.
    red_flakes: usize,
    /// For each red flake on the default branch, how many clean runs there came before it, in ascending order.
    red_default_flakes: Vec<usize>,
}

impl VariantRecord {
    pub fn is_broken(&self) -> bool {
        self.passed_runs == 0 && self.subtest_runs.is_empty() && self.failed_runs >= LONG_STREAK
    }

    /// How often a flake has turned a run red, on any branch.
    pub(super) fn red_rate(&self) -> Rate {
        Rate::new(self.red_flakes, self.red_flakes + self.clean_runs)
    }

    /// The chance of so many red runs in a row, at the highest of the rates at which the test has flaked.
    pub(super) fn chance_of_streak(&self, streak: usize) -> f64 {
        let rate = |flakes: usize, clean_runs: usize| Rate::new(flakes, flakes + clean_runs);
        let long_ago = self.red_default_flakes.partition_point(|&before| before + LATELY < self.clean_default_runs);
        let on_default = rate(self.red_default_flakes.len(), self.clean_default_runs);
        let lately = rate(self.red_default_flakes.len() - long_ago, self.clean_default_runs.min(LATELY));

        // A rate with no flake in it shows only that there have been few runs.
        let telling = [on_default, lately].into_iter().filter(|rate| rate.hits > 0);
        telling.chain([self.red_rate()]).map(|rate| rate.chance_of_hits_in_a_row(streak)).fold(0.0, f64::max)
    }

    /// Whether the present rate says anything about the time of this episode.
    pub(super) fn is_recent(&self, episode: &Episode) -> bool {
        self.clean_default_runs <= episode.clean_default_runs_before + LATELY
    }

    pub(super) fn count_clean_run(&mut self, place: Place) {
        self.clean_runs += 1;
        self.reruns_in_a_row.clear();
        self.inferred_retries = None;
        self.clean_default_runs += usize::from(place.line == Line::Default);
    }

    pub(super) fn count_pass(&mut self, place: Place) {
        self.passed_runs += 1;
        self.unbroken = None;
        if place.line == Line::Default {
            self.last_good = Some(place.run);
            self.open_on_default = None;
        }
    }

    pub(super) fn count_failure(&mut self, place: Place, episode: usize, failure: &Failure) {
        self.failed_runs += 1;
        if self.latest_failures.len() == TELLING_RUNS {
            self.latest_failures.pop_front();
        }
        self.latest_failures.push_back(place.run);
        let unbroken = self.unbroken.take().filter(|(_, last)| last.is_like(failure));
        self.unbroken = Some((unbroken.map_or(0, |(runs, _)| runs) + 1, failure.clone()));
        if place.line == Line::Default {
            self.open_on_default = Some(episode);
        }
        if let Some(commit) = place.commit {
            self.unproven.add(commit, episode);
        }
    }

    pub(super) fn reset_flakes(&mut self) {
        self.red_flakes = 0;
        self.red_default_flakes.clear();
    }

    pub(super) fn count_flake(&mut self, episode: &Episode, failure: &Failure) {
        if !failure.ending.was_red_at_first() {
            return;
        }
        self.red_flakes += 1;
        if episode.line == Line::Default {
            let before = episode.clean_default_runs_before;
            let position = self.red_default_flakes.partition_point(|&other| other <= before);
            self.red_default_flakes.insert(position, before);
        }
    }
}
