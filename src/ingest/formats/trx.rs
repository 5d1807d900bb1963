//! Visual Studio's TRX, from `dotnet test --logger trx`.

use foldhash::{HashMap, HashSet};

use super::texts::{PendingTry, Texts};
use super::xml::Xml;
use super::{Format, doubts, framework};
use crate::ingest::ShownRunner;
use crate::ingest::fault::Problem;
use crate::ingest::identity::dotnet_id;
use crate::ingest::recorder::Recorder;
use crate::model::{Millis, Status};

struct Test {
    /// The id of its [`Definition`], which comes later in the file.
    definition: String,
    /// Which row of data it is, where rows share a definition.
    row: Option<u64>,
    name: String,
    started_at: String,
    tries: Vec<PendingTry>,
}

#[derive(Default)]
struct Definition {
    class: String,
    assembly: String,
}

pub fn read(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let root = xml.depth();
    let mut tests = Vec::new();
    let mut definitions: HashMap<String, Definition> = HashMap::default();
    let mut current_definition = String::new();
    let mut has_failed = false;
    let mut stated_failures = 0;
    while xml.descendant(root)? {
        match xml.name() {
            "Times" => out.started(xml.attributes(["start"])?[0].parse().ok()),
            "UnitTestResult" | "TestResultAggregation" | "TestResult" => tests.extend(read_result(xml, out)?),
            "UnitTest" => {
                let [id, assembly] = xml.attributes(["id", "storage"])?.map(String::from);
                definitions.insert(id.clone(), Definition { assembly, ..Definition::default() });
                current_definition = id;
            }
            "TestMethod" => {
                let [class, assembly] = xml.attributes(["className", "codeBase"])?;
                let definition = definitions.entry(current_definition.clone()).or_default();
                // Older files follow the class with its assembly.
                definition.class = class.split(", ").next().unwrap_or_default().to_owned();
                if !assembly.is_empty() {
                    definition.assembly = assembly.into_owned();
                }
            }
            "ResultSummary" => {
                has_failed = matches!(&*xml.attributes(["outcome"])?[0], "Failed" | "Error" | "Aborted" | "Timeout");
            }
            "Counters" => stated_failures = doubts::sum(&xml.attributes(["failed", "error", "timeout", "aborted"])?),
            "RunInfo" if xml.attributes(["outcome"])? == ["Error"] => {
                // xUnit also repeats each failed test here, which is no error of the run.
                let text = xml.text()?;
                if text.contains("aborted") || text.contains("crashed") {
                    out.run_error(&text);
                }
            }
            _ => {}
        }
    }
    let failures = count_failed_tries(&tests);
    // Some versions count a failed container beside its rows, which share its definition.
    let mut seen = HashSet::default();
    let containers: HashSet<_> = tests.iter().map(|test| &test.definition).filter(|&id| !seen.insert(id)).collect();
    doubts::check_total("failed tests", stated_failures, failures + containers.len().min(failures), out);
    if has_failed {
        doubts::explain_failed_run(failures, out);
    }
    record(tests, &definitions, out)?;
    out.end_document(Format::Trx)
}

fn count_failed_tries(tests: &[Test]) -> usize {
    tests.iter().flat_map(|test| &test.tries).filter(|attempt| attempt.has_failed()).count()
}

fn record(tests: Vec<Test>, definitions: &HashMap<String, Definition>, out: &mut Recorder) -> Result<(), Problem> {
    out.runner(ShownRunner::Another);
    let undefined = Definition::default();
    let mut frameworks = HashMap::default();
    let mut named = Vec::new();
    // A definition's id is a hash of the test's name and data, so it numbers namesakes alike in every run.
    let mut tests = Vec::from_iter(tests.into_iter().enumerate());
    tests.sort_by(|(_, a), (_, b)| (&a.definition, a.row).cmp(&(&b.definition, b.row)));
    for (position, test) in tests {
        let Definition { class, assembly } = definitions.get(&test.definition).unwrap_or(&undefined);
        let framework = frameworks.entry(assembly).or_insert_with(|| framework::in_path(assembly).unwrap_or_default());
        out.variant(framework);
        let key = out.test(&dotnet_id(class, &test.name), || "")?;
        named.push((out.namesake(key), assembly, position, test));
    }
    // Results are listed in no order, so they are recorded by the time at which they started.
    named.sort_by_cached_key(|(.., position, test)| (test.started_at.clone(), *position));
    for (key, assembly, _, test) in named {
        out.variant(&frameworks[assembly]);
        for pending in test.tries {
            let attempt = pending.finish(key, out);
            out.attempt(key, attempt);
        }
    }
    Ok(())
}

/// Reads one result. If it has inner results, those are its rows of data or its retries, and it is only their container.
fn read_result(xml: &mut Xml, out: &mut Recorder) -> Result<Vec<Test>, Problem> {
    let [definition, name, outcome, clock, kind, started_at] =
        xml.attributes(["testId", "testName", "outcome", "duration", "resultType", "startTime"])?.map(String::from);
    let row = xml.attributes(["dataRowInfo"])?[0].parse().ok();
    let status = match outcome.as_str() {
        "Passed" | "PassedButRunAborted" | "Completed" | "Warning" => Status::Pass,
        // The schema's default, which is left out, is Error.
        "Failed" | "Error" | "Timeout" | "Aborted" | "" => Status::Fail,
        "NotExecuted" | "Inconclusive" => Status::Skip,
        word => doubts::unknown_status(word, &name, out),
    };
    let element = xml.depth();
    let mut inner = Vec::new();
    let mut texts = Texts::default();
    while xml.descendant(element)? {
        match xml.name() {
            "UnitTestResult" => inner.extend(read_result(xml, out)?),
            "TextMessages" => xml.skip()?,
            "StdOut" | "StdErr" if out.may_want_output(status) => texts.printed += &(xml.text()? + "\n"),
            "Message" => texts.message = xml.text()?,
            "StackTrace" => texts.trace = xml.text()?,
            _ => {}
        }
    }
    let mut test = Test { definition, row, name, started_at, tries: Vec::new() };
    // A container that failed by itself, as in its clean-up, is a test beside its inner results.
    let has_failed_by_itself = status == Status::Fail && !outcome.is_empty() && count_failed_tries(&inner) == 0;
    let has_own_try = inner.is_empty() || has_failed_by_itself;
    let holds_retries = kind.to_lowercase().contains("rerun") || kind.contains("Retry");
    if holds_retries && !inner.is_empty() {
        let tries = inner.into_iter().flat_map(|retry| retry.tries).collect();
        let definition = test.definition.clone();
        inner = vec![Test { definition, row, name: test.name.clone(), started_at: test.started_at.clone(), tries }];
    }
    if has_own_try {
        test.tries.push(texts.into_pending(status, parse_clock(&clock), out));
        inner.push(test);
    }
    Ok(inner)
}

/// Reads a duration such as `00:01:02.5`.
fn parse_clock(clock: &str) -> Option<Millis> {
    /// An hour has this many minutes, and a minute this many seconds.
    const BASE: f64 = 60.0;
    let seconds = clock.split(':').try_fold(0.0, |sum, part| Some(sum * BASE + part.parse::<f64>().ok()?))?;
    Millis::from_seconds(seconds)
}
