//! `cargo bench -- [PART...] [TESTS RUNS]` prints ratios from one run. The parts are `commands`, `formats` and `panes`,
//! and, only when named, `scale`, `memory`, `sync` and `run` (each writes 1 GB), `age`, `pilot`, `view`, `monorepo` (it needs
//! Linux) and `hunt` (it needs Go).

#![allow(clippy::unwrap_used)]

mod age;
mod histories;
mod hunt;
mod memory;
mod monorepo;
mod panes;
mod pilot;
mod reports;
mod run;
mod scale;
mod sync;
mod view;
mod workload;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use flakedesk::app::{Desk, Home};
use flakedesk::ingest::{Placement, Progress, Source};
use rayon::prelude::*;
use support::screen;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const REPEATS: usize = 5;
/// The wordiest format takes ten times the space of JUnit, so formats get fewer runs.
const SHARE_FOR_FORMATS: usize = 5;

fn median_seconds(mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    let mut times: Vec<f64> = (0..REPEATS).map(time).collect();
    times.sort_by(f64::total_cmp);
    times[REPEATS / 2]
}

/// With `KEEP_HISTORIES` set it stays, for a profiler.
fn scratch_folder() -> tempfile::TempDir {
    let is_kept = std::env::var_os("KEEP_HISTORIES").is_some();
    tempfile::Builder::new().prefix("flakedesk-bench-").disable_cleanup(is_kept).tempdir().unwrap()
}

fn flakedesk(folder: &Path, arguments: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_flakedesk"));
    command.args(arguments.split(' ')).args(["--db", "history.db"]).current_dir(folder).env_clear();
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().code() < Some(2), "{arguments}");
}

/// The limit: every file read and tokenised on all cores, and nothing done with it.
fn bare_pass(files: &[std::path::PathBuf]) {
    files.par_iter().for_each(|file| {
        let mut reader = quick_xml::Reader::from_file(file).unwrap();
        let mut buffer = Vec::new();
        while reader.read_event_into(&mut buffer).unwrap() != quick_xml::events::Event::Eof {
            buffer.clear();
        }
    });
}

fn main() {
    let sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let tests = *sizes.first().unwrap_or(&5000);
    let runs = *sizes.get(1).unwrap_or(&200);
    let parts: [(&str, &dyn Fn()); _] = [
        ("commands", &|| time_commands(tests, runs)),
        ("formats", &|| time_formats(tests, runs.div_ceil(SHARE_FOR_FORMATS))),
        ("panes", &panes::compare),
        ("scale", &scale::compare),
        ("age", &|| age::compare(tests, runs)),
        ("pilot", &pilot::compare),
        ("monorepo", &monorepo::compare),
        ("memory", &memory::compare),
        ("view", &view::compare),
        ("sync", &sync::compare),
        ("run", &run::compare),
        ("hunt", &|| hunt::compare(tempfile::tempdir().unwrap().path())),
    ];
    let mut chosen: Vec<_> =
        parts.iter().filter(|(name, _)| std::env::args().any(|argument| argument == *name)).collect();
    if chosen.is_empty() {
        chosen.extend(&parts[..3]);
    }
    chosen.iter().for_each(|(_, part)| part());
}

fn time_formats(tests: usize, runs: usize) {
    let failures = (0..runs).flat_map(|run| (0..tests).filter(move |&test| workload::fails(test, run))).count();
    let mut junit_rate = None;
    println!("{tests} tests by {runs} runs, ingested in memory");
    for (name, writer) in reports::FORMATS {
        let scratch = tempfile::tempdir().unwrap();
        let files = workload::write(scratch.path(), tests, runs, writer);
        let megabytes = files.iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() as f64 / 1e6;
        let seconds = median_seconds(|| {
            let desk = Desk::in_memory(Home::Demo, Default::default()).unwrap();
            let sources = [Source::Path(scratch.path().to_owned())];
            let done = desk.ingest(&sources, &Placement::default(), &Progress::default()).unwrap();
            assert_eq!((done.attempts, done.failed_attempts), (tests * runs, failures), "{name}: {:?}", done.remarks);
        });
        let rate = megabytes / seconds;
        let ms = seconds * 1e3;
        let ratio = *junit_rate.get_or_insert(rate) / rate;
        println!("{name:<18}{megabytes:>7.1} MB {ms:>7.1} ms {rate:>6.0} MB/s {ratio:>6.2} x JUnit's time per byte");
    }
}

fn time_commands(tests: usize, runs: usize) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let db = scratch.path().join("history.db");
    let files = workload::write(&folder.join("runs"), tests, runs, reports::junit);

    let bare = median_seconds(|| bare_pass(&files));
    let line = |name: &str, seconds: f64| {
        println!("{name:<34}{:>8.1} ms {:>6.2} x the bare pass", seconds * 1e3, seconds / bare)
    };
    println!("{tests} tests by {runs} runs");
    line("bare XML pass", bare);
    line("folder to backlog, in memory", median_seconds(|| flakedesk(folder, "./runs --format json")));
    let fresh_ingest = || {
        std::fs::remove_file(&db).ok();
        flakedesk(folder, "ingest runs");
    };
    line("ingest", median_seconds(fresh_ingest));
    for command in [
        "ingest runs",
        "backlog",
        "show test_000050",
        "clusters",
        "trends",
        "gate --replay",
        "report --format html",
        "pilot report",
        "runs",
        "export",
    ] {
        line(&command.replace("ingest runs", "ingest again"), median_seconds(|| flakedesk(folder, command)));
    }
    line("open the workbench", median_seconds(|| open_workbench(&db)));
    println!("{:.1} bytes per attempt", std::fs::metadata(&db).unwrap().len() as f64 / (tests * runs) as f64);
}

/// From the file to the first full frame.
fn open_workbench(db: &Path) {
    let desk = Desk::open(db, Default::default()).unwrap();
    screen::Screen::open(desk, Default::default(), 160, 48).buffer();
}

#[allow(dead_code)]
#[path = "../suite/support/mod.rs"]
mod support;
