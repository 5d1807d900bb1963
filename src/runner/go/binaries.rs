//! Each package's test binary, built once to be run many times.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::json;
use tempfile::TempDir;

use super::pattern_for;
use crate::ingest::read_text;
use crate::model::Runner;
use crate::runner::command::report_path;
use crate::runner::names::split;
use crate::runner::{Capture, Invocation, Plan, Results, TestCommand, scratch_folder};

const LIST_FORMAT: &str = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.Dir}}{{end}}";
/// Older versions lack the framing that keeps a test's output apart from the runner's.
const FIRST_MINOR_WITH_FRAMING: u32 = 20;

/// Go's own alarm is set to this share of the time limit. It then goes off first, and can say which test hangs.
const SHARE_OF_TIMEOUT: f64 = 0.9;

struct Package {
    import_path: String,
    folder: PathBuf,
}

pub struct GoBinaries {
    packages: Vec<Package>,
    build_flags: Vec<String>,
    folder: TempDir,
    /// The path of Go's `test2json`, which turns a binary's output into events.
    converter: String,
    has_framing: bool,
}

/// One run of one package's binary.
pub struct GoRun {
    /// Its place among [`GoBinaries::packages`].
    pub package: usize,
    pub has_race_detector: bool,
    pub plan: Plan,
}

fn go<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    Invocation::of(["go"].into_iter().chain(words)).output()
}

impl GoBinaries {
    pub fn build(patterns: &[String], build_flags: &[String]) -> Result<Self> {
        let arguments = build_flags.iter().chain(patterns).map(String::as_str);
        let listed = go(["list", "-f", LIST_FORMAT].into_iter().chain(arguments))?;
        let package = |(import_path, folder): (&str, &str)| Package {
            import_path: import_path.to_owned(),
            folder: folder.into(),
        };
        let packages: Vec<Package> = listed.lines().filter_map(|line| line.split_once(' ')).map(package).collect();
        ensure!(!packages.is_empty(), "no package in {} has tests", patterns.join(" "));

        let version = go(["env", "GOVERSION"])?;
        let minor = version
            .split("go1.")
            .nth(1)
            .and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok());
        let binaries = Self {
            packages,
            build_flags: build_flags.to_vec(),
            folder: scratch_folder()?,
            converter: go(["tool", "-n", "test2json"])?.trim().to_owned(),
            has_framing: minor.is_none_or(|minor| minor >= FIRST_MINOR_WITH_FRAMING),
        };
        binaries.compile(false)?;
        Ok(binaries)
    }

    /// Builds a second set of binaries with the race detector, which not every machine can do.
    pub fn build_with_race_detector(&self) -> Result<()> {
        self.compile(true)
    }

    pub fn packages(&self) -> Vec<String> {
        self.packages.iter().map(|package| package.import_path.clone()).collect()
    }

    pub fn build_flags(&self) -> &[String] {
        &self.build_flags
    }

    fn binary(&self, package: usize, race: bool) -> String {
        let name = format!("{package}{}.test{}", if race { "-race" } else { "" }, std::env::consts::EXE_SUFFIX);
        self.folder.path().join(name).display().to_string()
    }

    fn compile(&self, race: bool) -> Result<()> {
        self.packages.par_iter().enumerate().try_for_each(|(number, package)| {
            let mut build = Invocation::of(["go", "test", "-c", "-vet=off", "-o", &self.binary(number, race)]);
            build.add(race.then_some("-race"));
            build.add(self.build_flags.iter().chain([&package.import_path]));
            build.output().map(drop)
        })
    }

    pub fn invocation(&self, run: &GoRun, timeout: Duration, folder: &Path) -> Invocation {
        let GoRun { package, has_race_detector, plan } = run;
        let binary = self.binary(*package, *has_race_detector);
        let package = &self.packages[*package];
        let mut run = Invocation::of([&self.converter, "-t", "-p", &package.import_path, &binary]);
        run.add([if self.has_framing { "-test.v=test2json" } else { "-test.v" }, "-test.paniconexit0"]);
        run.add([format!("-test.timeout={}ms", timeout.mul_f64(SHARE_OF_TIMEOUT).as_millis())]);
        run.add(plan.shuffle.map(|seed| format!("-test.shuffle={seed}")));
        run.add(plan.runs_one_at_a_time().then_some("-test.parallel=1"));
        if let Some(ids) = plan.ids() {
            let names = Vec::from_iter(super::without_parents(&ids).into_iter().map(|id| split(id).1));
            run.add([format!("-test.run={}", pattern_for(&names))]);
        }
        run.variables = plan.variables.clone();
        run.set("PWD", package.folder.display());
        // Otherwise the race detector idles for a second at every exit.
        run.set("GORACE", format!("atexit_sleep_ms=0 {}", run.variable("GORACE").unwrap_or_default()));
        run.folder = Some(package.folder.clone());
        run.capture = Capture::verbatim(report_path(folder, 0, "jsonl"));
        run
    }

    pub fn results(&self, package: usize, folder: &Path) -> Result<Results> {
        let report = report_path(folder, 0, "jsonl");
        // When a binary dies within a test, it is `go test` that adds the package's failure.
        let stream = read_text(File::open(&report)?)?;
        if stream.lines().last().is_some_and(|event| event.contains(r#""Test":"#)) {
            let end = json!({ "Action": "fail", "Package": self.packages[package].import_path });
            writeln!(File::options().append(true).open(&report)?, "{end}")?;
        }
        TestCommand::default_for(Runner::Go).results(folder)
    }

    pub fn repro(&self, run: &GoRun) -> String {
        let mut arguments = Vec::from_iter(run.has_race_detector.then(|| "-race".to_owned()));
        arguments.extend(self.build_flags.iter().cloned());
        arguments.push(self.packages[run.package].import_path.clone());
        TestCommand::usual(Runner::Go, &arguments).repro(&run.plan)
    }
}
