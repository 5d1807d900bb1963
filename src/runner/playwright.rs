//! Playwright Test.

use std::path::{Path, PathBuf};

use super::arguments::{Arguments, Grammar};
use super::command::report_path;
use super::names::{any_of, by_scope, escape};
use super::scripts::{NO_TITLE, is_in_script, title_pattern};
use super::{Abilities, Driver, Invocation, Plan, TestCommand, strings};

const REPORT_VARIABLE: &str = "PLAYWRIGHT_JSON_OUTPUT_FILE";
const OLDER_REPORT_VARIABLE: &str = "PLAYWRIGHT_JSON_OUTPUT_NAME";

static GRAMMAR: Grammar = Grammar {
    switches: "x headed quiet forbid-only fully-parallel fail-on-flaky-tests pass-with-no-tests last-failed \
        ignore-snapshots",
    valued: "c config g grep G grep-invert j workers reporter add-reporter output tsconfig test-list test-list-invert",
    lists: "project",
    unwanted: "x max-failures last-failed",
    whole_run: "g grep G grep-invert shard only-changed test-list test-list-invert reporter add-reporter output",
    parallel: "j workers",
    shuffling: "shuffle",
    joins_values: true,
};

/// Returns the pattern for some tests of one file. Playwright matches it against the project, the file, the titles and
/// the tags, with spaces between.
fn file_pattern(file: &str, names: &[&str]) -> String {
    let titles = any_of(names, |name| title_pattern(name, " › ", r"(?: ›| @\S+)* "), "|");
    let file = if file.is_empty() { String::new() } else { format!("{} ", escape(file)) };
    format!(r"(?:^| ){file}\s*(?:{titles})\s*(?: @\S+)*$")
}

fn own_json(command: &TestCommand) -> Option<PathBuf> {
    let start = command.start(&Plan::default());
    let file = start.variable(REPORT_VARIABLE).or(start.variable(OLDER_REPORT_VARIABLE))?;
    Some(command.here().join(file))
}

/// Whether the installed version has an option, because older ones lack some.
fn offers(command: &TestCommand, option: &str) -> bool {
    command.help().is_ok_and(|help| help.contains(option))
}

/// One invocation is enough for any selection, so its servers start once.
fn invocation(command: &TestCommand, plan: &Plan, kept: &Arguments) -> Invocation {
    let mut run = command.start(plan);
    run.add(kept.words());
    run.add(["--max-failures=0"]);
    run.add(plan.shuffle.filter(|_| offers(command, "--shuffle")).map(|seed| format!("--shuffle={seed}")));
    run.add(plan.runs_one_at_a_time().then_some("--workers=1"));
    if let Some(ids) = plan.ids() {
        let patterns = Vec::from_iter(by_scope(&ids).iter().map(|(file, names)| file_pattern(file, names)));
        run.add(["--grep".to_owned(), format!("/{}/", patterns.join("|"))]);
    }
    run.add(kept.rest.iter().skip(1).filter(|_| !plan.selects()));
    run
}

pub struct Playwright;

impl Driver for Playwright {
    fn usual_command(&self) -> &'static str {
        "npx playwright test"
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn abilities(&self) -> Abilities {
        Abilities { can_select: true, can_shuffle: true, ..Abilities::default() }
    }

    fn can_select(&self, id: &str) -> bool {
        is_in_script(id)
    }

    fn selectors(&self, ids: &[&str]) -> Vec<Vec<String>> {
        if ids.is_empty() {
            return vec![strings(["--grep", NO_TITLE, "--pass-with-no-tests"])];
        }
        by_scope(ids)
            .iter()
            .map(|(file, names)| strings(["--grep", &format!("/{}/", file_pattern(file, names))]))
            .collect()
    }

    fn plain(&self, command: &TestCommand, plan: &Plan) -> Vec<Invocation> {
        vec![invocation(command, plan, &command.kept(plan))]
    }

    fn reporting(&self, command: &TestCommand, plan: &Plan, folder: &Path) -> Vec<Invocation> {
        let mut kept = command.kept(plan);
        let reporters = match kept.value("reporter") {
            Some(theirs) if theirs.split(',').any(|name| name == "json") => format!("--reporter={theirs}"),
            Some(theirs) => format!("--reporter={theirs},json"),
            None if !plan.selects() && offers(command, "--add-reporter") => {
                let theirs = kept.value("add-reporter").map(|theirs| format!("{theirs},")).unwrap_or_default();
                kept.remove("add-reporter");
                format!("--add-reporter={theirs}json")
            }
            None => "--reporter=list,json".to_owned(),
        };
        kept.remove("reporter");
        let mut run = invocation(command, plan, &kept);
        run.add([reporters]);
        // Playwright empties its output folder, which holds the traces of the whole run.
        run.add(plan.selects().then(|| format!("--output={}", folder.join("artifacts").display())));
        let their_report = own_json(command).filter(|_| !plan.selects());
        run.set(REPORT_VARIABLE, their_report.unwrap_or_else(|| report_path(folder, 0, "json")).display());
        vec![run]
    }

    fn own_reports(&self, command: &TestCommand) -> Vec<PathBuf> {
        Vec::from_iter(own_json(command))
    }
}
