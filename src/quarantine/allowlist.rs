//! The allowlist file. Edits are made line by line, so that everything else stays as people wrote it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_saphyr::Spanned;

use crate::failure::Failure;
use crate::model::{TimeError, Timestamp};

/// The day on which an entry was added is kept in a comment, because the file's other readers may refuse a new key.
const SINCE: &str = "# since ";
/// The line that opens the list of entries starts with this.
const LIST_KEY: &str = "flakes:";

#[derive(Debug, thiserror::Error)]
pub enum AllowlistError {
    #[error("{0}; it should be a `flakes` list whose entries have `id`, `tracking` and `expires`")]
    Unreadable(String),
    #[error("it is laid out in a way that cannot be edited safely; make the change by hand")]
    Uneditable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub id: String,
    /// The id names a test function, and the entry covers it with any parameters.
    pub all_parameters: bool,
    /// The entry covers only the failures whose type and message contain this.
    pub matching: Option<String>,
    /// A key that was probably meant to be `matching`, where that is missing.
    pub misspelt_key: Option<String>,
    pub tracking: String,
    /// The expiry date as the file writes it. The entry holds through that day, in UTC.
    pub expires: String,
    pub note: String,
    pub since: Option<Timestamp>,
    /// The line of the entry's id in the file, counted from 1.
    pub line: usize,
}

#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
struct File<T> {
    // Unlike a missing key, which is a sign of the wrong file, an empty one is an empty list.
    #[serde(deserialize_with = "Option::deserialize")]
    flakes: Option<Vec<T>>,
}

/// An entry as the file has it.
#[derive(Deserialize)]
struct Written {
    id: Spanned<String>,
    tracking: Option<String>,
    expires: Option<String>,
    note: Option<String>,
    parameters: Option<Parameters>,
    #[serde(default, deserialize_with = "text_if_present")]
    matching: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Parameters {
    All,
}

/// A key with no value is an empty text, because reading it as no limit would excuse every failure.
fn text_if_present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    Ok(Some(Option::<String>::deserialize(value)?.unwrap_or_default().trim().to_owned()))
}

/// Other tools may keep keys of their own in an entry, so only one that is close to `matching` is suspect.
fn resembles_matching(key: &str) -> bool {
    const MOST_TYPOS: usize = 2;
    let key = key.to_lowercase();
    let is_close = key.starts_with('m') && strsim::damerau_levenshtein(&key, "matching") <= MOST_TYPOS;
    key.starts_with("match") || is_close && key != "machine"
}

fn read_entries<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, AllowlistError> {
    if !text.lines().any(has_content) {
        return Ok(Vec::new());
    }
    let unreadable = |error: serde_saphyr::Error| AllowlistError::Unreadable(error.without_snippet().to_string());
    let file: File<T> = serde_saphyr::from_str(text).map_err(unreadable)?;
    Ok(file.flakes.unwrap_or_default())
}

#[derive(Clone, Debug, Default)]
pub struct Allowlist {
    pub text: String,
    pub entries: Vec<Entry>,
}

impl Entry {
    pub fn last_day(&self) -> Result<Timestamp, TimeError> {
        self.expires.parse().map(Timestamp::midnight)
    }

    /// Whether the entry applies to this failure. Its trace is not searched, because a trace quotes source lines that
    /// have nothing to do with the failure.
    pub fn covers(&self, failure: Option<&Failure>) -> bool {
        let Some(text) = &self.matching else { return true };
        failure.is_some_and(|failure| format!("{}: {}", failure.kind, failure.message).contains(text))
    }

    /// What the entry says, as opposed to where it stands and what its comment holds.
    fn content(&self) -> impl PartialEq + use<'_> {
        (&self.id, &self.tracking, &self.expires, &self.note, &self.matching, self.all_parameters)
    }

    /// Writes the entry as lines of YAML.
    fn lines(&self, indent: &str) -> Vec<String> {
        let since = self.since.map(|since| format!(" {SINCE}{}", since.date())).unwrap_or_default();
        let mut lines = vec![
            format!("{indent}- id: {}{since}", quoted(&self.id)),
            format!("{indent}  tracking: {}", quoted(&self.tracking)),
            format!("{indent}  expires: {}", self.expires),
        ];
        lines.extend(self.all_parameters.then(|| format!("{indent}  parameters: all")));
        lines.extend(self.matching.iter().map(|text| format!("{indent}  matching: {}", quoted(text))));
        lines.extend((!self.note.is_empty()).then(|| format!("{indent}  note: {}", quoted(&self.note))));
        lines
    }
}

/// Quotes a text for YAML, which accepts every JSON string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn has_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// The positions in `lines` of the entry whose id is on `line`, which counts from 1. Comments after it are left out.
fn extent(lines: &[String], line: usize) -> Option<std::ops::Range<usize>> {
    let start =
        lines.get(..line)?.iter().rposition(|line| line.trim_start().starts_with("- ") || line.trim() == "-")?;
    let is_outside = |line: &String| has_content(line) && indent(line).len() <= indent(&lines[start]).len();
    let next = (start + 1..lines.len()).find(|&index| is_outside(&lines[index])).unwrap_or(lines.len());
    let last = lines[..next].iter().rposition(|line| has_content(line))?;
    Some(start..last + 1)
}

