//! From one `<testcase>` to its attempts.

use super::dialect::Dialect;
use super::producer::Repeats;
use super::properties::Properties;
use super::suite::Suite;
use super::totals::Shown;
use crate::ingest::fault::Problem;
use crate::ingest::formats::xml::{Depth, Xml};
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::{TestKey, number};
use crate::model::{Status, Timestamp};

const OUTPUT: [&str; 2] = ["system-out", "system-err"];

pub struct Case {
    pub test: TestKey,
    pub suite: usize,
    pub last: Try,
    /// The line on which the test is written, or zero where the report gives none.
    pub line: u32,
    pub started_at: Option<Timestamp>,
    /// Whether the case tells only of a hook or subtest of its test, so that another case may tell of the rest.
    pub is_part: bool,
    pub is_inferred_retry: bool,
    /// This is boxed, because nearly every case is an empty element.
    body: Option<Box<Body>>,
}

#[derive(Default)]
struct Body {
    earlier: Vec<Try>,
    properties: Option<Properties>,
    failed_in_teardown: bool,
    /// The failure that a skip stands for, if the test turns out to be retried.
    skipped_error: Option<Try>,
}

/// What a case's reader needs to know besides its children.
pub struct Setting<'a> {
    pub dialect: Dialect,
    pub suite: &'a Suite,
    /// Whether the report says that the case's failures are those of earlier tries, and that the last try passed.
    pub is_marked_flaky: bool,
    /// Whether CTest says that the test did not run, which is a fault unless the test asked for that.
    pub is_not_run: bool,
}

/// A `<failure>`, an `<error>`, or one of Surefire's rerun elements.
struct Fault {
    kind: String,
    message: String,
    trace: String,
    output: String,
}

/// The children of a case, before they are weighed against each other.
#[derive(Default)]
struct Children {
    /// The first failure or error. Further ones are assertions or subtests of the same attempt.
    first: Option<Fault>,
    flakes: Vec<Try>,
    reruns: Vec<Try>,
    is_skipped: bool,
    /// How many `<skipped>` elements there are. If there are several, they are those of subtests.
    skips: usize,
    may_fail: bool,
    output: String,
    has_error_output: bool,
    properties: Option<Properties>,
}

/// The outcome that GoogleTest, CTest and a few others state in attributes alone. Nothing unknown is a pass.
#[inline]
pub fn stated_status(status: &str, result: &str) -> Status {
    if status.is_empty() && result.is_empty() {
        return Status::Pass;
    }
    let read = |word: &str| match word {
        "" | "run" | "completed" => Status::Pass,
        _ => match word.trim().to_lowercase().as_str() {
            "" | "run" | "completed" | "executed" => Status::Pass,
            "suppressed" | "filtered" | "untested" | "inconclusive" => Status::Skip,
            word => word.parse().unwrap_or(Status::Fail),
        },
    };
    match (read(status), read(result)) {
        (Status::Fail, _) | (_, Status::Fail) => Status::Fail,
        (Status::Pass, Status::Pass) => Status::Pass,
        _ => Status::Skip,
    }
}

impl Fault {
    fn read(xml: &mut Xml) -> Result<Self, Problem> {
        let [kind, message] = xml.attributes(["type", "message"])?.map(String::from);
        let [trace, output] = xml.text_apart_from(&OUTPUT)?;
        Ok(Self { kind, message, trace, output })
    }

    /// nextest remarks on the retries of a test that passed, and PHPUnit on its lack of assertions.
    fn is_remark(&self) -> bool {
        self.kind == "flaky failure" || self.kind.ends_with("RiskyTestError")
    }
}

/// A failed attempt that an element tells of by itself.
pub fn read_failure(xml: &mut Xml, test: TestKey, out: &mut Recorder) -> Result<Try, Problem> {
    let [time] = xml.attributes(["time"])?;
    let duration = number::seconds(&time);
    let Fault { kind, message, trace, output } = Fault::read(xml)?;
    let output = out.output(test, Status::Fail, &output);
    Ok(Try { output, ..out.failed(duration, &kind, &message, &trace) })
}

