//! Carries out the search's runs, or takes them from the journal.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::InquiryProgress;
use super::journal::Journal;
use super::leads::separable_from;
use crate::app::{Lab, Trial, TrialOutcome, find_test};
use crate::model::{Plan, Selection, Suspect};
use crate::runner::Order;
use crate::why::{Bench, Observation, Outcome, Pause, Setup, Step};

pub struct LiveBench<'a> {
    lab: &'a Lab,
    journal: &'a mut Journal,
    deadline: Option<Instant>,
    stop: &'a AtomicBool,
    progress: &'a dyn Fn(&InquiryProgress),
    test_id: String,
}

fn only(test_id: &str) -> Setup {
    Setup { plan: Plan::of(Selection::Only(vec![test_id.to_owned()])), is_stressed: false }
}

impl<'a> LiveBench<'a> {
    pub fn new(
        lab: &'a Lab,
        journal: &'a mut Journal,
        deadline: Option<Instant>,
        stop: &'a AtomicBool,
        progress: &'a dyn Fn(&InquiryProgress),
    ) -> Self {
        Self { lab, journal, deadline, stop, progress, test_id: String::new() }
    }

    /// Returns the test's whole id. If the history lacks the test, that takes a run, which the search then uses as its
    /// own.
    pub fn identify(&mut self, name: &str, is_known: bool) -> Result<String> {
        match self.journal.test_id() {
            Some(test_id) => self.test_id = test_id.to_owned(),
            None if is_known => self.test_id = name.to_owned(),
            None => self.learn_id_from_a_run(name)?,
        }
        self.journal.set_test_id(&self.test_id);
        Ok(self.test_id.clone())
    }

    fn learn_id_from_a_run(&mut self, name: &str) -> Result<()> {
        let runner = self.lab.command.runner();
        if runner.is_some_and(|runner| runner.can_select(name)) {
            let trial = self.trial(&Step::Trying(Suspect::Alone), &only(name))?;
            if let Some(test) = trial.find(name) {
                self.test_id = trial.history[test].id.clone();
                return self.record(&only(&self.test_id), &trial);
            }
        }
        let trial = self.trial(&Step::Trying(Suspect::Suite), &Setup::whole_suite())?;
        let tests = &trial.history.tests;
        let is_mentioned = tests.iter().any(|test| test.id.contains(name));
        let test = match (find_test(tests, name), trial.outcome(name)) {
            (Err(_), TrialOutcome::NotRun(reason)) if !is_mentioned => bail!("`{name}` did not run; {reason}"),
            (Err(_), TrialOutcome::TimedOut) => bail!("`{name}` had no result in time; raise --timeout"),
            (found, _) => found?,
        };
        self.test_id = trial.history[test].id.clone();
        self.record(&Setup::whole_suite(), &trial)
    }

    fn record(&mut self, setup: &Setup, trial: &Trial) -> Result<()> {
        let observation = self.observe(setup, trial)?;
        self.journal.add(setup, observation);
        Ok(())
    }

    fn trial(&self, step: &Step, setup: &Setup) -> Result<Trial> {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            bail!(Pause::OutOfTime);
        }
        (self.progress)(&InquiryProgress { run: self.journal.runs() + 1, step });
        Ok(self.lab.run(&setup.plan, setup.is_stressed, self.stop)?.ok_or(Pause::Interrupted)?)
    }

    fn observe(&self, setup: &Setup, trial: &Trial) -> Result<Observation> {
        let test_id = &self.test_id;
        let outcome = match trial.outcome(test_id) {
            TrialOutcome::Passed => Outcome::Passed,
            TrialOutcome::Failed(signature) => Outcome::Failed { error_sig: signature.key, title: signature.title },
            // Where the very first run has no result, the others would be in vain too.
            TrialOutcome::NotRun(reason) if self.journal.runs() == 0 => bail!("{test_id} did not run; {reason}"),
            TrialOutcome::TimedOut if self.journal.runs() == 0 => {
                bail!("{test_id} had no result in time; raise --timeout")
            }
            TrialOutcome::NotRun(_) | TrialOutcome::TimedOut => Outcome::NoResult,
        };
        let mut observation = Observation { outcome, before: Vec::new(), peers: Vec::new(), seed: None };
        let Some(test) = trial.find(test_id).filter(|_| !setup.plan.selects()) else { return Ok(observation) };

        let reported_id = &trial.history[test].id;
        let abilities = self.lab.command.abilities();
        let own_lane = trial.lanes.iter().find(|(_, ids)| ids.contains(reported_id));
        if let Some((lane, ids)) = own_lane {
            observation.before =
                separable_from(ids.iter().take_while(|id| *id != reported_id), reported_id, abilities.order);
            observation.peers = separable_from(ids.iter(), reported_id, abilities.order);
            observation.seed = lane.seed.as_ref().and_then(|seed| seed.parse().ok());
        }
        // Workers get other tests in each run, and of an unknown runner's processes nothing is known.
        if abilities.order == Order::Given || !abilities.can_select {
            let all =
                trial.lanes.iter().flat_map(|(_, ids)| ids).chain(trial.history.tests.iter().map(|test| &test.id));
            observation.peers = separable_from(all, reported_id, abilities.order);
        }
        Ok(observation)
    }
}

impl Bench for LiveBench<'_> {
    fn run(&mut self, step: &Step, setup: &Setup) -> Result<Observation> {
        if let Some(observation) = self.journal.take(setup) {
            return Ok(observation);
        }
        let trial = self.trial(step, setup)?;
        self.record(setup, &trial)?;
        self.journal.take(setup).context("a run was lost")
    }
}
