//! What `verify` and `bisect` share: which test is meant, how to run it, and running it again and again.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Desk, Lab, Trial, TrialOutcome, find_test};
use crate::bisect::Workspace;
use crate::failure::MASK;
use crate::model::{
    Conditions, Culprit, Diagnosis, History, Plan, Reproduction, Runner, Selection, TestId, imported_file,
};
use crate::runner::{Abilities, Order};

/// At most this many seeds are tried, which is enough to put four tests in one order.
const MOST_SEEDS: u64 = 120;

/// How the user wants a test to be run.
pub struct RerunOptions<'a> {
    /// The test command. Where it is empty, the one that `why` used is taken, or else the runner's usual one.
    pub command: Vec<String>,
    pub report: Option<PathBuf>,
    /// A shell command that builds or installs what another commit needs.
    pub setup: Option<String>,
    /// The time limit for each run.
    pub timeout: Duration,
    pub stop: &'a AtomicBool,
    /// This is called with a line that says how far the work has come.
    pub progress: &'a dyn Fn(&str),
    /// This is called with a stored command that this person has not run before. It refuses by returning an error.
    pub consent: &'a dyn Fn(&str) -> Result<()>,
}

/// The test that the user has named.
pub(super) struct Subject {
    pub id: String,
    /// This is `None` if the history does not know the test.
    pub test: Option<TestId>,
    pub runner: Option<Runner>,
    /// The test's diagnosis, if it has one that reproduced the failure.
    pub diagnosis: Option<Diagnosis>,
}

impl Subject {
    pub fn reproduction(&self) -> Option<&Reproduction> {
        self.diagnosis.as_ref()?.findings.reproduction.as_ref()
    }

    /// The tests that have to run before this one for it to fail.
    pub fn polluters(&self) -> Vec<String> {
        match self.diagnosis.as_ref().map(|diagnosis| &diagnosis.findings.cause) {
            // An import has no result to look for. If its file has moved, pytest imports every file in its place.
            Some(Culprit::Polluters(ids)) => ids.iter().filter(|id| imported_file(id).is_none()).cloned().collect(),
            _ => Vec::new(),
        }
    }

    pub fn alone(&self) -> Plan {
        Plan::of(Selection::Only(vec![self.id.clone()]))
    }

    /// Only pytest and Go have a command that is the same in every project.
    fn usual_command(&self) -> Option<Vec<String>> {
        let runner = self.runner.filter(|runner| matches!(runner, Runner::Pytest | Runner::Go))?;
        let is_selectable = self.id.contains("::") && !self.id.starts_with(['-', '@']);
        is_selectable.then(|| usual_command(runner, &self.id))
    }
}

/// Returns the runner's usual command, for the tests that can share a process with this one.
pub(super) fn usual_command(runner: Runner, test_id: &str) -> Vec<String> {
    let mut words = Vec::from_iter(runner.command().split(' ').map(String::from));
    if runner == Runner::Go {
        // Each package is a process of its own. An id may come from anywhere, and must not pass for an option.
        let package = test_id.split_once("::").map(|(package, _)| package);
        words.push(package.filter(|name| !name.starts_with('-')).unwrap_or("./...").to_owned());
    }
    words
}

/// Whether the name is part of any id in the history. If not, it may still be the runner's id for a test.
pub(super) fn is_part_of_an_id(name: &str, history: &History) -> bool {
    let name = name.to_lowercase();
    history.tests.iter().any(|test| test.id.to_lowercase().contains(&name))
}

/// Whether a typed command is the stored one, in which credentials are masked.
pub(super) fn is_same_command(stored: &[String], typed: &[String]) -> bool {
    stored.len() == typed.len()
        && stored.iter().zip(typed).all(|(stored, typed)| stored == typed || stored.contains(MASK))
}

impl Desk {
    /// A name that is no part of any id in the history is taken as the runner's id for the test.
    pub(super) fn subject(&self, history: &History, name: &str, options: &RerunOptions) -> Result<Subject> {
        let test = match find_test(&history.tests, name) {
            Ok(test) => test,
            Err(error) => {
                let is_ambiguous = is_part_of_an_id(name, history);
                let fits = |runner: &Runner| name.contains("::") && runner.can_select(name);
                let runner = [Runner::Pytest, Runner::Go].into_iter().find(fits);
                if is_ambiguous || runner.is_none() && options.command.is_empty() {
                    return Err(error);
                }
                return Ok(Subject { id: name.to_owned(), test: None, runner, diagnosis: None });
            }
        };
        let id = history[test].id.clone();
        let diagnosis = self.diagnosis(&id)?.filter(|diagnosis| diagnosis.findings.reproduction.is_some());
        Ok(Subject { id, test: Some(test), runner: history[test].runner, diagnosis })
    }

