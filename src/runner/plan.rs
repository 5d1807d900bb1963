//! What a runner can do, and what came of a plan.

use std::path::PathBuf;

/// How far [`super::Selection::InOrder`] is obeyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The runner takes any order that it is given.
    Given,
    /// Source order, or that of a seed. Under one seed, a selection keeps the order that its tests have in the whole
    /// run, so a failing order can be replayed and narrowed down. Each package is a process of its own.
    BySeed,
    /// The runner chooses.
    #[default]
    Own,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    pub can_select: bool,
    pub order: Order,
    pub can_shuffle: bool,
    /// Whether it fills [`Results::collected`].
    pub lists_collected: bool,
    /// Whether its report shows the tests that a selection left out, as skips.
    pub skips_the_unselected: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    /// The reports that the runner left, which may be none.
    pub reports: Vec<PathBuf>,
    /// The ids of the tests that it set out to run, in its order.
    pub collected: Option<Vec<String>>,
    /// Signs that the run is not whole, which its reports do not show. Each is a clause, such as
    /// "2 collected tests never ran: ...". No excuse for a test covers one.
    pub gaps: Vec<String>,
    /// The Go packages that printed something after their tests had failed, as a failing `TestMain` would.
    pub packages_with_late_output: Vec<String>,
    /// Whether some results were replayed from a cache that could not be turned off.
    pub is_cached: bool,
}

impl Results {
    /// An experiment needs results that are fresh, because a replayed one says nothing about this run.
    pub fn refuse_cached(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            !self.is_cached,
            "Go replayed a result from its cache, which proves nothing; pass -count=1 to `go test`"
        );
        Ok(())
    }
}

/// What a runner's exit code means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunnerExit {
    /// The reports still count: Maven is told to go on after a failed test, and then exits 0.
    Passed,
    /// Most runners use the same code for a failed build, so a report must bear this out.
    TestsFailed,
    NoTests,
    Broken(String),
}

impl RunnerExit {
    pub(super) fn usual(code: i32) -> Self {
        match code {
            0 => Self::Passed,
            1 => Self::TestsFailed,
            _ => Self::Broken(format!("the runner exited with the code {code}")),
        }
    }
}
