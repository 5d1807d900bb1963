//! What excuses each failure.

use foldhash::HashMap;

use crate::analysis::{Assessed, Line};
use crate::failure::Failure;
use crate::model::{Attempt, FailureRef, History, Rerun, Status, words};
use crate::quarantine::{Entry, Quarantine};

#[derive(Clone, Debug, PartialEq)]
pub enum Excuse {
    Quarantine(Box<Entry>),
    Detector(String),
    /// The default branch already fails in this way, and the settings let other branches off.
    Inherited,
    /// The test's failure only repeats those of its subtests, which are all excused.
    Subtests,
}

/// Why nothing can excuse a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The test process died or never started, so other tests did not get to run.
    Crash,
    /// The test's worker died, and nothing shows that every other test ran.
    LostWorker,
    /// The run lacks tests that its comparable runs had.
    MissingTests,
}

words! {
    /// What came of running a test again, apart from its suite.
    pub enum RerunOutcome {
        PassedAlone = "passed-alone",
        FailedAlone = "failed-alone",
        FailedBurnIn = "failed-burn-in",
    }
}

/// The gate's answer for one test that ended red in one variant.
pub struct Ruling {
    pub failure: Assessed,
    /// A failure with no excuse blocks the build.
    pub excuse: Option<Excuse>,
    pub obstacle: Option<Obstacle>,
    pub rerun: Option<RerunOutcome>,
    /// The worker that ran it died. Whether that cut the run short is for [`super::WholeRunCheck`] to say.
    pub lost_its_worker: bool,
    /// The test failed together with a subtest, and has no failure text of its own.
    pub is_echo: bool,
    /// The `evidence` detector would excuse the failure, if it were trusted.
    pub could_be_excused: bool,
}

impl Ruling {
    pub fn blocks(&self) -> bool {
        self.excuse.is_none()
    }

    pub(super) fn withhold_excuse(&mut self, obstacle: Obstacle) {
        self.excuse = None;
        self.could_be_excused = false;
        self.obstacle.get_or_insert(obstacle);
    }
}

/// A detector that the settings trust, and whose rollback trigger has not fired.
pub struct Trusted<'a> {
    pub name: &'a str,
    /// Says whether the detector vouches for a failure as a flake.
    pub flags: Box<dyn Fn(&Assessed) -> bool + 'a>,
}

pub struct Gate<'a> {
    pub history: &'a History,
    pub quarantine: &'a Quarantine,
    pub trusted: Vec<Trusted<'a>>,
    pub min_flake_rate: f64,
    pub excuses_inherited: bool,
}

