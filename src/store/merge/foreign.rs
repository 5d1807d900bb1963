//! Opens a history that someone else wrote, without changing it or running anything that it holds.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::store::upgrade::{APPLICATION_ID, MIGRATIONS};
use crate::store::{Flaw, READ_ONLY, Result, Store, connect};

/// Where an SQLite file names the program that it belongs to.
const APPLICATION_ID_OFFSET: usize = 68;
/// How many of a file's first bytes [`is_history`] needs.
pub const HEADER_LENGTH: usize = APPLICATION_ID_OFFSET + size_of::<u32>();
/// An older format is upgraded in memory, so the whole file must fit there.
const LARGEST_FILE: u64 = 4 << 30;

/// Whether a file that starts with these bytes is a history.
pub fn is_history(start: &[u8]) -> bool {
    let owner = start.get(APPLICATION_ID_OFFSET..HEADER_LENGTH);
    start.starts_with(b"SQLite format 3\0") && owner == Some(&(APPLICATION_ID as u32).to_be_bytes())
}

/// The kind and the definition of each table, index, view and trigger.
type Schema = BTreeSet<(String, String)>;

/// Returns the schema that a history of this format should have. It is worked out once, because a sync may merge
/// hundreds of files.
fn our_schema(format: usize) -> Result<&'static Schema> {
    static BY_FORMAT: [OnceLock<Schema>; MIGRATIONS.len() + 1] = [const { OnceLock::new() }; _];
    if let Some(schema) = BY_FORMAT[format].get() {
        return Ok(schema);
    }
    let model = Store { db: Connection::open_in_memory()? };
    model.db.execute_batch(&MIGRATIONS[..format].concat())?;
    let schema = model.schema()?;
    Ok(BY_FORMAT[format].get_or_init(|| schema))
}

impl Store {
    pub(super) fn open_foreign(file: &Path) -> Result<Self> {
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file()).ok_or(Flaw::Unreadable)?;
        if metadata.len() > LARGEST_FILE {
            return Err(Flaw::Oversized("it is over 4 GiB").into());
        }
        let db = connect(file, READ_ONLY)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        db.pragma_update(None, "cell_size_check", true)?;
        let store = Self { db };
        store.read(Self::check)?;
        store.prepared()
    }

    /// Refuses a file that is no history, whose schema was changed, or whose rows do not fit together.
    fn check(&self) -> Result<()> {
        let format = self.format()?;
        if format == 0 {
            return Err(Flaw::Foreign.into());
        }
        let ours = our_schema(format)?;
        let theirs = self.schema()?;
        // People may add tables, views and indexes for their own queries. A trigger would run in an upgrade.
        if !ours.is_subset(&theirs) || theirs.difference(ours).any(|(kind, _)| kind == "trigger") {
            return Err(Flaw::Altered.into());
        }
        let is_sound = self.is_sound()?;
        let has_orphans = self.value::<String>("PRAGMA foreign_key_check", [])?.is_some();
        // Tests are never deleted, so their keys have no gaps. That bounds what a span of keys can stand for.
        let has_gaps = self.value("SELECT coalesce(max(id), 0) != count(*) FROM tests", [])? != Some(false);
        let strays = "SELECT 1 FROM batches WHERE (delivery_id, run_id) NOT IN (SELECT id, run_id FROM deliveries)";
        let has_strays = format > 1 && self.value::<bool>(strays, [])?.is_some();
        if is_sound && !has_orphans && !has_gaps && !has_strays { Ok(()) } else { Err(Flaw::Damaged.into()) }
    }

    pub(super) fn is_sound(&self) -> Result<bool> {
        Ok(self.value::<String>("PRAGMA integrity_check(1)", [])?.is_some_and(|finding| finding == "ok"))
    }

    fn schema(&self) -> Result<Schema> {
        let sql = "SELECT lower(type), replace(sql, char(13), '') FROM sqlite_schema WHERE sql NOTNULL";
        Ok(self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }
}
