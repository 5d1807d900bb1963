//! What CI has seen of a test: how it fails, how often, and between which commits that began.

use crate::analysis::{Analysis, Line};
use crate::app::Desk;
use crate::app::rerun::Subject;
use crate::bisect::{Onset, Rates};
use crate::failure::Signature;
use crate::git::resolve_commit;
use crate::model::{Execution, SignatureTitle};

/// The failure to look for is the commonest among this many of the newest failures.
const RECENT_FAILURES: usize = 10;

/// Each part is empty where the history does not show it.
#[derive(Default)]
pub(super) struct Record {
    /// The failure to look for.
    pub signature: Option<Signature>,
    pub rates: Rates,
    pub good: Option<String>,
    pub bad: Option<String>,
}

/// The test's runs in the variant that decides its verdict, on the default branch if it ever failed there.
fn runs_of(analysis: &Analysis, subject: &Subject) -> Vec<Execution> {
    let finding = subject.test.and_then(|test| analysis.finding(test));
    let mut runs = finding.map(|finding| analysis.latest_executions(finding, usize::MAX)).unwrap_or_default();
    let is_on_default = |run: &Execution| analysis.scoped.line(run.run) != Line::Feature;
    if runs.iter().any(|run| run.failed() && is_on_default(run)) {
        runs.retain(is_on_default);
    }
    runs
}

impl Desk {
    pub(super) fn record_of(&self, analysis: &Analysis, subject: &Subject) -> Record {
        let history = &*analysis.history;
        let runs = runs_of(analysis, subject);
        let signature_of = |run: &Execution| -> Option<&SignatureTitle> {
            let attempts = history.attempts_in(subject.test?, run);
            attempts.iter().find_map(|attempt| Some(&history[attempt.failure?.signature]))
        };
        let recent = Vec::from_iter(runs.iter().rev().filter_map(signature_of).take(RECENT_FAILURES));
        let usual =
            recent.iter().rev().max_by_key(|failure| recent.iter().filter(|other| other.key == failure.key).count());
        let is_wanted =
            |run: &Execution| signature_of(run).zip(usual).is_none_or(|(found, usual)| found.key == usual.key);
        let failed = Vec::from_iter(runs.iter().map(|run| run.failed() && is_wanted(run)));
        let signature = usual.map(|failure| Signature { key: failure.key.clone(), title: failure.title.clone() });
        let Some(onset) = Onset::find(&failed) else { return Record::default() };

        // The checkout may lack a commit that CI tested, such as the merge of a pull request.
        let commit = |place: usize| resolve_commit(&self.settings.root, history[runs[place].run].commit_sha.as_ref()?);
        let bad = (onset.latest..runs.len()).filter(|&place| failed[place]).find_map(commit);
        // Where the history does not reach back far enough to be sure, its oldest run is the best that it has.
        let before = (0..onset.earliest.max(1)).rev().filter(|&place| !failed[place]);
        let good = before.filter_map(commit).find(|good| Some(good) != bad.as_ref());
        Record { signature, rates: onset.rates, good, bad }
    }
}
