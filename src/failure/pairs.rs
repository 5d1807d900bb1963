//! Credentials known by their place: the value of `password=…`, or the password in a URL.

use std::ops::Range;

use super::MASK;

/// A credential's name ends in one of these, once its case and separators are ignored.
#[rustfmt::skip]
const SECRET_NAMES: [&str; 32] = [
    "password", "passwd", "pwd", "passphrase", "secret", "token", "credential", "credentials", "authorization",
    "cookie", "apikey", "accesskey", "secretkey", "privatekey", "accountkey", "signingkey", "encryptionkey", "authkey",
    "masterkey", "subscriptionkey", "clientkey", "clientkeydata", "sessionkey", "licensekey", "amzsignature",
    "googsignature", "secretkeybase", "jsessionid", "phpsessid", "dbpass", "smtppass", "sshpass",
];
/// These endings are so short that they count only when they are spelled just so.
const EXACT_NAMES: [&str; 10] = ["?pass", "&pass", "?sig", "&sig", ";sig", "?key", "&key", "_PASS", "_KEY", "_auth"];
const LONGEST_NAME: usize = 24;
/// Values that say there is no credential, or name its type.
#[rustfmt::skip]
const NOT_SECRETS: [&str; 16] = [
    "none", "null", "nil", "undefined", "true", "false", "str", "string", "bytes", "required", "missing", "invalid",
    "expired", "denied", "bearer", "basic",
];
/// Source code that starts with one of these refers to a value, and does not hold it.
const REFERENCES: [&str; 8] = ["self.", "this.", "os.", "process.", "settings.", "config.", "cfg.", "args."];
/// No more than this many bytes are read ahead where they may be read again, which keeps the time linear.
const LOOKAHEAD: usize = 512;
/// A user's name in a URL is taken for a token from this length on.
const SHORTEST_TOKEN_AS_USER: usize = 20;
/// A value looks random from the first length on if it has a digit, and from the second if it is one word.
const SHORTEST_WITH_DIGIT: usize = 6;
const SHORTEST_RANDOM_WORD: usize = 16;
/// Where the name may as well be that of a parser's token or a map's key, a shorter value is harmless.
const SHORTEST_IF_AMBIGUOUS: usize = 8;
/// In an `Authorization` header, the credential follows one of these.
const SCHEMES: [&str; 6] = ["bearer", "basic", "token", "apikey", "negotiate", "ntlm"];

pub(super) fn secret_values(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut read = 0;
    for at in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        let (before, rest) = text.split_at(at);
        if let Some(url) = rest.strip_prefix("://") {
            let start = text.len() - url.len();
            spans.extend(url_password(url).map(|span| start + span.start..start + span.end));
        } else if at >= read
            && let Some(pair) = Pair::around(before, rest)
        {
            let start = text.len() - pair.value.len() - pair.rest.len();
            if pair.is_secret() {
                read = start + pair.value.len();
                spans.push(start..read);
            } else {
                // A harmless value may hold a pair of its own, but a long one is not read again for each.
                read = (start + pair.value.len()).saturating_sub(LOOKAHEAD);
            }
        }
    }
    spans
}

/// Whether a value that some other syntax gives to this name is a credential.
pub(super) fn is_secret_pair(label: &str, value: &str) -> bool {
    secret_name(label).is_some_and(|name| Pair { label, name, form: Form::Quoted, value, rest: "" }.is_secret())
}

/// Whether a value stands for a credential, or says that there is none.
pub(super) fn is_placeholder(value: &str) -> bool {
    value.starts_with(&MASK[..MASK.len() - 1])
        || value.starts_with(['{', '<'])
        || value.starts_with("${")
        || !value.contains(char::is_alphanumeric)
        || NOT_SECRETS.iter().any(|word| word.eq_ignore_ascii_case(value.trim_end_matches('.')))
}

