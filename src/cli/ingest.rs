//! `ingest`, and inspecting reports without a history.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::output::note;
use super::{Exit, Session};
use crate::app::merge::{self, Merged};
use crate::app::{self, Desk, Home, Ingested, Inspection};
use crate::ingest::{CiRun, Layout, Origin, Placement, Progress, RunFacts, Source, commit, stated};
use crate::model::Timestamp;
use crate::model::text::{count, grouped};

/// Work that ends sooner than this shows no progress bar.
const BLINK: Duration = Duration::from_millis(400);
const REDRAW_INTERVAL: Duration = Duration::from_millis(50);
const NAMES_LISTED: usize = 12;

#[derive(Args, Default)]
#[command(next_help_heading = "The reports' run (otherwise from run.json, the CI environment or the paths)")]
pub struct RunFlags {
    /// The run's id
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
    /// 1 for the first attempt, 2 for a re-run, and so on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub run_attempt: Option<u32>,
    /// The commit that was tested
    #[arg(long, value_name = "SHA")]
    pub commit: Option<String>,
    /// The branch that was tested
    #[arg(long)]
    pub branch: Option<String>,
    /// When the run started; UTC unless it says otherwise
    #[arg(long, value_name = "TIME")]
    pub started_at: Option<Timestamp>,
    /// The system, browser or language version, as in a job matrix
    #[arg(long)]
    pub variant: Option<String>,
    /// Anything else to compare failure rates by; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = dimension)]
    pub dim: Vec<(String, String)>,
    /// How the paths are laid out: {run} {attempt} {variant} {commit} {branch} {shard} and *
    #[arg(long, value_name = "PATTERN")]
    pub layout: Option<Layout>,
}

fn dimension(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').and_then(|(key, value)| crate::ingest::dimension(key, value)).ok_or("write it as KEY=VALUE")
}

impl RunFlags {
    pub(super) fn placement(self) -> Placement {
        let text = |flag: Option<String>| stated(&flag?);
        let flags = RunFacts {
            run_id: text(self.run),
            run_attempt: self.run_attempt,
            commit_sha: self.commit.as_deref().and_then(commit),
            branch: text(self.branch),
            started_at: self.started_at,
            variant: text(self.variant),
            dimensions: self.dim.into_iter().collect(),
            ..RunFacts::default()
        };
        Placement { flags, layout: self.layout, ci: CiRun::detect(app::variable) }
    }
}

pub(super) fn sources(paths: Vec<PathBuf>) -> Result<Vec<Source>> {
    Ok(paths.into_iter().map(Source::from_argument).collect::<Result<_, _>>()?)
}

/// Ingests under a progress bar, and says what was inferred and what went wrong.
pub(super) fn read(desk: &Desk, sources: &[Source], placement: &Placement) -> Result<Ingested> {
    let progress = Progress::default();
    let style = ProgressStyle::with_template("Reading {wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let (finished, waiting) = mpsc::channel();
    let done = std::thread::scope(|scope| {
        scope.spawn(|| show_progress(&progress, style, waiting));
        let done = desk.ingest(sources, placement, &progress);
        drop(finished);
        done
    })?;
    explain(&done, placement);
    Ok(done)
}

fn exit_after(done: &Ingested) -> Result<Exit> {
    let remarks = &done.remarks;
    if remarks.reports == 0 && remarks.faults.is_empty() {
        bail!("found no test report; have the test runner write JUnit XML, and point at that file or its folder");
    }
    Ok(if remarks.faults.is_empty() { Exit::Done } else { Exit::Trouble })
}

/// Draws a progress bar until the other end of `waiting` is dropped.
fn show_progress(progress: &Progress, style: ProgressStyle, waiting: mpsc::Receiver<()>) {
    let busy_for = |pause| waiting.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Timeout);

    if busy_for(BLINK) {
        let bar = ProgressBar::new(progress.total()).with_style(style);
        while busy_for(REDRAW_INTERVAL) {
            bar.set_length(progress.total());
            bar.set_position(progress.done());
        }
        bar.finish_and_clear();
    }
}

