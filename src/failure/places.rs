//! The lines of the project's files that a failure names.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::frames::{is_library_file, starts_thread_dump};
use super::{Failure, built_in_pattern};
use crate::model::text::is_source_file;

/// This matches `cart.go:3`, `File "cart.py", line 3`, `Cart.cs:line 3` and `shop.Cart.add(Cart.java:3)`.
const PLACE: &str =
    r#"(?:(?<method>[\w.$<>]+)\()?(?<path>[^\s"'`():,=<>]+\.[a-z]+)(?::|:line |", line )(?<line>[0-9]+)"#;
const JVM_EXTENSIONS: [&str; 4] = [".java", ".kt", ".scala", ".groovy"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The path is as the runner's machine knew it, with forward slashes. It may be only the file's name.
    pub path: String,
    /// Lines are counted from 1.
    pub line: usize,
}

impl Failure {
    /// Lists the places in the project's own files, innermost first.
    pub fn places(&self) -> Vec<Place> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| built_in_pattern(PLACE));
        let text = if self.trace.is_empty() { &self.message } else { &self.trace };
        let lines = text.lines().take_while(|line| !starts_thread_dump(line.trim()));
        let mut places: Vec<Place> = lines.filter_map(|line| place(&PATTERN.captures(line)?)).collect();
        // Python prints the innermost call last.
        if places.first().is_some_and(|place| place.path.ends_with(".py")) {
            places.reverse();
        }
        places
    }
}

fn place(found: &Captures) -> Option<Place> {
    let path = &found["path"];
    if !is_source_file(path) || is_library_file(path) {
        return None;
    }
    let mut path = path.replace('\\', "/");
    // A JVM frame names only the file, whose folder is the package: what comes before the class and the method.
    if JVM_EXTENSIONS.iter().any(|extension| path.ends_with(extension))
        && let Some(package) = found.name("method").and_then(|method| method.as_str().rsplitn(3, '.').nth(2))
    {
        path = format!("{}/{path}", package.replace('.', "/"));
    }
    Some(Place { path, line: found["line"].parse().ok()? })
}
