//! The user's test command, with the runner that it starts, if that is a known one.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use super::arguments::Arguments;
use super::names::from_folder;
use super::wrappers::{Found, find_runner};
use super::{
    Abilities, Driver, Invocation, Plan, Results, RunnerExit, SavedReports, checks, go, other, scripts, strings,
    watched,
};
use crate::model::Runner;

/// Each report that a runner writes for us has a name that starts with this.
const REPORT_PREFIX: &str = "results-";

/// Where the invocation with this number writes its report.
pub(super) fn report_path(folder: &Path, number: usize, extension: &str) -> PathBuf {
    folder.join(format!("{REPORT_PREFIX}{:04}.{extension}", number + 1))
}

#[derive(Clone, Debug)]
pub struct TestCommand {
    runner: Option<Runner>,
    /// The wrappers and the runner's own name. For any other command, this is the whole command.
    launcher: Invocation,
    pub(super) arguments: Arguments,
    /// The file or folder that it always writes to, if it cannot be told where.
    fixed_report: Option<PathBuf>,
    /// The package's script that would follow it if it succeeded, such as `posttest`.
    later_script: Option<String>,
    help: OnceLock<Result<String, String>>,
}

impl TestCommand {
    pub fn recognise(words: &[String], fixed_report: Option<PathBuf>) -> Result<Self> {
        ensure!(!words.is_empty(), "a suite needs a `command`, such as [\"npm\", \"test\"]");
        let found = find_runner(words).or_else(|| scripts::behind_package_script(words));
        let command = found.map_or_else(|| Self::other(words), Self::known);
        Ok(Self { fixed_report, later_script: scripts::script_after(words), ..command })
    }

    /// What a repro uses when the user gave no command.
    pub fn default_for(runner: Runner) -> Self {
        Self::usual(runner, &[])
    }

    /// The runner's usual command, with these arguments.
    pub fn usual(runner: Runner, arguments: &[String]) -> Self {
        let words = [strings(runner.command().split(' ')), arguments.to_vec()].concat();
        find_runner(&words).map_or_else(|| Self::other(&words), Self::known)
    }

    fn other(words: &[String]) -> Self {
        let launcher = Invocation::of(words);
        Self {
            runner: None,
            launcher,
            arguments: Arguments::default(),
            fixed_report: None,
            later_script: None,
            help: OnceLock::new(),
        }
    }

    fn known(Found { runner, launcher, variables, arguments }: Found) -> Self {
        let mut command = Self::other(&launcher);
        command.runner = Some(runner);
        command.launcher.variables = variables;
        command.arguments = Arguments::parse(&arguments, runner.driver().grammar());
        command
    }

    /// The same command, started in another folder, such as a second worktree.
    pub fn within(mut self, folder: &Path) -> Self {
        self.launcher.folder = Some(folder.to_owned());
        self
    }

    pub fn runner(&self) -> Option<Runner> {
        self.runner
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        self.runner.map(Runner::driver)
    }

    pub fn abilities(&self) -> Abilities {
        self.driver().map(Driver::abilities).unwrap_or_default()
    }

    /// Returns the processes for a plan, which are to be run straight away, one after another. `folder` is theirs
    /// alone. A command that cannot select runs all its tests.
    /// Fail-fast and result caches are always off, also where a config file turns them on.
    pub fn invocations(&self, plan: &Plan, folder: &Path) -> Vec<Invocation> {
        let folder = &std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let mut all = match self.driver() {
            Some(_) if plan.ids().is_some_and(|ids| ids.is_empty()) => Vec::new(),
            Some(driver) => driver.reporting(self, plan, folder),
            None => {
                let mut run = self.start_other(plan);
                run.capture = other::capture(&run, folder).filter(|_| self.fixed_report.is_none());
                run.error_log = Some(folder.join(checks::ERROR_LOG));
                other::forbid_fail_fast(&mut run);
                super::observers::add(&mut run, folder);
                vec![run]
            }
        };
        for run in &mut all {
            other::write_to(&folder.join(other::REPORT).display().to_string(), run);
        }
        if let Some(first) = all.first_mut() {
            first.files.push(watched::note(&self.watched_reports(), folder));
        }
        all
    }

    fn start_other(&self, plan: &Plan) -> Invocation {
        let mut run = self.start(plan);
        go::forbid_cache_within(&mut run, &self.here());
        run
    }

    /// The reports in places that the command chooses, and not we.
    fn watched_reports(&self) -> Vec<PathBuf> {
        match &self.fixed_report {
            Some(fixed) => watched::files_at(&self.launcher.folder.clone().unwrap_or_default().join(fixed)),
            None => self.driver().map(|driver| driver.own_reports(self)).unwrap_or_default(),
        }
    }

