//! One run's results in two formats count once, though the formats spell their ids differently.
//!
//! A test's *twin* is the same test as another format tells of it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::candidate::Candidate;
use crate::ingest::formats::Format;
use crate::ingest::{Catalog, Entry, TestKey, Tries};
use crate::model::Status;
use crate::model::text::split_parameters;

/// A report retells another if this share of its tests have twins there. It is not all of them, because formats differ
/// in what they leave out, such as todos and hooks.
const SHARED_AT_LEAST: f64 = 0.8;

/// An id is compared with at most this many of the tests that share a word with it, rarest word first.
const MOST_COMPARED: usize = 256;

/// An id as formats agree on it: by its words, whatever joins them.
struct Spelling {
    test: TestKey,
    /// The id before its parameters.
    stem: String,
    last_word: String,
    words: BTreeSet<String>,
    /// Whether the test ended in failure. Twins must agree on this, so a failure is never taken for a similar test's
    /// pass.
    is_red: bool,
}

impl Spelling {
    fn new(catalog: &Catalog, test: TestKey, is_red: bool) -> Self {
        let id = catalog.listing(test).id;
        let stem = split_parameters(&id).0.split(" #").next().unwrap_or_default();
        let words = || stem.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let last_word = words().next_back().unwrap_or_default().to_owned();
        Self { test, stem: stem.to_owned(), last_word, words: words().map(String::from).collect(), is_red }
    }

    fn may_be(&self, other: &Self) -> bool {
        // pytest's formats spell parameters alike, so there other parameters are another test.
        let is_other_case = self.stem == other.stem && self.stem.contains(".py::");
        self.is_red == other.is_red
            && !is_other_case
            && (self.words.is_subset(&other.words) || other.words.is_subset(&self.words))
    }
}

/// The tests that other formats have told of, in one job.
#[derive(Default)]
pub struct Told {
    tests: HashMap<TestKey, Spelling>,
    /// The tests by their last word, which twins share, and then by each of their words.
    by_words: HashMap<String, HashMap<String, Vec<TestKey>>>,
}

impl Told {
    pub fn of(stored: &Tries, catalog: &Catalog) -> Self {
        let mut told = Self::default();
        stored.ends().into_iter().for_each(|(test, is_red)| told.add(Spelling::new(catalog, test, is_red)));
        told
    }

    /// Gives a report's tests the ids of their twins. A test whose twin is ambiguous is left out.
    pub fn respell(&self, entries: &[Entry], catalog: &Catalog) -> Vec<Entry> {
        let retold = self.retold(&spellings(entries, catalog));
        let mut claims = HashMap::<TestKey, usize>::default();
        retold.values().flatten().for_each(|&twin| *claims.entry(twin).or_default() += 1);
        let respelled = |entry: &Entry| {
            let mut entry = entry.clone();
            match retold.get(&entry.test).map(Vec::as_slice) {
                None => {}
                Some(&[twin]) if twin == entry.test || claims[&twin] == 1 => entry.test = twin,
                Some(_) => return None,
            }
            Some(entry)
        };
        entries.iter().filter_map(respelled).collect()
    }

    fn add(&mut self, spelling: Spelling) {
        let by_word = self.by_words.entry(spelling.last_word.clone()).or_default();
        spelling.words.iter().for_each(|word| by_word.entry(word.clone()).or_default().push(spelling.test));
        self.tests.insert(spelling.test, spelling);
    }

    /// Finds the tests that could be this one. It stops at two, which is enough to show that the twin is ambiguous.
    fn twins_of(&self, spelling: &Spelling) -> Vec<TestKey> {
        if self.tests.contains_key(&spelling.test) {
            return vec![spelling.test];
        }
        let by_word = self.by_words.get(&spelling.last_word);
        let mut similar = Vec::from_iter(spelling.words.iter().filter_map(|word| by_word?.get(word)));
        similar.sort_by_key(|tests| tests.len());
        let similar = similar.into_iter().flatten().take(MOST_COMPARED).map(|test| &self.tests[test]);
        let mut twins = similar.filter(|other| spelling.may_be(other)).map(|other| other.test);
        let first = twins.next();
        first.into_iter().chain(twins.find(|&twin| Some(twin) != first)).collect()
    }

    /// Finds the twins of each test that has any. Unless most tests have one, the likeness is chance and none is
    /// returned.
    fn retold(&self, spellings: &[Spelling]) -> HashMap<TestKey, Vec<TestKey>> {
        let twins = spellings.iter().map(|spelling| (spelling.test, self.twins_of(spelling)));
        let retold: HashMap<_, _> = twins.filter(|(_, twins)| !twins.is_empty()).collect();
        if retold.len() as f64 >= SHARED_AT_LEAST * spellings.len() as f64 { retold } else { HashMap::default() }
    }
}

fn spellings(entries: &[Entry], catalog: &Catalog) -> Vec<Spelling> {
    let ends: BTreeMap<TestKey, Status> = entries.iter().map(|entry| (entry.test, entry.status())).collect();
    ends.into_iter().map(|(test, status)| Spelling::new(catalog, test, status == Status::Fail)).collect()
}

/// Takes from each report the tests that a better format of the same job has too,
/// where that is so for most of them.
pub fn keep_best_format(candidates: &mut [Candidate], catalog: &Catalog) {
    let format = |candidate: &Candidate| candidate.report.receipt.format;
    let formats: BTreeSet<Format> = candidates.iter().map(format).filter(|&format| format != Format::Table).collect();
    if formats.len() < 2 {
        return;
    }
    let mut better = HashMap::<_, Told>::default();
    let mut dropped_failures = HashMap::default();
    for current in formats {
        let mut kept = Vec::new();
        for candidate in candidates.iter_mut().filter(|candidate| format(candidate) == current) {
            let job = candidate.job();
            let entries = &mut candidate.report.entries;
            let spellings = spellings(entries, catalog);
            let retold = better.entry(job.clone()).or_default().retold(&spellings);
            for dropped in entries.extract_if(.., |entry| retold.contains_key(&entry.test)) {
                if let Some(failure) = dropped.details().failure.clone() {
                    dropped_failures.insert((job.clone(), dropped.test), failure);
                }
            }
            kept.push((job, spellings));
        }
        for (job, spellings) in kept {
            let known = better.entry(job).or_default();
            spellings.into_iter().for_each(|spelling| known.add(spelling));
        }
    }
    // The format that was kept may have less text, so a failure without any takes the dropped format's.
    for candidate in candidates {
        let job = candidate.job();
        for entry in candidate.report.entries.iter_mut().rev().filter(|entry| entry.status() == Status::Fail) {
            let text = dropped_failures.remove(&(job.clone(), entry.test));
            let failure = &mut entry.details_mut().failure;
            *failure = failure.take().or(text);
        }
    }
}
