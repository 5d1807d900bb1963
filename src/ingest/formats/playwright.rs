//! Playwright's JSON reporter. A project is a variant.

use serde::Deserialize;

use super::head::Head;
use super::{Format, json};
use crate::ingest::fault::Problem;
use crate::ingest::identity;
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::{Millis, Status};

#[derive(Deserialize)]
struct Document {
    suites: Vec<Suite>,
    #[serde(default)]
    errors: Vec<Error>,
    #[serde(default)]
    stats: Stats,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stats {
    start_time: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Suite {
    title: String,
    specs: Vec<Spec>,
    suites: Vec<Suite>,
}

#[derive(Deserialize)]
struct Spec {
    title: String,
    tests: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    expected_status: String,
    project_name: String,
    results: Vec<Outcome>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    status: String,
    duration: Option<f64>,
    error: Option<Error>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    message: json::Lossy,
    stack: json::Lossy,
}

pub fn recognises(head: &Head) -> bool {
    head.has("config") && head.mentions("\"rootDir\"") && head.mentions("\"projects\"")
        || head.has("suites") && head.mentions("\"specs\"")
}

pub fn read(input: Input, out: &mut Recorder) -> Result<(), Problem> {
    json::for_each_document(input, |document: Document| {
        out.started(document.stats.start_time.parse().ok());
        document.errors.iter().for_each(|error| out.run_error(&error.message));
        document.suites.iter().try_for_each(|file| read_suite(file, &file.title.replace('\\', "/"), "", out))?;
        out.end_document(Format::Playwright)
    })
}

fn read_suite(suite: &Suite, file: &str, titles: &str, out: &mut Recorder) -> Result<(), Problem> {
    let mut id = String::new();
    for spec in &suite.specs {
        identity::join(&mut id, [file, &format!("{titles}{}", spec.title)]);
        for test in &spec.tests {
            out.variant(&test.project_name);
            // Titles are unique within a file, so a repeat comes from `--repeat-each`.
            let key = out.test(&id, || file)?;
            for outcome in &test.results {
                let attempt = attempt(outcome, &test.expected_status, out);
                out.attempt(key, attempt);
            }
            if test.expected_status == "passed"
                && test.results.last().is_none_or(|last| matches!(&*last.status, "interrupted" | "skipped"))
            {
                out.cut_off(key);
            }
            if test.results.is_empty() {
                out.attempt(key, Try::new(Status::Skip, None));
            }
        }
    }
    let inner = |inner: &Suite| {
        if inner.title.is_empty() { titles.to_owned() } else { format!("{titles}{} › ", inner.title) }
    };
    suite.suites.iter().try_for_each(|suite| read_suite(suite, file, &inner(suite), out))
}

fn attempt(Outcome { status, duration, error }: &Outcome, expected: &str, out: &mut Recorder) -> Try {
    let duration = duration.and_then(Millis::from_f64);
    match (status.as_str(), expected, error) {
        ("passed", "failed", _) => out.failed(duration, "", "Expected to fail, but passed", ""),
        ("passed", ..) => Try::new(Status::Pass, duration),
        // An interrupted test was stopped because of others.
        ("failed", "failed", _) | ("skipped" | "interrupted" | "", ..) => Try::new(Status::Skip, duration),
        (.., Some(error)) => out.failed(duration, "", &error.message, &error.stack),
        (.., None) => Try::new(Status::Fail, duration),
    }
}
