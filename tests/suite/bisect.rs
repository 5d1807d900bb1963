//! `bisect`, on real repositories whose test is a script.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

/// It does what the file `state` says. A `flaky` test fails in every third run.
pub const SUITE: &str = r#"
echo >> "$COUNTER"
case "$(cat state)" in
  red) failure='<failure message="the cache is stale"/>';;
  flaky) test $(( $(wc -l < "$COUNTER") % 3 )) = 0 && failure='<failure message="the cache is stale"/>';;
  other) failure='<failure message="no such table"/>';;
  broken) echo "syntax error" >&2; exit 2;;
  absent) echo "<testsuite><testcase name='calm'/></testsuite>"; exit;;
esac
echo "<testsuite><testcase name='cache'>$failure</testcase></testsuite>"
test -z "$failure"
"#;

/// A git repository, with a temporary folder of its own.
pub struct Repository {
    pub sandbox: Sandbox,
    outside: Sandbox,
}

impl Repository {
    pub fn new() -> Self {
        let outside = Sandbox::new();
        std::fs::create_dir(outside.path("tmp")).unwrap();
        let mut sandbox = Sandbox::new().with("GIT_CONFIG_GLOBAL", "/dev/null");
        for (name, place) in [("TMPDIR", "tmp"), ("COUNTER", "counter"), ("XDG_STATE_HOME", "state")] {
            sandbox = sandbox.with(name, outside.path(place).to_str().unwrap());
        }
        let repository = Self { sandbox, outside };
        repository.run("git init -qb main && git config user.name a && git config user.email a@example.com");
        repository
    }

    /// A commit for each state, tagged `c0`, `c1` and so on.
    pub fn of(states: &str) -> Self {
        let repository = Self::new();
        repository.sandbox.write("s.sh", SUITE);
        for (number, state) in states.split(' ').enumerate() {
            repository.sandbox.write("state", state);
            repository.commit(&format!("c{number}"));
        }
        repository
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let ran = self.sandbox.shell(line);
        assert_eq!(ran.code, 0, "{line}: {}{}", ran.out, ran.err);
        ran.out.trim().to_owned()
    }

    pub fn commit(&self, name: &str) {
        self.run(&format!("git add -A && git commit -q --allow-empty -m {name} && git tag {name}"));
    }

    pub fn id(&self, name: &str) -> String {
        self.run(&format!("git rev-parse {name}"))
    }

    /// A CI run for each of these outcomes, `runs_per_commit` on each commit from `c0` on.
    pub fn ingest(&self, outcomes: &str, runs_per_commit: usize) {
        let commits = self.run("git rev-list --reverse HEAD");
        let commits = Vec::from_iter(commits.lines());
        let mut table = "run_id,commit_sha,branch,started_at,test_id,status,message\n".to_owned();
        for (run, outcome) in outcomes.chars().enumerate() {
            let result = if outcome == 'x' { "fail,the cache is stale" } else { "pass," };
            table +=
                &format!("{run},{},main,2026-03-04T10:{run:02}:00Z,cache,{result}\n", commits[run / runs_per_commit]);
        }
        self.outside.write("ci.csv", table);
        self.sandbox.ok(&format!("ingest {}", self.outside.path("ci.csv").display()));
    }

