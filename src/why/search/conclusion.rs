//! Sums up a search that has ended, with or without a verdict.

use super::{Search, Verdict};
use crate::model::{Culprit, Exclusion, Suspect};
use crate::why::notebook::Goal;
use crate::why::{Conclusion, Pause, Setup};

impl Search<'_> {
    pub(super) fn conclusion(self, ending: Result<Option<Verdict>, Pause>) -> Conclusion {
        let notebook = &self.notebook;
        let rate = |setup: &Setup| notebook.tally(setup).rate(Goal::Failure);
        let (cause, failing, opposite) = match ending {
            Ok(Some(Verdict { cause, failing, opposite })) => (Ok(cause), Some(failing), opposite),
            Ok(None) if notebook.signature.is_some() => (Ok(Culprit::Unclear), self.shortest_failing(), None),
            Ok(None) => (Ok(Culprit::NotReproduced), None, None),
            Err(pause) => (Err(pause), self.shortest_failing(), None),
        };
        let failing = failing.zip(notebook.signature.clone());
        Conclusion {
            cause,
            failing: failing.map(|(setup, signature)| (setup.clone(), rate(&setup), signature)),
            opposite: opposite.as_ref().map(rate),
            ruled_out: self.ruled_out(),
            other_failures: notebook.other_failures.iter().cloned().collect(),
            runs: notebook.runs,
        }
    }

    fn shortest_failing(&self) -> Option<Setup> {
        let length = |setup: &Setup| setup.plan.ids().map_or(usize::MAX, |ids| ids.len());
        let failing = self.notebook.tallies.iter().filter(|(_, tally)| tally.failed > 0);
        let shortest = failing.min_by_key(|(setup, tally)| (length(setup), std::cmp::Reverse(tally.failed)));
        shortest.map(|(setup, _)| setup.clone())
    }

    /// Lists the suspects under which the test passed, and never failed.
    fn ruled_out(&self) -> Vec<Exclusion> {
        let mut exclusions: Vec<Exclusion> = Vec::new();
        let has_failed = |suspect: &Suspect| {
            self.tried.iter().any(|(setup, tried)| tried == suspect && self.notebook.has_met(setup, Goal::Failure))
        };
        for (setup, suspect) in self.tried.iter().filter(|(_, suspect)| !has_failed(suspect)) {
            let clean_runs = self.notebook.tally(setup).passed;
            match exclusions.iter_mut().find(|exclusion| exclusion.suspect == *suspect) {
                Some(exclusion) => exclusion.clean_runs += clean_runs,
                None => exclusions.push(Exclusion { suspect: suspect.clone(), clean_runs }),
            }
        }
        exclusions.retain(|exclusion| exclusion.clean_runs > 0);
        exclusions
    }
}
