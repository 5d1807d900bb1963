//! Finds credentials in failure text and masks them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::MASK;

type Span = Range<usize>;

/// How issuers start their keys, and the fewest characters that follow.
#[rustfmt::skip]
const KEY_PREFIXES: [(&str, usize); 37] = [
    ("AKIA", 16), ("ASIA", 16), ("AIza", 30), ("ya29.", 20), ("GOCSPX-", 20),
    ("ghp_", 20), ("gho_", 20), ("ghu_", 20), ("ghs_", 20), ("ghr_", 20), ("github_pat_", 20),
    ("glpat-", 16), ("glrt-", 16), ("gldt-", 16), ("glptt-", 16), ("glcbt-", 16),
    ("xoxb-", 10), ("xoxp-", 10), ("xoxa-", 10), ("xoxr-", 10), ("xoxs-", 10), ("xapp-", 10),
    ("hooks.slack.com/services/", 20),
    ("sk-", 20), ("sk-ant-", 10), ("sk-proj-", 10), ("gsk_", 30), ("hf_", 30),
    ("sk_live_", 10), ("sk_test_", 10), ("rk_live_", 10), ("whsec_", 20),
    ("npm_", 30), ("pypi-", 50), ("dckr_pat_", 20), ("SG.", 60),
    // A JSON Web Token: `{"` in base64.
    ("eyJ", 20),
];
const SCHEMES: [&str; 5] = ["Bearer ", "bearer ", "BEARER ", "Basic ", "basic "];
const PRIVATE_KEY: &str = "PRIVATE KEY";

static MARKERS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let markers =
        KEY_PREFIXES.iter().map(|(prefix, _)| *prefix).chain(SCHEMES).chain([PRIVATE_KEY]);
    AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(markers).ok()
});

pub fn mask(text: &str) -> Cow<'_, str> {
    let mut spans = marked(text);
    spans.extend(super::pairs::secret_values(text));
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    spans.sort_by_key(|span| span.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for span in spans {
        if let Some(kept) = text.get(done..span.start) {
            masked.extend([kept, MASK]);
        }
        done = done.max(span.end);
    }
    masked.push_str(&text[done..]);
    Cow::Owned(masked)
}

/// Credentials that show what they are by how they start.
fn marked(text: &str) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for marker in MARKERS.iter().flat_map(|markers| markers.find_iter(text)) {
        let done = spans.last().map_or(0, |span| span.end);
        if marker.start() < done {
            continue;
        }
        let (before, after) = (&text[done..marker.start()], &text[marker.end()..]);
        let extent = match KEY_PREFIXES.get(marker.pattern().as_usize()) {
            _ if !starts_word(before) => None,
            Some(&(_, shortest)) => {
                issued_key(after, shortest).map(|length| (marker.start(), length))
            }
            None if &text[marker.range()] == PRIVATE_KEY => {
                private_key(before, after).map(|(back, length)| (marker.start() - back, length))
            }
            None => scheme_token(after).map(|length| (marker.end(), length)),
        };
        spans.extend(extent.map(|(start, length)| start..marker.end() + length));
    }
    spans
}

/// An escape such as `\n` or `%20` ends the word before it.
fn starts_word(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// The run of characters that a token may hold, less a sentence's full stop.
fn token(text: &str) -> &str {
    let length = text
        .bytes()
        .take_while(|&byte| byte.is_ascii_alphanumeric() || b"-_.~+/=".contains(&byte))
        .count();
    text[..length].trim_end_matches('.')
}

fn issued_key(after: &str, shortest: usize) -> Option<usize> {
    // Judged by its start, so that a long run of prefixes is not read again for each.
    let start = token(&after[..after.floor_char_boundary(128)]);
    // Names such as `npm_package_config_registry_url` are short words throughout.
    let is_word =
        |part: &str| part.len() < 14 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_name = start.split(['-', '_', '.', '/', '=']).all(is_word);
    (start.len() >= shortest && !is_name).then(|| token(after).len())
}

/// What follows `Bearer` or `Basic`, unless it is prose such as "Basic authentication failed".
fn scheme_token(after: &str) -> Option<usize> {
    let token = token(after);
    let capitals = token.bytes().skip(1).filter(u8::is_ascii_uppercase).count();
    let is_mixed = capitals > 2 && capitals + 1 < token.len();
    let is_opaque = is_mixed || token.len() >= 20 || token.contains(|c: char| c.is_ascii_digit());
    (token.len() >= 6 && is_opaque).then_some(token.len())
}

/// How far a key block reaches before and after the words `PRIVATE KEY`. Either of its ends may be cut off.
fn private_key(before: &str, after: &str) -> Option<(usize, usize)> {
    let fence_end =
        |text: &str| text.len() - text.trim_start_matches(" BLOCK").trim_start_matches('-').len();
    let label = before.trim_end_matches(|c: char| c.is_ascii_uppercase() || c == ' ');
    let body = label.trim_end_matches('-');
    let back = before.len() - body.len();
    match before[label.len()..].split_whitespace().next() {
        Some("BEGIN") => {
            let end = after.find(PRIVATE_KEY).map(|at| at + PRIVATE_KEY.len());
            let length = end.map_or_else(
                || key_lines(after.split_inclusive('\n')),
                |at| at + fence_end(&after[at..]),
            );
            Some((back, length))
        }
        Some("END") => Some((back + key_lines(body.split_inclusive('\n').rev()), fence_end(after))),
        _ => None,
    }
}

/// The length of the fence's own line and of the lines of key material next to it.
fn key_lines<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    let is_material = |line: &str| {
        let mut words = line.split_whitespace();
        let is_header = line.contains("Proc-Type:") || line.contains("DEK-Info:");
        is_header
            || words.clone().nth(1).is_none()
            || words.any(|word| token(word.trim_start_matches(['"', '\''])).len() >= 40)
    };
    lines
        .enumerate()
        .take_while(|(n, line)| *n == 0 || is_material(line))
        .map(|(_, line)| line.len())
        .sum()
}
