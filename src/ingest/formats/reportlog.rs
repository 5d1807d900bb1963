//! pytest-reportlog: one line per phase of each attempt.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::head::Head;
use super::{Format, doubts, json};
use crate::ingest::fault::Problem;
use crate::ingest::identity::pytest_id;
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::{ShownRunner, TestKey};
use crate::model::{Millis, Runner, Status, Timestamp};

/// The exit codes of an interruption, an internal error and a usage error.
const CUT_SHORT: [u64; 3] = [2, 3, 4];
/// The exit code with which pytest says that tests failed.
const TESTS_FAILED: u64 = 1;
/// pytest-randomly logs no seed, but a `conftest.py` can record it as this property.
const SEED_PROPERTY: &str = "randomly_seed";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line<'a> {
    #[serde(borrow, rename = "$report_type")]
    kind: Cow<'a, str>,
    /// A subtest's line may give its kind here instead.
    #[serde(borrow, rename = "_report_type")]
    subtest_kind: Cow<'a, str>,
    #[serde(borrow)]
    nodeid: Cow<'a, str>,
    #[serde(borrow)]
    when: Cow<'a, str>,
    #[serde(borrow)]
    outcome: Cow<'a, str>,
    /// Only xdist names a worker.
    #[serde(borrow)]
    worker_id: Cow<'a, str>,
    duration: f64,
    start: f64,
    exitstatus: u64,
    longrepr: Value,
    /// Pairs of a name and a value.
    user_properties: Vec<Value>,
    /// The captured output so far, which is decoded only if it is wanted.
    #[serde(borrow)]
    sections: Option<&'a RawValue>,
}

/// The phases of one attempt so far.
struct Attempt {
    test: TestKey,
    worker: String,
    seconds: f64,
    outcome: Try,
    properties: Vec<(String, String)>,
    /// Pairs of a title and a text.
    sections: Vec<Vec<String>>,
    was_set_up: bool,
    was_called: bool,
    is_over: bool,
}

impl Attempt {
    fn new(test: TestKey, worker: &str) -> Self {
        Self {
            test,
            worker: worker.to_owned(),
            seconds: 0.0,
            outcome: Try::new(Status::Pass, None),
            properties: Vec::new(),
            sections: Vec::new(),
            was_set_up: false,
            was_called: false,
            is_over: false,
        }
    }

    /// Whether the line tells of this attempt, and not of the next. Only a second set-up begins another, because under
    /// pytest-rerunfailures a try's subtests come before its first.
    fn goes_on_with(&self, line: &Line) -> bool {
        !self.is_over && (!self.was_set_up || line.when != "setup")
    }

    /// Whether the log shows neither a call of the test, nor a failure or skip that would explain that.
    fn lacks_outcome(&self) -> bool {
        self.outcome.status == Status::Pass && !self.was_called
    }

    fn add(&mut self, line: &Line, out: &mut Recorder) {
        self.seconds += line.duration.max(0.0);
        self.was_set_up |= line.when == "setup";
        self.was_called |= line.when == "call";
        // pytest-retry goes straight on to the next call.
        self.is_over |= line.when == "teardown" || line.outcome == "retried";
        self.properties =
            line.user_properties.iter().map(|pair| (json::text(&pair[0]), json::text(&pair[1]))).collect();
        match (&*line.outcome, self.outcome.status) {
            (_, Status::Fail) => {}
            ("failed" | "rerun" | "retried", _) => {
                let message = line.longrepr["reprcrash"]["message"].as_str().unwrap_or_default();
                self.outcome = out.failed(None, "", message, &traceback(&line.longrepr));
                // Telling the recorder now makes it want the output of the tries that follow.
                out.output(self.test, Status::Fail, "");
            }
            ("skipped", _) => self.outcome.status = Status::Skip,
            // A skipped subtest may come before the test's own call.
            ("passed", _) if line.when == "call" => self.outcome.status = Status::Pass,
            ("passed", _) => {}
            (word, _) => self.outcome.status = doubts::unknown_status(word, &line.nodeid, out),
        }
        if let Some(sections) = line.sections.filter(|_| out.wants_output(self.test, self.outcome.status)) {
            self.sections = json::parse_leniently(sections.get(), 1).unwrap_or_default();
        }
    }
}

pub fn check_exit(code: u64, out: &mut Recorder) {
    if CUT_SHORT.contains(&code) {
        out.run_error(&format!("pytest stopped early, with the exit code {code}"));
    }
}

pub fn recognises(head: &Head) -> bool {
    head.has("$report_type")
}

