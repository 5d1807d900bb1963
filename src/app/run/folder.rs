//! The folder in which a run's reports are left, for CI to upload and `ingest` to read back.
//!
//! ```text
//! flakedesk-reports/1799308658123456/   run.json   report-1.jsonl   flakedesk-alone-1/report-1.jsonl
//! ```

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::credentials::KnownCredentials;
use crate::failure::mask_secrets;
use crate::ingest::{RunFacts, manifest_text};

/// This folder is not hidden, because upload steps leave hidden folders out.
pub const ROOT: &str = "flakedesk-reports";
const MANIFEST: &str = "run.json";
/// The manifest says this until the run has been judged, because a job that is killed can write nothing more.
const UNFINISHED: &str = "flakedesk was stopped before it had judged the run";

/// One command's own folder. A job may run several, and jobs' uploads may be unpacked into one place.
pub struct ReportFolder {
    pub path: PathBuf,
    facts: RunFacts,
    credentials: KnownCredentials,
    /// The lock keeps a command that starts meanwhile from clearing this folder away.
    _lock: Option<File>,
}

impl ReportFolder {
    /// Makes the folder, and removes those that other runs left.
    pub fn create(facts: &RunFacts) -> Result<Self> {
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let path = Path::new(ROOT).join(now.as_micros().to_string());
        let create = || -> Result<Option<File>> {
            fs::create_dir_all(ROOT)?;
            fs::write(Path::new(ROOT).join(".gitignore"), "*\n")?;
            for entry in fs::read_dir(ROOT)? {
                let other = entry?.path();
                if is_left_by_another_run(&other, facts) {
                    fs::remove_dir_all(other)?;
                }
            }
            fs::create_dir(&path)?;
            let lock = File::open(&path).ok().filter(|folder| folder.try_lock().is_ok());
            fs::write(path.join(MANIFEST), manifest_text(facts, &[UNFINISHED.to_owned()]))?;
            Ok(lock)
        };
        let lock = create().with_context(|| format!("cannot prepare the folder {ROOT}"))?;
        Ok(Self { path, facts: facts.clone(), credentials: KnownCredentials::of_environment()?, _lock: lock })
    }

    /// Records that the run has been judged, and each way in which it was broken that its reports do not show.
    pub fn close(&self, broken_because: impl Iterator<Item = String>) -> Result<()> {
        let clauses = Vec::from_iter(broken_because.map(|clause| mask_secrets(&clause).into_owned()));
        let text = manifest_text(&self.facts, &clauses);
        let file = self.path.join(MANIFEST);
        fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))
    }

    /// Copies the reports that a runner wrote for us. Their names must not suggest a run or a variant.
    pub fn keep(&self, reports: &[PathBuf], subfolder: &str) -> Result<()> {
        for (number, report) in (1..).zip(reports) {
            let name = Path::new(&format!("report-{number}")).with_extension(report.extension().unwrap_or_default());
            self.copy(report, &Path::new(subfolder).join(name))?;
        }
        Ok(())
    }

    /// Copies the reports at or below `--report`. Their paths may tell retries and variants apart, so they stay.
    pub fn keep_in_place(&self, reports: &[PathBuf], fixed: &Path) -> Result<()> {
        for report in reports.iter().filter(|report| !report.ends_with(MANIFEST)) {
            let below = report.strip_prefix(fixed).ok().filter(|below| !below.as_os_str().is_empty());
            self.copy(report, below.unwrap_or(Path::new(report.file_name().unwrap_or_default())))?;
        }
        Ok(())
    }

    fn copy(&self, report: &Path, name: &Path) -> Result<()> {
        let target = self.path.join(name);
        let copy = || {
            fs::create_dir_all(target.parent().unwrap_or(&self.path))?;
            self.credentials.copy_masked(File::open(report)?, File::create(&target)?)
        };
        copy().with_context(|| format!("cannot copy {} to {}", report.display(), target.display()))
    }
}

fn is_left_by_another_run(folder: &Path, facts: &RunFacts) -> bool {
    let is_ours = folder.file_name().is_some_and(|name| name.to_string_lossy().parse::<u64>().is_ok());
    let manifest = fs::read(folder.join(MANIFEST)).ok().filter(|_| is_ours);
    let Some(manifest) = manifest.and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok()) else {
        return false;
    };
    let is_same_run = manifest["run_id"].as_str() == facts.run_id.as_deref()
        && manifest["run_attempt"].as_u64() == facts.run_attempt.map(u64::from);
    let is_in_use =
        File::open(folder).is_ok_and(|handle| matches!(handle.try_lock(), Err(fs::TryLockError::WouldBlock)));
    !is_same_run && !is_in_use
}
