//! The workbench's state, and how input and the workers' replies reach it.

use std::collections::VecDeque;
use std::path::PathBuf;

use crossterm::event::{Event, KeyEventKind};
use indexmap::IndexSet;

use super::changes::Done;
use super::context::{Context, Request};
use super::errands::Underway;
use super::keys::{self, Action, Key};
use super::menu::Topic;
use super::overlay::Overlay;
use super::panes::{Focus, Pane, PaneName, Queue, Runs, pilot};
use super::succession::Succession;
use super::syncing::SyncState;
use super::theme::Look;
use super::worker::{Reply, Snapshot, Task};
use crate::analysis::Scope;
use crate::app::{Desk, Settings};
use crate::model::text::count;
use crate::model::{TestId, Timestamp};
use crate::pilot::Lineup;

pub type Computation = Box<dyn FnOnce() + Send>;

/// What the workbench asks of the world.
pub enum Effect {
    Work(Task),
    /// Work that needs no history, and so never waits for it. [`Reply::Fetched`] says that it is done.
    Compute(Computation),
    /// A sync may take minutes, so it gets a thread of its own.
    Sync(Box<dyn FnOnce() -> Reply + Send>),
    /// Starts flakedesk with these arguments. [`Reply::Errand`] says how it goes.
    StartErrand(Vec<String>),
    CancelErrand,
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
    /// The news that runs have arrived does not replace this message.
    pub outranks_arrivals: bool,
}