/// Rewrites the lines of the values that differ. Returns `None` if the entry's layout is not understood.
fn renew(lines: &mut Vec<String>, old: &Entry, new: &Entry) -> Option<()> {
    let mut entry_lines = extent(lines, old.line)?;
    let margin = format!("{}  ", indent(&lines[entry_lines.start]));
    let values = |entry: &Entry| {
        [
            ("note:", Some(quoted(&entry.note))),
            ("matching:", entry.matching.as_deref().map(quoted)),
            ("expires:", Some(entry.expires.clone())),
            ("tracking:", Some(quoted(&entry.tracking))),
        ]
    };
    for ((key, old_value), (_, value)) in values(old).into_iter().zip(values(new)) {
        if value == old_value {
            continue;
        }
        let line = entry_lines.clone().find(|&line| lines[line].trim_start_matches([' ', '-']).starts_with(key));
        match (line, value) {
            (None, value) => lines.insert(entry_lines.end, format!("{margin}{key} {}", value?)),
            (Some(line), None) => {
                lines.remove(line);
                entry_lines.end -= 1;
            }
            (Some(line), Some(value)) => {
                let (start, rest) = lines[line].split_once(key)?;
                // A `#` with a quote after it is inside the old value, and starts no comment.
                let comment =
                    rest.rfind(" #").map(|hash| &rest[hash..]).filter(|comment| !comment.contains(['"', '\'']));
                lines[line] = format!("{start}{key} {value}{}", comment.unwrap_or_default());
            }
        }
    }
    Some(())
}

impl Allowlist {
    pub fn parse(text: String) -> Result<Self, AllowlistError> {
        // Some old editors end each line with a carriage return alone.
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
        let written: Vec<Written> = read_entries(&text)?;
        // The entries are read a second time for the names of all their keys, among which one may be misspelt.
        let keys = read_entries(&text)?;
        let lines: Vec<&str> = text.lines().collect();
        let entry = |(written, keys): (Written, BTreeMap<String, IgnoredAny>)| {
            let Written { id, tracking, expires, note, parameters, matching } = written;
            let misspelt_key = keys.into_keys().find(|key| matching.is_none() && resembles_matching(key));
            let line = id.referenced.line() as usize;
            let since = lines.get(line.wrapping_sub(1)).and_then(|line| line.rsplit_once(SINCE)?.1.parse().ok());
            let trimmed = |text: Option<String>| text.unwrap_or_default().trim().to_owned();
            Entry {
                id: id.value.trim().to_owned(),
                all_parameters: parameters.is_some(),
                matching,
                misspelt_key,
                tracking: trimmed(tracking),
                expires: trimmed(expires),
                note: trimmed(note),
                since,
                line,
            }
        };
        let entries = written.into_iter().zip(keys).map(entry).collect();
        Ok(Self { text, entries })
    }

    /// Adds entries at the end of the list.
    pub fn with(&self, new: &[Entry]) -> Result<Self, AllowlistError> {
        let expected = self.entries.iter().chain(new).collect();
        let new_lines = |indent: &str| new.iter().flat_map(|entry| entry.lines(indent)).collect::<Vec<_>>();
        self.edited(expected, |lines| {
            if let Some(last) = self.entries.last() {
                let last = extent(lines, last.line)?;
                lines.splice(last.end..last.end, new_lines(indent(&lines[last.start])));
                return Some(());
            }
            let key = lines.iter().position(|line| line.starts_with(LIST_KEY)).unwrap_or_else(|| {
                lines.push(LIST_KEY.to_owned());
                lines.len() - 1
            });
            lines[key] = lines[key].replacen(" []", "", 1);
            lines.splice(key + 1..key + 1, new_lines("  "));
            Some(())
        })
    }

    /// Gives the entries at these positions new values, and leaves their comments and other keys alone.
    pub fn renewed(&self, renewals: &BTreeMap<usize, Entry>) -> Result<Self, AllowlistError> {
        let expected =
            self.entries.iter().enumerate().map(|(position, old)| renewals.get(&position).unwrap_or(old)).collect();
        // The edits go from the bottom up, so that no edit moves the lines of an entry that is still to come.
        self.edited(expected, |lines| {
            renewals.iter().rev().try_for_each(|(&position, new)| renew(lines, &self.entries[position], new))
        })
    }

    /// Removes the entries at the positions in `gone`, which must be in rising order.
    pub fn without(&self, gone: &[usize]) -> Result<Self, AllowlistError> {
        let expected: Vec<&Entry> = (0..self.entries.len())
            .filter(|position| gone.binary_search(position).is_err())
            .map(|position| &self.entries[position])
            .collect();
        let is_emptied = expected.is_empty();
        self.edited(expected, |lines| {
            for &position in gone.iter().rev() {
                lines.drain(extent(lines, self.entries[position].line)?);
            }
            if is_emptied && let Some(key) = lines.iter_mut().find(|line| line.starts_with(LIST_KEY)) {
                key.insert_str(LIST_KEY.len(), " []");
            }
            Some(())
        })
    }

    /// Applies `edit` and parses the result again. It is refused unless it holds exactly the `expected` entries.
    fn edited(
        &self,
        expected: Vec<&Entry>,
        edit: impl FnOnce(&mut Vec<String>) -> Option<()>,
    ) -> Result<Self, AllowlistError> {
        let mut lines: Vec<String> = self.text.lines().map(String::from).collect();
        let ending = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let result = edit(&mut lines).and_then(|()| Self::parse(lines.join(ending) + ending).ok());
        result
            .filter(|new| new.entries.iter().map(Entry::content).eq(expected.into_iter().map(Entry::content)))
            .ok_or(AllowlistError::Uneditable)
    }
}
