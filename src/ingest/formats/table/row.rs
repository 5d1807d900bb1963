//! One row of an attempts table, and the values in its cells.

use std::borrow::Cow;

use super::Column;
use crate::failure::mask_secrets;
use crate::ingest::fault::Problem;
use crate::ingest::number::{self, Comma};
use crate::ingest::sheet::{is_null, yes_or_no};
use crate::model::text::truncate;
use crate::model::{Millis, Status};

/// A message quotes at most this many characters of a cell.
const QUOTED_WIDTH: usize = 40;
const MS_PER_SECOND: f64 = 1000.0;
/// The units that a duration may end in, each with its length in milliseconds.
const UNITS: [(&str, f64); 2] = [("ms", 1.0), ("s", MS_PER_SECOND)];
/// A point that groups digits makes a number this many times as large as a decimal point would.
const DIGIT_GROUP: f64 = 1000.0;

pub struct Row<'a> {
    pub line: u64,
    pub cells: [Cow<'a, str>; Column::ALL.len()],
    /// The cells of all other columns, each with its heading.
    pub dimensions: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

impl<'a> Row<'a> {
    pub fn new(line: u64) -> Self {
        Self { line, cells: [const { Cow::Borrowed("") }; Column::ALL.len()], dimensions: Vec::new() }
    }

    pub fn set(&mut self, column: Option<Column>, name: &'a str, cell: Cow<'a, str>) {
        match column {
            _ if cell.is_empty() => {}
            Some(column) => self.cells[column as usize] = cell,
            None => self.dimensions.push((name.into(), cell)),
        }
    }

    /// Copies the cells, so that the row can be kept while later ones are read.
    pub fn into_owned(self) -> Row<'static> {
        let own = |text: Cow<str>| -> Cow<'static, str> { text.into_owned().into() };
        let dimensions = self.dimensions.into_iter().map(|(name, cell)| (own(name), own(cell))).collect();
        Row { line: self.line, cells: self.cells.map(own), dimensions }
    }

    /// Estimates how many bytes a copy of the row takes.
    pub fn size(&self) -> usize {
        let in_cells: usize = self.cells.iter().map(|cell| cell.len()).sum();
        let in_dimensions: usize = self.dimensions.iter().map(|(name, cell)| name.len() + cell.len()).sum();
        size_of::<Self>() + in_cells + in_dimensions
    }

    /// The cells that together give the id of the row's test.
    pub fn id_parts(&self) -> [&str; 3] {
        [Column::Class, Column::Name, Column::TestId].map(|column| self.text(column))
    }

    pub fn text(&self, column: Column) -> &str {
        &self.cells[column as usize]
    }

    /// Returns the cell, unless it is empty or holds a database's word for empty.
    pub fn value(&self, column: Column) -> Option<&str> {
        Some(self.text(column)).filter(|cell| !is_null(cell))
    }

    pub fn unreadable(&self, column: Column, expected: &str) -> Problem {
        // A credential that has been cut may no longer look like one.
        let cell = mask_secrets(self.text(column));
        Problem::at(self.line, format!("the {column} `{}` is not {expected}", truncate(&cell, QUOTED_WIDTH, "…")))
    }

    pub fn number(&self, column: Column, comma: Comma) -> Result<Option<f64>, Problem> {
        let read = |cell| number::parse(cell, comma).ok_or_else(|| self.unreadable(column, "a number"));
        self.value(column).map(read).transpose()
    }

    pub fn status(&self) -> Result<Status, Problem> {
        let word = self.text(Column::Status);
        if !word.is_empty() {
            return word.parse().map_err(|_| self.unreadable(Column::Status, "pass, fail or skip"));
        }
        match yes_or_no(self.text(Column::Passed)) {
            Some(true) => Ok(Status::Pass),
            Some(false) => Ok(Status::Fail),
            None => Err(Problem::at(self.line, "the row has no status")),
        }
    }

    pub fn duration(&self, comma: Comma) -> Result<Option<Millis>, Problem> {
        // Beside decimal commas, the point in 2.500 ms groups digits.
        let is_grouped = comma == Comma::Decimal && ends_in_thousands(self.text(Column::Milliseconds));
        let ms = self.number(Column::Milliseconds, comma)?.map(|ms| if is_grouped { ms * DIGIT_GROUP } else { ms });
        let seconds = self.number(Column::Seconds, Comma::Decimal)?;
        let ms = match ms.or(seconds.map(|seconds| seconds * MS_PER_SECOND)) {
            None => self.duration_with_unit(comma)?,
            stated => stated,
        };
        Ok(ms.and_then(Millis::from_f64))
    }

    /// Reads a cell such as `1.5s`, and returns it in milliseconds.
    fn duration_with_unit(&self, comma: Comma) -> Result<Option<f64>, Problem> {
        let Some(cell) = self.value(Column::Duration) else { return Ok(None) };
        let in_unit = |(unit, ms): (&str, f64)| Some(number::parse(cell.strip_suffix(unit)?, comma)? * ms);
        let expected = "in a known unit; name the column duration_ms or duration_s";
        UNITS.into_iter().find_map(in_unit).map(Some).ok_or_else(|| self.unreadable(Column::Duration, expected))
    }
}

/// Whether the cell has only digits, and one point before the last three.
fn ends_in_thousands(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'1'..=b'9', .., b'.', _, _, _])
        && cell.bytes().filter(|b| !b.is_ascii_digit()).count() == 1
}
