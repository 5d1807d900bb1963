//! The one interface between the format readers and the rest of ingest.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use super::fault::{Problem, limits};
use super::formats::Format;
use super::identity::{mask_volatile, workspace_path};
use super::job::Receipt;
use super::report::{Entry, Fingerprint, Report, RunFacts, stated};
use super::{Catalog, TestKey};
use crate::failure::{self, Failure};
use crate::model::text::{grouped, one_line, truncate};
use crate::model::{Dimensions, Millis, Status, Timestamp};

const REMEMBERED_FAILURES: usize = 4096;
const MOST_RUN_ERRORS: usize = 20;
const DIMENSION_WIDTH: usize = 200;

/// One attempt, as a reader found it.
#[derive(Clone, Debug)]
pub struct Try {
    pub status: Status,
    pub duration: Option<Millis>,
    pub failure: Option<Arc<Failure>>,
}

impl Try {
    pub fn new(status: Status, duration: Option<Millis>) -> Self {
        Self { status, duration, failure: None }
    }
}

/// Collects the reports of one file at a time. Its caches last from file to file,
/// so that threads rarely meet at the catalog.
pub struct Recorder<'a> {
    catalog: &'a Catalog,
    /// In the order first seen, which the next report will very likely repeat.
    keys: IndexMap<Box<str>, TestKey, foldhash::fast::RandomState>,
    expected: usize,
    /// By key: the hash of the test's id, and a counter for numbering its tries.
    tallies: Vec<(u64, i32)>,
    /// By the hash of their texts. Cleaning and signing one is costly, and a flake comes again.
    failures: HashMap<u128, Option<Arc<Failure>>>,
    finished: Vec<Report>,
    notes: Notes,
    document: Document,
}

/// What a reader has to say besides attempts.
#[derive(Default)]
pub struct Notes {
    pub advice: Vec<&'static str>,
    pub run_errors: Vec<String>,
    pub results: usize,
}

#[derive(Default)]
struct Document {
    drafts: Vec<Draft>,
    drafts_by_facts: HashMap<RunFacts, usize>,
    current: usize,
    dimensions: Option<Arc<Dimensions>>,
    started_at: Option<Timestamp>,
    /// How many different tests of a draft have claimed an id.
    namesakes: HashMap<(usize, TestKey), usize>,
    /// Ids that needed masking. They never come again in another file.
    volatile: HashMap<Box<str>, TestKey>,
    /// How many of those have each masked id.
    masked: HashMap<TestKey, usize>,

    dimension_sets: HashMap<Dimensions, Arc<Dimensions>>,
}

#[derive(Default)]
struct Draft {
    facts: RunFacts,
    entries: Vec<Entry>,
    /// The sum over attempts of their suite's start, which tells apart runs with equal results.
    clock: u64,
    span: Option<(Timestamp, Timestamp)>,
}

