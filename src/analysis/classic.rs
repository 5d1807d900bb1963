//! The classic detectors, exactly as other tools define them, for comparison with `evidence`.

use foldhash::HashSet;
use serde::Serialize;

use super::Verdict;
use super::attendance::CleanRecord;
use super::rules::DetectorRules;
use super::scoped_runs::ScopedRuns;
use crate::model::{Execution, History, Period, Rate, Window, words};

words! {
    /// The built-in detectors.
    pub enum Detector {
        Evidence = "evidence",
        ShaHistory = "sha-history",
        PassRate = "pass-rate",
        Decay = "decay",
        Retry = "retry",
        FlipRate = "flip-rate",
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Scores {
    pub pass_rate: Option<f64>,
    pub decay: Option<f64>,
    pub retry: Option<f64>,
    pub flip_rate: Option<f64>,
}

impl Scores {
    pub fn by(self, detector: Detector) -> Option<f64> {
        match detector {
            Detector::Evidence | Detector::ShaHistory => None,
            Detector::PassRate => self.pass_rate,
            Detector::Decay => self.decay,
            Detector::Retry => self.retry,
            Detector::FlipRate => self.flip_rate,
        }
    }
}

/// What the classic detectors make of one test.
#[derive(Clone, Copy, Debug)]
pub struct Classic {
    pub scores: Scores,
    pub sha_history: Verdict,
    pub pass_rate_flags: bool,
    pub decay_flags: bool,
    pub retry_flags: bool,
    pub flip_rate_flags: bool,
}

impl Classic {
    /// The result for a test that did not fail in any of its `runs` runs.
    pub fn clean(runs: usize) -> Self {
        let zero_from = |fewest| (runs >= fewest).then_some(0.0);
        let scores =
            Scores { pass_rate: zero_from(1), decay: zero_from(2), retry: zero_from(1), flip_rate: zero_from(2) };
        Self {
            scores,
            sha_history: Verdict::Stable,
            pass_rate_flags: false,
            decay_flags: false,
            retry_flags: false,
            flip_rate_flags: false,
        }
    }

    /// Like [`Self::clean`], for a test that may have passed twice in one execution, which `pass-rate` counts as a
    /// re-run.
    pub fn of_clean_record(record: &CleanRecord, rules: &DetectorRules) -> Self {
        let executions = record.executions.iter().map(|(_, count)| count).sum();
        let mut classic = Self::clean(record.runs);
        (classic.scores.pass_rate, _) = pass_rate(record.passes, 0, executions, rules);
        classic
    }

    /// Returns `None` for `evidence`, which is no classic detector. Most classic detectors know only flaky and stable.
    pub fn verdict_by(&self, detector: Detector) -> Option<Verdict> {
        let flags = match detector {
            Detector::Evidence => return None,
            Detector::ShaHistory => return Some(self.sha_history),
            Detector::PassRate => self.pass_rate_flags,
            Detector::Decay => self.decay_flags,
            Detector::Retry => self.retry_flags,
            Detector::FlipRate => self.flip_rate_flags,
        };
        Some(if flags { Verdict::Flaky } else { Verdict::Stable })
    }

    /// `executions` may reach back beyond the window, because the window of `decay` is the test's own.
    pub fn judge(history: &History, scoped: &ScopedRuns, executions: &[Execution], rules: &DetectorRules) -> Self {
        let recent = scoped.recent(executions);
        let passed = recent.iter().map(|execution| execution.passes as usize).sum();
        let failed = recent.iter().map(|execution| execution.failures as usize).sum();
        let (pass_rate, pass_rate_flags) = pass_rate(passed, failed, recent.len(), rules);
        let retried: Rate = recent.iter().map(|execution| execution.failed() && execution.passed()).collect();
        let scores = Scores {
            pass_rate,
            decay: decay(history, scoped, executions, rules),
            retry: retried.value(),
            flip_rate: flips(history, recent).value(),
        };
        Self {
            scores,
            sha_history: sha_history(scoped, recent),
            pass_rate_flags,
            decay_flags: scores.decay.is_some_and(|score| score > 0.0 && score >= rules.decay_threshold),
            retry_flags: retried.total >= rules.retry_min_runs && retried.hits > 0,
            flip_rate_flags: scores.flip_rate.is_some_and(|score| score > 0.0 && score >= rules.flip_threshold),
        }
    }
}

fn sha_history(scoped: &ScopedRuns, executions: &[Execution]) -> Verdict {
    const FAILURES_OF_A_REGRESSION: usize = 3;
    let commit = |execution: &Execution| scoped.commit(execution.run);
    let failed_commits: HashSet<_> =
        executions.iter().filter(|execution| execution.failed()).filter_map(commit).collect();
    let passed_too = |execution: &Execution| {
        execution.passed()
            && (execution.failed() || commit(execution).is_some_and(|commit| failed_commits.contains(&commit)))
    };
    let failures = executions.iter().filter(|execution| execution.failed()).count();
    let trailing = executions.iter().rev().take_while(|execution| execution.failed()).count();
    match failures {
        0 => Verdict::Stable,
        _ if executions.iter().any(passed_too) => Verdict::Flaky,
        _ if failures == executions.len() => Verdict::Broken,
        FAILURES_OF_A_REGRESSION.. if failures == trailing => Verdict::Regression,
        _ => Verdict::Flaky,
    }
}

/// Returns the score of `pass-rate`, and whether it flags the test. `passed` and `failed` count attempts.
fn pass_rate(passed: usize, failed: usize, executions: usize, rules: &DetectorRules) -> (Option<f64>, bool) {
    let attempts = passed + failed;
    let reruns = attempts - executions;
    let share = |count: usize| count as f64 / attempts as f64;
    let penalty = if passed > 0 { rules.rerun_weight * share(reruns).min(1.0) } else { 0.0 };
    let passes_too_rarely = attempts >= rules.min_runs && share(passed) < rules.flaky_threshold;
    let flags = passes_too_rarely || (reruns > 0 && failed > 0);
    ((attempts > 0).then(|| (share(failed) + penalty).min(1.0)), flags)
}

/// The share of a test's executions that failed, where an execution counts for less the older it is.
fn decay(history: &History, scoped: &ScopedRuns, executions: &[Execution], rules: &DetectorRules) -> Option<f64> {
    let newest = history[executions.last()?.run].started_at;
    let window = match scoped.window {
        Window::Last(length) => length,
        Window::All => scoped.length(),
    };
    let half_life = rules.half_life.unwrap_or(Period((window.0 / 2).max(1)));
    let mut counted = 0;
    let mut failed = 0.0;
    let mut all = 0.0;
    for run in executions.chunk_by(|a, b| a.run == b.run) {
        let age = newest.zip(history[run[0].run].started_at).map_or(Period(0), |(newest, time)| newest - time);
        if age <= window {
            let weight = (-age.per(half_life)).exp2();
            for execution in run {
                counted += 1;
                all += weight;
                failed += if execution.failed() { weight } else { 0.0 };
            }
        }
    }
    (counted >= 2).then(|| failed / all)
}

/// How often the result changed from one execution to the next in the same variant.
fn flips(history: &History, executions: &[Execution]) -> Rate {
    let mut flips = Rate::default();
    let mut last_results = vec![None; history.variants.len()];
    for execution in executions {
        if let Some(had_failed) = last_results[execution.variant.index()].replace(execution.failed()) {
            flips.record(had_failed != execution.failed());
        }
    }
    flips
}
