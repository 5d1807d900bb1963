//! Explains each execution of one test in one variant. Verdicts and costs only count these roles.

use std::ops::Range;

use foldhash::HashSet;

use super::frame::{Frame, Line};
use super::incidents::Neighbours;
use crate::model::{Execution, Rate, TestId};

/// From this length on, a streak of failures needs the test's own flake rate to excuse it.
pub const LONG_STREAK: usize = 3;
/// This many short episodes that recovered make a test probably flaky.
pub const SEVERAL_EPISODES: usize = 3;
/// How rarely a flaky test may be taken for a regression at any one moment.
pub const FALSE_REGRESSION: f64 = 0.005;
/// Flakes come in bursts, so the latest runs have a say of their own in the rate.
pub const LATELY: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Clean,
    /// It passed and failed within the run.
    Retried,
    /// It failed on a commit that also passed.
    SameCommit,
    /// Part of a short episode on the default branch that recovered.
    Blip,
    /// Part of a regression that was fixed.
    Fixed,
    /// Part of the streak that is going on, which is still too short to tell.
    Open,
    /// Part of the streak that is going on, which is longer than flakiness explains.
    Regressed,
    /// It failed on a feature branch: ordinary development.
    Branch,
    /// It failed in a run that names no branch.
    Stray,
    Incident,
    /// It failed only because its subtest did.
    Echo,
}

impl Role {
    pub fn is_proof(self) -> bool {
        matches!(self, Self::Retried | Self::SameCommit)
    }

    pub fn is_flake(self) -> bool {
        self.is_proof() || self == Self::Blip
    }

    /// Whether the execution says anything about how often the test flakes.
    pub fn counts_in_rate(self) -> bool {
        !matches!(self, Self::Fixed | Self::Regressed | Self::Incident | Self::Echo)
    }
}

/// One test's executions in one variant, explained.
pub struct Lane<'a> {
    pub executions: &'a [Execution],
    pub roles: Vec<Role>,
    /// Positions of the executions on the default branch.
    pub line: Vec<usize>,
    /// The unbroken streaks of failures, as ranges of `line`.
    pub streaks: Vec<Range<usize>>,
}

impl<'a> Lane<'a> {
    pub fn explain(test: TestId, executions: &'a [Execution], frame: &Frame, neighbours: &Neighbours) -> Self {
        let roles = first_roles(test, executions, frame, neighbours);
        let on_line = |&at: &usize| frame.line(executions[at].run) == Line::Default && roles[at] != Role::Echo;
        let line: Vec<usize> = (0..executions.len()).filter(on_line).collect();
        let mut start = 0;
        let stretches = line.chunk_by(|&a, &b| executions[a].passed() == executions[b].passed()).map(|stretch| {
            start += stretch.len();
            start - stretch.len()..start
        });
        let streaks = stretches.filter(|stretch| !executions[line[stretch.start]].passed()).collect();
        let mut lane = Self { executions, roles, line, streaks };
        lane.explain_streaks();
        lane
    }

    /// The streak that reaches the newest run on the default branch.
    pub fn open_streak(&self) -> Option<Range<usize>> {
        self.streaks.last().filter(|streak| streak.end == self.line.len()).cloned()
    }

    pub fn role_on_line(&self, position: usize) -> Role {
        self.roles[self.line[position]]
    }

    pub fn recast(&mut self, streak: Range<usize>, recast: impl Fn(Role) -> Role) {
        self.line[streak].iter().for_each(|&at| self.roles[at] = recast(self.roles[at]));
    }

