//! The attempts of one variant of one run attempt, and how another report relates to them.

use foldhash::{HashMap, HashSet};

use super::TestKey;
use super::formats::Format;
use super::report::{Entry, Fingerprint};
use crate::model::Status;

/// Formats round durations differently.
const ROUNDING_MS: u32 = 1;

/// Proof that a report was stored.
#[derive(Clone, Copy, Debug)]
pub struct Receipt {
    pub fingerprint: Fingerprint,
    pub format: Format,
}

#[derive(Debug)]
pub struct Job {
    pub run_attempt: u32,
    pub variant: String,
    pub entries: Vec<Entry>,
    pub receipts: Vec<Receipt>,
}

impl Job {
    /// That of its best report.
    pub fn format(&self) -> Format {
        self.receipts.iter().map(|receipt| receipt.format).min().unwrap_or(Format::Table)
    }
}

/// How a report stands to what a job already holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// Another shard, a copy, an aggregate or a longer version: it contradicts nothing.
    Agrees,
    /// Another format's account of the same tests, which may differ in detail.
    Retells,
    /// It holds only tests that had failed.
    Retries,
    /// The job holds only its failures: the retry was stored first.
    Precedes,
    /// The same tests with other results, and nothing says that this is a retry.
    Rivals,
}

#[derive(Clone, Copy)]
struct Known {
    try_number: i32,
    status: Status,
    duration: Option<u32>,
}

/// The tries that a job holds so far, by test.
#[derive(Default)]
pub struct Tries {
    by_test: HashMap<TestKey, Vec<Known>>,
    formats: HashSet<Format>,
}

impl Tries {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>, formats: impl IntoIterator<Item = Format>) -> Self {
        let mut tries = Self::default();
        tries.extend(entries, formats);
        tries
    }

    pub fn extend<'a>(
        &mut self,
        entries: impl IntoIterator<Item = &'a Entry>,
        formats: impl IntoIterator<Item = Format>,
    ) {
        for Entry { test, try_number, status, duration, .. } in entries {
            let known = Known { try_number: *try_number, status: *status, duration: duration.map(|ms| ms.get()) };
            let tries = self.by_test.entry(*test).or_default();
            tries.insert(tries.partition_point(|other| other.try_number <= known.try_number), known);
        }
        self.formats.extend(formats);
    }

    pub fn holds(&self, test: TestKey) -> bool {
        self.by_test.contains_key(&test)
    }

    fn known(&self, entry: &Entry) -> Option<&Known> {
        let tries = self.by_test.get(&entry.test)?;
        tries.get(tries.binary_search_by_key(&entry.try_number, |known| known.try_number).ok()?)
    }

    /// The first test on which `entries` contradict what is known.
    pub fn disputed(&self, entries: &[Entry]) -> Option<TestKey> {
        let contradicts = |entry: &&Entry| {
            self.known(entry).is_some_and(|known| {
                let apart = known.duration.zip(entry.duration).map_or(0, |(a, b)| a.abs_diff(b.get()));
                known.status != entry.status || apart > ROUNDING_MS
            })
        };
        entries.iter().find(contradicts).map(|entry| entry.test)
    }

    pub fn relate(&self, entries: &[Entry], format: Format) -> Relation {
        if self.disputed(entries).is_none() {
            return Relation::Agrees;
        }
        let other = Self::of(entries, []);
        if other.holds_only_failures_of(self) {
            Relation::Retries
        } else if self.holds_only_failures_of(&other) {
            Relation::Precedes
        } else if format != Format::Table && !self.formats.contains(&format) && !self.formats.contains(&Format::Table) {
            Relation::Retells
        } else {
            Relation::Rivals
        }
    }

    /// With the very same tests, two reports could as well be two jobs of a matrix.
    fn holds_only_failures_of(&self, other: &Self) -> bool {
        let ended_red = |test| {
            other.by_test.get(test).and_then(|tries| tries.last()).is_some_and(|last| last.status == Status::Fail)
        };
        self.by_test.len() < other.by_test.len() && self.by_test.keys().all(ended_red)
    }

    /// What `entries` add, numbered to fit.
    pub fn additions(&self, entries: &[Entry], relation: Relation) -> Vec<Entry> {
        let other = (relation == Relation::Precedes).then(|| Self::of(entries, []));
        let span = |tries: &Self, test| {
            let tries = tries.by_test.get(&test)?;
            Some((tries.first()?.try_number, tries.last()?.try_number))
        };
        let addition = |entry: &Entry| {
            let shift = match (relation, span(self, entry.test)) {
                (_, None) => 0,
                (Relation::Agrees, _) if self.known(entry).is_none() => 0,
                (Relation::Retries, Some((_, last))) => last,
                (Relation::Precedes, Some((first, _))) => {
                    first.saturating_sub(span(other.as_ref()?, entry.test)?.1).saturating_sub(1)
                }
                _ => return None,
            };
            Some(Entry { try_number: entry.try_number.saturating_add(shift), ..entry.clone() })
        };
        entries.iter().filter_map(addition).collect()
    }
}
