//! Stores what was read, once, whatever was stored before.

mod earlier;
mod filing;
mod inferred;
mod replays;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::Desk;
use crate::ingest::{self, Catalog, Fingerprint, Origin, Placement, Progress, Remarks, Source, UncountedJob};
use crate::model::{Run, Timestamp};
use crate::store::{EarlierRun, TestKeys, Writer};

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
        let placement = &self.with_attempt(placement)?;
        let catalog = match self.settings.history.keep_output {
            true => Catalog::keeping_output(self.store.tests_with_output()?),
            false => Catalog::default(),
        };
        let mut tests = TestKeys::default();
        let writer = Writer { store: &self.store, catalog: &catalog, tests: &mut tests };
        let mut filing = Filing {
            writer,
            twins: HashMap::default(),
            claimed: HashSet::default(),
            earlier_runs: None,
            ci_job: placement.ci.as_ref().and_then(|ci| ci.job.as_deref()),
            uncounted: placement.ci.as_ref().and_then(|ci| ci.uncounted.as_ref()),
            now: (self.now)(),
            done: Ingested::default(),
        };
        ingest::read(sources, placement, &catalog, progress, |wave| {
            filing.done.remarks.absorb(wave.remarks);
            self.store.transact(|| filing.file_runs(wave.runs))
        })?;
        self.renew_shortcuts()?;
        Ok(filing.done)
    }

    /// Counts the retries of a CI job whose system does not.
    pub(super) fn with_attempt(&self, placement: &Placement) -> Result<Placement> {
        let mut placement = placement.clone();
        if let Some(ci) = &mut placement.ci
            && let Some(job) = &ci.uncounted
        {
            ci.facts.run_attempt = Some(self.store.attempt_of(job)?).filter(|&attempt| attempt > 1);
        }
        Ok(placement)
    }
}

/// The state of one ingest, which files each run that has been read in the history.
struct Filing<'a> {
    writer: Writer<'a>,
    /// How many inferred runs with this content, and no time to tell them apart, have been seen.
    twins: HashMap<Fingerprint, u64>,
    /// The runs that this ingest has filed reports under.
    claimed: HashSet<String>,
    /// The runs that earlier reading rules stored, once they have been asked for.
    earlier_runs: Option<Vec<EarlierRun>>,
    ci_job: Option<&'a str>,
    uncounted: Option<&'a UncountedJob>,
    now: Timestamp,
    done: Ingested,
}
