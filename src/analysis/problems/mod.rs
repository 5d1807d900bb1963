//! Problems: tests that fail in the same runs for the same cause, and so need one fix.

mod company;
mod partition;
mod symptom;
mod title;

use std::fmt;

use foldhash::HashMap;
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use self::partition::Partition;
pub(super) use self::symptom::Symptom;
use self::symptom::{Onset, Origin};
pub use self::title::Title;
use super::{Analysis, Cost, Finding, Verdict};
use crate::model::text::{own_name, split_parameters};
use crate::model::{History, RunId, TestId};

/// Names a problem in the same way from day to day, and in every copy of a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProblemKey(u64);

impl ProblemKey {
    fn of(name: &str) -> Self {
        Self(xxh3_64(name.as_bytes()))
    }
}

impl fmt::Display for ProblemKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for ProblemKey {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    /// A regression's key comes from where it began. Any other key comes from the first test id in the alphabet.
    pub key: ProblemKey,
    /// The problem's tests, the costliest first. There is at least one.
    pub tests: Vec<TestId>,
    /// The verdict of the most urgent test.
    pub verdict: Verdict,
    /// The cost of all the tests together.
    pub cost: Cost,
    /// The run since which its tests have been red on the default branch, if that is what joins them.
    pub since: Option<RunId>,
}

impl Problem {
    /// The test that stands for the problem, which is its costliest.
    pub fn lead(&self) -> TestId {
        self.tests[0]
    }
}

/// An id without its parameters.
fn stem(id: &str) -> &str {
    split_parameters(id).0.trim_end()
}

/// The class, file or package of a test. It is empty if the id names none.
fn scope(id: &str) -> &str {
    id[..id.len() - own_name(id).len()].trim_end_matches([':', '.', '#'])
}

impl Analysis {
    /// Everything that needs attention, the costliest first. Most problems have one test.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// How many problems have each verdict, most urgent first.
    pub fn problem_counts(&self) -> Vec<(Verdict, usize)> {
        let mut counts = [0; Verdict::ALL.len()];
        for problem in &self.problems {
            counts[problem.verdict as usize] += 1;
        }
        Verdict::ALL.iter().copied().zip(counts).filter(|&(_, count)| count > 0).collect()
    }

    /// Returns `None` for a stable test.
    pub fn problem_of(&self, test: TestId) -> Option<&Problem> {
        Some(&self.problems[(*self.problem_ranks.get(test.index())?)?])
    }

    /// Lists the tests of the problem that `test` belongs to. A stable test stands alone.
    pub fn tests_of_problem(&self, test: TestId) -> Vec<TestId> {
        self.problem_of(test).map_or_else(|| vec![test], |problem| problem.tests.clone())
    }

    /// The key of a test's problem. A stable test has the one that it would have if it flaked alone.
    pub fn problem_key(&self, test: TestId) -> ProblemKey {
        self.problem_of(test).map_or_else(|| ProblemKey::of(&self.history[test].id), |problem| problem.key)
    }

    /// Finds the problems, and reorders the findings so that the tests of each are together, in its place.
    pub(super) fn rank_problems(&mut self) {
        self.problems = find(&self.history, &self.findings);
        self.problem_ranks = vec![None; self.history.tests.len()];
        for (rank, problem) in self.problems.iter().enumerate() {
            for test in &problem.tests {
                self.problem_ranks[test.index()] = Some(rank);
            }
        }
        let ranks = &self.problem_ranks;
        let standing_out = self.findings.partition_point(Finding::stands_out);
        self.findings[..standing_out].sort_by_key(|finding| ranks[finding.test.index()].unwrap_or(usize::MAX));
    }
}

/// `findings` are ranked by their own cost.
fn find(history: &History, findings: &[Finding]) -> Vec<Problem> {
    let troubled: Vec<&Finding> = findings.iter().filter(|finding| finding.verdict.needs_attention()).collect();
    let mut partition = Partition::new(troubled.len());
    join_by_onset(&troubled, &mut partition);
    company::join(history, &troubled, &mut partition);

    let describe =
        |members: Vec<usize>| describe(history, members.into_iter().map(|position| troubled[position]).collect());
    let mut problems: Vec<Problem> = partition.into_groups().into_iter().map(describe).collect();
    problems.sort_by(|a, b| b.cost.hours.total_cmp(&a.cost.hours));
    problems
}

fn join_by_onset(findings: &[&Finding], partition: &mut Partition) {
    let mut first_with: HashMap<Origin, usize> = HashMap::default();
    for (position, finding) in findings.iter().enumerate() {
        if let Some(onset) = finding.symptom.onset() {
            partition.join(position, *first_with.entry(onset.origin).or_insert(position));
        }
    }
}

fn describe(history: &History, findings: Vec<&Finding>) -> Problem {
    let onset = findings.iter().filter_map(|finding| finding.symptom.onset()).min_by_key(|onset| onset.run);
    let first_id = findings.iter().map(|finding| history[finding.test].id.as_str()).min().unwrap_or_default();
    Problem {
        key: onset.map_or_else(|| ProblemKey::of(first_id), |onset| key_of_onset(history, onset)),
        tests: findings.iter().map(|finding| finding.test).collect(),
        verdict: findings.iter().map(|finding| finding.verdict).min().unwrap_or(Verdict::Stable),
        cost: findings.iter().map(|finding| finding.cost).sum(),
        since: onset.map(|onset| onset.run),
    }
}

fn key_of_onset(history: &History, onset: Onset) -> ProblemKey {
    let run = &history[onset.run];
    match (onset.origin, &run.commit_sha) {
        (Origin::Commit(_), Some(commit)) => ProblemKey::of(&format!("since commit {commit}")),
        _ => ProblemKey::of(&format!("since run {}", run.run_id)),
    }
}
