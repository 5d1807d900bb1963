//! From the rows of an attempts table to attempts.

use std::borrow::Cow;

use foldhash::HashMap;

use super::Column;
use super::links::Links;
use super::starts::Starts;
use crate::failure::mask_secrets;
use crate::ingest::clean::{commit, stated};
use crate::ingest::fault::Problem;
use crate::ingest::formats::json::{self, Members};
use crate::ingest::formats::{Format, same_text};
use crate::ingest::identity;
use crate::ingest::number::{self, Comma};
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::report::RunFacts;
use crate::ingest::sheet::{is_null, yes_or_no};
use crate::model::text::truncate;
use crate::model::{DayOrder, Millis, Status, Timestamp};

/// The cells of a row that describe its run.
type RunCells = [String; Column::StartedAt as usize + 1];

pub struct Row<'a> {
    line: u64,
    cells: [Cow<'a, str>; Column::ALL.len()],
    dimensions: Vec<(&'a str, Cow<'a, str>)>,
}

impl<'a> Row<'a> {
    pub fn new(line: u64) -> Self {
        Self { line, cells: [const { Cow::Borrowed("") }; Column::ALL.len()], dimensions: Vec::new() }
    }

    pub fn set(&mut self, column: Option<Column>, name: &'a str, cell: Cow<'a, str>) {
        match column {
            _ if cell.is_empty() => {}
            Some(column) => self.cells[column as usize] = cell,
            None => self.dimensions.push((name, cell)),
        }
    }

    fn text(&self, column: Column) -> &str {
        &self.cells[column as usize]
    }

    /// A cell that is neither empty nor a database's word for empty.
    fn value(&self, column: Column) -> Option<&str> {
        Some(self.text(column)).filter(|cell| !is_null(cell))
    }

    fn unreadable(&self, column: Column, expected: &str) -> Problem {
        // A credential that has been cut may no longer look like one.
        let cell = mask_secrets(self.text(column));
        Problem::at(self.line, format!("the {column} `{}` is not {expected}", truncate(&cell, 40, "…")))
    }

    fn number(&self, column: Column, comma: Comma) -> Result<Option<f64>, Problem> {
        let read = |cell| number::parse(cell, comma).ok_or_else(|| self.unreadable(column, "a number"));
        self.value(column).map(read).transpose()
    }

    fn status(&self) -> Result<Status, Problem> {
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

    fn duration(&self, comma: Comma) -> Result<Option<Millis>, Problem> {
        let with_unit = |cell: &str| {
            let unit = |(name, ms): (&str, f64)| Some(number::parse(cell.strip_suffix(name)?, comma)? * ms);
            let advice = "in a known unit; name the column duration_ms or duration_s";
            [("ms", 1.0), ("s", 1e3)]
                .into_iter()
                .find_map(unit)
                .ok_or_else(|| self.unreadable(Column::Duration, advice))
        };
        // Beside decimal commas, the point in 2.500 ms groups digits.
        let is_grouped = comma == Comma::Decimal && ends_in_thousands(self.text(Column::Milliseconds));
        let ms = self.number(Column::Milliseconds, comma)?.map(|ms| if is_grouped { ms * 1e3 } else { ms });
        let ms = match (ms, self.number(Column::Seconds, Comma::Decimal)?) {
            (None, None) => self.value(Column::Duration).map(with_unit).transpose()?,
            (ms, seconds) => ms.or(seconds.map(|seconds| seconds * 1e3)),
        };
        Ok(ms.and_then(Millis::from_f64))
    }
}

/// Digits, with one point before the last three.
fn ends_in_thousands(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'1'..=b'9', .., b'.', _, _, _])
        && cell.bytes().filter(|b| !b.is_ascii_digit()).count() == 1
}

pub struct Rows {
    comma: Comma,
    /// The last row's run and dimensions, which the next row usually repeats.
    run_cells: RunCells,
    dimension_cells: Vec<String>,
    /// The report of each run that has an id. Its time is left out, because every row may have its own.
    reports: HashMap<RunCells, usize>,
    starts: Starts,
    links: Links,
    has_rows: bool,
    id: String,
    states_tries: bool,
}

impl Rows {
    pub fn new(comma: Comma) -> Self {
        Self {
            comma,
            run_cells: RunCells::default(),
            dimension_cells: Vec::new(),
            reports: HashMap::default(),
            starts: Starts::default(),
            links: Links::default(),
            has_rows: false,
            id: String::new(),
            states_tries: false,
        }
    }

