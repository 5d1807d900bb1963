//! A test's executions, with what is needed to compare like with like.

use foldhash::HashMap;

use crate::analysis::account::Explanation;
use crate::analysis::{Analysis, Finding, Line, Timeline, Verdict};
use crate::model::{Attempt, Rate, RunId, Status, Timestamp, VariantId};

/// Only this many of the newest executions are looked at.
const MOST_TRIALS: usize = 20_000;
/// Rates drift, so a trial is compared only with those in the same stretch, which has this many runs.
const STRETCH: usize = 60;
/// Two circumstances that have this share of their failures in common are about the same failures.
const MOST_FAILURES: f64 = 0.75;

#[derive(Clone)]
pub struct Trial {
    pub run: RunId,
    pub variant: VariantId,
    pub line: Line,
    pub started_at: Option<Timestamp>,
    /// The first attempt that failed, or else the very first.
    pub attempt: Attempt,
    /// Whether this is a failure of another kind than the verdict is about, such as unfinished work on a branch.
    pub is_other_fault: bool,
    /// Whether the trial before this one in its variant failed too.
    pub follows_failure: bool,
    pub stretch: usize,
    /// One bit for each circumstance found so far, set if this trial has it.
    pub found: u32,
}

impl Trial {
    pub fn failed(&self) -> bool {
        self.attempt.failed()
    }

    pub fn job(&self) -> (RunId, VariantId) {
        (self.run, self.variant)
    }
}

#[derive(Clone)]
pub struct Trials {
    /// The trials, ordered by run and variant. Incidents and replays are left out.
    pub all: Vec<Trial>,
    /// Whether the verdict is that the test fails every time. Then one failure after another is just what is to be
    /// explained.
    pub fails_always: bool,
}

impl Trials {
    pub fn new(analysis: &Analysis, finding: &Finding, timeline: &Timeline) -> Self {
        let history = &*analysis.history;
        let explanations = explanations(analysis, finding);
        let fails_always = finding.verdict.fails_always();
        let is_broken = |variant| {
            finding.evidence.iter().any(|evidence| evidence.variant == variant && evidence.verdict == Verdict::Broken)
        };
        let mut has_just_failed = vec![false; history.variants.len()];
        let mut all = Vec::new();
        for (execution, attempts) in &timeline.executions[timeline.executions.len().saturating_sub(MOST_TRIALS)..] {
            let mut ran =
                attempts.iter().filter(|tried| tried.status != Status::Skip && !history[tried.batch].is_replayed);
            let Some(&attempt) = ran.clone().find(|tried| tried.failed()).or(ran.next()) else { continue };
            let is_other_fault = match explanations.get(&execution.job()) {
                _ if !attempt.failed() => false,
                // A Go test that fails only through a subtest has no explanation of its own.
                None | Some(Explanation::Incident) => continue,
                Some(&explanation) if fails_always => {
                    explanation != Explanation::Regression && !is_broken(execution.variant)
                }
                Some(explanation) => !explanation.may_be_flake(),
            };
            let runs_since = timeline.runs.len() - timeline.runs.partition_point(|&run| run <= execution.run);
            all.push(Trial {
                run: execution.run,
                variant: execution.variant,
                line: analysis.scoped.line(execution.run),
                started_at: history[execution.run].started_at,
                attempt,
                is_other_fault,
                follows_failure: std::mem::replace(&mut has_just_failed[execution.variant.index()], attempt.failed()),
                stretch: runs_since / STRETCH,
                found: 0,
            });
        }
        Self { all, fails_always }
    }

    /// The passes, and the failures that the verdict is about, each with its position.
    pub fn relevant(&self) -> impl Iterator<Item = (usize, &Trial)> + Clone {
        self.all.iter().enumerate().filter(|(_, trial)| !trial.is_other_fault)
    }

    pub fn rate(&self, positions: &[usize]) -> Rate {
        positions.iter().map(|&position| self.all[position].failed()).collect()
    }

    /// Whether [most](MOST_FAILURES) of the failures among `others` are also among `positions`.
    pub fn share_most_failures(&self, positions: &[usize], others: &[usize]) -> bool {
        let failures = others.iter().filter(|&&position| self.all[position].failed());
        let shared = failures.clone().filter(|position| positions.binary_search(position).is_ok());
        shared.count() as f64 >= MOST_FAILURES * failures.count() as f64
    }

    /// Parts the trials at `positions` from the rest, so that from now on each side is compared only within itself.
    pub fn part_by(&mut self, positions: &[usize]) {
        for (position, trial) in self.all.iter_mut().enumerate() {
            trial.found = trial.found << 1 | u32::from(positions.binary_search(&position).is_ok());
        }
    }
}

fn explanations(analysis: &Analysis, finding: &Finding) -> HashMap<(RunId, VariantId), Explanation> {
    let account = analysis.ledger().account_of_window(finding.test);
    let failures =
        account.variants().flat_map(|(variant, _)| account.explained_failures(variant, analysis.scoped.start()));
    failures.map(|(_, failure, explanation)| ((failure.run, failure.variant), explanation)).collect()
}
