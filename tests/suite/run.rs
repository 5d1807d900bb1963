//! `run`, with a script in the place of `go`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, junit};

/// Its nth call plays the nth line of the file `script`, or else the last: `A` passes, `!B` fails, `exit3` exits,
/// `late` prints after the tests, and `-` does nothing.
pub const GO: &str = r#"#!/bin/sh
echo "$*" >> calls
line=$(sed -n "$(wc -l < calls)p" script)
event() { printf '{"Action":"%s","Package":"m"%s}\n' "$1" "$2"; }
result=pass code=0 last=PASS
for word in ${line:-$(tail -1 script)}; do
    name=",\"Test\":\"Test${word#!}\""
    case $word in
        -) ;;
        late) late=yes ;;
        exit*) exit "${word#exit}" ;;
        !*) event run "$name"; event output "$name,\"Output\":\"    m_test.go:9: ${word#!} broke\\n\""
            event fail "$name"; result=fail code=1 last=FAIL ;;
        *) event run "$name"; event pass "$name" ;;
    esac
done
event output ",\"Output\":\"$last\\n\""
[ -z "$late" ] || event output ",\"Output\":\"a connection leaked\\n\""
event $result
exit $code
"#;

const TRUST: &str = "[gate]\ntrust = [\"evidence\"]\n";

struct Project(Sandbox);

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("go", GO);
        std::fs::set_permissions(sandbox.path("go"), std::fs::Permissions::from_mode(0o755)).unwrap();
        Self(sandbox)
    }

    /// The exit code and the document of a run whose calls play these lines.
    fn run(&self, flags: &str, lines: &[&str]) -> (i32, Value) {
        self.0.write("script", lines.join("\n") + "\n").write("calls", "");
        let ran = self.0.run(&format!("run {flags} --format json -- ./go test ./..."));
        let mut document: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}{}", ran.out, ran.err));
        document["err"] = ran.err.into();
        (ran.code, document)
    }

    /// The `-run` of each call but the first.
    fn selections(&self) -> Vec<String> {
        let calls = std::fs::read_to_string(self.0.path("calls")).unwrap();
        let selection = |call: &str| call.split(" -run ").nth(1).unwrap().split(' ').next().unwrap().to_owned();
        calls.lines().skip(1).map(selection).collect()
    }

    fn quarantine(&self, name: &str) {
        self.0.ok(&format!("quarantine add m::Test{name} --tracking #1 --expires 9d"));
    }

    /// Runs a new commit on a branch, and returns the exit code.
    fn push(&self, branch: &str, commit: u32, lines: &[&str]) -> i32 {
        self.run(&format!("--branch {branch} --commit abc{commit:04}"), lines).0
    }
}

#[test]
fn a_green_run_is_stored_and_runs_once() {
    let project = Project::new();
    let (code, document) = project.run("--run 7 --variant linux", &["A B"]);
    assert_eq!((code, &document["failures"], &document["stored"]), (0, &json!([]), &json!(true)), "{document}");
    assert_eq!(project.0.rows("run_id variant test_id status"), ["7 linux m::TestA pass", "7 linux m::TestB pass"]);
    assert!(project.selections().is_empty());
}

#[test]
fn a_green_run_does_not_read_the_history() {
    let project = Project::new();
    project.0.write(".flakedesk/history.db", "not a database");
    assert_eq!(project.run("--no-store", &["A"]).0, 0);
    // A run that cannot be stored still gets its decision.
    let (code, document) = project.run("", &["A"]);
    assert_eq!((code, &document["blocks"]), (2, &json!(false)));
}

#[test]
fn only_the_failures_that_block_are_rerun_until_they_pass_and_at_most_twice() {
    let project = Project::new();
    project.quarantine("Q");
    let (code, document) = project.run("", &["A !B !C !Q", "B !C", "!C"]);
    assert_eq!(code, 1);
    assert_eq!(project.selections(), ["^TestB$|^TestC$", "^TestC$"]);
    let failures = document["failures"].as_array().unwrap();
    let outcomes = Vec::from_iter(failures.iter().map(|own| json!([own["blocks"], own["rerun"]])));
    assert_eq!(json!(outcomes), json!([[true, "passed-alone"], [true, "failed-alone"], [false, null]]));
    assert_has(failures[0]["reason"].as_str().unwrap(), "Next: flakedesk why m::TestB");
    let rows = project.0.rows("test_id attempt status").join(", ").replace("m::Test", "");
    assert_eq!(rows, "A 1 pass, B 1 fail, B 2 pass, C 1 fail, C 2 fail, C 3 fail, Q 1 fail");
}

