//! Against real pytest and Go, which `.ci/run` installs. `cargo test -- --ignored` runs these.

use crate::support::Sandbox;

const PYTHON: &str = r#"
import pytest
def test_a(): pass
def test_ab(): pass
@pytest.mark.parametrize("x", ["it's $HOME", "b c", "b"])
def test_p(x): pass
class TestK:
    def test_a(self): pass
"#;

const GO: &str = r#"
import "testing"
func TestA(t *testing.T) {}
func TestAB(t *testing.T) {}
func TestT(t *testing.T) {
    for _, name := range []string{"a+b (c)", "aab", "it's"} { t.Run(name, func(*testing.T) {}) }
}
"#;

/// The tests that ran when `runner` got the quarantine's filter.
fn selected(sandbox: &Sandbox, runner: &str, command: &str, quarantined: &[&str]) -> Vec<String> {
    for id in quarantined {
        let added = sandbox.command("quarantine add --tracking x --expires 9d").arg(id).output().unwrap();
        assert!(added.status.success(), "{added:?}");
    }
    sandbox.shell(&format!(
        "flakedesk quarantine filter {runner} | xargs -L1 {command} && flakedesk ingest second --run 2"
    ));
    sandbox.rows("run_id test_id").iter().filter_map(|row| row.strip_prefix("2 ").map(String::from)).collect()
}

#[test]
#[ignore = "needs pytest"]
fn pytest_selects_exactly_the_quarantined_tests() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox
            .write("tests/test_x.py", PYTHON)
            .shell("pytest --junitxml first && flakedesk ingest first --run 1")
            .code,
        0
    );
    let ids = ["tests/test_x.py::test_a", "tests/test_x.py::test_p[b]", "tests/test_x.py::test_p[it's $HOME]"];
    assert_eq!(selected(&sandbox, "pytest", "pytest --junitxml second", &ids), ids);
}

#[test]
#[ignore = "needs Go"]
fn go_selects_exactly_the_quarantined_tests() {
    let sandbox = Sandbox::new();
    sandbox
        .write("go.mod", "module m\ngo 1.19")
        .write("a/a_test.go", format!("package a{GO}"))
        .write("b/b_test.go", format!("package b{GO}"));
    assert_eq!(sandbox.shell("go test -json ./... > first && flakedesk ingest first --run 1").code, 0);
    let ran = selected(
        &sandbox,
        "go",
        "go test -json > second",
        &["m/a::TestA", "m/b::TestT/a+b_(c)", "m/b::TestT/it's", "m/b::TestAB"],
    );
    assert_eq!(ran, ["m/a::TestA", "m/b::TestAB", "m/b::TestT", "m/b::TestT/a+b_(c)", "m/b::TestT/it's"]);
}
