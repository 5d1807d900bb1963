//! Failures grouped by signature.

use std::cmp::Reverse;

use super::Analysis;
use crate::model::{FailureRef, Period, RunId, SignatureId, TestId};

/// A signature is new if this much of the history came before it, and no more than this since.
const NEW_FOR: Period = Period::WEEK;
/// A signature is active if it was seen no longer than this before the newest run.
const ACTIVE_FOR: Period = Period::WEEK;

#[derive(Clone, Debug)]
pub struct Cluster {
    pub signature: SignatureId,
    /// The run of each failed attempt in the window, oldest first.
    pub runs: Vec<RunId>,
    /// The tests that failed in this way, each with its number of failures, most first.
    pub tests: Vec<(TestId, usize)>,
    /// The first run with this signature, which may be older than the window.
    pub first_seen: RunId,
    pub last_seen: RunId,
    /// The newest failure.
    pub example: FailureRef,
    pub is_new: bool,
    /// Whether the signature was seen lately. Where runs have no times, every cluster is active.
    pub is_active: bool,
    /// Whether most of the cluster's failures happened in incidents.
    pub is_incident: bool,
}

impl Cluster {
    /// The cluster of a signature that has been seen in `run`, before any failure is counted.
    fn empty(run: RunId, example: FailureRef) -> Self {
        Self {
            signature: example.signature,
            runs: Vec::new(),
            tests: Vec::new(),
            first_seen: run,
            last_seen: run,
            example,
            is_new: false,
            is_active: true,
            is_incident: false,
        }
    }
}

impl Analysis {
    /// Groups the window's failures by signature. Active clusters come first, and then the largest.
    pub(super) fn find_clusters(&self) -> Vec<Cluster> {
        let history = &*self.history;
        let scoped = &self.scoped;
        // Each signature has a slot for its cluster, and for the number of its failures that were in incidents.
        let mut clusters: Vec<Option<(Cluster, usize)>> = vec![None; history.signatures.len()];
        for test in history.test_ids() {
            for attempt in history[test].attempts.iter().filter(|attempt| attempt.failed()) {
                let (run, variant) = attempt.job();
                let Some(example) = attempt.failure.filter(|_| scoped.in_scope(run, variant)) else {
                    continue;
                };
                let slot = &mut clusters[example.signature.index()];
                let (cluster, in_incidents) = slot.get_or_insert_with(|| (Cluster::empty(run, example), 0));
                cluster.first_seen = cluster.first_seen.min(run);
                if !scoped.in_window(run) {
                    continue;
                }
                if run >= cluster.last_seen {
                    cluster.last_seen = run;
                    cluster.example = example;
                }
                cluster.runs.push(run);
                match cluster.tests.last_mut() {
                    Some((last, failures)) if *last == test => *failures += 1,
                    _ => cluster.tests.push((test, 1)),
                }
                *in_incidents += usize::from(self.is_incident_run(run));
            }
        }
        let oldest = history.runs.iter().find_map(|run| run.started_at);
        let finish = |(mut cluster, in_incidents): (Cluster, usize)| {
            cluster.runs.sort_unstable();
            cluster.tests.sort_by_key(|&(test, failures)| (Reverse(failures), &history[test].id));
            cluster.is_incident = 2 * in_incidents > cluster.runs.len();
            if let (Some(first), Some(oldest), Some((_, newest))) =
                (history[cluster.first_seen].started_at, oldest, scoped.span)
            {
                cluster.is_new = newest - first <= NEW_FOR && first - oldest >= NEW_FOR;
            }
            if let (Some(last), Some((_, newest))) = (history[cluster.last_seen].started_at, scoped.span) {
                cluster.is_active = newest - last <= ACTIVE_FOR;
            }
            cluster
        };
        let mut clusters: Vec<Cluster> =
            clusters.into_iter().flatten().filter(|(cluster, _)| !cluster.runs.is_empty()).map(finish).collect();
        clusters.sort_by_key(|cluster| {
            (
                !cluster.is_active,
                Reverse(cluster.runs.len()),
                Reverse(cluster.last_seen),
                &history[cluster.signature].key,
            )
        });
        clusters
    }

    /// The signatures of one test's failures in the window, commonest first.
    pub fn signatures_of(&self, test: TestId) -> Vec<(SignatureId, usize)> {
        let history = &*self.history;
        let shown = history[test].attempts.iter().filter(|attempt| self.scoped.shows(&history[attempt.batch]));
        let mut counts = tally(shown.filter_map(|attempt| Some(attempt.failure?.signature)));
        counts.sort_by_key(|&(signature, count)| (Reverse(count), &history[signature].key));
        counts
    }

    /// The commonest signature among an incident's failures.
    pub fn cause_of(&self, incident: &super::Incident) -> Option<SignatureId> {
        let attempts = incident.tests.iter().flat_map(|&test| &self.history[test].attempts);
        let attempts = attempts.filter(|attempt| attempt.run == incident.run);
        let counts = tally(attempts.filter_map(|attempt| Some(attempt.failure?.signature)));
        counts
            .into_iter()
            .max_by_key(|&(signature, count)| (count, &self.history[signature].key))
            .map(|(signature, _)| signature)
    }
}

fn tally(signatures: impl Iterator<Item = SignatureId>) -> Vec<(SignatureId, usize)> {
    let mut signatures: Vec<SignatureId> = signatures.collect();
    signatures.sort_unstable();
    signatures.chunk_by(|a, b| a == b).map(|same| (same[0], same.len())).collect()
}
