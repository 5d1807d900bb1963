//! Checks that fail with the exit code of failed tests, and leave no mark in a report.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::model::text::printable;

/// The file in a run's folder that holds a copy of its standard error.
pub const ERROR_LOG: &str = ".stderr";
/// The file in a run's folder that lists the failed checks that a plugin of ours saw, one a line.
pub const NOTED: &str = ".checks";

/// Jest, Vitest, nyc, c8 and pytest-cov tell of a failed check in a line that starts with one of these.
const SIGNS: [&str; 6] = [
    "Jest: Coverage ",
    "Jest: Uncovered count ",
    "ERROR: Coverage for ",
    "ERROR: Uncovered ",
    "ERROR: Coverage failure",
    "error during close ",
];

fn lines(path: &Path) -> impl Iterator<Item = String> + use<> {
    let file = File::open(path).into_iter();
    let lines = file.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines.map(|line| printable(&String::from_utf8_lossy(&line)).trim_end().to_owned())
}

fn is_sign(line: &str) -> bool {
    // Jest before 30 starts with the threshold's name.
    let is_older_jest = line.starts_with("Jest: ") && line.contains(" threshold for ");
    is_older_jest || SIGNS.iter().any(|sign| line.starts_with(sign))
}

/// Returns the first failed check that a saved output tells of, as a clause.
pub fn printed_in(output: &Path) -> Option<String> {
    lines(output).find(|line| is_sign(line)).map(|line| format!("a check failed beside the tests ({line})"))
}

/// Returns the first failed check that a plugin noted, as a clause.
pub fn noted_in(folder: &Path) -> Option<String> {
    lines(&folder.join(NOTED)).next()
}
