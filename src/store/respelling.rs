//! Makes the ids that format 1 stored aliases of the ids that the same tests get today.
//!
//! An old id is either spelled differently now, or was a part of a test, such as a hook or a subtest, that now counts
//! as that test itself.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::params;

use super::{Result, RunKey, Store, StoreError};
use crate::failure::mask_secrets;
use crate::ingest::{Format, family, respelled, whole_test};
use crate::model::Status;
use crate::model::text::split_ordinal;

/// Maps the keys of tests to ids.
type Ids = BTreeMap<u32, String>;
/// Maps the key of each test of one job to whether every try of it failed.
type JobTests = BTreeMap<u32, bool>;

impl Store {
    pub(super) fn follow_respelled_ids(&self) -> Result<()> {
        let tests = self.test_names()?;
        // These give a part the id of its whole test, and a respelled test its new id without an ordinal.
        let mut parts = Ids::new();
        let mut respellings = Ids::new();
        for (key, id) in &tests {
            if let Some(whole) = whole_test(id) {
                parts.insert(*key, whole);
            } else if respelled(id) != *id {
                respellings.insert(*key, family(id));
            }
        }
        let targets: BTreeSet<&str> = respellings.values().chain(parts.values()).map(String::as_str).collect();
        if targets.is_empty() {
            return Ok(());
        }
        let with_credentials: Ids = tests.iter().filter(|(_, id)| mask_secrets(id) != *id).cloned().collect();
        // A test that has one of the new ids already must not be joined with one that ran beside it.
        let mut new_ids: Ids = tests.into_iter().filter(|(_, id)| targets.contains(split_ordinal(id).0)).collect();
        let mut reported = BTreeSet::new();
        let mut contested = BTreeSet::new();
        // A table's ids are kept as given, so its jobs are left out.
        let sql = "SELECT DISTINCT run_id, run_attempt, variant FROM receipts WHERE format != ? ORDER BY 1, 2, 3";
        let jobs: Vec<(i64, u32, String)> =
            self.rows(sql, [Format::Table], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        for (run, run_attempt, variant) in jobs {
            let job = self.job_tests(RunKey(run), run_attempt, &variant)?;
            number_twins(&job, &respellings, &with_credentials, &mut new_ids);
            contested.extend(contested_ids(&job, &parts, &new_ids));
            reported.extend(job.into_keys().filter(|test| parts.contains_key(test)));
        }
        new_ids.retain(|key, _| respellings.contains_key(key));
        parts.retain(|key, whole| reported.contains(key) && !contested.contains(whole));
        new_ids.into_iter().chain(parts).try_for_each(|(old, id)| self.carry_over(old, &id))
    }

    fn job_tests(&self, run: RunKey, run_attempt: u32, variant: &str) -> Result<JobTests> {
        let mut tests = JobTests::new();
        for batch in self.job_batches(run, run_attempt, variant)? {
            let sql = "SELECT test_id, status FROM attempts WHERE batch_id = ?";
            let others: Vec<(u32, Status)> = self.rows(sql, [batch], |row| Ok((row.get(0)?, row.get(1)?)))?;
            for (test, status) in self.first_tries(batch)?.into_iter().chain(others) {
                *tests.entry(test).or_insert(true) &= status == Status::Fail;
            }
        }
        Ok(tests)
    }

    /// Makes the test `old` an alias of `new_id`. Either may be an alias already, and then what counts is the test that
    /// carries its history.
    fn carry_over(&self, old: u32, new_id: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO tests (name, file, runner, alias_of)
                   SELECT ?, file, runner, alias_of FROM tests WHERE id = ?";
        self.execute(sql, params![new_id, old])?;
        let old_carrier = self.value("SELECT coalesce(alias_of, id) FROM tests WHERE id = ?", [old])?;
        let old_carrier: u32 = old_carrier.ok_or(StoreError::Corrupt)?;
        let new_carrier = self.value("SELECT coalesce(alias_of, id) FROM tests WHERE name = ?", [new_id])?;
        let new_carrier: u32 = new_carrier.ok_or(StoreError::Corrupt)?;
        if old_carrier == old {
            self.take_alias_step(old, Some(new_carrier))
        } else {
            // A person has renamed the test, so it keeps the name that they chose.
            self.take_alias_step(new_carrier, Some(old_carrier))
        }
    }
}

/// Gives each changed test of one job its new id. Tests that ran side by side get ordinals, as a reader gives them:
/// in the order in which they came, or in alphabetical order if it is their credentials that differ.
fn number_twins(job: &JobTests, respellings: &Ids, with_credentials: &Ids, new_ids: &mut Ids) {
    let mut taken: BTreeSet<String> = job.keys().filter_map(|test| new_ids.get(test)).cloned().collect();
    let mut claims: BTreeMap<&str, usize> = BTreeMap::new();
    let mut tests = Vec::from_iter(job.keys().filter(|test| respellings.contains_key(test)));
    tests.sort_by_key(|test| with_credentials.get(test));
    for test in tests {
        let Some(name) = respellings.get(test).filter(|_| !new_ids.contains_key(test)) else { continue };
        let claims = claims.entry(name).or_default();
        loop {
            *claims += 1;
            let id = if *claims == 1 { name.clone() } else { format!("{name} #{claims}") };
            if taken.insert(id.clone()) {
                new_ids.insert(*test, id);
                break;
            }
        }
    }
}

/// The tests that ran beside a hook or subtest of their own, unless all of those failed.
/// Joining them would turn the one's pass into the other's retry.
fn contested_ids(job: &JobTests, parts: &Ids, new_ids: &Ids) -> Vec<String> {
    let mut failures: BTreeMap<&String, Vec<bool>> = BTreeMap::new();
    for (test, has_failed) in job {
        if let Some(whole) = parts.get(test).or_else(|| new_ids.get(test)) {
            failures.entry(whole).or_default().push(*has_failed);
        }
    }
    failures.retain(|_, failed| failed.len() > 1 && failed.contains(&false));
    failures.into_keys().cloned().collect()
}
