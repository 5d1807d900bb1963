//! What one run of a test command showed about each test.

use crate::failure::{Failure, Signature};
use crate::model::{History, Lane, Spellings, TestId};

/// What one run left.
pub struct Trial {
    /// This run's tests and attempts alone.
    pub history: History,
    /// The ids that each process ran, in order.
    pub lanes: Vec<(Lane, Vec<String>)>,
    pub(super) failures: Vec<(String, Failure)>,
    /// Whether the runner ended by itself, and its report accounts for how it ended.
    pub is_whole: bool,
    /// Whether a test with no result is known not to exist. That does not hold for an unknown command, which may have
    /// stopped early.
    pub(super) is_exhaustive: bool,
    pub(super) timed_out: bool,
    /// Why a test may have no result.
    pub(super) trouble: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrialOutcome {
    Passed,
    /// At least one attempt failed. Both parts of the signature are empty where the failure has no text.
    Failed(Signature),
    /// The run was ended at the time limit before the test had a result.
    TimedOut,
    /// The test was skipped, is not there or did not build, for this reason. That is neither a pass nor a failure.
    NotRun(String),
}

impl Trial {
    /// Finds a test by any spelling of its id, because CI's report and the runner's own may spell it differently.
    pub fn find(&self, test_id: &str) -> Option<TestId> {
        Spellings::new(&self.history.tests).find(test_id, 0).ok()
    }

    /// Whether the test passed or failed, as opposed to being skipped or missing.
    pub fn has_result(&self, test_id: &str) -> bool {
        matches!(self.outcome(test_id), TrialOutcome::Passed | TrialOutcome::Failed(_))
    }

    /// Lists the tests that ran before this one in its process, without those that were skipped.
    pub fn tests_before(&self, test_id: &str) -> Vec<String> {
        let Some(id) = self.find(test_id).map(|test| &self.history[test].id) else { return Vec::new() };
        let lane = self.lanes.iter().map(|(_, ids)| ids).find(|ids| ids.contains(id));
        let skipped = self.history.tests.iter().filter(|test| test.passes.is_empty() && !self.has_result(&test.id));
        let skipped = foldhash::HashSet::from_iter(skipped.map(|test| &test.id));
        let before = lane.into_iter().flatten().take_while(|other| *other != id);
        before.filter(|other| !skipped.contains(other)).cloned().collect()
    }

    pub fn has_build_failure(&self) -> bool {
        self.failures.iter().any(|(_, failure)| failure.is_build_failure())
    }

    /// Whether the code that ran has no such test.
    pub fn lacks(&self, test_id: &str) -> bool {
        self.is_whole && self.is_exhaustive && !self.has_build_failure() && self.find(test_id).is_none()
    }

    pub fn outcome(&self, test_id: &str) -> TrialOutcome {
        let test = self.find(test_id).map(|test| &self.history[test]);
        let own_failure = test.and_then(|test| self.failures.iter().find(|(id, _)| *id == test.id));
        let build_failure = self.failures.iter().find(|(_, failure)| failure.is_build_failure());
        match (test, own_failure, build_failure) {
            (_, Some((_, failure)), _) if !failure.is_build_failure() => {
                TrialOutcome::Failed(failure.signature.clone())
            }
            (Some(test), None, _) if !test.passes.is_empty() => TrialOutcome::Passed,
            _ if self.timed_out => TrialOutcome::TimedOut,
            (_, _, Some((_, failure))) => TrialOutcome::NotRun(describe_build_failure(failure)),
            (Some(_), ..) => TrialOutcome::NotRun("it was skipped".to_owned()),
            (None, ..) => TrialOutcome::NotRun(self.trouble.trim_end_matches([':', '\n']).to_owned()),
        }
    }
}

/// Says that the tests do not build, with the compiler's own words.
pub fn describe_build_failure(failure: &Failure) -> String {
    let text = if failure.trace.is_empty() { &failure.message } else { &failure.trace };
    format!("the tests do not build:\n{text}")
}
