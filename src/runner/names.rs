//! Patterns for the names in test ids.

use std::collections::BTreeMap;
use std::path::Path;

use crate::failure::MASK;
use crate::ingest::SEPARATOR;
use crate::model::text::is_script;

/// Escapes a text for the regular expressions of Go, Python, Rust and JavaScript alike.
pub fn escape(text: &str) -> String {
    escape_each(text, "\\.+*?()|[]{}^$")
}

pub fn escape_each(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Returns a pattern that matches a name, whatever credential or address was masked in it.
pub fn name_pattern(name: &str) -> String {
    escape(name).replace(&escape(MASK), ".+").replace(r"0x\*", r"0x\w+")
}

pub fn is_masked(name: &str) -> bool {
    name.contains(MASK) || name.contains("0x*")
}

pub fn any_of<'a>(names: &[&'a str], pattern: impl Fn(&'a str) -> String, separator: &str) -> String {
    names.iter().map(|name| pattern(name)).collect::<Vec<_>>().join(separator)
}

/// Splits an id into its file, package or class, which may be empty, and its name.
pub fn split(id: &str) -> (&str, &str) {
    id.split_once(SEPARATOR).unwrap_or(("", id))
}

pub fn by_scope<'a>(ids: &[&'a str]) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut names: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (scope, name) in ids.iter().map(|id| split(id)) {
        names.entry(scope).or_default().push(name);
    }
    names
}

pub fn is_source_file(scope: &str) -> bool {
    is_script(scope) || scope.ends_with(".py")
}

/// Writes a path so that it cannot pass for an option.
pub fn as_path(path: &str) -> String {
    if path.starts_with('-') { format!("./{path}") } else { path.to_owned() }
}

/// Rewrites an id so that its path starts at `here`, or returns `None` if its file is outside that folder. An id's path
/// starts at the checkout's root, but in a monorepo the runner is started further down.
pub fn from_folder(id: &str, here: &Path) -> Option<String> {
    let (file, name) = split(id);
    match here.ancestors().map(|folder| folder.join(file)).find(|path| path.is_file()) {
        Some(path) => Some(format!("{}::{name}", path.strip_prefix(here).ok()?.display())),
        None => Some(id.to_owned()),
    }
}
