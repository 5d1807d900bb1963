//! The workbench's state, and how input and the workers' replies reach it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::{Event, KeyEventKind};

use super::keys::{self, Action, Key};
use super::overlay::Overlay;
use super::panes::Pane;
use super::panes::backlog::Backlog;
use super::panes::clusters::Clusters;
use super::panes::pilot::Pilot;
use super::panes::queue::Queue;
use super::panes::timeline::Timeline;
use super::panes::trends::Trends;
use super::query::Search;
use super::theme::Look;
use super::worker::{Done, Job, Reply, Snapshot};
use crate::analysis::Scope;
use crate::app::Desk;
use crate::model::{TestId, Timestamp};

/// What the workbench asks of the world.
pub enum Effect {
    Work(Job),
    Search(Search),
    Copy(String),
    Browse(String),
    Edit(PathBuf, Option<usize>),
    Redraw,
    Suspend,
    Quit,
}

/// A line of feedback, shown until the next key.
pub(super) struct Flash {
    pub text: String,
    pub is_warning: bool,
}

pub struct Workbench {
    pub(super) snapshot: Option<Snapshot>,
    pub(super) scope: Scope,
    /// The user chose to label without saving.
    pub(super) stays_in_memory: bool,
    pub(super) pane: Pane,
    /// The panes that Esc returns through.
    pub(super) trail: Vec<Pane>,
    pub(super) backlog: Backlog,
    pub(super) timeline: Timeline,
    pub(super) clusters: Clusters,
    pub(super) trends: Trends,
    pub(super) pilot: Pilot,
    pub(super) queue: Queue,
    pub(super) overlay: Option<Overlay>,
    pub(super) flash: Option<Flash>,
    pub(super) author: String,
    pub(super) look: Look,
    pub(super) now: fn() -> Timestamp,
    /// Jobs under way that may change what is selected.
    pending: usize,
    /// Input that acts on a selection which is about to change, and all input after it.
    held: VecDeque<Event>,
    effects: Vec<Effect>,
}

impl Workbench {
    pub fn new(desk: &Desk, scope: Scope, look: Look) -> (Self, Vec<Effect>) {
        let mut workbench = Self {
            snapshot: None,
            scope: scope.clone(),
            stays_in_memory: false,
            pane: Pane::Backlog,
            trail: Vec::new(),
            backlog: Backlog::default(),
            timeline: Timeline::default(),
            clusters: Clusters::default(),
            trends: Trends::default(),
            pilot: Pilot::default(),
            queue: Queue::default(),
            overlay: None,
            flash: None,
            author: desk.settings.author.clone(),
            look,
            now: desk.now,
            pending: 0,
            held: VecDeque::new(),
            effects: Vec::new(),
        };
        workbench.work(Job::Analyse(scope));
        let effects = workbench.settle();
        (workbench, effects)
    }

    pub fn handle(&mut self, event: Event) -> Vec<Effect> {
        let is_input =
            matches!(&event, Event::Key(key) if key.kind != KeyEventKind::Release) || matches!(event, Event::Paste(_));
        // Quitting waits for held keys too, which may be labels; asking twice does not.
        let insists = self.action_of(&event) == Some(Action::Quit) && self.held.back() == Some(&event);
        if insists {
            self.effects.push(Effect::Quit);
        } else if is_input {
            self.held.push_back(event);
        }
        self.settle()
    }

    pub fn receive(&mut self, reply: Reply) -> Vec<Effect> {
        match reply {
            Reply::Loaded(snapshot) => self.adopt(snapshot),
            Reply::Rows { request, tests, clusters } => {
                self.backlog.receive(request, tests);
                if !self.backlog.is_searching() {
                    self.clusters.receive(clusters);
                }
            }
            Reply::Story(analysis, story) => self.timeline.receive(analysis, story),
            Reply::Example(failure, text) => self.clusters.example = Some((failure, text)),
            Reply::Trends(analysis, trends) => self.trends.receive(analysis, *trends),
            Reply::Ticket(ticket) => {
                self.say("Copied a ticket, in Markdown".to_owned());
                self.effects.push(Effect::Copy(ticket))
            }
            Reply::Located(file, line) => self.effects.push(Effect::Edit(file, line)),
            Reply::Changed(Done { said, returns_to }, snapshot) => {
                let shift =
                    self.snapshot.as_ref().map(|old| super::panes::pilot::shift(&old.comparison, &snapshot.comparison));
                self.adopt(snapshot.clone());
                let opinions = self.queue.reveal(&snapshot).filter(|_| returns_to.is_none());
                self.say(said + &opinions.or(shift).unwrap_or_default());
                let history = &snapshot.whole.history;
                if let Some(test) = returns_to.and_then(|id| history.test_ids().find(|&test| history[test].id == id)) {
                    self.backlog.seek(test);
                    self.pilot.seek(test, &snapshot);
                }
            }
            Reply::Failed(reason) => {
                self.timeline.give_up();
                self.trends.give_up();
                self.warn(reason);
            }
            Reply::Settled => self.pending = self.pending.saturating_sub(1),
        }
        self.settle()
    }

