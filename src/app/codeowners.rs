//! The CODEOWNERS file, as GitHub and GitLab read it.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use indexmap::{IndexMap, IndexSet};

/// Stands for an escaped space while a line is split into words.
const KEPT_SPACE: &str = "\0";

/// The two sites read the same pattern differently.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    GitHub,
    GitLab,
}

impl Site {
    /// Tells which site the file is written for: by its folder, or else by syntax that only GitLab has, or else by the
    /// project's CI.
    ///
    /// `place` is the file's path from the project's `root`.
    pub fn of(root: &Path, place: &str, text: &str) -> Self {
        let is_gitlab_syntax = |line: &str| line.starts_with('!') || heading(line).is_some();
        let is_gitlab = match place.split_once('/') {
            Some((".github", _)) => false,
            Some((".gitlab", _)) => true,
            _ => text.lines().map(str::trim).any(is_gitlab_syntax) || root.join(".gitlab-ci.yml").is_file(),
        };
        if is_gitlab { Self::GitLab } else { Self::GitHub }
    }

    fn globs(self, pattern: &str) -> Vec<String> {
        match self {
            Self::GitHub => github_globs(pattern),
            Self::GitLab => vec![gitlab_glob(pattern)],
        }
    }
}

#[derive(Default)]
pub struct CodeOwners {
    globs: GlobSet,
    /// The rule of each glob, at the same position.
    rules: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    section: usize,
    owners: Vec<String>,
    /// Whether the rule starts with `!`. Then no rule of its section, earlier or later, gives its paths an owner.
    excludes: bool,
}

impl CodeOwners {
    /// A line that is no valid rule is passed over, as it is on those sites.
    pub fn parse(text: &str, site: Site) -> Self {
        let mut globs = Vec::new();
        let mut rules = Vec::new();
        // The rules before any heading are a section with no name.
        let mut sections = IndexSet::from([String::new()]);
        let mut section = 0;
        let mut default_owners = Vec::new();
        for line in text.lines().map(|line| line.trim().replace("\\ ", KEPT_SPACE)) {
            if let Some((name, rest)) = heading(&line) {
                section = sections.insert_full(name.trim().to_lowercase()).0;
                default_owners = owners_in(rest);
                continue;
            }
            let (pattern, rest) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
            let excludes = pattern.starts_with('!');
            if pattern.is_empty() || pattern.starts_with('#') || excludes && site == Site::GitHub {
                continue;
            }
            let named = owners_in(rest);
            let owners = if named.is_empty() { default_owners.clone() } else { named };
            let rule = Rule { section, owners, excludes };
            for glob in site.globs(&pattern.trim_start_matches('!').replace(KEPT_SPACE, " ")) {
                if let Ok(glob) = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build() {
                    globs.push(glob);
                    rules.push(rule.clone());
                }
            }
        }
        Self { globs: GlobSet::new(globs).unwrap_or_default(), rules }
    }

    /// The owners of a path from the project's root: those of the last rule that fits it in each section.
    pub fn of(&self, path: &str) -> Vec<String> {
        let mut deciding: IndexMap<usize, &Rule> = IndexMap::new();
        for rule in self.globs.matches(path).into_iter().map(|index| &self.rules[index]) {
            let decided = deciding.entry(rule.section).or_insert(rule);
            if !decided.excludes {
                *decided = rule;
            }
        }
        let owners = deciding.values().filter(|rule| !rule.excludes).flat_map(|rule| &rule.owners);
        owners.collect::<IndexSet<_>>().into_iter().cloned().collect()
    }
}

/// The name in a heading such as `^[Docs][2] @writers`, and what follows its brackets.
fn heading(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.trim_start_matches('^').strip_prefix('[')?.split_once(']')?;
    let approvals = rest.strip_prefix('[').and_then(|count| count.split_once(']'));
    let rest = approvals.map_or(rest, |(_, rest)| rest);
    (rest.is_empty() || rest.starts_with([' ', '\t'])).then_some((name, rest))
}

fn owners_in(text: &str) -> Vec<String> {
    let words = text.split_whitespace().take_while(|word| !word.starts_with('#'));
    words.filter(|word| word.contains('@')).map(String::from).collect()
}

