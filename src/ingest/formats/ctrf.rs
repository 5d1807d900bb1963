//! The Common Test Report Format.

use serde::Deserialize;
use serde_json::Value;

use super::head::Head;
use super::json::Printed;
use super::{Format, doubts, json};
use crate::ingest::clean::{commit, stated};
use crate::ingest::fault::Problem;
use crate::ingest::identity::{self, workspace_path};
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::report::RunFacts;
use crate::ingest::{ShownRunner, TestKey};
use crate::model::{Millis, Status, Timestamp};

#[derive(Deserialize)]
struct Document {
    results: Results,
}

#[derive(Deserialize)]
struct Results {
    tests: Vec<Test>,
    #[serde(default)]
    tool: Value,
    #[serde(default)]
    summary: Value,
    #[serde(default)]
    environment: Value,
}

/// A test's last try, or one of its `retryAttempts`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    name: String,
    status: String,
    raw_status: Option<String>,
    duration: Option<f64>,
    message: Option<String>,
    trace: Option<String>,
    /// The suites around the test. They are a list or, in older reports, one string.
    suite: Value,
    file_path: Option<String>,
    line: u64,
    browser: Option<String>,
    start: u64,
    thread_id: String,
    stdout: Printed,
    stderr: Printed,
    #[serde(alias = "retry")]
    retries: Option<u64>,
    flaky: Option<bool>,
    retry_attempts: Option<Vec<Test>>,
}

pub fn recognises(head: &Head) -> bool {
    let names_its_format = head.has("reportFormat") && head.mentions("\"CTRF\"");
    let has_its_shape = head.has("results") && head.mentions("\"tool\"") && head.mentions("\"tests\"");
    names_its_format || has_its_shape
}

pub fn read(input: Input, out: &mut Recorder) -> Result<(), Problem> {
    json::for_each_document(input, |document: Document| read_results(&document.results, out))
}

fn read_results(results: &Results, out: &mut Recorder) -> Result<(), Problem> {
    let environment = |key: &str| results.environment[key].as_str().unwrap_or_default();
    let facts = RunFacts {
        commit_sha: commit(environment("commit")),
        branch: stated(environment("branchName")),
        url: stated(environment("buildUrl")),
        ..RunFacts::default()
    };
    out.started(results.summary["start"].as_f64().and_then(Timestamp::from_epoch));
    let tool = json::text(&results.tool["name"]).to_lowercase();
    out.runner(tool.parse().map_or(ShownRunner::Nothing, ShownRunner::Known));

    // Tests get their keys in the order of their lines, so that shuffling does not swap two of one name.
    let mut by_line = Vec::from_iter(results.tests.iter().enumerate());
    by_line.sort_by_key(|(_, test)| test.line);
    let mut keyed = Vec::new();
    for (position, test) in by_line {
        let (id, variant) = identify(test, &tool);
        out.open(RunFacts { variant: variant.clone(), ..facts.clone() });
        let shared_key = out.test(&id, || test.file_path.as_deref().unwrap_or_default())?;
        keyed.push((position, test, out.namesake(shared_key), variant));
    }

    // They are recorded in the order in which they ran.
    keyed.sort_by_key(|(position, test, ..)| (test.start, *position));
    for (_, test, key, variant) in keyed {
        out.open(RunFacts { variant, ..facts.clone() });
        out.lane(&test.thread_id, "");
        for attempt in read_tries(test, key, out)? {
            out.attempt(key, attempt);
        }
    }

    let total = |name: &str| results.summary[name].as_u64().unwrap_or_default();
    let failures = results.tests.iter().filter(|test| test.status == "failed").count();
    doubts::check_total("tests", total("tests"), results.tests.len(), out);
    doubts::check_total("failed tests", total("failed"), failures, out);
    if tool == "webdriverio" {
        out.retries_whole_files();
    }
    out.end_document(Format::Ctrf)
}

/// Returns the id that the runner's own report would give the test, and its variant.
fn identify(test: &Test, tool: &str) -> (String, Option<String>) {
    let suites: Vec<&str> = match &test.suite {
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().flat_map(|path| path.split(" > ")).collect(),
    };
    let file = workspace_path(test.file_path.as_deref().unwrap_or_default());
    let browser = test.browser.as_deref().and_then(stated);
    // Some producers list the file as a suite. The suites before it are then projects, and no part of the id.
    let is_file = |suite: &&str| !suite.is_empty() && file.ends_with(&*suite.replace('\\', "/"));
    let file_position = suites.iter().position(is_file);
    let blocks = &suites[file_position.map_or(0, |position| position + 1)..];

    let mut id = String::new();
    match file_position {
        Some(position) if tool == "playwright" => {
            let title = [blocks, &[&test.name]].concat().join(" › ");
            identity::join(&mut id, [&*suites[position].replace('\\', "/"), &title]);
            let project = suites[..position].last().and_then(|project| stated(project));
            return (id, project.or(browser));
        }
        // Jest's name already holds its describe blocks.
        _ if tool == "jest" => identity::join(&mut id, [&*file, &test.name]),
        _ => identity::join(&mut id, [&[&*file], blocks, &[&test.name]].concat()),
    }
    (id, browser)
}

/// Reads all the tries of a test, oldest first. Those that the report only counts are failures with no text.
fn read_tries(test: &Test, key: TestKey, out: &mut Recorder) -> Result<Vec<Try>, Problem> {
    let listed = test.retry_attempts.as_deref().unwrap_or_default();
    // Some producers list the last try too. A listed pass is that try, unless the count of retries includes it.
    let is_all_counted = test.retries == Some(listed.len() as u64);
    let earlier = match listed {
        [earlier @ .., last] if last.status == "passed" && !is_all_counted => earlier,
        _ => listed,
    };
    let counted_retries = test.retries.unwrap_or(earlier.len() as u64);
    let is_marked_flaky = test.flaky == Some(true) && test.status == "passed";
    let retries = json::checked_retries(counted_retries.max(u64::from(is_marked_flaky)))?;

    let mut tries = Vec::from_iter(earlier.iter().take(retries).map(|written| read_try(written, &test.name, key, out)));
    // A serial group is retried whole, so a test that was skipped in the end need never have failed.
    if matches!(test.status.parse(), Ok(Status::Pass | Status::Fail)) {
        tries.resize(retries, Try::new(Status::Fail, None));
    }
    tries.push(read_try(test, &test.name, key, out));
    Ok(tries)
}

fn read_try(written: &Test, name: &str, key: TestKey, out: &mut Recorder) -> Try {
    let duration = written.duration.and_then(Millis::from_f64);
    let message = written.message.as_deref().unwrap_or_default();
    let trace = written.trace.as_deref().unwrap_or_default();
    let mut attempt = match doubts::status(&written.status, name, out) {
        Status::Fail => out.failed(duration, "", message, trace),
        // The test failed as it was expected to.
        Status::Pass if written.raw_status.as_deref() == Some("failed") => Try::new(Status::Skip, duration),
        status => Try::new(status, duration),
    };
    json::add_output(&mut attempt, key, [&written.stdout, &written.stderr], out);
    attempt
}
