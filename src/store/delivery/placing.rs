//! Decides what a run shows of deliveries that repeat or contradict each other.
//!
//! Where two deliveries have the same tries, the later one in order of precedence is one of three things. A repeat adds
//! only its new tries. A retry of the failed tests follows their last tries. Anything else is a **rival**, which is kept
//! apart in a variant of its own, such as `linux/job-2`. A variant and those of its rivals form a **family**.
//!
//! The result depends only on which deliveries there are, and only on what pruning leaves of them.
//! So every history that has the same deliveries shows the same run.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{Delivery, Held, Report, Try};
use crate::ingest::{Format, ROUNDING_MS};
use crate::model::Status;

/// The last part of the name of a rival's variant starts with this.
const RIVAL_PREFIX: &str = "job-";

/// Returns each delivery's position in `held`, and what is shown of it. A delivery that is shown unchanged is borrowed.
/// Nothing is shown of the deliveries at the positions in `repeats`.
pub fn place<'a>(held: &'a [Held], repeats: &BTreeSet<usize>) -> Vec<(usize, Cow<'a, Delivery>)> {
    let mut families: BTreeMap<(u32, &str), Vec<usize>> = BTreeMap::new();
    for (position, Held { delivery, .. }) in held.iter().enumerate().filter(|(position, _)| !repeats.contains(position))
    {
        families.entry((delivery.run_attempt, family(&delivery.variant))).or_default().push(position);
    }
    let mut shown = Vec::from_iter(repeats.iter().map(|&position| (position, held[position].delivery.hidden())));
    for mut members in families.into_values() {
        if !overlap(members.iter().map(|&position| &held[position].delivery)) {
            shown.extend(members.into_iter().map(|position| (position, Cow::Borrowed(&held[position].delivery))));
            continue;
        }
        members.sort_by_cached_key(|&position| precedence(&held[position]));
        let mut family = Family::default();
        shown.extend(members.into_iter().map(|position| (position, family.admit(&held[position].delivery))));
    }
    shown
}

/// The variant that a job would have had with no rival.
fn family(variant: &str) -> &str {
    let (start, last) = variant.rsplit_once('/').unwrap_or(("", variant));
    if last.starts_with(RIVAL_PREFIX) { start } else { variant }
}

/// Whether two of the deliveries share a report or a try in one variant. Only a merge can bring that about.
fn overlap<'a>(deliveries: impl ExactSizeIterator<Item = &'a Delivery>) -> bool {
    if deliveries.len() == 1 {
        return false;
    }
    let mut reports = HashMap::default();
    let mut tries = HashMap::default();
    deliveries.enumerate().any(|(position, delivery)| {
        let variant = delivery.variant.as_str();
        // Each report and try belongs to the first delivery that has it.
        let shares_report =
            |report: &Report| *reports.entry((variant, report.fingerprint)).or_insert(position) != position;
        let shares_try =
            |tried: &Try| *tries.entry((variant, tried.test, tried.number)).or_insert(position) != position;
        delivery.reports.iter().any(shares_report) || delivery.tries().any(shares_try)
    })
}

/// The order in which a family's deliveries are placed. A whole job comes before its parts and retries, and a retry
/// that was numbered after its original comes before a copy that was not.
fn precedence(Held { delivery, identity, .. }: &Held) -> impl Ord + use<> {
    let is_apart = family(&delivery.variant) != delivery.variant;
    let tests: HashSet<u32> = delivery.tries().map(|tried| tried.test).collect();
    let try_numbers: i64 = delivery.tries().map(|tried| i64::from(tried.number)).sum();
    (is_apart, Reverse(tests.len()), Reverse(try_numbers), Summary::of(delivery).span, *identity)
}

/// What relates a delivery to another, besides its tries.
struct Summary {
    reports: BTreeSet<i64>,
    format: Option<Format>,
    span: Option<(i64, i64)>,
    attempts: usize,
    duration_ms: i64,
}

impl Summary {
    fn of(delivery: &Delivery) -> Self {
        let spans = delivery.reports.iter().filter_map(|report| report.span);
        Self {
            reports: delivery.reports.iter().map(|report| report.fingerprint).collect(),
            format: delivery.reports.iter().map(|report| report.format).min(),
            span: spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            attempts: delivery.attempts(),
            duration_ms: delivery.duration_ms(),
        }
    }

    fn is_before(&self, other: &Self) -> bool {
        self.span.zip(other.span).is_some_and(|((_, own_last), (other_first, _))| own_last < other_first)
    }

    /// Whether the `common` tries, which have the same outcomes in both deliveries, are the very same tries. With
    /// `is_covered`, every try of this delivery is in the job already.
    fn repeats(&self, other: &Self, common: usize, is_covered: bool) -> bool {
        if !self.reports.is_disjoint(&other.reports) || self.format != other.format {
            return true;
        }
        if self.is_before(other) || other.is_before(self) {
            return false;
        }
        if common == self.attempts && common == other.attempts {
            return self.duration_ms == other.duration_ms;
        }
        is_covered || common == other.attempts
    }
}

/// One variant and those that keep its rivals apart.
#[derive(Default)]
struct Family {
    jobs: HashMap<String, PlacedJob>,
    reports: HashSet<i64>,
    failed_tests: HashSet<u32>,
}

