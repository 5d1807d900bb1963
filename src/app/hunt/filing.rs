//! Stores what each job of a hunt left, and how the job itself went.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{JOB_ITSELF, Ticket};
use crate::app::Desk;
use crate::app::stored_command::{LocalPaths, mask_command};
use crate::hunt::{Checkout, Ending, RunningJob};
use crate::ingest::{Placement, Progress, RunFacts, Source, masked_value};
use crate::model::text::{GO_PACKAGE, own_name};
use crate::model::{Timestamp, knob};

pub struct Filing<'a> {
    /// This hunt's own results.
    own: &'a Desk,
    history: &'a Desk,
    pub checkout: Checkout,
    verifying: Option<&'a str>,
    newest_batch: u32,
}

/// What one job left.
pub struct Filed {
    pub attempts: usize,
    pub failed: Vec<String>,
}

impl<'a> Filing<'a> {
    pub fn new(own: &'a Desk, history: &'a Desk, verifying: Option<&'a str>) -> Self {
        Self { own, history, checkout: Checkout::here(), verifying, newest_batch: 0 }
    }

    fn placement(&mut self, Ticket { suite, part, config, hunt, run }: &Ticket) -> Placement {
        if !suite.is_prebuilt() {
            self.checkout.notice_changes();
        }
        let paths = LocalPaths::new(&self.history.settings.root);
        let arguments = Vec::from_iter(suite.arguments().iter().map(|word| paths.hide_in_word(word)));
        let own = [
            (knob::HUNT, hunt.clone()),
            (knob::REPRO, mask_command(&paths.hide_in_line(&suite.repro(*part, config)))),
            (knob::ARGUMENTS, mask_command(&json!(arguments).to_string())),
        ];
        let own = own.into_iter().chain(self.verifying.map(|test| (knob::VERIFIES, test.to_owned())));
        let mut dimensions = config.dimensions();
        dimensions.extend(own.map(|(key, value)| (key.to_owned(), value)));
        for (key, value) in &mut dimensions {
            *value = masked_value(key, value).unwrap_or_default();
        }
        let (Checkout { commit: commit_sha, branch }, run_id) = (self.checkout.clone(), Some(format!("{hunt}-{run}")));
        let flags = RunFacts {
            run_id,
            commit_sha,
            branch,
            started_at: Some(Timestamp::now()),
            dimensions,
            experiment: true,
            ..RunFacts::default()
        };
        // The scratch folder's name says nothing about the run.
        Placement { flags, layout: "*".parse().ok(), ci: None }
    }

    pub(super) fn file(&mut self, job: &RunningJob<Ticket>, ending: Ending) -> Result<Filed> {
        let (Ticket { suite, part, .. }, placement, quietly) =
            (&job.ticket, self.placement(&job.ticket), Progress::default());
        let results = suite.results(*part, job.scratch())?;
        ensure!(
            !results.is_cached,
            "Go replayed a result from its cache, which proves nothing; pass -count=1 to `go test`"
        );
        let sources: Vec<Source> = results.reports.into_iter().map(Source::Path).collect();
        let attempts = self.own.ingest(&sources, &placement, &quietly)?.attempts;
        let failures = self.own.store.failures_after(self.newest_batch)?;
        if let Some((_, failure)) = failures.iter().find(|(_, failure)| failure.is_build_failure()) {
            bail!(
                "the tests do not build:\n{}",
                if failure.trace.is_empty() { &failure.message } else { &failure.trace }
            );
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
        let trace = trouble.map(|_| job.process.last_words());
        let row = json!({ "test_id": test_id, "passed": trouble.is_none(), "message": trouble, "trace": trace });
        self.own.ingest(&[Source::memory("job", row.to_string().into_bytes())], &placement, &quietly)?;
        self.newest_batch = self.own.store.newest_batch()?;
        Ok(Filed { attempts, failed })
    }
}
