//! Assesses each red execution from its own run and earlier ones only.

use foldhash::HashMap;
use rayon::prelude::*;

use super::frame::{Frame, Line, by_variant};
use super::incidents::Neighbours;
use super::memory::{Memory, Sighting, Way};
use super::odds::{flakes_like, odds_by_itself};
use super::roles::{FALSE_REGRESSION, LONG_STREAK, chance_of_streak};
use crate::model::text::{count, grouped};
use crate::model::{Execution, History, Rate, RunId, SignatureId, Status, TestId, words};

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

/// The facts behind an assessment.
#[derive(Clone, Debug, PartialEq)]
pub struct Grounds {
    /// Of a flake against a fault.
    pub odds: f64,
    /// Its earlier flakes, of its earlier runs.
    pub flakes: Rate,
    /// How many of those flakes could have been this one.
    pub alike: usize,
    /// This failure included.
    pub streak: usize,
    tries: usize,
    commit_passed: bool,
    /// How many tests began to fail in its run, if that is an incident.
    incident: Option<usize>,
    /// It failed only because this subtest did.
    pub subtest: Option<TestId>,
}

/// The red executions of the runs that are `wanted`, ordered by run.
pub fn assess(history: &History, default_branch: Option<&str>, wanted: impl Fn(RunId) -> bool + Sync) -> Vec<Assessed> {
    let frame = Frame::as_it_unfolded(history, default_branch);
    let replay = Replay { history, neighbours: Neighbours::survey(history, &frame), frame };
    let is_concerned = |&test: &TestId| {
        history[test]
            .attempts
            .iter()
            .any(|attempt| attempt.status == Status::Fail && wanted(history[attempt.batch].run))
    };
    let tests: Vec<TestId> = history.test_ids().filter(is_concerned).collect();
    let of_test = |&test: &TestId| {
        let executions = replay.frame.executions(history, test);
        by_variant(&executions).iter().flat_map(|lane| replay.lane(test, lane, &wanted)).collect::<Vec<_>>()
    };
    let mut all: Vec<Assessed> = tests.par_iter().flat_map_iter(of_test).collect();
    all.par_sort_by_key(|own| (own.execution.run, own.execution.variant, &history[own.test].id));
    all.chunk_by_mut(|a, b| (a.execution.run, a.execution.variant) == (b.execution.run, b.execution.variant))
        .for_each(|job| follow_subtests(history, job));
    all
}

/// A Go parent test is as bad as its worst subtest.
fn follow_subtests(history: &History, job: &mut [Assessed]) {
    let by_id: HashMap<&str, usize> = job.iter().map(|own| history[own.test].id.as_str()).zip(0..).collect();
    // Sorted by id, a subtest comes after its parents.
    for at in (0..job.len()).rev() {
        let Assessed { test, assessment, .. } = job[at];
        let id = &history[test].id;
        if let Some(&parent) = id.rmatch_indices('/').find_map(|(end, _)| by_id.get(&id[..end]))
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
    fn lane(&self, test: TestId, executions: &[Execution], wanted: impl Fn(RunId) -> bool) -> Vec<Assessed> {
        let (mut memory, mut assessed) = (Memory::default(), Vec::new());
        for &execution in executions {
            let sighting = self.sighting(test, &execution);
            let odds = if execution.red { odds_by_itself(&memory, &sighting) } else { f64::INFINITY };
            if execution.red && wanted(execution.run) {
                let incident = self.neighbours.incident(execution.run).map(|incident| incident.tests.len());
                let (assessment, grounds) = conclude(&memory, &sighting, odds, incident);
                let signature = sighting.ways.last().copied().flatten();
                assessed.push(Assessed { test, execution, assessment, signature, grounds });
            }
            if !self.neighbours.is_echo(test, &execution) {
                memory.record(sighting, odds);
            }
        }
        assessed
    }

    fn sighting(&self, test: TestId, execution: &Execution) -> Sighting<'a> {
        let mut ways: Vec<Way> = Vec::new();
        if execution.failed() {
            let signatures = self.history.attempts_in(test, execution).iter().filter_map(|attempt| attempt.failure);
            ways = signatures
                .map(|failure| Some(failure.signature))
                .collect::<indexmap::IndexSet<_>>()
                .into_iter()
                .collect();
            ways.resize(ways.len().max(1), None);
        }
        Sighting {
            branch: self.history[execution.run].branch.as_deref(),
            on_default: self.frame.line(execution.run) == Line::Default,
            commit: self.frame.commit(execution.run),
            passed: execution.passed(),
            failed_tries: execution.failures as usize,
            ways,
            in_incident: execution.failed() && self.neighbours.is_incident(execution.run),
        }
    }
}

