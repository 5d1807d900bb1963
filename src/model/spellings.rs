//! Finds a test by an id that another tool or a person wrote.

use std::fmt;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::text::count;
use super::{Test, TestId};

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
    /// Maps each id to its test's position in `tests`.
    exact: HashMap<&'a str, usize>,
    /// This index is made only when some id is not found as it is.
    by_last_name: std::cell::OnceCell<HashMap<&'a str, Vec<Spelling<'a>>>>,
}

/// A test's position, and the names in one of its ids.
type Spelling<'a> = (usize, Vec<&'a str>);

/// Splits an id into its names (folders, file, class and test), whichever separators join them.
pub(super) fn names(id: &str) -> Vec<&str> {
    let id = id.trim().trim_end_matches("()");
    let (stem, parameters) = super::text::split_parameters(id);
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
        let exact =
            tests.iter().enumerate().flat_map(|(position, test)| test.ids().map(move |id| (id, position))).collect();
        Self { tests, exact, by_last_name: Default::default() }
    }

    pub fn find(&self, id: &str, line: u64) -> Result<TestId, Unmatched> {
        match self.fitting(id)[..] {
            [only] => Ok(only),
            ref several => Err(Unmatched {
                line,
                id: id.to_owned(),
                candidates: several.iter().map(|test| self.tests[test.index()].id.clone()).collect(),
            }),
        }
    }

    /// Lists the tests that the id could mean.
    pub fn fitting(&self, id: &str) -> Vec<TestId> {
        // macOS may save an accent apart from its letter.
        let composed = || self.exact.get(&*id.nfc().collect::<String>());
        if let Some(&position) = self.exact.get(id).or_else(composed) {
            return vec![TestId::new(position)];
        }
        let index = self.by_last_name.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::default();
            for (known, &position) in &self.exact {
                let names = names(known);
                index.entry(names.last().copied().unwrap_or_default()).or_default().push((position, names));
            }
            index
        });
        let wanted = names(id);
        let namesakes = wanted.last().and_then(|last| index.get(last)).map_or(&[][..], Vec::as_slice);
        let fitting = |fits: &dyn Fn(&[&str]) -> bool| {
            let mut found: Vec<usize> =
                namesakes.iter().filter(|(_, names)| fits(names)).map(|(position, _)| *position).collect();
            found.sort_unstable();
            found.dedup();
            Some(found).filter(|found| !found.is_empty())
        };
        // A file may give a longer path than the history does, but an id of one bare name is too little to match it by.
        let found = fitting(&|names| names == wanted)
            .or_else(|| fitting(&|names| names.ends_with(&wanted) || names.len() > 1 && wanted.ends_with(names)));
        found.into_iter().flatten().map(TestId::new).collect()
    }
}
