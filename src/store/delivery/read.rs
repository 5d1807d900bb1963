//! Reads deliveries as they were made. The store may be another's file, so nothing in it is taken on trust.

use std::io::{BufReader, Read};

use flate2::bufread::DeflateDecoder;
use indexmap::IndexSet;
use rusqlite::params;

use super::{Delivery, FailureText, OutputRow, OwnValues, Part, Report, Try};
use crate::model::{Lane, Millis};
use crate::store::{Flaw, Result, RunKey, Store, StoreError, orders, own_values};

/// A run is held in memory while it is merged. Each attempt counts, and so does each place in an order.
const MOST_ENTRIES: usize = 20_000_000;
/// A delivery that is shown with changes keeps its original as compressed JSON, which may inflate to this many bytes.
const LONGEST_ORIGINAL: u64 = 256 << 20;

/// How many more entries the run may have.
struct Allowance(usize);

impl Allowance {
    fn take(&mut self, entries: usize) -> Result<()> {
        self.0 = self.0.checked_sub(entries).ok_or(Flaw::Oversized("a run has over 20 million entries"))?;
        Ok(())
    }
}

impl Store {
    /// The run's deliveries whose keys are `wanted`, with those keys.
    pub(in crate::store) fn deliveries(
        &self,
        run: RunKey,
        wanted: impl Fn(i64) -> bool,
    ) -> Result<Vec<(i64, Delivery)>> {
        let keys = self.rows("SELECT id FROM deliveries WHERE run_id = ?", [run.0], |row| row.get(0))?;
        let mut allowance = Allowance(MOST_ENTRIES);
        keys.into_iter()
            .filter(|&key| wanted(key))
            .map(|key| Ok((key, self.delivery(run, key, &mut allowance)?)))
            .collect()
    }

