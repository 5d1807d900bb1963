//! Known changes that people record.

use rusqlite::params;

use super::{Result, Store};
use crate::model::Event;

impl Store {
    /// Oldest first.
    pub fn events(&self) -> Result<Vec<Event>> {
        self.rows("SELECT at, text FROM events ORDER BY at", [], |row| Ok(Event { at: row.get(0)?, text: row.get(1)? }))
    }

    pub fn add_event(&self, event: &Event) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO events (at, text) VALUES (?, ?)", params![event.at, event.text]).map(drop)
    }

    pub fn remove_event(&self, event: &Event) -> Result<()> {
        self.execute("DELETE FROM events WHERE at = ? AND text = ?", params![event.at, event.text]).map(drop)
    }
}
