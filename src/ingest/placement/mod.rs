//! Decides which run each report is from.
//!
//! Flags win, then `run.json`, then the CI environment, then the report, then its path.

mod candidate;
pub mod ci;
mod jobs;
pub mod manifest;
pub mod names;
mod reruns;
mod series;
mod siblings;
pub mod trigger;
mod twins;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use self::candidate::Candidate;
use self::ci::CiRun;
use self::manifest::Manifests;
use self::names::{Hints, Layout};
pub(super) use self::siblings::holds_time;
pub use self::twins::Told;
use super::Catalog;
use super::fault::{Fault, Problem};
use super::formats::Format;
use super::job::Job;
use super::report::{Report, RunFacts};
use super::source::Location;
use crate::model::text::is_same_commit;
use crate::model::{Run, words};

/// What the user and the environment say about the reports' run.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub flags: RunFacts,
    pub layout: Option<Layout>,
    pub ci: Option<CiRun>,
}

words! {
    /// What identified a run.
    pub enum Origin {
        Flags = "--run",
        Manifest = "run.json",
        Environment = "the CI environment",
        Report = "the table",
        /// A run that is identified this way is known by its reports' content, and its id is only a name.
        Names = "folder and file names",
    }
}

#[derive(Debug)]
pub struct PlacedRun {
    pub run: Run,
    pub origin: Origin,
    pub jobs: Vec<Job>,
    pub files: Vec<Arc<Location>>,
    /// Why its reports cannot be one run, if they cannot.
    pub clash: Option<String>,
}

/// What identifies the reports that go together, and their id or name.
type Group = (Origin, String);

/// A file and its reports.
pub type Parsed = (Arc<Location>, Vec<Report>);

impl Placement {
    fn hints(&self, location: &Location) -> Option<Hints> {
        self.layout.as_ref().map_or_else(|| Some(names::guess(location)), |layout| layout.read(location))
    }

    /// Files with different keys are never in one inferred run, so they can be read apart.
    pub fn bundle_key(&self, location: &Location, manifests: &Manifests) -> Option<String> {
        let stated = self.flags.run_id.clone().or_else(|| Manifests::facts(&[manifests], location.folders())?.run_id);
        stated.or_else(|| self.hints(location)?.run_name)
    }

    /// Sorts the reports into runs. `is_alone` says that no other reports are being read, so these may be the run in progress.
    pub fn place(
        &self,
        mut files: Vec<Parsed>,
        manifests: &[&Manifests],
        is_alone: bool,
        catalog: &Catalog,
        faults: &mut Vec<Fault>,
    ) -> Vec<PlacedRun> {
        // The groups keep the order of paths and rows, because nothing else orders runs that have no time.
        let mut groups: IndexMap<Group, Vec<Candidate>> = IndexMap::new();
        let mut documents_by_path: HashMap<Vec<String>, usize> = HashMap::default();
        files.sort_by(|a, b| a.0.order(&b.0));
        for (location, reports) in files {
            let documents = documents_by_path.entry(location.parts.clone()).or_default();
            let numbered_reports = Vec::from_iter((*documents..).zip(reports));
            *documents += numbered_reports.len();
            match self.candidates(&location, numbered_reports, manifests) {
                Ok(candidates) => {
                    for (group, candidate) in candidates {
                        groups.entry(group).or_default().push(candidate);
                    }
                }
                Err(problem) => faults.push(location.fault(problem)),
            }
        }
        let mut runs = Vec::new();
        let is_only_group = is_alone && groups.len() == 1;
        for ((origin, name), mut candidates) in groups {
            reruns::join_reruns(&mut candidates);
            series::join_tries(&mut candidates);
            let ci = self.ci.as_ref().filter(|ci| is_only_group && origin.may_be_in_progress(&name, ci, &candidates));
            let parts = match origin {
                Origin::Names if name.is_empty() && ci.is_none() => siblings::into_runs_by_time(candidates),
                Origin::Names => siblings::into_runs(name, candidates, ci.is_some()),
                _ => {
                    siblings::into_variants(&mut candidates);
                    vec![(name, candidates)]
                }
            };
            // The environment describes one run, so it says nothing about reports that turn out to be several.
            let ci = ci.filter(|_| parts.len() == 1);
            for (name, mut candidates) in parts {
                let origin = if ci.is_some() && origin == Origin::Names { Origin::Environment } else { origin };
                for Candidate { stated, facts, .. } in &mut candidates {
                    *facts = ci.map_or_else(|| stated.clone().or(facts), |ci| ci.complete(stated, facts));
                }
                twins::keep_best_format(&mut candidates, catalog);
                runs.push(assemble(name, origin, candidates));
            }
        }
        runs
    }

