//! `go test -json`, which gotestsum's `--jsonfile` writes too.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde::Deserialize;

use super::excerpt::Excerpt;
use super::head::Head;
use super::{Format, json};
use crate::ingest::fault::Problem;
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::{ShownRunner, TestKey, identity};
use crate::model::text::GO_PACKAGE;
use crate::model::{INFERRED_RETRY, Millis, REPLAYED, Runner, Status};

type Map<V> = IndexMap<String, V, foldhash::fast::RandomState>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event<'a> {
    #[serde(borrow)]
    time: Cow<'a, str>,
    #[serde(borrow)]
    action: Cow<'a, str>,
    #[serde(borrow)]
    package: Cow<'a, str>,
    #[serde(borrow)]
    test: Cow<'a, str>,
    #[serde(borrow)]
    output: Cow<'a, str>,
    elapsed: Option<f64>,
    #[serde(borrow)]
    import_path: Cow<'a, str>,
    #[serde(borrow)]
    failed_build: Cow<'a, str>,
}

/// A test that has started.
#[derive(Default)]
struct Running {
    /// How many tests of its package started, or went on after a pause, before it.
    turn: usize,
    output: Excerpt,
    /// Before Go 1.20, output with no line break at its end swallows the event of the verdict that follows it.
    printed_verdict: Option<Status>,
}

struct Ended {
    turn: usize,
    test: TestKey,
    /// Whether `-count` is sure to run the test again. It repeats neither examples nor fuzz tests, and subtests may differ from one repetition to the next.
    is_always_repeated: bool,
    attempt: Try,
}

/// One run of a package's test binary.
#[derive(Default)]
struct Package {
    running: Map<Running>,
    /// Parallel tests that are waiting for their turn.
    paused: Map<Running>,
    /// Tests that have ended wait here for the package's last line, which says whether they came from the cache.
    ended: Vec<Ended>,
    /// How many times a test has started or gone on.
    turns: usize,
    /// Old versions of Go announce neither the start of a package nor, for a lone binary, its end.
    was_announced: bool,
    output: Excerpt,
    seed: String,
    is_cached: bool,
}

impl Package {
    fn start(&mut self, test: &str, output: Excerpt) {
        self.turns += 1;
        self.running.insert(test.to_owned(), Running { turn: self.turns, output, printed_verdict: None });
    }

    fn print(&mut self, test: &str, text: &str) {
        if let Some(seed) = text.strip_prefix("-test.shuffle ") {
            self.seed = seed.trim().to_owned();
        } else if !text.starts_with("=== ") {
            if let Some((name, status)) = verdict_in(text)
                && let Some(running) = self.running.get_mut(name)
            {
                running.printed_verdict = Some(status);
            }
            self.is_cached |= test.is_empty() && text.starts_with("ok ") && text.contains("\t(cached)");
            let output = self.running.get_mut(test).map_or(&mut self.output, |running| &mut running.output);
            output.push(text.as_bytes());
        }
    }

    /// Whether a name that comes again is another test, as when a package and its `_test` package share a name.
    /// Under `-count` every test comes again instead, unless a failure cuts the repetition short.
    fn has_namesakes(&self) -> bool {
        let repeatable = || self.ended.iter().filter(|ended| ended.is_always_repeated);
        let mut counts: HashMap<TestKey, usize> = HashMap::default();
        for ended in repeatable() {
            *counts.entry(ended.test).or_default() += 1;
        }
        let may_be_cut_short = repeatable().next_back().is_some_and(|last| last.attempt.status == Status::Fail);
        let has_single = counts.values().any(|&count| count == 1);
        let has_repeated = counts.values().any(|&count| count > 1);
        has_single && has_repeated && !may_be_cut_short
    }

    fn record(mut self, name: &str, out: &mut Recorder) {
        self.ended.sort_by_key(|ended| ended.turn);
        let has_namesakes = self.has_namesakes();
        out.lane(name, &self.seed);
        let replayed = self.is_cached.then_some((REPLAYED, "go"));
        out.dimensions(replayed);
        let mut failed = HashSet::default();
        for Ended { test, attempt, .. } in self.ended {
            let test = if has_namesakes { out.namesake(test) } else { test };
            // Go never retries by itself. Under `-count`, a later pass forgives nothing.
            if !failed.is_empty() {
                let inferred_retry = failed.contains(&test).then_some(INFERRED_RETRY);
                out.dimensions(replayed.into_iter().chain(inferred_retry));
            }
            if attempt.status == Status::Fail {
                failed.insert(test);
            }
            out.attempt(test, attempt);
        }
    }
}

