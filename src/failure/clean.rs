//! Makes a runner's text fit to store: no colour, no controls, no credentials, a bounded length.

use std::borrow::Cow;

use super::{INPUT_LIMIT, colour, secrets};
use crate::model::text::strip_controls;

/// This stands where the middle of a long text was.
const GAP: &str = "\n[...]\n";
/// A cut may move by this many bytes, so that it falls between lines, or else between words.
const CUT_SLACK: usize = 200;
/// One step can uncover work for another, as when a cut leaves half a value. Real text settles in two passes.
const MOST_PASSES: usize = 8;

/// Cleans `text` into at most `limit` bytes. Cleaning the result again changes nothing.
pub(super) fn clean(text: &str, limit: usize) -> String {
    if text.is_empty() {
        return String::new();
    }
    let mut text = without_middle(text, 2 * INPUT_LIMIT);
    for _ in 0..MOST_PASSES {
        match clean_once(&text, limit) {
            // The trimmed text is the one that has just been searched for credentials.
            Some(changed) if changed == text.trim() => return changed,
            Some(changed) => text = Cow::Owned(changed),
            None => break,
        }
    }
    text.into_owned()
}

/// Cleans the text once, and returns `None` if that changes nothing. Masking comes before the cut, because the cut
/// could part a credential from the name that gives it away.
fn clean_once(text: &str, limit: usize) -> Option<String> {
    // Nearly all text is plain ASCII, and this loop has no branch to slow it.
    let is_plain = text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    let visible = if is_plain { Cow::Borrowed(text) } else { strip_controls(text) };
    let plain = colour::strip(&visible);
    let masked = secrets::mask(plain.trim());
    let bounded = without_middle(&masked, limit);
    (bounded != text).then(|| bounded.into_owned())
}

/// Shortens a text to `limit` bytes. Both ends stay, because a trace starts with what failed and often ends with why.
fn without_middle(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let half = limit.saturating_sub(GAP.len()) / 2;
    let head = &text[..text.floor_char_boundary(half)];
    let tail = &text[text.ceil_char_boundary(text.len() - half)..];
    let breaks = ['\n', ' '];
    let last_break = breaks.iter().filter_map(|&c| head.rfind(c)).find(|at| head.len() - at < CUT_SLACK);
    let first_break = breaks.iter().filter_map(|&c| tail.find(c)).find(|&at| at < CUT_SLACK);
    let head = last_break.map_or(head, |at| &head[..at]);
    let tail = first_break.map_or(tail, |at| &tail[at + 1..]);
    Cow::Owned([head, GAP, tail].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_line_ends_and_surrounding_space_go() {
        assert_eq!(clean("\r\n  \x1b[1mone\x1b[0m\r\n\ttwo\x07 \n", 100), "one\n\ttwo");
    }

    #[test]
    fn a_long_text_keeps_whole_lines_of_both_ends() {
        let text = format!("first\n{}last", "a middle line\n".repeat(10_000));
        assert_eq!(clean(&text, 60), "first\na middle line\n[...]\na middle line\nlast");
    }

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(clean(&"日".repeat(100), 21), "日日\n[...]\n日日");
    }
}
