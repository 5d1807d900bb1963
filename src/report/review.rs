//! What is said of one run's failures, cause by cause.

use serde::Serialize;
use serde_json::json;

use super::json::{Each, joined, member, variant};
use super::{Tone, gate, wording};
use crate::analysis::Assessment;
use crate::app::{Failed, Group, Mark, Review};
use crate::gate::Excuse;
use crate::model::text::{count, grouped, percent};

/// Counts a run's results, as in `1,204 passed · 15 failed · 1 blocks`.
pub fn tally(review: &Review) -> String {
    let among = |wanted: fn(Mark) -> bool| -> usize {
        review.groups.iter().filter(|group| wanted(group.mark)).map(|group| group.failures.len()).sum()
    };
    let failed = among(|mark| mark != Mark::Retried);
    let retried = among(|mark| mark == Mark::Retried);
    let gate = match review.groups.iter().map(|group| group.blocking).sum() {
        0 if review.judged.decision.blocks() => Some("blocked".to_owned()),
        0 => (!review.judged.decision.rulings.is_empty()).then(|| "all excused".to_owned()),
        1 => Some("1 blocks".to_owned()),
        blocking => Some(format!("{} block", grouped(blocking))),
    };
    let parts = [
        Some(format!("{} passed", grouped(review.passed))),
        (retried > 0).then(|| format!("{} retried", grouped(retried))),
        (failed > 0).then(|| format!("{} failed", grouped(failed))),
        gate,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Words a group's mark, as in `new here`, `red on main` or `known flake`.
pub fn mark(review: &Review, group: &Group) -> String {
    match group.mark {
        Mark::New => "new here".to_owned(),
        Mark::Inherited => {
            let since = review.ruling(&group.failures[0]).and_then(|ruling| ruling.failure.facts.inherited_from);
            let branch = since.and_then(|run| review.judged.history[run].branch.as_deref());
            branch.map_or("red before".to_owned(), |branch| format!("red on {branch}"))
        }
        Mark::KnownFlake => "known flake".to_owned(),
        Mark::Provoked => "in a hunt".to_owned(),
        Mark::Retried => "retried".to_owned(),
    }
}

pub fn tone(mark: Mark) -> Tone {
    match mark {
        Mark::New => Tone::Alarm,
        Mark::Inherited => Tone::Strong,
        Mark::KnownFlake => Tone::Flaky,
        Mark::Provoked | Mark::Retried => Tone::Muted,
    }
}

pub fn title<'a>(review: &'a Review, group: &Group) -> &'a str {
    group.failures[0].text.map_or(wording::NO_TEXT, |text| &review.judged.history[text.signature].title)
}

/// Says what the gate makes of a group: `blocks`, `excused`, or `2 block` where only some do.
pub fn outcome(review: &Review, group: &Group) -> String {
    match review.ruling(&group.failures[0]) {
        None => String::new(),
        Some(_) if (1..group.failures.len()).contains(&group.blocking) => format!("{} block", grouped(group.blocking)),
        Some(ruling) => gate::outcome(ruling).to_owned(),
    }
}

/// The heart of [`reason`], in a few words: `since 77d02af`, `4% of runs · OPS-412`.
pub fn gist(review: &Review, failed: &Failed) -> String {
    let Some(ruling) = review.ruling(failed) else { return String::new() };
    let facts = &ruling.failure.facts;
    let past = match (facts.inherited_from, facts.flakes.value()) {
        (Some(run), _) => format!("since {}", review.judged.history[run].revision()),
        (None, None) => "no earlier run".to_owned(),
        _ if ruling.failure.assessment == Assessment::Incident => "in an incident".to_owned(),
        (None, Some(rate)) if facts.is_known_flake() => format!("{} of runs", percent(rate)),
        _ if facts.streak > 1 => format!("{} in a row", count(facts.streak, "run")),
        _ if facts.flakes.hits == 0 => "never flaked".to_owned(),
        _ if facts.flakes_alike == 0 => "flaked in other ways".to_owned(),
        _ => "has flaked; in doubt".to_owned(),
    };
    match &ruling.excuse {
        Some(Excuse::Quarantine(entry)) => format!("{past} · {}", entry.tracking),
        _ => past,
    }
}

/// What the gate says of a failure.
pub fn reason(review: &Review, failed: &Failed) -> String {
    match review.ruling(failed) {
        Some(ruling) => gate::reason(&review.judged, ruling),
        None if failed.execution.red => "The gate does not judge an experiment.".to_owned(),
        None => "A later attempt passed.".to_owned(),
    }
}

/// Makes the review's JSON document, in which `failures` is the same list that the gate gives.
pub fn document(review: &Review) -> impl Serialize {
    let history = &*review.judged.history;
    let cause = move |group: &Group| {
        let test = |Failed { test, execution, .. }: &Failed| json!({ "test_id": history[*test].id, "variant": variant(history, execution.variant) });
        let signature = group.failures[0].text.map(|text| &history[text.signature]);
        json!({
            "mark": group.mark,
            "error_sig": signature.map(|signature| &signature.key),
            "title": signature.map(|signature| &signature.title),
            "blocking": group.blocking,
            "tests": Vec::from_iter(group.failures.iter().map(test)),
        })
    };
    let whole = json!({
        "run": history[review.run],
        "passed": review.passed,
        "blocks": review.judged.decision.blocks(),
        "problems": gate::problems(&review.judged),
    });
    let causes = member("causes", Each(review.groups.iter().map(cause)));
    joined(whole, joined(causes, member("failures", gate::failures(&review.judged))))
}
