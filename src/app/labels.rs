//! Recording and listing labels.

use anyhow::Result;
use foldhash::HashMap;

use super::Desk;
use super::lookup::find_test;
use crate::failure::mask_secrets;
use crate::ingest::stated;
use crate::model::text::strip_controls;
use crate::model::{Execution, History, Judgement, Label, LabelSource, Occasion, TestId};
use crate::pilot::Opinions;
use crate::store::LabelKey;

/// Notes are shown and shared, so they hold no controls and no credentials.
pub(super) fn clean_note(note: &str) -> String {
    mask_secrets(strip_controls(note).trim()).into_owned()
}

/// Checks that the test did fail on that occasion.
pub(super) fn check_failure(history: &History, test: TestId, occasion: &Occasion) -> Result<(), String> {
    let Occasion { run_id, variant } = occasion;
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
        let author = self.settings.author.clone();
        let made_at = (self.now)();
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

    /// Names one failure of the test, for a label. It is refused if the test did not fail in that run and variant.
    pub fn failure_named(&self, test_id: &str, run_id: String, variant: Option<String>) -> Result<Occasion> {
        let history = self.store.history()?;
        let failure = Occasion { run_id, variant };
        check_failure(&history, find_test(&history.tests, test_id)?, &failure).map_err(anyhow::Error::msg)?;
        Ok(failure)
    }

    /// Records a label. One that is given `in_view` of other people's labels overrules them, and one that is only
    /// passed on for someone does not.
    pub fn label(&self, label: &Label, in_view: bool) -> Result<LabelKey> {
        Ok(self.label_all(&[(label.clone(), in_view)])?[0])
    }

    /// Records all of the labels or none. Each comes with its `in_view`, as for [`Self::label`].
    pub fn label_all(&self, labels: &[(Label, bool)]) -> Result<Vec<LabelKey>> {
        self.store.transact(|| {
            let stored = self.store.labels()?;
            let mut authors: HashMap<_, Vec<String>> = HashMap::default();
            for label in &stored {
                authors.entry((&label.test_id, &label.failure)).or_default().push(label.author.clone());
            }
            let mut keys = Vec::new();
            for (label, in_view) in labels {
                let earlier = authors.entry((&label.test_id, &label.failure)).or_default();
                let author = stated(&label.author).unwrap_or_default();
                let settles = *in_view && earlier.iter().any(|other| *other != author);
                earlier.push(author.clone());
                let note = clean_note(&label.note);
                keys.push(self.store.add_label(&Label { author, note, settles, ..label.clone() })?);
            }
            Ok(keys)
        })
    }

    pub fn undo_labels(&self, labels: &[LabelKey]) -> Result<()> {
        let now = (self.now)();
        Ok(self.store.transact(|| labels.iter().try_for_each(|&label| self.store.withdraw_label(label, now)))?)
    }

    /// Lists each author's current labels, by test. With `earlier`, it lists the labels that those replaced too.
    pub fn labels(&self, earlier: bool) -> Result<Vec<Label>> {
        let mut labels = self.store.labels()?;
        labels.sort_by(|a, b| (&a.test_id, &a.failure).cmp(&(&b.test_id, &b.failure)));
        if earlier {
            return Ok(labels);
        }
        let by_subject = labels.chunk_by(|a, b| (&a.test_id, &a.failure) == (&b.test_id, &b.failure));
        let current = |labels: &[Label]| Opinions(labels.to_vec()).current().cloned().collect::<Vec<_>>();
        Ok(by_subject.flat_map(current).collect())
    }
}
