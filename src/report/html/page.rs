//! The values that `report.html` shows.

use anyhow::Result;
use serde::Serialize;

use super::chart::{BarChart, Reading, Unit};
use super::table::{Span, spans, strip, timeline_anchor};
use super::{IntervalChart, REPORT, Table, render};
use crate::analysis::{Analysis, Day, Finding, Trends};
use crate::app::{Desk, Overview};
use crate::model::text::{count, grouped, percent};
use crate::model::{Period, Rate, Status, TestId, Timestamp};
use crate::pilot::{Stage, Trial};
use crate::report::{Cell, Listing, Tone, gate, outcomes, pilot, quarantine, summary, trends, wording};

const MOST_TIMELINES: usize = 200;
/// A timeline divides the window into at most so many stretches, with a bar for each.
const MOST_STRETCHES: usize = 42;
const STRIP_LENGTH: usize = 120;

#[derive(Serialize)]
struct Page {
    headline: String,
    basis: String,
    alerts: Vec<String>,
    backlog: Table,
    legend: &'static str,
    newest_run: Option<String>,
    gate: Vec<Table>,
    timelines: Vec<Timeline>,
    clusters: Table,
    trend_charts: Vec<BarChart>,
    trends: Vec<Table>,
    assumptions: String,
    detectors: Table,
    precision: IntervalChart,
    pilot_notes: Vec<String>,
    pilots: Vec<Pilot>,
}

#[derive(Serialize)]
struct Timeline {
    anchor: String,
    verdict: Vec<Span>,
    test_id: String,
    summary: String,
    chart: BarChart,
    strip: Vec<Span>,
    reasons: Vec<String>,
    newest_failure: Option<String>,
}

#[derive(Serialize)]
struct Pilot {
    heading: String,
    reason: String,
    weeks: Table,
}

pub fn page(desk: &Desk, overview: &Overview) -> Result<String> {
    let Overview { analysis, triage, comparison, newest, trends: figures, .. } = overview;
    let mut findings = analysis.agenda(triage);
    findings.truncate(MOST_TIMELINES);
    let with_timeline: Vec<TestId> = findings.iter().map(|finding| finding.test).collect();
    let table = |listing: &Listing| Table::new(listing, &with_timeline);
    let pilot_of = |trial: &Trial| Pilot {
        heading: pilot::heading(trial),
        reason: trial.standing.reason.clone(),
        weeks: table(&pilot::weeks(&trial.standing)),
    };
    let started = comparison.trials.iter().filter(|trial| trial.standing.stage != Stage::NotStarted);
    let quarantined = quarantine::entries(analysis, triage, &newest.quarantine, overview.made_at);
    let trend_listings = [
        trends::changes(analysis, figures),
        trends::dimensions(analysis, figures),
        trends::unsteady(analysis, figures),
        trends::fixes(figures),
        trends::payback(analysis, triage, trends::USUAL_TOP),
    ];
    let mut trend_charts = daily_charts(figures);
    trend_charts.push(pass_rate_chart(figures));
    let [headline, basis] = summary::opening(overview);
    let page = Page {
        headline,
        basis,
        alerts: summary::alerts(overview),
        backlog: table(&summary::backlog(overview)),
        legend: outcomes::LEGEND,
        newest_run: summary::newest_run(overview),
        gate: gate::listings(newest).iter().chain([&quarantined]).map(table).collect(),
        timelines: findings.iter().map(|finding| timeline(desk, analysis, finding)).collect::<Result<_>>()?,
        clusters: table(&summary::clusters(analysis).build()),
        trend_charts,
        trends: trend_listings.iter().map(table).collect(),
        assumptions: wording::assumptions(analysis, triage),
        detectors: table(&pilot::detectors(comparison)),
        precision: IntervalChart::of_precision(comparison),
        pilot_notes: pilot::notes(comparison),
        pilots: started.map(pilot_of).collect(),
    };
    render(REPORT, &page)
}

