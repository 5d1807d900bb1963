//! Decides whether a run blocks a build. It retries nothing and hides nothing.
//!
//! [`Gate`] rules on each failure, [`WholeRunCheck`] takes the excuses back from a run that lacks tests, and
//! [`Decision`] adds what went wrong outside any test. [`Payoff`] says what the excuses of a replay were worth.

mod comparable;
mod decision;
mod missing;
mod payoff;
mod ruling;
mod whole_run;

pub use self::decision::{Decision, Problem, Status};
pub use self::payoff::{Hindsight, Payoff};
pub use self::ruling::{Excuse, Gate, Obstacle, RerunOutcome, Ruling, Trusted};
pub use self::whole_run::{Comparison, Extent, WholeRunCheck};
