//! Why the history cannot be used, and what to do about it.

use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("this is not a flakedesk history, and was left untouched; choose another file with --db")]
    Foreign,
    #[error("this history has format {0}, from a newer flakedesk, and was left untouched; upgrade flakedesk")]
    Newer(usize),
    #[error("this history is damaged; restore a copy, or ingest the reports into a new file with --db")]
    Corrupt,
    #[error("this history is read-only; make it and its folder writable, or work on a copy with --db")]
    ReadOnly,
    #[error("the disk is full; the history is as it was before this step, so free some space and try again")]
    Full,
    #[error(
        "the disk failed, or has no room for this file; the history is as it was before this step, \
         so check the disk, its quota and `ulimit -f`, and try again"
    )]
    Disk,
    #[error(
        "this history cannot be opened; check the permissions of the file and its folder, or choose another with --db"
    )]
    Inaccessible,
    #[error("another process has held this history for too long; try again when it has finished")]
    Busy,
    #[error(transparent)]
    Unmergeable(#[from] Flaw),
    #[error("{0}")]
    Other(String),
}

/// Why another history cannot be merged into this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("it is not a flakedesk history")]
    Foreign,
    #[error("it has format {0}, from a newer flakedesk; upgrade flakedesk")]
    Newer(usize),
    #[error("it is damaged or cut short; get another copy")]
    Damaged,
    #[error("its tables or triggers are not those that flakedesk makes; get another copy")]
    Altered,
    #[error("it is too large to merge: {0}")]
    Oversized(&'static str),
    #[error("it cannot be read; check its path and permissions")]
    Unreadable,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
        let is_wrong_type =
            matches!(error, FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..));
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            Some(ErrorCode::DatabaseCorrupt) => Self::Corrupt,
            Some(ErrorCode::ReadOnly) => Self::ReadOnly,
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::SystemIoFailure) => Self::Disk,
            Some(ErrorCode::CannotOpen) => Self::Inaccessible,
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            None if is_wrong_type => Self::Corrupt,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<rusqlite::types::FromSqlError> for StoreError {
    fn from(_: rusqlite::types::FromSqlError) -> Self {
        Self::Corrupt
    }
}
