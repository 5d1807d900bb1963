//! The runs in which unusually many tests failed together.

use std::collections::BTreeMap;

use super::Analysis;
use super::account::Crowd;
use crate::model::{Execution, RunId, TestId};

#[derive(Clone, Debug)]
pub struct Incident {
    pub run: RunId,
    /// The tests that began to fail in it.
    pub tests: Vec<TestId>,
}

impl Analysis {
    /// A crowd of failures is no incident if most of its tests turned out to have regressed, or to flake together.
    pub(super) fn find_incidents(&self) -> Vec<Incident> {
        let mut victims: BTreeMap<RunId, usize> = BTreeMap::new();
        for &run in self.findings.iter().flat_map(|finding| &finding.incident_runs) {
            *victims.entry(run).or_default() += 1;
        }
        let incident = |(run, victims): (RunId, usize)| {
            let neighbours = self.ledger().neighbours(run);
            let tests = neighbours.new_failures(run);
            let is_incident = neighbours.crowd(run) != Crowd::None && 2 * victims > tests.len();
            is_incident.then(|| Incident { run, tests: tests.to_vec() })
        };
        victims.into_iter().filter_map(incident).collect()
    }

    /// The incidents in the window, oldest first.
    pub fn incidents(&self) -> &[Incident] {
        &self.incidents
    }

    pub fn is_incident(&self, execution: &Execution) -> bool {
        self.is_incident_run(execution.run)
    }

    pub fn is_incident_run(&self, run: RunId) -> bool {
        self.incidents.binary_search_by_key(&run, |incident| incident.run).is_ok()
    }
}
