//! The two commands that talk to GitHub.

mod issue;
mod pull;

pub use self::issue::{IssueStep, track};
pub use self::pull::{Pull, Pulled};
