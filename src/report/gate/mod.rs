//! The gate's decision, in words, tables and JSON.

mod failure;
mod github;
mod json;
mod listings;
mod run;

pub use self::failure::{consequence, outcome, reason, title};
pub use self::github::{annotations, job_summary};
pub use self::json::failures;
pub use self::listings::{MOST_ROWS, in_listed_order, left_out, listings, replay};
pub use self::run::{problems, strange_variant, summary, warnings};
