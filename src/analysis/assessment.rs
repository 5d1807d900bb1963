//! Assesses each red execution from its own run and earlier ones only.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::frame::{Frame, Line, by_variant};
use super::grounds::Grounds;
use super::incidents::Neighbours;
use super::memory::{Memory, Sighting, Way};
use super::odds::{flakes_like, odds_by_itself};
use super::roles::{FALSE_REGRESSION, LONG_STREAK, SEVERAL_EPISODES, chance_of_streak};
use crate::model::text::go_parents;
use crate::model::{Execution, History, Rate, RunId, SignatureId, TestId, words};

/// An excused fault costs far more than a blocked flake.
const FLAKE_FROM: f64 = 20.0;
const REAL_UP_TO: f64 = 0.25;

words! {
    /// Mildest first.
    pub enum Assessment {
        Flake = "flake",
        Unknown = "unknown",
        Incident = "incident",
        Real = "real",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessed {
    pub test: TestId,
    pub execution: Execution,
    pub assessment: Assessment,
    /// That of its last try with any text.
    pub signature: Option<SignatureId>,
    pub grounds: Grounds,
}

/// The red executions of the runs that are `wanted`, ordered by run.
pub fn assess(history: &History, default_branch: Option<&str>, wanted: impl Fn(RunId) -> bool + Sync) -> Vec<Assessed> {
    let frame = Frame::as_it_unfolded(history, default_branch);
    let replay = Replay { history, neighbours: Neighbours::survey(history, &frame), frame };
    let is_concerned = |&test: &TestId| {
        history[test].attempts.iter().any(|attempt| attempt.failed() && wanted(history[attempt.batch].run))
    };
    let tests: Vec<TestId> = history.test_ids().filter(is_concerned).collect();
    let of_test = |&test: &TestId| {
        let executions = replay.frame.executions(history, test);
        by_variant(&executions)
            .iter()
            .flat_map(|lane| replay.lane(test, lane, &executions, &wanted))
            .collect::<Vec<_>>()
    };
    let mut all: Vec<Assessed> = tests.par_iter().flat_map_iter(of_test).collect();
    all.par_sort_by_key(|own| (own.execution.run, own.execution.variant, &history[own.test].id));
    all.chunk_by_mut(|a, b| a.execution.job() == b.execution.job()).for_each(|job| follow_subtests(history, job));
    all
}

/// A Go parent test is as bad as its worst subtest, unless it has something new of its own to say.
fn follow_subtests(history: &History, job: &mut [Assessed]) {
    let by_id: HashMap<&str, usize> = job.iter().map(|own| history[own.test].id.as_str()).zip(0..).collect();
    // Sorted by id, a subtest comes after its parents.
    for at in (0..job.len()).rev() {
        let Assessed { test, assessment, .. } = job[at];
        let id = &history[test].id;
        if let Some(&parent) = go_parents(id).find_map(|parent| by_id.get(parent))
            && (job[parent].grounds.is_familiar || assessment != Assessment::Flake)
            && (job[parent].grounds.subtest.is_none() || job[parent].assessment < assessment)
        {
            job[parent].grounds = Grounds { subtest: Some(test), ..job[at].grounds.clone() };
            job[parent].assessment = assessment;
        }
    }
}

struct Replay<'a> {
    history: &'a History,
    frame: Frame,
    neighbours: Neighbours,
}

impl<'a> Replay<'a> {
    fn lane(
        &self,
        test: TestId,
        executions: &[Execution],
        all: &[Execution],
        wanted: impl Fn(RunId) -> bool,
    ) -> Vec<Assessed> {
        let (mut memory, mut assessed, mut seen) = (Memory::default(), Vec::new(), HashSet::<Way>::default());
        for &execution in executions {
            let sighting = self.sighting(test, &execution, all);
            let odds = if execution.red { odds_by_itself(&memory, &sighting) } else { f64::INFINITY };
            if execution.red && wanted(execution.run) {
                let incident = self.neighbours.incident(execution.run).map(|incident| incident.tests.len());
                let (assessment, mut grounds) = conclude(&memory, &sighting, odds, incident);
                grounds.is_familiar = sighting.ways.iter().all(|way| seen.contains(way));
                let signature = sighting.ways.last().copied().flatten();
                assessed.push(Assessed { test, execution, assessment, signature, grounds });
            }
            seen.extend(&sighting.ways);
            if !self.neighbours.is_echo(test, &execution) {
                memory.record(sighting, odds);
            }
        }
        assessed
    }

    /// `all` are the test's executions in every variant.
    fn sighting(&self, test: TestId, execution: &Execution, all: &[Execution]) -> Sighting<'a> {
        let (mut ways, mut siblings) = (Vec::<Way>::new(), Rate::default());
        if execution.failed() {
            let signatures = self.history.attempts_in(test, execution).iter().filter_map(|attempt| attempt.failure);
            ways = signatures
                .map(|failure| Some(failure.signature))
                .collect::<indexmap::IndexSet<_>>()
                .into_iter()
                .collect();
            ways.resize(ways.len().max(1), None);
            let run = all[all.partition_point(|own| own.run < execution.run)..]
                .iter()
                .take_while(|own| own.run == execution.run);
            siblings = run.filter(|own| own.variant != execution.variant).map(Execution::failed).collect();
        }
        Sighting {
            branch: self.history[execution.run].branch.as_deref(),
            on_default: self.frame.line(execution.run) == Line::Default,
            commit: self.frame.commit(execution.run),
            passed: execution.passed(),
            failed_tries: execution.failures as usize,
            ways,
            siblings,
            in_incident: execution.failed() && self.neighbours.is_incident(execution.run),
        }
    }
}

fn conclude(memory: &Memory, sighting: &Sighting, odds: f64, incident: Option<usize>) -> (Assessment, Grounds) {
    let (before, lowest) = memory.streak_before(sighting);
    let rates = memory.flakes.rates(memory.runs - before.min(memory.runs));
    let chance = |length, extra| {
        rates
            .iter()
            .map(|rate| chance_of_streak(length, Rate::new(rate.hits + extra, rate.total.max(rate.hits) + extra)))
            .fold(0.0, f64::max)
    };
    let (odds, streak) = (lowest.min(odds) * chance(before, 1), before + 1);
    let is_regression = streak >= LONG_STREAK && (memory.flakes.count() == 0 || chance(streak, 0) < FALSE_REGRESSION);
    let assessment = match odds {
        _ if is_regression => Assessment::Real,
        _ if incident.is_some() => Assessment::Incident,
        FLAKE_FROM.. => Assessment::Flake,
        ..=REAL_UP_TO => Assessment::Real,
        _ => Assessment::Unknown,
    };
    let alike = sighting.ways.iter().map(|&way| flakes_like(memory, way).map_or(0, |(flakes, _)| flakes.count())).min();
    let commit_passed = memory.commit_passed(sighting);
    let grounds = Grounds {
        odds,
        flakes: Rate::new(memory.flakes.count(), memory.runs),
        alike: alike.unwrap_or(0),
        is_flagged: commit_passed || memory.flakes.is_proven || memory.flakes.episodes >= SEVERAL_EPISODES,
        streak,
        tries: sighting.failed_tries,
        commit_passed,
        is_blind: sighting.ways.iter().any(|&way| flakes_like(memory, way).is_some_and(|(_, matches)| !matches)),
        is_familiar: false,
        incident,
        subtest: None,
    };
    (assessment, grounds)
}
