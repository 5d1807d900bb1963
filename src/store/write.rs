//! Appends runs and their attempts.

use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::params;

use super::identity::RunUid;
use super::spans::{self, Timing};
use super::{Result, Store, StoreError};
use crate::failure::Failure;
use crate::ingest::{Catalog, Entry, Fingerprint, Receipt, ShownRunner, TestKey, hash_texts};
use crate::model::{Dimensions, Millis, Run, Runner, Status, Timestamp};

/// No test has this key, because the store's keys start at 1.
const NOT_LOOKED_UP: u32 = 0;

/// A run's key in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RunKey(pub(super) i64);

/// A delivery, and the job that it goes to.
pub struct Place<'a> {
    pub(super) delivery: i64,
    pub(super) run: RunKey,
    pub(super) run_attempt: u32,
    pub(super) variant: &'a str,
}

/// The store's key for each key of a [`Catalog`], or [`NOT_LOOKED_UP`].
/// It holds only while every transaction that added to it commits.
#[derive(Default)]
pub struct TestKeys(Vec<u32>);

/// Writes what an ingest has read. It must be used inside [`Store::transact`].
pub struct Writer<'a> {
    pub store: &'a Store,
    pub catalog: &'a Catalog,
    pub tests: &'a mut TestKeys,
}

