//! The one account of a test's evidence.
//!
//! It is advanced run by run and never looks ahead. A verdict, the assessment of a failure, a test's cost and a
//! pilot's past flags are all read from it, so they cannot disagree about what happened.
//!
//! Failures in a row form an [`Episode`]. An episode is taken for a flake unless it is too long, too wide or
//! part of an incident, and the flakes are tallied by signature across all variants. The account refers to
//! nothing outside itself, so it can be stored and resumed. It can also [forget](Account::forget) the episodes that are over.

mod episode;
mod explanation;
mod false_retries;
mod flakes;
mod forgetting;
mod hindsight;
mod run_result;
mod sorted_set;
mod unproven;
mod variant;

use serde::{Deserialize, Serialize};

pub use self::episode::{Episode, LONG_STREAK};
pub use self::explanation::Explanation;
pub use self::flakes::{Flakes, MANY_TESTS, MANY_VARIANTS, SEVERAL_EPISODES, Tally};
use self::forgetting::Forgotten;
pub use self::forgetting::Sequel;
pub use self::run_result::{Crowd, Ending, Failure, Place, RunResult, Signatures};
use self::variant::FALSE_REGRESSION;
pub use self::variant::{TELLING_RUNS, VariantRecord};
use super::scoped_runs::{BranchId, Line};
use crate::model::{Rate, RunId, VariantId};

/// A brief failure that many variants or a small group of tests share is a flake once it has come this often.
const HABIT: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// How many runs have run the test, in any variant.
    pub runs: usize,
    /// The episodes of all variants, in the order in which they began, less any that are forgotten.
    pub episodes: Vec<Episode>,
    pub flakes: Flakes,
    /// The record of each variant, at the index of its [`VariantId`].
    variants: Vec<VariantRecord>,
    forgotten: Forgotten,
}

impl Account {
    /// Adds the next run. `assess` is shown each failure that ended red, with all else that the run has shown,
    /// and answers whether the gate could excuse it.
    pub fn advance(&mut self, result: &RunResult, assess: impl FnMut(&Self, &Failure) -> bool) {
        let place = result.place;
        for &variant in &result.passed {
            self.begin_execution(place, variant);
            if !self.is_older_code(place, variant) {
                self.record_pass(place, variant);
            }
            self.record_mut(variant).count_clean_run(place);
        }
        if !result.failed.is_empty() {
            self.add_failures(result, assess);
        }
        self.runs += 1;
    }

    fn add_failures(&mut self, result: &RunResult, mut assess: impl FnMut(&Self, &Failure) -> bool) {
        let place = result.place;
        let mut failed: Vec<Failure> =
            result.failed.iter().map(|failure| self.with_other_jobs(result, failure)).collect();
        for failure in &mut failed {
            self.begin_execution(place, failure.variant);
            self.judge_inferred_retry(failure);
            self.record_failure(place, failure.clone());
        }
        for failure in failed.iter().filter(|failure| failure.ending.is_red()) {
            let was_excusable = assess(self, failure);
            let open = self.record(failure.variant).open.get(&place.branch).copied();
            let recorded = open.and_then(|index| self.episodes[index].failures.last_mut());
            if let Some(recorded) = recorded.filter(|recorded| recorded.run == place.run) {
                recorded.was_excusable = was_excusable;
            }
        }
    }

    /// The variants in which the test has run.
    pub fn variants(&self) -> impl Iterator<Item = (VariantId, &VariantRecord)> {
        let all = self.variants.iter().enumerate();
        all.filter(|(_, record)| record.last_run.is_some()).map(|(index, record)| (VariantId::new(index), record))
    }

    /// Returns the record of `variant`, which must be one in which the test has run.
    pub fn record(&self, variant: VariantId) -> &VariantRecord {
        &self.variants[variant.index()]
    }

    /// The episode that is going on in one variant of the default branch.
    pub fn open_on_default(&self, variant: VariantId) -> Option<&Episode> {
        self.record(variant).open_on_default.map(|index| &self.episodes[index])
    }

    /// Whether the test is broken, or has regressed, in a variant that has run since `since`.
    pub fn fails_always(&self, since: RunId) -> bool {
        let mut recent = self.variants().filter(|(_, record)| record.last_run >= Some(since));
        recent.any(|(variant, _)| self.fails_always_in(variant))
    }

