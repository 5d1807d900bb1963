//! Gives each test of the window its finding, and puts the findings in order.

use std::cmp::{Ordering, Reverse};

use rayon::prelude::*;

use super::attendance::{Attendance, CleanRecord};
use super::carryover::Carryover;
use super::classic::Classic;
use super::cost::Pricing;
use super::problems::Symptom;
use super::scoped_runs::ScopedRuns;
use super::{Analysis, Cost, Evidence, Finding, Verdict};
use crate::model::{History, TestId};

/// The tests of the window, sorted by whether counts are enough for their findings.
pub(super) struct RollCall {
    /// Each test in the order of their ids, with the position of its clean record if it has one.
    tests: Vec<(TestId, Option<usize>)>,
    /// Tests with neighbouring ids nearly always have the same clean record, so they share one of these.
    clean_records: Vec<CleanRecord>,
}

impl RollCall {
    pub fn take(history: &History, scoped: &ScopedRuns) -> Self {
        let attendance = Attendance::count(history, scoped);
        let mut present: Vec<TestId> = history.test_ids().collect();
        present.retain(|&test| !attendance.was_absent(&history[test]) || was_skipped(history, scoped, test));
        present.sort_by_key(|&test| &history[test].id);

        let mut clean_records: Vec<CleanRecord> = Vec::new();
        let position_of = |test: TestId| {
            let position = attendance.clean_record(&history[test]).map(|record| {
                if clean_records.last() != Some(&record) {
                    clean_records.push(record);
                }
                clean_records.len() - 1
            });
            (test, position)
        };
        Self { tests: present.into_iter().map(position_of).collect(), clean_records }
    }
}

pub(super) fn was_skipped(history: &History, scoped: &ScopedRuns, test: TestId) -> bool {
    history[test].last_skip.is_some_and(|batch| scoped.shows(&history[batch]))
}

impl Analysis {
    /// The findings that stand out come first, with the costliest at the top. The rest follow in the order of their ids.
    pub(super) fn rank(&self, roll_call: RollCall, carryover: Option<&Carryover>) -> Vec<Finding> {
        let history = &*self.history;
        let pricing = Pricing::new(self.ledger(), &self.rules.cost);
        let RollCall { tests, clean_records } = roll_call;
        let doubtful: Vec<TestId> =
            tests.iter().filter(|(_, record)| record.is_none()).map(|&(test, _)| test).collect();
        let carried_over = |test| carryover?.finding(history, test);
        let conclude = |test| carried_over(test).or_else(|| self.examine(test, &pricing));
        let mut examined: Vec<Finding> = doubtful.into_par_iter().filter_map(conclude).collect();
        let mut findings = Vec::with_capacity(tests.len());
        findings.extend(examined.extract_if(.., |finding| finding.stands_out()));
        findings.sort_by(costliest_first);

        let clean_findings: Vec<Finding> = clean_records.iter().map(|record| self.clean_finding(record)).collect();
        let mut examined = examined.into_iter().peekable();
        for (test, record) in tests {
            match record {
                Some(position) => findings.push(Finding { test, ..clean_findings[position].clone() }),
                None => findings.extend(examined.next_if(|finding| finding.test == test)),
            }
        }
        findings
    }

    /// What [`Self::examine`] would find of a test that only passed, without a look at each execution. The caller
    /// fills in the test.
    fn clean_finding(&self, record: &CleanRecord) -> Finding {
        Finding {
            test: TestId::END,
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
