//! The accounts of all failing tests as they stood at one run, so that no analysis has to begin at the first run.
//!
//! A checkpoint carries a digest of all that it was made from. If an older run has changed since, or the analysis has
//! another scope or default branch, the digest differs and the checkpoint is ignored.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use xxhash_rust::xxh3::Xxh3;

use super::account::{Account, Sequel};
use super::ledger::{Ledger, Survey};
use super::neighbours::Backdrop;
use super::scoped_runs::{Scope, ScopedRuns};
use crate::model::{Attempt, History, RunId, TestId, Window, seal, unseal};

/// Raise this with any change to what an account or a backdrop holds after the same runs. A test notices most of them.
pub const CHECKPOINT_VERSION: u64 = 1;
/// A checkpoint is made again once the window has moved on by one part in so many of its runs.
const TOLERATED_LAG: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub backdrop: Backdrop,
    digest: u64,
    /// Each account is sealed by itself, because most tests that once failed are never asked about.
    accounts: BTreeMap<TestId, ByteBuf>,
}

impl Checkpoint {
    /// The history's checkpoint if it holds for this scope, and otherwise one that stands before the first run.
    pub fn of(history: &History, scoped: &ScopedRuns) -> Self {
        let stored: Option<Self> = unseal(&history.checkpoint, CHECKPOINT_VERSION);
        let holds = |stored: &Self| {
            stored.run().index() <= history.runs.len() && stored.digest == digest(history, scoped, stored.run())
        };
        stored.filter(holds).unwrap_or_default()
    }

    /// The first run that the accounts have not seen.
    pub fn run(&self) -> RunId {
        self.backdrop.run
    }

    /// Returns `None` for a test that had not failed.
    pub fn account(&self, test: TestId) -> Option<Account> {
        unseal(self.accounts.get(&test)?, CHECKPOINT_VERSION)
    }
}

/// Makes a checkpoint at the start of the window, unless the history has one that is near enough.
pub fn renew_checkpoint(
    history: &History,
    window: Window,
    default_branch: Option<&str>,
) -> anyhow::Result<Option<Vec<u8>>> {
    let scoped = ScopedRuns::new(history, &Scope { window, ..Scope::default() }, default_branch);
    let old = Checkpoint::of(history, &scoped).run();
    let tolerated_lag = scoped.runs.len() / TOLERATED_LAG;
    // There is no lag if the checkpoint stands inside the window, where it is of no use.
    let lag = scoped.start().index().checked_sub(old.index());
    if lag.is_some_and(|lag| lag <= tolerated_lag) {
        return Ok(None);
    }
    checkpoint_at(history, scoped.start(), default_branch).map(Some)
}

/// Makes the checkpoint that stands just before `run`, in the form of [`History::checkpoint`].
pub fn checkpoint_at(history: &History, run: RunId, default_branch: Option<&str>) -> anyhow::Result<Vec<u8>> {
    let scoped = ScopedRuns::new(history, &Scope::everything(), default_branch);
    let old = Some(Checkpoint::of(history, &scoped)).filter(|old| old.run() <= run).unwrap_or_default();
    let survey = Survey::from_checkpoint(history, &scoped, old);
    let ledger = Ledger { history, scoped: &scoped, survey: &survey };
    let sequel = sequel_from(history, &scoped, run);

    let sealed_account = |test: TestId| {
        let (mut account, ()) = ledger.resume(test, run, |account, first| {
            ledger.advance(account, test, &scoped.executions_during(history, test, first..run), |_, _| {});
        });
        account.forget(&sequel);
        seal(&account, CHECKPOINT_VERSION).map(|sealed| (test, ByteBuf::from(sealed)))
    };
    let has_failed = |&test: &TestId| earlier_attempts(history, test, run).iter().any(Attempt::failed);
    let failing: Vec<TestId> = history.test_ids().filter(has_failed).collect();
    let checkpoint = Checkpoint {
        backdrop: survey.backdrop_of(run, history, &scoped),
        digest: digest(history, &scoped, run),
        accounts: failing.into_par_iter().map(sealed_account).collect::<anyhow::Result<_>>()?,
    };
    seal(&checkpoint, CHECKPOINT_VERSION)
}

/// The branches and commits of this run and all later ones.
pub(super) fn sequel_from(history: &History, scoped: &ScopedRuns, first: RunId) -> Sequel {
    history.run_ids().skip(first.index()).map(|run| scoped.place(run)).collect()
}

fn earlier_attempts(history: &History, test: TestId, end: RunId) -> &[Attempt] {
    history.attempts_during(test, RunId::new(0)..end)
}

/// A hash of all that accounts are told about the runs before `end`. A stored batch never changes, so its key stands for
/// its passes and its dimensions.
pub(super) fn digest(history: &History, scoped: &ScopedRuns, end: RunId) -> u64 {
    const ABSENT: u32 = u32::MAX;
    let mut hasher = Xxh3::new();
    let mut add = |numbers: [u32; 4]| hasher.update(numbers.map(u32::to_le_bytes).as_flattened());
    for run in history.run_ids().take(end.index()) {
        let place = scoped.place(run);
        let window_start = scoped.start_of_window_ending_at(run).index() as u32;
        add([place.branch.0, place.line as u32, place.commit.map_or(ABSENT, |commit| commit.0), window_start]);
    }
    for batch in history.batches.iter().take_while(|batch| batch.run < end) {
        let is_in_scope = scoped.in_scope(batch.run, batch.variant);
        add([batch.key, batch.run.index() as u32, batch.variant.index() as u32, is_in_scope.into()]);
    }
    for test in history.test_ids() {
        let attempts = earlier_attempts(history, test, end);
        if attempts.is_empty() {
            continue;
        }
        let parents = history[test].go_parents().count() as u32;
        for key in history[test].keys() {
            add([test.index() as u32, key, parents, attempts.len() as u32]);
        }
        for attempt in attempts {
            let signature = attempt.failure.map_or(ABSENT, |failure| failure.signature.index() as u32);
            add([attempt.batch.index() as u32, attempt.try_number as u32, attempt.status as u32, signature]);
        }
    }
    hasher.digest()
}
