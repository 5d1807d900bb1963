//! Where the work on each test stands: people's steps, held against what has happened since.

mod fix;
mod moment;
mod news;

use foldhash::HashMap;

pub use self::fix::{Ancestry, FixOutcome};
use self::moment::Moment;
pub use self::news::News;
pub(super) use self::news::first_run_after;
use super::{Account, Analysis, Cost, Detector, Evidence, Finding, Problem, Reason, Verdict};
use crate::model::{RunId, TestId, Timestamp, TriageAction, TriageState, TriageStep};

#[derive(Clone, Debug, Default)]
pub struct Triage {
    by_test: HashMap<TestId, TestTriage>,
}

/// The triage of a test that has at least one step.
#[derive(Clone, Debug)]
pub struct TestTriage {
    pub state: TriageState,
    pub assignee: Option<String>,
    /// This is set only while a snooze holds.
    pub snoozed_until: Option<Timestamp>,
    /// How the fix has fared, unless the test has been snoozed or opened again since.
    pub fix: Option<FixOutcome>,
    /// The steps that people have taken, oldest first.
    pub steps: Vec<TriageStep>,
}

impl Triage {
    pub fn of(&self, test: TestId) -> Option<&TestTriage> {
        self.by_test.get(&test)
    }

    pub fn state(&self, test: TestId) -> TriageState {
        self.of(test).map_or(TriageState::New, |own| own.state)
    }

    /// Whether the test is marked as fixed by a proof, and has not come back.
    pub fn has_proven_fix(&self, test: TestId) -> bool {
        let steps = self.of(test).filter(|own| own.state == TriageState::Fixed).into_iter().flat_map(|own| &own.steps);
        let newest_fix = steps.rev().find_map(|step| match &step.action {
            TriageAction::Fix(fix) => Some(fix),
            _ => None,
        });
        newest_fix.is_some_and(|fix| fix.proof.is_some())
    }

    pub fn assignee(&self, test: TestId) -> Option<&str> {
        self.of(test)?.assignee.as_deref()
    }

    /// The most urgent state among the tests of a problem, so that one test that is not fixed keeps it in view.
    pub fn state_of_all(&self, tests: &[TestId]) -> TriageState {
        tests.iter().map(|&test| self.state(test)).min().unwrap_or(TriageState::New)
    }

    /// A key for a stable sort that moves snoozed problems, and then fixed ones, below all others.
    pub fn depth(&self, tests: &[TestId]) -> Option<TriageState> {
        Some(self.state_of_all(tests)).filter(|state| state.is_settled())
    }
}

impl Analysis {
    /// The tests that need attention, in the order in which to deal with them.
    pub fn agenda(&self, triage: &Triage) -> Vec<&Finding> {
        let mut findings = self.backlog(Detector::Evidence, false);
        self.sink_settled(&mut findings, triage);
        findings
    }

    /// The problems that are neither snoozed nor fixed, costliest first.
    pub fn open_problems(&self, triage: &Triage) -> impl Iterator<Item = &Problem> {
        let is_open = |problem: &&Problem| problem.tests.iter().any(|&test| !triage.state(test).is_settled());
        self.problems().iter().filter(is_open)
    }

    pub fn open_cost(&self, triage: &Triage) -> Cost {
        self.open_problems(triage).map(|problem| problem.cost).sum()
    }

    /// Moves the tests of snoozed and fixed problems to the end, and keeps the order otherwise.
    pub fn sink_settled(&self, findings: &mut [&Finding], triage: &Triage) {
        let is_settled = |finding: &Finding| triage.state(finding.test).is_settled();
        let mut depths = HashMap::default();
        let mut depth_of_problem =
            |test| *depths.entry(self.problem_key(test)).or_insert_with(|| triage.depth(&self.tests_of_problem(test)));
        findings.sort_by_cached_key(|finding| is_settled(finding).then(|| depth_of_problem(finding.test)).flatten());
    }

