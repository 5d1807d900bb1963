//! Looking after the history.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::{Exit, Session};
use crate::app::RunSummary;
use crate::model::text::{count, grouped, short_commit};
use crate::model::{Period, Window};
use crate::report::{Fit, Listing};

#[derive(Subcommand)]
pub enum RunsCommand {
    /// One run's failures by cause: new here, red on the default branch, or a known flake
    Show {
        /// [default: the newest run]
        id: Option<String>,
    },
    /// Delete runs, so that their reports can be ingested again. Labels stay
    Delete {
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
}

fn size(runs: &[RunSummary]) -> String {
    let attempts: usize = runs.iter().map(|summary| summary.attempts).sum();
    format!("{} of {}", count(attempts, "attempt"), count(runs.len(), "run"))
}

fn document(runs: &[RunSummary]) -> Value {
    let run = |summary: &RunSummary| {
        let mut run = json!(summary.run);
        run["variants"] = summary.variants.into();
        run["run_attempts"] = summary.run_attempts.into();
        run["attempts"] = summary.attempts.into();
        run["failed_attempts"] = summary.failed_attempts.into();
        run["disbelieved_start"] = json!(summary.disbelieved_start);
        run["pruned"] = summary.is_pruned.into();
        run
    };
    json!({ "runs": Value::from_iter(runs.iter().map(run)) })
}

fn listing(runs: &[RunSummary]) -> Listing {
    let row = |summary: &RunSummary| {
        let run = &summary.run;
        let marks = [
            (summary.run_attempts > 1, "re-run"),
            (run.experiment, "experiment"),
            (summary.is_pruned, "pruned"),
            (summary.disbelieved_start.is_some(), "date not believed"),
        ];
        let marks: Vec<&str> = marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark).collect();
        let time = run.started_at.map(|time| time.minute());
        let commit = run.commit_sha.as_deref().map_or("", short_commit);
        let cells = [
            run.run_id.clone(),
            time.unwrap_or_default(),
            run.branch.clone().unwrap_or_default(),
            commit.to_owned(),
            grouped(summary.variants),
            grouped(summary.attempts),
            grouped(summary.failed_attempts),
            marks.join(", "),
        ];
        (None, cells)
    };
    let columns = [
        ("Run", Fit::Left),
        ("Started", Fit::Left),
        ("Branch", Fit::Prose),
        ("Commit", Fit::Left),
        ("Variants", Fit::Right),
        ("Attempts", Fit::Right),
        ("Failed", Fit::Right),
        ("", Fit::Extra),
    ];
    Listing::new("", columns, runs.iter().map(row)).or("There are no runs yet. `flakedesk ingest PATH` stores some.")
}

impl Session {
    pub(super) fn runs(&mut self, command: Option<RunsCommand>) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let desk = self.open()?;
        let mut runs = match &command {
            Some(RunsCommand::Show { id }) => return self.show_run(&desk, id.as_deref()),
            Some(RunsCommand::Delete { ids }) => desk.delete_runs(ids)?,
            None => desk.runs()?,
        };
        // Looking after the history means seeing all of it, unless a window is asked for.
        if let (None, Some(Window::Last(length))) = (&command, self.global.window) {
            let start = runs.iter().filter_map(|summary| summary.run.started_at).max().map(|newest| newest - length);
            runs.retain(|summary| summary.run.started_at.is_none() || summary.run.started_at >= start);
        }
        match command {
            _ if as_json => self.out.json(document(&runs))?,
            Some(_) => self.out.line(format_args!("Deleted {}.", size(&runs)))?,
            None => self.out.rows(&listing(&runs))?,
        }
        Ok(Exit::Done)
    }

    pub(super) fn prune(&mut self, age: Period, dry_run: bool) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let desk = self.open()?;
        let runs = if dry_run { desk.prunable(age)? } else { desk.prune(age)? };
        match runs.last().and_then(|summary| summary.run.started_at) {
            _ if as_json => self.out.json(document(&runs))?,
            None => self.out.line(format_args!("There is nothing to prune over {age} before the newest run."))?,
            Some(last) => self.out.line(format_args!(
                "{} {}, up to {}. Outcomes, labels and one example of each signature stay; durations and other failure text go.",
                if dry_run { "Would prune" } else { "Pruned" },
                size(&runs),
                last.date()
            ))?,
        }
        Ok(Exit::Done)
    }

    /// Carries the history of `old` over to `new`. With no `new`, it undoes the alias.
    pub(super) fn alias(&mut self, old: &str, new: Option<&str>) -> Result<Exit> {
        let desk = self.open()?;
        let said = match new {
            Some(new) => desk.alias(old, new).map(|(old, new)| format!("{new} now carries the history of {old}."))?,
            None => format!("{} is a test of its own again.", desk.undo_alias(old)?),
        };
        self.out.line(said)?;
        Ok(Exit::Done)
    }
}
