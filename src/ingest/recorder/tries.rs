//! Numbers each test's tries within a report.

use foldhash::HashMap;

use super::{Recorder, UNNUMBERED};
use crate::ingest::{Entry, Problem, TestKey};

impl Recorder<'_> {
    /// Whether any test comes twice. It marks each test in `last_try`, which is quicker than hashing them.
    pub fn has_repeats(&mut self, tests: impl Iterator<Item = TestKey> + Clone) -> bool {
        let found = tests.clone().any(|test| std::mem::replace(&mut self.tests[test.index()].last_try, 1) == 1);
        tests.for_each(|test| self.tests[test.index()].last_try = 0);
        found
    }

    /// Says that this document's runner retries a whole file of tests into another report.
    pub fn retries_whole_files(&mut self) {
        self.document.is_retried_whole = true;
    }

    /// Numbers the tries of each re-run from 1 again, for a table whose numbers go on counting across re-runs.
    pub fn restart_tries_in_reruns(&mut self) {
        for draft in self.document.drafts.iter_mut().filter(|draft| draft.facts.run_attempt > Some(1)) {
            draft.entries.edit(|entries| restart_tries(entries));
        }
    }

    /// Numbers the tries that have no number. Returns false if some test's numbers do not simply rise.
    pub(super) fn number_tries(&mut self, entries: &mut [Entry], has_numbers: bool) -> bool {
        let mut rising = true;
        for entry in entries.iter_mut() {
            let last = &mut self.tests[entry.test.index()].last_try;
            if !has_numbers || entry.try_number() == UNNUMBERED {
                entry.renumber(last.saturating_add(1));
            }
            rising &= entry.try_number() > *last;
            *last = entry.try_number().max(*last);
        }
        entries.iter().for_each(|entry| self.tests[entry.test.index()].last_try = 0);
        rising
    }

    pub(super) fn drop_repeated_rows(&self, entries: &mut Vec<Entry>) -> Result<(), Problem> {
        let mut seen = HashMap::default();
        let mut clash = None;
        entries.retain(|entry| {
            let earlier = seen.insert((entry.test, entry.try_number()), entry.clone());
            if earlier.as_ref().is_some_and(|earlier| earlier != entry) {
                clash.get_or_insert((entry.test, entry.try_number()));
            }
            earlier.is_none()
        });
        let Some((test, number)) = clash else { return Ok(()) };
        let id = self.catalog.listing(test).id;
        Err(Problem::Refused(format!(
            "one run has two different rows for attempt {number} of {id}; tell them apart with the column variant, attempt or run_attempt"
        )))
    }
}

fn restart_tries(entries: &mut [Entry]) {
    let mut first: HashMap<TestKey, i32> = HashMap::default();
    for entry in entries.iter().filter(|entry| entry.try_number() != UNNUMBERED) {
        let first = first.entry(entry.test).or_insert(i32::MAX);
        *first = entry.try_number().min(*first);
    }
    for entry in entries.iter_mut().filter(|entry| entry.try_number() != UNNUMBERED) {
        entry.renumber(entry.try_number().saturating_sub(first[&entry.test]).saturating_add(1));
    }
}
