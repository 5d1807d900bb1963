//! Plans against the real runners, each with fail-fast turned on in its config file.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use flakedesk::hunt::{Ending, Process};
use flakedesk::runner::{Plan, Results, RunnerExit, Selection, TestCommand};

use crate::runner::{command, only};
use crate::support::{Sandbox, assert_has};

struct Project {
    sandbox: Sandbox,
    command: TestCommand,
}

struct Outcome {
    results: Results,
    exit: RunnerExit,
    /// Ids, sorted.
    passed: Vec<String>,
    failed: Vec<String>,
    printed: String,
}

impl Project {
    fn new(line: &str, files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
        Self { command: command(line).within(&sandbox.path("")), sandbox }
    }

    fn with_packages(self) -> Self {
        self.sandbox.write("package.json", "{}").shell(r#"ln -s "$(dirname "$(command -v jest)")/.." node_modules"#);
        self
    }

    fn run(&self, plan: &Plan) -> Outcome {
        let folder = tempfile::tempdir().unwrap();
        let mut exit = RunnerExit::Passed;
        let mut printed = String::new();
        for invocation in self.command.invocations(plan, folder.path()) {
            let mut process = Process::start(&invocation, folder.path()).unwrap();
            let ending = process.wait(Duration::from_secs(600), &AtomicBool::new(false)).unwrap();
            let Some(Ending::Exited { code: Some(code) }) = ending else { panic!("{ending:?}") };
            printed += &process.output_tail();
            if code != 0 {
                exit = self.command.read_exit(code);
            }
        }
        let results = self.command.results(folder.path()).unwrap();
        self.sandbox.shell("rm -rf .flakedesk");
        let ingested = self.sandbox.command("ingest --run 1").args(&results.reports).output().unwrap();
        let rows = if ingested.status.success() { self.sandbox.rows("status test_id") } else { Vec::new() };
        let with = |status| rows.iter().filter_map(|row| row.strip_prefix(status)).map(String::from).collect();
        Outcome { results, exit, passed: with("pass "), failed: with("fail "), printed }
    }

    /// The whole run gets past each failure, a rerun is of those alone, and so is its repro.
    #[track_caller]
    fn assert_reruns(&self, failing: &[&str], passing: usize) {
        let whole = self.run(&Plan::default());
        assert_eq!(whole.failed, failing, "{}", whole.printed);
        assert_eq!((whole.passed.len(), &whole.results.gaps[..]), (passing, &[][..]), "{}", whole.printed);
        assert!(matches!(whole.exit, RunnerExit::TestsFailed | RunnerExit::Passed), "{:?}", whole.exit);

        let plan = Plan { shuffle: Some(7), is_serial: true, ..only(failing) };
        let rerun = self.run(&plan);
        assert_eq!(rerun.failed, failing, "{}", rerun.printed);
        assert!(rerun.passed.is_empty() && rerun.results.gaps.is_empty(), "{}", rerun.printed);

        let fails = |ids: &[&str]| self.sandbox.shell(&self.command.repro(&only(ids))).code != 0;
        assert_eq!([fails(&failing[..1]), fails(&[&whole.passed[0]])], [true, false]);
    }
}

const PYTHON: &str = r#"
import os, pytest
@pytest.mark.parametrize("x", ["a.b (c)", "aab (c)", "it's \"$HOME\""])
def test_p(x): assert x == "aab (c)"
def test_victim(): assert "DIRTY" not in os.environ
class TestK:
    def test_pollutes(self): os.environ["DIRTY"] = "1"
"#;

#[test]
#[ignore = "needs pytest"]
fn pytest_follows_a_plan() {
    let config = ("pytest.ini", "[pytest]\naddopts = -x --sw -p no:randomly --junitxml=own.xml");
    let project = Project::new("pytest tests -k test_ -q", &[config, ("tests/test_x.py", PYTHON)]);
    let id = |name| format!("tests/test_x.py::{name}");
    project.assert_reruns(&[&id("test_p[a.b (c)]"), &id(r#"test_p[it's "$HOME"]"#)], 3);

    let project = Project::new("pytest -n 2", &[("tests/test_x.py", PYTHON)]);
    assert_eq!(project.run(&Plan::default()).results.collected.map(|ids| ids.len()), Some(5));
    let order = vec![id("TestK::test_pollutes"), id("test_victim")];
    let plan = Plan::of(Selection::InOrder(order.clone()));
    let polluted = project.run(&plan);
    assert_eq!((polluted.results.collected, polluted.failed), (Some(order), vec![id("test_victim")]));
    assert_has(&project.sandbox.shell(&project.command.repro(&plan)).out, "1 failed, 1 passed");
}

#[test]
#[ignore = "needs pytest and pytest-rerunfailures"]
fn pytest_shows_its_retries_and_the_tests_that_never_ran() {
    let tests = "import pytest\ndef test_a(): assert 0\ndef test_b(): pytest.exit('bye', 1)\ndef test_c(): pass";
    let outcome = Project::new("pytest -p no:randomly --reruns 1", &[("test_x.py", tests)]).run(&Plan::default());
    assert_eq!((outcome.exit, outcome.failed.len()), (RunnerExit::TestsFailed, 2));
    assert_has(&outcome.results.gaps.concat(), "2 collected tests: test_x.py::test_b, test_x.py::test_c");
}

const GO: &str = r#"
package m
import "testing"
func TestA(t *testing.T) { t.Fail() }
func TestAB(t *testing.T) {}
func TestT(t *testing.T) {
    for _, name := range []string{"a+b (c)", "aab", "it's"} {
        t.Run(name, func(t *testing.T) { if name != "aab" { t.Fail() } })
    }
}
"#;
const GO_MODULE: (&str, &str) = ("go.mod", "module m\ngo 1.19");

#[test]
#[ignore = "needs Go"]
fn go_follows_a_plan() {
    let project = Project::new("env GOFLAGS=-failfast go test ./...", &[GO_MODULE, ("m_test.go", GO)]);
    project.assert_reruns(&["m::TestA", "m::TestT", "m::TestT/a+b_(c)", "m::TestT/it's"], 2);
    project.sandbox.write("m_test.go", GO.replacen("t.Fail()", "panic(1)", 1));
    assert_has(&project.run(&Plan::default()).results.gaps.concat(), "the package m crashed");
}

#[test]
#[ignore = "needs Go"]
fn a_hunt_gets_past_gos_cache() {
    // The count is kept by another process, so the cache knows nothing of it. Two runs in five fail.
    let tests = r#"package m
        import ("os/exec"; "testing")
        func TestA(t *testing.T) {
            if exec.Command("sh", "-c", "echo >> count; test $(($(wc -l < count) % 5)) -lt 3").Run() != nil { t.Fail() }
        }"#;
    let sandbox = Sandbox::new();
    sandbox.write(GO_MODULE.0, GO_MODULE.1).write("m_test.go", tests).write("s.sh", "go test -json ./...");
    for command in ["go test -json ./...", "sh s.sh"] {
        assert_has(&sandbox.run(&format!("hunt -- {command}")).out, "flaky · failed 2 of 5 runs");
    }
}

const JAVASCRIPT: &str = r#"
const fail = () => { throw new Error("no") };
test("adds", fail);
test("adds tax", () => {});
test("it's (a+b) \"$HOME\"", fail);
"#;
const SCRIPTS: [(&str, &str); 2] = [("a.test.js", JAVASCRIPT), ("b.test.js", JAVASCRIPT)];
const FAILING_SCRIPTS: [&str; 4] =
    ["a.test.js::adds", r#"a.test.js::it's (a+b) "$HOME""#, "b.test.js::adds", r#"b.test.js::it's (a+b) "$HOME""#];

#[test]
#[ignore = "needs Jest"]
fn jest_follows_a_plan() {
    let config = ("jest.config.js", "module.exports = { bail: 1 }");
    let project = Project::new("npx jest --maxWorkers 1 test", &[config, SCRIPTS[0], SCRIPTS[1]]).with_packages();
    project.assert_reruns(&FAILING_SCRIPTS, 2);
}

#[test]
#[ignore = "needs Jest"]
fn a_package_script_is_looked_into() {
    let project = Project::new("npm test", &SCRIPTS).with_packages();
    project.sandbox.write("package.json", r#"{ "scripts": { "test": "jest --ci" } }"#);
    assert_has(&project.sandbox.ok("hunt --runs 1 -- npm test"), "4 broken of 6 tests");
}

#[test]
#[ignore = "needs Vitest"]
fn vitest_follows_a_plan() {
    let config = ("vitest.config.mjs", "export default { test: { bail: 1, globals: true } }");
    let line = "vitest run --reporter=junit --outputFile=own.xml";
    let project = Project::new(line, &[config, SCRIPTS[0], SCRIPTS[1]]).with_packages();
    project.assert_reruns(&FAILING_SCRIPTS, 2);
    assert_has(&project.sandbox.shell("cat own.xml").out, r#"tests="6""#);
    let stray =
        r#"test("a", async () => { Promise.reject(new Error("stray")); await new Promise(r => setTimeout(r)) })"#;
    project.sandbox.write("b.test.js", stray);
    assert_has(&project.run(&Plan::default()).results.gaps.concat(), "outside any test: stray");
}

#[test]
#[ignore = "needs Playwright"]
fn playwright_follows_a_plan() {
    let config = "module.exports = { maxFailures: 1, workers: 1, reporter: [['junit', { outputFile: 'own.xml' }]] }";
    let tests = format!(r#"const {{ test }} = require("@playwright/test");{JAVASCRIPT}"#);
    let files = [("playwright.config.js", config), ("a.test.js", &tests), ("b.test.js", &tests)];
    let project = Project::new("playwright test -x", &files).with_packages();
    project.assert_reruns(&FAILING_SCRIPTS, 2);
    assert!(project.sandbox.path("own.xml").exists());
}

#[test]
#[ignore = "needs nextest"]
fn nextest_follows_a_plan() {
    let tests = "#[test] fn a() { panic!() } mod cart { #[test] fn a() {} #[test] fn b() { panic!() } }";
    for junit in ["", "junit.path = 'own.xml'"] {
        let config = format!("[profile.ci]\nfail-fast = true\n{junit}");
        let manifest = ("Cargo.toml", "package = { name = 'shop', edition = '2021' }");
        let files = [manifest, (".config/nextest.toml", &config), ("src/lib.rs", tests)];
        Project::new("cargo nextest run -Pci -j1", &files).assert_reruns(&["shop::a", "shop::cart::b"], 1);
    }
}

/// With the versions that Debian's repository has.
const POM: &str = "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>all</artifactId>
<version>1</version><packaging>pom</packaging><modules><module>a</module><module>b</module></modules>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
<surefire.skipAfterFailureCount>1</surefire.skipAfterFailureCount></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies><build><plugins>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version><configuration/></plugin>
</plugins></build></project>";

#[test]
#[ignore = "needs Maven, and Debian's repository of its plugins"]
fn maven_follows_a_plan() {
    let module = |name| {
        let parent = "<parent><groupId>g</groupId><artifactId>all</artifactId><version>1</version></parent>";
        format!("<project><modelVersion>4.0.0</modelVersion>{parent}<artifactId>{name}</artifactId></project>")
    };
    let class = |name, body| {
        let test = "@org.junit.Test public void";
        format!("package s; public class {name} {{ {test} a() {{ {body} }} {test} ab() {{}} {test} c() {{ {body} }} }}")
    };
    let project = Project::new(
        "mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo test",
        &[
            ("pom.xml", POM),
            ("a/pom.xml", &module("a")),
            ("b/pom.xml", &module("b")),
            ("a/src/test/java/s/ATest.java", &class("ATest", "org.junit.Assert.fail();")),
            ("b/src/test/java/s/BTest.java", &class("BTest", "")),
        ],
    );
    project.assert_reruns(&["s.ATest::a", "s.ATest::c"], 4);

    let fixed = "<configuration><skipAfterFailureCount>1</skipAfterFailureCount></configuration>";
    project.sandbox.write("pom.xml", POM.replace("<configuration/>", fixed));
    project.sandbox.write("b/src/test/java/s/BTest.java", class("BTest", "Runtime.getRuntime().halt(1);"));
    let gaps = project.run(&Plan::default()).results.gaps.concat();
    ["JVM crashed", "skips the tests after a failure"].iter().for_each(|part| assert_has(&gaps, part));
}
