//! Any command that writes a report.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::process::OUTPUT;
use super::{Axis, Config, Invocation, Suite};

pub const REPORT_VARIABLE: &str = "FLAKEDESK_REPORT";
const PLACEHOLDER: &str = "{report}";
const REPORT: &str = "report.xml";
const START_MARK: &str = "started";

pub struct Shell {
    pub words: Vec<String>,
    /// The file or folder that it always writes to, if it cannot be told where.
    pub fixed_report: Option<PathBuf>,
}

impl Shell {
    fn writing_to(&self, report: &str, config: &Config) -> Invocation {
        let mut run = Invocation {
            variables: config.variables(),
            ..Invocation::of(self.words.iter().map(|word| word.replace(PLACEHOLDER, report)))
        };
        run.variables.push((REPORT_VARIABLE.to_owned(), report.to_owned()));
        run
    }
}

impl Suite for Shell {
    fn axes(&self) -> Vec<Axis> {
        Vec::new()
    }

    fn parts(&self) -> Vec<String> {
        vec![self.words.join(" ")]
    }

    fn invocation(&self, _: usize, config: &Config, scratch: &Path) -> Invocation {
        if self.fixed_report.is_some() {
            // File times are coarse, and the last run's report must be older than the mark.
            std::thread::sleep(std::time::Duration::from_millis(20));
            let _ = std::fs::write(scratch.join(START_MARK), "");
        }
        self.writing_to(&scratch.join(REPORT).display().to_string(), config)
    }

    fn reports(&self, _: usize, scratch: &Path) -> Vec<PathBuf> {
        let Some(fixed) = &self.fixed_report else {
            return vec![
                Some(scratch.join(REPORT)).filter(|report| report.exists()).unwrap_or_else(|| scratch.join(OUTPUT)),
            ];
        };
        let changed = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let files = WalkDir::new(fixed)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path);
        let start = changed(&scratch.join(START_MARK));
        files.filter(|file| changed(file) >= start).collect()
    }

    fn repro(&self, _: usize, config: &Config) -> String {
        self.writing_to(REPORT, config).line()
    }
}
