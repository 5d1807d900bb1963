//! The trends, as listings and as JSON.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::json::{basis, interval};
use super::{Cell, Fit, Listing, Row, Tone, wording};
use crate::analysis::{
    Analysis, Change, Day, DimensionRate, Direction, PASS_RATE_FLOORS, Payback, Problem, Trends, Triage,
};
use crate::model::text::{count, grouped, hours, percent};
use crate::model::{Period, Timestamp};

/// A history whose newest run is older than this no longer describes today's suite.
pub const STALE: Period = Period::WEEK;

/// How many of the costliest problems a payback is given for.
pub const USUAL_TOP: usize = 5;

pub fn staleness(analysis: &Analysis, now: Timestamp) -> Option<String> {
    let age = Some(now - analysis.history.newest()?).filter(|&age| age > STALE)?;
    Some(format!("the newest run is {} old", age.rounded()))
}

pub fn subject<'a>(analysis: &'a Analysis, change: &Change) -> &'a str {
    change.test.map_or("all flaky tests together", |test| &analysis.history[test].id)
}

/// The failure rates before and after a change.
pub fn percentages(change: &Change) -> [String; 2] {
    [change.before, change.after].map(|rate| percent(rate.value().unwrap_or(0.0)))
}

/// Lists the change points and the recorded events together, newest first.
pub fn changes(analysis: &Analysis, trends: &Trends) -> Listing {
    let change = |change: &Change| {
        let what = subject(analysis, change).to_owned();
        let [before, after] = percentages(change);
        let counts = format!("{}, then {}", wording::of(change.before), wording::of(change.after));
        let explanation = change.explained_by.as_ref().map_or("unexplained", |marker| &marker.text).to_owned();
        let tone = match change.direction {
            Direction::Worse => Tone::Bad,
            Direction::Better => Tone::Good,
        };
        let cells = [
            Cell::plain(change.date.date()),
            Cell::toned(change.direction.to_string(), tone),
            if change.test.is_some() { Cell::TestId(what) } else { Cell::plain(what) },
            Cell::plain(format!("{before} → {after}")),
            Cell::plain(counts),
            Cell::plain(explanation),
        ];
        (change.date.midnight(), Row::new(change.test, cells))
    };
    let events = trends.markers.iter().filter(|marker| marker.dimension.is_none());
    let events = events.map(|event| {
        let cells = [
            Cell::plain(event.at.date()),
            Cell::toned("event", Tone::Accent),
            Cell::default(),
            Cell::default(),
            Cell::default(),
            Cell::plain(&event.text),
        ];
        (event.at.midnight(), Row::new(None, cells))
    });
    let mut dated_rows: Vec<_> = trends.changes.iter().map(change).chain(events).collect();
    dated_rows.sort_by_key(|&(day, _)| Reverse(day));
    let rows = dated_rows.into_iter().map(|(_, row)| row);
    let columns = [
        ("Date", Fit::Left),
        ("Change", Fit::Left),
        ("Test", Fit::TestId),
        ("Fails", Fit::Left),
        ("Failed", Fit::Extra),
        ("Explained by", Fit::Prose),
    ];
    Listing::typed("Changes", columns, rows).or(match trends.days.len() {
        0 | 1 => "Changes can be found only among runs of several days. --started-at or run.json gives a run its time.",
        _ => "No failure rate has shifted. `flakedesk event add DATE TEXT` records a known change.",
    })
}

pub fn dimensions(analysis: &Analysis, trends: &Trends) -> Listing {
    let row = |row: &DimensionRate| {
        let then = if row.worsened.is_empty() {
            String::new()
        } else {
            format!("{} got worse", count(row.worsened.len(), "test"))
        };
        let value = format!("{}={}", row.key, row.value);
        let first_seen = wording::day(&analysis.history, row.first_seen);
        (row.worsened.first().copied(), [value, row.rate.to_string(), wording::of(row.rate), first_seen, then])
    };
    let columns = [
        // Values often differ only at their ends, as versions do, so they are shortened as ids are.
        ("Value", Fit::TestId),
        ("Fails", Fit::Left),
        ("Attempts", Fit::Extra),
        ("First seen", Fit::Left),
        ("On that day", Fit::Left),
    ];
    let mut rows: Vec<&DimensionRate> = trends.dimensions.iter().collect();
    // All values of a dimension come first if one of them made some test worse.
    let has_harmed = |key: &str| trends.dimensions.iter().any(|row| row.key == key && !row.worsened.is_empty());
    rows.sort_by_key(|row| !has_harmed(&row.key));
    Listing::new("Dimensions", columns, rows.into_iter().map(row))
        .or("No dimension varies. `ingest --dim KEY=VALUE` records one, such as a model or a runner.")
}

pub fn unsteady(analysis: &Analysis, trends: &Trends) -> Listing {
    let rows = trends.unsteady.iter().map(|(test, durations)| {
        (Some(*test), [analysis.history[*test].id.clone(), wording::durations(durations).unwrap_or_default()])
    });
    Listing::new("Durations", [("Test", Fit::TestId), ("Duration", Fit::Left)], rows)
        .or("No test's duration is unsteady.")
}

