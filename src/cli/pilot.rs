//! The `pilot` commands.

use anstyle::Style;
use anyhow::Result;

use super::args::{Filter, PilotCommand};
use super::output::note;
use super::{Exit, Session, with_file};
use crate::model::Window;
use crate::model::text::count;
use crate::pilot::{Cell, Scorecard};
use crate::report::{Fit, json, wording};

impl Session {
    pub(super) fn pilot(&mut self, command: PilotCommand) -> Result<Exit> {
        let desk = self.open()?;
        match command {
            PilotCommand::Import { detector, file } => {
                let done = with_file(&file, |file| desk.import_flags(&detector, file))?;
                done.unmatched.iter().for_each(|unmatched| note(format_args!("Not matched, {unmatched}")));
                let (new, known, unmatched) = (count(done.new, "new flag"), done.known, done.unmatched.len());
                self.out.line(format_args!(
                    "{detector}: {new}, {known} known already, {} scored but not flagged, {unmatched} not matched.",
                    done.cleared
                ))?;
                anyhow::ensure!(
                    unmatched == 0 || done.new + known + done.cleared > 0,
                    "no id in {} is a test in this history",
                    file.display()
                );
            }
            PilotCommand::Report => {
                self.settings.window = self.global.window.unwrap_or(Window::All);
                let comparison = desk.compare(&self.analyse(&desk, &Filter::default())?)?;
                if self.wants_json()? {
                    self.out.json(json::pilot(&comparison))?;
                    return Ok(Exit::Done);
                }
                let row = |card: &Scorecard| {
                    let [tp, fp, missed, tn, unlabelled] =
                        std::array::from_fn(|at| card.count(Cell::ALL[at]).to_string());
                    (
                        Style::new(),
                        [
                            card.name.clone(),
                            tp,
                            fp,
                            missed,
                            tn,
                            unlabelled,
                            wording::fraction(card.precision()),
                            wording::fraction(card.recall()),
                        ],
                    )
                };
                let number = |name| (name, Fit::Right);
                let columns = [
                    ("Detector", Fit::Left),
                    number("TP"),
                    number("FP"),
                    number("FN"),
                    number("TN"),
                    number("Unlabelled"),
                    ("Precision", Fit::Left),
                    ("Recall", Fit::Left),
                ];
                self.out.table(&columns, comparison.cards.iter().map(row))?;
                self.out.line(format_args!(
                    "{} labelled; intervals are 95% Wilson.",
                    count(comparison.truth.iter().len(), "test")
                ))?;
            }
        }
        Ok(Exit::Done)
    }
}
