//! A test's flakes, tallied across all variants.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::sorted_set::SortedSet;
use super::{Episode, Failure};
use crate::analysis::scoped_runs::{BranchId, Line};
use crate::model::{Rate, RunId, SignatureId};

/// This many short episodes that recovered make a test probably flaky.
pub const SEVERAL_EPISODES: usize = 3;
/// A flake seldom strikes so many variants of one run. A fault usually does.
pub const MANY_VARIANTS: usize = 3;
/// So many tests that begin to fail in one new way share a fault.
pub const MANY_TESTS: usize = 3;
/// Most tests flake in no more ways than this, and so many are counted without an allocation.
const FEW_WAYS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flakes {
    pub all: Tally,
    by_signature: BTreeMap<SignatureId, Tally>,
    without_text: Tally,
    /// How often a flake failed again when it was retried.
    pub failed_retries: Rate,
}

/// Some of a test's flakes. They are counted in runs, so two variants that flake in one run count once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub runs: SortedSet<RunId>,
    pub proven_runs: SortedSet<RunId>,
    /// Some proof is more than a pass apart from the suite.
    pub is_proven_in_suite: bool,
    /// The first run of each episode.
    pub episodes: SortedSet<RunId>,
    /// The same for the brief episodes that were not taken for flakes, because too much failed with them.
    pub shared_episodes: SortedSet<RunId>,
    pub branches: SortedSet<BranchId>,
    /// The most variants that one of these flakes turned red.
    pub most_variants: usize,
}

impl Tally {
    pub fn is_proven(&self) -> bool {
        !self.proven_runs.is_empty()
    }

    /// Whether these flakes are enough to call the test flaky.
    pub fn shows_flakiness(&self) -> bool {
        self.is_proven() || self.episodes.len() >= SEVERAL_EPISODES
    }

    fn add(&mut self, episode: &Episode, failure: &Failure) {
        self.runs.insert(failure.run);
        // A pass alone counts once the default branch has recovered. Elsewhere, the author may have mended a pollution.
        let has_recovered = episode.line == Line::Default && episode.ended_by.is_some();
        if failure.is_proven || failure.passed_alone && has_recovered {
            self.proven_runs.insert(failure.run);
        }
        self.is_proven_in_suite |= failure.is_proven;
        self.episodes.insert(episode.first().run);
        self.branches.insert(episode.branch);
        self.most_variants = self.most_variants.max(failure.red_variants);
    }
}

impl Flakes {
    /// The flakes that look like `failure`. If it failed in several ways, the least familiar one decides.
    pub fn like(&self, failure: &Failure) -> Option<&Tally> {
        self.with_signatures(&failure.signatures)
    }

    fn with_signatures(&self, signatures: &[SignatureId]) -> Option<&Tally> {
        if signatures.is_empty() {
            return Some(&self.without_text);
        }
        let tallies = signatures.iter().map(|signature| self.by_signature.get(signature));
        tallies.min_by_key(|tally| tally.map(|tally| tally.runs.len())).flatten()
    }

    /// Whether the test has flaked often enough in these ways to be called flaky for them alone.
    pub(super) fn are_familiar_with(&self, signatures: &[SignatureId]) -> bool {
        self.with_signatures(signatures).is_some_and(Tally::shows_flakiness)
    }

    /// In how many different ways the test has flaked. Flakes with no text are one way, and so are all those that
    /// first came in one run.
    pub fn ways(&self) -> usize {
        let tallies = self.by_signature.values().chain([&self.without_text]);
        let mut first_runs: SmallVec<RunId, FEW_WAYS> =
            tallies.filter_map(|tally| tally.runs.first().copied()).collect();
        first_runs.sort_unstable();
        first_runs.dedup();
        first_runs.len()
    }

    /// Whether `failure` strikes many variants, and clearly more than any flake like it has.
    pub fn is_too_wide(&self, failure: &Failure) -> bool {
        let usual = self.like(failure).map_or(0, |tally| tally.most_variants);
        failure.red_variants >= MANY_VARIANTS && failure.red_variants > usual + 1
    }

    /// Counts a flake. Adding it again changes nothing but whether it is proven.
    pub(super) fn add(&mut self, episode: &Episode, failure: &Failure) {
        self.all.add(episode, failure);
        self.update(failure, |tally| tally.add(episode, failure));
        if !failure.is_known_flake {
            let failed_retries = failure.failed_tries - 1;
            let passed_retries = usize::from(failure.ending.has_pass() || failure.passed_alone);
            self.failed_retries += Rate::new(failed_retries, failed_retries + passed_retries);
        }
    }

    pub(super) fn note_shared(&mut self, episode: &Episode) {
        for failure in &episode.failures {
            self.update(failure, |tally| {
                tally.shared_episodes.insert(episode.first().run);
            });
        }
    }

    /// Changes the tally of each way in which `failure` failed.
    fn update(&mut self, failure: &Failure, change: impl Fn(&mut Tally)) {
        if failure.signatures.is_empty() {
            change(&mut self.without_text);
        }
        for &signature in &failure.signatures {
            change(self.by_signature.entry(signature).or_default());
        }
    }
}
