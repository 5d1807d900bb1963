//! Which tests a run lacks, and whether ordinary changes to a suite explain that.

use foldhash::{HashMap, HashSet};

use crate::model::text::own_name;
use crate::model::{History, Roster, TestId};

/// An ordinary change deletes up to this share of a suite, within the two bounds below.
const DELETED_SHARE: f64 = 0.05;
const DELETED_AT_LEAST: usize = 2;
const DELETED_AT_MOST: usize = 25;
/// It may also delete one whole file or class, of up to this share of the suite.
const DELETED_FILE_SHARE: f64 = 0.2;

/// A test's own name without its parameters, which stays when the test moves or its parameters change.
fn bare_name(history: &History, test: TestId) -> &str {
    let name = own_name(&history[test].id);
    name.split_once('[').map_or(name, |(bare, _)| bare)
}

/// The file or class that holds a test: the first part of its id. It is empty where the id names none.
fn file_of(history: &History, test: TestId) -> &str {
    let id = history[test].id.as_str();
    let scope = id.strip_suffix(own_name(id)).unwrap_or_default();
    scope.split_once("::").map_or(scope, |(file, _)| file)
}

/// The expected tests that did not run, by id. Each of the `new` tests stands in for one that is gone and had its name.
pub fn missing_tests(history: &History, expected: &HashSet<TestId>, roster: &Roster, new: &[TestId]) -> Vec<TestId> {
    let mut new_names: HashMap<&str, usize> = HashMap::default();
    for &test in new {
        *new_names.entry(bare_name(history, test)).or_default() += 1;
    }
    let mut missing: Vec<TestId> = expected.difference(&roster.ran).copied().collect();
    missing.sort_by_key(|&test| &history[test].id);
    let mut is_renamed = |test: TestId| match new_names.get_mut(bare_name(history, test)) {
        // A test that was skipped is still there, so it has not been renamed.
        Some(unclaimed) if *unclaimed > 0 && !roster.skipped.contains(&test) => {
            *unclaimed -= 1;
            true
        }
        _ => false,
    };
    missing.retain(|&test| !is_renamed(test));
    missing
}

/// Whether an ordinary change could have deleted the `missing` tests from a suite of `expected` tests.
pub fn are_ordinary_deletions(history: &History, missing: &[TestId], expected: usize, roster: &Roster) -> bool {
    let share_of_suite = |share: f64| (share * expected as f64) as usize;
    let allowed = share_of_suite(DELETED_SHARE).clamp(DELETED_AT_LEAST, DELETED_AT_MOST);
    if missing.len() <= allowed {
        return true;
    }

    let mut missing_by_file: HashMap<&str, usize> = HashMap::default();
    for &test in missing {
        *missing_by_file.entry(file_of(history, test)).or_default() += 1;
    }
    // A file that breaks off beside a failure is the mark of fail-fast, whatever else is gone.
    if roster.failed.iter().any(|&test| missing_by_file.contains_key(file_of(history, test))) {
        return false;
    }
    // Only a file of which no test is left can have been deleted.
    for &test in roster.ran.iter().chain(&roster.skipped) {
        missing_by_file.remove(file_of(history, test));
    }
    let deleted_file = missing_by_file.into_values().filter(|&tests| tests <= share_of_suite(DELETED_FILE_SHARE)).max();
    missing.len() - deleted_file.unwrap_or(0) <= allowed
}
