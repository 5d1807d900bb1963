//! Diagnoses. One is never changed or deleted.

use rusqlite::params;

use super::labels::CURRENT_NAME;
use super::merge::clean;
use super::{Result, Store, StoreError};
use crate::model::{Diagnosis, Runner};

impl Store {
    /// Lists the diagnoses, oldest first. The order is the same in every copy of a history.
    pub fn diagnoses(&self) -> Result<Vec<Diagnosis>> {
        let sql = format!("SELECT *, {CURRENT_NAME} AS test_name FROM diagnoses ORDER BY made_at, uid");
        let mut diagnoses = Vec::new();
        self.each_row(&sql, [], |row| {
            // A later release may know more causes, and its diagnoses must not stop a sync.
            if let Ok(findings) = serde_json::from_slice(row.get_ref("findings")?.as_blob()?) {
                diagnoses.push(Diagnosis {
                    test_id: row.get("test_name")?,
                    findings,
                    commit: row.get("commit_sha")?,
                    author: row.get("author")?,
                    made_at: row.get("made_at")?,
                });
            }
            Ok(())
        })?;
        Ok(diagnoses)
    }

    /// The diagnosis is dated after the test's others, so that it overrules them even if a clock was wrong.
    /// A test that the history does not know yet is added.
    pub fn add_diagnosis(&self, diagnosis: &Diagnosis, runner: Option<Runner>) -> Result<()> {
        let Diagnosis { test_id, findings, commit, author, made_at } = diagnosis;
        let findings = clean::json(&serde_json::to_vec(findings).map_err(|_| StoreError::Corrupt)?)?;
        let sql = "INSERT INTO tests (name, runner) SELECT ?1, ?2 WHERE ?1 NOT IN (SELECT name FROM tests)";
        self.execute(sql, params![test_id, runner])?;
        let sql = "INSERT INTO diagnoses (test_id, findings, commit_sha, author, made_at)
            SELECT id, ?2, ?3, ?4, max(?5, (SELECT coalesce(max(made_at) + 1, ?5) FROM diagnoses WHERE test_id = tests.id))
            FROM tests WHERE name = ?1";
        self.execute(sql, params![test_id, findings, commit, author, made_at]).map(drop)
    }
}
