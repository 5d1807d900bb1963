//! `jest --json`, and Vitest's JSON reporter, which has the same shape.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::head::Head;
use super::namesakes::number_namesakes;
use super::{Format, doubts, json};
use crate::ingest::fault::Problem;
use crate::ingest::identity::{self, distinct_workspace_paths, workspace_path};
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::{ShownRunner, TestKey};
use crate::model::{Millis, Runner, Status, Timestamp};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    start_time: Option<f64>,
    seed: String,
    success: Option<bool>,
    was_interrupted: bool,
    num_total_tests: u64,
    num_failed_tests: u64,
    num_failed_test_suites: usize,
    test_results: Vec<File>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    /// The aliases are the names in the raw results that a custom reporter gets.
    #[serde(alias = "testFilePath")]
    name: String,
    #[serde(alias = "testResults")]
    assertion_results: Vec<Test>,
    status: Option<String>,
    #[serde(alias = "failureMessage")]
    message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    duration: Option<f64>,
    location: Location,
    failure_messages: Vec<String>,
    invocations: Option<u64>,
    retry_reasons: Vec<String>,
    failing: bool,
    /// Only Vitest writes this member, so it tells the two runners apart.
    meta: Option<IgnoredAny>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default)]
struct Location {
    line: u64,
    column: u64,
}

pub fn recognises(head: &Head) -> bool {
    let has_totals = head.has("numTotalTests") || head.has("numFailedTestSuites");
    let may_have_results = head.has("testResults") || !head.is_whole();
    let shows_a_test = head.has("testResults") && head.mentions("\"ancestorTitles\"");
    has_totals && may_have_results || shows_a_test
}

pub fn read(input: Input, out: &mut Recorder) -> Result<(), Problem> {
    json::for_each_document(input, |document: Document| {
        let files = &document.test_results;
        out.started(document.start_time.and_then(Timestamp::from_epoch));
        let is_vitest = files.iter().flat_map(|file| &file.assertion_results).any(Test::is_from_vitest);
        out.runner(ShownRunner::Known(if is_vitest { Runner::Vitest } else { Runner::Jest }));
        let paths = distinct_workspace_paths(files.iter().map(|file| &*file.name));
        if files.iter().zip(&paths).any(|(file, path)| workspace_path(&file.name) != **path) {
            out.advise(
                "Two test files differ only above their source folder; ingest in the checkout to keep their ids stable",
            );
        }
        for (file, path) in files.iter().zip(&paths) {
            let error = if is_vitest { file.vitest_error() } else { file.jest_error() };
            if let Some(error) = error {
                out.run_error(&format!("The file {path} failed: {}", error.trim()));
            }
        }
        if is_vitest && document.num_failed_test_suites > files.iter().map(File::explained_suites).sum() {
            out.run_error("a describe block failed outside its tests, as when one of its hooks throws");
        }
        for (file, path) in files.iter().zip(&paths) {
            out.lane(path, &document.seed);
            read_file(file, path, out)?;
        }
        check_totals(&document, out);
        out.end_document(Format::Jest)
    })
}

fn check_totals(document: &Document, out: &mut Recorder) {
    let files = &document.test_results;
    let tests = files.iter().map(|file| file.assertion_results.len()).sum();
    let failures = files.iter().flat_map(File::failed_tests).count();
    doubts::check_total("tests", document.num_total_tests, tests, out);
    doubts::check_total("failed tests", document.num_failed_tests, failures, out);
    if document.was_interrupted {
        out.run_error("the run was interrupted");
    }
    if document.success == Some(false) {
        doubts::explain_failed_run(failures, out);
    }
}

impl Test {
    fn is_from_vitest(&self) -> bool {
        self.meta.is_some()
    }
}

impl File {
    fn has_failed(&self) -> bool {
        self.status.as_deref() == Some("failed")
    }

    fn failed_tests(&self) -> impl Iterator<Item = &Test> {
        self.assertion_results
            .iter()
            .filter(|test| test.status.parse().is_ok_and(|status: Status| status == Status::Fail))
    }