fn conclude(memory: &Memory, sighting: &Sighting, odds: f64, incident: Option<usize>) -> (Assessment, Grounds) {
    let (before, lowest) =
        memory.streak_before(sighting).map_or((0, odds), |streak| (streak.runs(), streak.odds.min(odds)));
    let rates = memory.flakes.rates(memory.runs - before.min(memory.runs));
    let chance = |length, extra| {
        rates
            .iter()
            .map(|rate| chance_of_streak(length, Rate::new(rate.hits + extra, rate.total.max(rate.hits) + extra)))
            .fold(0.0, f64::max)
    };
    let (odds, streak) = (lowest * chance(before, 1), before + 1);
    let is_regression = streak >= LONG_STREAK && (memory.flakes.count() == 0 || chance(streak, 0) < FALSE_REGRESSION);
    let assessment = match odds {
        _ if is_regression => Assessment::Real,
        _ if incident.is_some() => Assessment::Incident,
        FLAKE_FROM.. => Assessment::Flake,
        ..=REAL_UP_TO => Assessment::Real,
        _ => Assessment::Unknown,
    };
    let alike = sighting.ways.iter().map(|&way| flakes_like(memory, way).map_or(0, |(flakes, _)| flakes.count())).min();
    let grounds = Grounds {
        odds,
        flakes: Rate::new(memory.flakes.count(), memory.runs),
        alike: alike.unwrap_or(0),
        streak,
        tries: sighting.failed_tries,
        commit_passed: sighting.passed || memory.has_passed_on(sighting.commit),
        incident,
        subtest: None,
    };
    (assessment, grounds)
}

impl Assessed {
    /// One sentence, with its numbers.
    pub fn reason(&self, history: &History) -> String {
        let Grounds { odds, flakes, alike, streak, tries, commit_passed, incident, subtest } = self.grounds;
        if let Some(subtest) = subtest {
            return format!(
                "It failed only because its subtest {} did.",
                crate::model::text::own_name(&history[subtest].id)
            );
        }
        if let (Assessment::Incident, Some(tests)) = (self.assessment, incident) {
            return format!("{} began to fail together in this run.", count(tests, "test"));
        }
        let runs = count(flakes.total, "earlier run");
        let past = match (flakes.hits, alike) {
            _ if flakes.total == 0 => "It has 0 earlier runs to judge by".to_owned(),
            (0, _) => format!("It has no known flake in {runs}"),
            (all, 0) => format!("It flaked in {} of {runs}, but never in this way", grouped(all)),
            (_, alike) => format!("It flaked like this in {} of {runs}", grouped(alike)),
        };
        let facts = [
            Some(past),
            commit_passed.then(|| "it passed on this same commit".to_owned()),
            (streak > 1).then(|| format!("it has failed {} in a row", count(streak, "run"))),
            (tries > 1 && !self.execution.passed()).then(|| format!("all {tries} tries failed")),
        ];
        // Two digits are more than the model knows.
        let times = |odds: f64| {
            if odds >= 1000.0 {
                "over 1,000".to_owned()
            } else {
                format!("{:.0}", if odds < 100.0 { odds } else { (odds / 10.0).round() * 10.0 })
            }
        };
        let weight = match self.assessment {
            Assessment::Flake => format!("a flake is {} times likelier than a fault", times(odds)),
            Assessment::Real if odds <= REAL_UP_TO => {
                format!("a fault is {} times likelier than a flake", times(1.0 / odds))
            }
            Assessment::Real => "longer than flakiness explains".to_owned(),
            Assessment::Unknown | Assessment::Incident => "too little to tell a flake from a fault".to_owned(),
        };
        format!("{}: {weight}.", facts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}
