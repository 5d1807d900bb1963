//! The key that failures with one cause share.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::text::{one_line, truncate};

const TITLE_WIDTH: usize = 160;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Sixteen hex digits.
    pub key: String,
    /// One readable line, with placeholders for what varies.
    pub title: String,
}

impl Signature {
    pub(super) fn of(kind: &str, message: &str, trace: &str) -> Signature {
        let line = message.lines().chain(trace.lines()).next().unwrap_or(kind);
        let key = format!("{:016x}", xxh3_64([kind, line].join("\n").as_bytes()));
        Signature { key, title: truncate(&one_line(line), TITLE_WIDTH, "...").into_owned() }
    }
}
