//! Recording, importing and exporting labels.

use std::io::Read;

use anyhow::{Result, bail};
use foldhash::HashMap;

use super::Desk;
use super::lookup::{Spellings, Unmatched, find_test};
use crate::ingest::lists::{self, Column};
use crate::model::text::count;
use crate::model::{Judgement, Label, LabelSource, TestId};
use crate::pilot::{Opinions, Truth};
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
    pub skipped: Vec<Unmatched>,
    /// Tests on which the file and the labels here now disagree.
    pub disputed: Vec<String>,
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
        Label { test_id, judgement, note: String::new(), author, made_at, source, blind: false, imported: false }
    }

    pub fn label(&self, label: &Label) -> Result<LabelKey> {
        Ok(self.store.add_label(label)?)
    }

    pub fn undo_label(&self, label: LabelKey) -> Result<()> {
        Ok(self.store.withdraw_label(label, (self.now)())?)
    }

    /// Each author's current labels by test, or with `earlier` the ones that they replaced too.
    pub fn labels(&self, earlier: bool) -> Result<Vec<Label>> {
        let mut labels = self.store.labels()?;
        labels.sort_by(|a, b| a.test_id.cmp(&b.test_id));
        let current = |labels: &[Label]| Opinions(labels.to_vec()).current().cloned().collect::<Vec<_>>();
        Ok(if earlier { labels } else { labels.chunk_by(|a, b| a.test_id == b.test_id).flat_map(current).collect() })
    }

    /// Applies the whole file or, with every fault listed by line, none of it.
    pub fn import_labels(&self, file: impl Read, options: LabelImportOptions) -> Result<LabelImport> {
        let mut rows = lists::read_labels(file)?;
        rows.sort_by_key(|row| row.at);
        self.store.transact(|| {
            let tests = self.store.tests()?;
            let by_id = tests.iter().enumerate().map(|(at, test)| (test.id.as_str(), TestId::new(at))).collect();
            let (spellings, truth) = (Spellings::new(&tests), Truth::new(self.store.labels()?, &by_id));
            let (mut done, mut faults, mut seen) = (LabelImport::default(), Vec::new(), HashMap::default());
            // A row with no label is one that nobody has got to yet.
            for row in rows.iter().filter(|row| !row.text(Column::Label).is_empty()) {
                let (test, judgement) = match (spellings.find(row.text(Column::TestId), row.line), row.text(Column::Label).parse()) {
                    (Ok(test), Ok(judgement)) => (test, judgement),
                    (Err(unmatched), Ok(_)) => {
                        if options.skip_unknown { done.skipped.push(unmatched) } else { faults.push(format!("{unmatched} (--skip-unknown leaves it out)")) }
                        continue;
                    }
                    (_, Err(word)) => {
                        faults.push(format!("line {}: {word}", row.line));
                        continue;
                    }
                };
                let label = self.imported_label(row, tests[test.index()].id.clone(), judgement);
                let Label { test_id, author, .. } = &label;
                if let Some(first) = seen.insert((test, author.clone(), row.at), row.line) {
                    faults.push(format!("line {}: {test_id} is already labelled on line {first}", row.line));
                    continue;
                }
                let opinions = truth.opinions(test);
                match opinions.and_then(|opinions| opinions.by(author)) {
                    Some(own) if own.judgement == judgement && [&own.note, ""].contains(&&*label.note) => done.unchanged += 1,
                    Some(own) if row.at.is_some_and(|at| at < own.made_at) => done.unchanged += 1,
                    Some(own) if own.judgement != judgement && !options.overwrite && (row.at.is_none() || !own.imported) => faults.push(format!(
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
            done.disputed = disputed.map(|(test, _)| tests[test.index()].id.clone()).collect();
            Ok(done)
        })
    }

    fn imported_label(&self, row: &lists::Row, test_id: String, judgement: Judgement) -> Label {
        let draft = self.draft_label(test_id, judgement, row.text(Column::Source).parse().unwrap_or(LabelSource::File));
        Label {
            note: row.text(Column::Note).to_owned(),
            author: crate::ingest::stated(row.text(Column::Author)).unwrap_or(draft.author),
            made_at: row.at.unwrap_or(draft.made_at),
            blind: row.yes_or_no(Column::Blind) == Some(true),
            imported: true,
            ..draft
        }
    }
}
