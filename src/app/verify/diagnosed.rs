//! A proof under the conditions that `why` found.

use anyhow::Result;

use super::predecessors::Predecessors;
use super::{Baseline, Basis, Proof, Verification};
use crate::app::rerun::{Rerun, is_same_command};
use crate::model::{Culprit, Plan};

/// The same plan with another seed, where a seed is what made the test fail.
fn reseeded(plan: &Plan, cause: &Culprit, seed: u64) -> Option<Plan> {
    let mut plan = plan.clone();
    match cause {
        Culprit::Chance => *plan.shuffle.as_mut()? = seed,
        Culprit::Variable { name, .. } if name == Culprit::HASH_SEED => {
            plan.variables.iter_mut().rfind(|(planned, _)| planned == name)?.1 = seed.to_string();
        }
        _ => return None,
    }
    Some(plan)
}

impl Verification<'_> {
    /// Returns `None` with no diagnosis, or where the user asks for other conditions than those in which the test
    /// failed.
    pub(super) fn after_why(&self) -> Result<Option<Proof>> {
        let Self { desk, subject, request, .. } = *self;
        let options = &request.options;
        let Some((diagnosis, found)) = subject.diagnosis.as_ref().zip(subject.reproduction()) else { return Ok(None) };
        let is_same = options.command.is_empty() || is_same_command(&found.conditions.command, &options.command);
        if !is_same || request.suite.is_some() || !request.variables.is_empty() {
            return Ok(None);
        }
        // Without its polluter the plan would run the test alone, which never failed and so proves nothing.
        if subject.polluters().iter().any(|id| self.is_waived(id)) {
            return Ok(None);
        }
        let Some(conditions) = desk.diagnosed_conditions(subject, options)? else { return Ok(None) };
        let baseline = Baseline { basis: Basis::Why, rate: found.rate, commit: diagnosis.commit.clone() };
        let mut proof = Proof::new(subject, baseline);
        let mut rerun = Rerun::new(desk, None, subject, &conditions, options)?;
        // A change may only move the failure to other seeds, so as many runs again try those.
        let with_other_seed = |run| reseeded(&conditions.plan, &diagnosis.findings.cause, self.seed_of(run));
        let with_own_seed = proof.required_runs;
        if with_other_seed(0).is_some() {
            proof.required_runs *= 2;
        }
        let prepare = |rerun: &mut Rerun, run| {
            if let Some(plan) = with_other_seed(run).filter(|_| run >= with_own_seed) {
                rerun.conditions.plan = plan;
            }
        };
        self.run_present_code(&mut proof, &mut rerun, Predecessors::default(), prepare)?;
        proof.repro = (proof.now.hits > 0).then(|| rerun.repro());
        Ok(Some(proof))
    }
}
