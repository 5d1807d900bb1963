//! What a hunt found.

use serde_json::{Value, json};

use super::json::interval;
use super::wording;
use crate::analysis::{Arm, Contrast, Experiment, Repro, Verdict};
use crate::app::Hunted;

use crate::model::text::{count, percent, shell_words, short_commit};
use crate::model::{History, Rate, Runner, Test, knob};

/// To show what a longer hunt could find, the limits are also given for this many times the runs.
const LONGER_HUNT: usize = 4;

/// Sums up a hunt of one test, as in `flaky · failed 9 of 48 runs · depends on order`.
pub fn headline(hunt: &Experiment) -> String {
    let dependence = match (hunt.verdict, &hunt.depends_on()[..]) {
        (Verdict::Flaky, []) => " · dependence undetermined".to_owned(),
        (_, []) => String::new(),
        (_, kinds) => format!(" · depends on {}", kinds.join(" and ")),
    };
    format!("{} · failed {} runs{dependence}", hunt.verdict, wording::of(hunt.rate))
}

/// Sets a knob's two arms side by side, as in `order: 9 of 24 in shuffled, 0 of 24 in fixed`.
pub fn contrast(Contrast { knob, higher, lower, is_dependence, .. }: &Contrast) -> String {
    let arm = |arm: &Arm| format!("{} in {}", wording::of(arm.rate), arm.values.join("/"));
    format!("{knob}: {}, {}{}", arm(higher), arm(lower), if *is_dependence { " ←" } else { "" })
}

pub fn repro(history: &History, repro: &Repro) -> String {
    let title = repro.signature.map_or(wording::NO_TEXT, |signature| &history[signature].title);
    format!("{}× {title}", repro.failures)
}

/// The commands that hunt for a test and verify its fix.
pub fn commands(test: &Test) -> [String; 2] {
    let id = test.id.as_str();
    let scope = id.split("::").next().unwrap_or_default();
    let has_own_hunt = |runner: &Runner| matches!(runner, Runner::Pytest | Runner::Go);
    let runner = test.runner.filter(has_own_hunt).filter(|_| id.contains("::") && !scope.starts_with('-'));
    let hunt = shell_words(&["flakedesk", "hunt"]);
    let verify = shell_words(&["flakedesk", "verify", id]);
    match runner {
        Some(runner) => [format!("{hunt} {runner} {}", shell_words(&[scope])), verify],
        None => [format!("{hunt} -- COMMAND"), format!("{verify} -- COMMAND")],
    }
}

/// The tests that failed, flaky ones first. A Go parent that only repeats its subtests is left out.
pub fn findings(hunted: &Hunted) -> Vec<&Experiment> {
    let id = |hunt: &Experiment| hunted.history[hunt.test].id.as_str();
    let failing = || hunted.tests.iter().chain(&hunted.jobs).filter(|hunt| hunt.rate.hits > 0);
    let failed_runs = |hunt: &Experiment| {
        hunt.executions.iter().filter(|execution| execution.failed()).map(|execution| execution.run).collect::<Vec<_>>()
    };
    // A Go test fails whenever one of its subtests does, so such a failure is only an echo.
    let mut echoes = foldhash::HashSet::default();
    for hunt in failing() {
        echoes.extend(
            hunted.history[hunt.test]
                .go_parents()
                .flat_map(|parent| failed_runs(hunt).into_iter().map(move |run| (parent, run))),
        );
    }
    let mut found: Vec<&Experiment> =
        failing().filter(|hunt| failed_runs(hunt).into_iter().any(|run| !echoes.contains(&(id(hunt), run)))).collect();
    found.sort_by_key(|hunt| (hunt.verdict != Verdict::Flaky, std::cmp::Reverse(hunt.rate.hits), id(hunt)));
    found
}

/// The test with the most runs, which shows what the hunt could do.
fn fullest(hunted: &Hunted) -> Option<&Experiment> {
    hunted.jobs.iter().max_by_key(|hunt| hunt.rate.total)
}

fn runs(hunted: &Hunted) -> usize {
    fullest(hunted).map_or(0, |hunt| hunt.rate.total)
}

