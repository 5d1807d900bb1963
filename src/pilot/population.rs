//! The tests that a pilot is about, and the order in which the queue offers them.

use std::cmp::Reverse;

use super::estimate::{Census, Member};
use super::{Stance, Truth};
use crate::analysis::Analysis;
use crate::model::{Judgement, LabelSource, TestId, words};

/// How many flagged tests the queue draws for each unflagged one. Precision decides a pilot, so it gets more.
const FLAGGED_PER_UNFLAGGED: f64 = 2.0;

words! {
    pub enum Order {
        Random = "random order",
        Disagreements = "disagreements first",
    }
}

struct Entry {
    test: TestId,
    /// How many detectors flag it.
    flags: usize,
    /// Which detectors on trial flag it, as bits. Some classic rule flags nearly every test that fails, which says little.
    pool: u64,
    label: Option<Judgement>,
    was_drawn: bool,
}

/// The tests that failed, are flagged or are labelled, in the backlog's order.
pub struct Population {
    entries: Vec<Entry>,
    detectors: usize,
}

/// What is left to label.
pub struct Queue {
    pub next: Option<(TestId, LabelSource)>,
    pub labelled: usize,
    pub left: usize,
}

impl Population {
    pub fn new(analysis: &Analysis, stances: &[Stance], on_trial: impl Fn(&Stance) -> bool, truth: &Truth) -> Self {
        let failed = analysis.findings.iter().filter(|finding| finding.failed_runs > 0).map(|finding| finding.test);
        let flagged = stances.iter().flat_map(|stance| &stance.flagged).copied();
        let mut tests: Vec<TestId> = failed.chain(flagged).chain(truth.iter().map(|(test, _)| test)).collect();
        tests.sort_unstable_by_key(|&test| (analysis.rank_of(test).unwrap_or(usize::MAX), test));
        tests.dedup();
        let on_trial: Vec<&Stance> = stances.iter().filter(|stance| on_trial(stance)).collect();
        let entry = |test| Entry {
            test,
            flags: stances.iter().filter(|stance| stance.flagged.contains(&test)).count(),
            pool: on_trial
                .iter()
                .fold(0, |bits: u64, stance| bits.rotate_left(1) | u64::from(stance.flagged.contains(&test))),
            label: truth.of(test),
            was_drawn: truth.opinions(test).is_some_and(|opinions| opinions.is_sampled()),
        };
        Self { entries: tests.into_iter().map(entry).collect(), detectors: stances.len() }
    }

    pub fn tests(&self) -> impl Iterator<Item = (TestId, Option<Judgement>)> {
        self.entries.iter().map(|entry| (entry.test, entry.label))
    }

    pub(super) fn census(&self, is_flagged: impl Fn(TestId) -> bool + Copy) -> Census {
        let member = move |entry: &Entry| {
            let is_flaky = entry.label.map(|label| label == Judgement::Flaky);
            (Member { pool: entry.pool, is_flaky, was_drawn: entry.was_drawn }, is_flagged(entry.test))
        };
        Census::new(self.entries.iter().filter(|entry| entry.label != Some(Judgement::Unsure)).map(member))
    }

    /// The size of the smaller side among the detectors.
    fn dissent(&self, entry: &Entry) -> usize {
        entry.flags.min(self.detectors - entry.flags)
    }

    /// The tests on which the detectors differ, most evenly split first.
    pub fn disagreements(&self) -> Vec<TestId> {
        let mut split: Vec<&Entry> = self.entries.iter().filter(|entry| self.dissent(entry) > 0).collect();
        split.sort_by_key(|entry| Reverse(self.dissent(entry)));
        split.into_iter().map(|entry| entry.test).collect()
    }

    /// The order depends only on the tests' ids, so the queue resumes by itself, and two people meet the same tests.
    pub fn queue(&self, analysis: &Analysis, order: Order) -> Queue {
        let flagged = self.entries.iter().filter(|entry| entry.pool != 0).count();
        // The pools mix irregularly, because a fixed pattern would give the flags away.
        let place = |entry: &Entry| {
            let lot = xxhash_rust::xxh3::xxh3_64(analysis.history[entry.test].id.as_bytes()) as f64;
            let pace = if entry.pool != 0 {
                flagged as f64 / FLAGGED_PER_UNFLAGGED
            } else {
                (self.entries.len() - flagged) as f64
            };
            (Reverse(if order == Order::Random { 0 } else { self.dissent(entry) }), (lot * pace).to_bits())
        };
        let source = |entry: &Entry| match (order, entry.pool != 0) {
            (Order::Disagreements, _) => LabelSource::Disagreement,
            (Order::Random, false) => LabelSource::UnflaggedSample,
            (Order::Random, true) => LabelSource::FlaggedSample,
        };
        // A test whose runs were all deleted has nothing to judge it by.
        let open =
            || self.entries.iter().filter(|entry| entry.label.is_none() && analysis.finding(entry.test).is_some());
        let labelled = self.entries.iter().filter(|entry| entry.label.is_some()).count();
        Queue {
            next: open().min_by_key(|entry| place(entry)).map(|entry| (entry.test, source(entry))),
            labelled,
            left: open().count(),
        }
    }
}
