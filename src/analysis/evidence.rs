//! The `evidence` detector: a verdict for one test in one variant, with reasons a person can check.

use foldhash::HashSet;

use super::frame::Frame;
use super::reason::Reason;
use super::roles::{LONG_STREAK, Lane, Role, SEVERAL_EPISODES};
use crate::model::{Execution, Rate, VariantId, words};

words! {
    /// Most urgent first.
    pub enum Verdict {
        Broken = "broken",
        Regression = "regression",
        Flaky = "flaky",
        Suspect = "suspect",
        Healed = "healed",
        Stable = "stable",
    }
}

impl Verdict {
    pub fn fails_always(self) -> bool {
        matches!(self, Self::Broken | Self::Regression)
    }

    pub fn needs_attention(self) -> bool {
        self != Self::Stable
    }
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub variant: VariantId,
    pub verdict: Verdict,
    /// The deciding one first.
    pub reasons: Vec<Reason>,
    /// Runs with a failure, leaving out incidents and regressions.
    pub rate: Rate,
    /// For a test that always fails: how many runs in a row.
    pub streak: usize,
}

impl Evidence {
    pub fn clean(variant: VariantId, runs: usize) -> Self {
        Self {
            variant,
            verdict: Verdict::Stable,
            reasons: vec![Reason::Clean { runs }],
            rate: Rate::new(0, runs),
            streak: 0,
        }
    }

    /// `lane` has at least one execution inside the window, and `start` is the first such.
    pub fn weigh(lane: &Lane, start: usize, frame: &Frame) -> Self {
        let window = || lane.executions[start..].iter().zip(lane.roles[start..].iter().copied());
        let rate =
            window().filter(|(_, role)| role.counts_in_rate()).map(|(execution, _)| execution.failed()).collect();
        let flakes = flake_reasons(lane, start, frame);
        let is_flaky =
            flakes.iter().any(|reason| !matches!(reason, Reason::Episodes { count } if *count < SEVERAL_EPISODES));
        let open = lane.open_streak().filter(|streak| lane.line[streak.end - 1] >= start);
        let failed_alone = lane.roles.iter().filter(|role| !matches!(role, Role::Clean | Role::Echo)).count();
        let never_passed = failed_alone == lane.executions.len() && !lane.executions.iter().any(Execution::passed);

        let (verdict, decisive, streak) = match open {
            _ if never_passed && failed_alone >= LONG_STREAK => {
                (Verdict::Broken, Some(Reason::NeverPassed { runs: failed_alone }), failed_alone)
            }
            _ if never_passed => (Verdict::Suspect, Some(Reason::NotYetPassed { runs: failed_alone }), 0),
            Some(open) if lane.role_on_line(open.start) == Role::Regressed => {
                let run = |position: usize| lane.executions[lane.line[position]].run;
                let passes =
                    lane.executions[..lane.line[open.start]].iter().filter(|execution| execution.passed()).count();
                let last_good = open.start.checked_sub(1).map(run);
                (
                    Verdict::Regression,
                    Some(Reason::Regressed { passes, runs: open.len(), last_good, first_bad: run(open.start) }),
                    open.len(),
                )
            }
            Some(open) if is_flaky => (Verdict::Flaky, Some(Reason::WithinItsRate { runs: open.len() }), 0),
            Some(open) => (Verdict::Suspect, Some(Reason::Undecided { runs: open.len() }), 0),
            None if is_flaky => {
                healing(lane, start).map_or((Verdict::Flaky, None, 0), |reason| (Verdict::Healed, Some(reason), 0))
            }
            None if !flakes.is_empty() || window().any(|(_, role)| role == Role::Stray) => (Verdict::Suspect, None, 0),
            None => (Verdict::Stable, None, 0),
        };
        let mut reasons: Vec<Reason> = match verdict {
            Verdict::Flaky => flakes.into_iter().chain(decisive).collect(),
            _ => decisive.into_iter().chain(flakes).collect(),
        };
        let always_fails = never_passed || verdict == Verdict::Regression;
        reasons.extend(
            discounted(lane, start).filter(|reason| !always_fails || matches!(reason, Reason::Incidents { .. })),
        );
        if reasons.is_empty() {
            reasons.push(Reason::Clean { runs: lane.executions.len() - start });
        }
        Self { variant: lane.executions[start].variant, verdict, reasons, rate, streak }
    }
}

/// The streaks that reach into the window and hold this role.
fn streaks_of(lane: &Lane, start: usize, role: Role) -> Vec<std::ops::Range<usize>> {
    let recent = lane.streaks.iter().filter(|streak| lane.line[streak.end - 1] >= start);
    recent.filter(|&streak| streak.clone().any(|position| lane.role_on_line(position) == role)).cloned().collect()
}

fn count_of(lane: &Lane, start: usize, wanted: Role) -> Option<usize> {
    Some(lane.roles[start..].iter().filter(|&&role| role == wanted).count()).filter(|&count| count > 0)
}

fn flake_reasons(lane: &Lane, start: usize, frame: &Frame) -> Vec<Reason> {
    let proven =
        (start..lane.roles.len()).filter(|&at| lane.roles[at] == Role::SameCommit).map(|at| lane.executions[at].run);
    let commits = proven.clone().filter_map(|run| frame.commit(run)).collect::<HashSet<_>>().len();
    let episodes = streaks_of(lane, start, Role::Blip).len();
    let reasons = [
        count_of(lane, start, Role::Retried).map(|runs| Reason::Retried { runs }),
        proven.clone().next_back().map(|latest| Reason::SameCommit { commits, latest }),
        (episodes > 0).then_some(Reason::Episodes { count: episodes }),
    ];
    reasons.into_iter().flatten().collect()
}

/// The failures that are not held against the test.
fn discounted(lane: &Lane, start: usize) -> impl Iterator<Item = Reason> {
    let count = |role| count_of(lane, start, role);
    let fixed = streaks_of(lane, start, Role::Fixed).pop().and_then(|streak| {
        Some(Reason::FixedRegression { runs: streak.len(), fixed_by: lane.executions[*lane.line.get(streak.end)?].run })
    });
    let reasons = [
        count(Role::Stray).map(|runs| Reason::UnknownBranch { runs }),
        fixed,
        count(Role::Branch).map(|runs| Reason::FeatureBranches { runs }),
        count(Role::Incident).map(|runs| Reason::Incidents { runs }),
        count(Role::Echo).map(|runs| Reason::Subtests { runs }),
    ];
    reasons.into_iter().flatten()
}

/// Whether the runs since the last flake rule out the rate up to it.
fn healing(lane: &Lane, window_start: usize) -> Option<Reason> {
    /// The runs before its first flake that count towards the old rate. Without any, one flake
    /// would be a rate of 100%; with all, years of calm would hide a bad month.
    const LEAD_IN: usize = 100;
    let (before, after) = lane.roles.split_at(lane.roles.iter().rposition(|role| role.is_flake())? + 1);
    let first = before.iter().position(|role| role.is_flake())?;
    let old: Rate = before[first.saturating_sub(LEAD_IN)..]
        .iter()
        .filter(|role| role.counts_in_rate())
        .map(|role| role.is_flake())
        .collect();
    let clean = after.iter().filter(|&&role| role == Role::Clean).count();
    // Flakes come in bursts, so a calm that it has come back from before is no cure.
    let calms = before[window_start.max(first).min(before.len())..].split(|role| role.is_flake());
    let longest_calm = calms.map(<[Role]>::len).max().unwrap_or(0);
    (clean >= old.clean_runs_to_rule_out()? && clean > longest_calm).then_some(Reason::Healed { clean, old })
}
