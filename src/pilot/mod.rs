//! Scores detectors against people's labels, and decides whether one may drive the gate.

mod decision;
mod detector_flags;
mod duel;
mod estimate;
mod population;
mod queue;
mod rating;
mod scorecard;
mod terms;
mod trigger;
mod trust;
mod truth;
mod weeks;

pub use self::decision::{Decision, Standing};
pub use self::detector_flags::DetectorFlags;
pub use self::duel::{Duel, Lead};
pub use self::estimate::Estimate;
pub use self::population::Population;
pub use self::queue::{Lineup, Queue, Sitting, Team};
pub use self::rating::{BEST, Criterion, Exposure, Offer, Rating, Retention, ToolKind};
pub use self::scorecard::{MatrixCell, Point, Scorecard};
pub use self::terms::{Governance, Stage, Terms};
pub use self::trigger::{Accepted, fired};
pub use self::trust::Trust;
pub use self::truth::{Agreement, Opinions, Truth};
pub use self::weeks::Week;
use crate::analysis::{Analysis, Assessment, Detector};
use crate::model::{Flag, Judgement, Label, Rate, TestId};

/// One detector: how it scores, and what follows from that.
pub struct Trial {
    pub card: Scorecard,
    pub standing: Standing,
}

/// How many of the failures that people labelled the gate assesses as flakes.
#[derive(Clone, Copy, Default)]
pub struct GateScore {
    pub flakes: Rate,
    pub real: Rate,
}

/// Every built-in and imported detector, side by side.
pub struct Comparison {
    pub truth: Truth,
    /// The built-in detectors, then the imported ones by name.
    pub trials: Vec<Trial>,
    pub population: Population,
    /// The tests on which people differ.
    pub disputed: Vec<TestId>,
    pub agreements: Vec<Agreement>,
    pub gate: GateScore,
}

impl Comparison {
    pub fn new(analysis: &Analysis, labels: Vec<Label>, flags: &[Flag], governance: &Governance) -> Self {
        let by_id = analysis.history.tests_by_id();
        let truth = Truth::new(labels, &by_id);
        let governed = governance.steps.iter().map(|step| &step.detector).chain(governance.trusted).map(String::as_str);
        let all_flags = DetectorFlags::all(analysis, flags, governance, &by_id);
        let is_classic = |detector_flags: &DetectorFlags| {
            detector_flags.name.parse().is_ok_and(|detector: Detector| detector != Detector::Evidence)
        };
        let on_trial = |detector_flags: &DetectorFlags| {
            !is_classic(detector_flags) || governed.clone().any(|name| name == detector_flags.name)
        };
        let population = Population::new(analysis, &all_flags, on_trial, &truth);
        let trial = |detector_flags| {
            let card = Scorecard::new(detector_flags, &population);
            Trial { standing: Standing::new(&card, analysis, &truth, governance), card }
        };
        Self {
            trials: all_flags.into_iter().map(trial).collect(),
            disputed: truth.disputed().collect(),
            agreements: truth.agreements(),
            gate: score_gate(analysis, &truth),
            population,
            truth,
        }
    }

    pub fn trial(&self, name: &str) -> Option<&Trial> {
        self.trials.iter().find(|trial| trial.card.name() == name)
    }

    /// The detectors on trial, then the other imported ones, then the rest.
    pub fn by_interest(&self) -> Vec<&Trial> {
        let mut trials: Vec<&Trial> = self.trials.iter().collect();
        trials.sort_by_key(|trial| (!trial.standing.is_under_way(), trial.card.detector_flags.is_built_in()));
        trials
    }

    /// The detectors other than `trial`, in the order of [`Self::by_interest`].
    pub fn rivals(&self, trial: &Trial) -> impl Iterator<Item = &Trial> {
        self.by_interest().into_iter().filter(|rival| rival.card.name() != trial.card.name())
    }

    pub fn duel<'a>(&self, first: &'a Trial, second: &'a Trial) -> Duel<'a> {
        Duel::new(&first.card.detector_flags, &second.card.detector_flags, &self.truth)
    }

    pub fn flaggers(&self, test: TestId) -> Vec<&str> {
        self.trials
            .iter()
            .filter(|trial| trial.card.detector_flags.flagged.contains(&test))
            .map(|trial| trial.card.name())
            .collect()
    }
}

fn score_gate(analysis: &Analysis, truth: &Truth) -> GateScore {
    let mut score = GateScore::default();
    // Assessing every failure is slow, and is of no use unless some failure has a label.
    let failures: &[_] = if truth.failures.is_empty() { &[] } else { analysis.assessed() };
    for failure in failures {
        let excused = failure.assessment == Assessment::Flake;
        match truth.of_failure(&analysis.history, failure.test, &failure.execution).map(Opinions::judgement) {
            Some(Judgement::Flaky) => score.flakes.record(excused),
            Some(Judgement::NotFlaky) => score.real.record(excused),
            Some(Judgement::Unsure) | None => {}
        }
    }
    score
}
