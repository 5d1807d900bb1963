//! A Bayesian search. It keeps a chance for each commit being the cause, and runs the test where it learns most.

use super::Range;
use super::rates::{Guess, Rates, STRAY_RATE};
use crate::model::Rate;

/// The search ends when one answer has this chance.
pub const CONFIDENCE: f64 = 0.95;
/// The recorded rate may be wrong for this machine, so an answer must also have this chance without it.
const CONFIDENCE_UNAIDED: f64 = 0.82;
/// An answer needs this chance without the recorded rate once the search has taken longer than it should at that rate,
/// because the rate is then probably wrong.
const CONFIDENCE_WHEN_LATE: f64 = 0.97;
/// Each halving of the range usually takes as many runs as a bad commit needs to fail this often.
const FAILURES_A_HALVING: f64 = 2.5;
/// The prior chance that the cause is older than the range, and again that the test does not fail here at all.
/// It is large enough that no commit is named before a failure has been seen.
const CHANCE_OF_NONE: f64 = 0.05;
/// A test that is always red in CI may pass now and then here. A quick answer gets a few more runs, which would show
/// that.
const FEWEST_RUNS: usize = 16;
/// Another commit needs a checkout and a build, so the search stays put while a run there teaches this share of what
/// the best run would.
const WORTH_STAYING: f64 = 0.95;
/// A commit is set aside after this many runs in a row with no result.
const MOST_UNCLEAR_RUNS: usize = 3;

/// What one run showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observation {
    Passed,
    Failed,
    /// The commit has no such test, so the cause is not in it.
    Absent,
    /// The run gave no result this time, as after a failure of another kind.
    Unclear,
    /// No run of this commit can have a result: it does not build, or it skips the test.
    Untestable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// One commit, or several that cannot be told apart because some are untestable.
    Among(Vec<usize>),
    /// The good commit fails as well.
    Older,
    /// The bad commit does not fail here.
    NotReproduced,
}

#[derive(Clone, Debug)]
pub struct Belief {
    pub answer: Answer,
    pub chance: f64,
}

/// What has been seen of one commit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub failures: Rate,
    pub is_absent: bool,
    pub is_untestable: bool,
    unclear_in_a_row: usize,
}

pub struct Search {
    range: Range,
    guesses: Vec<Guess>,
    /// By commit, then by guess: the chance that the failures began with that commit, at those rates.
    chances: Vec<Vec<f64>>,
    chance_of_no_failures: f64,
    tallies: Vec<Tally>,
    last_run: Option<usize>,
    runs: usize,
    /// How many runs the search should take at the recorded rate. `None` with no record.
    usual_runs: Option<f64>,
}

/// How uncertain the outcome is of a run that fails at this rate.
fn entropy(rate: f64) -> f64 {
    let part = |chance: f64| if chance > 0.0 { -chance * chance.ln() } else { 0.0 };
    part(rate) + part(1.0 - rate)
}

/// What some possible causes contribute to the forecast for one run.
#[derive(Clone, Copy, Default)]
struct Forecast {
    /// Their part of the chance that the run fails.
    failure: f64,
    /// Their part of the uncertainty that would remain even if the cause were known.
    noise: f64,
}

impl Forecast {
    fn of(chance: f64, failure: f64) -> Self {
        Self { failure, noise: if chance > 0.0 { chance * entropy(failure / chance) } else { 0.0 } }
    }
}