impl Children {
    fn read_skip(&mut self, xml: &Xml, test: TestKey, setting: &Setting, out: &mut Recorder) -> Result<(), Problem> {
        let [kind, message] = xml.attributes(["type", "message"])?;
        self.is_skipped |= self.first.is_none();
        self.skips += 1;
        self.may_fail |= kind == "todo" || message.ends_with("tagged with !mayfail");
        // Surefire writes this when `skipAfterFailureCount` stops a run.
        let was_stopped = message.ends_with("StoppedByUserException");
        let could_not_start = setting.is_not_run && !message.starts_with("SKIP_") && message != "Disabled";
        if was_stopped || could_not_start {
            out.cut_off(test);
        }
        Ok(())
    }

    /// Whether the case's output is worth decoding. It may come before the failure, so the suite's totals decide too.
    fn need_output(&self, test: TestKey, setting: &Setting, out: &Recorder) -> bool {
        let may_have_failed = self.first.is_some() || setting.suite.totals.has_faults();
        setting.dialect == Dialect::Playwright
            || self.is_skipped && setting.suite.shown_producer().repeats == Repeats::AfterSkip
            || out.wants_output(test, if may_have_failed { Status::Fail } else { Status::Pass })
    }

    fn read_output(&mut self, xml: &mut Xml) -> Result<(), Problem> {
        let is_error = xml.name() == "system-err";
        let text = xml.text()?;
        self.has_error_output |= is_error && !text.trim().is_empty();
        self.output.push_str(&text);
        self.output.push('\n');
        Ok(())
    }
}

impl Case {
    pub fn new(test: TestKey, suite: usize, last: Try) -> Self {
        Self { test, suite, last, line: 0, started_at: None, is_part: false, is_inferred_retry: false, body: None }
    }

    /// Whether the case passed, and there is nothing else to know of it.
    #[inline]
    pub fn is_bare_pass(&self) -> bool {
        self.last.status == Status::Pass && self.last.output.is_none() && self.body.is_none() && !self.is_inferred_retry
    }

    pub fn properties(&self) -> Option<&Properties> {
        self.body.as_ref()?.properties.as_ref()
    }

    /// Playwright marks a test that was meant to be skipped.
    pub fn is_unmarked_skip(&self) -> bool {
        let is_marked = |all: &Properties| ["skip", "fixme", "fail"].iter().any(|mark| all.has(mark));
        self.last.status == Status::Skip && !self.properties().is_some_and(is_marked)
    }

    pub fn is_skip_with_error(&self) -> bool {
        self.body.as_ref().is_some_and(|body| body.skipped_error.is_some())
    }

    pub fn take_skip_for_failure(&mut self) {
        if let Some(failure) = self.body.as_mut().and_then(|body| body.skipped_error.take()) {
            self.last = failure;
        }
    }

    /// Whether this tells of the same try as `before`. pytest writes a failure in the body and another in teardown so.
    pub fn continues(&self, before: &Self) -> bool {
        let in_teardown = |case: &Self| case.body.as_ref().is_some_and(|body| body.failed_in_teardown);
        let fails_again = before.last.status == Status::Fail && in_teardown(self) && !in_teardown(before);
        self.is_part || fails_again
    }

    /// Takes in a later part of the same try. The first failure stands, and a skipped part skips nothing else.
    pub fn join(&mut self, part: Self) {
        if part.body.is_some_and(|body| body.failed_in_teardown) {
            self.body.get_or_insert_default().failed_in_teardown = true;
        }
        if self.last.status != Status::Fail && part.last.status != Status::Skip {
            self.last = part.last;
        }
    }

    /// Puts failed tries that the report only counts before those that it shows.
    pub fn count_retries(&mut self, retries: usize) {
        if self.last.status != Status::Skip {
            let earlier = &mut self.body.get_or_insert_default().earlier;
            earlier.resize(retries.max(earlier.len()), Try::new(Status::Fail, None));
        }
    }

    #[inline]
    pub fn read_children(
        &mut self,
        xml: &mut Xml,
        setting: &Setting,
        shown: &mut Shown,
        out: &mut Recorder,
    ) -> Result<(), Problem> {
        let element = xml.depth();
        if xml.child(element)? { self.read_from_first_child(xml, element, setting, shown, out) } else { Ok(()) }
    }

