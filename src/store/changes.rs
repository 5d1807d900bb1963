//! The order in which this history's rows have changed. Triggers record it, so that no write can forget to.

use rusqlite::{Row, params};

use super::{Result, RunKey, Store};

/// A point in this history's own order of changes. It is local, and never exchanged. The default mark lies before every
/// change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(pub i64);

/// Which of a history's rows a merge takes.
#[derive(Clone, Copy)]
pub(super) enum Selection<'a> {
    All,
    /// The rows that changed after the mark, apart from the changes that came from this remote.
    Unshared(Mark, &'a str),
}

impl Store {
    pub fn newest_change(&self) -> Result<Mark> {
        Ok(Mark(self.value("SELECT coalesce(max(id), 0) FROM changes", [])?.unwrap_or(0)))
    }

    /// Whether anything has changed after the mark, apart from the changes that came from this remote.
    pub fn has_changes(&self, since: Mark, remote: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM changes WHERE id > ? AND remote IS NOT ? LIMIT 1";
        Ok(self.value::<bool>(sql, params![since.0, remote])?.is_some())
    }

    /// Records that the changes after the mark came from the remote.
    pub(super) fn credit_changes(&self, since: Mark, remote: &str) -> Result<()> {
        self.execute("UPDATE changes SET remote = ? WHERE id > ?", params![remote, since.0]).map(drop)
    }

    /// Records all of a run's deliveries as changed, so that the next push carries them. It is for changes that no
    /// trigger sees.
    pub(super) fn share_again(&self, run: RunKey) -> Result<()> {
        let sql = "INSERT INTO changes (kind, key) SELECT 'deliveries', id FROM deliveries WHERE run_id = ?";
        self.execute(sql, [run.0]).map(drop)
    }

    /// Records that a delivery has gained what pruning or a setting had left out.
    pub(super) fn note_enriched(&self, delivery: i64) -> Result<()> {
        self.execute("INSERT INTO changes (kind, key) VALUES ('deliveries', ?)", [delivery]).map(drop)
    }

    /// Reads columns of the selected rows, in the order of `key`, which is the column by which changes name them.
    pub(super) fn selected<T>(
        &self,
        selection: Selection,
        table: &str,
        key: &str,
        columns: &str,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        match selection {
            Selection::All => self.rows(&format!("SELECT {columns} FROM {table} ORDER BY {key}"), [], read),
            Selection::Unshared(since, remote) => {
                let changed = "SELECT key FROM changes WHERE id > ? AND remote IS NOT ? AND kind = ?";
                let sql = format!("SELECT {columns} FROM {table} WHERE {key} IN ({changed}) ORDER BY {key}");
                self.rows(&sql, params![since.0, remote, table], read)
            }
        }
    }
}
