//! What a report leaves in doubt. None of it counts as a pass: each is an error of the run, which blocks the gate.

use crate::ingest::recorder::Recorder;
use crate::model::Status;

/// Reads a test's status from its word. An unknown word is an error of the run.
pub fn status(word: &str, test: &str, out: &mut Recorder) -> Status {
    word.parse().unwrap_or_else(|_| unknown_status(word, test, out))
}

/// Notes the error, and returns the status under which the test is stored: a skip, since it has no outcome.
pub fn unknown_status(word: &str, test: &str, out: &mut Recorder) -> Status {
    out.run_error(&format!("{test} has the status `{word}`, which is no pass, failure or skip"));
    Status::Skip
}

/// Compares one of a report's own totals with what it lists.
pub fn check_total(what: &str, stated: u64, listed: usize, out: &mut Recorder) {
    if stated > listed as u64 {
        out.run_error(&format!("the report counts {stated} {what}, but lists {listed}"));
    }
}

/// Adds up the totals that some attributes state. One that is no number counts as 0.
pub fn sum<S: AsRef<str>>(totals: &[S]) -> u64 {
    totals.iter().filter_map(|total| total.as_ref().parse().ok()).fold(0, u64::saturating_add)
}

/// node:test tells of a late exception, and of coverage that is too low, only in the comments of its JUnit report.
pub fn check_node_comments<'a>(comments: impl Iterator<Item = &'a str>, out: &mut Recorder) {
    for error in comments.filter_map(|comment| comment.trim().strip_prefix("Error: ")) {
        // Only the start of a comment is kept, so it is known by its first words.
        if ["Test \"", "Test hook \"", "A resource generated"].iter().any(|start| error.starts_with(start)) {
            out.run_error("the code of a test threw an error after the test had ended");
        } else if error.contains("coverage does not meet threshold") {
            out.run_error(error);
        }
    }
}

/// Call this when a report says that its run failed. If nothing else in the report explains that, it notes an error.
pub fn explain_failed_run(failures: usize, out: &mut Recorder) {
    if failures == 0 && !out.has_run_errors() {
        out.run_error("the report says that the run failed, though no test did");
    }
}