/// The test and its status in a line that ends like `--- PASS: TestCart (0.01s)`.
fn verdict_in(line: &str) -> Option<(&str, Status)> {
    let (before, _seconds) = line.strip_suffix("s)\n")?.rsplit_once(" (")?;
    let (before, test) = before.rsplit_once(": ")?;
    let (_, word) = before.rsplit_once("--- ")?;
    Some((test, word.parse().ok()?))
}

/// Whether a line that cannot be parsed was meant to be an event. Anything else was printed by a test or a tool.
fn is_broken_event(line: &str) -> bool {
    const USUAL_START: &str = "{\"Time\"";
    line.starts_with(USUAL_START) || line.starts_with("{\"Action\"") || USUAL_START.starts_with(line)
}

/// The state of reading one file of events, in which several packages may be running at once.
struct Stream<'r, 'c> {
    out: &'r mut Recorder<'c>,
    packages: Map<Package>,
    /// Compiler errors, by the package that did not build. Those in plain text are under the empty name.
    build_output: Map<Excerpt>,
    /// A buffer that is used again for each test's id.
    id: String,
}

pub fn recognises(head: &Head) -> bool {
    head.has("Action") || head.mentions("\n{\"Time\":") && head.mentions("\"Action\":")
}

pub fn read(mut input: Input, out: &mut Recorder) -> Result<(), Problem> {
    let mut stream = Stream { out, packages: Map::default(), build_output: Map::default(), id: String::new() };
    let mut last_line = 0;
    let mut has_time = false;
    json::for_each_line(&mut input, |number, line| {
        last_line = number;
        if !line.starts_with('{') {
            return stream.plain_line(line);
        }
        match json::parse_leniently::<Event>(line, number) {
            Ok(event) => {
                if !has_time && let Ok(time) = event.time.parse() {
                    has_time = true;
                    stream.out.started(Some(time));
                }
                stream.handle(&event)
            }
            Err(problem) if is_broken_event(line) => Err(problem),
            Err(_) => stream.plain_line(line),
        }
    })?;
    stream.end_open_packages(last_line)?;
    stream.out.runner(ShownRunner::Known(Runner::Go));
    stream.out.end_document(Format::GoTest)
}

impl Stream<'_, '_> {
    /// Records the packages that had no last event. The file is refused if it looks cut short.
    fn end_open_packages(&mut self, last_line: u64) -> Result<(), Problem> {
        let cut_short =
            |when: String| Problem::at(last_line, format!("the stream ends {when}; is the file cut short?"));
        for (name, mut package) in std::mem::take(&mut self.packages) {
            if package.was_announced && package.running.is_empty() {
                return Err(cut_short(format!("before the package {name} does")));
            }
            for (test, Running { turn, output, .. }) in std::mem::take(&mut package.running) {
                // A panic can end the stream before the test's own event.
                let output = output.into_string();
                if !output.contains("--- FAIL") && !output.contains("panic: ") {
                    return Err(cut_short(format!("while {test} is running")));
                }
                package.ended.push(self.end_test(&name, &test, turn, Status::Fail, None, &output)?);
            }
            package.record(&name, self.out);
        }
        Ok(())
    }

    /// Reads a line that is no event. Older versions write a build failure as text among the events.
    fn plain_line(&mut self, line: &str) -> Result<(), Problem> {
        self.build_output.entry(String::new()).or_default().push(format!("{line}\n").as_bytes());
        let failed_package = line
            .strip_prefix("FAIL\t")
            .and_then(|rest| rest.strip_suffix(" failed]"))
            .and_then(|rest| rest.split([' ', '\t']).next());
        failed_package.map_or(Ok(()), |package| self.end_package(package, Status::Fail, ""))
    }

