//! The tests of one .NET assembly, which NUnit and xUnit.net write in much the same way.

use super::namesakes::number_namesakes;
use super::texts::{PendingTry, Texts};
use super::xml::Xml;
use crate::ingest::TestKey;
use crate::ingest::fault::Problem;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::Status;

/// Where a test is in the source. It tells namesakes apart, in whatever order they ran.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub method: String,
    /// The test's line, or its position among the tests that were discovered.
    pub number: u64,
}

struct WaitingTest {
    test: TestKey,
    place: Place,
    attempt: PendingTry,
}

/// An assembly's tests wait here until all their namesakes are known.
#[derive(Default)]
pub struct Assembly {
    waiting: Vec<WaitingTest>,
    /// How many tests have failed, in this assembly and in those that were recorded before it.
    pub failures: usize,
}

impl Assembly {
    /// Reads the current test's `<failure>` and `<output>`. `stated` is what the test's own attributes say.
    pub fn read_test(
        &mut self,
        xml: &mut Xml,
        test: TestKey,
        place: Place,
        stated: Try,
        out: &mut Recorder,
    ) -> Result<(), Problem> {
        let mut status = stated.status;
        let mut texts = Texts::default();
        let element = xml.depth();
        while xml.descendant(element)? {
            match xml.name() {
                "failure" => {
                    [texts.exception_type] = xml.attributes(["exception-type"])?.map(String::from);
                    // Some NUnit 2 writers state no result, so only this element shows the failure.
                    if status == Status::Pass {
                        status = Status::Fail;
                    }
                }
                "output" if out.may_want_output(status) => texts.printed = xml.text()?,
                "message" if texts.message.is_empty() => texts.message = xml.text()?,
                "stack-trace" if texts.trace.is_empty() => texts.trace = xml.text()?,
                _ => {}
            }
        }
        self.failures += usize::from(status == Status::Fail);
        let attempt = texts.into_pending(status, stated.duration, out);
        self.waiting.push(WaitingTest { test, place, attempt });
        Ok(())
    }

    /// Records the tests that are waiting.
    pub fn record(&mut self, out: &mut Recorder) {
        let mut keys = Vec::from_iter(self.waiting.iter().map(|waiting| waiting.test));
        number_namesakes(&mut keys, |position| &self.waiting[position].place, out);
        for (waiting, key) in self.waiting.drain(..).zip(keys) {
            let attempt = waiting.attempt.finish(key, out);
            out.attempt(key, attempt);
        }
    }
}
