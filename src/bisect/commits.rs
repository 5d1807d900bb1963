//! Reads the commits between a good one and a bad one.

use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::Range;
use crate::failure::mask_secrets;
use crate::git;
use crate::model::text::{grouped, one_line, short_commit};

/// A range has at most this many commits, because the search weighs every pair of them.
const MOST_COMMITS: usize = 5000;

#[derive(Clone, Debug, Default)]
pub struct Revision {
    pub id: String,
    pub subject: String,
}

pub struct Commits {
    /// The commits, by their place in the range.
    pub revisions: Vec<Revision>,
    pub range: Range,
}

struct Listed<'a> {
    revision: Revision,
    parents: Vec<&'a str>,
    /// Whether it is the good commit, or an ancestor of that from which a merged branch forked.
    is_boundary: bool,
}

fn parse_line(line: &str) -> Option<Listed<'_>> {
    let [mark, id, parents, subject] = line.splitn(4, '\t').collect::<Vec<_>>()[..] else { return None };
    let revision = Revision { id: id.to_owned(), subject: mask_secrets(&one_line(subject)).into_owned() };
    Some(Listed { revision, parents: parents.split_whitespace().collect(), is_boundary: mark == "-" })
}

impl Commits {
    /// The place that stands for all that is older than the listed commits. It cannot be run.
    pub const OLDER: usize = 0;

    /// Lists the commits from `good` to `bad`, which must both be full ids.
    pub fn between(folder: &Path, good: &str, bad: &str) -> Result<Self> {
        let is_ancestor = good != bad && git::output(folder, &["merge-base", "--is-ancestor", good, bad]).is_ok();
        ensure!(
            is_ancestor,
            "the good commit {} is no ancestor of the bad one, {}; give --good and --bad",
            short_commit(good),
            short_commit(bad)
        );
        let options = ["rev-list", "--topo-order", "--reverse", "--boundary", "--no-commit-header", "--encoding=UTF-8"];
        let rest = ["--format=%m%x09%H%x09%P%x09%s", &format!("{good}..{bad}"), "--"];
        let text = git::output(folder, &[&options[..], &rest].concat())?;
        let mut all = Vec::from_iter(text.lines().filter_map(parse_line));
        ensure!(
            all.len() <= MOST_COMMITS,
            "the range has {} commits, and {} is the most; give a later --good",
            grouped(all.len()),
            grouped(MOST_COMMITS)
        );
        // The boundary comes first and ends with the good commit, which descends from all the rest of it.
        all.sort_by_key(|commit| (!commit.is_boundary, commit.revision.id == good));

        let places: HashMap<&str, usize> = all.iter().map(|commit| commit.revision.id.as_str()).zip(1..).collect();
        let mut parents = vec![Vec::new()];
        for commit in &all {
            parents.push(match commit.is_boundary {
                true if commit.revision.id == good => Vec::from_iter(0..parents.len()),
                true => vec![Self::OLDER],
                false => commit.parents.iter().filter_map(|id| places.get(id).copied()).chain([Self::OLDER]).collect(),
            });
        }
        let first_suspect = 1 + all.iter().filter(|commit| commit.is_boundary).count();
        let revisions =
            [Revision::default()].into_iter().chain(all.into_iter().map(|commit| commit.revision)).collect();
        Ok(Self { revisions, range: Range::new(&parents, first_suspect) })
    }
}