    fn explain_streaks(&mut self) {
        let open = self.open_streak();
        let streaks = self.streaks.clone();
        let recovered = &streaks[..streaks.len() - usize::from(open.is_some())];
        let episodes = recovered
            .iter()
            .filter(|streak| streak.len() < LONG_STREAK && self.role_on_line(streak.start) == Role::Blip)
            .count();
        let can_flake = episodes >= SEVERAL_EPISODES || self.roles.iter().any(|role| role.is_proof());

        let overall = self.red_rate(0..self.line.len());
        for streak in recovered.iter().filter(|streak| streak.len() >= LONG_STREAK) {
            let others =
                Rate::new(overall.hits.saturating_sub(streak.len()), overall.total.saturating_sub(streak.len()));
            // A test that has turned very flaky is judged by its neighbourhood, not by its calm past.
            let around = [
                streak.start.saturating_sub(LATELY)..streak.start,
                streak.end..self.line.len().min(streak.end + LATELY),
            ];
            let nearby =
                around.into_iter().map(|stretch| self.red_rate(stretch)).filter(|rate| 2 * rate.total >= LATELY);
            let chance = nearby.chain([others]).map(|rate| chance_of_streak(streak.len(), rate)).fold(0.0, f64::max);
            // Any run could have begun such a streak.
            if !can_flake || chance * (overall.total as f64) < 10.0 * FALSE_REGRESSION {
                self.recast(streak.clone(), |role| if role == Role::Blip { Role::Fixed } else { role });
            }
        }
        let Some(open) = open else { return };
        let rates = [0, open.start.saturating_sub(LATELY)].map(|from| self.red_rate(from..open.start));
        let explained = can_flake && rates.iter().any(|&rate| chance_of_streak(open.len(), rate) >= FALSE_REGRESSION);
        if open.len() >= LONG_STREAK && !explained {
            self.recast(open, |_| Role::Regressed);
        } else {
            self.recast(open, |role| if role == Role::Blip { Role::Open } else { role });
        }
    }

    /// How often a stretch of the default branch ended red for no better reason than flakiness.
    fn red_rate(&self, stretch: Range<usize>) -> Rate {
        let counted = self.line[stretch].iter().filter(|&&at| self.roles[at].counts_in_rate());
        counted.map(|&at| !self.executions[at].passed()).collect()
    }
}

/// The roles that need no look at streaks. Failures on the default branch start out as blips.
fn first_roles(test: TestId, executions: &[Execution], frame: &Frame, neighbours: &Neighbours) -> Vec<Role> {
    let commits = |wanted: fn(&Execution) -> bool| {
        executions.iter().filter(move |e| wanted(e)).filter_map(|e| frame.commit(e.run))
    };
    let failed_commits: HashSet<u32> = commits(Execution::failed).collect();
    let both: HashSet<u32> = commits(Execution::passed).filter(|commit| failed_commits.contains(commit)).collect();
    // What begins in an incident is the incident's, until the default branch recovers.
    let mut lingering = false;
    let role = |execution: &Execution| {
        let line = frame.line(execution.run);
        let role = match line {
            _ if !execution.failed() => Role::Clean,
            _ if neighbours.is_echo(test, execution) => Role::Echo,
            _ if lingering || neighbours.is_incident(execution.run) => Role::Incident,
            _ if execution.passed() => Role::Retried,
            _ if frame.commit(execution.run).is_some_and(|commit| both.contains(&commit)) => Role::SameCommit,
            Line::Default => Role::Blip,
            Line::Feature => Role::Branch,
            Line::Unknown => Role::Stray,
        };
        if line == Line::Default {
            lingering = role == Role::Incident && !execution.passed();
        }
        role
    };
    executions.iter().map(role).collect()
}

/// The chance of `length` failures in a row from a test that has failed at `rate`, allowing
/// for how little a few runs say about a rate (a beta-binomial with Jeffreys' prior).
pub fn chance_of_streak(length: usize, rate: Rate) -> f64 {
    /// A longer streak changes no decision, and assessing each of its runs would take quadratic time.
    const LONGEST: usize = 200;
    (0..length.min(LONGEST))
        .map(|more| ((rate.hits + more) as f64 + 0.5) / ((rate.total + more) as f64 + 1.0))
        .product()
}
