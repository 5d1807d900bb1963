//! Merges the tables whose rows never change, but for one column that is called the mark. A row's identity is all the
//! rest of it.

use std::collections::BTreeMap;

use rusqlite::params_from_iter;
use rusqlite::types::Value;

use super::{Merger, clean};
use crate::store::{Result, Store, StoreError};

pub struct Table {
    name: &'static str,
    /// The column by which changes name a row.
    key: &'static str,
    /// A column of the identity that few rows share.
    lookup: &'static str,
    mark: Option<OneWay>,
}

/// A column that moves only one way.
#[derive(Clone, Copy)]
enum OneWay {
    /// `withdrawn_at`, of which the earliest stands.
    Withdrawal,
    /// `turns`, of which the highest stands.
    Turns,
}

pub const RUN_ENDINGS: Table = Table { name: "run_endings", key: "id", lookup: "run", mark: None };
const LABELS: Table = Table { name: "labels", key: "id", lookup: "test_id", mark: Some(OneWay::Withdrawal) };
const FLAGS: Table = Table { name: "flags", key: "id", lookup: "test_id", mark: Some(OneWay::Withdrawal) };
const PILOT_STEPS: Table = Table { name: "pilot_steps", key: "id", lookup: "detector", mark: None };
const TRIAGE_STEPS: Table = Table { name: "triage_steps", key: "uid", lookup: "uid", mark: Some(OneWay::Withdrawal) };
const DIAGNOSES: Table = Table { name: "diagnoses", key: "uid", lookup: "uid", mark: None };
const ALIAS_STEPS: Table = Table { name: "alias_steps", key: "id", lookup: "test_id", mark: None };
const EVENTS: Table = Table { name: "events", key: "at", lookup: "at", mark: Some(OneWay::Turns) };

/// Each history works these out for itself.
const LOCAL_COLUMNS: [&str; 2] = ["id", "run_name"];

impl OneWay {
    fn column(self) -> &'static str {
        match self {
            Self::Withdrawal => "withdrawn_at",
            Self::Turns => "turns",
        }
    }

    /// Whether their mark is further along than ours.
    fn advances(self, ours: Option<i64>, theirs: Option<i64>) -> bool {
        match self {
            Self::Withdrawal => theirs.is_some_and(|theirs| ours.is_none_or(|ours| theirs < ours)),
            Self::Turns => theirs > ours,
        }
    }
}

/// The values of a row's identity, and its mark.
struct Record {
    values: Vec<Value>,
    mark: Option<i64>,
}

impl Record {
    fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let values = (1..row.as_ref().column_count()).map(|column| row.get(column)).collect::<rusqlite::Result<_>>()?;
        Ok(Self { values, mark: row.get(0)? })
    }

    /// Rows are compared once they are clean, so that one of ours is known again when its masked copy comes back.
    fn clean_values(&self) -> Result<Vec<Value>> {
        let cleaned = |value: &Value| match value {
            Value::Text(text) => Ok(Value::Text(clean::text(text))),
            Value::Blob(document) => clean::json(document).map(Value::Blob),
            other => Ok(other.clone()),
        };
        self.values.iter().map(cleaned).collect()
    }
}

/// A form of values that can be the key of a map.
fn comparable(values: &[Value]) -> String {
    format!("{values:?}")
}

