//! Counts of hits, kept apart by kind of case, so that many easy cases cannot hide a few hard ones.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};

#[derive(Default, Clone, Copy)]
pub struct Share {
    pub hits: usize,
    pub of: usize,
}

impl Share {
    pub fn count(&mut self, hit: bool) {
        self.hits += usize::from(hit);
        self.of += 1;
    }

    pub fn value(self) -> f64 {
        self.hits as f64 / self.of as f64
    }
}

impl Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.of {
            0 => out.pad("none"),
            of => out.pad(&format!("{}/{of} ({:.2}%)", self.hits, 100.0 * self.value())),
        }
    }
}

#[derive(Default)]
pub struct Tally {
    pub total: Share,
    /// With the first case that went wrong.
    kinds: BTreeMap<String, (Share, Option<String>)>,
}

impl Tally {
    pub fn count(&mut self, kind: impl Debug, hit: bool, mistake: Option<String>) {
        let (share, example) = self.kinds.entry(format!("{kind:?}")).or_default();
        self.total.count(hit);
        share.count(hit);
        *example = example.take().or(mistake);
    }
}

impl Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.total)?;
        for (kind, (share, example)) in &self.kinds {
            writeln!(out, "  {kind:<46}{share}")?;
            example.iter().try_for_each(|example| writeln!(out, "      such as {example}"))?;
        }
        Ok(())
    }
}