    fn action_of(&self, event: &Event) -> Option<Action> {
        keys::action(Key::of(event.as_key_event()?), self.pane).filter(|_| self.overlay.is_none())
    }

    /// Takes the input that can be taken now, and asks for whatever the screen lacks.
    fn settle(&mut self) -> Vec<Effect> {
        loop {
            self.request_details();
            let Some(event) = self.held.front() else { break };
            if self.action_of(event).is_some_and(|action| self.must_wait(action)) {
                break;
            }
            let action = self.action_of(event);
            self.flash = None;
            match (self.held.pop_front(), action) {
                (_, Some(action)) => self.act(action),
                (Some(event), None) => self.overlay_input(&event),
                (None, None) => {}
            }
        }
        std::mem::take(&mut self.effects)
    }

    /// A key that is typed ahead must reach the test that the user expects, not the one still on screen.
    fn must_wait(&self, action: Action) -> bool {
        let is_loading = self.snapshot.is_none() && self.pending > 0
            || self.backlog.is_searching()
            || self.pane.shows_timeline() && self.timeline.is_loading()
            || self.pane == Pane::Trends && self.trends.is_loading();
        match action {
            Action::Help | Action::Quit | Action::Suspend | Action::Redraw | Action::Back | Action::Search => false,
            Action::Label(_) | Action::LabelFailure(_) | Action::Note | Action::StartQueue | Action::Quarantine => {
                is_loading || self.pending > 0
            }
            _ => is_loading,
        }
    }

    fn request_details(&mut self) {
        let Some(snapshot) = &self.snapshot else { return };
        let job = match self.pane {
            Pane::Timeline => {
                self.queue.revealed.extend(self.timeline.test.map(|test| snapshot.whole.history[test].id.clone()));
                self.timeline.request(snapshot)
            }
            Pane::Queue => {
                self.timeline.show(self.queue.current(snapshot), true, None);
                self.timeline.request(snapshot)
            }
            Pane::Clusters => self.clusters.request(&snapshot.analysis),
            Pane::Trends => self.trends.request(&snapshot.analysis),
            _ => None,
        };
        self.effects.extend(job.map(Effect::Work));
    }

    /// Moves to a new snapshot, keeping every selection.
    fn adopt(&mut self, new: Snapshot) {
        if let Some(old) = self.snapshot.clone() {
            let (before, after) = (&old.analysis.history, &new.analysis.history);
            if !Arc::ptr_eq(before, after) {
                let by_id = after.tests_by_id();
                let find = |test: TestId| by_id.get(before[test].id.as_str()).copied();
                self.backlog.translate(find);
                self.timeline.translate(find);
                if after.runs.len() > before.runs.len() {
                    self.say(format!(
                        "{} arrived",
                        crate::model::text::count(after.runs.len() - before.runs.len(), "new run")
                    ));
                }
            }
            self.clusters.follow(&old.analysis, &new.analysis);
            self.pilot.follow(&old, &new);
        } else {
            self.pilot = Pilot::new(&new);
        }
        self.snapshot = Some(new);
        self.search();
    }

    pub(super) fn search(&mut self) {
        if let Some(snapshot) = self.snapshot.clone() {
            self.effects.push(Effect::Search(self.backlog.search(snapshot, self.clusters.text.clone())));
        }
    }

    pub(super) fn work(&mut self, job: Job) {
        self.pending += usize::from(job.is_awaited());
        self.effects.push(Effect::Work(job));
    }

    pub(super) fn effect(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(super) fn is_busy(&self) -> bool {
        self.pending > 0
    }

    pub(super) fn say(&mut self, text: String) {
        self.flash = Some(Flash { text, is_warning: false });
    }

    pub fn warn(&mut self, text: String) {
        self.flash = Some(Flash { text, is_warning: true });
    }
}
