//! One test's attempts, failures and most telling hunt.

use anyhow::Result;
use foldhash::HashMap;

use super::{Desk, InCommon};
use crate::analysis::{Analysis, Experiment, Timeline};
use crate::failure::{Failure, Output};
use crate::model::{Attempt, BatchId, Diagnosis, FailureRef, History, RunId, Sequence, TestId, VariantId};

/// A test's timeline with the text of its failures.
pub struct TestDetail {
    pub timeline: Timeline,
    pub hunt: Option<Experiment>,
    pub in_common: InCommon,
    pub diagnosis: Option<Diagnosis>,
    /// The failures, by the number of their stored text.
    failures: HashMap<u32, Failure>,
    /// What attempts printed, by batch and try.
    outputs: HashMap<(BatchId, i32), Output>,
}

impl TestDetail {
    pub fn failure(&self, failure: FailureRef) -> Option<&Failure> {
        self.failures.get(&failure.text)
    }

    /// What an attempt printed, where that was kept.
    pub fn output(&self, attempt: &Attempt) -> Option<String> {
        self.outputs.get(&(attempt.batch, attempt.try_number)).map(super::dossier::readable)
    }
}

impl Desk {
    /// The order in which one variant of one run ran its tests.
    pub fn order(&self, history: &History, run: RunId, variant: VariantId) -> Result<Vec<Sequence>> {
        Ok(self.store.order_reader(history).read(run, variant)?)
    }

    pub fn test_detail(&self, analysis: &Analysis, test: TestId) -> Result<TestDetail> {
        self.store.read(|store| {
            let attempts = store.attempts_since(&analysis.history, test, analysis.scoped.start())?;
            let timeline = analysis.timeline(test, attempts);
            let mut failures = HashMap::default();
            let attempts = timeline.executions.iter().flat_map(|(_, attempts)| attempts);
            for failure in attempts.filter_map(|attempt| attempt.failure) {
                if !failures.contains_key(&failure.text) {
                    failures.extend(store.failure(&analysis.history, failure)?.map(|text| (failure.text, text)));
                }
            }
            let mut hunts = analysis.hunts(test);
            let hunt = Experiment::most_telling(&analysis.history, &hunts).map(|at| hunts.swap_remove(at));
            let outputs = store.outputs_of(&analysis.history, test)?;
            let in_common = self.in_common(analysis, &timeline)?;
            let diagnosis = self.diagnosis(&analysis.history[test].id)?;
            Ok(TestDetail { timeline, hunt, in_common, diagnosis, failures, outputs })
        })
    }
}
