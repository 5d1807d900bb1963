//! Stores a run's deliveries. Each is written under the variant and the tries that its place among the others gives it.

use std::borrow::Cow;
use std::io::Read;

use flate2::Compression;
use flate2::bufread::DeflateEncoder;
use foldhash::HashMap;
use rusqlite::params;

use super::{Delivery, FailureText, IdHashes, Part, placing};
use crate::failure::{Failure, Signature};
use crate::ingest::{Fingerprint, Receipt, hash_texts};
use crate::model::{Millis, Status, Timestamp};
use crate::store::write::FirstTries;
use crate::store::{Place, Result, RunKey, Store, StoreError};

/// One of a run's deliveries.
pub struct Held {
    /// This is `None` until the delivery has been stored.
    pub key: Option<i64>,
    pub identity: u64,
    pub delivery: Delivery,
}

impl Store {
    pub(in crate::store) fn held_deliveries(&self, run: RunKey, hashes: &mut IdHashes) -> Result<Vec<Held>> {
        let hold = |(key, delivery): (i64, Delivery)| {
            Ok(Held { key: Some(key), identity: delivery.identity(hashes, self)?, delivery })
        };
        self.deliveries(run, |_| true)?.into_iter().map(hold).collect()
    }

    /// Reports that are added to a run in which a merge has met repeats or rivals may change where those belong.
    pub fn place_again(&self, run: RunKey) -> Result<()> {
        if self.has_originals(run)? {
            self.save_deliveries(run, &self.held_deliveries(run, &mut IdHashes::default())?, true)?;
        }
        Ok(())
    }

    fn has_originals(&self, run: RunKey) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM deliveries WHERE run_id = ? AND original NOTNULL", [run.0])?.is_some())
    }

    /// `held` is all that the run is to have. Those with keys are written anew if they move, or if `is_stale`.
    pub(in crate::store) fn save_deliveries(&self, run: RunKey, held: &[Held], is_stale: bool) -> Result<()> {
        let placed = placing::place(held, &self.rereadings(held)?);
        let any_moves = placed.iter().any(|(_, shown)| matches!(shown, Cow::Owned(_)));
        let writes_all = is_stale || any_moves || self.has_originals(run)?;
        if writes_all {
            for table in ["batches", "receipts", "job_orders"] {
                self.execute(&format!("DELETE FROM {table} WHERE run_id = ?"), [run.0])?;
            }
        }
        for (position, shown) in placed.iter().filter(|(position, _)| writes_all || held[*position].key.is_none()) {
            let Held { key, delivery, .. } = &held[*position];
            let key = match key {
                Some(key) => *key,
                None => self.begin_delivery(run, delivery.run_attempt, &delivery.variant)?.delivery,
            };
            let original = matches!(shown, Cow::Owned(_)).then(|| deflate(delivery)).transpose()?;
            let sql = "UPDATE deliveries SET pruned = ?, original = ? WHERE id = ?";
            self.execute(sql, params![delivery.is_pruned, original, key])?;
            let place = Place { delivery: key, run, run_attempt: shown.run_attempt, variant: &shown.variant };
            self.write_delivery(&place, shown)?;
        }
        Ok(())
    }

    fn write_delivery(&self, place: &Place, delivery: &Delivery) -> Result<()> {
        for report in &delivery.reports {
            let span = report.span.map(|(first, last)| (Timestamp(first), Timestamp(last)));
            let receipt = Receipt { fingerprint: Fingerprint(report.fingerprint as u64), format: report.format, span };
            self.insert_receipt(place, &receipt, report.rules)?;
        }
        let mut outputs: HashMap<_, _> = delivery.outputs.iter().map(|own| ((own.test, own.number), own)).collect();
        let mut own_values: HashMap<_, _> =
            delivery.own_values.iter().map(|own| ((own.test, own.number), &own.values)).collect();
        let mut failure_keys = HashMap::default();
        for part in &delivery.parts {
            let batch =
                self.insert_batch(place, &part.dimensions, first_tries(part)?, part.tries.len(), part.duration_ms)?;
            for own in &part.tries {
                if let Some(position) = own.failure.filter(|position| !failure_keys.contains_key(position)) {
                    let text = delivery.failures.get(position as usize).ok_or(StoreError::Corrupt)?;
                    failure_keys.insert(position, self.failure_text_key(text)?);
                }
                if !own.is_plain() {
                    let failure = own.failure.and_then(|position| failure_keys.get(&position)).copied();
                    self.insert_attempt(
                        batch,
                        own.test,
                        own.number,
                        own.status,
                        own.duration.map(Millis::new),
                        failure,
                    )?;
                }
                if let Some(printed) = outputs.remove(&(own.test, own.number)) {
                    self.save_output(batch, own.test, own.number, own.status, &printed.deflated)?;
                }
                if let Some(values) = own_values.remove(&(own.test, own.number)) {
                    self.insert_own_values(batch, own.test, own.number, &serde_json::json!(values).to_string())?;
                }
            }
        }
        self.insert_order(place, &delivery.order)
    }

    /// Finds or adds the failure, signed by this program's rules.
    pub(in crate::store) fn failure_text_key(&self, text: &FailureText) -> Result<i64> {
        match text {
            FailureText::Whole { kind, message, trace } => {
                match self.failure_with_hash(hash_texts([kind, message, trace]) as i64)? {
                    Some(key) => Ok(key),
                    None => self.failure_key(&signed(kind, message, trace)),
                }
            }
            FailureText::Bare { key, title, cause } => {
                let sql = "INSERT OR IGNORE INTO signatures (key, title, cause) VALUES (?, ?, ?)";
                self.execute(sql, params![key, title, cause])?;
                let signature = self.value("SELECT id FROM signatures WHERE key = ?", [key])?;
                self.bare_failure_key(signature.ok_or(StoreError::Corrupt)?)
            }
        }
    }

    /// Takes from the originals what pruning takes from the rows.
    pub(in crate::store) fn prune_originals(&self, run: RunKey) -> Result<()> {
        let sql = "SELECT id FROM deliveries WHERE run_id = ? AND original NOTNULL AND NOT pruned";
        let keys: Vec<i64> = self.rows(sql, [run.0], |row| row.get(0))?;
        for (key, mut delivery) in self.deliveries(run, |key| keys.contains(&key))? {
            delivery.prune();
            self.execute("UPDATE deliveries SET original = ? WHERE id = ?", params![deflate(&delivery)?, key])?;
        }
        Ok(())
    }
}