impl<'a> Recorder<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let (keys, expected, tallies, failures, finished, notes, document) = Default::default();
        Self { catalog, keys, expected, tallies, failures, finished, notes, document }
    }

    /// The test with this id, once object hashes and addresses are masked.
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
            let (start, limit) = (truncate(id, 40, "…"), limits::TEST_ID_BYTES >> 10);
            return Err(Problem::Refused(format!("the test id `{start}` is over the limit of {limit} KiB")));
        }
        let key = self.enlist(&failure::mask_secrets(one_line(id).trim()), stated(&workspace_path(file)).as_deref());
        self.keys.insert(id.into(), key);
        Ok(key)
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

    /// Whether any test comes twice, without hashing them.
    pub fn has_repeats(&mut self, tests: impl Iterator<Item = TestKey> + Clone) -> bool {
        let found = tests.clone().any(|test| std::mem::replace(&mut self.tallies[test.index()].1, 1) == 1);
        tests.for_each(|test| self.tallies[test.index()].1 = 0);
        found
    }

    /// For runners that never repeat a test: the first to claim an id keeps it, later ones get an ordinal.
    pub fn namesake(&mut self, test: TestKey) -> TestKey {
        let claims = self.document.namesakes.entry((self.document.current, test)).or_default();
        *claims += 1;
        let ordinal = *claims;
        self.with_ordinal(test, ordinal)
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

    fn enlist(&mut self, id: &str, file: Option<&str>) -> TestKey {
        let key = self.catalog.key(id, file);
        if self.tallies.len() <= key.index() {
            self.tallies.resize(key.index() + 1, (0, 0));
        }
        self.tallies[key.index()].0 = xxh3_64(id.as_bytes());
        key
    }

    /// A failed attempt. Any of the texts may be empty.
    pub fn failed(&mut self, duration: Option<Millis>, kind: &str, message: &str, trace: &str) -> Try {
        let text = hash_texts([kind, message, trace]);
        if self.failures.len() >= REMEMBERED_FAILURES {
            self.failures.clear();
        }
        let known = self.failures.entry(text);
        let failure = known.or_insert_with(|| Failure::new(kind, message, trace).map(Arc::new)).clone();
        Try { status: Status::Fail, duration, failure }
    }

    /// Sends the following attempts to the report with these facts, and returns its number.
    pub fn open(&mut self, facts: RunFacts) -> usize {
        let Document { drafts, drafts_by_facts, current, .. } = &mut self.document;
        *current = *drafts_by_facts.entry(facts).or_insert_with_key(|facts| {
            drafts.push(Draft { facts: facts.clone(), ..Draft::default() });
            drafts.len() - 1
        });
        *current
    }

    /// Sends the following attempts to a variant, such as a Playwright project.
    pub fn variant(&mut self, name: &str) {
        self.open(RunFacts { variant: stated(name), ..RunFacts::default() });
    }

    /// The facts of a report that [`Self::open`] numbered.
    pub fn facts(&mut self, report: usize) -> &mut RunFacts {
        &mut self.document.drafts[report].facts
    }

    /// When the following attempts started.
    pub fn started(&mut self, time: Option<Timestamp>) {
        self.document.started_at = time;
    }

    /// The dimensions of the following attempts.
    pub fn dimensions<K: AsRef<str>, V: AsRef<str>>(&mut self, pairs: impl IntoIterator<Item = (K, V)>) {
        let dimensions: Dimensions = pairs.into_iter().filter_map(|(k, v)| dimension(k.as_ref(), v.as_ref())).collect();
        self.document.dimensions = (!dimensions.is_empty()).then(|| {
            let shared = self.document.dimension_sets.entry(dimensions);
            shared.or_insert_with_key(|dimensions| Arc::new(dimensions.clone())).clone()
        });
    }

    /// Records a test's next try.
    #[inline]
    pub fn attempt(&mut self, test: TestKey, attempt: Try) {
        self.numbered_attempt(test, None, attempt);
    }

    #[inline]
    pub fn numbered_attempt(&mut self, test: TestKey, number: Option<i32>, attempt: Try) {
        if self.document.drafts.is_empty() {
            self.open(RunFacts::default());
        }
        let Document { drafts, current, dimensions, started_at, .. } = &mut self.document;
        let draft = &mut drafts[*current];
        if let Some(time) = *started_at {
            draft.span = Some(draft.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
        }
        draft.clock = draft.clock.wrapping_add(started_at.map_or(0, |time| time.0 as u64));
        self.notes.results += 1;
        let Try { status, duration, failure } = attempt;
        let try_number = number.unwrap_or(UNNUMBERED);
        draft.entries.push(Entry { test, try_number, status, duration, failure, dimensions: dimensions.clone() });
    }

    /// For numbers that go on counting across re-runs: makes each re-run's start again from 1.
    pub fn restart_tries_in_reruns(&mut self) {
        for draft in self.document.drafts.iter_mut().filter(|draft| draft.facts.run_attempt > Some(1)) {
            let mut first: HashMap<TestKey, i32> = HashMap::default();
            for entry in draft.entries.iter().filter(|entry| entry.try_number != UNNUMBERED) {
                first
                    .entry(entry.test)
                    .and_modify(|first| *first = entry.try_number.min(*first))
                    .or_insert(entry.try_number);
            }
            for entry in draft.entries.iter_mut().filter(|entry| entry.try_number != UNNUMBERED) {
                entry.try_number = entry.try_number.saturating_sub(first[&entry.test]).saturating_add(1);
            }
        }
    }

    /// Notes a failure that belongs to no test, such as a crashed test host.
    pub fn run_error(&mut self, message: &str) {
        if self.notes.run_errors.len() >= MOST_RUN_ERRORS {
            return;
        }
        let title = Failure::new("", message, "").map(|failure| failure.signature.title);
        self.notes.run_errors.push(title.unwrap_or_else(|| "the runner reported an error".to_owned()));
    }

    /// Tells the user, once, how to get a better report.
    pub fn advise(&mut self, advice: &'static str) {
        self.notes.advice.push(advice);
    }

    /// Ends one of the file's documents. Tries never carry over from one to the next.
    pub fn end_document(&mut self, format: Format) -> Result<(), Problem> {
        for Draft { mut facts, mut entries, clock, span } in std::mem::take(&mut self.document).drafts {
            if !self.number_tries(&mut entries) {
                self.drop_repeated_rows(&mut entries)?;
            }
            entries.shrink_to_fit();
            let hashes = entries.iter().map(|entry| hash_entry(self.tallies[entry.test.index()].0, entry));
            let fingerprint = hashes.chain([clock]).map(Fingerprint).sum();
            if !entries.is_empty() {
                facts.started_by(span.map(|(first, _)| first));
                self.finished.push(Report { receipt: Receipt { fingerprint, format, span }, facts, entries });
            }
        }
        Ok(())
    }

    /// Numbers the tries that have no number. False if some test's numbers do not simply rise.
    fn number_tries(&mut self, entries: &mut [Entry]) -> bool {
        let mut rising = true;
        for entry in entries.iter_mut() {
            let last = &mut self.tallies[entry.test.index()].1;
            if entry.try_number == UNNUMBERED {
                entry.try_number = last.saturating_add(1);
            }
            rising &= entry.try_number > *last;
            *last = entry.try_number.max(*last);
        }
        entries.iter().for_each(|entry| self.tallies[entry.test.index()].1 = 0);
        rising
    }

    fn drop_repeated_rows(&self, entries: &mut Vec<Entry>) -> Result<(), Problem> {
        let (mut seen, mut clash) = (HashMap::default(), None);
        entries.retain(|entry| {
            let earlier = seen.insert((entry.test, entry.try_number), entry.clone());
            if earlier.as_ref().is_some_and(|earlier| earlier != entry) {
                clash.get_or_insert((entry.test, entry.try_number));
            }
            earlier.is_none()
        });
        let Some((test, number)) = clash else { return Ok(()) };
        let id = self.catalog.listing(test).id;
        Err(Problem::Refused(format!(
            "one run has two different rows for attempt {number} of {id}; tell them apart with the column variant, attempt or run_attempt"
        )))
    }

    /// Hands over the file's reports and notes, and drops any unfinished document.
    pub fn end_file(&mut self) -> (Vec<Report>, Notes) {
        self.document = Document::default();
        (std::mem::take(&mut self.finished), std::mem::take(&mut self.notes))
    }
}

const UNNUMBERED: i32 = i32::MIN;

/// A key and value as they are stored: short, on one line and free of credentials.
pub fn dimension(key: &str, value: &str) -> Option<(String, String)> {
    let (key, value) = (stated(key)?, stated(value)?);
    // The key is what shows that a value such as `hunter2` is a secret.
    let pair = format!("{key}={value}");
    let masked = failure::mask_secrets(&pair);
    let value = masked.strip_prefix(&pair[..=key.len()])?;
    Some((key, truncate(value, DIMENSION_WIDTH, "…").into_owned()))
}

pub fn hash_texts(texts: [&str; 3]) -> u128 {
    let mut hasher = Xxh3::new();
    for text in texts {
        hasher.update(text.as_bytes());
        hasher.update(&[0]);
    }
    hasher.digest128()
}

/// Stored fingerprints depend on this: a change makes known reports look new.
fn hash_entry(id_hash: u64, entry: &Entry) -> u64 {
    let duration = entry.duration.map_or(u32::MAX, Millis::get);
    let numbers = u64::from(duration) << 32 | u64::from(entry.try_number as u32) << 2 | entry.status as u64;
    let message = entry.failure.as_ref().map_or(0, |failure| xxh3_64(failure.message.as_bytes()));
    xxh3_64_with_seed(&numbers.to_le_bytes(), id_hash ^ message)
}
