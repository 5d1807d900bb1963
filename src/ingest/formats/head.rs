//! The start of a file that is not XML: enough to tell its format, even if it is cut short.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use crate::ingest::fault::Problem;

/// Room for a build log before Go's first event, or for a first row with a long trace.
pub const BYTES: usize = 256 << 10;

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
        Self {
            bytes,
            keys,
            json_error: outcome.err().filter(|error| is_object && (bytes.len() < BYTES || !error.is_eof())),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|own| own == key)
    }

    /// Whether all of the file is here, and well formed.
    pub fn is_whole(&self) -> bool {
        self.bytes.len() < BYTES && self.json_error.is_none()
    }

    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(self.bytes, text.as_bytes()).is_some()
    }

    /// Why no reader takes it, with the way to a report that one would.
    pub fn refusal(&self) -> Problem {
        let start = self.bytes.trim_ascii_start();
        let hint = match () {
            () if start.is_empty() => return Problem::Empty,
            () if [&b"\xfd7zXZ"[..], b"BZh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"]
                .iter()
                .any(|magic| start.starts_with(magic)) =>
            {
                "xz, bzip2, zstd and 7z are not read; unpack the archive first"
            }
            () if start.starts_with(b"TAP version") => {
                "TAP is not read; `node --test --test-reporter=junit`, or your runner's JUnit reporter, is"
            }
            () if self.has("stats") && self.has("tests") => {
                "Mocha's JSON is not read; `--reporter mocha-junit-reporter` writes JUnit XML"
            }
            () if self.has("stats") && self.has("results") => {
                "mochawesome's JSON is not read; `--reporter mocha-junit-reporter` writes JUnit XML"
            }
            () if self.has("examples") && self.mentions("\"full_description\"") => {
                "RSpec's JSON is not read; `--format RspecJunitFormatter` writes JUnit XML"
            }
            () if self.has("exitcode") && self.has("summary") => {
                "pytest-json-report's JSON is not read; `pytest --junitxml=junit.xml` writes JUnit XML"
            }
            () if self.has("historyId") => {
                "Allure's results are not read; have the runner write JUnit XML too, as `pytest --junitxml` does"
            }
            () if start.starts_with(b"[") && self.mentions("\"keyword\"") => {
                "Cucumber's JSON is not read; `--format junit:junit.xml` writes JUnit XML"
            }
            () => {
                let damage = self.json_error.as_ref().map(|error| super::json::damage(error, 1));
                return damage.map_or(Problem::NotAReport, |problem| Problem::Unrecognisable(problem.into()));
            }
        };
        Problem::Unsupported(hint)
    }
}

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