    fn read_from_first_child(
        &mut self,
        xml: &mut Xml,
        element: Depth,
        setting: &Setting,
        shown: &mut Shown,
        out: &mut Recorder,
    ) -> Result<(), Problem> {
        let mut children = Children::default();
        loop {
            let is_fault = matches!(xml.name(), "failure" | "error");
            shown.faults += usize::from(is_fault);
            shown.errors += usize::from(xml.name() == "error");
            match xml.name() {
                _ if is_fault && setting.is_marked_flaky => children.flakes.push(read_failure(xml, self.test, out)?),
                _ if is_fault && children.first.is_none() => {
                    children.first = Some(Fault::read(xml)?).filter(|fault| !fault.is_remark());
                }
                "flakyFailure" | "flakyError" => children.flakes.push(read_failure(xml, self.test, out)?),
                "rerunFailure" | "rerunError" => children.reruns.push(read_failure(xml, self.test, out)?),
                "skipped" => children.read_skip(xml, self.test, setting, out)?,
                "properties" => children.properties.get_or_insert_default().read(xml)?,
                "system-out" | "system-err" if children.need_output(self.test, setting, out) => {
                    children.read_output(xml)?;
                }
                _ => {}
            }
            if !xml.child(element)? {
                break;
            }
        }
        let retries = children.flakes.len() + children.reruns.len();
        shown.tries += retries;
        shown.faults += if setting.is_marked_flaky { 0 } else { retries };
        self.weigh(children, setting, out);
        Ok(())
    }

    fn weigh(&mut self, children: Children, setting: &Setting, out: &mut Recorder) {
        let Children { first, flakes, reruns, is_skipped, skips, may_fail, output, has_error_output, properties } =
            children;
        let skips_only_subtests = setting.dialect == Dialect::Pytest && skips > 1;
        let mut body = Body { earlier: flakes, properties, ..Body::default() };
        let is_playwright = setting.dialect == Dialect::Playwright && body.earlier.is_empty() && reruns.is_empty();
        let has_failure = first.is_some();
        match first {
            Some(_) if may_fail => self.last.status = Status::Skip,
            Some(Fault { kind, message, trace, output: own_output }) => {
                body.failed_in_teardown = message.starts_with("failed on teardown");
                let mut traces = if is_playwright { playwright_retries(&trace) } else { vec![&*trace] }.into_iter();
                let mut failure = out.failed(self.last.duration, &kind, &message, traces.next().unwrap_or_default());
                failure.output = out.output(self.test, Status::Fail, &(own_output + &output));
                body.earlier.push(failure);
                body.earlier.extend(traces.map(|trace| out.failed(None, "", "", trace)).chain(reruns));
                self.last = body.earlier.pop().unwrap_or(Try::new(Status::Fail, None));
            }
            None if is_skipped && !skips_only_subtests => {
                self.last = Try::new(Status::Skip, self.last.duration);
                if has_error_output && setting.suite.shown_producer().repeats == Repeats::AfterSkip {
                    body.skipped_error = Some(out.failed(self.last.duration, "", "", output.trim()));
                }
            }
            None if is_playwright && body.properties.as_ref().is_some_and(|all| all.has("fail")) => {
                self.last.status = Status::Skip;
            }
            None if is_playwright => {
                body.earlier.resize(playwright_failures(&output), Try::new(Status::Fail, None));
                // The output is that of all tries together.
                if let Some(failure) = body.earlier.first_mut() {
                    failure.output = out.output(self.test, Status::Fail, &output);
                }
            }
            None => body.earlier.extend(reruns),
        }
        if !has_failure {
            self.last.output = out.output(self.test, self.last.status, &output);
        }
        self.body = Some(Box::new(body));
    }

    #[inline]
    pub fn record(&mut self, out: &mut Recorder) {
        if let Some(body) = self.body.take() {
            body.earlier.into_iter().for_each(|attempt| out.attempt(self.test, attempt));
        }
        out.attempt(self.test, self.last.clone());
    }
}

/// Without `includeRetries`, Playwright's failure text holds every try, under banners.
fn playwright_retries(trace: &str) -> Vec<&str> {
    let mut tries = Vec::new();
    let mut start = 0;
    let mut position = 0;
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
