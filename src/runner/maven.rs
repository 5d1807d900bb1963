//! Maven, with Surefire and Failsafe.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::arguments::{Grammar, is_among};
use super::names::{any_of, is_source_file, split};
use super::text_if_written;
use super::{Abilities, Capture, Driver, Invocation, Plan, Results, TestCommand, strings};
use crate::model::text::printable;

const LOG: &str = "maven.log";
const TESTS_FAILED: &str = "There are test failures";
/// Goals that publish nothing, so that it is safe to reach them after a failed test.
const HARMLESS_GOALS: &str = "clean validate compile test-compile test package integration-test verify surefire:test";
/// These let a module pass that has none of the selected tests. Surefire 3 and 2 each have their own property for it.
const ALLOW_NO_MATCH: [&str; 2] = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"];
/// What Maven prints when tests were lost, and what that means.
const SIGNS_OF_LOSS: [(&str, &str); 7] = [
    ("terminated without properly saying goodbye", "a forked JVM crashed or exited"),
    ("There was an error in the forked process", "a forked JVM had an error outside any test"),
    ("There was a timeout in the fork", "a forked JVM timed out"),
    ("There was a timeout or other error in the fork", "a forked JVM timed out"),
    ("SurefireBooterForkException", "Surefire lost a forked JVM"),
    (".. SKIPPED", "Maven skipped a module after a failure"),
    ("banned from the build due to previous failures", "Maven skipped a module after a failure"),
];

static GRAMMAR: Grammar = Grammar {
    switches: "B batch-mode q quiet o offline e errors X debug U update-snapshots V show-version N non-recursive am \
        also-make amd also-make-dependents ntp nsu ff fail-fast fae fail-at-end fn fail-never C c",
    valued: "D define P activate-profiles T threads pl projects rf resume-from f file s settings t l gs global-settings \
        toolchains log-file",
    lists: "",
    unwanted: "ff fail-fast fae fail-at-end fn fail-never",
    whole_run: "",
    parallel: "T threads",
    shuffling: "",
    joins_values: true,
};

fn method(name: &str) -> &str {
    name.split(['(', '[', '{']).next().unwrap_or_default()
}

/// Returns the pattern for `-Dtest` that matches one test. Surefire cannot pick one set of parameters, and under JUnit
/// 4 they are part of the method's name.
fn filter(id: &str) -> String {
    let method = method(id).replacen("::", "#", 1);
    let method = if method.contains(['.', '#']) { method } else { format!("*#{method}") };
    match method.rsplit_once('#') {
        Some((_, name)) if id.contains('[') => format!("{method}+{name}[*]"),
        _ => method,
    }
}

fn class(id: &str) -> &str {
    split(id).0.rsplit('.').next().unwrap_or_default()
}

/// Whether the test's class has one of the names that Failsafe takes unless it is told otherwise.
fn is_integration_test(id: &str) -> bool {
    let class = class(id).split('$').next().unwrap_or_default();
    class.starts_with("IT") || class.ends_with("IT") || class.ends_with("ITCase")
}

/// The goal and the properties that run these tests, and publish nothing.
fn selection(ids: &[&str], command: &TestCommand) -> Vec<String> {
    let runs_failsafe = command.arguments.positionals().any(|goal| is_among("verify install deploy", goal));
    let (integration, unit): (Vec<&str>, _) = ids.iter().partition(|id| runs_failsafe && is_integration_test(id));
    if integration.is_empty() {
        return [strings(["test"]), Maven.selectors(&unit).concat()].concat();
    }
    let mut words = strings(["verify"]);
    words.extend(Maven.selectors(if unit.is_empty() { &["NoTest::none"] } else { &unit }).concat());
    words.push(format!("-Dit.test={}", any_of(&integration, filter, ",")));
    words.extend(strings(["-Dfailsafe.failIfNoSpecifiedTests=false", "-Dit.failIfNoSpecifiedTests=false"]));
    words
}

/// Says what a line of Maven's log shows to be missing from the run, if anything.
fn gap_in(line: &str) -> Option<String> {
    if let Some((_, meaning)) = SIGNS_OF_LOSS.iter().find(|(sign, _)| line.contains(sign)) {
        return Some((*meaning).to_owned());
    }
    let (_, goal) = line.split_once("[ERROR] Failed to execute goal ")?;
    let is_about_tests = goal.contains(TESTS_FAILED) || goal.contains("maven-surefire-plugin");
    (!is_about_tests).then(|| format!("Maven could not execute the goal {goal}"))
}

