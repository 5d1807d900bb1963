//! The report in Prometheus' text format.

use super::summary;
use crate::analysis::{Detector, Finding, Verdict};
use crate::app::Overview;
use crate::model::text::one_line;

/// Each test is a time series, and a server pays for every one.
const MOST_TESTS: usize = 200;

const SECONDS_PER_MINUTE: f64 = 60.0;
const SECONDS_PER_HOUR: f64 = 3600.0;

/// The labels and the value of one line of a gauge.
type Sample = (Vec<(&'static str, String)>, f64);

fn gauge(text: &mut String, name: &str, help: &str, samples: impl IntoIterator<Item = Sample>) {
    let escaped = |value: &str| one_line(value).replace('\\', "\\\\").replace('"', "\\\"");
    *text += &format!("# HELP flakedesk_{name} {help}\n# TYPE flakedesk_{name} gauge\n");
    for (labels, value) in samples {
        let labels: Vec<String> = labels.iter().map(|(key, value)| format!("{key}=\"{}\"", escaped(value))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        // Adding zero turns the -0 of an empty sum into 0.
        *text += &format!("flakedesk_{name}{labels} {}\n", value + 0.0);
    }
}

pub fn metrics(overview: &Overview) -> String {
    let analysis = &overview.analysis;
    let mut text = String::new();
    let plain = |value: Option<f64>| value.map(|value| (Vec::new(), value));
    let by = |key, word: &str, count: usize| (vec![(key, word.to_owned())], count as f64);
    let out = &mut text;

    gauge(out, "runs", "Runs in the window.", plain(Some(analysis.scoped.runs.len() as f64)));
    gauge(
        out,
        "newest_run_timestamp_seconds",
        "When the newest run started.",
        plain(analysis.history.newest().map(|time| time.0 as f64 / 1e3)),
    );
    let verdicts = Verdict::ALL.iter().map(|&verdict| {
        by("verdict", verdict.word(), analysis.findings.iter().filter(|finding| finding.verdict == verdict).count())
    });
    gauge(out, "tests", "Tests by verdict.", verdicts);
    gauge(
        out,
        "flaky_runs_ratio",
        "The share of the last week's runs with a flake.",
        plain(overview.trends.flaky_runs.value()),
    );
    gauge(
        out,
        "weekly_people_cost_seconds",
        "People's time expected to be lost in a week.",
        plain(Some(analysis.total_cost().hours * SECONDS_PER_HOUR)),
    );
    gauge(
        out,
        "weekly_ci_cost_seconds",
        "CI time expected to be lost in a week.",
        plain(Some(analysis.total_cost().ci_minutes * SECONDS_PER_MINUTE)),
    );
    gauge(out, "clusters", "Failure clusters in the window.", plain(Some(analysis.clusters().len() as f64)));
    gauge(out, "incidents", "Incidents in the window.", plain(Some(analysis.incidents().len() as f64)));

    let alerts = analysis.alerts(&overview.trends, &overview.triage);
    gauge(
        out,
        "alerts",
        "Alerts by kind.",
        summary::ALERT_KINDS
            .map(|kind| by("kind", kind, alerts.iter().filter(|alert| summary::kind(alert) == kind).count())),
    );
    let entries = |valid: bool| {
        overview.newest.quarantine.listed.iter().filter(|listed| listed.defect.is_none() == valid).count()
    };
    gauge(
        out,
        "quarantine_entries",
        "Allowlist entries by state.",
        [by("state", "valid", entries(true)), by("state", "invalid", entries(false))],
    );
    let precision = overview
        .comparison
        .trials
        .iter()
        .filter_map(|trial| Some((vec![("detector", trial.card.name().to_owned())], trial.card.precision?.value)));
    gauge(out, "detector_precision_ratio", "Precision against the labels.", precision);

    let backlog = analysis.backlog(Detector::Evidence, false);
    let each = |value: fn(&Finding) -> f64| {
        let labels = |finding: &Finding| {
            vec![
                ("test", analysis.history[finding.test].id.clone()),
                ("verdict", finding.verdict.to_string()),
                ("owner", overview.owners.of(finding.test).join(" ")),
            ]
        };
        backlog.iter().take(MOST_TESTS).map(move |finding| (labels(finding), value(finding)))
    };
    gauge(
        out,
        "test_failure_ratio",
        "The share of a backlog test's runs with a failure.",
        each(|finding| finding.failed_runs as f64 / finding.runs.max(1) as f64),
    );
    gauge(
        out,
        "test_weekly_people_cost_seconds",
        "People's time that a backlog test is expected to cost in a week.",
        each(|finding| finding.cost.hours * SECONDS_PER_HOUR),
    );
    text
}
