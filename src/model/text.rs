//! Text that is safe to show, and the small pieces of wording that every front end shares.

use std::borrow::Cow;
use std::cmp::Ordering;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Stands for a Go package that failed with no failing test, as it does in gotestsum's JUnit.
pub const GO_PACKAGE: &str = "TestMain";
/// A commit's id is abbreviated to this many digits, as git does.
const SHORT_HASH_DIGITS: usize = 7;
const TAB: &str = "    ";
/// Stack frames are recognised by these, so a change to the list changes failures' messages and signatures.
#[rustfmt::skip]
const SOURCE_EXTENSIONS: [&str; 27] = [
    "py", "js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "vue", "go", "rs", "rb", "php", "java", "kt", "scala", "groovy",
    "cs", "c", "cc", "cpp", "cxx", "h", "hpp", "swift", "exs", "dart",
];

/// Whether a character could move the cursor or reorder the text around it.
fn is_hazard(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether text is all printable ASCII, as nearly all text is. The loop has no early exit, so that it is vectorised.
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte))
}

/// Drops escape sequences and control characters, except line feeds and tabs.
pub fn strip_controls(text: &str) -> Cow<'_, str> {
    let unwanted = |c: char| is_hazard(c) && c != '\n' && c != '\t';
    if is_plain(text) || !text.contains(unwanted) {
        return Cow::Borrowed(text);
    }
    // Line by line, so that an unterminated sequence cannot swallow the rest of a trace.
    let pieces = text.split_inclusive('\n').flat_map(anstream::adapter::strip_str);
    Cow::Owned(pieces.flat_map(str::chars).filter(|&c| !unwanted(c)).collect())
}

/// Text for a terminal: no controls but line feeds, and tabs expanded.
pub fn printable(text: &str) -> String {
    strip_controls(text).replace('\t', TAB)
}

/// Text for one cell or line of a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if is_plain(text) { Cow::Borrowed(text) } else { Cow::Owned(strip_controls(text).replace(['\n', '\t'], " ")) }
}

/// How many columns of a terminal a line takes.
pub fn display_width(line: &str) -> usize {
    if is_plain(line) { line.len() } else { line.width() }
}

/// The longest run of `graphemes` that fits in `width` columns, in bytes.
fn fitting<'a>(graphemes: impl Iterator<Item = &'a str>, width: usize) -> usize {
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used <= width
    };
    graphemes.take_while(fits).map(str::len).sum()
}

/// Cuts the end off a line that is wider than `width`.
pub fn truncate<'a>(line: &'a str, width: usize, ellipsis: &str) -> Cow<'a, str> {
    if display_width(line) <= width {
        return Cow::Borrowed(line);
    }
    let Some(room) = width.checked_sub(ellipsis.width()) else { return Cow::Borrowed("") };
    Cow::Owned(format!("{}{ellipsis}", &line[..fitting(line.graphemes(true), room)]))
}

/// Splits an id into the part before its parameters and the parameters. Brackets in a script's path, as in
/// `app/[id]/page.test.js`, do not begin parameters.
pub fn split_parameters(id: &str) -> (&str, &str) {
    let script = id.split_once("::").map(|(scope, _)| scope).filter(|scope| is_script(scope));
    let search_from = script.map_or(0, str::len);
    let bracket = id[search_from..].find(['[', '(']);
    id.split_at(bracket.map_or(id.len(), |offset| search_from + offset))
}

/// A test's own name: what follows its file, package and class.
pub fn own_name(id: &str) -> &str {
    // Parameters may hold separators of their own.
    let (stem, _) = split_parameters(id);
    let start = match stem.rfind("::") {
        Some(separator) => separator + "::".len(),
        None if stem.contains(' ') => 0,
        None => stem.rfind(['.', '#']).map_or(0, |at| at + 1),
    };
    &id[start..]
}

/// Shortens a test id from the left, so that the test's own name survives.
pub fn shorten_id<'a>(id: &'a str, width: usize, ellipsis: &str) -> Cow<'a, str> {
    if display_width(id) <= width {
        return Cow::Borrowed(id);
    }
    let name = own_name(id);
    match width.checked_sub(ellipsis.width()) {
        Some(room) if name.width() <= room => {
            let tail = &id[id.len() - fitting(id.graphemes(true).rev(), room)..];
            // Part of a word says nothing, so the cut moves on to a separator.
            let scope = &tail[..tail.len().saturating_sub(name.len())];
            let separator =
                if id.contains("::") { scope.find('/').or(scope.find("::")) } else { scope.find('.').map(|at| at + 1) };
            let cut = separator.unwrap_or(scope.len());
            Cow::Owned(format!("{ellipsis}{}", &tail[cut..]))
        }
        _ => truncate(name, width, ellipsis),
    }
}

/// Joins words, quoting them so that both a POSIX shell and `xargs` read the same words back.
pub fn shell_words(words: &[impl AsRef<str>]) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "-_./:=@%+,".contains(c);
    let quoted = |word: &str| {
        let needs_quotes = word.is_empty() || !word.chars().all(is_safe);
        if needs_quotes { format!("'{}'", word.replace('\'', r"'\''")) } else { word.to_owned() }
    };
    words.iter().map(|word| quoted(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Writes a number with its noun, as in `1 run` or `12,000 runs`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(n), if n == 1 { "" } else { "s" })
}

