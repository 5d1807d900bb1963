//! Replays the gate as if it had trusted each detector on trial, and proposes quarantine entries from a trusted one.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Desk;
use super::gate::Subject;
use crate::analysis::{Analysis, Detector, Finding, Scope, Verdict, assess};
use crate::gate::{Decision, Extent, Gate, Hindsight, Payoff, Trusted};
use crate::model::{History, RunId, Step, Timestamp};
use crate::pilot::{Comparison, Stage, Trial, Trust};
use crate::quarantine::Quarantine;

const ALLOWLIST: &str = "today's allowlist";

/// What each detector would have bought over the same runs.
#[derive(Serialize)]
pub struct Payoffs {
    /// The start of the newest pilot, from which all are on equal terms. Without one, the whole window is replayed.
    pub since: Option<Timestamp>,
    pub runs: usize,
    pub red_runs: usize,
    /// How many runs a re-run turned green. The replay has no ruling on their first attempts.
    pub runs_green_on_rerun: usize,
    /// The detectors asked for, then `evidence`, then the allowlist.
    pub payoffs: Vec<Payoff>,
    /// For each tool, how many of its flags are dated after the newest run, and so excuse nothing.
    #[serde(skip)]
    pub late_flags: Vec<(String, usize)>,
}

/// A test that a promoted detector would have quarantined.
pub struct Proposal<'a> {
    pub finding: &'a Finding,
    pub detectors: Vec<&'a str>,
    pub red_runs: usize,
}

/// The detectors whose pilots are under way, and the tools that were imported without one.
pub fn on_trial(comparison: &Comparison) -> Vec<&Trial> {
    let is_untried_tool =
        |trial: &Trial| trial.standing.stage == Stage::NotStarted && !trial.card.detector_flags.is_built_in();
    comparison.trials.iter().filter(|trial| trial.standing.is_under_way() || is_untried_tool(trial)).collect()
}

impl Desk {
    /// Each detector is replayed alone, with no allowlist, so that none takes credit for another's excuses.
    pub fn payoffs(&self, shown: &Analysis, comparison: &Comparison, trials: &[&Trial]) -> Result<Payoffs> {
        let history = &shown.history;
        // The gate's evidence is never cut by a window.
        let whole = self.analyse(history.clone(), Scope::everything());
        let steps = trials.iter().flat_map(|trial| &trial.standing.steps);
        let starts = steps.filter(|step| step.step == Step::Start).map(|step| step.taken_at);
        let since = starts.max().filter(|&start| Some(start) <= history.newest());
        let is_replayed =
            |run: RunId| shown.scoped.in_window(run) && !history[run].experiment && history[run].started_at >= since;

        let default_branch = self.settings.default_branch.as_deref();
        let failures = assess(history, default_branch, is_replayed);
        let hindsight = Hindsight::new(&whole, &comparison.truth, &failures);
        let replay = |name: &str, trusted: Vec<Trusted>, quarantine: &Quarantine| -> Result<Payoff> {
            let min_flake_rate = self.settings.gate.min_flake_rate;
            let gate = Gate { history, quarantine, trusted, min_flake_rate, excuses_inherited: false };
            let rulings = gate.rule(failures.clone(), |failure| self.failure(history, failure))?;
            let mut decision = Decision { rulings, ..Decision::default() };
            self.require_whole_runs(&mut decision, history, default_branch, Subject::Replay, Extent::Whole)?;
            Ok(Payoff::new(name, &decision.rulings, &hindsight, &whole))
        };

        let allowlist = replay(ALLOWLIST, Vec::new(), &self.quarantine(&history.tests)?)?;
        let is_evidence = |trial: &&Trial| trial.card.name() == Detector::Evidence.word();
        let others = trials.iter().copied().filter(|trial| !is_evidence(trial));
        let recorded_steps = self.store.pilot_steps()?;
        let flags = self.store.flags()?;
        let mut payoffs = Vec::new();
        for trial in others.chain(comparison.trials.iter().find(is_evidence)) {
            let name = trial.card.name();
            let terms = self.governance(&recorded_steps).terms(name);
            let trust = Trust::new(name, terms, whole.ledger(), &whole.rules, &comparison.truth, &flags);
            let trusted = Trusted { name, flags: Box::new(move |failure| trust.vouches_for(failure, true)) };
            let payoff = replay(name, vec![trusted], &Quarantine::default())?;
            payoffs.push(payoff.compared_with(&allowlist));
        }
        payoffs.push(allowlist);

        let is_red = |run: &RunId| failures.binary_search_by_key(run, |failure| failure.execution.run).is_ok();
        let green_on_rerun = runs_with_rerun(history).into_iter().filter(|run| is_replayed(*run) && !is_red(run));
        Ok(Payoffs {
            since,
            runs: history.run_ids().filter(|&run| is_replayed(run)).count(),
            red_runs: failures.chunk_by(|a, b| a.execution.run == b.execution.run).count(),
            runs_green_on_rerun: green_on_rerun.count(),
            payoffs,
            late_flags: trials.iter().filter_map(|trial| late_flags(trial, &whole)).collect(),
        })
    }

