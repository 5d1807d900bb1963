//! Proves a fix: enough clean runs, under conditions that made the unfixed code fail.

mod diagnosed;
mod earlier;
mod hunted;
mod predecessors;
mod proof;

use std::sync::atomic::Ordering;

use anyhow::{Result, bail};

use self::predecessors::Predecessors;
use self::proof::runs_to_rule_out;
pub use self::proof::{Baseline, Basis, Proof};
use super::rerun::{Rerun, Subject};
use super::{Desk, HuntTarget, RerunOptions, SuiteSettings, Trial, TrialOutcome};
use crate::analysis::{Analysis, Scope};
use crate::hunt::{Checkout, usable_seed};
use crate::model::text::{count, shell_words};
use crate::model::{Plan, Rate, Selection, TestId, Timestamp, TriageAction, TriageState};

/// However rare a flake is, no more runs than these are started unasked.
const MOST_RUNS: usize = 100_000;

pub struct VerifyRequest<'a> {
    pub test: String,
    /// A suite to run in place of the command in `options`.
    pub suite: Option<SuiteSettings>,
    /// A commit without the fix, on which the conditions are to be established anew.
    pub before: Option<String>,
    /// Parts of the ids of tests that need no longer run before this one.
    pub without: Vec<String>,
    /// How many runs to make. By default, as many as the proof takes.
    pub runs: Option<usize>,
    /// The variables that the user wants set.
    pub variables: Vec<(String, String)>,
    /// How many of a hunt's runs may go at once.
    pub jobs: usize,
    pub seed: u64,
    /// Prepares a suite as a hunt would. It is told whether the race detector is wanted.
    pub hunt_target: &'a dyn Fn(&SuiteSettings, Selection, bool) -> Result<HuntTarget>,
    pub options: RerunOptions<'a>,
}

/// One verification under way.
struct Verification<'a> {
    desk: &'a Desk,
    analysis: &'a Analysis,
    subject: &'a Subject,
    request: &'a VerifyRequest<'a>,
}

impl Verification<'_> {
    fn planned_runs(&self, proof: &Proof) -> usize {
        self.request.runs.unwrap_or(proof.required_runs.min(MOST_RUNS))
    }

    /// Whether the user has said that this test need no longer run before the one that is verified.
    fn is_waived(&self, test_id: &str) -> bool {
        self.request.without.iter().any(|part| !part.is_empty() && test_id.contains(part))
    }

    /// Says why a run in which the test passed proves nothing, if there is a reason.
    fn doubt_about(&self, trial: &Trial, plan: &Plan) -> Option<String> {
        if !trial.is_whole {
            return Some(lost_runs(1));
        }
        let planned = plan.ids()?;
        let is_missing = |id: &String| planned.contains(&id.as_str()) && !trial.has_result(id) && !self.is_waived(id);
        let missing = self.subject.polluters().into_iter().find(is_missing)?;
        let flag = shell_words(&["--without", &missing]);
        Some(format!("{missing}, which made it fail, did not run. If that is the fix, pass {flag}."))
    }

    /// Takes the first conditions that are known to have made the test fail, or else finds some on an earlier commit.
    /// A hunt from before `since` does not count. `present` is the checkout's commit, unless it has changes.
    fn prove(&self, since: Option<Timestamp>, present: Option<&str>) -> Result<Proof> {
        if self.request.before.is_none() {
            if let Some(proof) = self.after_why()? {
                return Ok(proof);
            }
            if let Some(proof) = self.after_hunt(since)? {
                return Ok(proof);
            }
        }
        self.against_earlier_commit(present)
    }

    fn seed_of(&self, run: usize) -> u64 {
        usable_seed(self.request.seed.wrapping_add(run as u64)).into()
    }

    fn rate_in_ci(&self) -> Rate {
        let finding = self.subject.test.and_then(|test| self.analysis.finding(test));
        finding.and_then(|finding| finding.evidence.first()).map(|evidence| evidence.rate).unwrap_or_default()
    }

    /// Runs the present code, until it fails or has had its runs. `prepare` is called before each run.
    fn run_present_code(
        &self,
        proof: &mut Proof,
        rerun: &mut Rerun,
        mut predecessors: Predecessors,
        prepare: impl Fn(&mut Rerun, usize),
    ) -> Result<()> {
        let id = &self.subject.id;
        let runs = self.planned_runs(proof);
        while proof.now.total < runs && proof.now.hits == 0 && proof.doubts.is_empty() {
            (self.request.options.progress)(&format!("run {} of {runs}", proof.now.total + 1));
            prepare(rerun, proof.now.total);
            let Some(trial) = rerun.once()? else { break };
            predecessors.passed_after(trial.tests_before(id));
            match trial.outcome(id) {
                TrialOutcome::Passed => {
                    proof.now.record(false);
                    proof.doubts.extend(self.doubt_about(&trial, &rerun.conditions.plan));
                }
                TrialOutcome::Failed(signature) => {
                    proof.now.record(true);
                    proof.failure = Some(signature.title).filter(|title| !title.is_empty());
                }
                TrialOutcome::NotRun(reason) if proof.now.total == 0 => bail!("{id} did not run: {reason}"),
                TrialOutcome::NotRun(_) | TrialOutcome::TimedOut => proof.doubts.push(lost_runs(1)),
            }
        }
        if proof.is_verified() {
            proof.doubts.extend(predecessors.doubt(|id| self.is_waived(id)));
        }
        Ok(())
    }
}