pub fn read(mut input: Input, out: &mut Recorder) -> Result<(), Problem> {
    let mut session = Session::default();
    // This is the number of the last line that was read, while a session has started and not finished.
    let mut unfinished = None;
    json::for_each_line(&mut input, |number, text| {
        let text = json::from_python(text);
        let line: Line = json::parse_leniently(&text, number)?;
        let is_in_session = line.kind != "SessionFinish" && (unfinished.is_some() || line.kind == "SessionStart");
        unfinished = is_in_session.then_some(number);
        let kind = if line.kind.is_empty() { &line.subtest_kind } else { &line.kind };
        match &**kind {
            "SessionFinish" => {
                check_exit(line.exitstatus, out);
                if line.exitstatus == TESTS_FAILED {
                    let failures = session.attempts.iter().filter(|attempt| attempt.outcome.status == Status::Fail);
                    doubts::explain_failed_run(failures.count(), out);
                }
                std::mem::take(&mut session).record(out)
            }
            "CollectReport" | "SubTestReport" | "SubtestReport" if line.outcome == "failed" => session.add(&line, out),
            "TestReport" => session.add(&line, out),
            _ => Ok(()),
        }
    })?;
    match unfinished {
        Some(line) => Err(Problem::at(line, "the log ends before the session does; was pytest killed?")),
        None => session.record(out),
    }
}

#[derive(Default)]
struct Session {
    attempts: Vec<Attempt>,
    /// The position of each test's newest attempt on each worker. Under xdist, the lines of different tests are mixed,
    /// and several workers may run the same test.
    latest: HashMap<(TestKey, String), usize>,
    /// For each id, the test whose try a plugin has said that it will repeat.
    to_retry: HashMap<TestKey, TestKey>,
    started_at: Option<Timestamp>,
}

impl Session {
    fn add(&mut self, line: &Line, out: &mut Recorder) -> Result<(), Problem> {
        let (id, file) = pytest_id(&line.nodeid);
        let named = out.test(&id, || file)?;
        self.started_at = self.started_at.or(Timestamp::from_epoch(line.start));
        let latest = self.latest.get(&(named, line.worker_id.to_string())).copied();
        let index = match latest {
            Some(index) if self.attempts[index].goes_on_with(line) => index,
            earlier => self.begin(named, earlier, &line.worker_id, out),
        };
        self.attempts[index].add(line, out);
        if matches!(&*line.outcome, "rerun" | "retried") {
            self.to_retry.insert(named, self.attempts[index].test);
        }
        Ok(())
    }

    /// Adds an attempt, and returns its position. An id that comes again with no sign of a retry is another test.
    fn begin(&mut self, named: TestKey, earlier: Option<usize>, worker: &str, out: &mut Recorder) -> usize {
        // The plugin flaky logs no call for a try that it repeats.
        if let Some(earlier) = earlier.map(|index| &mut self.attempts[index])
            && earlier.lacks_outcome()
        {
            earlier.outcome.status = Status::Fail;
            self.to_retry.insert(named, earlier.test);
        }
        let test = self.to_retry.remove(&named).unwrap_or_else(|| out.namesake(named));
        self.latest.insert((named, worker.to_owned()), self.attempts.len());
        self.attempts.push(Attempt::new(test, worker));
        self.attempts.len() - 1
    }

    fn record(self, out: &mut Recorder) -> Result<(), Problem> {
        out.started(self.started_at);
        out.runner(ShownRunner::Known(Runner::Pytest));
        let mut earlier_sections: HashMap<TestKey, Vec<Vec<String>>> = HashMap::default();
        for attempt in self.attempts {
            let status = if attempt.lacks_outcome() { Status::Skip } else { attempt.outcome.status };
            if attempt.lacks_outcome() {
                out.cut_off(attempt.test);
            }
            let Attempt { test, worker, seconds, outcome, properties, sections, .. } = attempt;
            let mut output = None;
            if !sections.is_empty() {
                // A retry's sections start with those of the tries before it.
                let earlier = earlier_sections.remove(&test).unwrap_or_default();
                let added = sections.strip_prefix(&earlier[..]).unwrap_or(&sections);
                output = out.output(test, status, &added.concat().join("\n"));
                earlier_sections.insert(test, sections);
            }
            let seed = properties.iter().find(|(name, _)| name == SEED_PROPERTY);
            out.lane(&worker, seed.map_or("", |(_, seed)| seed));
            out.dimensions(properties);
            out.attempt(test, Try { status, duration: Millis::from_seconds(seconds), output, ..outcome });
        }
        out.end_document(Format::ReportLog)
    }
}

/// The traceback as pytest prints it.
fn traceback(longrepr: &Value) -> String {
    let Some(entries) = longrepr["reprtraceback"]["reprentries"].as_array() else { return json::text(longrepr) };
    let mut lines = Vec::new();
    for entry in entries.iter().map(|entry| &entry["data"]) {
        let location = &entry["reprfileloc"];
        let remark = json::text(&location["message"]);
        let place = location["path"].as_str().map(|path| format!("{path}:{}: {remark}", location["lineno"]));
        let source = entry["lines"].as_array().into_iter().flatten().map(json::text);
        match entry["style"].as_str() {
            Some("short") => lines.extend(place.into_iter().chain(source)),
            _ => lines.extend(source.chain([String::new()]).chain(place)),
        }
    }
    lines.join("\n")
}
