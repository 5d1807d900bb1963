//! What the gate says of one failure.

use crate::analysis::Assessment;
use crate::app::Judged;
use crate::gate::{Excuse, Obstacle, RerunOutcome, Ruling};
use crate::model::text::shell_words;

/// What the gate does with a failure, and why.
pub fn consequence(judged: &Judged, ruling: &Ruling) -> String {
    format!("{} {}", excuse_or_obstacle(judged, ruling), after_rerun(judged, ruling)).trim().to_owned()
}

/// What a rerun showed of a failure that blocks, and the next command to type.
fn after_rerun(judged: &Judged, ruling: &Ruling) -> String {
    let finding = match ruling.rerun.filter(|_| ruling.blocks() && !ruling.is_echo) {
        None => return String::new(),
        Some(RerunOutcome::FailedAlone) => return "It failed again when it was rerun alone.".to_owned(),
        Some(RerunOutcome::FailedBurnIn) => "It is new, and failed when it was repeated.",
        Some(RerunOutcome::PassedAlone) if ruling.failure.facts.flakes_alike > 0 => {
            "It passed when it was rerun alone."
        }
        Some(RerunOutcome::PassedAlone) => {
            "It passed when it was rerun alone, so it is a new flake, or another test now pollutes it."
        }
    };
    format!("{finding} Next: flakedesk why {}", shell_words(&[&judged.history[ruling.failure.test].id]))
}

fn excuse_or_obstacle(judged: &Judged, ruling: &Ruling) -> String {
    let listed = judged.quarantine.listing(ruling.failure.test);
    let defect = listed.and_then(|listed| listed.defect.as_ref());
    let limit = listed.and_then(|listed| listed.entry.matching.as_ref());
    match (&ruling.excuse, defect) {
        (Some(Excuse::Quarantine(entry)), _) => {
            let warning = warning(ruling).map(|warning| format!(" But {warning}.")).unwrap_or_default();
            format!("Quarantined until {} ({}).{warning}", entry.expires, entry.tracking)
        }
        (Some(Excuse::Detector(name)), _) => format!("Excused by {name}."),
        (Some(Excuse::Inherited), _) => "The settings excuse inherited failures.".to_owned(),
        (Some(Excuse::Subtests), _) => "Its subtests are excused.".to_owned(),
        (None, _) if ruling.obstacle == Some(Obstacle::Crash) => {
            "A crash or a build failure is never excused.".to_owned()
        }
        (None, _) if ruling.obstacle == Some(Obstacle::LostWorker) => {
            "A crashed worker is excused only where earlier runs show that every other test ran.".to_owned()
        }
        (None, _) if ruling.obstacle == Some(Obstacle::MissingTests) => {
            "It would be excused, but the run lacks tests that earlier runs had.".to_owned()
        }
        (None, _) if ruling.failure.subtest.is_some() && !ruling.is_echo => {
            "It has a failure of its own too.".to_owned()
        }
        (None, Some(defect)) => format!("Its allowlist entry {defect}."),
        (None, None) if let Some(limit) = limit => {
            format!("Its allowlist entry covers only failures that match \"{limit}\".")
        }
        (None, None) if ruling.could_be_excused => "evidence would excuse it, if it were trusted.".to_owned(),
        (None, None) if ruling.failure.assessment == Assessment::Flake && ruling.failure.fails_in_a_new_way() => {
            "No detector excuses a new way of failing.".to_owned()
        }
        (None, None) if has_listed_parent(judged, ruling) => "An entry for its parent does not cover it.".to_owned(),
        (None, None) => String::new(),
    }
}

fn has_listed_parent(Judged { history, quarantine, .. }: &Judged, ruling: &Ruling) -> bool {
    history[ruling.failure.test].go_parents().any(|parent| quarantine.listed.iter().any(|listed| listed.id == parent))
}

/// Says how a quarantined test's failure differs from the flake that it was quarantined for, if it does.
pub(super) fn warning(Ruling { failure, excuse, .. }: &Ruling) -> Option<&'static str> {
    match excuse {
        Some(Excuse::Quarantine(_)) if failure.fails_always() => Some("it now fails always"),
        Some(Excuse::Quarantine(_)) if failure.fails_in_a_new_way() => Some("it fails in a new way"),
        _ => None,
    }
}

/// Why the failure was assessed as it was, followed by its [`consequence`].
pub fn reason(judged: &Judged, ruling: &Ruling) -> String {
    format!("{} {}", ruling.failure.reason(&judged.history), consequence(judged, ruling)).trim_end().to_owned()
}

pub fn title<'a>(judged: &'a Judged, ruling: &Ruling) -> &'a str {
    ruling.failure.signature.map_or("", |signature| &judged.history[signature].title)
}

pub(super) fn assessment(Ruling { failure, .. }: &Ruling) -> String {
    match failure.facts.inherited_from {
        Some(_) => format!("{}, inherited", failure.assessment),
        None => failure.assessment.to_string(),
    }
}

pub fn outcome(ruling: &Ruling) -> &'static str {
    if ruling.blocks() { "blocks" } else { "excused" }
}
