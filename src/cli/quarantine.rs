//! The `quarantine` commands.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;

use serde_json::json;

use super::args::Filter;
use super::output::note;
use super::triage::named_tests;
use super::{Exit, Session, with_file};
use crate::app::{Desk, Home, Terms};
use crate::ingest::lists::{self, Column};
use crate::model::Runner;
use crate::model::text::{count, shell_words};
use crate::model::{Period, TestId, Timestamp};
use crate::quarantine::Listed;
use crate::report::quarantine as report;

#[derive(Subcommand)]
pub enum QuarantineCommand {
    /// Add tests, or renew their entries
    Add {
        /// Their ids, or any part that fits one test
        #[arg(value_name = "TEST", required = true)]
        tests: Vec<String>,
        /// Include the other tests of their problems
        #[arg(long)]
        problem: bool,
        /// Cover each test with any parameters, later ones too
        #[arg(long)]
        all_parameters: bool,
        /// Excuse only the failures whose type or message contains this
        #[arg(long, value_name = "TEXT", value_parser = some_text)]
        matching: Option<String>,
        /// Drop the --matching text of an entry that is renewed
        #[arg(long, conflicts_with = "matching")]
        all_failures: bool,
        /// The issue in which it gets fixed
        #[arg(long, value_name = "REF")]
        tracking: String,
        /// The last day on which the entry holds, or a length such as 14d
        #[arg(long, value_name = "DATE", value_parser = expiry)]
        expires: Timestamp,
        /// What is known of it
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Release tests
    Remove {
        /// Their ids, or any part that fits one entry
        #[arg(value_name = "TEST", required = true)]
        tests: Vec<String>,
        /// Include the other tests of their problems
        #[arg(long)]
        problem: bool,
    },
    /// List the entries, with those to release and tests to add
    List,
    /// Exit 1 on an expired, untracked, duplicate or ambiguous entry
    Check {
        /// The ids that the code marks as flaky, one a line; each must be registered. - is standard input
        #[arg(long, value_name = "FILE")]
        marked: Option<PathBuf>,
    },
    /// Print the arguments that select the quarantined tests, one invocation a line
    Filter {
        /// pytest, go, nextest, jest, vitest, playwright or maven
        runner: Runner,
    },
}

/// Refuses an empty text, because a shell variable that is unset must not lift an entry's limit.
fn some_text(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("give a text, or use --all-failures") } else { Ok(text.to_owned()) }
}

/// Reads an expiry, which is either a date or a length counted from now.
fn expiry(text: &str) -> Result<Timestamp, crate::model::TimeError> {
    text.parse().map(|length: Period| Timestamp::now() + length).or_else(|_| text.parse())
}

