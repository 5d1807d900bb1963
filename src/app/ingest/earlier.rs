//! Reports whose fingerprints are unknown only because earlier reading rules stored them.

use anyhow::Result;
use foldhash::HashSet;

use super::Filing;
use crate::ingest::{self, EarlierJob, Job, PlacedRun};
use crate::store::{EarlierRun, RunKey};

impl Filing<'_> {
    /// The run, under any name, in which earlier rules stored these reports.
    pub(super) fn earlier_run(&mut self, placed: &PlacedRun) -> Result<Option<&EarlierRun>> {
        self.load_earlier_runs()?;
        if self.earlier_runs.as_ref().is_none_or(Vec::is_empty) {
            return Ok(None);
        }
        let entries = placed.jobs.iter().flat_map(|job| job.entries.iter());
        let duration_ms = entries.filter_map(|entry| entry.duration).map(|ms| i64::from(ms.get())).sum();
        for run in self.earlier_runs.iter().flatten() {
            let is_free = !self.claimed.contains(&run.name);
            if is_free && could_be(run, placed, duration_ms) && self.holds(run.key, placed, run.span.is_some())? {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    fn load_earlier_runs(&mut self) -> Result<()> {
        if self.earlier_runs.is_none() {
            self.earlier_runs = Some(self.writer.store.earlier_runs()?);
        }
        Ok(())
    }

    /// Whether earlier rules stored all of these reports, but drew the lines between runs elsewhere.
    pub(super) fn is_in_other_earlier_runs(&mut self, placed: &PlacedRun) -> Result<bool> {
        self.load_earlier_runs()?;
        let runs = Vec::from_iter(self.earlier_runs.iter().flatten().filter(|run| overlaps(run, placed)));
        if runs.iter().all(|run| run.name == placed.run.run_id) {
            return Ok(false);
        }
        let mut earlier = Vec::new();
        for run in runs {
            earlier.extend(self.writer.store.earlier_jobs(run.key)?);
        }
        let is_stored = |job: &Job| {
            job.reports.iter().all(|(receipt, range)| {
                ingest::unstored(&earlier, job, receipt, &job.entries[range.clone()], self.writer.catalog).is_empty()
            })
        };
        Ok(placed.jobs.iter().all(is_stored))
    }

    /// Whether a stored run is the run of these reports. With times, either may have more reports than the other. With
    /// none, they must have the same tests.
    fn holds(&self, run: RunKey, placed: &PlacedRun, has_times: bool) -> Result<bool> {
        let earlier = self.writer.store.earlier_jobs(run)?;
        let mut has_all = true;
        let mut found = HashSet::default();
        for job in &placed.jobs {
            for (receipt, range) in job.reports.iter().filter(|(_, range)| !range.is_empty()) {
                let entries = &job.entries[range.clone()];
                let rest = ingest::unstored(&earlier, job, receipt, entries, self.writer.catalog);
                if rest.len() == entries.len() {
                    has_all = false;
                } else {
                    let ids = entries.iter().map(|entry| self.writer.catalog.listing(entry.test).id);
                    found.extend(ids.map(|id| ingest::family(&id)));
                }
            }
        }
        let has_no_more = earlier.iter().flat_map(EarlierJob::families).all(|family| found.contains(family));
        Ok(!found.is_empty() && if has_times { has_all || has_no_more } else { has_all && has_no_more })
    }
}

fn could_be(stored: &EarlierRun, placed: &PlacedRun, duration_ms: i64) -> bool {
    if stored.span.is_some() {
        return overlaps(stored, placed);
    }
    let run = &placed.run;
    // A name that was taken got an ending such as `~1a2b3c4d`.
    let name = stored.name.rsplit_once('~').map_or(&*stored.name, |(name, _)| name);
    let has_same_name = name == run.run_id || name == "local" && run.run_id.is_empty();
    let is_alike = has_same_name || duration_ms > 0 && stored.duration_ms == duration_ms;
    stored.is_inferred && stored.commit_sha == run.commit_sha && is_alike
}

/// Whether the two runs ran at the same time, and not on different commits.
fn overlaps(stored: &EarlierRun, placed: &PlacedRun) -> bool {
    let mut spans = placed.jobs.iter().flat_map(|job| &job.reports).filter_map(|(receipt, _)| receipt.span);
    stored.span.is_some_and(|(first, last)| spans.any(|(start, end)| start <= last && first <= end))
        && ingest::commit_clash(&stored.name, &stored.commit_sha, &placed.run.commit_sha).is_none()
}
