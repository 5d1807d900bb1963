//! Gives each test id a small key, so that reports hold integers instead of names.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};

use super::spool::Spool;
use crate::model::Runner;

/// Stands for a test's id. It has a meaning only in the [`Catalog`] that gave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestKey(u32);

impl TestKey {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
pub struct Listing {
    pub id: Arc<str>,
    pub file: Option<Arc<str>>,
    pub runner: ShownRunner,
}

/// What a report shows of the program that ran a test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShownRunner {
    #[default]
    Nothing,
    Known(Runner),
    /// It is none of those that flakedesk can drive.
    Another,
}

/// The tests that one ingest has met, which all its threads share. By default it asks for no captured output.
#[derive(Default)]
pub struct Catalog {
    listings: Mutex<Listings>,
    /// The tests whose output is worth keeping even when they pass. `None` where no output is kept at all.
    watched: Option<HashSet<String>>,
    /// The texts that entries refer to.
    pub spool: Spool,
}

#[derive(Default)]
struct Listings {
    keys: HashMap<Arc<str>, TestKey>,
    by_key: Vec<Listing>,
}

impl Catalog {
    /// Asks for the output of every failure, and of the passes of the tests that have failed before.
    pub fn keeping_output(failed_before: HashSet<String>) -> Self {
        Self { watched: Some(failed_before), ..Self::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Listings> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the key of an id, which is listed with this file if it is new.
    pub fn key(&self, id: &str, file: Option<&str>) -> TestKey {
        let mut listings = self.lock();
        if let Some(&key) = listings.keys.get(id) {
            return key;
        }
        let id = Arc::<str>::from(id);
        let key = TestKey(listings.by_key.len() as u32);
        listings.keys.insert(id.clone(), key);
        listings.by_key.push(Listing { id, file: file.map(Arc::from), runner: ShownRunner::Nothing });
        key
    }

    pub fn listing(&self, key: TestKey) -> Listing {
        self.lock().by_key[key.index()].clone()
    }

    pub fn set_runner(&self, key: TestKey, runner: ShownRunner) {
        self.lock().by_key[key.index()].runner = runner;
    }

    pub fn keeps_output(&self) -> bool {
        self.watched.is_some()
    }

    pub fn watches_any_test(&self) -> bool {
        self.watched.as_ref().is_some_and(|ids| !ids.is_empty())
    }

    pub fn has_failed_before(&self, id: &str) -> bool {
        self.watched.as_ref().is_some_and(|ids| ids.contains(id))
    }
}
