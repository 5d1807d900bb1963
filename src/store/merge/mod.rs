//! Unions another history into this one. Writing out what has changed is the same thing, into an empty history.

pub(super) mod clean;
mod contents;
mod foreign;
mod records;
mod run_copy;
mod runs;
mod twins;

use std::path::Path;

use foldhash::HashMap;
use rusqlite::params;

pub use self::foreign::{HEADER_LENGTH, is_history};
use super::changes::{Mark, Selection};
use super::delivery::IdHashes;
use super::{Flaw, Result, Store, StoreError};
use crate::model::Runner;

/// How many things of each kind a merge added or changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Merged {
    pub runs: usize,
    /// Runs that were deleted, or turned out to be another run.
    pub removed_runs: usize,
    pub labels: usize,
    pub flags: usize,
    pub pilot_steps: usize,
    pub triage_steps: usize,
    pub diagnoses: usize,
    pub aliases: usize,
    pub events: usize,
}

/// One merge, inside a transaction of `into` and a snapshot of `from`.
struct Merger<'a> {
    into: &'a Store,
    from: &'a Store,
    selection: Selection<'a>,
    takes_output: bool,
    /// The remote from which the rows come, and which therefore need not be sent them.
    remote: Option<&'a str>,
    /// The last change whose source has been recorded.
    credited: Mark,
    /// The key in `into` of each test of `from`.
    tests: HashMap<u32, u32>,
    id_hashes: IdHashes,
    /// Whether results were removed or replaced, which may have left failures that nothing refers to.
    has_leftovers: bool,
    merged: Merged,
}

impl Store {
    /// Merges all of the file or nothing. What comes from a `remote` does not count as a change to share with it.
    pub fn merge(&self, file: &Path, remote: Option<&str>, takes_output: bool) -> Result<Merged> {
        let from = Self::open_foreign(file).map_err(|error| match error {
            StoreError::Inaccessible | StoreError::Disk | StoreError::ReadOnly => Flaw::Unreadable.into(),
            other => blame_file(other),
        })?;
        // Damage may come to light in either history, and nobody must be told to delete a sound file.
        self.take(&from, Selection::All, remote, takes_output).map_err(|error| match error {
            StoreError::Corrupt | StoreError::Other(_) if !self.is_sound().unwrap_or(false) => StoreError::Corrupt,
            other => blame_file(other),
        })
    }

    /// Writes a history of what has changed after `since`, other than through `remote`. `None` if nothing has.
    pub fn write_changes(
        &self,
        since: Mark,
        remote: &str,
        with_output: bool,
        file: &Path,
    ) -> Result<Option<(Mark, Merged)>> {
        self.read(|store| {
            if !store.has_changes(since, remote)? {
                return Ok(None);
            }
            let piece = Self::in_memory()?;
            let changes = piece.take(store, Selection::Unshared(since, remote), None, with_output)?;
            piece.db.backup(rusqlite::MAIN_DB, file, None::<fn(rusqlite::backup::Progress)>)?;
            Ok(Some((store.newest_change()?, changes)))
        })
    }

    fn take(&self, from: &Self, selection: Selection, remote: Option<&str>, takes_output: bool) -> Result<Merged> {
        self.transact(|| {
            let mut merger = Merger {
                into: self,
                from,
                selection,
                takes_output,
                remote,
                credited: self.newest_change()?,
                tests: HashMap::default(),
                id_hashes: IdHashes::default(),
                has_leftovers: false,
                merged: Merged::default(),
            };
            from.read(|_| merger.take_all())?;
            Ok(merger.merged)
        })
    }
}

/// Turns what is wrong with a history into what is wrong with a file to merge, which calls for other advice.
fn blame_file(error: StoreError) -> StoreError {
    match error {
        StoreError::Foreign => Flaw::Foreign.into(),
        StoreError::Newer(format) => Flaw::Newer(format).into(),
        StoreError::Corrupt | StoreError::Other(_) => Flaw::Damaged.into(),
        other => other,
    }
}

impl Merger<'_> {
    fn take_all(&mut self) -> Result<()> {
        for test in self.from.selected(self.selection, "tests", "id", "id", |row| row.get(0))? {
            self.test_key(test)?;
        }
        self.take_runs()?;
        self.take_peoples_work()?;
        if self.has_leftovers {
            self.into.delete_unused_failures()?;
        }
        self.into.follow_renamed_runs()?;
        self.credit()
    }

    /// Records that the changes made since the last call came from the remote, if there is one.
    fn credit(&mut self) -> Result<()> {
        if let Some(remote) = self.remote {
            self.into.credit_changes(self.credited, remote)?;
        }
        self.credited = self.into.newest_change()?;
        Ok(())
    }

    /// Does work whose changes are not credited to the remote. What the merge decides itself, such as a new name, is
    /// news to the remote too.
    fn as_own_work<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.credit()?;
        let remote = self.remote.take();
        let done = work(self)?;
        self.credit()?;
        self.remote = remote;
        Ok(done)
    }

    /// Finds or adds the test that has this key in the other history.
    fn test_key(&mut self, theirs: u32) -> Result<u32> {
        if let Some(&ours) = self.tests.get(&theirs) {
            return Ok(ours);
        }
        type Description = (i64, Option<String>, Option<Runner>);
        let describe =
            |row: &rusqlite::Row| -> rusqlite::Result<Description> { Ok((row.get(1)?, row.get(2)?, row.get(3)?)) };

        let sql = "SELECT name, revision, file, runner FROM tests WHERE id = ?";
        let found = self.from.rows(sql, [theirs], |row| Ok((row.get::<_, String>(0)?, describe(row)?)))?.pop();
        let (id, (revision, file, runner)) = found.ok_or(StoreError::Corrupt)?;
        let id = clean::test_id(&id);
        let revision = clean::number(revision)?;
        let file = clean::optional(file);

        let sql = "SELECT id, revision, file, runner FROM tests WHERE name = ?";
        // The later revision wins. The other fields break a tie, so that every history makes the same choice.
        let rank = |(revision, file, runner): Description| (revision, file, runner.map(Runner::word));
        let ours = match self.into.rows(sql, [&id], |row| Ok((row.get(0)?, describe(row)?)))?.pop() {
            Some((key, stored)) => {
                if rank((revision, file.clone(), runner)) > rank(stored) {
                    let sql = "UPDATE tests SET revision = ?, file = ?, runner = ? WHERE id = ?";
                    self.into.execute(sql, params![revision, file, runner, key])?;
                }
                key
            }
            None => {
                let sql = "INSERT INTO tests (name, revision, file, runner) VALUES (?, ?, ?, ?)";
                self.into.insert(sql, params![id, revision, file, runner])? as u32
            }
        };
        self.tests.insert(theirs, ours);
        Ok(ours)
    }
}
