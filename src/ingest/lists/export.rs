//! A tool's list of tests in JSON. No vendor has a reader of its own: each test becomes a row, by its members' names.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::{Column, FlagList, Layout, Row, with_scores_and_times};
use crate::ingest::fault::Problem;
use crate::ingest::formats::json;

/// The members that may hold the list, besides those with `tests` in their names.
const LIST_NAMES: [&str; 5] = ["data", "content", "items", "results", "flags"];
/// JSON:API keeps an object's own members in this one.
const ATTRIBUTES: &str = "attributes";
/// How many objects deep a column is looked for.
const DEEPEST: usize = 3;

type Object<'a> = IndexMap<String, &'a RawValue>;

/// Reads one document, or several that follow one another, as the pages of an API do.
pub fn read(text: &str) -> Result<FlagList, Problem> {
    let mut lines = Lines { text, counted: 0, line: 1 };
    let mut rows = Vec::new();
    let mut has_more_pages = false;
    for page in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let page = page.map_err(|error| json::damage(&error, 1))?.get();
        let line = lines.of(page);
        let (envelope, tests) = split_page(page, line)?;
        has_more_pages = !envelope.text(Column::NextPage).is_empty();
        for test in tests {
            let mut row = row_of(test, lines.of(test))?;
            if row.text(Column::At).is_empty() {
                row.cells[Column::At as usize] = envelope.text(Column::At).to_owned();
            }
            rows.push(row);
        }
    }
    Ok(FlagList { rows: with_scores_and_times(rows)?, has_more_pages })
}

/// Splits a page into what it says of itself, such as its date, and the JSON of each test.
fn split_page(page: &str, line: u64) -> Result<(Row, Vec<&str>), Problem> {
    if page.starts_with('[') {
        return Ok((Row::new(line), elements(page, line)?));
    }
    let members: Object = json::parse(page, line)?;
    let lists = || members.iter().filter(|(_, value)| value.get().starts_with('['));
    let is_list_name = |name: &str| name.to_lowercase().contains("tests") || LIST_NAMES.contains(&name);
    let called_tests = lists().find(|(name, _)| *name == "tests");
    let envelope = row_of(page, line)?;
    match called_tests.or_else(|| lists().find(|(name, _)| is_list_name(name))) {
        Some((_, list)) => Ok((envelope, elements(list.get(), line)?)),
        // JSON Lines have one test in each document.
        None if !envelope.text(Column::TestId).is_empty() => Ok((Row::new(line), vec![page])),
        None => Err(Problem::at(line, "this JSON holds no list of tests; did the tool answer with an error?")),
    }
}

fn elements(list: &str, line: u64) -> Result<Vec<&str>, Problem> {
    let elements: Vec<&RawValue> = json::parse(list, line)?;
    Ok(elements.into_iter().map(RawValue::get).collect())
}

fn row_of(test: &str, line: u64) -> Result<Row, Problem> {
    let mut members = Vec::new();
    if test.starts_with('"') {
        members.push((Column::TestId.to_string(), json::parse(test, line)?));
    } else {
        flatten(test, line, "", DEEPEST, &mut members)?;
    }
    let (names, cells): (Vec<String>, Vec<String>) = members.into_iter().unzip();
    Ok(Layout::new(&names).row(line, &cells))
}

/// Adds an object's members to `flat`, as names and texts. A nested member is named by its path, such as `status.value`.
fn flatten(object: &str, line: u64, path: &str, depth: usize, flat: &mut Vec<(String, String)>) -> Result<(), Problem> {
    for (name, value) in json::parse::<Object>(object, line)? {
        let value = value.get();
        let full_name = format!("{path}{name}");
        if value.starts_with('"') {
            flat.push((full_name, json::parse(value, line)?));
        } else if value.starts_with('{') && depth > 1 {
            let inner = if name == ATTRIBUTES { path.to_owned() } else { full_name + "." };
            flatten(value, line, &inner, depth - 1, flat)?;
        } else if value != "null" {
            flat.push((full_name, value.to_owned()));
        }
    }
    Ok(())
}

/// Finds the lines on which parts of a text begin. They are asked for in order, so the text is counted once.
struct Lines<'a> {
    text: &'a str,
    counted: usize,
    line: u64,
}

impl Lines<'_> {
    fn of(&mut self, part: &str) -> u64 {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.line += self.text[self.counted..start].matches('\n').count() as u64;
        self.counted = start;
        self.line
    }
}
