//! Dates and times as people and tools write them.

use std::str::FromStr;

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};

use super::{TimeError, Timestamp};
use crate::model::text::truncate;

/// A date outside these years was read with the wrong format, as when `26` is taken for a whole year.
const PLAUSIBLE_YEARS: std::ops::RangeInclusive<i32> = 1970..=9999;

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
        const UNAMBIGUOUS: [&str; 11] = [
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
        UNAMBIGUOUS.iter().chain(&ordered).find_map(|format| {
            let (date, rest) = NaiveDate::parse_and_remainder(text.trim(), format).ok()?;
            let midnight = date.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
            let is_plausible = PLAUSIBLE_YEARS.contains(&date.year());
            is_plausible.then_some(Timestamp(midnight + since_utc_midnight(rest)?))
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
        let seconds_east = match zone.trim().trim_start_matches(['Z', 'z', 'U', 'T', 'C', 'G', 'M']) {
            "" => 0,
            offset => {
                // chrono reads an offset only as part of a whole time, so any date will do here.
                let probe = format!("2000-01-01 00:00 {offset}");
                DateTime::parse_from_str(&probe, "%F %R %#z").ok()?.offset().local_minus_utc()
            }
        };
        Some((clock - NaiveTime::MIN).num_milliseconds() - i64::from(seconds_east) * 1000)
    })
}

impl Timestamp {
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
        const LONGEST_QUOTED: usize = 40;
        let shown = || truncate(text, LONGEST_QUOTED, "…").into_owned();
        match (order.and_then(read), read(DayOrder::DayFirst), read(DayOrder::MonthFirst)) {
            (None, Some(day_first), Some(month_first)) if day_first != month_first => {
                Err(TimeError::Ambiguous(shown()))
            }
            (proven, day_first, month_first) => {
                proven.or(day_first).or(month_first).ok_or_else(|| TimeError::Unreadable(shown()))
            }
        }
    }

    /// Reads seconds or milliseconds since 1970. Between 2001 and 2286, the size of the number tells which it is.
    pub fn from_epoch(number: f64) -> Option<Self> {
        match number {
            1e9..1e10 => Some(Self((number * 1e3).round() as i64)),
            1e12..1e13 => Some(Self(number as i64)),
            _ => None,
        }
    }
}

impl FromStr for Timestamp {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        Self::parse(text, None)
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
}
