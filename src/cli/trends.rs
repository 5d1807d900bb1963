//! `trends` and `event`.

use anyhow::Result;
use serde_json::json;

use super::args::{EventCommand, Filter};
use super::{Exit, Session};
use crate::app::Desk;
use crate::report::{Fit, Listing, trends as report, wording};

const DAYS_LISTED: usize = 14;

impl Session {
    pub(super) fn trends(&mut self, top: usize, filter: &Filter) -> Result<Exit> {
        let (as_json, desk) = (self.wants_json()?, self.open()?);
        let analysis = self.analyse(&desk, filter)?;
        let trends = desk.trends(&analysis)?;
        if as_json {
            self.out.json(report::json(&analysis, &trends, top))?;
        } else if !analysis.findings.is_empty() {
            let stale =
                report::staleness(&analysis, (desk.now)()).map(|stale| format!("; {stale}")).unwrap_or_default();
            self.out.line(format_args!("{}{stale}.", wording::basis(&analysis)))?;
            for listing in [
                report::days(&trends.days[trends.days.len().saturating_sub(DAYS_LISTED)..]),
                report::changes(&analysis, &trends),
                report::dimensions(&analysis, &trends),
                report::unsteady(&analysis, &trends),
                report::pass_rates(&trends),
                report::fixes(&trends),
                report::payback(&analysis, top),
            ] {
                self.out.line("")?;
                self.out.listing(&listing)?;
            }
            self.out.line(wording::assumptions(&analysis))?;
        }
        Ok(Exit::Done)
    }

    pub(super) fn event(&mut self, command: EventCommand) -> Result<Exit> {
        match command {
            EventCommand::Add { date, text } => {
                let event = Desk::create(&self.db, self.settings.clone())?.add_event(date, &text.join(" "))?;
                self.out.line(format_args!("Recorded on {}: {}", event.at.date(), event.text))?;
            }
            EventCommand::Remove { date, text } => {
                for event in self.open()?.remove_events(date, &text.unwrap_or_default())? {
                    self.out.line(format_args!("Removed from {}: {}", event.at.date(), event.text))?;
                }
            }
            EventCommand::List if self.wants_json()? => self.out.json(json!({ "events": self.open()?.events()? }))?,
            EventCommand::List => {
                let rows = self.open()?.events()?.into_iter().map(|event| (None, [event.at.date(), event.text]));
                let listing = Listing::new("", [("Date", Fit::Left), ("Event", Fit::Prose)], rows);
                self.out.listing(&listing.or("No event is recorded. `flakedesk event add DATE TEXT` records one."))?;
            }
        }
        Ok(Exit::Done)
    }
}
