//! The gate's decision in the two forms that GitHub Actions shows: a job summary, and annotations.

use super::failure::{reason, title, warning};
use super::{MOST_ROWS, in_listed_order, listings, problems, summary, warnings};
use crate::app::Judged;
use crate::gate::Ruling;
use crate::model::Runner;
use crate::model::text::{one_line, truncate};
use crate::report::markdown;

/// Each text of an annotation is cut to this many columns.
const LONGEST_TEXT: usize = 1000;

pub fn job_summary(judged: &Judged) -> String {
    let is_green = !judged.decision.blocks();
    let mut text = format!("# Test gate: {}\n\n{}\n\n", if is_green { "passed" } else { "blocked" }, summary(judged));
    for line in problems(judged).iter().chain(&warnings(judged)).take(MOST_ROWS) {
        text += &format!("- {}\n", markdown::text(line));
    }
    text += &markdown::sections(&listings(judged), MOST_ROWS);
    markdown::within(text, markdown::JOB_SUMMARY_BYTES)
}

/// GitHub's workflow commands, one a line.
pub fn annotations(judged: &Judged) -> Vec<String> {
    let data = |text: &str| one_line(&truncate(text, LONGEST_TEXT, "…")).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let annotate = |ruling: &Ruling| {
        let level = if ruling.blocks() {
            "error"
        } else if warning(ruling).is_some() {
            "warning"
        } else {
            "notice"
        };
        let test = &judged.history[ruling.failure.test];
        // A pytest id starts with the test's file.
        let file_in_id = test.id.split("::").next().filter(|_| test.runner == Some(Runner::Pytest));
        let file = test.file.as_deref().or(file_in_id);
        let file = file.map(|file| format!("file={},", property(file))).unwrap_or_default();
        let message = [title(judged, ruling), &reason(judged, ruling)].map(data).join("%0A");
        let heading = property(&format!("{} ({})", test.id, ruling.failure.assessment));
        format!("::{level} {file}title={heading}::{message}")
    };
    let blocking = in_listed_order(judged, true);
    let excused = in_listed_order(judged, false);
    let problems = problems(judged).into_iter().map(|problem| format!("::error title=Test gate::{}", data(&problem)));
    let warnings = warnings(judged).into_iter().map(|warning| format!("::warning title=Test gate::{}", data(&warning)));
    problems.chain(warnings).chain(blocking.into_iter().chain(excused).map(annotate)).take(MOST_ROWS).collect()
}
