//! The lines of the checkout at which a test failed.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::source_file::{SourceIndex, line_of_name, no_source};
use super::{Desk, Home};
use crate::failure::Failure;
use crate::ingest::read_text;
use crate::model::Test;

const MOST_EXCERPTS: usize = 4;
const LINES_AROUND: usize = 12;
/// No more than this many bytes of a source file are read.
const MOST_BYTES: u64 = 4 << 20;

pub struct Excerpt {
    pub path: PathBuf,
    /// The file, from the checkout's root.
    pub name: String,
    /// The line's number, counted from 1.
    pub line: usize,
    /// Whether the failure's trace names the line. If not, it is the line where the test's name first appears.
    pub is_in_trace: bool,
    /// The lines around that line, with their numbers.
    pub lines: Vec<(usize, String)>,
}

impl Desk {
    /// Whether the project's root is that of a repository. Any other folder may be too large to search unasked.
    pub fn is_in_checkout(&self) -> bool {
        self.settings.root.join(".git").exists()
    }

    /// Returns at least one excerpt, the innermost first. A report's paths only choose among the checkout's own files.
    pub fn excerpts(&self, test: &Test, failure: Option<&Failure>) -> Result<Vec<Excerpt>> {
        ensure!(
            !matches!(self.home, Home::Demo),
            "The demo's project is made up, so it has no source. In a checkout, the failing line is shown here."
        );
        let root = &self.settings.root;
        let index = self.sources.get_or_init(|| SourceIndex::scan(root));
        let mut excerpts: Vec<Excerpt> = Vec::new();
        for place in failure.map(Failure::places).unwrap_or_default() {
            let Some(name) = index.file_at(&place.path, test) else { continue };
            let is_new = !excerpts.iter().any(|shown| shown.name == name && shown.line == place.line);
            if is_new && excerpts.len() < MOST_EXCERPTS {
                excerpts.extend(self.excerpt(name, true, |_| Some(place.line)));
            }
        }
        if excerpts.is_empty() {
            let at_name = |name| self.excerpt(name, false, |text| line_of_name(text, test));
            excerpts.push(index.file_of(test).and_then(at_name).with_context(|| no_source(test, root))?);
        }
        Ok(excerpts)
    }

    /// Returns `None` if the file cannot be read, has no such line, or has become a link that leads out of the
    /// checkout.
    fn excerpt(&self, name: &str, is_in_trace: bool, find: impl Fn(&str) -> Option<usize>) -> Option<Excerpt> {
        let root = self.settings.root.canonicalize().ok()?;
        let path = root.join(name).canonicalize().ok().filter(|path| path.starts_with(&root))?;
        let text = read_text(std::fs::File::open(&path).ok()?.take(MOST_BYTES)).ok()?;
        let line = find(&text).filter(|line| (1..=text.lines().count()).contains(line))?;
        let around = (1..).zip(text.lines()).filter(|(number, _)| line.abs_diff(*number) <= LINES_AROUND);
        let lines = around.map(|(number, text)| (number, text.to_owned())).collect();
        Some(Excerpt { path, name: name.to_owned(), line, is_in_trace, lines })
    }
}
