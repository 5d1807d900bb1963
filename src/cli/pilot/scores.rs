//! `pilot report`.

use anyhow::Result;

use crate::app::{Desk, trial_named};
use crate::cli::Session;
use crate::cli::args::Format;
use crate::pilot::{Stage, Trial};
use crate::report::{duel, pilot as report};

impl Session {
    pub(super) fn pilot_report(&mut self, desk: &Desk, detector: Option<&str>) -> Result<()> {
        let (analysis, comparison) = self.compare(desk)?;
        let chosen = detector.map(|name| trial_named(&comparison, Some(name))).transpose()?;
        if self.format([Format::Table, Format::Json, Format::Markdown])? == Format::Json {
            return Ok(self.out.json(report::json(&analysis.history, &comparison))?);
        }
        self.out.listing(&report::detectors(&comparison))?;
        self.out.line(report::LEGEND)?;
        self.out.line(report::notes(&comparison).join("\n"))?;
        let under_way: Vec<&Trial> = comparison.trials.iter().filter(|trial| trial.standing.is_under_way()).collect();
        duel::among(&comparison, &under_way).iter().try_for_each(|result| self.out.line(result))?;
        let started =
            comparison.trials.iter().filter(|trial| chosen.is_none() && trial.standing.stage != Stage::NotStarted);
        let mut listings = Vec::new();
        for trial in started.chain(chosen) {
            let standing = &trial.standing;
            self.out.heading(format_args!("\n{}", report::heading(trial)))?;
            self.out.line(&standing.reason)?;
            if standing.stage != Stage::NotStarted {
                self.out.line(format_args!("{}\n", report::policy(&standing.policy)))?;
                self.out.listing(&report::weeks(standing))?;
            }
            listings.extend(chosen.map(|_| report::curve(&trial.card)));
        }
        let disputed = report::tests("Conflicting labels", &analysis.history, &comparison, &comparison.disputed);
        listings.extend((!disputed.rows.is_empty()).then_some(disputed));
        Ok(self.out.listings(&listings)?)
    }
}
