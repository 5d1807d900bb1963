//! Jest.

use std::path::{Path, PathBuf};

use super::arguments::Grammar;
use super::command::report_path;
use super::names::{as_path, by_scope, split};
use super::scripts::{NO_TITLE, is_in_script, whole_titles};
use super::{Abilities, Capture, Driver, Invocation, Plan, TestCommand, checks, strings};

/// Jest's seeds are signed numbers of 32 bits, so they stay below this.
const SEED_LIMIT: u64 = 1 << 31;

static GRAMMAR: Grammar = Grammar {
    switches: "ci json coverage collectCoverage verbose silent i runInBand u updateSnapshot forceExit colors randomize \
        detectOpenHandles passWithNoTests runTestsByPath findRelatedTests o onlyChanged f onlyFailures watch watchAll",
    valued: "t testNamePattern c config rootDir outputFile coverageDirectory cacheDirectory w maxWorkers seed \
        globalSetup globalTeardown testSequencer env testEnvironment",
    lists: "reporters projects selectProjects ignoreProjects roots testMatch testPathPatterns testPathPattern \
        testPathIgnorePatterns setupFiles setupFilesAfterEnv coverageReporters",
    unwanted: "b bail f onlyFailures only-failures watch watchAll",
    whole_run: "t testNamePattern test-name-pattern testPathPatterns testPathPattern runTestsByPath findRelatedTests \
        o onlyChanged changedSince lastCommit shard json outputFile reporters",
    parallel: "w maxWorkers max-workers",
    shuffling: "randomize seed",
    joins_values: false,
};

pub struct Jest;

impl Jest {
    fn runs(command: &TestCommand, plan: &Plan, extra: impl Fn(usize, &mut Invocation)) -> Vec<Invocation> {
        let kept = command.kept(plan);
        let with = |(number, selector): (usize, Vec<String>)| {
            let mut run = command.start(plan);
            run.add(kept.words());
            run.add(["--bail=0"]);
            if let Some(seed) = plan.shuffle {
                run.add(["--randomize".to_owned(), format!("--seed={}", seed % SEED_LIMIT)]);
            }
            run.add(plan.runs_one_at_a_time().then_some("--runInBand"));
            // A few tests cannot reach a threshold of coverage.
            run.add(plan.selects().then_some("--coverage=false"));
            extra(number, &mut run);
            run.add(selector);
            run.add(kept.rest.iter().filter(|_| !plan.selects()));
            run
        };
        command.selectors(plan).into_iter().enumerate().map(with).collect()
    }
}

impl Driver for Jest {
    fn usual_command(&self) -> &'static str {
        "npx jest"
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn abilities(&self) -> Abilities {
        Abilities { can_select: true, can_shuffle: true, skips_the_unselected: true, ..Abilities::default() }
    }

    fn can_select(&self, id: &str) -> bool {
        let (scope, name) = split(id);
        // jest-junit gives the titles in place of a file.
        is_in_script(id) || name.starts_with(scope)
    }

    fn selectors(&self, ids: &[&str]) -> Vec<Vec<String>> {
        if ids.is_empty() {
            return vec![strings(["-t", NO_TITLE])];
        }
        let selector = |(file, names): (&str, Vec<&str>)| {
            let mut words = strings(["-t", &whole_titles(&names)]);
            if !names.iter().all(|name| name.starts_with(file)) {
                words.extend(["--runTestsByPath".to_owned(), as_path(file)]);
            }
            words
        };
        by_scope(ids).into_iter().map(selector).collect()
    }

    fn plain(&self, command: &TestCommand, plan: &Plan) -> Vec<Invocation> {
        Self::runs(command, plan, |_, _| {})
    }

    fn reporting(&self, command: &TestCommand, plan: &Plan, folder: &Path) -> Vec<Invocation> {
        let kept = command.kept(plan);
        Self::runs(command, plan, |number, run| {
            let report = report_path(folder, number, "json");
            run.add(["--onlyFailures=false"]);
            run.error_log = (!plan.selects()).then(|| folder.join(checks::ERROR_LOG));
            // The reporters of a config file would overwrite the whole run's reports.
            run.add(plan.selects().then_some("--reporters=default"));
            run.add((!kept.has("json")).then_some("--json"));
            match (kept.has("json"), kept.has("outputFile")) {
                (_, true) => {}
                (true, false) => run.capture = Capture::verbatim(report),
                (false, false) => run.add([format!("--outputFile={}", report.display())]),
            }
        })
    }

    fn own_reports(&self, command: &TestCommand) -> Vec<PathBuf> {
        Vec::from_iter(command.arguments.value("outputFile").map(|file| command.here().join(file)))
    }
}
