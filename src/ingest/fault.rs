//! Why a file could not be read, and the limits that make sure reading ends.

use std::fmt;
use std::io;

use crate::failure::mask_secrets;

/// The most that is read of each thing. They are set well above real use, and the manual lists them.
pub mod limits {
    /// One XML tag, JSON string, line or header in a tar.
    pub const FIELD_BYTES: u64 = 64 << 20;
    /// One row of CSV. Each of its cells takes memory, however short it is.
    pub const ROW_BYTES: u64 = 8 << 20;
    /// The cases of one JUnit document, which are held until it ends.
    pub const JUNIT_CASES: usize = 2_000_000;
    /// The results of one file, which are held until it ends.
    pub const RESULTS: usize = 30_000_000;
    pub const TEST_ID_BYTES: usize = 64 << 10;
    /// The retries of one test, where a report gives only their number.
    pub const RETRIES: usize = 1000;
    /// The nesting of XML elements, or of JSON arrays and objects.
    pub const ELEMENT_DEPTH: usize = 128;
    pub const ARCHIVE_DEPTH: usize = 8;
    /// A file that has to be held whole: standard input, a zip inside an archive, a JSON document.
    pub const HELD_BYTES: u64 = 1 << 30;
    /// Any file may unpack to this size.
    pub const UNPACKED_BYTES: u64 = 1 << 30;
    /// A large file may unpack to more, up to this many times its own size.
    pub const UNPACKED_RATIO: u64 = 200;
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("the file is empty; did the test runner stop before writing it?")]
    Empty,
    #[error("not a test report that flakedesk reads; have the test runner write JUnit XML")]
    NotAReport,
    /// A report in a format that is known but not read, with the way to a better one.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The file is damaged so early that its format is unknown, so it may not be a report at all.
    #[error(transparent)]
    Unrecognisable(Box<Self>),
    #[error("line {line}: {cause}")]
    Damaged { line: u64, cause: String },
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Problem {
    /// The cause may quote the file, so it is masked.
    pub fn at(line: u64, cause: impl fmt::Display) -> Self {
        Self::Damaged { line, cause: mask_secrets(&cause.to_string()).into_owned() }
    }
}

/// A file from which nothing was stored.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct Fault {
    pub path: String,
    pub problem: Problem,
}

pub fn too_deep(what: &str, depth: usize) -> io::Error {
    io::Error::other(format!("{what} nest deeper than the limit of {depth}"))
}

pub fn over_limit(what: &str, bytes: u64) -> io::Error {
    io::Error::other(format!("{what} is over the limit of {} MiB", bytes >> 20))
}
