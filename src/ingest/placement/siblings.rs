//! Rival reports that sit side by side are variants of one run, or separate runs.
//! Their names and times tell which.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::candidate::Candidate;
use super::jobs::{Rivalry, find_rivalry};
use super::names::{job_words, stem};
use crate::ingest::identity::pattern;
use crate::model::Period;
use crate::model::text::{is_hash, natural_order};

/// The jobs of one matrix start within this time of each other.
const MATRIX_SPREAD: Period = Period::HOUR;
/// A number in this range is taken for a version, as in `results-18` and `results-20`. A counter starts near 1, and a
/// build number is longer.
const VERSION_NUMBERS: std::ops::Range<u32> = 6..100;
/// Reports further apart than this are not from one run, whatever their folder suggests.
const RUN_SPREAD: Period = Period::DAY;

/// A way to make a label from the name of a file or folder.
type Reading = fn(&str) -> String;

impl Rivalry<'_> {
    /// The names at which the two paths part.
    fn names(&self) -> [String; 2] {
        [self.first, self.second].map(|candidate| candidate.name(self.depth))
    }

    fn differs_in_words(&self) -> bool {
        let [first, second] = self.names();
        job_words(&first) != job_words(&second)
    }

    /// Whether the two look like jobs of one matrix: named by different words or versions, and close in time.
    fn are_variants(&self, candidates: &[Candidate], is_one_run: bool) -> bool {
        let times = self.first.report.facts.started_at.zip(self.second.report.facts.started_at);
        let time_apart = times.map(|(a, b)| a.max(b) - a.min(b));
        let started_together = time_apart.is_some_and(|apart| apart <= MATRIX_SPREAD);
        let is_close = if is_one_run { time_apart.is_none_or(|apart| apart <= RUN_SPREAD) } else { started_together };
        if !is_close || self.names().iter().any(|name| looks_random(name)) {
            return false;
        }
        self.differs_in_words() || started_together && self.is_named_by_versions(candidates)
    }

    /// Whether the rivals and their siblings have names such as `results-18` and `results-20`.
    fn is_named_by_versions(&self, candidates: &[Candidate]) -> bool {
        let is_version = |label: &String| label.parse().is_ok_and(|number: u32| VERSION_NUMBERS.contains(&number));
        let has_words = stem(&self.first.name(self.depth)).contains(char::is_alphabetic);
        has_words && self.labels(candidates, &[digits]).iter().flatten().all(is_version)
    }

    /// Labels each candidate that lies beside the rivals, by the first of `readings` that tells the rivals' names
    /// apart.
    fn labels(&self, candidates: &[Candidate], readings: &[Reading]) -> Vec<Option<String>> {
        let names = self.names();
        let reading = readings.iter().find(|read| read(&names[0]) != read(&names[1]));
        let folder = &self.first.location.parts[..self.depth];
        let label = |candidate: &Candidate| {
            let name = candidate.location.parts.starts_with(folder).then(|| candidate.name(self.depth))?;
            Some(reading.map_or(name.clone(), |read| read(&name)))
        };
        candidates.iter().map(label).collect()
    }

    /// Labels only the siblings that share tests. The others are shards of one job, and get no label.
    fn variant_labels(&self, candidates: &[Candidate]) -> Vec<Option<String>> {
        let labels = self.labels(candidates, &[job_words, whole_stem]);
        // Within a job, a test belongs to the label that had it first. A label is contested if it shares a test.
        let mut owners = HashMap::default();
        let mut contested = HashSet::default();
        for (candidate, label) in candidates.iter().zip(&labels) {
            let job = candidate.job();
            let owners: &mut HashMap<_, _> = owners.entry(job).or_default();
            for entry in candidate.report.entries.iter() {
                let owner = *owners.entry(entry.test).or_insert(label);
                if owner != label {
                    contested.extend([owner, label]);
                }
            }
        }
        // A time never comes again, so a variant named after one would have no history. Such jobs are counted instead.
        let timed: BTreeSet<&String> = contested.iter().copied().flatten().filter(|label| holds_time(label)).collect();
        let numbers: HashMap<&String, usize> = timed.into_iter().zip(1..).collect();
        let lasting = |label: &String| match numbers.get(label) {
            None => label.clone(),
            Some(1) => String::new(),
            Some(number) => format!("job-{number}"),
        };
        labels.iter().map(|label| label.as_ref().filter(|_| contested.contains(label)).map(lasting)).collect()
    }
}

