//! One file per pane, with its state, its keys and its drawing.

pub mod backlog;
pub mod clusters;
mod evidence;
pub mod pilot;
pub mod queue;
mod standing;
pub mod timeline;
pub mod trends;

use crate::model::words;

words! {
    pub enum Pane {
        Backlog = "Backlog",
        Timeline = "Timeline",
        Clusters = "Clusters",
        Trends = "Trends",
Pilot = "Pilot",
/// Part of the Pilot, with keys of its own.
Queue = "Queue",
    }
}

impl Pane {
    pub const TABS: [Self; 5] = [Self::Backlog, Self::Timeline, Self::Clusters, Self::Trends, Self::Pilot];

    pub fn tab(self) -> Self {
        if self == Self::Queue { Self::Pilot } else { self }
    }

    pub fn shows_timeline(self) -> bool {
        matches!(self, Self::Timeline | Self::Queue)
    }
}
