//! Repeats the tests that the default branch has never run, so that a new flake is stopped where it comes in.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;

use super::OngoingRun;
use crate::analysis::{Scope, ScopedRuns};
use crate::app::{Desk, Judged};
use crate::gate::Problem;
use crate::model::text::count;
use crate::model::{BatchId, Rerun, Status, Timestamp};
use crate::runner::{Plan, Selection};

/// A test that fails one time in five gets through this many rounds about once in a hundred.
const MOST_ROUNDS: usize = 20;
/// The burn-in may take this share of the time that the suite took.
const SHARE_OF_RUN: f64 = 0.25;
/// A share of a quick run would not be enough to start the runner.
const LEAST_BUDGET: Duration = Duration::from_secs(10);
/// Every runner takes a seed below this.
const SEED_LIMIT: i64 = 1 << 30;

#[derive(Debug, Default, Serialize)]
pub struct BurnIn {
    pub tests: Vec<String>,
    pub rounds: usize,
    /// The tests that failed in the last round.
    pub failed: Vec<String>,
}

impl BurnIn {
    /// The failures that are no test's of the run, such as that of a whole file, and so have no ruling.
    pub(super) fn failures_outside(&self, judged: &Judged) -> Vec<Problem> {
        let has_ruling = |id: &str| {
            let mut tests = judged.decision.rulings.iter().map(|ruling| &judged.history[ruling.failure.test]);
            tests.any(|test| test.ids().any(|known| known == id))
        };
        let outside = self.failed.iter().filter(|id| !has_ruling(id));
        outside.map(|id| Problem::BrokenRun(format!("in the burn-in, {id} failed"))).collect()
    }
}

impl Desk {
    /// Returns every id that has run on the default branch, not counting this run, or `None` if the branch has no other
    /// run.
    fn run_on_default_branch(&self, own_run: &str) -> Result<Option<HashSet<String>>> {
        let history = self.store.history()?;
        let setting = self.settings.default_branch.as_deref();
        let default_branch = ScopedRuns::new(&history, &Scope::everything(), setting).default_branch;
        let counts = |batch: BatchId| {
            let run = &history[history[batch].run];
            run.branch == default_branch && !run.experiment && run.run_id != own_run
        };
        let has_run = history.tests.iter().filter(|test| {
            test.passes.list().into_iter().any(counts)
                || test.attempts.iter().any(|attempt| attempt.status != Status::Skip && counts(attempt.batch))
        });
        let ids: HashSet<String> = has_run.flat_map(|test| test.ids().map(String::from)).collect();
        Ok(Some(ids).filter(|ids| !ids.is_empty()))
    }

    /// Returns how long each test took that ran and is not `known`.
    fn times_of_others(&self, known: &HashSet<String>) -> Result<BTreeMap<String, Duration>> {
        let mut times: BTreeMap<String, Duration> = BTreeMap::new();
        self.export(|row| {
            if row.status != Status::Skip && !known.contains(row.test_id) {
                let ms = row.duration_ms.map_or(0, |ms| ms.get());
                *times.entry(row.test_id.to_owned()).or_default() += Duration::from_millis(ms.into());
            }
            Ok(())
        })?;
        Ok(times)
    }
}

/// The quickest tests that can run once within the budget.
fn fitting(times: BTreeMap<String, Duration>, budget: Duration) -> Vec<String> {
    let mut quickest_first = Vec::from_iter(times);
    quickest_first.sort_by_key(|(_, time)| *time);
    let mut total = Duration::ZERO;
    let fits = |(_, time): &(String, Duration)| {
        total += *time;
        total <= budget
    };
    quickest_first.into_iter().take_while(fits).map(|(id, _)| id).collect()
}

impl OngoingRun<'_> {
    /// Repeats the new tests of the run in `reports`, which took `run_time`. Also returns the problems of a round that
    /// broke.
    pub(super) fn burn_in(&mut self, reports: &Desk, run_time: Duration) -> Result<(BurnIn, Vec<Problem>)> {
        let budget = run_time.mul_f64(SHARE_OF_RUN).max(LEAST_BUDGET);
        let mut done = BurnIn { tests: self.choose_new_tests(reports, budget)?, ..BurnIn::default() };
        let mut spent = Duration::ZERO;
        while !done.tests.is_empty() && done.rounds < MOST_ROUNDS {
            let seed = Timestamp::now().0.rem_euclid(SEED_LIMIT) as u64;
            let shuffle = self.request.command.abilities().can_shuffle.then_some(seed);
            let plan = Plan { shuffle, ..Plan::of(Selection::Only(done.tests.clone())) };
            self.say(format!("Burn-in of {}, round {}.", count(done.tests.len(), "new test"), done.rounds + 1));
            let Some(results) = self.rerun(&plan, Rerun::BurnIn, done.rounds + 1)? else { break };
            done.rounds += 1;
            if !results.troubles.is_empty() {
                let broken = |trouble| Problem::BrokenRun(format!("in the burn-in, {trouble}"));
                return Ok((done, results.troubles.iter().map(broken).collect()));
            }
            for id in done.tests.iter().filter(|&id| done.rounds == 1 && !results.ran.contains(id)) {
                self.say(format!("The burn-in gave no result for {id}."));
            }
            if !results.failed.is_empty() {
                self.say(format!("This round failed. To repeat it: {}", self.request.command.repro(&plan)));
                done.failed.extend(results.failed);
                break;
            }
            spent += results.time;
            if spent + results.time > budget {
                break;
            }
        }
        Ok((done, Vec::new()))
    }

    /// Chooses the tests to repeat, and tells the user why if there are none.
    fn choose_new_tests(&self, reports: &Desk, budget: Duration) -> Result<Vec<String>> {
        let none_because = |reason: &str| {
            self.say(format!("No burn-in, because {reason}."));
            Ok(Vec::new())
        };
        let Some(runner) = self.request.command.runner() else {
            return none_because("flakedesk cannot select the tests of this command");
        };
        let desk = self.open_history()?;
        let Some(known) = desk.run_on_default_branch(&self.run_id)? else {
            return none_because("no history of the default branch shows which tests are new");
        };
        let mut times = reports.times_of_others(&known)?;
        // A quarantined test is known to flake, and would end the burn-in of the others.
        let this_run = reports.store.history()?;
        let quarantine = desk.quarantine(&this_run.tests)?;
        for test in this_run.test_ids().filter(|&test| quarantine.entries(test).next().is_some()) {
            times.remove(&this_run[test].id);
        }
        times.retain(|id, _| runner.can_select(id));
        if times.is_empty() {
            return none_because("no test is new");
        }
        let new = times.len();
        let chosen = fitting(times, budget);
        if chosen.len() < new {
            self.say(format!("The burn-in has no time for {}.", count(new - chosen.len(), "new test")));
        }
        Ok(chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_tests_are_left_out_of_a_budget() {
        let times = [("a", 8), ("b", 1), ("c", 3)].map(|(id, seconds)| (id.to_owned(), Duration::from_secs(seconds)));
        assert_eq!(fitting(times.into(), Duration::from_secs(10)), ["b", "c"]);
    }
}