impl Family {
    /// Places the next delivery in the first variant of the family that it fits, and returns what is shown of it.
    fn admit<'a>(&mut self, delivery: &'a Delivery) -> Cow<'a, Delivery> {
        let summary = Summary::of(delivery);
        let failed = || delivery.tries().filter(|tried| tried.status == Status::Fail).map(|tried| tried.test);
        let is_known = summary.reports.iter().all(|report| self.reports.contains(report));
        if is_known && failed().all(|test| self.failed_tests.contains(&test)) {
            return delivery.hidden();
        }
        let has_known_report = summary.reports.iter().any(|report| self.reports.contains(report));
        self.reports.extend(&summary.reports);
        self.failed_tests.extend(failed());

        let mut variant = delivery.variant.clone();
        let mut rival = 1;
        loop {
            let job = self.jobs.entry(variant.clone()).or_default();
            if let Some(mut shown) = job.fit(delivery, &summary) {
                job.add(&shown, summary);
                if variant != delivery.variant || has_known_report {
                    shown.to_mut().variant = variant;
                }
                return shown;
            }
            rival += 1;
            variant = match family(&delivery.variant) {
                "" => format!("{RIVAL_PREFIX}{rival}"),
                family => format!("{family}/{RIVAL_PREFIX}{rival}"),
            };
        }
    }
}

#[derive(Default)]
struct PlacedJob {
    /// Maps a test and a try's number to that try, and to the position of its delivery in `deliveries`.
    tries: HashMap<(u32, i32), (Try, usize)>,
    last_tries: HashMap<u32, Try>,
    deliveries: Vec<Summary>,
}

impl PlacedJob {
    /// What the delivery adds, or `None` if it is a rival.
    fn fit<'a>(&self, delivery: &'a Delivery, summary: &Summary) -> Option<Cow<'a, Delivery>> {
        let mut common: BTreeMap<usize, usize> = BTreeMap::new();
        let mut is_disputed = false;
        for new in delivery.tries() {
            let Some((known, owner)) = self.tries.get(&(new.test, new.number)) else { continue };
            *common.entry(*owner).or_default() += 1;
            let durations = known.lasting_duration().zip(new.lasting_duration());
            let tolerance = if self.deliveries[*owner].format == summary.format { 0 } else { ROUNDING_MS };
            is_disputed |= known.status != new.status || durations.is_some_and(|(a, b)| a.abs_diff(b) > tolerance);
        }
        if common.is_empty() {
            return Some(Cow::Borrowed(delivery));
        }
        let is_covered = common.values().sum::<usize>() == summary.attempts;
        let agrees = |(&owner, &common): (&usize, &usize)| summary.repeats(&self.deliveries[owner], common, is_covered);
        if !is_disputed && common.iter().all(agrees) {
            let if_new = |test, number| (!self.tries.contains_key(&(test, number))).then_some(number);
            return Some(Cow::Owned(delivery.keeping(if_new)));
        }
        let is_earlier = common.keys().any(|&owner| summary.is_before(&self.deliveries[owner]));
        let after_last = |test, number: i32| Some(self.last_tries.get(&test)?.number.saturating_add(number));
        (!is_earlier && self.is_retried_by(delivery)).then(|| Cow::Owned(delivery.keeping(after_last)))
    }

    /// Whether the delivery holds only tests that had failed, and fewer than the job has. With the very same tests, it
    /// could as well be another job of a matrix.
    fn is_retried_by(&self, delivery: &Delivery) -> bool {
        let tests: HashSet<u32> = delivery.tries().map(|tried| tried.test).collect();
        let ended_red = |test| self.last_tries.get(test).is_some_and(|last| last.status == Status::Fail);
        tests.len() < self.last_tries.len()
            && tests.iter().all(ended_red)
            && delivery.tries().all(|tried| tried.number > 0)
    }

    fn add(&mut self, shown: &Delivery, summary: Summary) {
        for &tried in shown.tries() {
            self.tries.insert((tried.test, tried.number), (tried, self.deliveries.len()));
            let last = self.last_tries.entry(tried.test).or_insert(tried);
            if tried.number > last.number {
                *last = tried;
            }
        }
        self.deliveries.push(summary);
    }
}

impl Delivery {
    /// A copy of which nothing is shown.
    fn hidden(&self) -> Cow<'_, Self> {
        Cow::Owned(Self { reports: Vec::new(), ..self.keeping(|_, _| None) })
    }

    /// Makes a copy with only the tries that `renumber` gives a number. It is passed each try's test and present
    /// number.
    fn keeping(&self, renumber: impl Fn(u32, i32) -> Option<i32>) -> Self {
        let mut kept = self.clone();
        let keeps = |test, number: &mut i32| renumber(test, *number).map(|new| *number = new).is_some();
        for part in &mut kept.parts {
            let attempts = part.tries.len();
            part.tries.retain_mut(|tried| keeps(tried.test, &mut tried.number));
            part.duration_ms = match self.is_pruned {
                // Only the sum is known, so each attempt stands for an equal share of it.
                true => part.duration_ms.saturating_mul(part.tries.len() as i64) / attempts.max(1) as i64,
                false => part.tries.iter().filter_map(|tried| tried.duration).map(i64::from).sum(),
            };
        }
        kept.parts.retain(|part| !part.tries.is_empty());
        kept.outputs.retain_mut(|row| keeps(row.test, &mut row.number));
        kept.own_values.retain_mut(|row| keeps(row.test, &mut row.number));
        let first_tried: HashSet<u32> =
            kept.tries().filter(|tried| tried.number <= 1).map(|tried| tried.test).collect();
        kept.order.iter_mut().for_each(|(_, tests)| tests.retain(|test| first_tried.contains(test)));
        kept.order.retain(|(_, tests)| !tests.is_empty());
        kept
    }
}
