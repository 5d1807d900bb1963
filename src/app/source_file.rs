//! Finds a test's source in the project.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::Desk;
use crate::ingest::{SEPARATOR, read_text};
use crate::model::Test;
use crate::model::text::{is_script, own_name};

const BUILD_FOLDERS: [&str; 6] = ["node_modules", "target", "build", "dist", "vendor", "__pycache__"];

/// The project's files, by name without extension.
pub struct SourceIndex {
    by_stem: foldhash::HashMap<String, Vec<String>>,
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The file, package or class that starts a test's id.
pub fn scope_of(test: &Test) -> &str {
    match test.id.split_once(SEPARATOR) {
        Some((scope, _)) => scope,
        None => test.id.split('#').next().unwrap_or_default(),
    }
}

/// Turns a class such as `shop.CartTest$Totals` into the path `shop/CartTest`. A path stays as it is.
pub fn class_path(scope: &str) -> String {
    let is_path = scope.contains('/') || is_script(scope) || [".py", ".rb"].iter().any(|end| scope.ends_with(end));
    if is_path {
        scope.to_owned()
    } else {
        scope.split(['$', '+']).next().unwrap_or_default().replace(['.', '\\'], "/")
    }
}

impl SourceIndex {
    pub fn scan(root: &Path) -> Self {
        let is_source = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !name.starts_with('.') && !BUILD_FOLDERS.contains(&&*name)
        };
        let files = WalkDir::new(root)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_source)
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let mut by_stem: foldhash::HashMap<String, Vec<String>> = Default::default();
        for path in files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.replace('\\', "/"))) {
            by_stem.entry(stem(&path).to_owned()).or_default().push(path);
        }
        Self { by_stem }
    }

    /// The file that a path in a test's trace stands for, unless that is in doubt. The runner's root may be above or
    /// below the project's, so one path has to be the end of the other.
    pub fn file_at(&self, path: &str, test: &Test) -> Option<&str> {
        let ends_with = |whole: &str, end: &str| Path::new(whole).ends_with(end);
        let path = path.trim_start_matches("../").trim_start_matches("./");
        let files = self.by_stem.get(stem(path))?.iter().map(String::as_str);
        let fitting: Vec<&str> = files.filter(|file| ends_with(file, path) || ends_with(path, file)).collect();
        // Go names only the file, which is in the folder of the test's package.
        let in_package = format!("{}/{path}", scope_of(test));
        let longest_end_of =
            |whole: &str| fitting.iter().copied().filter(|file| ends_with(whole, file)).max_by_key(|file| file.len());
        match fitting[..] {
            [only] => Some(only),
            _ => self
                .file_of(test)
                .filter(|file| fitting.contains(file))
                .or_else(|| longest_end_of(&in_package))
                .or_else(|| longest_end_of(path)),
        }
    }

    /// The file that the report names, or that the id's path or class leads to, from the project's root.
    pub fn file_of(&self, test: &Test) -> Option<&str> {
        let scope = scope_of(test);
        let class = class_path(scope);
        // An id with no separator runs on from its class to the method with a point.
        let outer_class = class.rsplit_once('/').map(|(outer, _)| outer).filter(|_| !test.id.contains(SEPARATOR));
        // The id of a Rust test starts with its crate, and goes on with the module.
        let is_crate = !scope.contains(['.', '/']);
        let module = test.id.split(SEPARATOR).nth(1).filter(|_| is_crate).map(|module| format!("{module}.rs"));

        let paths = test.file.as_deref().into_iter().chain([scope]).map(|path| (stem(path), path));
        // A class's file has the class's name, and as much of its package as the project cares to repeat.
        let classes = [&*class].into_iter().chain(outer_class).map(|class| (file_name(class), class));
        let modules = module.as_deref().map(|file| (stem(file), file));
        paths.chain(classes).chain(modules).find_map(|(stem, path)| {
            // A class does not say what its file's extension is.
            let has_any_extension = class.starts_with(path);
            self.closest(stem, path, has_any_extension)
        })
    }

    /// Of the files with this stem, finds the one that shares the most innermost folders with `path`, unless it is tied.
    fn closest(&self, stem: &str, path: &str, has_any_extension: bool) -> Option<&str> {
        let shared_folders = |file: &str| {
            let folders = file.rsplit('/').zip(path.rsplit('/')).skip(1);
            folders.take_while(|(a, b)| a == b).count()
        };
        let files = self.by_stem.get(stem)?.iter().map(String::as_str);
        let most_shared = files.clone().map(shared_folders).max()?;
        let has_name = |file: &str| has_any_extension || file.ends_with(file_name(path));
        let closest: Vec<&str> = files.filter(|file| shared_folders(file) == most_shared && has_name(file)).collect();
        match closest[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

/// The message for a test whose file is not in the project.
pub fn no_source(test: &Test, root: &Path) -> String {
    format!(
        "Found no source for {} under {}. Start flakedesk in the checkout, at the commit that was tested.",
        own_name(&test.id),
        root.display()
    )
}

impl Desk {
    /// A test's file, and the line on which its name first appears.
    pub fn locate(&self, test: &Test) -> Result<(PathBuf, Option<usize>)> {
        let root = &self.settings.root;
        let index = SourceIndex::scan(root);
        let file = index.file_of(test).with_context(|| no_source(test, root))?;
        let path = root.join(file);
        let line = line_of_name(&read_text(std::fs::File::open(&path)?)?, test);
        Ok((path, line))
    }
}

/// The line on which a test's name first appears, counted from 1.
pub fn line_of_name(source: &str, test: &Test) -> Option<usize> {
    let function = own_name(&test.id).split(['[', '(', '/']).next()?;
    let name = function.rsplit(['›', '>']).next()?.trim();
    source.lines().position(|line| line.contains(name)).map(|index| index + 1)
}
