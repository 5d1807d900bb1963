//! Tries one suspect after another, each against the test by itself, until one holds up.

use anyhow::Result;
use indexmap::IndexMap;

use super::contrast::Bar;
use super::notebook::{Goal, Notebook};
use super::{Bench, Case, Conclusion, Observation, Pause, Setup, Step};
use crate::model::{Culprit, Suspect};

/// Every suspect is tried in each round, so a cause that works 60% of the time is missed in 1 search of 100.
const ROUNDS: usize = 5;
/// A test that has not passed once after this many rounds is taken to fail always.
const ROUNDS_WITH_NO_PASS: usize = 2;
/// The test runs by itself this often in each round but the first, because such runs are the cheapest.
const RUNS_ALONE: usize = 8;
/// A test that fails by itself gets this many more runs, to tell one that always fails from one that often does.
const RUNS_TO_PASS: usize = 3;
/// The test runs by itself up to this often before the search gives up waiting for a rare result.
const MOST_RUNS_ALONE: usize = 60;
/// Failures of the test by itself, up to this rate, may be strays beside some greater cause.
const STRAY_RATE: f64 = 0.1;
/// A setup that is expected to fail gets this many runs to do so.
const TRIES_OF_A_LEAD: usize = 3;
/// For a test that fails by itself too, a suspect has to bring about this many failures to be looked at closely.
const FAILURES_TO_KEEP: usize = 2;
/// For the same kind of test, a suspect is dropped once it has had this many runs with no failure.
const MISSES_TO_DROP: usize = 4;

/// Returns early with the verdict, if the step gave one.
macro_rules! conclude_on {
    ($step:expr) => {
        if let Some(verdict) = $step? {
            return Ok(Some(verdict));
        }
    };
}

// These come after the macro, because a module can use only the macros that are defined before it.
mod chance;
mod conclusion;
mod environment;
mod order;

/// A cause that has held up.
struct Verdict {
    cause: Culprit,
    failing: Setup,
    /// The same setup with the cause taken away.
    opposite: Option<Setup>,
}

struct Search<'a> {
    notebook: Notebook<'a>,
    case: &'a Case,
    /// What each setup was tried for.
    tried: IndexMap<Setup, Suspect>,
    /// Some suspect made a difference, though it could not be pinned down.
    has_unexplained_effect: bool,
}

pub fn search(case: &Case, bench: &mut dyn Bench) -> Result<Conclusion> {
    let notebook = Notebook::new(case, bench);
    let mut search = Search { notebook, case, tried: IndexMap::new(), has_unexplained_effect: false };
    let ending = match search.run() {
        Ok(verdict) => Ok(verdict),
        Err(error) => Err(error.downcast::<Pause>()?),
    };
    Ok(search.conclusion(ending))
}

impl Search<'_> {
    fn run(&mut self) -> Result<Option<Verdict>> {
        conclude_on!(self.confirm_the_blamed());
        for round in 0..ROUNDS {
            self.run_alone(if round == 0 { 1 } else { RUNS_ALONE })?;
            if !self.is_unsteady() {
                conclude_on!(self.try_suspects(round));
            }
            if self.is_unsteady() {
                return self.explain_unsteadiness();
            }
            let has_passed = self.notebook.tallies.values().any(|tally| tally.passed > 0);
            if !has_passed && round + 1 >= ROUNDS_WITH_NO_PASS {
                let alone = self.notebook.alone();
                let has_failed = self.notebook.has_met(&alone, Goal::Failure);
                return Ok(has_failed.then_some(Verdict { cause: Culprit::Always, failing: alone, opposite: None }));
            }
        }
        if self.notebook.signature.is_some() {
            self.seek(Suspect::Alone, &self.notebook.alone(), self.goal(), MOST_RUNS_ALONE)?;
        }
        if self.is_unsteady() { self.explain_unsteadiness() } else { Ok(None) }
    }

    /// What needs explaining: the failure, or the pass if the test has only ever failed by itself.
    fn goal(&self) -> Goal {
        let alone = self.notebook.tally(&self.notebook.alone());
        if alone.failed > 0 && alone.passed == 0 { Goal::Pass } else { Goal::Failure }
    }

    /// Whether the test has both passed and failed by itself.
    fn is_unsteady(&self) -> bool {
        let alone = self.notebook.tally(&self.notebook.alone());
        alone.failed > 0 && alone.passed > 0
    }

    /// Whether the test fails by itself too often for those failures to be strays beside some greater cause.
    fn often_fails_alone(&self) -> bool {
        let rate = self.notebook.tally(&self.notebook.alone()).rate(Goal::Failure);
        self.is_unsteady() && rate.low().is_some_and(|low| low > STRAY_RATE)
    }

    /// Does what [`Notebook::seek`] does, and notes which suspect the setup stands for.
    fn seek(&mut self, suspect: Suspect, setup: &Setup, goal: Goal, tries: usize) -> Result<Option<Observation>> {
        self.tried.entry(setup.clone()).or_insert(suspect.clone());
        self.notebook.seek(&Step::Trying(suspect), setup, goal, tries)
    }

    fn run_alone(&mut self, runs: usize) -> Result<()> {
        let alone = self.notebook.alone();
        let goal = self.goal();
        self.seek(Suspect::Alone, &alone, goal, runs)?;
        if self.goal() != goal {
            self.seek(Suspect::Alone, &alone, Goal::Pass, RUNS_TO_PASS)?;
        }
        Ok(())
    }

    fn try_suspects(&mut self, round: usize) -> Result<Option<Verdict>> {
        if self.case.abilities.can_select {
            conclude_on!(self.try_replay(round));
            conclude_on!(self.try_suite());
        }
        for knob in &self.case.knobs {
            conclude_on!(self.try_knob(knob));
        }
        if self.case.abilities.can_select && !self.often_fails_alone() {
            conclude_on!(self.try_other_orders(round));
        }
        conclude_on!(self.try_stress());
        self.try_running_side_by_side()
    }

    /// Looks for a run in which the setup does what the test by itself does not. If the test is unsteady, one run is no
    /// sign, so the setup also has to fail clearly more often.
    fn screen(&mut self, suspect: Suspect, setup: &Setup, tries: usize) -> Result<Option<Observation>> {
        if !self.is_unsteady() {
            return self.seek(suspect, setup, self.goal(), tries);
        }
        let mut failure = None;
        for _ in 0..FAILURES_TO_KEEP {
            let tally = self.notebook.tally(setup);
            let misses = tally.runs - tally.failed;
            let tries_left = MISSES_TO_DROP.saturating_sub(misses).max(1);
            failure = self.seek(suspect.clone(), setup, Goal::Failure, tries_left)?;
            if failure.is_none() {
                return Ok(None);
            }
        }
        let is_worse = self.notebook.contrast(setup, &self.notebook.alone(), Goal::Failure, Bar::STRICT)?;
        self.has_unexplained_effect |= is_worse;
        Ok(failure.filter(|_| is_worse))
    }
}
