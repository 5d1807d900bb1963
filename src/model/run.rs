//! One CI run, and the keys and values that describe where it ran.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Timestamp;

pub type Dimensions = BTreeMap<String, String>;

/// The dimension of attempts that did not run, but that a cache replayed. Its value says how that showed.
pub const REPLAYED: &str = "flakedesk.replayed";

/// The names that a default branch usually has.
pub const USUAL_DEFAULT_BRANCHES: [&str; 2] = ["main", "master"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Run {
    pub run_id: String,
    /// The commit that was tested. Two unknown commits are never the same commit.
    pub commit_sha: Option<String>,
    pub branch: Option<String>,
    pub started_at: Option<Timestamp>,
    pub url: Option<String>,
    /// A pull request's head, which is not what CI tested: it tests a merge with the base.
    pub head_sha: Option<String>,
    /// Whether the run is left out of CI's evidence, rates and costs. Such a run was either made on purpose to provoke
    /// failures, or [set aside](Self::set_aside).
    pub experiment: bool,
}

/// A known change that is not a commit, such as a new CI image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    pub at: Timestamp,
    pub text: String,
}

impl Run {
    /// Whether a name is a CI system's own number for a run. Shorter numbers in folder names are counters that recur.
    pub fn is_number(name: &str) -> bool {
        const RUN_NUMBER_DIGITS: usize = 9;
        name.len() >= RUN_NUMBER_DIGITS && name.bytes().all(|b| b.is_ascii_digit())
    }

    /// Keeps a loaded run out of the evidence, as an experiment is. The stored run does not change.
    pub fn set_aside(&mut self) {
        self.experiment = true;
    }

    /// Splits the run's id into a prefix and the number at its end, as in `8841203917` or `build-812`.
    pub fn number(&self) -> Option<(&str, u64)> {
        let prefix = self.run_id.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = self.run_id[prefix.len()..].parse().ok()?;
        // What follows a tilde is a hash, which tells apart runs of one name.
        (!prefix.contains('~')).then_some((prefix, number))
    }

    /// Names the code that ran for a reader: by its commit, or by the run where the commit is unknown.
    pub fn revision(&self) -> String {
        match &self.commit_sha {
            Some(commit) => super::text::short_commit(commit).to_owned(),
            None => format!("run {}", self.run_id),
        }
    }
}
