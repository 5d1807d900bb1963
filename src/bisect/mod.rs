//! Finds the commit that made a test fail, and runs other commits away from the user's checkout.

mod commits;
mod packages;
mod range;
mod rates;
mod record;
mod search;
mod workspace;

pub use self::commits::{Commits, Revision};
pub use self::range::Range;
pub use self::rates::Rates;
pub use self::record::Onset;
pub use self::search::{Answer, Belief, CONFIDENCE, Observation, Search, Tally};
pub use self::workspace::Workspace;
