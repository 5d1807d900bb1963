//! Reads the rows of `batches` and `attempts`, which are nearly all that a history needs.
//!
//! They are seldom changed once written, so whoever keeps them need only read the new ones next time.

use std::borrow::Borrow;
use std::hash::Hash;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::casts::fill_cast;
use super::{Result, Store, StoreError};
use crate::model::{Cast, Status};

/// The rows that have been read from one store. They refer to everything by its key there.
#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    /// How many rows had been changed or deleted when these were read.
    #[serde(skip)]
    rewrites: i64,
    /// Both lists are in the order of the batches' keys.
    pub(super) batches: Vec<BatchRow>,
    pub(super) attempts: Vec<AttemptRow>,
    pub(super) variants: IndexSet<String, RandomState>,
    pub(super) casts: IndexSet<Cast, RandomState>,
    /// The different values of `batches.skipped`.
    pub(super) skip_lists: IndexSet<Vec<u8>, RandomState>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct BatchRow {
    pub key: u32,
    pub run: u32,
    pub run_attempt: u32,
    pub dimension_set: u32,
    pub attempts: u32,
    pub duration_ms: u64,
    /// These three are positions in the lists of [`Results`].
    pub variant: u32,
    pub cast: u32,
    pub skip_list: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct AttemptRow {
    pub batch: u32,
    pub test: u32,
    pub try_number: i32,
    #[serde(with = "NumberedStatus")]
    pub status: Status,
    pub duration_ms: Option<u32>,
    /// The keys of its failure and of that failure's signature.
    pub failure: Option<(u32, u32)>,
    /// Whether the batch's cast has the test for this attempt, and not for a pass.
    pub is_in_cast: bool,
}

/// A pack has a number for each status, where everything else has a word.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Status")]
enum NumberedStatus {
    Pass,
    Fail,
    Skip,
}

impl Results {
    /// The key of the newest batch, or zero if there is none.
    pub(super) fn last_batch(&self) -> u32 {
        self.batches.last().map_or(0, |batch| batch.key)
    }

    /// Adds rows that come after all of these.
    pub(super) fn extend(&mut self, later: Self) {
        if self.batches.is_empty() {
            *self = Self { rewrites: self.rewrites, ..later };
            return;
        }
        let variants = positions_in(&mut self.variants, later.variants);
        let casts = positions_in(&mut self.casts, later.casts);
        let skip_lists = positions_in(&mut self.skip_lists, later.skip_lists);
        self.batches.extend(later.batches.into_iter().map(|row| BatchRow {
            variant: variants[row.variant as usize],
            cast: casts[row.cast as usize],
            skip_list: skip_lists[row.skip_list as usize],
            ..row
        }));
        self.attempts.extend(later.attempts);
    }
}

impl Store {
    /// Adds what has been stored since `results` were read. If any older row has changed, it reads them all again.
    ///
    /// Unpacking needs no connection, so the store answers the queries of `meanwhile` at the same time.
    pub(super) fn catch_up<T>(&self, results: &mut Results, meanwhile: impl FnOnce() -> Result<T>) -> Result<T> {
        let rewrites = self.value("SELECT count FROM rewrites", [])?.ok_or(StoreError::Corrupt)?;
        let mut packs = Vec::new();
        if results.rewrites != rewrites || results.batches.is_empty() {
            *results = Results { rewrites, ..Results::default() };
            packs = self.packs()?;
        }
        let answer = rayon::in_place_scope(|scope| {
            if !packs.is_empty() {
                scope.spawn(|_| results.unpack(packs));
            }
            meanwhile()
        })?;
        // A batch is stored together with its attempts, and its key is higher than any before it.
        results.extend(self.results_after(results.last_batch())?);
        Ok(answer)
    }

    /// Reads the batches whose keys are higher than this one, with their attempts.
    pub(super) fn results_after(&self, last_batch: u32) -> Result<Results> {
        let mut results = Results { attempts: self.attempts_after(last_batch)?, ..Results::default() };
        let Results { batches, attempts, variants, casts, skip_lists, .. } = &mut results;
        let mut attempts_by_batch = attempts.chunk_by_mut(|a, b| a.batch == b.batch).peekable();
        let mut cast = Vec::new();
        let sql = "SELECT id, run_id, run_attempt, dimension_set_id, attempts, duration_ms, variant, passed, skipped
                   FROM batches WHERE id > ? ORDER BY id";
        self.each_row(sql, [last_batch], |row| {
            let key: u32 = row.get(0)?;
            let attempts = attempts_by_batch.next_if(|attempts| attempts[0].batch == key).unwrap_or_default();
            fill_cast(&mut cast, row.get_ref(7)?.as_blob()?, attempts)?;
            batches.push(BatchRow {
                key,
                run: row.get(1)?,
                run_attempt: row.get(2)?,
                dimension_set: row.get(3)?,
                attempts: row.get(4)?,
                duration_ms: row.get(5)?,
                variant: position_in(variants, row.get_ref(6)?.as_str()?),
                cast: position_in(casts, cast.as_slice()),
                skip_list: position_in(skip_lists, row.get_ref(8)?.as_blob()?),
            });
            Ok(())
        })?;
        Ok(results)
    }

    fn attempts_after(&self, last_batch: u32) -> Result<Vec<AttemptRow>> {
        let sql = "SELECT batch_id, test_id, try, status, duration_ms, failure_id, signature_id
                   FROM attempts LEFT JOIN failures ON failures.id = failure_id
                   WHERE batch_id > ? ORDER BY batch_id, test_id";
        let mut attempts = Vec::new();
        self.each_row(sql, [last_batch], |row| {
            let failure = match (row.get(5)?, row.get(6)?) {
                (Some(failure), Some(signature)) => Some((failure, signature)),
                (Some(_), None) => return Err(StoreError::Corrupt),
                (None, _) => None,
            };
            attempts.push(AttemptRow {
                batch: row.get(0)?,
                test: row.get(1)?,
                try_number: row.get(2)?,
                status: row.get(3)?,
                duration_ms: row.get(4)?,
                failure,
                is_in_cast: false,
            });
            Ok(())
        })?;
        Ok(attempts)
    }
}

/// Returns the position of each value in `known`, which gains those that are new.
fn positions_in<T: Hash + Eq>(known: &mut IndexSet<T, RandomState>, values: IndexSet<T, RandomState>) -> Vec<u32> {
    values.into_iter().map(|value| known.insert_full(value).0 as u32).collect()
}

/// Returns the position of the value in `known`, and copies it only if it is new.
fn position_in<Value, Owned>(known: &mut IndexSet<Owned, RandomState>, value: &Value) -> u32
where
    Value: Hash + Eq + ?Sized,
    Owned: Hash + Eq + Borrow<Value> + for<'a> From<&'a Value>,
{
    known.get_index_of(value).unwrap_or_else(|| known.insert_full(value.into()).0) as u32
}
