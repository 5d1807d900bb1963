//! Reruns tests across configurations, and hands back their reports.

mod checkout;
mod jobs;
mod matrix;
mod process;
mod schedule;
mod stress;
mod suites;

use std::path::Path;

use anyhow::Result;

pub use self::checkout::Checkout;
pub use self::jobs::{RunningJob, run_all};
pub use self::matrix::{Axis, Config, Matrix, usable_seed};
pub use self::process::{Ending, Process};
pub use self::schedule::Schedule;
pub use self::stress::Stress;
pub use self::suites::{Go, Pytest, Shell};
use crate::runner::{Invocation, Results};

/// Something that can be run again and again, under knobs.
pub trait Suite {
    fn axes(&self) -> Vec<Axis>;

    /// The parts that run as processes of their own, such as Go's packages.
    fn parts(&self) -> Vec<String>;

    /// Returns the process for one run of a part. It may write whatever it likes into `scratch`.
    fn invocation(&self, part: usize, config: &Config, scratch: &Path) -> Invocation;

    /// What the ended invocation left to read.
    fn results(&self, part: usize, scratch: &Path) -> Result<Results>;

    /// One shell command that runs the part in the same way.
    fn repro(&self, part: usize, config: &Config) -> String;

    /// The arguments that the suite was given, which a verification has to repeat.
    fn arguments(&self) -> &[String] {
        &[]
    }

    /// Whether it was compiled once, so that later edits do not reach it.
    fn is_prebuilt(&self) -> bool {
        false
    }

    /// The knobs that had to be left out, and why.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}
