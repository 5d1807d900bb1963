//! The key that syncs. The sync has a thread and a connection of its own, so that every other key keeps working.

use std::cell::Cell;
use std::path::Path;

use ratatui::text::Span;

use super::keys::{self, Action};
use super::theme;
use super::workbench::{Effect, Workbench};
use super::worker::{Reply, Snapshot, Task};
use crate::app::{self, Home, Settings, SyncRequest, Upkeep};
use crate::report::sync as report;
use crate::sync::Prompts;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SyncState {
    Idle,
    Running,
    /// The user has asked to quit, which happens when the sync ends.
    Finishing,
    Failed,
}

/// How a sync ended.
pub struct SyncEnd {
    said: String,
    has_worked: bool,
    was_first_push: bool,
}

fn sync(history: &Path, settings: &Settings) -> SyncEnd {
    let publication = Cell::new(None);
    let request = SyncRequest {
        remote: None,
        push: Some(Upkeep::Routine),
        prompts: Prompts::Refused,
        on_first_push: &|first_push| publication.set(Some(first_push)),
    };
    let failure = |error: &anyhow::Error| {
        format!("Sync failed: {error:#}. If git needs a password, run `flakedesk sync` in a shell.")
    };
    let done = match app::sync(history, settings, &request) {
        Ok(done) => done,
        Err(error) => return SyncEnd { said: failure(&error), has_worked: false, was_first_push: false },
    };
    let publication = publication.take().filter(|_| done.sent.pieces > 0);
    let mut said = vec![done.error.as_ref().map_or_else(|| report::summary(&done), failure)];
    said.extend(done.skipped.first().map(|piece| format!("It {}.", report::skipped(piece))));
    said.extend((done.skipped.len() > 1).then(|| "`flakedesk sync` names all that it skipped.".to_owned()));
    said.extend(publication.as_ref().map(report::publication));
    SyncEnd { said: said.join(" "), has_worked: !done.has_failed(), was_first_push: publication.is_some() }
}

impl Workbench {
    pub(super) fn start_sync(&mut self, snapshot: &Snapshot) {
        let (Home::File(history) | Home::Missing(history)) = snapshot.home.clone() else {
            return self.warn("Only a saved history can be synced".to_owned());
        };
        if self.settings.sync.remote.is_none() {
            return self
                .warn("Name the remote first: set remote = \"origin\" under [sync] in flakedesk.toml".to_owned());
        }
        match self.sync {
            SyncState::Running => return,
            SyncState::Finishing => return self.say_that_quit_waits(),
            SyncState::Idle | SyncState::Failed => {}
        }
        let settings = self.settings.clone();
        self.effect(Effect::Sync(Box::new(move || Reply::Synced(sync(&history, &settings)))));
        self.sync = SyncState::Running;
    }

    pub(super) fn end_sync(&mut self, end: SyncEnd) {
        // After a failure or a first push, the workbench stays open so that the user can read the message.
        if self.sync == SyncState::Finishing && end.has_worked && !end.was_first_push {
            return self.effect(Effect::Quit);
        }
        self.work(Task::Poll);
        if end.has_worked {
            self.sync = SyncState::Idle;
            self.say(end.said);
        } else {
            self.sync = SyncState::Failed;
            self.warn(end.said);
        }
        if let Some(flash) = &mut self.flash {
            flash.outranks_arrivals = true;
        }
    }

    /// Waits for a sync that is under way, unless the user asks twice.
    pub(super) fn quit(&mut self) {
        if self.sync == SyncState::Running {
            self.sync = SyncState::Finishing;
            self.say_that_quit_waits();
        } else {
            self.effect(Effect::Quit);
        }
    }

    fn say_that_quit_waits(&mut self) {
        self.say(format!("Quitting when the sync ends; {} again quits now", keys::name_of(Action::Quit)));
    }

    /// What the top line says about syncing, if anything.
    pub(super) fn sync_status(&self, snapshot: &Snapshot) -> Option<Span<'static>> {
        match self.sync {
            SyncState::Running | SyncState::Finishing => Some(Span::styled("syncing…", theme::STRONG)),
            SyncState::Failed => Some(Span::styled("sync failed", theme::BAD.bold())),
            SyncState::Idle => snapshot
                .has_unshared_work
                .then(|| Span::styled(format!("unshared: {}", keys::name_of(Action::Sync)), theme::ACCENT)),
        }
    }
}
