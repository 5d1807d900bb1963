//! A pilot's life: start, compare, promote, roll back.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::{Desk, Settings};
use crate::analysis::{Analysis, Detector};
use crate::model::{PilotStep, Policy, Promotion, Step, Timestamp};
use crate::pilot::{Comparison, Decision, Exposure, Governance, Offer, Rating, Stage, Trial};

/// Finds the trial of the named detector. Without a name, it finds the only one whose pilot is under way.
pub fn trial_named<'a>(comparison: &'a Comparison, name: Option<&str>) -> Result<&'a Trial> {
    let is_meant = |trial: &&Trial| name.map_or(trial.standing.is_under_way(), |name| trial.card.name() == name);
    let all: Vec<&Trial> = comparison.trials.iter().collect();
    let meant: Vec<&Trial> = all.iter().copied().filter(is_meant).collect();
    let names = |trials: &[&Trial]| trials.iter().map(|trial| trial.card.name()).collect::<Vec<_>>().join(", ");
    match (&meant[..], name) {
        ([only], _) => Ok(only),
        (_, Some(name)) => bail!("there is no detector `{name}`; `pilot import` adds one to these: {}", names(&all)),
        ([], None) => bail!("say which detector with --detector: {}", names(&all)),
        (several, None) => bail!("say which detector with --detector: {}", names(several)),
    }
}

/// Finds the trial of the named detector. Without a name, it finds the only one that is promoted.
pub fn trial_to_roll_back<'a>(comparison: &'a Comparison, name: Option<&str>) -> Result<&'a Trial> {
    let promoted = comparison.trials.iter().filter(|trial| trial.standing.stage == Stage::Promoted);
    match (&promoted.collect::<Vec<_>>()[..], name) {
        ([only], None) => Ok(only),
        _ => trial_named(comparison, name),
    }
}

fn check_running(Trial { card, standing }: &Trial) -> Result<()> {
    let name = card.name();
    ensure!(standing.stage != Stage::Promoted, "{name} is promoted; `flakedesk pilot roll-back` it first");
    ensure!(standing.stage == Stage::Running, "no pilot of {name} is running; `flakedesk pilot start` begins one");
    Ok(())
}

fn governance<'a>(settings: &'a Settings, steps: &'a [PilotStep], now: Timestamp) -> Governance<'a> {
    Governance { steps, trusted: &settings.gate.trust, promotions: &settings.promoted, policy: &settings.pilot, now }
}

impl Desk {
    pub fn compare(&self, analysis: &Analysis) -> Result<Comparison> {
        Ok(self.prepare_comparison()?(analysis))
    }

    /// Reads what a comparison needs, so that it can be made later and on any thread.
    pub fn prepare_comparison(&self) -> Result<impl FnOnce(&Analysis) -> Comparison + Send + use<>> {
        let steps = self.store.pilot_steps()?;
        let labels = self.store.labels()?;
        let flags = self.store.flags()?;
        let settings = self.settings.clone();
        let now = (self.now)();
        Ok(move |analysis: &Analysis| Comparison::new(analysis, labels, &flags, &governance(&settings, &steps, now)))
    }

    pub(super) fn governance<'a>(&'a self, steps: &'a [PilotStep]) -> Governance<'a> {
        governance(&self.settings, steps, (self.now)())
    }

    fn trusts(&self, detector: &str) -> bool {
        self.settings.gate.trust.iter().any(|trusted| trusted == detector)
    }

    pub(super) fn record(&self, detector: &str, step: Step, taken_at: Timestamp, policy: Option<Policy>) -> Result<()> {
        let detector = detector.to_owned();
        let author = self.settings.author.clone();
        Ok(self.store.add_pilot_step(&PilotStep { detector, step, taken_at, author, policy }, (self.now)())?)
    }

    /// Starts a pilot under the policy in the settings, and returns the day from which it counts.
    pub fn start_pilot(&self, comparison: &Comparison, detector: &str, since: Option<Timestamp>) -> Result<Timestamp> {
        super::flags::check_name(detector)?;
        let now = (self.now)();
        let standing = comparison.trial(detector).map(|trial| &trial.standing);
        ensure!(
            detector.parse::<Detector>().is_err() || standing.is_some(),
            "write `{detector}` as one of: {}",
            Detector::WORDS.join(", ")
        );
        ensure!(!self.trusts(detector), "{detector} is promoted; `flakedesk pilot roll-back` it first");
        ensure!(since <= Some(now), "a pilot cannot start in the future; leave out --since to start today");
        let since = since.unwrap_or(now).midnight();
        self.record(detector, Step::Start, since, Some(self.settings.pilot.clone()))?;
        Ok(since)
    }

    /// Lets the gate trust the detector. Returns the settings file, which is to be committed.
    pub fn promote(&self, Trial { card, standing }: &Trial, against_policy: bool) -> Result<PathBuf> {
        let name = card.name();
        ensure!(!self.trusts(name), "{name} is promoted already");
        ensure!(
            matches!(standing.decision, Decision::Promote | Decision::Keep) || against_policy,
            "the decision on {name} is {}. {} --force promotes it all the same.",
            standing.decision,
            standing.reason
        );
        self.take_step(name, Step::Promote, Some(&standing.promotion((self.now)())))
    }

    pub fn roll_back(&self, Trial { card, standing }: &Trial) -> Result<PathBuf> {
        ensure!(standing.stage == Stage::Promoted, "{} is not promoted, so there is nothing to roll back", card.name());
        self.take_step(card.name(), Step::RollBack, None)
    }

    /// Ends a pilot without a promotion. Its flags and the labels are kept.
    pub fn stop_pilot(&self, trial: &Trial) -> Result<()> {
        check_running(trial)?;
        self.record(trial.card.name(), Step::Stop, (self.now)(), None)
    }

    /// From now on the pilot counts the scores from `threshold` up as flags, or with `None` the detector's own flags.
    pub fn apply_threshold(&self, trial: &Trial, threshold: Option<f64>) -> Result<()> {
        check_running(trial)?;
        let name = trial.card.name();
        if let Some(score) = threshold {
            let highest = trial.card.detector_flags.scores.values().copied().reduce(f64::max);
            let Some(highest) = highest else { bail!("{name} gives no scores, so it can have no threshold") };
            ensure!(
                (0.0..=highest).contains(&score),
                "choose a threshold from 0 to {highest}, the highest score of {name}"
            );
        }
        let policy = Policy { threshold, ..trial.standing.policy.clone() };
        self.record(name, Step::Threshold, (self.now)(), Some(policy))
    }

    /// Records a promotion or a rollback. It is recorded only if the settings file can be changed to match.
    fn take_step(&self, detector: &str, step: Step, promotion: Option<&Promotion>) -> Result<PathBuf> {
        self.store.transact(|| {
            self.record(detector, step, (self.now)(), None)?;
            self.write_trust(detector, promotion)
        })
    }

    /// Scores a vendor's offer for the memo. A built-in detector is free and sends nothing, unless the offer says so.
    pub fn rate(&self, analysis: &Analysis, trial: Option<&Trial>, mut offer: Offer) -> Result<Rating> {
        if trial.is_some_and(|trial| trial.card.detector_flags.is_built_in()) {
            offer.monthly_fee = offer.monthly_fee.or(Some(0.0));
            offer.sends = offer.sends.or(Some(Exposure::Nothing));
        }
        Ok(Rating::new(offer, trial.map(|trial| &trial.card), &analysis.history, self.store.masked_failures()?))
    }
}