    pub fn record(&mut self, mut row: Row, out: &mut Recorder) -> Result<(), Problem> {
        identity::join(&mut self.id, [Column::Class, Column::Name, Column::TestId].map(|column| row.text(column)));
        if self.id.is_empty() {
            return Err(Problem::at(row.line, "the row has no test_id"));
        }
        self.set_own_link_apart(&mut row);
        let row = &row;
        let repeats_run = self.run_cells.iter().zip(&row.cells).all(|(last, own)| same_text(last, own));
        if !self.has_rows || !repeats_run {
            self.enter_run(row, out)?;
        }
        self.set_dimensions(row, out)?;
        let test = out.given_test(&self.id, row.text(Column::File))?;
        let duration = row.duration(self.comma)?;
        let attempt = match row.status()? {
            Status::Fail => {
                out.failed(duration, row.text(Column::ErrorType), row.text(Column::Message), row.text(Column::Trace))
            }
            status => Try::new(status, duration),
        };
        let own_try = row.number(Column::Try, self.comma)?;
        self.states_tries |= own_try.is_some();
        let number = own_try.or(row.number(Column::Attempt, self.comma)?);
        out.numbered_attempt(test, number.map(|number| number as i32), attempt);
        Ok(())
    }

    /// Makes a dimension of a link that leads to the row's own test, and gives the row the link of its job.
    fn set_own_link_apart(&mut self, row: &mut Row) {
        let job = [Column::RunId, Column::RunAttempt, Column::Variant].map(|column| row.text(column));
        if row.value(Column::RunId).is_some()
            && let Some(link) = row.value(Column::Url)
            && let Some(of_job) = self.links.in_place_of(link, job, &self.id)
        {
            let own = std::mem::replace(&mut row.cells[Column::Url as usize], of_job.to_owned().into());
            row.dimensions.push((Column::Url.word(), own));
        }
    }

    /// Sends the following attempts to the row's report.
    fn enter_run(&mut self, row: &Row, out: &mut Recorder) -> Result<(), Problem> {
        self.run_cells.iter_mut().zip(&row.cells).for_each(|(own, cell)| str::clone_into(cell, own));
        let time = std::mem::take(&mut self.run_cells[Column::StartedAt as usize]);
        let report = match self.reports.get(&self.run_cells) {
            Some(&report) => report,
            None => self.open_run(row, out)?,
        };
        self.run_cells[Column::StartedAt as usize] = time;
        self.has_rows = true;
        out.keep_compact();
        out.reopen(report);
        row.value(Column::StartedAt).map_or(Ok(()), |time| self.starts.note(report, time, row.line))
    }

    fn open_run(&mut self, row: &Row, out: &mut Recorder) -> Result<usize, Problem> {
        let text = |column| row.value(column).and_then(stated);
        // A spreadsheet shows 8841203917 as 8.84E+09, and saves it so: different runs would become one.
        let is_rounded = |cell: &str| cell.contains("E+") && number::parse(cell, Comma::Decimal).is_some();
        if let Some(column) = [Column::RunId, Column::Commit].into_iter().find(|&column| is_rounded(row.text(column))) {
            return Err(row.unreadable(column, "whole: a spreadsheet rounded it; format the column as text"));
        }
        let run_id = text(Column::RunId);
        let has_id = run_id.is_some();
        let time = row.value(Column::StartedAt);
        let facts = RunFacts {
            run_attempt: row.number(Column::RunAttempt, self.comma)?.map(|number| number as u32),
            commit_sha: commit(row.text(Column::Commit)),
            head_sha: text(Column::HeadCommit),
            branch: text(Column::Branch),
            url: text(Column::Url),
            variant: text(Column::Variant),
            experiment: yes_or_no(row.text(Column::Experiment)) == Some(true),
            // With no id, the time tells runs apart. `finish` settles its day order.
            started_at: time.filter(|_| !has_id).and_then(|time| Timestamp::parse(time, Some(DayOrder::DayFirst)).ok()),
            run_id,
            ..RunFacts::default()
        };
        let report = out.open(facts);
        out.facts(report).started_at = None;
        if has_id {
            self.reports.insert(self.run_cells.clone(), report);
        }
        Ok(report)
    }

    fn set_dimensions(&mut self, row: &Row, out: &mut Recorder) -> Result<(), Problem> {
        let object = row.text(Column::Dimensions);
        let cells = || row.dimensions.iter().flat_map(|(name, cell)| [*name, cell]).chain([object]);
        let last = &self.dimension_cells;
        if cells().count() == last.len() && cells().zip(last).all(|(a, b)| same_text(a, b)) {
            return Ok(());
        }
        self.dimension_cells = cells().map(String::from).collect();
        let Members(members) = json::parse(row.value(Column::Dimensions).unwrap_or("{}"), row.line)?;
        let columns = row.dimensions.iter().map(|(name, cell)| (*name, &**cell));
        out.dimensions(members.iter().map(|(name, value)| (&**name, &**value)).chain(columns));
        Ok(())
    }

    pub fn finish(self, out: &mut Recorder) -> Result<(), Problem> {
        self.starts.finish(out)?;
        if !self.states_tries {
            out.restart_tries_in_reruns();
        }
        out.end_document(Format::Table)
    }
}
