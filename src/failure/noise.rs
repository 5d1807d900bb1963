//! Replaces what varies from run to run with placeholders. Other numbers stay.

use crate::model::text::is_source_file;

#[rustfmt::skip]
const TIME_UNITS: [&str; 20] = [
    "ns", "us", "µs", "ms", "s", "m", "h", "sec", "secs", "min", "mins", "millis", "second", "seconds", "minute",
    "minutes", "millisecond", "milliseconds", "microseconds", "nanoseconds",
];
const SIZE_UNITS: [&str; 7] = ["bytes", "kb", "mb", "gb", "kib", "mib", "gib"];
/// Words after which a number names one thing among many, or a place in a file.
#[rustfmt::skip]
const ID_LABELS: [&str; 20] = [
    "id", "pid", "tid", "goroutine", "thread", "threadid", "pool", "process", "worker", "gw", "port", "seed", "line",
    "session", "fd", "nonce", "ppid", "pgid", "parent", "task",
];
/// A number this long is a time since 1970, or an id.
const EPOCH_DIGITS: usize = 9;
/// The length of an abbreviated commit.
const SHORTEST_HASH: usize = 7;
/// A hexadecimal word of this length is a hash even if it has only letters or only digits.
const SHORTEST_PLAIN_HASH: usize = 12;
/// No shorter word is taken for a hash or a generated name.
const SHORTEST_RANDOM_ID: usize = 5;
/// A number this long is a serial number when it is joined to a name.
const SERIAL_DIGITS: usize = 4;
/// The ports that a system hands out at random have this many digits.
const RANDOM_PORT_DIGITS: usize = 5;
/// A number with more decimals than this was measured or computed.
const MOST_WRITTEN_DECIMALS: usize = 4;
/// A word is a generated name if it has such a length, and changes between letters and digits at least so often.
const GENERATED_NAMES: [(usize, usize); 2] = [(8, 4), (16, 3)];
const TEMPORARY_ROOTS: [&str; 6] = ["/tmp/", "/temp/", "/_temp/", "/T/", "\\Temp\\", "\\\\Temp\\\\"];
/// Checkouts live under these folders, at a path that differs between machines.
const MACHINE_ROOTS: [&str; 8] =
    ["/home/", "/Users/", "/builds/", "/github/", "/workspace/", "/var/lib/", "/opt/", "/__w/"];
#[rustfmt::skip]
const CALENDAR_NAMES: [&str; 19] = [
    "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct",
    "Nov", "Dec",
];

/// A placeholder, and the length of what it replaces.
type Placeholder = Option<(&'static str, usize)>;

/// Rewrites a line with single spaces, and with placeholders such as `<port>`.
pub(super) fn normalise(line: &str) -> String {
    let mut out = String::with_capacity(line.len());
    let mut rest = line.trim();
    while let Some(c) = rest.chars().next() {
        let used = if let Some((placeholder, length)) = machine_path(&out, rest).or_else(|| environment(rest)) {
            out.push_str(placeholder);
            length
        } else if c.is_ascii_alphanumeric() {
            push_word(&mut out, rest)
        } else {
            if !c.is_whitespace() {
                out.push(c);
            } else if !out.ends_with(' ') {
                out.push(' ');
            }
            c.len_utf8()
        };
        rest = &rest[used..];
    }
    out
}

/// Python prints all of `os.environ`, which is never the same on two machines. The line may be cut off within it.
fn environment(text: &str) -> Placeholder {
    const END: &str = "})";
    let length = || text.rfind(END).map_or(text.len(), |end| end + END.len());
    text.starts_with("environ({").then(|| ("environ(<variables>)", length()))
}

/// Writes the word that starts `text`, or its placeholder, and returns the length read.
fn push_word(out: &mut String, text: &str) -> usize {
    let word = &text[..leading(text, u8::is_ascii_alphanumeric)];
    let letters = leading(word, u8::is_ascii_alphabetic);
    let found = match letters {
        0 => uuid(text)
            .or_else(|| shortened_hash(text))
            .or_else(|| moment(text))
            .or_else(|| ip(text))
            .or_else(|| measure(text))
            .or_else(|| number(out, word)),
        _ => uuid(text)
            .or_else(|| shortened_hash(text))
            .or_else(|| written_date(word, text))
            .or_else(|| python_time(text)),
    };
    if let Some((placeholder, length)) = found.or_else(|| random_id(out, word)) {
        out.push_str(placeholder);
        return length;
    }
    // Words such as `bucket48213` and `gw3` keep their name, and lose their number.
    let (name, serial) = word.split_at(letters);
    let is_numbered = !name.is_empty() && !serial.is_empty() && digits(serial) == serial.len();
    if is_numbered && (serial.len() >= SERIAL_DIGITS || is_id_label(name)) {
        out.extend([name, "<n>"]);
    } else {
        out.push_str(word);
    }
    word.len()
}

/// Counts the bytes at the start of `text` that belong.
fn leading(text: &str, belongs: impl Fn(&u8) -> bool) -> usize {
    text.bytes().take_while(belongs).count()
}

fn digits(text: &str) -> usize {
    leading(text, u8::is_ascii_digit)
}

/// What follows `shape` at the start of `text`. In a shape, `9` is a digit and `f` a hex digit.
fn after_shape<'a>(text: &'a str, shape: &str) -> Option<&'a str> {
    let fits = |(byte, wanted): (u8, u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'f' => byte.is_ascii_hexdigit(),
        _ => byte == wanted,
    };
    text.get(shape.len()..).filter(|_| text.bytes().zip(shape.bytes()).all(fits))
}

