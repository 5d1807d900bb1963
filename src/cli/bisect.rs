//! `bisect`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::attended::{Status, consent, stop_flag};
use super::hunt::MOST_RUNS;
use super::{Exit, Session};
use crate::app::{BisectRequest, RerunOptions};
use crate::model::Period;
use crate::report::bisect as report;

#[derive(Args)]
pub struct BisectArgs {
    /// Its id, or any part that fits one test
    test: String,
    /// A commit from before the failures [default: from the history]
    #[arg(long, value_name = "COMMIT")]
    good: Option<String>,
    /// A commit on which it fails [default: from the history, else HEAD]
    #[arg(long, value_name = "COMMIT")]
    bad: Option<String>,
    /// Give up after this many runs
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_RUNS))]
    runs: usize,
    /// For each run
    #[arg(long, value_name = "LENGTH", default_value = "10m")]
    timeout: Period,
    /// Count every failure of the test, whatever its signature
    #[arg(long)]
    any_failure: bool,
    /// The file or folder that the command always writes its report to
    #[arg(long, value_name = "PATH")]
    report: Option<PathBuf>,
    #[command(flatten)]
    rerun: RerunFlags,
}

/// What `bisect` and `verify` share.
#[derive(Args)]
pub struct RerunFlags {
    /// A shell command that builds or installs what another commit needs, in the clone
    #[arg(long, value_name = "COMMAND")]
    pub setup: Option<String>,
    /// Run the command that someone else's `why` has stored, without asking
    #[arg(long)]
    pub yes: bool,
    /// A command that runs the test [default: the one that `why` used, else pytest or go test]
    #[arg(last = true)]
    pub command: Vec<String>,
}

impl Session {
    pub(super) fn bisect(&mut self, args: BisectArgs) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let stop = stop_flag()?;
        let status = Status::new();
        let options = RerunOptions {
            command: args.rerun.command,
            report: args.report,
            setup: args.rerun.setup,
            timeout: args.timeout.duration(),
            stop: &stop,
            progress: &|text| status.show(text),
            consent: &|command| consent(command, args.rerun.yes, &stop),
        };
        let request = BisectRequest {
            test: args.test,
            good: args.good,
            bad: args.bad,
            most_runs: args.runs,
            any_failure: args.any_failure,
            options,
        };
        let found = self.open()?.bisect(&request)?;
        status.clear();
        if as_json {
            self.out.json(report::json(&found))?;
        } else {
            self.out.line(format_args!("{}\n\n{}", report::evidence(&found).join("\n"), report::conclusion(&found)))?;
        }
        Ok(if found.is_answered() { Exit::Done } else { Exit::Trouble })
    }
}
