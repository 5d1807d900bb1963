//! `jest --json`, and Vitest's JSON reporter, which has the same shape.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::head::Head;
use super::json::Lossy;
use super::{Format, json};
use crate::ingest::fault::Problem;
use crate::ingest::identity::{self, distinct_workspace_paths, workspace_path};
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::{Millis, Status, Timestamp};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    start_time: Option<f64>,
    #[serde(default)]
    num_failed_test_suites: usize,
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
    json::for_each_document(input, |Document { start_time, num_failed_test_suites, test_results: files }| {
        out.started(start_time.and_then(Timestamp::from_epoch));
        let is_vitest = files.iter().flat_map(|file| &file.assertion_results).any(|test| test.meta.is_some());
        let paths = distinct_workspace_paths(files.iter().map(|file| &*file.name));
        if files.iter().zip(&paths).any(|(file, path)| workspace_path(&file.name) != **path) {
            out.advise(
                "Two test files differ only above their source folder; ingest in the checkout to keep their ids stable",
            );
        }
        for (file, path) in files.iter().zip(&paths) {
            if let Some(error) = if is_vitest { file.vitest_error() } else { file.jest_error() } {
                out.run_error(&format!("The file {path} failed: {}", error.trim()));
            }
        }
        if is_vitest && num_failed_test_suites > files.iter().map(File::explained_suites).sum() {
            out.run_error("a describe block failed outside its tests, as when one of its hooks throws");
        }
        files.into_iter().zip(paths).try_for_each(|(file, path)| read_file(file, &path, out))?;
        out.end_document(Format::Jest)
    })
}

impl File {
    fn has_failed(&self) -> bool {
        self.status.as_deref() == Some("failed")
    }

    fn failed_tests(&self) -> impl Iterator<Item = &Test> {
        self.assertion_results.iter().filter(|test| test.status == "failed")
    }

    /// Its message also repeats its tests' failures.
    fn jest_error(&self) -> Option<&str> {
        let message = self.message.as_deref().unwrap_or_default();
        let own = message.rsplit_once("● Test suite failed to run").map(|(_, own)| own);
        own.or((self.has_failed() && self.failed_tests().next().is_none()).then_some(message))
    }

    fn vitest_error(&self) -> Option<&str> {
        self.message.as_deref().filter(|message| !message.is_empty()).or(self.jest_error())
    }

    /// At most so many: Vitest counts a file and each describe block as a suite, and blocks may share a title.
    fn explained_suites(&self) -> usize {
        usize::from(self.has_failed()) + self.failed_tests().map(|test| test.ancestor_titles.len()).sum::<usize>()
    }
}

fn read_file(file: File, path: &str, out: &mut Recorder) -> Result<(), Problem> {
    let mut id = String::new();
    for mut test in file.assertion_results {
        test.ancestor_titles.retain(|title| !title.is_empty());
        test.ancestor_titles.push(test.title);
        identity::join(&mut id, [path, &*test.ancestor_titles.join(if test.meta.is_some() { " > " } else { " " })]);
        let key = out.test(&id, || path)?;
        let key = out.namesake(key);
        // Jest's word for a skip is Vitest's for a test that never ended.
        if test.meta.is_some() && test.status == "pending" {
            out.cut_off(key);
        }
        let (duration, messages) =
            (test.duration.and_then(Millis::from_f64), test.failure_messages.unwrap_or_default());
        let status = test.status.parse().unwrap_or(Status::Skip);
        // Jest counts the tries. Vitest keeps the errors of a test that passed in the end.
        let (retries, reasons) = match test.invocations {
            Some(invocations) => (usize::from(invocations.saturating_sub(1)), &test.retry_reasons),
            None => (if status == Status::Pass { messages.len() } else { 0 }, &messages),
        };
        for retry in 0..json::retries(retries)? {
            // A try that fails in a hook too has two reasons.
            let reason = reasons.get(retry * (reasons.len() / retries).max(1));
            let attempt = out.failed(None, "", "", reason.map_or("", |reason| reason));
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
