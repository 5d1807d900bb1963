//! The whole picture: its listings, and the report as Markdown and as JSON.

use serde::Serialize;
use serde_json::json;

use super::backlog::{Backlog, FEW_TESTS};
use super::triage::Work;
use super::{
    Cell, Column, Fit, LazyListing, Listing, Row, Tone, gate, json, markdown, outcomes, pilot, quarantine, trends,
    wording,
};
use crate::analysis::{Alert, Analysis, Detector, Problem};
use crate::app::Overview;
use crate::model::text::{count, grouped, percent};

const MOST_ROWS: usize = 50;

pub fn clusters(analysis: &Analysis) -> LazyListing<'_> {
    /// The window is cut into this many stretches, which is enough to add up a sparkline of any width from them.
    const STRETCHES: usize = 240;
    const NARROWEST_CHART: usize = 12;
    const WIDEST_CHART: usize = 20;
    const NARROWEST_SIGNATURE: usize = 44;
    let history = &analysis.history;
    let row = |position: usize| {
        let cluster = &analysis.clusters()[position];
        let mark_tone = if cluster.is_incident { Tone::Accent } else { Tone::Alarm };
        let title_tone = if cluster.is_active { Tone::Plain } else { Tone::Muted };
        let cells = [
            Cell::plain(grouped(cluster.runs.len())),
            Cell::plain(grouped(cluster.tests.len())),
            Cell::Sparkline(analysis.counts_over_time(&cluster.runs, STRETCHES)),
            Cell::muted(wording::day(history, cluster.first_seen)),
            Cell::muted(wording::day(history, cluster.last_seen)),
            Cell::muted(wording::cause(history, cluster.signature)),
            Cell::joined([
                Cell::toned(wording::cluster_mark(cluster), mark_tone),
                Cell::toned(&history[cluster.signature].title, title_tone),
            ]),
        ];
        Row::new(None, cells)
    };
    let columns = [
        Column::new("Fails", Fit::Right),
        Column::new("Tests", Fit::Right).optional(1),
        Column::new("Over time", Fit::Chart).between(NARROWEST_CHART, WIDEST_CHART).optional(2),
        Column::new("First seen", Fit::Left).optional(5),
        Column::new("Last seen", Fit::Left).width("2026-03-04".len()).optional(4),
        Column::new("Cause", Fit::Left).width("provider 529".len()).optional(3),
        Column::new("Signature", Fit::Prose).at_least(NARROWEST_SIGNATURE),
    ];
    LazyListing::new("Clusters", columns, analysis.clusters().len(), row)
        .or("No failure in this window has any text to group by.")
}

pub const ALERT_KINDS: [&str; 3] = ["worsening", "new-signature", "flake-rate"];

pub fn kind(alert: &Alert) -> &'static str {
    let [worsening, signature, rate] = ALERT_KINDS;
    match alert {
        Alert::Worsening(_) => worsening,
        Alert::NewSignature(_) => signature,
        Alert::FlakeRate(_) => rate,
    }
}

/// The problem of the test that an alert is most about.
fn problem_of<'a>(analysis: &'a Analysis, alert: &Alert) -> Option<&'a Problem> {
    analysis.problem_of(*alert.tests().first()?)
}

/// The id of the test that an alert names.
fn changed_test<'a>(analysis: &'a Analysis, alert: &Alert) -> Option<&'a str> {
    let Alert::Worsening(change) = alert else { return None };
    Some(&analysis.history[change.test?].id)
}

pub fn alert(analysis: &Analysis, alert: &Alert) -> String {
    let history = &analysis.history;
    let group = problem_of(analysis, alert).filter(|problem| problem.tests.len() > 1);
    let group = group.map(|problem| format!(" ({})", problem.title(history))).unwrap_or_default();
    match alert {
        Alert::Worsening(change) => {
            let what = trends::subject(analysis, change);
            let [before, after] = trends::percentages(change);
            format!("Worse since {}, from {before} to {after}, with no known cause: {what}{group}", change.date.date())
        }
        Alert::NewSignature(cluster) => {
            let since = wording::day(history, cluster.first_seen);
            let failures = count(cluster.runs.len(), "failure");
            format!("New since {since}, in {failures}{group}: {}", history[cluster.signature].title)
        }
        Alert::FlakeRate(rate) => {
            format!(
                "{} runs of the last week had a flake, over the tolerance of {}",
                wording::of(*rate),
                percent(analysis.rules.alerts.flake_rate)
            )
        }
    }
}