impl Writer<'_> {
    /// Adds the run, or fills in what was unknown about it.
    pub fn save_run(&self, run: &Run, content: Option<Fingerprint>, now: Timestamp) -> Result<RunKey> {
        let sql =
            "INSERT INTO runs (name, commit_sha, branch, started_at, url, head_sha, experiment, content, ingested_at,
                       generation, arrival)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT coalesce(max(id), 0) + 1 FROM runs))
                   ON CONFLICT (name) DO UPDATE SET
                       commit_sha = coalesce(max(commit_sha, excluded.commit_sha), commit_sha, excluded.commit_sha),
                       branch = coalesce(branch, excluded.branch),
                       started_at = coalesce(min(started_at, excluded.started_at), started_at, excluded.started_at),
                       url = coalesce(url, excluded.url),
                       head_sha = coalesce(head_sha, excluded.head_sha)
                   RETURNING id";
        let Run { run_id, commit_sha, branch, started_at, url, head_sha, experiment } = run;
        let uid = content.map_or_else(|| RunUid::Named(run_id.clone()), |content| RunUid::Inferred(content.0 as i64));
        let generation = self.store.next_generation(&uid)?;
        let values =
            params![run_id, commit_sha, branch, started_at, url, head_sha, experiment, content, now, generation];
        self.store.value(sql, values)?.map(RunKey).ok_or(StoreError::Corrupt)
    }

    pub fn receive(&self, place: &Place, receipt: &Receipt) -> Result<()> {
        self.store.insert_receipt(place, receipt, Receipt::RULES_VERSION)
    }

    pub fn append<'e>(&mut self, place: &Place, reports: impl Iterator<Item = &'e [Entry]>) -> Result<()> {
        let mut batches: Vec<(&Option<Arc<Dimensions>>, Batch)> = Vec::new();
        let mut by_dimensions = HashMap::default();
        for alike in
            reports.flat_map(|entries| entries.chunk_by(|a, b| a.details().dimensions == b.details().dimensions))
        {
            let dimensions = &alike[0].details().dimensions;
            let index = *by_dimensions.entry(dimensions).or_insert_with(|| {
                batches.push((dimensions, Batch::default()));
                batches.len() - 1
            });
            let (_, batch) = &mut batches[index];
            batch.first_tries.passed.reserve(alike.len());
            for entry in alike {
                batch.add(self.test_key(entry.test)?, entry);
            }
        }
        batches.into_iter().try_for_each(|(dimensions, batch)| self.save_batch(place, dimensions, batch))
    }

    fn save_batch(&self, place: &Place, dimensions: &Option<Arc<Dimensions>>, batch: Batch) -> Result<()> {
        let Batch { mut first_tries, others, with_texts, duration_ms } = batch;
        let spool = &self.catalog.spool;
        first_tries.passed.sort_unstable();
        first_tries.skipped.sort_unstable();
        let attempts = first_tries.passed.len() + first_tries.skipped.len() + others.len();
        let dimensions = dimensions.clone().unwrap_or_default();
        let id = self.store.insert_batch(place, &dimensions, first_tries, attempts, duration_ms)?;
        for (test, entry) in others {
            let failure = match &entry.details().failure {
                Some(spooled) => Some(self.store.failure_key(&spool.failure(spooled).map_err(unreadable)?)?),
                None => None,
            };
            self.store.insert_attempt(id, test, entry.try_number(), entry.status(), entry.duration, failure)?;
        }
        for (test, entry) in with_texts {
            if let Some(spooled) = &entry.details().output {
                let deflated = spool.bytes(spooled).map_err(unreadable)?;
                self.store.save_output(id, test, entry.try_number(), entry.status(), &deflated)?;
            }
            if let Some(spooled) = &entry.details().own_values {
                let json = spool.text(spooled).map_err(unreadable)?;
                self.store.insert_own_values(id, test, entry.try_number(), &json)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn test_key(&mut self, test: TestKey) -> Result<u32> {
        match self.tests.0.get(test.index()) {
            Some(&key) if key != NOT_LOOKED_UP => Ok(key),
            _ => self.look_up_test(test),
        }
    }

    fn look_up_test(&mut self, test: TestKey) -> Result<u32> {
        let listing = self.catalog.listing(test);
        let shown = match listing.runner {
            ShownRunner::Known(runner) => Some(runner),
            ShownRunner::Another | ShownRunner::Nothing => None,
        };
        let is_shown = listing.runner != ShownRunner::Nothing;
        let sql = "SELECT id, file, runner FROM tests WHERE name = ?";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?, row.get(2)?));
        let stored: Option<(u32, Option<String>, Option<Runner>)> = self.store.rows(sql, [&listing.id], read)?.pop();
        let key = match stored {
            Some((key, stored_file, stored_runner)) => {
                let file = listing.file.as_deref().or(stored_file.as_deref());
                let runner = if is_shown { shown } else { stored_runner };
                if file != stored_file.as_deref() || runner != stored_runner {
                    let sql = "UPDATE tests SET file = ?, runner = ?, revision = revision + 1 WHERE id = ?";
                    self.store.execute(sql, params![file, runner, key])?;
                }
                key
            }
            None => {
                let runner = if is_shown { shown } else { Runner::suggested_by(&listing.id) };
                let sql = "INSERT INTO tests (name, file, runner) VALUES (?, ?, ?)";
                self.store.insert(sql, params![listing.id, listing.file, runner])? as u32
            }
        };
        let keys = &mut self.tests.0;
        keys.resize(keys.len().max(test.index() + 1), NOT_LOOKED_UP);
        keys[test.index()] = key;
        Ok(key)
    }
}

