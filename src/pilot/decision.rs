//! Where a pilot stands, and what its policy says to do.

use super::terms::time_of;
use super::trigger::{self, Accepted};
use super::weeks::{self, Week};
use super::{Estimate, Governance, MatrixCell, Scorecard, Stage, Truth};
use crate::analysis::Analysis;
use crate::model::text::count;
use crate::model::{Period, PilotStep, Policy, Promotion, Rate, Step, Timestamp, words};

/// This margin keeps a precision of exactly 0.85 on the right side of 0.85, however it was summed.
const ROUNDING: f64 = 1e-9;

/// No team labels more flags than this for one decision.
const MOST_LABELS_AHEAD: usize = 1000;

words! {
    pub enum Decision {
        Collect = "collect",
        Promote = "promote",
        Reject = "reject",
        Keep = "keep",
        RollBack = "roll-back",
    }
}

pub struct Standing {
    pub stage: Stage,
    /// The steps of the current pilot, from its start on.
    pub steps: Vec<PilotStep>,
    pub policy: Policy,
    pub weeks: Vec<Week>,
    pub decision: Decision,
    /// The reason for the decision, and what the pilot still needs.
    pub reason: String,
    /// About how many more labelled flags a running pilot needs, if its precision stays as it is.
    pub labels_needed: Option<usize>,
    since: Timestamp,
    is_restart: bool,
}

impl Standing {
    pub fn new(card: &Scorecard, analysis: &Analysis, truth: &Truth, governance: &Governance) -> Self {
        let terms = governance.terms(card.name());
        let stage = terms.stage;
        let policy = &terms.policy;
        let since = terms.first_day(&analysis.history);
        let has_weeks = stage != Stage::NotStarted && truth.iter().len() > 0;
        let flags = if has_weeks { card.detector_flags.first_flagged(analysis, since) } else { Vec::new() };
        let weeks = weeks::by_week(&flags, since, truth);
        let disputes = truth.disputed().filter(|test| card.detector_flags.flagged.contains(test)).count();
        let case = Case { card, policy, disputes };
        let day_of = |step| time_of(step, &terms.steps).unwrap_or(since).date();
        let (decision, reason) = match stage {
            Stage::NotStarted => (
                Decision::Collect,
                format!("No pilot has started; `flakedesk pilot start --detector {}` records the policy.", card.name()),
            ),
            Stage::Running => case.decide(since + policy.period - governance.now),
            Stage::Promoted => after_promotion(&weeks, policy, Accepted::new(&terms, &flags, truth)),
            Stage::RolledBack => (Decision::RollBack, format!("It was rolled back on {}.", day_of(Step::RollBack))),
            Stage::Stopped => (Decision::Reject, format!("Its pilot was stopped on {}.", day_of(Step::Stop))),
        };
        let is_open = stage == Stage::Running && decision == Decision::Collect;
        let labels_needed = is_open.then(|| case.labels_needed()).flatten();
        let is_restart = terms.is_restart;
        Self {
            stage,
            steps: terms.steps,
            policy: terms.policy,
            weeks,
            decision,
            reason,
            labels_needed,
            since,
            is_restart,
        }
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, Stage::Running | Stage::Promoted)
    }

    /// The rollback trigger has fired, and nobody has acted on it.
    pub fn has_fired(&self) -> bool {
        (self.stage, self.decision) == (Stage::Promoted, Decision::RollBack)
    }

    /// The record to commit to the settings, if the detector is promoted at the time `at`.
    pub fn promotion(&self, at: Timestamp) -> Promotion {
        Promotion {
            at,
            since: self.since,
            restarted: self.is_restart,
            wrong_flags: self.weeks.iter().map(Week::wrong_flags).sum(),
            policy: self.policy.clone(),
        }
    }
}

/// The case for and against promoting a detector.
struct Case<'a> {
    card: &'a Scorecard,
    policy: &'a Policy,
    /// How many of its flags people disagree on.
    disputes: usize,
}