pub fn alerts(overview: &Overview) -> Vec<String> {
    overview
        .analysis
        .alerts(&overview.trends, &overview.triage)
        .iter()
        .map(|raised| alert(&overview.analysis, raised))
        .collect()
}

/// The headline, and what it rests on.
pub fn opening(Overview { analysis, triage, news, made_at, .. }: &Overview) -> [String; 2] {
    let headline = Work { triage, news }.headline(analysis, Detector::Evidence, usize::MAX);
    let stale = trends::staleness(analysis, *made_at).map(|stale| format!("; {stale}")).unwrap_or_default();
    [headline, format!("{}{stale}.", wording::basis(analysis))]
}

pub fn backlog(Overview { analysis, owners, triage, news, .. }: &Overview) -> Listing {
    let backlog = Backlog::new(analysis, owners, Work { triage, news }, Detector::Evidence);
    backlog.document(&analysis.agenda(triage), FEW_TESTS)
}

pub fn newest_run(overview: &Overview) -> Option<String> {
    let run = wording::run(&overview.analysis.history, *overview.analysis.scoped.runs.last()?);
    Some(format!("The newest run is {run}. {}", gate::summary(&overview.newest)))
}

pub fn markdown(overview: &Overview) -> String {
    let analysis = &overview.analysis;
    let [headline, basis] = opening(overview);
    let mut text = format!("# Flaky tests\n\n**{headline}**\n\n{}\n", markdown::text(&basis));
    let alerts = analysis.alerts(&overview.trends, &overview.triage);
    let item = |raised: &Alert| {
        let id = changed_test(analysis, raised).unwrap_or_default();
        format!("- {}\n", markdown::naming(&alert(analysis, raised), id))
    };
    text.extend((!alerts.is_empty()).then_some("\n## Alerts\n\n"));
    text.extend(alerts.iter().take(MOST_ROWS).map(item));
    text.extend(newest_run(overview).map(|run| format!("\n{}\n", markdown::text(&run))));

    let [new, excused] = gate::listings(&overview.newest);
    let listings = [
        new,
        excused,
        backlog(overview),
        quarantine::entries(analysis, &overview.triage, &overview.newest.quarantine, overview.made_at),
        trends::changes(analysis, &overview.trends),
        clusters(analysis).build(),
    ];
    text += &markdown::sections(&listings, MOST_ROWS);
    markdown::within(format!("{text}\n{}\n", outcomes::LEGEND), markdown::JOB_SUMMARY_BYTES)
}

pub fn json(overview: &Overview) -> impl Serialize {
    let analysis = &overview.analysis;
    let history = &*overview.analysis.history;
    let alert = |raised: &Alert| {
        let test = changed_test(analysis, raised);
        let problem = problem_of(analysis, raised).map(|problem| problem.key);
        json!({ "kind": kind(raised), "test_id": test, "problem": problem, "text": alert(analysis, raised) })
    };
    let backlog = json::backlog(
        analysis,
        &overview.owners,
        &overview.triage,
        Detector::Evidence,
        None,
        analysis.agenda(&overview.triage),
    );
    let rest = json!({
        "made_at": overview.made_at,
        "alerts": Vec::from_iter(analysis.alerts(&overview.trends, &overview.triage).iter().map(alert)),
        "newest_failures": gate::failures(&overview.newest),
        "quarantine": quarantine::json(analysis, &overview.triage, &overview.newest.quarantine, overview.made_at),
        "trends": trends::json(analysis, &overview.trends, &overview.triage, trends::USUAL_TOP),
        "pilot": pilot::json(history, &overview.comparison),
    });
    json::joined(json::joined(backlog, rest), json::clusters_and_incidents(analysis))
}
