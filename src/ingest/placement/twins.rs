//! One run's results in two formats count once, though the formats spell their ids differently.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::candidate::Candidate;
use crate::ingest::formats::Format;
use crate::ingest::{Catalog, TestKey};
use crate::model::Status;

/// Formats differ in what they leave out, such as todos and hooks.
const SHARED_AT_LEAST: f64 = 0.8;

/// Of the tests that share an id's rarest word, so many are compared with it.
const MOST_COMPARED: usize = 256;

/// An id as formats agree on it: by its words, whatever joins them.
struct Spelling {
    test: TestKey,
    /// The id before its parameters.
    stem: String,
    last: String,
    words: BTreeSet<String>,
}

impl Spelling {
    fn new(catalog: &Catalog, test: TestKey) -> Self {
        let id = catalog.listing(test).id;
        let stem = id.split(['[', '(']).next().and_then(|stem| stem.split(" #").next()).unwrap_or_default();
        let words = || stem.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let last = words().next_back().unwrap_or_default().to_owned();
        Self { test, stem: stem.to_owned(), last, words: words().map(String::from).collect() }
    }

    fn may_be(&self, other: &Self) -> bool {
        self.last == other.last && (self.words.is_subset(&other.words) || other.words.is_subset(&self.words))
    }
}

/// The tests that better formats have told of, in one job.
#[derive(Default)]
struct Told {
    tests: HashMap<TestKey, Spelling>,
    by_word: HashMap<String, Vec<TestKey>>,
}

impl Told {
    fn add(&mut self, spelling: Spelling) {
        spelling.words.iter().for_each(|word| self.by_word.entry(word.clone()).or_default().push(spelling.test));
        self.tests.insert(spelling.test, spelling);
    }

    fn has(&self, own: &Spelling) -> bool {
        let rarest = own.words.iter().filter_map(|word| self.by_word.get(word)).min_by_key(|tests| tests.len());
        let mut similar = rarest.into_iter().flatten().take(MOST_COMPARED).map(|test| &self.tests[test]);
        // pytest's formats spell parameters alike, so there other parameters are another test.
        let is_exact = |other: &Spelling| other.stem == own.stem && own.stem.contains(".py::");
        self.tests.contains_key(&own.test) || similar.any(|other| own.may_be(other) && !is_exact(other))
    }
}

/// Takes from each report the tests that a better format of the same job has too,
/// where that is so for most of them.
pub fn keep_best_format(candidates: &mut [Candidate], catalog: &Catalog) {
    let format = |candidate: &Candidate| candidate.report.receipt.format;
    let formats: BTreeSet<Format> = candidates.iter().map(format).filter(|&format| format != Format::Table).collect();
    if formats.len() < 2 {
        return;
    }
    let (mut better, mut texts) = (HashMap::<_, Told>::default(), HashMap::default());
    for current in formats {
        let mut kept = Vec::new();
        for candidate in candidates.iter_mut().filter(|candidate| format(candidate) == current) {
            let (job, entries) = (candidate.job(), &mut candidate.report.entries);
            let tests: HashSet<TestKey> = entries.iter().map(|entry| entry.test).collect();
            let spellings: Vec<Spelling> = tests.iter().map(|&test| Spelling::new(catalog, test)).collect();
            let known = better.entry(job.clone()).or_default();
            let told: HashSet<TestKey> = spellings.iter().filter(|own| known.has(own)).map(|own| own.test).collect();
            if told.len() as f64 >= SHARED_AT_LEAST * tests.len() as f64 {
                let dropped = entries.extract_if(.., |entry| told.contains(&entry.test));
                texts.extend(
                    dropped.filter_map(|entry| Some(((job.clone(), entry.test), entry.details().failure.clone()?))),
                );
            }
            kept.push((job, spellings));
        }
        for (job, spellings) in kept {
            let known = better.entry(job).or_default();
            spellings.into_iter().for_each(|spelling| known.add(spelling));
        }
    }
    // The format with more retries may have less text.
    for candidate in candidates {
        let job = candidate.job();
        for entry in candidate.report.entries.iter_mut().rev().filter(|entry| entry.status() == Status::Fail) {
            let text = texts.remove(&(job.clone(), entry.test));
            let failure = &mut entry.details_mut().failure;
            *failure = failure.take().or(text);
        }
    }
}
