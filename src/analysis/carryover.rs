//! What an analysis can take over from the one before it, when a few runs have arrived.
//!
//! A large project runs only some of its tests for each change. The findings of the others stay as they were, except that
//! their failures have grown older, and so cost less.

use std::ops::Range;

use super::checkpoint::digest;
use super::cost::weekly_share;
use super::scoped_runs::ScopedRuns;
use super::{Analysis, Finding};
use crate::model::{BatchId, Counts, History, RunId, TestId, Window};

pub struct Carryover<'a> {
    pub earlier: &'a Analysis,
    /// The two histories are the same up to this run.
    pub first_changed: RunId,
    /// The runs that are new, have changed, or have crossed the start of the window or of the news.
    unsettled: [Range<RunId>; 3],
    /// The tests that have a part in those runs or in a hunt, in the earlier history and in the later one.
    concerned: [Counts; 2],
    /// What is left of a cost, now that its failures are older.
    fading: f64,
}

impl<'a> Carryover<'a> {
    /// Returns `None` if more has changed than some of the runs. `scoped` and `first_unseen` belong to the later history.
    pub fn find(
        earlier: &'a Analysis,
        history: &History,
        scoped: &ScopedRuns,
        first_unseen: Option<RunId>,
    ) -> Option<Self> {
        let old = &*earlier.history;
        // With no window, the half-life of `decay` follows the length of the history. A run with no date never ages.
        let has_window = scoped.window != Window::All;
        let is_dated = |history: &History| history.runs.iter().all(|run| run.started_at.is_some());
        if !has_window || !is_dated(old) || !is_dated(history) || !has_same_ids(old, history) {
            return None;
        }
        let first_changed = first_difference(old, history);
        if digest(old, &earlier.scoped, first_changed) != digest(history, scoped, first_changed) {
            return None;
        }
        let between = |a: RunId, b: RunId| a.min(b)..a.max(b);
        let unsettled = [
            first_changed..RunId::END,
            between(earlier.scoped.start(), scoped.start()),
            between(earlier.first_unseen.unwrap_or(RunId::END), first_unseen.unwrap_or(RunId::END)),
        ];
        let (_, newest_then) = earlier.scoped.span?;
        Some(Self {
            earlier,
            first_changed,
            concerned: [old, history].map(|history| tests_concerned(history, &unsettled)),
            unsettled,
            fading: weekly_share(scoped, Some(newest_then)) / weekly_share(&earlier.scoped, Some(newest_then)),
        })
    }

    /// Returns `None` if the test has to be examined again. `history` is the later one.
    pub fn finding(&self, history: &History, test: TestId) -> Option<Finding> {
        let finding = self.earlier.finding(test).filter(|finding| finding.runs > 0)?;
        let is_concerned = |(history, concerned): (&History, &Counts)| {
            // The casts know nothing of a renamed test's passes, or of a try that follows no first try.
            concerned.of(history[test].key) > 0
                || !history[test].passes.are_in_casts()
                || self.unsettled.iter().any(|runs| !history.attempts_during(test, runs.clone()).is_empty())
        };
        let is_settled = ![&*self.earlier.history, history].into_iter().zip(&self.concerned).any(is_concerned);
        is_settled.then(|| Finding { cost: finding.cost.times(self.fading), ..finding.clone() })
    }
}

/// Whether each variant and each test of the earlier history has kept its id.
fn has_same_ids(old: &History, new: &History) -> bool {
    old.variants == new.variants
        && old.tests.len() <= new.tests.len()
        && old.tests.iter().zip(&new.tests).all(|(old, new)| old.keys().eq(new.keys()))
}

/// The first run that the two histories do not have alike, with the same batches.
fn first_difference(old: &History, new: &History) -> RunId {
    let same_runs = old.runs.iter().zip(&new.runs).take_while(|(old, new)| old == new).count();
    let same_batches = old.batches.iter().zip(&new.batches).take_while(|(old, new)| old.key == new.key).count();
    let next_batches = [old, new].into_iter().filter_map(|history| history.batches.get(same_batches));
    next_batches.map(|batch| batch.run).fold(RunId::new(same_runs), RunId::min)
}

fn tests_concerned(history: &History, unsettled: &[Range<RunId>]) -> Counts {
    let is_unsettled = |run: RunId| history[run].experiment || unsettled.iter().any(|runs| runs.contains(&run));
    let batches = (0..history.batches.len()).map(BatchId::new).filter(|&batch| is_unsettled(history[batch].run));
    history.casts.count([Vec::from_iter(batches).as_slice()])
}
