//! What each action does to the workbench.

use super::keys::{self, Action};
use super::menu::{Choice, Menu, Topic};
use super::overlay::{Overlay, Prompt, Purpose};
use super::panes::Pane;
use super::query::Query;
use super::workbench::{Effect, Workbench};
use super::worker::{Change, Job, NewLabel, Snapshot};
use crate::analysis::Scope;
use crate::app::Home;
use crate::model::{Judgement, TestId};

impl Workbench {
    pub(super) fn act(&mut self, action: Action) {
        match (action, self.snapshot.clone()) {
            (Action::Quit, _) => self.effect(Effect::Quit),
            (Action::Suspend, _) => self.effect(Effect::Suspend),
            (Action::Redraw, _) => self.effect(Effect::Redraw),
            (Action::Help, _) => self.overlay = Some(Overlay::Help(Default::default())),
            (Action::Search, _) => {
                let text = if self.pane == Pane::Clusters { &self.clusters.text } else { &self.backlog.query.text };
                self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::Search, text)));
            }
            (_, None) => {}
            (_, Some(snapshot)) => self.act_on(action, &snapshot),
        }
    }

    fn act_on(&mut self, action: Action, snapshot: &Snapshot) {
        let neighbour = |offset: usize| Pane::TABS[(self.pane.tab() as usize + offset) % Pane::TABS.len()];
        match action {
            Action::Show(pane) => self.switch_to(pane, snapshot),
            Action::NextPane => self.switch_to(neighbour(1), snapshot),
            Action::PreviousPane => self.switch_to(neighbour(Pane::TABS.len() - 1), snapshot),
            Action::Open => self.open(snapshot),
            Action::Back => self.back(),
            Action::Choose(topic) => self.overlay = Some(Overlay::Menu(self.menu(topic, snapshot))),
            Action::Undo => self.work(Job::Undo),
            Action::StartQueue => self.go_to(Pane::Queue),
            Action::SwitchOrder | Action::SwitchBlind => {
                let said = self.queue.switch(action);
                self.say(said)
            }
            Action::Browse if matches!(snapshot.home, Home::Demo) => {
                self.warn("The demo's runs are made up, so there is no page to open".to_owned())
            }
            Action::Browse => self.browse(),
            Action::Copy if self.pane == Pane::Clusters && !self.clusters.in_tests => {
                let signature = self
                    .clusters
                    .selected(&snapshot.analysis)
                    .map(|cluster| &snapshot.analysis.history[cluster.signature]);
                signature.into_iter().for_each(|signature| self.copy(signature.title.clone()));
            }
            Action::Label(_)
            | Action::LabelFailure(_)
            | Action::Note
            | Action::Copy
            | Action::Edit
            | Action::Quarantine
            | Action::Ticket
            | Action::Hunt => match self.selected_test(snapshot) {
                Some(test) => self.act_on_test(action, test, snapshot),
                None => {
                    self.warn(format!("Select a test first; {} goes into a list of them", keys::name_of(Action::Open)))
                }
            },
            _ => match self.pane {
                Pane::Backlog => self.backlog.act(action),
                Pane::Timeline | Pane::Queue => self.timeline.act(action),
                Pane::Clusters => self.clusters.act(action, &snapshot.analysis),
                Pane::Trends => self.trends.act(action),
                Pane::Pilot => self.pilot.act(action, snapshot),
            },
        }
    }

    fn act_on_test(&mut self, action: Action, test: TestId, snapshot: &Snapshot) {
        let test_id = snapshot.analysis.history[test].id.clone();
        let own = snapshot.comparison.truth.opinions(test).and_then(|opinions| opinions.by(&self.author));
        let note = own.map(|label| label.note.clone()).unwrap_or_default();
        match action {
            Action::Copy => self.copy(test_id),
            Action::Hunt => self.overlay = Some(Overlay::Menu(Menu::commands(&snapshot.analysis, test))),
            Action::Ticket => self.work(Job::Ticket(snapshot.clone(), test)),
            Action::Quarantine if snapshot.quarantine.entry(test).is_some() => {
                self.work(Job::Change(Change::Release(test_id)))
            }
            Action::Quarantine => {
                let tracking = snapshot.quarantine.listing(test).map_or("", |listed| &listed.entry.tracking);
                self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::Tracking(test_id), tracking)))
            }
            Action::Edit => self.work(Job::Locate(snapshot.analysis.clone(), test)),
            Action::Label(judgement) if self.pane == Pane::Queue => {
                let label = self.queue.label(test_id, judgement, snapshot);
                self.change(Change::Label(label))
            }
            Action::Label(judgement) => {
                self.change(Change::Label(NewLabel { note, ..NewLabel::new(test_id, judgement) }))
            }
            Action::LabelFailure(judgement) => match self.timeline.failure() {
                None => self.warn(format!(
                    "It did not fail in this run; {} goes to an older failure",
                    keys::name_of(Action::OlderFailure)
                )),
                failure => self.change(Change::Label(NewLabel { failure, ..NewLabel::new(test_id, judgement) })),
            },
            _ if self.pane == Pane::Queue => {
                let note = self.queue.notes.get(&test_id).cloned().unwrap_or_default();
                self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::QueueNote(test_id), &note)))
            }
            _ => {
                let mut label = NewLabel { is_note: true, ..NewLabel::new(test_id, Judgement::Unsure) };
                if let Some(own) = own {
                    (label.judgement, label.source, label.blind) = (own.judgement, own.source, own.blind);
                }
                self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::Note(label), &note)));
            }
        }
    }

    pub(super) fn selected_test(&self, snapshot: &Snapshot) -> Option<TestId> {
        match self.pane {
            Pane::Backlog => self.backlog.selected(),
            Pane::Timeline | Pane::Queue => self.timeline.test,
            Pane::Clusters => self.clusters.selected_test(&snapshot.analysis),
            Pane::Trends => self.trends.selected_test(&snapshot.analysis),
            Pane::Pilot => self.pilot.selected_test(snapshot),
        }
    }

    /// Before the first change to reports under inspection, offers to save them.
    pub(super) fn change(&mut self, change: Change) {
        match self.snapshot.as_ref().map(|snapshot| &snapshot.home) {
            Some(Home::Memory { file, .. }) if !self.stays_in_memory => {
                self.overlay = Some(Overlay::Menu(Menu::offer_to_save(file, change)))
            }
            _ => self.work(Job::Change(change)),
        }
    }

    fn copy(&mut self, text: String) {
        self.say(format!("Copied {text}"));
        self.effect(Effect::Copy(text));
    }

    fn browse(&mut self) {
        // The link comes from a report, so it must not be able to name a program or a file.
        match self
            .timeline
            .run()
            .and_then(|run| run.url.clone())
            .filter(|url| url.starts_with("https://") || url.starts_with("http://"))
        {
            Some(url) => {
                self.say(format!("Opening {url}"));
                self.effect(Effect::Browse(url));
            }
            None => self.warn("This run has no link; run.json or the CI environment supplies one".to_owned()),
        }
    }

    fn switch_to(&mut self, pane: Pane, snapshot: &Snapshot) {
        if pane == Pane::Timeline && self.pane != pane {
            let test = self.selected_test(snapshot).or(self.timeline.test).or(self.backlog.selected());
            self.timeline.show(test, self.pane.tab() == Pane::Pilot, None);
        }
        self.trail.clear();
        self.pane = pane;
    }

    fn go_to(&mut self, pane: Pane) {
        self.trail.retain(|&passed| passed != pane);
        self.trail.push(std::mem::replace(&mut self.pane, pane));
    }

    fn open(&mut self, snapshot: &Snapshot) {
        let analysis = &snapshot.analysis;
        match (self.pane, self.selected_test(snapshot)) {
            (Pane::Timeline, _) => match self.timeline.signature() {
                Some(signature) if self.clusters.select(analysis, signature, self.timeline.test) => {
                    self.go_to(Pane::Clusters)
                }
                Some(_) => self.warn(format!(
                    "That failure is outside the window; {} widens it",
                    keys::name_of(Action::Choose(Topic::Window))
                )),
                None => self.warn(format!(
                    "No failure text in this run; {} goes to an older failure",
                    keys::name_of(Action::OlderFailure)
                )),
            },
            (Pane::Trends, Some(_)) if self.trends.follow_dimension() => {}
            (pane, Some(test)) => {
                let signature = self
                    .clusters
                    .selected(analysis)
                    .filter(|_| pane == Pane::Clusters)
                    .map(|cluster| cluster.signature);
                self.timeline.show(Some(test), pane == Pane::Pilot, signature);
                self.go_to(Pane::Timeline);
            }
            (Pane::Clusters, None) => self.clusters.in_tests = self.clusters.selected(analysis).is_some(),
            (Pane::Pilot, None) => self.pilot.enter(snapshot),
            (Pane::Trends, None) => self.warn("This row leads to no test".to_owned()),
            (Pane::Backlog | Pane::Queue, None) => {}
        }
    }

    /// Leaves the innermost thing: a list, a search, a pane, then the filters.
    fn back(&mut self) {
        let unfiltered = Query { sort: self.backlog.query.sort, ..Query::default() };
        match self.pane {
            Pane::Clusters if self.clusters.in_tests => self.clusters.in_tests = false,
            Pane::Clusters if !self.clusters.text.is_empty() => {
                self.clusters.text.clear();
                self.search()
            }
            Pane::Pilot if self.pilot.in_tests => self.pilot.in_tests = false,
            Pane::Backlog if !self.backlog.query.text.is_empty() => {
                self.choose(Choice::Query(Query { text: String::new(), ..self.backlog.query.clone() }))
            }
            Pane::Backlog if self.backlog.query != unfiltered => self.choose(Choice::Query(unfiltered)),
            Pane::Backlog => self.choose(Choice::Scope(Scope { window: self.scope.window, ..Scope::default() })),
            _ => self.pane = self.trail.pop().unwrap_or(Pane::Backlog),
        }
    }

    pub(super) fn choose(&mut self, choice: Choice) {
        match choice {
            Choice::Query(query) => {
                self.backlog.query = query;
                self.search();
            }
            Choice::Copy(text) => self.copy(text),
            Choice::Scope(scope) if scope == self.scope => {}
            Choice::Scope(scope) => {
                self.scope = scope.clone();
                self.work(Job::Analyse(scope));
            }
            Choice::Change { change, save } => {
                self.stays_in_memory = !save;
                self.work(if save { Job::SaveThen(change) } else { Job::Change(change) });
            }
        }
    }
}
