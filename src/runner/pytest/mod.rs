//! pytest. A plugin of our own, loaded for one run, follows the plan and writes the report.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;

use super::arguments::Grammar;
use super::command::report_path;
use super::names::{as_path, is_masked, name_pattern, split};
use super::{Abilities, Driver, Invocation, Order, Plan, Results, RunnerExit, TestCommand, checks, strings};
use crate::ingest::pytest_id;
use crate::model::imported_file;
use crate::model::text::{count, split_ordinal};

const PLUGIN: &str = include_str!("plugin.py");
const PLUGIN_NAME: &str = "flakedesk_plugin";
const PLUGIN_FOLDER: &str = ".plugin";
/// The file in which the plugin lists the tests that were collected, and those that have no result.
const ROLL: &str = ".roll";
/// A message names at most this many of the tests that have no result.
const MOST_NAMED: usize = 3;
/// The options of pytest-randomly, which shuffles unless it is told not to, and of pytest-random-order.
const SEED_OPTIONS: [&str; 2] = ["--randomly-seed", "--random-order-seed"];

static GRAMMAR: Grammar = Grammar {
    switches: "x exitfirst q qq v vv vvv s l verbose quiet showlocals lf last-failed ff failed-first nf new-first \
        sw stepwise strict-markers strict-config disable-warnings doctest-modules pyargs random-order",
    valued: "k m p c o n r W rootdir confcutdir basetemp ignore ignore-glob deselect junitxml junit-xml report-log \
        config-file override-ini log-file html cov-config",
    lists: "",
    unwanted: "x exitfirst maxfail lf last-failed ff failed-first nf new-first sw stepwise testmon",
    whole_run: "k m deselect pyargs splits group junitxml junit-xml report-log html cov cov-report cov-fail-under",
    parallel: "n numprocesses dist",
    shuffling: "randomly-seed random-order random-order-seed",
    joins_values: true,
};

/// The installed plugins that change how tests are run.
#[derive(Clone, Copy, Debug, Default)]
pub struct PytestPlugins {
    seed_option: Option<&'static str>,
    pub has_workers: bool,
}

impl PytestPlugins {
    pub fn probe(command: &TestCommand) -> Result<Self> {
        let help = command.help()?;
        let seed_option = SEED_OPTIONS.into_iter().find(|option| help.contains(option));
        Ok(Self { seed_option, has_workers: help.contains("--numprocesses") })
    }

    /// Without such a plugin a shuffle is our own, and a repro has to give the order test by test.
    pub fn can_repeat_shuffle(self) -> bool {
        self.seed_option.is_some()
    }

    fn has_randomly(self) -> bool {
        self.seed_option == Some(SEED_OPTIONS[0])
    }

    /// Returns the options for a seed's order, or else the written one, and for this many workers.
    pub fn options(self, seed: Option<u64>, workers: &str) -> Vec<String> {
        let mut options = match self.seed_option.zip(seed) {
            Some((option, seed)) => vec![format!("{option}={seed}")],
            None if self.has_randomly() => strings(["-p", "no:randomly"]),
            None => Vec::new(),
        };
        options.extend(self.has_workers.then(|| format!("-n{workers}")));
        options
    }
}

/// Returns the argument that selects a test. pytest has no wildcards, so where a parameter was masked, the function is
/// selected with all its parameters.
fn node(id: &str) -> &str {
    let (node, _) = split_ordinal(imported_file(id).unwrap_or(id));
    node.split_once('[').filter(|_| is_masked(node)).map_or(node, |(function, _)| function)
}

/// Writes the plan as the JSON that the plugin reads.
fn plan_file(plan: &Plan, folder: &Path) -> String {
    let tests = plan.ids().map(|ids| Vec::from_iter(ids.iter().map(|id| split_ordinal(id).0)));
    let nodes = || tests.iter().flatten();
    let files = IndexSet::<_>::from_iter(nodes().map(|id| id.split("::").next().unwrap_or(id)));
    let masked = nodes().enumerate().filter(|(_, id)| is_masked(id)).map(|(place, id)| (name_pattern(id), place));
    json!({
        "tests": tests,
        "files": files,
        "masked": Vec::from_iter(masked),
        "is_ordered": plan.is_ordered(),
        "is_serial": plan.runs_one_at_a_time(),
        "seed": plan.shuffle,
        "report": report_path(folder, 0, "jsonl").display().to_string(),
        "checks": folder.join(checks::NOTED).display().to_string(),
        "roll": folder.join(ROLL).display().to_string(),
    })
    .to_string()
}

