//! Failure rates by dimension, and the moments at which a dimension took a new value.

use std::collections::BTreeMap;

use crate::analysis::Analysis;
use crate::model::{BatchId, Event, INFERRED_RETRY, Rate, Rerun, RunId, Status, TestId, Timestamp};

/// A key with more values names each attempt or machine, and compares nothing.
const MOST_VALUES: usize = 50;
/// A key that takes new values more often than this would explain anything.
const MOST_NEW_VALUES: usize = 8;
/// The values that a key takes in its first runs are no news.
const SETTLING_RUNS: usize = 20;
/// These keys tell how a test failed and not why, so they never explain a change.
const OUTCOMES: [&str; 2] = ["http_status", "passes_of_n"];

/// These keys are on an attempt only because an earlier one failed, so their rates compare nothing.
const RETRY_MARKS: [&str; 2] = [INFERRED_RETRY.0, Rerun::DIMENSION];

#[derive(Clone, Debug)]
pub struct DimensionRate {
    pub key: String,
    pub value: String,
    /// The share of the attempts in the window that failed.
    pub rate: Rate,
    /// The first run with this value, which may be older than the window.
    pub first_seen: RunId,
    /// The tests that got worse when this value first appeared.
    pub worsened: Vec<TestId>,
}

/// A moment that may explain a shift: an event, or a dimension's new value.
#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    pub at: Timestamp,
    pub text: String,
    pub dimension: Option<(String, String)>,
}

impl From<Event> for Marker {
    fn from(Event { at, text }: Event) -> Self {
        Self { at, text, dimension: None }
    }
}

impl Marker {
    /// Whether the marker can explain a shift. Most of the later failures, or of the later passes if things got better,
    /// must have run with the marker's dimension. An event has no dimension, and always fits.
    pub(super) fn fits(
        &self,
        analysis: &Analysis,
        test: Option<TestId>,
        is_worse: bool,
        until: Option<Timestamp>,
    ) -> bool {
        let Some((key, value)) = &self.dimension else { return true };
        let history = &*analysis.history;
        let tests = test.map_or(&history.tests[..], |test| std::slice::from_ref(&history[test]));
        let failures = tests.iter().flat_map(|test| &test.attempts).filter(|attempt| is_worse && attempt.failed());
        let passes = tests.iter().filter(|test| !is_worse && test.ever_failed()).flat_map(|test| test.passes.list());
        let follows = |&batch: &BatchId| {
            history[history[batch].run]
                .started_at
                .is_some_and(|time| time >= self.at && until.is_none_or(|until| time < until))
        };
        let batches = failures.map(|attempt| attempt.batch).chain(passes).filter(follows);
        let under: Rate = batches.map(|batch| history.dimensions(batch).get(key) == Some(value)).collect();
        2 * under.hits > under.total
    }
}

/// Returns the failure rate of each value of each dimension, ordered by key and then oldest value first.
pub fn rates(analysis: &Analysis) -> Vec<DimensionRate> {
    let history = &*analysis.history;
    let scoped = &analysis.scoped;
    let recent = history.batches_during(scoped.start()..RunId::END);
    let mut by_batch = vec![Rate::default(); history.batches.len()];
    for test in history.tests.iter().filter(|_| history.dimension_sets.len() > 1) {
        test.passes.list_within(&recent).iter().for_each(|batch| by_batch[batch.index()].total += 1);
        let tried = test.attempts.iter().filter(|attempt| attempt.status != Status::Skip);
        tried.for_each(|attempt| by_batch[attempt.batch.index()].record(attempt.failed()));
    }
    let mut keys: BTreeMap<&str, BTreeMap<&str, (RunId, Rate)>> = BTreeMap::new();
    let in_scope = history.batches.iter().zip(by_batch).filter(|(batch, _)| scoped.in_scope(batch.run, batch.variant));
    for (batch, rate) in in_scope {
        let dimensions = history.dimension_sets[batch.dimension_set].iter();
        for (key, value) in dimensions.filter(|(key, _)| !RETRY_MARKS.contains(&key.as_str())) {
            let (_, sum) = keys.entry(key).or_default().entry(value).or_insert((batch.run, Rate::default()));
            *sum += if scoped.in_window(batch.run) { rate } else { Rate::default() };
        }
    }
    let mut rows = Vec::new();
    for (key, values) in keys {
        let shown = values.into_iter().filter(|(_, (_, rate))| rate.total > 0);
        let row = |(value, (first_seen, rate)): (&str, _)| DimensionRate {
            key: key.to_owned(),
            value: value.to_owned(),
            rate,
            first_seen,
            worsened: Vec::new(),
        };
        let mut rows_of_key: Vec<DimensionRate> = shown.map(row).collect();
        rows_of_key.sort_by_key(|row| row.first_seen);
        if (2..=MOST_VALUES).contains(&rows_of_key.len()) {
            rows.extend(rows_of_key);
        }
    }
    rows
}

pub fn markers(analysis: &Analysis, rates: &[DimensionRate]) -> Vec<Marker> {
    let time = |row: &DimensionRate| analysis.history[row.first_seen].started_at;
    let of_key = |rows: &[DimensionRate]| {
        let is_new = |row: &&DimensionRate| {
            analysis.scoped.in_window(row.first_seen)
                && row.first_seen.index() >= rows[0].first_seen.index() + SETTLING_RUNS
        };
        let marker = |row: &DimensionRate| {
            let key = row.key.clone();
            let value = row.value.clone();
            Some(Marker { at: time(row)?, text: format!("{key}={value}"), dimension: Some((key, value)) })
        };
        let markers: Vec<Marker> = rows.iter().filter(is_new).filter_map(marker).collect();
        Some(markers).filter(|markers| markers.len() <= MOST_NEW_VALUES && !OUTCOMES.contains(&&*rows[0].key))
    };
    rates.chunk_by(|a, b| a.key == b.key).filter_map(of_key).flatten().collect()
}