/// GitHub reads a pattern as `.gitignore` does: a slash inside it ties it to the root, and a name may be a folder's.
fn github_globs(pattern: &str) -> Vec<String> {
    // Brackets and braces are plain characters here, as in `app/[id]/`.
    let path = escaped(pattern.trim_matches('/'), "[]{}");
    let path = if pattern.trim_end_matches('/').contains('/') { path } else { format!("**/{path}") };
    // `docs/*` does not reach into the folders below.
    let below = (!pattern.ends_with("/*")).then(|| format!("{}/**", path.trim_end_matches('/')));
    let itself = (!pattern.ends_with('/')).then_some(path);
    below.into_iter().chain(itself).collect()
}

/// On GitLab, only a leading slash ties a pattern to the root, and only a trailing one makes it a folder.
fn gitlab_glob(pattern: &str) -> String {
    let path = escaped(pattern, "{}");
    let path = path.strip_prefix('/').map_or_else(|| format!("**/{path}"), String::from);
    if pattern.ends_with('/') { format!("{path}**") } else { path }
}

/// Escapes each character of `plain` in the pattern, unless a backslash already does.
fn escaped(pattern: &str, plain: &str) -> String {
    let mut glob = String::new();
    for character in pattern.chars() {
        if plain.contains(character) && !glob.ends_with('\\') {
            glob.push('\\');
        }
        glob.push(character);
    }
    glob
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_rule_of_each_section_wins() {
        let owners = CodeOwners::parse(
            "* @all\n*.go @go # not @this\n/docs/* @docs\napps/ @apps\n/apps/open\napp/[id]/ @id\nmy\\ dir/ @space\n[Audit] @audit\n/pay/",
            Site::GitHub,
        );
        for (path, expected) in [
            ("a/b.py", "@all"),
            ("a/b_test.go", "@go"),
            ("docs/a.md", "@docs"),
            ("docs/deep/a.md", "@all"),
            ("x/apps/y/z.ts", "@apps"),
            ("apps/open/a.ts", ""),
            ("app/[id]/a.ts", "@id"),
            ("my dir/a", "@space"),
            ("pay/a.go", "@go @audit"),
        ] {
            assert_eq!(owners.of(path).join(" "), expected, "{path}");
        }
    }

    #[test]
    fn gitlab_has_unanchored_paths_exclusions_and_sections_that_merge() {
        let text = "* @all\n!*.lock\n/Cargo.lock @late\ntests/api/ @api\n/lib @file\n\\#notes @hash\n\
                    [Docs][2] @writers\n*.md\n!/vendor/\n[Pay] @pay\n/pay/\n^[DOCS] @editors\n/guide/\n/pay/*.md @@maintainer";
        let owners = CodeOwners::parse(text, Site::GitLab);
        for (path, expected) in [
            ("shop/tests/api/a.py", "@api"),
            ("tests/api/deep/a.py", "@api"),
            ("Cargo.lock", ""),
            ("lib/a.rb", "@all"),
            ("a/#notes", "@hash"),
            ("a.md", "@all @writers"),
            ("vendor/a.md", "@all"),
            ("guide/a.md", "@all @editors"),
            ("pay/a.md", "@all @@maintainer @pay"),
        ] {
            assert_eq!(owners.of(path).join(" "), expected, "{path}");
        }
        let owners = CodeOwners::parse(text, Site::GitHub);
        assert_eq!(owners.of("shop/tests/api/a.py"), ["@all"]);
        assert_eq!(owners.of("Cargo.lock"), ["@late"]);
    }

    #[test]
    fn the_folder_the_syntax_or_the_ci_tells_the_site() {
        let root = tempfile::tempdir().unwrap();
        let site = |place, text| Site::of(root.path(), place, text);
        assert_eq!(site("CODEOWNERS", "a/b/ @a"), Site::GitHub);
        assert_eq!(site("CODEOWNERS", "[Docs] @a"), Site::GitLab);
        assert_eq!(site(".gitlab/CODEOWNERS", ""), Site::GitLab);
        std::fs::write(root.path().join(".gitlab-ci.yml"), "").unwrap();
        assert_eq!(site("docs/CODEOWNERS", ""), Site::GitLab);
        assert_eq!(site(".github/CODEOWNERS", "!a"), Site::GitHub);
    }
}