    pub fn fails_always_in(&self, variant: VariantId) -> bool {
        self.record(variant).is_broken() || self.open_on_default(variant).is_some_and(Episode::is_regression)
    }

    /// Whether this run rebuilds a commit from before the episode that is going on. Its pass cures nothing.
    fn is_older_code(&self, place: Place, variant: VariantId) -> bool {
        let Some(open) = self.open_on(place.branch, variant) else { return false };
        let Some((commit, first_bad)) = place.commit.zip(open.first().commit) else { return false };
        commit < first_bad && !self.record(variant).unproven.has(commit)
    }

    /// Returns `failure` with its counts of variants raised by those that are red in the same way on this commit, but
    /// were stored as other runs.
    fn with_other_jobs(&self, result: &RunResult, failure: &Failure) -> Failure {
        let is_in_run = |variant| result.failed.iter().any(|other| other.variant == variant);
        let others = self.variants().map(|(variant, _)| variant).filter(|&variant| !is_in_run(variant));
        let newest_failures =
            others.filter_map(|variant| self.open_on(result.place.branch, variant)).map(Episode::last);
        let is_same_fault =
            |other: &&Failure| other.commit.is_some() && other.commit == failure.commit && other.is_like(failure);
        let more = newest_failures.filter(is_same_fault).count();
        Failure { red_variants: failure.red_variants + more, variants: failure.variants + more, ..failure.clone() }
    }

    /// How many runs in a row have failed, if `failure` is the next.
    ///
    /// A fault does not keep to one branch. So a failure also continues the failures of its commit, and failures
    /// like it on the default branch or on one branch after another.
    fn streak_with(&self, place: Place, failure: &Failure) -> usize {
        let record = self.record(failure.variant);
        let length = |index: usize| self.episodes[index].failures.len();
        let on_branch = record.open.get(&place.branch).copied().map(length);
        let on_commit = place.commit.map(|commit| record.unproven.episodes_on(commit).map(length).sum());
        let on_default = self.open_on_default(failure.variant).filter(|open| open.last().is_like(failure));
        let on_default = on_default.map(|open| open.failures.len());
        let unbroken = record.unbroken.as_ref().filter(|(_, last)| last.is_like(failure));
        let unbroken = unbroken.map(|(runs, _)| *runs);
        let before = [on_branch, on_commit, on_default, unbroken].into_iter().flatten().max();
        before.unwrap_or(0) + 1
    }

    /// The episode that is going on on one branch, in one variant.
    pub fn open_on(&self, branch: BranchId, variant: VariantId) -> Option<&Episode> {
        self.record(variant).open.get(&branch).map(|&index| &self.episodes[index])
    }

    /// Whether `streak` failures in a row are more than the test's flakiness explains.
    fn is_too_long(&self, variant: VariantId, streak: usize) -> bool {
        if streak < LONG_STREAK {
            return false;
        }
        !self.flakes.all.shows_flakiness() || self.chance_of_streak(variant, streak) < FALSE_REGRESSION
    }

    /// The chance that flakes alone turn `streak` runs in a row red.
    pub fn chance_of_streak(&self, variant: VariantId, streak: usize) -> f64 {
        let record = self.record(variant);
        if record.red_rate().hits > 0 {
            return record.chance_of_streak(streak);
        }
        // A young variant has too few runs to show a rate of its own.
        let mut in_all_variants = Rate::default();
        for record in &self.variants {
            in_all_variants += record.red_rate();
        }
        in_all_variants.chance_of_hits_in_a_row(streak)
    }

    /// Whether many tests failed beside this one, and that is not just how this test flakes.
    pub fn is_in_incident(&self, failure: &Failure) -> bool {
        match failure.crowd {
            Crowd::None => false,
            Crowd::Small => !self.is_habit(failure),
            Crowd::Large => true,
        }
    }

    /// Whether the test has so often failed briefly like this, together with others, that this is how it flakes.
    fn is_habit(&self, failure: &Failure) -> bool {
        self.flakes.like(failure).is_some_and(|tally| tally.shared_episodes.len() >= HABIT)
    }

