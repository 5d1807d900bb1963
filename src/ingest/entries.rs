//! The attempts of one report, which can wait in a compact form.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use super::TestKey;
use super::entry::{Entry, SharedDetails};
use crate::model::Millis;

/// A position among a chunk's details takes one byte.
const CHUNK_ENTRIES: usize = 128;

/// It reads and changes like a list. A table has all its reports waiting until its last row is read, so their entries are
/// folded into chunks that take half the space and never grow. They are unfolded only when someone looks at them.
#[derive(Debug, Default)]
pub struct Entries {
    chunks: Vec<Chunk>,
    /// Those that follow the chunks.
    newest: Vec<Entry>,
    unfolded: OnceLock<Vec<Entry>>,
}

#[derive(Debug)]
struct Chunk {
    timings: Box<[(TestKey, Option<Millis>)]>,
    /// For each entry, the position of its details.
    positions: Box<[u8]>,
    details: Box<[SharedDetails]>,
}

impl Chunk {
    fn of(entries: &[Entry]) -> Self {
        let mut details: Vec<SharedDetails> = Vec::new();
        let position_of = |entry: &Entry| {
            let known = details.iter().position(|known| known.is_same(entry.shared_details()));
            known.unwrap_or_else(|| {
                details.push(entry.shared_details().clone());
                details.len() - 1
            }) as u8
        };
        let positions = entries.iter().map(position_of).collect();
        let timings = entries.iter().map(|entry| (entry.test, entry.duration)).collect();
        Self { timings, positions, details: details.into() }
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        let details = self.positions.iter().map(|&position| self.details[usize::from(position)].clone());
        self.timings.iter().zip(details).map(|(&(test, duration), details)| Entry::new(test, duration, details))
    }
}

impl Entries {
    pub fn len(&self) -> usize {
        self.chunks.len() * CHUNK_ENTRIES + self.newest.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.unfolded.take();
        self.newest.push(entry);
    }

    /// Folds as many entries as fill whole chunks.
    #[inline]
    pub fn fold(&mut self) {
        if self.newest.len() >= CHUNK_ENTRIES {
            let (whole, rest) = self.newest.as_chunks::<CHUNK_ENTRIES>();
            self.chunks.extend(whole.iter().map(|entries| Chunk::of(entries)));
            self.newest = rest.to_vec();
        }
    }

    /// Changes the entries, and folds them again if they were folded.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
        let was_folded = !self.chunks.is_empty();
        let result = change(self);
        if was_folded {
            self.fold();
        }
        result
    }

    /// Goes through the entries without unfolding them.
    pub fn copies(&self) -> impl Iterator<Item = Entry> {
        self.chunks.iter().flat_map(Chunk::entries).chain(self.newest.iter().cloned())
    }

    fn unfold(&self) -> Vec<Entry> {
        let mut entries = Vec::with_capacity(self.len());
        self.copies().for_each(|entry| entries.push(entry));
        entries
    }
}

impl From<Vec<Entry>> for Entries {
    fn from(newest: Vec<Entry>) -> Self {
        Self { newest, ..Self::default() }
    }
}

impl Deref for Entries {
    type Target = Vec<Entry>;

    fn deref(&self) -> &Vec<Entry> {
        if self.chunks.is_empty() { &self.newest } else { self.unfolded.get_or_init(|| self.unfold()) }
    }
}

impl DerefMut for Entries {
    fn deref_mut(&mut self) -> &mut Vec<Entry> {
        if !self.chunks.is_empty() {
            *self = self.unfold().into();
        }
        &mut self.newest
    }
}
