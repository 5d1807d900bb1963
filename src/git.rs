//! Starts the user's `git`. Every call of git in this program begins here.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::model::text::{is_hash, printable};

/// Git sets these for its hooks. They outrank the folder in which git is started, so a forced checkout that was meant
/// for a temporary clone would land in the user's repository.
const HOOK_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
];

/// Returns a command that works on the repository at `folder`, and writes nothing there that is optional.
pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0");
    for name in HOOK_VARIABLES {
        git.env_remove(name);
    }
    git
}

/// Runs git with no hooks and no network, and returns what it prints.
pub fn output(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
    run(folder, arguments, Stdio::null())
}

/// Does what [`output`] does, and gives git a text on its standard input.
pub fn output_for(input: &str, folder: &Path, arguments: &[&str]) -> Result<String> {
    // Input from a file cannot deadlock with the output, as input from a pipe could.
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    run(folder, arguments, file.into())
}

/// Returns the paths that a command lists under `-z`.
pub fn paths(folder: &Path, arguments: &[&str]) -> Result<Vec<PathBuf>> {
    Ok(output(folder, arguments)?.split_terminator('\0').map(PathBuf::from).collect())
}

/// Returns the full id of the commit that a name such as `HEAD` stands for, if the checkout has that commit.
pub fn resolve_commit(folder: &Path, name: &str) -> Option<String> {
    let commit = format!("{name}^{{commit}}");
    let id = output(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).ok()?;
    Some(id.trim().to_owned()).filter(|id| is_hash(id))
}

/// Does what [`resolve_commit`] does, for a name that the user gave and that therefore has to exist.
pub fn require_commit(folder: &Path, name: &str) -> Result<String> {
    resolve_commit(folder, name).with_context(|| format!("the checkout has no commit `{name}`"))
}

fn run(folder: &Path, arguments: &[impl AsRef<OsStr>], input: Stdio) -> Result<String> {
    let mut git = command(folder);
    git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    // A partial clone would otherwise ask its remote for each commit that it lacks.
    git.env("GIT_NO_LAZY_FETCH", "1");
    let ended = git.args(arguments).stdin(input).output();
    let ended = ended.context("cannot start `git`; is it installed, and on the PATH?")?;
    ensure!(ended.status.success(), "git failed: {}", printable(String::from_utf8_lossy(&ended.stderr).trim_end()));
    // One commit with a badly encoded subject must not hide the others.
    Ok(String::from_utf8_lossy(&ended.stdout).into_owned())
}
