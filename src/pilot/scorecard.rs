//! One detector's confusion matrix.

use super::{DetectorFlags, Estimate, Population};
use crate::model::{Judgement, TestId, words};

/// The curve of precision and recall has at most this many thresholds.
const MOST_POINTS: usize = 24;

/// Thresholds are rounded down to three decimals, so that the one shown gives the figures shown.
const STEPS_PER_UNIT: f64 = 1000.0;

words! {
    pub enum MatrixCell {
        TruePositive = "flagged and flaky",
        FalsePositive = "flagged, but not flaky",
        FalseNegative = "flaky, but missed",
        TrueNegative = "not flagged and not flaky",
        InDoubt = "flagged, and unsure or disputed",
        Unlabelled = "flagged, with no label yet",
    }
}

/// Precision and recall, had the detector flagged every score from `threshold` up.
pub struct Point {
    pub threshold: f64,
    /// How many tests it would flag.
    pub flags: usize,
    pub precision: Estimate,
    pub recall: Estimate,
}

pub struct Scorecard {
    pub detector_flags: DetectorFlags,
    pub precision: Option<Estimate>,
    pub recall: Option<Estimate>,
    pub false_positive_rate: Option<Estimate>,
    /// The estimates allow for the queue's sampling, so they are not the plain ratios of the cells.
    pub is_weighted: bool,
    /// The points are ordered with the highest threshold first.
    pub curve: Vec<Point>,
    /// The tests of each cell, in the backlog's order.
    cells: [Vec<TestId>; MatrixCell::ALL.len()],
}

/// The F1 score is the harmonic mean of precision and recall, so it is high only where both are.
fn f1(precision: Estimate, recall: Estimate) -> f64 {
    let sum = precision.value + recall.value;
    if sum > 0.0 { 2.0 * precision.value * recall.value / sum } else { 0.0 }
}

fn curve(detector_flags: &DetectorFlags, population: &Population) -> Vec<Point> {
    let labelled = population.tests().filter(|(_, label)| label.is_some());
    let rounded = |&score: &f64| {
        let nearest = (score * STEPS_PER_UNIT).round();
        let steps = if nearest / STEPS_PER_UNIT > score { nearest - 1.0 } else { nearest };
        steps / STEPS_PER_UNIT
    };
    let mut scores: Vec<f64> = labelled.filter_map(|(test, _)| detector_flags.scores.get(&test)).map(rounded).collect();
    scores.sort_by(f64::total_cmp);
    scores.dedup();
    let point = |&threshold: &f64| {
        let census = population.census(|test| detector_flags.scores.get(&test) >= Some(&threshold));
        let flags = detector_flags.scores.values().filter(|&&score| score >= threshold).count();
        Some(Point { threshold, flags, precision: census.precision()?, recall: census.recall()? })
    };
    let stride = scores.len().div_ceil(MOST_POINTS).max(1);
    scores.iter().step_by(stride).rev().filter_map(point).collect()
}

impl Scorecard {
    pub fn new(detector_flags: DetectorFlags, population: &Population) -> Self {
        let mut cells: [Vec<TestId>; MatrixCell::ALL.len()] = Default::default();
        for (test, label) in population.tests() {
            let cell = match (detector_flags.flagged.contains(&test), label) {
                (true, None) => MatrixCell::Unlabelled,
                (true, Some(Judgement::Unsure)) => MatrixCell::InDoubt,
                (false, None | Some(Judgement::Unsure)) => continue,
                (true, Some(Judgement::Flaky)) => MatrixCell::TruePositive,
                (true, Some(Judgement::NotFlaky)) => MatrixCell::FalsePositive,
                (false, Some(Judgement::Flaky)) => MatrixCell::FalseNegative,
                (false, Some(Judgement::NotFlaky)) => MatrixCell::TrueNegative,
            };
            cells[cell as usize].push(test);
        }
        let census = population.census(|test| detector_flags.flagged.contains(&test));
        Self {
            precision: census.precision(),
            recall: census.recall(),
            false_positive_rate: census.false_positive_rate(),
            is_weighted: census.is_weighted(),
            curve: curve(&detector_flags, population),
            cells,
            detector_flags,
        }
    }

    pub fn name(&self) -> &str {
        &self.detector_flags.name
    }

    pub fn f1(&self) -> Option<f64> {
        Some(f1(self.precision?, self.recall?))
    }

    /// The threshold with the highest F1 score. Of several that are equally good, it is the lowest.
    pub fn best_threshold(&self) -> Option<f64> {
        let score = |point: &Point| f1(point.precision, point.recall);
        self.curve.iter().max_by(|a, b| score(a).total_cmp(&score(b))).map(|best| best.threshold)
    }

    pub fn tests(&self, cell: MatrixCell) -> &[TestId] {
        &self.cells[cell as usize]
    }

    pub fn count(&self, cell: MatrixCell) -> usize {
        self.tests(cell).len()
    }

    pub fn labelled_flags(&self) -> usize {
        self.count(MatrixCell::TruePositive) + self.count(MatrixCell::FalsePositive)
    }
}
