//! What experiments showed to make a test fail.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Plan, Rate, Timestamp};

/// A stored result of `why`. It may have come from someone else's history.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub test_id: String,
    pub findings: Findings,
    /// This is `None` where the checkout had changes, or there was no checkout.
    pub commit: Option<String>,
    pub author: String,
    pub made_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub cause: Culprit,
    /// This is `None` where the test never failed.
    pub reproduction: Option<Reproduction>,
    /// How often the test failed with the cause taken away, and all else the same.
    pub opposite: Option<Rate>,
    pub ruled_out: Vec<Exclusion>,
    /// How many runs the search took.
    pub runs: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Culprit {
    /// The test fails after these tests, which are all needed.
    Polluters(Vec<String>),
    /// The test fails unless these tests have run first.
    SetUp(Vec<String>),
    /// The test fails on a busy machine, or beside other tests.
    Load,
    /// The test fails with this value of an environment variable, such as the hash seed or the time zone.
    Variable {
        name: String,
        value: String,
    },
    /// The test fails now and then by itself.
    Chance,
    /// The test fails every time, whatever is changed.
    Always,
    /// The test failed, but no one cause held up.
    Unclear,
    NotReproduced,
}

/// In a plan or a cause, an id that ends with this stands for loading a file without running any of its tests.
const IMPORT_SUFFIX: &str = "::(import)";

/// Returns the id that stands for importing the file of this test, if the test's id names a file.
pub fn import_of(test_id: &str) -> Option<String> {
    test_id.split_once("::").map(|(file, _)| format!("{file}{IMPORT_SUFFIX}"))
}

/// Returns the file, if the id is one that [`import_of`] made.
pub fn imported_file(id: &str) -> Option<&str> {
    id.strip_suffix(IMPORT_SUFFIX)
}

impl Culprit {
    pub const HASH_SEED: &str = "PYTHONHASHSEED";
    pub const TIME_ZONE: &str = "TZ";

    pub fn word(&self) -> &'static str {
        match self {
            Self::Polluters(_) => "polluter",
            Self::SetUp(_) => "set-up",
            Self::Load => "load",
            Self::Variable { name, .. } if name == Self::HASH_SEED => "hash-seed",
            Self::Variable { name, .. } if name == Self::TIME_ZONE => "time-zone",
            Self::Variable { .. } => "variable",
            Self::Chance => "chance",
            Self::Always => "always",
            Self::Unclear => "unclear",
            Self::NotReproduced => "not-reproduced",
        }
    }
}

/// A way to make the test fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reproduction {
    pub conditions: Conditions,
    /// The key of the failure's signature. It is empty where the failure had no text.
    pub error_sig: String,
    pub title: String,
    /// How often the test failed in this way under the conditions.
    pub rate: Rate,
    /// The conditions as one shell command.
    pub repro: String,
}

/// All that it takes to run a test in the same way again.
///
/// Stored conditions may come from anyone who can push. They are run only after the user has seen them and agreed,
/// and that goes for the plan's variables as much as for the command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conditions {
    /// The user's test command.
    pub command: Vec<String>,
    /// The folder in which the command starts, as a path from the project's folder.
    pub folder: PathBuf,
    /// The file or folder that the command always writes its report to, if it cannot be told where.
    pub report: Option<PathBuf>,
    pub plan: Plan,
    /// Whether every core is kept busy while the test runs.
    pub is_stressed: bool,
}

/// Something that was tried, and did not bring the failure about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exclusion {
    pub suspect: Suspect,
    pub clean_runs: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Suspect {
    /// The test was run by itself.
    Alone,
    /// The test was run after the tests that the history blames.
    Blamed,
    /// The tests were run in the order of a run that failed.
    Replay,
    /// The command was run as it was given.
    Suite,
    OtherOrders,
    Stress,
    Variable(String),
}
