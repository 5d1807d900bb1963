//! Recognises a report that was stored under earlier reading rules.
//!
//! Other rules give the same file other ids, tries, messages or variants, and so another fingerprint. What stays is
//! when it ran, which tests it has and how long each took. Only tests that are found by those are held back, so
//! another shard is never lost.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::placement::holds_time;
use super::respelling::family;
use super::{Catalog, Entry, Format, Job, Receipt};
use crate::model::{Millis, Status};

/// So many different durations that agree to the millisecond are no coincidence.
const TELLING_DURATIONS: usize = 3;
const MILLIS_PER_SECOND: i64 = 1000;

/// One variant of one run attempt, as earlier rules stored it.
pub struct EarlierJob {
    run_attempt: u32,
    variant: String,
    receipts: Vec<Receipt>,
    /// Its passes and skips have lost their durations.
    is_pruned: bool,
    /// The tries of each [`family`]: a test with its namesakes, hooks and subtests.
    families: HashMap<String, Tries>,
}

/// The status and duration of each try in a family. Other rules may divide these among its tests differently.
#[derive(Default)]
struct Tries(Vec<(Status, Option<Millis>)>);

impl Tries {
    fn has_duration(&self, duration: Option<Millis>) -> bool {
        self.0.iter().any(|&(_, taken)| taken == duration)
    }

    fn has_status(&self, wanted: Status) -> bool {
        self.0.iter().any(|&(status, _)| status == wanted)
    }

    /// Whether it has every outcome that `other` has. Skips are left out: rules differ on them, and they prove nothing.
    fn has_outcomes_of(&self, other: &Self) -> bool {
        [Status::Pass, Status::Fail].into_iter().all(|status| self.has_status(status) || !other.has_status(status))
    }
}

impl EarlierJob {
    pub fn new(run_attempt: u32, variant: String, receipts: Vec<Receipt>, is_pruned: bool) -> Self {
        Self { run_attempt, variant, receipts, is_pruned, families: HashMap::default() }
    }

    pub fn add(&mut self, id: &str, status: Status, duration: Option<Millis>) {
        self.families.entry(family(id)).or_default().0.push((status, duration));
    }

    pub fn families(&self) -> impl Iterator<Item = &str> {
        self.families.keys().map(String::as_str)
    }

    /// Whether the report, or a part of it, could have been stored here.
    fn could_hold(&self, job: &Job, receipt: &Receipt) -> bool {
        let could_be = |stored: &Receipt| stored.format == receipt.format && !stored.is_apart_from(receipt);
        let is_own_variant = match &job.stated_variant {
            _ if receipt.format == Format::Table => self.variant == job.variant,
            Some(stated) if !format!("{}/", self.variant).starts_with(&format!("{stated}/")) => false,
            _ => may_be_one_variant(&self.variant, &job.variant) || self.has_exact_times_of(receipt),
        };
        self.run_attempt == job.run_attempt && is_own_variant && self.receipts.iter().any(could_be)
    }

    /// Two jobs may well start in the same second, but not in the same millisecond.
    fn has_exact_times_of(&self, receipt: &Receipt) -> bool {
        let is_exact = receipt.span.is_some_and(|(first, _)| first.0 % MILLIS_PER_SECOND != 0);
        is_exact && self.receipts.iter().any(|stored| stored.span == receipt.span)
    }
}

/// Other rules may add a part to a variant, such as a framework, or leave one out.
fn may_be_one_variant(stored: &str, read: &str) -> bool {
    let is_lasting = |part: &&str| !part.is_empty() && !part.starts_with("job-") && !holds_time(part);
    let stored: BTreeSet<&str> = stored.split('/').filter(is_lasting).collect();
    let read: BTreeSet<&str> = read.split('/').filter(is_lasting).collect();
    stored.is_subset(&read) || read.is_subset(&stored)
}

/// Returns the entries of a report that the earlier jobs lack, which are usually all or none.
/// The jobs are taken together, because newer rules may join what was several.
pub fn unstored<'e>(
    earlier: &[EarlierJob],
    job: &Job,
    receipt: &Receipt,
    entries: &'e [Entry],
    catalog: &Catalog,
) -> Cow<'e, [Entry]> {
    let holders: Vec<&EarlierJob> = earlier.iter().filter(|stored| stored.could_hold(job, receipt)).collect();
    if holders.is_empty() {
        return Cow::Borrowed(entries);
    }
    let mut comparisons: HashMap<String, Comparison> = HashMap::default();
    let mut lacking = Vec::new();
    for entry in entries {
        let family = family(&catalog.listing(entry.test).id);
        let stored = holders.iter().filter_map(|holder| holder.families.get(&family));
        if stored.clone().next().is_none() {
            lacking.push(entry.clone());
            continue;
        }
        let comparison = comparisons.entry(family.clone()).or_insert_with(|| {
            let stored = Tries(stored.flat_map(|tries| tries.0.clone()).collect());
            Comparison { stored, read: Tries::default() }
        });
        comparison.read.0.push((entry.status(), entry.duration));
    }
    let tests: Vec<Comparison> = comparisons.into_values().collect();
    if is_same_execution(&holders, receipt, &tests) { Cow::Owned(lacking) } else { Cow::Borrowed(entries) }
}

/// One test as it was stored and as it is read now.
struct Comparison {
    stored: Tries,
    read: Tries,
}

impl Comparison {
    /// Newer rules may find earlier tries, so only the last is sure to have been stored.
    fn last_duration(&self) -> Option<Millis> {
        self.read.0.last().and_then(|&(_, duration)| duration)
    }

    /// The last duration, if it was stored too and is long enough to say something.
    fn telling_duration(&self) -> Option<u32> {
        self.last_duration().filter(|&ms| self.stored.has_duration(Some(ms))).map(Millis::get).filter(|&ms| ms > 0)
    }

    fn ends_as_stored(&self) -> bool {
        self.telling_duration().is_some() && self.read.0.last().is_some_and(|last| self.stored.0.contains(last))
    }
}

/// Whether the report tells of the very execution that was stored, and not of the same tests running again.
fn is_same_execution(holders: &[&EarlierJob], receipt: &Receipt, tests: &[Comparison]) -> bool {
    let is_pruned = holders.iter().any(|holder| holder.is_pruned);
    let took_as_long = |test: &Comparison| {
        test.stored.has_duration(test.last_duration()) || is_pruned && test.stored.has_duration(None)
    };
    let telling: BTreeSet<u32> = tests.iter().filter_map(Comparison::telling_duration).collect();
    let is_proven_by_durations = |test: &Comparison| telling.len() >= TELLING_DURATIONS || test.ends_as_stored();
    let stored = holders.iter().flat_map(|holder| &holder.receipts).copied().reduce(Receipt::merged);
    let joint_span = stored.and_then(|stored| stored.merged(*receipt).span);
    let spans_more_time = joint_span.is_some() && joint_span != stored.and_then(|stored| stored.span);

    // Other outcomes are put down to the newer rules only if the report's times and durations are the stored ones.
    let is_read_differently = |test: &Comparison| !spans_more_time && is_proven_by_durations(test);
    let agrees = |test: &Comparison| {
        took_as_long(test) && (test.stored.has_outcomes_of(&test.read) || is_read_differently(test))
    };
    holders.iter().any(|holder| holder.has_exact_times_of(receipt)) || tests.iter().all(agrees)
}
