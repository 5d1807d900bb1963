//! What others say of the tests: the planted truth, and an imaginary vendor's flags.

use std::collections::{BTreeMap, BTreeSet};

use crate::calendar::{HOUR, rfc3339};
use crate::catalogue::Test;
use crate::simulate::Build;
use crate::story::{LABELLED, PLANTS, names};

const VENDOR_FAILED_RUNS: usize = 6;

pub fn labels(tests: &[Test]) -> String {
    let mut csv = String::from("test_id,label\n");
    for Test { id, .. } in tests {
        if LABELLED.iter().any(|pattern| names(pattern, id)) {
            let flaky = PLANTS.iter().any(|plant| plant.is_flake() && names(plant.tests, id));
            csv += &format!("{id},{}\n", if flaky { "flaky" } else { "not-flaky" });
        }
    }
    csv
}

/// The vendor counts runs with a failure and never asks why, so it misses rare flakes and flags
/// real breakage. The closer together the failures, the higher its score.
pub fn vendor_flags(builds: &[Build]) -> String {
    let mut csv = String::from("test_id,score,flagged_at\n");
    let mut failed_in = BTreeMap::<&str, Vec<usize>>::new();
    for (position, build) in builds.iter().enumerate() {
        let executions = build.jobs.iter().flat_map(|job| &job.executions);
        let failed = executions.filter(|execution| !execution.failures.is_empty());
        for id in failed.map(|execution| execution.test.id.as_str()).collect::<BTreeSet<_>>() {
            let positions = failed_in.entry(id).or_default();
            positions.push(position);
            if positions.len() == VENDOR_FAILED_RUNS {
                let score = 50 + 49 * 40 / (40 + position - positions[0]);
                csv += &format!("{id},0.{score},{}\n", rfc3339(build.run.started + HOUR / 4));
            }
        }
    }
    csv
}
