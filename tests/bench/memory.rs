//! The peak memory of inputs that must be held until they end. It needs GNU `time`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use crate::workload::fails;

const TESTS: usize = 5000;
const OUTAGE_TESTS: usize = 50_000;
const TRACE_BYTES: usize = 8000;
const HEADINGS: &str = "run_id,commit_sha,started_at,test_id,status,duration_ms,message";

/// Prints what a command took, and how much it wrote.
fn measure(folder: &Path, name: &str, arguments: &str) {
    let mut command = Command::new("time");
    command.args(["-q", "-f", "%M KiB, %e s", "-o", "usage", env!("CARGO_BIN_EXE_flakedesk")]);
    let output = command.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.code() < Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    let usage = std::fs::read_to_string(folder.join("usage")).unwrap();
    let (kib, seconds) = usage.trim().split_once(" KiB, ").unwrap();
    let mib = kib.parse::<usize>().unwrap() >> 10;
    println!("{name:<52}{mib:>5} MiB {seconds:>9} {:>9} bytes of output", output.stdout.len());
}

fn row(test: usize, run: usize) -> String {
    let (status, message) = match fails(test, run) {
        true => ("fail", format!("ConnectionRefusedError: port {} refused", test * run)),
        false => ("pass", String::new()),
    };
    let started_at = 1_767_571_200 + run * 3600;
    format!(
        "{run},{run:040x},{started_at},tests/test_{}.py::test_{test},{status},{},{message}",
        test / 25,
        (test + run) % 200
    )
}

fn measure_table(name: &str, headings: &str, rows: impl Iterator<Item = String>) {
    let scratch = tempfile::tempdir().unwrap();
    let mut table = BufWriter::new(File::create(scratch.path().join("table.csv")).unwrap());
    for line in std::iter::once(headings.to_owned()).chain(rows) {
        writeln!(table, "{line}").unwrap();
    }
    table.flush().unwrap();
    measure(scratch.path(), &format!("ingest {name}"), "ingest table.csv --db history.db");
    measure(scratch.path(), "  and its backlog", "backlog --db history.db");
}

fn measure_outage() {
    let scratch = tempfile::tempdir().unwrap();
    let mut report = BufWriter::new(File::create(scratch.path().join("junit.xml")).unwrap());
    writeln!(report, "<testsuite name=\"shop\">").unwrap();
    for test in 0..OUTAGE_TESTS {
        let frame = format!("\tat shop.Cart.step{test}(Cart.java:{})\n", test % 900);
        let trace = frame.repeat(TRACE_BYTES / frame.len());
        let failure = format!("<failure message=\"Connection refused\">{trace}</failure>");
        writeln!(report, "<testcase classname=\"shop.CartTest\" name=\"test{test}\">{failure}</testcase>").unwrap();
    }
    writeln!(report, "</testsuite>").unwrap();
    report.flush().unwrap();
    for format in ["table", "markdown"] {
        let name = format!("gate an outage of 50,000 tests, as {format}");
        measure(scratch.path(), &name, &format!("gate junit.xml --db history.db --format {format}"));
    }
}

pub fn compare() {
    let by_run = |runs| (1..=runs).flat_map(|run| (0..TESTS).map(move |test| row(test, run)));
    let by_test = |runs| (0..TESTS).flat_map(move |test| (1..=runs).map(move |run| row(test, run)));
    let with_id = |row: String| format!("{row},{:032x}", xxhash_rust::xxh3::xxh3_128(row.as_bytes()));
    measure_table("1M attempts, each with its own id", &format!("{HEADINGS},request_id"), by_run(200).map(with_id));
    let with_link = |(number, row): (usize, String)| format!("{row},https://ci.example.com/logs/{number}");
    measure_table(
        "1M attempts, each with its own link",
        &format!("{HEADINGS},url"),
        by_run(200).enumerate().map(with_link),
    );
    measure_table("10M attempts, by run", HEADINGS, by_run(2000));
    measure_table("10M attempts, by test", HEADINGS, by_test(2000));
    measure_outage();
}
