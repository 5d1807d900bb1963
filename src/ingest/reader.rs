//! Reads one file, and sorts what it holds into reports, manifests, faults and the rest.

use std::io::Read;
use std::sync::Arc;

use super::fault::{Fault, Problem};
use super::formats;
use super::placement::Parsed;
use super::placement::manifest::{self, Manifests};
use super::placement::names::stem;
use super::progress::Progress;
use super::recorder::{Notes, Recorder};
use super::source::{File, Location};
use super::unpack::{Visitor, unpack};

/// What reading found, besides attempts.
#[derive(Debug, Default)]
pub struct Remarks {
    /// How many files were read as reports, whether or not they held any test.
    pub reports: usize,
    /// How many files in folders and archives were not reports.
    pub passed_over: usize,
    /// How to get a report that shows more.
    pub advice: Vec<&'static str>,
    /// Failures that belong to no test.
    pub run_errors: Vec<String>,
    /// What manifests say of runs that broke in a way that their reports do not show.
    pub broken_runs: Vec<String>,
    pub faults: Vec<Fault>,
    /// Files that were passed over, though they may be reports that were never finished.
    pub doubtful: Vec<String>,
}

impl Remarks {
    pub fn absorb(&mut self, other: Self) {
        self.reports += other.reports;
        self.passed_over += other.passed_over;
        self.faults.extend(other.faults);
        self.doubtful.extend(other.doubtful);
        self.run_errors.extend(other.run_errors);
        self.broken_runs.extend(other.broken_runs);
        self.advice.extend(other.advice);
        self.advice.sort_unstable();
        self.advice.dedup();
    }
}

/// The content of one file, which may be an archive of many.
#[derive(Default)]
pub struct Content {
    pub parsed: Vec<Parsed>,
    pub manifests: Manifests,
    pub remarks: Remarks,
}

pub fn read(file: &File, recorder: &mut Recorder, progress: &Progress) -> Content {
    let mut reader = Reader { recorder, content: Content::default() };
    unpack(file, progress, &mut reader);
    reader.content
}

struct Reader<'r, 'c> {
    recorder: &'r mut Recorder<'c>,
    content: Content,
}

impl Visitor for Reader<'_, '_> {
    fn file(&mut self, location: &Location, source: &mut dyn Read) {
        if location.is_manifest() {
            let manifest = manifest::read(source).map_err(|problem| self.damaged(location, problem)).ok();
            let clauses = manifest.iter().flat_map(|manifest| &manifest.broken_because);
            self.content
                .remarks
                .broken_runs
                .extend(clauses.map(|clause| format!("{} says that {clause}", location.shown)));
            self.content.manifests.0.insert(location.folders().to_vec(), manifest.map(|manifest| manifest.facts));
            return;
        }
        let outcome = formats::read(source, self.recorder);
        let (reports, Notes { advice, run_errors, .. }) = self.recorder.end_file();
        let was_named = location.below_source == 0;
        let could_be_report = could_be_report(location.name());
        let is_blank_json = matches!(outcome, Err(Problem::Empty))
            && [".json", ".jsonl"].iter().any(|end| location.name().ends_with(end));
        if is_blank_json && !was_named && !could_be_report {
            self.content.remarks.doubtful.push(location.shown.clone());
        }
        match outcome {
            Ok(()) => {
                let run_errors = run_errors.iter().map(|error| format!("{}: {error}", location.shown)).collect();
                self.content.remarks.absorb(Remarks { reports: 1, advice, run_errors, ..Remarks::default() });
                self.content.parsed.push((Arc::new(location.clone()), reports));
            }
            Err(Problem::NotAReport | Problem::Unsupported(_)) if !was_named => {
                let advice = if let Err(Problem::Unsupported(hint)) = outcome { vec![hint] } else { Vec::new() };
                self.content.remarks.absorb(Remarks { passed_over: 1, advice, ..Remarks::default() });
            }
            Err(Problem::Empty | Problem::Unrecognisable(_)) if !was_named && !could_be_report => {
                self.content.remarks.passed_over += 1
            }
            Err(problem) => self.damaged(location, problem),
        }
    }

    fn damaged(&mut self, location: &Location, problem: Problem) {
        self.content.remarks.faults.push(location.fault(problem));
    }
}

/// Whether a file that is too damaged to show its format was meant to be a report.
fn could_be_report(name: &str) -> bool {
    let extension = &name[stem(name).len()..];
    let says_so =
        ["test", "result", "report", "junit", "attempt"].iter().any(|word| name.to_lowercase().contains(word));
    !name.starts_with('.')
        && (extension.starts_with(".xml")
            || extension.starts_with(".trx")
            || says_so && !matches!(extension, "" | ".out"))
}
