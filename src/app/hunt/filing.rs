//! Stores what each job of a hunt left, and how the job itself went.

use anyhow::{Result, bail};
use serde_json::json;

use super::{JOB_ITSELF, Ticket};
use crate::app::Desk;
use crate::app::lab::describe_build_failure;
use crate::app::stored_command::{LocalPaths, mask_command};
use crate::hunt::{Checkout, Ending, RunningJob};
use crate::ingest::{Placement, Progress, RunFacts, Source, masked_value};
use crate::model::text::{GO_PACKAGE, own_name};
use crate::model::{Timestamp, knob};

pub struct Filing<'a> {
    /// A scratch history with this hunt's results alone.
    of_hunt: &'a Desk,
    /// The user's history.
    history: &'a Desk,
    pub checkout: Checkout,
    /// The test whose fix is being verified, if the hunt is a verification.
    verifying: Option<&'a str>,
    /// The last batch of the job that was filed before, after which the next job's failures are found.
    newest_batch: u32,
}

/// What one job left.
pub struct Filed {
    pub attempts: usize,
    pub failed: Vec<String>,
}

impl<'a> Filing<'a> {
    pub fn new(of_hunt: &'a Desk, history: &'a Desk, verifying: Option<&'a str>) -> Self {
        Self { of_hunt, history, checkout: Checkout::here(), verifying, newest_batch: 0 }
    }

    fn placement(&mut self, Ticket { suite, part, config, hunt, run }: &Ticket) -> Placement {
        if !suite.is_prebuilt() {
            self.checkout.notice_changes();
        }
        let paths = LocalPaths::new(&self.history.settings.root);
        let arguments = Vec::from_iter(suite.arguments().iter().map(|word| paths.hide_in_word(word)));
        let about_the_hunt = [
            (knob::HUNT, hunt.clone()),
            (knob::REPRO, mask_command(&paths.hide_in_line(&suite.repro(*part, config)))),
            (knob::ARGUMENTS, mask_command(&json!(arguments).to_string())),
        ];
        let mut dimensions = config.dimensions();
        dimensions.extend(about_the_hunt.map(|(key, value)| (key.to_owned(), value)));
        dimensions.extend(self.verifying.map(|test| (knob::VERIFIES.to_owned(), test.to_owned())));
        for (key, value) in &mut dimensions {
            *value = masked_value(key, value).unwrap_or_default();
        }
        let flags = RunFacts {
            run_id: Some(format!("{hunt}-{run}")),
            commit_sha: self.checkout.commit.clone(),
            branch: self.checkout.branch.clone(),
            started_at: Some(Timestamp::now()),
            dimensions,
            experiment: true,
            ..RunFacts::default()
        };
        // The scratch folder's name says nothing about the run.
        Placement { flags, layout: "*".parse().ok(), ci: None }
    }

    pub(super) fn file(&mut self, job: &RunningJob<Ticket>, ending: Ending) -> Result<Filed> {
        let Ticket { suite, part, .. } = &job.ticket;
        let placement = self.placement(&job.ticket);
        let quietly = Progress::default();
        let results = suite.results(*part, job.scratch())?;
        results.refuse_cached()?;
        let sources: Vec<Source> = results.reports.into_iter().map(Source::Path).collect();
        let attempts = self.of_hunt.ingest(&sources, &placement, &quietly)?.attempts;
        let failures = self.of_hunt.store.failures_after(self.newest_batch)?;
        if let Some((_, failure)) = failures.iter().find(|(_, failure)| failure.is_build_failure()) {
            bail!(describe_build_failure(failure));
        }
        self.history.ingest(&sources, &placement, &quietly)?;

        // A hang or a crash may depend on a knob just as a test does, so the job is judged as one.
        let failed: Vec<String> =
            failures.into_iter().map(|(test, _)| test).filter(|test| own_name(test) != GO_PACKAGE).collect();
        let trouble = match ending {
            Ending::TimedOut => Some("It timed out"),
            _ if attempts == 0 => Some("It left no readable result"),
            Ending::Exited { code } if code != Some(0) && failed.is_empty() => Some("It failed, though no test did"),
            Ending::Exited { .. } if failed.is_empty() => results.gaps.first().map(String::as_str),
            Ending::Exited { .. } => None,
        };
        let test_id = format!("{} {JOB_ITSELF}", suite.parts()[*part]);
        let trace = trouble.map(|_| job.process.output_tail());
        let row = json!({ "test_id": test_id, "passed": trouble.is_none(), "message": trouble, "trace": trace });
        self.of_hunt.ingest(&[Source::memory("job", row.to_string().into_bytes())], &placement, &quietly)?;
        self.newest_batch = self.of_hunt.store.newest_batch()?;
        Ok(Filed { attempts, failed })
    }
}
