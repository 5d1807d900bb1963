//! What is concluded about one test, and how the tests are ranked.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::attendance::{Attendance, CleanRecord};
use super::classic::Classic;
use super::cost::Pricing;
use super::problems::Symptom;
use super::scoped_runs::by_variant;
use super::{Account, Analysis, Cost, Detector, Evidence, Experiment, Reason, Relief, Scores, Verdict};
use crate::model::{Batch, Execution, RunId, TestId, VariantId};

/// Everything that is concluded about one test.
#[derive(Clone, Debug)]
pub struct Finding {
    pub test: TestId,
    /// The verdict of its most urgent variant.
    pub verdict: Verdict,
    /// The evidence in each variant, the most urgent first. There is none if the test was skipped throughout. Clean
    /// tests that ran together share one list.
    pub evidence: Arc<[Evidence]>,
    pub runs: usize,
    /// Runs with at least one failed attempt.
    pub failed_runs: usize,
    pub cost: Cost,
    /// Its flake rate has clearly fallen in the variant that decides the verdict, so it is priced at the new one.
    pub relief: Option<Relief>,
    classic: Classic,
    pub(super) symptom: Symptom,
    /// The runs in which it failed as part of an incident.
    pub(super) incident_runs: Vec<RunId>,
    /// Its verdict before the expected news, if it has failed since.
    pub(super) seen_verdict: Option<Verdict>,
}

impl Finding {
    /// Whether there is anything to rank it by. All other findings tie, and come last.
    pub(super) fn stands_out(&self) -> bool {
        self.verdict.needs_attention() || self.failed_runs > 0
    }

    pub fn scores(&self) -> Scores {
        self.classic.scores
    }

    pub fn is_flagged_by(&self, detector: Detector) -> bool {
        self.verdict_by(detector).is_flag()
    }

    pub fn verdict_by(&self, detector: Detector) -> Verdict {
        self.classic.verdict_by(detector).unwrap_or(self.verdict)
    }

    pub fn score_by(&self, detector: Detector) -> Option<f64> {
        self.scores().by(detector)
    }
}

impl Analysis {
    pub(super) fn rank(&self) -> Vec<Finding> {
        let history = &*self.history;
        let pricing = Pricing::new(self.ledger(), &self.rules.cost);
        let attendance = Attendance::count(history, &self.scoped);
        let mut tests: Vec<TestId> = history.test_ids().collect();
        tests.retain(|&test| !attendance.was_absent(&history[test]) || self.was_skipped(test));
        tests.sort_by_key(|&test| &history[test].id);

        let doubtful: Vec<TestId> =
            tests.iter().copied().filter(|&test| !attendance.tells_all(&history[test])).collect();
        let mut examined: Vec<Finding> =
            doubtful.into_par_iter().filter_map(|test| self.examine(test, &pricing)).collect();
        let mut findings = Vec::with_capacity(tests.len());
        findings.extend(examined.extract_if(.., |finding| finding.stands_out()));
        let tie = |finding: &Finding| (finding.verdict, Reverse(finding.failed_runs));
        findings.sort_by(|a, b| b.cost.hours.total_cmp(&a.cost.hours).then_with(|| tie(a).cmp(&tie(b))));

        // The rest follow in the order of their ids. Neighbours there nearly always have the same record.
        let mut examined = examined.into_iter().peekable();
        let mut previous: Option<(CleanRecord, Finding)> = None;
        for test in tests {
            let Some(record) = attendance.clean_record(&history[test]) else {
                findings.extend(examined.next_if(|finding| finding.test == test));
                continue;
            };
            previous.take_if(|(other, _)| *other != record);
            let (_, alike) = previous.get_or_insert_with(|| (record.clone(), self.clear(test, &record)));
            findings.push(Finding { test, ..alike.clone() });
        }
        findings
    }

    fn was_skipped(&self, test: TestId) -> bool {
        self.history[test].last_skip.is_some_and(|batch| self.scoped.shows(&self.history[batch]))
    }

    /// What [`Self::examine`] would find of a test that only passed, without a look at each execution.
    fn clear(&self, test: TestId, record: &CleanRecord) -> Finding {
        Finding {
            test,
            verdict: Verdict::Stable,
            evidence: record.executions.iter().map(|&(variant, runs)| Evidence::clean(variant, runs)).collect(),
            runs: record.runs,
            failed_runs: 0,
            cost: Cost::default(),
            relief: None,
            classic: Classic::of_clean_record(record, &self.rules.detectors),
            symptom: Symptom::None,
            incident_runs: Vec::new(),
            seen_verdict: None,
        }
    }

    fn examine(&self, test: TestId, pricing: &Pricing) -> Option<Finding> {
        let history = &*self.history;
        let scoped = &self.scoped;
        let Past { executions, first_run, account, seen_verdict } = self.past_of(test);
        let recent = scoped.recent(&executions);
        let hunts = if scoped.has_experiments() { self.hunts(test) } else { Vec::new() };
        if recent.is_empty() && hunts.is_empty() && !self.was_skipped(test) {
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
            let lanes = by_variant(recent);
            for own in &evidence {
                let lane = lanes.iter().find(|lane| lane[0].variant == own.variant);
                let (weekly, relief) = pricing.weekly(test, account, lane.map_or(&[], |lane| lane), own);
                cost = cost + weekly;
                reliefs.push(relief);
            }
            incident_runs = account.incident_runs(scoped.start());
        } else {
            let variants = runs_by_variant.into_iter().enumerate().filter(|&(_, runs)| runs > 0);
            evidence.extend(variants.map(|(variant, runs)| Evidence::clean(VariantId::new(variant), runs)));
        }
        if let Some(at) = Experiment::most_telling(history, &hunts) {
            hunts[at].add_to(history, &hunts[..at], &mut evidence);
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
            let (seen, unseen) = executions.split_at(executions.partition_point(|own| own.run < first_unseen));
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
