//! Documents for scripts and people, and the wording that every front end shares.

pub mod attempts;
pub mod backlog;
pub mod bisect;
pub mod dates;
pub mod diagnosis;
pub mod dossier;
pub mod duel;
pub mod gate;
pub mod html;
pub mod hunt;
pub mod in_common;
pub mod issue;
pub mod json;
mod listing;
pub mod markdown;
pub mod memo;
pub mod outcomes;
pub mod payoff;
pub mod pilot;
pub mod prometheus;
pub mod quarantine;
pub mod review;
pub mod summary;
pub mod sync;
pub mod ticket;
pub mod trends;
pub mod triage;
pub mod verify;
pub mod wording;

pub use listing::{
    COLUMN_GAP, Cell, Column, Fit, LazyListing, Listing, Row, Tone, column_widths, shortened_ids, total_width,
};
