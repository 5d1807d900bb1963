//! How unlikely it is that chance put so many failures into one circumstance.
//!
//! This is Fisher's exact test within groups of like trials. Trials are alike if they share their variant, their
//! kind of branch, their stretch of time, the outcome before them, and all that has been found already.

use indexmap::IndexSet;

use super::questions::{Candidate, Control, Question};
use super::trials::{Trial, Trials};
use super::{Association, FEWEST_FAILURES};
use crate::model::Rate;

/// A circumstance is worth stating if failures are this many times as frequent with it.
const LEAST_RATIO: f64 = 2.0;
/// An excess of fewer standard deviations is never clear, and is not worth the exact sum.
const LEAST_DEVIATIONS: f64 = 2.0;
/// Above this variance the exact sum is slow, and a bound on it is close enough.
const MOST_EXACT_VARIANCE: f64 = 50.0;

pub struct Weighed<'a> {
    pub candidate: &'a Candidate,
    with: Rate,
    without: Rate,
    /// The negative logarithm of the chance.
    pub surprise: f64,
}

impl Weighed<'_> {
    pub fn association(&self) -> Association {
        Association { circumstance: self.candidate.circumstance.clone(), with: self.with, without: self.without }
    }
}

/// One group of like trials, and the part of it that has the circumstance.
#[derive(Clone, Copy, Default)]
struct Table {
    all: Rate,
    with: Rate,
}

/// The candidates with which the test fails markedly more often.
pub fn weigh<'a>(trials: &Trials, question: &'a Question) -> Vec<Weighed<'a>> {
    let mut groups = IndexSet::new();
    let mut group_of = vec![0; trials.all.len()];
    let mut empty_tables: Vec<Table> = Vec::new();
    for &position in &question.trials {
        let trial = &trials.all[position];
        group_of[position] = groups.insert_full(likeness(trial, question.control, trials.fails_always)).0;
        empty_tables.resize(groups.len(), Table::default());
        empty_tables[group_of[position]].all.record(trial.failed());
    }
    let all = trials.rate(&question.trials);

    let weigh_one = |candidate: &'a Candidate| {
        let with = trials.rate(&candidate.trials);
        let without = Rate::new(all.hits - with.hits, all.total - with.total);
        if with.hits < FEWEST_FAILURES || with.value()? < LEAST_RATIO * without.value()? {
            return None;
        }
        let mut tables = empty_tables.clone();
        for &position in &candidate.trials {
            tables[group_of[position]].with.record(trials.all[position].failed());
        }
        // Failures that come in clumps count only for as much as their clumps.
        let failures = candidate.trials.iter().map(|&position| &trials.all[position]).filter(|trial| trial.failed());
        let clumps = count_clumps(failures, question.control);
        let surprise = surprise(&tables) * clumps as f64 / with.hits as f64;
        (clumps >= FEWEST_FAILURES).then_some(Weighed { candidate, with, without, surprise })
    };
    question.candidates.iter().filter_map(weigh_one).collect()
}

/// The key that trials must share to be compared with each other.
fn likeness(trial: &Trial, control: Control, fails_always: bool) -> impl Eq + std::hash::Hash + use<> {
    let is_of_variants = control == Control::AcrossVariants;
    let variant = (!is_of_variants).then_some(trial.variant);
    let stretch = (control != Control::AcrossTime).then_some(trial.stretch);
    let follows_failure = trial.follows_failure && !(is_of_variants && fails_always);
    (variant, trial.line as u8, stretch, follows_failure, trial.found)
}

/// Counts the failures that are independent. The variants of one run fail together, and so do the runs of one day,
/// which matters where time is in question.
fn count_clumps<'a>(failures: impl Iterator<Item = &'a Trial>, control: Control) -> usize {
    let is_by_day = matches!(control, Control::AcrossHours | Control::AcrossTime);
    let clump = |trial: &Trial| trial.started_at.filter(|_| is_by_day).map(|time| time.midnight()).ok_or(trial.run);
    let mut clumps: Vec<_> = failures.map(clump).collect();
    clumps.dedup();
    clumps.len()
}

/// The negative logarithm of the chance of at least this many failures with the circumstance, had each group's failures
/// fallen at random.
fn surprise(tables: &[Table]) -> f64 {
    let telling: Vec<&Table> = tables.iter().filter(|table| table.variance() > 0.0).collect();
    let excess: f64 = telling.iter().map(|table| table.with.hits as f64 - table.mean()).sum();
    let variance: f64 = telling.iter().map(|table| table.variance()).sum();
    if excess <= LEAST_DEVIATIONS * variance.sqrt() {
        return 0.0;
    }
    if variance > MOST_EXACT_VARIANCE {
        // Bennett's inequality, which holds because a hypergeometric count is a sum of independent trials.
        return (variance + excess) * (excess / variance).ln_1p() - excess;
    }
    let chances = telling.iter().fold(vec![1.0], |sum, table| convolve(&sum, &table.chances()));
    let observed = telling.iter().map(|table| table.with.hits - table.fewest()).sum();
    -chances.iter().skip(observed).sum::<f64>().max(f64::MIN_POSITIVE).ln()
}

/// Given the chances of each value of two independent counts, returns those of their sum.
fn convolve(a: &[f64], b: &[f64]) -> Vec<f64> {
    let mut sum = vec![0.0; a.len() + b.len() - 1];
    for (i, first) in a.iter().enumerate() {
        for (j, second) in b.iter().enumerate() {
            sum[i + j] += first * second;
        }
    }
    sum
}

impl Table {
    fn mean(&self) -> f64 {
        self.with.total as f64 * self.all.value().unwrap_or(0.0)
    }

    fn variance(&self) -> f64 {
        let passing = 1.0 - self.all.value().unwrap_or(0.0);
        self.mean() * passing * (self.all.total - self.with.total) as f64 / (self.all.total.max(2) - 1) as f64
    }

    /// The fewest failures that the circumstance could hold.
    fn fewest(&self) -> usize {
        self.all.hits.saturating_sub(self.all.total - self.with.total)
    }

    fn chances(&self) -> Vec<f64> {
        hypergeometric(self.with.total, self.all.total - self.with.total, self.all.hits)
    }
}

/// The chance of each number of `failures` that could fall among the `first` trials, from the fewest up.
pub fn hypergeometric(first: usize, second: usize, failures: usize) -> Vec<f64> {
    // Each chance follows from the one before, in logarithms so that nothing overflows.
    let mut logs = vec![0.0];
    for k in failures.saturating_sub(second)..failures.min(first) {
        let step = ((first - k) * (failures - k)) as f64 / ((k + 1) * (second + k + 1 - failures)) as f64;
        logs.push(logs[logs.len() - 1] + step.ln());
    }
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = logs.iter().map(|log| (log - top).exp()).sum();
    logs.iter().map(|log| (log - top).exp() / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_multiply_their_chances_and_one_that_is_all_alike_adds_nothing() {
        let telling = Table { all: Rate::new(3, 20), with: Rate::new(3, 8) };
        let alike = Table { all: Rate::new(9, 9), with: Rate::new(4, 4) };
        let chance = (-surprise(&[telling, alike, telling])).exp();
        assert!((chance - (56.0_f64 / 1140.0).powi(2)).abs() < 1e-12);
    }
}
