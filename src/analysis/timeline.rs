//! One test's story, attempt by attempt.

use std::collections::BTreeMap;

use super::Analysis;
use crate::model::{Attempt, Execution, Millis, Rate, RunId, Status, TestId, VariantId};

/// Durations that vary by more than this share of their mean are unsteady...
const UNSTEADY_VARIATION: f64 = 0.5;
/// ...unless the test is so quick, or so rarely run, that this is only noise.
const SHORTEST_TO_JUDGE_MS: f64 = 100.0;
const FEWEST_TO_JUDGE: usize = 5;

#[derive(Clone, Debug)]
pub struct Timeline {
    pub test: TestId,
    /// Skipped ones too, ordered by run and variant.
    pub executions: Vec<(Execution, Vec<Attempt>)>,
    /// The runs and variants among those, in order.
    pub runs: Vec<RunId>,
    pub variants: Vec<VariantId>,
    /// In the variant where they vary most. One variant being slower than another is not unsteadiness.
    pub durations: Durations,
    /// Failed attempts by dimension and value, for the dimensions that vary.
    pub dimensions: BTreeMap<String, BTreeMap<String, Rate>>,
}

/// The spread of a test's passing durations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Durations {
    count: usize,
    sum: f64,
    squares: f64,
}

impl Durations {
    pub fn record(&mut self, duration: Millis) {
        let ms = f64::from(duration.get());
        *self = Self { count: self.count + 1, sum: self.sum + ms, squares: self.squares + ms * ms };
    }

    pub fn mean_ms(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    /// The coefficient of variation.
    pub fn variation(&self) -> Option<f64> {
        let mean = self.mean_ms().filter(|&mean| mean > 0.0 && self.count > 1)?;
        Some(((self.squares - self.sum * mean).max(0.0) / (self.count - 1) as f64).sqrt() / mean)
    }

    pub(super) fn by_variation(&self, other: &Self) -> std::cmp::Ordering {
        let rank = |own: &Self| (own.is_unsteady(), own.variation().unwrap_or(0.0));
        rank(self).partial_cmp(&rank(other)).unwrap_or(std::cmp::Ordering::Equal)
    }

    pub fn is_unsteady(&self) -> bool {
        self.count >= FEWEST_TO_JUDGE
            && self.mean_ms() >= Some(SHORTEST_TO_JUDGE_MS)
            && self.variation() > Some(UNSTEADY_VARIATION)
    }
}

impl Analysis {
    /// `attempts` are all of the test's, in order.
    pub fn timeline(&self, test: TestId, mut attempts: Vec<Attempt>) -> Timeline {
        let history = &*self.history;
        attempts.retain(|attempt| self.frame.shows(&history[attempt.batch]));
        let (mut by_variant, mut by_set) = (BTreeMap::<VariantId, Durations>::new(), BTreeMap::<usize, Rate>::new());
        for attempt in attempts.iter().filter(|attempt| attempt.status != Status::Skip) {
            by_set.entry(history[attempt.batch].dimension_set).or_default().record(attempt.status == Status::Fail);
            attempt
                .duration
                .filter(|_| attempt.status == Status::Pass)
                .into_iter()
                .for_each(|duration| by_variant.entry(history[attempt.batch].variant).or_default().record(duration));
        }
        let mut dimensions: BTreeMap<String, BTreeMap<String, Rate>> = BTreeMap::new();
        for (set, rate) in by_set {
            for (key, value) in &history.dimension_sets[set] {
                *dimensions.entry(key.clone()).or_default().entry(value.clone()).or_default() += rate;
            }
        }
        let tried = attempts.iter().filter(|attempt| attempt.status != Status::Skip).count();
        // One value says nothing, and neither does a value for every attempt, such as a request id.
        dimensions.retain(|_, values| values.len() > 1 && values.len() <= (tried / 2).max(4));

        let execution = |attempts: &[Attempt]| {
            let (run, variant) = history[attempts[0].batch].job();
            let mut execution = Execution::new(run, variant);
            attempts.iter().for_each(|attempt| execution.record(attempt.status));
            (execution, attempts.to_vec())
        };
        let executions: Vec<_> =
            attempts.chunk_by(|a, b| history[a.batch].job() == history[b.batch].job()).map(execution).collect();
        let (mut runs, mut variants): (Vec<_>, Vec<_>) =
            executions.iter().map(|(execution, _)| (execution.run, execution.variant)).unzip();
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
            if let Some(rate) = rates.get_mut(self.frame.bucket(&self.history, execution.run, buckets)) {
                rate.record(execution.failed());
            }
        }
        rates
    }

    /// How many of `runs` fall in each of `buckets` equal stretches of the window.
    pub fn counts_over_time(&self, runs: &[RunId], buckets: usize) -> Vec<usize> {
        let mut counts = vec![0; buckets];
        for same in runs.chunk_by(|a, b| a == b) {
            if let Some(count) = counts.get_mut(self.frame.bucket(&self.history, same[0], buckets)) {
                *count += same.len();
            }
        }
        counts
    }

    /// Mean durations in `buckets` equal stretches of the window.
    pub fn durations_over_time(&self, timeline: &Timeline, buckets: usize) -> Vec<Option<f64>> {
        let mut spreads = vec![Durations::default(); buckets];
        for (execution, attempts) in &timeline.executions {
            if let Some(spread) = spreads.get_mut(self.frame.bucket(&self.history, execution.run, buckets)) {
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
        let index =
            self.executions.binary_search_by_key(&(run, variant), |(execution, _)| (execution.run, execution.variant));
        index.ok().map(|index| &self.executions[index])
    }
}