impl Search {
    pub fn new(range: Range, rates: Rates) -> Self {
        let guesses = rates.guesses();
        let suspects = range.suspects();
        let prior = |commit| match suspects.contains(&commit) {
            true => (1.0 - 2.0 * CHANCE_OF_NONE) / suspects.len() as f64,
            false => CHANCE_OF_NONE / suspects.start as f64,
        };
        let by_guess = |commit| Vec::from_iter(guesses.iter().map(|guess| prior(commit) * guess.chance));
        let chances = range.commits().map(by_guess).collect();
        let tallies = vec![Tally::default(); range.commits().len()];
        let halvings = (range.commits().len() as f64).log2();
        let usual_runs = rates.after.value().map(|rate| FAILURES_A_HALVING * halvings / rate);
        Self {
            range,
            guesses,
            chances,
            chance_of_no_failures: CHANCE_OF_NONE,
            tallies,
            last_run: None,
            runs: 0,
            usual_runs,
        }
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    /// What has been seen of each commit, by its place.
    pub fn tallies(&self) -> &[Tally] {
        &self.tallies
    }

    /// Keeps a commit from being run. It stays a suspect.
    pub fn set_aside(&mut self, commit: usize) {
        self.tallies[commit].is_untestable = true;
    }

    pub fn record(&mut self, commit: usize, observation: Observation) {
        self.runs += 1;
        self.last_run = Some(commit);
        let tally = &mut self.tallies[commit];
        tally.unclear_in_a_row = if observation == Observation::Unclear { tally.unclear_in_a_row + 1 } else { 0 };
        match observation {
            Observation::Passed => {
                tally.failures.record(false);
                self.weigh(commit, |rate| 1.0 - rate, |rate| 1.0 - rate);
            }
            Observation::Failed => {
                tally.failures.record(true);
                self.weigh(commit, |rate| rate, |rate| rate);
            }
            Observation::Absent => {
                tally.is_absent = true;
                self.weigh(commit, |_| STRAY_RATE * STRAY_RATE, |_| 1.0);
            }
            Observation::Unclear => tally.is_untestable = tally.unclear_in_a_row >= MOST_UNCLEAR_RUNS,
            Observation::Untestable => tally.is_untestable = true,
        }
    }

    /// Updates every chance by Bayes' rule. Each function turns the commit's failure rate into the chance of what was
    /// seen.
    fn weigh(&mut self, commit: usize, with_cause: fn(f64) -> f64, without: fn(f64) -> f64) {
        let if_inside = Vec::from_iter(self.guesses.iter().map(|guess| with_cause(guess.with_cause)));
        let if_outside = Vec::from_iter(self.guesses.iter().map(|guess| without(guess.without)));
        self.chance_of_no_failures *= without(STRAY_RATE);
        let mut total = self.chance_of_no_failures;
        for (cause, chances) in self.chances.iter_mut().enumerate() {
            let likelihoods = if self.range.contains(commit, cause) { &if_inside } else { &if_outside };
            for (chance, likelihood) in chances.iter_mut().zip(likelihoods) {
                *chance *= likelihood;
                total += *chance;
            }
        }
        self.chance_of_no_failures /= total;
        self.chances.iter_mut().flatten().for_each(|chance| *chance /= total);
    }

    /// The commit to run next. `None` once the answer is sure, or nothing is left to run.
    pub fn next_commit(&self) -> Option<usize> {
        if self.belief().chance >= CONFIDENCE && self.runs >= FEWEST_RUNS {
            return None;
        }
        let gains = self.gains();
        let can_run = |commit: &usize| !self.tallies[*commit].is_untestable && !self.tallies[*commit].is_absent;
        let best = self.range.commits().filter(can_run).max_by(|&a, &b| gains[a].total_cmp(&gains[b]))?;
        let stays = |last: &usize| gains[*last] >= WORTH_STAYING * gains[best];
        Some(self.last_run.filter(can_run).filter(stays).unwrap_or(best))
    }

    /// Says how much a run of each commit would teach, as the mutual information between its outcome and the cause.
    fn gains(&self) -> Vec<f64> {
        let mut of_clean_commit = Forecast::of(self.chance_of_no_failures, self.chance_of_no_failures * STRAY_RATE);
        // For each possible cause, this is what changes in the forecast for a commit that has it.
        let mut changes = Vec::new();
        for chances in &self.chances {
            let mut chance = 0.0;
            let mut failure_with = 0.0;
            let mut failure_without = 0.0;
            for (chance_of_guess, guess) in chances.iter().zip(&self.guesses) {
                chance += chance_of_guess;
                failure_with += chance_of_guess * guess.with_cause;
                failure_without += chance_of_guess * guess.without;
            }
            let with = Forecast::of(chance, failure_with);
            let without = Forecast::of(chance, failure_without);
            of_clean_commit.failure += without.failure;
            of_clean_commit.noise += without.noise;
            changes.push(Forecast { failure: with.failure - without.failure, noise: with.noise - without.noise });
        }
        let gain = |commit| {
            let mut forecast = of_clean_commit;
            for (change, _) in changes.iter().zip(self.range.contents(commit)).filter(|(_, has)| **has) {
                forecast.failure += change.failure;
                forecast.noise += change.noise;
            }
            entropy(forecast.failure) - forecast.noise
        };
        self.range.commits().map(gain).collect()
    }

    /// Returns the likeliest answer so far. It is not sure until this machine's own runs bear the recorded rate out.
    pub fn belief(&self) -> Belief {
        let aided = self.belief_with(|_| 1.0);
        let Some(usual_runs) = self.usual_runs.filter(|_| aided.chance >= CONFIDENCE) else { return aided };
        let unaided = self.belief_with(|guess| 1.0 / guess.support);
        let needed = if self.runs as f64 > usual_runs { CONFIDENCE_WHEN_LATE } else { CONFIDENCE_UNAIDED };
        if unaided.answer == aided.answer && unaided.chance >= needed {
            return aided;
        }
        // The chance is scaled down for the doubt about the rate, so that it stays short of sure.
        Belief { chance: unaided.chance * CONFIDENCE, ..unaided }
    }

    /// Finds the likeliest answer, with the prior chance of each guess multiplied by `weight`.
    fn belief_with(&self, weight: fn(&Guess) -> f64) -> Belief {
        let of_commit = |chances: &Vec<f64>| {
            chances.iter().zip(&self.guesses).map(|(chance_of_guess, guess)| chance_of_guess * weight(guess)).sum()
        };
        let chances: Vec<f64> = self.chances.iter().map(of_commit).collect();
        let total = self.chance_of_no_failures + chances.iter().sum::<f64>();
        let suspects = self.range.suspects();
        let likeliest = suspects.clone().max_by(|&a, &b| chances[a].total_cmp(&chances[b])).unwrap_or_default();
        let alike = Vec::from_iter(self.range.commits().filter(|&other| self.are_alike(likeliest, other)));
        let older = (0..suspects.start).filter(|commit| !alike.contains(commit));
        let rivals = [
            Belief { answer: Answer::Older, chance: older.map(|commit| chances[commit]).sum() },
            Belief { chance: alike.iter().map(|&commit| chances[commit]).sum(), answer: Answer::Among(alike) },
        ];
        let mut best = Belief { answer: Answer::NotReproduced, chance: self.chance_of_no_failures };
        for rival in rivals {
            if rival.chance > best.chance {
                best = rival;
            }
        }
        Belief { chance: best.chance / total, ..best }
    }

    /// Whether no run could tell two commits apart, because every commit that can be tested has both or neither.
    fn are_alike(&self, a: usize, b: usize) -> bool {
        let mut testable = (a.min(b)..self.tallies.len()).filter(|&commit| !self.tallies[commit].is_untestable);
        testable.all(|commit| self.range.contains(commit, a) == self.range.contains(commit, b))
    }
}
