//! `sync`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::Args;

use super::output::note;
use super::{Exit, Session};
use crate::app::{self, SyncRequest, Upkeep};
use crate::model::Period;
use crate::report::sync as report;
use crate::sync::Prompts;

#[derive(Args)]
pub struct SyncArgs {
    /// A git remote's name, a URL or a path [default: `remote` under [sync] in flakedesk.toml]
    remote: Option<String>,
    /// Only read; with no remote named, read origin
    #[arg(long)]
    no_push: bool,
    /// Also rewrite the remote's history as one piece, without the runs that were deleted
    #[arg(long, conflicts_with = "no_push")]
    compact: bool,
    /// Also compact, and reduce the remote's runs that are this much older than the newest, as `prune` does
    #[arg(long, value_name = "LENGTH", conflicts_with = "no_push")]
    prune: Option<Period>,
}

impl Session {
    pub(super) fn sync(&mut self, args: &SyncArgs) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let folder = std::env::current_dir()?;
        let upkeep = match args.prune {
            Some(age) => Upkeep::Prune(age),
            None if args.compact => Upkeep::Compact,
            None => Upkeep::Routine,
        };
        let request = SyncRequest {
            remote: args.remote.as_deref().map(|name| (name, folder.as_path())),
            push: (!args.no_push).then_some(upkeep),
            prompts: if io::stdin().is_terminal() { Prompts::Allowed } else { Prompts::Refused },
            on_first_push: &|publication| note(report::publication(&publication)),
        };
        let done = app::sync(&self.db, &self.settings, &request)?;

        for piece in &done.skipped {
            let level = if piece.is_damaged() { "warning" } else { "error" };
            note(format_args!("{level}: {}", report::skipped(piece)));
        }
        if let Some(loss) = report::loss(&done) {
            note(format_args!("warning: {loss}"));
        }
        if let Some(remedy) = report::remedy(&done) {
            note(remedy);
        }
        if let Some(reason) = &done.not_compacted {
            note(format_args!("The remote could not be compacted, which loses nothing: {reason}"));
        }
        if as_json {
            self.out.json(report::document(&done))?;
        } else {
            self.out.line(report::summary(&done))?;
        }
        let exit = if done.has_failed() { Exit::Trouble } else { Exit::Done };
        done.error.map_or(Ok(exit), Err)
    }
}
