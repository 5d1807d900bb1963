//! The state of the checkout in which tests are about to run.

use std::path::Path;

use crate::git;

#[derive(Clone, Debug, Default)]
pub struct Checkout {
    /// This is `None` outside a checkout and in one with changes, because runs there prove nothing about any commit.
    pub commit: Option<String>,
    pub branch: Option<String>,
}

impl Checkout {
    /// Looks at the checkout that holds the current folder.
    pub fn here() -> Self {
        let here = Path::new(".");
        let changes = git::output(here, &["status", "--porcelain", "--untracked-files=normal"]);
        let is_clean = changes.is_ok_and(|changes| changes.is_empty());
        let branch = git::output(here, &["symbolic-ref", "--short", "HEAD"]).ok();
        Self {
            commit: git::resolve_commit(here, "HEAD").filter(|_| is_clean),
            branch: branch.map(|name| name.trim().to_owned()),
        }
    }

    /// Forgets the commit if a tracked file has changed since. New files do not count, because tests leave some.
    pub fn notice_changes(&mut self) {
        self.commit.take_if(|commit| git::output(Path::new("."), &["diff", "--quiet", commit, "--"]).is_err());
    }
}