    /// The user's command or the runner's usual one, in the current folder, with no plan yet.
    pub(super) fn plain_conditions(&self, subject: &Subject, options: &RerunOptions) -> Result<Conditions> {
        let typed = Some(options.command.clone()).filter(|words| !words.is_empty());
        let command = typed.or_else(|| subject.usual_command());
        let command = command.with_context(|| format!("say how to run {}: add `-- COMMAND`", subject.id))?;
        let here = std::env::current_dir()?;
        let folder = here.strip_prefix(&self.settings.root).map(PathBuf::from).unwrap_or_default();
        Ok(Conditions { command, folder, report: options.report.clone(), ..Conditions::default() })
    }

    /// The conditions that `why` found, with the user's command if there is one.
    pub(super) fn diagnosed_conditions(&self, subject: &Subject, options: &RerunOptions) -> Result<Option<Conditions>> {
        let Some(stored) = subject.reproduction().map(|reproduction| &reproduction.conditions) else { return Ok(None) };
        let conditions = match options.command.is_empty() {
            true => stored.clone(),
            false => Conditions {
                plan: stored.plan.clone(),
                is_stressed: stored.is_stressed,
                report: options.report.clone().or_else(|| stored.report.clone()),
                ..self.plain_conditions(subject, options)?
            },
        };
        let is_known_command = !options.command.is_empty() || Some(&stored.command) == subject.usual_command().as_ref();
        let is_safe = is_known_command && super::consent::is_harmless(&stored.plan);
        if !is_safe && !self.has_run_before(stored) {
            (options.consent)(&super::describe_conditions(&conditions))?;
        }
        Ok(Some(conditions))
    }
}

/// One test under one set of conditions.
pub(super) struct Rerun<'a> {
    lab: Lab,
    pub conditions: Conditions,
    subject: &'a Subject,
    stop: &'a AtomicBool,
}

impl<'a> Rerun<'a> {
    /// Prepares to run the test in `workspace`, or in the user's checkout if there is none.
    pub fn new(
        desk: &Desk,
        workspace: Option<&mut Workspace>,
        subject: &'a Subject,
        conditions: &Conditions,
        options: &RerunOptions<'a>,
    ) -> Result<Self> {
        let root = &desk.settings.root;
        let (root, conditions) = match workspace {
            Some(workspace) => (workspace.place_of(root), workspace.redirect(conditions, root)?),
            None => (root.clone(), conditions.clone()),
        };
        Ok(Self { lab: Lab::new(&conditions, &root, options.timeout)?, conditions, subject, stop: options.stop })
    }

    pub fn abilities(&self) -> Abilities {
        self.lab.command.abilities()
    }

    /// One shell command that does what the last run did.
    pub fn repro(&self) -> String {
        self.lab.repro(&self.conditions.plan, self.conditions.is_stressed)
    }

    /// Runs the test once, and returns `None` if that was stopped. Go's seed gives another order once a package gains a
    /// test, so this looks for a seed that still puts the polluters first.
    pub fn once(&mut self) -> Result<Option<Trial>> {
        for _ in 0..MOST_SEEDS {
            let Conditions { plan, is_stressed, .. } = &self.conditions;
            let trial = self.lab.run(plan, *is_stressed, self.stop)?;
            if !trial.as_ref().is_some_and(|trial| self.has_dodged_a_polluter(trial)) {
                return Ok(trial);
            }
            self.conditions.plan.shuffle = Some(plan.shuffle.map_or(1, |seed| seed.wrapping_add(1)));
        }
        bail!("no seed runs it after {}", self.subject.polluters().join(" and "))
    }

    fn has_dodged_a_polluter(&self, trial: &Trial) -> bool {
        if self.abilities().order != Order::BySeed || trial.outcome(&self.subject.id) != TrialOutcome::Passed {
            return false;
        }
        let place = |id: &str| {
            let id = &trial.history[trial.find(id)?].id;
            trial.lanes.iter().find_map(|(_, lane)| lane.iter().position(|ran| ran == id))
        };
        let place_of_test = place(&self.subject.id);
        place_of_test.is_some() && self.subject.polluters().iter().any(|polluter| place(polluter) > place_of_test)
    }
}