/// A header may have several values, so Go and others print even one as a list: `["abc"]` or `[abc]`.
fn first_in_list(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('[').filter(|_| !text.starts_with(MASK))?;
    // A list of sentences, such as `["can't be blank"]`, is what is wrong with the field.
    let item = inside[..inside.floor_char_boundary(LOOKAHEAD)].split(']').next()?.trim_matches(['"', '\'']);
    (!after_scheme(item).unwrap_or(item).contains(' ')).then_some(inside)
}

/// Finds the password in what follows a URL's `://`.
fn url_password(url: &str) -> Option<Range<usize>> {
    let url = url[..url.floor_char_boundary(LOOKAHEAD)].split("://").next()?;
    let url = url.split(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '<' | '>')).next()?;
    let first_at = url.find('@')?;
    let host_end = url[first_at..].find('/').map_or(url.len(), |slash| first_at + slash);
    let (user_info, _) = url[..host_end].rsplit_once('@')?;
    let Some((user, password)) = user_info.split_once(':') else {
        // A token may stand in for the user's name.
        return (user_info.len() >= SHORTEST_TOKEN_AS_USER && !user_info.contains('/')).then_some(0..user_info.len());
    };
    let is_port = password.split_once(['/', '?']).is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    (!user.contains(['/', '[']) && !password.is_empty() && !is_port).then_some(user.len() + 1..user_info.len())
}

/// How a name is joined to its value. The looser the form, the likelier it is source code or prose.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `name: "value"`
    Quoted,
    /// `name=value`
    Tight,
    /// `name: value` or `name = value`
    Loose,
}

struct Pair<'a> {
    /// The text up to the end of the name.
    label: &'a str,
    /// The entry of `SECRET_NAMES` or `EXACT_NAMES` that ends the label.
    name: &'static str,
    form: Form,
    value: &'a str,
    /// The text that follows the value.
    rest: &'a str,
}

impl<'a> Pair<'a> {
    /// Reads the pair whose `=` or `:` starts `from_separator`, if its name is a credential's.
    fn around(before: &'a str, from_separator: &'a str) -> Option<Self> {
        let label = before.trim_end_matches([' ', '"', '\'', '\\', ']']);
        let name = secret_name(label)?;
        let (separator, after) = from_separator.split_at_checked(1)?;
        if after.starts_with(separator) {
            return None;
        }
        let start = after.strip_prefix(['>', '=']).unwrap_or(after).trim_start_matches([' ', '\t']);
        let start = first_in_list(start).unwrap_or(start);
        let opening = start.strip_prefix(['b', 'f', 'r', '\\']).unwrap_or(start);
        let (form, start, length) = if let Some(inside) = opening.strip_prefix(['"', '\'']) {
            (Form::Quoted, inside, quoted_length(inside, &opening[..1], start.starts_with('\\')))
        } else if let Some(credential) = after_scheme(start).filter(|_| name == "authorization") {
            (Form::Tight, credential, bare_length(credential))
        } else if name == "cookie" && start[..bare_length(start)].contains('=') {
            (Form::Tight, start, start.find(['\n', '"', '\'']).unwrap_or(start.len()))
        } else {
            let is_tight = separator == "=" && start.len() == after.len();
            (if is_tight { Form::Tight } else { Form::Loose }, start, bare_length(start))
        };
        let (value, rest) = start.split_at_checked(length)?;
        Some(Pair { label, name, form, value, rest })
    }

