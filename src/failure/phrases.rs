//! The phrases of runtimes and test tools, which are the same whatever went wrong.

/// Words that are used for any failure of a sort, wherever it happens.
#[rustfmt::skip]
const STOCK_WORDS: &[&str] = &[
    "address", "after", "and", "assert", "asserting", "assertion", "been", "bounds", "but", "called", "cannot", "condition",
    "context", "data", "deadline", "dereference", "did", "different", "divide", "division", "empty", "equal", "error",
    "exceeded", "exception", "expected", "explicit", "fail", "failed", "failure", "false", "for", "has", "have", "index",
    "instance", "invalid", "len", "length", "list", "memory", "message", "met", "never", "nil", "none", "not", "null",
    "object", "option", "out", "panic", "pointer", "race", "raise", "range", "reference", "runtime", "satisfied", "set",
    "should", "size", "test", "the", "throw", "thrown", "timed", "timeout", "true", "undefined", "unwrap", "value",
    "values", "waiting", "warning", "was", "with", "within", "zero",
];
/// Phrases that name a type or a property, but not what happened to it.
#[rustfmt::skip]
const VAGUE_PHRASES: [&str; 12] = [
    "did not raise", "did not warn", "did not throw", "did not panic", "not raised", "nothing was raised", "to be thrown",
    "missing expected ", "expected exception", "cannot read propert", "'nonetype' object", "sub-exception",
];
/// Phrases of a line that only announces the failures below it.
#[rustfmt::skip]
const WRAPPER_PHRASES: [&str; 16] = [
    "multiple failures", " failure)", " failures)", " failures:", " errors:", "assertions failed:", "asserts failed:",
    "error occurred:", "errors occurred:", "unexpected error:", "got an error:", "got unwanted ", "in err chain:",
    "regex pattern did not match", "(-want", "(-got",
];
/// How test tools start a comparison.
#[rustfmt::skip]
const COMPARISON_STARTS: [&str; 17] = [
    "assert ", "assertion `", "assertion failed", "assert.", "assert(", "expect(", "expected:", "expecting",
    "failed asserting", "not equal", "value of:", "expected equality", "expected values",
    "expected call not found", "expected await not found", "calls not found", "awaits not found",
];
/// Words that, both present, make a comparison.
#[rustfmt::skip]
const COMPARISON_PAIRS: [(&str, &str); 6] = [
    ("expected", " but "), ("expected", "got"), ("expected", "actual"), ("expected ", " to "), ("want", "got"),
    ("want ", " = "),
];

/// Whether a normalised line has only stock words.
pub(super) fn is_stock(line: &str) -> bool {
    // Placeholders start with `<`.
    let words = line.split(|c: char| !c.is_alphabetic() && c != '<');
    let mut words = words.filter(|word| word.len() > 2 && !word.starts_with('<'));
    words.all(|word| STOCK_WORDS.iter().any(|stock| stock.eq_ignore_ascii_case(word)))
}

pub(super) fn is_vague(line: &str) -> bool {
    has_any(line, &VAGUE_PHRASES)
}

/// Whether a line only announces the failures below it.
pub(super) fn is_wrapper(line: &str) -> bool {
    has_any(line, &WRAPPER_PHRASES)
}

/// Whether a line breaks off before its point.
pub(super) fn is_unfinished(line: &str) -> bool {
    line.ends_with([':', '(', '[', '{'])
}

/// Whether a line sets an expected value against an actual one.
pub(super) fn compares(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    // The `expected` in `unexpected` compares nothing.
    let has = |word: &str| line.contains(word) && line.match_indices(word).any(|(at, _)| !line[..at].ends_with("un"));
    // Gomega gives the word a line of its own.
    line == "expected"
        || COMPARISON_STARTS.iter().any(|start| line.starts_with(start))
        || ["expected:<", " != ", " !== "].into_iter().any(has)
        || COMPARISON_PAIRS.iter().any(|(one, other)| has(one) && has(other))
}

fn has_any(line: &str, phrases: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}
