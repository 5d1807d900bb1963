//! What a survey that starts at a checkpoint has to know of the runs before it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Neighbours;
use super::crowds::{UsualShare, find_crowds};
use crate::analysis::scoped_runs::{Line, ScopedRuns};
use crate::model::{Execution, History, RunId, TestId, VariantId};

/// How things stood just before a run. That is all that a survey from there on needs of the runs before it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Backdrop {
    pub run: RunId,
    pub(super) usual: UsualShare,
    red_on_default: BTreeSet<(TestId, VariantId)>,
}

impl Backdrop {
    /// The backdrop of a later run. `neighbours` must have been surveyed from this one.
    pub fn moved_to(&self, run: RunId, history: &History, scoped: &ScopedRuns, neighbours: &Neighbours) -> Self {
        let between = self.run..run;
        let mut moved = Self { run, usual: self.usual.clone(), red_on_default: BTreeSet::new() };
        find_crowds(history, scoped, &neighbours.new_failures, between.clone(), &mut moved.usual);
        for test in history.test_ids().filter(|&test| history[test].ever_failed()) {
            let mut red = self.red_variants(history, test);
            for execution in scoped.executions_during(history, test, between.clone()) {
                red.note(scoped, &execution);
            }
            let variants = (0..history.variants.len()).map(VariantId::new).filter(|&variant| red.is_in(variant));
            moved.red_on_default.extend(variants.map(|variant| (test, variant)));
        }
        moved
    }

    pub(super) fn red_variants(&self, history: &History, test: TestId) -> RedOnDefault {
        let mut red = vec![false; history.variants.len()];
        for (_, variant) in self.red_on_default.range((test, VariantId::new(0))..(test, VariantId::END)) {
            red[variant.index()] = true;
        }
        RedOnDefault(red)
    }
}

/// For each variant, whether one test has failed on the default branch and not passed there since.
pub(super) struct RedOnDefault(Vec<bool>);

impl RedOnDefault {
    pub fn is_in(&self, variant: VariantId) -> bool {
        self.0[variant.index()]
    }

    pub fn is_in_any_variant(&self) -> bool {
        self.0.contains(&true)
    }

    pub fn note(&mut self, scoped: &ScopedRuns, execution: &Execution) {
        if scoped.line(execution.run) == Line::Default {
            self.0[execution.variant.index()] = !execution.passed();
        }
    }
}
