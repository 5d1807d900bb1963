//! The gate's last word on a run, which every front end only presents.

use super::{Comparison, Ruling};
use crate::ingest::Remarks;

/// A shell and `timeout` use the exit codes from this one up for a command that was stopped or never started.
const FIRST_EXIT_OF_SHELL: i64 = 124;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Passed,
    Blocked,
    /// The reports cannot be judged. This blocks too.
    Damaged,
}

/// What keeps a run from being green, other than a failed test.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    UnreadableReport(String),
    EmptyReport(String),
    NoTestRan,
    /// A report tells of a failure that belongs to no test, or of an early stop.
    OutsideAnyTest(String),
    /// The test command failed with this exit code, though no test ended red.
    UnexplainedExit(i64),
    /// The test command was stopped, or never started.
    Unfinished(i64),
    /// This test failed and its name then passed, but only the test command's success could show a retry.
    InferredRetry(String),
    /// The runner showed what its report does not: that the run broke, or is not whole. The text is a clause that says
    /// how.
    BrokenRun(String),
    /// The run lacks tests, so its excuses do not count.
    MissingTests(Comparison),
}

#[derive(Default)]
pub struct Decision {
    /// There is one ruling for each execution that ended red, ordered by run and variant.
    pub rulings: Vec<Ruling>,
    pub problems: Vec<Problem>,
    /// The comparisons with earlier runs that did not block.
    pub comparisons: Vec<Comparison>,
}

impl Problem {
    /// Words a problem that only the job which ran the tests can see, so that it can be passed on to a later gate.
    pub fn unseen_in_reports(&self) -> Option<String> {
        match self {
            Self::BrokenRun(clause) => Some(clause.clone()),
            Self::NoTestRan => Some("no test ran".to_owned()),
            Self::UnexplainedExit(code) | Self::Unfinished(code) => {
                Some(format!("the test command exited with {code}"))
            }
            _ => None,
        }
    }

    fn is_damage(&self) -> bool {
        matches!(self, Self::UnreadableReport(_) | Self::EmptyReport(_) | Self::NoTestRan)
    }
}

impl Decision {
    pub fn status(&self) -> Status {
        if self.problems.iter().any(Problem::is_damage) {
            Status::Damaged
        } else if !self.problems.is_empty() || self.rulings.iter().any(Ruling::blocks) {
            Status::Blocked
        } else {
            Status::Passed
        }
    }

    pub fn blocks(&self) -> bool {
        self.status() != Status::Passed
    }

    /// Adds what was wrong with the reports themselves.
    pub fn weigh_reports(&mut self, remarks: &Remarks, tests_ran: usize) {
        self.problems.extend(remarks.faults.iter().map(|fault| Problem::UnreadableReport(fault.to_string())));
        self.problems.extend(remarks.doubtful.iter().map(|file| Problem::EmptyReport(file.to_string())));
        if tests_ran == 0 {
            self.problems.push(Problem::NoTestRan);
        }
        self.problems.extend(remarks.run_errors.iter().cloned().map(Problem::OutsideAnyTest));
        self.problems.extend(remarks.broken_runs.iter().cloned().map(Problem::BrokenRun));
    }

    /// Adds the tests that are green only by an inferred retry.
    pub fn weigh_inferred_retries<'a>(&mut self, tests: impl Iterator<Item = &'a str>, runner_exit: Option<i64>) {
        if runner_exit != Some(0) {
            self.problems.extend(tests.map(|id| Problem::InferredRetry(id.to_owned())));
        }
    }

    /// Adds the test command's exit code, which may tell of a fault that its reports leave out.
    pub fn weigh_exit(&mut self, code: i64) {
        let is_explained = !self.problems.is_empty() || !self.rulings.is_empty();
        match code {
            0 => {}
            1..FIRST_EXIT_OF_SHELL if is_explained => {}
            1..FIRST_EXIT_OF_SHELL => self.problems.push(Problem::UnexplainedExit(code)),
            _ => self.problems.push(Problem::Unfinished(code)),
        }
    }
}
