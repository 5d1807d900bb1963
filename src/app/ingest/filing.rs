//! Files the reports of a run under its jobs, leaving out what the history has already.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashSet;

use super::Filing;
use crate::ingest::{self, EarlierJob, Entry, Job, Origin, PlacedRun, Problem, Receipt, Told, Tries};
use crate::model::{Run, Status};
use crate::store::RunKey;

/// A report, with those of its attempts that are not stored yet.
type NewReport<'a> = (Receipt, Cow<'a, [Entry]>);

impl Filing<'_> {
    pub(super) fn file_runs(&mut self, runs: Vec<PlacedRun>) -> Result<()> {
        // A table is stored whole or not at all, so a clash in one of its runs holds back the others.
        let mut refused = HashSet::default();
        for placed in &runs {
            if let Some(reason) = self.clash(placed)? {
                let files = placed.files.iter().filter(|file| refused.insert(Arc::as_ptr(file)));
                self.done.remarks.faults.extend(files.map(|file| file.fault(Problem::Refused(reason.clone()))));
            }
        }
        let mut accepted =
            runs.into_iter().filter(|placed| !placed.files.iter().any(|file| refused.contains(&Arc::as_ptr(file))));
        accepted.try_for_each(|placed| self.file_run(placed))?;
        Ok(self.writer.store.follow_renamed_runs()?)
    }

    /// Says why the reports cannot be one run, among themselves or with the stored run of the same id.
    fn clash(&self, placed: &PlacedRun) -> Result<Option<String>> {
        let Run { run_id, commit_sha, .. } = &placed.run;
        let stored = self.writer.run_named(run_id)?.filter(|_| placed.origin != Origin::Names);
        let stored_commit = stored.and_then(|(_, commit)| commit);
        Ok(placed.clash.clone().or_else(|| ingest::commit_clash(run_id, &stored_commit, commit_sha)))
    }

    fn file_run(&mut self, mut placed: PlacedRun) -> Result<()> {
        let mut content = None;
        if placed.origin == Origin::Names {
            content = self.identify(&mut placed)?;
            if self.is_in_other_earlier_runs(&placed)? {
                self.done.known_attempts += placed.jobs.iter().map(|job| job.entries.len()).sum::<usize>();
                return Ok(());
            }
        } else {
            self.adopt_inferred(&placed)?;
            placed.run.started_at = self.start_without_replays(&placed)?;
        }
        let run = self.writer.save_run(&placed.run, content, self.now)?;
        if let Some(job) = self.uncounted.filter(|job| job.run_id == placed.run.run_id) {
            self.writer.save_execution(run, job)?;
        }
        self.claimed.insert(placed.run.run_id.clone());
        let before = self.done.attempts;
        // All jobs are looked up before any is stored, so that one job's receipt is not taken for its sibling's.
        let mut unknown = Vec::new();
        let mut earlier = None;
        for job in &placed.jobs {
            unknown.push((job, self.new_reports(run, job, &mut earlier)?));
        }
        if unknown.iter().any(|(_, reports)| !reports.is_empty()) && self.writer.store.is_pruned(run)? {
            let reason = format!(
                "run {} has been pruned, so it can take no more; `flakedesk runs delete` it first",
                placed.run.run_id
            );
            self.done.remarks.faults.extend(placed.files.first().map(|file| file.fault(Problem::Refused(reason))));
            return Ok(());
        }
        let unchanged = self.writer.store.newest_change()?;
        for (job, reports) in unknown {
            let reports = reports.iter().map(|(receipt, entries)| (*receipt, &**entries)).collect();
            self.file_job(run, &placed.run, job, reports)?;
        }
        if self.writer.store.newest_change()? > unchanged {
            self.writer.store.place_again(run)?;
        }
        if self.done.attempts > before {
            self.done
                .inferred_variants
                .extend(placed.jobs.into_iter().filter(|job| job.variant_inferred).map(|job| job.variant));
            *self.done.origins.entry(placed.origin).or_default() += 1;
            self.done.runs.push(placed.run);
        }
        Ok(())
    }

    /// The reports of a job that the history lacks. `earlier` keeps what earlier reading rules stored of the run, once
    /// that has been needed.
    fn new_reports<'j>(
        &mut self,
        run: RunKey,
        job: &'j Job,
        earlier: &mut Option<Vec<EarlierJob>>,
    ) -> Result<Vec<NewReport<'j>>> {
        let mut reports = Vec::new();
        for (receipt, range) in &job.reports {
            if self.writer.has_received(run, job, receipt)? {
                self.done.known_attempts += range.len();
                continue;
            }
            let earlier = match earlier {
                Some(jobs) => jobs,
                None => earlier.insert(self.writer.store.earlier_jobs(run)?),
            };
            let unstored = ingest::unstored(earlier, job, receipt, &job.entries[range.clone()], self.writer.catalog);
            self.done.known_attempts += range.len() - unstored.len();
            // A report that only repeats its siblings still gets a receipt.
            if !unstored.is_empty() || range.is_empty() && earlier.is_empty() {
                reports.push((*receipt, unstored));
            }
        }
        Ok(reports)
    }

    /// Stores some of a job's reports under one variant.
    fn deliver(&mut self, run: RunKey, job: &Job, variant: String, additions: &[NewReport]) -> Result<()> {
        let place = self.writer.store.begin_delivery(run, job.run_attempt, &variant)?;
        additions.iter().try_for_each(|(receipt, _)| self.writer.receive(&place, receipt))?;
        let entries = || additions.iter().flat_map(|(_, entries)| entries.iter());
        self.writer.append(&place, additions.iter().map(|(_, entries)| &**entries))?;
        // Surefire and Gradle write a file for each class, so only their times say which ran first.
        let mut ordered = Vec::from_iter(additions.iter().filter(|(receipt, _)| receipt.format.shows_order()));
        ordered.sort_by_key(|(receipt, _)| receipt.started_at());
        self.writer.save_order(&place, ordered.iter().map(|(_, entries)| &**entries))?;
        let added: usize = additions.iter().map(|(_, entries)| entries.len()).sum();
        self.done.attempts += added;
        self.done.failed_attempts += entries().filter(|entry| entry.status() == Status::Fail).count();
        self.done.unnamed_jobs.extend((variant != job.variant && added > 0).then_some(variant));
        Ok(())
    }

    /// Adds what the reports add to their job. Rivals of what it holds go to a variant of their own.
    fn file_job(&mut self, run: RunKey, facts: &Run, job: &Job, mut reports: Vec<(Receipt, &[Entry])>) -> Result<()> {
        // This names the variant of a job that has to be kept apart from a rival.
        let apart = |name: String| {
            if job.variant.is_empty() { format!("job-{name}") } else { format!("{}/job-{name}", job.variant) }
        };
        let catalog = self.writer.catalog;
        let mut variants = vec![job.variant.clone()];
        if let Some(own) = self.ci_job.map(|name| apart(name.to_owned())) {
            // The retry of a job that was kept apart must not join its rival.
            variants.insert(usize::from(!self.writer.has_variant(run, &own)?), own);
        }
        for variant in variants.into_iter().chain((2..).map(|number: u32| apart(number.to_string()))) {
            if reports.is_empty() {
                break;
            }
            let mut stored = self.writer.stored_tries(run, job.run_attempt, &variant)?;
            let mut additions = Vec::<NewReport>::new();
            let is_retold = |stored: &&Tries| reports.iter().any(|(receipt, _)| stored.is_in_other_formats(receipt));
            let told = stored.as_ref().filter(is_retold).map(|stored| Told::of(stored, catalog));
            for (receipt, entries) in std::mem::take(&mut reports) {
                let added = match (&mut stored, &told) {
                    (None, _) => Ok(Cow::Borrowed(entries)),
                    (Some(stored), Some(told)) if stored.is_in_other_formats(&receipt) => {
                        stored.absorb(&told.respell(entries, catalog), receipt).map(Cow::Owned)
                    }
                    (Some(stored), _) => stored.absorb(entries, receipt).map(Cow::Owned),
                };
                match added {
                    Ok(mut added) => {
                        if self.writer.is_replay(facts, job.run_attempt, &receipt)? {
                            Entry::mark_replayed(added.to_mut());
                        }
                        self.done.known_attempts += entries.len() - added.len();
                        additions.push((receipt, added));
                    }
                    Err(_) => reports.push((receipt, entries)),
                }
            }
            if !additions.is_empty() {
                self.deliver(run, job, variant, &additions)?;
            }
        }
        Ok(())
    }
}
