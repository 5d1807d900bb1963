//! Where later runs change what earlier episodes are taken for.

use super::{Account, Episode, Flakes};
use crate::model::VariantId;

/// Only this many of the newest episodes are judged again when another ends, which keeps each step cheap.
const RECONSIDERED_EPISODES: usize = 64;

impl Account {
    /// After an outage, people run again all that it turned red. Each of those runs then looks like a flake, but
    /// together they are one long fault.
    pub(super) fn judge_reruns(&mut self, variant: VariantId, newest: usize) {
        let reruns = &mut self.record_mut(variant).reruns_in_a_row;
        reruns.push(newest);
        let streak = reruns.len();
        let is_known_to_be_long = streak > 1 && self.episodes[self.record(variant).reruns_in_a_row[streak - 2]].is_long;
        if is_known_to_be_long {
            self.mark_long(newest, streak);
        } else if self.is_too_long(variant, streak) {
            for index in self.record(variant).reruns_in_a_row.clone() {
                self.mark_long(index, streak);
            }
            self.count_flakes_again();
        }
    }

    pub(super) fn mark_long(&mut self, index: usize, streak: usize) {
        let episode = &mut self.episodes[index];
        episode.is_long = true;
        episode.streak = episode.streak.max(streak);
    }

    /// Tallies the flakes from the first episode on, which an account that has forgotten some cannot do rightly.
    pub(super) fn count_flakes_again(&mut self) {
        self.forgotten.is_missed = self.forgotten.episodes > 0;
        self.flakes = Flakes::default();
        for record in &mut self.variants {
            record.reset_flakes();
        }
        for index in 0..self.episodes.len() {
            for failure in &mut self.episodes[index].failures {
                failure.is_known_flake = false;
            }
            self.learn_from(index);
        }
    }

    pub(super) fn may_reconsider(&self, episode: &Episode) -> bool {
        episode.number + RECONSIDERED_EPISODES >= self.episodes_ever()
    }

    /// A test that has turned very flaky, or keeps flaking with its neighbours, shows that only over several
    /// episodes. The earlier ones, which looked like faults then, are flakes after all.
    pub(super) fn reconsider(&mut self) {
        for index in (0..self.episodes.len()).rev() {
            let episode = &self.episodes[index];
            if !self.may_reconsider(episode) {
                break;
            }
            if episode.ended_by.is_none() || !episode.looks_like_a_fault() {
                continue;
            }
            let is_recent = self.record(episode.variant).is_recent(episode);
            let is_long = episode.is_long && (!is_recent || self.is_too_long(episode.variant, episode.streak));
            let is_wide = episode.is_wide && !episode.failures.iter().all(|failure| self.is_habit(failure));
            let is_in_incident = episode.failures.iter().any(|failure| self.is_in_incident(failure));

            let episode = &mut self.episodes[index];
            episode.is_long = is_long;
            episode.is_wide = is_wide;
            episode.is_in_incident = is_in_incident;
            if !episode.looks_like_a_fault() {
                self.learn_from(index);
            }
        }
    }
}
