//! What is known of one test in one variant, run by run. It never looks ahead.

use foldhash::{HashMap, HashSet};

use super::roles::{LATELY, LONG_STREAK};
use crate::model::{Rate, SignatureId};

/// A way of failing. `None` stands for failures whose report has no text.
pub type Way = Option<SignatureId>;

/// One execution, as the memory needs it.
pub struct Sighting<'a> {
    pub branch: Option<&'a str>,
    pub on_default: bool,
    pub commit: Option<u32>,
    pub passed: bool,
    pub failed_tries: usize,
    pub ways: Vec<Way>,
    pub in_incident: bool,
    /// How many of the other variants of its run failed too.
    pub siblings: Rate,
}

/// The flakes of a test, or those of one of its ways.
#[derive(Default)]
pub struct Flakes {
    /// How many runs had been seen when each became known.
    known_at: Vec<usize>,
    pub is_proven: bool,
    /// Short episodes on the default branch that recovered.
    pub episodes: usize,
}

/// The failures in a row on one branch.
struct Streak {
    /// Positions in the memory's failures.
    failures: Vec<usize>,
    /// The lowest odds that any of them had by itself.
    odds: f64,
    began_in_incident: bool,
}

struct Failure {
    ways: Vec<Way>,
    commit: Option<u32>,
    tries: usize,
    siblings: Rate,
    is_counted: bool,
}

#[derive(Default)]
pub struct Memory<'a> {
    pub runs: usize,
    pub flakes: Flakes,
    pub ways: HashMap<Way, Flakes>,
    /// How many ways it has flaked in exactly once.
    pub one_off_ways: usize,
    /// How often a flake failed again when it was retried.
    pub retries: Rate,
    /// How often another variant failed beside a flake.
    pub siblings: Rate,
    passed_commits: HashSet<u32>,
    failures: Vec<Failure>,
    /// By commit: the failures that a pass on it would prove.
    unproven: HashMap<u32, Vec<usize>>,
    streaks: HashMap<Option<&'a str>, Streak>,
    default_branch: Option<&'a str>,
    /// The failures since the last pass on any branch.
    unbroken: Option<Streak>,
}

impl Flakes {
    pub fn count(&self) -> usize {
        self.known_at.len()
    }

    /// Over all of `runs`, and over the latest of them.
    pub fn rates(&self, runs: usize) -> [Rate; 2] {
        let lately = self.count() - self.known_at.partition_point(|&at| at + LATELY <= runs);
        [Rate::new(self.count(), runs), Rate::new(lately, runs.min(LATELY))]
    }
}

impl Streak {
    fn new(began_in_incident: bool) -> Self {
        Self { failures: Vec::new(), odds: f64::INFINITY, began_in_incident }
    }

    fn extend(&mut self, failure: usize, odds: f64) {
        self.failures.push(failure);
        self.odds = self.odds.min(odds);
    }
}

impl<'a> Memory<'a> {
    /// Whether the code that ran has passed, in this execution or an earlier one.
    pub fn commit_passed(&self, sighting: &Sighting) -> bool {
        sighting.passed || self.has_passed_on(sighting.commit)
    }

    fn has_passed_on(&self, commit: Option<u32>) -> bool {
        commit.is_some_and(|commit| self.passed_commits.contains(&commit))
    }

    /// The failures in a row that this one continues, and the lowest odds among them. They may be
    /// on its branch, on its commit, or alike and on the default branch or on every branch.
    pub fn streak_before(&self, sighting: &Sighting<'a>) -> (usize, f64) {
        let is_alike = |streak: &&Streak| {
            streak
                .failures
                .last()
                .is_some_and(|&last| self.failures[last].ways.iter().any(|way| sighting.ways.contains(way)))
        };
        let caught = self.streaks.get(&self.default_branch).into_iter().chain(&self.unbroken).filter(is_alike);
        let streaks = self
            .streaks
            .get(&sighting.branch)
            .into_iter()
            .chain(caught)
            .map(|streak| (streak.failures.len(), streak.odds));
        let on_commit = sighting
            .commit
            .and_then(|commit| self.unproven.get(&commit))
            .map(|failures| (failures.len(), f64::INFINITY));
        let all = streaks.chain(on_commit).filter(|_| !sighting.passed);
        all.fold((0, f64::INFINITY), |(longest, lowest), (runs, odds)| (longest.max(runs), lowest.min(odds)))
    }

    /// `odds` are those of its failure by itself, if it failed.
    pub fn record(&mut self, sighting: Sighting<'a>, odds: f64) {
        let Sighting { branch, on_default, commit, passed, failed_tries: tries, ways, in_incident, siblings } =
            sighting;
        self.runs += 1;
        if on_default {
            self.default_branch = branch;
        }
        let failure = (tries > 0).then(|| {
            self.failures.push(Failure { ways, commit, tries, siblings, is_counted: false });
            self.failures.len() - 1
        });
        if passed {
            self.passed_commits.extend(commit);
            let mut earlier = commit.and_then(|commit| self.unproven.remove(&commit)).unwrap_or_default();
            // A commit that was red for long and then passed had one outage, not many flakes.
            earlier.truncate(if earlier.len() < LONG_STREAK { LONG_STREAK } else { 1 });
            self.unbroken = None;
            let own = failure.filter(|_| !in_incident);
            self.retries.total += usize::from(own.is_some());
            earlier.into_iter().chain(own).for_each(|failure| self.count(failure, true));
            self.end_streak(branch, on_default);
        } else if let Some(failure) = failure {
            self.unbroken.get_or_insert_with(|| Streak::new(in_incident)).extend(failure, odds);
            let streak = self.streaks.entry(branch).or_insert_with(|| Streak::new(in_incident));
            streak.extend(failure, odds);
            if let Some(commit) = commit.filter(|_| !in_incident && !streak.began_in_incident) {
                self.unproven.entry(commit).or_default().push(failure);
            }
        }
    }

    fn end_streak(&mut self, branch: Option<&'a str>, on_default: bool) {
        let is_brief = |streak: &Streak| streak.failures.len() < LONG_STREAK && !streak.began_in_incident;
        let Some(streak) = self.streaks.remove(&branch).filter(is_brief) else { return };
        let mut ways = HashSet::default();
        for failure in streak.failures {
            let is_proven = self.has_passed_on(self.failures[failure].commit);
            // On a feature branch, a failure that a later commit cures is ordinary development.
            if is_proven || on_default {
                self.count(failure, is_proven);
                ways.extend(self.failures[failure].ways.iter().copied());
            }
        }
        self.flakes.episodes += usize::from(!ways.is_empty());
        ways.into_iter().for_each(|way| self.ways.entry(way).or_default().episodes += 1);
    }

    fn count(&mut self, failure: usize, is_proven: bool) {
        let failure = &mut self.failures[failure];
        let known_at = (!std::mem::replace(&mut failure.is_counted, true)).then_some(self.runs);
        if known_at.is_some() {
            self.retries += Rate::new(failure.tries - 1, failure.tries - 1);
            self.siblings += failure.siblings;
        }
        let note = |flakes: &mut Flakes| {
            flakes.known_at.extend(known_at);
            flakes.is_proven |= is_proven;
        };
        note(&mut self.flakes);
        for &way in &failure.ways {
            let flakes = self.ways.entry(way).or_default();
            self.one_off_ways -= usize::from(flakes.count() == 1);
            note(flakes);
            self.one_off_ways += usize::from(flakes.count() == 1);
        }
    }
}
