//! Folds the reports of each job together: shards, copies and retries. Those that will not fold are rivals.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::candidate::Candidate;
use crate::ingest::entries::Entries;
use crate::ingest::entry::{Entry, SharedDetails};
use crate::ingest::job::{Job, Tries};
use crate::ingest::report::Report;
use crate::model::Dimensions;

/// Two reports that cannot be in one job, and the depth at which their paths part.
pub struct Rivalry<'a> {
    pub first: &'a Candidate,
    pub second: &'a Candidate,
    pub depth: usize,
}

/// Groups the reports by job. Within a job, a report comes before those that may be its retries or copies.
fn by_job(candidates: &[Candidate]) -> BTreeMap<(u32, String), Vec<usize>> {
    let mut jobs: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        jobs.entry(candidate.job()).or_default().push(index);
    }
    for members in jobs.values_mut().filter(|members| members.len() > 1) {
        members.sort_by_cached_key(|&index| {
            let Report { receipt, entries, .. } = &candidates[index].report;
            let tests = entries.iter().map(|entry| entry.test).collect::<HashSet<_>>().len();
            (receipt.format, Reverse(tests), receipt.span, receipt.fingerprint)
        });
    }
    jobs
}

/// Folds a job's reports together, passing on what each adds. Stops at the first rivalry.
fn merge<'a>(
    candidates: &'a [Candidate],
    members: &[usize],
    mut add: impl FnMut(usize, Vec<Entry>),
) -> Option<Rivalry<'a>> {
    let mut tries = Tries::default();
    let mut seen = HashMap::default();
    for &index in members {
        let second = &candidates[index];
        let Report { entries, receipt, .. } = &second.report;
        if seen.insert(receipt.fingerprint, second).is_some() {
            continue;
        }
        match tries.absorb(entries, *receipt) {
            Ok(additions) => add(index, additions),
            Err(rival) => {
                let first = seen.get(&rival.fingerprint)?;
                let depth = first.location.parts.iter().zip(&second.location.parts).take_while(|(a, b)| a == b).count();
                return Some(Rivalry { first, second, depth });
            }
        }
    }
    None
}

pub fn find_rivalry(candidates: &[Candidate]) -> Option<Rivalry<'_>> {
    by_job(candidates)
        .values()
        .filter(|members| members.len() > 1)
        .find_map(|members| merge(candidates, members, |_, _| {}))
}

/// Merges the reports into jobs. Their rivalries must have been settled.
pub fn into_jobs(mut candidates: Vec<Candidate>) -> Vec<Job> {
    let mut jobs = Vec::new();
    for ((run_attempt, variant), members) in by_job(&candidates) {
        let mut parts = Vec::new();
        match members[..] {
            [only] => parts.push((only, std::mem::take(&mut candidates[only].report.entries))),
            _ => drop(merge(&candidates, &members, |index, entries| parts.push((index, entries.into())))),
        }
        // In the order of their paths, tests get the same neighbours in every run, which stores best.
        parts.sort_by_key(|(index, _)| *index);
        let variant_inferred = members.iter().all(|&index| candidates[index].variant_inferred);
        let stated_variant = members.iter().find_map(|&index| candidates[index].stated_variant.clone());
        let mut job = Job {
            run_attempt,
            variant,
            variant_inferred,
            stated_variant,
            entries: Entries::default(),
            reports: Vec::new(),
        };
        for (index, mut entries) in parts {
            let Candidate { facts, report, .. } = &candidates[index];
            if !facts.dimensions.is_empty() {
                entries.edit(|entries| add_dimensions(entries, &facts.dimensions));
            }
            let start = job.entries.len();
            job.reports.push((report.receipt, start..start + entries.len()));
            // Most jobs have one report, whose entries are then moved and not copied.
            if job.entries.is_empty() { job.entries = entries } else { job.entries.append(&mut entries) }
        }
        jobs.push(job);
    }
    jobs
}

/// Gives every entry the run's dimensions, which outrank its own.
fn add_dimensions(entries: &mut [Entry], dimensions: &Dimensions) {
    let mut combined = HashMap::default();
    for entry in entries {
        let details = entry.details();
        let key = (details.dimensions.clone(), details.lane.clone());
        let both = combined.entry(key).or_insert_with_key(|(of_entry, lane)| {
            let pairs = of_entry.as_deref().into_iter().flatten().chain(dimensions);
            let all: Dimensions = pairs.map(|(name, value)| (name.clone(), value.clone())).collect();
            SharedDetails::first_pass_with(Some(Arc::new(all)), lane.clone())
        });
        entry.take_dimensions(both);
    }
}
