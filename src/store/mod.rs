//! All SQL and migrations. No formats, no verdicts.

mod aliases;
mod attempts;
mod casts;
mod changes;
mod ci_jobs;
mod delivery;
mod diagnoses;
mod downloads;
mod earlier;
mod error;
mod events;
mod identity;
mod known;
mod labels;
mod load;
mod masking;
mod merge;
mod orders;
mod outputs;
mod own_values;
mod pilots;
mod remotes;
mod respelling;
mod results;
mod rosters;
mod runners;
mod shortcuts;
mod signing;
mod spans;
mod test_list;
mod triage;
mod upgrade;
mod upkeep;
mod values;
mod write;

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

pub use self::changes::Mark;
pub use self::earlier::EarlierRun;
pub use self::error::{Flaw, StoreError};
pub use self::identity::name_by_content;
pub use self::labels::LabelKey;
pub use self::merge::{HEADER_LENGTH, Merged, is_history};
pub use self::orders::OrderReader;
pub use self::remotes::RemoteState;
pub use self::results::Results;
pub use self::upgrade::FORMAT;
pub use self::write::{Place, RunKey, TestKeys, Writer};

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long a writer that has finished waits for readers, so as to move its work from the log into the file.
const PATIENCE_AT_CLOSE: Duration = Duration::from_secs(3);
/// How much of a history that has no file stays in memory.
const MEMORY_KIB: i32 = 48 << 10;
/// How many prepared statements are kept for use again.
const CACHED_STATEMENTS: usize = 64;
const READ_ONLY: OpenFlags = OpenFlags::SQLITE_OPEN_READ_ONLY.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);

pub type Result<T> = std::result::Result<T, StoreError>;

pub struct Store {
    db: Connection,
}

/// Whether the file, or else its folder, cannot be written.
fn is_read_only(db: &Connection) -> Result<bool> {
    let first_read = || db.pragma_query_value(None, "user_version", |_| Ok(())).map_err(StoreError::from);
    Ok(db.is_readonly(rusqlite::MAIN_DB)? || matches!(first_read(), Err(StoreError::ReadOnly)))
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let db = Connection::open_with_flags(path, flags)?;
    match db.path() {
        // Even a reader makes a log beside the file, which it may have no right to, and which would
        // lock the owner out. With no log there, nobody is writing and the file holds everything.
        Some(file) if is_read_only(&db)? && !Path::new(&format!("{file}-wal")).exists() => {
            let escaped: String = file.bytes().map(|byte| format!("%{byte:02x}")).collect();
            Ok(Connection::open(format!("file:{escaped}?mode=ro&immutable=1"))?)
        }
        _ => Ok(db),
    }
}

impl Drop for Store {
    /// A commit cannot move its work into the file while someone is reading, so a writer tries again at its end.
    fn drop(&mut self) {
        if self.db.total_changes() > 0 {
            // The work is safe in the log either way.
            let _ = self.db.busy_timeout(PATIENCE_AT_CLOSE);
            let _ = self.db.execute_batch("PRAGMA wal_checkpoint(FULL)");
        }
    }
}

impl Store {
    /// Makes an empty history with no file. What outgrows [`MEMORY_KIB`] goes to a temporary file that has no name.
    pub fn in_memory() -> Result<Self> {
        let db = Connection::open("")?;
        db.pragma_update(None, "cache_size", -MEMORY_KIB)?;
        db.pragma_update(None, "journal_mode", "memory")?;
        Self { db }.prepared()
    }

    /// Opens the file, and creates it if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        Self { db: connect(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)? }.prepared()
    }

    /// Opens the file and leaves it as it is. A history in an older format is upgraded in a copy in memory.
    pub fn open_read_only(path: &Path) -> Result<Self> {
        Self { db: connect(path, READ_ONLY)? }.prepared()
    }

    /// Makes a copy in memory, which can be written.
    pub fn copy(&self) -> Result<Self> {
        self.copy_in_memory()?.prepared()
    }

    fn prepared(self) -> Result<Self> {
        self.db.busy_timeout(PATIENCE)?;
        // Each commit moves from the log into the file at once, so that a copy of that one file holds everything.
        self.db.pragma_update(None, "wal_autocheckpoint", 1)?;
        let store = self.upgraded()?;
        store.db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        store.db.pragma_update(None, "foreign_keys", true)?;
        Ok(store)
    }

    /// Runs queries on one state of the history.
    pub fn read<T, E: From<StoreError>>(
        &self,
        queries: impl FnOnce(&Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let begin = || self.db.unchecked_transaction().map_err(StoreError::from);
        let _snapshot = self.db.is_autocommit().then(begin).transpose()?;
        queries(self)
    }

    /// Makes all of the changes or none, with no other writer in between.
    pub fn transact<T, E: From<StoreError>>(
        &self,
        changes: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let transaction =
            Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate).map_err(StoreError::from)?;
        let result = changes()?;
        transaction.commit().map_err(StoreError::from)?;
        Ok(result)
    }

    /// Returns a number that changes whenever another process has written.
    pub fn revision(&self) -> Result<i64> {
        // Whoever watches the history may have been reading when a writer finished, and so completes its work.
        let _ = self.db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        Ok(self.db.pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    fn each_row(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        mut visit: impl FnMut(&rusqlite::Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.db.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl rusqlite::Params) -> Result<Option<T>> {
        use rusqlite::OptionalExtension;
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
    }

    /// Runs a statement, and returns how many rows it changed.
    fn execute(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    /// Inserts a row, and returns its id.
    fn insert(&self, sql: &str, params: impl rusqlite::Params) -> Result<i64> {
        Ok(self.db.prepare_cached(sql)?.insert(params)?)
    }
}
