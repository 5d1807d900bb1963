//! Known changes that people record.
//!
//! An event's `turns` counts how often it was removed or added again, so it stands while that number is even. A count
//! lets two copies of a history agree on which of them is ahead.

use rusqlite::params;

use super::{Result, Store};
use crate::model::Event;

impl Store {
    /// Lists the events that stand, oldest first.
    pub fn events(&self) -> Result<Vec<Event>> {
        let sql = "SELECT at, text FROM events WHERE turns % 2 = 0 ORDER BY at, text";
        self.rows(sql, [], |row| Ok(Event { at: row.get(0)?, text: row.get(1)? }))
    }

    pub fn add_event(&self, event: &Event) -> Result<()> {
        let sql =
            "INSERT INTO events (at, text) VALUES (?, ?) ON CONFLICT DO UPDATE SET turns = turns + 1 WHERE turns % 2";
        self.execute(sql, params![event.at, event.text]).map(drop)
    }

    /// The event stays on record, so that its removal can reach other copies of the history.
    pub fn remove_event(&self, event: &Event) -> Result<()> {
        let sql = "UPDATE events SET turns = turns + 1 WHERE at = ? AND text = ? AND turns % 2 = 0";
        self.execute(sql, params![event.at, event.text]).map(drop)
    }
}
