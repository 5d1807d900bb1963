//! Lists of tests that people and other tools write: labels, and a detector's flags.

use std::io::Read;

use serde_json::value::RawValue;

use super::fault::Problem;
use super::formats::json::{self, Members};
use super::input::{Input, read_text};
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
        At = "at" | "labelled_at" | "labeled_at" | "flagged_at" | "date" | "timestamp" | "detected_at" | "generated_at",
        Source = "source",
        Blind = "blind",
        Score = "score" | "flakiness_score" | "flakiness" | "flaky_score" | "flake_rate" | "confidence",
        Flagged = "flagged" | "is_flagged",
RunId = "run_id",
Variant = "variant",
Settles = "settles",
Status = "status" | "classification" | "prediction",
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

/// A table with `test_id`, a JSON report with `tests[]`, or one id per line.
pub fn read_flags(source: impl Read) -> Result<Vec<Row>, Problem> {
    let mut input = Input::text(source, None);
    match input.peek(HEAD_BYTES)?.trim_ascii_start() {
        [] => return Err(Problem::Refused("the file is empty; did the tool's export fail?".to_owned())),
        [b'{', ..] => return read_report(&read_text(input)?),
        [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => {
            return read_report(&format!("{{\"tests\":{}}}", read_text(input)?));
        }
        _ => {}
    }
    // Ids often hold commas, so a lone column is read by line.
    if let Some(header) = Header::find(input.peek(HEAD_BYTES)?, |names| names.len() > 1 && has(names, Column::TestId)) {
        return read_sheet(input, &header);
    }
    read_ids(input)
}

/// One id per line.
pub fn read_ids(source: impl Read) -> Result<Vec<Row>, Problem> {
    let (mut input, mut rows) = (Input::text(source, None), Vec::new());
    json::for_each_line(&mut input, |line, text| {
        let quoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let id = quoted.map_or_else(|| text.to_owned(), |text| text.replace("\"\"", "\""));
        if sheet::column(&id) == Some(Column::TestId) {
            // A title may stand above the first header. Unlike an id, it is prose.
            rows.retain(|row: &Row| !row.text(Column::TestId).contains(' ') || row.text(Column::TestId).contains("::"));
        } else if !id.starts_with('#') && !id.is_empty() {
            let mut row = Row::new(line);
            row.cells[Column::TestId as usize] = id;
            rows.push(row);
        }
        Ok(())
    })?;
    Ok(rows)
}

fn read_report(text: &str) -> Result<Vec<Row>, Problem> {
    #[derive(serde::Deserialize)]
    struct Report<'a> {
        #[serde(borrow)]
        tests: Vec<&'a RawValue>,
    }
    let row_of = |json: &str, line| {
        let Members(members) = json::parse(json, line)?;
        let names: Vec<String> = members.iter().map(|(name, _)| name.to_string()).collect();
        let cell =
            |column| position(&names, Column::ALL[column]).map(|at| members[at].1.to_string()).unwrap_or_default();
        Ok::<_, Problem>(Row { cells: std::array::from_fn(cell), ..Row::new(line) })
    };
    let (Report { tests }, whole) = (json::parse(text, 1)?, row_of(text, 1)?);
    let (mut rows, mut line, mut counted) = (Vec::new(), 1, 0);
    for test in tests.into_iter().map(RawValue::get) {
        let start = test.as_ptr().addr() - text.as_ptr().addr();
        (line, counted) = (line + text[counted..start].matches('\n').count() as u64, start);
        let mut row = row_of(test, line)?;
        if row.text(Column::At).is_empty() {
            row.cells[Column::At as usize] = whole.text(Column::At).to_owned();
        }
        rows.push(row);
    }
    with_scores_and_times(rows)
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
        rows.push(row);
    }
    with_scores_and_times(rows)
}

fn with_scores_and_times(mut rows: Vec<Row>) -> Result<Vec<Row>, Problem> {
    for row in rows.iter_mut().filter(|row| !is_null(row.text(Column::Score))) {
        let score = row.text(Column::Score);
        let unreadable = || Problem::at(row.line, format!("the score `{}` is not a number", truncate(score, 40, "…")));
        row.score = Some(number::parse(score, number::Comma::Decimal).ok_or_else(unreadable)?);
    }
    let order = DayOrder::proven_by(rows.iter().map(|row| row.text(Column::At)));
    for row in rows.iter_mut().filter(|row| !is_null(row.text(Column::At))) {
        row.at = Some(Timestamp::parse(row.text(Column::At), order).map_err(|error| Problem::at(row.line, error))?);
    }
    Ok(rows)
}
