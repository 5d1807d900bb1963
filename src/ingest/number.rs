//! Numbers as reports and spreadsheets write them.

use crate::model::Millis;

/// Digits are grouped in threes.
const GROUP_DIGITS: usize = 3;
/// The spaces and apostrophes with which some locales group digits.
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Which comma to expect in `1,234`, the one spelling that does not speak for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comma {
    Groups,
    Decimal,
}

/// Reads `0.5`, `0,5`, `1,234.5`, `1.234,5`, `1 234` and `50%`.
pub fn parse(text: &str, comma: Comma) -> Option<f64> {
    let text = text.trim();
    if let Some(percent) = text.strip_suffix('%').filter(|rest| !rest.ends_with('%')) {
        return Some(parse(percent, comma)? / 100.0);
    }
    let number = text.parse().ok().or_else(|| parse_localised(text, comma));
    number.filter(|number: &f64| number.is_finite())
}

fn parse_localised(text: &str, comma: Comma) -> Option<f64> {
    let digits = text.replace(GROUP_MARKS, "");
    let has_grouping_points = digits.matches('.').count() > 1;
    if has_grouping_points || has_decimal_comma(&digits, comma) {
        digits.replace('.', "").replace(',', ".").parse().ok()
    } else {
        digits.replace(',', "").parse().ok()
    }
}

fn has_decimal_comma(digits: &str, expected: Comma) -> bool {
    let Some((whole, fraction)) = digits.split_once(',') else { return false };
    // A decimal mark is the last mark in a number.
    if fraction.contains(['.', ',']) {
        return false;
    }
    let could_be_first_group = !whole.contains('.') && whole != "0" && whole.len() <= GROUP_DIGITS;
    let could_be_grouped = could_be_first_group && fraction.len() == GROUP_DIGITS;
    !could_be_grouped || expected == Comma::Decimal
}

/// Reads a runner's duration in seconds. A lone comma is a decimal mark, since runners that group digits also write a point.
#[inline]
pub fn seconds(text: &str) -> Option<Millis> {
    if let Some(duration) = usual_seconds(text.as_bytes()) {
        return Some(duration);
    }
    let seconds = text.parse().ok().or_else(|| parse(text.trim_end_matches('s'), Comma::Decimal))?;
    Millis::from_f64(seconds * 1000.0)
}

/// Reads a duration such as `0.123`. Nearly all look like that, and this is several times quicker than a general parser.
#[inline]
pub fn usual_seconds(text: &[u8]) -> Option<Millis> {
    let &[whole @ b'0'..=b'9', b'.', a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9'] = text else { return None };
    Some(Millis::new([whole, a, b, c].into_iter().fold(0, |ms, digit| ms * 10 + u32::from(digit - b'0'))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_locale_reads_the_same() {
        for text in ["1234.5", "1,234.5", "1.234,5", "1 234,5", "1234,500", "1'234.5", "123450%"] {
            assert_eq!(parse(text, Comma::Groups), Some(1234.5), "{text}");
        }
        assert_eq!(parse("0,125", Comma::Groups), Some(0.125));
        assert_eq!(parse("1,234", Comma::Groups), Some(1234.0));
        assert_eq!(parse("1,234", Comma::Decimal), Some(1.234));
        assert_eq!(parse("NaN", Comma::Groups), None);
    }
}