#[derive(Deserialize)]
struct Roll {
    collected: Vec<String>,
    unfinished: Vec<String>,
}

pub struct Pytest;

impl Driver for Pytest {
    fn usual_command(&self) -> &'static str {
        "pytest"
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            can_select: true,
            order: Order::Given,
            can_shuffle: true,
            lists_collected: true,
            skips_the_unselected: false,
        }
    }

    fn can_select(&self, id: &str) -> bool {
        split(id).0.ends_with(".py")
    }

    fn selectors(&self, ids: &[&str]) -> Vec<Vec<String>> {
        if ids.is_empty() {
            return vec![strings(["-k", "none and not none"])];
        }
        vec![Vec::from_iter(IndexSet::<_>::from_iter(ids.iter().map(|id| as_path(node(id)))))]
    }

    fn plain(&self, command: &TestCommand, plan: &Plan) -> Vec<Invocation> {
        let mut run = command.start(plan);
        let kept = command.kept(plan);
        run.add(kept.words());
        if plan.selects() || plan.shuffle.is_some() || plan.is_serial {
            let plugins = PytestPlugins::probe(command).unwrap_or_default();
            // Only pytest-randomly can take a seed and still keep a given order.
            let seed = plan.shuffle.filter(|_| !plan.is_ordered() || plugins.has_randomly());
            run.add(plugins.seed_option.zip(seed).map(|(option, seed)| format!("{option}={seed}")));
            let keeps_order = plan.is_ordered() || plan.selects() && plan.shuffle.is_none();
            run.add((keeps_order && plugins.has_randomly()).then_some("--randomly-dont-reorganize"));
            run.add((plan.runs_one_at_a_time() && plugins.has_workers).then_some("-n0"));
        }
        // With fail-fast in a config file, another failure could hide the one that is wanted.
        run.add(plan.ids().is_none_or(|ids| ids.len() > 1).then_some("--maxfail=0"));
        match plan.ids() {
            Some(ids) => {
                // A file that is only to be imported is selected whole, and then loses all of its tests.
                run.add(ids.iter().filter_map(|id| imported_file(id)).map(|file| format!("--deselect={file}::")));
                run.add(command.selectors(plan).concat());
            }
            None => run.add(&kept.rest),
        }
        vec![run]
    }

    /// The arguments stay as they are, because they decide pytest's root folder, and with it the ids.
    fn reporting(&self, command: &TestCommand, plan: &Plan, folder: &Path) -> Vec<Invocation> {
        let mut run = command.start(plan);
        run.add(["-p", PLUGIN_NAME]);
        run.add(command.arguments.words().chain(&command.arguments.rest));

        if plan.selects() {
            // Under `coverage run`, a few tests would overwrite the whole run's data.
            run.set("COVERAGE_FILE", folder.join(".coverage").display());
        }

        let plugin_folder = folder.join(PLUGIN_FOLDER);
        run.files.push((plugin_folder.join(format!("{PLUGIN_NAME}.py")), PLUGIN.to_owned()));
        run.files.push((plugin_folder.join("plan.json"), plan_file(plan, folder)));
        let mut paths: Vec<PathBuf> = run.variable("PYTHONPATH").iter().flat_map(std::env::split_paths).collect();
        paths.push(plugin_folder);
        run.set("PYTHONPATH", std::env::join_paths(paths).unwrap_or_default().display());
        vec![run]
    }

    fn inspect(&self, _: &TestCommand, folder: &Path, results: &mut Results) -> Result<()> {
        let Ok(bytes) = std::fs::read(folder.join(ROLL)) else { return Ok(()) };
        let roll: Roll = serde_json::from_slice(&bytes).context("pytest's list of collected tests is cut short")?;
        results.collected = Some(roll.collected.iter().map(|node| pytest_id(node).0).collect());
        if !roll.unfinished.is_empty() {
            let named = roll.unfinished[..roll.unfinished.len().min(MOST_NAMED)].join(", ");
            let more = if roll.unfinished.len() > MOST_NAMED { " and more" } else { "" };
            let tests = count(roll.unfinished.len(), "collected test");
            results.gaps.push(format!("pytest gave no result for {tests}: {named}{more}"));
        }
        Ok(())
    }

    fn read_exit(&self, code: i32) -> RunnerExit {
        match code {
            2 => RunnerExit::Broken("pytest was interrupted, or could not collect the tests".to_owned()),
            3 => RunnerExit::Broken("pytest had an internal error".to_owned()),
            4 => RunnerExit::Broken("pytest refused its arguments or its configuration".to_owned()),
            5 => RunnerExit::NoTests,
            _ => RunnerExit::usual(code),
        }
    }
}
