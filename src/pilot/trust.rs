//! What a promoted detector may excuse. The gate asks this on every run, so it analyses only the tests concerned.

use super::detector_flags::FirstFlag;
use super::trigger::{self, Accepted};
use super::{DetectorFlags, Terms, Truth, weeks};
use crate::analysis::{Assessed, Detector, Hindcast, Ledger, Rules, Scope, Setup};
use crate::model::{Flag, History, Judgement, TestId};

/// A detector that the settings trust.
pub struct Trust<'a> {
    history: &'a History,
    truth: &'a Truth,
    terms: Terms,
    source: Source<'a>,
}

enum Source<'a> {
    BuiltIn(Detector, Hindcast<'a>),
    Imported(DetectorFlags),
}

impl<'a> Trust<'a> {
    pub fn new(
        name: &str,
        terms: Terms,
        ledger: Ledger<'a>,
        rules: &'a Rules,
        truth: &'a Truth,
        flags: &[Flag],
    ) -> Self {
        let history = ledger.history;
        let source = match name.parse() {
            Ok(detector) => {
                let setup = Setup { detector, threshold: terms.policy.threshold };
                Source::BuiltIn(detector, Hindcast::new(ledger, &Scope::everything(), rules, setup))
            }
            Err(_) => Source::Imported(DetectorFlags::imported(name, flags, &terms, &history.tests_by_id())),
        };
        Self { history, truth, terms, source }
    }

    /// Whether the detector is a vendor's, and none of its flags was imported into this history.
    pub fn is_flagless(&self) -> bool {
        matches!(&self.source, Source::Imported(detector_flags) if detector_flags.flagged.is_empty())
    }

    /// Whether the detector is a vendor's, and has flagged the test and taken that back.
    pub fn has_withdrawn(&self, test: TestId) -> bool {
        let Source::Imported(detector_flags) = &self.source else { return false };
        detector_flags.flagged.contains(&test) && !detector_flags.flags_now(test)
    }

    /// Why the detector must be rolled back, if its trigger has fired.
    pub fn fired(&self) -> Option<String> {
        let since = self.terms.first_day(self.history);
        let wrong = self.first_flags(&self.labelled(Judgement::NotFlaky));
        let accepted = Accepted::new(&self.terms, &wrong, self.truth);
        // A right flag can only calm the trigger, and costs a pass over its test's runs. So they are added in growing
        // batches, until the trigger is calm or has seen them all.
        let flaky = self.labelled(Judgement::Flaky);
        let mut waiting = flaky.as_slice();
        let mut flags = wrong;
        let mut batch_size = flags.len();
        loop {
            let weeks = weeks::by_week(&flags, since, self.truth);
            let reason = trigger::fired(&weeks, &self.terms.policy, accepted)?;
            if waiting.is_empty() {
                return Some(reason);
            }
            let (batch, rest) = waiting.split_at(batch_size.min(waiting.len()));
            flags.extend(self.first_flags(batch));
            waiting = rest;
            batch_size += batch_size.div_ceil(2);
        }
    }

    /// The tests that have this label, in the order of their ids.
    fn labelled(&self, label: Judgement) -> Vec<TestId> {
        self.truth.iter().filter(|(_, opinions)| opinions.judgement() == label).map(|(test, _)| test).collect()
    }

    /// The detector's first flag on each of `tests`, which must be sorted.
    fn first_flags(&self, tests: &[TestId]) -> Vec<FirstFlag> {
        match &self.source {
            Source::Imported(detector_flags) => detector_flags
                .first_imported()
                .into_iter()
                .filter(|flag| tests.binary_search(&flag.test).is_ok())
                .collect(),
            Source::BuiltIn(_, hindcast) => {
                let flags = hindcast.first_flags(tests, self.terms.first_day(self.history));
                flags.into_iter().map(|(test, at)| FirstFlag { test, at }).collect()
            }
        }
    }

    /// Whether the detector flags the test, and nobody has labelled that flag wrong. A replay asks what stood at the
    /// time of the run.
    pub fn vouches_for(&self, failure: &Assessed, is_replay: bool) -> bool {
        let test = failure.test;
        let run = failure.execution.run;
        let time = self.history[run].started_at.filter(|_| is_replay);
        let objection = self.truth.opinions(test).and_then(|opinions| opinions.objected_at());
        if objection.is_some_and(|objected_at| time.is_none_or(|time| objected_at <= time)) {
            return false;
        }
        match &self.source {
            Source::BuiltIn(Detector::Evidence, _) => failure.facts.is_flagged,
            Source::BuiltIn(_, hindcast) => hindcast.flags_after(test, run),
            Source::Imported(detector_flags) => detector_flags.stands(test, time),
        }
    }
}
