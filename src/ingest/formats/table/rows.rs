//! From the rows of an attempts table to attempts.

use foldhash::HashMap;

use super::Column;
use super::links::{LinkSample, Links};
use super::row::Row;
use super::starts::Starts;
use crate::ingest::clean::{commit, stated};
use crate::ingest::fault::Problem;
use crate::ingest::formats::json::{self, Members};
use crate::ingest::formats::{Format, same_text};
use crate::ingest::identity;
use crate::ingest::number::{self, Comma};
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::report::RunFacts;
use crate::ingest::sheet::yes_or_no;
use crate::model::{DayOrder, Status, Timestamp};

/// What tells one of a table's reports from another.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct ReportKey {
    /// The cells of a row that describe its run.
    run_cells: [String; Column::StartedAt as usize + 1],
    /// This is zero unless each test has a link of its own; see [`super::links`].
    layer: u32,
}

pub struct Rows {
    comma: Comma,
    /// The last row's report and dimensions, which the next row usually repeats.
    current: ReportKey,
    dimension_cells: Vec<String>,
    /// The report of each run that has an id. Its time is left out, because every row may have its own.
    reports: HashMap<ReportKey, usize>,
    starts: Starts,
    links: Links,
    has_rows: bool,
    /// The id of the last row's test. It is kept only so that its buffer can be used again.
    id: String,
    states_tries: bool,
}

impl Rows {
    pub fn new(comma: Comma) -> Self {
        Self {
            comma,
            current: ReportKey::default(),
            dimension_cells: Vec::new(),
            reports: HashMap::default(),
            starts: Starts::default(),
            links: Links::Unclear(LinkSample::default()),
            has_rows: false,
            id: String::new(),
            states_tries: false,
        }
    }

    pub fn record(&mut self, row: Row, out: &mut Recorder) -> Result<(), Problem> {
        match &mut self.links {
            Links::Unclear(sample) if sample.wants(&row) => {
                sample.hold(row);
                if sample.is_enough() { self.record_held_rows(out) } else { Ok(()) }
            }
            _ => self.record_now(row, out),
        }
    }

    fn record_held_rows(&mut self, out: &mut Recorder) -> Result<(), Problem> {
        self.links.decide().into_iter().try_for_each(|row| self.record_now(row, out))
    }

    fn record_now(&mut self, mut row: Row, out: &mut Recorder) -> Result<(), Problem> {
        identity::join(&mut self.id, row.id_parts());
        if self.id.is_empty() {
            return Err(Problem::at(row.line, "the row has no test_id"));
        }
        let test = out.given_test(&self.id, row.text(Column::File))?;
        let layer = match &mut self.links {
            Links::OfTests(links) => links.pool(&mut row, test),
            Links::OfJobs | Links::Unclear(_) => 0,
        };
        let row = &row;
        let repeats_run = self.current.run_cells.iter().zip(&row.cells).all(|(last, own)| same_text(last, own));
        if !self.has_rows || !repeats_run || layer != self.current.layer {
            self.current.layer = layer;
            self.enter_run(row, out)?;
        }
        self.set_dimensions(row, out)?;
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

    /// Sends the following attempts to the row's report.
    fn enter_run(&mut self, row: &Row, out: &mut Recorder) -> Result<(), Problem> {
        self.current.run_cells.iter_mut().zip(&row.cells).for_each(|(own, cell)| str::clone_into(cell, own));
        let time = std::mem::take(&mut self.current.run_cells[Column::StartedAt as usize]);
        let report = match self.reports.get(&self.current) {
            Some(&report) => report,
            None => self.open_run(row, out)?,
        };
        self.current.run_cells[Column::StartedAt as usize] = time;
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
        let report = if self.current.layer == 0 { out.open(facts) } else { out.open_another(facts) };
        out.facts(report).started_at = None;
        if has_id {
            self.reports.insert(self.current.clone(), report);
        }
        Ok(report)
    }

    fn set_dimensions(&mut self, row: &Row, out: &mut Recorder) -> Result<(), Problem> {
        let object = row.text(Column::Dimensions);
        let cells = || row.dimensions.iter().flat_map(|(name, cell)| [&**name, &**cell]).chain([object]);
        let last = &self.dimension_cells;
        if cells().count() == last.len() && cells().zip(last).all(|(a, b)| same_text(a, b)) {
            return Ok(());
        }
        self.dimension_cells = cells().map(String::from).collect();
        let Members(members) = json::parse(row.value(Column::Dimensions).unwrap_or("{}"), row.line)?;
        let columns = row.dimensions.iter().map(|(name, cell)| (&**name, &**cell));
        out.dimensions(members.iter().map(|(name, value)| (&**name, &**value)).chain(columns));
        Ok(())
    }

    pub fn finish(mut self, out: &mut Recorder) -> Result<(), Problem> {
        self.record_held_rows(out)?;
        self.starts.finish(out)?;
        if !self.states_tries {
            out.restart_tries_in_reruns();
        }
        out.end_document(Format::Table)
    }
}
