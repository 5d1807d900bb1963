//! A run on its way from one history to another, or from one identity to another.

use rusqlite::params;

use super::clean;
use crate::model::{Run, Timestamp};
use crate::store::delivery::Delivery;
use crate::store::identity::{Life, RunUid};
use crate::store::{Result, RunKey, Store, StoreError};

/// A row of `runs`.
#[derive(Clone, PartialEq)]
pub struct Facts {
    pub life: Life,
    pub run: Run,
    /// When it was first ingested anywhere, and its place among the runs of that moment.
    pub arrival: (Timestamp, i64),
    pub is_pruned_here: bool,
}

pub struct RunCopy {
    pub facts: Facts,
    pub deliveries: Vec<Delivery>,
    /// Each CI job's name and execution.
    pub executions: Vec<(String, String)>,
    pub downloads: Vec<String>,
}

/// Returns the lesser of two values, or the only one that is known.
fn least<T: Ord + Clone>(a: &Option<T>, b: &Option<T>) -> Option<T> {
    a.iter().chain(b).min().cloned()
}

impl Facts {
    /// Joins what two copies of a run know. The result is the same whichever of them is `self`, but for its life.
    pub fn joined(&self, other: &Self) -> Self {
        let ours = &self.run;
        let theirs = &other.run;
        // A name that had to give way in one history does so in all.
        let rank = |name: &String| (name.matches('~').count(), name.clone());
        let run = Run {
            run_id: std::cmp::max_by_key(&ours.run_id, &theirs.run_id, |name| rank(name)).clone(),
            // A commit's full id sorts after its abbreviations.
            commit_sha: ours.commit_sha.clone().max(theirs.commit_sha.clone()),
            head_sha: ours.head_sha.clone().max(theirs.head_sha.clone()),
            branch: least(&ours.branch, &theirs.branch),
            started_at: least(&ours.started_at, &theirs.started_at),
            url: least(&ours.url, &theirs.url),
            experiment: ours.experiment || theirs.experiment,
        };
        Self {
            life: self.life.clone(),
            run,
            arrival: self.arrival.min(other.arrival),
            is_pruned_here: self.is_pruned_here || other.is_pruned_here,
        }
    }

    /// Gives the run another identity.
    pub fn take_identity(&mut self, life: Life) {
        if let RunUid::Named(name) = &life.uid {
            self.run.run_id = name.clone();
        }
        self.life = life;
    }

    /// Makes the facts of another history's run fit to store.
    pub fn cleaned(self) -> Result<Self> {
        let Self { life, run, arrival, .. } = self;
        let times = [arrival.0.0, arrival.1, life.generation].into_iter().chain(run.started_at.map(|start| start.0));
        times.into_iter().try_for_each(|number| clean::number(number).map(drop))?;
        let run = Run {
            run_id: clean::text(&run.run_id),
            commit_sha: clean::optional(run.commit_sha),
            branch: clean::optional(run.branch),
            url: clean::optional(run.url),
            head_sha: clean::optional(run.head_sha),
            ..run
        };
        let uid = match life.uid {
            RunUid::Named(_) => RunUid::Named(run.run_id.clone()),
            inferred => inferred,
        };
        Ok(Self { life: Life { uid, generation: life.generation }, run, arrival, is_pruned_here: false })
    }
}

impl Store {
    pub(super) fn run_facts(&self, run: RunKey) -> Result<Facts> {
        let sql = "SELECT *, coalesce(content, name) AS uid FROM runs WHERE id = ?";
        let read = |row: &rusqlite::Row| {
            Ok(Facts {
                life: Life { uid: row.get("uid")?, generation: row.get("generation")? },
                run: Run {
                    run_id: row.get("name")?,
                    commit_sha: row.get("commit_sha")?,
                    branch: row.get("branch")?,
                    started_at: row.get("started_at")?,
                    url: row.get("url")?,
                    head_sha: row.get("head_sha")?,
                    experiment: row.get("experiment")?,
                },
                arrival: (row.get("ingested_at")?, row.get("arrival")?),
                is_pruned_here: row.get("pruned_here")?,
            })
        };
        self.rows(sql, [run.0], read)?.pop().ok_or(StoreError::Corrupt)
    }

    pub(super) fn run_with_uid(&self, uid: &RunUid) -> Result<Option<RunKey>> {
        let sql = match uid {
            RunUid::Named(_) => "SELECT id FROM runs WHERE name = ? AND content ISNULL",
            RunUid::Inferred(_) => "SELECT id FROM runs WHERE content = ?",
        };
        Ok(self.value(sql, [uid])?.map(RunKey))
    }

    /// Copies a run, with only those deliveries whose keys are `wanted`.
    pub(super) fn copy_run(&self, run: RunKey, wanted: impl Fn(i64) -> bool) -> Result<RunCopy> {
        let executions = "SELECT job, execution FROM ci_jobs WHERE run_id = ? ORDER BY id";
        Ok(RunCopy {
            facts: self.run_facts(run)?,
            deliveries: self.deliveries(run, wanted)?.into_iter().map(|(_, delivery)| delivery).collect(),
            executions: self.rows(executions, [run.0], |row| Ok((row.get(0)?, row.get(1)?)))?,
            downloads: self.rows("SELECT key FROM downloads WHERE run_id = ?", [run.0], |row| row.get(0))?,
        })
    }

    /// Adds the run, or replaces the facts of the one with this key.
    pub(super) fn save_facts(&self, key: Option<RunKey>, facts: &Facts) -> Result<RunKey> {
        let sql = "INSERT INTO runs (id, name, commit_sha, branch, started_at, url, head_sha, experiment,
                       ingested_at, arrival, pruned_here, content, generation)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
                   ON CONFLICT (id) DO UPDATE SET (name, commit_sha, branch, started_at, url, head_sha, experiment,
                       ingested_at, arrival, pruned_here) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
                   RETURNING id";
        let Facts { life, run, arrival: (ingested_at, arrival), is_pruned_here } = facts;
        let Run { run_id, commit_sha, branch, started_at, url, head_sha, experiment } = run;
        let content = match life.uid {
            RunUid::Named(_) => None,
            RunUid::Inferred(content) => Some(content),
        };
        let key = key.map(|key| key.0);
        let values = params![
            key,
            run_id,
            commit_sha,
            branch,
            started_at,
            url,
            head_sha,
            experiment,
            ingested_at,
            arrival,
            is_pruned_here,
            content,
            life.generation
        ];
        self.value(sql, values)?.map(RunKey).ok_or(StoreError::Corrupt)
    }
}
