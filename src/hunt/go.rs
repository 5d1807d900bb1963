//! `go test`, with each package's test binary built once.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::json;
use tempfile::TempDir;

use super::process::OUTPUT;
use super::{Axis, Config, Invocation, Suite};
use crate::ingest::read_text;
use crate::model::knob;

struct Package {
    import_path: String,
    folder: PathBuf,
}

pub struct Go {
    packages: Vec<Package>,
    build_flags: Vec<String>,
    /// A pattern for `-run`.
    only: Option<String>,
    timeout: Duration,
    binaries: TempDir,
    converter: String,
    /// Older versions lack the framing that keeps a test's output apart from the runner's.
    has_framing: bool,
    race: Race,
}

/// Whether there are binaries with the race detector.
enum Race {
    Unwanted,
    Built,
    /// With the last line of the error.
    Failed(String),
}

impl Go {
    pub fn build(
        patterns: &[String],
        build_flags: &[String],
        only: Option<String>,
        with_race: bool,
        timeout: Duration,
    ) -> Result<Self> {
        let go = |words: &[&str]| Invocation::of(["go"].iter().chain(words)).output();
        let format = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.Dir}}{{end}}";
        let listed = go(&["list", "-f", format]
            .into_iter()
            .chain(build_flags.iter().chain(patterns).map(String::as_str))
            .collect::<Vec<_>>())?;
        let package = |(import_path, folder): (&str, &str)| Package {
            import_path: import_path.to_owned(),
            folder: folder.into(),
        };
        let packages: Vec<Package> = listed.lines().filter_map(|line| line.split_once(' ')).map(package).collect();
        ensure!(!packages.is_empty(), "no package in {} has tests", patterns.join(" "));

        let version = go(&["env", "GOVERSION"])?;
        let minor = version
            .split("go1.")
            .nth(1)
            .and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok());
        let mut suite = Self {
            packages,
            build_flags: build_flags.to_vec(),
            only,
            timeout,
            binaries: tempfile::Builder::new().prefix("flakedesk-").tempdir()?,
            converter: go(&["tool", "-n", "test2json"])?.trim().to_owned(),
            has_framing: minor.is_none_or(|minor| minor >= 20),
            race: Race::Unwanted,
        };
        suite.compile(false)?;
        if with_race {
            suite.race = match suite.compile(true) {
                Ok(()) => Race::Built,
                Err(error) => Race::Failed(format!("{error:#}").lines().last().unwrap_or_default().to_owned()),
            };
        }
        Ok(suite)
    }

    fn binary(&self, part: usize, race: bool) -> String {
        self.binaries
            .path()
            .join(format!("{part}{}.test{}", if race { "-race" } else { "" }, std::env::consts::EXE_SUFFIX))
            .display()
            .to_string()
    }

    fn compile(&self, race: bool) -> Result<()> {
        self.packages.par_iter().enumerate().try_for_each(|(part, package)| {
            let words = ["go", "test", "-c", "-vet=off", "-o", &self.binary(part, race)]
                .map(String::from)
                .into_iter()
                .chain(race.then(|| "-race".to_owned()));
            Invocation::of(words.chain(self.build_flags.iter().cloned()).chain([package.import_path.clone()]))
                .output()
                .map(drop)
        })
    }

    /// What a run and its repro share. `prefix` starts each flag.
    fn with_knobs(&self, mut invocation: Invocation, config: &Config, prefix: &str) -> Invocation {
        invocation.variables = config.variables();
        invocation
            .variables
            .extend(config.changed(knob::PROCESSORS).map(|count| ("GOMAXPROCS".to_owned(), count.to_owned())));
        invocation.words.extend(config.changed(knob::ORDER).map(|_| format!("{prefix}shuffle={}", config.seed)));
        invocation.words.extend(self.only.iter().map(|pattern| format!("{prefix}run={pattern}")));
        invocation
    }
}

impl Suite for Go {
    fn axes(&self) -> Vec<Axis> {
        let all = std::env::var("GOMAXPROCS")
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(std::thread::available_parallelism().map_or(1, usize::from));
        let race =
            matches!(self.race, Race::Built).then(|| Axis { is_rare: true, ..Axis::new(knob::RACE, ["off", "on"]) });
        [Axis::order(), Axis::new(knob::PROCESSORS, [all, 1, 2, 4])].into_iter().chain(race).collect()
    }

    fn parts(&self) -> Vec<String> {
        self.packages.iter().map(|package| package.import_path.clone()).collect()
    }

    fn invocation(&self, part: usize, config: &Config, _: &Path) -> Invocation {
        let (package, binary) = (&self.packages[part], self.binary(part, config.changed(knob::RACE).is_some()));
        // Go's own alarm goes off first, because it can say which test hangs.
        let timeout = format!("-test.timeout={}ms", self.timeout.mul_f64(0.9).as_millis());
        let verbose = if self.has_framing { "-test.v=test2json" } else { "-test.v" };
        let mut run = self.with_knobs(
            Invocation::of([
                &self.converter,
                "-t",
                "-p",
                &package.import_path,
                &binary,
                verbose,
                "-test.paniconexit0",
                &timeout,
            ]),
            config,
            "-test.",
        );
        run.variables.push(("PWD".to_owned(), package.folder.display().to_string()));
        // Otherwise the race detector idles for a second at every exit.
        run.variables
            .push(("GORACE".to_owned(), format!("atexit_sleep_ms=0 {}", std::env::var("GORACE").unwrap_or_default())));
        Invocation { folder: Some(package.folder.clone()), ..run }
    }

    fn arguments(&self) -> &[String] {
        &self.build_flags
    }

    fn reports(&self, part: usize, scratch: &Path) -> Vec<PathBuf> {
        // When a binary dies within a test, it is `go test` that adds the package's failure.
        let end_package = |path: &Path| {
            let stream = read_text(File::open(path)?)?;
            if stream.lines().last().is_some_and(|event| event.contains(r#""Test":"#)) {
                writeln!(
                    File::options().append(true).open(path)?,
                    "{}",
                    json!({ "Action": "fail", "Package": self.packages[part].import_path })
                )?;
            }
            Ok::<_, std::io::Error>(())
        };
        Vec::from_iter(Some(scratch.join(OUTPUT)).filter(|path| end_package(path).is_ok()))
    }

    fn repro(&self, part: usize, config: &Config) -> String {
        let mut repro = self.with_knobs(Invocation::of(["go", "test", "-count=1"]), config, "-");
        repro.words.extend(config.changed(knob::RACE).map(|_| "-race".to_owned()));
        repro.words.extend(self.build_flags.iter().chain([&self.packages[part].import_path]).cloned());
        repro.line()
    }

    fn is_prebuilt(&self) -> bool {
        true
    }

    fn notes(&self) -> Vec<String> {
        match &self.race {
            Race::Failed(why) => vec![format!("The race detector is left out, because its build failed: {why}")],
            Race::Unwanted | Race::Built => Vec::new(),
        }
    }
}
