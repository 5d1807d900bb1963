//! `verify`: what counts as a proof, and what follows from one.

use flakedesk::app::{Desk, Settings};
use flakedesk::model::{Conditions, Culprit, Diagnosis, Findings, Plan, Rate, Reproduction, Timestamp};
use flakedesk::tui::{Effect, ErrandNews};
use serde_json::json;

use crate::bisect::Repository;
use crate::support::assert_has;
use crate::support::screen::Screen;

fn desk(repository: &Repository) -> Desk {
    Desk::open(&repository.sandbox.db(), Settings::default()).unwrap()
}

/// As if someone else's `why` had found that it fails under `MODE=strict` on this commit.
fn diagnose(repository: &Repository, commit: &str) {
    blame_variable(repository, commit, "MODE", "strict");
}

fn blame_variable(repository: &Repository, commit: &str, name: &str, value: &str) {
    let plan = Plan { variables: vec![(name.to_owned(), value.to_owned())], ..Plan::default() };
    let conditions = Conditions { command: vec!["sh".to_owned(), "mode.sh".to_owned()], plan, ..Conditions::default() };
    let reproduction = Reproduction {
        conditions,
        error_sig: String::new(),
        title: String::new(),
        rate: Rate::new(9, 9),
        repro: String::new(),
    };
    let cause = Culprit::Variable { name: name.to_owned(), value: value.to_owned() };
    let findings = Findings { cause, reproduction: Some(reproduction), opposite: None, ruled_out: Vec::new(), runs: 9 };
    let commit = Some(repository.id(commit));
    let diagnosis =
        Diagnosis { test_id: "cache".to_owned(), findings, commit, author: "a".to_owned(), made_at: Timestamp::now() };
    desk(repository).record_diagnosis(&diagnosis, None).unwrap();
}

#[test]
fn a_proof_against_the_earlier_commit_marks_the_fix_and_suggests_the_release() {
    let repository = Repository::of("flaky flaky");
    let sandbox = &repository.sandbox;
    repository.ingest("..x..x.x..", 5);
    sandbox.ok("quarantine add cache --tracking T-1 --expires 9d");
    let (code, proof) = repository.json("verify", "cache -- sh s.sh");
    assert_eq!((code, &proof["failed_runs"]), (1, &json!(1)));
    assert!(!sandbox.ok("quarantine list").contains("release it"));

    sandbox.write("state", "ok");
    let (code, proof) = repository.json("verify", "cache -- sh s.sh");
    assert_eq!((code, &proof["basis"]), (0, &json!("earlier-commit")), "{proof}");
    assert_eq!(sandbox.json("backlog")["tests"][0]["state"], "fixed");
    assert_has(&sandbox.ok("show cache"), "Verified: a failure rate");
    let mut screen = Screen::open(desk(&repository), Default::default(), 80, 24);
    assert_has(screen.press("2").text().lines().nth(3).unwrap(), "Verified");
    assert_eq!(sandbox.json("quarantine list")["entries"][0]["advice"], "its fix is verified, so release it");
    repository.assert_nothing_is_left();

    assert_eq!(sandbox.write("state", "red").run("verify cache -- sh s.sh").code, 1);
    assert_eq!(sandbox.json("backlog")["tests"][0]["state"], "open");
}

#[test]
fn clean_runs_prove_nothing_unless_the_earlier_commit_failed_in_the_same_way() {
    let repository = Repository::of("other ok ok");
    repository.ingest("..x.x.xx.x", 5);
    for before in ["c0", "c1"] {
        let (code, proof) = repository.json("verify", &format!("cache --before {before} -- sh s.sh"));
        assert_eq!((code, &proof["reproduced_before"], &proof["failed_runs"]), (1, &json!(false), &json!(0)));
    }
    assert_ne!(repository.sandbox.json("backlog")["tests"][0]["state"], "fixed");
}

