//! Lists of tests that people and other tools write: labels, and a detector's flags.

mod export;
mod opinion;

use std::io::Read;

pub use self::opinion::{State, eligible_score, raised};
use super::fault::Problem;
use super::formats::json;
use super::input::{Input, read_text};
use super::number;
use super::sheet::{self, HEAD_BYTES, Header, Sheet, is_null, yes_or_no};
use crate::model::text::truncate;
use crate::model::{DayOrder, Mention, Timestamp, words};

/// A cell that is quoted in a message is cut to this width.
const QUOTED_WIDTH: usize = 40;

words! {
    /// The columns that a list may have, each with the headings that tools give it.
    pub enum Column {
        TestId = "test_id" | "test" | "test_identifier" | "nodeid" | "test_name" | "test_case" | "name" | "id"
            | "method" | "test_method" | "method_name",
        Label = "label" | "judgement" | "flaky" | "is_flaky" | "verdict" | "truth" | "ground_truth",
        Note = "note" | "notes" | "comment",
        Author = "author" | "labelled_by" | "labeled_by" | "by",
        At = "at" | "labelled_at" | "labeled_at" | "flagged_at" | "date" | "timestamp" | "detected_at" | "generated_at"
            | "status_timestamp" | "status_last_updated_at" | "updated_at" | "date_flagged" | "flagged_on",
        Source = "source",
        Blind = "blind",
        Score = "score" | "flakiness_score" | "flakiness" | "flaky_score" | "flake_rate" | "confidence",
        Flagged = "flagged" | "is_flagged",
        RunId = "run_id",
        Variant = "variant",
        Settles = "settles",
        Status = "status" | "classification" | "prediction",
        State = "state" | "flaky_state" | "status_value" | "test_state" | "test_status" | "health",
        Tags = "labels",
        Class = "class" | "classname" | "test_class" | "scope" | "container",
        Suite = "suite" | "test_suite" | "suite_name" | "parent",
        Module = "module" | "package",
        File = "file" | "file_path" | "file_name" | "test_file" | "path" | "source_file" | "test_run_metadata_source_file",
        /// Some other figure of how flaky a test is. It serves as the score in a list that has none.
        Measure = "disruptiveness" | "disruptiveness_ratio" | "times_flaked" | "instances" | "flaky_count"
            | "outcome_distribution_flaky" | "failure_rate" | "failure_rate_last_7d" | "test_stats_failure_rate_pct",
        /// When the test flaked, which does not tell when the tool changed its mind.
        FlakedAt = "first_flaked_ts" | "first_flaked" | "first_seen" | "first_detected" | "nondeterminism_first_recorded_at"
            | "latest_occurrence_at" | "most_recent_instance_at" | "workflow_created_at" | "last_flaked" | "last_seen",
        NextPage = "next_page_token" | "page_next_page_token" | "meta_pagination_next_page",
    }
}

pub struct Row {
    pub line: u64,
    cells: [String; Column::ALL.len()],
    pub at: Option<Timestamp>,
    pub flaked_at: Option<Timestamp>,
    pub score: Option<f64>,
}

/// What a tool exported.
pub struct FlagList {
    pub rows: Vec<Row>,
    /// The file ends with a page that points to another.
    pub has_more_pages: bool,
}

impl Row {
    fn new(line: u64) -> Self {
        Self { line, cells: Default::default(), at: None, flaked_at: None, score: None }
    }

    pub fn text(&self, column: Column) -> &str {
        &self.cells[column as usize]
    }

    pub fn mention(&self) -> Mention<'_> {
        let given = |column| Some(self.text(column)).filter(|text| !is_null(text));
        Mention {
            name: self.text(Column::TestId),
            class: given(Column::Class).or(given(Column::Suite)).unwrap_or_default(),
            file: given(Column::File).unwrap_or_default(),
            module: self.text(Column::Module),
        }
    }

    pub fn yes_or_no(&self, column: Column) -> Option<bool> {
        yes_or_no(self.text(column))
    }
}

/// Reads a table with the columns `test_id` and `label`.
pub fn read_labels(source: impl Read) -> Result<Vec<Row>, Problem> {
    let mut input = Input::text(source, None);
    let header = Header::find(input.peek(HEAD_BYTES)?, |names| has(names, Column::TestId) && has(names, Column::Label));
    let missing = || Problem::Refused("found no header with the columns test_id and label".to_owned());
    read_sheet(input, &header.ok_or_else(missing)?)
}

