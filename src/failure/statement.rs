//! What a failure's message says, and whether that is enough to tell it from others.

use std::cmp::Ordering;

use super::headline::{headline, simple_name, split_type};
use super::noise::normalise;

/// Words that runtimes and test tools use for any failure of a sort, wherever it happens.
#[rustfmt::skip]
const STOCK_WORDS: &[&str] = &[
    "address", "after", "and", "assert", "asserting", "assertion", "been", "bounds", "but", "called", "cannot", "condition",
    "context", "data", "deadline", "dereference", "did", "different", "divide", "division", "empty", "equal", "error",
    "exceeded", "exception", "expected", "explicit", "fail", "failed", "failure", "false", "for", "has", "have", "index",
    "instance", "invalid", "len", "length", "list", "memory", "met", "never", "nil", "none", "not", "null", "object",
    "option", "out", "panic", "pointer", "race", "raise", "range", "reference", "runtime", "satisfied", "set", "should",
    "size", "test", "the", "throw", "thrown", "timed", "timeout", "true", "undefined", "unwrap", "value", "values",
    "waiting", "warning", "was", "with", "within", "zero",
];
/// How test tools start a comparison.
#[rustfmt::skip]
const COMPARISON_STARTS: [&str; 12] = [
    "assert ", "assertion `", "assertion failed", "assert.", "expect(", "expected:", "expecting", "failed asserting",
    "not equal", "value of:", "expected equality", "expected values",
];
/// Words that, both present, make a comparison.
#[rustfmt::skip]
const COMPARISON_PAIRS: [(&str, &str); 6] = [
    ("expected", " but "), ("expected", "got"), ("expected", "actual"), ("expected ", " to "), ("want", "got"),
    ("want ", " = "),
];
/// How an expected and an actual value are introduced.
const VALUE_MARKS: [(&str, &[&str]); 3] = [
    ("expected:<", &["> but was:<"]),
    ("expected: <", &["> but was: <"]),
    ("Expected: ", &["\nReceived: ", "\nActual: ", "\nResult: ", "\nbut: "]),
];
/// Two compared values longer than this together are a test's data rather than a symptom.
const LONG_VALUES: usize = 40;
/// The lines that hold the values, where a comparison's first line does not.
const COMPARISON_LINES: usize = 5;
/// Shorter than the head of a bounded message, so that the place of the cut does not count.
const LONGEST_TEXT: usize = 512;

pub(super) struct Statement<'a> {
    /// The innermost exception's type, without its package.
    pub kind: &'a str,
    /// The telling lines, with placeholders for what varies.
    pub text: String,
    lines: Vec<&'a str>,
    is_comparison: bool,
}

impl<'a> Statement<'a> {
    pub fn new(kind: &'a str, message: &'a str) -> Self {
        let mut kind = kind;
        let mut lines = headline(without_phase(message));
        // Wrappers repeat what they wrap: `ExecutionException: java.io.IOException: disk full`.
        while let Some(first) = lines.first_mut()
            && let Some((inner, rest)) = split_type(first)
        {
            kind = if inner == "Error" && !kind.is_empty() { kind } else { inner };
            *first = rest;
            if rest.is_empty() {
                lines.remove(0);
            }
        }
        lines.dedup();
        let first = lines.first().copied().unwrap_or_default().to_ascii_lowercase();
        let is_comparison = compares(&first);
        let telling = match first.as_str() {
            // pytest explains an `assert` with the values of everything in it.
            line if line.starts_with("assert ") || line.contains("thread") || line.contains("dump") => 1,
            _ if is_comparison => COMPARISON_LINES,
            line if line.ends_with([':', '(']) => 2,
            _ => 1,
        };
        let mut text = lines.iter().take(telling).map(|line| normalise(line)).collect::<Vec<_>>().join(" ");
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        Statement { kind: simple_name(kind), text, lines, is_comparison }
    }

    /// Some runners make a comparison's first line the message, and leave its values in the trace.
    pub fn completed_by(self, kind: &'a str, trace: &'a str) -> Self {
        let fuller = (self.is_comparison && self.lines.len() == 1).then(|| Statement::new(kind, trace));
        fuller.filter(|fuller| fuller.lines.first() == self.lines.first()).unwrap_or(self)
    }

    pub fn is_assertion(&self) -> bool {
        self.is_comparison
            || ["Assert", "Comparison", "Expectation", "Invoked", "Invocations"]
                .iter()
                .any(|word| self.kind.contains(word))
    }

    pub fn is_timeout(&self) -> bool {
        self.kind.contains("TimedOut") || ["timed out", "Timeout >"].iter().any(|words| self.text.contains(words))
    }

    /// Whether unrelated failures could well say the same.
    pub fn is_generic(&self) -> bool {
        // Placeholders start with `<`.
        let words = self.text.split(|c: char| !c.is_alphabetic() && c != '<');
        let mut words = words.filter(|word| word.len() > 2 && !word.starts_with('<'));
        // JavaScript's null dereference names only the property.
        self.is_comparison
            || self.text.starts_with("Cannot read propert")
            || words.all(|word| STOCK_WORDS.iter().any(|stock| stock.eq_ignore_ascii_case(word)))
    }

    /// For a comparison of long values: the words before them, and whether the actual one has more parts or fewer.
    pub fn long_comparison(&self) -> Option<(String, Ordering)> {
        let text = self.is_comparison.then(|| self.lines.join("\n"))?;
        let (preface, expected, actual) = VALUE_MARKS.iter().find_map(|(opening, middles)| {
            let (preface, values) = text.split_once(opening)?;
            let (expected, actual) = middles.iter().find_map(|middle| values.split_once(middle))?;
            let actual = if opening.ends_with('<') {
                actual.strip_suffix('>').unwrap_or(actual)
            } else {
                actual.lines().next()?
            };
            Some((preface, normalise(expected), normalise(actual)))
        })?;
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
        let parts = |value: &str| value.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).count();
        (expected.len() + actual.len() > LONG_VALUES)
            .then(|| (normalise(preface), parts(&actual).cmp(&parts(&expected))))
    }
}

/// A fixture that fails has one cause, whichever phase pytest met it in.
fn without_phase(message: &str) -> &str {
    let quoted =
        ["failed on setup with \"", "failed on teardown with \""].iter().find_map(|phase| message.strip_prefix(phase));
    quoted.map_or(message, |quoted| quoted.strip_suffix('"').unwrap_or(quoted))
}

fn compares(lowercase: &str) -> bool {
    let has = |word: &str| {
        lowercase.contains(word) && lowercase.match_indices(word).any(|(at, _)| !lowercase[..at].ends_with("un"))
    };
    COMPARISON_STARTS.iter().any(|start| lowercase.starts_with(start))
        || ["expected:<", " != ", " !== "].into_iter().any(has)
        || COMPARISON_PAIRS.iter().any(|(one, other)| has(one) && has(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stock_phrases_and_comparisons_are_generic() {
        let is_generic = |message| Statement::new("", message).is_generic();
        for message in
            ["AssertionError", "Index: 1, Size: 1", "test timed out after 5s", "expected:<OPEN> but was:<CLOSED>"]
        {
            assert!(is_generic(message), "{message}");
        }
        for message in ["KeyError: 'customer'", "AssertionError: database not ready", "Unexpected reply to ping"] {
            assert!(!is_generic(message), "{message}");
        }
    }

    #[test]
    fn wrappers_are_peeled() {
        let statement =
            Statement::new("", "failed on setup with \"a.ExecutionException: java.io.IOException: disk full\"");
        assert_eq!((statement.kind, statement.text.as_str()), ("IOException", "disk full"));
    }
}
