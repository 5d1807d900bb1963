//! The `pilot` commands.

mod check;
mod duel;
mod import;
mod memo;
mod payoff;
mod scores;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use self::memo::MemoFlags;
use super::args::{Filter, Format};
use super::output::note;
use super::{Exit, Session};
use crate::analysis::{Analysis, Scope};
use crate::app::{Desk, FlagOptions, Home, trial_named, trial_to_roll_back};
use crate::model::text::count;
use crate::model::{Period, Timestamp, Window};
use crate::pilot::{Comparison, Trial};
use crate::report::pilot as report;

#[derive(Subcommand)]
pub enum PilotCommand {
    /// Store another tool's flags: its own JSON export, a sheet, or one id per line
    #[command(after_help = "Example:\n  flakedesk pilot import --detector acme flags.csv")]
    Import {
        /// A name for the tool
        #[arg(long, value_name = "NAME")]
        detector: String,
        /// - is standard input
        file: PathBuf,
        /// The lowest score that is a flag, unless the file marks its flags [default: any score above 0]
        #[arg(long, value_name = "SCORE")]
        threshold: Option<f64>,
        /// When the flags were raised, unless the file says [default: now]
        #[arg(long, value_name = "DATE")]
        flagged_at: Option<Timestamp>,
        /// Forget all of this tool's earlier flags first, to correct a mistaken import
        #[arg(long)]
        replace: bool,
        /// The file is the tool's whole list, so withdraw the flags that it leaves out
        #[arg(long)]
        complete: bool,
        /// Import even if most ids are not tests in this history
        #[arg(long)]
        allow_unmatched: bool,
    },
    /// Start a pilot, under the policy that [pilot] in flakedesk.toml has now
    #[command(after_help = "Example:\n  flakedesk pilot start --detector acme --since 2026-03-02")]
    Start {
        /// A built-in detector, or the name that you import a tool's flags under
        #[arg(long, value_name = "NAME")]
        detector: String,
        /// The day from which the pilot counts [default: today]
        #[arg(long, value_name = "DATE")]
        since: Option<Timestamp>,
        /// How long it runs at the least [default: 28d]
        #[arg(long, value_name = "LENGTH")]
        period: Option<Period>,
        /// A week with a higher false-positive rate is a bad one [default: no limit]
        #[arg(long, value_name = "RATE")]
        max_false_positive_rate: Option<f64>,
    },
    /// Score every built-in and imported detector, and give each pilot's decision
    Report(Which),
    /// Say which of two detectors is better, by the labelled tests on which they differ
    #[command(after_help = "Example:\n  flakedesk pilot compare acme bolt")]
    Compare {
        /// A built-in or imported detector
        first: String,
        /// The one to compare it with
        second: String,
    },
    /// Open the labelling queue, with no verdict shown on the way
    #[command(after_help = "Examples:\n  flakedesk pilot label\n  flakedesk pilot label acme bolt")]
    Label {
        /// Queue only the tests on which this detector and the second differ
        #[arg(requires = "second")]
        first: Option<String>,
        /// The other detector
        second: Option<String>,
    },
    /// Let the gate trust a detector, in flakedesk.toml
    Promote {
        #[command(flatten)]
        which: Which,
        /// Even though the policy does not say so
        #[arg(long)]
        force: bool,
    },
    /// Withdraw the gate's trust in a detector
    RollBack(Which),
    /// End a pilot without promoting its detector
    Stop(Which),
    /// Count a detector's scores from a threshold up as its flags; `pilot report --detector NAME` lists the choices
    #[command(after_help = "Example:\n  flakedesk pilot threshold 0.6 --detector acme")]
    Threshold {
        /// The lowest score that is a flag
        #[arg(required_unless_present = "clear")]
        score: Option<f64>,
        /// Go back to the detector's own flags
        #[arg(long, conflicts_with = "score")]
        clear: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Exit 1 if a promoted detector's rollback trigger has fired
    Check(Which),
    /// Replay the gate as if it had trusted each detector: what that saves, and what it lets through
    Replay(Which),
    /// List the quarantine entries that a promoted detector proposes, for you to accept
    Propose(Which),
    /// Write one decision memo on all tools on trial, in Markdown or HTML
    #[command(
        after_help = "Example:\n  flakedesk pilot memo --detector acme --price 40 --budget 500 --sends failures --integration 4 > memo.md\n  flakedesk pilot memo --fee acme=300 --fee bolt=450 --budget 500 --format html > memo.html"
    )]
    Memo(MemoFlags),
}

