//! Recording triage steps, and reading where the work stands.

use anyhow::{Result, ensure};

use super::Desk;
use super::ancestry::GitAncestry;
use super::labels::clean_note;
use crate::analysis::{Analysis, Triage};
use crate::git::resolve_commit;
use crate::model::text::{is_hash, one_line};
use crate::model::{Fix, History, Period, Timestamp, TriageAction, Uid};

const LONGEST_SNOOZE: Period = Period::days(366);

/// The id of CI's newest run. A step records it, to tell which of the runs with no date came after the step.
fn newest_run(history: &History) -> Option<String> {
    history.runs.iter().rfind(|run| !run.experiment).map(|run| run.run_id.clone())
}

impl Desk {
    pub fn triage(&self, analysis: &Analysis) -> Result<Triage> {
        let ancestry = GitAncestry::new(&self.settings.root, &analysis.history);
        Ok(analysis.triage(self.store.triage_steps()?, &ancestry, (self.now)()))
    }

    /// Records every action for every test, or nothing. Returns the steps, for [`Self::withdraw_triage`].
    pub fn record_triage(&self, test_ids: &[String], actions: &[TriageAction]) -> Result<Vec<Uid>> {
        let now = (self.now)();
        self.store.transact(|| {
            let mut steps = Vec::new();
            for test_id in test_ids {
                for action in actions {
                    steps.push(self.store.add_triage_step(test_id, action, &self.settings.author, now)?);
                }
            }
            Ok(steps)
        })
    }

    pub fn withdraw_triage(&self, steps: &[Uid]) -> Result<()> {
        let now = (self.now)();
        Ok(self.store.transact(|| steps.iter().try_for_each(|step| self.store.withdraw_triage_step(step, now)))?)
    }

    /// An empty name assigns the test to nobody.
    pub fn draft_assignment(&self, name: &str) -> TriageAction {
        let name = one_line(name).trim().to_owned();
        TriageAction::Assign(Some(name).filter(|name| !name.is_empty()))
    }

    /// `until` is a length such as `14d`, or a date.
    pub fn draft_snooze(&self, history: &History, until: &str) -> Result<TriageAction> {
        let now = (self.now)();
        let until: Timestamp = match until.parse::<Period>() {
            Ok(length) => now + length,
            Err(error) => until.parse().map_err(|_| error)?,
        };
        ensure!(until > now, "{} has passed; choose a later end for the snooze", until.minute());
        ensure!(until - now <= LONGEST_SNOOZE, "a snooze lasts a year at most");
        Ok(TriageAction::Snooze { until, newest_run: newest_run(history) })
    }

    /// `commit` is an id, or any name that the checkout knows, such as `HEAD`. It is empty where none is known.
    pub fn draft_fix(&self, history: &History, commit: &str) -> Result<TriageAction> {
        let newest_run = newest_run(history);
        let name = commit.trim();
        if name.is_empty() {
            return Ok(TriageAction::Fix(Fix { commit: None, newest_run, proof: None }));
        }
        let is_stored = history.runs.iter().any(|run| run.commit_sha.as_deref() == Some(name));
        let commit = if is_stored { Some(name.to_owned()) } else { resolve_commit(&self.settings.root, name) };
        let commit = commit.or_else(|| is_hash(name).then(|| name.to_lowercase()));
        ensure!(
            commit.is_some(),
            "`{name}` is no commit of the checkout or the history; give at least 7 digits of its id"
        );
        Ok(TriageAction::Fix(Fix { commit, newest_run, proof: None }))
    }

    pub fn draft_note(&self, text: &str) -> Result<TriageAction> {
        let note = clean_note(text);
        ensure!(!note.is_empty(), "the note is empty");
        Ok(TriageAction::Note(note))
    }
}
