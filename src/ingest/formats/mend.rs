//! Mends text that a runner cut in the middle of a character, which serde_json would refuse.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use crate::ingest::input::Input;

const REPLACEMENT: &[u8] = br"\ufffd";
const ESCAPE_BYTES: usize = REPLACEMENT.len();
const PAIR_BYTES: usize = 2 * ESCAPE_BYTES;

/// The two halves of a character that JSON writes as a pair of escapes.
const HIGH_SURROGATES: Range<u16> = 0xd800..0xdc00;
const LOW_SURROGATES: Range<u16> = 0xdc00..0xe000;
/// In UTF-8, the first byte of a character is followed by at most this many more.
const MOST_CONTINUATION_BYTES: usize = 3;

/// A reader of JSON in which every character is whole.
pub struct Mended<'a>(pub Input<'a>);

impl Read for Mended<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.peek(2 * PAIR_BYTES)?;
        let count = bytes.len().min(out.len());
        out[..count].copy_from_slice(&bytes[..count]);
        // What starts near the end may go on beyond it, so it waits for the next call.
        let is_last = count < 2 * PAIR_BYTES;
        let end = if is_last { count } else { count - PAIR_BYTES };
        let mended = mend(&mut out[..count], end);
        self.0.consume(mended);
        Ok(mended)
    }
}

/// Replaces half of a surrogate pair, and bytes that are not UTF-8, in the characters that start before `end`.
/// Returns where the last of those characters ends.
pub fn mend(json: &mut [u8], end: usize) -> usize {
    let escapes_end = mend_escapes(json, end);
    let mut at = 0;
    while let Err(error) = str::from_utf8(&json[at..]) {
        at += error.valid_up_to();
        if at >= escapes_end {
            break;
        }
        json[at] = b'?';
    }
    let following = json[escapes_end..].iter().take(MOST_CONTINUATION_BYTES);
    escapes_end + following.take_while(|&&byte| is_continuation(byte)).count()
}

fn is_continuation(byte: u8) -> bool {
    byte & 0b1100_0000 == 0b1000_0000
}

/// Replaces the lone surrogates that start before `end`. Returns `end`, or the end of an escape that reaches past it.
fn mend_escapes(json: &mut [u8], end: usize) -> usize {
    let mut at = 0;
    while let Some(offset) = json.get(at..end).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        let is_in = |range: Range<u16>, at: usize| code_unit(json, at).is_some_and(|unit| range.contains(&unit));
        let is_high = is_in(HIGH_SURROGATES, at);
        if is_high && is_in(LOW_SURROGATES, at + ESCAPE_BYTES) {
            at += PAIR_BYTES;
        } else if is_high || is_in(LOW_SURROGATES, at) {
            json[at..at + ESCAPE_BYTES].copy_from_slice(REPLACEMENT);
            at += ESCAPE_BYTES;
        } else {
            // The escaped character is passed over too, because it may be another backslash.
            at += br"\n".len();
        }
    }
    at.clamp(end, json.len())
}

/// Reads the number in an escape such as `\u00e9`.
fn code_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_halves_are_replaced_wherever_a_read_ends() {
        let json = r"é😀\ud83d\ude00 \\ud83d \ud83d.\ude00".repeat(9);
        for capacity in 2 * PAIR_BYTES..80 {
            let mut reader = io::BufReader::with_capacity(capacity, Mended(Input::text(json.as_bytes(), None)));
            let mut mended = Vec::new();
            reader.read_until(0, &mut mended).unwrap();
            assert_eq!(mended, r"é😀\ud83d\ude00 \\ud83d \ufffd.\ufffd".repeat(9).as_bytes());
        }
    }
}