    #[track_caller]
    pub fn json(&self, command: &str, arguments: &str) -> (i32, Value) {
        let ran = self.sandbox.run(&format!("{command} --format json {arguments}"));
        (ran.code, serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err)))
    }

    pub fn assert_nothing_is_left(&self) {
        assert_eq!(std::fs::read_dir(self.outside.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn the_history_supplies_the_range_and_the_checkout_is_never_touched() {
    let repository = Repository::of("ok ok ok flaky flaky flaky");
    repository.ingest("...............x..x...x..x.", 5);
    repository.sandbox.write("state", "my own edit");
    let contents = || repository.run("find . -type f -not -path './.flakedesk/*' | sort | xargs cksum");
    let before = contents();
    let (code, found) = repository.json("bisect", "cache -- sh s.sh");
    assert_eq!((code, &found["commit"]), (0, &json!(repository.id("c3"))), "{found}");
    assert_eq!(contents(), before);
    repository.assert_nothing_is_left();
}

#[test]
fn commits_that_do_not_build_are_skipped_and_may_hide_the_cause() {
    let repository = Repository::of("ok broken ok red broken red");
    assert_eq!(repository.json("bisect", "cache --good c0 -- sh s.sh").1["commit"], repository.id("c3"));

    let repository = Repository::of("ok ok broken red red");
    let (code, found) = repository.json("bisect", "cache --good c0 -- sh s.sh");
    assert_eq!((code, &found["commit"]), (2, &Value::Null));
    assert_eq!(found["candidates"], json!([repository.id("c2"), repository.id("c3")]));
    assert_has(&repository.sandbox.refused("bisect cache --good c0 --bad c2 -- sh s.sh"), "syntax error");
}

#[test]
fn it_follows_a_merged_branch_and_blames_no_branch_for_an_older_cause() {
    let repository = Repository::of("ok ok ok");
    repository.run("git checkout -qb side c0");
    repository.commit("harmless");
    repository.sandbox.write("state", "red");
    repository.commit("guilty");
    repository.commit("later");
    repository.run("git checkout -q main && git merge -q --no-edit side");
    assert_eq!(repository.json("bisect", "cache --good c1 -- sh s.sh").1["commit"], repository.id("guilty"));

    let repository = Repository::of("ok red red");
    repository.run("git checkout -qb side c0");
    repository.commit("harmless");
    repository.run("git checkout -q main && git merge -q --no-edit side");
    let (code, found) = repository.json("bisect", "cache --good c1 -- sh s.sh");
    assert_eq!((code, &found["commit"], &found["outcome"]), (0, &Value::Null, &json!("older")));
}

#[test]
fn a_test_that_was_born_red_leads_to_its_commit_and_another_failure_does_not_count() {
    let repository = Repository::of("absent absent red red");
    assert_eq!(repository.json("bisect", "cache --good c0 -- sh s.sh").1["commit"], repository.id("c2"));

    let repository = Repository::of("ok other ok red red");
    repository.ingest("...xx", 1);
    assert_eq!(repository.json("bisect", "cache --good c0 -- sh s.sh").1["commit"], repository.id("c3"));
    assert_has(&repository.sandbox.refused("bisect cache --good c0 --bad c1 -- sh s.sh"), "--any-failure");
    assert_has(&repository.sandbox.refused("bisect cache --good c3 --bad c1 -- sh s.sh"), "no ancestor");
}

#[test]
fn a_workspace_package_is_the_commits_own_and_a_build_product_is_never_borrowed() {
    let repository = Repository::new();
    let sandbox = &repository.sandbox;
    sandbox.write(".gitignore", "node_modules\ndist\n").write("s.sh", SUITE.replace("cat state", "cat $1"));
    for (name, state) in [("c0", "ok"), ("c1", "red"), ("c2", "red")] {
        sandbox.write("packages/core/state", state);
        repository.commit(name);
    }
    repository.run("mkdir -p node_modules/@shop && ln -s ../../packages/core node_modules/@shop/core");
    let found = repository.json("bisect", "cache --good c0 -- sh s.sh node_modules/@shop/core/state").1;
    assert_eq!(found["commit"], repository.id("c1"));

    sandbox.write("dist/state", "red").write("mine.sh", "test -d dist && sh s.sh dist/state");
    assert_has(&sandbox.refused("bisect cache --good c0 -- sh mine.sh"), "lacks what git ignores: dist/");
    let found = repository.json("bisect", "cache --good c0 --setup \"cp -r packages/core dist\" -- sh mine.sh").1;
    assert_eq!(found["commit"], repository.id("c1"));
}

#[test]
fn an_interrupt_leaves_no_process_and_no_file() {
    let repository = Repository::of("ok red");
    repository.sandbox.write("hang.sh", "sleep 999 & kill -INT $PPID; wait");
    // The reader of the pipe ends only when the last process that holds it has gone.
    let said = repository.run("(flakedesk bisect cache --good c0 -- sh hang.sh 3>&1) | cat");
    assert_has(&said, "it was interrupted");
    repository.assert_nothing_is_left();
}

#[test]
fn a_full_path_in_an_option_leads_to_the_commit_under_test() {
    let repository = Repository::of("ok ok red red");
    let sandbox = repository.sandbox.write("via.sh", r#"cd "${1#--project=}" && sh s.sh"#);
    let project = sandbox.path("").canonicalize().unwrap();
    let arguments = format!("cache --good c0 -- sh via.sh --project={}", project.display());
    assert_eq!(repository.json("bisect", &arguments).1["commit"], repository.id("c2"));
}
