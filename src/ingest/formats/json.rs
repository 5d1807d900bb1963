//! What the JSON readers share.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::{fmt, io};

use regex::Regex;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::excerpt::Excerpt;
use super::guard::Guarded;
use super::lenient::Forgiving;
use super::mend::{Mended, mend};
use crate::ingest::TestKey;
use crate::ingest::fault::{Problem, limits};
use crate::ingest::identity::pattern;
use crate::ingest::input::{Bounded, Input};
use crate::ingest::recorder::{Recorder, Try};
use crate::model::text::truncate;

/// A parser's message may quote a value of any length, so it is cut to this width.
const LONGEST_CAUSE: usize = 160;
/// A row of our own export has this many members.
const USUAL_MEMBERS: usize = 24;

/// Parses JSON that starts on line `first_line` of its file.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str, first_line: u64) -> Result<T, Problem> {
    serde_json::from_str(text).map_err(|error| damage(&error, first_line))
}

/// Like [`parse`], for a runner's own JSON, in which a value may have any type.
pub fn parse_leniently<'a, T: Deserialize<'a>>(text: &'a str, first_line: u64) -> Result<T, Problem> {
    parse(text, first_line).map(|Forgiving(value)| value)
}

/// Describes the error by the line of the file, for JSON that starts on its line `first_line`.
pub fn damage(error: &serde_json::Error, first_line: u64) -> Problem {
    let line = first_line + (error.line() as u64).saturating_sub(1);
    let full = error.to_string();
    let cause = full.rsplit_once(" at line ").map_or(&*full, |(cause, _)| cause);
    if error.is_eof() {
        Problem::at(line, "the JSON ends too early; is the file cut short?")
    } else {
        Problem::at(line, format!("column {}: {}", error.column(), truncate(cause, LONGEST_CAUSE, "…")))
    }
}

/// Reads each of the documents that follow one another. Members that `T` lacks, such as
/// attachments, are passed over without being held.
pub fn for_each_document<T: DeserializeOwned>(
    input: Input,
    mut read: impl FnMut(T) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let source = io::BufReader::new(Guarded::new(Bounded(Mended(input), limits::HELD_BYTES)));
    for document in serde_json::Deserializer::from_reader(source).into_iter() {
        let Forgiving(document) = document.map_err(|error| damage(&error, 1))?;
        read(document)?;
    }
    Ok(())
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
        let length = line.len();
        mend(&mut line, length);
        match str::from_utf8(line.trim_ascii()) {
            Ok("") => {}
            Ok(text) => read(number, text)?,
            Err(_) => return Err(Problem::at(number, "the text is not UTF-8")),
        }
    }
    Ok(())
}

/// Replaces `NaN` and `Infinity`, which Python writes but JSON does not allow, with `null`.
pub fn from_python(text: &str) -> Cow<'_, str> {
    // Strings are matched too, so that the same words inside them are left alone.
    static STRING_OR_ILLEGAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|NaN|-?Infinity"#));
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    STRING_OR_ILLEGAL.replace_all(text, |found: &regex::Captures| {
        let is_string = found[0].starts_with('"');
        if is_string { &found[0] } else { "null" }.to_owned()
    })
}

/// The start and end of what a test printed to one stream: a text, or a list of lines or of `{"text": ...}`.
#[derive(Default, Deserialize)]
#[serde(from = "Value")]
pub struct Printed(pub String);

impl From<Value> for Printed {
    fn from(value: Value) -> Self {
        let mut all = Excerpt::default();
        for piece in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            if let Some(line) = piece.as_str() {
                all.push(line.trim_end_matches('\n').as_bytes());
                all.push(b"\n");
            }
            all.push(piece["text"].as_str().unwrap_or_default().as_bytes());
        }
        Self(all.into_string())
    }
}

/// Gives a try what its test printed, if that is wanted.
pub fn add_output(attempt: &mut Try, test: TestKey, streams: [&Printed; 2], out: &mut Recorder) {
    if out.wants_output(test, attempt.status) {
        attempt.output = out.output(test, attempt.status, &streams.map(|stream| &*stream.0).concat());
    }
}

/// Refuses too many retries. A report may give them as a bare number, and each becomes an attempt.
pub fn checked_retries(count: u64) -> Result<usize, Problem> {
    let refusal = || Problem::Refused(format!("a test has {count} retries, over the limit of {}", limits::RETRIES));
    usize::try_from(count).ok().filter(|&count| count <= limits::RETRIES).ok_or_else(refusal)
}

/// A string that is copied only if it holds escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order, each value as text: `null` is empty, and an object is its JSON.
pub struct Members<'a>(pub Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(USUAL_MEMBERS)))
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