/// Whether a name holds a date with a time of day, or a time since the epoch.
pub fn holds_time(name: &str) -> bool {
    static TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)20\d\d(?:[-_.T ]?\d\d){4}|1\d{9}"));
    TIME.is_match(name)
}

fn looks_random(name: &str) -> bool {
    stem(name).split(|c: char| !c.is_alphanumeric()).any(is_hash)
}

fn whole_stem(name: &str) -> String {
    stem(name).to_owned()
}

fn digits(name: &str) -> String {
    let numbers = name.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    numbers.collect::<Vec<_>>().join("-")
}

/// Adds each label to the variant of its candidate.
fn relabel(candidates: &mut [Candidate], labels: Vec<Option<String>>) {
    for (candidate, label) in candidates.iter_mut().zip(labels) {
        if let Some(label) = label.filter(|label| !label.is_empty()) {
            let variant = candidate.facts.variant.take();
            candidate.facts.variant = Some(variant.map_or(label.clone(), |variant| format!("{variant}/{label}")));
            candidate.variant_inferred = true;
        }
    }
}

/// Makes each rival a variant of its own, which is all that it can be within a run that is known to be one.
pub fn into_variants(candidates: &mut [Candidate]) {
    while let Some(rivalry) = find_rivalry(candidates) {
        let labels = rivalry.variant_labels(candidates);
        relabel(candidates, labels);
    }
}

/// Splits reports whose paths name no run. Reports that started far apart are not from the same run.
pub fn into_runs_by_time(candidates: Vec<Candidate>) -> Vec<(String, Vec<Candidate>)> {
    let mut times: Vec<_> = candidates.iter().filter_map(|candidate| candidate.facts.started_at).collect();
    times.sort_unstable();
    // A new period starts after each long gap.
    let starts: Vec<_> = times.windows(2).filter(|pair| pair[1] - pair[0] > RUN_SPREAD).map(|pair| pair[1]).collect();
    let has_rerun = candidates.iter().any(|candidate| candidate.facts.run_attempt > Some(1));
    if starts.is_empty() || times.len() < candidates.len() || has_rerun {
        return into_runs(String::new(), candidates, false);
    }
    // Runs are named after the first part in which the paths differ.
    let differs = |&depth: &usize| candidates.iter().any(|other| other.name(depth) != candidates[0].name(depth));
    let depth = (0..=candidates[0].location.parts.len()).find(differs).unwrap_or(0);
    let mut periods: Vec<Vec<Candidate>> = (0..=starts.len()).map(|_| Vec::new()).collect();
    for candidate in candidates {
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
        // The rivals are separate runs. Where only their numbers differ, all siblings with one number go together.
        let readings: &[Reading] = if rivalry.differs_in_words() { &[whole_stem] } else { &[digits, whole_stem] };
        let labels = rivalry.labels(&candidates, readings);
        let mut runs: BTreeMap<Option<String>, (String, Vec<Candidate>)> = BTreeMap::new();
        let depth = rivalry.depth;
        for (candidate, label) in candidates.into_iter().zip(labels) {
            let sibling_name = label.as_ref().map(|_| stem(&candidate.name(depth)).to_owned());
            let parts: Vec<String> =
                [Some(name.clone()), sibling_name].into_iter().flatten().filter(|part| !part.is_empty()).collect();
            let (_, members) = runs.entry(label).or_insert_with(|| (parts.join("/"), Vec::new()));
            members.push(candidate);
        }
        let mut runs: Vec<_> =
            runs.into_values().flat_map(|(name, candidates)| into_runs(name, candidates, false)).collect();
        runs.sort_by(|a, b| natural_order(&a.0, &b.0));
        return runs;
    }
    vec![(name, candidates)]
}
