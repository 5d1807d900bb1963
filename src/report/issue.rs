//! The body of the tracking issue.

use super::{Fit, Listing, markdown, wording};
use crate::analysis::{Analysis, Detector, Finding};
use crate::app::Owners;
use crate::github::MARKER;

/// GitHub takes this many characters, so as many bytes always fit.
const MOST_BYTES: usize = 65_536;
const STRIP_LENGTH: usize = 20;

pub fn body(analysis: &Analysis, owners: &Owners, backlog: &[&Finding]) -> String {
    let row = |finding: &&Finding| {
        let cells = [
            finding.verdict.to_string(),
            analysis.history[finding.test].id.clone(),
            wording::deciding_variant(analysis, finding).to_owned(),
            wording::fails(finding),
            wording::strip(analysis, finding, STRIP_LENGTH),
            wording::cost(finding),
            owners.of(finding.test).join(" "),
        ];
        (Some(finding.test), cells)
    };
    let columns = [
        ("Verdict", Fit::Left),
        ("Test", Fit::TestId),
        ("Variant", Fit::Left),
        ("Fails", Fit::Left),
        ("Latest runs", Fit::Extra),
        ("Cost/wk", Fit::Right),
        ("Owner", Fit::Extra),
    ];
    let listing = Listing::new("", columns, backlog.iter().map(row)).or("No test needs attention.");
    let [headline, basis, assumptions] = [
        wording::headline(analysis, Detector::Evidence, usize::MAX),
        wording::basis(analysis),
        wording::assumptions(analysis),
    ]
    .map(|text| markdown::text(&text));
    let with_rows = |most| {
        format!(
            "{MARKER}\n\n**{headline}**\n\n{basis}.\n\n{}\n{}\n\n{assumptions}\n\n\
             `flakedesk show TEST` gives a test's evidence. `flakedesk github issue` rewrites this text, \
             so put notes in comments.\n",
            markdown::table(&listing, most),
            wording::LEGEND,
        )
    };
    with_rows(Vec::from_iter(1..=backlog.len()).partition_point(|&most| with_rows(most).len() <= MOST_BYTES))
}
