//! `gate`.

use std::io::Write;
use std::path::PathBuf;

use anstyle::AnsiColor;
use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Value, json};

use super::args::Format;
use super::ingest::{RunFlags, read, sources};
use super::output::note;
use super::{Exit, Session};
use crate::app::{Desk, Home, Judged, Submission, variable};
use crate::gate::{Extent, Ruling, Status};
use crate::report::gate as report;
use crate::report::json::{joined, member};
use crate::report::wording::on_variant;

#[derive(Args)]
pub struct GateFlags {
    /// The run's reports, folders or archives; - is standard input
    #[arg(value_name = "PATH", required_unless_present = "replay")]
    paths: Vec<PathBuf>,
    /// Show instead what the gate would have said of the stored runs
    #[arg(long, conflicts_with = "paths")]
    replay: bool,
    /// The test command's exit code. The gate blocks on one that no failed test explains
    #[arg(long, value_name = "CODE", conflicts_with = "replay", allow_negative_numbers = true)]
    runner_exit: Option<i64>,
    /// This job is meant to run only a part of the suite, as a shard or a selection does
    #[arg(long)]
    partial: bool,
    #[command(flatten)]
    run: RunFlags,
}

impl Session {
    pub(super) fn gate(&mut self, GateFlags { paths, replay, runner_exit, partial, run }: GateFlags) -> Result<Exit> {
        let extent = if partial { Extent::Partial } else { Extent::Whole };
        if replay {
            return self.replay(extent);
        }
        let format = self.format([Format::Table, Format::Json, Format::Markdown])?;
        let reports = Desk::in_memory(Home::Scratch, self.settings.clone())?;
        let ingested = read(&reports, &sources(paths)?, &run.placement())?;

        let desk = self.open()?;
        // A sync that could read none of the remote's pieces leaves a history with no runs.
        if !desk.has_runs()? {
            note(format_args!(
                "There is no history at {}, so only the allowlist can excuse a failure.",
                self.db.display()
            ));
        }
        let judged = desk.gate(&Submission { reports: &reports, ingested: &ingested, runner_exit, extent })?;
        self.announce(&judged, format, json!({}))
    }

    /// Prints the gate's decision. A JSON document also gets the members of `more`.
    pub(super) fn announce(&mut self, judged: &Judged, format: Format, more: Value) -> Result<Exit> {
        report::warnings(judged).iter().chain(&report::strange_variant(judged)).for_each(note);
        match format {
            Format::Json => self.out.json(joined(
                joined(json!({ "blocks": judged.decision.blocks(), "problems": report::problems(judged) }), more),
                member("failures", report::failures(judged)),
            ))?,
            Format::Markdown => self.out.document(&report::job_summary(judged))?,
            _ => self.rulings(judged)?,
        }
        if variable("GITHUB_ACTIONS").is_some() {
            self.tell_github(judged, format == Format::Table)?;
        }
        Ok(match judged.decision.status() {
            Status::Passed => Exit::Done,
            Status::Blocked => Exit::Finding,
            Status::Damaged => Exit::Trouble,
        })
    }

    fn ruling(&mut self, judged: &Judged, ruling: &Ruling) -> Result<()> {
        let history = &judged.history;
        let failure = &ruling.failure;
        let colour = if ruling.blocks() { AnsiColor::Red } else { AnsiColor::Green };
        let variant = on_variant(history, failure.execution.variant);
        self.out.styled(&format!("{:<8}", report::outcome(ruling)), colour.on_default().bold())?;
        let inherited = if failure.facts.inherited_from.is_some() { " (inherited)" } else { "" };
        self.out.line(format_args!(" {:<8} {}{variant}{inherited}", failure.assessment, history[failure.test].id))?;
        for line in [report::title(judged, ruling), &failure.reason(history), &report::consequence(judged, ruling)] {
            if !line.is_empty() {
                self.out.line(format_args!("         {line}"))?;
            }
        }
        Ok(())
    }

    fn rulings(&mut self, judged: &Judged) -> Result<()> {
        for (blocks, what) in [(false, "excused"), (true, "blocking")] {
            let rulings = report::in_listed_order(judged, blocks);
            rulings.iter().take(report::MOST_ROWS).try_for_each(|ruling| self.ruling(judged, ruling))?;
            report::left_out(rulings.len(), what).iter().try_for_each(|line| self.out.line(line))?;
        }
        let problems = report::problems(judged);
        let left_out = report::left_out(problems.len(), "of these");
        problems.iter().take(report::MOST_ROWS).chain(&left_out).try_for_each(|line| self.out.line(line))?;
        let outcome = if judged.decision.blocks() { "Blocked" } else { "Passed" };
        Ok(self.out.heading(format_args!("{outcome}. {}", report::summary(judged)))?)
    }

    fn tell_github(&mut self, judged: &Judged, on_stdout: bool) -> Result<()> {
        let commands: String = report::annotations(judged).into_iter().map(|line| line + "\n").collect();
        // GitHub's runner reads commands from both streams, so they go to standard error where standard output holds a
        // document.
        if on_stdout {
            self.out.raw.write_all(commands.as_bytes())?
        } else {
            std::io::stderr().write_all(commands.as_bytes())?
        }
        if let Some(path) = variable("GITHUB_STEP_SUMMARY") {
            let file = std::fs::OpenOptions::new().append(true).create(true).open(&path);
            file.and_then(|mut file| file.write_all(report::job_summary(judged).as_bytes()))
                .with_context(|| path.clone())?;
        }
        Ok(())
    }

    fn replay(&mut self, extent: Extent) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let judged = self.open()?.replay(self.settings.window, extent)?;
        report::warnings(&judged).iter().for_each(note);
        if as_json {
            self.out.json(member("failures", report::failures(&judged)))?;
        } else {
            if !judged.decision.rulings.is_empty() {
                self.out.rows(&report::replay(&judged))?;
            }
            self.out.line(report::summary(&judged))?;
        }
        Ok(Exit::Done)
    }
}
