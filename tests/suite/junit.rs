//! What JUnit reports mean by a repeated name, and the faults that only their totals show.

use flakedesk::analysis::Scope;
use flakedesk::app::{Desk, Home};
use flakedesk::ingest::{Placement, Progress, Source, producers_table};
use flakedesk::model::TestId;

use crate::support::{Sandbox, assert_has, project_file};

const FAILURE: &str = r#"<failure message="boom"/>"#;
const GRADLE: &str = r#"name="shop.Cart""#;
const GO: &str = r#"<properties><property name="go.version" value="go1.26"/></properties>"#;

/// Cases from words such as `a` (passed) and `!a` (failed).
fn cases(words: &str) -> String {
    let case = |word: &str| {
        let body = if word.starts_with('!') { FAILURE } else { "" };
        let name = word.trim_start_matches('!').replace('_', " ");
        format!(r#"<testcase classname="shop.Cart" name="{name}">{body}</testcase>"#)
    };
    words.split(' ').map(case).collect()
}

fn suite(attributes: &str, body: &str) -> String {
    format!("<testsuite {attributes}>{body}</testsuite>")
}

fn read(report: &str, columns: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("r.xml", report).ok("ingest r.xml --run 1");
    sandbox.rows(columns)
}

fn passes_gate(report: &str, flags: &str) -> bool {
    Sandbox::new().write("r.xml", report).command(&format!("gate r.xml {flags}")).output().unwrap().status.success()
}

#[test]
fn the_manual_shows_every_producer() {
    assert_has(&std::fs::read_to_string(project_file("assets/manual/reports.md")).unwrap(), &producers_table());
}

#[test]
fn a_repeat_of_an_unknown_producer_is_another_test_whatever_the_others_are_called() {
    let report = suite(r#"name="all""#, &cases("a !a a_#2"));
    assert_eq!(read(&report, "test_id status"), ["shop.Cart::a #2 pass", "shop.Cart::a #3 fail", "shop.Cart::a pass"]);
    assert!(!passes_gate(&suite(r#"name="all""#, &cases("!a a")), "--runner-exit 0"));
}

#[test]
fn an_inferred_retry_needs_the_runners_success() {
    let repeated_go = suite("", &(GO.to_owned() + &cases("!a a b b")));
    for report in [suite(GRADLE, &cases("!a b a")), suite(r#"name="pytest""#, &cases("!a a")), repeated_go] {
        assert!(!passes_gate(&report, ""), "{report}");
        assert!(passes_gate(&report, "--runner-exit 0"), "{report}");
    }
    assert!(passes_gate(&suite("", &(GO.to_owned() + &cases("!a a b"))), ""));
    assert!(!passes_gate(&suite(GRADLE, &cases("a !a a")), "--runner-exit 0"));
}

#[test]
fn rows_that_fail_and_pass_alike_in_every_run_are_no_flake_even_after_an_export() {
    let verdict = |runs: [&str; 3]| {
        let sandbox = Sandbox::new();
        for (run, words) in runs.iter().enumerate() {
            sandbox.write("r.xml", suite(GRADLE, &cases(words)));
            sandbox.ok(&format!("ingest r.xml --run {run} --commit c{run} --branch main"));
        }
        let copy = Sandbox::new();
        copy.write("all.csv", sandbox.ok("export")).ok("ingest all.csv");
        copy.json("show shop.Cart::a")["verdict"].clone()
    };
    assert_eq!(verdict(["!a a", "!a a", "!a a"]), "broken");
    assert_eq!(verdict(["a", "!a a", "a"]), "flaky");
}

#[test]
fn inferred_retries_are_judged_run_by_run() {
    let sandbox = Sandbox::new();
    let mut verdicts = Vec::new();
    for (run, words) in ["a", "!a a", "!a a", "!a a", "!a a", "!a a"].into_iter().enumerate() {
        sandbox.write("r.xml", suite(GRADLE, &cases(words)));
        sandbox.ok(&format!("ingest r.xml --run {run} --commit c{run} --branch main"));
        verdicts.push(sandbox.json("show shop.Cart::a")["verdict"].clone());
    }
    assert_eq!(verdicts[2], "flaky");
    assert_ne!(verdicts[3], "flaky");
    assert_eq!(verdicts[5], "regression", "{verdicts:?}");

    let desk = Desk::in_memory(Home::Demo, Default::default()).unwrap();
    sandbox.write("all.csv", sandbox.ok("export"));
    desk.ingest(&[Source::Path(sandbox.path("all.csv"))], &Placement::default(), &Progress::default()).unwrap();
    let analysis = desk.analyse(desk.history().unwrap(), Scope::everything());
    let test = TestId::new(0);
    let executions = analysis.executions(test);
    let mut resumed = Default::default();
    for run in executions.chunks(1) {
        analysis.ledger().advance(&mut resumed, test, run, |_, _| {});
    }
    assert_eq!(resumed, analysis.ledger().account(test, &executions));
}

#[test]
fn totals_and_statuses_that_no_case_explains_block() {
    let passed = cases("a");
    let node =
        |failed| format!("<testsuites>{}<!-- fail {failed} --><!-- duration_ms 1 --></testsuites>", suite("", &passed));
    let said_by_node = |comment| node(0).replace("<!-- fail", &format!("<!-- {comment} --><!-- fail"));
    let not_run = |why| {
        format!(r#"{passed}<testcase name="b" classname="b" status="notrun"><skipped message="{why}"/></testcase>"#)
    };
    let go =
        |errors| format!(r#"<testsuites errors="{errors}">{}</testsuites>"#, suite("", &(GO.to_owned() + &passed)));
    for (red, green) in [
        (suite(r#"errors="1""#, &passed), suite(r#"errors="0""#, &passed)),
        (suite(r#"tests="40""#, &passed), suite(r#"tests="40" skipped="39""#, &passed)),
        (suite("", r#"<testcase name="a" status="aborted"/>"#), suite("", r#"<testcase name="a" status="Passed"/>"#)),
        (suite("", &not_run("Unable to find executable")), suite("", &not_run("SKIP_RETURN_CODE=77"))),
        (node(1), node(0)),
        (said_by_node(r#"Error: Test "a" at a.js:1:1 generated asynchronous activity"#), said_by_node("Error: mine")),
        (said_by_node("Error: 50.00% line coverage does not meet threshold of 90%."), said_by_node("all files | 50")),
        (go(1), go(0)),
    ] {
        assert!(!passes_gate(&red, ""), "{red}");
        assert!(passes_gate(&green, ""), "{green}");
    }
}

#[test]
fn a_failing_subtest_or_hook_is_one_failure_of_its_test() {
    let failed = |class, name| format!(r#"<testcase classname="{class}" name='{name}'>{FAILURE}</testcase>"#);
    let subtests = failed("test_a.T", "test_even (i=1)") + &failed("test_a.T", "test_even [odd] (i=3)");
    assert_eq!(read(&suite("", &subtests), "test_id status"), ["test_a.py::T::test_even fail"]);

    let hook = cases("adds") + &failed("shop.Cart", r#""after each" hook: tidy for "adds""#);
    assert_eq!(read(&suite(r#"name="Mocha Tests""#, &hook), "test_id status"), ["shop.Cart::adds fail"]);
}

#[test]
fn a_time_in_a_files_name_is_no_variant() {
    let sandbox = Sandbox::new();
    sandbox.write("r/ci_2026-03-04_10_30_00.xml", suite("", &cases("!a b")));
    sandbox.write("r/ci_2026-03-04_10_30_04.xml", suite("", &cases("a b"))).ok("ingest r --run 1");
    let mut variants = sandbox.rows("variant");
    variants.sort();
    assert_eq!(variants, ["-", "-", "job-2", "job-2"]);
}

#[test]
fn bazels_retry_forgives_a_failure_and_its_repetition_does_not() {
    for (first, last, is_green) in
        [("test_attempts/attempt_1.xml", "test.xml", true), ("run_1_of_2/test.xml", "run_2_of_2/test.xml", false)]
    {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("logs/cart/{first}"), suite("", &cases("!a b")));
        sandbox.write(&format!("logs/cart/{last}"), suite("", &cases("a b")));
        assert_eq!(sandbox.command("gate logs").output().unwrap().status.success(), is_green, "{first}");
    }
}

#[test]
fn the_output_of_each_failed_try_is_kept_with_that_of_the_pass() {
    let retried = r#"<testcase name="a"><flakyFailure message="boom"><system-err>cold</system-err></flakyFailure>
        <system-out>warm</system-out></testcase><testcase name="b"><system-out>chatter</system-out></testcase>"#;
    let sandbox = Sandbox::new();
    sandbox.write("r.xml", suite("", retried)).ok("ingest r.xml --run 1");
    let store = rusqlite::Connection::open(sandbox.db()).unwrap();
    let kept: u32 = store.query_row("SELECT count(*) FROM outputs", [], |row| row.get(0)).unwrap();
    assert_eq!(kept, 2);
}

#[test]
fn a_merged_reports_total_may_count_what_any_of_its_producers_counts() {
    let with_subtests = suite(r#"name="pytest" tests="5""#, r#"<testcase classname="test_a" name="test_b"/>"#);
    let merged = format!(r#"<testsuites tests="6">{}{with_subtests}</testsuites>"#, suite(GRADLE, &cases("a")));
    assert!(passes_gate(&merged, ""));
}

#[test]
fn a_report_that_ends_red_blocks_whatever_its_producer_and_names() {
    let roots = ["", "pytest tests", "jest tests", "Mocha Tests", "nextest-run", "All tests", "bun test"];
    for (root, words) in
        roots.iter().flat_map(|root| ["!a a", "a !a a", "!a b a b", "a_#2 a !a"].map(|own| (root, own)))
    {
        let report = format!(r#"<testsuites name="{root}">{}</testsuites>"#, suite(GRADLE, &cases(words)));
        assert!(!passes_gate(&report, ""), "{report}");
    }
}

#[test]
fn a_pytest_session_that_runs_everything_twice_has_no_retries() {
    let statuses = |total| read(&suite(&format!(r#"name="pytest" tests="{total}""#), &cases("a b a b")), "status");
    assert_eq!(statuses(4), ["pass"; 4]);
    assert_eq!(statuses(2), ["fail", "fail", "pass", "pass"]);
}

#[test]
fn several_skips_in_a_pytest_case_are_those_of_subtests() {
    let status = |skips: &str| {
        let case = format!(r#"<testcase classname="test_a" name="test_a">{skips}</testcase>"#);
        read(&suite(r#"name="pytest""#, &case), "status")
    };
    assert_eq!(status("<skipped/><skipped/>"), ["pass"]);
    assert_eq!(status("<skipped/>"), ["skip"]);
}

#[test]
fn a_skip_in_a_pytest_try_that_is_retried_is_a_subtests() {
    let statuses = |tries: [&str; 2]| {
        let tries = tries.map(|body| format!(r#"<testcase classname="test_a" name="test_a">{body}</testcase>"#));
        read(&suite(r#"name="pytest""#, &tries.concat()), "try status")
    };
    assert_eq!(statuses(["<skipped/>", "<skipped/>"]), ["1 fail", "2 pass"]);
    assert_eq!(statuses(["<skipped/>", "<skipped/><failure/>"]), ["1 fail", "2 fail"]);
    assert_eq!(statuses(["", "<skipped/>"]), ["1 fail", "2 skip"]);
}

#[test]
fn only_todo_excuses_a_failure_in_node() {
    let status = |kind| {
        let case =
            format!(r#"<testcase name="a"><skipped type="{kind}"/><failure type="testCodeFailure"/></testcase>"#);
        read(&format!("<testsuites>{case}</testsuites>"), "status")
    };
    assert_eq!(status("todo"), ["skip"]);
    assert_eq!(status("skipped"), ["fail"]);
}
