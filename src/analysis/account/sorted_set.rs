//! A set that is kept as a sorted list.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// An account's values nearly always come in ascending order, so a list is quicker than a tree to fill and to load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SortedSet<T>(Vec<T>);

impl<T: Ord> SortedSet<T> {
    pub fn insert(&mut self, value: T) {
        if self.0.last() < Some(&value) {
            self.0.push(value);
        } else if let Err(position) = self.0.binary_search(&value) {
            self.0.insert(position, value);
        }
    }

    pub fn contains(&self, value: &T) -> bool {
        self.0.last() >= Some(value) && self.0.binary_search(value).is_ok()
    }

    /// How many values are at least this one.
    pub fn count_from(&self, least: &T) -> usize {
        self.0.len() - self.0.partition_point(|value| value < least)
    }
}

impl<T> Deref for SortedSet<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}
