//! One test's attempts, failures and most telling hunt.

use anyhow::Result;
use foldhash::HashMap;

use super::Desk;
use crate::analysis::{Analysis, Experiment, Timeline};
use crate::failure::Failure;
use crate::model::{FailureRef, TestId};

/// A test's timeline with the text of its failures.
pub struct Story {
    pub timeline: Timeline,
    pub hunt: Option<Experiment>,
    failures: HashMap<u32, Failure>,
}

impl Story {
    pub fn failure(&self, failure: FailureRef) -> Option<&Failure> {
        self.failures.get(&failure.text)
    }
}

impl Desk {
    pub fn story(&self, analysis: &Analysis, test: TestId) -> Result<Story> {
        self.store.read(|store| {
            let timeline = analysis.timeline(test, store.attempts_of(&analysis.history, test)?);
            let mut failures = HashMap::default();
            for failure in
                timeline.executions.iter().flat_map(|(_, attempts)| attempts).filter_map(|attempt| attempt.failure)
            {
                if !failures.contains_key(&failure.text) {
                    failures.extend(store.failure(&analysis.history, failure)?.map(|text| (failure.text, text)));
                }
            }
            let mut hunts = analysis.hunts(test);
            let hunt = Experiment::most_telling(&analysis.history, &hunts).map(|at| hunts.swap_remove(at));
            Ok(Story { timeline, hunt, failures })
        })
    }
}
