//! The credentials that a job was given, which must not leave it in the reports that it uploads.
//!
//! CI systems mask these values in a job's log, but not in its artifacts. The rules for failure text cannot be used on a
//! whole report, because they could take a piece of its markup for part of a password.

use std::io::{self, BufWriter, Read, Write};

use aho_corasick::AhoCorasick;
use anyhow::Result;

use crate::failure::MASK;
use crate::ingest::masked_value;

/// A shorter value, or one with no digit, may be a word such as `postgres` that the tests' ids have too.
const SHORTEST_CREDENTIAL: usize = 12;

pub struct KnownCredentials {
    finder: AhoCorasick,
    /// For each value of the finder, what stands in its place.
    replacements: Vec<String>,
}

impl KnownCredentials {
    pub fn of_environment() -> Result<Self> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let value = value.into_string().ok()?;
            let masked = masked_value(name.to_str()?, &value)?;
            (masked != value && masked.contains(MASK) && is_distinctive(&value)).then_some((value, masked))
        });
        let (values, replacements): (Vec<String>, Vec<String>) = variables.unzip();
        Ok(Self { finder: AhoCorasick::new(values)?, replacements })
    }

    pub fn copy_masked(&self, mut report: impl Read, mut copy: impl Write) -> io::Result<()> {
        if self.replacements.is_empty() {
            return io::copy(&mut report, &mut copy).map(drop);
        }
        let mut copy = BufWriter::new(copy);
        self.finder.try_stream_replace_all(report, &mut copy, &self.replacements)?;
        copy.flush()
    }
}

/// Whether a value can stand in a report only as the credential that it is. `PWD` and `SSH_KEY` may hold a path.
fn is_distinctive(value: &str) -> bool {
    let is_path = std::path::Path::new(value).exists();
    value.len() >= SHORTEST_CREDENTIAL && value.contains(|c: char| c.is_ascii_digit()) && !is_path
}
