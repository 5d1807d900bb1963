//! The facts behind an assessment, and their wording.

use super::assessment::{Assessed, Assessment};
use super::roles::LONG_STREAK;
use crate::model::text::{count, grouped, own_name};
use crate::model::{History, Rate, TestId};

#[derive(Clone, Debug, PartialEq)]
pub struct Grounds {
    /// Of a flake against a fault.
    pub odds: f64,
    /// Its earlier flakes, of its earlier runs.
    pub flakes: Rate,
    /// How many of those flakes could have been this one.
    pub alike: usize,
    /// By this run, the `evidence` detector has the proof or the episodes to flag it.
    pub is_flagged: bool,
    /// This failure included.
    pub streak: usize,
    pub tries: usize,
    pub commit_passed: bool,
    /// Its text, or that of the flakes like it, is missing.
    pub is_blind: bool,
    /// It has failed with this text before, as a flake or not.
    pub is_familiar: bool,
    /// How many tests began to fail in its run, if that is an incident.
    pub incident: Option<usize>,
    /// It failed only because this subtest did.
    pub subtest: Option<TestId>,
}

impl Assessed {
    pub fn fails_always(&self) -> bool {
        self.assessment == Assessment::Real && self.grounds.streak >= LONG_STREAK
    }

    pub fn fails_in_a_new_way(&self) -> bool {
        self.grounds.flakes.hits > 0 && self.grounds.alike == 0
    }

    /// One sentence, with its numbers.
    pub fn reason(&self, history: &History) -> String {
        let Grounds { odds, flakes, alike, streak, tries, commit_passed, is_blind, incident, subtest, .. } =
            self.grounds;
        if let Some(subtest) = subtest {
            return format!("It failed with its subtest {}.", own_name(&history[subtest].id));
        }
        if let (Assessment::Incident, Some(tests)) = (self.assessment, incident) {
            return format!("{} began to fail together in this run.", count(tests, "test"));
        }
        let runs = count(flakes.total, "earlier run");
        let past = match (flakes.hits, alike) {
            _ if flakes.total == 0 => "It has 0 earlier runs to judge by".to_owned(),
            (0, _) => format!("It has no known flake in {runs}"),
            (all, 0) => format!("It flaked in {} of {runs}, but never in this way", grouped(all)),
            (all, _) if is_blind => format!("It flaked in {} of {runs}, with no text to compare", grouped(all)),
            (_, alike) => format!("It flaked like this in {} of {runs}", grouped(alike)),
        };
        let facts = [
            Some(past),
            commit_passed.then(|| "it passed on this same commit".to_owned()),
            (streak > 1).then(|| format!("it has failed {} in a row", count(streak, "run"))),
            (tries > 1 && !self.execution.passed()).then(|| format!("all {tries} tries failed")),
        ];
        // Two digits are more than the model knows.
        let times = |odds: f64| {
            if odds >= 1000.0 {
                "over 1,000".to_owned()
            } else {
                format!("{:.0}", if odds < 100.0 { odds } else { (odds / 10.0).round() * 10.0 })
            }
        };
        let weight = match self.assessment {
            Assessment::Flake => format!("a flake is {} times likelier than a fault", times(odds)),
            Assessment::Real if streak < LONG_STREAK => {
                format!("a fault is {} times likelier than a flake", times(1.0 / odds))
            }
            Assessment::Real => "longer than flakiness explains".to_owned(),
            Assessment::Unknown | Assessment::Incident => "too little to tell a flake from a fault".to_owned(),
        };
        format!("{}: {weight}.", facts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}
