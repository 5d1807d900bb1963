//! The history file: its view, its size, and its format.

use flakedesk::model::Dimensions;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::Value;

use crate::support::script::{Script, passes};
use crate::support::{Sandbox, assert_has, project_file};

/// A history as an earlier release wrote it.
pub fn stored_history(name: &str) -> Vec<u8> {
    let packed = std::fs::File::open(project_file(&format!("tests/fixtures/histories/{name}.db.gz"))).unwrap();
    let mut bytes = Vec::new();
    std::io::copy(&mut flate2::read::GzDecoder::new(packed), &mut bytes).unwrap();
    bytes
}

#[test]
fn the_view_holds_exactly_what_export_writes() {
    let sandbox = Sandbox::new();
    sandbox.add_demo();
    assert_view_is_export(&sandbox);
}

#[track_caller]
pub fn assert_view_is_export(sandbox: &Sandbox) {
    let db = Connection::open(sandbox.db()).unwrap();
    let mut query = db.prepare("SELECT * FROM test_attempts").unwrap();
    let columns: Vec<String> = query.column_names().map(String::from).collect();
    let cell = |name: &str, value: ValueRef| match value {
        ValueRef::Integer(number) if name == "experiment" => Value::from(number != 0),
        ValueRef::Integer(number) => Value::from(number),
        ValueRef::Text(json) if name == "dimensions" => {
            serde_json::to_value(serde_json::from_slice::<Dimensions>(json).unwrap()).unwrap()
        }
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
fn a_corrupt_foreign_or_newer_file_is_refused_and_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox
        .write("t.csv", Script::default().test("a", "r").csv())
        .write("notes.db", "not a database at all, but long enough to look at")
        .ok("ingest t.csv --db newer.db");
    let sound = std::fs::read(sandbox.path("newer.db")).unwrap();
    sandbox.write("cut.db", &sound[..sound.len() / 2]);
    sandbox.write("overwritten.db", [&sound[..4096], &vec![0x5a; sound.len() - 4096]].concat());
    Connection::open(sandbox.path("newer.db")).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    Connection::open(sandbox.path("other.db")).unwrap().execute_batch("CREATE TABLE pets (name)").unwrap();
    for (file, cause) in [
        ("notes.db", "not a flakedesk history"),
        ("other.db", "not a flakedesk history"),
        ("newer.db", "newer flakedesk"),
        ("cut.db", "is damaged; restore a copy"),
        ("overwritten.db", "is damaged; restore a copy"),
    ] {
        let before = std::fs::read(sandbox.path(file)).unwrap();
        for command in ["ingest t.csv", "backlog", "gate t.csv", "label a flaky", "prune"] {
            assert_has(&sandbox.refused(&format!("{command} --db {file}")), cause);
        }
        assert!(std::fs::read(sandbox.path(file)).unwrap() == before, "{file} changed");
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_history_is_read_and_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", Script::default().test("a", "r").csv()).ok("ingest t.csv");
    let history = std::fs::read(sandbox.db()).unwrap();
    assert_read_only(&sandbox, &history, "a", &[("backlog", "1 flaky"), ("gate t.csv", "Passed")]);
}

#[cfg(unix)]
#[test]
fn a_read_only_history_of_format_1_is_read_and_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", Script::default().test("a", "r").csv());
    let readings = [("show checkout", "the broker did not answer"), ("label export", "races with the broker")];
    assert_read_only(&sandbox, &stored_history("format-1"), "checkout", &readings);
}

/// However writing is forbidden, each command of `readings` prints its words, and nothing can be stored.
#[cfg(unix)]
fn assert_read_only(sandbox: &Sandbox, history: &[u8], test: &str, readings: &[(&str, &str)]) {
    use std::os::unix::process::CommandExt;

    const NOBODY: u32 = 65534;
    const FOLDER: &str = "50% ?#";
    let db = format!("{FOLDER}/history.db");
    sandbox.write(&db, history);
    let chmod =
        |file, folder| assert_eq!(sandbox.shell(&format!("chmod {file} '{db}' && chmod {folder} '{FOLDER}'")).code, 0);
    // Root may write anything, so it runs a copy that another user can reach.
    assert_eq!(sandbox.shell(r#"cp "$(command -v flakedesk)" . && chmod a+rx . flakedesk t.csv"#).code, 0);
    let run = |arguments: &str| {
        let mut command = std::process::Command::new(sandbox.path("flakedesk"));
        command.args(arguments.split(' ')).args(["--db", &db]).current_dir(sandbox.path("")).env_clear();
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = command.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    for (file, folder) in [(444, 555), (666, 555), (444, 777)] {
        chmod(file, folder);
        for (command, words) in readings {
            assert_has(&run(command), words);
        }
        assert_has(&run(&format!("label {test} flaky --by lead")), "is read-only; make it");
        assert_has(&run("ingest t.csv"), "is read-only; make it");
        assert_eq!(std::fs::read_dir(sandbox.path(FOLDER)).unwrap().count(), 1);
        assert!(std::fs::read(sandbox.path(&db)).unwrap() == history);
    }
    chmod(0, 777);
    assert_has(&run("backlog"), "check the permissions");
}

/// Like the fixture of format 1, this one is never made again. Its packs and its checkpoint may be of an older version.
#[test]
fn a_history_of_format_2_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.write(".flakedesk/history.db", stored_history("format-2"));

    let rows = sandbox.rows("run_id variant attempt test_id status duration_ms message");
    assert_eq!(rows.len(), 1152);
    for row in [
        "290 linux 1 Cart::checkout fail 300 TimeoutError: the broker did not answer",
        "290 linux 2 Cart::checkout pass 200 -",
        "299 macos 1 Cart::total pass 200 -",
    ] {
        assert_has(&rows.join("\n"), row);
    }
    assert_eq!(sandbox.json("show Cart::checkout")["verdict"], "flaky");
    for (command, expected) in [
        ("runs", "pruned"),
        ("label export", "Cart::checkout,flaky,races with the broker,lead"),
        ("triage Cart::checkout", "the broker starts late"),
        ("pilot report", "acme (running)"),
        ("event list", "CI image upgraded"),
        ("alias Cart::sum --undo", "Cart::sum"),
    ] {
        assert_has(&sandbox.ok(command), expected);
    }
}

/// The fixture stands for users' files, so it is never made again. A new format gets one of its own.
#[test]
fn a_history_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.write(".flakedesk/history.db", stored_history("format-1"));

    let rows = sandbox.rows("run_id variant run_attempt attempt test_id status duration_ms provider trace");
    assert_eq!(rows.len(), 21);
    for row in [
        "2 linux 1 1 cart.py::Cart::checkout fail - acme at cart.py:12",
        "2 linux 1 2 cart.py::Cart::checkout pass 1500 acme -",
        "2 macos 1 1 Cart::legacy skip - - -",
        "3 linux 1 1 Cart::total fail 250 - at cart.py:40",
        "3 linux 2 2 Cart::total pass 250 - -",
    ] {
        assert_has(&rows.join("\n"), row);
    }
    for (command, expected) in [
        ("runs", "1 2026-01-05 09:00 main c0ffee1 1 4 1 pruned"),
        ("runs", "1 4 1 experiment"),
        ("show checkout", "the broker did not answer"),
        ("label export", "Cart::total,flake,,lead,2027-01-04T05:46:18.298Z,command,false,3,linux"),
        ("label export", "cart.py::Cart::checkout,flaky,races with the broker,lead"),
        ("pilot report", "acme 1 0 0 0 0 0 1.00"),
        ("pilot report", "acme (running)"),
        ("event list", "2026-03-03 CI image upgraded"),
        ("alias chekout --undo", "cart.py::Cart::chekout"),
    ] {
        assert_has(&Vec::from_iter(sandbox.ok(command).split_whitespace()).join(" "), expected);
    }
    assert!(flakedesk::store::Store::open(&sandbox.db()).unwrap().has_download("artifact/7").unwrap());
}