fn explain(done: &Ingested, placement: &Placement) {
    for (origin, runs) in
        done.origins.iter().filter(|(origin, _)| matches!(origin, Origin::Names | Origin::Environment))
    {
        let source =
            placement.ci.as_ref().filter(|_| *origin == Origin::Environment).map_or(origin.word(), |ci| ci.system);
        let named = match &done.runs[..] {
            [only] => format!(": {}", only.run_id),
            [first, .., last] if done.origins.len() == 1 => {
                format!(": {} to {}", first.run_id, last.run_id)
            }
            _ => String::new(),
        };
        note(format_args!("Inferred {} from {source}{named}.", count(*runs, "run")));
    }
    let list = |names: &std::collections::BTreeSet<String>| {
        names.iter().take(NAMES_LISTED).cloned().collect::<Vec<_>>().join(", ")
    };
    if !done.inferred_variants.is_empty() {
        note(format_args!(
            "Inferred variants from names: {}. --layout or --variant overrides this.",
            list(&done.inferred_variants)
        ));
    }
    if !done.unnamed_jobs.is_empty() {
        let names = list(&done.unnamed_jobs);
        note(format_args!(
            "The run already held other results for these tests, so they are kept apart as {names}. Pass --variant for a matrix job, or --run-attempt for a re-run."
        ));
    }
    let no_commit = done.runs.iter().filter(|run| run.commit_sha.is_none()).count();
    if no_commit > 1 {
        note(format_args!(
            "{} have no commit, so they cannot prove a flake between them. --commit or run.json supplies it.",
            count(no_commit, "run")
        ));
    }
    if done.remarks.passed_over > 0 {
        note(format_args!("Passed over {} with no test results.", count(done.remarks.passed_over, "file")));
    }
    done.remarks.advice.iter().for_each(|advice| note(format_args!("Hint: {advice}.")));
    done.remarks.run_errors.iter().for_each(|error| note(format_args!("Failed outside any test, in {error}")));
    done.remarks.faults.iter().for_each(|fault| note(format_args!("error: {fault}")));
}

/// Counts what was merged, as in `3 runs, 1 label`. It returns `None` if nothing was.
fn merged_kinds(merged: &Merged) -> Option<String> {
    let kinds = [
        (merged.runs, "run"),
        (merged.removed_runs, "removed run"),
        (merged.labels, "label"),
        (merged.flags, "flag"),
        (merged.pilot_steps, "pilot step"),
        (merged.triage_steps, "triage step"),
        (merged.diagnoses, "diagnosed cause"),
        (merged.aliases, "alias change"),
        (merged.events, "event"),
    ];
    let counts =
        Vec::from_iter(kinds.into_iter().filter(|&(number, _)| number > 0).map(|(number, noun)| count(number, noun)));
    (!counts.is_empty()).then(|| counts.join(", "))
}

/// The histories among the sources of an ingest, each by its path.
#[derive(Default)]
struct Histories {
    merged: Vec<(String, Merged)>,
    refused: Vec<(String, merge::Flaw)>,
}

/// Merges each history. One that cannot be merged is named, and does not hold back the others.
fn merge_histories(desk: &Desk, sources: &[Source]) -> Result<Histories> {
    let mut histories = Histories::default();
    for source in sources {
        let path = match source {
            Source::Path(path) => path.display().to_string(),
            Source::Memory { name, .. } => name.clone(),
        };
        match desk.ingest_history(source) {
            Ok(merged) => histories.merged.push((path, merged)),
            Err(error) => {
                let flaw = merge::flaw(&error).ok_or(error)?;
                note(format_args!("error: {path}: nothing was merged, because {flaw}"));
                histories.refused.push((path, flaw));
            }
        }
    }
    Ok(histories)
}

