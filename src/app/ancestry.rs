//! Asks the user's checkout which of the history's commits descend from another, and what they say.

use std::cell::{OnceCell, RefCell};
use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::analysis::Ancestry;
use crate::failure::mask_secrets;
use crate::git;
use crate::model::History;
use crate::model::text::is_hash;

/// Nothing is asked of git until a question comes, and then once for each ancestor.
pub struct GitAncestry<'a> {
    folder: &'a Path,
    history: &'a History,
    /// The full id of each of the history's commits that the checkout has.
    full_ids: OnceCell<HashMap<&'a str, String>>,
    is_shallow: OnceCell<bool>,
    /// For each ancestor that was asked about: itself and its descendants, or `None` if the checkout lacks it.
    descendants: RefCell<HashMap<String, Option<HashSet<String>>>>,
}

pub struct Commit {
    pub id: String,
    /// This is `None` where the checkout lacks the commit.
    pub subject: Option<String>,
}

/// The commits that `newer` has and `older` lacks, newest first, with a merge standing for all that it brought.
pub fn commits_between(folder: &Path, older: &str, newer: &str) -> Option<Vec<Commit>> {
    if !is_hash(older) || !is_hash(newer) {
        return None;
    }
    let range = format!("{older}..{newer}");
    let options = ["rev-list", "--first-parent", "--no-commit-header", "--encoding=UTF-8", "--format=%H %s"];
    let listed = git::output(folder, &[&options[..], &[&range, "--"]].concat()).ok()?;
    let commit =
        |(id, subject): (&str, &str)| Commit { id: id.to_owned(), subject: Some(mask_secrets(subject).into()) };
    Some(listed.lines().filter_map(|line| line.split_once(' ')).map(commit).collect())
}

impl<'a> GitAncestry<'a> {
    pub fn new(folder: &'a Path, history: &'a History) -> Self {
        Self {
            folder,
            history,
            full_ids: OnceCell::new(),
            is_shallow: OnceCell::new(),
            descendants: RefCell::default(),
        }
    }

    fn full_ids(&self) -> &HashMap<&'a str, String> {
        self.full_ids.get_or_init(|| {
            let commits = self.history.runs.iter().flat_map(|run| run.commit_sha.iter().chain(&run.head_sha));
            let mut commits: Vec<&str> = commits.map(String::as_str).filter(|commit| is_hash(commit)).collect();
            commits.sort_unstable();
            commits.dedup();
            let questions: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
            let arguments = ["cat-file", "--batch-check=%(objecttype) %(objectname)"];
            // Outside a checkout no commit is known, which is an answer and not an error.
            let answers = git::output_for(&questions, self.folder, &arguments).unwrap_or_default();
            let full_id =
                |(commit, answer): (&'a str, &str)| Some((commit, answer.strip_prefix("commit ")?.to_owned()));
            commits.into_iter().zip(answers.lines()).filter_map(full_id).collect()
        })
    }

    fn find_descendants(&self, ancestor: &str) -> Option<HashSet<String>> {
        let ancestor = git::resolve_commit(self.folder, ancestor)?;
        let tips: String = self.full_ids().values().map(|commit| format!("{commit}\n")).collect();
        let range = format!("^{ancestor}\n{tips}");
        let listed = git::output_for(&range, self.folder, &["rev-list", "--ancestry-path", "--stdin"]).ok()?;
        Some(listed.lines().map(String::from).chain([ancestor]).collect())
    }

    fn is_shallow(&self) -> bool {
        let ask = || git::output(self.folder, &["rev-parse", "--is-shallow-repository"]).ok();
        *self.is_shallow.get_or_init(|| ask().is_none_or(|answer| answer.trim() != "false"))
    }
}

impl Ancestry for GitAncestry<'_> {
    fn contains(&self, commit: &str, ancestor: &str) -> Option<bool> {
        let commit = self.full_ids().get(commit).filter(|_| is_hash(ancestor))?;
        let mut known = self.descendants.borrow_mut();
        let descendants = known.entry(ancestor.to_owned()).or_insert_with(|| self.find_descendants(ancestor));
        let contains = descendants.as_ref()?.contains(commit);
        // A shallow clone may lack the commits in between.
        (contains || !self.is_shallow()).then_some(contains)
    }
}
