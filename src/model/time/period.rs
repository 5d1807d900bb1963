//! Lengths of time.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use super::TimeError;

/// A length of time, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(pub i64);

impl Period {
    const SECOND: Self = Self(1000);
    pub const MINUTE: Self = Self(60_000);
    pub const HOUR: Self = Self(3_600_000);
    pub const DAY: Self = Self::days(1);
    pub const WEEK: Self = Self::days(7);

    pub const fn days(days: i64) -> Self {
        Self(days * 86_400_000)
    }

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }

    /// How many of `unit` this is.
    pub fn per(self, unit: Self) -> f64 {
        self.0 as f64 / unit.0 as f64
    }

    /// Writes the period in the largest unit that fits into it twice, as in `5m`, `2h`, `12d` or `3y`.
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
        let units = [('s', Self::SECOND), ('m', Self::MINUTE), ('h', Self::HOUR), ('d', Self::DAY), ('w', Self::WEEK)];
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
        let (unit, letter) = units.into_iter().find(|(unit, _)| self.0 % unit.0 == 0).unwrap_or((Self::SECOND, 's'));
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

    #[test]
    fn a_window_is_a_positive_period_or_all() {
        assert_eq!("12w".parse::<Window>().unwrap().to_string(), "84d");
        assert_eq!("all".parse(), Ok(Window::All));
        assert!(["0d", "-3d", "30", "nand"].iter().all(|text| text.parse::<Window>().is_err()));
    }
}
