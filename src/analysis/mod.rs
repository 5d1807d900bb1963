//! Pure functions from a [`History`] to verdicts, scores, clusters and cost. No I/O, no clock.

mod alerts;
mod assessment;
mod classic;
mod clusters;
mod cost;
mod dependence;
mod evidence;
mod experiment;
mod frame;
mod grounds;
mod hindcast;
mod incidents;
mod memory;
mod odds;
mod reason;
mod roles;
mod rules;
mod timeline;
mod trends;

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

pub use self::alerts::Alert;
pub use self::assessment::{Assessed, Assessment, assess};
use self::classic::Classic;
pub use self::classic::{Detector, Scores};
pub use self::clusters::Cluster;
pub use self::cost::Cost;
use self::cost::Pricing;
pub use self::dependence::{Arm, Contrast, contrasts};
pub use self::evidence::{Evidence, Verdict};
pub use self::experiment::{Experiment, Repro};
use self::frame::by_variant;
pub use self::frame::{Frame, Line, Scope};
use self::hindcast::Hindcasts;
pub use self::incidents::Incident;
use self::incidents::Neighbours;
pub use self::reason::Reason;
use self::roles::Lane;
pub use self::rules::{AlertRules, CostRules, DetectorRules, Rules};
pub use self::timeline::{Durations, Timeline};
pub use self::trends::{Change, Day, DimensionRate, Direction, Marker, PASS_RATE_FLOORS, Payback, Trends};
use crate::model::{Execution, History, RunId, Status, Test, TestId};

/// Everything that is concluded about one test.
#[derive(Clone, Debug)]
pub struct Finding {
    pub test: TestId,
    /// That of its most urgent variant.
    pub verdict: Verdict,
    /// Per variant, most urgent first. Empty if it was skipped throughout.
    pub evidence: Vec<Evidence>,
    pub runs: usize,
    /// Runs with at least one failed attempt.
    pub failed_runs: usize,
    pub cost: Cost,
    classic: Classic,
}

impl Finding {
    pub fn scores(&self) -> Scores {
        self.classic.scores
    }

    pub fn is_flagged_by(&self, detector: Detector) -> bool {
        matches!(self.verdict_by(detector), Verdict::Flaky | Verdict::Healed)
    }

    /// Most classic detectors know only flaky and stable.
    pub fn verdict_by(&self, detector: Detector) -> Verdict {
        let flags = match detector {
            Detector::Evidence => return self.verdict,
            Detector::ShaHistory => return self.classic.sha_history,
            Detector::PassRate => self.classic.pass_rate_flags,
            Detector::Decay => self.classic.decay_flags,
            Detector::Retry => self.classic.retry_flags,
            Detector::FlipRate => self.classic.flip_rate_flags,
        };
        if flags { Verdict::Flaky } else { Verdict::Stable }
    }

    pub fn score_by(&self, detector: Detector) -> Option<f64> {
        let scores = self.scores();
        match detector {
            Detector::Evidence | Detector::ShaHistory => None,
            Detector::PassRate => scores.pass_rate,
            Detector::Decay => scores.decay,
            Detector::Retry => scores.retry,
            Detector::FlipRate => scores.flip_rate,
        }
    }
}

pub struct Analysis {
    pub history: Arc<History>,
    pub scope: Scope,
    pub rules: Rules,
    pub frame: Frame,
    /// One per test that ran in the window, in rank order.
    pub findings: Vec<Finding>,
    /// By test: its place in `findings`.
    ranks: Vec<Option<usize>>,
    /// Every frame shows these. The counts are by detector, then by verdict.
    total_cost: Cost,
    counts: [[usize; Verdict::ALL.len()]; Detector::ALL.len()],
    neighbours: Neighbours,
    clusters: OnceLock<Vec<Cluster>>,
    assessed: OnceLock<Vec<Assessed>>,
    hindcasts: Hindcasts,
}

impl Analysis {
    pub fn new(history: Arc<History>, scope: Scope, rules: Rules) -> Self {
        Self::of_tests(history, scope, rules, |_| true)
    }

