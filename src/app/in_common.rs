//! What a test's failures have in common, with what only the store and the checkout can add.

use anyhow::Result;

use super::Desk;
use super::ancestry::{Commit, commits_between};
use super::dossier::predecessors;
use crate::analysis::{Analysis, Circumstance, Commonality, FEWEST_FAILURES, Lanes, Line, Onset, Timeline, polluters};
use crate::model::TestId;

/// Orders are read, newest first, only until they have named this many tests.
const MOST_ORDERED_TESTS: usize = 10_000_000;
/// The orders of at most this many jobs are read.
const MOST_ORDERED_JOBS: usize = 2000;

#[derive(Default)]
pub struct InCommon {
    pub found: Vec<Commonality>,
    /// The commits among which the failures began, newest first.
    pub commits: Vec<Commit>,
    /// Whether the test runs in several variants, so that the counts are of jobs and not of runs.
    pub counts_jobs: bool,
}

impl Desk {
    /// The tests after which `test` fails, by the stored orders alone. The likeliest is first.
    pub fn polluters(&self, analysis: &Analysis, test: TestId) -> Result<Vec<TestId>> {
        let test_detail = self.test_detail(analysis, test)?;
        Ok(polluters(&test_detail.in_common.found).map(|(polluter, _)| polluter).collect())
    }

    pub(super) fn in_common(&self, analysis: &Analysis, timeline: &Timeline) -> Result<InCommon> {
        let failures = timeline.executions.iter().filter(|(execution, _)| execution.failed()).count();
        if failures == 0 {
            return Ok(InCommon::default());
        }
        let lanes = if failures < FEWEST_FAILURES { Lanes::new() } else { self.lanes(analysis, timeline)? };
        let found = analysis.in_common(timeline, &lanes);
        let commits = found.iter().find_map(|commonality| match &commonality.clearest.circumstance {
            Circumstance::Since(onset) => Some(self.commits(analysis, onset)),
            _ => None,
        });
        Ok(InCommon { commits: commits.unwrap_or_default(), found, counts_jobs: timeline.variants.len() > 1 })
    }

    /// Reads, for each of the test's newest jobs, which tests ran before it on its worker.
    fn lanes(&self, analysis: &Analysis, timeline: &Timeline) -> Result<Lanes> {
        let history = &*analysis.history;
        let reader = self.store.order_reader(history);
        let mut lanes = Lanes::new();
        let mut tests_read = 0;
        for (execution, attempts) in timeline.executions.iter().rev().take(MOST_ORDERED_JOBS) {
            let Some(attempt) = attempts.iter().find(|attempt| attempt.failed()).or(attempts.first()) else { continue };
            let sequences = reader.read(execution.run, execution.variant)?;
            tests_read += sequences.iter().map(|sequence| sequence.tests.len()).sum::<usize>();
            if let Some(lane) = predecessors(sequences, history[attempt.batch].run_attempt, timeline.test) {
                lanes.insert(execution.job(), lane);
            }
            if tests_read >= MOST_ORDERED_TESTS {
                break;
            }
        }
        Ok(lanes)
    }

    /// Lists the commits of an onset, from git if it has them. Otherwise it lists those that CI tested, without
    /// subjects.
    fn commits(&self, analysis: &Analysis, onset: &Onset) -> Vec<Commit> {
        let history = &*analysis.history;
        let good = history[onset.last_good].commit_sha.as_ref();
        let ends = good.zip(history[onset.first_bad].commit_sha.as_ref());
        if let Some(commits) = ends.and_then(|(good, bad)| commits_between(&self.settings.root, good, bad)) {
            return commits;
        }
        let runs = history.run_ids().rev().filter(|&run| onset.last_good < run && run <= onset.first_bad);
        let on_default = runs.filter(|&run| analysis.scoped.line(run) == Line::Default && !history[run].experiment);
        let ids: indexmap::IndexSet<&String> = on_default.filter_map(|run| history[run].commit_sha.as_ref()).collect();
        ids.into_iter().filter(|&id| Some(id) != good).map(|id| Commit { id: id.clone(), subject: None }).collect()
    }
}
