//! The start of a file that is not XML: enough to tell its format, even if it is cut short.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use crate::ingest::fault::Problem;

/// How much of a file is looked at. It leaves room for a build log before Go's first event, or for a first row with a
/// long trace.
pub const BYTES: usize = 256 << 10;

/// The bytes with which xz, bzip2, zstd and 7z files start.
const UNREAD_ARCHIVES: [&[u8]; 4] = [b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"];

pub struct Head<'a> {
    pub bytes: &'a [u8],
    /// The keys of the JSON object that it starts with, as far as they can be read.
    pub keys: Vec<String>,
    json_error: Option<serde_json::Error>,
}

impl<'a> Head<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut keys = Vec::new();
        let outcome = serde_json::Deserializer::from_slice(bytes).deserialize_map(Keys(&mut keys));
        let is_object = bytes.trim_ascii_start().starts_with(b"{");
        // The JSON of a longer file is bound to end early here, and that is no damage.
        let is_damage = |error: &serde_json::Error| bytes.len() < BYTES || !error.is_eof();
        let json_error = outcome.err().filter(|error| is_object && is_damage(error));
        Self { bytes, keys, json_error }
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.keys.iter().any(|key| key == wanted)
    }

    /// Whether all of the file is here, and well formed.
    pub fn is_whole(&self) -> bool {
        self.bytes.len() < BYTES && self.json_error.is_none()
    }

    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(self.bytes, text.as_bytes()).is_some()
    }

    /// Says why no reader takes the file.
    pub fn refusal(&self) -> Problem {
        if self.bytes.trim_ascii_start().is_empty() {
            Problem::Empty
        } else if let Some(advice) = self.advice() {
            Problem::Unsupported(advice)
        } else if let Some(error) = &self.json_error {
            Problem::Unrecognisable(super::json::damage(error, 1).into())
        } else {
            Problem::NotAReport
        }
    }

    /// For a format that is known but not read, says how to get a report that is.
    fn advice(&self) -> Option<&'static str> {
        let start = self.bytes.trim_ascii_start();
        let advice = if UNREAD_ARCHIVES.iter().any(|magic| start.starts_with(magic)) {
            "xz, bzip2, zstd and 7z are not read; unpack the archive first"
        } else if start.starts_with(b"TAP version") {
            "TAP is not read; `node --test --test-reporter=junit`, or your runner's JUnit reporter, is"
        } else if self.has("stats") && self.has("tests") {
            "Mocha's JSON is not read; `--reporter mocha-junit-reporter` writes JUnit XML"
        } else if self.has("stats") && self.has("results") {
            "mochawesome's JSON is not read; `--reporter mocha-junit-reporter` writes JUnit XML"
        } else if self.has("examples") && self.mentions("\"full_description\"") {
            "RSpec's JSON is not read; `--format RspecJunitFormatter` writes JUnit XML"
        } else if self.has("exitcode") && self.has("summary") {
            "pytest-json-report's JSON is not read; `pytest --junitxml=junit.xml` writes JUnit XML"
        } else if self.has("historyId") {
            "Allure's results are not read; have the runner write JUnit XML too, as `pytest --junitxml` does"
        } else if start.starts_with(b"[") && self.mentions("\"keyword\"") {
            "Cucumber's JSON is not read; `--format junit:junit.xml` writes JUnit XML"
        } else {
            return None;
        };
        Some(advice)
    }
}

/// Collects an object's keys outside the visitor, so that they survive when the JSON breaks off.
struct Keys<'a>(&'a mut Vec<String>);

impl<'de> Visitor<'de> for Keys<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            self.0.push(key);
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
