//! Gives each test of the window its finding, and puts the findings in order.

use std::cmp::{Ordering, Reverse};

use rayon::prelude::*;

use super::attendance::{Attendance, CleanRecord};
use super::carryover::Carryover;
use super::classic::Classic;
use super::cost::Pricing;
use super::problems::Symptom;
use super::{Analysis, Cost, Evidence, Finding, Verdict};
use crate::model::TestId;

impl Analysis {
    /// The findings that stand out come first, with the costliest at the top. The rest follow in the order of their ids.
    pub(super) fn rank(&self, carryover: Option<&Carryover>) -> Vec<Finding> {
        let history = &*self.history;
        let pricing = Pricing::new(self.ledger(), &self.rules.cost);
        let attendance = Attendance::count(history, &self.scoped);
        let mut tests: Vec<TestId> = history.test_ids().collect();
        tests.retain(|&test| !attendance.was_absent(&history[test]) || self.was_skipped(test));
        tests.sort_by_key(|&test| &history[test].id);

        let needs_a_look = |test: &TestId| !attendance.is_enough_for(&history[*test]);
        let doubtful: Vec<TestId> = tests.iter().copied().filter(needs_a_look).collect();
        let carried_over = |test| carryover?.finding(history, test);
        let conclude = |test| carried_over(test).or_else(|| self.examine(test, &pricing));
        let mut examined: Vec<Finding> = doubtful.into_par_iter().filter_map(conclude).collect();
        let mut findings = Vec::with_capacity(tests.len());
        findings.extend(examined.extract_if(.., |finding| finding.stands_out()));
        findings.sort_by(costliest_first);

        // Tests with neighbouring ids nearly always have the same clean record, so they share one finding.
        let mut examined = examined.into_iter().peekable();
        let mut previous: Option<(CleanRecord, Finding)> = None;
        for test in tests {
            let Some(record) = attendance.clean_record(&history[test]) else {
                findings.extend(examined.next_if(|finding| finding.test == test));
                continue;
            };
            previous.take_if(|(other, _)| *other != record);
            let (_, alike) = previous.get_or_insert_with(|| (record.clone(), self.clean_finding(test, &record)));
            findings.push(Finding { test, ..alike.clone() });
        }
        findings
    }

    pub(super) fn was_skipped(&self, test: TestId) -> bool {
        self.history[test].last_skip.is_some_and(|batch| self.scoped.shows(&self.history[batch]))
    }

    /// What [`Self::examine`] would find of a test that only passed, without a look at each execution.
    fn clean_finding(&self, test: TestId, record: &CleanRecord) -> Finding {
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
}

fn costliest_first(a: &Finding, b: &Finding) -> Ordering {
    let tie_break = |finding: &Finding| (finding.verdict, Reverse(finding.failed_runs));
    b.cost.hours.total_cmp(&a.cost.hours).then_with(|| tie_break(a).cmp(&tie_break(b)))
}
