//! The JSON documents. Rates are fractions, unknown is `null`, and times are RFC 3339 in UTC.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::analysis::{Analysis, Cluster, Cost, Detector, Finding, Incident, ProblemKey, Scores, Triage, Verdict};
use crate::app::{Owners, TestDetail};
use crate::model::{Attempt, Execution, History, Rate, RunId, TriageState};
use crate::pilot::Truth;

const SCHEMA: u32 = 1;

pub fn document(body: impl Serialize) -> impl Serialize {
    joined(member("schema", SCHEMA), body)
}

/// A list whose items are made as they are written. As a tree of values, an item takes kilobytes.
pub(super) struct Each<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Each<I> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.clone())
    }
}

/// An object with the members of both.
pub fn joined(first: impl Serialize, second: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Joined<A, B> {
        #[serde(flatten)]
        first: A,
        #[serde(flatten)]
        second: B,
    }
    Joined { first, second }
}

/// Makes an object with one member. Unlike `json!`, it does not turn the value into a tree first.
pub fn member(key: &'static str, value: impl Serialize) -> impl Serialize {
    BTreeMap::from([(key, value)])
}

pub(super) fn variant(history: &History, variant: crate::model::VariantId) -> Option<&str> {
    Some(history[variant].as_str()).filter(|name| !name.is_empty())
}

#[derive(Serialize)]
pub(super) struct Interval {
    failed: usize,
    of: usize,
    value: Option<f64>,
    low: Option<f64>,
    high: Option<f64>,
}

pub(super) fn interval(rate: Rate) -> Interval {
    Interval { failed: rate.hits, of: rate.total, value: rate.value(), low: rate.low(), high: rate.high() }
}

#[derive(Serialize)]
struct Test<'a> {
    test_id: &'a str,
    verdict: Verdict,
    problem: ProblemKey,
    /// The variant that decides the verdict.
    variant: Option<&'a str>,
    runs: usize,
    failed_runs: usize,
    rate: Option<Interval>,
    reasons: Vec<String>,
    cost_per_week: Cost,
    scores: Scores,
    owners: &'a [String],
    state: TriageState,
    assignee: Option<&'a str>,
}

fn test<'a>(
    analysis: &'a Analysis,
    owners: &'a Owners,
    triage: &'a Triage,
    finding: &Finding,
    detector: Detector,
) -> Test<'a> {
    let history = &*analysis.history;
    let evidence = finding.evidence.first();
    Test {
        test_id: &history[finding.test].id,
        verdict: finding.verdict_by(detector),
        problem: analysis.problem_key(finding.test),
        variant: evidence.and_then(|evidence| variant(history, evidence.variant)),
        runs: finding.runs,
        failed_runs: finding.failed_runs,
        rate: evidence.map(|evidence| interval(evidence.rate)),
        reasons: analysis.reasons(finding),
        cost_per_week: finding.cost,
        scores: finding.scores(),
        owners: owners.of(finding.test),
        state: triage.state(finding.test),
        assignee: triage.assignee(finding.test),
    }
}

pub(super) fn basis(analysis: &Analysis) -> Value {
    let scoped = &analysis.scoped;
    let (from, to) = scoped.span.unzip();
    json!({
        "length": scoped.window.to_string(),
        "from": from,
        "to": to,
        "runs": scoped.runs.len(),
        "default_branch": scoped.default_branch,
    })
}

pub fn backlog<'a>(
    analysis: &'a Analysis,
    owners: &'a Owners,
    triage: &'a Triage,
    detector: Detector,
    imported_tool: Option<&'a str>,
    findings: Vec<&'a Finding>,
) -> impl Serialize {
    let head = json!({
        "detector": imported_tool.unwrap_or(detector.word()),
        "window": basis(analysis),
        "cost_per_week": analysis.total_cost(),
        "cost_assumptions": analysis.rules.cost,
    });
    let tests = findings.into_iter().map(move |finding| test(analysis, owners, triage, finding, detector));
    joined(head, member("tests", Each(tests)))
}

