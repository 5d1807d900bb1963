//! Instants and periods. The only module that knows chrono; everything else holds UTC integers.

mod parse;
mod period;

use std::fmt;
use std::ops::{Add, Sub};

use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer};

pub use self::parse::DayOrder;
pub use self::period::{Period, Window};

/// Milliseconds since 1970, UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TimeError {
    #[error("`{0}` is not a date; write it like 2026-03-04 or 2026-03-04T10:30:00Z")]
    Unreadable(String),
    #[error("the date `{0}` is ambiguous: day or month could come first; write it as YYYY-MM-DD")]
    Ambiguous(String),
    #[error("`{0}` is not a period; write it like 36h, 30d or 12w (a window may also be `all`)")]
    Period(String),
}

impl Timestamp {
    pub fn now() -> Self {
        Self(Utc::now().timestamp_millis())
    }

    pub fn midnight(self) -> Self {
        Self(self.0 - self.0.rem_euclid(Period::DAY.0))
    }

    /// The day of the week, counted from Monday as 0.
    pub fn weekday(self) -> usize {
        /// 1970 began on a Thursday.
        const FIRST_WEEKDAY: i64 = 3;
        (self.0.div_euclid(Period::DAY.0) + FIRST_WEEKDAY).rem_euclid(7) as usize
    }

    /// The start of this time's week, where weeks count from `first`. An earlier time belongs to the first week.
    pub fn week_from(self, first: Self) -> Self {
        let whole_weeks = (self - first).0.max(0) / Period::WEEK.0;
        first + Period(whole_weeks * Period::WEEK.0)
    }

    pub fn monday(self) -> Self {
        self.midnight() - Period::days(self.weekday() as i64)
    }

    /// Writes the day, as in `2026-03-04`.
    pub fn date(self) -> String {
        self.format("%F")
    }

    /// Writes the time to the minute, as in `2026-03-04 10:30`.
    pub fn minute(self) -> String {
        self.format("%F %R")
    }

    fn format(self, pattern: &str) -> String {
        // Only a damaged history could hold a time beyond the calendar's 262,000 years. It is written as 1970.
        DateTime::from_timestamp_millis(self.0).unwrap_or_default().naive_utc().format(pattern).to_string()
    }
}

/// Writes the time in the form of RFC 3339.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.format("%FT%T%.fZ"))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl Sub for Timestamp {
    type Output = Period;

    fn sub(self, earlier: Self) -> Period {
        Period(self.0.saturating_sub(earlier.0))
    }
}

impl Sub<Period> for Timestamp {
    type Output = Self;

    fn sub(self, period: Period) -> Self {
        Self(self.0.saturating_sub(period.0))
    }
}

impl Add<Period> for Timestamp {
    type Output = Self;

    fn add(self, period: Period) -> Self {
        Self(self.0.saturating_add(period.0))
    }
}
