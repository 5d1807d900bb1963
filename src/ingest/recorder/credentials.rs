//! Tests whose ids differ only in a credential.
//!
//! They are numbered in the alphabetical order of their ids before masking. Shuffling does not change that order,
//! and unlike a hash it gives nothing to check a guess against. It is known only when a report ends, so until then
//! each has a provisional id.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::Recorder;
use crate::ingest::{Entry, TestKey};

/// This stands on both sides of a provisional id's number. No real id holds a control character.
pub(super) const PROVISIONAL_MARK: char = '\u{1f}';

/// A provisional id, taken apart.
struct Provisional {
    masked: String,
    /// The id's position in the recorder's list of unmasked ids.
    number: usize,
    /// What a reader added to tell namesakes apart.
    ending: String,
}

impl Provisional {
    fn parse(id: &str) -> Option<Self> {
        let (masked, rest) = id.split_once(PROVISIONAL_MARK)?;
        let (number, ending) = rest.split_once(PROVISIONAL_MARK)?;
        Some(Self { masked: masked.to_owned(), number: number.parse().ok()?, ending: ending.to_owned() })
    }
}

impl Recorder<'_> {
    pub(super) fn provisional_id(&mut self, unmasked: &str, masked: &str) -> String {
        let (number, _) = self.unmasked_ids.insert_full(unmasked.into());
        format!("{masked}{PROVISIONAL_MARK}{number}{PROVISIONAL_MARK}")
    }

    /// A test's id for a message.
    pub(super) fn shown_id(&self, test: TestKey) -> String {
        let id = self.catalog.listing(test).id;
        Provisional::parse(&id).map_or_else(|| id.to_string(), |id| id.masked + &id.ending)
    }

    /// Gives one report's tests their lasting ids.
    pub(super) fn settle_provisional_ids(&mut self, entries: &mut [Entry]) {
        if self.unmasked_ids.is_empty() {
            return;
        }
        let tests = entries.iter().map(|entry| entry.test).filter(|test| self.tests[test.index()].is_provisional);
        let mut by_masked: BTreeMap<String, Vec<(TestKey, Provisional)>> = BTreeMap::new();
        for test in BTreeSet::from_iter(tests) {
            if let Some(id) = Provisional::parse(&self.catalog.listing(test).id) {
                by_masked.entry(id.masked.clone()).or_default().push((test, id));
            }
        }
        let mut settled = HashMap::default();
        for (masked, mut twins) in by_masked {
            twins.sort_by_key(|(_, id)| self.unmasked_ids.get_index(id.number));
            let alike: Vec<_> = twins.chunk_by(|(_, a), (_, b)| a.number == b.number).collect();
            for (rank, namesakes) in (1..).zip(&alike) {
                for (test, Provisional { ending, .. }) in *namesakes {
                    // The first keeps the plain id, unless its ending could pass for another's rank.
                    let is_plain = rank == 1 && (ending.is_empty() || alike.len() == 1);
                    let id = if is_plain { format!("{masked}{ending}") } else { format!("{masked} #{rank}{ending}") };
                    let file = self.catalog.listing(*test).file;
                    settled.insert(*test, self.enlist(&id, file.as_deref()));
                }
            }
        }
        for entry in entries {
            entry.test = settled.get(&entry.test).copied().unwrap_or(entry.test);
        }
    }
}
