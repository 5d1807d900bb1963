//! The attempts table, as a query of a team's own database gives it.

use serde_json::{Value, json};

use crate::workload::Run;

const COLUMNS: [&str; 10] =
    ["run_id", "commit_sha", "branch", "started_at", "test_id", "attempt", "status", "duration_ms", "message", "trace"];

fn rows(run: &Run) -> impl Iterator<Item = [Value; COLUMNS.len()]> {
    run.attempts.iter().map(|test| {
        let (message, trace) = test.failure.as_ref().map(|failure| (&failure.message, &failure.trace)).unzip();
        [
            json!(run.id.to_string()),
            json!(run.commit),
            json!("main"),
            json!(run.started_at.to_string()),
            json!(test.node_id()),
            json!(1),
            json!(test.outcome("pass", "fail")),
            json!(test.ms),
            json!(message),
            json!(trace),
        ]
    })
}

pub fn csv(run: &Run) -> String {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(COLUMNS).unwrap();
    rows(run).try_for_each(|row| csv.serialize(row)).unwrap();
    String::from_utf8(csv.into_inner().unwrap()).unwrap()
}

pub fn json_lines(run: &Run) -> String {
    super::json::lines(rows(run).map(|row| COLUMNS.into_iter().zip(row).collect()))
}
