//! `pilot compare`, and `pilot label`, which opens the labelling queue.

use anyhow::{Result, ensure};

use crate::app::{Desk, trial_named};
use crate::cli::{Exit, Session};
use crate::model::text::shell_words;
use crate::pilot::{Comparison, Duel, Lineup};
use crate::report::duel as report;

fn duel_of<'a>(comparison: &'a Comparison, first: &str, second: &str) -> Result<Duel<'a>> {
    ensure!(first != second, "name two different detectors; both are `{first}`");
    Ok(comparison.duel(trial_named(comparison, Some(first))?, trial_named(comparison, Some(second))?))
}

impl Session {
    pub(super) fn duel(&mut self, desk: &Desk, first: &str, second: &str) -> Result<()> {
        let as_json = self.wants_json()?;
        let (analysis, comparison) = self.compare(desk)?;
        let duel = duel_of(&comparison, first, second)?;
        let history = &analysis.history;
        if as_json {
            return Ok(self.out.json(report::json(&duel, history))?);
        }
        self.out.heading(report::title(&duel))?;
        self.out.line(report::account(&duel))?;
        if !duel.unlabelled.is_empty() {
            let command = shell_words(&["flakedesk", "pilot", "label", first, second]);
            self.out.line(format_args!("`{command}` opens a queue of just the unlabelled ones."))?;
        }
        if duel.decided().next().is_some() {
            self.note_shown(desk, history, duel.decided());
            self.out.listings(&[report::decided(&duel, history, &comparison)])?;
        }
        Ok(())
    }

    pub(super) fn label_queue(&mut self, desk: Desk, pair: Option<(String, String)>) -> Result<Exit> {
        if let Some((first, second)) = &pair {
            // Making the duel checks the two names.
            duel_of(&self.compare(&desk)?.1, first, second)?;
        }
        ensure!(self.is_interactive(), "the queue needs a terminal; `flakedesk label import` takes a file of labels");
        let lineup = pair.map_or(Lineup::Random, |(first, second)| Lineup::Between(first, second));
        self.open_workbench(desk, None, Some(lineup))
    }
}
