//! What each failure was, as far as the account can tell by now.

use super::{Account, Episode, Failure};
use crate::analysis::scoped_runs::Line;
use crate::model::{RunId, VariantId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Explanation {
    /// The test failed and passed within the run.
    Retried,
    /// The failure's commit passed afterwards.
    SameCommit,
    /// The failure was part of a short episode on the default branch that recovered.
    Recovered,
    /// The test failed off the default branch, in a way that it is known to flake.
    Familiar,
    /// The failure is part of the streak that is going on, which is still too short to tell.
    Undecided,
    /// The failure is part of the streak that is going on, which is longer than flakiness explains.
    Regression,
    /// The failure was part of a fault that a later commit cured.
    FixedRegression,
    /// The failure was part of a fault that ended with no change to the code.
    OutsideFault,
    /// Unusually many tests began to fail in the same run.
    Incident,
    /// The test failed on a feature branch, which is ordinary development.
    Development,
    /// The test failed in a run that names no branch.
    UnknownBranch,
}

impl Explanation {
    pub fn is_proof(self) -> bool {
        matches!(self, Self::Retried | Self::SameCommit)
    }

    /// Whether such a failure is evidence that the test is flaky.
    pub fn is_flake(self) -> bool {
        self.is_proof() || self == Self::Recovered
    }

    /// Whether such a failure shows that the test has not healed.
    pub fn disproves_healing(self) -> bool {
        self.is_flake() || self == Self::Familiar
    }

    /// Whether such a failure counts in the test's flake rate and its cost.
    pub fn may_be_flake(self) -> bool {
        self.is_flake() || matches!(self, Self::Familiar | Self::Undecided | Self::UnknownBranch)
    }
}

impl Account {
    /// The failures in one variant from the run `since` on, each with its episode and its explanation.
    pub fn explained_failures(
        &self,
        variant: VariantId,
        since: RunId,
    ) -> impl Iterator<Item = (&Episode, &Failure, Explanation)> {
        let episodes = self.episodes.iter().filter(move |episode| episode.variant == variant);
        let failures = episodes.flat_map(|episode| episode.failures.iter().map(move |failure| (episode, failure)));
        let recent = failures.filter(move |(_, failure)| failure.run >= since);
        recent.map(|(episode, failure)| (episode, failure, self.explain(episode, failure)))
    }

    /// The runs from `since` on in which the test failed as part of an incident, in order.
    pub fn incident_runs(&self, since: RunId) -> Vec<RunId> {
        let episodes =
            self.episodes.iter().filter(|episode| self.explain_fault(episode) == Some(Explanation::Incident));
        let failures = episodes.flat_map(|episode| &episode.failures);
        let mut runs: Vec<RunId> = failures.map(|failure| failure.run).filter(|&run| run >= since).collect();
        runs.sort_unstable();
        runs.dedup();
        runs
    }

    pub fn explain(&self, episode: &Episode, failure: &Failure) -> Explanation {
        if let Some(fault) = self.explain_fault(episode) {
            return fault;
        }
        let is_familiar = || self.flakes.are_familiar_with(&failure.signatures);
        match episode.line {
            _ if failure.ending.has_pass() => Explanation::Retried,
            _ if failure.is_proven => Explanation::SameCommit,
            Line::Default if episode.ended_by.is_some() => Explanation::Recovered,
            Line::Default => Explanation::Undecided,
            _ if failure.was_excusable || is_familiar() => Explanation::Familiar,
            Line::Feature => Explanation::Development,
            Line::Unknown => Explanation::UnknownBranch,
        }
    }

    fn explain_fault(&self, episode: &Episode) -> Option<Explanation> {
        if !episode.looks_like_a_fault() {
            return None;
        }
        // Tests that have never passed may simply be new and wrong, however many they are.
        let is_incident = episode.is_in_incident && self.record(episode.variant).passed_runs > 0;
        Some(match episode.line {
            _ if is_incident && (!episode.is_long || episode.ended_by_itself()) => Explanation::Incident,
            _ if episode.ended_by_itself() => Explanation::OutsideFault,
            Line::Default if episode.ended_by.is_some() => Explanation::FixedRegression,
            Line::Default if episode.is_regression() => Explanation::Regression,
            Line::Default => Explanation::Undecided,
            Line::Feature => Explanation::Development,
            Line::Unknown => Explanation::UnknownBranch,
        })
    }
}
