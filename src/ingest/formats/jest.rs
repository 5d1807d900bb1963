//! `jest --json`, and Vitest's JSON reporter, which has the same shape.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::head::Head;
use super::json::Lossy;
use super::{Format, json};
use crate::ingest::fault::Problem;
use crate::ingest::identity::{self, workspace_path};
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::{Millis, Status, Timestamp};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    start_time: Option<f64>,
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    /// The second names are those of the raw results that a custom reporter gets.
    #[serde(alias = "testFilePath")]
    name: String,
    #[serde(alias = "testResults")]
    assertion_results: Vec<Test>,
    status: Option<String>,
    #[serde(alias = "failureMessage")]
    message: Option<Lossy>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    #[serde(default)]
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    duration: Option<f64>,
    failure_messages: Option<Vec<Lossy>>,
    invocations: Option<u16>,
    #[serde(default)]
    retry_reasons: Vec<Lossy>,
    #[serde(default)]
    failing: bool,
    /// Only Vitest has it.
    meta: Option<IgnoredAny>,
}

pub fn recognises(head: &Head) -> bool {
    let has_totals = head.has("numTotalTests") || head.has("numFailedTestSuites");
    has_totals && (head.has("testResults") || !head.is_whole())
        || head.has("testResults") && head.mentions("\"ancestorTitles\"")
}

pub fn read(input: Input, out: &mut Recorder) -> Result<(), Problem> {
    json::for_each_document(input, |document: Document| {
        out.started(document.start_time.and_then(Timestamp::from_epoch));
        document.test_results.into_iter().try_for_each(|file| read_file(file, out))?;
        out.end_document(Format::Jest)
    })
}

fn read_file(file: File, out: &mut Recorder) -> Result<(), Problem> {
    let (path, mut id) = (workspace_path(&file.name), String::new());
    let has_own_error = file.message.as_deref().is_some_and(|message| message.contains("● Test suite failed to run"));
    if has_own_error
        || file.status.as_deref() == Some("failed") && file.assertion_results.iter().all(|test| test.status != "failed")
    {
        out.run_error(&format!(
            "{path} did not run: {}",
            file.message.unwrap_or_default().rsplit("● Test suite failed to run").next().unwrap_or_default().trim()
        ));
    }
    for mut test in file.assertion_results {
        test.ancestor_titles.retain(|title| !title.is_empty());
        test.ancestor_titles.push(test.title);
        identity::join(&mut id, [&path, &*test.ancestor_titles.join(if test.meta.is_some() { " > " } else { " " })]);
        let key = out.test(&id, || &path)?;
        let key = out.namesake(key);
        let (duration, messages) =
            (test.duration.and_then(Millis::from_f64), test.failure_messages.unwrap_or_default());
        let status = test.status.parse().unwrap_or(Status::Skip);
        // Jest counts the tries. Vitest keeps the errors of a test that passed in the end.
        let (retries, reasons) = match test.invocations {
            Some(invocations) => (usize::from(invocations.saturating_sub(1)), &test.retry_reasons),
            None => (if status == Status::Pass { messages.len() } else { 0 }, &messages),
        };
        for retry in 0..json::retries(retries)? {
            let attempt = out.failed(None, "", "", reasons.get(retry).map_or("", |reason| reason));
            out.attempt(key, attempt);
        }
        let last = match status {
            Status::Fail => out.failed(duration, "", "", messages.first().map_or("", |message| message)),
            _ => Try::new(if test.failing { Status::Skip } else { status }, duration),
        };
        out.attempt(key, last);
    }
    Ok(())
}
