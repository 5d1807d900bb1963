//! All that is kept of one test in one run.

use anyhow::Result;

use super::Desk;
use crate::failure::{Failure, Output};
use crate::model::{Attempt, BatchId, Dimensions, History, RunId, Sequence, Status, TestId};

pub struct Dossier {
    pub test: TestId,
    pub run: RunId,
    /// The tries, variant by variant. Variants that failed come first, and among equals the one that was asked for.
    pub tries: Vec<Try>,
    /// The pass to compare the output with.
    pub pass: Option<Pass>,
    /// The tests that ran before this one on its worker.
    pub before: Option<Sequence>,
}

pub struct Try {
    pub attempt: Attempt,
    pub failure: Option<Failure>,
    pub output: Option<String>,
    pub dimensions: Dimensions,
}

pub struct Pass {
    pub batch: BatchId,
    pub output: String,
}

impl Dossier {
    /// The try that the comparison, the order and the source are about: the first to fail, or else the very first.
    pub fn subject(&self) -> Option<&Try> {
        self.tries.iter().find(|tried| tried.attempt.failed()).or(self.tries.first())
    }
}

impl Desk {
    /// Reads the text of an attempt's failure, if it failed with one.
    pub(super) fn failure_of(&self, history: &History, attempt: &Attempt) -> Result<Option<Failure>> {
        attempt.failure.map_or(Ok(None), |failure| self.failure(history, failure))
    }

    pub fn dossier(&self, history: &History, test: TestId, run: RunId, variant: Option<&str>) -> Result<Dossier> {
        self.store.read(|store| {
            let mut attempts = store.attempts_in_run(history, test, run)?;
            let variant_of = |attempt: &Attempt| attempt.variant;
            let failing: Vec<_> = attempts.iter().filter(|attempt| attempt.failed()).map(variant_of).collect();
            attempts.sort_by_key(|attempt| {
                let id = variant_of(attempt);
                (!failing.contains(&id), Some(history[id].as_str()) != variant)
            });

            let outputs = store.outputs_of(history, test)?;
            let mut tries = Vec::new();
            for attempt in attempts {
                let failure = self.failure_of(history, &attempt)?;
                let output = outputs.get(&(attempt.batch, attempt.try_number)).map(readable);
                let dimensions = store.all_dimensions(history, test, &attempt)?;
                tries.push(Try { attempt, failure, output, dimensions });
            }
            let mut dossier = Dossier { test, run, tries, pass: None, before: None };
            let Some(subject) = dossier.subject().map(|tried| history[tried.attempt.batch]) else { return Ok(dossier) };

            // The best pass to compare with is in the same variant: a retry in this very run, or else the newest.
            let passes = outputs.iter().filter(|((batch, number), _)| is_pass(history, test, *batch, *number));
            let closest = passes.max_by_key(|((batch, number), _)| {
                (history[*batch].variant == subject.variant, history[*batch].run == run, *batch, *number)
            });
            dossier.pass = closest.map(|(&(batch, _), output)| Pass { batch, output: readable(output) });

            let sequences = self.order(history, run, subject.variant)?;
            dossier.before = predecessors(sequences, subject.run_attempt, test);
            Ok(dossier)
        })
    }
}

/// Finds, among the orders of one job, the tests that ran before `test` on its worker in one attempt of the run.
pub(super) fn predecessors(sequences: Vec<Sequence>, run_attempt: u32, test: TestId) -> Option<Sequence> {
    let mut of_attempt = sequences.into_iter().filter(|sequence| sequence.run_attempt == run_attempt);
    of_attempt.find_map(|sequence| sequence.before(test))
}

pub(super) fn readable(output: &Output) -> String {
    output.text().unwrap_or_else(|error| format!("The stored output is damaged: {error}"))
}

fn is_pass(history: &History, test: TestId, batch: BatchId, try_number: i32) -> bool {
    let test = &history[test];
    match test.attempts.iter().find(|attempt| attempt.batch == batch && attempt.try_number == try_number) {
        Some(attempt) => attempt.status == Status::Pass,
        None => test.passes.binary_search(&batch).is_ok(),
    }
}
