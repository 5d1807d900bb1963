//! The attempts of one variant of one run attempt, and how another report relates to them.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::entries::Entries;
use super::fingerprint::Fingerprint;
use super::formats::Format;
use super::{Entry, TestKey};
use crate::model::{Status, Timestamp};

/// Formats round durations differently, so two of them may differ by this much about one attempt.
pub const ROUNDING_MS: u32 = 1;

/// What is remembered of a report, to recognise it and to relate later ones to it.
#[derive(Clone, Copy, Debug)]
pub struct Receipt {
    pub fingerprint: Fingerprint,
    pub format: Format,
    /// When the report's first and last suites started.
    pub span: Option<(Timestamp, Timestamp)>,
}

#[derive(Debug)]
pub struct Job {
    pub run_attempt: u32,
    pub variant: String,
    /// Whether the variant's name was read off a path, which another copy of the report may lack.
    pub variant_inferred: bool,
    /// The start of the variant's name that the user gave, and no reading rule can change.
    pub stated_variant: Option<String>,
    pub entries: Entries,
    /// Each report, and the entries that it contributed.
    pub reports: Vec<(Receipt, Range<usize>)>,
}

impl Receipt {
    /// Raise this with any release that gives some report another fingerprint: other ids, tries, messages or masks.
    /// What earlier rules stored is then recognised by [`super::unstored`].
    pub const RULES_VERSION: u32 = 2;

    pub fn started_at(&self) -> Option<Timestamp> {
        self.span.map(|(first, _)| first)
    }

    pub(super) fn is_apart_from(&self, other: &Self) -> bool {
        self.is_before(other) || other.is_before(self)
    }

    fn is_before(&self, other: &Self) -> bool {
        self.span.zip(other.span).is_some_and(|((_, own_last), (other_first, _))| own_last < other_first)
    }

    /// One receipt for several reports whose attempts can no longer be told apart.
    pub(super) fn merged(self, other: Self) -> Self {
        let span = self.span.zip(other.span).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        Self { format: self.format.min(other.format), span, ..self }
    }
}

fn may_retell(a: Format, b: Format) -> bool {
    a != b && ![a, b].contains(&Format::Table)
}

/// How a report stands to what a job already holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Relation {
    /// The report contradicts nothing. It is another shard, a copy, an aggregate or a longer version.
    Agrees,
    /// The report tells of the same tests in another format, and may differ in detail.
    Retells,
    /// The report tells of the same tests in a better format, which may show the tries before those that are known.
    Reveals,
    /// The report holds only tests that had failed.
    Retries,
    /// The job holds only the report's failures, because the retry was stored first.
    Precedes,
}

#[derive(Clone, Copy)]
struct KnownTry {
    try_number: i32,
    status: Status,
    duration: Option<u32>,
    /// The position of the receipt that the try came with.
    report: usize,
}

/// The tries that a job holds so far, by test.
#[derive(Default)]
pub struct Tries {
    by_test: HashMap<TestKey, Vec<KnownTry>>,
    receipts: Vec<Receipt>,
    /// The formats of the reports that were stored earlier.
    formats: Vec<Format>,
}

impl Tries {
    /// Takes in what the store holds of a job. Returns `None` if there is no receipt.
    pub fn stored(entries: &[Entry], receipts: Vec<Receipt>) -> Option<Self> {
        let formats = receipts.iter().map(|receipt| receipt.format).collect();
        Some(Self { formats, ..Self::of(entries, receipts.into_iter().reduce(Receipt::merged)?) })
    }

    fn of(entries: &[Entry], receipt: Receipt) -> Self {
        let mut tries = Self::default();
        tries.extend(entries, receipt);
        tries
    }

