//! The failures for which a test needs attention, in the form in which they are compared with other tests'.

use std::sync::Arc;

use crate::analysis::account::{Account, Crowd, Episode, Explanation, Failure};
use crate::analysis::scoped_runs::{CommitId, ScopedRuns};
use crate::analysis::{Evidence, Verdict};
use crate::model::{RunId, SignatureId, VariantId};

#[derive(Clone, Debug, Default)]
pub enum Symptom {
    #[default]
    None,
    /// The test used to pass, and has been red on the default branch since the onset.
    Onset(Onset),
    /// The test fails now and then. The strikes are in order.
    Flakes(Arc<[Strike]>),
    /// The test has never passed. The strikes are in order.
    NoPass(Arc<[Strike]>),
}

#[derive(Clone, Copy, Debug)]
pub struct Onset {
    pub run: RunId,
    pub origin: Origin,
}

/// What broke a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Several runs may test one commit, each with a part of the suite.
    Commit(CommitId),
    /// The commit is unknown, or had passed before.
    Run(RunId),
}

/// One way in which one execution failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Strike {
    pub job: (RunId, VariantId),
    pub signature: Option<SignatureId>,
}

impl Symptom {
    /// `evidence` has an item for each variant, the most urgent first.
    pub fn read(account: &Account, scoped: &ScopedRuns, evidence: &[Evidence]) -> Self {
        let Some(deciding) = evidence.first().filter(|of_variant| of_variant.verdict.needs_attention()) else {
            return Self::None;
        };
        if account.record(deciding.variant).passed_runs == 0 {
            let never_passed = evidence.iter().filter(|of_variant| account.record(of_variant.variant).passed_runs == 0);
            return Self::NoPass(strikes(account, scoped, never_passed, |_, _| true));
        }
        // One red run by itself may be the first flake of each of its tests.
        let is_fault = |open: &&Episode| match deciding.verdict {
            Verdict::Regression => true,
            Verdict::Suspect => open.failures.len() > 1 || open.looks_like_a_fault(),
            _ => false,
        };
        if let Some(open) = account.open_on_default(deciding.variant).filter(is_fault) {
            return Self::Onset(Onset::of(account, scoped, open));
        }
        let is_own_flake = |failure: &Failure, why: Explanation| why.may_be_flake() && failure.crowd != Crowd::Large;
        Self::Flakes(strikes(account, scoped, evidence.iter(), is_own_flake))
    }

    pub fn onset(&self) -> Option<Onset> {
        match self {
            Self::Onset(onset) => Some(*onset),
            _ => None,
        }
    }
}

impl Onset {
    fn of(account: &Account, scoped: &ScopedRuns, open: &Episode) -> Self {
        // A flaky test may happen to flake just before a commit breaks it.
        let is_new = |failure: &Failure| account.flakes.like(failure).is_none_or(|tally| tally.runs.is_empty());
        let position = open.failures.iter().position(is_new).unwrap_or(0);
        let first = &open.failures[position];
        let run_before = position.checked_sub(1).map(|before| open.failures[before].run).or(open.last_good);
        let new_commit = first.commit.filter(|&commit| run_before.and_then(|run| scoped.commit(run)) != Some(commit));
        Self { run: first.run, origin: new_commit.map_or(Origin::Run(first.run), Origin::Commit) }
    }
}

fn strikes<'a>(
    account: &Account,
    scoped: &ScopedRuns,
    evidence: impl Iterator<Item = &'a Evidence>,
    counts: impl Fn(&Failure, Explanation) -> bool,
) -> Arc<[Strike]> {
    let mut strikes = Vec::new();
    for (_, failure, explanation) in
        evidence.flat_map(|of_variant| account.explained_failures(of_variant.variant, scoped.start()))
    {
        if !counts(failure, explanation) {
            continue;
        }
        let job = (failure.run, failure.variant);
        strikes.extend(failure.signatures.iter().map(|&signature| Strike { job, signature: Some(signature) }));
        if failure.signatures.is_empty() {
            strikes.push(Strike { job, signature: None });
        }
    }
    strikes.sort_unstable();
    strikes.into()
}
