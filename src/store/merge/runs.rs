//! Merges runs: decides which of the other history's runs are ours, and which must stay apart.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

use super::records::RUN_ENDINGS;
use super::run_copy::{Facts, RunCopy};
use super::{Merger, clean};
use crate::ingest::commit_clash;
use crate::model::Run;
use crate::store::identity::{Life, RunUid, name_by_commit, name_by_content};
use crate::store::{Result, RunKey};

/// Runs that are to be stored under another identity than they had.
pub(super) type Moving = VecDeque<RunCopy>;

pub(super) fn have_other_commits(a: &Facts, b: &Facts) -> bool {
    commit_clash(&a.run.run_id, &a.run.commit_sha, &b.run.commit_sha).is_some()
}

impl Merger<'_> {
    pub(super) fn take_runs(&mut self) -> Result<()> {
        self.take_endings()?;
        let read = |row: &rusqlite::Row| Ok((row.get::<_, i64>(0)?, row.get::<_, i64>(1)?));
        let deliveries: HashMap<i64, i64> =
            self.from.selected(self.selection, "deliveries", "id", "id, run_id", read)?.into_iter().collect();
        let changed = self.from.selected(self.selection, "runs", "id", "id", |row| row.get(0))?;
        let keys: BTreeSet<i64> = changed.into_iter().chain(deliveries.values().copied()).collect();

        let mut arriving = Vec::new();
        for key in keys.into_iter().map(RunKey) {
            let is_new = self.into.run_with_uid(&self.from.run_facts(key)?.life.uid)?.is_none();
            arriving.push((is_new, key));
        }
        // A known run may be about to give up the name that a new one has.
        arriving.sort_by_key(|&(is_new, _)| is_new);
        for (_, key) in arriving {
            let copy = self.from.copy_run(key, |delivery| deliveries.contains_key(&delivery))?;
            let copy = self.translate_run(copy)?;
            let mut moving = Moving::new();
            self.take_run(copy, false, &mut moving)?;
            self.take_moving(moving)?;
        }
        self.take_pruned_examples()?;
        self.take_empty_downloads()
    }

    /// Applies the other history's records of runs that were deleted, or that turned out to be another run.
    fn take_endings(&mut self) -> Result<()> {
        if self.take_records(&RUN_ENDINGS)? == 0 {
            return Ok(());
        }
        let mut moving = Moving::new();
        for uid in self.from.selected(self.selection, "run_endings", "id", "run", |row| row.get(0))? {
            let Some(key) = self.into.run_with_uid(&uid)? else { continue };
            let life = self.into.run_facts(key)?.life;
            match self.into.fate(&life)? {
                Some(fate) if fate == life => continue,
                Some(_) => moving.push_back(self.take_out(key)?),
                None => self.remove(key)?,
            }
            self.merged.removed_runs += 1;
        }
        self.take_moving(moving)
    }

    fn take_moving(&mut self, mut moving: Moving) -> Result<()> {
        while let Some(copy) = moving.pop_front() {
            self.as_own_work(|merger| merger.take_run(copy, true, &mut moving))?;
        }
        Ok(())
    }

    fn translate_run(&mut self, mut copy: RunCopy) -> Result<RunCopy> {
        copy.facts = copy.facts.cleaned()?;
        for delivery in &mut copy.deliveries {
            delivery.outputs.retain(|_| self.takes_output);
            delivery.translate(|test| self.test_key(test))?;
            clean::facts(delivery)?;
        }
        Ok(copy)
    }

    fn remove(&mut self, run: RunKey) -> Result<()> {
        self.has_leftovers = true;
        self.into.execute("DELETE FROM runs WHERE id = ?", [run.0]).map(drop)
    }

    /// Removes a run and returns a copy of it, so that it can be stored again under another identity.
    pub(super) fn take_out(&mut self, run: RunKey) -> Result<RunCopy> {
        let copy = self.into.copy_run(run, |_| true)?;
        self.remove(run)?;
        Ok(copy)
    }

    /// Stores one run, by itself or joined to ours of the same identity. `is_moved` says that it has just changed its
    /// identity. Any run that has to change its identity in turn is added to `moving`.
    fn take_run(&mut self, mut copy: RunCopy, is_moved: bool, moving: &mut Moving) -> Result<()> {
        let Some(fate) = self.into.fate(&copy.facts.life)? else { return Ok(()) };
        if fate != copy.facts.life {
            copy.facts.take_identity(fate);
            moving.push_back(copy);
            return Ok(());
        }
        // A run that was deleted and ingested again has a higher generation, and replaces the earlier one.
        let mut stored = None;
        if let Some(key) = self.into.run_with_uid(&fate.uid)? {
            let ours = self.into.run_facts(key)?;
            if ours.life.generation > fate.generation {
                return Ok(());
            } else if ours.life.generation < fate.generation {
                self.remove(key)?;
            } else if !have_other_commits(&ours, &copy.facts) {
                stored = Some((key, ours));
            } else if ours.run.commit_sha < copy.facts.run.commit_sha {
                moving.push_back(set_apart(copy));
                return Ok(());
            } else {
                moving.push_back(set_apart(self.take_out(key)?));
            }
        }

        let mut facts = copy.facts.clone();
        if let Some((_, ours)) = &stored {
            facts = ours.joined(&facts);
            if is_moved {
                facts.run.run_id = ours.run.run_id.clone();
            }
        }
        let has_learnt_commit =
            stored.as_ref().is_some_and(|(_, ours)| ours.run.commit_sha != copy.facts.run.commit_sha);
        let before = self.into.newest_change()?;
        let (key, namesake) = self.save_under_free_name(stored.map(|(key, _)| key), &facts)?;
        self.take_jobs(key, &copy)?;
        if is_moved {
            self.drop_known_reports(key, &mut copy.deliveries)?;
        }
        self.take_deliveries(key, facts.is_pruned_here, copy.deliveries)?;
        if self.into.newest_change()? == before {
            return Ok(());
        }
        self.merged.runs += 1;
        if has_learnt_commit {
            // Results that came with no commit may have joined a run of another commit elsewhere.
            self.as_own_work(|merger| merger.into.share_again(key))?;
        }
        self.join_twin(key, namesake.filter(|_| Run::is_number(&facts.run.run_id)), moving)
    }

    /// Where two runs want one name, the greater gives way. Returns the run's key, and that of any such namesake.
    fn save_under_free_name(&mut self, key: Option<RunKey>, facts: &Facts) -> Result<(RunKey, Option<RunKey>)> {
        let Some(namesake) = self.into.run_key(&facts.run.run_id)?.filter(|&holder| Some(holder) != key) else {
            return Ok((self.into.save_facts(key, facts)?, None));
        };
        let holder = self.into.run_facts(namesake)?;
        let key = if holder.life.uid < facts.life.uid {
            self.give_way(key, facts.clone())?
        } else {
            self.give_way(Some(namesake), holder)?;
            self.into.save_facts(key, facts)?
        };
        Ok((key, Some(namesake)))
    }

    /// Saves a run under a name that is still free. Only an inferred run ever has to give way, because a named run is
    /// less than those, and has no namesake of its own kind.
    fn give_way(&mut self, key: Option<RunKey>, mut facts: Facts) -> Result<RunKey> {
        if let RunUid::Inferred(content) = facts.life.uid {
            while self.into.run_key(&facts.run.run_id)?.is_some() {
                facts.run.run_id = name_by_content(&facts.run.run_id, content as u64);
            }
        }
        self.as_own_work(|merger| merger.into.save_facts(key, &facts))
    }
}

/// Names a run after its commit, because another run has its id. One run tests one commit, and to join the two would
/// invent proof of flakiness.
fn set_apart(mut copy: RunCopy) -> RunCopy {
    let Facts { run, life, .. } = &copy.facts;
    let name = name_by_commit(&run.run_id, run.commit_sha.as_deref().unwrap_or_default());
    let life = Life { uid: RunUid::Named(name), generation: life.generation };
    copy.facts.take_identity(life);
    copy
}