    fn of_tests(history: Arc<History>, scope: Scope, rules: Rules, wanted: fn(&Test) -> bool) -> Self {
        let frame = Frame::new(&history, &scope, rules.default_branch.as_deref());
        let neighbours = Neighbours::survey(&history, &frame).with_hindsight();
        let mut analysis = Self {
            history,
            scope,
            rules,
            frame,
            findings: Vec::new(),
            ranks: Vec::new(),
            total_cost: Cost::default(),
            counts: Default::default(),
            neighbours,
            clusters: OnceLock::new(),
            assessed: OnceLock::new(),
            hindcasts: Hindcasts::default(),
        };
        analysis.findings = analysis.rank(wanted);
        analysis.ranks = vec![None; analysis.history.tests.len()];
        for (rank, finding) in analysis.findings.iter().enumerate() {
            analysis.ranks[finding.test.index()] = Some(rank);
            analysis.total_cost = analysis.total_cost + finding.cost;
            Detector::ALL
                .iter()
                .for_each(|&detector| analysis.counts[detector as usize][finding.verdict_by(detector) as usize] += 1);
        }
        analysis
    }

    fn rank(&self, wanted: fn(&Test) -> bool) -> Vec<Finding> {
        let history = &*self.history;
        let pricing = Pricing::new(history, &self.frame, &self.neighbours, &self.rules.cost);
        let tests = (0..history.tests.len()).into_par_iter().map(TestId::new).filter(|&test| wanted(&history[test]));
        let mut findings: Vec<Finding> = tests.filter_map(|test| self.examine(test, &pricing)).collect();
        findings.par_sort_unstable_by(|a, b| {
            let tie = |finding: &Finding| {
                (finding.verdict, std::cmp::Reverse(finding.failed_runs), &history[finding.test].id)
            };
            b.cost.hours.total_cmp(&a.cost.hours).then_with(|| tie(a).cmp(&tie(b)))
        });
        findings
    }

    /// Most tests have only ever passed, once a run. Theirs is the same finding, without a look at each execution.
    fn examine_spotless(&self, test: TestId) -> Option<Finding> {
        let (history, own) = (&*self.history, &self.history[test]);
        let recent = &own.passes[own.passes.partition_point(|&batch| !self.frame.in_window(history[batch].run))..];
        let variant = history[*recent.first().filter(|_| own.attempts.is_empty() && self.frame.is_plain())?].variant;
        let (runs, cost) = (recent.len(), Cost::default());
        Some(Finding {
            test,
            verdict: Verdict::Stable,
            evidence: vec![Evidence::clean(variant, runs)],
            runs,
            failed_runs: 0,
            cost,
            classic: Classic::clean(runs),
        })
    }

    fn examine(&self, test: TestId, pricing: &Pricing) -> Option<Finding> {
        let (history, frame) = (&*self.history, &self.frame);
        if let Some(finding) = self.examine_spotless(test) {
            return Some(finding);
        }
        let executions = frame.executions(history, test);
        let recent = frame.recent(&executions);
        let hunts = if frame.has_experiments() { self.hunts(test) } else { Vec::new() };
        if recent.is_empty()
            && hunts.is_empty()
            && !history[test].last_skip.is_some_and(|batch| frame.shows(&history[batch]))
        {
            return None;
        }
        let (mut evidence, mut cost) = (Vec::new(), Cost::default());
        for lane in by_variant(&executions) {
            let shown = frame.recent(&lane);
            let start = lane.len() - shown.len();
            match shown.first() {
                Some(_) if shown.iter().any(Execution::failed) => {
                    let lane = Lane::explain(test, &lane, frame, &self.neighbours);
                    let weighed = Evidence::weigh(&lane, start, frame);
                    cost = cost + pricing.weekly(test, &lane, start, &weighed);
                    evidence.push(weighed);
                }
                Some(first) => evidence.push(Evidence::clean(first.variant, shown.len())),
                None => {}
            }
        }
        evidence.sort_by_key(|evidence| {
            (
                evidence.verdict,
                std::cmp::Reverse(evidence.rate.hits),
                matches!(evidence.reasons[..], [Reason::Clean { .. }]),
            )
        });
        if let Some(at) = Experiment::most_telling(history, &hunts) {
            hunts[at].add_to(history, &hunts[..at], &mut evidence);
        }
        let by_run = || recent.chunk_by(|a, b| a.run == b.run);
        let (runs, failed_runs) = (by_run().count(), by_run().filter(|run| run.iter().any(Execution::failed)).count());
        let classic = if history[test].attempts.is_empty() && recent.iter().all(|execution| execution.passes == 1) {
            Classic::clean(runs)
        } else {
            Classic::judge(history, frame, &executions, &self.rules.detectors)
        };
        let verdict = evidence.first().map_or(Verdict::Stable, |evidence| evidence.verdict);
        Some(Finding { test, verdict, evidence, runs, failed_runs, cost, classic })
    }