impl Case<'_> {
    fn decide(&self, time_left: Period) -> (Decision, String) {
        let days = time_left.per(Period::DAY).ceil().max(0.0) as usize;
        let labels = self.labels_short();
        let Some(precision) = self.card.precision.filter(|_| days == 0 && labels == 0) else {
            let more_days = (days > 0).then(|| count(days, "more day"));
            let more_labels = (labels > 0).then(|| count(labels, "more labelled flag"));
            let needs: Vec<String> = more_days.into_iter().chain(more_labels).collect();
            return (Decision::Collect, format!("It needs {}.{}", needs.join(" and "), self.advice()));
        };
        let Estimate { value, low, high } = precision;
        let wanted = self.policy.promote_precision;
        let floor = self.policy.promote_lower_bound;
        let flags = count(self.card.labelled_flags(), "labelled flag");
        let measured = format!("Precision is {value:.2} ({low:.2}–{high:.2}) on {flags}");
        let decision = self.despite_disputes(precision);
        let reason = match decision {
            Decision::Promote => format!("{measured}: at least {wanted:.2}, and surely over {floor:.2}."),
            Decision::Reject => format!("{measured}: even its upper bound is under {wanted:.2}."),
            _ if self.verdict(precision) != Decision::Collect => format!("{measured}.{}", self.advice()),
            _ => format!("{measured}. Promotion needs {wanted:.2} with a lower bound of {floor:.2}.{}", self.advice()),
        };
        (decision, reason)
    }

    fn labels_short(&self) -> usize {
        self.policy.labelled_flags.saturating_sub(self.card.labelled_flags())
    }

    fn reaches_the_line(&self, precision: f64) -> bool {
        precision + ROUNDING >= self.policy.promote_precision
    }

    fn verdict(&self, Estimate { value, low, high }: Estimate) -> Decision {
        if self.reaches_the_line(value) && low >= self.policy.promote_lower_bound {
            Decision::Promote
        } else if high < self.policy.promote_precision {
            Decision::Reject
        } else {
            Decision::Collect
        }
    }

    /// A verdict stands only if it holds however the disputes are settled.
    fn despite_disputes(&self, precision: Estimate) -> Decision {
        let verdict = self.verdict(precision);
        let labelled = self.card.labelled_flags();
        let total = labelled + self.disputes;
        let holds_with = |more_right: usize| {
            let right = precision.value * labelled as f64 + more_right as f64;
            let settled = Estimate::of(Rate::new(right.round() as usize, total));
            settled.is_some_and(|settled| self.verdict(Estimate { value: right / total as f64, ..settled }) == verdict)
        };
        if self.disputes == 0 || holds_with(0) && holds_with(self.disputes) { verdict } else { Decision::Collect }
    }

    /// How many more labelled flags would decide the pilot. It is `None` where the precision is so near the line that
    /// labels will hardly tell.
    fn labels_needed(&self) -> Option<usize> {
        let short = self.labels_short();
        let Some(precision) = self.card.precision.filter(|&precision| self.verdict(precision) == Decision::Collect)
        else {
            return Some(short);
        };
        let is_decided_by = |more: &usize| {
            let total = self.card.labelled_flags() + more;
            let right = (precision.value * total as f64).round() as usize;
            let ahead = Estimate::of(Rate::new(right, total));
            ahead.is_some_and(|ahead| self.verdict(Estimate { value: precision.value, ..ahead }) != Decision::Collect)
        };
        (short.max(1)..=short + MOST_LABELS_AHEAD).find(is_decided_by)
    }

    /// Says what would bring a decision. Each sentence begins with a space, so that it can follow the reason.
    fn advice(&self) -> String {
        let mut advice = String::new();
        if self.disputes > 0 {
            advice += &format!(" Settle {}, which could change the decision.", count(self.disputes, "disputed flag"));
        }
        let Some(needed) = self.labels_needed() else {
            return advice + &format!(" At this precision, even {MOST_LABELS_AHEAD} more labels would not decide it.");
        };
        if needed > self.labels_short() {
            advice += &format!(" At this precision, about {} would decide it.", count(needed, "more labelled flag"));
        }
        let to_raise = needed.saturating_sub(self.card.count(MatrixCell::Unlabelled) + self.disputes);
        if to_raise > 0 {
            advice += &format!(" It must first raise about {}.", count(to_raise, "more flag"));
        }
        advice
    }
}

fn after_promotion(weeks: &[Week], policy: &Policy, accepted: Accepted) -> (Decision, String) {
    if let Some(reason) = trigger::fired(weeks, policy, accepted) {
        return (Decision::RollBack, reason);
    }
    let Some(last) = weeks.last() else { return (Decision::Keep, "None of its flags is labelled yet.".to_owned()) };
    let week = trigger::describe(last, policy);
    let reason = match (last.is_bad(policy), last.counts(policy)) {
        (true, true) => format!("The week {week} broke the policy; another in a row would roll it back."),
        (true, false) => format!("The week {week} broke the policy; more like it would roll it back."),
        (false, _) => format!("The latest week with labels, {week}, is within the policy."),
    };
    (Decision::Keep, reason)
}
