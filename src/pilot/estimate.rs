//! Precision and recall from labels, some of which were picked and some drawn at random.
//!
//! Every test's flag is known; only the share of flaky tests in each group has to be estimated.
//! A picked label speaks for its own test, and a drawn one for its share of the unlabelled.

use std::collections::BTreeMap;

use crate::model::Rate;

/// With fewer drawn labels than this, one of them would swing every figure.
const FEWEST_DRAWN: usize = 10;

/// A group with no label at all is taken to have this share of flaky tests.
const UNKNOWN_SHARE: f64 = 0.5;

/// An estimated share, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub fn of(rate: Rate) -> Option<Self> {
        rate.value().zip(rate.interval()).map(|(value, (low, high))| Self { value, low, high })
    }
}

/// One test that failed, was flagged or was labelled.
#[derive(Clone, Copy)]
pub struct Member {
    /// Which of the detectors on trial flag it, as bits. That sets its chance of being drawn, and a
    /// detector that comes later then splits the groups instead of merging them.
    pub pool: u64,
    /// This is `None` while the test is unlabelled.
    pub is_flaky: Option<bool>,
    pub was_drawn: bool,
}

/// Tests that are alike in this detector's flag and in their chance of being labelled.
#[derive(Clone, Copy, Default)]
struct Group {
    tests: usize,
    flaky: Rate,
}

/// The key of a group: its row in the [`Matrix`], and its pool. The tests that were picked by hand have no pool.
type Place = (usize, Option<u64>);

/// A pilot's tests, in groups that are alike for one detector.
#[derive(Default)]
pub struct Census(BTreeMap<Place, Group>);

/// Counts of tests. The row says whether this detector flags them, and the column whether they are flaky.
type Matrix = [[f64; 2]; 2];
const UNFLAGGED: usize = 0;
const FLAGGED: usize = 1;
const NOT_FLAKY: usize = 0;
const FLAKY: usize = 1;

impl Census {
    /// Groups the members, each of which comes with whether this detector flags it.
    pub fn new(members: impl Iterator<Item = (Member, bool)> + Clone) -> Self {
        let drawn_labels = members.clone().filter(|(member, _)| member.was_drawn && member.is_flaky.is_some()).count();
        let is_sample = drawn_labels >= FEWEST_DRAWN;
        let mut census = Self::default();
        for (member, flagged) in members.filter(|(member, _)| is_sample || member.is_flaky.is_some()) {
            let is_picked = member.is_flaky.is_some() && !(is_sample && member.was_drawn);
            let pool = (!is_picked).then_some(member.pool);
            let group = census.0.entry((usize::from(flagged), pool)).or_default();
            group.tests += 1;
            if let Some(is_flaky) = member.is_flaky {
                group.flaky.record(is_flaky);
            }
        }
        census
    }

    /// Whether some labels speak for unlabelled tests.
    pub fn is_weighted(&self) -> bool {
        self.0.values().any(|group| group.tests > group.flaky.total)
    }

    pub fn precision(&self) -> Option<Estimate> {
        self.share(|matrix| (matrix[FLAGGED][FLAKY], matrix[FLAGGED][NOT_FLAKY]))
    }

    pub fn recall(&self) -> Option<Estimate> {
        self.share(|matrix| (matrix[FLAGGED][FLAKY], matrix[UNFLAGGED][FLAKY]))
    }

    pub fn false_positive_rate(&self) -> Option<Estimate> {
        self.share(|matrix| (matrix[FLAGGED][NOT_FLAKY], matrix[UNFLAGGED][NOT_FLAKY]))
    }

    /// Adds up the groups. `count` says how many of a group's tests are flaky, and how many are not.
    fn matrix(&self, count: impl Fn(Place, &Group) -> (f64, f64)) -> Matrix {
        let mut matrix = Matrix::default();
        for (&place, group) in &self.0 {
            let (flaky, others) = count(place, group);
            let (row, _) = place;
            matrix[row][NOT_FLAKY] += others;
            matrix[row][FLAKY] += flaky;
        }
        matrix
    }

    /// Estimates the first of the two cells that `cells` picks, as a share of both.
    fn share(&self, cells: fn(Matrix) -> (f64, f64)) -> Option<Estimate> {
        let (hits, misses) =
            cells(self.matrix(|_, group| (group.flaky.hits as f64, (group.flaky.total - group.flaky.hits) as f64)));
        let plain = Estimate::of(Rate::new(hits as usize, (hits + misses) as usize))?;
        if !self.is_weighted() {
            return Some(plain);
        }
        // This gives the weighted estimate. `moved` replaces the share of flaky tests in one group.
        let estimate_with = |moved: Option<(Place, f64)>| {
            let (hits, misses) = cells(self.matrix(|place, group| {
                let moved_share = moved.filter(|(moved_place, _)| *moved_place == place).map(|(_, share)| share);
                let flaky = moved_share.or(group.flaky.value()).unwrap_or(UNKNOWN_SHARE);
                (group.tests as f64 * flaky, group.tests as f64 * (1.0 - flaky))
            }));
            Some(hits / (hits + misses)).filter(|share| share.is_finite())
        };
        // Each group in turn goes to the ends of its Wilson interval, and the moves add up as independent errors do.
        let value = estimate_with(None)?;
        let mut squares_below = 0.0;
        let mut squares_above = 0.0;
        for (&place, group) in &self.0 {
            let (low, high) = group.flaky.interval().unwrap_or((0.0, 1.0));
            for end in [low, high].into_iter().filter_map(|share| estimate_with(Some((place, share)))) {
                let squares = if end > value { &mut squares_above } else { &mut squares_below };
                *squares += (end - value).powi(2);
            }
        }
        let low = (value - f64::sqrt(squares_below)).max(0.0);
        let high = (value + f64::sqrt(squares_above)).min(1.0);
        Some(Estimate { value, low, high })
    }
}
