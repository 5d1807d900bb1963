//! One file per pane, with its state, its keys and its drawing.

pub mod backlog;
pub mod clusters;
mod evidence;
pub mod pilot;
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
    }
}
