//! cargo-nextest. Only its config file can ask for a report, so it gets a copy of the project's with that added.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::arguments::Grammar;
use super::command::report_path;
use super::names::{any_of, escape, escape_each, is_source_file, split};
use super::{Abilities, Driver, Invocation, Plan, RunnerExit, TestCommand, strings};

const CONFIG: &str = ".config/nextest.toml";
const DEFAULT_PROFILE: &str = "default";
const DEFAULT_STORE: &str = "target/nextest";
const IS_LIBRARY: &str = "(kind(lib) | kind(proc-macro))";

static GRAMMAR: Grammar = Grammar {
    switches: "workspace all lib bins examples tests benches all-targets all-features r release frozen locked offline \
        v verbose fail-fast ff nff ignore-default-filter hide-progress-bar cargo-quiet cargo-verbose nocapture",
    valued: "p package exclude bin example test bench F features E filterset P profile j test-threads jobs \
        cargo-profile target target-dir manifest-path config config-file archive-file workspace-remap extract-to",
    lists: "",
    unwanted: "fail-fast ff no-fail-fast nff max-fail R rerun",
    whole_run: "E filterset filter-expr partition",
    parallel: "j test-threads jobs",
    shuffling: "",
    joins_values: true,
};

/// Returns the filterset for one test. Its id starts with a package and perhaps a target, and ends with the test's
/// path.
fn filter(id: &str) -> String {
    let exactly = |text| escape_each(text, "\\/),");
    let regex = |text| escape(text).replace('/', "\\/");
    let Some((package, rest)) = id.split_once("::") else { return format!("test(/(^|::){}$/)", regex(id)) };
    let in_library = format!("{IS_LIBRARY} & test(={})", exactly(rest));
    match rest.split_once("::") {
        None => format!("(package(={}) & {in_library})", exactly(package)),
        // The second part may be a module or a target, and nextest refuses a binary's id that does not exist.
        Some((target, name)) => format!(
            "(binary_id(/^{}(::{})?$/) & ({in_library} | not {IS_LIBRARY} & test(={})))",
            regex(package),
            regex(target),
            exactly(name)
        ),
    }
}

struct Config {
    root: PathBuf,
    /// This is `None` if the file cannot be read, which nextest is left to explain.
    table: Option<Table>,
    profile: String,
}

impl Config {
    fn of(command: &TestCommand) -> Self {
        let arguments = &command.arguments;
        let here = command.here();
        let start = here.join(arguments.value("manifest-path workspace-remap").unwrap_or_default());
        let read = |path: PathBuf| std::fs::read_to_string(path).ok()?.parse::<Table>().ok();
        let manifests = || start.ancestors().filter_map(|folder| Some((folder, read(folder.join("Cargo.toml"))?)));
        let root = manifests().find(|(_, manifest)| manifest.contains_key("workspace")).or(manifests().next());
        let root = root.map_or(here.clone(), |(folder, _)| folder.to_owned());
        let table = match arguments.value("config-file") {
            Some(file) => read(here.join(file)),
            None if root.join(CONFIG).exists() => read(root.join(CONFIG)),
            None => Some(Table::new()),
        };
        let profile = arguments.value("P profile").map(String::from);
        let profile = profile.or(command.start(&Plan::default()).variable("NEXTEST_PROFILE"));
        Self { root, table, profile: profile.unwrap_or(DEFAULT_PROFILE.to_owned()) }
    }

    fn text(&self, keys: &[&str]) -> Option<&str> {
        let (first, rest) = keys.split_first()?;
        rest.iter().try_fold(self.table.as_ref()?.get(*first)?, |value, key| value.get(key))?.as_str()
    }

    fn own_report(&self) -> Option<PathBuf> {
        let parent = self.text(&["profile", &self.profile, "inherits"]).unwrap_or(DEFAULT_PROFILE);
        let profiles = [&self.profile, parent, DEFAULT_PROFILE];
        let file = profiles.into_iter().find_map(|profile| self.text(&["profile", profile, "junit", "path"]))?;
        let store = self.text(&["store", "dir"]).unwrap_or(DEFAULT_STORE);
        Some(self.root.join(store).join(&self.profile).join(file))
    }

    /// Returns the text of a config file that is the same, but writes its JUnit report to this path.
    fn writing_to(self, report: &Path) -> Option<String> {
        let mut whole = self.table?;
        let mut table = &mut whole;
        for key in ["profile", &self.profile, "junit"] {
            table = table.entry(key).or_insert(Value::Table(Table::new())).as_table_mut()?;
        }
        table.insert("path".to_owned(), report.display().to_string().into());
        Some(whole.to_string())
    }
}

fn invocation(command: &TestCommand, plan: &Plan, config: Option<&Path>) -> Invocation {
    let mut kept = command.kept(plan);
    let mut run = command.start(plan);
    if let Some(config) = config {
        kept.remove("config-file");
        run.add([format!("--config-file={}", config.display())]);
    }
    run.add(kept.words());
    run.add(["--no-fail-fast"]);
    run.add(plan.runs_one_at_a_time().then_some("--test-threads=1"));
    if let Some(ids) = plan.ids() {
        run.add(Nextest.selectors(&ids).concat());
        kept.rest.retain(|word| ["--", "--ignored", "--include-ignored", "--nocapture"].contains(&word.as_str()));
    }
    run.add(&kept.rest);
    run
}

pub struct Nextest;

impl Driver for Nextest {
    fn usual_command(&self) -> &'static str {
        "cargo nextest run"
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    /// Each test has a process of its own, so no order matters.
    fn abilities(&self) -> Abilities {
        Abilities { can_select: true, ..Abilities::default() }
    }

    fn can_select(&self, id: &str) -> bool {
        let (package, _) = split(id);
        !is_source_file(package) && !package.contains(['.', '/'])
    }

    fn selectors(&self, ids: &[&str]) -> Vec<Vec<String>> {
        if ids.is_empty() {
            return vec![strings(["-E", "none()", "--no-tests=pass"])];
        }
        vec![strings(["-E", &any_of(ids, filter, " | ")])]
    }

    fn plain(&self, command: &TestCommand, plan: &Plan) -> Vec<Invocation> {
        vec![invocation(command, plan, None)]
    }

    fn reporting(&self, command: &TestCommand, plan: &Plan, folder: &Path) -> Vec<Invocation> {
        let config = Config::of(command);
        let keeps_own_report = !plan.selects() && config.own_report().is_some();
        let Some(text) = config.writing_to(&report_path(folder, 0, "xml")).filter(|_| !keeps_own_report) else {
            return self.plain(command, plan);
        };
        let copy = folder.join(".nextest.toml");
        let mut run = invocation(command, plan, Some(&copy));
        run.files.push((copy, text));
        vec![run]
    }

    fn own_reports(&self, command: &TestCommand) -> Vec<PathBuf> {
        Vec::from_iter(Config::of(command).own_report())
    }

    fn read_exit(&self, code: i32) -> RunnerExit {
        match code {
            0 => RunnerExit::Passed,
            4 => RunnerExit::NoTests,
            100 => RunnerExit::TestsFailed,
            101 => RunnerExit::Broken("the tests do not build".to_owned()),
            104 => RunnerExit::Broken("nextest could not list the tests".to_owned()),
            105 => RunnerExit::Broken("a setup script failed".to_owned()),
            _ => RunnerExit::Broken(format!("nextest exited with the code {code}")),
        }
    }
}
