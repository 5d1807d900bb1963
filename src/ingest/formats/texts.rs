//! The texts that an XML report gives with one attempt.

use crate::ingest::TestKey;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::{Millis, Status};

/// A reader fills these in as it meets their elements. Any of them may stay empty.
#[derive(Default)]
pub struct Texts {
    pub exception_type: String,
    pub message: String,
    pub trace: String,
    pub printed: String,
}

impl Texts {
    /// Makes the attempt, which keeps the exception only if it failed. Its output is not added yet, because that needs
    /// the test's final key, which may depend on namesakes that are still to come.
    pub fn into_pending(self, status: Status, duration: Option<Millis>, out: &mut Recorder) -> PendingTry {
        let attempt = match status {
            Status::Fail => out.failed(duration, &self.exception_type, &self.message, &self.trace),
            Status::Pass | Status::Skip => Try::new(status, duration),
        };
        PendingTry { attempt, printed: self.printed }
    }
}

/// An attempt that waits until its test is known.
pub struct PendingTry {
    attempt: Try,
    printed: String,
}

impl PendingTry {
    pub fn has_failed(&self) -> bool {
        self.attempt.status == Status::Fail
    }

    /// Adds what the attempt printed, if that is worth keeping for this test.
    pub fn finish(self, test: TestKey, out: &mut Recorder) -> Try {
        let output = out.output(test, self.attempt.status, &self.printed);
        Try { output, ..self.attempt }
    }
}
