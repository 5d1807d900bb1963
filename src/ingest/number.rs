//! Numbers as reports and spreadsheets write them.

use crate::model::Millis;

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
    let plain = text.parse().ok().or_else(|| {
        let digits = text.replace([' ', '\u{a0}', '\u{202f}', '\'', '’'], "");
        let decimal_comma = match (digits.rsplit_once(','), digits.matches(',').count()) {
            (Some((_, tail)), _) if tail.contains('.') => false,
            (Some((head, tail)), 1) => {
                head.contains('.') || head == "0" || head.len() > 3 || tail.len() != 3 || comma == Comma::Decimal
            }
            _ => false,
        };
        if decimal_comma || digits.matches('.').count() > 1 {
            digits.replace('.', "").replace(',', ".").parse().ok()
        } else {
            digits.replace(',', "").parse().ok()
        }
    });
    plain.filter(|number: &f64| number.is_finite())
}

/// A runner's duration in seconds. Runners that group digits also write a point.
#[inline]
pub fn seconds(text: &str) -> Option<Millis> {
    // Nearly all look like 0.123, and this is several times quicker than a general parser.
    if let [whole @ b'0'..=b'9', b'.', a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9'] = text.as_bytes() {
        return Some(Millis::new([whole, a, b, c].iter().fold(0, |ms, digit| ms * 10 + u32::from(*digit - b'0'))));
    }
    let seconds = text.parse().ok().or_else(|| parse(text.trim_end_matches('s'), Comma::Decimal))?;
    Millis::from_f64(seconds * 1000.0)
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
