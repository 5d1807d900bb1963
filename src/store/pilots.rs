//! The steps of pilots, which are only ever added to.

use rusqlite::params;

use super::{Result, Store, StoreError};
use crate::failure::MASK;
use crate::model::{PilotStep, Rate, Timestamp};

impl Store {
    /// Lists the steps in the order in which they were taken, which is the same in every copy of a history.
    pub fn pilot_steps(&self) -> Result<Vec<PilotStep>> {
        let mut steps = Vec::new();
        let sql = "SELECT detector, step, taken_at, author, policy FROM pilot_steps
            ORDER BY recorded_at, detector, taken_at, step, author, policy";
        self.each_row(sql, [], |row| {
            let json = row.get_ref(4)?.as_str_or_null()?;
            let policy = json.map(serde_json::from_str).transpose().map_err(|_| StoreError::Corrupt)?;
            steps.push(PilotStep {
                detector: row.get(0)?,
                step: row.get(1)?,
                taken_at: row.get(2)?,
                author: row.get(3)?,
                policy,
            });
            Ok(())
        })?;
        Ok(steps)
    }

    /// The step comes after all that are stored, even if the clock says otherwise.
    pub fn add_pilot_step(&self, step: &PilotStep, now: Timestamp) -> Result<()> {
        let PilotStep { detector, step, taken_at, author, policy } = step;
        let policy = policy.as_ref().map(|policy| serde_json::json!(policy).to_string());
        let sql = "INSERT INTO pilot_steps (detector, step, taken_at, author, policy, recorded_at)
            VALUES (?, ?, ?, ?, ?, max(?, (SELECT coalesce(max(recorded_at) + 1, 0) FROM pilot_steps)))";
        self.execute(sql, params![detector, step, taken_at, author, policy, now]).map(drop)
    }

    /// The share of the failed attempts with any text in which a credential was masked.
    pub fn masked_failures(&self) -> Result<Rate> {
        let sql = "SELECT count(*) FILTER (WHERE instr(message, ?1) OR instr(trace, ?1)), count(*)
            FROM attempts JOIN failures ON failures.id = failure_id";
        Ok(self.rows(sql, [MASK], |row| Ok(Rate::new(row.get(0)?, row.get(1)?)))?.pop().unwrap_or_default())
    }
}
