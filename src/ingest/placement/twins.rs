//! One run's results in two formats count once, though the formats spell their ids differently.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::siblings::Candidate;
use crate::ingest::formats::Format;
use crate::ingest::{Catalog, TestKey};

/// Formats differ in what they leave out, such as todos and hooks.
const SHARED_AT_LEAST: f64 = 0.8;

/// The words of an id before its parameters, and the last of them.
fn words(catalog: &Catalog, test: TestKey) -> (String, BTreeSet<String>) {
    let id = catalog.listing(test).id;
    let stem = id.split(['[', '(']).next().and_then(|stem| stem.split(" #").next()).unwrap_or_default();
    let words: Vec<&str> =
        stem.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    (words.last().copied().unwrap_or_default().to_owned(), words.into_iter().map(String::from).collect())
}

/// Takes from each report the tests that a better format of the same job has too,
/// where that is so for most of them.
pub fn keep_best_format(candidates: &mut [Candidate], catalog: &Catalog) {
    let format = |candidate: &Candidate| candidate.report.receipt.format;
    let formats: BTreeSet<Format> = candidates.iter().map(format).filter(|&format| format != Format::Table).collect();
    if formats.len() < 2 {
        return;
    }
    let mut better: HashMap<_, Vec<BTreeSet<String>>> = HashMap::default();
    for current in formats {
        let mut kept = Vec::new();
        for candidate in candidates.iter_mut().filter(|candidate| format(candidate) == current) {
            let tests: HashSet<TestKey> = candidate.report.entries.iter().map(|entry| entry.test).collect();
            let mut told = HashSet::default();
            for &test in &tests {
                let (last, own) = words(catalog, test);
                let key = (candidate.job(), last);
                let fits = |other: &BTreeSet<String>| own.is_subset(other) || other.is_subset(&own);
                if better.get(&key).is_some_and(|others| others.iter().any(fits)) {
                    told.insert(test);
                }
                kept.push((key, own));
            }
            if told.len() as f64 >= SHARED_AT_LEAST * tests.len() as f64 {
                candidate.report.entries.retain(|entry| !told.contains(&entry.test));
            }
        }
        kept.into_iter().for_each(|(key, words)| better.entry(key).or_default().push(words));
    }
}
