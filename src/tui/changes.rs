//! The changes that the workbench can make, and undoing them. One change may concern many tests.

use anyhow::Result;

use crate::app::{Desk, Edit, Home, Terms};
use crate::model::text::{count, own_name};
use crate::model::{History, Judgement, Label, LabelSource, Occasion, Period, TriageAction, TriageKind, Uid};
use crate::report::triage;
use crate::store::LabelKey;

/// A quarantine that is begun in the workbench lasts this long.
const QUARANTINE_FOR: Period = Period::days(14);
pub const USUAL_SNOOZE: &str = "14d";

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Label(Vec<NewLabel>),
    /// `text` is what the user typed: a name, a length, a commit or a note.
    Triage {
        test_ids: Vec<String>,
        kind: TriageKind,
        text: String,
    },
    Quarantine(NewEntries),
    Release(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewLabel {
    pub test_id: String,
    pub failure: Option<Occasion>,
    pub judgement: Judgement,
    pub note: String,
    pub source: LabelSource,
    pub blind: bool,
    /// Other people's labels were on screen, so this one overrules them.
    pub in_view_of_others: bool,
}

impl NewLabel {
    pub fn new(test_id: String, judgement: Judgement) -> Self {
        Self {
            test_id,
            failure: None,
            judgement,
            note: String::new(),
            source: LabelSource::Backlog,
            blind: false,
            in_view_of_others: false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewEntries {
    pub test_ids: Vec<String>,
    pub tracking: String,
    /// The text that a failure must contain to be excused. If it is empty, every failure is.
    pub matching: String,
    pub all_parameters: bool,
}

pub struct Done {
    /// The message that tells the user what was done.
    pub said: String,
    /// The test to select, so that a correction reaches the one that was undone.
    pub returns_to: Option<String>,
}

enum Undo {
    Labels(Vec<LabelKey>),
    Triage(Vec<Uid>),
    Allowlist(Edit),
}

/// The changes that can still be undone, oldest first.
#[derive(Default)]
pub struct Changes(Vec<(Undo, Done)>);

/// Names the tests in a message: a single test by its own name, and several by their number.
pub fn subject(test_ids: &[String]) -> String {
    match test_ids {
        [only] => own_name(only).to_owned(),
        _ => count(test_ids.len(), "test"),
    }
}

impl Change {
    fn first_test(&self) -> Option<&String> {
        match self {
            Self::Label(labels) => labels.first().map(|label| &label.test_id),
            Self::Triage { test_ids, .. } | Self::Quarantine(NewEntries { test_ids, .. }) | Self::Release(test_ids) => {
                test_ids.first()
            }
        }
    }
}

impl Changes {
    pub fn apply(&mut self, change: Change, desk: &Desk, history: &History) -> Result<Done> {
        let returns_to = change.first_test().cloned();
        let (said, undo) = match change {
            Change::Label(labels) => label(labels, desk)?,
            Change::Triage { test_ids, kind, text } => {
                let action = draft_triage(kind, text.trim(), desk, history)?;
                let said = triage::done(&action, &subject(&test_ids));
                (said, Undo::Triage(desk.record_triage(&test_ids, &[action])?))
            }
            Change::Quarantine(entries) => quarantine(&entries, desk)?,
            Change::Release(test_ids) => {
                let edit = desk.remove_from_quarantine(&test_ids)?;
                (format!("Released {} {}", subject(&edit.ids), allowlist_place(desk)), Undo::Allowlist(edit))
            }
        };
        self.0.push((undo, Done { said: format!("Undone: {said}"), returns_to }));
        Ok(Done { said, returns_to: None })
    }

    pub fn undo(&mut self, desk: &Desk) -> Result<Done> {
        match self.0.last() {
            Some((Undo::Labels(keys), _)) => desk.undo_labels(keys)?,
            Some((Undo::Triage(steps), _)) => desk.withdraw_triage(steps)?,
            // An edit that cannot be undone is dropped, so that it does not stand in the way of those before it.
            Some((Undo::Allowlist(edit), _)) => desk.undo_edit(edit).inspect_err(|_| drop(self.0.pop()))?,
            None => {}
        }
        match self.0.pop() {
            Some((_, done)) => Ok(done),
            None => Ok(Done { said: "Nothing to undo".to_owned(), returns_to: None }),
        }
    }
}

fn label(new: Vec<NewLabel>, desk: &Desk) -> Result<(String, Undo)> {
    let test_ids: Vec<String> = new.iter().map(|label| label.test_id.clone()).collect();
    let draft = |NewLabel { test_id, failure, judgement, note, source, blind, in_view_of_others }| {
        (Label { failure, note, blind, ..desk.draft_label(test_id, judgement, source) }, in_view_of_others)
    };
    let labels: Vec<(Label, bool)> = new.into_iter().map(draft).collect();
    let describe = |(label, _): &(Label, bool)| {
        let place = label.failure.as_ref().map(|failure| format!(" in run {}", failure.run_id)).unwrap_or_default();
        let noted = if label.note.is_empty() { "" } else { ", with a note" };
        format!("Labelled {}{place} {}{noted}", subject(&test_ids), label.word())
    };
    Ok((labels.first().map(describe).unwrap_or_default(), Undo::Labels(desk.label_all(&labels)?)))
}

fn draft_triage(kind: TriageKind, text: &str, desk: &Desk, history: &History) -> Result<TriageAction> {
    match kind {
        TriageKind::Assign => Ok(desk.draft_assignment(text)),
        TriageKind::Snooze => desk.draft_snooze(history, if text.is_empty() { USUAL_SNOOZE } else { text }),
        TriageKind::Fix => desk.draft_fix(history, text),
        TriageKind::Open => Ok(TriageAction::Open),
        TriageKind::Note => desk.draft_note(text),
    }
}

fn quarantine(entries: &NewEntries, desk: &Desk) -> Result<(String, Undo)> {
    let NewEntries { test_ids, tracking, matching, all_parameters } = entries;
    let expires = (desk.now)() + QUARANTINE_FOR;
    let terms = Terms { tracking, expires, note: "", matching: Some(matching), all_parameters: *all_parameters };
    let edit = desk.add_to_quarantine(test_ids, &terms)?;
    let said = format!("Quarantined {} through {} {}", subject(&edit.ids), expires.date(), allowlist_place(desk));
    Ok((said, Undo::Allowlist(edit)))
}

fn allowlist_place(desk: &Desk) -> String {
    let path = desk.allowlist_path();
    match desk.home {
        Home::Demo => "in the demo".to_owned(),
        _ => format!("in {}", path.strip_prefix(&desk.settings.root).unwrap_or(&path).display()),
    }
}
