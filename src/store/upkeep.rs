//! The only changes to what was ingested.

use rusqlite::params;

use super::{Result, RunKey, Store};

impl Store {
    /// Gives an inferred run its real id.
    pub fn identify_run(&self, inferred: &str, id: &str) -> Result<()> {
        self.execute("UPDATE runs SET name = ?, content = NULL WHERE name = ?", [id, inferred]).map(drop)
    }

    pub fn has_variant(&self, run: RunKey, variant: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM batches WHERE run_id = ? AND variant = ?";
        Ok(self.value::<bool>(sql, params![run.0, variant])?.is_some())
    }

    pub fn alias(&self, old: u32, new: u32) -> Result<()> {
        self.execute("UPDATE tests SET alias_of = ?2 WHERE ?1 IN (id, alias_of)", [old, new]).map(drop)
    }

    pub fn undo_alias(&self, old: u32) -> Result<()> {
        self.execute("UPDATE tests SET alias_of = NULL WHERE id = ?", [old]).map(drop)
    }
}