    fn handle(&mut self, event: &Event) -> Result<(), Problem> {
        let Event { action, package: name, test, output, elapsed, import_path, failed_build, .. } = event;
        if name.is_empty() && test.is_empty() && action.starts_with("build-") {
            self.build_output.entry(import_path.to_string()).or_default().push(output.as_bytes());
            return Ok(());
        }
        let index = match self.packages.get_index_of(&**name) {
            Some(index) => index,
            None => self.packages.insert_full(name.to_string(), Package::default()).0,
        };
        // A test that starts while it seems to be running has lost the event of its verdict.
        if action == "run" && self.packages[index].running.contains_key(&**test) {
            self.end_by_printed_verdicts(name)?;
        }
        let package = &mut self.packages[index];
        match &**action {
            "start" => package.was_announced = true,
            "pause" => package.paused.extend(package.running.swap_remove_entry(&**test)),
            "cont" => {
                if let Some(paused) = package.paused.swap_remove(&**test) {
                    package.start(test, paused.output);
                }
            }
            // A benchmark that passes gets no verdict.
            "run" if test.starts_with("Benchmark") => {}
            "run" => package.start(test, Excerpt::default()),
            "output" => package.print(test, output),
            _ => {}
        }
        let status = match &**action {
            "pass" | "bench" => Status::Pass,
            "fail" => Status::Fail,
            "skip" => Status::Skip,
            _ => return Ok(()),
        };
        if test.is_empty() {
            return self.end_package(name, status, failed_build);
        }
        let unannounced = Running { turn: package.turns, ..Running::default() };
        let Running { turn, output, .. } = package.running.swap_remove(&**test).unwrap_or(unannounced);
        let duration = elapsed.and_then(Millis::from_seconds);
        let ended = self.end_test(name, test, turn, status, duration, &output.into_string())?;
        self.packages[index].ended.push(ended);
        Ok(())
    }

    /// Ends the tests whose verdict came as text alone.
    fn end_by_printed_verdicts(&mut self, name: &str) -> Result<(), Problem> {
        let Some(index) = self.packages.get_index_of(name) else { return Ok(()) };
        for (test, running) in std::mem::take(&mut self.packages[index].running) {
            if let Some(status) = running.printed_verdict {
                let ended = self.end_test(name, &test, running.turn, status, None, &running.output.into_string())?;
                self.packages[index].ended.push(ended);
            } else {
                self.packages[index].running.insert(test, running);
            }
        }
        Ok(())
    }

    fn end_package(&mut self, name: &str, status: Status, failed_build: &str) -> Result<(), Problem> {
        self.end_by_printed_verdicts(name)?;
        let mut package = self.packages.swap_remove(name).unwrap_or_default();
        if status == Status::Fail {
            self.explain_failure(name, &mut package, failed_build)?;
        }
        for test in package.running.keys() {
            self.out.run_error(&format!("the package {name} ended while {test} was running"));
        }
        package.record(name, self.out);
        Ok(())
    }

    /// Lays a package's failure on the tests that were running. If no test failed, the package itself is the failure.
    fn explain_failure(&mut self, name: &str, package: &mut Package, failed_build: &str) -> Result<(), Problem> {
        let running = std::mem::take(&mut package.running);
        let output = std::mem::take(&mut package.output).into_string();
        if running.is_empty() && package.ended.iter().all(|ended| ended.attempt.status != Status::Fail) {
            let compiler_errors = match failed_build {
                "" if output.contains("failed]") || output.is_empty() => self.build_output.swap_remove(""),
                "" => None,
                // Several packages may import the one that did not build.
                path => self.build_output.get(path).cloned(),
            };
            let text = compiler_errors.unwrap_or_default().into_string() + &output;
            package.ended.push(self.end_test(name, GO_PACKAGE, package.turns, Status::Fail, None, &text)?);
            return Ok(());
        }
        if output.contains("WARNING: DATA RACE") {
            self.out.run_error(&format!("the package {name} has a data race outside its tests"));
        }
        // A timeout, a panic or an exit leaves tests with no verdict.
        if let Some((test, _)) = running.last() {
            self.out.run_error(&format!("the package {name} died while {test} was running"));
        }
        for (test, Running { turn, output: test_output, .. }) in running {
            let text = test_output.into_string() + &output;
            package.ended.push(self.end_test(name, &test, turn, Status::Fail, None, &text)?);
        }
        Ok(())
    }

    fn end_test(
        &mut self,
        package: &str,
        name: &str,
        turn: usize,
        status: Status,
        duration: Option<Millis>,
        output: &str,
    ) -> Result<Ended, Problem> {
        identity::join(&mut self.id, [package, name]);
        let test = self.out.test(&self.id, || "")?;
        let mut attempt =
            if status == Status::Fail { self.out.failed(duration, "", "", output) } else { Try::new(status, duration) };
        attempt.output = self.out.output(test, status, output);
        let is_always_repeated = name.starts_with("Test") && !name.contains('/');
        Ok(Ended { turn, test, is_always_repeated, attempt })
    }
}
