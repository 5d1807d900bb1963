//! Reports that sit side by side may be shards, copies, retries, variants or separate runs.
//! Their tests tell the first three; their names and times tell the last two.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::names::{is_hash, job_words, stem};
use crate::ingest::job::{Job, Tries};
use crate::ingest::report::{Entry, Report, RunFacts};
use crate::ingest::source::Location;
use crate::model::text::natural_order;
use crate::model::{Dimensions, Period};

/// The jobs of one matrix start within this time of each other.
const MATRIX_SPREAD: Period = Period::HOUR;
/// Reports further apart than this are not from one run, whatever their folder suggests.
const RUN_SPREAD: Period = Period::DAY;

pub struct Candidate {
    pub location: Arc<Location>,
    /// Which report it is among those with its path. A tar may hold one path several times.
    pub document: usize,
    /// From flags and `run.json`.
    pub stated: RunFacts,
    /// From those, the report and its path.
    pub facts: RunFacts,
    pub report: Report,
    pub variant_inferred: bool,
}

impl Candidate {
    pub fn job(&self) -> (u32, String) {
        (self.facts.run_attempt.unwrap_or(1), self.facts.variant.clone().unwrap_or_default())
    }

    /// Its name at one depth of its path. Past the file's name comes its place in the file.
    fn name(&self, depth: usize) -> String {
        // No part of a path can hold a slash, so this is never the name of another.
        self.location
            .parts
            .get(depth)
            .cloned()
            .unwrap_or_else(|| format!("{}/{}", stem(self.location.name()), self.document + 1))
    }
}

/// Two reports that cannot be in one job, and the depth at which their paths part.
struct Rivalry<'a> {
    first: &'a Candidate,
    second: &'a Candidate,
    depth: usize,
}

/// Each job's reports, those that retries and copies refer to first.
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
    let (mut tries, mut seen) = (Tries::default(), HashMap::default());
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

fn find_rivalry(candidates: &[Candidate]) -> Option<Rivalry<'_>> {
    by_job(candidates)
        .values()
        .filter(|members| members.len() > 1)
        .find_map(|members| merge(candidates, members, |_, _| {}))
}

impl Rivalry<'_> {
    /// Whether the two look like jobs of one matrix: named by different words, and close in time.
    fn are_variants(&self, candidates: &[Candidate], in_one_run: bool) -> bool {
        let times = self.first.report.facts.started_at.zip(self.second.report.facts.started_at);
        let apart = times.map(|(a, b)| a.max(b) - a.min(b));
        let close =
            if in_one_run { apart <= Some(RUN_SPREAD) } else { apart.is_some_and(|apart| apart <= MATRIX_SPREAD) };
        let words = [self.first, self.second].map(|candidate| job_words(&candidate.name(self.depth)));
        let random = [self.first, self.second].iter().any(|candidate| looks_random(&candidate.name(self.depth)));
        // A counter starts near 1, and a build number is long; `results-18` and `results-20` are versions.
        let is_version = |label: &String| label.parse().is_ok_and(|number: u32| (6..100).contains(&number));
        let versions = || {
            apart.is_some_and(|apart| apart <= MATRIX_SPREAD)
                && stem(&self.first.name(self.depth)).contains(char::is_alphabetic)
                && self.labels(candidates, &[digits]).iter().flatten().all(is_version)
        };
        !random && close && (words[0] != words[1] || versions())
    }

    /// A label for each candidate beside the rivals: the first reading of names that tells those two apart.
    fn labels(&self, candidates: &[Candidate], readings: &[fn(&str) -> String]) -> Vec<Option<String>> {
        let names = [self.first, self.second].map(|candidate| candidate.name(self.depth));
        let reading = readings.iter().find(|read| read(&names[0]) != read(&names[1]));
        let folder = &self.first.location.parts[..self.depth];
        let label = |candidate: &Candidate| {
            let name = candidate.location.parts.starts_with(folder).then(|| candidate.name(self.depth))?;
            Some(reading.map_or(name.clone(), |read| read(&name)))
        };
        candidates.iter().map(label).collect()
    }

    /// Labels for the siblings that share tests; the others are shards.
    fn variant_labels(&self, candidates: &[Candidate]) -> Vec<Option<String>> {
        let labels = self.labels(candidates, &[job_words, |name| stem(name).to_owned()]);
        let (mut owners, mut contested) = (HashMap::default(), HashSet::default());
        for (candidate, label) in candidates.iter().zip(&labels) {
            let job = candidate.job();
            let owners: &mut HashMap<_, _> = owners.entry(job).or_default();
            for entry in &candidate.report.entries {
                let owner = *owners.entry(entry.test).or_insert(label);
                if owner != label {
                    contested.extend([owner, label]);
                }
            }
        }
        labels.iter().map(|label| label.clone().filter(|_| contested.contains(label))).collect()
    }
}

fn looks_random(name: &str) -> bool {
    stem(name).split(|c: char| !c.is_alphanumeric()).any(is_hash)
}

fn digits(name: &str) -> String {
    let numbers = name.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    numbers.collect::<Vec<_>>().join("-")
}

fn relabel(candidates: &mut [Candidate], labels: Vec<Option<String>>) {
    for (candidate, label) in candidates.iter_mut().zip(labels) {
        if let Some(label) = label.filter(|label| !label.is_empty()) {
            let variant = candidate.facts.variant.take();
            candidate.facts.variant = Some(variant.map_or(label.clone(), |variant| format!("{variant}/{label}")));
            candidate.variant_inferred = true;
        }
    }
}

