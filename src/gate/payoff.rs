//! What a gate's excuses in a replay were worth, with hindsight.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::Serialize;

use super::Ruling;
use crate::analysis::{Analysis, Assessed, Explanation, Line, first_attempt};
use crate::model::{Judgement, RunId, TestId, VariantId};
use crate::pilot::Truth;

const MS_PER_MINUTE: f64 = 60_000.0;
const MINUTES_PER_HOUR: f64 = 60.0;

/// What a failure turned out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nature {
    Flake,
    Real,
    Undecided,
}

/// Each replayed failure as people's labels show it, or else as the runs after it do.
pub struct Hindsight(HashMap<(TestId, RunId, VariantId), Nature>);

#[derive(Default, Serialize)]
pub struct Payoff {
    pub name: String,
    pub flaky_excused: usize,
    pub undecided_excused: usize,
    pub real_let_through: usize,
    /// How many red runs had all their failures excused, with none of them real.
    pub runs_saved: usize,
    /// How many of the saved runs today's allowlist does not save.
    pub runs_saved_beyond_allowlist: usize,
    /// How many runs would have been green with a real failure in them.
    pub runs_wrongly_green: usize,
    pub hours_saved: f64,
    /// The real failures that were let through, oldest first.
    #[serde(skip)]
    pub escapes: Vec<(TestId, RunId)>,
    #[serde(skip)]
    saved: BTreeSet<RunId>,
}

impl Hindsight {
    pub fn new(analysis: &Analysis, truth: &Truth, failures: &[Assessed]) -> Self {
        let history = &*analysis.history;
        let mut natures = HashMap::default();
        for test in BTreeSet::from_iter(failures.iter().map(|failure| failure.test)) {
            let account = analysis.ledger().account(test, &analysis.scoped.executions(history, test));
            for (variant, _) in account.variants() {
                for (_, failure, explanation) in account.explained_failures(variant, RunId::new(0)) {
                    natures.insert((test, failure.run, variant), Nature::of(explanation));
                }
            }
        }
        for failure in failures {
            let of_failure =
                truth.of_failure(history, failure.test, &failure.execution).map(|opinions| opinions.judgement());
            // A flaky test can still fail for real, so only the opposite label speaks for all of a test's failures.
            let nature = match (of_failure, truth.of(failure.test)) {
                (Some(Judgement::Flaky), _) => Nature::Flake,
                (Some(Judgement::NotFlaky), _) | (_, Some(Judgement::NotFlaky)) => Nature::Real,
                _ => continue,
            };
            natures.insert((failure.test, failure.execution.run, failure.execution.variant), nature);
        }
        Self(natures)
    }

    fn of(&self, failure: &Assessed) -> Nature {
        let key = (failure.test, failure.execution.run, failure.execution.variant);
        self.0.get(&key).copied().unwrap_or(Nature::Undecided)
    }
}

impl Nature {
    fn of(explanation: Explanation) -> Self {
        match explanation {
            Explanation::Undecided | Explanation::UnknownBranch => Self::Undecided,
            _ if explanation.may_be_flake() => Self::Flake,
            _ => Self::Real,
        }
    }
}

impl Payoff {
    /// Adds up what the excuses were worth. `rulings` must be ordered by run and variant.
    pub fn new(name: &str, rulings: &[Ruling], hindsight: &Hindsight, analysis: &Analysis) -> Self {
        let mut payoff = Self { name: name.to_owned(), ..Self::default() };
        for run in rulings.chunk_by(|a, b| a.failure.execution.run == b.failure.execution.run) {
            let real_before = payoff.real_let_through;
            // A parent that only repeats its subtests is no failure of its own.
            for ruling in run.iter().filter(|ruling| !ruling.blocks() && !ruling.is_echo) {
                payoff.count(&ruling.failure, hindsight.of(&ruling.failure));
            }
            if run.iter().any(Ruling::blocks) {
                continue;
            }
            if payoff.real_let_through > real_before {
                payoff.runs_wrongly_green += 1;
            } else {
                payoff.saved.insert(run[0].failure.execution.run);
                payoff.hours_saved += hours_lost(run, analysis);
            }
        }
        payoff.runs_saved = payoff.saved.len();
        payoff
    }

    /// Counts the saved runs that the allowlist's own replay does not save.
    pub fn compared_with(self, allowlist: &Self) -> Self {
        Self { runs_saved_beyond_allowlist: self.saved.difference(&allowlist.saved).count(), ..self }
    }

    fn count(&mut self, failure: &Assessed, nature: Nature) {
        match nature {
            Nature::Flake => self.flaky_excused += 1,
            Nature::Undecided => self.undecided_excused += 1,
            Nature::Real => {
                self.real_let_through += 1;
                self.escapes.push((failure.test, failure.execution.run));
            }
        }
    }
}

/// What one red run costs people, on the backlog's assumptions: looking at it, and waiting for its red jobs again.
fn hours_lost(run: &[Ruling], analysis: &Analysis) -> f64 {
    let rules = &analysis.rules.cost;
    let jobs = BTreeSet::from_iter(run.iter().map(|ruling| ruling.failure.execution.job()));
    let batches = jobs.iter().flat_map(|&job| first_attempt(analysis.history.batches_in(job)));
    let ci_minutes = batches.map(|batch| batch.duration_ms as f64).sum::<f64>() / MS_PER_MINUTE;
    let on_default = jobs.iter().any(|&(run, _)| analysis.scoped.line(run) == Line::Default);
    let people_minutes = if on_default { rules.red_default_minutes } else { rules.red_branch_minutes };
    (people_minutes + ci_minutes * rules.waiting_share) / MINUTES_PER_HOUR
}
