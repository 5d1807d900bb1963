//! What is new in the backlog, and what came back, since some moment.

use foldhash::HashSet;
use rayon::prelude::*;

use super::Triage;
use crate::analysis::{Analysis, Finding, Verdict};
use crate::model::{History, RunId, TestId, Timestamp, TriageState};

#[derive(Clone, Debug, Default)]
pub struct News {
    /// This is `None` where no run has a date, so that nothing can be called new.
    pub since: Option<Timestamp>,
    /// A problem that has both new tests and one that came back counts as having come back.
    pub new_problems: usize,
    pub returned_problems: usize,
    /// The tests that have entered the backlog, have begun to fail always, or fail in a new way after a fix, and that
    /// nobody has put aside.
    pub new: HashSet<TestId>,
    pub returned: HashSet<TestId>,
}

impl News {
    pub fn has_new(&self, tests: &[TestId]) -> bool {
        tests.iter().any(|test| self.new.contains(test))
    }

    pub fn concerns(&self, test: TestId) -> bool {
        self.new.contains(&test) || self.returned.contains(&test)
    }
}

fn is_active(verdict: Verdict) -> bool {
    !matches!(verdict, Verdict::Healed | Verdict::Stable)
}

pub fn first_run_after(history: &History, time: Timestamp) -> RunId {
    let last_before = history.runs.iter().rposition(|run| run.started_at.is_some_and(|start| start <= time));
    RunId::new(last_before.map_or(0, |index| index + 1))
}

impl Analysis {
    /// What the runs that started after `since` have brought.
    pub fn news(&self, triage: &Triage, since: Timestamp) -> News {
        let first_unseen = first_run_after(&self.history, since);

        let returns = triage.by_test.iter().filter_map(|(&test, own)| Some((test, own.fix.as_ref()?.returned_in?)));
        let returned = returns.filter(|&(_, run)| run >= first_unseen).map(|(test, _)| test).collect();

        let reopened_in = |test| triage.of(test)?.fix.as_ref()?.reopened_in;
        let is_new = |finding: &&Finding| {
            is_active(finding.verdict)
                && matches!(triage.state(finding.test), TriageState::New | TriageState::Open)
                && self.last_failure(finding.test) >= Some(first_unseen)
                && (reopened_in(finding.test) >= Some(first_unseen) || self.has_worsened(finding, first_unseen))
        };
        let new: Vec<TestId> = self.findings.par_iter().filter(is_new).map(|finding| finding.test).collect();
        let mut news = News { since: Some(since), new: new.into_iter().collect(), returned, ..News::default() };
        for problem in self.problems() {
            if problem.tests.iter().any(|test| news.returned.contains(test)) {
                news.returned_problems += 1;
            } else if news.has_new(&problem.tests) {
                news.new_problems += 1;
            }
        }
        news
    }

    fn has_worsened(&self, finding: &Finding, first_unseen: RunId) -> bool {
        let noted = finding.seen_verdict.filter(|_| self.first_unseen == Some(first_unseen));
        let before =
            noted.unwrap_or_else(|| self.earlier_verdict(finding.test, self.scoped.start(), |run| run < first_unseen));
        !is_active(before) || finding.verdict.fails_always() && !before.fails_always()
    }
}
