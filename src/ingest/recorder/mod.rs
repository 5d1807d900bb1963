//! The one interface between the format readers and the rest of ingest.

mod context;
mod credentials;
mod naming;
mod own_values;
mod tries;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::clean::stated;
use super::entries::Entries;
use super::entry::{Entry, SharedDetails};
use super::fault::Problem;
use super::fingerprint::{Fingerprint, hash_entry, hash_texts};
use super::formats::{FamiliarCases, Format};
use super::job::Receipt;
use super::report::{Report, RunFacts};
use super::spool::{Spooled, SpooledFailure};
use super::{Catalog, ShownRunner, TestKey};
use crate::failure::Failure;
use crate::model::{Dimensions, Lane, Millis, Status, Timestamp};

const REMEMBERED_FAILURES: usize = 4096;
const MOST_RUN_ERRORS: usize = 20;
const UNNUMBERED: i32 = i32::MIN;

/// One attempt, as a reader found it.
#[derive(Clone, Debug)]
pub struct Try {
    pub status: Status,
    pub duration: Option<Millis>,
    pub failure: Option<Arc<SpooledFailure>>,
    /// From [`Recorder::output`].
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
    /// In the order first seen, which the next report will very likely repeat.
    keys: IndexMap<Box<str>, TestKey, foldhash::fast::RandomState>,
    expected: usize,
    pub(super) familiar_cases: FamiliarCases,
    /// The ids that hold a credential. They never leave the recorder.
    unmasked_ids: IndexSet<Box<str>>,
    /// By key.
    tallies: Vec<Tally>,
    /// By the hash of their texts. Cleaning and signing one is costly, and a flake comes again.
    failures: HashMap<u128, Option<Arc<SpooledFailure>>>,
    finished: Vec<Report>,
    notes: Notes,
    document: Document,
}

#[derive(Clone, Default)]
struct Tally {
    id_hash: u64,
    /// Zero between uses.
    last_try: i32,
    has_failed: bool,
    is_provisional: bool,
    /// What the catalog has been told.
    runner: ShownRunner,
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
    /// With the dimensions and the lane of the following attempts.
    first_pass: SharedDetails,
    /// The same for a skip, once one has come.
    first_skip: Option<SharedDetails>,
    /// Those of the following attempts.
    own_values: Option<Spooled>,
    /// The dimensions whose values are each attempt's own.
    own_keys: Vec<String>,
    /// How many `first_passes` there were when such dimensions were last looked for.
    sets_at_last_look: usize,
    started_at: Option<Timestamp>,
    /// How many different tests of a draft have claimed an id.
    namesakes: HashMap<(usize, TestKey), usize>,
    /// Ids that needed masking. They never come again in another file.
    volatile: HashMap<Box<str>, TestKey>,
    /// How many of those have each masked id.
    masked: HashMap<TestKey, usize>,
    first_passes: HashMap<Circumstances, SharedDetails>,
    runner: ShownRunner,
    is_retried_whole: bool,
    is_compact: bool,
}

type Circumstances = (Option<Arc<Dimensions>>, Option<Arc<Lane>>);

#[derive(Default)]
struct Draft {
    facts: RunFacts,
    entries: Entries,
    /// Some of its tries came with a number. Those that did not are then `UNNUMBERED`.
    has_numbers: bool,
    /// The sum over attempts of their suite's start, which tells apart runs with equal results.
    clock: u64,
    span: Option<(Timestamp, Timestamp)>,
}

