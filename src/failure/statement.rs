//! What a failure's message says, and whether that is enough to tell it from others.

use super::headline::{headline, simple_name, split_type};
use super::noise::normalise;
use super::phrases::{compares, is_stock, is_unfinished, is_vague, is_wrapper};
use super::telling::telling_lines;

/// Each entry has the words that introduce an expected value, and those that may introduce the actual one after it.
const VALUE_MARKS: [(&str, &[&str]); 3] = [
    ("expected:<", &["> but was:<"]),
    ("expected: <", &["> but was: <"]),
    ("Expected: ", &["\nReceived: ", "\nActual: ", "\nResult: ", "\nbut: "]),
];
/// Two compared values longer than this together are a test's data rather than a symptom.
const LONG_VALUES: usize = 40;
/// The text is cut to fewer bytes than the head of a shortened message has, so that the place of that cut does not
/// count.
const LONGEST_TEXT: usize = 512;

/// What one failure says, apart from where it happened.
pub(super) struct Statement<'a> {
    /// The innermost exception's type, without its package.
    pub kind: &'a str,
    /// The telling lines, with placeholders for what varies.
    pub text: String,
    lines: Vec<&'a str>,
    is_comparison: bool,
    /// Whether unrelated failures could well say the same.
    pub is_generic: bool,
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
        let telling = telling_lines(&lines);
        let mut text = telling.join(" ");
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));

        let is_comparison = telling.iter().any(|line| compares(untyped(line)) && !is_wrapper(line));
        let point = telling.iter().find(|line| !is_wrapper(line) && !is_unfinished(line));
        let says_little = point.map_or(is_stock(&text) || is_wrapper(&text), |line| is_stock(untyped(line)));
        let is_generic = is_comparison || says_little || is_vague(&text);
        Statement { kind: simple_name(kind), text, lines, is_comparison, is_generic }
    }

    /// Some runners make the first line the message, and leave the rest in the trace.
    pub fn completed_by(self, kind: &'a str, trace: &'a str) -> Self {
        let wants_more = self.is_comparison || is_wrapper(&self.text) || is_unfinished(&self.text);
        let fuller = (wants_more && self.lines.len() == 1).then(|| Statement::new(kind, trace));
        fuller.filter(|fuller| fuller.lines.first() == self.lines.first()).unwrap_or(self)
    }

    /// Whether it only names or counts the members of a group of exceptions.
    pub fn is_group(&self) -> bool {
        let marks = ["ExceptionGroup", "Exception Group", "AggregateError"];
        // Python draws a bar to the left of a group's traceback.
        self.text.starts_with("| File ")
            || marks.iter().any(|mark| self.kind.contains(mark) || self.text.contains(mark))
    }

    pub fn is_assertion(&self) -> bool {
        let words = ["Assert", "Comparison", "Expectation", "Invoked", "Invocations"];
        self.is_comparison || words.iter().any(|word| self.kind.contains(word))
    }

    pub fn is_timeout(&self) -> bool {
        self.kind.contains("TimedOut")
            || ["timed out", "Timeout >", "timeout after"].iter().any(|words| self.text.contains(words))
    }

    /// Sums up a comparison of long values by the words before them, and by whether the actual value has more parts or
    /// fewer. Returns `None` for any other statement.
    pub fn summary_of_long_values(&self) -> Option<String> {
        // What follows the values in a list of failures is the next failure.
        let is_list = self.lines.first().is_some_and(|line| is_wrapper(line));
        let text = (self.is_comparison && !is_list).then(|| self.lines.join("\n"))?;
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
        let size = parts(&actual).cmp(&parts(&expected));
        let are_long = expected.len() + actual.len() > LONG_VALUES;
        are_long.then(|| format!("{} <long values, {size:?}>", normalise(preface)))
    }
}

/// Takes off pytest's word on the phase, because a fixture that fails has one cause in set-up and in teardown.
fn without_phase(message: &str) -> &str {
    let quoted =
        ["failed on setup with \"", "failed on teardown with \""].iter().find_map(|phase| message.strip_prefix(phase));
    quoted.map_or(message, |quoted| quoted.strip_suffix('"').unwrap_or(quoted))
}

/// A line without the exception's type that starts it.
fn untyped(line: &str) -> &str {
    split_type(line).map_or(line, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stock_phrases_and_comparisons_are_generic() {
        let is_generic = |message| Statement::new("", message).is_generic;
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
