use serde_json::json;

use super::server::GitHub;
use crate::support::{Sandbox, assert_has};

/// Each test fails and then passes in a run of its own.
fn ingest_flakes(sandbox: &Sandbox, first_run: u32, tests: impl IntoIterator<Item = String>) {
    let rows = (first_run..).zip(tests).map(|(run, test)| format!("{run},{test},1,fail\n{run},{test},2,pass\n"));
    sandbox.write("attempts.csv", format!("run_id,test_id,attempt,status\n{}", String::from_iter(rows)));
    sandbox.ok("ingest attempts.csv");
}

#[test]
fn there_is_one_issue_whatever_happens_to_it() {
    let (github, sandbox) = GitHub::start();
    assert_has(&sandbox.refused("github issue"), "no test results");
    ingest_flakes(&sandbox, 1, ["test_cart".to_owned()]);
    let body = sandbox.ok("github issue --dry-run");
    assert_has(&body, "`test_cart`");
    assert_eq!(github.state().asked("POST"), 0);

    github.state().issue(json!({ "title": "Flaky tests" }));
    github.state().issue(json!({ "body": body, "pull_request": {} }));
    github.state().issue(json!({ "body": body, "author_association": "NONE" }));
    assert_has(&sandbox.ok("github issue"), "Created https://github.example/acme/shop/issues/4");
    assert_eq!(github.state().issues[3]["body"], body);
    assert_eq!(sandbox.json("github issue")["step"], "keep");

    github.state().edit(4, &json!({ "state": "closed", "title": "Renamed" }));
    assert_eq!(sandbox.json("github issue --dry-run")["step"], "reopen");
    assert_eq!(github.state().asked("PATCH"), 0);
    assert_has(&sandbox.ok("github issue"), "Reopened");

    github.state().edit(4, &json!({ "labels": [] }));
    ingest_flakes(&sandbox, 2, ["test_login".to_owned()]);
    assert_has(&sandbox.ok("github issue"), "Updated");
    let issues = &github.state().issues;
    assert_eq!((issues.len(), &issues[3]["title"]), (4, &json!("Renamed")));
    assert_has(issues[3]["body"].as_str().unwrap(), "test_login");
}

#[test]
fn a_long_backlog_fits_and_mentions_nobody() {
    let (github, sandbox) = GitHub::start();
    sandbox.write(".github/CODEOWNERS", "* @acme/payments\n");
    ingest_flakes(&sandbox, 1, (0..400).map(|number| format!("cart.py::test_{number}[@guest {}]", "é".repeat(100))));
    sandbox.ok("github issue");
    let body = github.state().issues[0]["body"].as_str().unwrap().to_owned();
    assert!((60_000..=65_536).contains(&body.len()), "{}", body.len());
    assert_has(&body, " more.\n");
    let outside_code: String = body.split('`').step_by(2).collect();
    assert_has(&outside_code, "acme/payments");
    assert!(!outside_code.contains("@acme") && !outside_code.contains("@guest"));
}
