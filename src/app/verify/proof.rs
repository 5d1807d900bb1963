//! The result of a verification, and when it counts as a proof.

use crate::app::rerun::Subject;
use crate::model::Rate;
use crate::model::text::{count, percent, short_commit};

/// What showed that the unfixed code fails under the conditions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Basis {
    Why,
    Hunt,
    EarlierCommit,
}

#[derive(Clone, Debug)]
pub struct Baseline {
    pub basis: Basis,
    pub rate: Rate,
    /// This is `None` where the checkout had changes.
    pub commit: Option<String>,
}

#[derive(Debug, Default)]
pub struct Proof {
    pub test_id: String,
    /// How the unfixed code failed under the same conditions. Without that, nothing is proven.
    pub baseline: Option<Baseline>,
    pub required_runs: usize,
    /// The failures of the present code.
    pub now: Rate,
    /// The title of the failure that ended the runs.
    pub failure: Option<String>,
    /// A shell command that fails in the same way.
    pub repro: Option<String>,
    /// Why clean runs prove nothing, each as a sentence.
    pub doubts: Vec<String>,
    /// The test was marked as fixed.
    pub is_marked: bool,
    /// The other tests of its problem that are not marked as fixed. The proof says nothing about them.
    pub others: Vec<String>,
}

impl Baseline {
    /// Returns words such as "failed 8 of 8 runs in a hunt".
    pub fn describe(&self) -> String {
        let place = match self.basis {
            Basis::Why => "under `why`".to_owned(),
            Basis::Hunt => "in a hunt".to_owned(),
            Basis::EarlierCommit => format!("on {}", short_commit(self.commit.as_deref().unwrap_or_default())),
        };
        format!("failed {} of {} {place}", self.rate.hits, count(self.rate.total, "run"))
    }
}

impl Proof {
    pub(super) fn new(subject: &Subject, baseline: Baseline) -> Self {
        let required_runs = runs_to_rule_out(baseline.rate);
        Self { test_id: subject.id.clone(), baseline: Some(baseline), required_runs, ..Self::default() }
    }

    pub fn is_verified(&self) -> bool {
        let has_failed_before = self.baseline.as_ref().is_some_and(|baseline| baseline.rate.hits > 0);
        has_failed_before && self.now.hits == 0 && self.now.total >= self.required_runs && self.doubts.is_empty()
    }

    /// The lowest failure rate that the runs rule out, if all were clean.
    pub fn rules_out(&self) -> Option<f64> {
        (self.now.hits == 0 && self.now.total > 0).then(|| Rate::ruled_out_by(self.now.total))
    }

    /// The result in a sentence or two, as it is also kept in the history.
    pub fn summary(&self) -> String {
        if self.now.hits > 0 {
            return format!("Not fixed: it failed in run {}.", self.now.total);
        }
        let clean = count(self.now.total, "clean run");
        match (&self.baseline, self.rules_out()) {
            (Some(baseline), Some(rate)) if self.is_verified() => format!(
                "Verified: a failure rate of {} or more is ruled out by {clean}. Before the fix it {}.",
                percent(rate),
                baseline.describe()
            ),
            _ if self.doubts.is_empty() => {
                format!("Not proven yet: it has had {clean}, and a proof takes {}.", self.required_runs)
            }
            _ => format!("Not proven, despite {clean}. {}", self.doubts.join(" ")),
        }
    }
}

pub(super) fn runs_to_rule_out(rate: Rate) -> usize {
    rate.clean_runs_to_rule_out().unwrap_or(Rate::FEWEST_CLEAN_RUNS)
}
