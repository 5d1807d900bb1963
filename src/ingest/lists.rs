//! Lists of tests that people and other tools write: labels, and a detector's flags.

use std::io::Read;

use super::fault::Problem;
use super::formats::json;
use super::input::Input;
use super::number;
use super::sheet::{self, HEAD_BYTES, Header, Sheet, is_null, yes_or_no};
use crate::model::text::truncate;
use crate::model::{DayOrder, Timestamp, words};

words! {
    pub enum Column {
        TestId = "test_id" | "test" | "test_identifier" | "nodeid" | "test_name" | "test_case" | "name" | "id",
        Label = "label" | "judgement" | "flaky" | "is_flaky" | "verdict" | "truth" | "ground_truth",
        Note = "note" | "notes" | "comment",
        Author = "author" | "labelled_by" | "labeled_by" | "by",
        At = "at" | "labelled_at" | "labeled_at" | "flagged_at" | "date" | "timestamp" | "detected_at",
        Source = "source",
        Blind = "blind",
        Score = "score" | "flakiness_score" | "flakiness" | "flaky_score" | "flake_rate" | "confidence",
        Flagged = "flagged",
    }
}

pub struct Row {
    pub line: u64,
    cells: [String; Column::ALL.len()],
    pub at: Option<Timestamp>,
    pub score: Option<f64>,
}

impl Row {
    fn new(line: u64) -> Self {
        Self { line, cells: Default::default(), at: None, score: None }
    }

    pub fn text(&self, column: Column) -> &str {
        &self.cells[column as usize]
    }

    pub fn yes_or_no(&self, column: Column) -> Option<bool> {
        yes_or_no(self.text(column))
    }
}

/// A table with `test_id` and `label`.
pub fn read_labels(source: impl Read) -> Result<Vec<Row>, Problem> {
    let mut input = Input::text(source, None);
    let header = Header::find(input.peek(HEAD_BYTES)?, |names| has(names, Column::TestId) && has(names, Column::Label));
    read_sheet(
        input,
        &header.ok_or_else(|| Problem::Refused("found no header with the columns test_id and label".to_owned()))?,
    )
}

/// A table with `test_id`, or one id per line.
pub fn read_flags(source: impl Read) -> Result<Vec<Row>, Problem> {
    let mut input = Input::text(source, None);
    // Ids often hold commas, so a lone column is read by line.
    if let Some(header) = Header::find(input.peek(HEAD_BYTES)?, |names| names.len() > 1 && has(names, Column::TestId)) {
        return read_sheet(input, &header);
    }
    let mut rows = Vec::new();
    json::for_each_line(&mut input, |line, text| {
        let quoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let id = quoted.map_or_else(|| text.to_owned(), |text| text.replace("\"\"", "\""));
        if sheet::column(&id) == Some(Column::TestId) {
            rows.clear();
        } else if !id.starts_with('#') && !id.is_empty() {
            let mut row = Row::new(line);
            row.cells[Column::TestId as usize] = id;
            rows.push(row);
        }
        Ok(())
    })?;
    Ok(rows)
}

fn has(names: &[String], column: Column) -> bool {
    position(names, column).is_some()
}

/// A column's own name outranks its synonyms, and `name` or `id` may well be something else.
fn position(names: &[String], column: Column) -> Option<usize> {
    let rank = |name: &str| {
        (
            !name.eq_ignore_ascii_case(column.word()),
            !name.to_lowercase().contains("test"),
            name.eq_ignore_ascii_case("id"),
        )
    };
    (0..names.len()).filter(|&at| sheet::column(&names[at]) == Some(column)).min_by_key(|&at| rank(&names[at]))
}

fn read_sheet(input: Input, header: &Header) -> Result<Vec<Row>, Problem> {
    let positions: Vec<Option<usize>> = Column::ALL.iter().map(|&column| position(&header.names, column)).collect();
    let (mut sheet, mut rows) = (Sheet::open(input, header)?, Vec::new());
    while sheet.advance()? {
        let mut row = Row::new(sheet.line());
        row.cells = std::array::from_fn(|column| {
            positions[column].and_then(|at| sheet.cells().nth(at)).unwrap_or_default().to_owned()
        });
        let score = row.text(Column::Score);
        if !is_null(score) {
            let unreadable = || sheet.damaged(format!("the score `{}` is not a number", truncate(score, 40, "…")));
            row.score = Some(number::parse(score, number::Comma::Decimal).ok_or_else(unreadable)?);
        }
        rows.push(row);
    }
    let order = DayOrder::proven_by(rows.iter().map(|row| row.text(Column::At)));
    for row in rows.iter_mut().filter(|row| !is_null(row.text(Column::At))) {
        row.at = Some(Timestamp::parse(row.text(Column::At), order).map_err(|error| Problem::at(row.line, error))?);
    }
    Ok(rows)
}
