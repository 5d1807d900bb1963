//! Failures in a row, on one branch and in one variant.

use serde::{Deserialize, Serialize};

use super::{Crowd, Failure, MANY_TESTS, Place, VariantRecord};
use crate::analysis::scoped_runs::{BranchId, CommitId, Line};
use crate::model::{RunId, VariantId};

/// From this length on, a streak is a fault unless the test's own flake rate explains it.
pub const LONG_STREAK: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// How many episodes of the test began before this one.
    pub(super) number: usize,
    pub variant: VariantId,
    pub branch: BranchId,
    pub line: Line,
    /// The failures, oldest first. There is at least one once a run has been added.
    pub failures: Vec<Failure>,
    /// The run since which the episode's failures have been like its last one.
    pub alike_since: RunId,
    /// The last run before the episode that passed on the default branch.
    pub last_good: Option<RunId>,
    /// The first run after the episode that passed on its branch.
    pub ended_by: Option<RunId>,
    /// How many runs before the episode the test passed in, on any branch.
    pub passes_before: usize,
    /// How many clean runs came before the episode on the default branch.
    pub clean_default_runs_before: usize,
    /// The longest streak of red runs that the episode was part of, which may have begun on another branch.
    pub streak: usize,

    /// Whether the episode is longer than the test's flakiness explains.
    pub is_long: bool,
    /// Whether the episode struck more variants or tests at once than the test's flakes do.
    pub is_wide: bool,
    /// Whether unusually many other tests began to fail at the same time.
    pub is_in_incident: bool,
}

impl Episode {
    pub(super) fn new(number: usize, place: Place, variant: VariantId, record: &VariantRecord) -> Self {
        Self {
            number,
            variant,
            branch: place.branch,
            line: place.line,
            failures: Vec::with_capacity(1),
            alike_since: place.run,
            last_good: record.last_good,
            ended_by: None,
            passes_before: record.passed_runs,
            clean_default_runs_before: record.clean_default_runs,
            streak: 0,
            is_long: false,
            is_wide: false,
            is_in_incident: false,
        }
    }

    pub fn first(&self) -> &Failure {
        &self.failures[0]
    }

    pub fn last(&self) -> &Failure {
        &self.failures[self.failures.len() - 1]
    }

    pub(super) fn push(&mut self, failure: Failure) {
        if self.failures.last().is_none_or(|last| !last.is_like(&failure)) {
            self.alike_since = failure.run;
        }
        self.failures.push(failure);
    }

    /// Whether the episode has lasted a second run in several tests, or in every variant.
    pub(super) fn is_shared_twice(&self) -> bool {
        let first = self.first();
        let is_everywhere = first.variants > 1 && first.red_variants == first.variants;
        self.failures.len() > 1 && !self.last().ending.has_pass() && (is_everywhere || first.tests_alike >= MANY_TESTS)
    }

    /// Whether the default branch by itself has been red for longer than flakiness explains.
    pub fn is_regression(&self) -> bool {
        self.line == Line::Default && self.is_long && self.failures.len() >= LONG_STREAK
    }

    pub fn looks_like_a_fault(&self) -> bool {
        self.is_long || self.is_wide || self.is_in_incident
    }

    /// Whether the test passed again with no change to the code.
    pub fn ended_by_itself(&self) -> bool {
        self.last().is_proven
    }

    /// Whether the episode would be a flake, had it not struck many variants or a small group of tests at once.
    pub(super) fn is_shared_briefly(&self) -> bool {
        let has_recovered = self.ended_by_itself() || self.line == Line::Default && self.ended_by.is_some();
        let is_in_outage = self.failures.iter().any(|failure| failure.crowd == Crowd::Large);
        (self.is_wide || self.is_in_incident) && has_recovered && !self.is_long && !is_in_outage
    }

    /// Notes that `commit` has passed. Only the episode's newest stretch on that commit is looked at, so that
    /// a long episode is not searched again and again.
    pub(super) fn prove(&mut self, commit: Option<CommitId>) {
        let newest_first = self.failures.iter_mut().rev().skip_while(|failure| failure.commit != commit);
        for failure in newest_first.take_while(|failure| failure.commit == commit) {
            failure.is_proven = true;
        }
    }
}
