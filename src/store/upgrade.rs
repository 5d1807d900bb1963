//! Brings a history up to this program's format and signature rules.

use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, ErrorCode};

use super::{PATIENCE, Result, Store, StoreError, is_read_only};

/// The format version is the number of these that have been applied. A released one never changes.
pub(super) const MIGRATIONS: [&str; 2] = [
    include_str!("../../assets/migrations/001-history.sql"),
    include_str!("../../assets/migrations/002-team-history.sql"),
];
/// The format that this program writes.
pub const FORMAT: usize = MIGRATIONS.len();
/// This marks a SQLite file as a history. Its bytes spell `FlkD`.
pub(super) const APPLICATION_ID: i64 = 0x466c_6b44;

impl Store {
    /// A history that cannot be written is upgraded in a copy in memory, which refuses writes as the file would.
    pub(super) fn upgraded(self) -> Result<Self> {
        if self.read(Self::is_current)? {
            return Ok(self);
        }
        if !is_read_only(&self.db)? {
            self.upgrade()?;
            return Ok(self);
        }
        let copy = self.copy_in_memory()?;
        copy.upgrade()?;
        copy.db.pragma_update(None, "query_only", true)?;
        Ok(copy)
    }

    fn is_current(&self) -> Result<bool> {
        Ok(self.format()? == MIGRATIONS.len() && self.has_current_signatures()?)
    }

    pub(super) fn format(&self) -> Result<usize> {
        let pragma = |name| self.db.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        let tables: usize = self.db.query_row("SELECT count(*) FROM sqlite_schema", [], |row| row.get(0))?;
        match (pragma("application_id")?, pragma("user_version")? as usize) {
            (0, 0) if tables == 0 => Ok(0),
            (APPLICATION_ID, format) if format <= MIGRATIONS.len() => Ok(format),
            (APPLICATION_ID, format) => Err(StoreError::Newer(format)),
            _ => Err(StoreError::Foreign),
        }
    }

    /// The upgrade is one transaction, so a process that is killed leaves the history as it was.
    fn upgrade(&self) -> Result<()> {
        self.use_write_ahead_log()?;
        self.transact(|| {
            // Another process may have upgraded the history while this one waited, so it looks again.
            let format = self.format()?;
            for migration in &MIGRATIONS[format..] {
                self.db.execute_batch(migration)?;
            }
            if format == 1 {
                // A credential that is masked now must not stay behind in the file's free space.
                self.db.pragma_update(None, "secure_delete", true)?;
                self.suggest_runners()?;
                self.follow_respelled_ids()?;
                self.record_undated_aliases()?;
                self.mask_stored_ids()?;
                self.mask_stored_failures()?;
            }
            if !self.has_current_signatures()? {
                self.sign_again()?;
            }
            self.db.pragma_update(None, "application_id", APPLICATION_ID)?;
            Ok(self.db.pragma_update(None, "user_version", MIGRATIONS.len())?)
        })
    }

    /// SQLite does not wait for the lock that this needs, so processes that start together take turns here.
    fn use_write_ahead_log(&self) -> Result<()> {
        const PAUSE: Duration = Duration::from_millis(5);
        let mut waited = Duration::ZERO;
        while let Err(error) = self.db.pragma_update(None, "journal_mode", "wal") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || waited > PATIENCE {
                return Err(error.into());
            }
            std::thread::sleep(PAUSE);
            waited += PAUSE;
        }
        Ok(())
    }

    pub(super) fn copy_in_memory(&self) -> Result<Self> {
        const ALL_PAGES: i32 = -1;
        let mut db = Connection::open_in_memory()?;
        let step = Backup::new(&self.db, &mut db)?.step(ALL_PAGES)?;
        if step == StepResult::Done { Ok(Self { db }) } else { Err(StoreError::Busy) }
    }
}