/// What follows a `separator` and at least one digit.
fn after_digits(text: &str, separator: char) -> Option<&str> {
    let number = text.strip_prefix(separator)?;
    Some(&number[digits(number)..]).filter(|rest| rest.len() < number.len())
}

fn uuid(text: &str) -> Placeholder {
    after_shape(text, "ffffffff-ffff-ffff-ffff-ffffffffffff").map(|rest| ("<uuid>", text.len() - rest.len()))
}

/// A hash whose middle pytest has left out: `d5f...984fe49f`.
fn shortened_hash(text: &str) -> Placeholder {
    let head = leading(text, u8::is_ascii_hexdigit);
    let after_gap = text[head..].strip_prefix("...")?;
    let tail = leading(after_gap, u8::is_ascii_hexdigit);
    let rest = &after_gap[tail..];
    let length = text.len() - rest.len();
    let is_whole = tail > 0 && !rest.starts_with(char::is_alphanumeric);
    let has_digit = text[..length].contains(|c: char| c.is_ascii_digit());
    (is_whole && has_digit && head + tail >= SHORTEST_HASH).then_some(("<id>", length))
}

fn after_clock(text: &str) -> Option<&str> {
    let rest = after_shape(text, "99:99:99").or_else(|| after_shape(text, "9:99:99"))?;
    let rest = after_digits(rest, '.').or_else(|| after_digits(rest, ',')).unwrap_or(rest);
    Some(["Z", "+99:99", "-99:99"].iter().find_map(|zone| after_shape(rest, zone)).unwrap_or(rest))
}

fn python_time(text: &str) -> Placeholder {
    let fields = after_shape(text, "datetime.datetime(9999, ")?;
    let length = leading(fields, |byte| byte.is_ascii_digit() || b", ".contains(byte));
    Some(("datetime(<time>", text.len() - fields.len() + length))
}

fn moment(text: &str) -> Placeholder {
    let date = after_shape(text, "9999-99-99").or_else(|| after_shape(text, "9999/99/99"));
    let rest = match date {
        Some(rest) => rest.strip_prefix(['T', ' ']).and_then(after_clock).unwrap_or(rest),
        None => after_clock(text)?,
    };
    Some(("<time>", text.len() - rest.len()))
}

/// A date such as `Mon Jan 02 15:04:05` or `Mon, 02 Jan 2006 15:04:05`, which starts with `word`.
fn written_date(word: &str, text: &str) -> Placeholder {
    /// The clock comes after the weekday, the day, the month and the year at the latest.
    const MOST_PARTS: usize = 4;
    if word.len() != "Mon".len() || !CALENDAR_NAMES.contains(&word) {
        return None;
    }
    let mut rest = text;
    for _ in 0..MOST_PARTS {
        let part = &rest[..leading(rest, u8::is_ascii_alphanumeric)];
        let is_date_part = CALENDAR_NAMES.contains(&part) || digits(part) == part.len();
        if !is_date_part {
            return None;
        }
        rest = rest[part.len()..].trim_start_matches([' ', ',']);
        if let Some(rest) = after_clock(rest) {
            return Some(("<time>", text.len() - rest.len()));
        }
    }
    None
}

fn ip(text: &str) -> Placeholder {
    let first = Some(digits(text)).filter(|&length| length <= "255".len())?;
    let after_part = |rest| after_digits(rest, '.');
    let rest = after_part(&text[first..]).and_then(after_part).and_then(after_part)?;
    Some(("<ip>", text.len() - rest.len()))
}

