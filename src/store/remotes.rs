//! The memory of what was exchanged with each git remote. It is local, and never merged.

use super::{Result, Store};

/// Where a history stands with one remote.
#[derive(Default)]
pub struct RemoteState {
    pub identity: String,
    /// The mark up to which changes have been pushed. It is `None` before the first push.
    pub pushed: Option<i64>,
}

impl Store {
    /// Notes that this remote was just reached under this name, and returns where things stand with it.
    pub fn reach_remote(&self, identity: &str, name: &str) -> Result<RemoteState> {
        // The remote that was reached last has the highest turn. Reaching it again under its name writes nothing.
        let sql = "INSERT INTO sync_remotes (identity, name, turn)
            VALUES (?1, ?2, (SELECT coalesce(max(turn), 0) + 1 FROM sync_remotes))
            ON CONFLICT (identity) DO UPDATE SET name = excluded.name, turn = excluded.turn
            WHERE name != excluded.name OR turn + 1 != excluded.turn";
        self.execute(sql, [identity, name])?;
        let pushed = self.value("SELECT pushed FROM sync_remotes WHERE identity = ?", [identity])?;
        Ok(RemoteState { identity: identity.to_owned(), pushed: pushed.flatten() })
    }

    /// The remote that was reached last, under this name if one is given.
    pub fn last_remote(&self, name: Option<&str>) -> Result<Option<RemoteState>> {
        let sql = "SELECT identity, pushed FROM sync_remotes WHERE ?1 IS NULL OR name = ?1 ORDER BY turn DESC LIMIT 1";
        Ok(self.rows(sql, [name], |row| Ok(RemoteState { identity: row.get(0)?, pushed: row.get(1)? }))?.pop())
    }

    pub fn set_pushed(&self, identity: &str, mark: i64) -> Result<()> {
        self.execute("UPDATE sync_remotes SET pushed = ? WHERE identity = ?", (mark, identity)).map(drop)
    }

    /// The ids of the remote's pieces whose content this history has.
    pub fn known_pieces(&self, identity: &str) -> Result<Vec<u128>> {
        self.rows("SELECT id FROM sync_pieces WHERE remote = ?", [identity], |row| row.get(0).map(u128::from_be_bytes))
    }

    pub fn add_known_piece(&self, identity: &str, id: u128) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO sync_pieces (remote, id) VALUES (?, ?)";
        self.execute(sql, (identity, id.to_be_bytes())).map(drop)
    }

    pub fn forget_piece(&self, identity: &str, id: u128) -> Result<()> {
        self.execute("DELETE FROM sync_pieces WHERE remote = ? AND id = ?", (identity, id.to_be_bytes())).map(drop)
    }
}
