//! Finds the test that a person or another tool means.

use std::fmt;

use anyhow::{Result, bail};
use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::model::text::{count, own_name};
use crate::model::{Test, TestId};

const MOST_LISTED: usize = 20;

/// By its id, or by any part of it that fits one test.
pub fn find_test(tests: &[Test], part: &str) -> Result<TestId> {
    let lower = part.to_lowercase();
    let ways: [&dyn Fn(&str) -> bool; 4] =
        [&|id| id == part, &|id| own_name(id) == part, &|id| id.contains(part), &|id| {
            id.to_lowercase().contains(&lower)
        }];
    for fits in ways {
        let found: Vec<usize> = (0..tests.len()).filter(|&at| tests[at].ids().any(fits)).collect();
        match found[..] {
            [] => {}
            [only] => return Ok(TestId::new(only)),
            _ => {
                let listed: String =
                    found.iter().take(MOST_LISTED).map(|&at| format!("\n  {}", tests[at].id)).collect();
                let more = if found.len() > MOST_LISTED { "\n  ..." } else { "" };
                bail!("`{part}` fits {}; give more of the id:{listed}{more}", count(found.len(), "test"));
            }
        }
    }
    match Spellings::new(tests).find(part, 0) {
        Ok(test) => Ok(test),
        Err(_) if tests.is_empty() => {
            bail!("the history holds no tests yet; run `flakedesk ingest PATH` first")
        }
        Err(_) => bail!("no test fits `{part}`; `flakedesk backlog --all` lists them"),
    }
}

/// An id in a file that names no test, or more than one.
#[derive(Debug)]
pub struct Unmatched {
    pub line: u64,
    pub id: String,
    pub candidates: Vec<String>,
}

impl fmt::Display for Unmatched {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { line, id, candidates } = self;
        match &candidates[..] {
            [first, second, ..] => {
                write!(f, "line {line}: `{id}` fits {}, such as {first} and {second}", count(candidates.len(), "test"))
            }
            _ => write!(f, "line {line}: `{id}` is not a test in this history"),
        }
    }
}

/// Matches ids by their names alone, however those are joined: `tests/test_a.py::TestB::test_c`
/// is also `tests.test_a.TestB#test_c`, and `test_c` if no other test is called that.
pub struct Spellings<'a> {
    tests: &'a [Test],
    exact: HashMap<&'a str, usize>,
    by_last_name: std::cell::OnceCell<HashMap<&'a str, Vec<Spelling<'a>>>>,
}

/// A test's position, and the names in one of its ids.
type Spelling<'a> = (usize, Vec<&'a str>);

fn names(id: &str) -> Vec<&str> {
    let id = id.trim().trim_end_matches("()");
    let (stem, parameters) = id.split_at(id.find(['[', '(']).unwrap_or(id.len()));
    let mut names: Vec<&str> = stem
        .split([':', '/', '\\', '.', '#', '>', '›'])
        .map(str::trim)
        .filter(|name| !matches!(*name, "" | "py"))
        .collect();
    // Parameters stay on the name that they follow.
    if let Some(last) = names.last_mut().filter(|_| !parameters.is_empty()) {
        *last = &id[stem.rfind(*last).unwrap_or(0)..];
    }
    names
}

impl<'a> Spellings<'a> {
    pub fn new(tests: &'a [Test]) -> Self {
        let exact = tests.iter().enumerate().flat_map(|(at, test)| test.ids().map(move |id| (id, at))).collect();
        Self { tests, exact, by_last_name: Default::default() }
    }

    pub fn find(&self, id: &str, line: u64) -> Result<TestId, Unmatched> {
        // macOS may save an accent apart from its letter.
        let composed = || self.exact.get(&*id.nfc().collect::<String>());
        if let Some(&at) = self.exact.get(id).or_else(composed) {
            return Ok(TestId::new(at));
        }
        let index = self.by_last_name.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::default();
            for (known, &at) in &self.exact {
                let names = names(known);
                index.entry(names.last().copied().unwrap_or_default()).or_default().push((at, names));
            }
            index
        });
        let wanted = names(id);
        let namesakes = wanted.last().and_then(|last| index.get(last)).map_or(&[][..], Vec::as_slice);
        let fitting = |fits: &dyn Fn(&[&str]) -> bool| {
            let mut found: Vec<usize> = namesakes.iter().filter(|(_, names)| fits(names)).map(|(at, _)| *at).collect();
            found.sort_unstable();
            found.dedup();
            Some(found).filter(|found| !found.is_empty())
        };
        // A bare name in the history is too little to go on, whatever leads up to it in the file.
        let found = fitting(&|names| names == wanted)
            .or_else(|| fitting(&|names| names.ends_with(&wanted) || names.len() > 1 && wanted.ends_with(names)));
        match found.unwrap_or_default()[..] {
            [only] => Ok(TestId::new(only)),
            ref several => Err(Unmatched {
                line,
                id: id.to_owned(),
                candidates: several.iter().map(|&at| self.tests[at].id.clone()).collect(),
            }),
        }
    }
}
