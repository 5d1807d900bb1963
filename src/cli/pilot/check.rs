//! `pilot check`.

use anyhow::{Result, bail};
use serde_json::json;

use crate::app::{Desk, trial_named};
use crate::cli::{Exit, Session};
use crate::pilot::{Stage, Trial};

impl Session {
    pub(super) fn pilot_check(&mut self, desk: &Desk, detector: Option<&str>) -> Result<Exit> {
        let (_, comparison) = self.compare(desk)?;
        if detector.is_some() {
            // A name that no detector has is an error, and must not pass the check.
            trial_named(&comparison, detector)?;
        }
        let promoted = comparison.trials.iter().filter(|trial| trial.standing.stage == Stage::Promoted);
        let promoted: Vec<_> = promoted.filter(|trial| detector.is_none_or(|name| name == trial.card.name())).collect();
        if let Some(unchecked) =
            promoted.iter().find(|trial| trial.card.labelled_flags() == 0 && trial.standing.weeks.is_empty())
        {
            bail!(
                "this history has no labelled flag of {}, so its trigger cannot be checked; run `label import` and `pilot import` on it",
                unchecked.card.name()
            );
        }
        if self.wants_json()? {
            let entry = |trial: &&Trial| {
                let standing = &trial.standing;
                json!({ "name": trial.card.name(), "decision": standing.decision, "reason": standing.reason })
            };
            self.out.json(json!({ "detectors": Vec::from_iter(promoted.iter().map(entry)) }))?;
        } else if promoted.is_empty() {
            self.out.line("No detector is promoted, so no rollback trigger can fire.")?;
        } else {
            for Trial { card, standing } in &promoted {
                self.out.line(format_args!("{}: {}. {}", card.name(), standing.decision, standing.reason))?;
            }
        }
        Ok(if promoted.iter().any(|trial| trial.standing.has_fired()) { Exit::Finding } else { Exit::Done })
    }
}
