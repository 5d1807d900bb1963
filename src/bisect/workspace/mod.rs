//! A temporary clone in which any commit can be run. The user's checkout and its `.git` are only read.

mod redirect;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::packages::{self, NODE_MODULES, is_installed_package};
use crate::git;
use crate::hunt::{Ending, Process};
use crate::runner::{Invocation, scratch_folder};

const PYTHON_HOOK: &str = include_str!("sitecustomize.py");
/// A submodule's line in `git ls-files --stage` starts with this.
const SUBMODULE_MODE: &str = "160000 ";
/// Advice names at most this many of the paths that the clone lacks.
const MOST_NAMED: usize = 5;

/// Dropping it removes the clone.
pub struct Workspace {
    checkout: PathBuf,
    copy: PathBuf,
    /// What git ignores in the checkout, from its top. A folder stands for all that it holds.
    ignored: Vec<PathBuf>,
    /// The files that no commit has, but that a run needs.
    borrowed: Vec<PathBuf>,
    /// The user's shell command that installs or builds what a commit needs.
    setup: Option<String>,
    scratch: TempDir,
}

/// Clones a repository without copying its objects, and checks nothing out.
fn clone(source: &Path, copy: &Path) -> Result<()> {
    let options = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--"].map(OsStr::new);
    git::output(source, &[&options[..], &[source.as_os_str(), copy.as_os_str()]].concat()).map(drop)
}

/// Checks out a commit with its submodules, and removes whatever an earlier commit left, because a stale build product
/// would run in place of this commit's code.
/// Installed packages stay, and so does the cache of Cargo, which notices changes.
fn check_out(source: &Path, copy: &Path, commit: &str) -> Result<()> {
    git::output(copy, &["checkout", "--quiet", "--force", "--detach", commit, "--"])?;
    let mut clean = vec!["clean", "-ffdxq", "-e", NODE_MODULES, "-e", ".venv"];
    if copy.join("Cargo.toml").exists() {
        clean.extend(["-e", "/target"]);
    }
    git::output(copy, &clean)?;
    for entry in git::output(copy, &["ls-files", "--stage", "-z"])?.split('\0') {
        let Some((commit_and_stage, path)) = entry.strip_prefix(SUBMODULE_MODE).and_then(|rest| rest.split_once('\t'))
        else {
            continue;
        };
        if source.join(path).join(".git").exists() {
            if !copy.join(path).join(".git").exists() {
                clone(&source.join(path), &copy.join(path))?;
            }
            check_out(
                &source.join(path),
                &copy.join(path),
                commit_and_stage.split(' ').next().unwrap_or(commit_and_stage),
            )?;
        }
    }
    Ok(())
}

impl Workspace {
    /// Clones the checkout that holds `folder`.
    pub fn open(folder: &Path, setup: Option<String>) -> Result<Self> {
        let top = git::output(folder, &["rev-parse", "--show-toplevel"]).context("this needs a git checkout")?;
        let checkout = Path::new(top.trim_end_matches('\n')).canonicalize()?;
        let ignored =
            git::paths(&checkout, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
        let scratch = scratch_folder()?;
        // Some tools take the project's name from its folder.
        let copy = scratch.path().canonicalize()?.join("copy").join(checkout.file_name().unwrap_or_default());
        clone(&checkout, &copy)?;
        std::fs::write(scratch.path().join("sitecustomize.py"), PYTHON_HOOK)?;
        let is_env_file = |path: &&PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".env"))
                && checkout.join(path).is_file()
        };
        let borrowed = ignored.iter().filter(is_env_file).cloned().collect();
        Ok(Self { checkout, copy, ignored, borrowed, setup, scratch })
    }

    /// Returns the clone's counterpart of a path in the checkout. What git ignores, such as a virtual environment,
    /// stays where it is.
    pub fn place_of(&self, path: &Path) -> PathBuf {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        match real.strip_prefix(&self.checkout) {
            Ok(inner) if !self.is_ignored(inner) || is_installed_package(inner) => self.copy.join(inner),
            _ => path.to_owned(),
        }
    }

    fn is_ignored(&self, inner: &Path) -> bool {
        self.ignored.iter().any(|ignored| inner.starts_with(ignored))
    }

    pub fn switch_to(&self, commit: &str) -> Result<()> {
        check_out(&self.checkout, &self.copy, commit)?;
        self.borrowed.iter().try_for_each(|file| self.copy_file(file))?;
        // A set-up command may install packages, and must not do that through a link into the user's.
        let is_wanted = |folder: &&PathBuf| self.setup.is_none() && folder.ends_with(NODE_MODULES);
        for folder in self.ignored.iter().filter(is_wanted).filter(|folder| !self.copy.join(folder).exists()) {
            packages::lend(folder, &self.checkout, &self.copy)
                .with_context(|| format!("cannot link {}", folder.display()))?;
        }
        Ok(())
    }

    /// Makes the clone what the checkout is now, with the changes that are not committed.
    pub fn switch_to_present(&self) -> Result<()> {
        self.switch_to(git::output(&self.checkout, &["rev-parse", "HEAD"])?.trim())?;
        self.changes()?.iter().try_for_each(|file| self.copy_file(file))
    }

    fn changes(&self) -> Result<Vec<PathBuf>> {
        let changed = git::paths(&self.checkout, &["diff-index", "-z", "--name-only", "HEAD", "--"])?;
        let new = git::paths(&self.checkout, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        Ok([changed, new].concat())
    }

    /// Copies a file of the checkout to the clone, or removes it there if the checkout lacks it.
    fn copy_file(&self, file: &Path) -> Result<()> {
        let source = self.checkout.join(file);
        let target = self.copy.join(file);
        // It may be a link, which must not be written through.
        if target.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            std::fs::remove_file(&target).with_context(|| format!("cannot remove {}", target.display()))?;
        }
        if source.is_file() {
            std::fs::create_dir_all(target.parent().unwrap_or(&self.copy))?;
            std::fs::copy(&source, &target).with_context(|| format!("cannot copy {}", source.display()))?;
        }
        Ok(())
    }

    /// Runs the set-up command, if there is one, in the clone's counterpart of `folder`.
    pub fn set_up(&self, folder: &Path, timeout: Duration, stop: &AtomicBool) -> Result<()> {
        let Some(setup) = &self.setup else { return Ok(()) };
        let invocation = Invocation { folder: Some(self.place_of(folder)), ..Invocation::of(["sh", "-c", setup]) };
        let mut process = Process::start(&invocation, self.scratch.path())?;
        match process.wait(timeout, stop)? {
            None | Some(Ending::Exited { code: Some(0) }) => Ok(()),
            Some(_) => bail!("the set-up command failed:\n{}", process.output_tail()),
        }
    }

    /// Why a test that runs in the checkout may not run in the clone. It is empty if the clone lacks nothing.
    pub fn advice(&self) -> String {
        let is_missing = |path: &&PathBuf| {
            let is_cache = path.iter().any(|part| part.as_encoded_bytes().starts_with(b".") || part == "__pycache__");
            let is_environment = self.checkout.join(path).join("pyvenv.cfg").exists();
            !is_cache && !is_environment && !self.copy.join(path).exists()
        };
        let missing = self.ignored.iter().filter(is_missing).take(MOST_NAMED).map(|path| path.display().to_string());
        let names = Vec::from_iter(missing).join(", ");
        if names.is_empty() {
            return String::new();
        }
        let remedy = "If it needs that, build it with --setup COMMAND.";
        format!("\nIt ran in a clone, which lacks what git ignores: {names}. {remedy}")
    }
}
