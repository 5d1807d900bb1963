//! Stores what was read, once, whatever was stored before.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::Desk;
use crate::ingest::{
    self, Catalog, Entry, Fingerprint, Job, Origin, PlacedRun, Placement, Problem, Progress, Receipt, Remarks, Source,
};
use crate::model::{Run, Status, Timestamp};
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
        let mut filing = Filing {
            writer,
            twins: HashMap::default(),
            claimed: HashSet::default(),
            ci_job: placement.ci.as_ref().and_then(|ci| ci.job.as_deref()),
            now: (self.now)(),
            done: Ingested::default(),
        };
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
    /// The runs that this ingest has filed reports under.
    claimed: HashSet<String>,
    ci_job: Option<&'a str>,
    now: Timestamp,
    done: Ingested,
}

fn is_run_number(name: &str) -> bool {
    name.len() >= RUN_NUMBER_DIGITS && name.bytes().all(|b| b.is_ascii_digit())
}

fn fingerprints(placed: &PlacedRun) -> Vec<Fingerprint> {
    let reports = placed.jobs.iter().flat_map(|job| &job.reports);
    Vec::from_iter(reports.map(|(receipt, _)| receipt.fingerprint).collect::<BTreeSet<_>>())
}

impl Filing<'_> {
    fn file_runs(&mut self, runs: Vec<PlacedRun>) -> Result<()> {
        // A table is stored whole or not at all, so a clash in one of its runs holds back the others.
        let mut refused = HashSet::default();
        for placed in &runs {
            let stored = self
                .writer
                .run_named(&placed.run.run_id)?
                .filter(|_| placed.origin != Origin::Names)
                .and_then(|(_, commit)| commit);
            if let Some(reason) = placed
                .clash
                .clone()
                .or_else(|| ingest::commit_clash(&placed.run.run_id, &stored, &placed.run.commit_sha))
            {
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
            _ => self.adopt_inferred(&placed).map(|()| None)?,
        };
        let run = self.writer.save_run(&placed.run, content, self.now)?;
        self.claimed.insert(placed.run.run_id.clone());
        let before = self.done.attempts;
        // Asked first for all jobs, so that one job's receipt is not taken for its sibling's.
        let mut unknown = Vec::new();
        for job in &placed.jobs {
            let mut reports = Vec::new();
            for (receipt, range) in &job.reports {
                match self.writer.has_received(run, job, receipt)? {
                    true => self.done.known_attempts += range.len(),
                    false => reports.push((*receipt, &job.entries[range.clone()])),
                }
            }
            unknown.push((job, reports));
        }
        if unknown.iter().any(|(_, reports)| !reports.is_empty()) && self.writer.store.is_pruned(run)? {
            let reason = format!(
                "run {} has been pruned, so it can take no more; `flakedesk runs delete` it first",
                placed.run.run_id
            );
            self.done.remarks.faults.extend(placed.files.first().map(|file| file.fault(Problem::Refused(reason))));
            return Ok(());
        }
        unknown.into_iter().try_for_each(|(job, reports)| self.file_job(run, job, reports))?;
        if self.done.attempts > before {
            self.done
                .inferred_variants
                .extend(placed.jobs.into_iter().filter(|job| job.variant_inferred).map(|job| job.variant));
            *self.done.origins.entry(placed.origin).or_default() += 1;
            self.done.runs.push(placed.run);
        }
        Ok(())
    }

    /// Reports that were first stored with no id, and now come with one, are still the same run.
    fn adopt_inferred(&mut self, placed: &PlacedRun) -> Result<()> {
        let is_certain = placed
            .jobs
            .iter()
            .all(|job| job.run_attempt == 1 && job.reports.iter().all(|(receipt, _)| receipt.span.is_some()));
        if is_certain && self.writer.run_named(&placed.run.run_id)?.is_none() {
            let inferred = self.writer.run_with_content(fingerprints(placed).into_iter().sum())?;
            if let Some(name) = inferred.filter(|name| !is_run_number(name) && !self.claimed.contains(name)) {
                self.writer.store.identify_run(&name, &placed.run.run_id)?;
            }
        }
        Ok(())
    }

    /// Gives an inferred run the name that its content is known by. Returns the content if it is new.
    fn identify(&mut self, placed: &mut PlacedRun) -> Result<Option<Fingerprint>> {
        let reports = fingerprints(placed);
        let content: Fingerprint = reports.iter().copied().sum();
        let Run { run_id: name, commit_sha, started_at, .. } = &mut placed.run;
        // Reports with no times can be the same in runs that are not.
        let twins = self.twins.entry(content).or_default();
        let ordinal = if started_at.is_none() { std::mem::replace(twins, *twins + 1) } else { 0 };
        let commit = commit_sha.as_ref().map_or(0, |commit| ingest::hash_texts([commit, "", ""]) as u64);
        let content = [content, Fingerprint(ordinal), Fingerprint(commit)].into_iter().sum();

        let mut known = self.writer.run_with_content(content)?;
        if known.is_none() && started_at.is_some() {
            known = self.writer.run_sharing(&reports)?.filter(|name| !self.claimed.contains(name));
        }
        if started_at.is_none() && is_run_number(name) && known.as_deref().is_some_and(is_run_number) {
            return Ok(None);
        }
        for candidate in known.into_iter().chain(is_run_number(name).then(|| name.clone())) {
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

    /// Adds what the reports add to their job. Rivals of what it holds go to a variant of their own.
    fn file_job(&mut self, run: RunKey, job: &Job, mut reports: Vec<(Receipt, &[Entry])>) -> Result<()> {
        let apart = |name: String| {
            if job.variant.is_empty() { format!("job-{name}") } else { format!("{}/job-{name}", job.variant) }
        };
        let mut variants = vec![job.variant.clone()];
        if let Some(own) = self.ci_job.map(|name| apart(name.to_owned())) {
            // The retry of a job that was kept apart must not join its rival.
            variants.insert(usize::from(!self.writer.store.has_variant(run, &own)?), own);
        }
        for variant in variants.into_iter().chain((2..).map(|number: u32| apart(number.to_string()))) {
            if reports.is_empty() {
                break;
            }
            let (mut stored, mut additions) =
                (self.writer.stored_tries(run, job.run_attempt, &variant)?, Vec::<Cow<[Entry]>>::new());
            for (receipt, entries) in std::mem::take(&mut reports) {
                match stored.as_mut().map_or(Ok(entries.into()), |tries| tries.absorb(entries, receipt).map(Cow::Owned))
                {
                    Ok(added) => {
                        self.done.known_attempts += entries.len() - added.len();
                        additions.push(added);
                        self.writer.receive(run, job.run_attempt, &variant, &receipt)?;
                    }
                    Err(_) => reports.push((receipt, entries)),
                }
            }
            let entries = || additions.iter().flat_map(|entries| entries.iter());
            self.writer.append(run, job.run_attempt, &variant, additions.iter().map(|entries| &**entries))?;
            let added: usize = additions.iter().map(|entries| entries.len()).sum();
            self.done.attempts += added;
            self.done.failed_attempts += entries().filter(|entry| entry.status == Status::Fail).count();
            self.done.unnamed_jobs.extend((variant != job.variant && added > 0).then_some(variant));
        }
        Ok(())
    }
}