/// Within a run that is known to be one, rivals can only be variants.
pub fn into_variants(candidates: &mut [Candidate]) {
    while let Some(rivalry) = find_rivalry(candidates) {
        let labels = rivalry.variant_labels(candidates);
        relabel(candidates, labels);
    }
}

/// For reports whose paths name no run: those that started far apart are not from the same one.
pub fn into_runs_by_time(mut candidates: Vec<Candidate>) -> Vec<(String, Vec<Candidate>)> {
    let mut times: Vec<_> = candidates.iter().filter_map(|candidate| candidate.facts.started_at).collect();
    times.sort_unstable();
    let starts: Vec<_> = times.windows(2).filter(|pair| pair[1] - pair[0] > RUN_SPREAD).map(|pair| pair[1]).collect();
    if starts.is_empty() || times.len() < candidates.len() || candidates.iter().any(|own| own.job().0 > 1) {
        return into_runs(String::new(), candidates, false);
    }
    let differs = |&depth: &usize| candidates.iter().any(|own| own.name(depth) != candidates[0].name(depth));
    let depth = (0..=candidates[0].location.parts.len()).find(differs).unwrap_or(0);
    let mut periods: Vec<Vec<Candidate>> = (0..=starts.len()).map(|_| Vec::new()).collect();
    for candidate in candidates.drain(..) {
        periods[starts.partition_point(|&start| Some(start) <= candidate.facts.started_at)].push(candidate);
    }
    let named = |(name, members): (String, Vec<Candidate>)| match members.first() {
        Some(first) if name.is_empty() => (stem(&first.name(depth)).to_owned(), members),
        _ => (name, members),
    };
    periods.into_iter().flat_map(|period| into_runs(String::new(), period, false)).map(named).collect()
}

/// Splits reports that nothing identifies into runs, each with a name.
pub fn into_runs(name: String, mut candidates: Vec<Candidate>, in_ci: bool) -> Vec<(String, Vec<Candidate>)> {
    while let Some(rivalry) = find_rivalry(&candidates) {
        if rivalry.are_variants(&candidates, in_ci || !name.is_empty()) {
            let labels = rivalry.variant_labels(&candidates);
            relabel(&mut candidates, labels);
            continue;
        }
        let same_words =
            job_words(&rivalry.first.name(rivalry.depth)) == job_words(&rivalry.second.name(rivalry.depth));
        let readings: [fn(&str) -> String; 2] = [digits, |name| stem(name).to_owned()];
        let labels = rivalry.labels(&candidates, &readings[usize::from(!same_words)..]);
        let mut runs: BTreeMap<Option<String>, (String, Vec<Candidate>)> = BTreeMap::new();
        let depth = rivalry.depth;
        for (candidate, label) in candidates.into_iter().zip(labels) {
            let own = label.as_ref().map(|_| stem(&candidate.name(depth)).to_owned());
            let parts: Vec<String> =
                [Some(name.clone()), own].into_iter().flatten().filter(|part| !part.is_empty()).collect();
            runs.entry(label).or_insert_with(|| (parts.join("/"), Vec::new())).1.push(candidate);
        }
        let mut runs: Vec<_> =
            runs.into_values().flat_map(|(name, candidates)| into_runs(name, candidates, false)).collect();
        runs.sort_by(|a, b| natural_order(&a.0, &b.0));
        return runs;
    }
    vec![(name, candidates)]
}

/// Merges reports that hold no rivals.
pub fn into_jobs(mut candidates: Vec<Candidate>) -> Vec<Job> {
    let mut jobs = Vec::new();
    for ((run_attempt, variant), members) in by_job(&candidates) {
        let mut parts = Vec::new();
        match members[..] {
            [only] => parts.push((only, std::mem::take(&mut candidates[only].report.entries))),
            _ => drop(merge(&candidates, &members, |index, entries| parts.push((index, entries)))),
        }
        // In the order of their paths, tests get the same neighbours in every run, which stores best.
        parts.sort_by_key(|(index, _)| *index);
        let variant_inferred = members.iter().all(|&index| candidates[index].variant_inferred);
        let mut job = Job { run_attempt, variant, variant_inferred, entries: Vec::new(), reports: Vec::new() };
        for (index, mut entries) in parts {
            let Candidate { facts, report, .. } = &candidates[index];
            add_dimensions(&mut entries, &facts.dimensions);
            job.reports.push((report.receipt, job.entries.len()..job.entries.len() + entries.len()));
            if job.entries.is_empty() { job.entries = entries } else { job.entries.append(&mut entries) }
        }
        jobs.push(job);
    }
    jobs
}

/// Gives every entry the run's dimensions, which outrank its own.
fn add_dimensions(entries: &mut [Entry], dimensions: &Dimensions) {
    if dimensions.is_empty() {
        return;
    }
    let mut combined: HashMap<Option<Arc<Dimensions>>, Arc<Dimensions>> = HashMap::default();
    for entry in entries {
        let both = combined.entry(entry.dimensions.take()).or_insert_with_key(|own| {
            Arc::new(
                own.as_deref().into_iter().flatten().chain(dimensions).map(|(k, v)| (k.clone(), v.clone())).collect(),
            )
        });
        entry.dimensions = Some(both.clone());
    }
}
