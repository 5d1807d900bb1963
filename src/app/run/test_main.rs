//! Go reports the same for a package whether or not its `TestMain` failed after a test did.
//! So before an excuse makes a run green, the package is run without its failed tests.

use std::collections::BTreeSet;

use anyhow::Result;

use super::OngoingRun;
use super::round::Round;
use crate::app::Judged;
use crate::gate::Problem;
use crate::model::Runner;
use crate::model::text::{GO_PACKAGE, own_name};
use crate::runner::{Plan, Selection};

/// A name that selects no test.
const NO_TEST: &str = "TestFlakedeskSelectsNothing";

impl OngoingRun<'_> {
    pub(super) fn check_test_mains(&mut self, suite: &Round, judged: &Judged) -> Result<Vec<Problem>> {
        if self.request.command.runner() != Some(Runner::Go) {
            return Ok(Vec::new());
        }
        let failed = judged.decision.rulings.iter().map(|ruling| &judged.history[ruling.failure.test].id);
        let packages = BTreeSet::from_iter(failed.filter_map(|id| Some(id.split_once("::")?.0)));
        let mut problems = Vec::new();
        for package in packages {
            let mut tests = vec![format!("{package}::{NO_TEST}")];
            // It may be complaining of what its tests did, such as a leak, which only they can bring about again.
            if suite.results.packages_with_late_output.iter().any(|other| other == package) {
                tests.extend(self.passed_in(package, suite)?);
            }
            self.say(format!("Checking that {package} passes without its failed tests."));
            let Some(round) = self.execute(&Plan::of(Selection::Only(tests)))? else { break };
            let has_failed_test =
                self.read_reports(&round.results.reports)?.failed.iter().any(|id| own_name(id) != GO_PACKAGE);
            if round.code != 0 && !has_failed_test {
                problems.push(Problem::BrokenRun(format!("{package} fails outside its tests, as in its TestMain")));
            }
        }
        Ok(problems)
    }

    /// A package's top-level tests that passed.
    fn passed_in(&self, package: &str, suite: &Round) -> Result<Vec<String>> {
        let results = self.read_reports(&suite.results.reports)?;
        let is_wanted =
            |id: &&String| id.split_once("::").is_some_and(|(scope, name)| scope == package && !name.contains('/'));
        Ok(results.ran.difference(&results.failed).filter(is_wanted).cloned().collect())
    }
}
