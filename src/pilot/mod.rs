//! Scores detectors against people's labels.

mod scorecard;
mod truth;

use std::collections::BTreeMap;

pub use self::scorecard::{Cell, Scorecard};
pub use self::truth::{Opinions, Truth};
use crate::analysis::{Analysis, Detector};
use crate::model::{Flag, Label, TestId, words};

words! {
    pub enum Decision {
        Collect = "collect",
    }
}

/// Every built-in and imported detector, side by side.
pub struct Comparison {
    pub truth: Truth,
    /// The built-in detectors, then the imported ones by name.
    pub cards: Vec<Scorecard>,
}

impl Comparison {
    pub fn new(analysis: &Analysis, labels: Vec<Label>, flags: &[Flag]) -> Self {
        let by_id = analysis.history.tests_by_id();
        let truth = Truth::new(labels, &by_id);
        let mut cards: Vec<(&str, Vec<TestId>)> = Vec::new();
        for &detector in Detector::ALL {
            let flagged = analysis.findings.iter().filter(|finding| finding.is_flagged_by(detector));
            cards.push((detector.word(), flagged.map(|finding| finding.test).collect()));
        }
        let mut imported: BTreeMap<&str, Vec<TestId>> = BTreeMap::new();
        for flag in flags {
            imported
                .entry(&flag.detector)
                .or_default()
                .extend(by_id.get(flag.test_id.as_str()).filter(|_| flag.raised));
        }
        cards.extend(imported);
        let cards = cards.into_iter().map(|(name, flagged)| Scorecard::new(name, &flagged, &truth, analysis)).collect();
        Self { truth, cards }
    }
}
