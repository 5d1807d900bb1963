//! Reports in places that we do not choose. Only those that changed since the start are this run's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use walkdir::WalkDir;

const TIMES_FILE: &str = ".before";

type Times = BTreeMap<String, SystemTime>;

/// Lists the file itself, or every file in the folder.
pub fn files_at(path: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

fn changed_at(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Returns the path and the text of a file that records when each report was last changed.
pub fn note(reports: &[PathBuf], folder: &Path) -> (PathBuf, String) {
    let times: Times =
        reports.iter().filter_map(|path| Some((path.display().to_string(), changed_at(path)?))).collect();
    (folder.join(TIMES_FILE), serde_json::to_string(&times).unwrap_or_default())
}

/// Keeps the reports that are new, or have changed since their times were noted in `folder`.
pub fn changed(mut reports: Vec<PathBuf>, folder: &Path) -> Vec<PathBuf> {
    let noted = fs::read(folder.join(TIMES_FILE)).ok().and_then(|bytes| serde_json::from_slice::<Times>(&bytes).ok());
    let Some(before) = noted else { return Vec::new() };
    reports.retain(|path| before.get(&path.display().to_string()).copied() != changed_at(path));
    reports
}

/// Copies of reports that belong to the user, whose CI may publish them after we have run some tests again.
pub struct SavedReports(Vec<SavedReport>);

struct SavedReport {
    original: PathBuf,
    copy: PathBuf,
    changed_at: Option<SystemTime>,
}

impl SavedReports {
    pub(super) fn copy(reports: Vec<PathBuf>, folder: &Path) -> io::Result<Self> {
        let mut saved = Vec::new();
        for (number, original) in reports.into_iter().filter(|report| report.is_file()).enumerate() {
            let copy = folder.join(format!(".saved-{number}"));
            fs::copy(&original, &copy)?;
            saved.push(SavedReport { changed_at: changed_at(&original), original, copy });
        }
        Ok(Self(saved))
    }

    /// Puts back the reports that have been overwritten since.
    pub fn restore(self) -> io::Result<()> {
        let mut overwritten = self.0.iter().filter(|report| changed_at(&report.original) != report.changed_at);
        overwritten.try_for_each(|report| fs::copy(&report.copy, &report.original).map(drop))
    }
}
