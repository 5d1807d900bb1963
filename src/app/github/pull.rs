//! Pulling workflow runs' artifacts into the history.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::app::{Desk, Ingested};
use crate::github::{self, Artifact, GitHubError, Repository, Reruns, Selection, WorkflowRun};
use crate::ingest::{Fault, Layout, Placement, Problem, Progress, RunFacts, Source};

/// A pull in progress. What it has stored stays stored, however it ends.
pub struct Pull<'a> {
    pub desk: &'a Desk,
    pub repository: &'a Repository<'a>,
    pub selection: Selection,
    /// Reads variants from artifacts' names, in place of the usual rule.
    pub layout: Option<Layout>,
    pub done: Pulled,
}

/// What a pull did.
#[derive(Default)]
pub struct Pulled {
    pub attempts: usize,
    pub failed_attempts: usize,
    /// The runs that gained attempts.
    pub runs: BTreeSet<u64>,
    pub known_runs: usize,
    pub unfinished_runs: usize,
    /// The runs that were left, so that the token keeps requests for others.
    pub postponed_runs: usize,
    /// The attempts, each with its run, whose artifacts a re-run has taken away.
    pub lost_attempts: BTreeSet<(u64, u32)>,
    pub downloads: usize,
    pub expired: usize,
    pub variants: BTreeSet<String>,
    /// The names of artifacts that the selection leaves out, by name or by size.
    pub not_selected: BTreeSet<String>,
    pub too_large: BTreeSet<String>,
    /// The names of artifacts that hold no report.
    pub no_reports: BTreeSet<String>,
    /// The names of artifacts that contradict another of their variant.
    pub rivals: BTreeSet<String>,
    pub faults: Vec<Fault>,
}

fn artifact_key(artifact: &Artifact) -> String {
    format!("github artifact {}", artifact.id)
}

fn in_run(run: &WorkflowRun, fault: Fault) -> Fault {
    Fault { path: format!("run {}: {}", run.id, fault.path), ..fault }
}

