//! pytest-reportlog: one line per phase of each attempt.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use super::head::Head;
use super::{Format, json};
use crate::ingest::TestKey;
use crate::ingest::fault::Problem;
use crate::ingest::identity::pytest_id;
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::{Millis, Status, Timestamp};

/// The exit codes of an interruption, an internal error and a usage error.
const CUT_SHORT: [i32; 3] = [2, 3, 4];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line<'a> {
    #[serde(rename = "$report_type")]
    kind: &'a str,
    #[serde(borrow)]
    nodeid: Cow<'a, str>,
    when: Option<&'a str>,
    outcome: &'a str,
    duration: f64,
    start: f64,
    exitstatus: i32,
    longrepr: Value,
    user_properties: Vec<(String, Value)>,
}

/// The phases of one attempt so far.
struct Attempt {
    test: TestKey,
    seconds: f64,
    outcome: Try,
    properties: Vec<(String, String)>,
    was_set_up: bool,
    was_called: bool,
    was_torn_down: bool,
}

impl Attempt {
    fn new(test: TestKey) -> Self {
        let (seconds, properties, was_set_up, was_called, was_torn_down) = Default::default();
        Self { test, seconds, outcome: Try::new(Status::Pass, None), properties, was_set_up, was_called, was_torn_down }
    }

    /// Under pytest-rerunfailures, a try's subtests come before its set-up.
    fn goes_on_with(&self, line: &Line) -> bool {
        !self.was_torn_down && (!self.was_set_up || line.when != Some("setup"))
    }

    fn lacks_outcome(&self) -> bool {
        self.outcome.status == Status::Pass && !self.was_called
    }
}

pub fn recognises(head: &Head) -> bool {
    head.has("$report_type")
}

pub fn read(mut input: Input, out: &mut Recorder) -> Result<(), Problem> {
    let mut session = Session::default();
    let mut unfinished = None;
    json::for_each_line(&mut input, |number, text| {
        let text = json::from_python(text);
        let line: Line = json::parse(&text, number)?;
        unfinished = Some(number)
            .filter(|_| line.kind != "SessionFinish" && (unfinished.is_some() || line.kind == "SessionStart"));
        match line.kind {
            "SessionFinish" => {
                if CUT_SHORT.contains(&line.exitstatus) {
                    out.run_error(&format!("pytest stopped early, with the exit code {}", line.exitstatus));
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
    /// Under xdist, tests take turns.
    latest: HashMap<TestKey, usize>,
    started_at: Option<Timestamp>,
}

impl Session {
    fn add(&mut self, line: &Line, out: &mut Recorder) -> Result<(), Problem> {
        let (id, file) = pytest_id(&line.nodeid);
        let test = out.test(&id, || file)?;
        self.started_at = self.started_at.or(Timestamp::from_epoch(line.start));
        let index = match self.latest.get(&test) {
            Some(&index) if self.attempts[index].goes_on_with(line) => index,
            earlier => {
                // The plugin flaky logs no call for a try that it repeats.
                if let Some(earlier) = earlier.map(|&index| &mut self.attempts[index]).filter(|own| own.lacks_outcome())
                {
                    earlier.outcome.status = Status::Fail;
                }
                self.attempts.push(Attempt::new(test));
                self.latest.insert(test, self.attempts.len() - 1);
                self.attempts.len() - 1
            }
        };
        let attempt = &mut self.attempts[index];
        attempt.seconds += line.duration;
        attempt.was_set_up |= line.when == Some("setup");
        attempt.was_called |= line.when == Some("call");
        attempt.was_torn_down |= line.when == Some("teardown");
        attempt.properties = line.user_properties.iter().map(|(key, value)| (key.clone(), json::text(value))).collect();
        match (line.outcome, attempt.outcome.status) {
            (_, Status::Fail) => {}
            ("failed" | "rerun", _) => {
                attempt.outcome = out.failed(
                    None,
                    "",
                    line.longrepr["reprcrash"]["message"].as_str().unwrap_or_default(),
                    &traceback(&line.longrepr),
                );
            }
            ("skipped", _) => attempt.outcome.status = Status::Skip,
            _ => {}
        }
        Ok(())
    }

    fn record(self, out: &mut Recorder) -> Result<(), Problem> {
        out.started(self.started_at);
        for attempt in self.attempts {
            let status = if attempt.lacks_outcome() { Status::Skip } else { attempt.outcome.status };
            if attempt.lacks_outcome() {
                out.cut_off(attempt.test);
            }
            let Attempt { test, seconds, outcome, properties, .. } = attempt;
            out.dimensions(properties);
            out.attempt(test, Try { status, duration: Millis::from_seconds(seconds), ..outcome });
        }
        out.end_document(Format::ReportLog)
    }
}

/// The traceback as pytest prints it.
fn traceback(longrepr: &Value) -> String {
    let Some(entries) = longrepr["reprtraceback"]["reprentries"].as_array() else { return json::text(longrepr) };
    let mut lines = Vec::new();
    for entry in entries.iter().map(|entry| &entry["data"]) {
        let place = &entry["reprfileloc"];
        let place =
            place["path"].as_str().map(|path| format!("{path}:{}: {}", place["lineno"], json::text(&place["message"])));
        let source = entry["lines"].as_array().into_iter().flatten().map(json::text);
        match entry["style"].as_str() {
            Some("short") => lines.extend(place.into_iter().chain(source)),
            _ => lines.extend(source.chain([String::new()]).chain(place)),
        }
    }
    lines.join("\n")
}
