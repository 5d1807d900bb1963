//! Instants and periods. The only module that knows chrono; everything else holds UTC integers.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Utc};
use serde::{Deserialize, Serialize, Serializer};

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

/// How to read `03/04/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayOrder {
    DayFirst,
    MonthFirst,
}

impl DayOrder {
    /// The order that a column of dates proves, by holding a day above 12 on one side only.
    pub fn proven_by<'a>(dates: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut proofs =
            dates.into_iter().filter_map(|text| match (Self::DayFirst.read(text), Self::MonthFirst.read(text)) {
                (Some(_), None) => Some(Self::DayFirst),
                (None, Some(_)) => Some(Self::MonthFirst),
                _ => None,
            });
        let first = proofs.next()?;
        proofs.all(|other| other == first).then_some(first)
    }

    fn read(self, text: &str) -> Option<Timestamp> {
        const EITHER: [&str; 11] = [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y.%m.%d",
            "%d.%m.%Y",
            "%d.%m.%y",
            "%d %B %Y",
            "%d-%B-%Y",
            "%d-%B-%y",
            "%B %d, %Y",
            "%B %d %Y",
            "%Y%m%d",
        ];
        let ordered = match self {
            Self::DayFirst => ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"],
            Self::MonthFirst => ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"],
        };
        EITHER.iter().chain(&ordered).find_map(|format| {
            let (date, rest) = NaiveDate::parse_and_remainder(text.trim(), format).ok()?;
            let midnight = date.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
            let plausible = (1970..=9999).contains(&date.year());
            plausible.then_some(Timestamp(midnight + since_utc_midnight(rest)?))
        })
    }
}

/// Reads what follows a date: nothing, or a time of day with or without a zone.
fn since_utc_midnight(text: &str) -> Option<i64> {
    const CLOCKS: [&str; 5] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M", "%H%M%S"];
    if text.is_empty() {
        return Some(0);
    }
    let text = text.strip_prefix(['T', 't', ' ', ',', '_'])?.trim().replace(',', ".");
    CLOCKS.iter().find_map(|format| {
        let (clock, zone) = NaiveTime::parse_and_remainder(&text, format).ok()?;
        let east = match zone.trim().trim_start_matches(['Z', 'z', 'U', 'T', 'C', 'G', 'M']) {
            "" => 0,
            offset => {
                let probe = format!("2000-01-01 00:00 {offset}");
                DateTime::parse_from_str(&probe, "%F %R %#z").ok()?.offset().local_minus_utc()
            }
        };
        Some((clock - NaiveTime::MIN).num_milliseconds() - i64::from(east) * 1000)
    })
}

impl Timestamp {
    pub fn now() -> Self {
        Self(Utc::now().timestamp_millis())
    }

    /// Reads the usual spellings of a date or time. A time with no zone is UTC.
    pub fn parse(text: &str, order: Option<DayOrder>) -> Result<Self, TimeError> {
        let text = text.trim();
        let standard = DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc2822(text));
        if let Ok(time) = standard {
            return Ok(Self(time.timestamp_millis()));
        }
        if let Some(time) = text.parse().ok().and_then(Self::from_epoch) {
            return Ok(time);
        }
        let read = |order: DayOrder| order.read(text);
        let shown = || super::text::truncate(text, 40, "…").into_owned();
        match (order.and_then(read), read(DayOrder::DayFirst), read(DayOrder::MonthFirst)) {
            (None, Some(a), Some(b)) if a != b => Err(TimeError::Ambiguous(shown())),
            (proven, a, b) => proven.or(a).or(b).ok_or_else(|| TimeError::Unreadable(shown())),
        }
    }

    /// Seconds or milliseconds since 1970; the two do not overlap between 2001 and 2286.
    pub fn from_epoch(number: f64) -> Option<Self> {
        match number {
            1e9..1e10 => Some(Self((number * 1e3).round() as i64)),
            1e12..1e13 => Some(Self(number as i64)),
            _ => None,
        }
    }

    pub fn midnight(self) -> Self {
        Self(self.0 - self.0.rem_euclid(Period::DAY.0))
    }

    /// Monday is 0.
    pub fn weekday(self) -> usize {
        // 1970 began on a Thursday.
        (self.0.div_euclid(Period::DAY.0) + 3).rem_euclid(7) as usize
    }

    /// The start of its week, where weeks count from `first`, which also takes in what came before.
    pub fn week_from(self, first: Self) -> Self {
        first + Period((self - first).0.max(0) / Period::WEEK.0 * Period::WEEK.0)
    }

    pub fn monday(self) -> Self {
        self.midnight() - Period::days(self.weekday() as i64)
    }

    /// `2026-03-04`.
    pub fn date(self) -> String {
        self.format("%F")
    }

    /// `2026-03-04 10:30`.
    pub fn minute(self) -> String {
        self.format("%F %R")
    }

    fn format(self, pattern: &str) -> String {
        DateTime::from_timestamp_millis(self.0).unwrap_or_default().naive_utc().format(pattern).to_string()
    }
}

