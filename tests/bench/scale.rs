//! The same commands on a history of one million attempts and on one of ten million.

use std::path::Path;

use crate::{flakedesk, median_seconds, reports, workload};

const TESTS: usize = 5000;
const STEPS: [&str; 4] = ["ingest", "backlog", "gate one run", "add one run"];

fn seconds(folder: &Path, runs: usize) -> [f64; STEPS.len()] {
    let newest = workload::write(&folder.join("runs"), TESTS, runs + 1, reports::junit).pop().unwrap();
    std::fs::rename(newest.parent().unwrap(), folder.join("new")).unwrap();
    let ingest = median_seconds(|| {
        std::fs::remove_file(folder.join("history.db")).ok();
        flakedesk(folder, "ingest runs");
    });
    let mut ids = 0..;
    let add = || flakedesk(folder, &format!("ingest new --run extra-{}", ids.next().unwrap()));
    [
        ingest,
        median_seconds(|| flakedesk(folder, "backlog")),
        median_seconds(|| flakedesk(folder, "gate new")),
        median_seconds(add),
    ]
}

pub fn compare() {
    let [small, large] = [200, 2000].map(|runs| seconds(tempfile::tempdir().unwrap().path(), runs));
    println!("                1M attempts  10M attempts");
    for (name, (small, large)) in STEPS.iter().zip(small.into_iter().zip(large)) {
        println!("{name:<16}{:>8.1} ms {:>10.1} ms {:>6.1} x", small * 1e3, large * 1e3, large / small);
    }
}