    /// `steps` are oldest first. The window and the filters do not change whether a fix holds.
    pub fn triage(&self, steps: Vec<TriageStep>, ancestry: &dyn Ancestry, now: Timestamp) -> Triage {
        if steps.is_empty() {
            return Triage::default();
        }
        let tests = self.history.tests_by_id();
        let mut steps_by_test: HashMap<TestId, Vec<TriageStep>> = HashMap::default();
        for step in steps {
            if let Some(&test) = tests.get(step.test_id.as_str()) {
                steps_by_test.entry(test).or_default().push(step);
            }
        }
        let follow = |(test, steps)| (test, self.follow_steps(test, steps, ancestry, now));
        Triage { by_test: steps_by_test.into_iter().map(follow).collect() }
    }

    fn follow_steps(
        &self,
        test: TestId,
        steps: Vec<TriageStep>,
        ancestry: &dyn Ancestry,
        now: Timestamp,
    ) -> TestTriage {
        let mut triage =
            TestTriage { state: TriageState::Open, assignee: None, snoozed_until: None, fix: None, steps: Vec::new() };
        let mut deciding = None;
        for step in &steps {
            match &step.action {
                TriageAction::Assign(name) => triage.assignee.clone_from(name),
                TriageAction::Note(_) => {}
                TriageAction::Snooze { .. } | TriageAction::Fix(_) | TriageAction::Open => deciding = Some(step),
            }
        }
        match deciding.map(|step| (&step.action, step.made_at)) {
            Some((TriageAction::Snooze { until, newest_run }, at))
                if now < *until && !self.has_regressed_since(test, at, newest_run.as_deref()) =>
            {
                triage.state = TriageState::Snoozed;
                triage.snoozed_until = Some(*until);
            }
            Some((TriageAction::Fix(fix), at)) => {
                let outcome = self.outcome_of_fix(test, fix, at, ancestry);
                triage.state = match outcome.returned_in {
                    Some(_) => TriageState::Returned,
                    None if outcome.reopened_in.is_some() => TriageState::New,
                    None => TriageState::Fixed,
                };
                triage.fix = Some(outcome);
            }
            _ => {}
        }
        TestTriage { steps, ..triage }
    }

    /// Whoever snoozed a flake did not mean to hide a regression that came later.
    fn has_regressed_since(&self, test: TestId, at: Timestamp, newest_run: Option<&str>) -> bool {
        let evidence = self.finding(test).into_iter().flat_map(|finding| finding.evidence.iter());
        let start = |reason: &Reason| match reason {
            Reason::Regressed { first_bad, .. } => Some(*first_bad),
            _ => None,
        };
        let Some(first_bad) = evidence.flat_map(|evidence| &evidence.reasons).filter_map(start).max() else {
            return false;
        };
        let snoozed = Moment::new(&self.history, at, newest_run);
        let is_later = |run| snoozed.precedes(&self.history, run);
        // The streak may begin with a flake that came before the snooze.
        is_later(first_bad) || !self.earlier_verdict(test, RunId::new(0), |run| !is_later(run)).fails_always()
    }

    /// The verdict by the runs that were known at some time, in a window that begins at `since`.
    fn earlier_verdict(&self, test: TestId, since: RunId, was_known: impl Fn(RunId) -> bool) -> Verdict {
        let mut executions = self.scoped.executions(&self.history, test);
        executions.retain(|execution| was_known(execution.run));
        self.verdict_of(&self.ledger().account(test, &executions), since)
    }

    pub(super) fn verdict_of(&self, account: &Account, since: RunId) -> Verdict {
        // Only the verdict is wanted, and the count of runs has no part in it.
        let evidence = Evidence::read(self.ledger(), account, since, |_| 0);
        evidence.iter().map(|evidence| evidence.verdict).min().unwrap_or(Verdict::Stable)
    }
}
