//! What reading produces: attempts, and what is known about their run.

use std::sync::Arc;

use super::TestKey;
use super::job::Receipt;
use crate::failure::Failure;
use crate::model::{Dimensions, Millis, Status, Timestamp};

/// An attempt on its way to the store.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub test: TestKey,
    pub try_number: i32,
    pub status: Status,
    pub duration: Option<Millis>,
    pub failure: Option<Arc<Failure>>,
    pub dimensions: Option<Arc<Dimensions>>,
}

/// Identifies results by what they say, whatever file carried them.
/// It is a sum over attempts, so an aggregate's is the sum of its parts'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(pub u64);

impl std::iter::Sum for Fingerprint {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        Self(parts.fold(0, |sum, part| sum.wrapping_add(part.0)))
    }
}

/// The attempts that one file holds for one variant of one run attempt.
#[derive(Debug)]
pub struct Report {
    pub receipt: Receipt,
    /// What the report says about its own run.
    pub facts: RunFacts,
    pub entries: Vec<Entry>,
}

/// What one source knows about a run: flags, `run.json`, the CI environment, a report or a path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RunFacts {
    pub run_id: Option<String>,
    pub run_attempt: Option<u32>,
    pub commit_sha: Option<String>,
    pub head_sha: Option<String>,
    pub branch: Option<String>,
    pub started_at: Option<Timestamp>,
    pub url: Option<String>,
    pub variant: Option<String>,
    pub dimensions: Dimensions,
    pub experiment: bool,
}

impl RunFacts {
    /// Fills the gaps from a source of lower rank.
    pub fn or(mut self, other: &Self) -> Self {
        for (own, theirs) in [
            (&mut self.run_id, &other.run_id),
            (&mut self.commit_sha, &other.commit_sha),
            (&mut self.head_sha, &other.head_sha),
            (&mut self.branch, &other.branch),
            (&mut self.url, &other.url),
            (&mut self.variant, &other.variant),
        ] {
            *own = own.take().or_else(|| theirs.clone());
        }
        self.run_attempt = self.run_attempt.or(other.run_attempt);
        self.started_at = self.started_at.or(other.started_at);
        self.experiment |= other.experiment;
        for (key, value) in &other.dimensions {
            self.dimensions.entry(key.clone()).or_insert_with(|| value.clone());
        }
        self
    }

    /// Narrows the variant: the browser `firefox` on `linux` is `linux/firefox`.
    pub fn add_variant(&mut self, part: &str) {
        match &mut self.variant {
            _ if part.is_empty() => {}
            Some(variant) if variant.split(['/', '-']).any(|own| own == part) || variant == part => {}
            Some(variant) => *variant = format!("{variant}/{part}"),
            None => self.variant = Some(part.to_owned()),
        }
    }

    /// Keeps the earliest start.
    pub fn started_by(&mut self, time: Option<Timestamp>) {
        self.started_at = self.started_at.into_iter().chain(time).min();
    }
}

/// Trimmed text with no credential in it, or `None` for a blank.
pub fn stated(text: &str) -> Option<String> {
    Some(crate::failure::mask_secrets(&crate::model::text::one_line(text)).trim().to_owned())
        .filter(|text| !text.is_empty())
}

/// A commit's id, or `None` for the placeholders that would make unrelated runs share one.
pub fn commit(text: &str) -> Option<String> {
    let is_placeholder = |id: &str| {
        super::sheet::is_null(id)
            || ["head", "none", "undefined"].contains(&id)
            || id.len() > 6 && id.bytes().all(|b| b == b'0')
    };
    let text = stated(text).filter(|text| !is_placeholder(&text.to_lowercase()))?;
    Some(if text.bytes().all(|b| b.is_ascii_hexdigit()) && text.len() > 6 { text.to_ascii_lowercase() } else { text })
}
