//! The JSON Lines that some teams' `conftest.py` appends to whenever pytest ends.

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::Deserialize;

use super::head::Head;
use super::reportlog::check_exit;
use super::{Format, doubts, json};
use crate::ingest::ShownRunner;
use crate::ingest::fault::Problem;
use crate::ingest::identity::pytest_id;
use crate::ingest::input::Input;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::{Millis, Period, Runner, Timestamp};

/// xdist's workers each append a line, within this time of each other.
const WORKER_SPREAD: Period = Period::HOUR;

#[derive(Deserialize)]
struct Line {
    #[serde(default)]
    timestamp: String,
    #[serde(default)]
    exit_status: u64,
    tests: IndexMap<String, Test, foldhash::fast::RandomState>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Test {
    outcomes: Vec<Outcome>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    outcome: String,
    duration: Option<f64>,
}

pub fn recognises(head: &Head) -> bool {
    head.has("exit_status") && head.has("tests")
}

pub fn read(mut input: Input, out: &mut Recorder) -> Result<(), Problem> {
    let mut tests_in_session = HashSet::default();
    let mut previous_time: Option<Timestamp> = None;
    json::for_each_line(&mut input, |number, text| {
        let line: Line = json::parse_leniently(&json::from_python(text), number)?;
        check_exit(line.exit_status, out);
        let time = line.timestamp.parse::<Timestamp>().ok();
        // A line is a worker, not a run: the next session shows by repeating a test, or by its time.
        let is_later = time.zip(previous_time).is_some_and(|(time, previous)| time - previous > WORKER_SPREAD);
        if is_later || line.tests.keys().any(|nodeid| tests_in_session.contains(nodeid)) {
            out.end_document(Format::Tracking)?;
            tests_in_session.clear();
        }
        previous_time = time;
        out.started(time);
        out.runner(ShownRunner::Known(Runner::Pytest));
        for (nodeid, Test { outcomes }) in line.tests {
            let (id, file) = pytest_id(&nodeid);
            let test = out.test(&id, || file)?;
            for Outcome { outcome, duration } in outcomes {
                let status = doubts::status(&outcome, &id, out);
                out.attempt(test, Try::new(status, duration.and_then(Millis::from_seconds)));
            }
            tests_in_session.insert(nodeid);
        }
        Ok(())
    })?;
    out.end_document(Format::Tracking)
}