/// For each knob, gives the smallest dependence that `times` as many runs could show.
fn resolutions(hunted: &Hunted, times: usize) -> impl Iterator<Item = (&str, Rate)> {
    fullest(hunted)
        .into_iter()
        .flat_map(|hunt| &hunt.contrasts)
        .filter_map(move |contrast| Some((contrast.knob.as_str(), contrast.resolution(times)?)))
}

/// What the hunt covered, and what it could have missed.
pub fn limits(hunted: &Hunted) -> Vec<String> {
    let runs = runs(hunted);
    let found = findings(hunted);
    let among = |verdict| found.iter().filter(|hunt| hunt.verdict == verdict).count();
    let place =
        hunted.commit.as_deref().map_or("no known commit (the tree has changes, or is no checkout)", short_commit);
    let mut lines = vec![
        format!(
            "{} flaky and {} broken of {}, in {} on {place}.",
            among(Verdict::Flaky),
            among(Verdict::Broken),
            count(hunted.tests.len(), "test"),
            count(runs, "run")
        ),
        format!(
            "A flake rarer than {} could have gone unseen; {} would bring that to {}.",
            percent(Rate::ruled_out_by(runs)),
            count(LONGER_HUNT * runs, "run"),
            percent(Rate::ruled_out_by(LONGER_HUNT * runs))
        ),
    ];
    let share = |rate: Rate| percent(rate.value().unwrap_or(0.0));
    match resolutions(hunted, 1).next().zip(resolutions(hunted, LONGER_HUNT).next()) {
        Some(((knob, now), (_, later))) => lines.push(format!(
            "A dependence on {knob} shows from a rate of {} ({}); in {}, from {}.",
            share(now),
            wording::of(now),
            count(LONGER_HUNT * runs, "run"),
            share(later)
        )),
        None if hunted.history.dimension_sets.iter().any(|set| knob::settings(set).next().is_some()) => {
            lines.push("These are too few runs to show any dependence; raise --runs.".to_owned())
        }
        None => {}
    }

    lines.extend(hunted.was_interrupted.then(|| "The hunt was interrupted; these are the results so far.".to_owned()));
    lines
}

pub(super) fn test(history: &History, hunt: &Experiment) -> Value {
    let arm = |arm: &Arm| json!({ "values": arm.values, "rate": interval(arm.rate) });
    let contrast = |Contrast { knob, is_dependence, higher, lower, .. }: &Contrast| json!({ "knob": knob, "depends": is_dependence, "higher": arm(higher), "lower": arm(lower) });
    let cluster = |repro: &Repro| {
        let signature = repro.signature.map(|signature| &history[signature]);
        json!({
            "error_sig": signature.map(|signature| &signature.key),
            "title": signature.map(|signature| &signature.title),
            "failures": repro.failures,
            "repro": repro.command,
            "repro_rate": interval(repro.rate),
        })
    };
    json!({
        "test_id": history[hunt.test].id,
        "verdict": hunt.verdict,
        "depends_on": hunt.depends_on(),
        "rate": interval(hunt.rate),
        "knobs": Value::from_iter(hunt.contrasts.iter().map(contrast)),
        "clusters": Value::from_iter(hunt.repros.iter().map(cluster)),
    })
}

pub fn json(hunted: &Hunted) -> Value {
    let unseen = Rate::ruled_out_by(runs(hunted));
    let by_knob = resolutions(hunted, 1).map(|(knob, rate)| (knob.to_owned(), json!(rate.value())));
    json!({
        "tests": Value::from_iter(findings(hunted).into_iter().map(|hunt| test(&hunted.history, hunt))),
        "resolution": resolutions(hunted, 1).next().and_then(|(_, rate)| rate.value()).unwrap_or(unseen),
        "resolution_by_knob": serde_json::Map::from_iter(by_knob),
        "rarest_flake_seen": unseen,
        "runs": runs(hunted),
        "tests_run": hunted.tests.len(),
        "commit_sha": hunted.commit,
        "interrupted": hunted.was_interrupted,
    })
}
