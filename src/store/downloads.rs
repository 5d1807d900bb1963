//! The memory of what was fetched from a CI system.

use super::{Result, Store};

impl Store {
    pub fn has_download(&self, key: &str) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM downloads WHERE key = ?", [key])?.is_some())
    }

    /// Records a download. If a run of this name is stored, deleting that run also forgets the download.
    pub fn add_download(&self, key: &str, run: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO downloads (key, run_id) VALUES (?, (SELECT id FROM runs WHERE name = ?))";
        self.execute(sql, [key, run]).map(drop)
    }
}
