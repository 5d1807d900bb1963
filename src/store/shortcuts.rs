//! What is stored only to save work: packs of rows, and an analysis's checkpoint. All of it can be rebuilt.
//!
//! SQLite takes some thirty times as long over a row as a pack does. Triggers delete a pack when one of its rows changes.

use rusqlite::params;

use super::results::Results;
use super::{Result, Store, StoreError};
use crate::model::{Period, seal, unseal};

/// Raise this with any change to the fields of [`Results`], or to what they mean.
const PACK_VERSION: u64 = 1;
/// Fewer rows than this are read in about a millisecond, and are not worth a pack.
const FEWEST_PACKED_ROWS: usize = 500;

/// The version under which a pack is sealed. It takes in the batch that the pack follows, so that a pack cannot be read
/// if one before it is missing.
fn version_after(last_batch: u32) -> u64 {
    u64::from(last_batch) << u32::BITS | PACK_VERSION
}

impl Results {
    /// Adds the rows of the packs, up to the first pack that is missing or that this program cannot read.
    pub(super) fn unpack(&mut self, packs: Vec<Vec<u8>>) {
        for sealed in packs {
            let Some(pack) = unseal(&sealed, version_after(self.last_batch())) else { break };
            self.extend(pack);
        }
    }
}

impl Store {
    /// Each pack as it is stored, oldest first.
    pub(super) fn packs(&self) -> Result<Vec<Vec<u8>>> {
        self.rows("SELECT sealed FROM packs ORDER BY last_batch_id", [], |row| row.get(0))
    }

    /// Packs the rows that are in no pack, if there are enough of them. Returns whether it did.
    pub fn pack(&self) -> Result<bool> {
        // The first look takes no lock, because there is seldom anything to do.
        if self.loose_rows()? < FEWEST_PACKED_ROWS {
            return Ok(false);
        }
        self.transact(|| {
            let mut packed = Results::default();
            packed.unpack(self.packs()?);
            let last_packed = packed.last_batch();
            // This deletes only the packs that could not be read.
            self.execute("DELETE FROM packs WHERE last_batch_id > ?", [last_packed])?;
            let pack = self.results_after(last_packed)?;
            if !pack.batches.is_empty() {
                let sealed =
                    seal(&pack, version_after(last_packed)).map_err(|error| StoreError::Other(error.to_string()))?;
                self.execute(
                    "INSERT INTO packs (last_batch_id, sealed) VALUES (?, ?)",
                    params![pack.last_batch(), sealed],
                )?;
            }
            self.pack_tests()?;
            Ok(true)
        })
    }

    fn loose_rows(&self) -> Result<usize> {
        let sql = "SELECT (SELECT count(*) FROM batches WHERE id > last) + (SELECT count(*) FROM attempts WHERE batch_id > last)
                   FROM (SELECT coalesce(max(last_batch_id), 0) AS last FROM packs)";
        self.value(sql, [])?.ok_or(StoreError::Corrupt)
    }

    /// The time from the earliest start that a run states to the latest.
    pub fn age(&self) -> Result<Period> {
        let sql = "SELECT coalesce(max(started_at) - min(started_at), 0) FROM runs";
        self.value(sql, [])?.map(Period).ok_or(StoreError::Corrupt)
    }

    pub(super) fn checkpoint(&self) -> Result<Vec<u8>> {
        Ok(self.value("SELECT sealed FROM checkpoints", [])?.unwrap_or_default())
    }

    /// A checkpoint knows which runs it was made from, so it does no harm if another process has changed them since.
    pub fn save_checkpoint(&self, sealed: &[u8]) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO checkpoints (id, sealed) VALUES (1, ?)", [sealed]).map(drop)
    }
}
