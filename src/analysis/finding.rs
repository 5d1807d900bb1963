//! What is concluded about one test.

use std::sync::Arc;

use super::classic::Classic;
use super::problems::Symptom;
use super::{Cost, Detector, Evidence, Relief, Scores, Verdict};
use crate::model::{RunId, TestId};

/// Everything that is concluded about one test.
#[derive(Clone, Debug)]
pub struct Finding {
    pub test: TestId,
    /// The verdict of the test's most urgent variant.
    pub verdict: Verdict,
    /// The evidence in each variant, the most urgent first. There is none if the test was skipped throughout. Clean
    /// tests that ran together share one list.
    pub evidence: Arc<[Evidence]>,
    pub runs: usize,
    /// How many runs had at least one failed attempt.
    pub failed_runs: usize,
    pub cost: Cost,
    /// This is set if the flake rate has clearly fallen in the deciding variant. The cost then follows the new rate.
    pub relief: Option<Relief>,
    pub(super) classic: Classic,
    pub(super) symptom: Symptom,
    /// The runs in which the test failed as part of an incident.
    pub(super) incident_runs: Vec<RunId>,
    /// The verdict when the reader last looked, if the test has failed since.
    pub(super) seen_verdict: Option<Verdict>,
}

impl Finding {
    /// Whether there is anything to rank it by. All other findings tie, and come last.
    pub(super) fn stands_out(&self) -> bool {
        self.verdict.needs_attention() || self.failed_runs > 0
    }

    pub fn scores(&self) -> Scores {
        self.classic.scores
    }

    pub fn is_flagged_by(&self, detector: Detector) -> bool {
        self.verdict_by(detector).is_flag()
    }

    pub fn verdict_by(&self, detector: Detector) -> Verdict {
        self.classic.verdict_by(detector).unwrap_or(self.verdict)
    }

    pub fn score_by(&self, detector: Detector) -> Option<f64> {
        self.scores().by(detector)
    }
}