impl Session {
    pub(super) fn quarantine(&mut self, command: QuarantineCommand) -> Result<Exit> {
        let desk = self.open()?;
        let file = desk.allowlist_path().display().to_string();
        match command {
            QuarantineCommand::Add {
                mut tests,
                problem,
                all_parameters,
                matching,
                all_failures,
                tracking,
                expires,
                note: text,
            } => {
                if problem {
                    tests = self.tests_of_problems(&desk, &tests)?.into_iter().map(|(_, id)| id).collect();
                }
                let terms = Terms {
                    tracking: &tracking,
                    expires,
                    note: text.as_deref().unwrap_or_default(),
                    matching: matching.as_deref().or(all_failures.then_some("")),
                    all_parameters,
                };
                let ids = desk.add_to_quarantine(&tests, &terms)?.ids;
                let quarantine = desk.quarantine(&desk.tests()?)?;
                let is_added =
                    |listed: &&Listed| ids.contains(&listed.id) && listed.entry.all_parameters == all_parameters;
                for listed in quarantine.listed.iter().filter(is_added) {
                    if matches!(desk.home, Home::Missing(_)) {
                        note("There is no history to check the name against; write it as the gate prints it.");
                    } else if listed.tests.is_empty() {
                        note("The history does not know this test, so check its spelling.");
                    }
                    let limits = report::limits(&listed.entry);
                    self.out.line(format_args!("Quarantined {} through {}{limits}.", listed.id, expires.date()))?;
                }
                self.out.line(format_args!("Commit {file}."))?;
            }
            QuarantineCommand::Remove { mut tests, problem } => {
                if problem {
                    let quarantine = desk.quarantine(&desk.tests()?)?;
                    let all = self.tests_of_problems(&desk, &tests)?.into_iter();
                    tests = all.filter(|(test, _)| quarantine.listing(*test).is_some()).map(|(_, id)| id).collect();
                    anyhow::ensure!(!tests.is_empty(), "no test of that problem has an entry");
                }
                for id in desk.remove_from_quarantine(&tests)?.ids {
                    self.out.line(format_args!("Released {id}."))?;
                }
                self.out.line(format_args!("Commit {file}."))?;
            }
            QuarantineCommand::List => {
                let analysis = self.analyse(&desk, &Filter::default())?;
                let now = (desk.now)();
                let quarantine = desk.quarantine(&analysis.history.tests)?;
                let triage = desk.triage(&analysis)?;
                if self.wants_json()? {
                    self.out.json(report::json(&analysis, &triage, &quarantine, now))?;
                } else {
                    self.out.rows(&report::entries(&analysis, &triage, &quarantine, now))?;
                    let suggestions = report::suggestions(&analysis, &quarantine);
                    if !suggestions.rows.is_empty() {
                        self.out.listings(&[suggestions])?;
                    }
                }
            }
            QuarantineCommand::Check { marked } => return self.check_quarantine(&desk, marked),
            QuarantineCommand::Filter { runner } => self.print_selectors(&desk, runner)?,
        }
        Ok(Exit::Done)
    }

    fn tests_of_problems(&self, desk: &Desk, parts: &[String]) -> Result<Vec<(TestId, String)>> {
        let analysis = self.analyse(desk, &Filter::default())?;
        let tests = named_tests(&analysis, parts, true)?;
        Ok(tests.into_iter().map(|test| (test, analysis.history[test].id.clone())).collect())
    }

    fn check_quarantine(&mut self, desk: &Desk, marked: Option<PathBuf>) -> Result<Exit> {
        if self.settings.allowlist.is_some() {
            let path = desk.allowlist_path();
            path.metadata().with_context(|| path.display().to_string())?;
        }
        let rows =
            marked.map(|path| with_file(&path, |file| Ok(lists::read_ids(file)?))).transpose()?.unwrap_or_default();
        let marked: Vec<String> = rows.iter().map(|row| row.text(Column::TestId).to_owned()).collect();
        let tests = desk.tests()?;
        let quarantine = desk.quarantine(&tests)?;
        let unregistered = quarantine
            .unregistered(&marked, &tests)
            .into_iter()
            .map(|id| format!("{id} is marked as flaky in the code, but has no entry"));
        let problems: Vec<String> = quarantine.listed.iter().filter_map(Listed::problem).chain(unregistered).collect();
        if self.wants_json()? {
            self.out.json(json!({ "entries": quarantine.listed.len(), "problems": problems }))?;
        } else {
            problems.iter().try_for_each(|problem| self.out.line(problem))?;
            let advice = if problems.is_empty() {
                ""
            } else {
                " `quarantine add` registers or renews a test, and `quarantine remove` releases it."
            };
            self.out.line(format_args!(
                "{} in {}.{advice}",
                count(problems.len(), "problem"),
                count(quarantine.listed.len(), "quarantined test")
            ))?;
        }
        Ok(if problems.is_empty() { Exit::Done } else { Exit::Finding })
    }

    fn print_selectors(&mut self, desk: &Desk, runner: Runner) -> Result<()> {
        let filter = desk.quarantine_filter(runner, &std::env::current_dir()?)?;
        for reason in &filter.left_out {
            note(format_args!("Left out {reason}."));
        }
        for arguments in &filter.invocations {
            self.out.document(&(shell_words(arguments) + "\n"))?;
        }
        Ok(())
    }
}
