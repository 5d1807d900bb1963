//! Playwright's JSON reporter. A project is a variant.

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::head::Head;
use super::json::Printed;
use super::{Format, doubts, json};
use crate::ingest::fault::Problem;
use crate::ingest::identity;
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::{ShownRunner, TestKey};
use crate::model::{INFERRED_RETRY, Millis, Runner, Status};

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    config: Config,
    suites: Vec<Suite>,
    #[serde(default)]
    errors: Vec<Error>,
    #[serde(default)]
    stats: Stats,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    projects: Vec<Project>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Project {
    repeat_each: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stats {
    start_time: String,
    unexpected: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Suite {
    title: String,
    specs: Vec<Spec>,
    suites: Vec<Suite>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    title: String,
    line: u64,
    column: u64,
    tests: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    expected_status: String,
    project_id: String,
    project_name: String,
    results: Vec<Outcome>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    status: String,
    start_time: String,
    worker_index: String,
    duration: Option<f64>,
    error: Option<Error>,
    stdout: Printed,
    stderr: Printed,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    message: String,
    stack: String,
    /// What was thrown, if it was no `Error`.
    value: String,
}

impl Error {
    fn text(&self) -> &str {
        if self.message.is_empty() { &self.value } else { &self.message }
    }
}

/// One repetition of a test in one project.
struct Listed<'a> {
    key: TestKey,
    spec: &'a Spec,
    test: &'a Test,
}

pub fn recognises(head: &Head) -> bool {
    let shows_config = head.has("config") && head.mentions("\"rootDir\"") && head.mentions("\"projects\"");
    let shows_specs = head.has("suites") && head.mentions("\"specs\"");
    shows_config || shows_specs
}

pub fn read(input: Input, out: &mut Recorder) -> Result<(), Problem> {
    json::for_each_document(input, |document: Document| {
        out.started(document.stats.start_time.parse().ok());
        out.runner(ShownRunner::Known(Runner::Playwright));
        document.errors.iter().for_each(|error| out.run_error(error.text()));
        let mut all = Vec::new();
        for file in &document.suites {
            list_suite(file, &file.title.replace('\\', "/"), "", &mut all, out)?;
        }
        number_namesakes(&mut all, &document.config, out);
        all.sort_by_key(|listed| listed.test.results.first().map(|first| &first.start_time));
        let mut failures = 0;
        let mut ended_red = HashSet::default();
        for listed in &all {
            let execution = (listed.key, &listed.test.project_name);
            // A repetition that passes does not forgive one that failed.
            if !ended_red.is_empty() {
                out.dimensions(ended_red.contains(&execution).then_some(INFERRED_RETRY));
            }
            let is_red = record(listed, out);
            if is_red {
                failures += 1;
                ended_red.insert(execution);
            }
        }
        doubts::check_total("failed tests", document.stats.unexpected, failures, out);
        out.end_document(Format::Playwright)
    })
}

/// Adds the tests in and below a suite to `all`. `titles` holds those of the blocks around them, as a prefix.
fn list_suite<'a>(
    suite: &'a Suite,
    file: &str,
    titles: &str,
    all: &mut Vec<Listed<'a>>,
    out: &mut Recorder,
) -> Result<(), Problem> {
    let mut id = String::new();
    for spec in &suite.specs {
        identity::join(&mut id, [file, &format!("{titles}{}", spec.title)]);
        let key = out.test(&id, || file)?;
        all.extend(spec.tests.iter().map(|test| Listed { key, spec, test }));
    }
    for inner in &suite.suites {
        let titles = if inner.title.is_empty() { titles.to_owned() } else { format!("{titles}{} › ", inner.title) };
        list_suite(inner, file, &titles, all, out)?;
    }
    Ok(())
}

/// Gives each test a key of its own. A title comes again for the same test only under `--repeat-each`, and then in the
/// same place and project.
fn number_namesakes(all: &mut [Listed], config: &Config, out: &mut Recorder) {
    let has_repetitions = config.projects.iter().any(|project| project.repeat_each > 1);
    let mut keys_by_place = HashMap::default();
    for Listed { key, spec, test } in all {
        out.variant(&test.project_name);
        let place = (*key, &test.project_name, &test.project_id, spec.line, spec.column);
        *key = if has_repetitions {
            *keys_by_place.entry(place).or_insert_with(|| out.namesake(*key))
        } else {
            out.namesake(*key)
        };
    }
}

/// Records the tries of one repetition, and returns whether it ended red.
fn record(&Listed { key, spec, test }: &Listed, out: &mut Recorder) -> bool {
    out.variant(&test.project_name);
    let mut is_red = false;
    for outcome in &test.results {
        let mut attempt = read_try(outcome, &test.expected_status, &spec.title, out);
        // A retry that is skipped does not undo a failure.
        if attempt.status != Status::Skip {
            is_red = attempt.status == Status::Fail;
        }
        json::add_output(&mut attempt, key, [&outcome.stdout, &outcome.stderr], out);
        out.lane(&outcome.worker_index, "");
        out.attempt(key, attempt);
    }
    let is_unfinished = test.results.last().is_none_or(|last| matches!(&*last.status, "interrupted" | "skipped"));
    if test.expected_status == "passed" && is_unfinished {
        out.cut_off(key);
    }
    if test.results.is_empty() {
        out.attempt(key, Try::new(Status::Skip, None));
    }
    is_red
}

fn read_try(outcome: &Outcome, expected: &str, title: &str, out: &mut Recorder) -> Try {
    let duration = outcome.duration.and_then(Millis::from_f64);
    match (outcome.status.as_str(), expected, &outcome.error) {
        ("passed", "failed", _) => out.failed(duration, "", "Expected to fail, but passed", ""),
        ("passed", ..) => Try::new(Status::Pass, duration),
        // An interrupted test was stopped because of others.
        ("failed", "failed", _) | ("skipped" | "interrupted", ..) => Try::new(Status::Skip, duration),
        (.., Some(error)) => out.failed(duration, "", error.text(), &error.stack),
        ("failed" | "timedOut", ..) => Try::new(Status::Fail, duration),
        (word, ..) => Try::new(doubts::unknown_status(word, title, out), duration),
    }
}
