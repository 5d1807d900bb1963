//! The one interface between the format readers and the rest of ingest.

mod attempts;
mod context;
mod credentials;
mod document;
mod naming;
mod own_values;
mod tries;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use self::document::{Document, Draft};
use super::clean::stated;
use super::fingerprint::hash_texts;
use super::formats::FamiliarCases;
use super::report::{Report, RunFacts};
use super::spool::{Spooled, SpooledFailure};
use super::{Catalog, ShownRunner, TestKey};
use crate::failure::Failure;
use crate::model::{Millis, Status, Timestamp};

const REMEMBERED_FAILURES: usize = 4096;
const MOST_RUN_ERRORS: usize = 20;
/// This stands in for the number of a try until its report ends, where only other tries came with one.
const UNNUMBERED: i32 = i32::MIN;

/// One attempt, as a reader found it.
#[derive(Clone, Debug)]
pub struct Try {
    pub status: Status,
    pub duration: Option<Millis>,
    pub failure: Option<Arc<SpooledFailure>>,
    /// What the attempt printed, as [`Recorder::output`] has kept it.
    pub output: Option<Arc<Spooled>>,
}

impl Try {
    pub fn new(status: Status, duration: Option<Millis>) -> Self {
        Self { status, duration, failure: None, output: None }
    }
}

/// Collects the reports of one file at a time. Its caches last from file to file,
/// so that threads rarely meet at the catalog.
pub struct Recorder<'a> {
    catalog: &'a Catalog,
    /// The key of each id, in the order in which they first came. The next report will very likely repeat that order.
    keys: IndexMap<Box<str>, TestKey, foldhash::fast::RandomState>,
    /// The position in `keys` of the id that is likely to come next.
    expected: usize,
    pub(super) familiar_cases: FamiliarCases,
    /// The ids that hold a credential. They never leave the recorder.
    unmasked_ids: IndexSet<Box<str>>,
    /// What is known of each test, at the index of its key.
    tests: Vec<TestState>,
    /// Recent failures, by the hash of their texts. Cleaning and signing one is costly, and a flake comes again.
    failures: HashMap<u128, Option<Arc<SpooledFailure>>>,
    finished: Vec<Report>,
    notes: Notes,
    document: Document,
}

#[derive(Clone, Default)]
struct TestState {
    id_hash: u64,
    /// The number of the test's newest try while a report is being numbered. Whoever sets it puts it back to zero.
    last_try: i32,
    has_failed: bool,
    is_provisional: bool,
    /// The runner of which the catalog was last told, so that it is told only of a change.
    runner: ShownRunner,
}

/// What a reader has to say besides attempts.
#[derive(Default)]
pub struct Notes {
    pub advice: Vec<&'static str>,
    pub run_errors: Vec<String>,
    pub results: usize,
}

impl<'a> Recorder<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            keys: IndexMap::default(),
            expected: 0,
            familiar_cases: FamiliarCases::default(),
            tests: Vec::new(),
            failures: HashMap::default(),
            finished: Vec::new(),
            notes: Notes::default(),
            unmasked_ids: Default::default(),
            document: Document::default(),
        }
    }

    /// Makes a failed attempt. Any of the texts may be empty.
    pub fn failed(&mut self, duration: Option<Millis>, kind: &str, message: &str, trace: &str) -> Try {
        let text = hash_texts([kind, message, trace]);
        if self.failures.len() >= REMEMBERED_FAILURES {
            self.failures.clear();
        }
        let known = self.failures.entry(text);
        let keep = || self.catalog.spool.keep_failure(&Failure::new(kind, message, trace)?).map(Arc::new);
        let failure = known.or_insert_with(keep).clone();
        Try { status: Status::Fail, duration, failure, output: None }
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

    /// Like [`Self::open`], but begins a new report even if another has the same facts.
    pub fn open_another(&mut self, facts: RunFacts) -> usize {
        self.document.current = self.document.drafts.len();
        self.document.drafts.push(Draft { facts, ..Draft::default() });
        self.document.current
    }

    /// Sends the following attempts to a report that [`Self::open`] numbered.
    pub fn reopen(&mut self, report: usize) {
        self.document.current = report;
    }

    /// Sends the following attempts to a variant, such as a Playwright project.
    pub fn variant(&mut self, name: &str) {
        self.open(RunFacts { variant: stated(name), ..RunFacts::default() });
    }

    /// The facts of a report that [`Self::open`] numbered.
    pub fn facts(&mut self, report: usize) -> &mut RunFacts {
        &mut self.document.drafts[report].facts
    }

    /// Says when the following attempts started.
    pub fn started(&mut self, time: Option<Timestamp>) {
        self.document.started_at = time;
    }

    /// Says that this document may hold very many reports, so that memory matters more than time.
    pub fn keep_compact(&mut self) {
        self.document.is_compact = true;
    }

    /// Notes a failure that belongs to no test, such as a crashed test host.
    pub fn run_error(&mut self, message: &str) {
        if self.notes.run_errors.len() < MOST_RUN_ERRORS {
            let title = Failure::new("", message, "").map(|failure| failure.signature.title);
            self.notes.run_errors.push(title.unwrap_or_else(|| "the runner reported an error".to_owned()));
        }
    }

    /// Notes a test that the report shows as skipped, though it was meant to run.
    pub fn cut_off(&mut self, test: TestKey) {
        if self.notes.run_errors.len() < MOST_RUN_ERRORS {
            let id = self.shown_id(test);
            self.notes.run_errors.push(format!("{id} was interrupted, or did not get to run"));
        }
    }

    /// Tells the user, once, how to get a better report.
    pub fn advise(&mut self, advice: &'static str) {
        self.notes.advice.push(advice);
    }

    /// Hands over the file's reports and notes, and drops any unfinished document.
    pub fn end_file(&mut self) -> (Vec<Report>, Notes) {
        self.document = Document::default();
        (std::mem::take(&mut self.finished), std::mem::take(&mut self.notes))
    }
}
