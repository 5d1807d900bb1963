//! Works out one test's finding from its executions.

use std::cmp::Reverse;

use super::classic::Classic;
use super::cost::Pricing;
use super::problems::Symptom;
use super::ranking::was_skipped;
use super::scoped_runs::by_variant;
use super::{Account, Analysis, Cost, Evidence, Experiment, Finding, Reason, Verdict};
use crate::model::{Batch, Execution, RunId, TestId, VariantId};

impl Analysis {
    /// Returns `None` if the test has not run in the window, and was neither skipped nor hunted.
    pub(super) fn examine(&self, test: TestId, pricing: &Pricing) -> Option<Finding> {
        let history = &*self.history;
        let scoped = &self.scoped;
        let Past { executions, first_run, account, seen_verdict } = self.past_of(test);
        let recent = scoped.recent(&executions);
        let hunts = if scoped.has_experiments() { self.hunts(test) } else { Vec::new() };
        if recent.is_empty() && hunts.is_empty() && !was_skipped(history, scoped, test) {
            return None;
        }
        let mut runs_by_variant = vec![0; history.variants.len()];
        for execution in recent {
            runs_by_variant[execution.variant.index()] += 1;
        }
        let mut evidence = Vec::new();
        let mut cost = Cost::default();
        let mut incident_runs = Vec::new();
        let mut reliefs = Vec::new();
        let mut symptom = Symptom::None;
        if let Some(account) = &account {
            evidence =
                Evidence::read(self.ledger(), account, scoped.start(), |variant| runs_by_variant[variant.index()]);
            evidence.sort_by_key(urgency);
            symptom = Symptom::read(account, scoped, &evidence);
            let executions_by_variant = by_variant(recent);
            for of_variant in &evidence {
                let in_variant = executions_by_variant.iter().find(|list| list[0].variant == of_variant.variant);
                let (weekly, relief) = pricing.weekly(test, account, in_variant.map_or(&[], |list| list), of_variant);
                cost = cost + weekly;
                reliefs.push(relief);
            }
            incident_runs = account.incident_runs(scoped.start());
        } else {
            let variants = runs_by_variant.into_iter().enumerate().filter(|&(_, runs)| runs > 0);
            evidence.extend(variants.map(|(variant, runs)| Evidence::clean(VariantId::new(variant), runs)));
        }
        if let Some(position) = Experiment::most_telling(history, &hunts) {
            hunts[position].add_to(history, &hunts[..position], &mut evidence);
        }
        let by_run = || recent.chunk_by(|a, b| a.run == b.run);
        let runs = by_run().count();
        let classic = if history[test].attempts.is_empty() && recent.iter().all(|execution| execution.passes == 1) {
            Classic::clean(runs)
        } else {
            self.judge_classically(test, &executions, first_run)
        };
        Some(Finding {
            test,
            verdict: evidence.first().map_or(Verdict::Stable, |evidence| evidence.verdict),
            evidence: evidence.into(),
            runs,
            failed_runs: by_run().filter(|run| run.iter().any(Execution::failed)).count(),
            cost,
            relief: reliefs.first().copied().flatten(),
            classic,
            symptom,
            incident_runs,
            seen_verdict,
        })
    }

    fn past_of(&self, test: TestId) -> Past {
        let history = &*self.history;
        let start = self.scoped.start();
        let is_evidence = |batch: &Batch| self.scoped.shows(batch) && !batch.is_replayed;
        let mut attempts = history.attempts_during(test, start..RunId::END).iter();
        if !attempts.any(|attempt| attempt.failed() && is_evidence(&history[attempt.batch])) {
            return Past { executions: self.executions(test), first_run: start, account: None, seen_verdict: None };
        }
        let ledger = self.ledger();
        let first_unseen = self.first_unseen.unwrap_or(RunId::END);
        let (account, past) = ledger.resume(test, start, |account, first_run| {
            let executions = self.scoped.executions_from(history, test, first_run);
            let seen_count = executions.partition_point(|execution| execution.run < first_unseen);
            let (seen, unseen) = executions.split_at(seen_count);
            ledger.advance(account, test, seen, |_, _| {});
            let seen_verdict = unseen.iter().any(Execution::failed).then(|| self.verdict_of(account, start));
            ledger.advance(account, test, unseen, |_, _| {});
            Past { executions, first_run, account: None, seen_verdict }
        });
        Past { account: Some(account), ..past }
    }

    /// `executions` are those from `first_run` on. The window of `decay` is the test's own, and may begin earlier.
    fn judge_classically(&self, test: TestId, executions: &[Execution], first_run: RunId) -> Classic {
        let history = &*self.history;
        let scoped = &self.scoped;
        let judge = |executions| Classic::judge(history, scoped, executions, &self.rules.detectors);
        let needed_from = executions.last().map_or(RunId::new(0), |last| scoped.start_of_own_window(history, last.run));
        if needed_from >= first_run {
            return judge(executions);
        }
        judge(&scoped.executions_from(history, test, needed_from))
    }
}

/// As much of one test's past as its finding needs.
struct Past {
    /// The test's executions from `first_run` on, which include all that are in the window.
    executions: Vec<Execution>,
    first_run: RunId,
    /// Only a test that failed in the window needs an account.
    account: Option<Account>,
    seen_verdict: Option<Verdict>,
}

/// Orders a test's variants, the most urgent first.
fn urgency(evidence: &Evidence) -> impl Ord + use<> {
    (evidence.verdict, Reverse(evidence.rate.hits), matches!(evidence.reasons[..], [Reason::Clean { .. }]))
}
