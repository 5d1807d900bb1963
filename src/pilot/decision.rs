//! Where a pilot stands, and what its policy says to do.

use super::weeks::{self, Week};
use super::{Cell, Estimate, Scorecard, Truth};
use crate::analysis::Analysis;
use crate::model::text::count;
use crate::model::{Period, PilotStep, Policy, Step, Timestamp, words};

/// Keeps a precision of exactly 0.85 on the right side of 0.85, however it was summed.
const ROUNDING: f64 = 1e-9;

words! {
    pub enum Decision {
        Collect = "collect",
        Promote = "promote",
        Reject = "reject",
        Keep = "keep",
        RollBack = "roll-back",
    }
}

words! {
    pub enum Stage {
        NotStarted = "not started",
        Running = "running",
        Promoted = "promoted",
        RolledBack = "rolled back",
    }
}

/// What people have decided so far.
pub struct Governance<'a> {
    pub steps: &'a [PilotStep],
    /// The detectors that the settings let the gate trust. CI may know of a promotion by this alone.
    pub trusted: &'a [String],
    /// For a detector with no recorded start.
    pub policy: &'a Policy,
    pub now: Timestamp,
}

pub struct Standing {
    pub stage: Stage,
    /// Those of this pilot, from its start on.
    pub steps: Vec<PilotStep>,
    pub policy: Policy,
    pub weeks: Vec<Week>,
    pub decision: Decision,
    pub reason: String,
}

impl Governance<'_> {
    /// When a detector's pilot was started anew. The flags from before were those of the last pilot.
    pub fn restart(&self, detector: &str) -> Option<Timestamp> {
        self.steps
            .iter()
            .filter(|step| step.detector == detector && step.step == Step::Start)
            .skip(1)
            .last()
            .map(|step| step.taken_at)
    }
}

impl Standing {
    pub fn new(card: &Scorecard, analysis: &Analysis, truth: &Truth, governance: &Governance) -> Self {
        let mut steps: Vec<PilotStep> =
            governance.steps.iter().filter(|step| step.detector == card.name()).cloned().collect();
        steps.drain(..steps.iter().rposition(|step| step.step == Step::Start).unwrap_or(0));
        let start = steps.first().filter(|step| step.step == Step::Start);
        let policy = start.and_then(|start| start.policy.clone()).unwrap_or_else(|| governance.policy.clone());
        let stage = match steps.last().map(|step| step.step) {
            _ if governance.trusted.iter().any(|name| name == card.name()) => Stage::Promoted,
            None => Stage::NotStarted,
            Some(Step::Start) => Stage::Running,
            Some(Step::Promote) => Stage::Promoted,
            Some(Step::RollBack) => Stage::RolledBack,
        };
        let oldest = || analysis.frame.span.map_or(governance.now, |(first, _)| first).midnight();
        let since = start.map_or_else(oldest, |start| start.taken_at);
        let weeks = match stage != Stage::NotStarted && truth.iter().len() > 0 {
            true => weeks::pool(&card.stance.first_flagged(analysis, since), since, truth, &policy),
            false => Vec::new(),
        };
        let last = |wanted| steps.iter().rfind(|step| step.step == wanted).map(|step| step.taken_at);
        let (decision, reason) = match stage {
            Stage::NotStarted => (
                Decision::Collect,
                format!("No pilot has started; `flakedesk pilot start --detector {}` records the policy.", card.name()),
            ),
            Stage::Running => before_promotion(card, &policy, since + policy.period - governance.now),
            Stage::Promoted => after_promotion(&weeks, &policy, last(Step::Promote)),
            Stage::RolledBack => {
                (Decision::RollBack, format!("It was rolled back on {}.", last(Step::RollBack).unwrap_or(since).date()))
            }
        };
        Self { stage, steps, policy, weeks, decision, reason }
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, Stage::Running | Stage::Promoted)
    }

    /// The rollback trigger has fired, and nobody has acted on it.
    pub fn has_fired(&self) -> bool {
        (self.stage, self.decision) == (Stage::Promoted, Decision::RollBack)
    }
}

fn before_promotion(card: &Scorecard, policy: &Policy, time_left: Period) -> (Decision, String) {
    let (days, labels) = (
        time_left.per(Period::DAY).ceil().max(0.0) as usize,
        policy.labelled_flags.saturating_sub(card.labelled_flags()),
    );
    let Some(Estimate { value, low, high }) = card.precision.filter(|_| days == 0 && labels == 0) else {
        let needed =
            [(days > 0).then(|| count(days, "more day")), (labels > 0).then(|| count(labels, "more labelled flag"))];
        let is_stuck = days == 0 && card.count(Cell::Unlabelled) == 0;
        let advice = if is_stuck {
            " No flag awaits a label: wait for more, or start anew with a lower labelled-flags setting."
        } else {
            ""
        };
        return (
            Decision::Collect,
            format!("It needs {}.{advice}", needed.into_iter().flatten().collect::<Vec<_>>().join(" and ")),
        );
    };
    let Policy { promote_precision: wanted, promote_lower_bound: floor, .. } = *policy;
    let measured =
        format!("Precision is {value:.2} ({low:.2}–{high:.2}) on {}", count(card.labelled_flags(), "labelled flag"));
    if value + ROUNDING >= wanted && low >= floor {
        (Decision::Promote, format!("{measured}: at least {wanted:.2}, and surely over {floor:.2}."))
    } else if high < wanted {
        (Decision::Reject, format!("{measured}: even its upper bound is under {wanted:.2}."))
    } else {
        (
            Decision::Collect,
            format!("{measured}. Promotion needs {wanted:.2} with a lower bound of {floor:.2}; more labels will tell."),
        )
    }
}

fn after_promotion(weeks: &[Week], policy: &Policy, promoted_at: Option<Timestamp>) -> (Decision, String) {
    let weeks = &weeks[..weeks.partition_point(|week| week.counts(policy))];
    // What was known at its promotion was accepted with it.
    let fires = |pair: &&[Week]| {
        pair.iter().all(|week| week.is_bad(policy)) && pair.iter().any(|week| Some(week.known_at) > promoted_at)
    };
    let describe = |week: &Week| {
        let rate = week.false_positive_rate.value().filter(|_| policy.max_false_positive_rate.is_some());
        let rate = rate.map(|rate| format!(", false-positive rate {rate:.2}")).unwrap_or_default();
        format!(
            "from {} to {} (precision {:.2}{rate})",
            week.from.date(),
            (week.until - Period::DAY).date(),
            week.precision.value().unwrap_or(0.0)
        )
    };
    match (weeks.windows(2).find(fires), weeks.last()) {
        (Some(pair), _) => (
            Decision::RollBack,
            format!("Two weeks in a row broke the policy: {} and {}.", describe(&pair[0]), describe(&pair[1])),
        ),
        (None, Some(last)) if last.is_bad(policy) => (
            Decision::Keep,
            format!("The week {} broke the policy; another in a row would roll it back.", describe(last)),
        ),
        (None, Some(last)) => {
            (Decision::Keep, format!("The latest period with enough labels, {}, is within the policy.", describe(last)))
        }
        (None, None) => (Decision::Keep, format!("No week has {} yet.", count(policy.labelled_flags, "labelled flag"))),
    }
}
