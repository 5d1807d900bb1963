//! The gate's failures as tables for people.

use foldhash::HashMap;

use super::failure::{assessment, outcome, reason, title};
use crate::analysis::Assessment;
use crate::app::Judged;
use crate::gate::Ruling;
use crate::model::text::grouped;
use crate::report::{Cell, Fit, Listing, Row, Tone};

/// The most failures of one kind, or other findings, that a report for people lists.
pub const MOST_ROWS: usize = 100;

/// Lists each failure of a replay, with its run.
pub fn replay(judged: &Judged) -> Listing {
    let history = &judged.history;
    let row = |ruling: &Ruling| {
        let failure = &ruling.failure;
        let cells = [
            history[failure.execution.run].run_id.clone(),
            assessment(ruling),
            outcome(ruling).to_owned(),
            history[failure.test].id.clone(),
            history[failure.execution.variant].clone(),
            reason(judged, ruling),
        ];
        (Some(failure.test), cells)
    };
    let columns = [
        ("Run", Fit::Left),
        ("Assessed", Fit::Left),
        ("Gate", Fit::Left),
        ("Test", Fit::TestId),
        ("Variant", Fit::Extra),
        ("Why", Fit::Prose),
    ];
    Listing::new("", columns, judged.decision.rulings.iter().map(row)).or("No test ended red.")
}

/// The failures that block, or those that do not. If there are too many to list, the signatures take turns,
/// so that an outage does not hide a failure that has another cause.
pub fn in_listed_order(judged: &Judged, blocks: bool) -> Vec<&Ruling> {
    let mut rulings = Vec::from_iter(judged.decision.rulings.iter().filter(|ruling| ruling.blocks() == blocks));
    if rulings.len() > MOST_ROWS {
        let mut turns = HashMap::<_, usize>::default();
        let mut by_turn = Vec::new();
        for ruling in rulings {
            let turn = turns.entry(ruling.failure.signature).or_default();
            *turn += 1;
            by_turn.push((*turn, ruling));
        }
        by_turn.sort_by_key(|&(turn, _)| turn);
        rulings = by_turn.into_iter().map(|(_, ruling)| ruling).collect();
    }
    rulings
}

/// Says how many of `all` lines a short report leaves out, if any.
pub fn left_out(all: usize, what: &str) -> Option<String> {
    let more = all.checked_sub(MOST_ROWS).filter(|&more| more > 0)?;
    Some(format!("And {} more {what}; `--format json` lists them all.", grouped(more)))
}

/// One run's blocking failures, and its quarantined or excused ones.
pub fn listings(judged: &Judged) -> [Listing; 2] {
    let history = &judged.history;
    let row = |ruling: &Ruling| {
        let failure = &ruling.failure;
        let tone = match failure.assessment {
            Assessment::Real => Tone::Bad,
            Assessment::Flake => Tone::Flaky,
            Assessment::Unknown | Assessment::Incident => Tone::Plain,
        };
        let cells = [
            Cell::TestId(history[failure.test].id.clone()),
            Cell::plain(&history[failure.execution.variant]),
            Cell::toned(assessment(ruling), tone),
            Cell::plain(title(judged, ruling)),
            Cell::plain(reason(judged, ruling)),
        ];
        Row::new(Some(failure.test), cells)
    };
    let columns = [
        ("Test", Fit::TestId),
        ("Variant", Fit::Left),
        ("Assessed", Fit::Left),
        ("Failure", Fit::Prose),
        ("Why", Fit::Prose),
    ];
    [("Failures that block", true), ("Quarantined or excused failures", false)]
        .map(|(name, blocks)| Listing::typed(name, columns, in_listed_order(judged, blocks).into_iter().map(row)))
}
