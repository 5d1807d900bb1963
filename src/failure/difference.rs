//! How a failure's output differs from a pass's.

use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag};

use super::built_in_pattern;
use super::noise::normalise;

/// Durations always vary. Two of them differ only if one is this many times the other, and [`STRIKING_GAP`] longer.
const STRIKING_RATIO: f64 = 10.0;
/// The least difference between two durations that counts, in seconds.
const STRIKING_GAP: f64 = 0.1;

/// Where a line was printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Both,
    Pass,
    Failure,
}

/// Merges the lines of both outputs. Two lines that differ only in times, ports, ids and the like count as one, which
/// is shown as the failure has it.
pub fn difference<'a>(pass: &'a str, failure: &'a str) -> Vec<(Side, &'a str)> {
    let passed: Vec<&str> = pass.lines().collect();
    let failed: Vec<&str> = failure.lines().collect();
    let masked = |lines: &[&str]| Vec::from_iter(lines.iter().map(|line| normalise(line)));
    let mut lines = Vec::new();
    for step in similar::capture_diff_slices(Algorithm::Patience, &masked(&passed), &masked(&failed)) {
        let old = &passed[step.old_range()];
        let new = &failed[step.new_range()];
        if step.tag() != DiffTag::Equal {
            lines.extend(old.iter().map(|&line| (Side::Pass, line)));
            lines.extend(new.iter().map(|&line| (Side::Failure, line)));
            continue;
        }
        for (&old, &new) in old.iter().zip(new) {
            if old != new && took_very_different_times(old, new) {
                lines.extend([(Side::Pass, old), (Side::Failure, new)]);
            } else {
                lines.push((Side::Both, new));
            }
        }
    }
    lines
}

fn took_very_different_times(old: &str, new: &str) -> bool {
    let is_striking = |(a, b): (f64, f64)| a.max(b) >= a.min(b) * STRIKING_RATIO && (a - b).abs() >= STRIKING_GAP;
    seconds(old).zip(seconds(new)).any(is_striking)
}

/// The durations that a line states.
fn seconds(line: &str) -> impl Iterator<Item = f64> {
    static DURATION: LazyLock<Regex> =
        LazyLock::new(|| built_in_pattern(r"(?-u)\b([0-9]+(?:\.[0-9]+)?) ?(ms|s|secs?|seconds?)\b"));
    DURATION.captures_iter(line).filter_map(|found| {
        let number: f64 = found[1].parse().ok()?;
        Some(if &found[2] == "ms" { number / 1000.0 } else { number })
    })
}
