//! Stores what was read, once, whatever was stored before.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::Desk;
use crate::ingest::{
    self, Catalog, Fingerprint, Job, Origin, PlacedRun, Placement, Problem, Progress, Relation, Remarks, Source,
};
use crate::model::{Run, Status};
use crate::store::{RunKey, TestKeys, Writer};

/// A CI system's own run numbers are this long; shorter ones in folder names are counters that recur.
const RUN_NUMBER_DIGITS: usize = 9;

/// What an ingest did.
#[derive(Debug, Default)]
pub struct Ingested {
    pub attempts: usize,
    pub failed_attempts: usize,
    /// The runs that gained attempts.
    pub runs: Vec<Run>,
    pub known_attempts: usize,
    /// How many runs each kind of evidence identified.
    pub origins: BTreeMap<Origin, usize>,
    pub inferred_variants: BTreeSet<String>,
    /// Variants made up for reports that contradict what their run already held.
    pub unnamed_jobs: BTreeSet<String>,
    pub remarks: Remarks,
}

impl Desk {
    pub fn ingest(&self, sources: &[Source], placement: &Placement, progress: &Progress) -> Result<Ingested> {
        let (catalog, mut tests) = (Catalog::default(), TestKeys::default());
        let writer = Writer { store: &self.store, catalog: &catalog, tests: &mut tests };
        let mut filing = Filing { writer, twins: HashMap::default(), done: Ingested::default() };
        ingest::read(sources, placement, &catalog, progress, |wave| {
            filing.done.remarks.absorb(wave.remarks);
            self.store.transact(|| filing.file_runs(wave.runs))
        })?;
        Ok(filing.done)
    }
}

struct Filing<'a> {
    writer: Writer<'a>,
    /// How many inferred runs with this content, and no time to tell them apart, have been seen.
    twins: HashMap<Fingerprint, u64>,
    done: Ingested,
}

impl Filing<'_> {
    fn file_runs(&mut self, runs: Vec<PlacedRun>) -> Result<()> {
        // A table is stored whole or not at all, so a clash in one of its runs holds back the others.
        let mut refused = HashSet::default();
        for placed in runs.iter().filter(|placed| placed.origin != Origin::Names) {
            let stored = self.writer.run_named(&placed.run.run_id)?.and_then(|(_, commit)| commit);
            if let Some(reason) = ingest::commit_clash(&placed.run.run_id, &stored, &placed.run.commit_sha) {
                let files = placed.files.iter().filter(|file| refused.insert(Arc::as_ptr(file)));
                self.done.remarks.faults.extend(files.map(|file| file.fault(Problem::Refused(reason.clone()))));
            }
        }
        let mut accepted =
            runs.into_iter().filter(|placed| !placed.files.iter().any(|file| refused.contains(&Arc::as_ptr(file))));
        accepted.try_for_each(|placed| self.file_run(placed))
    }

    fn file_run(&mut self, mut placed: PlacedRun) -> Result<()> {
        let content = match placed.origin {
            Origin::Names => self.identify(&mut placed)?,
            _ => None,
        };
        let run = self.writer.save_run(&placed.run, content)?;
        let before = self.done.attempts;
        // Asked first for all, so that one job's receipt is not taken for its sibling's.
        let known: Vec<bool> =
            placed.jobs.iter().map(|job| self.writer.has_received(run, job)).collect::<Result<_, _>>()?;
        for (job, known) in placed.jobs.iter().zip(known) {
            let added = if known { 0 } else { self.file_job(run, job)? };
            self.done.known_attempts += job.entries.len() - added;
        }
        if self.done.attempts > before {
            let variants = placed
                .jobs
                .into_iter()
                .map(|job| job.variant)
                .filter(|variant| placed.variants_inferred && !variant.is_empty());
            self.done.inferred_variants.extend(variants);
            *self.done.origins.entry(placed.origin).or_default() += 1;
            self.done.runs.push(placed.run);
        }
        Ok(())
    }

    /// Gives an inferred run the name that its content is known by. Returns the content if it is new.
    fn identify(&mut self, placed: &mut PlacedRun) -> Result<Option<Fingerprint>> {
        let reports: BTreeSet<Fingerprint> =
            placed.jobs.iter().flat_map(|job| &job.receipts).map(|receipt| receipt.fingerprint).collect();
        let reports = Vec::from_iter(reports);
        let content: Fingerprint = reports.iter().copied().sum();
        let Run { run_id: name, commit_sha, started_at, .. } = &mut placed.run;
        // Reports with no times can be the same in runs that are not.
        let twins = self.twins.entry(content).or_default();
        let ordinal = if started_at.is_none() { std::mem::replace(twins, *twins + 1) } else { 0 };
        let commit = commit_sha.as_ref().map_or(0, |commit| ingest::hash_texts([commit, "", ""]) as u64);
        let content = [content, Fingerprint(ordinal), Fingerprint(commit)].into_iter().sum();

        let mut known = self.writer.run_with_content(content)?;
        if known.is_none() && ordinal == 0 {
            known = self.writer.run_sharing(&reports)?;
        }
        let is_run_number = name.len() >= RUN_NUMBER_DIGITS && name.bytes().all(|b| b.is_ascii_digit());
        for candidate in known.into_iter().chain(is_run_number.then(|| name.clone())) {
            if self
                .writer
                .run_named(&candidate)?
                .is_some_and(|(_, stored)| ingest::commit_clash("", &stored, commit_sha).is_none())
            {
                *name = candidate;
                return Ok(None);
            }
        }
        if name.is_empty() || self.writer.run_named(name)?.is_some() {
            *name = format!("{}~{:08x}", if name.is_empty() { "local" } else { name.as_str() }, content.0 as u32);
        }
        Ok(Some(content))
    }

    /// Returns how many attempts were new.
    fn file_job(&mut self, run: RunKey, job: &Job) -> Result<usize> {
        let (mut variant, mut jobs) = (job.variant.clone(), 1);
        let additions = loop {
            let Some(stored) = self.writer.stored_tries(run, job.run_attempt, &variant)? else {
                break None;
            };
            match stored.relate(&job.entries, job.format()) {
                Relation::Rivals => jobs += 1,
                relation => break Some(stored.additions(&job.entries, relation)),
            }
            variant = format!("{}{}job-{jobs}", job.variant, if job.variant.is_empty() { "" } else { "/" });
        };
        let entries = additions.as_deref().unwrap_or(&job.entries);
        self.writer.append(run, job.run_attempt, &variant, entries)?;
        self.writer.receive(run, job)?;
        self.done.attempts += entries.len();
        self.done.failed_attempts += entries.iter().filter(|entry| entry.status == Status::Fail).count();
        self.done.unnamed_jobs.extend((jobs > 1 && !entries.is_empty()).then_some(variant));
        Ok(entries.len())
    }
}
