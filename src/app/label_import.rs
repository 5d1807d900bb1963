//! Importing a file of labels.

use std::io::Read;

use anyhow::{Result, bail};
use foldhash::HashMap;

use super::Desk;
use super::labels::{check_failure, clean_note};
use crate::ingest::lists::{self, Column};
use crate::ingest::stated;
use crate::model::text::count;
use crate::model::{Judgement, Label, LabelSource, Occasion, Spellings};
use crate::pilot::{Agreement, Opinions};

#[derive(Clone, Copy, Debug, Default)]
pub struct LabelImportOptions {
    /// Let the file replace a label that the same person gave here.
    pub overwrite: bool,
    pub skip_unknown: bool,
}

#[derive(Debug, Default)]
pub struct LabelImport {
    pub added: usize,
    pub unchanged: usize,
    /// Rows that the same person has replaced here since.
    pub older: usize,
    pub skipped: Vec<String>,
    /// Tests on which the file and the labels here now disagree.
    pub disputed: Vec<String>,
    pub agreements: Vec<Agreement>,
}

/// How a row stands to the label that its author has given here.
enum Merge {
    Add,
    Unchanged,
    /// The author has replaced this label here since.
    Older,
    /// The author gave this other judgement here, and nothing says that the row may replace it.
    Clashes(Judgement),
}

impl Merge {
    fn of(new: &Label, is_dated: bool, existing: Option<&Label>, overwrite: bool) -> Self {
        let Some(existing) = existing else { return Self::Add };
        let agrees = existing.judgement == new.judgement;
        let loses_nothing = agrees && existing.note.is_empty();
        if agrees && (new.note.is_empty() || new.note == existing.note) {
            Self::Unchanged
        } else if !overwrite && is_dated && new.made_at < existing.made_at {
            Self::Older
        } else if overwrite || loses_nothing || is_dated && existing.imported {
            Self::Add
        } else {
            Self::Clashes(existing.judgement)
        }
    }
}

impl Desk {
    /// Applies the whole file or, with every fault listed by line, none of it.
    pub fn import_labels(&self, file: impl Read, options: LabelImportOptions) -> Result<LabelImport> {
        let mut rows = lists::read_labels(file)?;
        // A row with no label is one that nobody has got to yet.
        rows.retain(|row| !row.text(Column::Label).is_empty());
        rows.sort_by_key(|row| row.at);
        self.store.transact(|| self.merge_labels(&rows, options))
    }

    fn merge_labels(&self, rows: &[lists::Row], options: LabelImportOptions) -> Result<LabelImport> {
        let history = self.store.history()?;
        let spellings = Spellings::new(&history.tests);
        let truth = self.truth(&history)?;
        let mut done = LabelImport::default();
        let mut faults = Vec::new();
        let mut lines_by_subject = HashMap::default();
        for row in rows {
            let line = row.line;
            let judgement = match row.text(Column::Label).parse() {
                Ok(judgement) => judgement,
                Err(unknown) => {
                    faults.push(format!("line {line}: {unknown}"));
                    continue;
                }
            };
            let test = match spellings.find(row.text(Column::TestId), line) {
                Ok(test) => test,
                Err(unmatched) if options.skip_unknown => {
                    done.skipped.push(unmatched.to_string());
                    continue;
                }
                Err(unmatched) => {
                    faults.push(format!("{unmatched} (--skip-unknown leaves it out)"));
                    continue;
                }
            };
            let label = self.imported_label(row, history[test].id.clone(), judgement);
            let Label { test_id, author, failure, .. } = &label;
            if let Some(Err(missing)) = failure.as_ref().map(|failure| check_failure(&history, test, failure)) {
                let lines = if options.skip_unknown { &mut done.skipped } else { &mut faults };
                lines.push(format!("line {line}: {missing}"));
                continue;
            }
            if let Some(first) = lines_by_subject.insert((test, failure.clone(), author.clone(), row.at), line) {
                faults.push(format!("line {line}: {test_id} is already labelled on line {first}"));
                continue;
            }
            let existing = truth.about(test, failure.as_ref()).and_then(|opinions| opinions.by(author));
            match Merge::of(&label, row.at.is_some(), existing, options.overwrite) {
                Merge::Add => {
                    self.store.add_label(&label)?;
                    done.added += 1;
                }
                Merge::Unchanged => done.unchanged += 1,
                Merge::Older => done.older += 1,
                Merge::Clashes(given) => {
                    let advice = "--overwrite replaces that; --by NAME keeps both";
                    faults.push(format!("line {line}: {author} has labelled {test_id} {given} here ({advice})"));
                }
            }
        }
        if !faults.is_empty() {
            bail!("nothing was imported, because of {}:\n  {}", count(faults.len(), "problem"), faults.join("\n  "));
        }
        let merged = self.truth(&history)?;
        let newly_disputed = merged.disputed().filter(|&test| !truth.opinions(test).is_some_and(Opinions::is_disputed));
        done.disputed = newly_disputed.map(|test| history[test].id.clone()).collect();
        done.agreements = merged.agreements();
        Ok(done)
    }

    fn imported_label(&self, row: &lists::Row, test_id: String, judgement: Judgement) -> Label {
        let draft = self.draft_label(test_id, judgement, row.text(Column::Source).parse().unwrap_or(LabelSource::File));
        Label {
            failure: stated(row.text(Column::RunId))
                .map(|run_id| Occasion { run_id, variant: stated(row.text(Column::Variant)) }),
            note: clean_note(row.text(Column::Note)),
            author: stated(row.text(Column::Author)).unwrap_or(draft.author),
            made_at: row.at.unwrap_or(draft.made_at),
            blind: row.yes_or_no(Column::Blind) == Some(true),
            imported: true,
            settles: row.yes_or_no(Column::Settles) == Some(true),
            ..draft
        }
    }
}