/// Reads a table that names tests or classes, a tool's JSON, or one id per line.
pub fn read_flags(source: impl Read) -> Result<FlagList, Problem> {
    let mut input = Input::text(source, None);
    let is_json = match input.peek(HEAD_BYTES)?.trim_ascii_start() {
        [] => return Err(Problem::Refused("the file is empty; did the tool's export fail?".to_owned())),
        [b'{', ..] => true,
        // An id may start with a bracket too.
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [b'{' | b'"' | b']', ..]),
        _ => false,
    };
    if is_json {
        return export::read(&read_text(input)?);
    }
    // Ids often hold commas, so a lone column is read by line.
    let is_header = |names: &[String]| names.len() > 1 && (has(names, Column::TestId) || has(names, Column::Class));
    let rows = match Header::find(input.peek(HEAD_BYTES)?, is_header) {
        Some(header) => read_sheet(input, &header)?,
        None => read_ids(input)?,
    };
    Ok(FlagList { rows, has_more_pages: false })
}

/// Reads one id per line.
pub fn read_ids(source: impl Read) -> Result<Vec<Row>, Problem> {
    let mut input = Input::text(source, None);
    let mut rows = Vec::new();
    json::for_each_line(&mut input, |line, text| {
        let quoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let id = quoted.map_or_else(|| text.to_owned(), |text| text.replace("\"\"", "\""));
        if sheet::column(&id) == Some(Column::TestId) {
            // A title may stand above the first header. Unlike an id, it is prose.
            let is_prose = |text: &str| text.contains(' ') && !text.contains("::");
            rows.retain(|row: &Row| !is_prose(row.text(Column::TestId)));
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
    names.iter().any(|name| sheet::column(name) == Some(column))
}

/// For each [`Column`], the positions of the headings that could stand for it, likeliest first.
struct Layout([Vec<usize>; Column::ALL.len()]);

impl Layout {
    fn new(names: &[String]) -> Self {
        let mut positions: [Vec<usize>; Column::ALL.len()] = std::array::from_fn(|_| Vec::new());
        for (at, name) in names.iter().enumerate() {
            if let Some(column) = sheet::column::<Column>(name) {
                positions[column as usize].push(at);
            }
        }
        // A column's own name outranks its synonyms, and `name` or `id` may well be something else.
        for (column, positions) in Column::ALL.iter().zip(&mut positions) {
            positions.sort_by_key(|&at| {
                let name = names[at].to_lowercase();
                (name != column.word(), !name.contains("test"), name == "id")
            });
        }
        Self(positions)
    }

    fn row(&self, line: u64, cells: &[impl AsRef<str>]) -> Row {
        let text = |column: usize| {
            let texts = || self.0[column].iter().map(|&at| cells.get(at).map_or("", AsRef::as_ref));
            let is_id = Column::ALL[column] == Column::TestId;
            let meaningful = texts().find(|text| !(is_id && is_serial(text)));
            meaningful.or(texts().next()).unwrap_or_default().to_owned()
        };
        Row { cells: std::array::from_fn(text), ..Row::new(line) }
    }
}

/// Whether an id is a tool's own number or UUID for a test, and no name.
fn is_serial(id: &str) -> bool {
    id.contains(|c: char| c.is_ascii_digit()) && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

fn read_sheet(input: Input, header: &Header) -> Result<Vec<Row>, Problem> {
    let layout = Layout::new(&header.names);
    let mut sheet = Sheet::open(input, header)?;
    let mut rows = Vec::new();
    while sheet.advance()? {
        rows.push(layout.row(sheet.line(), &Vec::from_iter(sheet.cells())));
    }
    with_scores_and_times(rows)
}

/// Parses each row's score and times. This needs all the rows, because any of them may show the order of day and month.
fn with_scores_and_times(mut rows: Vec<Row>) -> Result<Vec<Row>, Problem> {
    let has_scores = rows.iter().any(|row| !is_null(row.text(Column::Score)));
    let scores = if has_scores { Column::Score } else { Column::Measure };
    for row in rows.iter_mut().filter(|row| !is_null(row.text(scores))) {
        let score = row.text(scores);
        let unreadable =
            || Problem::at(row.line, format!("the score `{}` is not a number", truncate(score, QUOTED_WIDTH, "…")));
        row.score = Some(number::parse(score, number::Comma::Decimal).ok_or_else(unreadable)?);
    }
    let order = DayOrder::proven_by(rows.iter().flat_map(|row| [row.text(Column::At), row.text(Column::FlakedAt)]));
    let time = |row: &Row, column| {
        let text = Some(row.text(column)).filter(|text| !is_null(text));
        text.map(|text| Timestamp::parse(text, order).map_err(|error| Problem::at(row.line, error))).transpose()
    };
    for row in &mut rows {
        row.at = time(row, Column::At)?;
        row.flaked_at = time(row, Column::FlakedAt)?;
    }
    Ok(rows)
}
