//! Runners that write each try of the same tests to a file of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::candidate::Candidate;
use super::names::{job_words, stem};
use crate::ingest::report::Report;
use crate::ingest::{Entry, TestKey};
use crate::model::{INFERRED_RETRY, Period, Status};

/// The number given to the last try, whose file has no number because it lies where an only try would.
const LAST: u32 = u32::MAX;
/// A spec file is retried within the same session, which is taken to last no longer than this.
const SESSION: Period = Period::HOUR;

/// What a path says of a report's place among the tries of its tests.
pub struct Turn {
    /// The parts of the path that give the place, and so name no run or variant.
    pub parts: Range<usize>,
    /// The path that all its tries share.
    series: Vec<String>,
    repetition: u32,
    attempt: u32,
}

impl Turn {
    /// Reads Bazel's `run_2_of_3` and `test_attempts/attempt_1.xml`, and Microsoft.Testing.Platform's `Retries/ID/1`.
    pub fn of(path: &[String]) -> Self {
        let names: Vec<&str> = path.iter().map(String::as_str).collect();
        let (&file, folders) = names.split_last().unwrap_or((&"", &[]));
        let last_try = TryPath { folders, file, attempt: LAST, numbered_until: folders.len() };
        let TryPath { folders, file, attempt, numbered_until } = TryPath::of_earlier_try(&names).unwrap_or(last_try);

        let mut series: Vec<String> = folders.iter().map(|&folder| folder.to_owned()).collect();
        let mut parts = folders.len()..numbered_until;
        let mut repetition = 0;
        if let Some((shard, number)) = folders.last().and_then(|folder| bazel_repetition(folder)) {
            series[folders.len() - 1] = shard.to_owned();
            parts.start -= 1;
            repetition = number;
        }
        series.push(job_words(file));
        Self { parts, series, repetition, attempt }
    }
}

/// The path of one try's report, taken apart.
struct TryPath<'a> {
    /// The folders and the file at which the report of the last try lies.
    folders: &'a [&'a str],
    file: &'a str,
    attempt: u32,
    /// The parts of the path from the end of `folders` up to this position give the try's number.
    numbered_until: usize,
}

impl<'a> TryPath<'a> {
    fn of_earlier_try(names: &'a [&'a str]) -> Option<Self> {
        match names {
            [folders @ .., "test_attempts", file] => {
                let attempt = stem(file).strip_prefix("attempt_")?.parse().ok()?;
                Some(Self { folders, file: "test.xml", attempt, numbered_until: names.len() })
            }
            [folders @ .., "Retries", _, number, file] => {
                Some(Self { folders, file, attempt: number.parse().ok()?, numbered_until: names.len() - 1 })
            }
            _ => None,
        }
    }
}

/// Reads a folder such as `shard_1_of_2_run_3_of_5`, and returns its shard and the repetition, here 3.
fn bazel_repetition(folder: &str) -> Option<(&str, u32)> {
    let (shard, numbers) = folder.rsplit_once("run_")?;
    let (number, total) = numbers.split_once("_of_")?;
    total.parse::<u32>().ok()?;
    Some((shard, number.parse().ok()?))
}

/// Makes one report of each series of tries.
pub fn join_tries(candidates: &mut Vec<Candidate>) {
    for series in by_path(candidates).into_iter().chain(by_time(candidates)) {
        join(candidates, &series);
    }
    candidates.retain(|candidate| !candidate.report.entries.is_empty());
}

/// One report of a series.
struct Member {
    index: usize,
    /// Whether the runner is known to have run this try in place of the one before.
    is_retry: bool,
}

/// Finds the series of reports whose paths number them as tries.
fn by_path(candidates: &[Candidate]) -> Vec<Vec<Member>> {
    let turns: Vec<Turn> = candidates.iter().map(|candidate| Turn::of(&candidate.location.parts)).collect();
    if turns.iter().all(|turn| turn.parts.is_empty()) {
        return Vec::new();
    }
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, (candidate, turn)) in candidates.iter().zip(&turns).enumerate() {
        let key = (&turn.series, candidate.job(), candidate.report.receipt.format);
        all.entry(key).or_default().push(index);
    }
    let place = |index: usize| (turns[index].repetition, turns[index].attempt);
    let order = |mut indexes: Vec<usize>| {
        indexes.sort_by_key(|&index| place(index));
        let is_order_clear = indexes.windows(2).all(|pair| place(pair[0]) != place(pair[1]));
        let first_repetition = turns[indexes[0]].repetition;
        let member = |index: usize| Member { index, is_retry: turns[index].repetition == first_repetition };
        (is_order_clear && indexes.len() > 1).then(|| indexes.into_iter().map(member).collect())
    };
    all.into_values().filter_map(order).collect()
}

/// Finds the series of reports that hold the same tests, each begun soon after one that ended red.
fn by_time(candidates: &[Candidate]) -> Vec<Vec<Member>> {
    let mut all: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, candidate) in candidates.iter().enumerate().filter(|(_, candidate)| candidate.report.is_retried_whole) {
        let tests: BTreeSet<TestKey> = candidate.report.entries.iter().map(|entry| entry.test).collect();
        all.entry((candidate.location.folders(), candidate.job(), tests)).or_default().push(index);
    }
    let start = |index: usize| candidates[index].report.receipt.started_at();
    let is_retried_by = |&earlier: &usize, &later: &usize| {
        let is_soon = start(earlier).zip(start(later)).is_some_and(|(a, b)| a < b && b - a <= SESSION);
        is_soon && ends_red(&candidates[earlier].report)
    };
    let mut series = Vec::new();
    for mut indexes in all.into_values() {
        indexes.sort_by_key(|&index| start(index));
        let chains = indexes.chunk_by(is_retried_by).filter(|chain| chain.len() > 1);
        series.extend(chains.map(|chain| chain.iter().map(|&index| Member { index, is_retry: false }).collect()));
    }
    series
}

fn ends_red(report: &Report) -> bool {
    let ends: HashMap<TestKey, Status> = report.entries.iter().map(|entry| (entry.test, entry.status())).collect();
    ends.values().any(|&status| status == Status::Fail)
}

/// Moves the attempts of a series into its first report.
fn join(candidates: &mut [Candidate], series: &[Member]) {
    let Some(first) = series.first() else { return };
    let mut receipt = candidates[first.index].report.receipt;
    receipt.fingerprint = series.iter().map(|member| candidates[member.index].report.receipt.fingerprint).sum();
    let mut joined: Vec<Entry> = Vec::new();
    let mut tries: HashMap<TestKey, i32> = HashMap::default();
    let mut failed = HashSet::default();
    for member in series {
        let report = &mut candidates[member.index].report;
        receipt = receipt.merged(report.receipt);
        for mut entry in std::mem::take(&mut *report.entries) {
            let number = tries.entry(entry.test).or_default();
            *number = number.saturating_add(1);
            entry.renumber(*number);
            if !member.is_retry && failed.contains(&entry.test) {
                let (name, value) = INFERRED_RETRY;
                entry.set_dimension(name, value);
            }
            if entry.status() == Status::Fail {
                failed.insert(entry.test);
            }
            joined.push(entry);
        }
    }
    let report = &mut candidates[first.index].report;
    report.entries = joined.into();
    report.receipt = receipt;
}
