//! `why` against real pytest and Go: each cause is named, and its repro really fails.

use serde_json::Value;

use crate::support::Sandbox;

/// Of a repro that fails half the time.
const MOST_TRIES: usize = 20;

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let state = sandbox.path(".state").display().to_string();
    // Plugins would only make each run of pytest slower.
    sandbox.with("XDG_STATE_HOME", &state).with("TZ", "UTC").with("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
}

/// `run()` counts the runs, and so gives luck a seed that is the same in every search.
const PYTHON: &str = "
import datetime, os, random, subprocess, sys
STATE = set()
def run():
    with open('runs', 'a') as runs:
        runs.write('.')
        return runs.tell()
";

/// Each test is a name and a body. `STATE` is shared.
fn python(tests: &[(&str, &str)]) -> Sandbox {
    let mut source = PYTHON.to_owned();
    for (name, body) in tests {
        source += &format!("def test_{name}():\n    {body}\ndef test_after_{name}(): pass\n");
    }
    let sandbox = project();
    sandbox.write("test_x.py", source);
    sandbox
}

fn go(tests: &[(&str, &str)]) -> Sandbox {
    let mut source = r#"package x
import ("flag"; "math/rand"; "os"; "testing"; "time")
var state = map[string]bool{}
var _, _, _ = flag.Lookup, rand.Int, time.Now
func run() int64 { runs, _ := os.ReadFile("runs"); os.WriteFile("runs", append(runs, '.'), 0o600); return int64(len(runs)) }
func check(t *testing.T, ok bool) { if !ok { t.Fatal("it went wrong") } }
"#
    .to_owned();
    for (name, body) in tests {
        source += &format!("func Test{name}(t *testing.T) {{ {body} }}\nfunc TestAfter{name}(t *testing.T) {{}}\n");
    }
    let sandbox = project();
    sandbox.write("go.mod", "module example.com/x\ngo 1.19\n").write("x_test.go", source);
    sandbox
}

#[track_caller]
fn diagnose(sandbox: &Sandbox, arguments: &str, cause: &str) -> Value {
    let ran = sandbox.run(&format!("why --format json {arguments}"));
    let answer: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err));
    assert_eq!(answer["cause"], cause, "{answer:#}");
    if let Some(repro) = answer["repro"].as_str() {
        let fails = |_| {
            let ran = sandbox.shell(repro);
            ran.code == 1 && ran.out.lines().any(|line| line.contains("FAIL") && line.contains("ictim"))
        };
        assert!((0..MOST_TRIES).any(fails), "{repro}");
    }
    println!("{cause} in {} runs: {}", answer["runs"], answer["repro"]);
    answer
}

fn names(tests: &Value) -> Vec<&str> {
    let ids = tests.as_array().unwrap().iter().map(|test| test["test_id"].as_str().unwrap());
    let mut names = Vec::from_iter(ids.map(|id| id.rsplit("::").next().unwrap()));
    names.sort_unstable();
    names
}

fn in_python(tests: &[(&str, &str)], cause: &str) -> Value {
    diagnose(&python(tests), "test_x.py::test_victim --no-stress", cause)
}

fn in_go(tests: &[(&str, &str)], cause: &str) -> Value {
    diagnose(&go(tests), "TestVictim --no-stress", cause)
}

