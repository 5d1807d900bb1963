//! Guards against a default branch that no run has, under which no regression could be seen.

use std::collections::BTreeSet;
use std::fmt;

use super::Settings;
use crate::model::{History, USUAL_DEFAULT_BRANCHES};

const MOST_BRANCHES_NAMED: usize = 10;

/// The default branch is mistyped, or the history so far holds only other branches.
#[derive(Clone, Debug)]
pub struct AbsentBranch {
    name: String,
    /// The branches that runs do have, with the usual default branches first.
    branches: Vec<String>,
}

impl AbsentBranch {
    /// Where no run names a branch, all runs form one line and the setting does no harm.
    pub fn find(settings: &Settings, history: &History) -> Option<Self> {
        let name = settings.default_branch.as_deref()?;
        let from_ci = history.runs.iter().filter(|run| !run.experiment);
        let branches: BTreeSet<&str> = from_ci.filter_map(|run| run.branch.as_deref()).collect();
        if branches.is_empty() || branches.contains(name) {
            return None;
        }
        let mut branches: Vec<String> = branches.into_iter().map(String::from).collect();
        branches.sort_by_key(|branch| !USUAL_DEFAULT_BRANCHES.contains(&branch.as_str()));
        Some(Self { name: name.to_owned(), branches })
    }

    /// The branch that was probably meant.
    pub fn stand_in(&self) -> Option<&str> {
        self.branches.first().map(String::as_str).filter(|branch| USUAL_DEFAULT_BRANCHES.contains(branch))
    }
}

impl fmt::Display for AbsentBranch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (named, others) = self.branches.split_at(self.branches.len().min(MOST_BRANCHES_NAMED));
        write!(f, "no run is on the default branch `{}`; the history has {}", self.name, named.join(", "))?;
        if !others.is_empty() {
            write!(f, " and {} more", others.len())?;
        }
        write!(f, ". Store a run of it, or correct --default-branch, FLAKEDESK_DEFAULT_BRANCH or flakedesk.toml")
    }
}

impl std::error::Error for AbsentBranch {}
