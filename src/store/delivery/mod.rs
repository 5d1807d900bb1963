//! A delivery is what one ingest added to one job. It never changes, so the union of two runs is the union of their
//! deliveries. Where they repeat or contradict each other, [`placing`] decides what the job shows.

mod placing;
mod read;
mod rereading;
mod write;

use foldhash::HashMap;
use serde::{Deserialize, Deserializer, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Result, Store};
use crate::ingest::Format;
use crate::model::{Dimensions, Lane, Status};

pub(super) use self::write::Held;

/// What one ingest added to one job. Its tests are given by their keys in the store that it was read from.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Delivery {
    pub run_attempt: u32,
    pub variant: String,
    pub is_pruned: bool,
    pub reports: Vec<Report>,
    pub parts: Vec<Part>,
    pub failures: Vec<FailureText>,
    pub outputs: Vec<OutputRow>,
    pub own_values: Vec<OwnValues>,
    pub order: Vec<(Lane, Vec<u32>)>,
}

/// A row of `receipts`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Report {
    pub fingerprint: i64,
    #[serde(deserialize_with = "word")]
    pub format: Format,
    /// When the report's first and last suites started, in milliseconds since 1970.
    pub span: Option<(i64, i64)>,
    /// The version of the rules by which the report was read.
    pub rules: u32,
}

/// A row of `batches`, with its attempts.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Part {
    pub dimensions: Dimensions,
    pub duration_ms: i64,
    pub tries: Vec<Try>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Try {
    pub test: u32,
    pub number: i32,
    #[serde(deserialize_with = "word")]
    pub status: Status,
    pub duration: Option<u32>,
    /// A position in the delivery's failures.
    pub failure: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum FailureText {
    Whole {
        kind: String,
        message: String,
        trace: String,
    },
    /// Pruning has left only the signature.
    Bare {
        key: String,
        title: String,
        cause: Option<String>,
    },
}

/// A row of `outputs`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OutputRow {
    pub test: u32,
    pub number: i32,
    pub deflated: Vec<u8>,
}

/// A row of `own_values`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OwnValues {
    pub test: u32,
    pub number: i32,
    pub values: Dimensions,
}

fn word<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    input: D,
) -> std::result::Result<T, D::Error> {
    String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
}

impl Try {
    /// Whether the try is kept in its batch's block, and so loses its duration to pruning.
    fn is_plain(&self) -> bool {
        self.number == 1 && self.status != Status::Fail
    }

    /// The try's duration, if a pruned copy of it has that too.
    fn lasting_duration(&self) -> Option<u32> {
        self.duration.filter(|_| !self.is_plain())
    }
}

/// Maps the keys of tests to the hashes of their ids. Unlike the keys, the hashes are the same in every history.
#[derive(Default)]
pub(super) struct IdHashes(HashMap<u32, u64>);

impl IdHashes {
    fn of(&mut self, test: u32, store: &Store) -> Result<u64> {
        if let Some(&hash) = self.0.get(&test) {
            return Ok(hash);
        }
        let hash = xxh3_64(store.test_name(test)?.as_bytes());
        self.0.insert(test, hash);
        Ok(hash)
    }
}

impl Delivery {
    pub fn tries(&self) -> impl Iterator<Item = &Try> {
        self.parts.iter().flat_map(|part| &part.tries)
    }

    pub fn attempts(&self) -> usize {
        self.parts.iter().map(|part| part.tries.len()).sum()
    }

    fn duration_ms(&self) -> i64 {
        self.parts.iter().fold(0, |sum, part| sum.saturating_add(part.duration_ms))
    }

    /// A hash that is the same for this delivery in every history, whether or not it has been pruned. It is a sum, so
    /// that the order of reports and tries does not count. It is never stored.
    pub fn identity(&self, hashes: &mut IdHashes, store: &Store) -> Result<u64> {
        const STATUS_BITS: u32 = 2;
        let mut sum = xxh3_64_with_seed(self.variant.as_bytes(), self.run_attempt.into());
        for report in &self.reports {
            sum = sum.wrapping_add(xxh3_64(&report.fingerprint.to_le_bytes()));
        }
        for part in &self.parts {
            let mut tries = part.duration_ms as u64;
            for tried in &part.tries {
                let outcome = u64::from(tried.number as u32) << STATUS_BITS | tried.status as u64;
                tries = tries.wrapping_add(xxh3_64_with_seed(&outcome.to_le_bytes(), hashes.of(tried.test, store)?));
            }
            let dimensions = serde_json::json!(part.dimensions).to_string();
            sum = sum.wrapping_add(xxh3_64_with_seed(dimensions.as_bytes(), tries));
        }
        Ok(sum)
    }

    /// Whether this copy of a delivery has more than the other of what pruning and settings leave out.
    pub fn is_richer_than(&self, other: &Self) -> bool {
        let richness = |copy: &Self| (!copy.is_pruned, copy.has_output_of_failure());
        richness(self) > richness(other)
    }

    /// The output of a pass does not count, because a history drops it when it has a newer one.
    fn has_output_of_failure(&self) -> bool {
        let printed: foldhash::HashSet<_> = self.outputs.iter().map(|output| (output.test, output.number)).collect();
        !printed.is_empty()
            && self.tries().any(|tried| !tried.is_plain() && printed.contains(&(tried.test, tried.number)))
    }

    /// Gives its tests the keys that they have in another store.
    pub fn translate(&mut self, mut key: impl FnMut(u32) -> Result<u32>) -> Result<()> {
        let tried = self.parts.iter_mut().flat_map(|part| &mut part.tries).map(|row| &mut row.test);
        let printed = self.outputs.iter_mut().map(|row| &mut row.test);
        let valued = self.own_values.iter_mut().map(|row| &mut row.test);
        let ordered = self.order.iter_mut().flat_map(|(_, tests)| tests);
        for test in tried.chain(printed).chain(valued).chain(ordered) {
            *test = key(*test)?;
        }
        Ok(())
    }
}