#[test]
fn a_mass_failure_is_not_rerun() {
    let project = Project::new();
    let (code, document) = project.run("", &["A !B !C !D !E !F !G"]);
    assert_eq!((code, project.selections().len()), (1, 0));
    assert_has(document["err"].as_str().unwrap(), "because 6 tests failed");
}

#[test]
fn a_rerun_that_crashes_costs_nothing() {
    let project = Project::new();
    assert_eq!(project.run("", &["A !B", "exit3"]).0, 1);
    assert_eq!(project.0.rows("test_id status"), ["m::TestA pass", "m::TestB fail"]);
}

#[test]
fn an_excused_failure_passes_unless_the_run_broke_beside_it() {
    let project = Project::new();
    project.quarantine("Q");
    assert_eq!(project.run("--no-store", &["A !Q", "-"]).0, 0);
    assert_ne!(project.run("--no-store", &["A !Q exit137"]).0, 0);
    let (code, document) = project.run("--no-store", &["A !Q", "exit1"]);
    assert_eq!(code, 1);
    assert_has(&document["problems"].to_string(), "TestMain");
    assert!(!project.0.db().exists());
}

#[test]
fn a_package_that_speaks_after_an_excused_failure_is_checked_with_its_other_tests() {
    let project = Project::new();
    project.quarantine("Q");
    assert_eq!(project.run("--no-store", &["A !Q late", "A late"]).0, 0);
    assert!(project.selections()[0].ends_with("|^TestA$"));
    assert_eq!(project.run("--no-store", &["A !Q late", "A exit1"]).0, 1);
}

#[test]
fn the_folder_reads_back_as_the_same_run() {
    let mut project = Project::new();
    let ci = "GITHUB_ACTIONS=true GITHUB_RUN_ID=812 GITHUB_RUN_ATTEMPT=2 GITHUB_SHA=4be91c0aa GITHUB_REF_NAME=main \
        GITHUB_EVENT_NAME=push";
    for (name, value) in ci.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        project.0 = project.0.with(name, value);
    }
    project.run("--run 811", &["Old"]);
    project.0.ok("runs delete 811");
    project.run("--variant linux --dim image=7", &["A !B", "!B", "B A"]);
    project.run("--variant arm", &["A B"]);
    assert_has(&project.0.ok("ingest flakedesk-reports"), "Stored nothing new");

    let elsewhere = Sandbox::new();
    elsewhere.ok(&format!("ingest {}", project.0.path("flakedesk-reports").display()));
    assert_eq!(elsewhere.attempts(), project.0.attempts());
    assert_eq!(elsewhere.rows("run_id run_attempt commit_sha"), ["812 2 4be91c0aa"; 6]);
    // The pass of a rerun makes nothing green, wherever it is read.
    assert_eq!(elsewhere.json("gate --replay")["failures"][0]["blocks"], true);
    assert_eq!(project.0.run("gate flakedesk-reports").code, 1);
}

#[test]
fn pushing_a_pollution_again_never_gets_it_excused() {
    let project = Project::new();
    project.0.write("flakedesk.toml", TRUST);
    let polluted = ["A !B", "B"];
    let pushes = [
        ("main", false),
        ("one", true),
        ("one", true),
        ("one", false),
        ("two", true),
        ("main", true),
        ("main", false),
        ("three", true),
        ("main", true),
        ("main", true),
    ];
    for (commit, (branch, is_polluted)) in (0..).zip(pushes) {
        let code = project.push(branch, commit, if is_polluted { &polluted } else { &["A B"] });
        assert_eq!(code, i32::from(is_polluted), "push {commit}");
    }
}

#[test]
fn reruns_prove_a_flake_that_comes_and_goes_on_the_default_branch() {
    let project = Project::new();
    project.0.write("flakedesk.toml", TRUST);
    for commit in 0..7 {
        let flakes = commit % 3 == 1;
        assert_eq!(project.push("main", commit, if flakes { &["A !B", "B"] } else { &["A B"] }), i32::from(flakes));
        if commit == 2 {
            assert_eq!(project.0.json("show TestB")["verdict"], "flaky");
        }
    }
    assert_eq!(project.push("feature", 9, &["A !B", "-"]), 0);
}

