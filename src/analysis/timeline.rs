//! One test's detail, attempt by attempt.

use std::collections::BTreeMap;

use super::{Analysis, Durations};
use crate::model::{Attempt, Execution, Rate, RunId, Status, TestId, VariantId};

/// A dimension with this many values is shown however few attempts share each.
const FEW_VALUES: usize = 4;

#[derive(Clone, Debug)]
pub struct Timeline {
    pub test: TestId,
    /// Each execution with its attempts, ordered by run and variant. Skipped executions are included.
    pub executions: Vec<(Execution, Vec<Attempt>)>,
    /// The runs and the variants of those executions, each in order.
    pub runs: Vec<RunId>,
    pub variants: Vec<VariantId>,
    /// The durations in the variant where they vary most. One variant being slower than another is not unsteadiness.
    pub durations: Durations,
    /// Failed attempts by dimension and value, for the dimensions that vary.
    pub dimensions: BTreeMap<String, BTreeMap<String, Rate>>,
}

impl Analysis {
    /// `attempts` are the test's, in order, and include all that are in the window.
    pub fn timeline(&self, test: TestId, mut attempts: Vec<Attempt>) -> Timeline {
        let history = &*self.history;
        attempts.retain(|attempt| self.scoped.shows(&history[attempt.batch]));
        let mut by_variant = BTreeMap::<VariantId, Durations>::new();
        let mut by_set = BTreeMap::<usize, Rate>::new();
        for attempt in attempts.iter().filter(|attempt| attempt.status != Status::Skip) {
            by_set.entry(history[attempt.batch].dimension_set).or_default().record(attempt.failed());
            if let (Status::Pass, Some(duration)) = (attempt.status, attempt.duration) {
                by_variant.entry(attempt.variant).or_default().record(duration);
            }
        }
        let mut dimensions: BTreeMap<String, BTreeMap<String, Rate>> = BTreeMap::new();
        for (set, rate) in by_set {
            for (key, value) in &history.dimension_sets[set] {
                *dimensions.entry(key.clone()).or_default().entry(value.clone()).or_default() += rate;
            }
        }
        let tried = attempts.iter().filter(|attempt| attempt.status != Status::Skip).count();
        // One value says nothing, and neither does a value for every attempt, such as a request id.
        let most_values = (tried / 2).max(FEW_VALUES);
        dimensions.retain(|_, values| values.len() > 1 && values.len() <= most_values);

        let execution = |attempts: &[Attempt]| {
            let (run, variant) = attempts[0].job();
            let mut execution = Execution::new(run, variant);
            attempts.iter().for_each(|attempt| execution.record_as(attempt.status, history.rerun_of(attempt)));
            (execution, attempts.to_vec())
        };
        let executions: Vec<_> = attempts.chunk_by(|a, b| a.job() == b.job()).map(execution).collect();
        let (mut runs, mut variants): (Vec<_>, Vec<_>) =
            executions.iter().map(|(execution, _)| execution.job()).unzip();
        runs.dedup();
        variants.sort_unstable();
        variants.dedup();
        let durations = by_variant.into_values().max_by(Durations::by_variation).unwrap_or_default();
        Timeline { test, executions, runs, variants, durations, dimensions }
    }

    /// Failure rates in `buckets` equal stretches of the window.
    pub fn rates_over_time<'a>(
        &self,
        executions: impl IntoIterator<Item = &'a Execution>,
        buckets: usize,
    ) -> Vec<Rate> {
        let mut rates = vec![Rate::default(); buckets];
        for execution in executions.into_iter().filter(|execution| execution.failed() || execution.passed()) {
            if let Some(rate) = rates.get_mut(self.scoped.bucket(&self.history, execution.run, buckets)) {
                rate.record(execution.failed());
            }
        }
        rates
    }

    /// How many of `runs` fall in each of `buckets` equal stretches of the window.
    pub fn counts_over_time(&self, runs: &[RunId], buckets: usize) -> Vec<usize> {
        let mut counts = vec![0; buckets];
        for same in runs.chunk_by(|a, b| a == b) {
            if let Some(count) = counts.get_mut(self.scoped.bucket(&self.history, same[0], buckets)) {
                *count += same.len();
            }
        }
        counts
    }

    /// Mean durations in `buckets` equal stretches of the window.
    pub fn durations_over_time(&self, timeline: &Timeline, buckets: usize) -> Vec<Option<f64>> {
        let mut spreads = vec![Durations::default(); buckets];
        for (execution, attempts) in &timeline.executions {
            if let Some(spread) = spreads.get_mut(self.scoped.bucket(&self.history, execution.run, buckets)) {
                attempts
                    .iter()
                    .filter(|attempt| attempt.status != Status::Skip)
                    .filter_map(|attempt| attempt.duration)
                    .for_each(|ms| spread.record(ms));
            }
        }
        spreads.iter().map(Durations::mean_ms).collect()
    }
}

impl Timeline {
    pub fn at(&self, run: RunId, variant: VariantId) -> Option<&(Execution, Vec<Attempt>)> {
        let index = self.executions.binary_search_by_key(&(run, variant), |(execution, _)| execution.job());
        index.ok().map(|index| &self.executions[index])
    }
}
