//! A report whose run and variant are still being decided.

use std::sync::Arc;

use super::names::stem;
use crate::ingest::report::{Report, RunFacts};
use crate::ingest::source::Location;

pub struct Candidate {
    pub location: Arc<Location>,
    /// Which report it is among those with its path. A tar may hold one path several times.
    pub document: usize,
    /// The facts that flags and `run.json` state.
    pub stated: RunFacts,
    /// The stated facts, completed from the report and its path.
    pub facts: RunFacts,
    pub report: Report,
    /// Whether the variant was guessed from the report's path or its neighbours.
    pub variant_inferred: bool,
    /// The variant that a flag or `run.json` gave, before the report added its own part.
    pub stated_variant: Option<String>,
}

impl Candidate {
    /// The run attempt and the variant, which together name a job within its run.
    pub fn job(&self) -> (u32, String) {
        (self.facts.run_attempt.unwrap_or(1), self.facts.variant.clone().unwrap_or_default())
    }

    /// Returns the part of the report's path at one depth. One level below the file, the name is the report's place in
    /// that file.
    pub fn name(&self, depth: usize) -> String {
        match self.location.parts.get(depth) {
            Some(part) => part.clone(),
            // No part of a path can hold a slash, so this is never the name of another.
            None => format!("{}/{}", stem(self.location.name()), self.document + 1),
        }
    }
}
