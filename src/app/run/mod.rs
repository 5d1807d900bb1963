//! `run`: the tests, the reruns that they call for, the gate, and the history.

mod burn_in;
mod credentials;
mod error_log;
mod folder;
mod foreground;
mod reruns;
mod round;
mod test_main;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::burn_in::BurnIn;
use self::folder::ReportFolder;
use self::foreground::Foreground;
use self::round::Round;
use super::{Desk, Home, Ingested, Judged, Settings, Submission};
use crate::gate::{Extent, Problem};
use crate::ingest::{self, Placement, Progress, RunFacts, Source};
use crate::model::{Runner, Timestamp};
use crate::runner::{Plan, TestCommand};

/// What the user asked for.
pub struct TestRun {
    pub command: TestCommand,
    /// Where the command always writes its reports.
    pub fixed_report: Option<PathBuf>,
    pub placement: Placement,
    pub extent: Extent,
    pub burns_in: bool,
    pub stores: bool,
    /// Standard output is kept for a document, so the tests print to standard error.
    pub is_output_reserved: bool,
}

pub struct Ran {
    pub judged: Judged,
    pub run_id: String,
    /// Where its reports are.
    pub folder: PathBuf,
    pub burn_in: Option<BurnIn>,
    /// Whether the history took anything. An error must not keep the decision from being shown.
    pub is_stored: Result<bool>,
}

/// A run in progress.
struct OngoingRun<'a> {
    request: &'a TestRun,
    db: &'a Path,
    settings: &'a Settings,
    run_id: String,
    folder: ReportFolder,
    foreground: Foreground,
    tell: &'a dyn Fn(&str),
}

impl TestRun {
    /// `tell` is given each step that the user should see.
    pub fn perform(&self, db: &Path, settings: &Settings, tell: &dyn Fn(&str)) -> Result<Ran> {
        let facts = self.facts(db, settings)?;
        let mut run = OngoingRun {
            request: self,
            db,
            settings,
            folder: ReportFolder::create(&facts)?,
            run_id: facts.run_id.unwrap_or_default(),
            foreground: Foreground::new(self.is_output_reserved)?,
            tell,
        };
        let suite =
            run.execute(&Plan::default())?.context("the tests were interrupted, so nothing is stored or judged")?;
        match self.fixed_report.as_ref().filter(|_| suite.has_report_elsewhere()) {
            Some(fixed) => run.folder.keep_in_place(&suite.results.reports, fixed)?,
            None => run.folder.keep(&suite.results.reports, "")?,
        }
        // The run is stored last, so that it is no evidence for itself. It is stored even if it cannot be judged.
        let decided = run.decide(&suite);
        let is_stored = if self.stores && !suite.results.reports.is_empty() { run.store() } else { Ok(false) };
        let (judged, burn_in) = decided?;
        run.folder.close(judged.decision.problems.iter().filter_map(Problem::unseen_in_reports))?;
        Ok(Ran { judged, run_id: run.run_id, folder: run.folder.path, burn_in, is_stored })
    }

    /// Settles all that names the run, so that its reports are the same run wherever they are read.
    fn facts(&self, db: &Path, settings: &Settings) -> Result<RunFacts> {
        let needs_attempt = self.placement.ci.as_ref().is_some_and(|ci| ci.uncounted.is_some());
        let Placement { flags, ci, .. } = match needs_attempt {
            true => Desk::open(db, settings.clone())?.with_attempt(&self.placement)?,
            false => self.placement.clone(),
        };
        let now = Timestamp::now();
        let local = RunFacts { run_id: Some(format!("local-{}", now.0)), started_at: Some(now), ..RunFacts::default() };
        Ok(flags.or(&ci.map(|ci| ci.facts).unwrap_or_default()).or(&local))
    }
}