#[test]
fn a_burn_in_repeats_the_new_tests_and_blocks_on_a_flake() {
    let project = Project::new();
    project.0.write("flakedesk.toml", TRUST);
    let (code, document) = project.run("--burn-in --branch main", &["A"]);
    assert_eq!((code, project.selections().len()), (0, 0));
    assert_has(document["err"].as_str().unwrap(), "No burn-in, because no history");

    let (code, document) = project.run("--burn-in --branch feature", &["A New", "New"]);
    assert_eq!((code, &document["burn_in"]["tests"]), (0, &json!(["m::TestNew"])));
    assert_has(&std::fs::read_to_string(project.0.path("calls")).unwrap(), "-shuffle=");

    assert_eq!(project.run("--burn-in --branch feature", &["A New", "exit2"]).0, 1);
    let (code, document) = project.run("--burn-in --branch main", &["A New", "New", "!New"]);
    assert_eq!((code, &document["failures"][0]["rerun"]), (1, &json!("failed-burn-in")));
    assert_eq!(project.selections(), ["^TestNew$"; 2]);
}

#[test]
fn any_command_runs_with_its_own_output_and_its_report() {
    let sandbox = Sandbox::new();
    sandbox.write("green.xml", junit(1, "a")).write("red.xml", junit(2, "a !b")).write("out/stale.xml", junit(3, "!c"));
    let ran = sandbox.shell("flakedesk run -- sh -c 'echo said; echo warned >&2; cp green.xml $FLAKEDESK_REPORT'");
    assert_eq!((ran.code, ran.out.lines().next(), ran.err.lines().next()), (0, Some("said"), Some("warned")));
    let code = |line: &str| sandbox.shell(line).code;
    assert_eq!(code("flakedesk run --report out -- cp green.xml out"), 0);
    assert_eq!(code("flakedesk run --report out -- sh -c 'cp red.xml out; exit 1'"), 1);
    assert_eq!(code("flakedesk run -- sh -c 'cp green.xml $FLAKEDESK_REPORT; exit 1'"), 1);
    assert_eq!(code("flakedesk run --report out -- true"), 2);
    assert_has(&sandbox.refused("run -- no-such-runner"), "cannot start");
}

#[test]
fn a_signal_reaches_the_tests_and_nothing_is_stored() {
    let sandbox = Sandbox::new();
    sandbox.write("tests.sh", "trap 'echo torn down; exit 0' TERM; echo ready; while :; do sleep 1; done");
    let mut child = sandbox.command("run -- sh tests.sh").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "ready");
    sandbox.shell(&format!("kill {}", child.id()));
    assert_eq!(lines.next().unwrap(), "torn down");
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(!sandbox.db().exists());
}

#[test]
fn a_hangup_stops_nothing_under_nohup() {
    let sandbox = Sandbox::new();
    sandbox.write("green.xml", junit(1, "a")).write("tests.sh", "kill -HUP $PPID $$; cp green.xml $FLAKEDESK_REPORT");
    let ran = sandbox.shell("nohup flakedesk run -- sh tests.sh");
    assert_eq!(ran.code, 0, "{}", ran.err);
}