/// Writes a number with commas between thousands, as in `12,000`.
pub fn grouped(n: usize) -> String {
    match n {
        0..1000 => n.to_string(),
        _ => format!("{},{:03}", grouped(n / 1000), n % 1000),
    }
}

/// Writes a fraction as in `14%`, with a decimal where rounding would hide a rare flake.
pub fn percent(fraction: f64) -> String {
    const SMALLEST_SHOWN: f64 = 0.0005;
    let rounds_to_zero = fraction > 0.0 && fraction < SMALLEST_SHOWN;
    if rounds_to_zero { "<0.1%".to_owned() } else { format!("{}%", percent_number(fraction)) }
}

/// Writes a fraction as a percentage without its sign. A share that rounds to under 1% gets a decimal.
pub(super) fn percent_number(fraction: f64) -> String {
    match fraction * 100.0 {
        percent if (0.05..0.95).contains(&percent) => format!("{percent:.1}"),
        percent => format!("{percent:.0}"),
    }
}

/// Writes a number of hours as in `2.1 h` or `38 min`.
///
/// The form changes just where rounding would give `0 min`, `60 min` or `100.0 h`.
pub fn hours(hours: f64) -> String {
    match hours * 60.0 {
        minutes if minutes <= 0.0 => "0 min".to_owned(),
        minutes if minutes < 0.5 => "<1 min".to_owned(),
        minutes if minutes < 59.5 => format!("{minutes:.0} min"),
        _ if hours < 99.95 => format!("{hours:.1} h"),
        _ => format!("{hours:.0} h"),
    }
}

/// Writes a duration as in `120 ms`, `4.2 s` or `3.5 min`.
pub fn millis(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..120_000 => format!("{:.1} s", ms as f64 / 1e3),
        _ => format!("{:.1} min", ms as f64 / 6e4),
    }
}

/// The usual abbreviation of a commit id.
pub fn short_commit(commit: &str) -> &str {
    const LONGEST_KEPT_WHOLE: usize = 12;
    if commit.len() > LONGEST_KEPT_WHOLE && is_hash(commit) { &commit[..SHORT_HASH_DIGITS] } else { commit }
}

/// Whether two ids name one commit. Only a hash can be abbreviated: `c1` is no short form of `c10`.
pub fn is_same_commit(a: &str, b: &str) -> bool {
    a == b || is_hash(a) && is_hash(b) && (a.starts_with(b) || b.starts_with(a))
}

/// Orders names as people count: `run-2` before `run-10`.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    // A piece is a whole number or one other byte. Without leading zeros, a shorter number is a smaller one.
    fn pieces(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let numbers = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        numbers.map(|piece| {
            let leading_zeros = piece.iter().take_while(|&&b| b == b'0').count();
            let digits = &piece[leading_zeros..];
            (if piece[0].is_ascii_digit() { digits.len() } else { usize::MAX }, digits)
        })
    }
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
}

pub fn is_source_file(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension))
}

/// Whether a path or scope is a JavaScript or TypeScript file.
pub fn is_script(name: &str) -> bool {
    [".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"].iter().any(|end| name.ends_with(end))
}

/// Whether a word could be a hash, such as a commit's, in full or abbreviated.
pub fn is_hash(word: &str) -> bool {
    word.len() >= SHORT_HASH_DIGITS && word.bytes().all(|b| b.is_ascii_hexdigit())
}

/// Splits a test's name from the ` #2` that tells it from another test of the same name.
pub fn split_ordinal(name: &str) -> (&str, &str) {
    let is_ordinal = |start: &usize| name[start + " #".len()..].parse::<u32>().is_ok();
    name.split_at(name.rfind(" #").filter(is_ordinal).unwrap_or(name.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_never_reach_the_terminal() {
        let hostile = "\x1b[31mred\x1b[0m\t\u{9b}\u{202e}ok\r\n\x1b]0;never closed\nnext";
        assert_eq!(printable(hostile), "red    ok\nnext");
        assert_eq!(one_line("a\nb\tc\x07"), "a b c");
    }

    #[test]
    fn truncation_counts_columns_and_keeps_graphemes_whole() {
        assert_eq!(truncate("日本語です", 6, "…"), "日本…");
        assert_eq!(truncate("e\u{301}e\u{301}e\u{301}", 2, "…"), "e\u{301}…");
        assert_eq!(truncate("abc", 0, "…"), "");
    }

    #[test]
    fn a_shortened_id_keeps_the_tests_own_name() {
        assert_eq!(shorten_id("tests/test_a.py::test_x[a::b]", 18, "…"), "…::test_x[a::b]");
        assert_eq!(shorten_id("app/[id]/page.test.js::loads (a::b)", 16, "…"), "…::loads (a::b)");
        assert_eq!(shorten_id("org.shop.TestLedgerTotals", 10, "…"), "TestLedge…");
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["run-10", "run-9", "run-010b", "build"];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, ["build", "run-9", "run-10", "run-010b"]);
    }
}
