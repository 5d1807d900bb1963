//! Merging another history into this one, and writing out what has changed for others to merge.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::Result;

use super::Desk;
use crate::ingest::Source;
use crate::store::{self, StoreError};
pub use crate::store::{Flaw, Mark, Merged};

/// How many things of each kind a file of changes holds.
pub type Changes = Merged;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeSource {
    /// A history file. What it brings is work to share with every remote.
    File,
    /// The named remote. What it brings is work to share with every remote but that one.
    Remote(String),
}

/// What is wrong with the file, if that is why a merge failed. Any other error is this history's or this machine's.
pub fn flaw(error: &anyhow::Error) -> Option<Flaw> {
    match error.downcast_ref()? {
        StoreError::Unmergeable(flaw) => Some(*flaw),
        _ => None,
    }
}

/// Tells from its content whether a source is a history. A pipe can be read only once, so it is taken for a report.
pub fn is_history(source: &Source) -> bool {
    let mut start = [0; store::HEADER_LENGTH];
    match source {
        Source::Memory { bytes, .. } => store::is_history(bytes),
        Source::Path(path) => {
            path.is_file()
                && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && store::is_history(&start)
        }
    }
}

impl Desk {
    /// Unions a history file into this one: all of it, or nothing.
    pub fn merge(&self, file: &Path, source: MergeSource) -> Result<Merged> {
        let remote = match &source {
            MergeSource::File => None,
            MergeSource::Remote(name) => Some(name.as_str()),
        };
        Ok(self.store.merge(file, remote, self.settings.history.keep_output)?)
    }

    /// Merges a source that [`is_history`].
    pub fn ingest_history(&self, source: &Source) -> Result<Merged> {
        let merged = match source {
            Source::Path(file) => self.merge(file, MergeSource::File)?,
            Source::Memory { bytes, .. } => {
                let mut file = tempfile::NamedTempFile::new()?;
                file.write_all(bytes)?;
                self.merge(file.path(), MergeSource::File)?
            }
        };
        self.renew_shortcuts()?;
        Ok(merged)
    }

    /// Writes what has changed after `since`, other than what came from `remote`, as a history file.
    /// Returns the mark to pass next time, or `None` if there is nothing to write.
    pub fn write_changes(&self, since: Mark, remote: &str, to: &Path) -> Result<Option<(Mark, Changes)>> {
        let with_output = self.settings.sync.share_output;
        Ok(self.store.write_changes(since, remote, with_output, to)?)
    }

    pub fn has_changes(&self, since: Mark, remote: &str) -> Result<bool> {
        Ok(self.store.has_changes(since, remote)?)
    }
}