#[test]
fn a_hunt_proves_nothing_for_another_command() {
    let repository = Repository::of("ok");
    let sandbox =
        repository.sandbox.write("both.sh", "echo flaky > state; sh s.sh; code=$?; printf ok > state; exit $code");
    assert_eq!(sandbox.run("hunt --runs 6 -- sh both.sh").code, 1);
    assert_has(&sandbox.run("verify cache -- sh s.sh").out, "Not proven");
}

#[test]
fn someone_elses_conditions_need_consent_and_unchanged_code_is_never_fixed() {
    let repository = Repository::of("ok");
    let sandbox = repository.sandbox.write("mode.sh", "test \"$MODE\" = strict && sh s.sh");
    repository.commit("c1");
    repository.ingest("..x", 3);
    diagnose(&repository, "c1");
    assert_has(&sandbox.refused("verify cache"), "MODE=strict sh mode.sh");
    assert_has(&sandbox.refused("bisect cache --good c0"), "--yes");
    assert_has(&sandbox.run("verify cache --yes").out, "It failed on this very commit");
    repository.commit("c2");
    assert_has(&sandbox.ok("verify cache --yes --no-store"), "failed 9 of 9 runs under `why`");
    assert_ne!(sandbox.json("backlog --all")["tests"][0]["state"], "fixed");
}

#[test]
fn a_failure_that_has_only_moved_to_other_hash_seeds_is_not_fixed() {
    let repository = Repository::of("ok");
    repository.ingest("..x", 3);
    blame_variable(&repository, "c0", "PYTHONHASHSEED", "1");
    let moved = "if test $PYTHONHASHSEED = 1; then printf ok; else printf red; fi > state; sh s.sh";
    assert_has(&repository.sandbox.write("mode.sh", moved).run("verify cache --yes").out, "Not fixed");
}

/// `cache` fails after `dirty`, unless that cleans up. The file `order` lists the tests.
const PAIR: &str = r#"
echo "<testsuite>"
for name in $(cat order); do
  test $name = cache && test -n "$is_dirty" && failure='<failure message="the cache is stale"/>' || failure=
  test $name = dirty && test "$(cat state)" != ok && is_dirty=1
  echo "<testcase name='$name'>$failure</testcase>"
done
echo "</testsuite>"
"#;

#[test]
fn a_polluter_that_is_only_moved_or_gone_is_not_fixed() {
    let repository = Repository::of("red");
    let sandbox = repository.sandbox.write("pair.sh", PAIR).write("order", "dirty cache");
    repository.commit("c1");
    let verify = "verify cache --no-store -- sh pair.sh";
    assert_has(&sandbox.write("order", "cache dirty").run(verify).out, "dirty ran before it whenever it failed");
    assert_has(&sandbox.run("verify cache --no-store --before c1 -- sh pair.sh").out, "pass --without dirty");
    assert_has(&sandbox.write("order", "cache").ok("verify cache --without dirty -- sh pair.sh"), "Verified");

    sandbox.write("order", "dirty cache").run("hunt -- sh pair.sh");
    assert_has(&sandbox.write("order", "cache").run(verify).out, "dirty ran before it whenever it failed");
    assert_has(&sandbox.write("order", "dirty cache").write("state", "ok").ok(verify), "in a hunt");
}

#[test]
fn a_proof_marks_only_the_test_that_ran() {
    let repository = Repository::of("red");
    let mut table = "run_id,commit_sha,branch,test_id,status,message\n".to_owned();
    for run in 0..20 {
        let result = if run % 3 == 1 { "fail,the cache is stale" } else { "pass," };
        for test in ["cache", "twin"] {
            table += &format!("{run},{},main,{test},{result}\n", repository.id("c0"));
        }
    }
    let sandbox = repository.sandbox.write("ci.csv", table).write("state", "ok");
    sandbox.ok("ingest ci.csv");
    assert_has(&sandbox.ok("verify cache -- sh s.sh"), "leaves out 1 other test");
    let backlog = sandbox.json("backlog --all");
    let fixed = backlog["tests"].as_array().unwrap().iter().filter(|test| test["state"] == "fixed");
    assert_eq!(Vec::from_iter(fixed.map(|test| &test["test_id"])), ["cache"]);
}

