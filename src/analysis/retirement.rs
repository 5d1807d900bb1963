//! Variants that have stopped running a test.

use super::account::{Account, TELLING_RUNS};
use super::ledger::Ledger;
use crate::model::{Period, RunId, Timestamp, VariantId};

/// Long enough for a weekly job to have missed two turns.
const LEAST_SILENCE: Period = Period::days(15);
/// A variant that runs less often is given this many of its longest pauses.
const PAUSES: i64 = 2;

impl Ledger<'_> {
    /// Whether the test is broken, or has regressed, in a variant that still runs it.
    pub(super) fn fails_always(&self, account: &Account) -> bool {
        let mut variants = account.variants().map(|(variant, _)| variant);
        variants.any(|variant| account.fails_always_in(variant) && self.retired_after(account, variant).is_none())
    }

    /// The test's last run in a variant that has been silent for too long, while the test went on passing on the
    /// default branch in others. Runs with no date retire nothing.
    pub(super) fn retired_after(&self, account: &Account, variant: VariantId) -> Option<RunId> {
        let last_run = account.record(variant).last_run?;
        let newest_pass = account.variants().filter_map(|(_, record)| record.last_good).max()?;
        let silence = self.history[newest_pass].started_at? - self.history[last_run].started_at?;
        if silence <= LEAST_SILENCE {
            return None;
        }

        // A job that runs daily may take in its slow tests only once a month.
        let failures = account.record(variant).latest_failures.iter().copied();
        let jobs = self.scoped.default_runs(variant).iter().copied().filter(|&run| run <= last_run);
        let pause = self.longest_pause(failures).max(self.longest_pause(jobs));
        (silence > Period(pause.0 * PAUSES)).then_some(last_run)
    }

    fn longest_pause(&self, runs: impl Iterator<Item = RunId>) -> Period {
        let mut starts: Vec<Timestamp> = runs.filter_map(|run| self.history[run].started_at).collect();
        starts.sort_unstable();
        let newest = &starts[starts.len().saturating_sub(TELLING_RUNS)..];
        newest.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(Period(0))
    }
}
