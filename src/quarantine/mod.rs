//! The one sanctioned quarantine: an allowlist whose every entry is tracked and expires.

mod allowlist;
mod functions;

use std::cell::LazyCell;
use std::fmt;

use foldhash::HashMap;

pub use self::allowlist::{Allowlist, AllowlistError, Entry};
pub use self::functions::{Functions, function_of};
use crate::analysis::{Analysis, Finding, Verdict};
use crate::model::text::{count, own_name};
use crate::model::{Spellings, Test, TestId, Timestamp};

pub const NEEDS_REFERENCE: &str =
    "every entry needs a tracking reference, such as the issue in which the flake gets fixed";

/// Why an entry excuses nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Defect {
    Expired(Timestamp),
    NoExpiry(String),
    Untracked,
    NothingToMatch,
    /// This key was probably meant to limit the entry to some failures.
    Misspelt(String),
    /// The entry repeats the one on this line.
    Duplicate(usize),
    /// The entry's id fits all of these tests.
    Ambiguous(Vec<String>),
}

/// An entry, with the tests that it was found to cover.
#[derive(Clone, Debug)]
pub struct Listed {
    pub entry: Entry,
    /// The full id of its test or function, or else as the entry writes it.
    pub id: String,
    /// The tests that the entry covers. There are none where its id fits nothing or is ambiguous, and several only
    /// where it is for all parameters.
    pub tests: Vec<TestId>,
    pub defect: Option<Defect>,
}

/// An allowlist whose entries have been matched to tests, and checked against today's date.
#[derive(Clone, Default)]
pub struct Quarantine {
    pub listed: Vec<Listed>,
    /// The positions in `listed` of each test's entries. A test may have its own, and one for all its parameters.
    by_test: HashMap<TestId, Vec<usize>>,
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Expired(day) => write!(f, "expired after {}", day.date()),
            Self::NoExpiry(text) => write!(f, "has no `expires` date such as 2026-03-04, but `{text}`"),
            Self::Untracked => f.write_str("has no `tracking` reference (put one that starts with # in quotes)"),
            Self::NothingToMatch => f.write_str("has an empty `matching` text (put one that starts with # in quotes)"),
            Self::Misspelt(key) => write!(f, "has the key `{key}`; write `matching` to limit it to some failures"),
            Self::Duplicate(line) => write!(f, "repeats the entry on line {line}"),
            Self::Ambiguous(ids) => {
                const EXAMPLES: usize = 2;
                let examples = ids[..ids.len().min(EXAMPLES)].join(" and ");
                write!(f, "fits {}, such as {examples}", count(ids.len(), "test"))
            }
        }
    }
}

impl Listed {
    pub fn problem(&self) -> Option<String> {
        self.defect.as_ref().map(|defect| format!("line {}: {} {defect}", self.entry.line, self.entry.id))
    }
}

/// Whether the text could refer to a ticket, and is no placeholder.
pub fn is_reference(tracking: &str) -> bool {
    !["", "-", "?", "todo", "tbd", "none", "n/a", "fixme"].contains(&&*tracking.to_lowercase())
}

/// The tests that `id` names in full, parameters and all.
pub fn fitting(id: &str, tests: &[Test], spellings: &Spellings) -> Vec<TestId> {
    let is_named = |test: &TestId| tests[test.index()].ids().any(|known| names_in_full(id, known));
    spellings.fitting(id).into_iter().filter(is_named).collect()
}

/// Whether `written`, which is known to resemble the id `known`, has its whole title and names no other place.
fn names_in_full<'a>(written: &'a str, known: &'a str) -> bool {
    let title = own_name(known).rsplit(" › ").next().and_then(|name| name.rsplit(" > ").next()).unwrap_or_default();
    let has_title = written.trim_end_matches("()").ends_with(title.trim_end_matches("()"));
    // People may add only `./` before an id and `()` after it.
    let is_too_long = written.len() > known.len() + "./()".len();
    // An id that gives a path means that file, and not another with the same end.
    let scope = |id: &'a str| id.split_once("::").map(|(scope, _)| scope.trim_start_matches("./"));
    let names_another_file = scope(written).is_some_and(|file| file.contains('/') && scope(known) != Some(file));
    has_title && !is_too_long && !names_another_file
}

