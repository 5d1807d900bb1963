//! The two compact forms of a batch's first tries. Both rest on tests having the same
//! neighbours from run to run, so that their ids come in long unbroken spans.

use std::ops::Range;

use crate::model::Millis;

/// A longer span of durations is split, which bounds what must be parsed to find one test's duration.
const LONGEST_SPAN: usize = 256;

/// A duration and its comma seldom take more bytes than this.
const USUAL_DURATION_BYTES: usize = 5;
/// Each byte of a varint holds this many bits of the number, the lowest first.
const VARINT_BITS: u32 = 7;
/// This bit is set in every byte of a varint but the last.
const CONTINUES: u8 = 1 << VARINT_BITS;

/// A test's key in the store, and how long it took.
pub type Timing = (u32, Option<Millis>);

fn spans(sorted: &[Timing]) -> impl Iterator<Item = &[Timing]> {
    sorted.chunk_by(|a, b| a.0 + 1 == b.0)
}

pub fn push_varint(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= u32::from(CONTINUES) {
        bytes.push(number as u8 | CONTINUES);
        number >>= VARINT_BITS;
    }
    bytes.push(number as u8);
}

pub fn varints(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let append = |number: u32, digit: &u8| number << VARINT_BITS | u32::from(digit & !CONTINUES);
    let read = move |digits: &[u8]| digits.iter().rev().fold(0, append);
    bytes.split_inclusive(|byte| byte & CONTINUES == 0).map(read)
}

/// Writes the form of `batches.passed` and `batches.skipped`: pairs of varints, for the keys to leave out and to take.
pub fn encode_tests(sorted: &[Timing]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut end = 0;
    for span in spans(sorted) {
        push_varint(&mut bytes, span[0].0 - end);
        push_varint(&mut bytes, span.len() as u32);
        end = span[0].0 + span.len() as u32;
    }
    bytes
}

pub fn decode_tests(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut numbers = varints(bytes);
    let mut end = 0_usize;
    std::iter::from_fn(move || {
        let start = end.saturating_add(numbers.next()? as usize);
        end = start.saturating_add(numbers.next()? as usize);
        Some(start..end)
    })
}

/// Writes the form of `blocks.durations`, in which `{"7":[12,null]}` gives the durations of the tests 7 and 8.
pub fn encode_durations(sorted: &[Timing]) -> String {
    let mut json = String::with_capacity(sorted.len() * USUAL_DURATION_BYTES);
    let mut digits = itoa::Buffer::new();
    for span in spans(sorted).flat_map(|span| span.chunks(LONGEST_SPAN)) {
        json.extend([if json.is_empty() { "{\"" } else { ",\"" }, digits.format(span[0].0), "\":["]);
        for (_, duration) in span {
            json.push_str(duration.map_or("null", |ms| digits.format(ms.get())));
            json.push(',');
        }
        json.pop();
        json.push(']');
    }
    json + "}"
}

/// The timings of the tests whose keys are in `wanted`.
pub fn decode_durations(json: &str, wanted: Range<u32>) -> impl Iterator<Item = Timing> {
    // Each piece reads `{"7":[12,null,3` or `,"7":[12`, so two bytes stand before its key and two before its durations.
    let spans = json.split(']').filter_map(|span| {
        let (key, durations) = span.get(2..)?.split_once('"')?;
        Some((key.parse::<u32>().ok()?, durations.get(2..)?))
    });
    let Range { start, end } = wanted;
    let near = spans
        .take_while(move |(first, _)| *first < end)
        .filter(move |(first, _)| first.saturating_add(LONGEST_SPAN as u32) > start);
    let timings = near.flat_map(move |(first, durations)| (first..end).zip(durations.as_bytes().split(|&b| b == b',')));
    timings.filter(move |(test, _)| *test >= start).map(|(test, digits)| {
        let ms = digits
            .iter()
            .try_fold(0_u32, |ms, &digit| Some(ms.wrapping_mul(10).wrapping_add(char::from(digit).to_digit(10)?)));
        (test, ms.map(Millis::new))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_give_back_what_went_in() {
        let keys = (1..700).chain([702, 100_000, 100_001]);
        let timings: Vec<Timing> = keys.map(|key| (key, (key % 7 != 0).then(|| Millis::new(key * 3)))).collect();
        let json = encode_durations(&timings);
        assert_eq!(decode_durations(&json, 0..u32::MAX).collect::<Vec<_>>(), timings);
        assert_eq!(decode_durations(&json, 512..513).collect::<Vec<_>>(), [(512, Some(Millis::new(1536)))]);
        assert_eq!(decode_tests(&encode_tests(&timings)).collect::<Vec<_>>(), [1..700, 702..703, 100_000..100_002]);
    }
}
