//! `go test -json`, which gotestsum's `--jsonfile` writes too.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Deserialize;

use super::excerpt::Excerpt;
use super::head::Head;
use super::{Format, json};
use crate::ingest::fault::Problem;
use crate::ingest::identity;
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::text::GO_PACKAGE;
use crate::model::{Millis, Status};

type Map<V> = IndexMap<String, V, foldhash::fast::RandomState>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event<'a> {
    time: &'a str,
    action: &'a str,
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

#[derive(Default)]
struct Package {
    /// Each test that has started, and its output so far.
    running: Map<Excerpt>,
    /// Parallel tests that are waiting for their turn.
    paused: Map<Excerpt>,
    /// Old versions of Go announce neither the start of a package nor, for a lone binary, its end.
    was_announced: bool,
    output: Excerpt,
    has_failure: bool,
}

struct Stream<'r, 'c> {
    out: &'r mut Recorder<'c>,
    packages: Map<Package>,
    /// Compiler errors, by the package that did not build. Those in plain text are under the empty name.
    build_output: Map<Excerpt>,
    id: String,
}

pub fn recognises(head: &Head) -> bool {
    head.has("Action") || head.mentions("\n{\"Time\":") && head.mentions("\"Action\":")
}

pub fn read(mut input: Input, out: &mut Recorder) -> Result<(), Problem> {
    let mut stream = Stream { out, packages: Map::default(), build_output: Map::default(), id: String::new() };
    let (mut last_line, mut has_time) = (0, false);
    json::for_each_line(&mut input, |number, line| {
        last_line = number;
        match json::parse::<Event>(line, number) {
            Ok(event) => {
                if !has_time && let Ok(time) = event.time.parse() {
                    has_time = true;
                    stream.out.started(Some(time));
                }
                stream.handle(&event)
            }
            Err(problem)
                if line.starts_with("{\"Time\"")
                    || line.starts_with("{\"Action\"")
                    || "{\"Time\"".starts_with(line) =>
            {
                Err(problem)
            }
            Err(_) => stream.plain_line(line),
        }
    })?;
    for (name, package) in std::mem::take(&mut stream.packages) {
        if package.was_announced && package.running.is_empty() {
            return Err(Problem::at(
                last_line,
                format!("the stream ends before the package {name} does; is the file cut short?"),
            ));
        }
        for (test, output) in package.running {
            // A panic can end the stream before the test's own event.
            let output = output.into_string();
            if !output.contains("--- FAIL") && !output.contains("panic: ") {
                return Err(Problem::at(
                    last_line,
                    format!("the stream ends while {test} is running; is the file cut short?"),
                ));
            }
            stream.record(&name, &test, Status::Fail, None, &output)?;
        }
    }
    stream.out.end_document(Format::GoTest)
}

impl Stream<'_, '_> {
    /// Older versions write a build failure as text among the events.
    fn plain_line(&mut self, line: &str) -> Result<(), Problem> {
        self.build_output.entry(String::new()).or_default().push(format!("{line}\n").as_bytes());
        let failed = line
            .strip_prefix("FAIL\t")
            .and_then(|rest| rest.strip_suffix(" failed]"))
            .and_then(|rest| rest.split([' ', '\t']).next());
        failed.map_or(Ok(()), |package| self.end_package(package, Status::Fail, ""))
    }

    fn handle(&mut self, event: &Event) -> Result<(), Problem> {
        let Event { action, package: name, test, output, elapsed, import_path, failed_build, .. } = event;
        if name.is_empty() && test.is_empty() && action.starts_with("build-") {
            self.build_output.entry(import_path.to_string()).or_default().push(output.as_bytes());
            return Ok(());
        }
        let index = self
            .packages
            .get_index_of(&**name)
            .unwrap_or_else(|| self.packages.insert_full(name.to_string(), Package::default()).0);
        let package = &mut self.packages[index];
        match *action {
            "start" => package.was_announced = true,
            "pause" => package.paused.extend(package.running.swap_remove_entry(&**test)),
            "cont" => package.running.extend(package.paused.swap_remove_entry(&**test)),
            // A benchmark that passes gets no verdict.
            "run" if test.starts_with("Benchmark") => {}
            "run" => drop(package.running.insert(test.to_string(), Excerpt::default())),
            "output" if !output.starts_with("=== ") && !output.starts_with("-test.shuffle ") => {
                package.running.get_mut(&**test).unwrap_or(&mut package.output).push(output.as_bytes())
            }
            _ => {}
        }
        let status = match *action {
            "pass" | "bench" => Status::Pass,
            "fail" => Status::Fail,
            "skip" => Status::Skip,
            _ => return Ok(()),
        };
        if test.is_empty() {
            return self.end_package(name, status, failed_build);
        }
        package.has_failure |= status == Status::Fail;
        let output = package.running.swap_remove(&**test).unwrap_or_default().into_string();
        self.record(name, test, status, elapsed.and_then(Millis::from_seconds), &output)
    }

    fn end_package(&mut self, name: &str, status: Status, failed_build: &str) -> Result<(), Problem> {
        let Package { running, output, has_failure, .. } = self.packages.swap_remove(name).unwrap_or_default();
        if status != Status::Fail {
            return Ok(());
        }
        let output = output.into_string();
        if running.is_empty() && !has_failure {
            let build = match failed_build {
                "" if output.contains("failed]") || output.is_empty() => self.build_output.swap_remove(""),
                "" => None,
                // Several packages may import the one that did not build.
                path => self.build_output.get(path).cloned(),
            };
            let build = build.unwrap_or_default().into_string();
            return self.record(name, GO_PACKAGE, Status::Fail, None, &(build + &output));
        }
        if output.contains("WARNING: DATA RACE") {
            self.out.run_error(&format!("the package {name} has a data race outside its tests"));
        }
        // A timeout, a panic or an exit leaves tests with no verdict.
        if let Some((test, _)) = running.last() {
            self.out.run_error(&format!("the package {name} died while {test} was running"));
        }
        running
            .into_iter()
            .try_for_each(|(test, own)| self.record(name, &test, Status::Fail, None, &(own.into_string() + &output)))
    }

    fn record(
        &mut self,
        package: &str,
        test: &str,
        status: Status,
        duration: Option<Millis>,
        output: &str,
    ) -> Result<(), Problem> {
        identity::join(&mut self.id, [package, test]);
        let test = self.out.test(&self.id, || "")?;
        let attempt =
            if status == Status::Fail { self.out.failed(duration, "", "", output) } else { Try::new(status, duration) };
        self.out.attempt(test, attempt);
        Ok(())
    }
}