/// Finds what is wrong with an entry in itself, whatever the tests and the other entries are.
fn own_defect(entry: &Entry, now: Timestamp) -> Option<Defect> {
    if !is_reference(&entry.tracking) {
        return Some(Defect::Untracked);
    }
    if entry.matching.as_deref() == Some("") {
        return Some(Defect::NothingToMatch);
    }
    if let Some(key) = &entry.misspelt_key {
        return Some(Defect::Misspelt(key.clone()));
    }
    match entry.last_day() {
        Ok(day) => (day < now.midnight()).then_some(Defect::Expired(day)),
        Err(_) => Some(Defect::NoExpiry(entry.expires.clone())),
    }
}

impl Quarantine {
    pub fn new(allowlist: &Allowlist, tests: &[Test], now: Timestamp) -> Self {
        let spellings = LazyCell::new(|| Spellings::new(tests));
        let functions = LazyCell::new(|| Functions::new(tests));
        let function_spellings = LazyCell::new(|| Spellings::new(&functions.named));
        let mut quarantine = Self::default();
        let mut first_positions = HashMap::default();
        for (position, entry) in allowlist.entries.iter().enumerate() {
            let fits: Vec<(&str, Vec<TestId>)> = if entry.all_parameters {
                functions.fitting(&entry.id, &function_spellings)
            } else {
                let found = fitting(&entry.id, tests, &spellings).into_iter();
                found.map(|test| (tests[test.index()].id.as_str(), vec![test])).collect()
            };
            let (id, covered) = match &fits[..] {
                [only] => only.clone(),
                _ => (entry.id.as_str(), Vec::new()),
            };
            let first = *first_positions.entry((id, entry.all_parameters)).or_insert(position);
            let defect = if first == position {
                for &test in &covered {
                    quarantine.by_test.entry(test).or_default().push(position);
                }
                let ambiguity = || Defect::Ambiguous(fits.iter().map(|(id, _)| id.to_string()).collect());
                own_defect(entry, now).or_else(|| (fits.len() > 1).then(ambiguity))
            } else {
                Some(Defect::Duplicate(allowlist.entries[first].line))
            };
            quarantine.listed.push(Listed { entry: entry.clone(), id: id.to_owned(), tests: covered, defect });
        }
        quarantine
    }

    fn listings(&self, test: TestId) -> impl Iterator<Item = &Listed> {
        self.by_test.get(&test).into_iter().flatten().map(|&position| &self.listed[position])
    }

    /// The test's entry, valid or not. If it has two, this is the one that excuses more.
    pub fn listing(&self, test: TestId) -> Option<&Listed> {
        self.listings(test).min_by_key(|listed| (listed.defect.is_some(), listed.entry.matching.is_some()))
    }

    /// The test's valid entries. Each may be limited to some failures: see [`Entry::covers`].
    pub fn entries(&self, test: TestId) -> impl Iterator<Item = &Entry> {
        self.listings(test).filter(|listed| listed.defect.is_none()).map(|listed| &listed.entry)
    }

    /// Of the ids that the code marks as flaky, those that no entry registers.
    pub fn unregistered<'a>(&self, marked: &'a [String], tests: &[Test]) -> Vec<&'a str> {
        // The marks stand in for the tests, so that this works with no history.
        let marks: Vec<Test> = marked.iter().map(|id| Test::named(id)).collect();
        let spellings = Spellings::new(&marks);
        let mut registered = foldhash::HashSet::default();
        for listed in &self.listed {
            let test_ids = listed.tests.iter().map(|test| &tests[test.index()].id);
            let ids = [&listed.entry.id, &listed.id].into_iter().chain(test_ids);
            let fits = ids.map(|id| fitting(id, &marks, &spellings)).filter(|fits| fits.len() == 1);
            registered.extend(fits.flatten().map(|mark| marked[mark.index()].as_str()));
            registered.insert(own_name(&listed.id));
            if listed.entry.all_parameters {
                let of_function = marked.iter().zip(&marks).filter(|(_, mark)| function_of(mark) == listed.id);
                registered.extend(of_function.map(|(id, _)| id.as_str()));
            }
        }
        marked.iter().filter(|mark| !registered.contains(mark.as_str())).map(String::as_str).collect()
    }

    /// The flaky tests that turn runs red and are not listed, costliest first.
    pub fn candidates<'a>(&self, analysis: &'a Analysis) -> impl Iterator<Item = &'a Finding> {
        let is_open = |finding: &&Finding| finding.verdict == Verdict::Flaky && self.listing(finding.test).is_none();
        let turns_runs_red =
            |finding: &&Finding| analysis.executions(finding.test).iter().any(|execution| execution.red);
        analysis.findings.iter().filter(is_open).filter(turns_runs_red)
    }
}
