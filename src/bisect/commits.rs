//! Reads the commits between a good one and a bad one.

use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::Range;
use crate::failure::mask_secrets;
use crate::git;
use crate::model::text::{grouped, one_line, short_commit};

/// The search weighs every pair of commits.
const MOST_COMMITS: usize = 5000;

#[derive(Clone, Debug, Default)]
pub struct Revision {
    pub id: String,
    pub subject: String,
}

pub struct Commits {
    /// By place in the range.
    pub revisions: Vec<Revision>,
    pub range: Range,
}

struct Listed<'a> {
    revision: Revision,
    parents: Vec<&'a str>,
    /// It is the good commit, or an ancestor of that from which a merged branch forked.
    is_boundary: bool,
}

fn listed(line: &str) -> Option<Listed<'_>> {
    let [mark, id, parents, subject] = line.splitn(4, '\t').collect::<Vec<_>>()[..] else { return None };
    let revision = Revision { id: id.to_owned(), subject: mask_secrets(&one_line(subject)).into_owned() };
    Some(Listed { revision, parents: parents.split_whitespace().collect(), is_boundary: mark == "-" })
}

impl Commits {
    /// The place that stands for all that is older than the listed commits. It cannot be run.
    pub const OLDER: usize = 0;

    /// Both are full ids.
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
        let mut all = Vec::from_iter(text.lines().filter_map(listed));
        ensure!(
            all.len() <= MOST_COMMITS,
            "the range has {} commits, and {} is the most; give a later --good",
            grouped(all.len()),
            grouped(MOST_COMMITS)
        );
        all.sort_by_key(|own| (!own.is_boundary, own.revision.id == good));

        let places: HashMap<&str, usize> = all.iter().map(|own| own.revision.id.as_str()).zip(1..).collect();
        let mut parents = vec![Vec::new()];
        for own in &all {
            parents.push(match own.is_boundary {
                true if own.revision.id == good => Vec::from_iter(0..parents.len()),
                true => vec![Self::OLDER],
                false => own.parents.iter().filter_map(|id| places.get(id).copied()).chain([Self::OLDER]).collect(),
            });
        }
        let first_suspect = 1 + all.iter().filter(|own| own.is_boundary).count();
        let revisions = [Revision::default()].into_iter().chain(all.into_iter().map(|own| own.revision)).collect();
        Ok(Self { revisions, range: Range::new(&parents, first_suspect) })
    }
}