#[test]
fn a_hunt_stores_no_local_path_or_login_and_can_still_be_repeated() {
    let mut repository = Repository::of("red");
    repository.sandbox = repository.sandbox.with("HOME", "/home/ann");
    let sandbox = &repository.sandbox;
    let script = sandbox.path("s.sh").canonicalize().unwrap().display().to_string();
    let command = format!(r#"sh {script} -u ann:hunter2 "/home/ann/a b" /home/ann/c /home/anna -u a.py::b -u 10:10"#);
    sandbox.run(&format!("hunt -- {command}"));
    let stored = sandbox.ok("export --format jsonl");
    assert_has(&stored, r#"sh ./s.sh -u ann:[masked] ''\"$HOME\"'/a b' $HOME/c /home/anna -u a.py::b -u 10:10"#);
    assert!(!stored.contains("hunter2") && !stored.contains(&script), "{stored}");
    assert_has(&sandbox.write("state", "ok").ok(&format!("verify cache -- {command}")), "in a hunt");
}

#[test]
fn a_diagnosis_stores_no_login() {
    let repository = Repository::of("red");
    repository.sandbox.ok("why cache --no-stress -- sh s.sh -u ann:hunter2");
    let stored = format!("{:?}", desk(&repository).diagnosis("cache").unwrap().unwrap());
    assert!(stored.contains("-u ann:[masked]") && !stored.contains("hunter2"), "{stored}");
}

#[test]
fn a_diagnosis_stores_no_local_path_and_can_still_be_repeated() {
    let mut repository = Repository::of("red");
    repository.sandbox = repository.sandbox.with("HOME", "/home/ann");
    let state = repository.sandbox.path(".git/state").display().to_string();
    repository.sandbox = repository.sandbox.with("XDG_STATE_HOME", &state);
    let sandbox = &repository.sandbox;
    let project = sandbox.path("").canonicalize().unwrap().display().to_string();
    sandbox.ok(&format!("why cache --no-stress -- sh {project}/s.sh --data=/home/ann/data"));
    let stored = format!("{:?}", flakedesk::store::Store::open(&sandbox.db()).unwrap().diagnoses().unwrap());
    assert_has(&stored, "sh ./s.sh --data=$HOME/data");
    assert!(!stored.contains("/home/ann") && !stored.contains(&project), "{stored}");
    assert_has(&sandbox.write("state", "ok").ok("verify cache --yes"), "under `why`");
}

#[test]
fn the_variables_of_a_git_hook_do_not_hide_the_checkout() {
    let mut repository = Repository::of("red");
    let commit = repository.id("c0");
    repository.sandbox = repository.sandbox.with("GIT_DIR", "elsewhere").with("GIT_INDEX_FILE", "elsewhere");
    assert_eq!(repository.json("why", "cache --no-stress -- sh s.sh").1["commit_sha"], commit);
}

#[test]
fn the_workbench_shows_the_command_asks_first_and_then_follows_it() {
    let repository = Repository::of("ok");
    repository.ingest("..x.x", 5);
    let mut screen = Screen::open(desk(&repository), Default::default(), 80, 24);
    assert_has(&screen.press("W").text(), "Command that runs the tests");
    assert_has(&screen.press("sh 'a b'⏎").text(), "flakedesk why cache -- sh 'a b'");
    assert!(screen.press("⎋").effects.is_empty());

    diagnose(&repository, "c0");
    assert_has(&screen.press("P").text(), "MODE=strict sh mode.sh");
    assert!(
        matches!(&screen.press("⏎").effects[..], [Effect::StartErrand(words)] if words.ends_with(&["--yes".to_owned(), "cache".to_owned()]))
    );
    screen.tell(ErrandNews::Progress("run 3 of 20".to_owned()));
    assert_has(&screen.press("3").text(), "verify cache: run 3 of 20");
    assert_has(&screen.press("1W").text(), "still running");
    let text =
        screen.tell(ErrandNews::Ended { code: Some(1), output: "Not fixed".to_owned(), errors: String::new() }).text();
    assert!(text.contains("! verify cache: Not fixed") && !text.contains("run 3"), "{text}");
}
