//! The rollback trigger: whether a promoted detector's weeks are worse than chance explains.

use super::detector_flags::FirstFlag;
use super::{Terms, Truth, Week};
use crate::model::text::count;
use crate::model::{Period, Policy, Rate, Timestamp};

/// The trigger is tried anew every week, so the usual 1 in 20 would roll back a good detector in most years.
const TOO_RARE_FOR_CHANCE: f64 = 1.0 / 150.0;

/// The most weeks that are pooled. A longer decline shows in the whole record.
const MOST_POOLED: usize = 26;

/// What was known at a promotion was accepted with it, and fires nothing by itself.
///
/// It does not depend on when a label or a flag was stored, which differs between a laptop and CI.
#[derive(Clone, Copy, Default)]
pub struct Accepted {
    wrong_flags: usize,
    promoted_at: Option<Timestamp>,
}

impl Accepted {
    pub(super) fn new(terms: &Terms, flags: &[FirstFlag], truth: &Truth) -> Self {
        let promoted_at = terms.promoted_at;
        let was_known_wrong = |flag: &&FirstFlag| {
            let opinions = truth.opinions(flag.test).filter(|opinions| !opinions.is_disputed());
            let objection = opinions.and_then(|opinions| opinions.objected_at());
            objection.is_some_and(|time| Some(time.max(flag.at)) <= promoted_at)
        };
        let by_their_dates = || flags.iter().filter(was_known_wrong).count();
        Self { wrong_flags: terms.accepted_wrong_flags.unwrap_or_else(by_their_dates), promoted_at }
    }

    /// Whether a record that has so many wrong flags by the end of the week that starts at `week` holds anything new.
    fn is_exceeded(self, week: Timestamp, wrong_flags: usize) -> bool {
        wrong_flags > self.wrong_flags || Some(week) > self.promoted_at
    }
}

/// Why the detector must be rolled back, if it must.
pub fn fired(weeks: &[Week], policy: &Policy, accepted: Accepted) -> Option<String> {
    let mut record = Rate::default();
    let mut has_news = false;
    for (position, week) in weeks.iter().enumerate() {
        record += week.precision;
        has_news |= week.wrong_flags() > 0 && accepted.is_exceeded(week.from, record.total - record.hits);
        if has_news && let Some(stretch) = bad_stretch(&weeks[..=position], policy) {
            let stretch = describe(&stretch, policy);
            return Some(format!("The weeks {stretch} broke the policy, by more than chance explains."));
        }
    }
    let line = policy.rollback_precision;
    let is_surely_bad = record.high().is_some_and(|high| high < line) && is_too_few(record, expected(policy));
    let flags = count(record.total, "labelled flag");
    (has_news && is_surely_bad)
        .then(|| format!("Its whole record is surely under {line:.2}: {} right of {flags}.", record.hits))
}

/// The shortest stretch from one bad week to the last week, also bad, that chance does not explain.
fn bad_stretch(weeks: &[Week], policy: &Policy) -> Option<Week> {
    let (last, earlier) = weeks.split_last().filter(|(last, _)| last.is_bad(policy))?;
    let mut stretch = last.clone();
    // A week with few labels may be good by luck. A good week with enough labels ends the stretch.
    let poolable = earlier.iter().rev().take_while(|week| week.is_bad(policy) || !week.counts(policy));
    for week in poolable.take(MOST_POOLED - 1) {
        stretch.reach_back_to(week);
        if week.is_bad(policy) && is_beyond_chance(&stretch, policy) {
            return Some(stretch);
        }
    }
    None
}

fn is_beyond_chance(stretch: &Week, policy: &Policy) -> bool {
    let Rate { hits: false_flags, total: negatives } = stretch.false_positive_rate;
    let left_alone = Rate::new(negatives - false_flags, negatives);
    let is_over_limit = |limit| is_too_few(left_alone, 1.0 - limit);
    let is_surely_imprecise = stretch.is_imprecise(policy) && is_too_few(stretch.precision, expected(policy));
    let is_surely_over_limit =
        stretch.has_too_many_false_flags(policy) && policy.max_false_positive_rate.is_some_and(is_over_limit);
    is_surely_imprecise || is_surely_over_limit
}

/// The precision of a detector that just deserves its promotion.
fn expected(policy: &Policy) -> f64 {
    policy.promote_precision.max(policy.rollback_precision)
}

/// Whether so few hits are too rare for chance, if each trial hits with the chance `share`. The test is exact.
fn is_too_few(rate: Rate, share: f64) -> bool {
    rate.chance_of_so_few_hits(share) < TOO_RARE_FOR_CHANCE
}

pub(super) fn describe(week: &Week, policy: &Policy) -> String {
    let rate = week.false_positive_rate.value().filter(|_| policy.max_false_positive_rate.is_some());
    let rate = rate.map(|rate| format!(", false-positive rate {rate:.2}")).unwrap_or_default();
    let last_day = week.until - Period::DAY;
    let Rate { hits, total } = week.precision;
    format!("from {} to {} ({hits} of {total} right{rate})", week.from.date(), last_day.date())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_test_is_exact_at_any_size() {
        // The chances of the first two are 0.0059 and 0.0219.
        assert!(is_too_few(Rate::new(12, 20), 0.85));
        assert!(!is_too_few(Rate::new(13, 20), 0.85));
        assert!(is_too_few(Rate::new(8_402, 10_000), 0.85));
        assert!(!is_too_few(Rate::new(8_430, 10_000), 0.85));
    }
}
