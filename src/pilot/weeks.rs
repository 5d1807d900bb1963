//! A detector's flags by the week in which it first raised them.

use std::collections::BTreeMap;

use super::Truth;
use super::stance::FirstFlag;
use crate::model::{Judgement, Period, Policy, Rate, Timestamp};

/// One week, or several thin ones pooled.
#[derive(Clone, Debug)]
pub struct Week {
    pub from: Timestamp,
    /// Just after its end.
    pub until: Timestamp,
    pub precision: Rate,
    /// Its false flags, of the tests labelled not flaky that had not been flagged before.
    pub false_positive_rate: Rate,
    /// When the last of its flags and labels came in.
    pub known_at: Timestamp,
}

impl Week {
    /// With a handful of labels a week, a good detector would be rolled back by chance.
    pub fn counts(&self, policy: &Policy) -> bool {
        self.precision.total >= policy.labelled_flags
    }

    pub fn is_bad(&self, policy: &Policy) -> bool {
        let too_many =
            policy.max_false_positive_rate.is_some_and(|limit| self.false_positive_rate.value() > Some(limit));
        self.counts(policy) && (self.precision.value() < Some(policy.rollback_precision) || too_many)
    }
}

/// Oldest first. The last may still be too thin to count.
pub fn pool(flags: &[FirstFlag], since: Timestamp, truth: &Truth, policy: &Policy) -> Vec<Week> {
    let mut by_week: BTreeMap<Timestamp, (Rate, Timestamp)> = BTreeMap::new();
    for flag in flags {
        if let Some(opinions) = truth.opinions(flag.test).filter(|own| own.judgement() != Judgement::Unsure) {
            let (precision, known_at) =
                by_week.entry(flag.at.week_from(since)).or_insert((Rate::default(), flag.known_at));
            precision.record(opinions.judgement() == Judgement::Flaky);
            *known_at =
                opinions.current().map(|label| label.made_at).fold(flag.known_at.max(*known_at), Timestamp::max);
        }
    }
    let mut negatives = truth.iter().filter(|(_, opinions)| opinions.judgement() == Judgement::NotFlaky).count();
    let mut weeks: Vec<Week> = Vec::new();
    for (from, (precision, known_at)) in by_week {
        let (until, wrong) = (from + Period::WEEK, precision.total - precision.hits);
        match weeks.last_mut().filter(|last| !last.counts(policy)) {
            Some(thin) => {
                (thin.until, thin.known_at) = (until, known_at.max(thin.known_at));
                thin.precision += precision;
                thin.false_positive_rate.hits += wrong;
            }
            None => {
                weeks.push(Week { from, until, known_at, precision, false_positive_rate: Rate::new(wrong, negatives) })
            }
        }
        negatives -= wrong;
    }
    weeks
}
