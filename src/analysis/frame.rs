//! Which runs an analysis looks at, and what each run is to it.

use foldhash::HashMap;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Default,
    Feature,
    /// It names no branch, though other runs do.
    Unknown,
}

impl Line {
    fn of(run: &Run, default_branch: Option<&str>) -> Self {
        match run.branch.as_deref() {
            own if own == default_branch => Self::Default,
            None => Self::Unknown,
            Some(_) => Self::Feature,
        }
    }
}

#[derive(Clone, Copy)]
struct RunTraits {
    in_scope: bool,
    line: Line,
    /// Equal for runs of one known commit.
    commit: Option<u32>,
}

pub struct Frame {
    /// `None` where no run names a branch, so that all runs form one line.
    pub default_branch: Option<String>,
    /// The runs in scope and inside the window, oldest first.
    pub runs: Vec<RunId>,
    /// When the first and last of those started.
    pub span: Option<(Timestamp, Timestamp)>,
    pub window: Window,
    traits: Vec<RunTraits>,
    variants: Vec<bool>,
    is_whole: bool,
    has_experiments: bool,
    is_plain: bool,
    /// The newest run that is older than the window.
    too_old: Option<usize>,
}

impl Frame {
    pub fn new(history: &History, scope: &Scope, default_branch: Option<&str>) -> Self {
        let default_branch = default_branches(history, default_branch).last().flatten().map(String::from);
        let mut commits = HashMap::default();
        let describe = |run: &Run| RunTraits {
            in_scope: !run.experiment
                && scope.branch.as_ref().is_none_or(|branch| run.branch.as_ref() == Some(branch))
                && scope.until.is_none_or(|until| run.started_at <= Some(until)),
            line: Line::of(run, default_branch.as_deref()),
            commit: run.commit_sha.as_ref().map(|commit| {
                let next = commits.len() as u32;
                *commits.entry(commit.clone()).or_insert(next)
            }),
        };
        let traits: Vec<RunTraits> = history.runs.iter().map(describe).collect();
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
        let is_whole = traits.iter().all(|run| run.in_scope) && !variants.contains(&false);
        Self {
            default_branch,
            runs,
            span,
            window: scope.window,
            traits,
            variants,
            is_whole,
            is_plain: is_whole
                && history.variants.len() == 1
                && history.batches.iter().all(|batch| batch.run_attempt == 1),
            has_experiments: history.runs.iter().any(|run| run.experiment),
            too_old,
        }
    }

    /// The whole history, with each run placed by what was known when it ran.
    pub fn as_it_unfolded(history: &History, default_branch: Option<&str>) -> Self {
        let mut frame = Self::new(history, &Scope::everything(), default_branch);
        for ((traits, run), then) in
            frame.traits.iter_mut().zip(&history.runs).zip(default_branches(history, default_branch))
        {
            traits.line = Line::of(run, then);
        }
        frame
    }

    /// Whether a run is recent enough. Older ones still show what came before.
    pub fn in_window(&self, run: RunId) -> bool {
        self.runs.first().is_some_and(|&first| run >= first)
    }

    /// Every run is in scope, in one variant and with no re-run.
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    pub fn has_experiments(&self) -> bool {
        self.has_experiments
    }

    /// As [`Self::in_window`], for a run that need not be in scope.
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

    pub fn line(&self, run: RunId) -> Line {
        self.traits[run.index()].line
    }

    pub fn commit(&self, run: RunId) -> Option<u32> {
        self.traits[run.index()].commit
    }

    /// A test's executions in scope, from before the window too.
    pub fn executions(&self, history: &History, test: TestId) -> Vec<Execution> {
        let mut executions = history.executions(test);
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

/// After each run: the setting, else `main` or `master`, else the commonest branch so far.
fn default_branches<'a>(history: &'a History, setting: Option<&'a str>) -> impl Iterator<Item = Option<&'a str>> {
    let (mut counts, mut best) = (HashMap::<&str, usize>::default(), None);
    history.runs.iter().map(move |run| {
        if let Some(branch) = run.branch.as_deref().filter(|_| !run.experiment) {
            let count = counts.entry(branch).or_default();
            *count += 1;
            best = best.max(Some((matches!(branch, "main" | "master"), *count, std::cmp::Reverse(branch))));
        }
        best.map(|(.., usual)| setting.unwrap_or(usual.0))
    })
}

/// Splits executions, which are in order of time, into one such list per variant.
pub fn by_variant(executions: &[Execution]) -> Vec<std::borrow::Cow<'_, [Execution]>> {
    match executions {
        [] => Vec::new(),
        [first, ..] if executions.iter().all(|other| other.variant == first.variant) => {
            vec![executions.into()]
        }
        _ => {
            let mut sorted = executions.to_vec();
            sorted.sort_by_key(|execution| execution.variant);
            sorted.chunk_by(|a, b| a.variant == b.variant).map(|lane| lane.to_vec().into()).collect()
        }
    }
}
