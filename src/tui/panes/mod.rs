//! The panes. Each is one type that implements [`Pane`], with its state, its keys and its drawing.
//!
//! To add one, give it a [`PaneName`], list it in [`PaneName::create`], and bind its keys in `keys.rs`.

mod backlog;
mod clusters;
mod evidence;
mod failure;
mod failure_text;
pub mod pilot;
mod queue;
mod runs;
mod timeline;
mod trends;

use ratatui::Frame;
use ratatui::layout::Rect;

pub use self::queue::Queue;
pub use self::runs::Runs;
use super::context::Context;
use super::keys::Action;
use super::succession::Succession;
use super::worker::Snapshot;
use crate::model::{Occasion, RunId, SignatureId, TestId, words};
use crate::pilot::Lineup;

words! {
    pub enum PaneName {
        Backlog = "Backlog",
        Timeline = "Timeline",
        Clusters = "Clusters",
        Trends = "Trends",
        Pilot = "Pilot",
        Runs = "Runs",
        /// Part of the Pilot, with keys of its own.
        Queue = "Queue",
        /// The failure viewer, when it fills the screen.
        Failure = "Failure",
    }
}

impl PaneName {
    pub const TABS: [Self; 6] = [Self::Backlog, Self::Timeline, Self::Clusters, Self::Trends, Self::Pilot, Self::Runs];

    pub fn tab(self) -> Self {
        if self == Self::Queue { Self::Pilot } else { self }
    }

    pub fn create(self) -> Box<dyn Pane> {
        match self {
            Self::Backlog => Box::<backlog::Backlog>::default(),
            Self::Timeline => Box::<timeline::Timeline>::default(),
            Self::Clusters => Box::<clusters::Clusters>::default(),
            Self::Trends => Box::<trends::Trends>::default(),
            Self::Pilot => Box::<pilot::Pilot>::default(),
            Self::Runs => Box::<Runs>::default(),
            Self::Failure => Box::<failure::FullScreen>::default(),
            Self::Queue => Box::<Queue>::default(),
        }
    }
}

/// What is selected in a pane. Actions apply to it, and the next pane opens on it.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    pub test: Option<TestId>,
    /// Every test that the selected row stands for, where those are several. `test` is the first of them.
    pub group: Vec<TestId>,
    pub signature: Option<SignatureId>,
    pub failure: Option<Occasion>,
    pub run: Option<RunId>,
    /// What the failure viewer shows.
    pub tab: failure::Tab,
    /// The selection is seen against the whole history, as in a pilot, and not against the window and the filters.
    pub is_whole: bool,
    /// What the labelling queue is to hold.
    pub lineup: Lineup,
}

/// What the user has given to a menu or a prompt that a pane opened.
pub enum Answer {
    Chosen(usize),
    Typed(String),
}

/// Whether a pane has dealt with an action. The workbench deals with the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handled {
    Yes,
    No,
}

pub trait Pane {
    fn draw(&mut self, frame: &mut Frame, area: Rect, context: &mut Context);

    fn act(&mut self, action: Action, context: &mut Context) -> Handled;

    fn focus(&self, snapshot: &Snapshot) -> Focus;

    /// Opens the pane on what another pane has selected. An error says why it cannot, and is shown to the user.
    fn show(&mut self, _focus: Focus, _snapshot: &Snapshot) -> Result<(), String> {
        Ok(())
    }

    /// Takes in what its background work has found, and asks for what it still lacks. This runs before each key
    /// and each frame, for the pane on screen.
    fn update(&mut self, _context: &mut Context) {}

    /// Whether its selection is about to change, so that keys have to wait.
    fn is_loading(&self) -> bool {
        false
    }

    /// Keeps its selection across a new snapshot.
    fn follow(&mut self, _succession: &Succession) {}

    fn answer(&mut self, _answer: Answer, _context: &mut Context) {}

    /// Selects a test whose change was undone, so that a correction reaches it.
    fn return_to(&mut self, _test: TestId, _snapshot: &Snapshot) {}

    /// What the pane has to add to the message about a change that it made.
    fn remark_on_change(&mut self, _context: &mut Context) -> Option<String> {
        None
    }
}
