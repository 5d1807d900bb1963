//! What a hunt found out about one test.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::dependence::{Contrast, contrasts};
use super::{Evidence, Reason, Verdict};
use crate::model::{BatchId, Dimensions, Execution, History, Rate, RunId, SignatureId, TestId, Timestamp, knob};

pub struct Experiment {
    pub test: TestId,
    /// The test's executions in the hunt, oldest first.
    pub executions: Vec<Execution>,
    /// The share of the hunt's runs in which the test failed.
    pub rate: Rate,
    /// This is one of `Flaky`, `Broken` and `Stable`.
    pub verdict: Verdict,
    /// Whether the hunt was meant to prove a fix, and so ended at the first failure.
    pub is_verification: bool,
    pub contrasts: Vec<Contrast>,
    /// A way to reproduce each kind of failure, with the commonest first.
    pub repros: Vec<Repro>,
}

/// How to reproduce one way of failing: the failing configuration with the fewest knobs changed.
#[derive(Clone, Debug)]
pub struct Repro {
    pub signature: Option<SignatureId>,
    pub failures: usize,
    pub command: String,
    pub dimensions: Dimensions,
    /// The rate of failure among the runs with the same knobs, whatever their seeds.
    pub rate: Rate,
}

/// Each of a test's runs in any hunt, with a batch that has its dimensions.
fn hunted(history: &History, test: TestId) -> BTreeMap<RunId, BatchId> {
    let batches =
        history[test].passes.list().into_iter().chain(history[test].attempts.iter().map(|attempt| attempt.batch));
    let of_hunts = batches
        .filter(|&batch| history[history[batch].run].experiment && history.dimensions(batch).contains_key(knob::HUNT));
    of_hunts.map(|batch| (history[batch].run, batch)).collect()
}

impl Experiment {
    /// Returns all hunts of a test, newest first.
    pub fn all(history: &History, test: TestId) -> Vec<Self> {
        let batches = hunted(history, test);
        let mut by_hunt: HashMap<&str, Vec<(Execution, &Dimensions)>> = HashMap::default();
        for execution in if batches.is_empty() { Vec::new() } else { history.executions(test) } {
            if let Some(dimensions) = batches.get(&execution.run).map(|&batch| history.dimensions(batch)) {
                by_hunt.entry(&dimensions[knob::HUNT]).or_default().push((execution, dimensions));
            }
        }
        let mut hunts: Vec<Self> = by_hunt.into_values().map(|runs| Self::new(history, test, &runs)).collect();
        hunts.sort_by_key(|hunt| Reverse(hunt.executions.last().map(|execution| execution.run)));
        hunts
    }

    fn new(history: &History, test: TestId, runs: &[(Execution, &Dimensions)]) -> Self {
        let rate: Rate = runs.iter().map(|(execution, _)| execution.failed()).collect();
        let verdict = match rate.hits {
            0 => Verdict::Stable,
            _ if runs.iter().any(|(execution, _)| execution.passed()) => Verdict::Flaky,
            _ => Verdict::Broken,
        };
        let contrasts = contrasts(runs.iter().map(|(execution, dimensions)| (*dimensions, execution.failed())));
        let is_verification = runs.iter().any(|(_, dimensions)| dimensions.contains_key(knob::VERIFIES));
        let executions = runs.iter().map(|(execution, _)| *execution).collect();
        Self { test, executions, rate, verdict, is_verification, contrasts, repros: repros(history, test, runs) }
    }