    fn is_secret(&self) -> bool {
        let value = after_scheme(self.value).unwrap_or(self.value);
        if is_placeholder(value) || self.form != Form::Quoted && self.is_code() {
            return false;
        }
        let has_digit = value.contains(|c: char| c.is_ascii_digit());
        let is_one_word = !value.contains([' ', '_', '.']);
        let looks_random =
            has_digit && value.len() >= SHORTEST_WITH_DIGIT || is_one_word && value.len() >= SHORTEST_RANDOM_WORD;
        // Parsers have tokens too, and maps have keys.
        let is_ambiguous = self.name == "_KEY" || self.name == "token" && !self.is_compound();
        // A value that more words follow is the start of a sentence, as in `password: must not be empty`.
        let stands_alone = !self.rest.starts_with(' ') && !value.contains(['_', '.']);
        match self.form {
            _ if looks_random => true,
            Form::Quoted | Form::Tight => !is_ambiguous || value.len() >= SHORTEST_IF_AMBIGUOUS,
            Form::Loose => !is_ambiguous && stands_alone,
        }
    }

    /// Whether the name has more words than the one that matched, as `access_token` has.
    fn is_compound(&self) -> bool {
        self.label.bytes().nth_back(self.name.len()).is_some_and(is_name_byte)
    }

    /// Whether the value is source code, such as `get_token()`, `self.password` or the variable in `password=password`.
    fn is_code(&self) -> bool {
        let name_length =
            self.value.bytes().take_while(|&byte| byte.is_ascii_alphabetic() || b"_.:$".contains(&byte)).count();
        let (callee, arguments) = self.value.split_at(name_length);
        let is_call = callee.len() > 2 && arguments.starts_with(['(', '[']);
        let own_name = self.label.rsplit(|c| !u8::try_from(c).is_ok_and(is_name_byte)).next().unwrap_or_default();
        is_call || own_name.eq_ignore_ascii_case(self.value) || REFERENCES.iter().any(|start| callee.starts_with(start))
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Finds the entry of [`SECRET_NAMES`] or [`EXACT_NAMES`] that ends the label.
fn secret_name(label: &str) -> Option<&'static str> {
    let mut letters = [0; LONGEST_NAME];
    let backwards = label.bytes().rev().take(LONGEST_NAME).take_while(|&byte| is_name_byte(byte));
    for (slot, byte) in letters.iter_mut().rev().zip(backwards.filter(u8::is_ascii_alphanumeric)) {
        *slot = byte.to_ascii_lowercase();
    }
    let known = SECRET_NAMES.iter().find(|name| ends_with(&letters, name));
    known.or_else(|| EXACT_NAMES.iter().find(|name| ends_with(label.as_bytes(), name))).copied()
}

/// A trace has a colon in every line, and the last letter alone rules out most names without a call to `memcmp`.
fn ends_with(text: &[u8], name: &str) -> bool {
    text.last() == name.as_bytes().last() && text.ends_with(name.as_bytes())
}

/// What follows the first word of `Bearer abc`.
fn after_scheme(header: &str) -> Option<&str> {
    let (scheme, credential) = header.split_at(header.bytes().take_while(u8::is_ascii_alphabetic).count());
    let is_scheme = SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme));
    credential.strip_prefix(' ').filter(|_| is_scheme)
}

/// Measures a value up to its closing quote. In JSON that is held inside a string, the quotes are themselves `escaped`.
fn quoted_length(inside: &str, quote: &str, escaped: bool) -> usize {
    let mut ends = inside.match_indices(|c| c == '\n' || quote.starts_with(c));
    match ends.find(|&(at, end)| end == "\n" || escaped || !inside[..at].ends_with('\\')) {
        Some((at, _)) => inside[..at].trim_end_matches('\\').len(),
        None => inside.len(),
    }
}

/// Measures a value up to the next space, quote or pair. Other punctuation does not end it, since a password may hold
/// any.
fn bare_length(text: &str) -> usize {
    let starts_pair = |rest: &str| rest.bytes().find(|&byte| !is_name_byte(byte)).is_some_and(|byte| byte == b'=');
    let ends = |&(at, c): &(usize, char)| {
        c.is_whitespace() || matches!(c, '"' | '\'') || matches!(c, '&' | ';' | ',') && starts_pair(&text[at + 1..])
    };
    let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    text[..end].trim_end_matches([',', ';', ':', ')', ']', '}', '\\']).len()
}