#[derive(Args)]
pub struct Which {
    /// Needed only where several pilots are under way
    #[arg(long, value_name = "NAME")]
    detector: Option<String>,
}

impl Session {
    pub(super) fn pilot(&mut self, command: PilotCommand) -> Result<Exit> {
        let mut desk = self.open()?;
        match command {
            PilotCommand::Import { detector, file, threshold, flagged_at, replace, complete, allow_unmatched } => {
                let options = FlagOptions { threshold, flagged_at, replace, complete, allow_unmatched };
                self.import_flags(&desk, &detector, &file, options)?
            }
            PilotCommand::Start { detector, since, period, max_false_positive_rate } => {
                desk = Desk::create(&self.db, desk.settings)?;
                let policy = &mut desk.settings.pilot;
                policy.period = period.unwrap_or(policy.period);
                policy.max_false_positive_rate = max_false_positive_rate.or(policy.max_false_positive_rate);
                desk.settings.check()?;
                let (analysis, comparison) = self.compare(&desk)?;
                let since = desk.start_pilot(&comparison, &detector, since)?;
                if comparison.trial(&detector).is_none() {
                    note(format_args!("{detector} has no flags yet; `flakedesk pilot import` stores them."));
                }
                import::note_flags_set_aside(desk.compare(&analysis)?.trial(&detector));
                let policy = report::policy(&desk.settings.pilot);
                self.out.line(format_args!("The pilot of {detector} counts from {}.\n{policy}", since.date()))?;
            }
            PilotCommand::Report(which) if self.global.format == Some(Format::Markdown) => {
                self.unrated_memo(&desk, which)?
            }
            PilotCommand::Report(which) => self.pilot_report(&desk, which.detector.as_deref())?,
            PilotCommand::Compare { first, second } => self.duel(&desk, &first, &second)?,
            PilotCommand::Label { first, second } => return self.label_queue(desk, first.zip(second)),
            PilotCommand::Promote { which, force } => {
                ensure!(matches!(desk.home, Home::File(_)), "there is no history here to record the promotion in");
                let (_, comparison) = self.compare(&desk)?;
                let trial = trial_named(&comparison, which.detector.as_deref())?;
                let name = trial.card.name();
                let file = desk.promote(trial, force)?;
                self.out
                    .line(format_args!("Promoted {name}. Commit {}, and the gate will trust it.", file.display()))?;
            }
            PilotCommand::RollBack(which) => {
                let (_, comparison) = self.compare(&desk)?;
                let trial = trial_to_roll_back(&comparison, which.detector.as_deref())?;
                let name = trial.card.name();
                let file = desk.roll_back(trial)?;
                self.out.line(format_args!(
                    "Rolled back {name}. Commit {}, and the gate will no longer trust it.",
                    file.display()
                ))?;
            }
            PilotCommand::Stop(which) => {
                let (_, comparison) = self.compare(&desk)?;
                let trial = trial_named(&comparison, which.detector.as_deref())?;
                desk.stop_pilot(trial)?;
                self.out.line(format_args!(
                    "Stopped the pilot of {}. Its flags and the labels are kept.",
                    trial.card.name()
                ))?;
            }
            PilotCommand::Threshold { score, which, .. } => {
                let (analysis, before) = self.compare(&desk)?;
                let trial = trial_named(&before, which.detector.as_deref())?;
                desk.apply_threshold(trial, score)?;
                let after = desk.compare(&analysis)?;
                let Trial { card, standing } = trial_named(&after, Some(trial.card.name()))?;
                let flagged = count(card.detector_flags.flagged.len(), "test");
                self.out.line(format_args!(
                    "{} now flags {flagged}: {}. {}",
                    card.name(),
                    standing.decision,
                    standing.reason
                ))?;
            }
            PilotCommand::Check(which) => return self.pilot_check(&desk, which.detector.as_deref()),
            PilotCommand::Replay(which) => self.pilot_replay(&desk, which.detector.as_deref())?,
            PilotCommand::Propose(which) => self.propose(&desk, which.detector.as_deref())?,
            PilotCommand::Memo(flags) => self.memo(&desk, flags)?,
        }
        Ok(Exit::Done)
    }

    /// Scores the detectors on the whole history. The default window does not apply to a pilot, though `--window` does.
    fn compare(&self, desk: &Desk) -> Result<(Analysis, Comparison)> {
        let (history, scope) = self.history_and_scope(desk, &Filter::default())?;
        let analysis = desk.analyse(history, Scope { window: self.global.window.unwrap_or(Window::All), ..scope });
        let comparison = desk.compare(&analysis)?;
        Ok((analysis, comparison))
    }
}
