//! The suspects around the test: variables, busy processors, and tests that run at the same time.

use anyhow::Result;

use super::{Search, TRIES_OF_A_LEAD, Verdict};
use crate::model::{Culprit, Plan, Suspect};
use crate::why::contrast::Bar;
use crate::why::notebook::Goal;
use crate::why::{Knob, Setup, Step};

const TRIES_UNDER_STRESS: usize = 2;

impl Search<'_> {
    /// Whether this one change to the test by itself makes the difference.
    fn holds_up(&mut self, suspect: Suspect, changed: &Setup, tries: usize) -> Result<bool> {
        let goal = self.goal();
        let alone = self.notebook.alone();
        Ok(self.screen(suspect, changed, tries)?.is_some()
            && self.notebook.contrast(changed, &alone, goal, Bar::STRICT)?)
    }

    pub(super) fn try_knob(&mut self, Knob { name, values, ambient }: &Knob) -> Result<Option<Verdict>> {
        for value in values {
            let goal = self.goal();
            let changed = self.notebook.alone_with(name, value);
            if self.holds_up(Suspect::Variable(name.clone()), &changed, 1)? {
                let (value, failing, opposite) = match goal {
                    Goal::Failure => (value, changed, self.notebook.alone()),
                    Goal::Pass if ambient.is_empty() => (ambient, self.notebook.alone(), changed),
                    Goal::Pass => (ambient, self.with_own_value(name, ambient)?, changed),
                };
                let cause = Culprit::Variable { name: name.clone(), value: value.clone() };
                return Ok(Some(Verdict { cause, failing, opposite: Some(opposite) }));
            }
        }
        Ok(None)
    }

    /// Spells out this machine's own value of a variable, so that the repro fails on other machines too.
    fn with_own_value(&mut self, name: &str, ambient: &str) -> Result<Setup> {
        let with_own_value = self.notebook.alone_with(name, ambient);
        for _ in 0..TRIES_OF_A_LEAD {
            self.notebook.run(&Step::CheckingTheOpposite, &with_own_value)?;
        }
        Ok(if self.notebook.has_met(&with_own_value, Goal::Failure) { with_own_value } else { self.notebook.alone() })
    }

    pub(super) fn try_stress(&mut self) -> Result<Option<Verdict>> {
        let stressed = Setup { is_stressed: true, ..self.notebook.alone() };
        let may_try = self.case.may_stress && self.goal() == Goal::Failure;
        let is_load = may_try && self.holds_up(Suspect::Stress, &stressed, TRIES_UNDER_STRESS)?;
        Ok(is_load.then(|| Verdict { cause: Culprit::Load, failing: stressed, opposite: Some(self.notebook.alone()) }))
    }

    /// Tries whether a suite fails only while its tests run at the same time.
    ///
    /// Workers change the order too. So the order in which it failed must also pass, with no other worker beside it.
    pub(super) fn try_running_side_by_side(&mut self) -> Result<Option<Verdict>> {
        let suite = Setup::whole_suite();
        let may_try = self.case.abilities.can_select && self.goal() == Goal::Failure;
        let may_be_chance = self.is_unsteady() && !self.has_unexplained_effect;
        if !may_try || may_be_chance || !self.notebook.has_met(&suite, Goal::Failure) {
            return Ok(None);
        }
        let Some(seen) = self.seek(Suspect::Suite, &suite, Goal::Failure, TRIES_OF_A_LEAD)? else { return Ok(None) };
        let replay = self.notebook.after(&self.order_of(seen));
        let serial = Setup { plan: Plan { is_serial: true, ..Plan::default() }, is_stressed: false };
        for opposite in [&self.notebook.alone(), &replay, &serial] {
            if !self.notebook.contrast(&suite, opposite, Goal::Failure, Bar::STRICT)? {
                return Ok(None);
            }
        }
        Ok(Some(Verdict { cause: Culprit::Load, failing: suite, opposite: Some(serial) }))
    }
}