    /// Copies the reports of a whole run that a selection would overwrite, as Maven's does. `folder` keeps the copies.
    pub fn save_reports(&self, folder: &Path) -> Result<SavedReports> {
        SavedReports::copy(self.watched_reports(), folder).context("cannot keep a copy of the runner's reports")
    }

    /// Collects what the ended invocations left. Call this before the next plan runs, which may overwrite a report.
    pub fn results(&self, folder: &Path) -> Result<Results> {
        let changed = || watched::changed(self.watched_reports(), folder);
        let Some(driver) = self.driver() else {
            let reports = if self.fixed_report.is_some() { changed() } else { other::reports(folder) };
            let is_cached = reports.iter().any(|report| go::shows_cached_result(report));
            return Ok(Results { reports, is_cached, ..Results::default() });
        };
        let is_report = |path: &PathBuf| {
            let is_ours = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(REPORT_PREFIX));
            is_ours && path.metadata().is_ok_and(|metadata| metadata.len() > 0)
        };
        let mut results = Results::default();
        results.reports.extend(watched::files_at(folder).into_iter().filter(is_report));
        if results.reports.is_empty() {
            for (number, report) in changed().iter().enumerate() {
                let name = report.file_name().unwrap_or_default().to_string_lossy();
                let copy = report_path(folder, number, &name);
                std::fs::copy(report, &copy).with_context(|| format!("cannot copy {}", report.display()))?;
                results.reports.push(copy);
            }
        }
        driver.inspect(self, folder, &mut results)?;
        Ok(results)
    }

    /// What else went wrong or was left undone in a run that failed, as clauses. No report shows these.
    pub fn failed_checks(&self, folder: &Path) -> Vec<String> {
        let printed = [checks::ERROR_LOG, other::OUTPUT].iter().find_map(|name| checks::printed_in(&folder.join(name)));
        let skipped = self.later_script.as_ref().map(|name| {
            format!("the script {name} does not run after a failed test; rename it, and give it a step of its own")
        });
        [checks::noted_in(folder), printed, skipped].into_iter().flatten().collect()
    }

    pub fn read_exit(&self, code: i32) -> RunnerExit {
        self.driver().map_or_else(|| other::read_exit(code), |driver| driver.read_exit(code))
    }

    /// One shell command that runs the plan, and needs nothing of ours.
    pub fn repro(&self, plan: &Plan) -> String {
        let mut all = self.driver().map_or_else(|| vec![self.start_other(plan)], |driver| driver.plain(self, plan));
        for run in all.iter_mut().filter(|run| self.runner.is_none() || other::has_placeholder(run)) {
            other::write_to(other::REPORT, run);
        }
        all.iter().map(Invocation::line).collect::<Vec<_>>().join(" && ")
    }

    /// Starts an invocation with the runner and the plan's variables, and no argument yet.
    pub(super) fn start(&self, plan: &Plan) -> Invocation {
        let mut run = self.launcher.clone();
        for (name, value) in &plan.variables {
            run.set(name, value);
        }
        run
    }

    /// The arguments that the plan does not replace.
    pub(super) fn kept(&self, plan: &Plan) -> Arguments {
        self.driver().map(|driver| self.arguments.kept_for(plan, driver.grammar())).unwrap_or_default()
    }

    /// Returns the arguments that select the plan's tests, for each invocation. Their paths start at the command's
    /// folder. For all tests there is one invocation with no such arguments.
    pub(super) fn selectors(&self, plan: &Plan) -> Vec<Vec<String>> {
        let Some((driver, ids)) = self.driver().zip(plan.ids()) else { return vec![Vec::new()] };
        let here = self.here();
        let local = Vec::from_iter(ids.iter().map(|id| from_folder(id, &here).unwrap_or_else(|| id.to_string())));
        driver.selectors(&Vec::from_iter(local.iter().map(String::as_str)))
    }

    /// The folder that it starts in.
    pub(super) fn here(&self) -> PathBuf {
        let current = std::env::current_dir().unwrap_or_default();
        self.launcher.folder.as_ref().map_or_else(|| current.clone(), |folder| current.join(folder))
    }

    /// The runner's `--help`, which shows what this installation can do. It is asked for once.
    pub(super) fn help(&self) -> Result<&str> {
        let help = self.help.get_or_init(|| {
            let mut probe = self.launcher.clone();
            probe.add(["--help"]);
            probe.output().map_err(|error| format!("{error:#}"))
        });
        help.as_deref().map_err(|error| anyhow::anyhow!("{error}"))
    }
}
