//! Lets an account drop the episodes that are over, so that it does not grow with the history's age.
//!
//! Later verdicts stay exactly what they would have been. In the rare case that a later run reaches back to a forgotten
//! episode, the account says so, and must be built again from the first run.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::sorted_set::SortedSet;
use super::{Account, Episode, Failure, Place, Signatures};
use crate::analysis::scoped_runs::{BranchId, CommitId};
use crate::model::{RunId, VariantId};

/// The branches and commits of the runs that an account has yet to see.
#[derive(Default)]
pub struct Sequel {
    branches: HashSet<BranchId>,
    commits: HashSet<CommitId>,
}

impl FromIterator<Place> for Sequel {
    fn from_iter<I: IntoIterator<Item = Place>>(places: I) -> Self {
        let mut sequel = Self::default();
        for place in places {
            sequel.branches.insert(place.branch);
            sequel.commits.extend(place.commit);
        }
        sequel
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Forgotten {
    pub episodes: usize,
    /// The branches on which a forgotten episode had not ended.
    branches: SortedSet<BranchId>,
    /// The commits on which a pass would prove a forgotten failure.
    commits: SortedSet<CommitId>,
    /// Whether the account has needed the forgotten episodes since.
    pub is_missed: bool,
}

/// Some flakes of one variant, and how many clean runs came before the first and the last of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlakySpell {
    pub flakes: usize,
    pub clean_runs_before_first: usize,
    pub clean_runs_before_last: usize,
}

impl FlakySpell {
    fn of(failure: &Failure) -> Self {
        let clean_runs = failure.clean_runs_before;
        Self { flakes: 1, clean_runs_before_first: clean_runs, clean_runs_before_last: clean_runs }
    }

    fn joined(self, other: Self) -> Self {
        Self {
            flakes: self.flakes + other.flakes,
            clean_runs_before_first: self.clean_runs_before_first.min(other.clean_runs_before_first),
            clean_runs_before_last: self.clean_runs_before_last.max(other.clean_runs_before_last),
        }
    }
}

/// What is left of forgotten failures. Only the question whether a test has healed looks back so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ForgottenFailures {
    spell: FlakySpell,
    /// If this is set, they count only while the test is known to flake in these ways.
    if_familiar: Option<Signatures>,
}

impl Account {
    /// All the flakes that the test has ever had in a variant, whether they are forgotten or not.
    pub fn flaky_spell(&self, variant: VariantId) -> Option<FlakySpell> {
        let counts = |failures: &&ForgottenFailures| {
            failures.if_familiar.as_ref().is_none_or(|signatures| self.flakes.are_familiar_with(signatures))
        };
        let forgotten = self.record(variant).forgotten.iter().filter(counts).map(|failures| failures.spell);
        let remembered = self.explained_failures(variant, RunId::new(0));
        let flakes = remembered.filter(|(.., explanation)| explanation.disproves_healing());
        flakes.map(|(_, failure, _)| FlakySpell::of(failure)).chain(forgotten).reduce(FlakySpell::joined)
    }

    /// Whether none of these runs is on a branch or a commit whose episode has been forgotten.
    pub fn can_continue_with(&self, sequel: &Sequel) -> bool {
        let Forgotten { branches, commits, .. } = &self.forgotten;
        !branches.iter().any(|branch| sequel.branches.contains(branch))
            && !commits.iter().any(|commit| sequel.commits.contains(commit))
    }

    /// Whether a run has changed what forgotten episodes mean, so that nothing may be read from this account.
    pub fn misses_its_past(&self) -> bool {
        self.forgotten.is_missed
    }

    /// Forgets each episode that the runs of `sequel` cannot touch. From now on, only later runs may be asked about.
    pub fn forget(&mut self, sequel: &Sequel) {
        let is_kept = self.still_in_play(sequel);
        let mut new_indices = Vec::new();
        for (episode, is_kept) in std::mem::take(&mut self.episodes).into_iter().zip(is_kept) {
            new_indices.push(is_kept.then_some(self.episodes.len()));
            if is_kept {
                self.episodes.push(episode);
            } else {
                self.sum_up(&episode);
            }
        }
        self.follow_episodes(&new_indices);
    }

    /// For each episode, whether a later run may yet read or change it.
    fn still_in_play(&self, sequel: &Sequel) -> Vec<bool> {
        let may_be_acquitted = |episode: &Episode| episode.looks_like_a_fault() && self.may_reconsider(episode);
        let mut is_in_play: Vec<bool> = self.episodes.iter().map(may_be_acquitted).collect();
        for record in &self.variants {
            let open = record.open.iter().filter(|(branch, _)| sequel.branches.contains(branch));
            let unproven = record.unproven.0.iter().filter(|(commit, _)| sequel.commits.contains(commit));
            let believed = record.inferred_retries.iter().flat_map(|retries| &retries.believed);
            let indices = (open.map(|(_, index)| index))
                .chain(unproven.map(|(_, index)| index))
                .chain(&record.open_on_default)
                .chain(&record.reruns_in_a_row)
                .chain(believed);
            indices.for_each(|&index| is_in_play[index] = true);
        }
        is_in_play
    }

    /// Keeps of an episode only what [`Self::flaky_spell`] needs.
    fn sum_up(&mut self, episode: &Episode) {
        self.forgotten.episodes += 1;
        if episode.looks_like_a_fault() {
            return;
        }
        for failure in &episode.failures {
            let is_certain = failure.was_excusable || self.explain(episode, failure).is_flake();
            let if_familiar = (!is_certain).then(|| failure.signatures.clone());
            let spell = FlakySpell::of(failure);
            let forgotten = &mut self.record_mut(episode.variant).forgotten;
            match forgotten.iter_mut().find(|failures| failures.if_familiar == if_familiar) {
                Some(failures) => failures.spell = failures.spell.joined(spell),
                None => forgotten.push(ForgottenFailures { spell, if_familiar }),
            }
        }
    }

    /// Gives every reference to an episode its new index, and notes the branches and commits that lose theirs.
    fn follow_episodes(&mut self, new_indices: &[Option<usize>]) {
        // This renumbers a reference, and answers false if its episode has been forgotten.
        let follow = |index: &mut usize| new_indices[*index].map(|new| *index = new).is_some();
        let forgotten = &mut self.forgotten;
        for record in &mut self.variants {
            for (branch, _) in record.open.extract_if(.., |_, index| !follow(index)) {
                forgotten.branches.insert(branch);
            }
            for (commit, _) in record.unproven.0.extract_if(.., |(_, index)| !follow(index)) {
                forgotten.commits.insert(commit);
            }
            let believed = record.inferred_retries.iter_mut().flat_map(|retries| &mut retries.believed);
            for index in believed.chain(&mut record.open_on_default).chain(&mut record.reruns_in_a_row) {
                follow(index);
            }
        }
    }
}