impl<'a> Recorder<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            keys: IndexMap::default(),
            expected: 0,
            familiar_cases: FamiliarCases::default(),
            tallies: Vec::new(),
            failures: HashMap::default(),
            finished: Vec::new(),
            notes: Notes::default(),
            unmasked_ids: Default::default(),
            document: Document::default(),
        }
    }

    /// A failed attempt. Any of the texts may be empty.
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

    /// When the following attempts started.
    pub fn started(&mut self, time: Option<Timestamp>) {
        self.document.started_at = time;
    }

    /// Records a test's next try.
    #[inline]
    pub fn attempt(&mut self, test: TestKey, attempt: Try) {
        self.numbered_attempt(test, None, attempt);
    }

    #[inline]
    pub fn numbered_attempt(&mut self, test: TestKey, number: Option<i32>, attempt: Try) {
        self.count_attempts(1);
        let Document { drafts, current, first_pass, first_skip, own_values, is_compact, .. } = &mut self.document;
        let draft = &mut drafts[*current];
        if number.is_some() && !std::mem::replace(&mut draft.has_numbers, true) {
            draft.entries.edit(|entries| entries.iter_mut().for_each(|entry| entry.renumber(UNNUMBERED)));
        }
        let likest = match attempt.status {
            Status::Skip => first_skip.get_or_insert_with(|| first_pass.skipped()),
            Status::Pass | Status::Fail => first_pass,
        };
        let mut entry = Entry::new(test, attempt.duration, likest.clone());
        entry.set_try(number.unwrap_or(if draft.has_numbers { UNNUMBERED } else { 1 }), attempt.status);
        if attempt.failure.is_some() || attempt.output.is_some() || own_values.is_some() {
            let details = entry.details_mut();
            details.failure = attempt.failure;
            details.output = attempt.output;
            details.own_values = *own_values;
        }
        draft.entries.push(entry);
        if *is_compact {
            draft.entries.fold();
        }
    }

    /// Records many tests' next tries, which passed and have nothing else to tell.
    pub fn passes(&mut self, passes: impl ExactSizeIterator<Item = (TestKey, Option<Millis>)>) {
        let Document { drafts, current, own_values, .. } = &self.document;
        if own_values.is_some() || drafts.get(*current).is_none_or(|draft| draft.has_numbers) {
            return passes.for_each(|(test, duration)| self.attempt(test, Try::new(Status::Pass, duration)));
        }
        self.count_attempts(passes.len());
        let Document { drafts, current, first_pass, .. } = &mut self.document;
        drafts[*current].entries.extend(passes.map(|(test, duration)| Entry::new(test, duration, first_pass.clone())));
    }

    /// Notes that the current report is about to gain so many attempts, and opens one if there is none.
    #[inline]
    fn count_attempts(&mut self, attempts: usize) {
        if self.document.drafts.is_empty() {
            self.open(RunFacts::default());
        }
        self.notes.results += attempts;
        if let Some(time) = self.document.started_at {
            let draft = &mut self.document.drafts[self.document.current];
            draft.span = Some(draft.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
            draft.clock = draft.clock.wrapping_add((time.0 as u64).wrapping_mul(attempts as u64));
        }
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

    /// Ends one of the file's documents. Tries never carry over from one to the next.
    pub fn end_document(&mut self, format: Format) -> Result<(), Problem> {
        let document = std::mem::take(&mut self.document);
        for Draft { mut facts, mut entries, has_numbers, clock, span } in document.drafts {
            let attempts = entries.edit(|entries| self.finish_entries(entries, document.runner, has_numbers))?;
            let fingerprint = [attempts, Fingerprint(clock)].into_iter().sum();
            if !entries.is_empty() {
                facts.started_by(span.map(|(first, _)| first));
                self.finished.push(Report {
                    receipt: Receipt { fingerprint, format, span },
                    facts,
                    entries,
                    is_retried_whole: document.is_retried_whole,
                });
            }
        }
        Ok(())
    }

    /// Gives one report's entries their lasting tests and numbers, and returns their fingerprint.
    fn finish_entries(
        &mut self,
        entries: &mut Vec<Entry>,
        runner: ShownRunner,
        has_numbers: bool,
    ) -> Result<Fingerprint, Problem> {
        self.settle_provisional_ids(entries);
        self.note_runner(entries, runner);
        if !self.number_tries(entries, has_numbers) {
            self.drop_repeated_rows(entries)?;
        }
        let hashes = entries.iter().map(|entry| hash_entry(self.tallies[entry.test.index()].id_hash, entry));
        Ok(hashes.map(Fingerprint).sum())
    }

    fn note_runner(&mut self, entries: &[Entry], runner: ShownRunner) {
        if runner == ShownRunner::Nothing {
            return;
        }
        for entry in entries {
            if std::mem::replace(&mut self.tallies[entry.test.index()].runner, runner) != runner {
                self.catalog.set_runner(entry.test, runner);
            }
        }
    }

    /// Hands over the file's reports and notes, and drops any unfinished document.
    pub fn end_file(&mut self) -> (Vec<Report>, Notes) {
        self.document = Document::default();
        (std::mem::take(&mut self.finished), std::mem::take(&mut self.notes))
    }
}
