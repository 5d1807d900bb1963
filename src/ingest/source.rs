//! What the user pointed at, and the files in it.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::fault::{Fault, Problem};
use crate::model::text::natural_order;

/// Folders that never hold a run's reports, but often hold other projects' samples of them.
const FOREIGN_FOLDERS: [&str; 3] = [".git", ".flakedesk", "node_modules"];

#[derive(Clone)]
pub enum Source {
    Path(PathBuf),
    Memory { name: String, bytes: Arc<Cow<'static, [u8]>> },
}

impl Source {
    /// `-` is standard input.
    pub fn from_argument(argument: PathBuf) -> io::Result<Self> {
        if argument.as_os_str() != "-" {
            return Ok(Self::Path(argument));
        }
        Ok(Self::memory("standard input", super::input::hold(io::stdin().lock())?))
    }

    pub fn memory(name: &str, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        Self::Memory { name: name.to_owned(), bytes: Arc::new(bytes.into()) }
    }
}

/// Where a file is. An archive counts as a folder.
#[derive(Clone, Debug)]
pub struct Location {
    /// The path as the user would write it.
    pub shown: String,
    /// The names that may say something about its run: from the folder that holds all sources down.
    pub parts: Vec<String>,
    /// How many of the last parts lie below the source that led here.
    pub below_source: usize,
}

impl Location {
    pub fn inside(&self, member: &str) -> Self {
        let names = member.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
        let parts: Vec<String> = self.parts.iter().cloned().chain(names.map(String::from)).collect();
        let below_source = self.below_source + parts.len() - self.parts.len();
        Self { shown: format!("{}/{member}", self.shown), parts, below_source }
    }

    pub fn name(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    pub fn folders(&self) -> &[String] {
        &self.parts[..self.parts.len().saturating_sub(1)]
    }

    /// Compares two paths as people would list them: `run-2` before `run-10`.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        let differing = self.parts.iter().zip(&other.parts).find(|(a, b)| a != b);
        differing.map_or(self.parts.len().cmp(&other.parts.len()), |(a, b)| natural_order(a, b))
    }

    pub fn is_manifest(&self) -> bool {
        self.name().eq_ignore_ascii_case("run.json")
    }

    pub fn fault(&self, problem: impl Into<Problem>) -> Fault {
        Fault { path: self.shown.clone(), problem: problem.into() }
    }
}

pub struct File {
    pub source: Source,
    pub location: Location,
    pub bytes: u64,
}

/// Every file at or below the sources, once each and in natural order, whatever order they came in.
pub fn list(sources: &[Source], faults: &mut Vec<Fault>) -> Vec<File> {
    let mut files = Vec::new();
    let base = common_base(sources);
    for source in sources {
        match source {
            Source::Path(root) => walk(root, &base, &mut files, faults),
            Source::Memory { name, bytes } => {
                let location = Location { shown: name.clone(), parts: vec![name.clone()], below_source: 0 };
                files.push(File { source: source.clone(), location, bytes: bytes.len() as u64 });
            }
        }
    }
    files.sort_by(|a, b| a.location.order(&b.location));
    files.dedup_by(|a, b| a.location.parts == b.location.parts);
    files
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// Finds the folder below which names may say something about a run. Those further up belong to the machine.
/// It is the parent of the folder that holds every source, unless that is the current folder, whose name is only the
/// project's.
fn common_base(sources: &[Source]) -> PathBuf {
    let folders = sources.iter().filter_map(|source| match source {
        Source::Path(path) if path.is_dir() => Some(absolute(path)),
        Source::Path(path) => absolute(path).parent().map(Path::to_owned),
        Source::Memory { .. } => None,
    });
    let shared = |a: PathBuf, b: PathBuf| a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    let common = folders.reduce(shared).unwrap_or_default();
    match common.parent() {
        Some(parent) if common != absolute(Path::new(".")) => parent.to_owned(),
        _ => common,
    }
}

fn walk(root: &Path, base: &Path, files: &mut Vec<File>, faults: &mut Vec<Fault>) {
    let absolute_root = absolute(root);
    let names = |path: &Path| -> Vec<String> { path.iter().map(|name| name.to_string_lossy().into_owned()).collect() };
    let root_parts = names(absolute_root.strip_prefix(base).unwrap_or(&absolute_root));
    let is_own = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !FOREIGN_FOLDERS.iter().any(|name| entry.file_name() == *name)
    };
    for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_own) {
        match entry {
            // A pipe is read only when it is named: `ingest <(curl ...)`.
            Ok(entry) if entry.file_type().is_file() || entry.depth() == 0 && !entry.file_type().is_dir() => {
                let bytes = entry.metadata().map_or(0, |metadata| metadata.len());
                let below_source = entry.depth();
                let path = entry.into_path();
                let parts = [root_parts.clone(), names(path.strip_prefix(root).unwrap_or(&path))].concat();
                let location = Location { shown: path.display().to_string(), parts, below_source };
                files.push(File { source: Source::Path(path), location, bytes });
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).display().to_string();
                let is_root = error.depth() == 0;
                // Links that loop or dangle lead to no report.
                if let Some(error) = error.into_io_error()
                    && (is_root || error.kind() != io::ErrorKind::NotFound)
                {
                    faults.push(Fault { path, problem: error.into() });
                }
            }
        }
    }
    // A report that is named by itself still belongs to the `run.json` beside it.
    let manifest = root.with_file_name("run.json");
    if !root.is_dir() && root != manifest && manifest.is_file() {
        walk(&manifest, base, files, faults);
    }
}
