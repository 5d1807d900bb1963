//! A commit is one commit however it was abbreviated.

use std::collections::BTreeSet;

use super::Run;
use super::text::is_hash;

/// Gives each abbreviated commit the longest id that the runs have for it, unless it could be either of two.
pub fn spell_out_commits(runs: &mut [Run]) {
    let stated = runs.iter().flat_map(|run| run.commit_sha.iter().chain(&run.head_sha));
    // Where all ids have one length, none is short for another.
    let lengths = stated.clone().map(String::len);
    if lengths.clone().min() == lengths.max() {
        return;
    }
    let known: BTreeSet<String> = stated.filter(|id| is_hash(id)).cloned().collect();
    let in_full = |short: &String| {
        let longer = Vec::from_iter(known.range::<String, _>(short..).take_while(|id| id.starts_with(short)));
        longer.last().copied().filter(|longest| longer.iter().all(|id| longest.starts_with(*id)))
    };
    for id in runs.iter_mut().flat_map(|run| run.commit_sha.iter_mut().chain(&mut run.head_sha)) {
        if let Some(full) = in_full(id).filter(|_| is_hash(id)) {
            id.clone_from(full);
        }
    }
}
