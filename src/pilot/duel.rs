//! Two detectors head to head, on the tests that one flags and the other does not.

use super::{DetectorFlags, Truth};
use crate::model::{Judgement, Rate, TestId};

/// A difference is put down to chance unless equal detectors would show it at most this often.
const SIGNIFICANCE: f64 = 0.05;

/// What the labels say of the difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lead<'a> {
    Better(&'a str),
    /// Equally good detectors often differ by this much.
    Chance,
    /// Settling the disputed labels could undo the lead.
    Disputed,
    /// The labels fall mostly on one detector's flags, so they do not speak for the tests that have none.
    Lopsided,
}

pub struct Duel<'a> {
    pub first: &'a DetectorFlags,
    pub second: &'a DetectorFlags,
    pub only_first_right: Vec<TestId>,
    pub only_second_right: Vec<TestId>,
    pub disputed: Vec<TestId>,
    pub unsure: Vec<TestId>,
    pub unlabelled: Vec<TestId>,
}

/// McNemar's exact test: the chance that a fair coin splits at least so unevenly, either way.
fn chance_of_split(one: usize, other: usize) -> f64 {
    const FAIR_COIN: f64 = 0.5;
    let one_way = Rate::new(one.min(other), one + other).chance_of_so_few_hits(FAIR_COIN);
    (2.0 * one_way).min(1.0)
}

impl<'a> Duel<'a> {
    pub fn new(first: &'a DetectorFlags, second: &'a DetectorFlags, truth: &Truth) -> Self {
        let mut duel = Self {
            first,
            second,
            only_first_right: Vec::new(),
            only_second_right: Vec::new(),
            disputed: Vec::new(),
            unsure: Vec::new(),
            unlabelled: Vec::new(),
        };
        let mut differing: Vec<TestId> = first.flagged.symmetric_difference(&second.flagged).copied().collect();
        differing.sort_unstable();
        for test in differing {
            let Some(opinions) = truth.opinions(test) else {
                duel.unlabelled.push(test);
                continue;
            };
            let list = match (opinions.judgement(), first.flagged.contains(&test)) {
                _ if opinions.is_disputed() => &mut duel.disputed,
                (Judgement::Unsure, _) => &mut duel.unsure,
                (Judgement::Flaky, true) | (Judgement::NotFlaky, false) => &mut duel.only_first_right,
                (Judgement::Flaky, false) | (Judgement::NotFlaky, true) => &mut duel.only_second_right,
            };
            list.push(test);
        }
        duel
    }

    /// The tests on which a label says who is right.
    pub fn decided(&self) -> impl Iterator<Item = TestId> {
        self.only_first_right.iter().chain(&self.only_second_right).copied()
    }

    /// How many tests the two detectors differ on, labelled or not.
    pub fn differences(&self) -> usize {
        self.decided().count() + self.disputed.len() + self.unsure.len() + self.unlabelled.len()
    }

    pub fn p_value(&self) -> f64 {
        chance_of_split(self.only_first_right.len(), self.only_second_right.len())
    }

    /// Whether a random draw from the differences would hardly have fallen on the two sides as the labels do.
    fn is_lopsided(&self) -> bool {
        let is_firsts = |test: TestId| self.first.flagged.contains(&test);
        let labelled: Rate = self.decided().map(is_firsts).collect();
        let all: Rate = self.decided().chain(self.unlabelled.iter().copied()).map(is_firsts).collect();
        labelled.interval().zip(all.value()).is_some_and(|((low, high), share)| !(low..=high).contains(&share))
    }

    pub fn lead(&self) -> Lead<'a> {
        let first = self.only_first_right.len();
        let second = self.only_second_right.len();
        let survives = |doubts: usize| {
            let ahead = first.max(second);
            let behind = first.min(second) + doubts;
            ahead > behind && chance_of_split(ahead, behind) <= SIGNIFICANCE
        };
        if !survives(0) {
            Lead::Chance
        } else if !survives(self.disputed.len()) {
            Lead::Disputed
        } else if self.is_lopsided() && !survives(self.disputed.len() + self.unlabelled.len()) {
            Lead::Lopsided
        } else {
            Lead::Better(if first > second { &self.first.name } else { &self.second.name })
        }
    }

    pub fn better(&self) -> Option<&'a str> {
        match self.lead() {
            Lead::Better(name) => Some(name),
            Lead::Chance | Lead::Disputed | Lead::Lopsided => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::chance_of_split;

    #[test]
    fn the_chance_of_a_split_is_the_binomial_tail() {
        let shown = |one, other| format!("{:.5}", chance_of_split(one, other));
        assert_eq!(shown(0, 0), "1.00000");
        assert_eq!(shown(4, 4), "1.00000");
        assert_eq!(shown(6, 0), "0.03125");
        assert_eq!(shown(2, 10), "0.03857");
        assert!((0.046..0.049).contains(&chance_of_split(4900, 5100)));
    }
}