impl Delivery {
    fn prune(&mut self) {
        self.is_pruned = true;
        self.outputs.clear();
        self.own_values.clear();
        self.order.clear();
        for own in self.parts.iter_mut().flat_map(|part| &mut part.tries) {
            own.duration = own.lasting_duration();
        }
        for text in &mut self.failures {
            if let FailureText::Whole { kind, message, trace } = text {
                let Signature { key, title } = Signature::of(kind, message, trace);
                let cause = crate::model::Cause::of(kind, message, trace).map(|cause| cause.to_string());
                *text = FailureText::Bare { key, title, cause };
            }
        }
    }
}

fn signed(kind: &str, message: &str, trace: &str) -> Failure {
    let signature = Signature::of(kind, message, trace);
    Failure { kind: kind.to_owned(), message: message.to_owned(), trace: trace.to_owned(), signature }
}

fn first_tries(part: &Part) -> Result<FirstTries> {
    let with_status = |status| {
        let alike = part.tries.iter().filter(|own| own.is_plain() && own.status == status);
        let mut timings = Vec::from_iter(alike.map(|own| (own.test, own.duration.map(Millis::new))));
        timings.sort_unstable();
        // A block has room for a test only once.
        timings.is_sorted_by(|a, b| a.0 < b.0).then_some(timings).ok_or(StoreError::Corrupt)
    };
    Ok(FirstTries { passed: with_status(Status::Pass)?, skipped: with_status(Status::Skip)? })
}

fn deflate(delivery: &Delivery) -> Result<Vec<u8>> {
    let failed = |error: &dyn std::error::Error| StoreError::Other(error.to_string());
    let json = serde_json::to_vec(delivery).map_err(|error| failed(&error))?;
    let mut deflated = Vec::new();
    DeflateEncoder::new(&json[..], Compression::default())
        .read_to_end(&mut deflated)
        .map_err(|error| failed(&error))?;
    Ok(deflated)
}
