//! The reasons behind a verdict, and their wording.

use super::roles::{LONG_STREAK, SEVERAL_EPISODES};
use crate::model::text::count;
use crate::model::{History, Rate, RunId};

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    Clean { runs: usize },
    NeverPassed { runs: usize },
    NotYetPassed { runs: usize },
    Regressed { passes: usize, runs: usize, last_good: Option<RunId>, first_bad: RunId },
    Retried { runs: usize },
    SameCommit { commits: usize, latest: RunId },
    Episodes { count: usize },
    WithinItsRate { runs: usize },
    Undecided { runs: usize },
    Healed { clean: usize, old: Rate },
    FixedRegression { runs: usize, fixed_by: RunId },
    FeatureBranches { runs: usize },
    UnknownBranch { runs: usize },
    Incidents { runs: usize },
    Subtests { runs: usize },
}

impl Reason {
    /// One sentence. `branch` is the default branch, if any run names one.
    pub fn describe(&self, history: &History, branch: Option<&str>) -> String {
        let on_line = branch.map(|branch| format!(" on {branch}")).unwrap_or_default();
        let runs = |n: &usize| count(*n, "run");
        let last = |n: &usize| {
            if *n == 1 { "the last run".to_owned() } else { format!("the last {}", runs(n)) }
        };
        let at = |run: &RunId| history[*run].revision();
        match self {
            Self::Clean { runs: n } => format!("No failure in {}.", runs(n)),
            Self::NeverPassed { runs: n } => format!("Failed all {} and never passed.", runs(n)),
            Self::NotYetPassed { runs: n } => {
                format!("Failed in {} and has not passed yet; {LONG_STREAK} would make it broken.", runs(n))
            }
            Self::Regressed { passes, runs: n, last_good, first_bad } => {
                let range = match last_good.as_ref().map(at) {
                    Some(good) if good == at(first_bad) => {
                        format!("It passed on {good} before, so something outside the code changed.")
                    }
                    Some(good) => format!("Last good {good}, first bad {}.", at(first_bad)),
                    None => format!("First bad {}.", at(first_bad)),
                };
                format!("Passed {}, then failed {}{on_line}. {range}", runs(passes), last(n))
            }
            Self::Retried { runs: n } => {
                format!("Failed and passed within one run, {}.", times(*n))
            }
            Self::SameCommit { commits: 1, latest } => {
                format!("Failed and passed on the same commit, {}.", at(latest))
            }
            Self::SameCommit { commits, latest } => {
                format!("Failed and passed on each of {}, most recently {}.", count(*commits, "commit"), at(latest))
            }
            Self::Episodes { count: n @ ..SEVERAL_EPISODES } => {
                format!("Failed briefly{on_line} and recovered, {}.", times(*n))
            }
            Self::Episodes { count: n } => {
                format!("Failed briefly{on_line} and recovered, {n} separate times.")
            }
            Self::WithinItsRate { runs: n } => {
                format!("Failed {}{on_line}, which flakiness could explain.", last(n))
            }
            Self::Undecided { runs: n } => {
                format!("Failed {}{on_line}: too soon to tell a flake from a regression.", last(n))
            }
            Self::Healed { clean, old } => {
                format!("{} since its last flake rule out its old rate of {old}.", count(*clean, "clean run"))
            }
            Self::FixedRegression { runs: n, fixed_by } => {
                format!("Failed {} in a row until {}: a fixed regression, not a flake.", runs(n), at(fixed_by))
            }
            Self::FeatureBranches { runs: n } => {
                format!("Failed in {} on feature branches, which is no evidence of flakiness.", runs(n))
            }
            Self::UnknownBranch { runs: n } => {
                format!("Failed in {} with no known branch, so the cause is open.", runs(n))
            }
            Self::Incidents { runs: n } => {
                format!("Failed in {} along with many other tests: an incident, not a flake.", runs(n))
            }
            Self::Subtests { runs: n } => {
                format!("Failed in {} only because a subtest did.", runs(n))
            }
        }
    }
}

fn times(n: usize) -> String {
    match n {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => count(n, "time"),
    }
}
