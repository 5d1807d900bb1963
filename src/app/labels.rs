//! Recording, importing and exporting labels.

use std::io::Read;

use anyhow::{Result, bail};
use foldhash::HashMap;

use super::Desk;
use super::lookup::find_test;
use crate::ingest::lists::{self, Column};
use crate::ingest::stated;
use crate::model::text::count;
use crate::model::{Execution, History, Judgement, Label, LabelSource, Occasion, Spellings, TestId};
use crate::pilot::{Agreement, Opinions, Truth};
use crate::store::LabelKey;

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

fn check_failure(history: &History, test: TestId, Occasion { run_id, variant }: &Occasion) -> Result<(), String> {
    let fits = |execution: &Execution| {
        execution.failed()
            && history[execution.run].run_id == *run_id
            && variant.as_ref().is_none_or(|name| history[execution.variant] == *name)
    };
    let missing = || format!("{} did not fail in run {run_id}; `flakedesk show` lists its failures", history[test].id);
    history.executions(test).iter().any(fits).then_some(()).ok_or_else(missing)
}

impl Desk {
    /// The id of the one test that `part` fits.
    pub fn test_named(&self, part: &str) -> Result<String> {
        let mut tests = self.store.tests()?;
        Ok(tests.swap_remove(find_test(&tests, part)?.index()).id)
    }

    /// A label by the current user, not yet recorded.
    pub fn draft_label(&self, test_id: String, judgement: Judgement, source: LabelSource) -> Label {
        let (author, made_at) = (self.settings.author.clone(), (self.now)());
        Label {
            test_id,
            failure: None,
            judgement,
            note: String::new(),
            author,
            made_at,
            source,
            blind: false,
            imported: false,
            settles: false,
        }
    }

    /// A failure of the test, which must have happened.
    pub fn failure_named(&self, test_id: &str, run_id: String, variant: Option<String>) -> Result<Occasion> {
        let (history, failure) = (self.store.history_with_passes(|_| false)?, Occasion { run_id, variant });
        check_failure(&history, find_test(&history.tests, test_id)?, &failure).map_err(anyhow::Error::msg)?;
        Ok(failure)
    }

    /// A label given `in_view` of other people's overrules them; one that is only passed on for someone does not.
    pub fn label(&self, label: &Label, in_view: bool) -> Result<LabelKey> {
        let is_others = |other: &Label| {
            (&other.test_id, &other.failure) == (&label.test_id, &label.failure) && other.author != label.author
        };
        let settles = in_view && self.store.labels()?.iter().any(is_others);
        Ok(self.store.add_label(&Label { settles, ..label.clone() })?)
    }

    pub fn undo_label(&self, label: LabelKey) -> Result<()> {
        Ok(self.store.withdraw_label(label, (self.now)())?)
    }

    /// Each author's current labels by test, or with `earlier` the ones that they replaced too.
    pub fn labels(&self, earlier: bool) -> Result<Vec<Label>> {
        let mut labels = self.store.labels()?;
        labels.sort_by(|a, b| (&a.test_id, &a.failure).cmp(&(&b.test_id, &b.failure)));
        let current = |labels: &[Label]| Opinions(labels.to_vec()).current().cloned().collect::<Vec<_>>();
        Ok(if earlier {
            labels
        } else {
            labels.chunk_by(|a, b| (&a.test_id, &a.failure) == (&b.test_id, &b.failure)).flat_map(current).collect()
        })
    }

    /// Applies the whole file or, with every fault listed by line, none of it.
    pub fn import_labels(&self, file: impl Read, options: LabelImportOptions) -> Result<LabelImport> {
        let mut rows = lists::read_labels(file)?;
        rows.sort_by_key(|row| row.at);
        self.store.transact(|| {
            let history = self.store.history_with_passes(|_| false)?;
let tests = &history.tests; let by_id = tests.iter().enumerate().map(|(at, test)| (test.id.as_str(), TestId::new(at))).collect();
            let (spellings, truth) = (Spellings::new(tests), Truth::new(self.store.labels()?, &by_id));
            let (mut done, mut faults, mut seen) = (LabelImport::default(), Vec::new(), HashMap::default());
            // A row with no label is one that nobody has got to yet.
            for row in rows.iter().filter(|row| !row.text(Column::Label).is_empty()) {
                let (test, judgement) = match (spellings.find(row.text(Column::TestId), row.line), row.text(Column::Label).parse()) {
                    (Ok(test), Ok(judgement)) => (test, judgement),
                    (Err(unmatched), Ok(_)) => {
                        if options.skip_unknown { done.skipped.push(unmatched.to_string()) } else { faults.push(format!("{unmatched} (--skip-unknown leaves it out)")) }
                        continue;
                    }
                    (_, Err(word)) => {
                        faults.push(format!("line {}: {word}", row.line));
                        continue;
                    }
                };
                let label = self.imported_label(row, tests[test.index()].id.clone(), judgement);
                let Label { test_id, author, failure, .. } = &label;
if let Some(Err(missing)) = failure.as_ref().map(|failure| check_failure(&history, test, failure)) {
let lines = if options.skip_unknown { &mut done.skipped } else { &mut faults };
lines.push(format!("line {}: {missing}", row.line));
continue;
}
if let Some(first) = seen.insert((test, failure.clone(), author.clone(), row.at), row.line) {
                    faults.push(format!("line {}: {test_id} is already labelled on line {first}", row.line));
                    continue;
                }
                let opinions = truth.about(test, failure.as_ref());
                match opinions.and_then(|opinions| opinions.by(author)) {
                    Some(own) if own.judgement == judgement && [&own.note, ""].contains(&&*label.note) => done.unchanged += 1,
                    Some(own) if !options.overwrite && row.at.is_some_and(|at| at < own.made_at) => done.older += 1,
                    Some(own) if (own.judgement != judgement || !own.note.is_empty()) && !options.overwrite && (row.at.is_none() || !own.imported) => faults.push(format!(
                        "line {}: {author} has labelled {test_id} {} here (--overwrite replaces that; --by NAME keeps both)",
                        row.line, own.judgement
                    )),
                    _ => {
                        self.store.add_label(&label)?;
                        done.added += 1;
                    }
                }
            }
            if !faults.is_empty() {
                bail!("nothing was imported, because of {}:\n  {}", count(faults.len(), "problem"), faults.join("\n  "));
            }
            let merged = Truth::new(self.store.labels()?, &by_id);
            let disputed = merged.iter().filter(|(test, opinions)| opinions.is_disputed() && !truth.opinions(*test).is_some_and(Opinions::is_disputed));
            done.disputed = disputed.map(|(test, _)| tests[test.index()].id.clone()).collect(); done.agreements = merged.agreements(); Ok(done)
        })
    }

    fn imported_label(&self, row: &lists::Row, test_id: String, judgement: Judgement) -> Label {
        let draft = self.draft_label(test_id, judgement, row.text(Column::Source).parse().unwrap_or(LabelSource::File));
        Label {
            failure: stated(row.text(Column::RunId))
                .map(|run_id| Occasion { run_id, variant: stated(row.text(Column::Variant)) }),
            note: row.text(Column::Note).to_owned(),
            author: stated(row.text(Column::Author)).unwrap_or(draft.author),
            made_at: row.at.unwrap_or(draft.made_at),
            blind: row.yes_or_no(Column::Blind) == Some(true),
            imported: true,
            settles: row.yes_or_no(Column::Settles) == Some(true),
            ..draft
        }
    }
}
