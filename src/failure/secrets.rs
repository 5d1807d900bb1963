//! Finds credentials in failure text and masks them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::patterns::built_in_finder;
use super::{MASK, forms, pairs};

/// The prefixes with which issuers start their keys, each with the fewest characters that follow it in a real key.
#[rustfmt::skip]
const KEY_PREFIXES: [(&str, usize); 45] = [
    ("AKIA", 16), ("ASIA", 16), ("AIza", 30), ("ya29.", 20), ("GOCSPX-", 20),
    ("ghp_", 20), ("gho_", 20), ("ghu_", 20), ("ghs_", 20), ("ghr_", 20), ("github_pat_", 20),
    ("glpat-", 16), ("glrt-", 16), ("gldt-", 16), ("glptt-", 16), ("glcbt-", 16),
    ("xoxb-", 10), ("xoxp-", 10), ("xoxa-", 10), ("xoxr-", 10), ("xoxs-", 10), ("xapp-", 10),
    ("hooks.slack.com/services/", 20),
    ("sk-", 20), ("sk-ant-", 10), ("sk-proj-", 10), ("gsk_", 30), ("hf_", 30),
    ("sk_live_", 10), ("sk_test_", 10), ("rk_live_", 10), ("whsec_", 20),
    ("npm_", 30), ("pypi-", 50), ("dckr_pat_", 20), ("SG.", 60),
    ("hvs.", 20), ("shpat_", 30), ("dop_v1_", 30), ("glsa_", 30), ("sntrys_", 30), ("bkua_", 30), ("ATATT", 30),
    ("discord.com/api/webhooks/", 30),
    // A JSON Web Token: `{"` in base64.
    ("eyJ", 20),
];
/// A credential may follow these words.
const INTRODUCTIONS: [&str; 5] = ["Bearer ", "bearer ", "BEARER ", "Basic ", "basic "];
/// An Azure client secret has this mark, with so many characters before it and at least so many after it.
const AZURE_MARK: &str = "Q~";
const BEFORE_AZURE_MARK: usize = 4;
const AFTER_AZURE_MARK: usize = 30;
const PRIVATE_KEY: &str = "PRIVATE KEY";

static MARKERS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let markers = KEY_PREFIXES.iter().map(|(prefix, _)| *prefix).chain(INTRODUCTIONS).chain([AZURE_MARK, PRIVATE_KEY]);
    built_in_finder(AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest), markers)
});

/// Replaces every credential in the text with [`MASK`]. Credentials that overlap become one mask.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut spans = marked_secrets(text);
    spans.extend(pairs::secret_values(text));
    spans.extend(forms::secret_values(text));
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

/// Finds the credentials that show what they are by a marker, such as a key's prefix.
fn marked_secrets(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for marker in MARKERS.find_iter(text) {
        let done = spans.last().map_or(0, |span| span.end);
        if marker.start() < done {
            continue;
        }
        let before = &text[done..marker.start()];
        let after = &text[marker.end()..];
        let widened = |back: usize, ahead: usize| marker.start() - back..marker.end() + ahead;
        let span = match (&text[marker.range()], KEY_PREFIXES.get(marker.pattern().as_usize())) {
            (AZURE_MARK, _) => issued_key(after, AFTER_AZURE_MARK).map(|ahead| widened(azure_start(before), ahead)),
            _ if !starts_word(before) => None,
            (PRIVATE_KEY, _) => private_key(before, after).map(|(back, ahead)| widened(back, ahead)),
            (_, Some(&(_, shortest))) => issued_key(after, shortest).map(|ahead| widened(0, ahead)),
            (_, None) => introduced_token(after).map(|length| marker.end()..marker.end() + length),
        };
        spans.extend(span);
    }
    spans
}

/// Whether a word starts after `before`. An escape such as `\n` or `%20` counts as a gap between words.
fn starts_word(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

fn is_token_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'~' | b'+' | b'/' | b'=')
}

