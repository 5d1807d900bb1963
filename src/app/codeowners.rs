//! The CODEOWNERS file, as GitHub and GitLab read it.

use globset::{GlobBuilder, GlobSet};

#[derive(Default)]
pub struct CodeOwners {
    globs: GlobSet,
    /// By glob: its section, and its owners.
    rules: Vec<(usize, Vec<String>)>,
}

impl CodeOwners {
    /// A line that is no valid rule is passed over, as it is on those sites.
    pub fn parse(text: &str) -> Self {
        let (mut globs, mut rules) = (Vec::new(), Vec::new());
        let (mut section, mut section_owners) = (0, Vec::new());
        for line in text.lines().map(|line| line.trim().replace("\\ ", "\0")) {
            let owners_in = |words: &str| -> Vec<String> {
                let words = words.split_whitespace().take_while(|word| !word.starts_with('#'));
                words.filter(|word| word.contains('@')).map(String::from).collect()
            };
            if let Some((_, defaults)) = line
                .trim_start_matches('^')
                .strip_prefix('[')
                .and_then(|heading| heading.rsplit_once(']'))
                .filter(|(_, rest)| rest.is_empty() || rest.starts_with([' ', '\t']))
            {
                (section, section_owners) = (section + 1, owners_in(defaults));
            } else if let Some(pattern) =
                line.split_whitespace().next().filter(|pattern| !pattern.starts_with(['#', '!']))
            {
                let owners = Some(owners_in(&line[pattern.len()..]))
                    .filter(|owners| !owners.is_empty())
                    .unwrap_or_else(|| section_owners.clone());
                for glob in globs_of(&pattern.replace('\0', " "))
                    .iter()
                    .flat_map(|glob| GlobBuilder::new(glob).literal_separator(true).build())
                {
                    globs.push(glob);
                    rules.push((section, owners.clone()));
                }
            }
        }
        Self { globs: GlobSet::new(globs).unwrap_or_default(), rules }
    }

    /// The last rule of each section that fits a path from the project's root.
    pub fn of(&self, path: &str) -> Vec<String> {
        let fitting = self.globs.matches(path);
        let last = fitting.chunk_by(|&a, &b| self.rules[a].0 == self.rules[b].0).filter_map(<[_]>::last);
        last.flat_map(|&rule| self.rules[rule].1.iter().cloned())
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect()
    }
}

fn globs_of(pattern: &str) -> Vec<String> {
    // Brackets and braces are plain characters here, as in `app/[id]/`.
    let escape = |c: char| if "[]{}".contains(c) { format!("[{c}]") } else { c.to_string() };
    let path: String = pattern.trim_matches('/').chars().map(escape).collect();
    let path = if pattern.trim_end_matches('/').contains('/') { path } else { format!("**/{path}") };
    // `docs/*` does not reach into the folders below.
    let (itself, below) = (!pattern.ends_with('/'), !pattern.ends_with("/*"));
    [below.then(|| format!("{}/**", path.trim_end_matches('/'))), itself.then_some(path)]
        .into_iter()
        .flatten()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_rule_of_each_section_wins() {
        let owners = CodeOwners::parse(
            "* @all\n*.go @go # not @this\n/docs/* @docs\napps/ @apps\n/apps/open\napp/[id]/ @id\nmy\\ dir/ @space\n[Audit] @audit\n/pay/",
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
}
