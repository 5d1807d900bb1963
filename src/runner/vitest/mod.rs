//! Vitest.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arguments::{Arguments, Grammar};
use super::command::report_path;
use super::names::{as_path, by_scope};
use super::scripts::{NO_TITLE, is_in_script, whole_titles};
use super::{Abilities, Driver, Invocation, Plan, Results, TestCommand, checks, strings};

const REPORTER: &str = include_str!("reporter.mjs");
const REPORTER_FILE: &str = ".reporter.mjs";
/// Names the file to which our reporter copies what Vitest prints to standard error after the tests.
const STDERR_VARIABLE: &str = "FLAKEDESK_VITEST_STDERR";
const ERRORS_VARIABLE: &str = "FLAKEDESK_VITEST_ERRORS";
const ERRORS_FILE: &str = ".errors";

static GRAMMAR: Grammar = Grammar {
    switches: "run w watch coverage globals dom isolate passWithNoTests allowOnly typecheck fileParallelism \
        lastFailed sinceLastRun hideSkippedTests logHeapUsage sequence.shuffle",
    valued: "t testNamePattern c config r root dir reporter outputFile outputFile.json outputFile.junit p project \
        exclude mode pool environment",
    lists: "",
    unwanted: "bail w watch lastFailed sinceLastRun",
    whole_run: "t testNamePattern shard changed tagsFilter reporter outputFile outputFile.json outputFile.junit",
    parallel: "maxWorkers fileParallelism no-file-parallelism maxConcurrency",
    shuffling: "sequence.shuffle sequence.shuffle.tests sequence.shuffle.files sequence.seed",
    joins_values: false,
};

/// Where the command itself has the JSON report written.
fn own_json(arguments: &Arguments) -> Option<&str> {
    let file = arguments.value("outputFile.json").or(arguments.value("outputFile"));
    file.filter(|_| arguments.values("reporter").contains(&"json"))
}

pub struct Vitest;

impl Vitest {
    fn runs(
        command: &TestCommand,
        plan: &Plan,
        mut kept: Arguments,
        extra: impl Fn(usize, &mut Invocation),
    ) -> Vec<Invocation> {
        kept.remove("run");
        // A few tests cannot reach a threshold of coverage.
        let is_coverage = |name: &String| name.split('.').next() == Some("coverage");
        kept.list.retain(|argument| !(plan.selects() && argument.name.as_ref().is_some_and(is_coverage)));
        let with = |(number, selector): (usize, Vec<String>)| {
            let mut run = command.start(plan);
            run.add(kept.words());
            run.add(["--run", "--bail=0"]);
            if let Some(seed) = plan.shuffle {
                run.add(["--sequence.shuffle.tests", "--sequence.shuffle.files", &format!("--sequence.seed={seed}")]);
            }
            if plan.runs_one_at_a_time() {
                run.add(["--no-file-parallelism", "--maxConcurrency=1"]);
            }
            run.add(plan.selects().then_some("--coverage.enabled=false"));
            extra(number, &mut run);
            run.add(selector);
            run.add(&kept.rest);
            run
        };
        command.selectors(plan).into_iter().enumerate().map(with).collect()
    }
}

impl Driver for Vitest {
    fn usual_command(&self) -> &'static str {
        "npx vitest run"
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn abilities(&self) -> Abilities {
        Abilities { can_select: true, can_shuffle: true, skips_the_unselected: true, ..Abilities::default() }
    }

    fn can_select(&self, id: &str) -> bool {
        is_in_script(id)
    }

    fn selectors(&self, ids: &[&str]) -> Vec<Vec<String>> {
        if ids.is_empty() {
            return vec![strings(["-t", NO_TITLE])];
        }
        let selector = |(file, names): (&str, Vec<&str>)| {
            let mut words = strings(["-t", &whole_titles(&names)]);
            words.extend((!file.is_empty()).then(|| as_path(file)));
            words
        };
        by_scope(ids).into_iter().map(selector).collect()
    }

    fn plain(&self, command: &TestCommand, plan: &Plan) -> Vec<Invocation> {
        Self::runs(command, plan, command.kept(plan), |_, _| {})
    }

    fn reporting(&self, command: &TestCommand, plan: &Plan, folder: &Path) -> Vec<Invocation> {
        let asked = command.kept(plan);
        let reporters = asked.values("reporter");
        let has_own_json = own_json(&asked).is_some();
        let mut kept = asked.clone();
        if !has_own_json {
            kept.remove("outputFile outputFile.json");
        }
        Self::runs(command, plan, kept, |number, run| {
            run.add(reporters.is_empty().then_some("--reporter=default"));
            run.add((!reporters.contains(&"json")).then_some("--reporter=json"));
            if !has_own_json {
                // One file for all reporters cannot stand beside a file for ours.
                if let Some(file) = asked.value("outputFile") {
                    run.add(reporters.iter().map(|reporter| format!("--outputFile.{reporter}={file}")));
                }
                run.add([format!("--outputFile.json={}", report_path(folder, number, "json").display())]);
            }
            let reporter = folder.join(REPORTER_FILE);
            run.add([format!("--reporter={}", reporter.display())]);
            run.files.push((reporter, REPORTER.to_owned()));
            run.set(STDERR_VARIABLE, folder.join(checks::ERROR_LOG).display());
            run.set(ERRORS_VARIABLE, folder.join(ERRORS_FILE).display());
        })
    }

    fn own_reports(&self, command: &TestCommand) -> Vec<PathBuf> {
        let root = command.here().join(command.arguments.value("r root").unwrap_or_default());
        Vec::from_iter(own_json(&command.arguments).map(|file| root.join(file)))
    }

    fn inspect(&self, _: &TestCommand, folder: &Path, results: &mut Results) -> Result<()> {
        let errors = super::text_if_written(&folder.join(ERRORS_FILE))?;
        results.gaps.extend(errors.lines().map(|error| format!("Vitest caught an error outside any test: {error}")));
        Ok(())
    }
}