impl Session {
    pub(super) fn ingest(&mut self, paths: Vec<PathBuf>, flags: RunFlags) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let sources = sources(paths)?;
        let desk = Desk::create(&self.db, self.settings.clone())?;
        let (histories, reports): (Vec<_>, Vec<_>) = sources.into_iter().partition(merge::is_history);
        let has_reports = !reports.is_empty();
        let histories = merge_histories(&desk, &histories)?;
        let mut done = Ingested::default();
        let mut exit = Exit::Done;
        if has_reports {
            done = read(&desk, &reports, &flags.placement())?;
            exit = exit_after(&done)?;
        }
        if !histories.refused.is_empty() {
            exit = Exit::Trouble;
        }
        if as_json {
            let faults = done.remarks.faults.iter().map(|fault| (json!(fault.path), fault.problem.to_string()));
            let refused = histories.refused.iter().map(|(path, flaw)| (json!(path), flaw.to_string()));
            let damaged = faults.chain(refused).map(|(path, cause)| json!({ "path": path, "cause": cause }));
            let merged = histories.merged.iter().map(|(path, merged)| json!({ "path": path, "added": merged }));
            self.out.json(json!({
                "reports": done.remarks.reports,
                "runs": done.runs,
                "attempts": done.attempts,
                "failed_attempts": done.failed_attempts,
                "already_stored": done.known_attempts,
                "passed_over": done.remarks.passed_over,
                "damaged": damaged.collect::<Vec<_>>(),
                "merged": merged.collect::<Vec<_>>(),
            }))?;
            return Ok(exit);
        }
        for (path, merged) in &histories.merged {
            let kinds = merged_kinds(merged).unwrap_or_else(|| "nothing new".to_owned());
            self.out.line(format_args!("Merged {kinds} from {path}."))?;
        }
        if !has_reports {
            return Ok(exit);
        }
        let known = if done.known_attempts > 0 {
            format!(" {} had been stored before.", count(done.known_attempts, "attempt"))
        } else {
            String::new()
        };
        let attempts = count(done.attempts, "attempt");
        let runs = count(done.runs.len(), "run");
        let db = self.db.display();
        match done.attempts {
            0 => self.out.line(format_args!("Stored nothing new.{known}"))?,
            _ => self.out.line(format_args!(
                "Stored {attempts} ({} failed) of {runs} in {db}.{known}",
                grouped(done.failed_attempts)
            ))?,
        }
        Ok(exit)
    }

    pub(super) fn inspect(&mut self, paths: Vec<PathBuf>, flags: RunFlags) -> Result<Exit> {
        if let Some(missing) = paths.iter().find(|path| !path.exists() && path.as_os_str() != "-") {
            let advice = super::args::similar_command(&missing.to_string_lossy())
                .map_or("`flakedesk --help` lists the commands".to_owned(), |name| format!("did you mean `{name}`?"));
            bail!("`{}` is neither a file nor a command; {advice}", missing.display());
        }
        let sources = sources(paths)?;
        let placement = flags.placement();
        let home =
            Home::Memory { sources: sources.clone(), placement: Box::new(placement.clone()), file: self.db.clone() };
        let desk = Desk::in_memory(home, self.settings.clone())?;
        let done = read(&desk, &sources, &placement)?;
        let exit = exit_after(&done)?;
        if done.remarks.reports > 0 {
            let faults = &done.remarks.faults;
            let notice = faults
                .first()
                .map(|first| format!("{} could not be read, such as {first}", count(faults.len(), "file")));
            if done.runs.len() == 1 && !self.wants_json()? {
                self.inspect_run(Inspection::new(desk, done), notice)?;
                return Ok(exit);
            }
            let alone = || "Judged without the history; `flakedesk gate PATH` judges a run by it".to_owned();
            let notice = notice.or_else(|| self.db.exists().then(alone));
            self.workbench(desk, notice)?;
        }
        Ok(exit)
    }
}
