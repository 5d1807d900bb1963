//! `| head`.

use crate::support::script::Script;
use crate::support::{Sandbox, junit};

/// The exit code and standard error of a command whose reader has gone.
fn unread(sandbox: &Sandbox, arguments: &str) -> (i32, String) {
    // A reader that is a process of its own has certainly gone once it has been waited for.
    let mut reader = std::process::Command::new("true").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let pipe = reader.stdin.take().unwrap();
    reader.wait().unwrap();
    let output = sandbox.command(arguments).stdout(pipe).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", Script::default().many(150, "t", "r.x.").csv());
    let commands = "ingest t.csv, t.csv, , --help, backlog, backlog --format json, show t149, clusters, trends, runs, \
        export, export --format jsonl, report, report --format html, report --format prometheus, gate --replay, \
        label t149 flaky, label export, event add 2026-01-06 upgrade, event list, pilot report, pilot check, \
        quarantine list, prune, completions bash, completions zsh, man";
    for command in commands.split(", ") {
        assert_eq!(unread(&sandbox, command), (0, String::new()), "{command}");
    }
}

#[test]
fn a_closed_pipe_never_passes_what_failed() {
    let sandbox = Sandbox::new();
    let many = Vec::from_iter((0..400).map(|test| format!("!{}{test}", "long".repeat(50))));
    sandbox.write("one.xml", junit(0, "!a")).write("many.xml", junit(0, &many.join(" ")));
    sandbox.write("cut.xml", "<testsuite>").write("marked.txt", "C::a\n");
    sandbox.write("t.csv", Script::default().test("C::a", "...").csv()).ok("ingest t.csv");
    for command in [
        "gate one.xml",
        "gate many.xml",
        "gate many.xml --format json",
        "quarantine check --marked marked.txt",
        "ingest one.xml cut.xml",
    ] {
        let (code, err) = unread(&sandbox, command);
        assert!(code != 0 && !err.contains("pipe"), "{command}: {code} {err}");
    }
    assert_eq!(unread(&sandbox, "gate one.xml").0, 1);
}
