//! What the JSON readers share.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::{fmt, io};

use regex::Regex;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::guard::Guarded;
use crate::ingest::fault::{Problem, limits};
use crate::ingest::identity::pattern;
use crate::ingest::input::{Bounded, Input};

/// Parses JSON that starts on line `first_line` of its file.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str, first_line: u64) -> Result<T, Problem> {
    serde_json::from_str(text).map_err(|error| damage(&error, first_line))
}

pub fn damage(error: &serde_json::Error, first_line: u64) -> Problem {
    let (line, full) = (first_line + (error.line() as u64).saturating_sub(1), error.to_string());
    let cause = full.rsplit_once(" at line ").map_or(&*full, |(cause, _)| cause);
    if error.is_eof() {
        Problem::at(line, "the JSON ends too early; is the file cut short?")
    } else {
        Problem::at(line, format!("column {}: {}", error.column(), crate::model::text::truncate(cause, 160, "…")))
    }
}

/// Reads each of the documents that follow one another. Members that `T` lacks, such as
/// captured output and attachments, are passed over without being held.
pub fn for_each_document<T: DeserializeOwned>(
    input: Input,
    mut read: impl FnMut(T) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let documents =
        serde_json::Deserializer::from_reader(io::BufReader::new(Guarded::new(Bounded(input, limits::HELD_BYTES))))
            .into_iter();
    documents.into_iter().try_for_each(|document| read(document.map_err(|error| damage(&error, 1))?))
}

/// A value as text: a string without its quotes, and `null` as nothing.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Calls `read` with the number and text of each line that is not blank.
pub fn for_each_line(input: &mut Input, mut read: impl FnMut(u64, &str) -> Result<(), Problem>) -> Result<(), Problem> {
    let mut line = Vec::new();
    for number in 1.. {
        if !input.next_line(&mut line).map_err(|error| Problem::at(number, error))? {
            break;
        }
        match str::from_utf8(line.trim_ascii()) {
            Ok("") => {}
            Ok(text) => read(number, text)?,
            Err(_) => return Err(Problem::at(number, "the text is not UTF-8")),
        }
    }
    Ok(())
}

/// Python's JSON may hold what JSON may not: `NaN`, `Infinity` and half of a surrogate pair.
pub fn from_python(text: &str) -> Cow<'_, str> {
    static ILLEGAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|NaN|-?Infinity"#));
    if !["NaN", "Infinity", "\\ud"].iter().any(|mark| text.contains(mark)) {
        return text.into();
    }
    ILLEGAL.replace_all(text, |found: &regex::Captures| {
        let string = serde_json::from_str(&found[0]).ok();
        Value::from(string.map(|Lossy(string)| string)).to_string()
    })
}

/// Text that a runner may have cut in the middle of an emoji.
#[derive(Default)]
pub struct Lossy(pub String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Self::default())
    }
}

impl Visitor<'_> for Lossy {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(String::from_utf8_lossy(bytes).into_owned()))
    }
}

impl std::ops::Deref for Lossy {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A report may give retries as a bare number, and each becomes an attempt.
pub fn retries(count: usize) -> Result<usize, Problem> {
    let refusal = || Problem::Refused(format!("a test has {count} retries, over the limit of {}", limits::RETRIES));
    Some(count).filter(|&count| count <= limits::RETRIES).ok_or_else(refusal)
}

/// A string that is copied only if it holds escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order, each value as text: `null` is empty, and an object is its JSON.
pub struct Members<'a>(pub Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(24)))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(name), value)) = map.next_entry::<Text, &RawValue>()? {
            let value = match value.get() {
                "null" => Cow::Borrowed(""),
                raw if raw.starts_with('"') => serde_json::from_str::<Text>(raw).map_err(serde::de::Error::custom)?.0,
                raw => Cow::Borrowed(raw),
            };
            self.0.push((name, value));
        }
        Ok(self)
    }
}
