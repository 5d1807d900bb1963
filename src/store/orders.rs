//! The order in which tests ran.
//!
//! An order is a list of varints. Each span of consecutive keys is its length, and then how far it starts from the
//! end of the span before, zigzag-encoded. A length of zero ends a lane. So a suite that runs in the order in which
//! it was first stored takes a few bytes, and a shuffled one about three for each test.

use rusqlite::params;
use rusqlite::types::ValueRef;
use xxhash_rust::xxh3::xxh3_64;

use super::load::{ByKey, tests_by_key};
use super::spans::{push_varint, varints};
use super::{Place, Result, Store, StoreError, Writer};
use crate::ingest::Entry;
use crate::model::{History, Lane, RunId, Sequence, TestId, VariantId};

impl Writer<'_> {
    /// Each report's entries are in the order in which their lanes ran them.
    pub fn save_order<'e>(&mut self, place: &Place, reports: impl Iterator<Item = &'e [Entry]>) -> Result<()> {
        let mut order = Vec::new();
        for entries in reports {
            let lanes = self.keys_by_lane(entries)?.into_iter();
            order.extend(lanes.map(|(lane, keys)| (lane.cloned().unwrap_or_default(), keys)));
        }
        self.store.insert_order(place, &order)
    }

    fn keys_by_lane<'e>(&mut self, entries: &'e [Entry]) -> Result<indexmap::IndexMap<Option<&'e Lane>, Vec<u32>>> {
        let mut by_lane = indexmap::IndexMap::<_, Vec<u32>>::new();
        for stretch in entries.chunk_by(|a, b| a.details().lane == b.details().lane) {
            let keys = by_lane.entry(stretch[0].details().lane.as_deref()).or_default();
            keys.reserve(stretch.len());
            for entry in stretch.iter().filter(|entry| entry.is_first_try()) {
                keys.push(self.test_key(entry.test)?);
            }
        }
        by_lane.retain(|_, keys| !keys.is_empty());
        Ok(by_lane)
    }
}

/// Reads the orders of a history's jobs.
pub struct OrderReader<'a> {
    store: &'a Store,
    history: &'a History,
    tests: ByKey<TestId>,
}

impl Store {
    pub(super) fn insert_order(&self, place: &Place, order: &[(Lane, Vec<u32>)]) -> Result<()> {
        if order.is_empty() {
            return Ok(());
        }
        let mut encoded = Vec::new();
        order.iter().for_each(|(_, keys)| encode_lane(keys, &mut encoded));
        let hash = xxh3_64(&encoded) as i64;
        let key = match self.value("SELECT id FROM orders WHERE hash = ?", [hash])? {
            Some(id) => id,
            None => self.insert("INSERT INTO orders (hash, tests) VALUES (?, ?)", params![hash, encoded])?,
        };
        let lanes = Vec::from_iter(order.iter().map(|(lane, _)| lane));
        let has_names = lanes.iter().any(|&lane| *lane != Lane::default());
        let lanes = has_names.then(|| serde_json::json!(lanes).to_string());
        let sql = "INSERT OR IGNORE INTO job_orders (run_id, variant, run_attempt, delivery_id, order_id, lanes)
                   VALUES (?, ?, ?, ?, ?, ?)";
        self.execute(sql, params![place.run.0, place.variant, place.run_attempt, place.delivery, key, lanes]).map(drop)
    }

    pub fn order_reader<'a>(&'a self, history: &'a History) -> OrderReader<'a> {
        OrderReader { store: self, history, tests: tests_by_key(history) }
    }
}

impl OrderReader<'_> {
    /// The lanes of one variant of one run, by run attempt. A table of attempts and a pruned run have none.
    pub fn read(&self, run: RunId, variant: VariantId) -> Result<Vec<Sequence>> {
        let sql = "SELECT run_attempt, lanes, tests FROM job_orders JOIN orders ON orders.id = order_id
                   WHERE run_id = (SELECT id FROM runs WHERE name = ?) AND variant = ? ORDER BY run_attempt";
        let mut sequences = Vec::new();
        self.store.each_row(sql, [&self.history[run].run_id, &self.history[variant]], |row| {
            let run_attempt = row.get(0)?;
            let lanes = decode(row.get_ref(1)?, row.get_ref(2)?, |key| self.tests.require(key))?;
            sequences.extend(lanes.into_iter().map(|(lane, tests)| Sequence { run_attempt, lane, tests }));
            Ok(())
        })?;
        Ok(sequences)
    }
}

/// Each lane with its tests, from `job_orders.lanes` and `orders.tests`.
pub(super) fn decode<T>(
    names: ValueRef,
    encoded: ValueRef,
    mut test: impl FnMut(u32) -> Result<T>,
) -> Result<Vec<(Lane, Vec<T>)>> {
    let names = names.as_str_or_null()?.unwrap_or("[]");
    let mut names = serde_json::from_str::<Vec<Lane>>(names).map_err(|_| StoreError::Corrupt)?.into_iter();
    let mut lanes = Vec::new();
    let mut tests = Vec::new();
    let mut end = 0_u32;
    let mut numbers = varints(encoded.as_blob()?);
    while let Some(length) = numbers.next() {
        if length == 0 {
            // No empty lane is ever stored.
            if tests.is_empty() {
                return Err(StoreError::Corrupt);
            }
            lanes.push((names.next().unwrap_or_default(), std::mem::take(&mut tests)));
            end = 0;
            continue;
        }
        let start = end.wrapping_add_signed(from_zigzag(numbers.next().ok_or(StoreError::Corrupt)?));
        end = start.saturating_add(length);
        for key in start..end {
            tests.push(test(key)?);
        }
    }
    Ok(lanes)
}

fn encode_lane(keys: &[u32], encoded: &mut Vec<u8>) {
    let mut end = 0_u32;
    for span in keys.chunk_by(|a, b| a + 1 == *b) {
        let length = span.len() as u32;
        push_varint(encoded, length);
        push_varint(encoded, to_zigzag(span[0].wrapping_sub(end) as i32));
        end = span[0] + length;
    }
    push_varint(encoded, 0);
}

/// Makes a small number of either sign a small unsigned one.
fn to_zigzag(number: i32) -> u32 {
    ((number << 1) ^ (number >> 31)) as u32
}

fn from_zigzag(number: u32) -> i32 {
    (number >> 1) as i32 ^ -((number & 1) as i32)
}