impl Gate<'_> {
    /// Rules on `failures`, which are ordered by run and variant.
    /// `text_of` reads a failure's text, and is asked only where it matters.
    pub fn rule<E>(
        &self,
        failures: Vec<Assessed>,
        text_of: impl Fn(FailureRef) -> Result<Option<Failure>, E>,
    ) -> Result<Vec<Ruling>, E> {
        let rule = |failure| self.rule_on(failure, &text_of);
        let mut rulings: Vec<Ruling> = failures.into_iter().map(rule).collect::<Result<_, E>>()?;
        let job = |ruling: &Ruling| ruling.failure.execution.job();
        for rulings in rulings.chunk_by_mut(|a, b| job(a) == job(b)) {
            self.excuse_parents(rulings);
        }
        Ok(rulings)
    }

    fn rule_on<E>(
        &self,
        failure: Assessed,
        text_of: impl Fn(FailureRef) -> Result<Option<Failure>, E>,
    ) -> Result<Ruling, E> {
        let entry = self.covering_entry(&failure, &text_of)?;
        let rerun = self.rerun_outcome(&failure);
        // A burn-in proves its own flakes, and must not get them excused by that.
        let has_failed_burn_in = rerun == Some(RerunOutcome::FailedBurnIn);
        let excuse = match entry {
            Some(entry) => Some(Excuse::Quarantine(Box::new(entry.clone()))),
            None if has_failed_burn_in => None,
            None => self.excuse_without_entry(&failure),
        };
        let could_be_excused = self.is_flake(&failure) && failure.facts.is_flagged && !has_failed_burn_in;

        let is_text_needed = excuse.is_some() || could_be_excused || failure.subtest.is_some();
        let attempts = self.history.attempts_before_rerun(failure.test, &failure.execution);
        let last = attempts.rev().find_map(|attempt| attempt.failure).filter(|_| is_text_needed);
        let text = last.map(text_of).transpose()?.flatten();

        let is_whole_package = self.history[failure.test].is_go_package();
        let is_crash = is_whole_package || text.as_ref().is_some_and(Failure::is_crash);
        let is_echo = failure.subtest.is_some() && text.as_ref().is_none_or(Failure::is_bare);
        let lost_its_worker = text.as_ref().is_some_and(Failure::is_lost_worker);
        let mut ruling = Ruling { failure, excuse, obstacle: None, rerun, lost_its_worker, is_echo, could_be_excused };
        if is_crash {
            ruling.withhold_excuse(Obstacle::Crash);
        }
        Ok(ruling)
    }

    fn rerun_outcome(&self, failure: &Assessed) -> Option<RerunOutcome> {
        let reruns = |kind| self.history.reruns_in(failure.test, &failure.execution, kind);
        if reruns(Rerun::BurnIn).any(Attempt::failed) {
            Some(RerunOutcome::FailedBurnIn)
        } else if reruns(Rerun::Alone).any(|attempt| attempt.status == Status::Pass) {
            Some(RerunOutcome::PassedAlone)
        } else {
            reruns(Rerun::Alone).next().map(|_| RerunOutcome::FailedAlone)
        }
    }

    /// Finds an entry of the allowlist that covers the failure. If the entry has a `matching` text, every failed attempt
    /// has to match it, or a flake on the last try would hide a fault on the first.
    fn covering_entry<E>(
        &self,
        failure: &Assessed,
        text_of: impl Fn(FailureRef) -> Result<Option<Failure>, E>,
    ) -> Result<Option<&Entry>, E> {
        let entries = || self.quarantine.entries(failure.test);
        let mut texts = Vec::new();
        if entries().any(|entry| entry.matching.is_some()) {
            let attempts = self.history.attempts_in(failure.test, &failure.execution);
            for attempt in attempts.iter().filter(|attempt| attempt.failed()) {
                texts.push(attempt.failure.map(&text_of).transpose()?.flatten());
            }
        }
        Ok(entries().find(|entry| texts.iter().all(|text| entry.covers(text.as_ref()))))
    }

    fn excuse_without_entry(&self, failure: &Assessed) -> Option<Excuse> {
        let flagging = self.trusted.iter().find(|detector| self.is_flake(failure) && (detector.flags)(failure));
        if let Some(detector) = flagging {
            return Some(Excuse::Detector(detector.name.to_owned()));
        }
        // The default branch itself stays red until someone mends it. With no text, this may be another failure.
        let facts = &failure.facts;
        let is_inherited = facts.inherited_from.is_some() && facts.line == Line::Feature && facts.has_text;
        (self.excuses_inherited && is_inherited).then_some(Excuse::Inherited)
    }

    fn is_flake(&self, failure: &Assessed) -> bool {
        let flake_rate = failure.facts.flakes.value().unwrap_or(0.0);
        failure.facts.is_known_flake() && flake_rate >= self.min_flake_rate
    }

    /// Excuses each Go test of one job that failed only because of subtests, if those are all excused.
    fn excuse_parents(&self, job: &mut [Ruling]) {
        let mut has_blocking_subtest: HashMap<&str, bool> = HashMap::default();
        // Rulings are sorted by id, so going backwards reaches each subtest before its parents.
        for ruling in job.iter_mut().rev() {
            let test = &self.history[ruling.failure.test];
            let are_subtests_excused = has_blocking_subtest.get(test.id.as_str()) == Some(&false);
            if ruling.blocks() && ruling.obstacle.is_none() && ruling.is_echo && are_subtests_excused {
                ruling.excuse = Some(Excuse::Subtests);
            }
            for parent in test.go_parents() {
                *has_blocking_subtest.entry(parent).or_default() |= ruling.blocks();
            }
        }
    }
}