impl Merger<'_> {
    /// Each kind is read back if it has changed, so that a row that cannot be read is never committed.
    pub(super) fn take_peoples_work(&mut self) -> Result<()> {
        self.merged.labels = self.take_checked(&LABELS, Store::labels)?;
        self.merged.flags = self.take_checked(&FLAGS, Store::flags)?;
        self.merged.pilot_steps = self.take_checked(&PILOT_STEPS, Store::pilot_steps)?;
        self.merged.triage_steps = self.take_checked(&TRIAGE_STEPS, Store::triage_steps)?;
        self.merged.diagnoses = self.take_checked(&DIAGNOSES, Store::diagnoses)?;
        self.merged.aliases = self.take_checked(&ALIAS_STEPS, Store::take_alias_steps)?;
        self.merged.events = self.take_checked(&EVENTS, Store::events)?;
        Ok(())
    }

    fn take_checked<T>(&mut self, table: &Table, read_back: fn(&Store) -> Result<T>) -> Result<usize> {
        let changed = self.take_records(table)?;
        if changed > 0 {
            read_back(self.into)?;
        }
        Ok(changed)
    }

    /// Returns how many rows were added or changed.
    pub(super) fn take_records(&mut self, table: &Table) -> Result<usize> {
        let Table { name, key, lookup, mark } = *table;
        let mark_column = mark.map(OneWay::column);
        let mut columns: Vec<String> =
            self.into.rows("SELECT name FROM pragma_table_info(?)", [name], |row| row.get(0))?;
        columns.retain(|column| !LOCAL_COLUMNS.contains(&column.as_str()) && Some(column.as_str()) != mark_column);
        let lookup_position = columns.iter().position(|column| column == lookup).ok_or(StoreError::Corrupt)?;
        let listed = format!("{}, {}", mark_column.unwrap_or("NULL"), columns.join(", "));

        let mut groups: BTreeMap<String, Vec<Record>> = BTreeMap::new();
        for theirs in self.from.selected(self.selection, name, key, &listed, Record::read)? {
            let values =
                columns.iter().zip(theirs.clean_values()?).map(|(column, value)| self.translate(column, value));
            let record =
                Record { values: values.collect::<Result<_>>()?, mark: theirs.mark.map(clean::number).transpose()? };
            groups.entry(comparable(&record.values[lookup_position..=lookup_position])).or_default().push(record);
        }

        let mut changed = 0;
        for group in groups.into_values() {
            let sql = format!("SELECT {listed} FROM {name} WHERE {lookup} = ?");
            let mut known = BTreeMap::new();
            for ours in self.into.rows(&sql, [&group[0].values[lookup_position]], Record::read)? {
                known.insert(comparable(&ours.clean_values()?), ours);
            }
            for theirs in group {
                let identity = comparable(&theirs.values);
                match (known.get_mut(&identity), mark) {
                    (None, _) => {
                        self.insert_record(table, &columns, &theirs)?;
                        known.insert(identity, theirs);
                    }
                    (Some(ours), Some(mark)) if mark.advances(ours.mark, theirs.mark) => {
                        ours.mark = theirs.mark;
                        self.save_mark(name, mark, &columns, ours)?;
                    }
                    (Some(_), _) => continue,
                }
                changed += 1;
            }
        }
        Ok(changed)
    }

    /// Turns a number of the other history into ours: a test's key is looked up, and any other number is checked.
    fn translate(&mut self, column: &str, value: Value) -> Result<Value> {
        let Value::Integer(number) = value else { return Ok(value) };
        let number = if column.ends_with("test_id") {
            self.test_key(u32::try_from(number).map_err(|_| StoreError::Corrupt)?)?.into()
        } else if ["run", "successor"].contains(&column) {
            // A run's content is a hash, which may be any number.
            number
        } else {
            clean::number(number)?
        };
        Ok(Value::Integer(number))
    }

    fn insert_record(&self, table: &Table, columns: &[String], record: &Record) -> Result<()> {
        let names = Vec::from_iter(columns.iter().map(String::as_str).chain(table.mark.map(OneWay::column)));
        let mark = table.mark.map(|_| Value::from(record.mark));
        let blanks = vec!["?"; names.len()].join(", ");
        let sql = format!("INSERT INTO {} ({}) VALUES ({blanks})", table.name, names.join(", "));
        self.into.execute(&sql, params_from_iter(record.values.iter().chain(&mark))).map(drop)
    }

    fn save_mark(&self, table: &str, mark: OneWay, columns: &[String], record: &Record) -> Result<()> {
        let sql = format!("UPDATE {table} SET {} = ? WHERE {} IS ?", mark.column(), columns.join(" IS ? AND "));
        let mark = Value::from(record.mark);
        self.into.execute(&sql, params_from_iter([&mark].into_iter().chain(&record.values))).map(drop)
    }
}
