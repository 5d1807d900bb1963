//! The quarantine, and what could enter or leave it.

use serde_json::{Value, json};

use super::{Fit, Listing, wording};
use crate::analysis::{Analysis, Finding, Triage, Verdict};
use crate::model::{Period, Timestamp};
use crate::quarantine::{Entry, Listed, Quarantine};

const MOST_SUGGESTED: usize = 5;

fn verdict(analysis: &Analysis, listed: &Listed) -> Option<Verdict> {
    listed.tests.iter().filter_map(|&test| analysis.finding(test)).map(|finding| finding.verdict).min()
}

/// How an entry differs from one for all failures of one test, as clauses that each start with a comma.
pub fn limits(entry: &Entry) -> String {
    let parameters = entry.all_parameters.then(|| ", with any parameters".to_owned());
    let matching = entry.matching.iter().map(|text| format!(", for failures that match \"{text}\""));
    parameters.into_iter().chain(matching).collect()
}

fn days_in(listed: &Listed, now: Timestamp) -> Option<i64> {
    listed.entry.since.map(|since| (now - since).per(Period::DAY) as i64)
}

/// What to do about an entry, if anything.
fn advice(analysis: &Analysis, triage: &Triage, listed: &Listed) -> Option<String> {
    // An entry for all parameters also covers some that never flaked, and those need no proof.
    let is_calm = |test| {
        analysis.finding(test).is_some_and(|finding| matches!(finding.verdict, Verdict::Healed | Verdict::Stable))
    };
    let has_proof = listed.tests.iter().any(|&test| triage.has_proven_fix(test));
    let is_proven = has_proof && listed.tests.iter().all(|&test| triage.has_proven_fix(test) || is_calm(test));
    let advice = match verdict(analysis, listed) {
        _ if is_proven => Some("its fix is verified, so release it"),
        Some(Verdict::Healed | Verdict::Stable) => Some("it no longer flakes, so release it"),
        Some(Verdict::Broken | Verdict::Regression) => Some("it now fails always"),
        None if !analysis.findings.is_empty() => Some("no such test ran in this window"),
        _ => None,
    };
    listed.defect.as_ref().map(ToString::to_string).or(advice.map(String::from))
}

pub fn sentence(analysis: &Analysis, triage: &Triage, listed: &Listed) -> String {
    let entry = &listed.entry;
    let advice = advice(analysis, triage, listed).map(|advice| format!(": {advice}")).unwrap_or_default();
    let since = entry.since.map(|since| format!(" from {}", since.date())).unwrap_or_default();
    format!("Quarantined{since} through {} ({}){}{advice}.", entry.expires, entry.tracking, limits(entry))
}

pub fn entries(analysis: &Analysis, triage: &Triage, quarantine: &Quarantine, now: Timestamp) -> Listing {
    let row = |listed: &Listed| {
        let entry = &listed.entry;
        let verdict = verdict(analysis, listed).map_or("", Verdict::word);
        let days = days_in(listed, now).map(|days| format!("{days}d")).unwrap_or_default();
        let limits = limits(entry);
        let mut notes = vec![limits.trim_start_matches(", "), &entry.note];
        notes.retain(|note| !note.is_empty());
        let cells = [
            entry.id.clone(),
            verdict.to_owned(),
            entry.tracking.clone(),
            days,
            entry.expires.clone(),
            advice(analysis, triage, listed).unwrap_or_default(),
            notes.join("; "),
        ];
        (listed.tests.first().copied(), cells)
    };
    let columns = [
        ("Test", Fit::TestId),
        ("Verdict", Fit::Left),
        ("Tracking", Fit::Prose),
        ("In for", Fit::Right),
        ("Expires", Fit::Left),
        ("Attention", Fit::Prose),
        ("Note", Fit::Extra),
    ];
    Listing::new("Quarantine", columns, quarantine.listed.iter().map(row)).or("No test is quarantined.")
}

pub fn suggestions(analysis: &Analysis, quarantine: &Quarantine) -> Listing {
    let row = |finding: &Finding| {
        (
            Some(finding.test),
            [analysis.history[finding.test].id.clone(), wording::fails(finding), wording::cost(finding)],
        )
    };
    let columns = [("Test", Fit::TestId), ("Fails", Fit::Left), ("Cost/wk", Fit::Right)];
    Listing::new(
        "Suggested: flaky tests that turn runs red",
        columns,
        quarantine.candidates(analysis).take(MOST_SUGGESTED).map(row),
    )
}

pub fn json(analysis: &Analysis, triage: &Triage, quarantine: &Quarantine, now: Timestamp) -> Value {
    let history = &analysis.history;
    let entry = |listed: &Listed| {
        let entry = &listed.entry;
        let test_ids: Vec<&String> = listed.tests.iter().map(|&test| &history[test].id).collect();
        json!({
            "id": entry.id,
            "test_id": test_ids.first().filter(|_| !entry.all_parameters),
            "test_ids": test_ids,
            "all_parameters": entry.all_parameters,
            "matching": entry.matching,
            "tracking": entry.tracking,
            "expires": entry.expires,
            "note": entry.note,
            "days_in_quarantine": days_in(listed, now),
            "valid": listed.defect.is_none(),
            "verdict": verdict(analysis, listed),
            "advice": advice(analysis, triage, listed),
        })
    };
    let suggested =
        quarantine.candidates(analysis).take(MOST_SUGGESTED).map(|finding| history[finding.test].id.as_str());
    let entries = quarantine.listed.iter().map(entry);
    json!({ "entries": Value::from_iter(entries), "suggested": Value::from_iter(suggested) })
}