#[test]
#[ignore = "needs pytest"]
fn pytest_polluters_that_are_needed_together_with_a_cleaner_between() {
    let tests = [
        ("one", "STATE.add(1)"),
        ("cleaner", "STATE.clear()"),
        ("two", "STATE.add(2)"),
        ("victim", "assert len(STATE) < 2"),
    ];
    assert_eq!(names(&in_python(&tests, "polluter")["polluters"]), ["test_one", "test_two"]);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_polluter_from_a_failing_run_in_the_history() {
    let sandbox = python(&[("victim", "assert 'MODE' not in os.environ"), ("dirty", "os.environ['MODE'] = 'x'")]);
    let order = "test_x.py::test_dirty test_x.py::test_after_dirty test_x.py::test_victim";
    sandbox.shell(&format!("pytest {order} --junitxml r.xml; flakedesk ingest r.xml --run 1"));
    let answer = diagnose(&sandbox, "test_victim", "polluter");
    assert_eq!(names(&answer["polluters"]), ["test_dirty"]);
    assert!(answer["runs"].as_u64().unwrap() <= 11);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_file_that_pollutes_when_it_is_imported() {
    let sandbox = project();
    sandbox.write("test_b.py", "import os\ndef test_victim(): assert 'MODE' not in os.environ\n");
    sandbox.write("test_a.py", "import os\nos.environ['MODE'] = 'x'\ndef test_innocent(): pass\n");
    let answer = diagnose(&sandbox, "test_b.py::test_victim --no-stress", "polluter");
    assert_eq!(answer["text"], "A polluter: it fails after the import of test_a.py.");
    assert!(sandbox.run("verify test_victim").out.contains("Not fixed"));

    sandbox.write("test_a.py", "import os\ndef test_guilty(): os.environ['MODE'] = 'x'\n");
    let answer = diagnose(&sandbox, "test_b.py::test_victim --no-stress", "polluter");
    assert_eq!(names(&answer["polluters"]), ["test_guilty"]);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_set_up() {
    let answer = in_python(&[("first", "STATE.add(1)"), ("victim", "assert STATE")], "set-up");
    assert_eq!(names(&answer["set_up"]), ["test_first"]);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_hash_seed() {
    let seed = "{'PYTHONHASHSEED': os.environ.get('PYTHONHASHSEED', str(run()))}";
    let check = r#"[sys.executable, '-Sc', 'assert list({"left", "right"})[0] == "left"']"#;
    in_python(&[("victim", &format!("assert not subprocess.run({check}, env={seed}).returncode"))], "hash-seed");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_time_zone() {
    in_python(&[("victim", "assert datetime.datetime.fromtimestamp(0).year == 1970")], "time-zone");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_chance() {
    in_python(&[("victim", "assert random.Random(run()).random() < 0.5")], "chance");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_load_from_workers() {
    // A real race would depend on timing, so it fails wherever another test could be running beside it.
    let has_company = "'PYTEST_XDIST_WORKER' in os.environ and len(request.session.items) > 1";
    let sandbox = project().with("PYTEST_PLUGINS", "xdist.plugin");
    sandbox.write("test_a.py", "def test_other(): pass\n");
    sandbox.write("test_b.py", format!("import os\ndef test_victim(request): assert not ({has_company})\n"));
    diagnose(&sandbox, "test_victim --no-stress -- pytest -n2 --dist loadfile", "load");
}

#[test]
#[ignore = "needs Go"]
fn go_polluter_that_usually_comes_later_and_has_a_cleaner() {
    let tests = [
        ("Victim", r#"t.Run("case", func(t *testing.T) { check(t, !state["dirty"]) })"#),
        ("Dirty", r#"state["dirty"] = true"#),
        ("Cleaner", r#"state["dirty"] = false"#),
    ];
    let answer = diagnose(&go(&tests), "TestVictim/case --no-stress", "polluter");
    assert_eq!(names(&answer["polluters"]), ["TestDirty"]);
}

#[test]
#[ignore = "needs Go"]
fn go_set_up() {
    let answer = in_go(&[("First", r#"state["up"] = true"#), ("Victim", r#"check(t, state["up"])"#)], "set-up");
    assert_eq!(names(&answer["set_up"]), ["TestFirst"]);
}

#[test]
#[ignore = "needs Go"]
fn go_time_zone_and_another_variable() {
    in_go(&[("Victim", "check(t, time.Unix(0, 0).Year() == 1970)")], "time-zone");
    let sandbox = go(&[("Victim", r#"check(t, os.Getenv("MODE") != "strict")"#)]);
    assert_eq!(
        diagnose(&sandbox, "TestVictim --no-stress --axis MODE=lax,strict", "variable")["variable"]["value"],
        "strict"
    );
}

#[test]
#[ignore = "needs Go"]
fn go_chance() {
    in_go(&[("Victim", "check(t, rand.New(rand.NewSource(run())).Intn(2) == 0)")], "chance");
}

#[test]
#[ignore = "needs Go"]
fn go_not_reproduced() {
    assert!(in_go(&[("Victim", "")], "not-reproduced")["ruled_out"].as_array().unwrap().len() >= 4);
}

#[test]
#[ignore = "needs Go"]
fn go_load_from_parallel_tests() {
    // As above, it fails wherever the other test could be running beside it.
    let other = r#"state["other"] = true; t.Parallel()"#;
    let victim = r#"t.Parallel(); check(t, !state["other"] || flag.Lookup("test.parallel").Value.String() == "1")"#;
    diagnose(&go(&[("Other", other), ("Victim", victim)]), "TestVictim --no-stress -- go test -parallel 2 .", "load");
}
