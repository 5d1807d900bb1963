//! Which tests each batch tried first.
//!
//! The same tests run together again and again, so each such **cast** is kept once. A test's passes are looked up in
//! the casts when someone wants them, and the passes of all tests can be counted without listing any.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::BatchId;

/// The index keeps one bit mask for each group of this many tests.
const TESTS_PER_GROUP: u32 = u64::BITS;

/// A set of tests, written as spans of their keys in the store, in ascending order.
pub type Cast = Arc<[Range<u32>]>;

#[derive(Debug, Default)]
pub struct Casts {
    casts: Vec<Cast>,
    /// For each batch, the position of its cast in `casts`.
    of_batch: Vec<u32>,
    /// For each cast, its batches in order.
    batches: Vec<Vec<BatchId>>,
    /// For each group of neighbouring keys, the casts that have any of them.
    by_group: Vec<Vec<Share>>,
}

/// Which keys of one group a cast has. A monorepo has a million of these, so they have no padding.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
struct Share {
    cast: u32,
    /// One bit for each key.
    mask: u64,
}

impl Casts {
    /// `of_batch` has a position in `casts` for each batch.
    pub fn new(casts: Vec<Cast>, of_batch: Vec<u32>) -> Self {
        let mut batches = vec![Vec::new(); casts.len()];
        for (batch, &cast) in of_batch.iter().enumerate() {
            batches[cast as usize].push(BatchId::new(batch));
        }
        Self { by_group: index_by_group(&casts), casts, of_batch, batches }
    }

    /// Lists the `wanted` batches whose casts have the test with this key, in order.
    pub(super) fn batches_with(&self, key: u32, wanted: &Range<BatchId>) -> Vec<BatchId> {
        let bit = 1 << (key % TESTS_PER_GROUP);
        let group = self.by_group.get((key / TESTS_PER_GROUP) as usize).map_or(&[][..], Vec::as_slice);
        let mut found = Vec::new();
        for share in group.iter().filter(|share| share.mask & bit != 0) {
            found.extend_from_slice(within(&self.batches[share.cast as usize], wanted));
        }
        found.sort();
        found
    }

    /// Counts the sets of batches that have each test in any of their casts.
    pub fn count<'a>(&self, sets: impl IntoIterator<Item = &'a [BatchId]>) -> Counts {
        self.count_repeats(&self.distinct(sets))
    }

    /// Like [`Self::count`], for each of several lists of sets. The variants of a matrix mostly run the same tests, so a
    /// list that comes to the same as the one before is not counted again.
    pub fn count_each(&self, lists: Vec<Vec<&[BatchId]>>) -> Vec<Counts> {
        let mut all: Vec<Counts> = Vec::new();
        let mut previous = HashMap::default();
        for sets in lists {
            let repeats = self.distinct(sets);
            let known = all.last().filter(|_| repeats == previous).cloned();
            all.push(known.unwrap_or_else(|| self.count_repeats(&repeats)));
            previous = repeats;
        }
        all
    }

    fn count_repeats(&self, repeats: &HashMap<Vec<u32>, u32>) -> Counts {
        if repeats.is_empty() {
            return Counts::default();
        }
        let keys = self.by_group.len() * TESTS_PER_GROUP as usize;
        let mut counts = vec![0; keys];
        // A test that is in two casts of one set counts once, so each key remembers the last set that counted it.
        let mut counted_by = vec![0_u32; keys];
        for (set, (casts, &times)) in (1..).zip(repeats) {
            for span in casts.iter().flat_map(|&cast| self.casts[cast as usize].iter()) {
                let span = span.start as usize..span.end as usize;
                for (count, last) in counts[span.clone()].iter_mut().zip(&mut counted_by[span]) {
                    *count += if *last == set { 0 } else { times };
                    *last = set;
                }
            }
        }
        Counts(counts)
    }

    /// The different combinations of casts that the sets have, and how often each comes.
    fn distinct<'a>(&self, sets: impl IntoIterator<Item = &'a [BatchId]>) -> HashMap<Vec<u32>, u32> {
        let mut repeats: HashMap<Vec<u32>, u32> = HashMap::default();
        let mut casts: Vec<u32> = Vec::new();
        for set in sets {
            casts.clear();
            casts.extend(set.iter().filter_map(|batch| self.of_batch.get(batch.index())));
            casts.sort_unstable();
            casts.dedup();
            match repeats.get_mut(&casts) {
                Some(times) => *times += 1,
                None => drop(repeats.insert(casts.clone(), 1)),
            }
        }
        repeats
    }
}

/// A number for each test's key in the store.
#[derive(Clone, Default)]
pub struct Counts(Vec<u32>);

impl Counts {
    pub fn of(&self, key: u32) -> usize {
        self.0.get(key as usize).map_or(0, |&count| count as usize)
    }
}

/// The part of a sorted list that is in a range.
pub(super) fn within<'a>(sorted: &'a [BatchId], range: &Range<BatchId>) -> &'a [BatchId] {
    let from_start = &sorted[sorted.partition_point(|&batch| batch < range.start)..];
    &from_start[..from_start.partition_point(|&batch| batch < range.end)]
}

fn index_by_group(casts: &[Cast]) -> Vec<Vec<Share>> {
    let keys = casts.iter().filter_map(|cast| cast.last()).map(|span| span.end).max().unwrap_or(0);
    // Counting first keeps the lists from growing, which would leave as much garbage behind as they hold.
    let mut sizes = vec![0; keys.div_ceil(TESTS_PER_GROUP) as usize];
    for cast in casts {
        each_group(cast, |group, _| sizes[group] += 1);
    }
    let mut by_group: Vec<Vec<Share>> = sizes.into_iter().map(Vec::with_capacity).collect();
    for (position, cast) in (0..).zip(casts) {
        each_group(cast, |group, mask| by_group[group].push(Share { cast: position, mask }));
    }
    by_group
}

/// Visits each group in which a cast has any keys, with the mask of those keys.
fn each_group(cast: &[Range<u32>], mut visit: impl FnMut(usize, u64)) {
    let mut group = 0;
    let mut mask = 0;
    for span in cast {
        let mut key = span.start;
        while key < span.end {
            let group_of_key = (key / TESTS_PER_GROUP) as usize;
            if group_of_key != group && mask != 0 {
                visit(group, std::mem::take(&mut mask));
            }
            group = group_of_key;
            let offset = key % TESTS_PER_GROUP;
            let length = (span.end - key).min(TESTS_PER_GROUP - offset);
            mask |= (u64::MAX >> (TESTS_PER_GROUP - length)) << offset;
            key += length;
        }
    }
    if mask != 0 {
        visit(group, mask);
    }
}
