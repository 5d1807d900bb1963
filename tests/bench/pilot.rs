//! What a long pilot adds to the gate, and how its report grows.

use std::path::Path;

use flakedesk::model::{Period, Timestamp};

use crate::histories::{END, Shape};
use crate::workload::{self, Attempt};
use crate::{flakedesk, median_seconds, reports, scratch_folder};

const TESTS: usize = 5000;
const RUNS_A_YEAR: usize = 800;
const YEAR: Period = Period::days(365);
/// Every flaky test gets a label, and one in so many of the labels says that the flag was wrong.
const LABELS_PER_WRONG_FLAG: usize = 10;

fn start_and_promote(folder: &Path, since: Timestamp) {
    flakedesk(folder, &format!("pilot start --detector evidence --since {}", since.date()));
    flakedesk(folder, "pilot promote --force");
    let mut labels = "test_id,label\n".to_owned();
    for (position, test) in (0..TESTS).step_by(workload::TESTS_PER_FLAKE).enumerate() {
        let attempt = Attempt::new(test, 0);
        let label = if position % LABELS_PER_WRONG_FLAG == 0 { "not-flaky" } else { "flaky" };
        labels += &format!("{}::{},{label}\n", attempt.class(), attempt.name);
    }
    std::fs::write(folder.join("labels.csv"), labels).unwrap();
    flakedesk(folder, "label import labels.csv");
}

pub fn compare() {
    for years in [1, 2, 4] {
        let scratch = scratch_folder();
        let folder = scratch.path();
        let between_runs = Period(YEAR.0 / RUNS_A_YEAR as i64);
        let runs = years * RUNS_A_YEAR;
        let shape =
            Shape { tests: TESTS, runs, between_runs, variants: 1, shards: 1, selection: 1, has_durations: false };
        shape.write(&folder.join("history.db"));
        let report = workload::write(&folder.join("runs"), TESTS, 1, reports::junit).remove(0);
        std::fs::rename(report, folder.join("red.xml")).unwrap();

        let alone = median_seconds(|| flakedesk(folder, "gate red.xml"));
        start_and_promote(folder, END - Period(YEAR.0 * years as i64));
        let piloted = median_seconds(|| flakedesk(folder, "gate red.xml"));
        let report = median_seconds(|| flakedesk(folder, "pilot report"));
        println!(
            "{years} years: gate {:.1} ms, with a promoted detector {:.2} x; pilot report {:.1} ms",
            alone * 1e3,
            piloted / alone,
            report * 1e3
        );
    }
}
