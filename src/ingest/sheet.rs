//! CSV as people save it: any delimiter, a title above the header, blank rows.

use std::borrow::Cow;
use std::io::{BufRead, Chain, Read};

use csv::{ReaderBuilder, StringRecord};

use super::fault::{Problem, limits};
use super::input::Input;
use super::number::Comma;

const DELIMITERS: [u8; 4] = *b",;\t|";
pub const HEAD_BYTES: usize = 16 << 10;
const MOST_TITLE_LINES: usize = 20;
/// This row is appended to every file. The CSV reader does not report an unclosed quote, but such a quote swallows this.
const END_MARK: &str = "\n\u{3}";
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Where a sheet's header is, and what it says.
pub struct Header {
    pub names: Vec<String>,
    delimiter: u8,
    offset: usize,
}

impl Header {
    /// The first of the opening lines that `accepts` takes for a header.
    pub fn find(head: &[u8], accepts: impl Fn(&[String]) -> bool) -> Option<Self> {
        let mut offset = 0;
        // A Windows line ending is split in two here.
        let lines = head.split_inclusive(|byte| b"\r\n".contains(byte)).take(2 * MOST_TITLE_LINES);
        for line in lines {
            // The comma comes last in any case, for a header of one column.
            let delimiters = DELIMITERS.into_iter().filter(|delimiter| line.contains(delimiter)).chain(*b",");
            for delimiter in delimiters {
                if let Some(names) = split_names(line, delimiter).filter(|names| accepts(names)) {
                    return Some(Self { names, delimiter, offset });
                }
            }
            offset += line.len();
        }
        None
    }

    /// Says what a comma in a number means. Spreadsheets put semicolons between cells where it is the decimal mark.
    pub fn comma(&self) -> Comma {
        if self.delimiter == b';' { Comma::Decimal } else { Comma::Groups }
    }
}

fn split_names(line: &[u8], delimiter: u8) -> Option<Vec<String>> {
    let name = |cell: &[u8]| String::from_utf8_lossy(cell).trim().trim_matches('"').trim().to_owned();
    let mut reader = ReaderBuilder::new().delimiter(delimiter).buffer_capacity(line.len()).from_reader(line);
    Some(reader.byte_headers().ok()?.iter().map(name).collect())
}

/// Reads a column's name as one of the words of `T`: `Duration (ms)` is `duration_ms`.
pub fn column<T: std::str::FromStr>(name: &str) -> Option<T> {
    name.replace(['(', ')', '[', ']', '.', '#'], "").parse().ok()
}

pub struct Sheet<'a> {
    reader: csv::Reader<Chain<Input<'a>, &'static [u8]>>,
    header: StringRecord,
    lines_above: u64,
    row: StringRecord,
}

impl<'a> Sheet<'a> {
    pub fn open(mut input: Input<'a>, header: &Header) -> Result<Self, Problem> {
        input.consume(header.offset);
        let lines_above = input.line() - 1;
        let source = input.chain(END_MARK.as_bytes());
        let reader =
            ReaderBuilder::new().delimiter(header.delimiter).has_headers(false).flexible(true).from_reader(source);
        let mut sheet = Self { reader, header: StringRecord::new(), lines_above, row: StringRecord::new() };
        sheet.advance()?;
        sheet.header = sheet.row.clone();
        Ok(sheet)
    }

    /// Moves to the next row that holds anything. Returns false at the end.
    pub fn advance(&mut self) -> Result<bool, Problem> {
        loop {
            let (input, _end_mark) = self.reader.get_mut().get_mut();
            input.begin_field(limits::ROW_BYTES);
            match self.reader.read_record(&mut self.row) {
                Ok(true) if self.row.as_slice() == &END_MARK[1..] => return Ok(false),
                Ok(true) if self.row.as_slice().ends_with(END_MARK) => {
                    return Err(self.damaged("a quote opens here and never closes; is the file cut short?"));
                }
                Ok(true) if self.row.as_slice().trim_ascii().is_empty() || self.row == self.header => {}
                Ok(true) if self.has_cell_without_heading() => {
                    let found = self.row.len();
                    let expected = self.header.len();
                    return Err(self.damaged(format!(
                        "{found} cells under {expected} headings; quote a cell that holds the delimiter"
                    )));
                }
                Ok(more) => return Ok(more),
                Err(error) if matches!(error.kind(), csv::ErrorKind::Utf8 { .. }) => {
                    return Err(self.damaged("the text is not UTF-8; save the file as \"CSV UTF-8\""));
                }
                Err(error) => return Err(self.damaged(error)),
            }
        }
    }

    fn has_cell_without_heading(&self) -> bool {
        let headings = self.header.len();
        headings > 0 && self.row.len() > headings && self.cells().skip(headings).any(|cell| !cell.is_empty())
    }

    /// The current row, trimmed.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.row.iter().map(|cell| unguard(cell.trim()))
    }

    pub fn is_short(&self) -> bool {
        self.row.len() < self.header.len()
    }

    pub fn line(&self) -> u64 {
        self.lines_above + self.row.position().map_or(1, csv::Position::line)
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> Problem {
        Problem::at(self.line(), cause)
    }
}

/// Keeps a spreadsheet from running a cell as a formula. Reading undoes it.
pub fn guard(cell: &str) -> Cow<'_, str> {
    if cell.trim_start_matches('\'').starts_with(FORMULA_STARTS) { format!("'{cell}").into() } else { cell.into() }
}

fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.trim_start_matches('\'').starts_with(FORMULA_STARTS)).unwrap_or(cell)
}

/// Whether a cell is empty, or what a database or data frame writes for that.
pub fn is_null(cell: &str) -> bool {
    matches!(
        cell,
        "" | "-" | "NULL" | "null" | "None" | "NA" | "N/A" | "n/a" | "#N/A" | "NaN" | "nan" | "\\N" | "unknown"
    )
}

pub fn yes_or_no(cell: &str) -> Option<bool> {
    let is_any = |words: [&str; 5]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    if is_any(["true", "t", "yes", "y", "1"]) {
        Some(true)
    } else {
        is_any(["false", "f", "no", "n", "0"]).then_some(false)
    }
}
