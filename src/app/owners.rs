//! Who owns each test.

use std::cell::LazyCell;
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::codeowners::{CodeOwners, Site};
use super::source_file::{SourceIndex, class_path, scope_of};
use super::{Desk, Home, demo};
use crate::ingest::{SEPARATOR, read_text};
use crate::model::{History, Test, TestId};

/// The places where a CODEOWNERS file may be, in the order in which GitHub, and then GitLab, looks.
const PLACES: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

#[derive(Default)]
pub struct Owners {
    /// Lists of owners. The tests of one file share a list.
    groups: Vec<Vec<String>>,
    /// For each test, the position of its owners in `groups`.
    by_test: Vec<usize>,
    widest: usize,
}

impl Owners {
    pub fn of(&self, test: TestId) -> &[String] {
        self.by_test.get(test.index()).map_or(&[], |&group| &self.groups[group])
    }

    /// The width of the longest list of owners, when it is written with spaces.
    pub fn widest(&self) -> usize {
        self.widest
    }

    /// Every owner once, sorted by name.
    pub fn all(&self) -> Vec<&str> {
        let distinct: std::collections::BTreeSet<&str> = self.groups.iter().flatten().map(String::as_str).collect();
        distinct.into_iter().collect()
    }

    /// Whether `name` owns the test. A short name will do, such as `pay` for `@shop/pay`.
    pub fn is_owner(&self, test: TestId, name: &str) -> bool {
        self.of(test).iter().any(|owner| Self::is_called(owner, name))
    }

    pub fn is_called(owner: &str, name: &str) -> bool {
        let owner = owner.trim_start_matches('@');
        let name = name.trim_start_matches('@');
        let team = owner.rsplit_once('/').map_or(owner, |(_, team)| team);
        owner.eq_ignore_ascii_case(name) || team.eq_ignore_ascii_case(name)
    }
}

impl Desk {
    pub fn owners(&self, history: &History) -> Result<Owners> {
        let root = &self.settings.root;
        let rules = match (&self.home, PLACES.iter().find(|place| root.join(place).is_file())) {
            (Home::Demo, _) => CodeOwners::parse(demo::CODEOWNERS, Site::GitHub),
            (_, Some(place)) => {
                let path = root.join(place);
                let text =
                    std::fs::File::open(&path).and_then(read_text).with_context(|| path.display().to_string())?;
                CodeOwners::parse(&text, Site::of(root, place, &text))
            }
            (_, None) => return Ok(Owners::default()),
        };
        let index = LazyCell::new(|| SourceIndex::scan(root));
        let mut groups = Vec::new();
        let mut by_source = HashMap::default();
        let source = |test: &Test| match self.home {
            Home::Demo => None,
            _ => path_in(root, test).or_else(|| index.file_of(test).map(String::from)),
        };
        let group_of = |test: TestId| {
            let test = &history[test];
            // The tests of one file and scope share their owners, so those are looked up once.
            let scopes = test.id.rsplit_once(SEPARATOR).map_or(&*test.id, |(scopes, _)| scopes);
            *by_source.entry((&test.file, scopes)).or_insert_with(|| {
                // With no such file in the checkout, the report's own path is the best guess.
                let path = source(test).or(test.file.clone()).unwrap_or_else(|| class_path(scope_of(test)));
                groups.push(rules.of(&path));
                groups.len() - 1
            })
        };
        let by_test = history.test_ids().map(group_of).collect();
        let widest = groups.iter().map(|group| group.join(" ").len()).max().unwrap_or(0);
        Ok(Owners { groups, by_test, widest })
    }
}

/// Finds the longest end of the test's path that exists in the checkout. A Go package is a folder, so a made-up file in
/// it stands for the test.
fn path_in(root: &Path, test: &Test) -> Option<String> {
    test.file.iter().map(String::as_str).chain([scope_of(test)]).find_map(|path| {
        let path = path.replace('\\', "/");
        let starts = [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1));
        let mut ends = starts.map(|start| &path[start..]).filter(|end| !end.is_empty() && Path::new(end).is_relative());
        let end = ends.find(|end| root.join(end).exists())?;
        Some(if root.join(end).is_dir() { format!("{end}/any_test.go") } else { end.to_owned() })
    })
}
