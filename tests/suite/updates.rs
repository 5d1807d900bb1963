//! An analysis that is brought up to date must conclude what a fresh one does.

use std::cell::Cell;
use std::sync::Arc;

use flakedesk::analysis::{Analysis, Cost, Finding, Rules, Scope};
use flakedesk::ingest::{Placement, Progress, Source};
use flakedesk::model::{Period, Window};
use proptest::prelude::*;

use crate::properties::seeded;
use crate::support::script::{Script, desk_with};

const RUNS: usize = 24;

/// Tests that each run only now and then, as in a large project, and a crowd that runs together.
fn any_script() -> impl Strategy<Value = Script> {
    let outcomes = || proptest::string::string_regex(&format!("( | | |\\.|\\.|x|y|r|R|s){{{RUNS}}}")).unwrap();
    ("[....=bc]{0,24}", proptest::collection::vec(outcomes(), 6)).prop_map(|(runs, outcomes)| {
        let script = Script::default().runs(&runs).on("linux", "steady", &".".repeat(RUNS));
        let script = script.on("windows", "steady", "..").on("windows", "a", &outcomes[0]);
        let script = ["a", "b", "c", "d"]
            .iter()
            .zip(&outcomes[1..])
            .fold(script, |script, (id, own)| script.on("linux", id, own));
        script.many(10, "crowd", &outcomes[5].replace('.', "x")).test("steady", ".")
    })
}

/// Each finding without its cost, and the costs apart, because those may differ in their last digits.
fn conclusions(analysis: &Analysis) -> (Vec<String>, Vec<f64>) {
    let mut findings: Vec<Finding> = analysis.findings.clone();
    findings.sort_by_key(|finding| finding.test);
    let costs = findings.iter().flat_map(|finding| [finding.cost.hours, finding.cost.ci_minutes]).collect();
    findings.iter_mut().for_each(|finding| finding.cost = Cost::default());
    let incidents = analysis.incidents().iter().map(|incident| format!("{incident:?}"));
    (findings.iter().map(|finding| format!("{finding:?}")).chain(incidents).collect(), costs)
}

/// How many failing tests have kept their very findings.
fn carried_over(earlier: &Analysis, later: &Analysis) -> usize {
    let is_kept = |old: &&Finding| later.finding(old.test).is_some_and(|new| Arc::ptr_eq(&old.evidence, &new.evidence));
    earlier.findings.iter().filter(|finding| finding.failed_runs > 0).filter(is_kept).count()
}

#[test]
fn an_updated_analysis_concludes_what_a_fresh_one_does() {
    let kept = Cell::new(0);
    let property = |(script, window, late_run, deleted_run): (Script, i64, usize, usize)| {
        let table = script.csv();
        let (header, rows) = table.split_once('\n').unwrap();
        let part = |is_wanted: &dyn Fn(usize, &str) -> bool| {
            let run_of = |row: &str| row.split(',').next().unwrap().parse().unwrap();
            format!(
                "{header}\n{}",
                String::from_iter(rows.split_inclusive('\n').filter(|row| is_wanted(run_of(row), row)))
            )
        };
        let desk = desk_with(part(&|run, _| run < RUNS - 3 && run != late_run));
        let add = |table: String| {
            desk.ingest(&[Source::memory("table", table.into_bytes())], &Placement::default(), &Progress::default())
                .unwrap();
        };
        let changes: [&dyn Fn(); 6] = [
            &|| add(part(&|run, _| run == RUNS - 3)),
            // The jobs of one run arrive one after the other.
            &|| add(part(&|run, row| run == RUNS - 2 && row.contains("linux"))),
            &|| add(part(&|run, row| run == RUNS - 2 && !row.contains("linux"))),
            &|| add(part(&|run, _| run == RUNS - 1)),
            &|| add(part(&|run, _| run == late_run)),
            &|| drop(desk.delete_runs(&[deleted_run.to_string()]).unwrap()),
        ];
        let scope = Scope { window: Window::Last(Period::days(window)), ..Scope::default() };
        let fresh = || {
            let history = desk.history().unwrap();
            let news_from = history.newest().map(|newest| newest - Period::days(2));
            (Analysis::expecting_news(history, scope.clone(), Rules::default(), news_from), news_from)
        };
        let (mut earlier, _) = fresh();
        for change in changes {
            change();
            let (expected, news_from) = fresh();
            let updated = earlier.updated(expected.history.clone(), news_from);
            let (findings, costs) = conclusions(&updated);
            let (expected_findings, expected_costs) = conclusions(&expected);
            prop_assert_eq!(findings, expected_findings);
            prop_assert!(
                costs.iter().zip(&expected_costs).all(|(a, b)| (a - b).abs() < 1e-9),
                "{costs:?} {expected_costs:?}"
            );
            kept.set(kept.get() + carried_over(&earlier, &updated));
            earlier = updated;
        }
        Ok(())
    };
    seeded(40).run(&(any_script(), 8..30_i64, 2..RUNS - 3, 0..RUNS), property).unwrap();
    assert!(kept.get() >= 100, "only {} findings were carried over", kept.get());
}
