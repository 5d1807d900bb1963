//! Colour codes whose ESC byte a reporter has spelled out or dropped.

use std::borrow::Cow;

const ESC_SPELLINGS: [&str; 16] = [
    "#x1B",
    "#x1b",
    "&#x1B;",
    "&#x1b;",
    "&#27;",
    "&amp#27;",
    "&amp;#27;",
    "\u{fffd}",
    "\u{241b}",
    "\\e",
    "\\033",
    "\\x1b",
    "\\x1B",
    "\\u001b",
    "\\u001B",
    "[NON-XML-CHAR-0x1B]",
];
/// The parameters of the codes that end a colour or a style.
const RESETS: [&str; 7] = ["0", "00", "22", "27", "39", "49", "39;49;00"];
const LONGEST_PARAMETERS: usize = 40;

/// Removes the colour codes. One with no spelling of ESC before it goes only if it can hardly be anything else.
pub(super) fn strip(text: &str) -> Cow<'_, str> {
    if codes(text).next().is_none() {
        return Cow::Borrowed(text);
    }
    // Without its ESC, `[5m` may be five minutes. A reset anywhere shows that the text was coloured.
    let is_coloured = codes(text).any(|parameters| RESETS.contains(&parameters));
    let mut plain = String::with_capacity(text.len());
    let mut read = 0;
    for piece in text.split_inclusive('m') {
        plain.push_str(piece);
        read += piece.len();
        let Some((before, parameters)) = final_code(&plain) else { continue };
        if let Some(before) = ESC_SPELLINGS.iter().find_map(|esc| before.strip_suffix(esc)) {
            plain.truncate(before.len());
        } else if is_style(parameters) && (is_coloured || sets_colour(parameters) && !ends_duration(&text[read..])) {
            plain.truncate(before.len());
        }
    }
    Cow::Owned(plain)
}

fn is_parameter(byte: &u8) -> bool {
    byte.is_ascii_digit() || *byte == b';'
}

/// The parameters of everything shaped like `[1;31m`.
fn codes(text: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b'[', text.as_bytes()).filter_map(|at| {
        let rest = &text[at + 1..];
        let (parameters, after) = rest.split_at(rest.bytes().take_while(is_parameter).count());
        after.starts_with('m').then_some(parameters)
    })
}

/// What precedes a code that ends `text`, and the code's parameters.
fn final_code(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_suffix('m')?;
    let length = text.bytes().rev().take(LONGEST_PARAMETERS).take_while(is_parameter).count();
    let (before, parameters) = text.split_at(text.len() - length);
    Some((before.strip_suffix('[')?, parameters))
}

/// Whether a terminal knows these parameters as a style: bold and the like, their resets, or a colour.
fn is_style(parameters: &str) -> bool {
    parameters.contains(';') || matches!(parameters.parse(), Ok(0..=9 | 22..=49 | 90..=97 | 101..=107))
}

/// Whether the parameters give the text a colour other than black.
fn sets_colour(parameters: &str) -> bool {
    parameters.contains(';') || matches!(parameters.parse(), Ok(31..=37 | 91..=97))
}

/// Whether `rest` reads as the end of `[35m]`, `[35ms]` or `[35min, 2h]`.
fn ends_duration(rest: &str) -> bool {
    const LONGEST_ENDING: usize = 4;
    rest.bytes().take(LONGEST_ENDING).any(|byte| matches!(byte, b']' | b',' | b')'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_colour_goes() {
        for esc in ESC_SPELLINGS.into_iter().chain([""]) {
            assert_eq!(strip(&format!("{esc}[1;31mlost{esc}[0m on [{esc}[2mdb{esc}[22m]")), "lost on [db]", "{esc}");
        }
        assert_eq!(strip("[31mcut short"), "cut short");
    }

    #[test]
    fn durations_and_indices_stay() {
        let text = "rate(errors[5m]) took [35ms], [100ms] or [31m]; rows[m] [1m, 2m]";
        assert_eq!(strip(text), text);
    }
}
