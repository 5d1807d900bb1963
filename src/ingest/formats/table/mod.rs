//! The attempts table, which `export` writes: as CSV or as JSON Lines.

mod links;
mod row;
mod rows;
mod starts;

use std::borrow::Cow;

use self::row::Row;
use self::rows::Rows;
use super::json::Members;
use crate::ingest::fault::Problem;
use crate::ingest::input::Input;
use crate::ingest::number::Comma;
use crate::ingest::recorder::Recorder;
use crate::ingest::sheet::{self, Header, Sheet};
use crate::model::words;

words! {
    enum Column {
        // The first nine describe the run.
        RunId = "run_id" | "run" | "build" | "build_id" | "build_number" | "pipeline_id" | "workflow_run_id",
        RunAttempt = "run_attempt",
        Commit = "commit_sha" | "commit" | "sha" | "git_sha" | "commit_hash" | "commit_id" | "revision",
        HeadCommit = "head_sha",
        Branch = "branch" | "branch_name" | "git_branch",
        Url = "url" | "run_url",
        Variant = "variant",
        Experiment = "experiment",
        StartedAt = "started_at" | "timestamp" | "date" | "datetime" | "start_time" | "started" | "created_at",
        TestId = "test_id" | "test" | "test_identifier" | "nodeid" | "test_case",
        Name = "name" | "test_name",
        Class = "classname" | "class" | "test_class",
        File = "file",
        Attempt = "attempt" | "attempt_number",
        Try = "try",
        Status = "status" | "result" | "outcome" | "test_status" | "test_result",
        Passed = "passed" | "success",
        Milliseconds = "duration_ms" | "time_ms" | "elapsed_ms",
        Seconds = "duration_s" | "duration_sec" | "duration_secs" | "duration_seconds" | "time_s" | "seconds",
        Duration = "duration" | "elapsed",
        ErrorType = "error_type" | "exception_type",
        Signature = "error_sig",
        Message = "message" | "error_message" | "failure_message" | "error",
        Trace = "trace" | "stack_trace" | "traceback",
        Dimensions = "dimensions",
    }
}

/// Finds the column that each heading stands for, or `None` for a dimension. A column's own name outranks its synonyms.
fn columns<S: AsRef<str>>(names: &[S]) -> Vec<Option<Column>> {
    let mut columns: Vec<Option<Column>> = names.iter().map(|name| sheet::column(name.as_ref())).collect();
    let has_id = columns.contains(&Some(Column::TestId));
    for &column in Column::ALL {
        let claimants: Vec<usize> = (0..columns.len()).filter(|&at| columns[at] == Some(column)).collect();
        let exact = claimants.iter().find(|&&at| names[at].as_ref().eq_ignore_ascii_case(column.word()));
        let superseded = has_id && matches!(column, Column::Name | Column::Class);
        let winner = exact.or(claimants.first()).filter(|_| !superseded);
        claimants.iter().filter(|&at| Some(at) != winner).for_each(|&at| columns[at] = None);
    }
    columns
}

pub fn is_header<S: AsRef<str>>(names: &[S]) -> bool {
    let columns = columns(names);
    let has = |any: &[Column]| columns.iter().flatten().any(|column| any.contains(column));
    // Plenty of other files have a name and a status.
    let names_tests =
        has(&[Column::TestId]) || has(&[Column::Name]) && has(&[Column::RunId, Column::Commit, Column::Class]);
    names_tests && has(&[Column::Status, Column::Passed])
}

pub fn read_csv(input: Input, header: &Header, out: &mut Recorder) -> Result<(), Problem> {
    let columns = columns(&header.names);
    let mut sheet = Sheet::open(input, header)?;
    let mut rows = Rows::new(header.comma());
    let mut short_rows = 0;
    let mut last_short = None;
    while sheet.advance()? {
        let mut row = Row::new(sheet.line());
        for ((cell, &column), name) in sheet.cells().zip(&columns).zip(&header.names) {
            row.set(column, name, Cow::Borrowed(cell));
        }
        last_short = sheet.is_short().then(|| sheet.line());
        short_rows += usize::from(last_short.is_some());
        rows.record(row, out)?;
    }
    match last_short {
        Some(line) if short_rows == 1 => Err(Problem::at(line, "the last row lacks cells; is the file cut short?")),
        _ => rows.finish(out),
    }
}

pub fn read_json_lines(mut input: Input, out: &mut Recorder) -> Result<(), Problem> {
    let mut rows = Rows::new(Comma::Groups);
    // Lines nearly always repeat the keys of the one before.
    let mut names: Vec<String> = Vec::new();
    let mut meanings = Vec::new();
    super::json::for_each_line(&mut input, |number, line| {
        let Members(members) = super::json::parse(line, number)?;
        if !members.iter().map(|(name, _)| name).eq(&names) {
            names = members.iter().map(|(name, _)| name.to_string()).collect();
            meanings = columns(&names);
        }
        let mut row = Row::new(number);
        for (((_, value), &column), name) in members.into_iter().zip(&meanings).zip(&names) {
            row.set(column, name, value);
        }
        rows.record(row, out)
    })?;
    rows.finish(out)
}
