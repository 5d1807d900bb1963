//! What one run showed of one test. This is all that the account is ever told.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::analysis::scoped_runs::{BranchId, CommitId, Line};
use crate::model::{RunId, SignatureId, VariantId};

/// An execution seldom fails in more than two ways, and so many take no allocation.
pub type Signatures = SmallVec<SignatureId, 2>;

/// A run, and the code that it ran.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub run: RunId,
    pub branch: BranchId,
    pub line: Line,
    pub commit: Option<CommitId>,
}

pub struct RunResult {
    pub place: Place,
    /// The variants in which no attempt failed.
    pub passed: Vec<VariantId>,
    pub failed: Vec<Failure>,
}

/// An execution with at least one failed attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub run: RunId,
    pub variant: VariantId,
    pub commit: Option<CommitId>,
    /// The different ways in which the attempts failed. The list is empty where the report has no text.
    pub signatures: Signatures,
    pub failed_tries: usize,
    /// Whether the test passed when it was rerun apart from its suite. So does a test that the change has polluted, so
    /// such a pass ends no episode.
    pub passed_alone: bool,
    pub ending: Ending,
    /// Whether the execution ended in a pass that the report does not show to be a retry.
    pub is_retry_inferred: bool,
    /// In how many variants the test turned this run red.
    pub red_variants: usize,
    /// In how many variants the test ran in this run.
    pub variants: usize,
    /// How many tests, this one among them, began to fail in this way in this run.
    pub tests_alike: usize,
    pub crowd: Crowd,
    /// Whether this is a Go parent test, and one of its subtests failed.
    pub repeats_subtest: bool,

    /// The account sets this to the number of clean runs that came before it in its variant.
    pub clean_runs_before: usize,
    /// The account sets this once the same commit has passed in the same variant, beside the failure or after it.
    pub is_proven: bool,
    /// The account sets this once it has counted the failure as a flake.
    pub is_known_flake: bool,
    /// The account sets this if the gate could have excused the failure when it happened.
    pub was_excusable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Red,
    /// The last attempt failed, but the test was repeated and did not fail every time.
    RedButPassedToo,
    /// The test turned the run red, and passed when someone ran the job again.
    GreenOnRerun,
    Green,
}

/// Whether unusually many tests began to fail in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Crowd {
    None,
    /// The tests are few enough to be a group that flakes together.
    Small,
    Large,
}

impl Ending {
    pub fn is_red(self) -> bool {
        matches!(self, Self::Red | Self::RedButPassedToo)
    }

    /// Whether the failure turned the run red, because no retry hid it.
    pub fn was_red_at_first(self) -> bool {
        matches!(self, Self::Red | Self::GreenOnRerun)
    }

    pub fn has_pass(self) -> bool {
        self != Self::Red
    }
}

impl Failure {
    /// Whether `other` fails in no way that this one does not.
    pub fn is_like(&self, other: &Self) -> bool {
        let both_have_text = self.signatures.is_empty() == other.signatures.is_empty();
        both_have_text && other.signatures.iter().all(|signature| self.signatures.contains(signature))
    }
}
