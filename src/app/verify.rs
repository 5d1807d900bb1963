//! What it takes to prove a fix.

use anyhow::Result;

use super::{Desk, find_test};
use crate::analysis::{Experiment, Repro, Scope};
use crate::model::Rate;

pub struct Proof {
    pub test_id: String,
    /// The rate to rule out: that of its failing configuration, or else CI's.
    pub rate: Rate,
    pub runs: usize,
    /// From the newest hunt in which it failed.
    pub repro: Option<Repro>,
}

impl Desk {
    pub fn proof(&self, part: &str) -> Result<Proof> {
        let analysis = self.analyse(self.history()?, Scope::everything());
        let test = find_test(&analysis.history.tests, part)?;
        // A verification that stopped at its first failure knows little of the rate.
        let failing =
            Experiment::all(&analysis.history, test).into_iter().filter_map(|hunt| hunt.repros.into_iter().next());
        let repro =
            failing.reduce(|newer, older| if newer.rate.hits == 1 && older.rate.hits > 1 { older } else { newer });
        let in_ci = analysis.finding(test).and_then(|finding| finding.evidence.first()).map(|evidence| evidence.rate);
        let rate = repro.as_ref().map(|repro| repro.rate).or(in_ci).unwrap_or_default();
        Ok(Proof {
            test_id: analysis.history[test].id.clone(),
            rate,
            runs: rate.clean_runs_to_rule_out().unwrap_or(Rate::FEWEST_CLEAN_RUNS),
            repro,
        })
    }
}
