//! Documents for scripts and people, and the wording that every front end shares.

pub mod attempts;
pub mod json;
pub mod wording;
