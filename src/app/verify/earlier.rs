//! A proof under conditions that are first shown to make an earlier commit fail.
//!
//! Both sides run in one clone, so that nothing but the code differs between them.

use anyhow::{Result, ensure};

use super::predecessors::Predecessors;
use super::{Baseline, Basis, Proof, Verification, runs_to_rule_out};
use crate::app::rerun::Rerun;
use crate::app::{SuiteKind, TrialOutcome};
use crate::bisect::Workspace;
use crate::failure::Signature;
use crate::git::{require_commit, resolve_commit};
use crate::model::text::{count, short_commit};
use crate::model::{Conditions, Plan, Rate, Selection};

/// This many failures pin the rate well enough that the proof stays short.
const ENOUGH_FAILURES: usize = 5;

/// One way of running the test.
#[derive(Clone, Default)]
struct Approach {
    plan: Plan,
    is_stressed: bool,
    /// Each run gets another order.
    is_shuffled: bool,
}

/// How the earlier commit fared.
enum EarlierResult {
    Failed(Approach, Rate, Predecessors),
    /// The test did not fail, and this sentence says what happened instead.
    NotReproduced(String),
}

impl Verification<'_> {
    fn conditions(&self) -> Result<Conditions> {
        let Some(suite) = &self.request.suite else {
            return self.desk.plain_conditions(self.subject, &self.request.options);
        };
        let runner: &[&str] = match suite.runner {
            SuiteKind::Command => &[],
            SuiteKind::Go => &["go", "test"],
            SuiteKind::Pytest => &["pytest"],
        };
        let words = runner.iter().map(|word| word.to_string()).chain(suite.build_flags.clone());
        let command = words.chain(suite.command.clone()).collect();
        Ok(Conditions { command, report: suite.report.clone(), ..Conditions::default() })
    }

    /// Lists the ways of running the test, with the likeliest and cheapest first.
    fn approaches(&self, rerun: &Rerun) -> Vec<Approach> {
        let abilities = rerun.abilities();
        let of = |plan| Approach { plan, ..Approach::default() };
        let diagnosed = self.subject.reproduction().map(|found| &found.conditions);
        let diagnosed = diagnosed.filter(|conditions| crate::app::consent::is_harmless(&conditions.plan));
        let mut approaches = Vec::new();
        approaches.extend(abilities.can_select.then(|| of(self.subject.alone())));
        approaches.push(of(Plan::of(Selection::All)));
        approaches.extend(abilities.can_shuffle.then(|| Approach { is_shuffled: true, ..Approach::default() }));
        approaches.extend(
            diagnosed.map(|conditions| Approach { is_stressed: conditions.is_stressed, ..of(conditions.plan.clone()) }),
        );
        approaches
    }

    /// Sets up the run with this number. `variables` are those that every run needs.
    fn apply(&self, approach: &Approach, variables: &[(String, String)], rerun: &mut Rerun, run: usize) {
        let mut plan = approach.plan.clone();
        plan.variables.extend_from_slice(variables);
        if approach.is_shuffled {
            plan.shuffle = Some(self.seed_of(run));
        }
        rerun.conditions.plan = plan;
        rerun.conditions.is_stressed = approach.is_stressed;
    }

    /// Returns the commit that the user named, or that of the test's newest failure in CI, or else the one before the
    /// present code.
    fn earlier_commit(&self, present: Option<&str>) -> Result<Option<String>> {
        let root = &self.desk.settings.root;
        if let Some(name) = &self.request.before {
            return require_commit(root, name).map(Some);
        }
        let history = &self.analysis.history;
        let runs = self.subject.test.map(|test| self.analysis.executions(test)).unwrap_or_default();
        let mut failing =
            runs.iter().rev().filter(|run| run.failed()).filter_map(|run| history[run.run].commit_sha.as_ref());
        let in_ci = failing.find_map(|commit| resolve_commit(root, commit));
        Ok(in_ci.or_else(|| resolve_commit(root, if present.is_some() { "HEAD~" } else { "HEAD" })))
    }

    /// Whether it has failed in this way in CI or under `why`. With nothing to go by, every way counts.
    fn is_known_failure(&self, signature: &Signature) -> bool {
        let history = &self.analysis.history;
        let attempts = self.subject.test.into_iter().flat_map(|test| &history[test].attempts);
        let stored = attempts.filter_map(|attempt| Some(&history[attempt.failure?.signature]));
        let stored = stored.map(|known| (&known.key, &known.title));
        let diagnosed = self.subject.reproduction().map(|found| (&found.error_sig, &found.title));
        let mut known = stored.chain(diagnosed).peekable();
        known.peek().is_none() || known.any(|(key, title)| *key == signature.key || *title == signature.title)
    }

    /// Tries the approaches in turn, and keeps to the first that fails until its rate is known.
    fn reproduce(&self, rerun: &mut Rerun, variables: &[(String, String)], commit: &str) -> Result<EarlierResult> {
        let approaches = self.approaches(rerun);
        let most_runs = runs_to_rule_out(self.rate_in_ci()).min(super::MOST_RUNS) * approaches.len();
        let mut rates = vec![Rate::default(); approaches.len()];
        let mut chosen = None;
        let mut predecessors = Predecessors::default();
        let mut other_failure = String::new();
        let mut run = 0;
        // A first failure near the end still gets the runs that measure it.
        while run < most_runs * if chosen.is_some() { 2 } else { 1 } {
            let place = chosen.unwrap_or(run % approaches.len());
            let failures = count(rates[place].hits, "failure");
            (self.request.options.progress)(&format!("before the fix, on {commit}: run {}, {failures}", run + 1));
            self.apply(&approaches[place], variables, rerun, run);
            let Some(trial) = rerun.once()? else { break };
            match trial.outcome(&self.subject.id) {
                TrialOutcome::Failed(signature) if self.is_known_failure(&signature) => {
                    rates[place].record(true);
                    chosen = Some(place);
                    predecessors.failed_after(trial.tests_before(&self.subject.id));
                }
                TrialOutcome::Failed(signature) => other_failure = format!(", only with `{}`", signature.title),
                TrialOutcome::Passed => rates[place].record(false),
                TrialOutcome::NotRun(reason) if run == 0 => {
                    return Ok(EarlierResult::NotReproduced(format!("It does not run on {commit}: {reason}\n")));
                }
                TrialOutcome::NotRun(_) | TrialOutcome::TimedOut => {}
            }
            run += 1;
            if rates[place].hits >= ENOUGH_FAILURES {
                break;
            }
        }
        Ok(match chosen {
            Some(place) => EarlierResult::Failed(approaches[place].clone(), rates[place], predecessors),
            None => EarlierResult::NotReproduced(format!(
                "It did not fail as before in {} on {commit}{other_failure}.",
                count(run, "run")
            )),
        })
    }

    /// `present` is the checkout's commit, unless it has changes.
    pub(super) fn against_earlier_commit(&self, present: Option<&str>) -> Result<Proof> {
        let Self { desk, subject, request, .. } = *self;
        let options = &request.options;
        let mut conditions = self.conditions()?;
        conditions.plan.variables.clone_from(&request.variables);
        let earlier = self.earlier_commit(present)?;
        ensure!(
            request.before.is_none() || earlier.as_deref() != present,
            "--before names the present code; give a commit without the fix"
        );
        let Some(earlier) = earlier.filter(|earlier| Some(earlier.as_str()) != present) else {
            return self.without_baseline(&conditions, "There is no earlier commit to compare with.".to_owned());
        };

        let folder = desk.settings.root.join(&conditions.folder);
        let mut workspace = Workspace::open(&desk.settings.root, options.setup.clone())?;
        let mut rerun = Rerun::new(desk, Some(&mut workspace), subject, &conditions, options)?;
        let variables = rerun.conditions.plan.variables.clone();
        workspace.switch_to(&earlier)?;
        workspace.set_up(&folder, options.timeout, options.stop)?;
        let (approach, rate, predecessors) = match self.reproduce(&mut rerun, &variables, short_commit(&earlier))? {
            EarlierResult::Failed(approach, rate, predecessors) => (approach, rate, predecessors),
            EarlierResult::NotReproduced(reason) => {
                return self.without_baseline(&conditions, reason + &workspace.advice());
            }
        };

        workspace.switch_to_present()?;
        workspace.set_up(&folder, options.timeout, options.stop)?;
        let mut proof = Proof::new(subject, Baseline { basis: Basis::EarlierCommit, rate, commit: Some(earlier) });
        let prepare = |rerun: &mut Rerun, run| self.apply(&approach, &variables, rerun, run);
        self.run_present_code(&mut proof, &mut rerun, predecessors, prepare)?;
        if proof.now.hits > 0 {
            let mut in_checkout = Rerun::new(desk, None, subject, &conditions, options)?;
            self.apply(&approach, &request.variables, &mut in_checkout, proof.now.total - 1);
            proof.repro = Some(in_checkout.repro());
        }
        Ok(proof)
    }

    /// Nothing can be proven, but a failure of the present code would still settle the question.
    fn without_baseline(&self, conditions: &Conditions, reason: String) -> Result<Proof> {
        let required_runs = runs_to_rule_out(self.rate_in_ci());
        let mut proof = Proof { test_id: self.subject.id.clone(), required_runs, ..Proof::default() };
        let mut rerun = Rerun::new(self.desk, None, self.subject, conditions, &self.request.options)?;
        let approaches = self.approaches(&rerun);
        let prepare = |rerun: &mut Rerun, run: usize| {
            self.apply(&approaches[run % approaches.len()], &self.request.variables, rerun, run)
        };
        self.run_present_code(&mut proof, &mut rerun, Predecessors::default(), prepare)?;
        proof.repro = (proof.now.hits > 0).then(|| rerun.repro());
        proof.doubts.push("Its failure was never reproduced here.".to_owned());
        proof.doubts.push(reason);
        proof.doubts.push("Run `flakedesk why` on the code without the fix, or pass --before COMMIT.".to_owned());
        Ok(proof)
    }
}
