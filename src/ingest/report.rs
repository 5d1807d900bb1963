//! What reading produces: attempts, and what is known about their run.

use super::entries::Entries;
use super::job::Receipt;
use crate::model::{Dimensions, Timestamp};

/// The attempts that one file holds for one variant of one run attempt.
#[derive(Debug)]
pub struct Report {
    pub receipt: Receipt,
    /// What the report says about its own run.
    pub facts: RunFacts,
    pub entries: Entries,
    /// Whether the runner retries a whole file of tests into another report.
    pub is_retried_whole: bool,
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
