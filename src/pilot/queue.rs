//! Which test each person is asked about next.
//!
//! Every choice is a hash of the test's id and people's names. So a queue resumes by itself, and people share the work
//! although their histories are only merged now and then.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Deserialize;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::population::Entry;
use super::{Comparison, Opinions};
use crate::analysis::Analysis;
use crate::model::{LabelSource, TestId};

/// How many flagged tests the queue draws for each unflagged one. Precision decides a pilot, so it gets more.
const FLAGGED_PER_UNFLAGGED: f64 = 2.0;
const USUAL_OVERLAP: f64 = 0.1;

/// How a team shares the labelling.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Team {
    /// Who shares the labelling. If the list is empty, the team is everyone who has given a label from the queue.
    pub people: Vec<String>,
    /// The share of tests that get a second opinion.
    pub overlap: f64,
}

impl Default for Team {
    fn default() -> Self {
        Self { people: Vec::new(), overlap: USUAL_OVERLAP }
    }
}

/// Which tests a queue holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Lineup {
    #[default]
    Random,
    /// Every test, beginning where the detectors are most evenly split.
    Disagreements,
    /// The tests that only one of these two detectors flags.
    Between(String, String),
    /// The tests on which people's labels differ.
    Disputes,
}

/// One person at the queue.
pub struct Sitting<'a> {
    pub author: &'a str,
    pub team: &'a Team,
    pub lineup: &'a Lineup,
    /// The tests that the person skipped go to the back of the queue, in this order.
    pub skipped: &'a [TestId],
    /// The test on screen stays there while it is open, whatever arrives meanwhile.
    pub shown: Option<TestId>,
}

#[derive(Clone, Debug, Default)]
pub struct Queue {
    pub next: Option<(TestId, LabelSource)>,
    pub done: usize,
    pub left: usize,
    /// How many of the tests that are left are in this person's part. The other tests come after them.
    pub own: usize,
}

/// A number from 0 to 1 that is the same on every machine.
fn lot(purpose: &str, person: &str, test_id: &str) -> f64 {
    let seed = xxh3_64_with_seed(person.as_bytes(), xxh3_64(purpose.as_bytes()));
    xxh3_64_with_seed(test_id.as_bytes(), seed) as f64 / u64::MAX as f64
}

/// A list of people is typed by hand, so case must not matter.
fn normalised_name(name: &str) -> String {
    name.trim().to_lowercase()
}

/// One person's part of the tests.
struct Part {
    me: String,
    others: BTreeSet<String>,
    overlap: f64,
}

impl Part {
    fn new(sitting: &Sitting, comparison: &Comparison) -> Self {
        let mut others: BTreeSet<String> = sitting.team.people.iter().map(|name| normalised_name(name)).collect();
        if others.is_empty() {
            let labels = comparison.truth.iter().flat_map(|(_, opinions)| opinions.current());
            others.extend(labels.filter(|label| label.source.is_random()).map(|label| normalised_name(&label.author)));
        }
        let me = normalised_name(sitting.author);
        others.remove(&me);
        Self { me, others, overlap: sitting.team.overlap }
    }

    fn opinions_wanted(&self, test_id: &str) -> usize {
        if lot("overlap", "", test_id) < self.overlap { 2 } else { 1 }
    }

    /// A test goes to whoever draws the lowest lots for it, so a newcomer moves no test between the others.
    fn holds(&self, test_id: &str) -> bool {
        let mine = lot("part", &self.me, test_id);
        let ahead = self.others.iter().filter(|other| lot("part", other, test_id) < mine);
        ahead.count() < self.opinions_wanted(test_id)
    }

    /// People who do not know of each other yet go different ways, and meet on the tests that want two opinions.
    fn turn(&self, test_id: &str) -> f64 {
        lot("turn", if self.opinions_wanted(test_id) > 1 { "" } else { &self.me }, test_id)
    }

    fn awaits_me(&self, test_id: &str, opinions: Option<&Opinions>) -> bool {
        opinions.is_none_or(|opinions| {
            opinions.current().count() < self.opinions_wanted(test_id)
                && opinions.current().all(|label| normalised_name(&label.author) != self.me)
        })
    }
}

impl Comparison {
    /// The tests of a lineup, labelled or not.
    fn lined_up(&self, lineup: &Lineup) -> Vec<&Entry> {
        let entries = self.population.entries.iter();
        match lineup {
            Lineup::Random | Lineup::Disagreements => entries.collect(),
            Lineup::Disputes => entries.filter(|entry| self.disputed.binary_search(&entry.test).is_ok()).collect(),
            Lineup::Between(first, second) => {
                let flags = |name, test| {
                    self.trial(name).is_some_and(|trial| trial.card.detector_flags.flagged.contains(&test))
                };
                entries.filter(|entry| flags(first, entry.test) != flags(second, entry.test)).collect()
            }
        }
    }

    pub fn queue(&self, analysis: &Analysis, sitting: &Sitting) -> Queue {
        let part = Part::new(sitting, self);
        let lineup = sitting.lineup;
        let id = |entry: &Entry| analysis.history[entry.test].id.as_str();
        let is_dispute = *lineup == Lineup::Disputes;
        let is_mine = |entry: &Entry| is_dispute || part.holds(id(entry));

        let mut entries = self.lined_up(lineup);
        entries.retain(|entry| entry.has_runs);
        let total = entries.len();
        let flagged = entries.iter().filter(|entry| entry.is_flagged()).count();
        entries.retain(|entry| is_dispute || part.awaits_me(id(entry), self.truth.opinions(entry.test)));

        // The pools mix irregularly, because a fixed pattern would give the flags away.
        let pace = |entry: &Entry| match lineup {
            Lineup::Between(..) | Lineup::Disputes => 1.0,
            _ if entry.is_flagged() => flagged as f64 / FLAGGED_PER_UNFLAGGED,
            _ => (total - flagged) as f64,
        };
        // The entry with the lowest place is next. A turn is never negative, so its bits sort as it does.
        let place = |entry: &Entry| {
            let is_shown = sitting.shown == Some(entry.test);
            let skipped = sitting.skipped.iter().rposition(|&test| test == entry.test);
            let dissent = if *lineup == Lineup::Disagreements { self.population.dissent(entry) } else { 0 };
            let turn = part.turn(id(entry)) * pace(entry);
            (!is_shown, skipped, !is_mine(entry), Reverse(dissent), turn.to_bits())
        };
        let source = |entry: &Entry| match lineup {
            Lineup::Random if entry.is_flagged() => LabelSource::FlaggedSample,
            Lineup::Random => LabelSource::UnflaggedSample,
            _ => LabelSource::Disagreement,
        };
        Queue {
            next: entries.iter().min_by_key(|entry| place(entry)).map(|entry| (entry.test, source(entry))),
            done: total - entries.len(),
            left: entries.len(),
            own: entries.iter().filter(|entry| is_mine(entry)).count(),
        }
    }
}
