//! Finds the runs that two histories know under different identities, because one of them had to infer the run.

use std::collections::BTreeSet;

use foldhash::HashSet;
use rusqlite::params;

use super::Merger;
use super::run_copy::Facts;
use super::runs::{Moving, have_other_commits};
use crate::ingest::Receipt;
use crate::store::identity::RunUid;
use crate::store::{Result, RunKey};

/// No more runs than this are looked at for one report. A report that never changes is in every run, and identifies
/// none.
const MOST_RUNS_OF_A_REPORT: usize = 8;

impl Merger<'_> {
    /// Returns each report's fingerprint and start, or `None` if some have no times, so that another run could have
    /// them too.
    pub(super) fn timed_reports(&self, run: RunKey) -> Result<Option<HashSet<(i64, i64)>>> {
        let sql = "SELECT fingerprint, first_at FROM receipts WHERE run_id = ?";
        let reports = self.into.rows(sql, [run.0], |row| Ok(Some(row.get(0)?).zip(row.get(1)?)))?;
        Ok(reports.into_iter().collect())
    }

    /// The runs with a report that started when one of this run's did, and that other rules read.
    fn runs_under_other_rules(&self, run: RunKey) -> Result<BTreeSet<i64>> {
        let sql = "SELECT DISTINCT other.run_id FROM receipts AS own
                   CROSS JOIN receipts AS other INDEXED BY receipts_by_rules
                   WHERE own.run_id = ?1 AND own.rules != ?2
                       AND other.rules = ?2 AND other.first_at = own.first_at AND other.run_id != ?1 LIMIT ?3";
        let mut runs = BTreeSet::new();
        for rules in 1..=Receipt::RULES_VERSION {
            runs.extend(self.into.rows(sql, params![run.0, rules, MOST_RUNS_OF_A_REPORT], |row| row.get::<_, i64>(0))?);
        }
        Ok(runs)
    }

    /// Whether both have only timed reports, and one has all those of the other under earlier rules.
    fn are_two_readings(&self, a: RunKey, b: RunKey) -> Result<bool> {
        let are_timed = self.timed_reports(a)?.is_some() && self.timed_reports(b)?.is_some();
        Ok(are_timed && (self.into.is_rereading_of_run(a, b)? || self.into.is_rereading_of_run(b, a)?))
    }

    fn are_known_to_differ(&self, a: &Facts, b: &Facts) -> Result<bool> {
        if a.run.experiment || b.run.experiment || have_other_commits(a, b) {
            return Ok(true);
        }
        // A history that has both has found them to be two runs.
        Ok(self.from.run_with_uid(&a.life.uid)?.is_some() && self.from.run_with_uid(&b.life.uid)?.is_some())
    }

    /// Joins the run with its twin, if it has one. An inferred run is another run if one has all the reports of the
    /// other, or if CI's number names both.
    pub(super) fn join_twin(&mut self, run: RunKey, same_number: Option<RunKey>, moving: &mut Moving) -> Result<()> {
        let facts = self.into.run_facts(run)?;
        let reports = self.timed_reports(run)?.unwrap_or_default();
        let mut candidates = BTreeSet::from_iter(same_number.map(|key| key.0));
        for (fingerprint, start) in &reports {
            let sql = "SELECT run_id FROM receipts INDEXED BY receipts_by_fingerprint
                       WHERE fingerprint = ? AND first_at = ? AND run_id != ? LIMIT ?";
            let values = params![fingerprint, start, run.0, MOST_RUNS_OF_A_REPORT];
            candidates.extend(self.into.rows(sql, values, |row| row.get::<_, i64>(0))?);
        }
        let under_other_rules = self.runs_under_other_rules(run)?;
        candidates.extend(&under_other_rules);
        for key in candidates.into_iter().map(RunKey) {
            let other = self.into.run_facts(key)?;
            // The greater of the two identities ends, so that every history makes the same choice.
            let (leaving, life, successor) =
                if other.life < facts.life { (run, &facts.life, &other.life) } else { (key, &other.life, &facts.life) };
            let may_be_one = matches!(life.uid, RunUid::Inferred(_)) && !self.are_known_to_differ(&facts, &other)?;
            let nests =
                |others: HashSet<_>| !reports.is_empty() && (others.is_subset(&reports) || reports.is_subset(&others));
            let is_twin = may_be_one
                && (Some(key) == same_number
                    || self.timed_reports(key)?.is_some_and(nests)
                    || under_other_rules.contains(&key.0) && self.are_two_readings(run, key)?);
            if is_twin {
                self.as_own_work(|merger| merger.into.end_life(life, Some(successor)))?;
                moving.push_back(self.take_out(leaving)?);
                break;
            }
        }
        Ok(())
    }
}
