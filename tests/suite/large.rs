//! Inputs whose size or shape would make them costly.

use crate::shortcuts::count;
use crate::store::assert_view_is_export;
use crate::support::{Sandbox, assert_has, junit};

const TESTS: usize = 600;

/// Two runs in which `request` differs in every row, and `trace_id` does from the second run on.
fn with_own_values() -> Sandbox {
    let mut table = "run_id,test_id,status,message,worker,request,trace_id\n".to_owned();
    for run in 1..=2 {
        for test in 0..TESTS {
            let status = ["fail,broke", "skip,"].get(test % 300).unwrap_or(&"pass,");
            let trace = if run == 2 { format!("x{test}") } else { String::new() };
            table += &format!("{run},t{test},{status},w{},r{run}-{test},{trace}\n", test % 3);
        }
    }
    table += "2,t0,pass,,w0,retry,\n";
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", table).ok("ingest t.csv");
    sandbox
}

#[test]
fn a_value_in_every_row_is_kept_without_a_batch_for_each() {
    let sandbox = with_own_values();
    assert_eq!(count(&sandbox, "batches"), 6);
    let rows = sandbox.rows("run_id test_id attempt dimensions");
    for test in 0..TESTS {
        let worker = test % 3;
        let first = format!(r#"1 t{test} 1 {{"request":"r1-{test}","worker":"w{worker}"}}"#);
        let second = format!(r#"2 t{test} 1 {{"request":"r2-{test}","trace_id":"x{test}","worker":"w{worker}"}}"#);
        assert!(rows.contains(&first) && rows.contains(&second), "t{test}");
    }
    assert!(rows.contains(&r#"2 t0 2 {"request":"retry","worker":"w0"}"#.to_owned()));
    assert_view_is_export(&sandbox);
}

#[test]
fn own_values_are_merged_and_pruned() {
    let sandbox = with_own_values();
    let other = Sandbox::new();
    other.write("r.xml", junit(1, "a b")).ok("ingest r.xml --run 0");
    other.ok(&format!("ingest {}", sandbox.db().display()));
    other.ok("runs delete 0");
    let columns = "run_id test_id attempt dimensions";
    assert_eq!(other.rows(columns), sandbox.rows(columns));

    let dated = Sandbox::new();
    let rows = (0..TESTS)
        .flat_map(|test| [2020, 2026].map(|year| format!("{year},{year}-01-01,t{test},pass,{year}-{test}\n")));
    dated.write("t.csv", format!("run_id,date,test_id,status,request\n{}", String::from_iter(rows))).ok("ingest t.csv");
    dated.ok("prune");
    assert_eq!(count(&dated, "own_values"), TESTS as u32);
}

#[test]
fn a_run_starts_at_the_earliest_time_of_its_rows() {
    let sandbox = Sandbox::new();
    let rows = "1,03/04/2026 10:02,a,pass\n2,13/04/2026 09:00,a,pass\n1,03/04/2026 10:01,b,pass\n";
    sandbox.write("t.csv", format!("run_id,started_at,test_id,status\n{rows}")).ok("ingest t.csv");
    let expected = ["1 a 2026-04-03T10:01:00Z", "1 b 2026-04-03T10:01:00Z", "2 a 2026-04-13T09:00:00Z"];
    assert_eq!(sandbox.rows("run_id test_id started_at"), expected);
}

#[test]
fn the_view_numbers_attempts_across_reruns_renames_and_late_originals() {
    let sandbox = Sandbox::new();
    sandbox.write("r.xml", junit(10, "old")).ok("ingest r.xml --run before");
    sandbox.write("r.xml", junit(20, "new")).ok("ingest r.xml --run after");
    sandbox.ok("alias C::old C::new");
    for (minute, cases, flags) in [
        (2, "b", "--run 1"),
        (1, "a !b c", "--run 1"),
        (3, "a !b c old", "--run 2"),
        (4, "a b new", "--run 2 --run-attempt 2"),
        (5, "a old new", "--run 3"),
    ] {
        sandbox.write("r.xml", junit(minute, cases)).ok(&format!("ingest r.xml {flags}"));
    }
    assert_view_is_export(&sandbox);
}

#[test]
fn an_outage_gives_a_short_report_that_still_shows_another_cause() {
    let case = |name: String, message| format!(r#"<testcase name="{name}"><failure message="{message}"/></testcase>"#);
    let outage = String::from_iter((0..TESTS).map(|test| case(format!("t{test}"), "Connection refused")));
    let sandbox = Sandbox::new().with("GITHUB_ACTIONS", "true");
    sandbox.write("r.xml", format!("<testsuite>{outage}{}</testsuite>", case("zebra".to_owned(), "Wrong total")));
    let table = sandbox.run("gate r.xml");
    assert_eq!(table.code, 1);
    assert_has(&table.out, "And 501 more blocking");
    assert_has(&table.out, "601 failures");
    let markdown = sandbox.run("gate r.xml --format markdown");
    for text in [&table.out, &markdown.out, &markdown.err] {
        assert_has(text, "Wrong total");
        assert!(text.lines().count() < TESTS);
    }
    assert_eq!(sandbox.run("gate r.xml --format json").out.matches("\"test_id\"").count(), TESTS + 1);
}

#[test]
fn a_link_in_every_row_is_kept_without_a_report_for_each() {
    let rows = (0..TESTS).map(|test| format!("1,t{test},pass,https://ci.example.com/1/{test}\n"));
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", format!("run_id,test_id,status,url\n{}", String::from_iter(rows))).ok("ingest t.csv");
    assert_eq!([count(&sandbox, "receipts"), count(&sandbox, "batches")], [1, 1]);
    let rows = sandbox.rows("test_id url dimensions");
    assert!(rows.contains(&"t0 https://ci.example.com/1/0 -".to_owned()));
    assert!(rows.contains(&r#"t599 https://ci.example.com/1/0 {"url":"https://ci.example.com/1/599"}"#.to_owned()));
}

#[test]
fn one_test_under_two_links_is_no_retry() {
    let sandbox = Sandbox::new();
    let table = "run_id,test_id,status,url\n1,t,fail,https://ci.example.com/a\n1,t,pass,https://ci.example.com/b\n";
    sandbox.write("t.csv", table).ok("ingest t.csv");
    assert_eq!(sandbox.rows("status attempt"), ["fail 1", "pass 1"]);
}

/// Stores one run from words such as `t:fail:a`, and returns each attempt's test, status and number, in sorted order.
fn attempts_with_links(rows: &str) -> Vec<String> {
    let row = |word: &str| format!("1,{}\n", word.replacen(':', ",", 1).replace(':', ",https://ci.example.com/"));
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", format!("run_id,test_id,status,url\n{}", String::from_iter(rows.split(' ').map(row))));
    sandbox.ok("ingest t.csv");
    let mut attempts = sandbox.rows("test_id status attempt");
    attempts.sort();
    attempts
}

#[test]
fn rival_jobs_are_no_retry_however_their_rows_are_ordered_and_linked() {
    for rows in [
        "t:fail:1 u:pass:2 t:pass:3 u:pass:4",
        "t:fail:1 t:pass:2 u:pass:3 u:pass:4",
        "u:pass:a t:fail:b t:pass:a u:pass:b",
    ] {
        assert_eq!(attempts_with_links(rows), ["t fail 1", "t pass 1", "u pass 1", "u pass 1"], "{rows}");
    }
}

#[test]
fn a_retry_stays_one_where_each_test_has_its_own_link() {
    for rows in ["u:pass:1 t:fail:2 v:pass:3 t:pass:2", "u:pass:1 t:fail:2 v:pass:3 t:pass:4"] {
        assert_eq!(attempts_with_links(rows), ["t fail 1", "t pass 2", "u pass 1", "v pass 1"], "{rows}");
    }
}

#[test]
fn the_links_of_shards_do_not_become_dimensions() {
    let sandbox = Sandbox::new();
    let rows = (0..4).map(|test| format!("1,t{test},pass,https://ci.example.com/shard/{}\n", test % 2));
    sandbox.write("t.csv", format!("run_id,test_id,status,url\n{}", String::from_iter(rows))).ok("ingest t.csv");
    assert_eq!(sandbox.rows("dimensions"), ["-"; 4]);
}

#[test]
fn a_table_gives_the_same_history_whether_it_is_sorted_by_run_or_by_test() {
    let row = |run: usize, test: usize| {
        let status = ["fail,broke", "skip,"].get((run + test) % 70).unwrap_or(&"pass,");
        format!("{run},t{test},{status},{},w{}\n", run * test, test % 3)
    };
    let by_run = (0..3).flat_map(|run| (0..TESTS).map(move |test| row(run, test)));
    let by_test = (0..TESTS).flat_map(|test| (0..3).map(move |run| row(run, test)));
    let [by_run, by_test] = [String::from_iter(by_run), String::from_iter(by_test)].map(|rows| {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", format!("run_id,test_id,status,message,duration_ms,worker\n{rows}")).ok("ingest t.csv");
        sandbox.rows("run_id test_id status message duration_ms dimensions")
    });
    assert_eq!(by_run.len(), 3 * TESTS);
    assert!(by_run.contains(&r#"2 t138 fail broke 276 {"worker":"w0"}"#.to_owned()));
    assert_eq!(by_run, by_test);
}