/// The token that starts `text`, less a sentence's full stop.
fn token(text: &str) -> &str {
    text[..text.bytes().take_while(is_token_byte).count()].trim_end_matches('.')
}

/// How many of the characters before its mark belong to an Azure secret.
fn azure_start(before_mark: &str) -> usize {
    before_mark.bytes().rev().take(BEFORE_AZURE_MARK).take_while(is_token_byte).count()
}

/// Measures the key that follows a prefix, unless it is too short or reads like a name.
fn issued_key(after: &str, shortest: usize) -> Option<usize> {
    /// A key is judged by its start, so that a long run of prefixes is not read again for each.
    const BYTES_JUDGED: usize = 128;
    const LONGEST_WORD: usize = 13;
    let start = token(&after[..after.floor_char_boundary(BYTES_JUDGED)]);
    // Names such as `npm_package_config_registry_url` are short words throughout.
    let is_word = |part: &str| part.len() <= LONGEST_WORD && part.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let is_name = start.split(['-', '_', '.', '/', '=']).all(is_word);
    (start.len() >= shortest && !is_name).then(|| token(after).len())
}

/// Measures the token that starts `after`, unless it is prose such as "Basic authentication failed".
fn introduced_token(after: &str) -> Option<usize> {
    const SHORTEST_TOKEN: usize = 6;
    const LONGEST_WORD: usize = 19;
    /// A name in camel case may have this many capitals after its first letter.
    const MOST_CAPITALS_IN_NAME: usize = 2;
    let token = token(after);
    let capitals = token.bytes().skip(1).filter(u8::is_ascii_uppercase).count();
    let has_mixed_case = capitals > MOST_CAPITALS_IN_NAME && capitals + 1 < token.len();
    let looks_random = has_mixed_case || token.len() > LONGEST_WORD || token.contains(|c: char| c.is_ascii_digit());
    (token.len() >= SHORTEST_TOKEN && looks_random).then_some(token.len())
}

/// How far a key block reaches before and after the words `PRIVATE KEY`. Either of its ends may be cut off.
fn private_key(before: &str, after: &str) -> Option<(usize, usize)> {
    /// The label is what a fence says before those words, such as `BEGIN OPENSSH`.
    const LONGEST_LABEL: usize = 32;
    let fence_end = |text: &str| text.len() - text.trim_start_matches(" BLOCK").trim_start_matches('-').len();
    let label_length =
        before.bytes().rev().take(LONGEST_LABEL).take_while(|byte| matches!(byte, b'A'..=b'Z' | b' ')).count();
    let (fenced, label) = before.split_at(before.len() - label_length);
    let outside = fenced.trim_end_matches('-');
    let fence_start = before.len() - outside.len();
    match label.split_whitespace().next() {
        Some("BEGIN") => {
            let end = after.find(PRIVATE_KEY).map(|at| at + PRIVATE_KEY.len());
            // The next fence closes this block, opens another, or is missing.
            let length = match end {
                Some(end) if !after[..end].contains("BEGIN ") => end + fence_end(&after[end..]),
                Some(end) => after[..end].rfind("BEGIN ")?,
                None => after[..key_lines(after.split_inclusive('\n'))].trim_end().len(),
            };
            Some((fence_start, length))
        }
        Some("END") => Some((fence_start + key_lines(outside.split_inclusive('\n').rev()), fence_end(after))),
        _ => None,
    }
}

