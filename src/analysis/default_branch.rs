//! Decides which branch of a history is the default one.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::model::{History, USUAL_DEFAULT_BRANCHES};

/// The default branch is the one that is set, or else `main` or `master`, or else the commonest. There is none where no
/// run names a branch.
pub fn find_default_branch<'a>(history: &'a History, setting: Option<&'a str>) -> Option<&'a str> {
    /// A project that has both names has renamed its branch, so only this many of their newest runs have a say.
    const DECIDING_RUNS: usize = 5;
    let newest_first =
        || history.runs.iter().rev().filter(|run| !run.experiment).filter_map(|run| run.branch.as_deref());
    let usual_names = newest_first().filter(|branch| USUAL_DEFAULT_BRANCHES.contains(branch)).take(DECIDING_RUNS);
    let found = commonest(usual_names).or_else(|| commonest(newest_first()))?;
    Some(setting.unwrap_or(found))
}

fn commonest<'a>(branches: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    for branch in branches {
        *counts.entry(branch).or_default() += 1;
    }
    counts.into_iter().max_by_key(|&(branch, runs)| (runs, Reverse(branch))).map(|(branch, _)| branch)
}
