//! From the id that a reader found to a test's key.

use xxhash_rust::xxh3::xxh3_64;

use super::credentials::PROVISIONAL_MARK;
use super::{Recorder, TestState};
use crate::failure;
use crate::ingest::TestKey;
use crate::ingest::clean::stated;
use crate::ingest::fault::{Problem, limits};
use crate::ingest::identity::workspace_path;
use crate::ingest::volatile::mask_volatile;
use crate::model::text::{grouped, one_line, truncate};

/// A message quotes at most this many characters of an id.
const QUOTED_WIDTH: usize = 40;
const KIB: usize = 1024;

impl Recorder<'_> {
    /// The test with this id, once what varies from run to run is masked.
    /// `file` is asked for only when the id is new.
    pub fn test<F: AsRef<str>>(&mut self, id: &str, file: impl FnOnce() -> F) -> Result<TestKey, Problem> {
        self.check_size()?;
        if let Some(key) = self.known(id).or_else(|| self.document.volatile.get(id).copied()) {
            return Ok(key);
        }
        let masked = mask_volatile(id);
        let key = self.given_test(&masked, file().as_ref())?;
        if masked == id {
            return Ok(key);
        }
        // Parameters that differ only in their hashes are still different tests.
        let twins = self.document.masked.entry(key).or_default();
        *twins += 1;
        let ordinal = *twins;
        let key = self.with_ordinal(key, ordinal);
        self.document.volatile.insert(id.into(), key);
        Ok(key)
    }

    /// The test with this id, less anything that is unsafe to store or show.
    pub fn given_test(&mut self, id: &str, file: &str) -> Result<TestKey, Problem> {
        self.check_size()?;
        if let Some(key) = self.known(id) {
            return Ok(key);
        }
        if id.len() > limits::TEST_ID_BYTES {
            let start = truncate(id, QUOTED_WIDTH, "…");
            let limit = limits::TEST_ID_BYTES / KIB;
            return Err(Problem::Refused(format!("the test id `{start}` is over the limit of {limit} KiB")));
        }
        let line = one_line(id);
        let unmasked = line.trim();
        let masked = failure::mask_secrets(unmasked);
        let safe = if masked == unmasked { masked } else { self.provisional_id(unmasked, &masked).into() };
        let key = self.enlist(&safe, stated(&workspace_path(file)).as_deref());
        self.keys.insert(id.into(), key);
        Ok(key)
    }

    /// Whether [`Self::test`] has given this id a key that it will give in every later report too.
    pub fn has_lasting_key(&self, id: &str) -> bool {
        self.keys.contains_key(id)
    }

    fn check_size(&self) -> Result<(), Problem> {
        let refusal = || {
            Problem::Refused(format!("the file is over the limit of {} attempts; split it", grouped(limits::RESULTS)))
        };
        if self.notes.results > limits::RESULTS { Err(refusal()) } else { Ok(()) }
    }

    #[inline]
    fn known(&mut self, id: &str) -> Option<TestKey> {
        let (index, key) = match self.keys.get_index(self.expected) {
            Some((expected, key)) if **expected == *id => (self.expected, key),
            _ => self.keys.get_full(id).map(|(index, _, key)| (index, key))?,
        };
        self.expected = index + 1;
        Some(*key)
    }

    /// Tells apart tests of one name, for a runner that never repeats a test. The first to claim an id keeps it, and
    /// later ones get an ordinal.
    pub fn namesake(&mut self, mut test: TestKey) -> TestKey {
        // The id with an ordinal is claimed too, since another test may really be called that.
        loop {
            let claims = self.document.namesakes.entry((self.document.current, test)).or_default();
            *claims += 1;
            match *claims {
                1 => return test,
                ordinal => test = self.with_ordinal(test, ordinal),
            }
        }
    }

    fn with_ordinal(&mut self, test: TestKey, ordinal: usize) -> TestKey {
        match ordinal {
            1 => test,
            ordinal => {
                let listing = self.catalog.listing(test);
                self.enlist(&format!("{} #{ordinal}", listing.id), listing.file.as_deref())
            }
        }
    }

    pub(super) fn enlist(&mut self, id: &str, file: Option<&str>) -> TestKey {
        let key = self.catalog.key(id, file);
        if self.tests.len() <= key.index() {
            self.tests.resize(key.index() + 1, TestState::default());
        }
        let state = &mut self.tests[key.index()];
        state.id_hash = xxh3_64(id.as_bytes());
        state.is_provisional = id.contains(PROVISIONAL_MARK);
        state.has_failed |= self.catalog.has_failed_before(id);
        key
    }
}
