//! `go test`.

mod binaries;
mod events;

use std::path::Path;

use anyhow::Result;

pub use self::binaries::{GoBinaries, GoRun};
pub use self::events::{Transcript, shows_cached_result};
use super::arguments::Grammar;
use super::command::report_path;
use super::names::{any_of, as_path, by_scope, is_source_file, name_pattern, split};
use super::{Abilities, Capture, Driver, Echo, Invocation, Order, Plan, Results, TestCommand, strings};
use crate::model::text::{GO_PACKAGE, split_ordinal};

/// Any count turns the result cache off.
const NO_CACHE: &str = "-count=1";

static GRAMMAR: Grammar = Grammar {
    switches: "a n x v race msan asan cover json short failfast fullpath trimpath work benchmem modcacherw buildvcs \
        linkshared artifacts",
    valued: "C run skip count tags timeout p parallel cpu shuffle coverprofile coverpkg covermode ldflags gcflags \
        asmflags mod modfile overlay exec toolexec vet o outputdir bench pgo",
    lists: "",
    unwanted: "failfast test.failfast",
    whole_run: "run test.run skip test.skip bench coverprofile cpuprofile memprofile trace",
    parallel: "p parallel",
    shuffling: "shuffle",
    joins_values: false,
};

/// Returns the pattern for `-run` that matches one test or subtest.
fn pattern(name: &str) -> String {
    let (name, _) = split_ordinal(name);
    any_of(&Vec::from_iter(name.split('/')), |level| format!("^{}$", name_pattern(level)), "/")
}

/// Leaves out each test that has a subtest among the ids, because its own pattern would run all its other subtests too.
fn without_parents<'a>(ids: &[&'a str]) -> Vec<&'a str> {
    let parents_of = |id: &'a str| {
        let start = id.len() - split(id).1.len();
        id.match_indices('/').filter(move |(at, _)| *at > start).map(move |(at, _)| &id[..at])
    };
    let parents: foldhash::HashSet<&str> = ids.iter().copied().flat_map(parents_of).collect();
    ids.iter().copied().filter(|id| !parents.contains(id)).collect()
}

/// The pattern for some tests of one package. A failure of the package itself takes all of them.
fn pattern_for(names: &[&str]) -> String {
    if names.contains(&GO_PACKAGE) { ".".to_owned() } else { any_of(names, pattern, "|") }
}

/// Turns Go's result cache off through the environment, because a script or a Makefile in a Go module may call `go
/// test`.
pub fn forbid_cache_within(run: &mut Invocation, here: &Path) {
    if !here.ancestors().any(|folder| folder.join("go.mod").exists() || folder.join("go.work").exists()) {
        return;
    }
    // The variable would hide what `go env -w` has saved.
    let saved = || Invocation::of(["go", "env", "GOFLAGS"]).output().ok();
    let flags = run.variable("GOFLAGS").or_else(saved).unwrap_or_default();
    if !flags.contains("-count=") {
        run.set("GOFLAGS", format!("{} {NO_CACHE}", flags.trim()).trim());
    }
}

pub struct Go;

impl Go {
    /// Returns the processes for a plan. Our flags come first, because Go hands everything after a flag that it does
    /// not know to the test binary.
    fn runs(&self, command: &TestCommand, plan: &Plan, extra: &[&str]) -> Vec<Invocation> {
        let mut kept = command.kept(plan);
        let mut start = command.start(plan);
        start.add(kept.value("C").map(|folder| format!("-C={folder}")));
        kept.remove("C");
        if !extra.is_empty() {
            kept.remove("json");
        }
        start.add(extra);
        start.add((!kept.has("count")).then_some(NO_CACHE));
        start.add(plan.shuffle.map(|seed| format!("-shuffle={seed}")));
        if plan.runs_one_at_a_time() {
            start.add(["-p=1", "-parallel=1"]);
        }
        start.add((plan.is_ordered() && plan.shuffle.is_none()).then_some("-shuffle=off"));

        let selectors = plan.ids().map_or(vec![Vec::new()], |ids| self.selectors(&without_parents(&ids)));
        let with = |selector: Vec<String>| {
            let mut run = start.clone();
            run.add(selector);
            run.add(kept.words().chain(&kept.rest));
            run
        };
        selectors.into_iter().map(with).collect()
    }
}

impl Driver for Go {
    fn usual_command(&self) -> &'static str {
        "go test"
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn abilities(&self) -> Abilities {
        Abilities { can_select: true, order: Order::BySeed, can_shuffle: true, ..Abilities::default() }
    }

    fn can_select(&self, id: &str) -> bool {
        let (package, name) = split(id);
        let is_test = ["Test", "Example", "Fuzz"].iter().any(|word| name.starts_with(word));
        package.is_empty() || is_test && !is_source_file(package)
    }

    fn selectors(&self, ids: &[&str]) -> Vec<Vec<String>> {
        if ids.is_empty() {
            return vec![strings(["-run", "^$", "./..."])];
        }
        let selector = |(package, names): (&str, Vec<&str>)| {
            strings(["-run", &pattern_for(&names), &as_path(if package.is_empty() { "./..." } else { package })])
        };
        by_scope(ids).into_iter().map(selector).collect()
    }

    fn plain(&self, command: &TestCommand, plan: &Plan) -> Vec<Invocation> {
        self.runs(command, plan, &[])
    }

    fn reporting(&self, command: &TestCommand, plan: &Plan, folder: &Path) -> Vec<Invocation> {
        let asked = &command.arguments;
        // Some versions of Go lay a benchmark's figures on a test that passed, whose output would be held back.
        let is_verbose = asked.has("v bench");
        let echo = if asked.has("json") { Echo::Verbatim } else { Echo::GoText { is_verbose } };
        let mut all = self.runs(command, plan, &["-json", "-failfast=false"]);
        for (number, run) in all.iter_mut().enumerate() {
            run.capture = Some(Capture { file: report_path(folder, number, "jsonl"), echo });
        }
        all
    }

    fn inspect(&self, _: &TestCommand, _: &Path, results: &mut Results) -> Result<()> {
        for report in &results.reports {
            results.gaps.extend(events::gaps(report)?);
            results.packages_with_late_output.extend(events::packages_with_late_output(report)?);
        }
        Ok(())
    }
}
