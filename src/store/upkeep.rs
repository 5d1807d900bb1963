//! The only changes to what was ingested.

use super::{Result, Store};

impl Store {
    pub fn alias(&self, old: u32, new: u32) -> Result<()> {
        self.execute("UPDATE tests SET alias_of = ?2 WHERE ?1 IN (id, alias_of)", [old, new]).map(drop)
    }

    pub fn undo_alias(&self, old: u32) -> Result<()> {
        self.execute("UPDATE tests SET alias_of = NULL WHERE id = ?", [old]).map(drop)
    }
}
