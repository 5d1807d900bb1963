//! The JSON documents. Rates are fractions, unknown is `null`, and times are RFC 3339 in UTC.

use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::{Analysis, Cluster, Cost, Detector, Finding, Incident, Scores, Verdict};
use crate::app::{Owners, Story};
use crate::model::{Attempt, Execution, History, Rate, RunId};
use crate::pilot::Truth;

const SCHEMA: u32 = 1;

#[derive(Serialize)]
pub struct Document<T> {
    schema: u32,
    #[serde(flatten)]
    body: T,
}

pub fn document<T: Serialize>(body: T) -> Document<T> {
    Document { schema: SCHEMA, body }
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
    /// The one that decides the verdict.
    variant: Option<&'a str>,
    runs: usize,
    failed_runs: usize,
    rate: Option<Interval>,
    reasons: Vec<String>,
    cost_per_week: Cost,
    scores: Scores,
    owners: &'a [String],
}

fn test<'a>(analysis: &'a Analysis, owners: &'a Owners, finding: &Finding, detector: Detector) -> Test<'a> {
    let (history, evidence) = (&*analysis.history, finding.evidence.first());
    Test {
        test_id: &history[finding.test].id,
        verdict: finding.verdict_by(detector),
        variant: evidence.and_then(|evidence| variant(history, evidence.variant)),
        runs: finding.runs,
        failed_runs: finding.failed_runs,
        rate: evidence.map(|evidence| interval(evidence.rate)),
        reasons: analysis.reasons(finding),
        cost_per_week: finding.cost,
        scores: finding.scores(),
        owners: owners.of(finding.test),
    }
}

pub(super) fn basis(analysis: &Analysis) -> Value {
    let frame = &analysis.frame;
    let (from, to) = frame.span.unzip();
    json!({ "length": frame.window.to_string(), "from": from, "to": to, "runs": frame.runs.len(), "default_branch": frame.default_branch })
}

pub fn backlog<'a>(
    analysis: &'a Analysis,
    owners: &'a Owners,
    detector: Detector,
    findings: &[&Finding],
) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Backlog<'a> {
        detector: Detector,
        window: Value,
        cost_per_week: Cost,
        cost_assumptions: &'a crate::analysis::CostRules,
        tests: Vec<Test<'a>>,
    }
    let tests = findings.iter().map(|finding| test(analysis, owners, finding, detector)).collect();
    Backlog {
        detector,
        window: basis(analysis),
        cost_per_week: analysis.total_cost(),
        cost_assumptions: &analysis.rules.cost,
        tests,
    }
}

pub fn story(analysis: &Analysis, owners: &Owners, finding: &Finding, story: &Story, truth: &Truth) -> Value {
    let (history, timeline) = (&*analysis.history, &story.timeline);
    let attempt = |attempt: &Attempt| {
        let failure = attempt.failure.and_then(|failure| story.failure(failure));
        json!({
            "run_attempt": history[attempt.batch].run_attempt,
            "status": attempt.status,
            "duration_ms": attempt.duration,
            "error_sig": failure.map(|failure| &failure.signature.key),
            "error_type": failure.map(|failure| &failure.kind),
            "message": failure.map(|failure| &failure.message),
            "trace": failure.map(|failure| &failure.trace),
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
    let variants = finding
        .evidence
        .iter()
        .map(|e| json!({ "variant": variant(history, e.variant), "verdict": e.verdict, "rate": interval(e.rate) }));
    let failures = analysis.signatures_of(finding.test).into_iter();
    let dimensions = timeline.dimensions.iter().flat_map(|(key, values)| {
        values.iter().map(move |(value, rate)| json!({ "key": key, "value": value, "rate": interval(*rate) }))
    });
    let mut body = json!(test(analysis, owners, finding, Detector::Evidence));
    let more = json!({
        "window": basis(analysis),
        "label": truth.of(finding.test),
    "hunt": story.hunt.as_ref().map(|hunt| super::hunt::test(history, hunt)),
        "unsteady": timeline.durations.is_unsteady(),
        "mean_duration_ms": timeline.durations.mean_ms(),
        "variants": variants.collect::<Vec<_>>(),
        "dimensions": dimensions.collect::<Vec<_>>(),
        "failures": failures.map(|(id, count)| json!({ "error_sig": history[id].key, "title": history[id].title, "cause": history[id].cause, "count": count })).collect::<Vec<_>>(),
        "timeline": timeline.executions.iter().map(execution).collect::<Vec<_>>(),
    });
    if let (Some(body), Value::Object(more)) = (body.as_object_mut(), more) {
        body.extend(more);
    }
    body
}

pub fn clusters(analysis: &Analysis) -> Value {
    let history = &*analysis.history;
    let time = |run: RunId| history[run].started_at;
    let cluster = |cluster: &Cluster| {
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
    let incident = |incident: &Incident| {
        json!({
            "run_id": history[incident.run].run_id,
            "started_at": time(incident.run),
            "tests": incident.tests.len(),
            "error_sig": analysis.cause_of(incident).map(|signature| &history[signature].key),
        })
    };
    json!({
        "window": basis(analysis),
        "clusters": analysis.clusters().iter().map(cluster).collect::<Vec<_>>(),
        "incidents": analysis.incidents().iter().map(incident).collect::<Vec<_>>(),
    })
}
