//! Which of the quarantined tests a runner can be told to run.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;

use super::Desk;
use crate::model::{Runner, Test};
use crate::quarantine::Listed;
use crate::runner::{from_folder, selectors};

pub struct QuarantineFilter {
    /// The arguments for each invocation of the runner.
    pub invocations: Vec<Vec<String>>,
    /// Each id that was left out, with the reason.
    pub left_out: Vec<String>,
}

impl Desk {
    /// Selects the quarantined tests for a runner that is started in the folder `here`.
    pub fn quarantine_filter(&self, runner: Runner, here: &Path) -> Result<QuarantineFilter> {
        let tests = self.tests()?;
        let mut ids = IndexSet::new();
        let mut left_out = Vec::new();
        for listed in &self.quarantine(&tests)?.listed {
            if let Some(problem) = listed.problem() {
                left_out.push(problem);
            } else if runner == Runner::Pytest && listed.tests.is_empty() && !tests.is_empty() {
                // pytest runs no test at all if it cannot find one of the ids.
                left_out.push(format!("{}: the history has no such test", listed.id));
            } else {
                for (id, known_runner) in covered_ids(listed, &tests) {
                    match selectable_id(id, known_runner, runner, here) {
                        Ok(id) => _ = ids.insert(id),
                        Err(reason) => left_out.push(format!("{id}: {reason}")),
                    }
                }
            }
        }
        let ids = Vec::from_iter(ids.iter().map(String::as_str));
        Ok(QuarantineFilter { invocations: selectors(runner, &ids), left_out })
    }
}

/// Not every runner selects a function's parameters by its name, so each known test of an entry is named by itself.
fn covered_ids<'a>(listed: &'a Listed, tests: &'a [Test]) -> Vec<(&'a str, Option<Runner>)> {
    if listed.tests.is_empty() {
        return vec![(&listed.id, None)];
    }
    listed.tests.iter().map(|test| &tests[test.index()]).map(|test| (test.id.as_str(), test.runner)).collect()
}

/// The id as the runner needs it, or else why the runner cannot select the test.
fn selectable_id(id: &str, known_runner: Option<Runner>, runner: Runner, here: &Path) -> Result<String, String> {
    if known_runner.is_some_and(|known| known != runner) || !runner.can_select(id) {
        return Err(format!("it is not an id that {runner} can select"));
    }
    match runner {
        Runner::Jest | Runner::Vitest => from_folder(id, here).ok_or("its file is outside this folder".to_owned()),
        _ => Ok(id.to_owned()),
    }
}