/// Lists the files of all modules, without their sources and classes.
fn project_files(command: &TestCommand) -> impl Iterator<Item = PathBuf> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !is_among("src classes test-classes node_modules", &name)
    };
    let project = command.here().join(command.arguments.value("f file").unwrap_or_default());
    let root = if project.is_file() { project.parent().unwrap_or(&project) } else { &project };
    WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted).flatten().map(DirEntry::into_path)
}

/// Whether a POM sets fail-fast in a plugin's configuration, where a number outranks every property.
fn forces_fail_fast(pom: &Path) -> Result<bool> {
    let text = text_if_written(pom)?;
    let mut values = text.split("<skipAfterFailureCount>").skip(1);
    Ok(values.any(|value| value.trim_start().starts_with(|c| ('1'..='9').contains(&c))))
}

pub struct Maven;

impl Driver for Maven {
    fn usual_command(&self) -> &'static str {
        "mvn test"
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn abilities(&self) -> Abilities {
        Abilities { can_select: true, can_shuffle: true, ..Abilities::default() }
    }

    fn can_select(&self, id: &str) -> bool {
        let (scope, name) = split(id);
        let is_class = !is_source_file(scope) && !scope.contains('/') && class(id).starts_with(char::is_uppercase);
        scope.is_empty() || is_class && method(name).chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
    }

    fn selectors(&self, ids: &[&str]) -> Vec<Vec<String>> {
        if ids.is_empty() {
            return vec![strings(["-DskipTests"])];
        }
        vec![[vec![format!("-Dtest={}", any_of(ids, filter, ","))], strings(ALLOW_NO_MATCH)].concat()]
    }

    fn plain(&self, command: &TestCommand, plan: &Plan) -> Vec<Invocation> {
        let mut kept = command.kept(plan);
        let is_filter = |value: &String| value.starts_with("test=") || value.starts_with("it.test=");
        kept.list.retain(|argument| {
            !(plan.selects() && argument.is("D define") && argument.value.as_ref().is_some_and(is_filter))
        });
        let mut run = command.start(plan);
        run.add(kept.words());
        if let Some(ids) = plan.ids() {
            run.add(selection(&ids, command));
        }
        if let Some(seed) = plan.shuffle {
            run.add(["-Dsurefire.runOrder=random", &format!("-Dsurefire.runOrder.random.seed={seed}")]);
        }
        if plan.runs_one_at_a_time() {
            run.add(["-DforkCount=1", "-Djunit.jupiter.execution.parallel.enabled=false"]);
        }
        vec![run]
    }

    fn reporting(&self, command: &TestCommand, plan: &Plan, folder: &Path) -> Vec<Invocation> {
        let mut all = self.plain(command, plan);
        let is_harmless = plan.selects() || command.arguments.positionals().all(|goal| is_among(HARMLESS_GOALS, goal));
        for run in &mut all {
            run.add(["--fail-at-end", "-Dsurefire.skipAfterFailureCount=0", "-Dfailsafe.skipAfterFailureCount=0"]);
            run.add(["-Dmaven.build.cache.enabled=false"]);
            // Otherwise a failed test stops the modules that depend on its own.
            run.add(is_harmless.then_some("-Dmaven.test.failure.ignore=true"));
            // Only the summary shows a skipped module.
            run.words.retain(|word| is_harmless || !is_among("-q --quiet", word));
            run.capture = Capture::verbatim(folder.join(LOG));
        }
        all
    }

    fn own_reports(&self, command: &TestCommand) -> Vec<PathBuf> {
        let is_report = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
            name.starts_with("TEST-")
                && name.ends_with(".xml")
                && is_among("surefire-reports failsafe-reports", &folder)
        };
        project_files(command).filter(is_report).collect()
    }

    fn inspect(&self, command: &TestCommand, folder: &Path, results: &mut Results) -> Result<()> {
        let own_log = command.arguments.value("l log-file").map(|file| command.here().join(file));
        let log = printable(&text_if_written(&own_log.unwrap_or_else(|| folder.join(LOG)))?);
        results.gaps.extend(indexmap::IndexSet::<_>::from_iter(log.lines().filter_map(gap_in)));
        if log.contains(TESTS_FAILED) {
            let advice = "set the property surefire.skipAfterFailureCount instead";
            for pom in project_files(command).filter(|path| path.ends_with("pom.xml")) {
                if forces_fail_fast(&pom)? {
                    let pom = pom.display();
                    results
                        .gaps
                        .push(format!("{pom} skips the tests after a failure, and no flag can undo that; {advice}"));
                }
            }
        }
        Ok(())
    }
}
