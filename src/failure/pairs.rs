//! Credentials known by their place: the value of `password=…`, or the password in a URL.

use std::ops::Range;

use super::MASK;

/// How the name of a credential ends, without case or separators.
#[rustfmt::skip]
const SECRET_NAMES: [&str; 24] = [
    "password", "passwd", "pwd", "passphrase", "secret", "token", "credential", "credentials", "authorization",
    "cookie", "apikey", "accesskey", "secretkey", "privatekey", "accountkey", "signingkey", "encryptionkey",
    "masterkey", "subscriptionkey", "clientkey", "authkey", "amzsignature", "googsignature", "sessionkey",
];
/// Values that say there is no credential, or name its type.
#[rustfmt::skip]
const NOT_SECRETS: [&str; 14] = [
    "none", "null", "nil", "undefined", "true", "false", "str", "string", "bytes", "required", "missing", "invalid",
    "expired", "await",
];
const LONGEST_NAME: usize = 24;

pub(super) fn secret_values(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut read = 0;
    for at in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        if at < read {
            continue;
        }
        let (before, rest) = text.split_at(at);
        let found = match rest.strip_prefix("://") {
            Some(url) => url_password(url).map(|span| at + 3 + span.start..at + 3 + span.end),
            None => Name::ending(before).and_then(|name| {
                let value = Value::after(before, rest)?;
                let span = at + value.offset..at + value.offset + value.text.len();
                read = span.end;
                value.is_secret(name).then_some(span)
            }),
        };
        spans.extend(found);
    }
    spans
}

fn url_password(url: &str) -> Option<Range<usize>> {
    let end = url.find(|c: char| c.is_whitespace() || "/\"'<>".contains(c)).unwrap_or(url.len());
    let (user_info, _) = url[..end].rsplit_once('@')?;
    match user_info.find(':') {
        Some(colon) => Some(colon + 1..user_info.len()).filter(|span| !span.is_empty()),
        // A token may stand in for the user's name.
        None => (user_info.len() >= 20).then_some(0..user_info.len()),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Name {
    /// Its value runs to the end of the line.
    Header,
    /// A parser's token is no credential, so the value must look like one.
    Token,
    Other,
}

impl Name {
    fn ending(before: &str) -> Option<Name> {
        let before = before.trim_end_matches([' ', '"', '\'', '\\', ']']);
        let mut letters = [0; LONGEST_NAME];
        let backwards =
            before.bytes().rev().take(LONGEST_NAME).filter(|byte| !b"_-".contains(byte));
        letters
            .iter_mut()
            .rev()
            .zip(backwards)
            .for_each(|(slot, byte)| *slot = byte.to_ascii_lowercase());
        let in_query = ["?sig", "&sig", ";sig", "?key", "&key", "_PASS", "_pass"]
            .iter()
            .any(|name| before.ends_with(name));
        let name = SECRET_NAMES.into_iter().find(|name| letters.ends_with(name.as_bytes()));
        match name {
            Some("authorization" | "cookie") => Some(Name::Header),
            Some("token") if !letters[LONGEST_NAME - 6].is_ascii_alphabetic() => Some(Name::Token),
            Some(_) => Some(Name::Other),
            None => in_query.then_some(Name::Token),
        }
    }
}

struct Value<'a> {
    text: &'a str,
    /// From the separator.
    offset: usize,
    quoted: bool,
    /// Written `name = value`, as in source code.
    spaced: bool,
    rest: &'a str,
}

impl<'a> Value<'a> {
    fn after(before: &str, from_separator: &'a str) -> Option<Self> {
        if before.ends_with(['=', ':'])
            || from_separator.starts_with("==")
            || from_separator.starts_with("::")
        {
            return None;
        }
        let start =
            from_separator[1..].trim_start_matches(['>', '=']).trim_start_matches([' ', '\t']);
        let opening = start.strip_prefix(['b', '\\']).unwrap_or(start);
        let quote = opening.chars().next().filter(|c| matches!(c, '"' | '\''));
        let start = if quote.is_some() { &opening[1..] } else { start };
        let ends = |c: char| match quote {
            Some(quote) => c == quote || c == '\n',
            None => c.is_whitespace() || "\"',;&)}".contains(c),
        };
        let text = start[..start.find(ends).unwrap_or(start.len())].trim_end_matches('\\');
        let (offset, rest) = (from_separator.len() - start.len(), &start[text.len()..]);
        Some(Value { text, offset, quoted: quote.is_some(), spaced: before.ends_with(' '), rest })
    }

    fn is_secret(&self, name: Name) -> bool {
        let text = self.text;
        !(text.is_empty()
            || text.starts_with(MASK)
            || NOT_SECRETS.contains(&text)
            || name == Name::Token && text.len() < 8)
            && (self.quoted || !self.spaced && !text.contains('(') && !self.rest.is_empty())
    }
}
