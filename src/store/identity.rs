//! Which run is which in every copy of a history, whatever it is called there.

use foldhash::HashMap;
use rusqlite::params;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, Value, ValueRef};

use super::{Result, Store};
use crate::ingest::{Fingerprint, stated};
use crate::model::text::short_commit;

/// What identifies a run in every copy of a history. Where two runs want one name, or turn out to be one run, the one
/// that is first in this type's order keeps its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RunUid {
    Named(String),
    /// The run came with no id, so it is known by the hash of the reports that it was first stored with.
    Inferred(i64),
}

impl ToSql for RunUid {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Named(name) => name.to_sql(parameter),
            Self::Inferred(content) => content.to_sql(parameter),
        }
    }
}

impl FromSql for RunUid {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_i64().map(Self::Inferred).or_else(|_| String::column_result(value).map(Self::Named))
    }
}

/// A run from its ingest to its deletion. If it is ingested again after that, it has the next generation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Life {
    pub uid: RunUid,
    pub generation: i64,
}

/// The name of an inferred run whose own is taken.
pub fn name_by_content(name: &str, content: u64) -> String {
    format!("{name}~{:08x}", content as u32)
}

/// The name of a run whose id was also given to a run of another commit.
pub(super) fn name_by_commit(name: &str, commit: &str) -> String {
    format!("{name}~{}", short_commit(commit))
}

impl Store {
    /// Records that a run was deleted, or that it turned out to be its `successor`.
    pub(super) fn end_life(&self, life: &Life, successor: Option<&Life>) -> Result<()> {
        let sql = "INSERT INTO run_endings (run, generation, successor, successor_generation) VALUES (?, ?, ?, ?)";
        let (uid, generation) = successor.map(|next| (&next.uid, next.generation)).unzip();
        self.execute(sql, params![life.uid, life.generation, uid, generation]).map(drop)
    }

    /// The generation that a run gets if it is ingested now.
    pub(super) fn next_generation(&self, uid: &RunUid) -> Result<i64> {
        Ok(self.value("SELECT coalesce(max(generation) + 1, 0) FROM run_endings WHERE run = ?", [uid])?.unwrap_or(0))
    }

    /// The run that this one turned out to be. It is always a lesser one, so following successors comes to an end.
    fn successor(&self, life: &Life) -> Result<Option<Life>> {
        let sql = "SELECT successor, successor_generation FROM run_endings
                   WHERE run = ? AND generation = ? AND successor NOTNULL";
        let read = |row: &rusqlite::Row| Ok(Life { uid: row.get(0)?, generation: row.get(1)? });
        let successors = self.rows(sql, params![life.uid, life.generation], read)?;
        Ok(successors.into_iter().filter(|next| next.uid < life.uid).min())
    }

    /// Follows a run to the one that it is now, which is usually itself. Returns `None` if that one was deleted.
    pub(super) fn fate(&self, life: &Life) -> Result<Option<Life>> {
        let mut life = life.clone();
        while let Some(next) = self.successor(&life)? {
            life = next;
        }
        Ok((self.next_generation(&life.uid)? <= life.generation).then_some(life))
    }

    /// Gives labels and fixes the names that their runs have now.
    pub fn follow_renamed_runs(&self) -> Result<()> {
        let mut names: HashMap<String, Option<String>> = HashMap::default();
        for (table, key) in [("labels", "id"), ("triage_steps", "uid")] {
            let sql = format!("SELECT {key}, run_reference, run_name FROM {table} WHERE run_reference NOTNULL");
            let rows: Vec<(Value, String, Option<String>)> =
                self.rows(&sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
            for (row, reference, stored) in rows {
                if !names.contains_key(&reference) {
                    names.insert(reference.clone(), self.name_referred_to(&reference)?);
                }
                if let Some(name) = names[&reference].as_ref().filter(|&name| Some(name) != stored.as_ref()) {
                    self.execute(&format!("UPDATE {table} SET run_name = ? WHERE {key} = ?"), params![name, row])?;
                }
            }
        }
        Ok(())
    }

    /// Whether the run's reports would have this content, had they come with no id and with this commit.
    fn has_content(&self, name: &str, content: i64, commit: Option<&str>) -> Result<bool> {
        let sql = "SELECT DISTINCT fingerprint FROM receipts JOIN runs ON runs.id = run_id WHERE name = ?";
        let reports: Vec<Fingerprint> = self.rows(sql, [name], |row| row.get(0))?;
        let sum: Fingerprint = reports.into_iter().chain([Fingerprint::of_commit(commit)]).sum();
        Ok(sum.0 == content as u64)
    }

    /// Finds the present name of the run that a label or a fix refers to.
    ///
    /// The reference is a JSON list of the run's name, content and commit as they were then. It may come from another
    /// history, so one that cannot be read refers to no run, and the record keeps the name that it has.
    fn name_referred_to(&self, reference: &str) -> Result<Option<String>> {
        type Reference = (String, Option<i64>, Option<String>);
        let Ok((name, content, commit)) = serde_json::from_str::<Reference>(reference) else { return Ok(None) };
        let Some(name) = stated(&name) else { return Ok(None) };
        let is_taken = |name: &str| self.run_key(name).map(|key| key.is_some());
        let mut uid = content.map_or_else(|| RunUid::Named(name.clone()), RunUid::Inferred);
        loop {
            let content = match uid {
                RunUid::Inferred(content) => content,
                RunUid::Named(name) => {
                    return Ok(Some(match commit.map(|commit| name_by_commit(&name, &commit)) {
                        Some(with_commit) if is_taken(&with_commit)? => with_commit,
                        _ => name,
                    }));
                }
            };
            if let Some(current) = self.value("SELECT name FROM runs WHERE content = ?", [content])? {
                return Ok(Some(current));
            }
            let generation = self.next_generation(&uid)? - 1;
            match self.successor(&Life { uid, generation })? {
                Some(next) => uid = next.uid,
                // The run is gone. Another that has its name is taken for it only if it has the same reports.
                None if is_taken(&name)? && !self.has_content(&name, content, commit.as_deref())? => {
                    return Ok(Some(name_by_content(&name, content as u64)));
                }
                None => return Ok(Some(name)),
            }
        }
    }
}