pub fn test_detail<'a>(
    analysis: &'a Analysis,
    owners: &'a Owners,
    triage: &'a Triage,
    finding: &Finding,
    test_detail: &TestDetail,
    truth: &Truth,
) -> impl Serialize {
    let history = &*analysis.history;
    let timeline = &test_detail.timeline;
    let attempt = |attempt: &Attempt| {
        let failure = attempt.failure.and_then(|failure| test_detail.failure(failure));
        json!({
            "run_attempt": history[attempt.batch].run_attempt,
            "status": attempt.status,
            "duration_ms": attempt.duration,
            "error_sig": failure.map(|failure| &failure.signature.key),
            "error_type": failure.map(|failure| &failure.kind),
            "message": failure.map(|failure| &failure.message),
            "trace": failure.map(|failure| &failure.trace),
            "output": test_detail.output(attempt),
        })
    };
    let execution = |(execution, attempts): &(Execution, Vec<Attempt>)| {
        let run = &history[execution.run];
        json!({
            "run_id": run.run_id,
            "commit_sha": run.commit_sha,
            "branch": run.branch,
            "started_at": run.started_at,
            "variant": variant(history, execution.variant),
            "outcome": execution.outcome(),
            "attempts": attempts.iter().map(attempt).collect::<Vec<_>>(),
        })
    };
    let variants = finding.evidence.iter().map(|evidence| {
        let name = variant(history, evidence.variant);
        json!({ "variant": name, "verdict": evidence.verdict, "rate": interval(evidence.rate) })
    });
    let failures = analysis.signatures_of(finding.test).into_iter().map(|(signature, count)| {
        let signature = &history[signature];
        json!({ "error_sig": signature.key, "title": signature.title, "cause": signature.cause, "count": count })
    });
    let dimensions = timeline.dimensions.iter().flat_map(|(key, values)| {
        values.iter().map(move |(value, rate)| json!({ "key": key, "value": value, "rate": interval(*rate) }))
    });
    let more = json!({
        "window": basis(analysis),
        "label": truth.of(finding.test),
        "triage": super::triage::json(history, triage, finding.test),
        "runner": history[finding.test].runner,
        "hunt": test_detail.hunt.as_ref().map(|hunt| super::hunt::test(history, hunt)),
        "diagnosis": test_detail.diagnosis.as_ref().map(super::diagnosis::json),
        "unsteady": timeline.durations.is_unsteady(),
        "mean_duration_ms": timeline.durations.mean_ms(),
        "variants": variants.collect::<Vec<_>>(),
        "dimensions": dimensions.collect::<Vec<_>>(),
        "in_common": super::in_common::json(history, &test_detail.in_common),
        "polluters": super::in_common::polluters(history, &test_detail.in_common),
        "failures": failures.collect::<Vec<_>>(),
        "timeline": timeline.executions.iter().map(execution).collect::<Vec<_>>(),
    });
    joined(test(analysis, owners, triage, finding, Detector::Evidence), more)
}

pub fn clusters(analysis: &Analysis) -> impl Serialize {
    joined(member("window", basis(analysis)), clusters_and_incidents(analysis))
}

pub(super) fn clusters_and_incidents(analysis: &Analysis) -> impl Serialize {
    let history = &*analysis.history;
    let time = |run: RunId| history[run].started_at;
    let cluster = move |cluster: &Cluster| {
        let tests =
            cluster.tests.iter().map(|&(test, failures)| json!({ "test_id": history[test].id, "failures": failures }));
        json!({
            "error_sig": history[cluster.signature].key,
            "title": history[cluster.signature].title,
            "cause": history[cluster.signature].cause,
            "failures": cluster.runs.len(),
            "first_seen": time(cluster.first_seen),
            "last_seen": time(cluster.last_seen),
            "new": cluster.is_new,
            "incident": cluster.is_incident,
            "tests": tests.collect::<Vec<_>>(),
        })
    };
    let incident = move |incident: &Incident| {
        json!({
            "run_id": history[incident.run].run_id,
            "started_at": time(incident.run),
            "tests": incident.tests.len(),
            "error_sig": analysis.cause_of(incident).map(|signature| &history[signature].key),
        })
    };
    joined(
        member("clusters", Each(analysis.clusters().iter().map(cluster))),
        member("incidents", Each(analysis.incidents().iter().map(incident))),
    )
}