impl Pull<'_> {
    /// Stores the artifacts of a run that are not stored yet.
    pub fn fetch(&mut self, mut run: WorkflowRun) -> Result<()> {
        let store = &self.desk.store;
        if run.is_finished() && store.has_download(&self.run_key(&run, run.run_attempt))? {
            self.done.known_runs += 1;
            return Ok(());
        }
        if self.repository.has_had_its_share() {
            self.done.postponed_runs += 1;
            return Ok(());
        }
        let artifacts = if run.is_finished() { self.repository.artifacts(&mut run)? } else { Vec::new() };
        // An unfinished run must wait, because shards cannot be told from versions until all artifacts are there.
        if !run.is_finished() {
            self.done.unfinished_runs += 1;
            return Ok(());
        }
        let mut wanted = self.wanted(&artifacts)?;
        let mut is_settled = true;
        if !wanted.is_empty() {
            let reruns = self.repository.reruns(&run)?;
            self.note_lost_attempts(&run, &reruns, &artifacts)?;
            let names = Vec::from_iter(artifacts.iter().map(|artifact| artifact.name.as_str()));
            // Rivals are numbered in the order that they arrive, which must be the same in every run.
            wanted.sort_by_key(|artifact| (reruns.attempt_of(artifact), &artifact.name));
            for artifact in wanted {
                let flags = RunFacts {
                    run_attempt: Some(reruns.attempt_of(artifact)),
                    variant: github::variant(&artifact.name, &names, run.run_number).filter(|_| self.layout.is_none()),
                    ..self.repository.facts(&run)
                };
                is_settled &= self.fetch_artifact(&run, artifact, flags)?;
            }
        }
        if is_settled {
            store.add_download(&self.run_key(&run, run.run_attempt), &run.id.to_string())?;
        }
        Ok(())
    }

    /// The key that marks a run as pulled. It names the attempt and the selection, because a re-run or another
    /// selection may add to a run that was looked through before.
    fn run_key(&self, run: &WorkflowRun, attempt: u32) -> String {
        format!("github run {} attempt {attempt} {}", run.id, self.selection)
    }

    /// Notes the earlier attempts that have no artifacts left, unless they were pulled in time.
    fn note_lost_attempts(&mut self, run: &WorkflowRun, reruns: &Reruns, artifacts: &[Artifact]) -> Result<()> {
        for attempt in (1..run.run_attempt).rev() {
            if self.desk.store.has_download(&self.run_key(run, attempt))? {
                break;
            }
            let is_from_attempt = |artifact: &Artifact| reruns.attempt_of(artifact) == attempt;
            if !artifacts.iter().any(|artifact| is_from_attempt(artifact) && self.selection.takes_name(&artifact.name))
            {
                self.done.lost_attempts.insert((run.id, attempt));
            }
        }
        Ok(())
    }

    fn wanted<'a>(&mut self, artifacts: &'a [Artifact]) -> Result<Vec<&'a Artifact>> {
        let mut wanted = Vec::new();
        for artifact in artifacts {
            if self.desk.store.has_download(&artifact_key(artifact))? {
                continue;
            } else if !self.selection.takes_name(&artifact.name) {
                self.done.not_selected.insert(artifact.name.clone());
            } else if !self.selection.takes_size(artifact) {
                self.done.too_large.insert(artifact.name.clone());
            } else {
                wanted.push(artifact);
            }
        }
        Ok(wanted)
    }

    /// Downloads and ingests an artifact, and returns whether it need never be fetched again. An artifact never
    /// changes, so that holds even for a damaged one.
    fn fetch_artifact(&mut self, run: &WorkflowRun, artifact: &Artifact, flags: RunFacts) -> Result<bool> {
        let bytes = match self.repository.download(artifact) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => {
                self.done.expired += 1;
                return Ok(true);
            }
            // One download that keeps failing must not hold back all older runs.
            Err(error @ (GitHubError::Gh(_) | GitHubError::Failed { .. })) => {
                let problem = Problem::Refused(error.to_string());
                self.done.faults.push(in_run(run, Fault { path: artifact.name.clone(), problem }));
                return Ok(false);
            }
            Err(error) => return Err(error.into()),
        };
        let placement = Placement { flags, layout: self.layout.clone(), ci: None };
        let ingested = self.desk.ingest(&[Source::memory(&artifact.name, bytes)], &placement, &Progress::default())?;
        let is_refused = ingested.remarks.faults.iter().any(|fault| matches!(fault.problem, Problem::Refused(_)));
        self.done.variants.extend(placement.flags.variant.filter(|_| ingested.attempts > 0));
        self.done.absorb(run, artifact, ingested);
        // The artifact is not marked as pulled, because another layout may fit it.
        if is_refused && self.layout.is_some() {
            return Ok(false);
        }
        self.desk.store.add_download(&artifact_key(artifact), &run.id.to_string())?;
        Ok(true)
    }
}

impl Pulled {
    fn absorb(&mut self, run: &WorkflowRun, artifact: &Artifact, ingested: Ingested) {
        let Ingested { attempts, failed_attempts, inferred_variants, unnamed_jobs, mut remarks, .. } = ingested;
        // An artifact may be one file that was not zipped, and nobody said that it is a report.
        remarks.faults.retain(|fault| !matches!(fault.problem, Problem::NotAReport | Problem::Unsupported(_)));
        self.downloads += 1;
        self.attempts += attempts;
        self.failed_attempts += failed_attempts;
        self.runs.extend((attempts > 0).then_some(run.id));
        self.variants.extend(inferred_variants);
        self.no_reports.extend((remarks.reports == 0 && remarks.faults.is_empty()).then(|| artifact.name.clone()));
        self.rivals.extend((!unnamed_jobs.is_empty()).then(|| artifact.name.clone()));
        self.faults.extend(remarks.faults.into_iter().map(|fault| in_run(run, fault)));
    }
}
