//! From one `<testcase>` to its attempts.

use foldhash::HashMap;

use super::dialect::Dialect;
use super::properties::Properties;
use crate::ingest::fault::Problem;
use crate::ingest::formats::xml::Xml;
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::{TestKey, number};
use crate::model::Status;

pub struct Case {
    pub test: TestKey,
    pub suite: usize,
    pub last: Try,
    /// Boxed, because nearly every case is an empty element.
    body: Option<Box<Body>>,
}

#[derive(Default)]
struct Body {
    earlier: Vec<Try>,
    properties: Option<Properties>,
    failed_in_teardown: bool,
}

/// The outcome that GoogleTest, CTest and a few others state in attributes alone.
pub fn stated_status(status: &str, result: &str) -> Status {
    match (status, result) {
        ("" | "run", "" | "completed") => Status::Pass,
        (_, "skipped" | "suppressed") => Status::Skip,
        _ => status.parse().unwrap_or(Status::Pass),
    }
}

/// The type, message and trace of a `<failure>`, or of one of Surefire's rerun elements.
fn read_failure_texts(xml: &mut Xml) -> Result<[String; 3], Problem> {
    let [kind, message] = xml.attributes(["type", "message"])?.map(String::from);
    Ok([kind, message, xml.text_except(&["system-out", "system-err"])?])
}

pub fn read_failure(xml: &mut Xml, out: &mut Recorder) -> Result<Try, Problem> {
    let [time] = xml.attributes(["time"])?;
    let duration = number::seconds(&time);
    let [kind, message, trace] = read_failure_texts(xml)?;
    Ok(out.failed(duration, &kind, &message, &trace))
}

impl Case {
    pub fn new(test: TestKey, suite: usize, last: Try) -> Self {
        Self { test, suite, last, body: None }
    }

    pub fn properties(&self) -> Option<&Properties> {
        self.body.as_ref()?.properties.as_ref()
    }

    /// Playwright marks a test that was meant to be skipped.
    pub fn is_unmarked_skip(&self) -> bool {
        let is_marked = |all: &Properties| ["skip", "fixme", "fail"].iter().any(|mark| all.has(mark));
        self.last.status == Status::Skip && !self.properties().is_some_and(is_marked)
    }

    pub fn read_children(&mut self, xml: &mut Xml, dialect: Dialect, out: &mut Recorder) -> Result<(), Problem> {
        let element = xml.depth();
        if !xml.child(element)? {
            return Ok(());
        }
        let mut body = Body::default();
        let (mut first, mut reruns, mut skipped, mut output) = (None, Vec::new(), false, String::new());
        loop {
            match xml.name() {
                // Further ones are assertions or subtests of the same attempt.
                "failure" | "error" if first.is_none() => first = Some(read_failure_texts(xml)?),
                "flakyFailure" | "flakyError" => body.earlier.push(read_failure(xml, out)?),
                "rerunFailure" | "rerunError" => reruns.push(read_failure(xml, out)?),
                "skipped" => {
                    let [kind, message] = xml.attributes(["type", "message"])?;
                    skipped |= first.is_none() || kind == "todo";
                    // Surefire's `skipAfterFailureCount`.
                    if message.ends_with("StoppedByUserException") {
                        out.cut_off(self.test);
                    }
                }
                "properties" => body.properties.get_or_insert_default().read(xml)?,
                "system-out" if dialect == Dialect::Playwright => output = xml.text()?,
                _ => {}
            }
            if !xml.child(element)? {
                break;
            }
        }
        // These are remarks on a test that passed: nextest's on its retries, and PHPUnit's on its lack of assertions.
        let first = first.filter(|[kind, ..]| kind != "flaky failure" && !kind.ends_with("RiskyTestError"));
        let is_playwright = dialect == Dialect::Playwright && body.earlier.is_empty() && reruns.is_empty();
        match first {
            Some([kind, ..]) if skipped && kind == "testCodeFailure" => self.last.status = Status::Skip,
            Some([kind, message, trace]) => {
                body.failed_in_teardown = message.starts_with("failed on teardown");
                let mut traces = if is_playwright { playwright_retries(&trace) } else { vec![&*trace] }.into_iter();
                body.earlier.push(out.failed(self.last.duration, &kind, &message, traces.next().unwrap_or_default()));
                body.earlier.extend(traces.map(|trace| out.failed(None, "", "", trace)).chain(reruns));
                self.last = body.earlier.pop().unwrap_or(Try::new(Status::Fail, None));
            }
            None if skipped => self.last.status = Status::Skip,
            None if is_playwright && body.properties.as_ref().is_some_and(|all| all.has("fail")) => {
                self.last.status = Status::Skip;
            }
            None if is_playwright => body.earlier.resize(playwright_failures(&output), Try::new(Status::Fail, None)),
            None => body.earlier.extend(reruns),
        }
        self.body = Some(Box::new(body));
        Ok(())
    }

    pub fn record(self, test: TestKey, out: &mut Recorder) {
        if let Some(body) = self.body {
            body.earlier.into_iter().for_each(|attempt| out.attempt(test, attempt));
        }
        out.attempt(test, self.last);
    }
}

/// pytest-rerunfailures writes each failed try but the last as an empty case, like a pass.
/// And pytest writes a try that fails in its body and again in teardown as two cases.
pub fn settle_pytest_repeats(cases: &mut Vec<Case>) {
    let mut latest: HashMap<TestKey, usize> = HashMap::with_capacity_and_hasher(cases.len(), Default::default());
    let mut echoes = Vec::new();
    for index in 0..cases.len() {
        let Some(before) = latest.insert(cases[index].test, index) else { continue };
        let in_teardown = |case: &Case| case.body.as_ref().is_some_and(|body| body.failed_in_teardown);
        match cases[before].last.status {
            Status::Pass => cases[before].last.status = Status::Fail,
            Status::Fail if in_teardown(&cases[index]) && !in_teardown(&cases[before]) => echoes.push(index),
            _ => {}
        }
    }
    let mut indexes = 0..;
    cases.retain(|_| indexes.next().is_some_and(|index| echoes.binary_search(&index).is_err()));
}

/// Without `includeRetries`, Playwright's failure text holds every try, under banners.
fn playwright_retries(trace: &str) -> Vec<&str> {
    let (mut tries, mut start, mut position) = (Vec::new(), 0, 0);
    for line in trace.split_inclusive('\n') {
        if line.trim_start().starts_with("Retry #") && line.trim_end().ends_with('─') {
            tries.push(&trace[start..position]);
            start = position + line.len();
        }
        position += line.len();
    }
    tries.push(&trace[start..]);
    tries
}

/// The failed tries of a test that passed show only in the paths of its attachments.
fn playwright_failures(output: &str) -> usize {
    let failures_before_pass = |line: &str| {
        let (folder, file) = line.trim().strip_prefix("[[ATTACHMENT|")?.rsplit_once(['/', '\\'])?;
        let retry = folder.rsplit_once("-retry").and_then(|(_, number)| number.parse::<u8>().ok());
        let shows_failure = file.starts_with("error-context") || file.starts_with("test-failed");
        Some(usize::from(retry.unwrap_or(0)) + usize::from(shows_failure))
    };
    output.lines().filter_map(failures_before_pass).max().unwrap_or(0)
}
