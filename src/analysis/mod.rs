//! Pure functions from a [`History`] to verdicts, scores, clusters and cost. No I/O, no clock.

mod account;
mod alerts;
mod assessment;
mod attendance;
mod carryover;
mod checkpoint;
mod classic;
mod clusters;
mod commonality;
mod cost;
mod default_branch;
mod dependence;
mod durations;
mod evidence;
mod examination;
mod experiment;
mod finding;
mod hindcast;
mod incidents;
mod ledger;
mod neighbours;
mod outcomes;
mod problems;
mod ranking;
mod reason;
mod relief;
mod retirement;
mod rules;
mod scoped_runs;
mod timeline;
mod trends;
mod triage;

use std::sync::{Arc, OnceLock};

pub use self::account::{Account, Explanation};
pub use self::alerts::Alert;
pub use self::assessment::{Assessed, Assessment, Facts, assess, assess_by};
use self::carryover::Carryover;
pub use self::checkpoint::{CHECKPOINT_VERSION, checkpoint_at, renew_checkpoint};
pub use self::classic::{Detector, Scores};
pub use self::clusters::Cluster;
pub use self::commonality::{Association, Circumstance, Commonality, FEWEST_FAILURES, Lanes, Onset, polluters};
pub use self::cost::Cost;
pub use self::dependence::{Arm, Contrast, contrasts};
pub use self::durations::Durations;
pub use self::evidence::{Evidence, Verdict};
pub use self::experiment::{Experiment, Repro};
pub use self::finding::Finding;
use self::hindcast::Hindcasts;
pub use self::hindcast::{Hindcast, Setup};
pub use self::incidents::Incident;
pub use self::ledger::{Ledger, Survey};
pub use self::neighbours::first_attempt;
pub use self::problems::{Problem, ProblemKey, Title};
use self::ranking::RollCall;
pub use self::reason::Reason;
pub use self::relief::Relief;
pub use self::rules::{AlertRules, CostRules, DetectorRules, Rules};
pub use self::scoped_runs::{Line, Scope, ScopedRuns};
pub use self::timeline::Timeline;
pub use self::trends::{Change, Day, DimensionRate, Direction, Marker, PASS_RATE_FLOORS, Payback, Trends};
pub use self::triage::{Ancestry, FixOutcome, News, TestTriage, Triage};
use crate::model::{Execution, History, RunId, TestId, Timestamp};

pub struct Analysis {
    pub history: Arc<History>,
    pub scope: Scope,
    pub rules: Rules,
    pub scoped: ScopedRuns,
    /// There is a finding for each test that ran in the window, in rank order. The tests of one problem are together.
    pub findings: Vec<Finding>,
    /// For each test, the position of its finding.
    ranks: Vec<Option<usize>>,
    problems: Vec<Problem>,
    /// For each test, the position of its problem.
    problem_ranks: Vec<Option<usize>>,
    /// These two are summed once, because every screen shows them. The counts are indexed by detector, then by verdict.
    total_cost: Cost,
    counts: [[usize; Verdict::ALL.len()]; Detector::ALL.len()],
    survey: Survey,
    /// The first run that came after the reader last looked, if the caller said when that was.
    first_unseen: Option<RunId>,
    incidents: Vec<Incident>,
    clusters: OnceLock<Vec<Cluster>>,
    assessed: OnceLock<Vec<Assessed>>,
    hindcasts: Hindcasts,
}

impl Analysis {
    pub fn new(history: Arc<History>, scope: Scope, rules: Rules) -> Self {
        Self::expecting_news(history, scope, rules, None)
    }

    /// The same analysis, for someone who will ask for the [`Self::news`] since a time. It notes on its way what the
    /// verdicts were then, which saves going through each failing test's past again.
    pub fn expecting_news(history: Arc<History>, scope: Scope, rules: Rules, since: Option<Timestamp>) -> Self {
        Self::following(None, history, scope, rules, since)
    }

    /// Like [`Self::expecting_news`], for a later state of this analysis's history. Only the tests that the changes
    /// concern are examined again.
    pub fn updated(&self, history: Arc<History>, since: Option<Timestamp>) -> Self {
        Self::following(Some(self), history, self.scope.clone(), self.rules.clone(), since)
    }