    fn extend(&mut self, entries: &[Entry], receipt: Receipt) {
        for entry in entries {
            let try_number = entry.try_number();
            let status = entry.status();
            let duration = entry.duration.map(|ms| ms.get());
            let report = self.receipts.len();
            let tries = self.by_test.entry(entry.test).or_default();
            let position = tries.partition_point(|other| other.try_number <= try_number);
            tries.insert(position, KnownTry { try_number, status, duration, report });
        }
        self.receipts.push(receipt);
    }

    /// Whether all that was stored came in formats that may spell a test otherwise than this report's.
    pub fn is_in_other_formats(&self, receipt: &Receipt) -> bool {
        self.formats.iter().all(|&format| may_retell(format, receipt.format))
    }

    /// Each test, and whether it ended red.
    pub fn ends(&self) -> BTreeMap<TestKey, bool> {
        self.by_test.keys().map(|test| (*test, self.ended_red(test))).collect()
    }

    fn ended_red(&self, test: &TestKey) -> bool {
        self.by_test.get(test).and_then(|tries| tries.last()).is_some_and(|last| last.status == Status::Fail)
    }

    /// Takes in a report and returns what it adds, or else the receipt of its rival.
    pub fn absorb(&mut self, entries: &[Entry], receipt: Receipt) -> Result<Vec<Entry>, Receipt> {
        let relation = match self.disputant(entries, &receipt) {
            None => Relation::Agrees,
            Some(other) => self.relate(&Self::of(entries, receipt), &receipt, other).ok_or(*other)?,
        };
        let additions = self.additions(entries, receipt, relation);
        self.extend(&additions, receipt);
        Ok(additions)
    }

    fn known(&self, entry: &Entry) -> Option<&KnownTry> {
        let tries = self.by_test.get(&entry.test)?;
        tries.get(tries.binary_search_by_key(&entry.try_number(), |known| known.try_number).ok()?)
    }

    /// The first report that tells another story of the same try.
    fn disputant(&self, entries: &[Entry], receipt: &Receipt) -> Option<&Receipt> {
        entries.iter().find_map(|entry| {
            let known = self.known(entry)?;
            let other = &self.receipts[known.report];
            let apart = known.duration.zip(entry.duration).map_or(0, |(a, b)| a.abs_diff(b.get()));
            let differs = match other.format == receipt.format {
                true => apart > 0 || other.is_apart_from(receipt),
                false => apart > ROUNDING_MS,
            };
            (differs || known.status != entry.status()).then_some(other)
        })
    }

    /// Returns `None` for rivals, which have the same tests with other results, where nothing says that one is a retry.
    fn relate(&self, new: &Self, receipt: &Receipt, other: &Receipt) -> Option<Relation> {
        if new.holds_only_failures_of(self) && !receipt.is_before(other) {
            Some(Relation::Retries)
        } else if self.holds_only_failures_of(new) && !other.is_before(receipt) {
            Some(Relation::Precedes)
        } else {
            let is_better = receipt.format < other.format;
            may_retell(receipt.format, other.format).then_some(if is_better {
                Relation::Reveals
            } else {
                Relation::Retells
            })
        }
    }

    /// With the very same tests, two reports could as well be two jobs of a matrix.
    fn holds_only_failures_of(&self, other: &Self) -> bool {
        self.by_test.len() < other.by_test.len() && self.by_test.keys().all(|test| other.ended_red(test))
    }

    /// What `entries` add, numbered to fit.
    fn additions(&self, entries: &[Entry], receipt: Receipt, relation: Relation) -> Vec<Entry> {
        let other = matches!(relation, Relation::Precedes | Relation::Reveals).then(|| Self::of(entries, receipt));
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
                (Relation::Reveals, Some((first, last))) => {
                    let shift = last.saturating_sub(span(other.as_ref()?, entry.test)?.1);
                    (entry.try_number().saturating_add(shift) < first).then_some(shift)?
                }
                _ => return None,
            };
            let mut added = entry.clone();
            added.renumber(entry.try_number().saturating_add(shift));
            Some(added)
        };
        entries.iter().filter_map(addition).collect()
    }
}