fn timeline(desk: &Desk, analysis: &Analysis, finding: &Finding) -> Result<Timeline> {
    let history = &*analysis.history;
    let test = &history[finding.test];
    let failed = test.attempts.iter().rev().filter(|attempt| attempt.status == Status::Fail);
    let newest =
        failed.filter(|attempt| analysis.scoped.shows(&history[attempt.batch])).find_map(|attempt| attempt.failure);
    let newest_failure = newest.map(|failure| desk.failure(history, failure)).transpose()?.flatten();
    Ok(Timeline {
        anchor: timeline_anchor(finding.test),
        verdict: spans(&Cell::Verdict(finding.verdict), None),
        test_id: test.id.clone(),
        summary: wording::summary(finding),
        chart: failure_rate_chart(analysis, finding.test),
        strip: strip(&outcomes::strip(analysis, finding, STRIP_LENGTH)),
        reasons: analysis.reasons(finding),
        newest_failure: newest_failure.as_ref().map(wording::failure_text),
    })
}

fn failure_rate_chart(analysis: &Analysis, test: TestId) -> BarChart {
    let runs = &analysis.scoped.runs;
    let stretches = runs.len().clamp(1, MOST_STRETCHES);
    // The analysis divides the window by time where it can, and otherwise by the order of the runs.
    let start_of = |stretch: usize| match analysis.scoped.span {
        Some((first, last)) if first < last => {
            let length = last - first;
            let start = first + Period(length.0 / stretches as i64 * stretch as i64);
            if length < Period::WEEK { start.minute() } else { start.date() }
        }
        _ => format!("run {}", grouped((stretch * runs.len()).div_ceil(stretches) + 1)),
    };
    let reading = |(slot, rate): (usize, &Rate)| {
        let share = rate.value()?;
        let tooltip = format!("From {}: {} failed ({})", start_of(slot), wording::of(*rate), percent(share));
        Some(Reading { slot, value: 100.0 * share, tooltip })
    };
    let rates = analysis.rates_over_time(&analysis.executions(test), stretches);
    let readings = rates.iter().enumerate().filter_map(reading).collect();
    BarChart::new("Share of jobs in which it failed", Tone::Bad, Unit::Percent, stretches, readings, start_of)
}

fn daily_charts(figures: &Trends) -> Vec<BarChart> {
    let dates = figures.days.iter().map(|day| day.date);
    let Some((first, last)) = dates.clone().min().zip(dates.max()) else { return Vec::new() };
    let slot_of = |time: Timestamp| (time - first).per(Period::DAY) as usize;
    let label = |slot: usize| (first + Period::days(slot as i64)).date();
    let chart = |title: &str, noun: &str, tone: Tone, figure: fn(&Day) -> usize| {
        let reading = |day: &Day| Reading {
            slot: slot_of(day.date),
            value: figure(day) as f64,
            tooltip: format!("{}: {}", day.date.date(), count(figure(day), noun)),
        };
        let readings = figures.days.iter().map(reading).collect();
        let mut chart = BarChart::new(title, tone, Unit::Count, slot_of(last) + 1, readings, label);
        for marker in figures.markers.iter().filter(|marker| marker.at >= first) {
            chart.add_event(slot_of(marker.at), format!("{}: {}", marker.at.date(), marker.text));
        }
        chart
    };
    vec![
        chart("Runs a day", "run", Tone::Accent, |day| day.runs),
        chart("Failed attempts a day", "failed attempt", Tone::Bad, |day| day.failed_attempts),
        chart("Distinct causes a day", "cause", Tone::Flaky, |day| day.causes),
    ]
}

fn pass_rate_chart(figures: &Trends) -> BarChart {
    let reading = |(slot, &tests): (usize, &usize)| Reading {
        slot,
        value: tests as f64,
        tooltip: format!("{} passed {} of the runs", count(tests, "test"), trends::pass_rate_band(slot)),
    };
    let readings = figures.pass_rates.iter().enumerate().map(reading).collect();
    let title = "Tests, by the share of runs that they passed";
    BarChart::new(title, Tone::Good, Unit::Count, figures.pass_rates.len(), readings, trends::pass_rate_band)
}
