//! What people and other tools say about a test.

use super::{Timestamp, words};

words! {
    pub enum Judgement {
        Flaky = "flaky" | "flake" | "yes" | "y" | "true" | "1",
        NotFlaky = "not-flaky" | "non-flaky" | "no" | "n" | "false" | "0" | "real" | "real-fault" | "stable",
        /// Counts for nothing.
        Unsure = "unsure" | "unknown" | "maybe" | "?",
    }
}

words! {
    /// How a test came to be labelled. Labels picked from the top of a backlog flatter a detector.
    pub enum LabelSource {
        Backlog = "backlog",
        Command = "command",
        File = "file",
    }
}

/// A person's judgement, used as ground truth.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub test_id: String,
    pub judgement: Judgement,
    pub note: String,
    pub author: String,
    pub made_at: Timestamp,
    pub source: LabelSource,
    /// Given without seeing any detector's opinion.
    pub blind: bool,
    /// It came in a file, so its author had not seen the labels that were here.
    pub imported: bool,
}

/// Another tool's opinion of a test.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub detector: String,
    pub test_id: String,
    /// False where the tool scored the test and let it pass.
    pub raised: bool,
    pub score: Option<f64>,
    pub flagged_at: Timestamp,
}
