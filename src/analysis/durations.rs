//! How much a test's duration varies.

use crate::model::Millis;

/// Durations are unsteady if they vary by more than this share of their mean.
const UNSTEADY_VARIATION: f64 = 0.5;
/// The variation of a test that is quicker than this is only noise.
const SHORTEST_TO_JUDGE_MS: f64 = 100.0;
/// Fewer durations than this say too little about their spread.
const FEWEST_TO_JUDGE: usize = 5;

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
        let variance = (self.squares - self.sum * mean).max(0.0) / (self.count - 1) as f64;
        Some(variance.sqrt() / mean)
    }

    pub(super) fn by_variation(&self, other: &Self) -> std::cmp::Ordering {
        let rank = |durations: &Self| (durations.is_unsteady(), durations.variation().unwrap_or(0.0));
        rank(self).partial_cmp(&rank(other)).unwrap_or(std::cmp::Ordering::Equal)
    }

    pub fn is_unsteady(&self) -> bool {
        self.count >= FEWEST_TO_JUDGE
            && self.mean_ms() >= Some(SHORTEST_TO_JUDGE_MS)
            && self.variation() > Some(UNSTEADY_VARIATION)
    }
}