#[test]
fn an_excuse_covers_no_failed_check_and_no_skipped_script() {
    let sandbox = Sandbox::new();
    sandbox.write("red.xml", "<testsuite><testcase name='a'/><testcase name='q'><failure/></testcase></testsuite>");
    sandbox.ok("quarantine add q --tracking #1 --expires 9d");
    sandbox.write("bin/npm", "#!/bin/sh\ncp red.xml $FLAKEDESK_REPORT; cat said >&2; exit 1");
    let run = |said: &str| {
        let ran =
            sandbox.write("said", said).shell("chmod +x bin/npm; PATH=bin:$PATH flakedesk run --no-store -- npm test");
        assert_has(&ran.err, said);
        ran
    };
    assert_eq!(run("all is well").code, 0);
    for said in [
        "\x1b[31mJest: Coverage for lines (50%) does not meet \"global\" threshold (90%)\x1b[39m",
        "Jest: \"global\" coverage threshold for lines (90%) not met: 50%",
        "ERROR: Coverage for lines (50%) does not meet global threshold (90%)",
    ] {
        assert_has(&run(said).out, "a check failed");
    }
    sandbox.write("package.json", r#"{ "scripts": { "posttest": "eslint ." } }"#);
    assert_has(&run("all is well").out, "the script posttest does not run");
}

#[test]
fn node_gets_no_reporter_that_a_container_could_not_load() {
    let sandbox = Sandbox::new();
    for program in ["bin/node", "bin/docker"] {
        sandbox.write(program, "#!/bin/sh\necho \"$*\" > arguments");
    }
    let has_reporter = |wrapper: &str| {
        sandbox.shell(&format!(
            "chmod +x bin/*; PATH=bin:$PATH flakedesk run -- {wrapper} node --test --test-reporter=junit"
        ));
        std::fs::read_to_string(sandbox.path("arguments")).unwrap().contains("reporter.mjs")
    };
    assert!(has_reporter("timeout 60 env A=b"));
    assert!(!has_reporter("timeout 60 docker run"));
}

#[test]
fn a_failed_subtest_of_pytest_fails_its_test() {
    let log = r#"{"pytest_version":"9.2.0","$report_type":"SessionStart"}
{"nodeid":"t.py::test_a","when":"setup","outcome":"passed","$report_type":"TestReport"}
{"nodeid":"t.py::test_a","when":"call","outcome":"failed","_report_type":"SubTestReport"}
{"nodeid":"t.py::test_a","when":"call","outcome":"passed","$report_type":"TestReport"}
{"nodeid":"t.py::test_a","when":"teardown","outcome":"passed","$report_type":"TestReport"}
{"exitstatus":1,"$report_type":"SessionFinish"}
"#;
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", log).ok("ingest log.jsonl --run 1");
    assert_eq!(sandbox.rows("test_id status"), ["t.py::test_a fail"]);
}

#[test]
fn a_rerun_leaves_mavens_own_report_of_the_whole_run() {
    let script = r#"#!/bin/sh
case "$*" in *-Dtest=*) failure= ;; *) failure='<failure message="no"/>' ;; esac
mkdir -p target/surefire-reports
echo "<testsuite><testcase classname='shop.CartTest' name='adds'>$failure</testcase></testsuite>" \
    > target/surefire-reports/TEST-shop.CartTest.xml
"#;
    let sandbox = Sandbox::new();
    sandbox.write("mvnw", script);
    std::fs::set_permissions(sandbox.path("mvnw"), std::fs::Permissions::from_mode(0o755)).unwrap();
    assert_has(&sandbox.run("run -- ./mvnw test").out, "It passed when it was rerun alone");
    let report = std::fs::read_to_string(sandbox.path("target/surefire-reports/TEST-shop.CartTest.xml")).unwrap();
    assert_has(&report, "<failure");
}

#[test]
fn a_later_gate_on_the_uploaded_folder_blocks_where_run_did() {
    for (lines, code) in [("A B", 0), ("A !B late\nA late", 0), ("A exit3", 1), ("A !B late\nA exit1", 1)] {
        let project = Project::new();
        project.quarantine("B");
        assert_eq!(project.run("", &[lines]).0, code, "{lines}");
        let later = project.0.run("gate flakedesk-reports");
        assert_eq!(later.code, code, "{lines}: {}", later.out);
        assert_eq!(later.out.contains("run.json says that"), code != 0, "{lines}: {}", later.out);
    }
}

#[test]
fn the_folder_of_a_run_that_was_killed_is_not_green() {
    let project = Project::new();
    project.0.write("r.xml", junit(1, "a"));
    project.0.shell("flakedesk run -- sh -c 'kill -9 $PPID'");
    let later = project.0.run("gate r.xml flakedesk-reports");
    assert_eq!(later.code, 1);
    assert_has(&later.out, "was stopped before");
}

#[test]
fn a_credential_of_the_job_is_masked_in_the_uploaded_reports() {
    const TOKEN: &str = "q7Lm2Xv9Tb4Kc8Wn3";
    let sandbox = Sandbox::new().with("DEPLOY_TOKEN", TOKEN).with("DB_PASSWORD", "postgres");
    let case =
        format!(r#"<testcase classname="a" name="postgres"><failure message="{TOKEN} was refused"/></testcase>"#);
    sandbox.write("r.xml", format!("<testsuite>{case}</testsuite>"));
    assert_eq!(sandbox.shell(r#"flakedesk run -- sh -c 'cp r.xml "$FLAKEDESK_REPORT"; exit 1'"#).code, 1);
    assert_has(
        &sandbox.shell("cat flakedesk-reports/*/report-1*").out,
        r#"name="postgres"><failure message="[masked] was"#,
    );
    assert_eq!(sandbox.rows("test_id message"), ["a::postgres [masked] was refused"]);
}