    fn delivery(&self, run: RunKey, key: i64, allowance: &mut Allowance) -> Result<Delivery> {
        let sql = "SELECT run_attempt, variant, pruned, original FROM deliveries WHERE id = ?";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get::<_, Option<Vec<u8>>>(3)?));
        let (run_attempt, variant, is_pruned, original) =
            self.rows(sql, [key], read)?.pop().ok_or(StoreError::Corrupt)?;
        if let Some(deflated) = original {
            let json = BufReader::new(DeflateDecoder::new(&deflated[..]).take(LONGEST_ORIGINAL));
            let delivery: Delivery = serde_json::from_reader(json).map_err(|_| StoreError::Corrupt)?;
            allowance.take(delivery.attempts() + delivery.order.iter().map(|(_, tests)| tests.len()).sum::<usize>())?;
            return Ok(delivery);
        }
        let mut delivery = Delivery {
            run_attempt,
            variant,
            is_pruned,
            reports: self.delivered_reports(run, key)?,
            parts: Vec::new(),
            failures: Vec::new(),
            outputs: Vec::new(),
            own_values: Vec::new(),
            order: self.delivered_order(run, key, allowance)?,
        };
        let sql = "SELECT id FROM batches WHERE run_id = ? AND delivery_id = ?";
        let mut failures = IndexSet::new();
        for batch in self.rows(sql, [run.0, key], |row| row.get(0))? {
            let part = self.part(batch, is_pruned, &mut failures)?;
            allowance.take(part.tries.len())?;
            delivery.parts.push(part);
            let sql = "SELECT test_id, try, deflated FROM outputs WHERE batch_id = ?";
            delivery.outputs.extend(self.rows(sql, [batch], |row| {
                Ok(OutputRow { test: row.get(0)?, number: row.get(1)?, deflated: row.get(2)? })
            })?);
            delivery.own_values.extend(self.delivered_values(batch)?);
        }
        delivery.failures = failures.into_iter().map(|failure| self.failure_text(failure)).collect::<Result<_>>()?;
        Ok(delivery)
    }

    fn delivered_reports(&self, run: RunKey, delivery: i64) -> Result<Vec<Report>> {
        let sql = "SELECT fingerprint, format, first_at, last_at, rules FROM receipts
                   WHERE run_id = ? AND delivery_id = ?";
        self.rows(sql, [run.0, delivery], |row| {
            let span = Option::zip(row.get(2)?, row.get(3)?);
            Ok(Report { fingerprint: row.get(0)?, format: row.get(1)?, span, rules: row.get(4)? })
        })
    }

    fn delivered_values(&self, batch: u32) -> Result<Vec<OwnValues>> {
        let mut all = Vec::new();
        self.each_row("SELECT test_id, try, json FROM own_values WHERE batch_id = ?", [batch], |row| {
            let values = own_values::parse(row.get_ref(2)?.as_str()?)?;
            all.push(OwnValues { test: row.get(0)?, number: row.get(1)?, values });
            Ok(())
        })?;
        Ok(all)
    }

    fn delivered_order(&self, run: RunKey, delivery: i64, allowance: &mut Allowance) -> Result<Vec<(Lane, Vec<u32>)>> {
        let sql = "SELECT lanes, tests FROM job_orders JOIN orders ON orders.id = order_id
                   WHERE run_id = ? AND delivery_id = ?";
        let mut order = Vec::new();
        self.each_row(sql, params![run.0, delivery], |row| {
            order.extend(orders::decode(row.get_ref(0)?, row.get_ref(1)?, |key| allowance.take(1).map(|()| key))?);
            Ok(())
        })?;
        Ok(order)
    }

    /// Reads one batch. The key of each failure that it refers to is added to `failures`.
    fn part(&self, batch: u32, is_pruned: bool, failures: &mut IndexSet<i64>) -> Result<Part> {
        let sql = "SELECT json, attempts, duration_ms FROM batches
                   JOIN dimension_sets ON dimension_sets.id = dimension_set_id WHERE batches.id = ?";
        let read = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, row.get::<_, usize>(1)?, row.get(2)?));
        let (json, attempts, duration_ms) = self.rows(sql, [batch], read)?.pop().ok_or(StoreError::Corrupt)?;

        let sql = "SELECT test_id, try, status, duration_ms, failure_id FROM attempts WHERE batch_id = ?";
        let mut tries = self.rows(sql, [batch], |row| {
            let failure = row.get::<_, Option<i64>>(4)?.map(|key| failures.insert_full(key).0 as u32);
            Ok(Try { test: row.get(0)?, number: row.get(1)?, status: row.get(2)?, duration: row.get(3)?, failure })
        })?;
        let mut add = |test, status, duration| tries.push(Try { test, number: 1, status, duration, failure: None });
        if is_pruned {
            self.first_tries(batch)?.into_iter().for_each(|(test, status)| add(test, status, None));
        } else {
            self.each_first_try(batch..batch.saturating_add(1), 0..u32::MAX, |_, stored| {
                add(stored.test, stored.status, stored.duration.map(Millis::get));
            })?;
        }
        if tries.len() != attempts {
            return Err(StoreError::Corrupt);
        }
        // A history that meets the tests in this order gives them neighbouring keys too, which keeps it small.
        tries.sort_by_key(|tried| (tried.test, tried.number));
        let dimensions = serde_json::from_str(&json).map_err(|_| StoreError::Corrupt)?;
        Ok(Part { dimensions, duration_ms, tries })
    }

    pub(in crate::store) fn failure_text(&self, failure: i64) -> Result<FailureText> {
        // The row that a signature's pruned failures share has that signature's key in place of a hash.
        let sql = "SELECT hash = signature_id, error_type, message, trace, key, title, cause
                   FROM failures JOIN signatures ON signatures.id = signature_id WHERE failures.id = ?";
        let read = |row: &rusqlite::Row| {
            Ok(match row.get(0)? {
                false => FailureText::Whole { kind: row.get(1)?, message: row.get(2)?, trace: row.get(3)? },
                true => FailureText::Bare { key: row.get(4)?, title: row.get(5)?, cause: row.get(6)? },
            })
        };
        self.rows(sql, [failure], read)?.pop().ok_or(StoreError::Corrupt)
    }
}
