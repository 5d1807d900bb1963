//! An excuse needs a whole run: an excused failure must not hide the tests that it kept from running.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::comparable::{ComparableRuns, Jobs};
use super::missing::{are_ordinary_deletions, missing_tests};
use super::{Decision, Obstacle, Problem, Ruling};
use crate::model::{History, Roster, RunId, TestId, VariantId};

/// How much of the suite a job is meant to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Whole,
    /// A shard or a selection, which is expected to lack tests.
    Partial,
}

/// One variant of a run, beside its comparable runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub run: RunId,
    pub variant: VariantId,
    /// The variant of the comparable runs, which is this run's variant or else the most similar one. It is `None` where
    /// there are no such runs.
    pub compared_with: Option<VariantId>,
    /// How many tests the comparable runs had.
    pub expected: usize,
    /// The expected tests that neither ran nor were renamed, ordered by id.
    pub missing: Vec<TestId>,
    /// More tests are missing than ordinary deletions explain.
    pub is_short: bool,
}

impl Comparison {
    fn proves_that_all_ran(&self) -> bool {
        self.compared_with.is_some() && self.missing.is_empty()
    }
}

/// Compares a run's tests with those of earlier runs. `E` is the error of reading a job's tests from the store.
pub struct WholeRunCheck<'a, E> {
    history: &'a History,
    jobs: Jobs<'a>,
    extent: Extent,
    roster_of: &'a dyn Fn(RunId, VariantId) -> Result<Roster, E>,
}

impl<'a, E> WholeRunCheck<'a, E> {
    pub fn new(
        history: &'a History,
        default_branch: Option<&'a str>,
        extent: Extent,
        roster_of: &'a dyn Fn(RunId, VariantId) -> Result<Roster, E>,
    ) -> Self {
        Self { history, jobs: Jobs::new(history, default_branch), extent, roster_of }
    }

    /// Checks reports that were handed in together. One process may have run all of their variants, so a failure in one
    /// may have cut another short.
    pub fn apply_to_reports(&self, decision: &mut Decision, first_run: RunId) -> Result<(), E> {
        let batches = self.history.batches.iter().filter(|batch| batch.run >= first_run);
        let mut jobs: Vec<_> = batches.map(|batch| batch.job()).collect();
        jobs.dedup();
        for comparison in self.withhold_excuses(&mut decision.rulings, &jobs)? {
            if comparison.is_short {
                decision.problems.push(Problem::MissingTests(comparison));
            } else {
                decision.comparisons.push(comparison);
            }
        }
        Ok(())
    }

    /// Checks stored runs. The history does not say which variants shared a gate, so each is judged by itself.
    pub fn apply_to_stored(&self, decision: &mut Decision) -> Result<(), E> {
        let job_of = |ruling: &Ruling| ruling.failure.execution.job();
        for rulings in decision.rulings.chunk_by_mut(|a, b| job_of(a) == job_of(b)) {
            let job = job_of(&rulings[0]);
            self.withhold_excuses(rulings, &[job])?;
        }
        Ok(())
    }

    /// Takes the excuses away from a run that is not whole. It returns the comparisons, if the run needed them to be
    /// green.
    fn withhold_excuses(&self, rulings: &mut [Ruling], jobs: &[(RunId, VariantId)]) -> Result<Vec<Comparison>, E> {
        let is_green_by_excuse = !rulings.is_empty() && !rulings.iter().any(Ruling::blocks);
        let must_be_whole = is_green_by_excuse && self.extent == Extent::Whole;
        if !must_be_whole && !rulings.iter().any(|ruling| ruling.lost_its_worker) {
            return Ok(Vec::new());
        }
        let comparisons: Vec<_> =
            jobs.iter().map(|&(run, variant)| self.compare(run, variant)).collect::<Result<_, E>>()?;
        let is_short = must_be_whole && comparisons.iter().any(|comparison| comparison.is_short);
        let complete = comparisons.iter().filter(|comparison| comparison.proves_that_all_ran());
        let complete_jobs: HashSet<_> = complete.map(|comparison| (comparison.run, comparison.variant)).collect();
        for ruling in rulings {
            // pytest's report looks the same whether or not the worker was replaced.
            if ruling.lost_its_worker && !complete_jobs.contains(&ruling.failure.execution.job()) {
                ruling.withhold_excuse(Obstacle::LostWorker);
            } else if is_short {
                ruling.withhold_excuse(Obstacle::MissingTests);
            }
        }
        Ok(if must_be_whole { comparisons } else { Vec::new() })
    }

    fn compare(&self, run: RunId, variant: VariantId) -> Result<Comparison, E> {
        let roster = (self.roster_of)(run, variant)?;
        let uncompared =
            Comparison { run, variant, compared_with: None, expected: 0, missing: vec![], is_short: false };
        let compare_with = |other: VariantId, runs: ComparableRuns| {
            let earlier = self.earlier_tests(other, &runs)?;
            let new: Vec<TestId> = roster.ran.difference(&earlier.seen).copied().collect();
            let missing = missing_tests(self.history, &earlier.expected, &roster, &new);
            let expected = earlier.expected.len();
            let is_short = !are_ordinary_deletions(self.history, &missing, expected, &roster);
            Ok(Comparison { compared_with: Some(other), expected, missing, is_short, ..uncompared })
        };
        if let Some(runs) = self.jobs.comparable(run, variant) {
            return compare_with(variant, runs);
        }

        // A new or misnamed variant is held to the one that shares the most tests with it.
        let mut candidates = Vec::new();
        for other in (0..self.history.variants.len()).map(VariantId::new) {
            if let Some(runs) = self.jobs.comparable(run, other) {
                candidates.push(compare_with(other, runs)?);
            }
        }
        let shared = |candidate: &Comparison| candidate.expected - candidate.missing.len();
        candidates.retain(|candidate| shared(candidate) > 0);
        let closest =
            candidates.into_iter().max_by_key(|candidate| (shared(candidate), Reverse(candidate.missing.len())));
        Ok(closest.unwrap_or(uncompared))
    }

    fn earlier_tests(&self, variant: VariantId, runs: &ComparableRuns) -> Result<EarlierTests, E> {
        let mut green_runs_of: HashMap<TestId, usize> = HashMap::default();
        for &run in &runs.green {
            for test in (self.roster_of)(run, variant)?.ran {
                *green_runs_of.entry(test).or_default() += 1;
            }
        }
        let is_usual = |test: &TestId| 2 * green_runs_of[test] >= runs.green.len();
        let mut seen: HashSet<TestId> = green_runs_of.keys().copied().collect();
        let mut expected: HashSet<TestId> = seen.iter().copied().filter(is_usual).collect();
        if let Some(run) = runs.red {
            let ran = (self.roster_of)(run, variant)?.ran;
            seen.extend(&ran);
            expected.extend(ran);
        }
        Ok(EarlierTests { seen, expected })
    }
}

struct EarlierTests {
    /// The tests that ran in any of the comparable runs.
    seen: HashSet<TestId>,
    /// The tests that ran in at least half of the green runs, or in the red one.
    expected: HashSet<TestId>,
}
