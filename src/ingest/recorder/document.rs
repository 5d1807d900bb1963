//! The document that is being read, and how its drafts become reports when it ends.

use std::sync::Arc;

use foldhash::HashMap;

use super::Recorder;
use crate::ingest::entries::Entries;
use crate::ingest::entry::{Entry, SharedDetails};
use crate::ingest::fault::Problem;
use crate::ingest::fingerprint::{Fingerprint, hash_entry};
use crate::ingest::formats::Format;
use crate::ingest::job::Receipt;
use crate::ingest::report::{Report, RunFacts};
use crate::ingest::spool::Spooled;
use crate::ingest::{ShownRunner, TestKey};
use crate::model::{Dimensions, Lane, Timestamp};

/// All that is forgotten between two documents. A file is one document, unless it joins several sessions of a runner.
#[derive(Default)]
pub(super) struct Document {
    pub drafts: Vec<Draft>,
    pub drafts_by_facts: HashMap<RunFacts, usize>,
    /// The position of the draft that takes the following attempts.
    pub current: usize,
    /// The details of a first try that passed, with the dimensions and the lane of the following attempts.
    pub first_pass: SharedDetails,
    /// The same details for a skip, once one has come.
    pub first_skip: Option<SharedDetails>,
    /// The values that the following attempts have to themselves; see [`super::own_values`].
    pub own_values: Option<Spooled>,
    /// The dimensions whose values are each attempt's own.
    pub own_keys: Vec<String>,
    /// How many `first_passes` there were when such dimensions were last looked for.
    pub sets_at_last_look: usize,
    pub started_at: Option<Timestamp>,
    /// How many different tests of a draft have claimed an id.
    pub namesakes: HashMap<(usize, TestKey), usize>,
    /// The ids in which something that varies had to be masked. They never come again in another file.
    pub volatile: HashMap<Box<str>, TestKey>,
    /// How many of the `volatile` ids were masked to each test.
    pub masked: HashMap<TestKey, usize>,
    /// Attempts in the same circumstances share one copy of their details.
    pub first_passes: HashMap<Circumstances, SharedDetails>,
    pub runner: ShownRunner,
    pub is_retried_whole: bool,
    pub is_compact: bool,
}

type Circumstances = (Option<Arc<Dimensions>>, Option<Arc<Lane>>);

/// A report that may still gain attempts.
#[derive(Default)]
pub(super) struct Draft {
    pub facts: RunFacts,
    pub entries: Entries,
    /// Whether some tries came with a number. Those that did not are then `UNNUMBERED`.
    pub has_numbers: bool,
    /// The sum over attempts of their suite's start, which tells apart runs with equal results.
    pub clock: u64,
    /// When the first and the last suite started.
    pub span: Option<(Timestamp, Timestamp)>,
}

impl Recorder<'_> {
    /// Ends one of the file's documents. Tries never carry over from one to the next.
    pub fn end_document(&mut self, format: Format) -> Result<(), Problem> {
        let document = std::mem::take(&mut self.document);
        for Draft { mut facts, mut entries, has_numbers, clock, span } in document.drafts {
            let attempts = entries.edit(|entries| self.finish_entries(entries, document.runner, has_numbers))?;
            let fingerprint = [attempts, Fingerprint(clock)].into_iter().sum();
            if !entries.is_empty() {
                facts.started_by(span.map(|(first, _)| first));
                self.finished.push(Report {
                    receipt: Receipt { fingerprint, format, span },
                    facts,
                    entries,
                    is_retried_whole: document.is_retried_whole,
                });
            }
        }
        Ok(())
    }

    /// Gives one report's entries their lasting tests and numbers, and returns their fingerprint.
    fn finish_entries(
        &mut self,
        entries: &mut Vec<Entry>,
        runner: ShownRunner,
        has_numbers: bool,
    ) -> Result<Fingerprint, Problem> {
        self.settle_provisional_ids(entries);
        self.note_runner(entries, runner);
        if !self.number_tries(entries, has_numbers) {
            self.drop_repeated_rows(entries)?;
        }
        let hashes = entries.iter().map(|entry| hash_entry(self.tests[entry.test.index()].id_hash, entry));
        Ok(hashes.map(Fingerprint).sum())
    }

    fn note_runner(&mut self, entries: &[Entry], runner: ShownRunner) {
        if runner == ShownRunner::Nothing {
            return;
        }
        for entry in entries {
            if std::mem::replace(&mut self.tests[entry.test.index()].runner, runner) != runner {
                self.catalog.set_runner(entry.test, runner);
            }
        }
    }
}
