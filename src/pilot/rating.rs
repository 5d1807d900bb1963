//! Weighs a tool's accuracy against its cost, privacy and integration effort.

use super::Scorecard;
use crate::model::{History, Period, Rate, words};

pub const BEST: f64 = 5.0;
const WORST: f64 = 1.0;
const MONTH: Period = Period::days(30);
const YEAR: Period = Period::days(366);
const MILLION: f64 = 1e6;

words! {
    pub enum ToolKind {
        Detector = "detector",
        Analytics = "analytics",
        Virtualisation = "virtualisation" | "virtualization",
    }
}

words! {
    /// What a tool receives, least first.
    pub enum Exposure {
        Nothing = "nothing",
        /// Test names, outcomes, durations and commits.
        Results = "results",
        /// The results, and the text of failures.
        Failures = "failures",
        /// All of that, and source code or the traffic of services.
        Source = "source",
    }
}

words! {
    pub enum Criterion {
        Accuracy = "Accuracy",
        Cost = "Cost",
        Privacy = "Privacy",
        Integration = "Integration",
    }
}

/// How long a vendor keeps what it receives.
#[derive(Clone, Copy, Debug)]
pub enum Retention {
    For(Period),
    Forever,
}

impl Retention {
    /// How many points this retention takes off the score for privacy.
    fn penalty(self) -> f64 {
        match self {
            Self::For(period) if period <= MONTH => 0.0,
            Self::For(period) if period <= YEAR => 0.5,
            Self::For(_) | Self::Forever => 1.0,
        }
    }
}

/// What the person who runs the pilot knows of a tool. Ratings go from 1 to [`BEST`].
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    pub kind: ToolKind,
    pub price_per_million: Option<f64>,
    pub monthly_fee: Option<f64>,
    pub monthly_budget: Option<f64>,
    pub sends: Option<Exposure>,
    pub retention: Option<Retention>,
    pub integration: Option<f64>,
    pub fidelity: Option<f64>,
}

pub struct Rating {
    pub offer: Offer,
    pub monthly_attempts: f64,
    pub monthly_cost: Option<f64>,
    /// The share of the failures with text that held a credential.
    pub masked: Rate,
    /// There is one score for each criterion. It is `None` where a fact that it needs is missing.
    pub scores: [Option<f64>; Criterion::ALL.len()],
}

impl ToolKind {
    /// The weight of each criterion, in percent.
    pub fn weights(self) -> [u32; Criterion::ALL.len()] {
        match self {
            Self::Detector => [50, 20, 15, 15],
            Self::Analytics => [30, 25, 25, 20],
            Self::Virtualisation => [35, 20, 15, 30],
        }
    }
}

/// The attempts of the newest 30 days, or as many as a shorter history would have in them.
fn monthly_attempts(history: &History) -> f64 {
    let start = history.newest().map(|newest| newest - MONTH);
    let recent =
        history.batches.iter().filter(|batch| !history[batch.run].experiment && history[batch.run].started_at >= start);
    let first_start = history.runs.iter().filter(|run| !run.experiment).find_map(|run| run.started_at);
    let length = history.newest().zip(first_start).map_or(MONTH, |(last, first)| last - first);
    let attempts: f64 = recent.map(|batch| batch.attempts as f64).sum();
    attempts * MONTH.per(length.clamp(Period::DAY, MONTH))
}

fn privacy(sends: Exposure, retention: Option<Retention>, masked: Rate) -> f64 {
    if sends == Exposure::Nothing {
        return BEST;
    }
    let for_credentials = f64::from(sends >= Exposure::Failures && masked.hits > 0);
    let for_retention = retention.map_or(0.0, Retention::penalty);
    // Each level of exposure takes one point off.
    let for_exposure = f64::from(sends as u8);
    (BEST - for_exposure - for_credentials - for_retention).max(WORST)
}

impl Rating {
    pub fn new(offer: Offer, card: Option<&Scorecard>, history: &History, masked: Rate) -> Self {
        let monthly_attempts = monthly_attempts(history);
        let usage_cost = offer.price_per_million.map(|price| price * monthly_attempts / MILLION);
        let monthly_cost = [usage_cost, offer.monthly_fee].into_iter().flatten().reduce(|a, b| a + b);
        let scaled = |share: f64| WORST + (BEST - WORST) * share.clamp(0.0, 1.0);

        let f1 = card.and_then(Scorecard::f1);
        let accuracy = if offer.kind == ToolKind::Virtualisation { offer.fidelity } else { f1.map(scaled) };
        let cost = match monthly_cost {
            Some(cost) if cost > 0.0 => offer.monthly_budget.map(|budget| scaled(1.0 - cost / budget)),
            Some(_) => Some(BEST),
            None => None,
        };
        let privacy = offer.sends.map(|sends| privacy(sends, offer.retention, masked));
        Self { offer, monthly_attempts, monthly_cost, masked, scores: [accuracy, cost, privacy, offer.integration] }
    }

    /// The weighted mean, once every criterion is rated. A mean of the others would flatter the tool.
    pub fn total(&self) -> Option<f64> {
        self.scores
            .iter()
            .zip(self.offer.kind.weights())
            .map(|(score, weight)| Some((*score)? * f64::from(weight) / 100.0))
            .sum()
    }
}
