//! Tells dimensions, which attempts share, from values that each attempt has to itself, such as a request's id.
//!
//! Attempts are stored in batches that have the same dimensions, so such a dimension would make a batch of each
//! attempt. It could not explain a failure either. Its values are kept beside the attempts instead.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::{Document, Recorder};
use crate::ingest::Entry;
use crate::model::Dimensions;

/// A dimension may have this many values in a document, and one more for each of its reports.
const MOST_VALUES: usize = 200;
/// A dimension may have more values if, on average, this many attempts share each.
const FEWEST_SHARERS: usize = 8;

impl Recorder<'_> {
    /// Takes the own values out of the following attempts' dimensions.
    pub(super) fn take_own_values(&mut self, dimensions: &mut Dimensions) {
        let own = self.document.split_off_own(dimensions);
        self.document.own_values = self.catalog.spool.keep(&json(&own));
    }

    /// Looks again each time that the sets of dimensions have doubled, so that looking costs little.
    pub(super) fn look_for_own_values(&mut self) {
        let sets = self.document.first_passes.len();
        if sets < MOST_VALUES || sets < 2 * self.document.sets_at_last_look {
            return;
        }
        let keys = self.document.unshared_keys();
        if !keys.is_empty() {
            self.document.own_keys.extend(keys);
            self.document.first_passes.clear();
            self.split_recorded_entries();
        }
        self.document.sets_at_last_look = self.document.first_passes.len();
    }

    /// Treats the attempts so far as those that follow will be.
    fn split_recorded_entries(&mut self) {
        let mut drafts = std::mem::take(&mut self.document.drafts);
        for draft in &mut drafts {
            draft.entries.edit(|entries| self.split_entries(entries));
        }
        self.document.drafts = drafts;
    }

    fn split_entries(&mut self, entries: &mut [Entry]) {
        let spool = &self.catalog.spool;
        for entry in entries {
            let details = entry.details();
            let Some(dimensions) = details.dimensions.as_deref() else { continue };
            if !self.document.own_keys.iter().any(|key| dimensions.contains_key(key)) {
                continue;
            }
            let mut shared = dimensions.clone();
            let mut own = self.document.split_off_own(&mut shared);
            if let Some(earlier) = &details.own_values {
                // If they cannot be read, the entry stays whole, and storing it reports the error.
                let Ok(earlier) = spool.bytes(earlier) else { continue };
                own.extend(serde_json::from_slice::<Dimensions>(&earlier).unwrap_or_default());
            }
            let shared = (!shared.is_empty()).then(|| Arc::new(shared));
            let first_pass = self.document.first_pass_with(shared, details.lane.clone());
            let details = entry.details_mut();
            details.dimensions = first_pass.get().dimensions.clone();
            details.own_values = spool.keep(&json(&own));
        }
    }
}

impl Document {
    fn split_off_own(&self, dimensions: &mut Dimensions) -> Dimensions {
        self.own_keys.iter().filter_map(|key| dimensions.remove_entry(key)).collect()
    }

    /// The dimensions that have many values, each of which few attempts share.
    fn unshared_keys(&self) -> Vec<String> {
        let mut values_by_key: BTreeMap<&String, HashSet<&String>> = BTreeMap::new();
        for (key, value) in self.first_passes.keys().filter_map(|(dimensions, _)| dimensions.as_deref()).flatten() {
            values_by_key.entry(key).or_default().insert(value);
        }
        let attempts_with = |key: &String| {
            let entries = self.drafts.iter().flat_map(|draft| draft.entries.copies());
            entries.filter(|entry| entry.details().dimensions.as_ref().is_some_and(|set| set.contains_key(key))).count()
        };
        values_by_key.retain(|key, values| {
            values.len() > MOST_VALUES + self.drafts.len() && values.len() * FEWEST_SHARERS > attempts_with(key)
        });
        values_by_key.into_keys().cloned().collect()
    }
}

/// Writes the values as JSON. With no values it writes nothing, so that nothing is kept.
fn json(values: &Dimensions) -> Vec<u8> {
    if values.is_empty() { Vec::new() } else { serde_json::to_vec(values).unwrap_or_default() }
}