    fn episodes_ever(&self) -> usize {
        self.forgotten.episodes + self.episodes.len()
    }

    fn record_mut(&mut self, variant: VariantId) -> &mut VariantRecord {
        &mut self.variants[variant.index()]
    }

    fn begin_execution(&mut self, place: Place, variant: VariantId) {
        if self.variants.len() <= variant.index() {
            self.variants.resize(variant.index() + 1, VariantRecord::default());
        }
        self.record_mut(variant).last_run = Some(place.run);
    }

    fn record_failure(&mut self, place: Place, failure: Failure) {
        let variant = failure.variant;
        if failure.repeats_subtest {
            self.record_mut(variant).subtest_runs.push(place.run);
            return;
        }
        let streak = self.streak_with(place, &failure);
        let has_pass = failure.ending.has_pass();
        // A run that passes in the end does not lengthen the streak that it ends.
        let streak = streak - usize::from(has_pass);
        let is_long = self.is_too_long(variant, streak);
        let is_wide = self.flakes.is_too_wide(&failure) && !self.is_habit(&failure);
        let is_in_incident = self.is_in_incident(&failure);
        let is_new_way =
            !self.is_habit(&failure) && self.flakes.like(&failure).is_none_or(|tally| tally.runs.is_empty());
        let ending = failure.ending;

        let index = self.open_episode(place, variant);
        let record = &mut self.variants[variant.index()];
        record.count_failure(place, index, &failure);
        if let Some(retries) = record.inferred_retries.as_mut().filter(|_| has_pass) {
            retries.believed.push(index);
        }
        let episode = &mut self.episodes[index];
        episode.streak = episode.streak.max(streak);
        episode.is_long |= is_long;
        episode.is_in_incident |= is_in_incident;
        episode.push(Failure { is_proven: has_pass, clean_runs_before: record.clean_runs, ..failure });
        episode.is_wide |= is_wide || is_new_way && episode.is_shared_twice();
        if ending == Ending::GreenOnRerun {
            self.judge_reruns(variant, index);
        }
        if has_pass {
            self.record_pass(place, variant);
        }
    }

    /// The episode that is going on on this branch, which begins now if there is none.
    fn open_episode(&mut self, place: Place, variant: VariantId) -> usize {
        let number = self.episodes_ever();
        let record = &mut self.variants[variant.index()];
        if let Some(&index) = record.open.get(&place.branch) {
            return index;
        }
        let index = self.episodes.len();
        self.episodes.push(Episode::new(number, place, variant, record));
        record.open.insert(place.branch, index);
        index
    }

    /// A pass ends the episode on its branch, and proves the earlier failures of its commit.
    fn record_pass(&mut self, place: Place, variant: VariantId) {
        let record = &mut self.variants[variant.index()];
        record.count_pass(place);
        let proving_commit = place.commit.filter(|&commit| record.unproven.has(commit));
        if record.open.is_empty() && proving_commit.is_none() {
            return;
        }
        let ended = record.open.remove(&place.branch);
        let proven = proving_commit.map(|commit| record.unproven.remove(commit)).unwrap_or_default();
        if let Some(index) = ended {
            self.episodes[index].ended_by = Some(place.run);
        }
        for &index in &proven {
            self.episodes[index].prove(place.commit);
        }
        for index in proven.into_iter().chain(ended) {
            self.learn_from(index);
        }
        if ended.is_some() {
            self.reconsider();
        }
    }

    /// Counts an episode's failures as flakes, as far as they have turned out to be flakes.
    fn learn_from(&mut self, index: usize) {
        let episode = &mut self.episodes[index];
        if episode.is_shared_briefly() {
            self.flakes.note_shared(episode);
        }
        if episode.looks_like_a_fault() {
            return;
        }
        // On a feature branch, a failure that a later commit cures is ordinary development.
        let has_recovered = episode.line == Line::Default && episode.ended_by.is_some();
        for position in 0..episode.failures.len() {
            let failure = &episode.failures[position];
            if !failure.is_proven && !has_recovered {
                continue;
            }
            self.flakes.add(episode, failure);
            if !failure.is_known_flake {
                self.variants[episode.variant.index()].count_flake(episode, failure);
            }
            episode.failures[position].is_known_flake = true;
        }
    }
}
