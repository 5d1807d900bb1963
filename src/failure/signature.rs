//! The key that failures with one cause share.

use xxhash_rust::xxh3::xxh3_64;

use super::frames::{Frame, own_frames};
use super::headline::{simple_name, split_type};
use super::inner::{inner_failures, uncaught_error};
use super::phrases::is_vague;
use super::statement::Statement;
use crate::model::text::is_source_file;

pub(super) const TITLE_CHARS: usize = 160;
const PLACE_CHARS: usize = 60;
/// How many files on the way to an assertion count. A shared helper's callers tell its failures apart.
const CALLING_UNITS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Sixteen hex digits: the hash of the normalised failure.
    pub key: String,
    /// One readable line, with placeholders for what varies.
    pub title: String,
}

impl Signature {
    /// Raise this with any change that gives some failure another signature. Histories are then signed again.
    pub const RULES_VERSION: u32 = 2;

    /// Signs the parts of a failure, which are already clean.
    ///
    /// A new rule should leave other failures' keys as they are, because a pruned failure may have only its key left.
    pub fn of(kind: &str, message: &str, trace: &str) -> Signature {
        let printed = if trace.is_empty() { message } else { trace };
        let uncaught = uncaught_error(printed);
        let stack = uncaught.unwrap_or(printed);
        let mut inner_texts = inner_failures(stack);
        let stated = match uncaught {
            Some(error) if is_untyped_excerpt(message, printed) => Statement::new(kind, error),
            _ => {
                inner_texts.extend(uncaught.map(str::to_owned));
                Statement::new(kind, message).completed_by(kind, trace)
            }
        };

        // Failures that happen side by side come in any order and number.
        let mut inner: Vec<_> = inner_texts.iter().map(|text| (Statement::new("", text), text.as_str())).collect();
        inner.sort_by(|(a, _), (b, _)| (a.kind, &a.text).cmp(&(b.kind, &b.text)));
        inner.dedup_by(|(a, _), (b, _)| a.kind == b.kind && a.text == b.text);
        let vaguest = inner.iter().find(|(statement, _)| statement.is_generic).or(inner.first());
        let (deepest, deepest_stack) = vaguest.map_or((&stated, stack), |(statement, text)| (statement, text));
        let outer = inner.first().filter(|_| stated.is_group()).map_or(&stated, |(member, _)| member);

        let is_timeout = deepest.is_timeout();
        let frames = if deepest.is_generic { telling_frames(deepest_stack, stack, is_timeout) } else { Vec::new() };

        // A helper that compares each caller's own data fails with other words for every test.
        let long_comparison = (frames.len() > 1 && inner.len() <= 1).then(|| deepest.long_comparison()).flatten();
        let summary = long_comparison.map(|(preface, parts)| format!("{preface} <long values, {parts:?}>"));
        let mut form = vec![outer.kind, summary.as_ref().unwrap_or(&outer.text)];
        for (statement, _) in &inner {
            let repeats_outer = statement.kind.is_empty() && statement.text == outer.text;
            if !repeats_outer {
                form.extend([statement.kind, summary.as_ref().unwrap_or(&statement.text)]);
            }
        }
        let function = frames.first().map(|frame| unnumbered(frame.function)).unwrap_or_default();
        form.push(&function);
        let mut units: Vec<_> = frames.iter().map(|frame| frame.unit).collect();
        units.dedup();
        form.extend(units.iter().take(if deepest.is_assertion() { CALLING_UNITS } else { 1 }));
        // Two checks in one function can fail with the same words.
        let source = frames.first().map(|frame| frame.source).filter(|source| !source.is_empty() && !is_timeout);
        form.extend(source);
        // With no values and no function's name, only the line tells two callbacks of one file apart.
        let callback = frames.first().map(|frame| frame.callback).filter(|callback| !callback.is_empty());
        form.extend(callback.filter(|_| is_vague(&deepest.text)));

        let key = format!("{:016x}", xxh3_64(form.join("\n").as_bytes()));
        Signature { key, title: title(if outer.text.is_empty() { deepest } else { outer }, frames.first()) }
    }
}

/// Whether the message is only some of what the process printed, and names no exception.
fn is_untyped_excerpt(message: &str, printed: &str) -> bool {
    let first_line = message.lines().next().unwrap_or_default();
    printed.contains(first_line) && split_type(first_line).is_none()
}

/// The project's frames of the deepest failure, or else those of the whole.
fn telling_frames<'a>(deepest_stack: &'a str, stack: &'a str, is_timeout: bool) -> Vec<Frame<'a>> {
    let mut frames = own_frames(deepest_stack);
    if frames.is_empty() {
        frames = own_frames(stack);
    }
    if is_timeout {
        // The clock stops a test wherever it happens to be.
        frames.drain(..frames.len().saturating_sub(1));
    }
    frames
}

/// Compilers number closures in order of appearance: `lambda$add$0`, `Add.func1`, `<Add>b__3_0`.
fn unnumbered(function: &str) -> String {
    let is_closure = function.contains(['$', '<']) || function.contains(".func");
    function.chars().filter(|c| !(is_closure && c.is_ascii_digit())).collect()
}

fn title(statement: &Statement, frame: Option<&Frame>) -> String {
    let said = match (statement.kind, statement.text.as_str()) {
        ("", "") => "Failed".to_owned(),
        (only, "") | ("", only) => only.to_owned(),
        // A runner's phrase, such as "test failure with exit code 101", is no type.
        (kind, text) if kind.contains(' ') => text.to_owned(),
        (kind, text) => format!("{kind}: {text}"),
    };
    let place = frame.map(|&Frame { unit, function, .. }| match function {
        "" => format!(" in {unit}"),
        _ if is_source_file(unit) => format!(" in {function} ({unit})"),
        _ => format!(" in {}.{function}", simple_name(unit)),
    });
    let bare = if statement.text.is_empty() { " with no message or trace" } else { "" };
    let place = shorten(&place.unwrap_or_else(|| bare.to_owned()), PLACE_CHARS);
    shorten(&said, TITLE_CHARS - place.chars().count()) + &place
}

/// One line of at most `most` characters.
fn shorten(text: &str, most: usize) -> String {
    let (kept, ending) = if text.chars().nth(most).is_some() { (most - 3, "...") } else { (most, "") };
    text.chars().take(kept).map(|c| if c.is_whitespace() { ' ' } else { c }).chain(ending.chars()).collect()
}
