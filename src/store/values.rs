//! How the domain's types are written in a column.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use crate::ingest::{Fingerprint, Format};
use crate::model::{Judgement, LabelSource, Millis, Runner, Status, Step, Timestamp, TriageKind};

/// Stores each of these enums as its word.
macro_rules! as_word {
    ($($name:ty),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                self.word().to_sql(parameter)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                let word = value.as_bytes()?;
                Self::ALL.iter().copied().find(|known| known.word().as_bytes() == word).ok_or(FromSqlError::InvalidType)
            }
        }
    )+};
}

/// Stores a type as an integer, by a function that writes it and one that reads it.
macro_rules! as_integer {
    ($name:ty, $write:expr, $read:expr) => {
        impl ToSql for $name {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                parameter.assign_int($write(self))
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_i64().map($read)
            }
        }
    };
}

as_word!(Status, Format, Judgement, LabelSource, Runner, Step, TriageKind);
as_integer!(Timestamp, |time: &Self| time.0, Timestamp);
as_integer!(Millis, |ms: &Self| i64::from(ms.get()), |ms| Millis::new(ms as u32));
as_integer!(Fingerprint, |print: &Self| print.0 as i64, |print| Fingerprint(print as u64));
