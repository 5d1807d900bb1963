//! Which runs an analysis looks at, and what each run is to it.

use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::account::Place;
use super::default_branch::find_default_branch;
use crate::model::{Batch, Execution, History, Period, Run, RunId, TestId, Timestamp, VariantId, Window};

/// The part of the history to judge.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub window: Window,
    pub branch: Option<String>,
    pub variant: Option<String>,
    /// Later runs are treated as not yet made.
    pub until: Option<Timestamp>,
}

impl Scope {
    pub fn everything() -> Self {
        Self { window: Window::All, ..Self::default() }
    }
}

/// Branches and commits are numbered in the order in which runs first name them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BranchId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CommitId(pub u32);

/// What kind of branch a run is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Line {
    Default,
    Feature,
    /// The run names no branch, though other runs do.
    Unknown,
}

impl Line {
    fn of(run: &Run, default_branch: Option<&str>) -> Self {
        match run.branch.as_deref() {
            branch if branch == default_branch => Self::Default,
            None => Self::Unknown,
            Some(_) => Self::Feature,
        }
    }
}

#[derive(Clone, Copy)]
struct RunTraits {
    in_scope: bool,
    place: Place,
}

pub struct ScopedRuns {
    /// This is `None` where no run names a branch, so that all runs form one line.
    pub default_branch: Option<String>,
    /// The runs in scope and inside the window, oldest first.
    pub runs: Vec<RunId>,
    /// When the first and the last of `runs` started.
    pub span: Option<(Timestamp, Timestamp)>,
    pub window: Window,
    traits: Vec<RunTraits>,
    /// For each run, the run at which the default window began when that run was the newest.
    window_starts: Vec<RunId>,
    /// For each variant, its runs on the default branch, oldest first.
    default_runs: Vec<Vec<RunId>>,
    /// For each variant, whether it is in scope.
    variants: Vec<bool>,
    /// Whether every run and every variant is in scope, so that nothing has to be filtered out.
    is_whole: bool,
    has_experiments: bool,
    /// The time one window's length before the first of `runs`. It is known only if they all have dates.
    long_ago: Option<Timestamp>,
    /// The newest run that is older than the window.
    too_old: Option<usize>,
    /// The oldest run that has no date.
    first_undated: Option<usize>,
}

impl ScopedRuns {
    pub fn new(history: &History, scope: &Scope, default_branch: Option<&str>) -> Self {
        let default_branch = find_default_branch(history, default_branch).map(String::from);
        let mut branches = IndexSet::with_hasher(RandomState::default());
        let mut commits = IndexSet::with_capacity_and_hasher(history.runs.len(), RandomState::default());
        let describe = |id: RunId| {
            let run = &history[id];
            let is_on_branch = scope.branch.as_ref().is_none_or(|branch| run.branch.as_ref() == Some(branch));
            let is_in_time = scope.until.is_none_or(|until| run.started_at <= Some(until));
            let place = Place {
                run: id,
                branch: BranchId(branches.insert_full(&run.branch).0 as u32),
                line: Line::of(run, default_branch.as_deref()),
                commit: run.commit_sha.as_ref().map(|commit| CommitId(commits.insert_full(commit).0 as u32)),
            };
            RunTraits { in_scope: !run.experiment && is_on_branch && is_in_time, place }
        };
        let traits: Vec<RunTraits> = history.run_ids().map(describe).collect();
        let variants: Vec<bool> =
            history.variants.iter().map(|name| scope.variant.as_ref().is_none_or(|wanted| wanted == name)).collect();

        let end = history.newest().map(|newest| scope.until.map_or(newest, |until| until.min(newest)));
        let too_old = match (scope.window, end) {
            (Window::Last(length), Some(end)) => {
                history.runs.iter().rposition(|run| run.started_at.is_some_and(|time| time < end - length))
            }
            _ => None,
        };
        let inside = history.run_ids().skip(too_old.map_or(0, |index| index + 1));
        let runs: Vec<RunId> = inside.filter(|run| traits[run.index()].in_scope).collect();
        let mut times = runs.iter().filter_map(|&run| history[run].started_at);
        let span = times.next().map(|first| (first, times.next_back().unwrap_or(first)));
        let are_all_dated = runs.iter().all(|&run| history[run].started_at.is_some());
        let long_ago = match (scope.window, span) {
            (Window::Last(length), Some((first, _))) if are_all_dated => Some(first - length),
            _ => None,
        };
        let is_whole = traits.iter().all(|run| run.in_scope) && !variants.contains(&false);
        Self {
            default_branch,
            runs,
            span,
            window: scope.window,
            window_starts: find_window_starts(history),
            default_runs: find_default_runs(history, &traits),
            traits,
            variants,
            is_whole,
            long_ago,
            has_experiments: history.runs.iter().any(|run| run.experiment),
            too_old,
            first_undated: history.runs.iter().position(|run| run.started_at.is_none()),
        }
    }

    /// The oldest run inside the window.
    pub fn start(&self) -> RunId {
        self.runs.first().copied().unwrap_or(RunId::new(self.traits.len()))
    }

    /// The oldest run that the default window held when `run` was the newest.
    pub fn start_of_window_ending_at(&self, run: RunId) -> RunId {
        self.window_starts[run.index()]
    }

    /// A variant's runs on the default branch, oldest first.
    pub fn default_runs(&self, variant: VariantId) -> &[RunId] {
        &self.default_runs[variant.index()]
    }