/// The length of the fence's own line and of the lines of key material next to it.
fn key_lines<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    const SHORTEST_MATERIAL: usize = 40;
    let is_material = |line: &str| {
        // A runner may put a mark such as `E` or `+` before each line.
        let mut words = line.split_whitespace().filter(|word| word.len() > 1);
        let is_header = line.contains("Proc-Type:") || line.contains("DEK-Info:");
        let is_one_word = words.clone().nth(1).is_none();
        is_header
            || is_one_word
            || words.any(|word| token(word.trim_start_matches(['"', '\''])).len() >= SHORTEST_MATERIAL)
    };
    lines.enumerate().take_while(|(index, line)| *index == 0 || is_material(line)).map(|(_, line)| line.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANDOM: &str = "Zq7Lm2Xv9Tb4Kc8Wn3Rd6Yh1Jf5Gs0PaZq7Lm2Xv9Tb4Kc8Wn3Rd6Yh1Jf5Gs0Pa";

    fn fence(side: &str) -> String {
        format!("-----{side} RSA {PRIVATE_KEY}-----")
    }

    #[test]
    fn issued_keys_are_masked_whole() {
        for prefix in KEY_PREFIXES.map(|(prefix, _)| prefix).into_iter().chain(["abc8Q~"]) {
            assert_eq!(mask(&format!("sent '{prefix}{RANDOM}' twice")), "sent '[masked]' twice", "{prefix}");
        }
        assert_eq!(mask(&format!("got {}{RANDOM}.{RANDOM}.{RANDOM}.", "eyJ")), "got [masked].");
    }

    #[test]
    fn credentials_are_masked_where_they_stand() {
        let places = [
            "Authorization: Bearer §",
            "authorization: token §\nnext",
            "sent Basic § twice",
            "{'Authorization': '§'}",
            "postgres://app:§@db:5432/shop",
            "redis://:§@cache",
            "login(user='ann', password='§')",
            "Server=db;Password=§;Database=shop",
            r#"{\"client_secret\": \"§\", \"a\": 1}"#,
            "api_key: §",
            "X-Api-Key: § was refused",
            "aws_secret_access_key = §",
            "GET /blob?sv=2024&sig=§&se=1",
            "AccountName=shop;AccountKey=§",
            "env['GITHUB_TOKEN'] = '§'",
            ":password => \"§\"",
            "token=§",
            "deploy --password § --force",
        ];
        for (place, secret) in places.iter().flat_map(|place| [RANDOM, "hunter2"].map(|secret| (place, secret))) {
            assert_eq!(mask(&place.replace('§', secret)), place.replace('§', MASK));
        }
    }

    #[test]
    fn a_password_may_hold_anything() {
        assert_eq!(mask("mysql://root:p/s@s@db/shop"), "mysql://root:[masked]@db/shop");
        assert_eq!(mask("password=p&s,s!, user=ann"), "password=[masked], user=ann");
        assert_eq!(mask(r#"password: "two \" words" ok"#), r#"password: "[masked]" ok"#);
        assert_eq!(mask("password: swordfish\nCookie: a=b; sid=c\nnext"), "password: [masked]\nCookie: [masked]\nnext");
    }

    #[test]
    fn a_key_block_is_masked_even_with_one_end_missing() {
        let begin = fence("BEGIN");
        let end = fence("END");
        let body = format!("\nE   {RANDOM}\nE   {RANDOM}\nE   Zq7=\n");
        assert_eq!(mask(&format!("bad key {begin}{body}{end} in use")), "bad key [masked] in use");
        assert_eq!(mask(&format!("bad key {begin}{body}at the end")), "bad key [masked]\nat the end");
        assert_eq!(mask(&format!("at the start{body}{end} in use")), "at the start\n[masked] in use");
        assert!(!mask(&format!("{begin}{body}{begin}{body}{end}")).contains("Zq7"));
    }

    #[test]
    fn source_code_and_prose_are_left_alone() {
        for text in [
            "token = get_token()",
            "const token = await login(user);",
            "password = os.environ['PASSWORD']",
            "client = Client(api_key=api_key, token=self.token, password=None)",
            "def login(password: str, token: Optional[str] = None):",
            "assert token == 'abc12345'",
            "Unexpected token: '}' at line 3",
            "password: must not be empty",
            "Basic authentication failed: missing Bearer token",
            "headers = {'Authorization': f'Bearer {token}'}",
            "secret::tests::rotates panicked",
            "max_tokens=4096 exceeds the limit",
            "GET http://localhost:3000/@vite/client from git@example.com:shop/app",
            "task-runner-with-a-long-name-1 read npm_package_config_registry_url_for_the_mirror",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
