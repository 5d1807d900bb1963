//! The history file: its view, its size, and its format.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::Value;

use crate::support::script::{Script, passes};
use crate::support::{Sandbox, assert_has};

#[test]
fn the_view_holds_exactly_what_export_writes() {
    let sandbox = Sandbox::new();
    sandbox.ok("demo --db .flakedesk/history.db");
    let db = Connection::open(sandbox.db()).unwrap();
    let mut query = db.prepare("SELECT * FROM test_attempts").unwrap();
    let columns: Vec<String> = query.column_names().map(String::from).collect();
    let cell = |name: &str, value: ValueRef| match value {
        ValueRef::Integer(number) if name == "experiment" => Value::from(number != 0),
        ValueRef::Integer(number) => Value::from(number),
        ValueRef::Text(json) if name == "dimensions" => serde_json::from_slice(json).unwrap(),
        other => Value::from(other.as_str_or_null().unwrap()),
    };
    let as_json = |row: &rusqlite::Row| {
        Ok(Value::from_iter(columns.iter().map(|name| (name, cell(name, row.get_ref_unwrap(&**name))))).to_string())
    };
    let mut viewed: Vec<String> = query.query_map([], as_json).unwrap().map(Result::unwrap).collect();
    let exported = sandbox.ok("export --format jsonl");
    let mut exported: Vec<&str> = exported.lines().collect();
    viewed.sort();
    exported.sort_unstable();
    assert_eq!(viewed.len(), exported.len());
    assert_eq!(viewed.iter().zip(exported).find(|(viewed, exported)| viewed != exported), None);
    assert_eq!(sandbox.ok("export").lines().next().unwrap(), columns.join(","));
}

#[test]
fn a_pass_takes_a_few_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", Script::default().many(1000, "t", &passes(100)).csv()).ok("ingest t.csv");
    assert!(std::fs::metadata(sandbox.db()).unwrap().len() < 8 * 100_000);
}

#[test]
fn reading_never_creates_a_history() {
    let sandbox = Sandbox::new();
    for command in ["", "backlog", "clusters", "export", "pilot report", "label export", "demo"] {
        sandbox.ok(command);
    }
    assert_has(&sandbox.run("backlog").err, "flakedesk ingest PATH");
    assert!(!sandbox.path(".flakedesk").exists());
}

#[test]
fn the_nearest_history_above_is_used() {
    let sandbox = Sandbox::new();
    sandbox.write("deep/t.csv", Script::default().test("a", "r").csv()).ok("ingest deep/t.csv");
    let output = sandbox.command("backlog").current_dir(sandbox.path("deep")).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), "1 flaky");
}

#[test]
fn a_foreign_or_newer_file_is_refused_and_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox
        .write("t.csv", Script::default().test("a", "r").csv())
        .write("notes.db", "not a database at all, but long enough to look at")
        .ok("ingest t.csv --db newer.db");
    Connection::open(sandbox.path("newer.db")).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    Connection::open(sandbox.path("other.db")).unwrap().execute_batch("CREATE TABLE pets (name)").unwrap();
    for (file, cause) in [
        ("notes.db", "not a flakedesk history"),
        ("other.db", "not a flakedesk history"),
        ("newer.db", "newer flakedesk"),
    ] {
        let before = std::fs::read(sandbox.path(file)).unwrap();
        assert_has(&sandbox.refused(&format!("ingest t.csv --db {file}")), cause);
        assert_eq!(std::fs::read(sandbox.path(file)).unwrap(), before);
    }
}
