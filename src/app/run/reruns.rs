//! Runs the failed tests again, apart from their suite. That is evidence, and never an excuse.

use std::collections::BTreeSet;

use anyhow::Result;

use super::OngoingRun;
use crate::app::Judged;
use crate::model::Rerun;
use crate::model::text::count;
use crate::runner::{Plan, Selection};

const MOST_RERUNS: usize = 2;
/// More failures than this have one cause, which a rerun would only confirm slowly.
const MASS_FAILURE: usize = 20;
/// More failures than this have one cause too, if they are most of the suite.
const MASS_FAILURE_OF_SMALL_SUITE: usize = 5;

fn is_mass_failure(failed: usize, ran: usize) -> bool {
    failed > MASS_FAILURE || failed > MASS_FAILURE_OF_SMALL_SUITE && 2 * failed > ran
}

impl OngoingRun<'_> {
    /// Returns whether anything was rerun.
    pub(super) fn rerun_failures(&mut self, judged: &Judged) -> Result<bool> {
        // A failure with an obstacle blocks because of the run, whatever the test does by itself.
        let open = judged.decision.rulings.iter().filter(|ruling| ruling.blocks() && ruling.obstacle.is_none());
        let mut ids = BTreeSet::from_iter(open.map(|ruling| judged.history[ruling.failure.test].id.clone()));
        if ids.is_empty() {
            return Ok(false);
        }
        let Some(runner) = self.request.command.runner() else {
            self.say("Nothing is rerun, because flakedesk cannot select the tests of this command.");
            return Ok(false);
        };
        if !judged.decision.problems.is_empty() {
            self.say("Nothing is rerun, because the run is broken.");
            return Ok(false);
        }
        if is_mass_failure(ids.len(), judged.retried.total) {
            self.say(format!("Nothing is rerun, because {} failed.", count(ids.len(), "test")));
            return Ok(false);
        }
        ids.retain(|id| runner.can_select(id));
        for number in 1..=MOST_RERUNS {
            if ids.is_empty() {
                break;
            }
            self.say(format!("Rerunning {} ({number} of at most {MOST_RERUNS}).", count(ids.len(), "failed test")));
            let plan = Plan::of(Selection::Only(Vec::from_iter(ids.iter().cloned())));
            let Some(results) = self.rerun(&plan, Rerun::Alone, number)? else { break };
            results.troubles.iter().for_each(|trouble| self.say(format!("In the rerun, {trouble}.")));
            for id in ids.difference(&results.ran) {
                self.say(format!("The rerun gave no result for {id}."));
            }
            ids.retain(|id| results.failed.contains(id));
        }
        Ok(true)
    }
}
