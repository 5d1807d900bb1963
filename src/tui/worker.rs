//! Everything slow: reading and writing the history, and analysing it.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::changes::{Change, Changes, Done};
use super::errands::{Errand, ErrandNews};
use super::lazy::Lazy;
use super::syncing::SyncEnd;
use crate::analysis::{Analysis, News, Scope, Triage};
use crate::app::{Desk, Home, LastLook, Owners, Results, Seen, analyse_again, news_since};
use crate::model::TestId;
use crate::pilot::{Comparison, Team, Truth};
use crate::quarantine::Quarantine;
use crate::report::ticket::Tickets;

const NOT_LOADED: &str = "the history has not been loaded";

/// What the panes draw from.
#[derive(Clone)]
pub struct Snapshot {
    pub analysis: Arc<Analysis>,
    /// The analysis with no window and no filter, which a pilot needs. It and the comparison cost the most and are
    /// seldom wanted, so both are lazy.
    pub whole: Lazy<Arc<Analysis>>,
    pub comparison: Lazy<Comparison>,
    pub truth: Arc<Truth>,
    pub owners: Arc<Owners>,
    pub quarantine: Arc<Quarantine>,
    /// Why the allowlist could not be read. If this is set, `quarantine` is empty for that reason alone.
    pub allowlist_error: Option<String>,
    pub triage: Arc<Triage>,
    /// What is new since the previous time that this person looked.
    pub news: Arc<News>,
    pub has_unshared_work: bool,
    pub home: Home,
    /// Whatever draws a verdict or a flag adds its test to this.
    pub seen: Arc<Seen>,
    pub author: String,
    pub team: Team,
}

pub enum Task {
    Analyse(Scope),
    /// Takes in whatever another process has changed.
    Poll,
    /// Reads something for a pane, which finds the result in its [`super::fetch::Fetch`].
    Read(Box<dyn FnOnce(&Desk) + Send>),
    Compare(Lazy<Comparison>),
    Locate(Arc<Analysis>, TestId),
    Ticket(Snapshot, Vec<TestId>),
    Propose(Errand),
    Change(Change),
    Undo,
    /// Moves the inspected reports into the history on disk, and then makes the change.
    SaveThen(Change),
}

impl Task {
    /// Whether the user asked for this task, so that the next label has to wait until it is done.
    pub fn is_awaited(&self) -> bool {
        !matches!(self, Self::Poll | Self::Read(_))
    }
}

pub enum Reply {
    Loaded(Snapshot),
    /// Something that a pane asked for has arrived.
    Fetched,
    Located(PathBuf, Option<usize>),
    Tickets(Vec<String>),
    /// What a change did, and the figures after it.
    Changed(Done, Snapshot),
    Synced(SyncEnd),
    Proposed(Errand),
    Errand(ErrandNews),
    Failed(String),
    /// An awaited task is finished. This comes after its other replies.
    Settled,
}

pub struct Worker {
    desk: Desk,
    scope: Scope,
    revision: Option<i64>,
    allowlist_revision: Option<SystemTime>,
    snapshot: Option<Snapshot>,
    results: Results,
    /// Once someone has wanted the comparison, each snapshot comes with it ready.
    wants_comparison: bool,
    changes: Changes,
    /// When this person last looked. It is read only once, because loading a history records a new look.
    last_look: OnceCell<Option<LastLook>>,
    seen: Arc<Seen>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.desk.remember_seen(&self.seen);
    }
}

impl Worker {
    pub fn new(desk: Desk) -> Self {
        Self {
            desk,
            scope: Scope::default(),
            revision: None,
            allowlist_revision: None,
            snapshot: None,
            results: Results::default(),
            wants_comparison: false,
            changes: Changes::default(),
            last_look: OnceCell::new(),
            seen: Arc::default(),
        }
    }

    pub fn handle(&mut self, task: Task) -> Vec<Reply> {
        let is_awaited = task.is_awaited();
        let reply = self.try_handle(task).unwrap_or_else(|error| Some(Reply::Failed(format!("{error:#}"))));
        self.desk.remember_seen(&self.seen);
        reply.into_iter().chain(is_awaited.then_some(Reply::Settled)).collect()
    }

    fn try_handle(&mut self, task: Task) -> Result<Option<Reply>> {
        self.wants_comparison |= self.snapshot.as_ref().is_some_and(|snapshot| snapshot.comparison.is_ready());
        Ok(match task {
            Task::Analyse(scope) => {
                self.scope = scope;
                Some(Reply::Loaded(self.analyse()?))
            }
            Task::Poll if self.desk.revision()? == self.revision => {
                let is_edited = self.snapshot.is_some() && self.desk.allowlist_revision() != self.allowlist_revision;
                is_edited.then(|| self.refresh()).transpose()?.map(Reply::Loaded)
            }
            Task::Poll => Some(Reply::Loaded(self.load()?)),
            Task::Read(read) => {
                read(&self.desk);
                Some(Reply::Fetched)
            }
            Task::Compare(comparison) => {
                comparison.prepare();
                self.wants_comparison = true;
                Some(Reply::Fetched)
            }
            Task::Locate(analysis, test) => {
                let (file, line) = self.desk.locate(&analysis.history[test])?;
                Some(Reply::Located(file, line))
            }
            Task::Ticket(Snapshot { analysis, owners, triage, quarantine, .. }, tests) => {
                let tickets =
                    Tickets { analysis: &analysis, owners: &owners, triage: &triage, quarantine: &quarantine };
                Some(Reply::Tickets(tickets.write(&self.desk, &tests)?))
            }
            Task::Propose(errand) => Some(Reply::Proposed(errand.complete(&self.desk)?)),
            Task::Change(change) => Some(Reply::Changed(self.apply(change)?, self.refresh()?)),
            Task::Undo => Some(Reply::Changed(self.changes.undo(&self.desk)?, self.refresh()?)),
            Task::SaveThen(change) => {
                self.desk.save()?;
                self.results = Results::default();
                self.snapshot = None;
                self.load()?;
                let done = self.apply(change)?;
                let said = format!("Saved the reports. {}", done.said);
                Some(Reply::Changed(Done { said, ..done }, self.refresh()?))
            }
        })
    }