    /// The default branch's newest run of a variant, before `run`.
    pub fn default_run_before(&self, run: RunId, variant: VariantId) -> Option<RunId> {
        let runs = self.default_runs(variant);
        runs[..runs.partition_point(|&other| other < run)].last().copied()
    }

    /// Whether a run is recent enough. Older ones still show what came before.
    pub fn in_window(&self, run: RunId) -> bool {
        self.runs.first().is_some_and(|&first| run >= first)
    }

    /// Whether a run is more than a window's length before every run of the window, so that no score can reach it.
    pub fn is_long_past(&self, run: &Run) -> bool {
        run.started_at.is_some() && run.started_at < self.long_ago
    }

    /// The oldest run that can be in the window of a test's own, which ends at its `newest` run.
    pub fn start_of_own_window(&self, history: &History, newest: RunId) -> RunId {
        let (Window::Last(length), Some(end)) = (self.window, history[newest].started_at) else { return RunId::new(0) };
        // A run with no date is in every window.
        let dated = &history.runs[..self.first_undated.unwrap_or(history.runs.len())];
        RunId::new(dated.partition_point(|run| run.started_at < Some(end - length)))
    }

    pub fn has_experiments(&self) -> bool {
        self.has_experiments
    }

    /// Like [`Self::in_window`], for a run that need not be in scope.
    pub fn reaches(&self, run: RunId) -> bool {
        Some(run.index()) > self.too_old
    }

    pub fn in_scope(&self, run: RunId, variant: VariantId) -> bool {
        self.traits[run.index()].in_scope && self.variants[variant.index()]
    }

    /// Whether a batch is both in scope and inside the window.
    pub fn shows(&self, batch: &Batch) -> bool {
        self.in_window(batch.run) && self.in_scope(batch.run, batch.variant)
    }

    pub fn place(&self, run: RunId) -> Place {
        self.traits[run.index()].place
    }

    pub fn line(&self, run: RunId) -> Line {
        self.place(run).line
    }

    pub fn commit(&self, run: RunId) -> Option<CommitId> {
        self.place(run).commit
    }

    /// A test's executions in scope, from before the window too. What a cache replayed is no execution.
    pub fn executions(&self, history: &History, test: TestId) -> Vec<Execution> {
        self.executions_from(history, test, RunId::new(0))
    }

    /// Like [`Self::executions`], from one run on.
    pub fn executions_from(&self, history: &History, test: TestId, first: RunId) -> Vec<Execution> {
        self.executions_during(history, test, first..RunId::END)
    }

    /// Like [`Self::executions`], for a stretch of runs.
    pub fn executions_during(&self, history: &History, test: TestId, runs: Range<RunId>) -> Vec<Execution> {
        let mut executions = history.executions_during(test, runs, |batch| !batch.is_replayed);
        if !self.is_whole {
            executions.retain(|execution| self.in_scope(execution.run, execution.variant));
        }
        executions
    }

    /// The part of `executions` that is inside the window.
    pub fn recent<'a>(&self, executions: &'a [Execution]) -> &'a [Execution] {
        &executions[executions.partition_point(|execution| !self.in_window(execution.run))..]
    }

    pub fn length(&self) -> Period {
        self.span.map_or(Period(0), |(first, last)| last - first)
    }

    /// Which of `buckets` equal stretches of the window a run is in: by time, or else by order.
    pub fn bucket(&self, history: &History, run: RunId, buckets: usize) -> usize {
        let position = match (self.span, history[run].started_at) {
            (Some((first, last)), Some(time)) if first < last => (time - first).per(last - first),
            _ => self.runs.partition_point(|&other| other < run) as f64 / self.runs.len().max(1) as f64,
        };
        ((position * buckets as f64) as usize).min(buckets.saturating_sub(1))
    }
}

fn find_window_starts(history: &History) -> Vec<RunId> {
    let Window::Last(length) = Window::default() else { return vec![RunId::new(0); history.runs.len()] };
    let mut dated =
        history.runs.iter().enumerate().filter_map(|(index, run)| Some((index, run.started_at?))).peekable();
    let mut start = 0;
    let start_for = |run: &Run| {
        while let Some((too_old, _)) = dated.next_if(|&(_, time)| run.started_at.is_some_and(|end| time < end - length))
        {
            start = too_old + 1;
        }
        RunId::new(start)
    };
    history.runs.iter().map(start_for).collect()
}

fn find_default_runs(history: &History, traits: &[RunTraits]) -> Vec<Vec<RunId>> {
    let mut by_variant = vec![Vec::new(); history.variants.len()];
    for job in history.batches.chunk_by(|a, b| a.job() == b.job()) {
        let (run, variant) = job[0].job();
        let RunTraits { in_scope, place } = traits[run.index()];
        if in_scope && place.line == Line::Default {
            by_variant[variant.index()].push(run);
        }
    }
    by_variant
}

/// Splits executions, which are in order of time, into one such list per variant.
pub fn by_variant(executions: &[Execution]) -> Vec<Vec<Execution>> {
    let mut lists: Vec<Vec<Execution>> = Vec::new();
    for execution in executions {
        let variant = execution.variant.index();
        if lists.len() <= variant {
            lists.resize_with(variant + 1, Vec::new);
        }
        lists[variant].push(*execution);
    }
    lists.retain(|list| !list.is_empty());
    lists
}
