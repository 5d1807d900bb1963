//! The workbench on 120 million attempts: opening it, and a new run arriving. Linux's `/proc` gives the figures.

use flakedesk::app::Desk;
use flakedesk::model::Period;

use crate::histories::{END, Shape};
use crate::screen::Screen;
use crate::{flakedesk, reports, scratch_folder, workload};

const MONOREPO: Shape = Shape {
    tests: 50_000,
    runs: 2000,
    between_runs: Period::HOUR,
    variants: 12,
    shards: 16,
    selection: 10,
    has_durations: false,
};
const NEW_RUNS: usize = 3;
/// Where `/proc/self/stat` has the time spent in the program and in the kernel, after the program's name.
const CPU_FIELDS: std::ops::Range<usize> = 11..13;
const TICKS_PER_SECOND: f64 = 100.0;

fn cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = Vec::from_iter(stat.rsplit_once(')').unwrap().1.split_whitespace());
    fields[CPU_FIELDS].iter().map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

fn peak_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// Makes Linux measure the peak from now on, so that it leaves out the making of the history.
fn forget_peak() {
    const RESET_PEAK: &str = "5";
    std::fs::write("/proc/self/clear_refs", RESET_PEAK).unwrap();
}

fn measure<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let before = cpu_seconds();
    let result = work();
    println!("{name:<20}{:>6.2} CPU seconds {:>6.0} MB at most so far", cpu_seconds() - before, peak_megabytes());
    result
}

pub fn compare() {
    let scratch = scratch_folder();
    let folder = scratch.path();
    let db = folder.join("history.db");
    println!("{} attempts", MONOREPO.write(&db));
    let report =
        workload::write(&folder.join("runs"), MONOREPO.tests / MONOREPO.selection, 1, reports::junit).remove(0);
    std::fs::rename(report, folder.join("new.xml")).unwrap();

    forget_peak();
    let open = || Screen::open(Desk::open(&db, Default::default()).unwrap(), Default::default(), 160, 48);
    let mut screen = measure("open the workbench", open);
    for run in 0..NEW_RUNS {
        let start = END + Period(Period::HOUR.0 * (1 + run as i64));
        flakedesk(
            folder,
            &format!("ingest new.xml --run new-{run} --branch main --variant variant-0 --started-at {start}"),
        );
        measure("a new run arrives", || assert!(screen.poll().text().contains("1 new run arrived")));
    }
    measure("open the Pilot", || screen.press("5").buffer());
}