    /// Lists what the failures depend on: `order`, `load`, or the name of another knob. The list is empty where that is
    /// undetermined.
    pub fn depends_on(&self) -> Vec<&str> {
        let kinds =
            self.contrasts.iter().filter(|contrast| contrast.is_dependence).map(|contrast| contrast.kind.as_str());
        kinds.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Returns the hunt's commit, if all of its runs were on one known commit.
    pub fn commit<'a>(&self, history: &'a History) -> Option<&'a str> {
        let mut commits = self.executions.iter().map(|execution| history[execution.run].commit_sha.as_deref());
        commits.next()?.filter(|&first| commits.all(|other| other == Some(first)))
    }

    /// Returns when the hunt ended, if it saw the test both pass and fail on one known commit.
    pub(super) fn proved_flaky_at(&self, history: &History) -> Option<Timestamp> {
        let is_proof = self.verdict == Verdict::Flaky && self.commit(history).is_some();
        history[self.executions.last().filter(|_| is_proof)?.run].started_at
    }

    /// Picks the hunt that says most from `hunts`, which are newest first. It prefers one that saw a failure, then a
    /// search to a verification, and then one on a known commit.
    pub fn most_telling(history: &History, hunts: &[Self]) -> Option<usize> {
        (0..hunts.len()).min_by_key(|&index| {
            (hunts[index].rate.hits == 0, hunts[index].is_verification, hunts[index].commit(history).is_none())
        })
    }

    /// The rate that a fix has to rule out. It is that of the best configuration, unless that failed only once, which
    /// says too little about it.
    pub fn flake_rate(&self) -> Rate {
        self.repros.first().map(|repro| repro.rate).filter(|rate| rate.hits > 1).unwrap_or(self.rate)
    }

    /// Passing and failing on one known commit proves a flake, until one of the `later` hunts rules it out on another.
    /// CI's own rate stays as it is.
    pub(super) fn add_to(&self, history: &History, later: &[Self], evidence: &mut Vec<Evidence>) {
        let Some(last) = self.executions.last() else { return };
        let commit = self.commit(history);
        let is_cure = |other: &Self| {
            other.rate.hits == 0
                && Some(other.rate.total) >= self.flake_rate().clean_runs_to_rule_out()
                && other.commit(history).is_some_and(|other_commit| Some(other_commit) != commit)
        };
        let reason = Reason::Hunted { rate: self.rate, on: commit.map(|_| last.run) };
        let verdict = match self.verdict {
            Verdict::Flaky if commit.is_some() && later.iter().any(is_cure) => Verdict::Healed,
            Verdict::Flaky if commit.is_some() => Verdict::Flaky,
            Verdict::Flaky | Verdict::Broken if evidence.is_empty() => Verdict::Suspect,
            _ => Verdict::Stable,
        };
        match evidence.first_mut() {
            None => evidence.push(Evidence { verdict, reasons: vec![reason], ..Evidence::clean(last.variant, 0) }),
            Some(first) if verdict < first.verdict => {
                first.verdict = verdict;
                first.reasons.insert(0, reason);
            }
            Some(first) => first.reasons.push(reason),
        }
    }
}

fn repros(history: &History, test: TestId, runs: &[(Execution, &Dimensions)]) -> Vec<Repro> {
    const PER_THOUSAND: usize = 1000;
    let configuration = |dimensions| knob::settings(dimensions).collect::<Vec<_>>();
    let mut rates = HashMap::<_, Rate>::default();
    let mut by_signature = BTreeMap::<_, Vec<&Dimensions>>::new();
    for (execution, dimensions) in runs {
        rates.entry(configuration(dimensions)).or_default().record(execution.failed());
        if let Some(failure) = history.attempts_in(test, execution).iter().rfind(|attempt| attempt.failed()) {
            by_signature.entry(failure.failure.map(|failure| failure.signature)).or_default().push(dimensions);
        }
    }
    let repro = |(signature, failing): (_, Vec<&Dimensions>)| {
        let rate = |dimensions| rates[&knob::settings(dimensions).collect::<Vec<_>>()];
        let changed =
            |dimensions: &Dimensions| dimensions.get(knob::CHANGED).and_then(|count| count.parse::<usize>().ok());
        // Among equally simple configurations, the one with the most failures per thousand runs is best.
        let best = *failing
            .iter()
            .min_by_key(|&&tried| (changed(tried), Reverse(PER_THOUSAND * rate(tried).hits / rate(tried).total)))?;
        Some(Repro {
            signature,
            failures: failing.len(),
            command: best.get(knob::REPRO)?.clone(),
            dimensions: best.clone(),
            rate: rate(best),
        })
    };
    let mut repros: Vec<Repro> = by_signature.into_iter().filter_map(repro).collect();
    repros.sort_by_key(|repro| Reverse(repro.failures));
    repros
}