    fn following(
        earlier: Option<&Self>,
        history: Arc<History>,
        scope: Scope,
        rules: Rules,
        since: Option<Timestamp>,
    ) -> Self {
        let first_unseen = since.map(|since| triage::first_run_after(&history, since));
        let scoped = ScopedRuns::new(&history, &scope, rules.default_branch.as_deref());
        let carryover = earlier.and_then(|earlier| Carryover::find(earlier, &history, &scoped, first_unseen));
        let survey = || match &carryover {
            Some(carryover) => carryover.earlier.survey.updated(carryover.first_changed, &history, &scoped),
            None => Survey::new(&history, &scoped),
        };
        let (survey, roll_call) = rayon::join(survey, || RollCall::take(&history, &scoped));
        let mut analysis = Self {
            history,
            scope,
            rules,
            scoped,
            findings: Vec::new(),
            ranks: Vec::new(),
            problems: Vec::new(),
            problem_ranks: Vec::new(),
            total_cost: Cost::default(),
            counts: Default::default(),
            survey,
            first_unseen,
            incidents: Vec::new(),
            clusters: OnceLock::new(),
            assessed: OnceLock::new(),
            hindcasts: Hindcasts::default(),
        };
        analysis.findings = analysis.rank(roll_call, carryover.as_ref());
        analysis.rank_problems();
        analysis.incidents = analysis.find_incidents();
        analysis.ranks = vec![None; analysis.history.tests.len()];
        for (rank, finding) in analysis.findings.iter().enumerate() {
            analysis.ranks[finding.test.index()] = Some(rank);
            analysis.total_cost = analysis.total_cost + finding.cost;
            for &detector in Detector::ALL {
                analysis.counts[detector as usize][finding.verdict_by(detector) as usize] += 1;
            }
        }
        analysis
    }

    pub fn ledger(&self) -> Ledger<'_> {
        Ledger { history: &self.history, scoped: &self.scoped, survey: &self.survey }
    }

    /// A test's hunts since the window began, newest first.
    pub fn hunts(&self, test: TestId) -> Vec<Experiment> {
        let mut hunts = Experiment::all(&self.history, test);
        hunts.retain(|hunt| {
            hunt.executions.last().is_some_and(|last| {
                self.scoped.reaches(last.run)
                    && self.scope.until.is_none_or(|until| self.history[last.run].started_at <= Some(until))
            })
        });
        hunts
    }

    pub fn finding(&self, test: TestId) -> Option<&Finding> {
        Some(&self.findings[self.rank_of(test)?])
    }

    /// The position of the test's finding in `findings`.
    pub fn rank_of(&self, test: TestId) -> Option<usize> {
        *self.ranks.get(test.index())?
    }

    /// The tests that `detector` holds against, or all tests, in that detector's order.
    pub fn backlog(&self, detector: Detector, all: bool) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> =
            self.findings.iter().filter(|finding| all || finding.verdict_by(detector).needs_attention()).collect();
        let score = |finding: &Finding| finding.score_by(detector).unwrap_or(0.0);
        findings.sort_by(|a, b| score(b).total_cmp(&score(a)));
        findings
    }

    /// A test's executions in the window.
    pub fn executions(&self, test: TestId) -> Vec<Execution> {
        self.scoped.executions_from(&self.history, test, self.scoped.start())
    }

    /// The newest executions of the variant that decides the verdict, oldest first.
    /// A regression shows the default branch alone, because that is where it is one.
    pub fn latest_executions(&self, finding: &Finding, most: usize) -> Vec<Execution> {
        let Some(evidence) = finding.evidence.first() else { return Vec::new() };
        let mut executions = self.executions(finding.test);
        let on_any_branch = finding.verdict != Verdict::Regression;
        let is_on_shown_branch = |run| on_any_branch || self.scoped.line(run) == Line::Default;
        executions.retain(|execution| execution.variant == evidence.variant && is_on_shown_branch(execution.run));
        executions.split_off(executions.len().saturating_sub(most))
    }

    pub fn last_failure(&self, test: TestId) -> Option<RunId> {
        let failures = self.history[test].attempts.iter().rev().filter(|attempt| attempt.failed());
        failures
            .map(|attempt| &self.history[attempt.batch])
            .find(|batch| self.scoped.shows(batch))
            .map(|batch| batch.run)
    }

    /// Every red execution, whatever the scope.
    pub fn assessed(&self) -> &[Assessed] {
        self.assessed.get_or_init(|| assess(&self.history, self.rules.default_branch.as_deref(), |_| true))
    }

    pub fn clusters(&self) -> &[Cluster] {
        self.clusters.get_or_init(|| self.find_clusters())
    }

    pub fn total_cost(&self) -> Cost {
        self.total_cost
    }

    /// How many tests have each verdict that needs attention, most urgent first.
    pub fn verdict_counts(&self, detector: Detector) -> Vec<(Verdict, usize)> {
        let counts = Verdict::ALL.iter().copied().zip(self.counts[detector as usize]);
        counts.filter(|&(verdict, count)| count > 0 && verdict.needs_attention()).collect()
    }
}