    fn apply(&mut self, change: Change) -> Result<Done> {
        let snapshot = self.snapshot.as_ref().context(NOT_LOADED)?;
        // A label is answered with what it did to the detectors' precision.
        if matches!(change, Change::Label(_)) {
            snapshot.comparison.prepare();
            self.wants_comparison = true;
        }
        self.changes.apply(change, &self.desk, &snapshot.analysis.history)
    }

    /// Reads what has changed in the history, and brings the figures up to date.
    fn load(&mut self) -> Result<Snapshot> {
        let earlier = self.snapshot.take().map(|snapshot| snapshot.analysis);
        if earlier.is_some() {
            return_free_memory();
        }
        self.revision = self.desk.revision()?;
        let history = self.desk.follow(&mut self.results)?;
        let look = *self.last_look.get_or_init(|| self.desk.last_look());
        self.desk.remember_look(&history);
        let owners = Arc::new(self.desk.owners(&history)?);
        let analysis = match earlier {
            Some(earlier) => analyse_again(&earlier, look, history),
            None => self.desk.analyse_after(look, history, self.scope.clone()),
        };
        let analysis = Arc::new(analysis);
        let whole = widen(&analysis);
        self.add_peoples_work(analysis, whole, owners)
    }

    /// Analyses the loaded history under the present scope.
    fn analyse(&mut self) -> Result<Snapshot> {
        let Some(Snapshot { analysis, whole, owners, .. }) = self.snapshot.take() else { return self.load() };
        let analysis = if self.scope == Scope::everything() {
            Arc::clone(&whole)
        } else {
            let look = self.last_look.get().copied().flatten();
            Arc::new(self.desk.analyse_after(look, analysis.history.clone(), self.scope.clone()))
        };
        self.add_peoples_work(analysis, whole, owners)
    }

    fn compare(&self, whole: Lazy<Arc<Analysis>>) -> Result<Lazy<Comparison>> {
        let compare = self.desk.prepare_comparison()?;
        let comparison = Lazy::new(move || compare(&whole));
        if self.wants_comparison {
            comparison.prepare();
        }
        Ok(comparison)
    }

    /// Reads labels, triage and the allowlist again, and keeps the analysis.
    fn refresh(&mut self) -> Result<Snapshot> {
        let Snapshot { analysis, whole, owners, .. } = self.snapshot.clone().context(NOT_LOADED)?;
        self.add_peoples_work(analysis, whole, owners)
    }

    fn add_peoples_work(
        &mut self,
        analysis: Arc<Analysis>,
        whole: Lazy<Arc<Analysis>>,
        owners: Arc<Owners>,
    ) -> Result<Snapshot> {
        // The clusters are worked out here, so that the thread that draws finds them ready.
        analysis.clusters();
        self.allowlist_revision = self.desk.allowlist_revision();
        let quarantine = self.desk.quarantine(&analysis.history.tests);
        // A filter must not hide the runs that decide whether a snooze or a fix holds.
        let is_filtered = analysis.scope.branch.is_some() || analysis.scope.variant.is_some();
        let triage = self.desk.triage(if is_filtered { &whole } else { &analysis })?;
        let last_look = self.last_look.get().copied().flatten();
        let news = news_since(last_look, &analysis, &triage);
        let snapshot = Snapshot {
            comparison: self.compare(whole.clone())?,
            truth: Arc::new(self.desk.truth(&analysis.history)?),
            allowlist_error: quarantine.as_ref().err().map(|error| format!("The allowlist is broken: {error:#}")),
            quarantine: Arc::new(quarantine.unwrap_or_default()),
            triage: Arc::new(triage),
            news: Arc::new(news),
            has_unshared_work: self.desk.has_unshared_work()?,
            home: self.desk.home.clone(),
            seen: self.seen.clone(),
            author: self.desk.settings.author.clone(),
            team: self.desk.settings.labelling.clone(),
            analysis,
            whole,
            owners,
        };
        Ok(self.snapshot.insert(snapshot).clone())
    }
}

/// The analysis of the same history with no window and no filter.
fn widen(analysis: &Arc<Analysis>) -> Lazy<Arc<Analysis>> {
    if analysis.scope == Scope::everything() {
        let same = analysis.clone();
        return Lazy::new(move || same);
    }
    let history = analysis.history.clone();
    let rules = analysis.rules.clone();
    Lazy::new(move || Arc::new(Analysis::new(history, Scope::everything(), rules)))
}

/// Makes the allocator give back what is free, now and from now on. The screen keeps its snapshot until the next one is
/// ready, and the remains of a third would add a quarter to the peak.
fn return_free_memory() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    rayon::broadcast(|_| mimalloc::collect(true));
    mimalloc::collect(true);
}
