//! Renamed tests. Each alias and each undoing is a dated step, so that it can reach other copies of the history.

use rusqlite::params;

use super::{Result, Store, StoreError};
use crate::model::Timestamp;

impl Store {
    /// Records that the test `old` is now `new`, or with `None` that it is a test of its own again. The step is dated
    /// after all stored steps, even if the clock says otherwise.
    pub fn add_alias_step(&self, old: u32, new: Option<u32>, now: Timestamp) -> Result<()> {
        let sql = "INSERT INTO alias_steps (test_id, new_test_id, made_at)
                   VALUES (?, ?, max(?, (SELECT coalesce(max(made_at) + 1, 1) FROM alias_steps)))";
        self.execute(sql, params![old, new, now])?;
        self.take_alias_step(old, new)
    }

    /// Applies one step to the tests. An alias always points straight at the test that carries the history, never at
    /// another alias.
    pub(super) fn take_alias_step(&self, old: u32, new: Option<u32>) -> Result<()> {
        let Some(new) = new else {
            return self.execute("UPDATE tests SET alias_of = NULL WHERE id = ?", [old]).map(drop);
        };
        let carrier = self.value("SELECT coalesce(alias_of, id) FROM tests WHERE id = ?", [new])?;
        let carrier: u32 = carrier.ok_or(StoreError::Corrupt)?;
        // Two people may have renamed a test in opposite directions, and then the first stands.
        if carrier != old {
            self.execute("UPDATE tests SET alias_of = ?2 WHERE id = ?1 OR alias_of = ?1", [old, carrier])?;
        }
        Ok(())
    }

    /// Takes all steps anew, in an order that is the same in every copy of a history.
    pub(super) fn take_alias_steps(&self) -> Result<()> {
        self.execute("UPDATE tests SET alias_of = NULL WHERE alias_of NOTNULL", [])?;
        let sql = "SELECT test_id, new_test_id FROM alias_steps
                   JOIN tests AS former ON former.id = test_id LEFT JOIN tests AS later ON later.id = new_test_id
                   ORDER BY made_at, former.name, later.name";
        let steps = self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        steps.into_iter().try_for_each(|(old, new)| self.take_alias_step(old, new))
    }

    /// Format 1 did not date its aliases, so they come before all others.
    pub(super) fn record_undated_aliases(&self) -> Result<()> {
        let sql = "INSERT INTO alias_steps (test_id, new_test_id, made_at)
                   SELECT id, alias_of, 0 FROM tests WHERE alias_of NOTNULL";
        self.execute(sql, []).map(drop)
    }
}
