//! The hashes by which results are recognised. They are stored: see [`super::Receipt::RULES_VERSION`].

use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use super::Entry;
use crate::model::Millis;

/// Identifies results by what they say, whatever file carried them.
/// It is a sum over attempts, so an aggregate's is the sum of its parts'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// What its commit adds to the content of a run that has no id.
    pub fn of_commit(commit: Option<&str>) -> Self {
        Self(commit.map_or(0, |commit| hash_texts([commit, "", ""]) as u64))
    }
}

impl std::iter::Sum for Fingerprint {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        Self(parts.fold(0, |sum, part| sum.wrapping_add(part.0)))
    }
}

pub fn hash_texts(texts: [&str; 3]) -> u128 {
    let mut hasher = Xxh3::new();
    for text in texts {
        hasher.update(text.as_bytes());
        hasher.update(&[0]);
    }
    hasher.digest128()
}

/// The id, the message and the numbers of an attempt, hashed together. The shifts keep each number in bits of its own.
pub fn hash_entry(id_hash: u64, entry: &Entry) -> u64 {
    let duration = entry.duration.map_or(u32::MAX, Millis::get);
    let numbers = u64::from(duration) << 32 | u64::from(entry.try_number() as u32) << 2 | entry.status() as u64;
    let message = entry.details().failure.as_ref().map_or(0, |failure| failure.message_hash);
    xxh3_64_with_seed(&numbers.to_le_bytes(), id_hash ^ message)
}
