//! What each detector says of the tests.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::analysis::{Analysis, Detector};
use crate::model::{Flag, Period, TestId, Timestamp};

#[derive(Clone, Copy)]
pub struct FirstFlag {
    pub test: TestId,
    pub at: Timestamp,
    /// By when the team could have known of it.
    pub known_at: Timestamp,
}

#[derive(Default)]
pub struct Stance {
    pub name: String,
    pub flagged: HashSet<TestId>,
    /// Those above zero.
    pub scores: HashMap<TestId, f64>,
    /// An imported detector's first flag on each test.
    raised: Vec<FirstFlag>,
}

impl Stance {
    /// The built-in detectors, then by name those with `flags` or among `others`.
    pub fn all<'a>(
        analysis: &Analysis,
        flags: impl Iterator<Item = &'a Flag>,
        others: impl Iterator<Item = &'a str>,
        tests: &HashMap<&str, TestId>,
    ) -> Vec<Self> {
        let built_in = |&detector: &Detector| {
            let failing = || {
                analysis.findings.iter().filter(|finding| finding.failed_runs > 0 || finding.verdict.needs_attention())
            };
            let flagged =
                failing().filter(|finding| finding.is_flagged_by(detector)).map(|finding| finding.test).collect();
            let scores = failing()
                .filter_map(|finding| Some((finding.test, finding.score_by(detector).filter(|&score| score > 0.0)?)));
            Self { name: detector.to_string(), flagged, scores: scores.collect(), ..Self::default() }
        };
        let mut imported: BTreeMap<&str, Self> =
            others.filter(|name| name.parse::<Detector>().is_err()).map(|name| (name, Self::default())).collect();
        // Oldest first, so the newest score and the first flag remain.
        for flag in flags {
            let stance = imported.entry(&flag.detector).or_default();
            let Some(&test) = tests.get(flag.test_id.as_str()) else { continue };
            stance.scores.extend(flag.score.map(|score| (test, score)));
            if flag.raised && stance.flagged.insert(test) {
                stance.raised.push(FirstFlag { test, at: flag.flagged_at, known_at: flag.imported_at });
            }
        }
        let named = |(name, mut stance): (&str, Self)| {
            stance.scores.retain(|_, score| *score > 0.0);
            Self { name: name.to_owned(), ..stance }
        };
        Detector::ALL.iter().map(built_in).chain(imported.into_iter().map(named)).collect()
    }

    pub fn is_built_in(&self) -> bool {
        self.name.parse::<Detector>().is_ok()
    }

    /// When it first flagged each test that it ever did.
    pub fn first_flagged(&self, analysis: &Analysis, since: Timestamp) -> Vec<FirstFlag> {
        match self.name.parse() {
            Ok(detector) => analysis
                .first_flagged(detector, since)
                .into_iter()
                .map(|(test, at)| FirstFlag { test, at, known_at: at + Period::WEEK })
                .collect(),
            Err(_) => self.raised.clone(),
        }
    }
}
