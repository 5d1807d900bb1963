//! A diagnosis, and the steps of a search for one, in words and as JSON.

use serde_json::{Value, json};

use super::markdown::{block, text};
use super::wording;
use crate::model::text::{count, shell_words, short_commit};
use crate::model::{Culprit, Diagnosis, Exclusion, Findings, Reproduction, Suspect, imported_file};
use crate::why::Step;

pub const HEADING: &str = "Why it fails";

fn is_stressed(findings: &Findings) -> bool {
    findings.reproduction.as_ref().is_some_and(|reproduction| reproduction.conditions.is_stressed)
}

fn in_words(tests: &[String]) -> String {
    let name = |id: &String| imported_file(id).map_or_else(|| id.clone(), |file| format!("the import of {file}"));
    Vec::from_iter(tests.iter().map(name)).join(" and ")
}

pub fn headline(findings: &Findings) -> String {
    match &findings.cause {
        Culprit::Polluters(tests) if tests.len() == 1 => format!("A polluter: it fails after {}.", in_words(tests)),
        Culprit::Polluters(tests) => format!("Polluters: it fails after {} together.", in_words(tests)),
        Culprit::SetUp(tests) => {
            format!("Missing set-up: it fails by itself, and passes after {}.", in_words(tests))
        }
        Culprit::Load if is_stressed(findings) => "Load: it fails when the processors are busy.".to_owned(),
        Culprit::Load => "Load: it fails when other tests run at the same time.".to_owned(),
        Culprit::Variable { name, value } => {
            let kind = match name.as_str() {
                Culprit::HASH_SEED => "The hash seed",
                Culprit::TIME_ZONE => "The time zone",
                _ => "A variable",
            };
            let state = if value.is_empty() { format!("{name} unset") } else { format!("{name}={value}") };
            format!("{kind}: it fails with {state}.")
        }
        Culprit::Chance => "Chance within the test: it fails now and then by itself.".to_owned(),
        Culprit::Always => "No flake here: it failed every time, whatever was changed.".to_owned(),
        Culprit::Unclear => "No one cause: it failed, but no single change was shown to bring that about.".to_owned(),
        Culprit::NotReproduced => format!("Not reproduced in {}.", count(findings.runs, "run")),
    }
}

/// The evidence, a sentence a line.
pub fn evidence(findings: &Findings) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(Reproduction { rate, title, .. }) = &findings.reproduction {
        let against = findings.opposite.map(|rate| format!(", against {} {}", wording::of(rate), opposite(findings)));
        lines.push(format!("It failed {} runs in this way{}.", wording::of(*rate), against.unwrap_or_default()));
        lines.push(format!("The failure: {}", if title.is_empty() { wording::NO_TEXT } else { title }));
    }
    let has_cause = findings.opposite.is_some();
    if !has_cause && !findings.ruled_out.is_empty() {
        let clean = |exclusion: &Exclusion| {
            format!("{} ({})", circumstance(&exclusion.suspect), count(exclusion.clean_runs, "run"))
        };
        lines.push(format!("It passed {}.", Vec::from_iter(findings.ruled_out.iter().map(clean)).join(", ")));
    }
    lines
}

fn opposite(findings: &Findings) -> &'static str {
    match &findings.cause {
        Culprit::Polluters(_) => "by itself",
        Culprit::SetUp(_) => "after the set-up",
        Culprit::Load if is_stressed(findings) => "without the stress",
        Culprit::Load => "one test at a time",
        Culprit::Chance => "without the seed",
        _ => "with another value",
    }
}

fn circumstance(suspect: &Suspect) -> String {
    match suspect {
        Suspect::Alone => "by itself".to_owned(),
        Suspect::Blamed => "after the tests that the history blames".to_owned(),
        Suspect::Replay => "in an order from the history".to_owned(),
        Suspect::Suite => "in the whole suite".to_owned(),
        Suspect::OtherOrders => "in other orders".to_owned(),
        Suspect::Stress => "under CPU stress".to_owned(),
        Suspect::Variable(name) => format!("with other values of {name}"),
    }
}

pub fn step(step: &Step) -> String {
    match step {
        Step::Trying(suspect) => format!("Running it {}", circumstance(suspect)),
        Step::Narrowing(tests) => format!("Narrowing down: running it after {}", count(*tests, "test")),
        Step::CheckingTheOpposite => "Checking the opposite".to_owned(),
    }
}

/// The command that makes it fail, as it would be typed in the project's folder.
pub fn repro(findings: &Findings) -> Option<String> {
    let Reproduction { repro, conditions, .. } = findings.reproduction.as_ref()?;
    let folder = conditions.folder.to_string_lossy();
    if folder.is_empty() {
        return Some(repro.clone());
    }
    Some(format!("({} && {repro})", shell_words(&["cd", &folder])))
}

/// All that is said of a stored diagnosis, but for its repro.
pub fn sentences(diagnosis: &Diagnosis) -> Vec<String> {
    let Diagnosis { findings, commit, author, made_at, .. } = diagnosis;
    let place = commit.as_deref().map(|commit| format!(", at {}", short_commit(commit))).unwrap_or_default();
    let mut lines = vec![headline(findings)];
    lines.extend(evidence(findings));
    lines.push(format!("From experiments by {author} on {}{place}.", made_at.date()));
    lines
}

pub fn markdown(diagnosis: &Diagnosis) -> String {
    let items: String = sentences(diagnosis).iter().map(|line| format!("- {}\n", text(line))).collect();
    let repro = repro(&diagnosis.findings).map(|repro| format!("\n{}", block(&repro)));
    items + &repro.unwrap_or_default()
}

pub fn json(diagnosis: &Diagnosis) -> Value {
    let findings = &diagnosis.findings;
    let reproduction = findings.reproduction.as_ref();
    let tests = |ids: &[String]| Value::from_iter(ids.iter().map(|id| json!({ "test_id": id })));
    let exclusion =
        |excluded: &Exclusion| json!({ "text": circumstance(&excluded.suspect), "clean_runs": excluded.clean_runs });
    let mut document = json!({
        "test_id": diagnosis.test_id,
        "cause": findings.cause.word(),
        "text": headline(findings),
        "polluters": [],
        "set_up": [],
        "variable": null,
        "repro": reproduction.map(|reproduction| &reproduction.repro),
        "folder": reproduction.map(|reproduction| reproduction.conditions.folder.to_string_lossy()),
        "repro_runs": reproduction.map(|reproduction| reproduction.rate.total),
        "repro_rate": reproduction.and_then(|reproduction| reproduction.rate.value()),
        "opposite_runs": findings.opposite.map(|rate| rate.total),
        "opposite_rate": findings.opposite.and_then(|rate| rate.value()),
        "error_sig": reproduction.map(|reproduction| &reproduction.error_sig).filter(|key| !key.is_empty()),
        "ruled_out": Value::from_iter(findings.ruled_out.iter().map(exclusion)),
        "runs": findings.runs,
        "commit_sha": diagnosis.commit,
        "author": diagnosis.author,
        "made_at": diagnosis.made_at,
    });
    match &findings.cause {
        Culprit::Polluters(ids) => document["polluters"] = tests(ids),
        Culprit::SetUp(ids) => document["set_up"] = tests(ids),
        Culprit::Variable { name, value } => document["variable"] = json!({ "name": name, "value": value }),
        _ => {}
    }
    document
}