    /// The file's failure outside its tests. Jest's message also repeats the failures of the tests.
    fn jest_error(&self) -> Option<&str> {
        let message = self.message.as_deref().unwrap_or_default();
        if let Some((_, error)) = message.rsplit_once("● Test suite failed to run") {
            return Some(error);
        }
        let is_unexplained = self.has_failed() && self.failed_tests().next().is_none();
        is_unexplained.then_some(message)
    }

    /// The file's failure outside its tests. Vitest gives a file a message only for such a failure.
    fn vitest_error(&self) -> Option<&str> {
        self.message.as_deref().filter(|message| !message.is_empty()).or(self.jest_error())
    }

    /// The most failed suites that the file's failed tests can account for. Vitest counts a file and each describe
    /// block as a suite. Blocks may share a title, so those around each failed test are all counted.
    fn explained_suites(&self) -> usize {
        usize::from(self.has_failed()) + self.failed_tests().map(|test| test.ancestor_titles.len()).sum::<usize>()
    }
}

fn read_file(file: &File, path: &str, out: &mut Recorder) -> Result<(), Problem> {
    let tests = &file.assertion_results;
    let mut id = String::new();
    let mut keys = Vec::with_capacity(tests.len());
    for test in tests {
        let blocks = test.ancestor_titles.iter().filter(|title| !title.is_empty());
        let titles = Vec::from_iter(blocks.chain([&test.title]).map(String::as_str));
        let separator = if test.is_from_vitest() { " > " } else { " " };
        identity::join(&mut id, [path, &*titles.join(separator)]);
        keys.push(out.test(&id, || path)?);
    }
    number_namesakes(&mut keys, |position| tests[position].location, out);
    tests.iter().zip(keys).try_for_each(|(test, key)| read_test(test, key, out))
}

fn read_test(test: &Test, key: TestKey, out: &mut Recorder) -> Result<(), Problem> {
    // Jest's word for a skip is Vitest's for a test that never ended.
    if test.is_from_vitest() && test.status == "pending" {
        out.cut_off(key);
    }
    let status = doubts::status(&test.status, &test.title, out);
    // Jest counts the tries. Vitest keeps the errors of a test that passed in the end.
    let earlier_errors = match test.invocations {
        Some(invocations) => {
            let retries = json::checked_retries(invocations.saturating_sub(1))?;
            reason_of_each_retry(&test.retry_reasons, retries)
        }
        None if status == Status::Pass => {
            json::checked_retries(test.failure_messages.len() as u64)?;
            first_error_of_each_try(&test.failure_messages)
        }
        None => Vec::new(),
    };
    for error in earlier_errors {
        let attempt = out.failed(None, "", "", error);
        out.attempt(key, attempt);
    }
    let duration = test.duration.and_then(Millis::from_f64);
    let last = match status {
        Status::Fail => out.failed(duration, "", "", test.failure_messages.first().map_or("", String::as_str)),
        // The test failed as `test.failing` expects it to.
        _ if test.failing => Try::new(Status::Skip, duration),
        _ => Try::new(status, duration),
    };
    out.attempt(key, last);
    Ok(())
}

/// Picks the first reason of each retry. A try that also fails in a hook has two, so there may be more than one each.
fn reason_of_each_retry(reasons: &[String], retries: usize) -> Vec<&str> {
    let reasons_per_retry = reasons.len().checked_div(retries).unwrap_or(0).max(1);
    let reason = |retry: usize| reasons.get(retry * reasons_per_retry).map_or("", String::as_str);
    (0..retries).map(reason).collect()
}

/// Vitest lists the errors of all tries as one. A try goes on after a failed assertion, which may be a soft one,
/// and into its hooks, but it does not fail twice in one place.
fn first_error_of_each_try(errors: &[String]) -> Vec<&str> {
    let mut firsts = Vec::new();
    let mut places = Vec::new();
    let mut may_go_on = false;
    for error in errors {
        let place = error.lines().find(|line| line.trim_start().starts_with("at "));
        let is_from_hook = error.contains("callSuiteHook") && !places.is_empty();
        let is_same_try = (may_go_on || is_from_hook) && !places.contains(&place);
        if !is_same_try {
            firsts.push(error.as_str());
            places.clear();
        }
        places.push(place);
        may_go_on = error.starts_with("AssertionError");
    }
    firsts
}
