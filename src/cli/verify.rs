//! `verify`.

use anyhow::Result;
use clap::Args;

use super::attended::{Status, consent, stop_flag};
use super::bisect::RerunFlags;
use super::hunt::HuntFlags;
use super::{Exit, Session};
use crate::app::{Home, RerunOptions, VerifyRequest};
use crate::report::verify as report;

#[derive(Args)]
pub struct VerifyArgs {
    /// Its id, or any part that fits one test
    test: String,
    /// A commit without the fix, on which it is first made to fail [default, unless `why` or a hunt has made it fail: that of its newest failure]
    #[arg(long, value_name = "COMMIT")]
    before: Option<String>,
    /// A test that need no longer run before it, because its removal is the fix or it plays no part; may be repeated
    #[arg(long, value_name = "TEST")]
    without: Vec<String>,
    /// Run it through this one of the [suites] in flakedesk.toml
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    suite: Option<String>,
    #[command(flatten)]
    flags: HuntFlags,
    #[command(flatten)]
    rerun: RerunFlags,
}

impl Session {
    pub(super) fn verify(
        &mut self,
        VerifyArgs { test, before, without, suite, flags, rerun }: VerifyArgs,
    ) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let stop = stop_flag()?;
        let suite = suite.map(|name| self.configured_suites(&[name])).transpose()?.and_then(|mut suites| suites.pop());
        let desk = if flags.no_store { self.open()?.copy(Home::Scratch)? } else { self.open()? };
        let status = Status::new();
        let options = RerunOptions {
            command: rerun.command,
            report: flags.report.clone(),
            setup: rerun.setup,
            timeout: flags.timeout(),
            stop: &stop,
            progress: &|text| status.show(text),
            consent: &|command| consent(command, rerun.yes, &stop),
        };
        let proof = desk.verify(&VerifyRequest {
            test,
            suite,
            before,
            without,
            runs: flags.runs,
            variables: flags.unusual_values(),
            jobs: flags.jobs(),
            seed: flags.seed(),
            hunt_target: &|settings, only, with_race| flags.hunt_target(settings, only, with_race),
            options,
        })?;
        status.clear();
        if as_json {
            self.out.json(report::json(&proof))?;
        } else {
            self.out.line(report::lines(&proof, !flags.no_store).join("\n"))?;
        }
        Ok(if proof.is_verified() { Exit::Done } else { Exit::Finding })
    }
}
