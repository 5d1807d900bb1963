//! A proportion that keeps its counts, so that it can always show its uncertainty.

use std::fmt;

use super::text::{percent, percent_number};

/// The chance of error that a claim made with 95% confidence allows.
const ALLOWED_ERROR: f64 = 0.05;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Rate {
    pub hits: usize,
    pub total: usize,
}

impl Rate {
    pub const FEWEST_CLEAN_RUNS: usize = 20;

    /// The lowest rate that so many clean runs rule out with 95% confidence.
    pub fn ruled_out_by(clean_runs: usize) -> f64 {
        1.0 - ALLOWED_ERROR.powf(1.0 / clean_runs as f64)
    }

    pub fn new(hits: usize, total: usize) -> Self {
        Self { hits, total }
    }

    pub fn record(&mut self, hit: bool) {
        self.hits += usize::from(hit);
        self.total += 1;
    }

    pub fn value(self) -> Option<f64> {
        (self.total > 0).then(|| self.hits as f64 / self.total as f64)
    }

    /// The log-likelihood of these hits and misses, had their own rate been the true one.
    pub fn log_likelihood(self) -> f64 {
        let term = |count: usize| if count == 0 { 0.0 } else { count as f64 * (count as f64 / self.total as f64).ln() };
        term(self.hits) + term(self.total - self.hits)
    }

    /// The 95% Wilson interval.
    pub fn interval(self) -> Option<(f64, f64)> {
        /// A normal distribution has 95% of its weight within this many standard deviations of its mean.
        const Z: f64 = 1.959_964;
        let p = self.value()?;
        let n = self.total as f64;
        let centre = p + Z * Z / (2.0 * n);
        let margin = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
        let bound = |edge: f64| edge / (1.0 + Z * Z / n);
        let low = if self.hits == 0 { 0.0 } else { bound(centre - margin) };
        let high = if self.hits == self.total { 1.0 } else { bound(centre + margin) };
        Some((low, high))
    }

    pub fn low(self) -> Option<f64> {
        self.interval().map(|(low, _)| low)
    }

    pub fn high(self) -> Option<f64> {
        self.interval().map(|(_, high)| high)
    }

    /// The chance of this many hits or fewer, if each trial hits with the chance `share`. It is the binomial tail.
    pub fn chance_of_so_few_hits(self, share: f64) -> f64 {
        if share >= 1.0 {
            return if self.hits < self.total { 0.0 } else { 1.0 };
        }
        // Each term is kept as a logarithm, because with many trials the first ones are too small for a float.
        let odds = share / (1.0 - share);
        let mut log_term = self.total as f64 * (1.0 - share).ln();
        let mut chance = 0.0;
        for hits in 0..=self.hits {
            chance += log_term.exp();
            log_term += (odds * (self.total - hits) as f64 / (hits + 1) as f64).ln();
        }
        chance
    }

    /// The chance of so many more hits in a row. It allows for how little a few trials say about a rate, by
    /// crediting the rate with half a hit and half a miss (a beta-binomial with Jeffreys' prior).
    pub fn chance_of_hits_in_a_row(self, hits: usize) -> f64 {
        /// A longer streak changes no decision, and weighing each of its runs would take quadratic time.
        const LONGEST: usize = 200;
        let chance_of_next = |more: usize| ((self.hits + more) as f64 + 0.5) / ((self.total + more) as f64 + 1.0);
        (0..hits.min(LONGEST)).map(chance_of_next).product()
    }

    /// How many clean runs rule out the lower bound of this rate with 95% confidence.
    pub fn clean_runs_to_rule_out(self) -> Option<usize> {
        let low = self.low().filter(|&low| low > 0.0)?;
        let runs_needed = (ALLOWED_ERROR.ln() / (1.0 - low).ln()).ceil() as usize;
        Some(Self::FEWEST_CLEAN_RUNS.max(runs_needed))
    }
}

impl std::ops::AddAssign for Rate {
    fn add_assign(&mut self, other: Self) {
        *self = Self::new(self.hits + other.hits, self.total + other.total);
    }
}

impl FromIterator<bool> for Rate {
    fn from_iter<I: IntoIterator<Item = bool>>(trials: I) -> Self {
        let mut rate = Self::default();
        trials.into_iter().for_each(|hit| rate.record(hit));
        rate
    }
}

/// Shows the rate with its interval, as in `14% (10–18)`.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const NARROW_INTERVAL: f64 = 0.015;
        const SINGLE_DIGIT_PERCENT: std::ops::Range<f64> = 0.01..0.1;
        let Some((value, (low, high))) = self.value().zip(self.interval()) else {
            return f.pad("–");
        };
        // Whole numbers would hide an interval this narrow.
        if high - low < NARROW_INTERVAL && SINGLE_DIGIT_PERCENT.contains(&value) {
            return f.pad(&format!("{:.1}% ({:.1}–{:.1})", 100.0 * value, 100.0 * low, 100.0 * high));
        }
        f.pad(&format!("{} ({}–{})", percent(value), percent_number(low), percent_number(high)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_intervals_match_the_worked_figures() {
        let shown = |hits, total| {
            let (low, high) = Rate::new(hits, total).interval().unwrap();
            format!("{low:.3} to {high:.3}")
        };
        assert_eq!(shown(17, 20), "0.640 to 0.948");
        assert_eq!(shown(34, 40), "0.709 to 0.929");
        assert_eq!(Rate::default().interval(), None);
    }

    #[test]
    fn a_rarer_flake_needs_more_clean_runs() {
        assert_eq!(Rate::new(50, 100).clean_runs_to_rule_out(), Some(20));
        assert_eq!(Rate::new(10, 100).clean_runs_to_rule_out(), Some(53));
        assert_eq!(Rate::new(0, 100).clean_runs_to_rule_out(), None);
    }
}
