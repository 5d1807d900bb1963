//! What each test runner must be told, and what it leaves behind. It starts nothing but probes and builds.
//!
//! ```text
//! words -> TestCommand + Plan -> Invocation... -> (someone runs them) -> Results, RunnerExit
//! ```

mod arguments;
mod checks;
mod command;
mod go;
mod invocation;
mod jest;
mod maven;
mod names;
mod nextest;
mod observers;
mod other;
mod plan;
mod playwright;
mod pytest;
mod scripts;
mod vitest;
mod watched;
mod wrappers;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::arguments::Grammar;
pub use self::command::TestCommand;
pub use self::go::{GoBinaries, GoRun};
pub use self::invocation::{Capture, Echo, Invocation, tail};
pub use self::names::from_folder;
pub use self::other::REPORT_VARIABLE;
pub use self::plan::{Abilities, Order, Results, RunnerExit};
pub use self::pytest::PytestPlugins;
pub use self::watched::SavedReports;
use crate::model::Runner;
pub use crate::model::{Plan, Selection};

/// All that is known about one runner.
trait Driver: Sync {
    /// The usual command that takes its selectors.
    fn usual_command(&self) -> &'static str;

    fn grammar(&self) -> &'static Grammar;

    fn abilities(&self) -> Abilities;

    /// Whether its selectors can name a test with this id.
    fn can_select(&self, id: &str) -> bool;

    /// The arguments of each invocation that it takes to run these tests, or to run none.
    fn selectors(&self, ids: &[&str]) -> Vec<Vec<String>>;

    /// Returns the processes for the plan as a user would type them, with no report of ours.
    fn plain(&self, command: &TestCommand, plan: &Plan) -> Vec<Invocation>;

    /// Returns the processes for the plan, with the best report asked for. They write it into `folder`.
    fn reporting(&self, command: &TestCommand, plan: &Plan, folder: &Path) -> Vec<Invocation>;

    /// The reports that exist now in the places where the command itself puts them.
    fn own_reports(&self, _: &TestCommand) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Adds to the results what the reports do not show.
    fn inspect(&self, _: &TestCommand, _: &Path, _: &mut Results) -> Result<()> {
        Ok(())
    }

    fn read_exit(&self, code: i32) -> RunnerExit {
        RunnerExit::usual(code)
    }
}

impl Runner {
    fn driver(self) -> &'static dyn Driver {
        match self {
            Self::Pytest => &pytest::Pytest,
            Self::Go => &go::Go,
            Self::Nextest => &nextest::Nextest,
            Self::Jest => &jest::Jest,
            Self::Vitest => &vitest::Vitest,
            Self::Playwright => &playwright::Playwright,
            Self::Maven => &maven::Maven,
        }
    }

    /// The usual command that takes its [`selectors`].
    pub fn command(self) -> &'static str {
        self.driver().usual_command()
    }

    /// Whether its selectors can name a test with this id. That does not show that the test is one of its own.
    pub fn can_select(self, id: &str) -> bool {
        self.driver().can_select(id)
    }
}

/// Returns the arguments of each invocation that it takes to run these tests. One name may be in two packages or files,
/// so some runners need an invocation for each.
/// With no ids there is one invocation that selects nothing, because no arguments would select everything.
pub fn selectors(runner: Runner, ids: &[&str]) -> Vec<Vec<String>> {
    runner.driver().selectors(ids)
}

/// Makes a folder for the files of one run. It is removed when it is dropped.
pub fn scratch_folder() -> std::io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("flakedesk-").tempdir()
}

fn strings(words: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    words.into_iter().map(|word| word.to_string()).collect()
}

/// Reads a file that a runner may have written. One that is there but cannot be read is an error, since it may tell of
/// a fault.
fn text_if_written(file: &Path) -> Result<String> {
    match std::fs::read(file) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(anyhow::Error::new(error).context(file.display().to_string())),
    }
}
