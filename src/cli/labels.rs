//! `label`, `label import` and `label export`.

use anyhow::{Context, Result};

use super::args::{Format, LabelArgs, LabelCommand};
use super::output::note;
use super::{Exit, Session, with_file};
use crate::app::LabelImportOptions;
use crate::model::text::count;
use crate::model::{Label, LabelSource};
use crate::report;

impl Session {
    pub(super) fn label(&mut self, args: LabelArgs) -> Result<Exit> {
        let mut desk = self.open()?;
        desk.settings.author = args.by.unwrap_or(desk.settings.author);
        match args.command {
            None => {
                let (test, judgement) = args.test.zip(args.label).context("name a test and a label")?;
                let label = desk.draft_label(desk.test_named(&test)?, judgement, LabelSource::Command);
                let label = Label { note: args.note.unwrap_or_default(), ..label };
                desk.label(&label)?;
                self.out.line(format_args!("Labelled {} {judgement}.", label.test_id))?;
            }
            Some(LabelCommand::Import { file, overwrite, skip_unknown }) => {
                let done =
                    with_file(&file, |file| desk.import_labels(file, LabelImportOptions { overwrite, skip_unknown }))?;
                done.skipped.iter().for_each(|unmatched| note(format_args!("Left out {unmatched}")));
                done.disputed.iter().for_each(|test| {
                    note(format_args!("Disputed, and not counted until it is labelled again here: {test}"))
                });
                let unchanged =
                    if done.unchanged > 0 { format!("; {} already here", done.unchanged) } else { String::new() };
                self.out.line(format_args!("Imported {}{unchanged}.", count(done.added, "label")))?;
            }
            Some(LabelCommand::Export { earlier }) => {
                self.format([Format::Csv])?;
                report::attempts::write_labels(&desk.labels(earlier)?, &mut self.out.out)?;
            }
        }
        Ok(Exit::Done)
    }
}
