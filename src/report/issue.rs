//! The body of the tracking issue.

use super::backlog::{Backlog, FEW_TESTS};
use super::triage::Work;
use super::{markdown, outcomes, wording};
use crate::analysis::{Analysis, Detector, Finding};
use crate::app::Owners;
use crate::github::MARKER;

/// GitHub allows this many characters in an issue, so this many bytes always fit.
const MOST_BYTES: usize = 65_536;

pub fn body(analysis: &Analysis, owners: &Owners, work: Work, backlog: &[&Finding]) -> String {
    let listing = Backlog::new(analysis, owners, work, Detector::Evidence).document(backlog, FEW_TESTS);
    let [headline, basis, assumptions] = [
        work.headline(analysis, Detector::Evidence, usize::MAX),
        wording::basis(analysis),
        wording::assumptions(analysis, work.triage),
    ]
    .map(|text| markdown::text(&text));
    let with_rows = |most| {
        format!(
            "{MARKER}\n\n**{headline}**\n\n{basis}.\n\n{}\n{}\n\n{assumptions}\n\n\
             `flakedesk show TEST` gives a test's evidence. `flakedesk github issue` rewrites this text, \
             so put notes in comments.\n",
            markdown::table(&listing, most),
            outcomes::LEGEND,
        )
    };
    let row_counts = Vec::from_iter(1..=listing.rows.len());
    let most_that_fit = row_counts.partition_point(|&most| with_rows(most).len() <= MOST_BYTES);
    with_rows(most_that_fit)
}