    /// Proposes tests for quarantine, the costliest first. It writes nothing: a person accepts a proposal with
    /// `quarantine add`.
    pub fn proposals<'a>(
        &self,
        analysis: &'a Analysis,
        comparison: &'a Comparison,
        detector: Option<&str>,
    ) -> Result<Vec<Proposal<'a>>> {
        let is_trusted = |trial: &&Trial| trial.standing.stage == Stage::Promoted && !trial.standing.has_fired();
        let is_meant = |trial: &&Trial| detector.is_none_or(|name| name == trial.card.name());
        let trials: Vec<&Trial> = comparison.trials.iter().filter(is_trusted).filter(is_meant).collect();
        ensure!(
            !trials.is_empty(),
            "no detector is promoted{}, or its rollback trigger has fired; see `flakedesk pilot report`",
            detector.map(|name| format!(" under the name {name}")).unwrap_or_default()
        );
        let quarantine = self.quarantine(&analysis.history.tests)?;
        // An entry would hide a test that fails for real, and does nothing for one that no longer fails.
        let is_open = |finding: &&Finding| {
            matches!(finding.verdict, Verdict::Flaky | Verdict::Suspect)
                && quarantine.listing(finding.test).is_none()
                && comparison.truth.opinions(finding.test).is_none_or(|opinions| opinions.objected_at().is_none())
        };
        let propose = |finding: &'a Finding| {
            let flagging = trials.iter().filter(|trial| trial.card.detector_flags.flags_now(finding.test));
            let detectors: Vec<&str> = flagging.map(|&trial| trial.card.name()).collect();
            let executions = analysis.executions(finding.test);
            let red = executions.iter().filter(|execution| execution.red);
            let red_runs = BTreeSet::from_iter(red.map(|execution| execution.run)).len();
            (!detectors.is_empty() && red_runs > 0).then_some(Proposal { finding, detectors, red_runs })
        };
        Ok(analysis.findings.iter().filter(is_open).filter_map(propose).collect())
    }
}

fn runs_with_rerun(history: &History) -> BTreeSet<RunId> {
    history.batches.iter().filter(|batch| batch.run_attempt > 1).map(|batch| batch.run).collect()
}

/// The tool's name and how many of its flags are dated after the newest run, if any are.
fn late_flags(trial: &Trial, analysis: &Analysis) -> Option<(String, usize)> {
    let (oldest, newest) = analysis.scoped.span.filter(|_| !trial.card.detector_flags.is_built_in())?;
    let late = trial.card.detector_flags.first_flagged(analysis, oldest).iter().filter(|flag| flag.at > newest).count();
    (late > 0).then(|| (trial.card.name().to_owned(), late))
}