impl FromStr for Timestamp {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        Self::parse(text, None)
    }
}

/// RFC 3339.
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

/// A length of time, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(pub i64);

impl Period {
    pub const MINUTE: Self = Self(60_000);
    pub const HOUR: Self = Self(3_600_000);
    pub const DAY: Self = Self::days(1);
    pub const WEEK: Self = Self::days(7);

    pub const fn days(days: i64) -> Self {
        Self(days * 86_400_000)
    }

    /// How many of `unit` this is.
    pub fn per(self, unit: Self) -> f64 {
        self.0 as f64 / unit.0 as f64
    }

    /// `5m`, `2h`, `12d`, `3y`.
    pub fn rounded(self) -> String {
        let units = [(Self::days(365), 'y'), (Self::DAY, 'd'), (Self::HOUR, 'h')];
        let (unit, letter) = units.into_iter().find(|(unit, _)| self.0 >= 2 * unit.0).unwrap_or((Self::MINUTE, 'm'));
        format!("{}{letter}", self.0.max(0) / unit.0)
    }
}

impl FromStr for Period {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let length = |(letter, unit): (char, Self)| {
            let count: f64 = text.trim().strip_suffix(letter)?.parse().ok()?;
            Some(Self((count * unit.0 as f64) as i64)).filter(|period| period.0 > 0)
        };
        let units = [('s', Self(1000)), ('m', Self::MINUTE), ('h', Self::HOUR), ('d', Self::DAY), ('w', Self::WEEK)];
        units.into_iter().find_map(length).ok_or_else(|| TimeError::Period(text.to_owned()))
    }
}

impl TryFrom<String> for Period {
    type Error = TimeError;

    fn try_from(text: String) -> Result<Self, TimeError> {
        text.parse()
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [(Self::DAY, 'd'), (Self::HOUR, 'h'), (Self::MINUTE, 'm')];
        let (unit, letter) = units.into_iter().find(|(unit, _)| self.0 % unit.0 == 0).unwrap_or((Self(1000), 's'));
        write!(f, "{}{letter}", self.per(unit))
    }
}

/// How far back to look, counted from the newest run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Window {
    Last(Period),
    All,
}

impl Default for Window {
    fn default() -> Self {
        Self::Last(Period::days(90))
    }
}

impl FromStr for Window {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        if text.eq_ignore_ascii_case("all") { Ok(Self::All) } else { text.parse().map(Self::Last) }
    }
}

impl TryFrom<String> for Window {
    type Error = TimeError;

    fn try_from(text: String) -> Result<Self, TimeError> {
        text.parse()
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Last(period) => period.fmt(f),
            Self::All => f.write_str("all"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        text.parse::<Timestamp>().map_or_else(|error| error.to_string(), |time| time.to_string())
    }

    #[test]
    fn usual_spellings_name_the_same_instant() {
        for text in [
            "2026-03-24T15:30:00Z",
            "2026-03-24 15:30:00",
            "2026-03-24T17:30:00+02:00",
            "2026-03-24 16:30:00+01",
            "2026-03-24 15:30:00 UTC",
            "2026-03-24T10:30:00-0500",
            "2026/03/24 15:30",
            "24.03.2026 15:30",
            "24/03/2026 15:30",
            "3/24/26 3:30 PM",
            "24 Mar 2026 15:30",
            "March 24, 2026 3:30:00 pm",
            "Tue, 24 Mar 2026 15:30:00 GMT",
            "20260324T153000Z",
            "1774366200",
            "1774366200000",
        ] {
            assert_eq!(read(text), "2026-03-24T15:30:00Z", "{text}");
        }
        assert_eq!(read("2026-03-24T15:30:00.25"), "2026-03-24T15:30:00.250Z");
        assert_eq!(read("24-Mar-26"), "2026-03-24T00:00:00Z");
    }

    #[test]
    fn day_order_is_proven_by_the_column_or_refused() {
        assert!(read("03/04/2026").contains("ambiguous"));
        assert_eq!(read("04/04/2026"), "2026-04-04T00:00:00Z");
        let order = DayOrder::proven_by(["03/04/2026", "13/04/2026"]);
        assert_eq!(Timestamp::parse("03/04/2026", order).unwrap().date(), "2026-04-03");
        assert_eq!(DayOrder::proven_by(["13/04/2026", "04/13/2026"]), None);
    }

    #[test]
    fn a_window_is_a_positive_period_or_all() {
        assert_eq!("12w".parse::<Window>().unwrap().to_string(), "84d");
        assert_eq!("all".parse(), Ok(Window::All));
        assert!(["0d", "-3d", "30", "nand"].iter().all(|text| text.parse::<Window>().is_err()));
    }
}