impl Store {
    pub fn begin_delivery<'a>(&self, run: RunKey, run_attempt: u32, variant: &'a str) -> Result<Place<'a>> {
        let sql = "INSERT INTO deliveries (run_id, run_attempt, variant) VALUES (?, ?, ?)";
        Ok(Place { delivery: self.insert(sql, params![run.0, run_attempt, variant])?, run, run_attempt, variant })
    }

    pub(super) fn insert_receipt(&self, place: &Place, receipt: &Receipt, rules: u32) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO receipts
                       (delivery_id, run_id, run_attempt, variant, fingerprint, format, first_at, last_at, rules)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let Place { delivery, run, run_attempt, variant } = place;
        let (first, last) = receipt.span.unzip();
        let values =
            params![delivery, run.0, run_attempt, variant, receipt.fingerprint, receipt.format, first, last, rules];
        self.execute(sql, values).map(drop)
    }

    pub(super) fn insert_batch(
        &self,
        place: &Place,
        dimensions: &Dimensions,
        first_tries: FirstTries,
        attempts: usize,
        duration_ms: i64,
    ) -> Result<i64> {
        let json = serde_json::json!(dimensions).to_string();
        let dimension_set = match self.value("SELECT id FROM dimension_sets WHERE json = ?", [&json])? {
            Some(id) => id,
            None => self.insert("INSERT INTO dimension_sets (json) VALUES (?)", [&json])?,
        };
        let sql = "INSERT INTO batches
                       (delivery_id, run_id, run_attempt, variant, dimension_set_id, attempts, duration_ms, passed, skipped)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let Place { delivery, run, run_attempt, variant } = place;
        let passed = spans::encode_tests(&first_tries.passed);
        let skipped = spans::encode_tests(&first_tries.skipped);
        let values =
            params![delivery, run.0, run_attempt, variant, dimension_set, attempts, duration_ms, passed, skipped];
        let id = self.insert(sql, values)?;
        for (status, timings) in [(Status::Pass, first_tries.passed), (Status::Skip, first_tries.skipped)] {
            if !timings.is_empty() {
                let sql = "INSERT INTO blocks (batch_id, status, durations) VALUES (?, ?, ?)";
                self.execute(sql, params![id, status, spans::encode_durations(&timings)])?;
            }
        }
        Ok(id)
    }

    pub(super) fn insert_attempt(
        &self,
        batch: i64,
        test: u32,
        try_number: i32,
        status: Status,
        duration: Option<Millis>,
        failure: Option<i64>,
    ) -> Result<()> {
        let sql =
            "INSERT INTO attempts (batch_id, test_id, try, status, duration_ms, failure_id) VALUES (?, ?, ?, ?, ?, ?)";
        self.execute(sql, params![batch, test, try_number, status, duration, failure]).map(drop)
    }

    pub(super) fn failure_with_hash(&self, hash: i64) -> Result<Option<i64>> {
        self.value("SELECT id FROM failures WHERE hash = ?", [hash])
    }

    pub(super) fn failure_key(&self, failure: &Failure) -> Result<i64> {
        let Failure { kind, message, trace, .. } = failure;
        let hash = hash_texts([kind, message, trace]) as i64;
        if let Some(key) = self.failure_with_hash(hash)? {
            return Ok(key);
        }
        let signature = self.signature_key(failure)?;
        let sql = "INSERT INTO failures (hash, signature_id, error_type, message, trace) VALUES (?, ?, ?, ?, ?)";
        self.insert(sql, params![hash, signature, kind, message, trace])
    }
}

fn unreadable(error: std::io::Error) -> StoreError {
    StoreError::Other(format!("a temporary file cannot be read: {error}"))
}

/// A batch's first tries that passed or were skipped, each in the order of their tests' keys.
#[derive(Default)]
pub(super) struct FirstTries {
    pub passed: Vec<Timing>,
    pub skipped: Vec<Timing>,
}

#[derive(Default)]
struct Batch<'a> {
    first_tries: FirstTries,
    /// Failures and later tries, which get a row each.
    others: Vec<(u32, &'a Entry)>,
    /// The attempts that have output or values of their own.
    with_texts: Vec<(u32, &'a Entry)>,
    duration_ms: i64,
}

impl<'a> Batch<'a> {
    #[inline]
    fn add(&mut self, test: u32, entry: &'a Entry) {
        self.duration_ms += entry.duration.map_or(0, |ms| i64::from(ms.get()));
        if entry.details().output.is_some() || entry.details().own_values.is_some() {
            self.with_texts.push((test, entry));
        }
        match (entry.status(), entry.try_number()) {
            (Status::Pass, 1) => self.first_tries.passed.push((test, entry.duration)),
            (Status::Skip, 1) => self.first_tries.skipped.push((test, entry.duration)),
            _ => self.others.push((test, entry)),
        }
    }
}