/// A row for each of the costliest problems, with the payback of fixing it and those above it.
pub fn payback(analysis: &Analysis, triage: &Triage, top: usize) -> Listing {
    let row = |(at, problem): (usize, &Problem)| {
        let Payback { problems, fix_hours, saved_per_week: saved, weeks, .. } = analysis.payback(triage, at + 1);
        let weeks = weeks.map(wording::weeks);
        (
            Some(problem.lead()),
            [
                problems.to_string(),
                problem.title(&analysis.history),
                hours(fix_hours),
                hours(saved.hours),
                grouped(saved.ci_minutes.round() as usize),
                weeks.unwrap_or_default(),
            ],
        )
    };
    let columns = [
        ("Fix top", Fit::Right),
        ("Down to", Fit::TestId),
        ("Work", Fit::Right),
        ("Saves/wk", Fit::Right),
        ("CI min/wk", Fit::Right),
        ("Pays back in", Fit::Right),
    ];
    let problems = analysis.open_problems(triage).take(analysis.payback(triage, top).problems);
    Listing::new("Payback", columns, problems.enumerate().map(row)).or("No open problem costs anything.")
}

/// The name of one bar of the histogram, such as `95–99%`.
pub(super) fn pass_rate_band(bar: usize) -> String {
    match bar.checked_sub(1) {
        None => "100%".to_owned(),
        Some(above) => format!("{}–{}%", PASS_RATE_FLOORS[bar], PASS_RATE_FLOORS[above]),
    }
}

pub fn pass_rates(trends: &Trends) -> Listing {
    const LONGEST_BAR: f64 = 20.0;
    let most = trends.pass_rates.iter().copied().max().unwrap_or(0).max(1) as f64;
    let row = |(at, &tests): (usize, &usize)| {
        (None, [pass_rate_band(at), grouped(tests), "█".repeat((LONGEST_BAR * tests as f64 / most).ceil() as usize)])
    };
    Listing::new(
        "Pass rates",
        [("Runs passed", Fit::Right), ("Tests", Fit::Right), ("", Fit::Left)],
        trends.pass_rates.iter().enumerate().map(row),
    )
}

pub fn days(days: &[Day]) -> Listing {
    let row =
        |day: &Day| (None, [day.date.date(), grouped(day.runs), grouped(day.failed_attempts), grouped(day.causes)]);
    let columns = [("Date", Fit::Left), ("Runs", Fit::Right), ("Failed attempts", Fit::Right), ("Causes", Fit::Right)];
    Listing::new("Latest days", columns, days.iter().map(row))
        .or("No run has a time. --started-at or run.json supplies it.")
}

pub fn fixes(trends: &Trends) -> Listing {
    let rows = trends
        .fixes
        .iter()
        .filter(|(_, fixes)| **fixes > 0)
        .map(|(monday, fixes)| (None, [monday.date(), grouped(*fixes)]));
    Listing::new("Fixes", [("Week of", Fit::Left), ("Tests fixed", Fit::Right)], rows)
        .or("No regression ended, and no flake healed.")
}

pub fn json(analysis: &Analysis, trends: &Trends, triage: &Triage, top: usize) -> Value {
    let history = &*analysis.history;
    let change = |change: &Change| {
        json!({
            "test_id": change.test.map(|test| &history[test].id),
            "date": change.date.date(),
            "direction": change.direction,
            "explained_by": change.explained_by.as_ref().map(|marker| &marker.text),
            "before": interval(change.before),
            "after": interval(change.after),
        })
    };
    let changes = |of_tests: bool| {
        Value::from_iter(trends.changes.iter().filter(|change| change.test.is_some() == of_tests).map(change))
    };
    let day = |Day { date, runs, failed_attempts, causes, .. }: &Day| json!({ "date": date.date(), "runs": runs, "failed_attempts": failed_attempts, "causes": causes });
    let dimension = |row: &DimensionRate| {
        json!({
            "key": row.key,
            "value": row.value,
            "rate": interval(row.rate),
            "first_seen": history[row.first_seen].started_at,
            "worsened": Value::from_iter(row.worsened.iter().map(|&test| history[test].id.as_str())),
        })
    };
    let events = trends.markers.iter().filter(|marker| marker.dimension.is_none());
    let unsteady = trends.unsteady.iter().map(|(test, durations)| {
        json!({ "test_id": history[*test].id, "mean_ms": durations.mean_ms(), "variation": durations.variation() })
    });
    let fixes = trends.fixes.iter().map(|(monday, tests)| json!({ "week": monday.date(), "tests": tests }));
    let bars = PASS_RATE_FLOORS
        .iter()
        .zip(trends.pass_rates)
        .map(|(&floor, tests)| json!({ "at_least": floor as f64 / 100.0, "tests": tests }));
    let Payback { problems, tests, fix_hours, saved_per_week, weeks } = analysis.payback(triage, top);
    json!({
        "window": basis(analysis),
        "changes": changes(true),
        "suite_changes": changes(false),
        "events": Value::from_iter(events.map(|event| json!({ "at": event.at, "text": event.text }))),
        "days": Value::from_iter(trends.days.iter().map(day)),
        "dimensions": Value::from_iter(trends.dimensions.iter().map(dimension)),
        "unsteady": Value::from_iter(unsteady),
        "pass_rates": Value::from_iter(bars),
        "fixes": Value::from_iter(fixes),
        "cost_per_week": analysis.total_cost(),
        "cost_assumptions": analysis.rules.cost,
        "payback": {
            "problems": problems,
            "tests": tests,
            "fix_hours": fix_hours,
            "saved_per_week": saved_per_week,
            "weeks": weeks,
        },
    })
}
