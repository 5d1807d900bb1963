//! Hourly runs of a pytest suite in which one test in fifty is flaky.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use flakedesk::model::{Period, Timestamp};

/// A number that looks random and depends only on its arguments.
pub fn noise(test: usize, run: usize) -> usize {
    xxhash_rust::xxh3::xxh3_64_with_seed(&test.to_le_bytes(), run as u64) as usize
}

pub fn fails(test: usize, run: usize) -> bool {
    test.is_multiple_of(50) && noise(test, run) % 100 < 2 + test / 50 % 25
}

pub fn junit(tests: usize, run: usize) -> String {
    let mut xml = r#"<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">"#.to_owned();
    for test in 0..tests {
        let (class, ms) = (format!("tests.pkg{}.test_mod{}", test / 500, test / 25), noise(test, run) / 100 % 200);
        write!(xml, r#"<testcase classname="{class}" name="test_{test:06}" time="0.{ms:03}""#).unwrap();
        if fails(test, run) {
            let message = format!("ConnectionRefusedError: 127.0.0.1:{} refused", 40_000 + noise(run, test) % 20_000);
            write!(
                xml,
                r#"><failure message="{message}">def test_{test:06}():{}E   {message}</failure></testcase>"#,
                "\n    step()\n".repeat(8)
            )
            .unwrap();
        } else {
            xml.push_str(" />");
        }
    }
    xml + "</testsuite></testsuites>"
}

/// Returns the reports' paths.
pub fn write(root: &Path, tests: usize, runs: usize) -> Vec<PathBuf> {
    let write_run = |run: usize| {
        let (folder, time) =
            (root.join(format!("run-{run}")), Timestamp(1_767_571_200_000) + Period(Period::HOUR.0 * run as i64));
        let manifest = format!(
            r#"{{"run_id": "{run}", "commit_sha": "{:040x}", "branch": "main", "started_at": "{time}"}}"#,
            run - run % 5 / 4
        );
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("run.json"), manifest).unwrap();
        std::fs::write(folder.join("junit.xml"), junit(tests, run)).unwrap();
        folder.join("junit.xml")
    };
    (0..runs).map(write_run).collect()
}
