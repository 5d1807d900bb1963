//! What a sync did, in words and as a document.

use serde_json::{Value, json};

use crate::app::{Compacted, Publication, Skipped, Synced, Traffic};
use crate::model::text::{count, grouped};

pub fn publication(Publication { address, shares_output }: &Publication) -> String {
    let output = if *shares_output { "So is what tests printed." } else { "What tests printed stays here." };
    format!(
        "This history's first push goes to {address}. Anyone who can read that repository can read it; in a public \
         one, that is everyone. Test names and results, failure messages and traces, branches, commits, links, the \
         commands of hunts, and labels, notes and triage with their authors' names are published. {output}"
    )
}

fn kilobytes(bytes: u64) -> String {
    format!("{} kB", grouped(bytes.div_ceil(1000) as usize))
}

fn amount(traffic: Traffic) -> String {
    match traffic.pieces {
        0 => "nothing".to_owned(),
        pieces => format!("{} ({})", count(pieces, "piece"), kilobytes(traffic.bytes)),
    }
}

fn compaction(Compacted { before, bytes_after, pruned_runs }: &Compacted) -> String {
    let pruned = if *pruned_runs > 0 { format!(", and pruned {}", count(*pruned_runs, "run")) } else { String::new() };
    format!(" Compacted {} into one of {}{pruned}.", amount(*before), kilobytes(*bytes_after))
}

pub fn summary(done: &Synced) -> String {
    let remote = &done.remote;
    let traffic = match (done.received.pieces, done.sent.pieces) {
        (0, 0) if done.was_empty => format!("{remote} holds no history yet."),
        (0, 0) => format!("Nothing new came from {remote}, and nothing was sent."),
        _ => format!("Received {} from {remote}, and sent {}.", amount(done.received), amount(done.sent)),
    };
    traffic + &done.compacted.as_ref().map(compaction).unwrap_or_default()
}

pub fn skipped(Skipped { reference, obstacle }: &Skipped) -> String {
    format!("skipped {reference}: {obstacle}")
}

/// What to do about damaged pieces, if there are any.
pub fn remedy(done: &Synced) -> Option<&'static str> {
    done.skipped.iter().any(Skipped::is_damaged).then_some(
        "What a damaged piece held is missing here. `git push REMOTE --delete REF` removes it, \
         and each history that had read it then pushes all that it holds again.",
    )
}

/// Says that the remote has lost pieces, if it has.
pub fn loss(done: &Synced) -> Option<String> {
    let sequel = match done.has_unmended_loss() {
        true => "The next sync that pushes will send this whole history again.",
        false => "This whole history was sent again.",
    };
    (!done.lost.is_empty()).then(|| format!("{} has lost {}. {sequel}", done.remote, count(done.lost.len(), "piece")))
}

pub fn document(done: &Synced) -> Value {
    let traffic = |traffic: Traffic| json!({ "pieces": traffic.pieces, "bytes": traffic.bytes });
    let skipped =
        done.skipped.iter().map(|piece| json!({ "ref": piece.reference, "cause": piece.obstacle.to_string() }));
    let compacted = done.compacted.as_ref().map(|Compacted { before, bytes_after, pruned_runs }| {
        json!({ "before": traffic(*before), "bytes_after": bytes_after, "pruned_runs": pruned_runs })
    });
    json!({
        "remote": done.remote,
        "complete": done.is_complete(),
        "received": traffic(done.received),
        "sent": traffic(done.sent),
        "compacted": compacted,
        "lost": done.lost.len(),
        "skipped": Vec::from_iter(skipped),
    })
}