/// An elapsed time, a size, or a number with more decimals than anyone writes by hand.
fn measure(text: &str) -> Placeholder {
    let after_whole = &text[digits(text)..];
    let after_whole = after_shape(after_whole, ",999").unwrap_or(after_whole);
    let after_number = after_digits(after_whole, '.').unwrap_or(after_whole);
    let spaced = after_number.strip_prefix('\'').unwrap_or(after_number).trim_start_matches(' ');
    let (unit, rest) = spaced.split_at(spaced.find(|c: char| !c.is_alphabetic()).unwrap_or(spaced.len()));
    let is_among = |units: &[&str]| units.iter().any(|known| known.eq_ignore_ascii_case(unit));
    if is_among(&TIME_UNITS) && (digits(rest) == 0 || matches!(unit, "h" | "m")) {
        // Go writes `1m30.5s`.
        let more =
            if digits(rest) > 0 { leading(rest, |byte| matches!(byte, b'0'..=b'9' | b'.' | b'm' | b's')) } else { 0 };
        let rest = &rest[more..];
        (!rest.starts_with(|c: char| c.is_ascii_alphanumeric())).then_some(("<duration>", text.len() - rest.len()))
    } else if is_among(&SIZE_UNITS) {
        Some(("<size>", text.len() - after_number.len()))
    } else {
        let decimals = (after_whole.len() - after_number.len()).saturating_sub(".".len());
        let is_epoch_time = decimals > 0 && digits(text) >= EPOCH_DIGITS;
        let rest = after_shape(after_number, "e-99").unwrap_or(after_number);
        (decimals > MOST_WRITTEN_DECIMALS || is_epoch_time).then_some(("<n>", text.len() - rest.len()))
    }
}

fn is_id_label(word: &str) -> bool {
    ID_LABELS.iter().any(|label| label.eq_ignore_ascii_case(word)) || word.ends_with("Id") || word.ends_with("ID")
}

/// A whole number that its length, or what comes `before` it, shows to be arbitrary.
fn number(before: &str, word: &str) -> Placeholder {
    const EXTENSION_BYTES: usize = 8;
    if digits(word) < word.len() {
        return None;
    }
    let joined_by = |marks: &[char]| {
        before.strip_suffix(marks).filter(|name| name.ends_with(|c: char| c.is_alphanumeric() || c == '>' || c == ']'))
    };
    let label = before.trim_end_matches([' ', '=', ':', '#', '-', '_', '(', '\'', '"']);
    let label = &label[label.len() - label.bytes().rev().take_while(u8::is_ascii_alphabetic).count()..];
    // Only the end of the text is searched for an extension, which keeps the time linear.
    let ends_in_source_file = |text: &str| {
        let near_end = text.ceil_char_boundary(text.len().saturating_sub(EXTENSION_BYTES));
        is_source_file(&text[near_end..])
    };
    let is_line = joined_by(&[':']).is_some_and(|file| file.ends_with("<line>") || ends_in_source_file(file));
    // Services listen on low ports, which tell them apart. Python writes an address as `('::1', 49152)`.
    let follows_host = joined_by(&[':']).is_some() || before.ends_with(" :") || before.ends_with("', ");
    let continues_id = ["<id>-", "<uuid>-", "<n>-", "<n>/", "<ip>/"].iter().any(|id| before.ends_with(id));
    let placeholder = match word.len() {
        _ if is_line => "<line>",
        RANDOM_PORT_DIGITS if follows_host || label.eq_ignore_ascii_case("port") => "<port>",
        _ if is_id_label(label) && !label.eq_ignore_ascii_case("port") => "<n>",
        SERIAL_DIGITS.. if joined_by(&['-', '_']).is_some() || before.ends_with('#') => "<n>",
        _ if continues_id => "<n>",
        EPOCH_DIGITS.. => "<n>",
        _ => return None,
    };
    Some((placeholder, word.len()))
}

/// An address, a hash or a generated name.
fn random_id(before: &str, word: &str) -> Placeholder {
    let is_hex = |text: &str| leading(text, u8::is_ascii_hexdigit) == text.len();
    // A short hexadecimal number is a code or a mask, and so is a status of Windows such as 0x80070005.
    if let Some(hex) = word.strip_prefix("0x").filter(|hex| hex.len() >= SHORTEST_RANDOM_ID && is_hex(hex)) {
        let is_windows_status = hex.len() == "80070005".len() && (hex.starts_with("800") || hex.starts_with("C000"));
        return (!is_windows_status).then_some(("<addr>", word.len()));
    }
    if word.len() < SHORTEST_RANDOM_ID {
        return None;
    }
    let switches = word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).count() - 1;
    let is_hash_long = word.len() >= if switches > 0 { SHORTEST_HASH } else { SHORTEST_PLAIN_HASH };
    // Java prints an object as its class and a hash, as in `Cart@1b6d35`.
    let is_hash = is_hex(word) && (is_hash_long || before.ends_with('@'));
    let is_generated = GENERATED_NAMES.iter().any(|&(length, fewest)| word.len() >= length && switches >= fewest);
    (is_hash || is_generated).then_some(("<id>", word.len()))
}