    /// A test's hunts since the window began, newest first.
    pub fn hunts(&self, test: TestId) -> Vec<Experiment> {
        let mut hunts = Experiment::all(&self.history, test);
        hunts.retain(|hunt| {
            hunt.executions.last().is_some_and(|last| {
                self.frame.reaches(last.run)
                    && self.scope.until.is_none_or(|until| self.history[last.run].started_at <= Some(until))
            })
        });
        hunts
    }

    pub fn finding(&self, test: TestId) -> Option<&Finding> {
        Some(&self.findings[self.rank_of(test)?])
    }

    /// Its place in `findings`.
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
        self.frame.recent(&self.frame.executions(&self.history, test)).to_vec()
    }

    /// The newest executions of the variant that decides the verdict, oldest first.
    /// A regression shows the default branch alone, because that is where it is one.
    pub fn latest_executions(&self, finding: &Finding, most: usize) -> Vec<Execution> {
        let Some(evidence) = finding.evidence.first() else { return Vec::new() };
        let mut executions = self.executions(finding.test);
        let on_any_branch = finding.verdict != Verdict::Regression;
        executions
            .retain(|e| e.variant == evidence.variant && (on_any_branch || self.frame.line(e.run) == Line::Default));
        executions.split_off(executions.len().saturating_sub(most))
    }

    pub fn last_failure(&self, test: TestId) -> Option<RunId> {
        let failures = self.history[test].attempts.iter().rev().filter(|attempt| attempt.status == Status::Fail);
        failures
            .map(|attempt| &self.history[attempt.batch])
            .find(|batch| self.frame.shows(batch))
            .map(|batch| batch.run)
    }

    /// As sentences: every reason of the variant that decides, then the chief one of each other variant.
    pub fn reasons(&self, finding: &Finding) -> Vec<String> {
        let Some((deciding, others)) = finding.evidence.split_first() else {
            return vec!["Skipped in every run.".to_owned()];
        };
        let describe = |reason: &Reason| reason.describe(&self.history, self.frame.default_branch.as_deref());
        let name = |evidence: &Evidence| {
            Some(self.history[evidence.variant].as_str()).filter(|name| !name.is_empty()).unwrap_or("no variant")
        };
        let mut sentences: Vec<String> = deciding.reasons.iter().map(describe).collect();
        if let Some(first) = sentences.first_mut().filter(|_| !others.is_empty()) {
            *first = format!("On {}: {first}", name(deciding));
        }
        let chief = |other: &Evidence| {
            if other.verdict.fails_always() && other.reasons.first() == deciding.reasons.first() {
                return Some(format!("The same on {}.", name(other)));
            }
            Some(format!("On {} ({}): {}", name(other), other.verdict, describe(other.reasons.first()?)))
        };
        sentences.into_iter().chain(others.iter().filter_map(chief)).collect()
    }

    /// What happened to it, in each variant, with no conclusion drawn.
    pub fn facts(&self, finding: &Finding) -> Vec<String> {
        let mut variants: Vec<&Evidence> = finding.evidence.iter().collect();
        variants.sort_by_key(|evidence| evidence.variant);
        let of_variant = |evidence: &Evidence| {
            let place =
                if variants.len() > 1 { format!("On {}: ", self.history[evidence.variant]) } else { String::new() };
            let state = |reason: &Reason| {
                format!("{place}{}.", reason.words(&self.history, self.frame.default_branch.as_deref()).0)
            };
            evidence.reasons.iter().map(state).collect::<Vec<_>>()
        };
        variants.iter().flat_map(|evidence| of_variant(evidence)).collect()
    }

    /// Every red execution, whatever the scope.
    pub fn assessed(&self) -> &[Assessed] {
        self.assessed.get_or_init(|| assess(&self.history, self.rules.default_branch.as_deref(), |_| true))
    }

    pub fn clusters(&self) -> &[Cluster] {
        self.clusters.get_or_init(|| self.find_clusters())
    }

    /// Those in the window, oldest first.
    pub fn incidents(&self) -> &[Incident] {
        let all = &self.neighbours.incidents;
        &all[all.partition_point(|incident| !self.frame.in_window(incident.run))..]
    }

    pub fn is_incident(&self, execution: &Execution) -> bool {
        self.neighbours.is_incident(execution.run)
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
