//! Adds attempts to the current report. Every attempt of an ingest passes through here.

use super::{Document, Recorder, Try, UNNUMBERED};
use crate::ingest::{Entry, RunFacts, TestKey};
use crate::model::{Millis, Status};

impl Recorder<'_> {
    /// Records a test's next try.
    #[inline]
    pub fn attempt(&mut self, test: TestKey, attempt: Try) {
        self.numbered_attempt(test, None, attempt);
    }

    /// Records a try under the number that its report gives it, if it gives one.
    #[inline]
    pub fn numbered_attempt(&mut self, test: TestKey, number: Option<i32>, attempt: Try) {
        self.count_attempts(1);
        let Document { drafts, current, first_pass, first_skip, own_values, is_compact, .. } = &mut self.document;
        let draft = &mut drafts[*current];
        if number.is_some() && !std::mem::replace(&mut draft.has_numbers, true) {
            draft.entries.edit(|entries| entries.iter_mut().for_each(|entry| entry.renumber(UNNUMBERED)));
        }
        let shared_details = match attempt.status {
            Status::Skip => first_skip.get_or_insert_with(|| first_pass.skipped()),
            Status::Pass | Status::Fail => first_pass,
        };
        let mut entry = Entry::new(test, attempt.duration, shared_details.clone());
        entry.set_try(number.unwrap_or(if draft.has_numbers { UNNUMBERED } else { 1 }), attempt.status);
        if attempt.failure.is_some() || attempt.output.is_some() || own_values.is_some() {
            let details = entry.details_mut();
            details.failure = attempt.failure;
            details.output = attempt.output;
            details.own_values = *own_values;
        }
        draft.entries.push(entry);
        if *is_compact {
            draft.entries.fold();
        }
    }

    /// Records many tests' next tries, which passed and have nothing else to tell.
    pub fn passes(&mut self, passes: impl ExactSizeIterator<Item = (TestKey, Option<Millis>)>) {
        let Document { drafts, current, own_values, .. } = &self.document;
        if own_values.is_some() || drafts.get(*current).is_none_or(|draft| draft.has_numbers) {
            return passes.for_each(|(test, duration)| self.attempt(test, Try::new(Status::Pass, duration)));
        }
        self.count_attempts(passes.len());
        let Document { drafts, current, first_pass, .. } = &mut self.document;
        drafts[*current].entries.extend(passes.map(|(test, duration)| Entry::new(test, duration, first_pass.clone())));
    }

    /// Notes that the current report is about to gain so many attempts, and opens one if there is none.
    #[inline]
    fn count_attempts(&mut self, attempts: usize) {
        if self.document.drafts.is_empty() {
            self.open(RunFacts::default());
        }
        self.notes.results += attempts;
        if let Some(time) = self.document.started_at {
            let draft = &mut self.document.drafts[self.document.current];
            draft.span = Some(draft.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
            draft.clock = draft.clock.wrapping_add((time.0 as u64).wrapping_mul(attempts as u64));
        }
    }
}
