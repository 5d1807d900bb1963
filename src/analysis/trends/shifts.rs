//! Level shifts in a daily series of failures.

use std::ops::{Add, Range, Sub};

/// One flake, or two, is never a shift.
const FEWEST_FAILURES: f64 = 3.0;

/// One day's executions, or the sum over several days.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub runs: f64,
    pub failures: f64,
    /// The CI runs that those failures were in.
    pub occasions: f64,
    /// The runs, each weighted by how failure-prone its day of the week is.
    pub exposure: f64,
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            runs: self.runs + other.runs,
            failures: self.failures + other.failures,
            occasions: self.occasions + other.occasions,
            exposure: self.exposure + other.exposure,
        }
    }
}

impl Sub for Tally {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            runs: self.runs - other.runs,
            failures: self.failures - other.failures,
            occasions: self.occasions - other.occasions,
            exposure: self.exposure - other.exposure,
        }
    }
}

impl Tally {
    /// The failure rate with the weekly pattern removed.
    pub fn level(self) -> f64 {
        self.failures / self.exposure
    }

    /// Of these failures, had the level been steady.
    fn log_likelihood(self) -> f64 {
        let term = |count: f64, of: f64| if count > 0.0 { count * (count / of).ln() } else { 0.0 };
        term(self.failures, self.exposure) + term(self.runs - self.failures, self.runs)
    }
}

/// The evidence for one shift, on each day of a stretch.
pub struct Scan {
    /// Each day that could begin a new level, and the likelihood-ratio statistic for it.
    splits: Vec<(usize, f64)>,
    best: f64,
    runs: f64,
}

pub fn sum(series: &[Tally]) -> Tally {
    series.iter().fold(Tally::default(), |sum, &day| sum + day)
}

impl Scan {
    /// `None` where there are too few failures or days to look for a shift.
    pub fn new(series: &[Tally], days: Range<usize>) -> Option<Self> {
        let (all, mut before, mut splits) = (sum(&series[days.clone()]), Tally::default(), Vec::new());
        for day in days.clone().filter(|&day| series[day].runs > 0.0) {
            let after = all - before;
            let worse_side = if after.level() > before.level() { after } else { before };
            if before.runs > 0.0 && worse_side.occasions >= FEWEST_FAILURES {
                let gain = before.log_likelihood() + after.log_likelihood() - all.log_likelihood();
                splits.push((day, 2.0 * gain.max(0.0)));
            }
            before = before + series[day];
        }
        let &(day, best) = splits.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let spread = dispersion([&series[days.start..day], &series[day..days.end]]);
        splits.iter_mut().for_each(|(_, statistic)| *statistic /= spread);
        Some(Self { splits, best: best / spread, runs: all.runs })
    }

    /// The median of the days, each weighted by its likelihood. It errs less than the likeliest day.
    pub fn day(&self) -> usize {
        let weight = |&(_, statistic): &(usize, f64)| ((statistic - self.best) / 2.0).exp();
        let mut left = self.splits.iter().map(weight).sum::<f64>() / 2.0;
        let middle = self.splits.iter().find(|split| {
            left -= weight(split);
            left <= 0.0
        });
        middle.map_or(0, |(day, _)| *day)
    }

    /// The chance of as strong a shift on any day of a steady series (Miller and Siegmund's approximation).
    pub fn p_value(&self) -> f64 {
        let freedom = (self.splits.len() as f64).min(self.runs).max(2.0).ln();
        (tail(self.best) * ((self.best - 1.0).max(0.0) * freedom + 2.0)).min(1.0)
    }

    /// For a day that was named beforehand: the first from then on that could begin a level, and its p-value.
    /// `None` if the shift is clearly at some other time.
    pub fn at(&self, day: usize) -> Option<(usize, f64)> {
        /// About the 95% confidence set of a change point.
        const PLAUSIBLE: f64 = 6.0;
        let &(day, statistic) = self.splits.iter().find(|(own, _)| *own >= day)?;
        (self.best - statistic <= PLAUSIBLE).then(|| (day, tail(statistic)))
    }
}

/// An upper bound on the tail of chi-squared with one degree of freedom, tight where it matters.
fn tail(statistic: f64) -> f64 {
    ((-statistic / 2.0).exp() / (std::f64::consts::FRAC_PI_2 * statistic).sqrt()).min(1.0)
}

/// How much more the days scatter around their levels than chance explains, as they do when flakes come in bursts.
fn dispersion(stretches: [&[Tally]; 2]) -> f64 {
    let (mut scatter, mut days) = (0.0, 0.0);
    for stretch in stretches {
        let level = sum(stretch).level();
        for day in stretch.iter().filter(|day| day.runs > 0.0) {
            let expected = (level * day.exposure).min(day.runs);
            scatter += (day.failures - expected).powi(2) / (expected * (1.0 - expected / day.runs)).max(0.25);
            days += 1.0;
        }
    }
    // Chance alone moves this figure by up to two of its standard errors.
    let freedom = f64::max(days - 2.0, 1.0);
    (scatter / freedom - 2.0 * (2.0 / freedom).sqrt()).max(1.0)
}

/// The largest p-value that counts as a discovery (Benjamini and Hochberg).
pub fn discovery_limit(mut p_values: Vec<f64>, false_share: f64) -> f64 {
    p_values.sort_by(f64::total_cmp);
    let limit = |rank: usize| false_share * rank as f64 / p_values.len() as f64;
    (1..=p_values.len()).rfind(|&rank| p_values[rank - 1] <= limit(rank)).map_or(0.0, limit)
}
