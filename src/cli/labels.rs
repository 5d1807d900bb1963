//! `label`, `label import` and `label export`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::args::Format;
use super::output::note;
use super::{Exit, Session, with_file};
use crate::app::{LabelImport, LabelImportOptions};
use crate::model::text::count;
use crate::model::{Judgement, Label, LabelSource};
use crate::report;

#[derive(Args)]
#[command(subcommand_negates_reqs = true)]
pub struct LabelArgs {
    /// Its id, or any part that fits one test
    #[arg(required = true)]
    pub test: Option<String>,
    /// flaky, not-flaky or unsure; with --run, flake or real
    #[arg(required = true)]
    pub label: Option<Judgement>,
    /// Label its failure in this run, and not the test
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
    /// Only the failure in this variant of that run
    #[arg(long, requires = "run")]
    pub variant: Option<String>,
    /// Why you think so
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
    /// Whose label it is [default: $FLAKEDESK_AUTHOR, else your login]
    #[arg(long, value_name = "NAME", global = true)]
    pub by: Option<String>,
    #[command(subcommand)]
    pub command: Option<LabelCommand>,
}

#[derive(Subcommand)]
pub enum LabelCommand {
    /// Add the labels of a CSV file with the columns test_id and label
    Import {
        /// - is standard input
        file: PathBuf,
        /// Let the file replace labels that the same person gave here
        #[arg(long)]
        overwrite: bool,
        /// Leave out rows whose test is not in the history, instead of refusing the file
        #[arg(long)]
        skip_unknown: bool,
    },
    /// Write the labels as CSV
    Export {
        /// Include the labels that later ones replaced
        #[arg(long)]
        earlier: bool,
    },
}

impl Session {
    pub(super) fn label(&mut self, args: LabelArgs) -> Result<Exit> {
        let mut desk = self.open()?;
        let is_by_this_user = args.by.is_none();
        desk.settings.author = args.by.unwrap_or(desk.settings.author);
        match args.command {
            None => {
                let (test, judgement) = args.test.zip(args.label).context("name a test and a label")?;
                let label = desk.draft_label(desk.test_named(&test)?, judgement, LabelSource::Command);
                let failure = args.run.map(|run| desk.failure_named(&label.test_id, run, args.variant)).transpose()?;
                let place = failure.as_ref().map(|failure| format!(" in run {}", failure.run_id)).unwrap_or_default();
                let label = Label { failure, note: args.note.unwrap_or_default(), ..label };
                desk.label(&label, is_by_this_user)?;
                self.out.line(format_args!("Labelled {}{place} {}.", label.test_id, label.word()))?;
            }
            Some(LabelCommand::Import { file, overwrite, skip_unknown }) => {
                let options = LabelImportOptions { overwrite, skip_unknown };
                let done = with_file(&file, |file| desk.import_labels(file, options))?;
                self.tell_of_import(&done)?;
            }
            Some(LabelCommand::Export { earlier }) => {
                self.format([Format::Csv])?;
                report::attempts::write_labels(&desk.labels(earlier)?, &mut self.out.raw)?;
            }
        }
        Ok(Exit::Done)
    }

    fn tell_of_import(&mut self, done: &LabelImport) -> Result<()> {
        for unmatched in &done.skipped {
            note(format_args!("Left out {unmatched}"));
        }
        for test in &done.disputed {
            note(format_args!("Disputed, and not counted until it is labelled again here: {test}"));
        }
        let mut counts = format!("Imported {}", count(done.added, "label"));
        if done.unchanged > 0 {
            counts += &format!("; {} already here", done.unchanged);
        }
        if done.older > 0 {
            counts += &format!("; {} older than the label here (--overwrite takes them)", done.older);
        }
        self.out.line(format_args!("{counts}."))?;
        for agreement in &done.agreements {
            self.out.line(report::pilot::agreement(agreement))?;
        }
        Ok(())
    }
}