pub struct Workbench {
    pub(super) snapshot: Option<Snapshot>,
    pub(super) scope: Scope,
    /// The user chose to label without saving.
    pub(super) stays_in_memory: bool,
    pub(super) pane: PaneName,
    /// The panes that Esc returns through.
    pub(super) trail: Vec<PaneName>,
    /// The panes, indexed by [`PaneName`].
    panes: Vec<Box<dyn Pane>>,
    /// The test that was selected last, for a pane that is opened from one with no tests.
    pub(super) last_test: Option<TestId>,
    /// The marked tests, in the order in which they were marked.
    pub(super) marks: IndexSet<TestId>,
    pub(super) overlay: Option<Overlay>,
    pub(super) flash: Option<Flash>,
    pub(super) settings: Settings,
    pub(super) sync: SyncState,
    pub(super) errand: Option<Underway>,
    /// The test command that was typed last.
    pub(super) test_command: Vec<String>,
    pub(super) look: Look,
    pub(super) now: fn() -> Timestamp,
    /// How many tasks are under way that may change what is selected.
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
            pane: PaneName::Backlog,
            trail: Vec::new(),
            panes: PaneName::ALL.iter().map(|name| name.create()).collect(),
            last_test: None,
            marks: IndexSet::new(),
            overlay: None,
            flash: None,
            settings: desk.settings.clone(),
            sync: SyncState::Idle,
            errand: None,
            test_command: Vec::new(),
            look,
            now: desk.now,
            pending: 0,
            held: VecDeque::new(),
            effects: Vec::new(),
        };
        if let Some(run_id) = desk.inspected_run() {
            workbench.pane = PaneName::Runs;
            workbench.panes[PaneName::Runs as usize] = Box::new(Runs::opening_on(run_id));
        }
        workbench.work(Task::Analyse(scope));
        let effects = workbench.settle();
        (workbench, effects)
    }

    /// Begins with the labelling queue, so that no verdict is shown on the way to it.
    pub fn begin_with_queue(&mut self, lineup: Lineup) {
        self.panes[PaneName::Queue as usize] = Box::new(Queue::of(lineup));
        self.pane = PaneName::Queue;
        self.trail = vec![PaneName::Pilot];
    }

    pub fn handle(&mut self, event: Event) -> Vec<Effect> {
        let is_input =
            matches!(&event, Event::Key(key) if key.kind != KeyEventKind::Release) || matches!(event, Event::Paste(_));
        // Quitting waits for the held keys, which may be labels. Pressing the key twice quits at once.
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
            Reply::Fetched => {}
            Reply::Tickets(tickets) => {
                self.say(format!("Copied {}, in Markdown", count(tickets.len(), "ticket")));
                self.effects.push(Effect::Copy(tickets.join("\n")))
            }
            Reply::Located(file, line) => self.effects.push(Effect::Edit(file, line)),
            Reply::Changed(done, snapshot) => self.report_change(done, snapshot),
            Reply::Synced(end) => self.end_sync(end),
            Reply::Proposed(errand) => self.ask_about(errand),
            Reply::Errand(news) => self.hear_of_errand(news),
            Reply::Failed(reason) => self.warn(reason),
            Reply::Settled => self.pending = self.pending.saturating_sub(1),
        }
        self.settle()
    }

    fn report_change(&mut self, Done { said, returns_to }: Done, snapshot: Snapshot) {
        let compared = self.snapshot.as_ref().filter(|old| old.comparison.is_ready());
        let shift = compared.map(|old| pilot::shift(&old.comparison, &snapshot.comparison));
        // Marked rows may have moved out of sight, where the next action must not reach them unnoticed.
        if self.has_marks() && returns_to.is_none() {
            self.marks.clear();
        }
        self.adopt(snapshot.clone());
        let remark = self.with_pane(|pane, context| pane.remark_on_change(context)).flatten();
        let remark = remark.filter(|_| returns_to.is_none());
        self.say(said + &remark.or(shift).unwrap_or_default());

        let history = &snapshot.analysis.history;
        if let Some(test) = returns_to.and_then(|id| history.test_ids().find(|&test| history[test].id == id)) {
            for pane in &mut self.panes {
                pane.return_to(test, &snapshot);
            }
        }
    }

    /// Lets the pane on screen do something, and carries out what it asks for. It returns `None` while the figures that
    /// the pane needs are not ready.
    pub(super) fn with_pane<T>(&mut self, work: impl FnOnce(&mut dyn Pane, &mut Context) -> T) -> Option<T> {
        let snapshot = self.snapshot.as_ref().filter(|_| !self.lacks_comparison())?;
        let mut context = Context { snapshot, now: (self.now)(), marks: &self.marks, requests: Vec::new() };
        let result = work(&mut *self.panes[self.pane as usize], &mut context);
        for request in context.requests {
            match request {
                Request::Effect(Effect::Work(task)) => self.work(task),
                Request::Effect(effect) => self.effect(effect),
                Request::Say(text) => self.say(text),
                Request::Warn(text) => self.warn(text),
                Request::Go(pane, focus) => self.go_to(pane, focus),
                Request::Back => self.back(),
                Request::Change(change) => self.change(change),
                Request::Overlay(overlay) => self.overlay = Some(overlay),
            }
        }
        Some(result)
    }

    /// Whether the pane on screen needs the analysis of the whole history, which is not made until then.
    pub(super) fn lacks_comparison(&self) -> bool {
        let next_action = self.held.front().and_then(|event| self.action_of(event));
        let is_needed = self.tab() == PaneName::Pilot || next_action == Some(Action::Choose(Topic::Detector));
        is_needed && self.snapshot.as_ref().is_some_and(|snapshot| !snapshot.comparison.is_ready())
    }

    /// The tab that is lit. A failure that fills the screen belongs to the pane that it was opened from.
    pub(super) fn tab(&self) -> PaneName {
        self.trail.last().filter(|_| self.pane == PaneName::Failure).unwrap_or(&self.pane).tab()
    }

    pub(super) fn focus(&self) -> Focus {
        self.snapshot.as_ref().map(|snapshot| self.panes[self.pane as usize].focus(snapshot)).unwrap_or_default()
    }

    /// Puts a pane on screen, unless it cannot show `focus`. Returns the one that was there.
    pub(super) fn show(&mut self, pane: PaneName, focus: Focus) -> Option<PaneName> {
        self.last_test = self.focus().test.or(self.last_test);
        let shown = self.panes[pane as usize].show(focus, self.snapshot.as_ref()?);
        if let Err(reason) = shown {
            self.warn(reason);
            return None;
        }
        Some(std::mem::replace(&mut self.pane, pane))
    }

    fn action_of(&self, event: &Event) -> Option<Action> {
        keys::action(Key::of(event.as_key_event()?), self.pane).filter(|_| self.overlay.is_none())
    }

    /// Takes the input that can be taken now, and asks for whatever the screen lacks.
    fn settle(&mut self) -> Vec<Effect> {
        loop {
            if let Some(snapshot) = self.snapshot.as_ref().filter(|_| self.lacks_comparison() && !self.is_busy()) {
                self.work(Task::Compare(snapshot.comparison.clone()));
            }
            self.with_pane(|pane, context| pane.update(context));
            let Some(event) = self.held.front() else { break };
            let action = self.action_of(event);
            if action.is_some_and(|action| self.must_wait(action)) {
                break;
            }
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
        let is_opening = (self.snapshot.is_none() || self.lacks_comparison()) && self.pending > 0;
        let is_loading = is_opening || self.panes[self.pane as usize].is_loading();
        match action {
            Action::Help | Action::Quit | Action::Suspend | Action::Redraw => false,
            Action::Back | Action::Search => is_opening,
            Action::Label(_)
            | Action::LabelFailure(_)
            | Action::Note
            | Action::Triage(_)
            | Action::Mark
            | Action::Sync
            | Action::Errand(_)
            | Action::StartQueue
            | Action::Skip
            | Action::Quarantine => is_loading || self.pending > 0,
            _ => is_loading,
        }
    }

    /// Moves to a new snapshot, keeping every selection.
    fn adopt(&mut self, new: Snapshot) {
        let known_error = self.snapshot.as_ref().and_then(|old| old.allowlist_error.as_ref());
        if let Some(error) = new.allowlist_error.as_ref().filter(|&error| Some(error) != known_error) {
            self.warn(error.clone());
        }
        let Some(old) = self.snapshot.replace(new.clone()) else { return };
        let succession = Succession::new(&old, &new);
        self.marks = self.marks.iter().filter_map(|&test| succession.test(test)).collect();
        self.last_test = self.last_test.and_then(|test| succession.test(test));
        for pane in &mut self.panes {
            pane.follow(&succession);
        }
        let arrived = new.analysis.history.runs.len().saturating_sub(old.analysis.history.runs.len());
        if arrived > 0 && !self.flash.as_ref().is_some_and(|flash| flash.outranks_arrivals) {
            self.say(format!("{} arrived", count(arrived, "new run")));
        }
    }

    /// Acts as if a key had been pressed ahead of all that are waiting.
    pub(super) fn press(&mut self, key: Key) {
        self.held.push_front(Event::Key(key.event()));
    }

    pub(super) fn work(&mut self, task: Task) {
        self.pending += usize::from(task.is_awaited());
        self.effects.push(Effect::Work(task));
    }

    pub(super) fn effect(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(super) fn is_busy(&self) -> bool {
        self.pending > 0
    }

    pub(super) fn say(&mut self, text: String) {
        self.flash = Some(Flash { text, is_warning: false, outranks_arrivals: false });
    }

    pub fn warn(&mut self, text: String) {
        self.flash = Some(Flash { text, is_warning: true, outranks_arrivals: false });
    }
}