fn lost_runs(runs: usize) -> String {
    format!("{} hung, crashed or left no result, which may be the same flake.", count(runs, "run"))
}

impl Desk {
    /// The result goes into the test's timeline, and a proof marks the test as fixed.
    pub fn verify(&self, request: &VerifyRequest) -> Result<Proof> {
        // The tests may leave files, so the checkout is looked at before they run.
        let commit = Checkout::here().commit;
        let analysis = self.analyse(self.history()?, Scope::everything());
        let mut subject = self.subject(&analysis.history, &request.test, &request.options)?;
        let failed_fix_at = subject.test.map(|test| self.time_of_failed_fix(&analysis, test)).transpose()?.flatten();
        subject.diagnosis.take_if(|diagnosis| Some(diagnosis.made_at) < failed_fix_at);

        let verification = Verification { desk: self, analysis: &analysis, subject: &subject, request };
        let mut proof = verification.prove(failed_fix_at, commit.as_deref())?;
        if commit.is_some() && proof.baseline.as_ref().is_some_and(|baseline| baseline.commit == commit) {
            proof.doubts.push("It failed on this very commit, and the checkout has no changes.".to_owned());
        }
        let is_cut_short = request.options.stop.load(Ordering::Relaxed) && proof.now.hits == 0 && !proof.is_verified();
        if is_cut_short {
            proof.doubts = vec!["It was interrupted.".to_owned()];
        } else if let Some(test) = subject.test {
            self.record_proof(&analysis, test, &mut proof, commit.as_deref())?;
        }
        Ok(proof)
    }

    /// When the test was marked as fixed, if it has come back since. The conditions found before then missed something.
    fn time_of_failed_fix(&self, analysis: &Analysis, test: TestId) -> Result<Option<Timestamp>> {
        let triage = self.triage(analysis)?;
        let steps = triage.of(test).filter(|record| record.state == TriageState::Returned).map(|record| &record.steps);
        let fix = steps.into_iter().flatten().rfind(|step| matches!(step.action, TriageAction::Fix(_)));
        Ok(fix.map(|step| step.made_at))
    }

    /// Writes the result into the history. A proof covers only the test that ran, and no other of its problem.
    fn record_proof(&self, analysis: &Analysis, test: TestId, proof: &mut Proof, commit: Option<&str>) -> Result<()> {
        let tests = std::slice::from_ref(&proof.test_id);
        if !proof.is_verified() {
            let mut actions = vec![self.draft_note(&proof.summary())?];
            if proof.now.hits > 0 && self.triage(analysis)?.state(test) == TriageState::Fixed {
                actions.insert(0, TriageAction::Open);
            }
            return self.record_triage(tests, &actions).map(drop);
        }
        let mut proven = self.draft_fix(&analysis.history, commit.unwrap_or_default())?;
        if let TriageAction::Fix(fix) = &mut proven {
            fix.proof = Some(proof.summary());
        }
        let triage = self.triage(analysis)?;
        let is_open = |&other: &TestId| other != test && triage.state(other) != TriageState::Fixed;
        let others = analysis.tests_of_problem(test).into_iter().filter(is_open);
        proof.others = others.map(|other| analysis.history[other].id.clone()).collect();
        self.record_triage(tests, &[proven])?;
        proof.is_marked = true;
        Ok(())
    }
}