    /// Works out what is known of each report in one file, and the group that it belongs to.
    fn candidates(
        &self,
        location: &Arc<Location>,
        reports: Vec<(usize, Report)>,
        manifests: &[&Manifests],
    ) -> Result<Vec<(Group, Candidate)>, Problem> {
        let refuse = |reason: &str| Problem::Refused(reason.to_owned());
        let manifest = Manifests::facts(manifests, location.folders())
            .ok_or_else(|| refuse("not stored, because its run.json is damaged"))?;
        let hints = self.hints(location).ok_or_else(|| refuse("its path does not fit --layout"))?;
        let table_runs: Vec<Option<String>> = reports.iter().map(|(_, report)| table_run_id(report)).collect();
        let has_several_runs = table_runs.windows(2).any(|pair| pair[0] != pair[1]);
        if has_several_runs && (self.flags.run_id.is_some() || self.flags.commit_sha.is_some()) {
            return Err(refuse(
                "the table holds several runs, and --run or --commit would make them one; leave those out",
            ));
        }
        let place = |((document, mut report), table_run): ((usize, Report), Option<String>)| {
            let own_variant = report.facts.variant.take();
            let is_table = report.receipt.format == Format::Table;
            let mut stated = self.flags.clone();
            // One `run.json` cannot speak for all the runs of a table, so there the table's own columns outrank it.
            if has_several_runs {
                stated = stated.or(&report.facts);
            }
            stated = stated.or(&manifest);
            let (origin, name) = match (&self.flags.run_id, table_run, &manifest.run_id) {
                (Some(id), ..) => (Origin::Flags, id.clone()),
                (_, Some(id), _) if has_several_runs => (Origin::Report, id),
                (.., Some(id)) => (Origin::Manifest, id.clone()),
                (_, Some(id), _) => (Origin::Report, id),
                _ if is_table && stated.commit_sha.is_none() && stated.started_at.is_none() => {
                    return Err(refuse(
                        "nothing tells this table's runs apart; add a run_id, commit_sha or started_at column, or pass --run",
                    ));
                }
                _ => (Origin::Names, hints.run_name.clone().or_else(|| stated.commit_sha.clone()).unwrap_or_default()),
            };
            stated.run_id = (origin != Origin::Names).then(|| name.clone());
            // A table spells out its variants and attempts; its path adds nothing to them.
            let trusts_path = !is_table || self.layout.is_some();
            // `run.json` and the environment know only the newest attempt, and the folder may hold earlier ones.
            stated.run_attempt =
                self.flags.run_attempt.or(hints.facts.run_attempt.filter(|_| trusts_path)).or(stated.run_attempt);
            let mut facts = stated.clone().or(&report.facts);
            let variant_inferred = trusts_path && facts.variant.is_none() && hints.facts.variant.is_some();
            if trusts_path {
                facts = facts.or(&hints.facts);
            }
            facts.add_variant(&own_variant.unwrap_or_default());
            let stated_variant = stated.variant.take();
            let location = location.clone();
            let candidate = Candidate { location, document, stated, facts, report, variant_inferred, stated_variant };
            Ok(((origin, name), candidate))
        };
        reports.into_iter().zip(table_runs).map(place).collect()
    }
}

impl Origin {
    /// Whether reports could be from the run in progress, and not from a downloaded one.
    fn may_be_in_progress(self, name: &str, ci: &CiRun, candidates: &[Candidate]) -> bool {
        let is_unnamed = name.is_empty()
            || names::is_time_of_day(name)
            || candidates.iter().all(|candidate| candidate.stated.commit_sha.as_deref() == Some(name));
        ci.facts.run_id.as_deref() == Some(name) || self == Self::Names && is_unnamed
    }
}

/// A table tells runs apart by id, or else by commit and time.
fn table_run_id(report: &Report) -> Option<String> {
    if report.receipt.format != Format::Table {
        return None;
    }
    let RunFacts { run_id, commit_sha, started_at, .. } = &report.facts;
    let parts: Vec<String> = commit_sha.iter().cloned().chain(started_at.map(|time| time.to_string())).collect();
    run_id.clone().or(Some(parts.join("@"))).filter(|id| !id.is_empty())
}

fn assemble(name: String, origin: Origin, candidates: Vec<Candidate>) -> PlacedRun {
    let mut files: Vec<Arc<Location>> = candidates.iter().map(|candidate| candidate.location.clone()).collect();
    files.dedup_by(|a, b| Arc::ptr_eq(a, b));
    let mut facts = RunFacts::default();
    let mut clash = None;
    for Candidate { facts: of_report, .. } in &candidates {
        clash = clash.or_else(|| {
            commit_clash(of_report.run_id.as_ref().unwrap_or(&name), &facts.commit_sha, &of_report.commit_sha)
        });
        facts = facts.or(of_report);
        facts.started_by(of_report.started_at);
    }
    let RunFacts { run_id, commit_sha, head_sha, branch, started_at, url, experiment, .. } = facts;
    let run = Run { run_id: run_id.unwrap_or(name), commit_sha, branch, started_at, url, head_sha, experiment };
    PlacedRun { run, origin, jobs: jobs::into_jobs(candidates), files, clash }
}

/// Returns a message if a run would have two commits. Merging the results of two would invent proof of flakiness.
pub fn commit_clash(run_id: &str, known: &Option<String>, new: &Option<String>) -> Option<String> {
    let (known, new) = known.as_ref().zip(new.as_ref()).filter(|(known, new)| !is_same_commit(known, new))?;
    Some(format!("run {run_id} would have two commits, {known} and {new}; give each run an id of its own"))
}
