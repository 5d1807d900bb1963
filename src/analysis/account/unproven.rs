//! The commits on which a test has failed, and not passed since.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::analysis::scoped_runs::CommitId;

/// Each commit with an episode that a pass on it would prove to be a flake, in the order of the commits. An episode is
/// given by its index in the account's list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Unproven(pub Vec<(CommitId, usize)>);

impl Unproven {
    pub fn episodes_on(&self, commit: CommitId) -> impl ExactSizeIterator<Item = usize> {
        self.0[self.positions_of(commit)].iter().map(|&(_, episode)| episode)
    }

    pub fn has(&self, commit: CommitId) -> bool {
        !self.positions_of(commit).is_empty()
    }

    pub fn add(&mut self, commit: CommitId, episode: usize) {
        let positions = self.positions_of(commit);
        if !self.0[positions.clone()].contains(&(commit, episode)) {
            self.0.insert(positions.end, (commit, episode));
        }
    }

    /// Takes a commit out, and returns its episodes.
    pub fn remove(&mut self, commit: CommitId) -> Vec<usize> {
        self.0.drain(self.positions_of(commit)).map(|(_, episode)| episode).collect()
    }

    fn positions_of(&self, commit: CommitId) -> Range<usize> {
        let all = &self.0;
        // Nearly every run is on a commit that is newer than all of these.
        if all.last().is_none_or(|&(newest, _)| newest < commit) {
            return all.len()..all.len();
        }
        all.partition_point(|&(other, _)| other < commit)..all.partition_point(|&(other, _)| other <= commit)
    }
}