/// The part of a path that belongs to the machine or the run: all but a telling file name.
fn machine_path(before: &str, text: &str) -> Placeholder {
    let has_drive = matches!(text.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\', ..]);
    let is_inside = || before.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '>' | '.' | '-' | '_' | '\\'));
    let is_absolute = has_drive || text.starts_with('/') && !text.starts_with("//");
    if !is_absolute || is_inside() || before.ends_with(":/") {
        return None;
    }
    let ends = |c: char| c.is_whitespace() || "'\"`,;:()[]<>".contains(c);
    // The colon after a drive's letter does not end the path.
    let end = text.char_indices().skip("C:".len()).find(|&(_, c)| ends(c)).map_or(text.len(), |(at, _)| at);
    let path = text[..end].trim_end_matches('.');
    let (folder, name) = path.rsplit_once(['/', '\\'])?;
    if let Some((_, inside)) = TEMPORARY_ROOTS.iter().find_map(|root| path.split_once(root)) {
        let is_plain = |byte: &u8| byte.is_ascii_lowercase() || matches!(byte, b'.' | b'_' | b'-');
        let is_telling = inside.len() > name.len()
            && name.contains('.')
            && leading(name, is_plain) == name.len()
            && !name.starts_with("tmp");
        return Some(("<tmp>", if is_telling { folder.len() } else { path.len() }));
    }
    (has_drive || MACHINE_ROOTS.iter().any(|root| folder.starts_with(root))).then_some(("<dir>", folder.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_between_runs_is_replaced() {
        let cases = [
            ("dial 10.0.0.7:49152, [::1]:50000 or port 40001", "dial <ip>:<port>, [::1]:<port> or port <port>"),
            ("bind ('127.0.0.1', 49152)", "bind ('<ip>', <port>)"),
            ("after 3000 ms, 1m30.5s, 2.5 seconds or 12µs", "after <duration>, <duration>, <duration> or <duration>"),
            ("<Cart at 0x7fea208c7820> Cart@1b6d35", "<Cart at <addr>> Cart@<id>"),
            ("13de87ee-83ad-45df-97c4-bee39bf390b1 group-8E549E931988", "<uuid> group-<id>"),
            ("at 2024-05-01T10:00:00.123+02:00 or Wed May 01 10:00:00 UTC", "at <time> or <time> UTC"),
            ("goroutine 7, pool-2-thread-13, gw3, userId=8", "goroutine <n>, pool-<n>-thread-<n>, gw<n>, userId=<n>"),
            ("bucket48213 job-27204 since 1628580074", "bucket<n> job-<n> since <n>"),
            ("see /tmp/job-i5sspxav/out.log or /tmp/tmpab_c.json.", "see <tmp>/out.log or <tmp>."),
            (r"in C:\Users\ci\AppData\Local\Temp\x1\a.db", r"in <tmp>\a.db"),
            ("/home/runner/work/cart.js:12:5   took 0.512312", "<dir>/cart.js:<line>:<line> took <n>"),
            ("datetime.datetime(2027, 1, 4, 12, 38, 1, 396498) > 3", "datetime(<time>) > 3"),
            ("pid=2788 parent=640 since 1700000000.25", "pid=<n> parent=<n> since <n>"),
            ("'job-d5f...984fe49f-215' in Pool-1234-990", "'job-<id>-<n>' in Pool-<n>-<n>"),
            ("off by 1.234567e-05", "off by <n>"),
            ("wrote 20109 bytes for req_8fK2mQ9xLp3Z", "wrote <size> bytes for req_<id>"),
        ];
        for (text, expected) in cases {
            assert_eq!(normalise(text), expected);
        }
    }

    #[test]
    fn what_tells_failures_apart_stays() {
        for text in [
            "expected 200 but got 503 from db:5432",
            "assert 19.99 == 100000",
            "GET /api/v2/orders on https://shop.test/tmp/a",
            "sha256 of Base64Encoder in utf8 gave 0x1f and 0x80070005",
            "'a...b' is not in 1...10",
            "[Errno 111] 3 messages in May",
        ] {
            assert_eq!(normalise(text), text);
        }
    }
}
