//! Any command that writes a report.

use std::path::{Path, PathBuf};

use super::{Capture, Invocation, RunnerExit};

pub const REPORT_VARIABLE: &str = "FLAKEDESK_REPORT";
pub const REPORT: &str = "report.xml";
const PLACEHOLDER: &str = "{report}";
pub const OUTPUT: &str = "stdout";
const PYTEST_OPTIONS: &str = "PYTEST_ADDOPTS";
/// With this exit code or a higher one, a shell says that the command could not start, or that a signal ended it.
const FIRST_SHELL_CODE: i32 = 126;

pub fn has_placeholder(invocation: &Invocation) -> bool {
    invocation.words.iter().any(|word| word.contains(PLACEHOLDER))
}

pub fn write_to(report: &str, invocation: &mut Invocation) {
    for word in &mut invocation.words {
        *word = word.replace(PLACEHOLDER, report);
    }
    invocation.set(REPORT_VARIABLE, report);
}

/// Saves the command's output, which may be its report, unless the command names a place for one.
pub fn capture(invocation: &Invocation, folder: &Path) -> Option<Capture> {
    Capture::verbatim(folder.join(OUTPUT)).filter(|_| !has_placeholder(invocation))
}

/// Turns off fail-fast in any pytest that the command starts. pytest puts these options after those of a config file.
pub fn forbid_fail_fast(invocation: &mut Invocation) {
    let options = invocation.variable(PYTEST_OPTIONS).unwrap_or_default();
    invocation.set(PYTEST_OPTIONS, format!("{options} --maxfail=0").trim_start());
}

pub fn reports(folder: &Path) -> Vec<PathBuf> {
    let has_content = |path: &PathBuf| path.metadata().is_ok_and(|metadata| metadata.len() > 0);
    Vec::from_iter([REPORT, OUTPUT].map(|name| folder.join(name)).into_iter().find(has_content))
}

/// Runners differ in the code for a failed test: Mocha's is the number of them, and make's is 2.
pub fn read_exit(code: i32) -> RunnerExit {
    if (1..FIRST_SHELL_CODE).contains(&code) { RunnerExit::TestsFailed } else { RunnerExit::usual(code) }
}
