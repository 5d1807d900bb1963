//! Every stored attempt, as a row of the attempts table.

use anyhow::Result;
use serde::Serialize;

use super::Desk;
use crate::model::{Dimensions, Millis, Status};

/// The same columns as the view `test_attempts`.
#[derive(Clone, Copy, Serialize)]
pub struct ExportRow<'a> {
    pub run_id: &'a str,
    pub commit_sha: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub started_at: Option<&'a str>,
    pub test_id: &'a str,
    pub variant: Option<&'a str>,
    pub attempt: usize,
    pub status: Status,
    pub duration_ms: Option<Millis>,
    pub error_type: Option<&'a str>,
    pub error_sig: Option<&'a str>,
    pub message: Option<&'a str>,
    pub trace: Option<&'a str>,
    pub run_attempt: u32,
    pub url: Option<&'a str>,
    pub model_served: Option<&'a str>,
    pub provider: Option<&'a str>,
    pub http_status: Option<&'a str>,
    pub passes_of_n: Option<&'a str>,
    /// The other dimensions.
    pub dimensions: Option<&'a Dimensions>,
    #[serde(rename = "try")]
    pub try_number: i32,
    pub file: Option<&'a str>,
    pub head_sha: Option<&'a str>,
    pub experiment: bool,
}

fn unless_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// Separates the values of the dimensions that have columns of their own from the other dimensions.
fn split_off_usual(mut dimensions: Dimensions) -> ([Option<String>; 4], Dimensions) {
    let usual = ["model_served", "provider", "http_status", "passes_of_n"].map(|key| dimensions.remove(key));
    (usual, dimensions)
}

impl Desk {
    pub fn export(&self, mut write: impl FnMut(&ExportRow) -> Result<()>) -> Result<()> {
        self.store.read(|store| {
            let history = store.history()?;
            let dimension_sets: Vec<_> = history.dimension_sets.iter().cloned().map(split_off_usual).collect();
            let has_own_values = store.has_own_values()?;
            let times: Vec<_> =
                history.run_ids().map(|run| history.stated_start(run).map(|time| time.to_string())).collect();
            store.each_job(&history, |job| {
                let executions = job.chunk_by(|(a, _), (b, _)| a == b);
                for (number, (test, attempt)) in executions.flat_map(|attempts| (1..).zip(attempts)) {
                    // Values that an attempt has to itself are read one by one, so only where the history has any.
                    let own = has_own_values.then(|| store.all_dimensions(&history, *test, attempt)).transpose()?;
                    let own = own.map(split_off_usual);
                    let batch = &history[attempt.batch];
                    let test = &history[*test];
                    let run = &history[batch.run];
                    let ([model_served, provider, http_status, passes_of_n], others) =
                        own.as_ref().unwrap_or(&dimension_sets[batch.dimension_set]);
                    let failure = self.failure_of(&history, attempt)?;
                    let failure = failure.as_ref();
                    write(&ExportRow {
                        run_id: &run.run_id,
                        commit_sha: run.commit_sha.as_deref(),
                        branch: run.branch.as_deref(),
                        started_at: times[batch.run.index()].as_deref(),
                        test_id: &test.id,
                        variant: unless_empty(&history[batch.variant]),
                        attempt: number,
                        status: attempt.status,
                        duration_ms: attempt.duration,
                        error_type: failure.and_then(|failure| unless_empty(&failure.kind)),
                        error_sig: failure.map(|failure| failure.signature.key.as_str()),
                        message: failure.and_then(|failure| unless_empty(&failure.message)),
                        trace: failure.and_then(|failure| unless_empty(&failure.trace)),
                        run_attempt: batch.run_attempt,
                        url: run.url.as_deref(),
                        model_served: model_served.as_deref(),
                        provider: provider.as_deref(),
                        http_status: http_status.as_deref(),
                        passes_of_n: passes_of_n.as_deref(),
                        dimensions: Some(others).filter(|others| !others.is_empty()),
                        try_number: attempt.try_number,
                        file: test.file.as_deref(),
                        head_sha: run.head_sha.as_deref(),
                        experiment: run.experiment,
                    })?;
                }
                Ok(())
            })
        })
    }
}
