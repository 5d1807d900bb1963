//! Gives each test id a small key, so that reports hold integers instead of names.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

/// Valid for one [`Catalog`].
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
}

/// Shared by every thread of one ingest.
#[derive(Default)]
pub struct Catalog(Mutex<Listings>);

#[derive(Default)]
struct Listings {
    keys: HashMap<Arc<str>, TestKey>,
    by_key: Vec<Listing>,
}

impl Catalog {
    fn lock(&self) -> MutexGuard<'_, Listings> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn key(&self, id: &str, file: Option<&str>) -> TestKey {
        let mut listings = self.lock();
        if let Some(&key) = listings.keys.get(id) {
            return key;
        }
        let (id, key) = (Arc::<str>::from(id), TestKey(listings.by_key.len() as u32));
        listings.keys.insert(id.clone(), key);
        listings.by_key.push(Listing { id, file: file.map(Arc::from) });
        key
    }

    pub fn listing(&self, key: TestKey) -> Listing {
        self.lock().by_key[key.index()].clone()
    }
}