impl OngoingRun<'_> {
    fn say(&self, text: impl AsRef<str>) {
        (self.tell)(text.as_ref());
    }

    fn open_history(&self) -> Result<Desk> {
        Desk::open(self.db, self.settings.clone())
    }

    /// Judges the run, makes the reruns and the burn-in that it calls for, and judges it again with their results.
    fn decide(&mut self, suite: &Round) -> Result<(Judged, Option<BurnIn>)> {
        let (reports, ingested) = self.read_folder()?;
        ingested.remarks.advice.iter().for_each(|advice| self.say(format!("Hint: {advice}.")));
        if ingested.remarks.reports == 0 && self.request.command.runner().is_none() {
            self.say("The command left no report. Have it write to $FLAKEDESK_REPORT, or pass --report PATH.");
        }
        let mut judged = self.judge(suite, &reports, &ingested)?;
        let mut problems = if judged.decision.blocks() { Vec::new() } else { self.check_test_mains(suite, &judged)? };
        let mut has_more_reports = self.rerun_failures(&judged)?;

        let mut burn_in = None;
        if self.request.burns_in && (judged.decision.blocks() || !problems.is_empty()) {
            self.say("No burn-in, because the run is blocked already.");
        } else if self.request.burns_in {
            let (done, broken) = self.burn_in(&reports, suite.time)?;
            has_more_reports |= done.rounds > 0;
            problems.extend(broken);
            burn_in = Some(done);
        }
        if has_more_reports {
            let (reports, ingested) = self.read_folder()?;
            judged = self.judge(suite, &reports, &ingested)?;
        }
        problems.extend(burn_in.iter().flat_map(|done| done.failures_outside(&judged)));
        if self.foreground.is_interrupted() {
            problems.push(Problem::BrokenRun("it was interrupted".to_owned()));
        }
        judged.decision.problems.extend(problems);
        if suite.code != 0 && !judged.decision.blocks() {
            judged.decision.problems.extend(self.look_behind_excuses(suite));
        }
        Ok((judged, burn_in))
    }

    /// Excused failures explain the exit code, but something else may have failed with the same one.
    fn look_behind_excuses(&self, suite: &Round) -> Vec<Problem> {
        let command = &self.request.command;
        if command.runner().is_none() {
            self.say(
                "This command is no known runner, so any step of it that follows the tests \
                 may have failed unseen, or not run.",
            );
        }
        command.failed_checks(suite.scratch.path()).into_iter().map(Problem::BrokenRun).collect()
    }

    fn ingest_into(&self, desk: &Desk) -> Result<Ingested> {
        // The folder says which run it is. CI is asked only for the name of the job.
        let placement = Placement { ci: self.request.placement.ci.clone(), ..Placement::default() };
        desk.ingest(&[Source::Path(self.folder.path.clone())], &placement, &Progress::default())
    }

    fn read_folder(&self) -> Result<(Desk, Ingested)> {
        let reports = Desk::in_memory(Home::Scratch, self.settings.clone())?;
        let mut ingested = self.ingest_into(&reports)?;
        // The manifest calls the run unfinished until it has been judged, which is what is happening now.
        ingested.remarks.broken_runs.clear();
        Ok((reports, ingested))
    }

    fn judge(&self, suite: &Round, reports: &Desk, ingested: &Ingested) -> Result<Judged> {
        // Maven is told to go on after a failed test, so its 0 vouches for nothing.
        let is_meaningless_zero = suite.code == 0 && self.request.command.runner() == Some(Runner::Maven);
        let troubles = suite.troubles();
        let runner_exit = (!is_meaningless_zero && troubles.is_empty()).then_some(i64::from(suite.code));
        let submission = Submission { reports, ingested, runner_exit, extent: self.request.extent };
        let mut judged = self.desk_to_judge(reports, ingested)?.gate(&submission)?;
        let decision = &mut judged.decision;
        decision.problems.extend(troubles.into_iter().map(Problem::BrokenRun));
        // The runner has shown that all its tests ran, so no earlier run is needed to show that.
        if suite.results.collected.is_some() {
            decision.comparisons.retain(|comparison| comparison.compared_with.is_some());
        }
        Ok(judged)
    }

    /// A run with no red test is judged without the history, which may be large and has nothing to add.
    fn desk_to_judge(&self, reports: &Desk, ingested: &Ingested) -> Result<Desk> {
        if ingested.failed_attempts > 0 {
            let history = reports.store.history()?;
            if history.test_ids().flat_map(|test| history.executions(test)).any(|execution| execution.red) {
                return self.open_history();
            }
        }
        // These settings would only raise warnings about what an empty history lacks.
        let mut settings = Settings { default_branch: None, ..self.settings.clone() };
        settings.gate.trust.clear();
        Desk::in_memory(Home::Scratch, settings)
    }

    fn store(&self) -> Result<bool> {
        let stored = self.ingest_into(&Desk::create(self.db, self.settings.clone())?)?;
        let refusal = stored.remarks.faults.iter().find(|fault| matches!(fault.problem, ingest::Problem::Refused(_)));
        refusal.map_or(Ok(stored.attempts > 0), |fault| Err(anyhow::anyhow!("{}", fault.problem)))
    }
}
