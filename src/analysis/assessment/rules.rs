//! From the facts of a failure to its assessment. Every doubt falls on the side of blocking.

use super::{Assessment, Facts};
use crate::analysis::account::{MANY_TESTS, MANY_VARIANTS};
use crate::analysis::scoped_runs::Line;

/// A streak, or a number of failed tries, is not taken for a flake if flakes would cause it more rarely than this.
const PLAUSIBLE: f64 = 0.02;
/// If this many other variants pass on the same code, the code is hardly at fault.
const MANY_PASSING_VARIANTS: usize = 4;
/// A test that has flaked this often in one way, and in no other, has shown how it flakes.
const SETTLED_WAY: usize = 4;
/// A test that shows a new way of failing at least once in this many flakes has not run out of new ways.
const FLAKES_PER_WAY: usize = 8;
/// This many runs without a flake put a test's flake rate under 1%, with 95% confidence.
const LONG_CALM: usize = 300;

/// What decides an assessment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ground {
    LongStreak,
    RegressedElsewhere,
    NewInManyPlaces,
    BrokenByBranch,

    Incident,

    NeverPassed,
    NeverFlaked,
    NewWay,
    OwnToBranch,
    NoText,
    SeenOnce,
    TooManyVariants,
    RedSinceIncident,
    UnlikelyStreak,
    UnlikelyTries,

    KnownWay,
    FlakesInManyWays,
    PassesElsewhere,
}

impl Ground {
    pub fn assessment(self) -> Assessment {
        match self {
            Self::LongStreak | Self::RegressedElsewhere | Self::NewInManyPlaces | Self::BrokenByBranch => {
                Assessment::Real
            }
            Self::Incident => Assessment::Incident,
            Self::KnownWay | Self::FlakesInManyWays | Self::PassesElsewhere => Assessment::Flake,
            _ => Assessment::Unknown,
        }
    }
}

impl Facts {
    /// Whether the failure is assessed as a flake, and the test has flaked in this very way. No detector may excuse
    /// anything else: a new way is probably a flake too, but only probably.
    pub fn is_known_flake(&self) -> bool {
        self.ground() == Ground::KnownWay
    }

    /// Whether the gate excuses the failure, if it trusts `evidence`.
    pub fn is_excusable(&self) -> bool {
        self.is_flagged && self.is_known_flake()
    }

    pub(super) fn ground(&self) -> Ground {
        if self.is_too_long {
            return Ground::LongStreak;
        }
        if !self.has_passed {
            return Ground::NeverPassed;
        }
        if self.is_in_incident {
            return Ground::Incident;
        }
        if self.has_regressed_elsewhere {
            return Ground::RegressedElsewhere;
        }
        let ground = if self.flakes_alike > 0 { self.ground_for_known_way() } else { self.ground_for_new_way() };
        match ground.assessment() {
            Assessment::Flake => self.doubt().unwrap_or(ground),
            _ => ground,
        }
    }

    /// A feature branch is where faults are made, so it takes more to excuse a failure there.
    fn ground_for_known_way(&self) -> Ground {
        // One episode with no proof may have been a fault that was reverted, and is being landed again.
        let is_seen_once = self.proven_alike == 0 && self.episodes_alike == 1;
        match self.line {
            // The victim of a polluter passes alone too, so one episode with only that proof may also have been a
            // fault.
            _ if self.is_proven_only_alone && self.episodes_alike == 1 => Ground::SeenOnce,
            Line::Default if is_seen_once && self.is_in_many_places() => Ground::SeenOnce,
            Line::Default if is_seen_once && self.has_one_other_way() => Ground::SeenOnce,
            Line::Default => Ground::KnownWay,
            _ if self.is_own_to_branch => Ground::OwnToBranch,
            _ if !self.has_text => Ground::NoText,
            _ if is_seen_once => Ground::SeenOnce,
            _ => Ground::KnownWay,
        }
    }

    /// A new way of failing is a flake only on the default branch, whose code has passed its tests before it got
    /// there, and only in a test that has flaked before.
    fn ground_for_new_way(&self) -> Ground {
        if self.is_in_many_places() {
            return Ground::NewInManyPlaces;
        }
        if self.flakes.hits == 0 {
            let is_broken_by_branch = self.line == Line::Feature && self.flakes.total >= LONG_CALM;
            return if is_broken_by_branch { Ground::BrokenByBranch } else { Ground::NeverFlaked };
        }
        // Nothing says how a flake of this new kind would take a retry, so one that fails too is a doubt.
        if self.line != Line::Default || self.tries > 1 {
            Ground::NewWay
        } else if self.ways > 1 && self.flakes.hits <= self.ways * FLAKES_PER_WAY {
            Ground::FlakesInManyWays
        } else if self.passes_elsewhere() {
            Ground::PassesElsewhere
        } else {
            Ground::NewWay
        }
    }

    /// Whether all the test's other flakes, and there are many, are of one kind. This failure must not borrow their credit.
    fn has_one_other_way(&self) -> bool {
        let other_flakes = self.flakes.hits - self.flakes_alike;
        self.ways == 2 && other_flakes >= SETTLED_WAY && !self.passes_elsewhere()
    }

    fn passes_elsewhere(&self) -> bool {
        self.variants.total - self.variants.hits >= MANY_PASSING_VARIANTS
    }

    fn is_in_many_places(&self) -> bool {
        self.variants.hits >= MANY_VARIANTS || self.tests_alike >= MANY_TESTS
    }

    /// Finds a reason to doubt a failure that looks like a flake: something that it does and flakes do not.
    fn doubt(&self) -> Option<Ground> {
        let strikes_most_variants = self.variants.hits > 1 && 2 * self.variants.hits > self.variants.total;
        if self.is_too_wide || strikes_most_variants && self.variants.hits > self.most_variants_alike {
            Some(Ground::TooManyVariants)
        } else if self.began_in_incident {
            Some(Ground::RedSinceIncident)
        } else if self.chance_of_streak < PLAUSIBLE {
            Some(Ground::UnlikelyStreak)
        } else if self.chance_of_tries < PLAUSIBLE {
            Some(Ground::UnlikelyTries)
        } else {
            None
        }
    }
}
