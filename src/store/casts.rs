//! Works out a batch's cast, which is the set of tests that it tried first, from its rows.

use std::ops::Range;

use super::results::AttemptRow;
use super::{Result, StoreError, spans};

/// Fills `cast` from `batches.passed` and the attempts of the batch, which are in the order of their tests.
///
/// A cast takes in the tests whose first tries failed, or else each flake would make it differ from all others.
pub(super) fn fill_cast(cast: &mut Vec<Range<u32>>, passed: &[u8], attempts: &mut [AttemptRow]) -> Result<()> {
    cast.clear();
    let narrow = |key: usize| u32::try_from(key).map_err(|_| StoreError::Corrupt);
    let mut first_tries = attempts.iter_mut().filter(|attempt| attempt.try_number == 1).peekable();
    for span in spans::decode_tests(passed) {
        let span = narrow(span.start)?..narrow(span.end)?;
        while let Some(attempt) = first_tries.next_if(|attempt| attempt.test < span.end) {
            if attempt.test < span.start {
                add_attempt(cast, attempt);
            }
        }
        add_span(cast, span);
    }
    first_tries.for_each(|attempt| add_attempt(cast, attempt));
    Ok(())
}

fn add_attempt(cast: &mut Vec<Range<u32>>, attempt: &mut AttemptRow) {
    attempt.is_in_cast = true;
    add_span(cast, attempt.test..attempt.test.saturating_add(1));
}

fn add_span(cast: &mut Vec<Range<u32>>, span: Range<u32>) {
    match cast.last_mut() {
        Some(last) if last.end == span.start => last.end = span.end,
        _ => cast.push(span),
    }
}
