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
        let inner = distinct_statements(&inner_texts);

        // A group only counts its members, so its first member speaks for it.
        let outer = inner.first().filter(|_| stated.is_group()).map_or(&stated, |(member, _)| member);
        // The place comes from the failure that most needs one, which is an inner one that says little.
        let vaguest = inner.iter().find(|(statement, _)| statement.is_generic).or(inner.first());
        let (deepest, deepest_stack) = vaguest.map_or((&stated, stack), |(statement, text)| (statement, text));
        let frames = if deepest.is_generic { telling_frames(deepest, deepest_stack, stack) } else { Vec::new() };

        // A helper that compares each caller's own data fails with other words for every test.
        let may_be_in_helper = frames.len() > 1 && inner.len() <= 1;
        let summary = may_be_in_helper.then(|| deepest.summary_of_long_values()).flatten();
        let mut parts = vec![outer.kind, summary.as_ref().unwrap_or(&outer.text)];
        for (statement, _) in &inner {
            let repeats_outer = statement.kind.is_empty() && statement.text == outer.text;
            if !repeats_outer {
                parts.extend([statement.kind, summary.as_ref().unwrap_or(&statement.text)]);
            }
        }
        let place = place_of(deepest, &frames);
        parts.push(&place);

        let key = format!("{:016x}", xxh3_64(parts.join("\n").as_bytes()));
        let titled = if outer.text.is_empty() { deepest } else { outer };
        Signature { key, title: title(titled, frames.first()) }
    }
}

/// What each text says, beside that text. They are sorted and without repeats, because failures that happen side by
/// side come in any order and number.
fn distinct_statements(texts: &[String]) -> Vec<(Statement<'_>, &str)> {
    let mut statements: Vec<_> = texts.iter().map(|text| (Statement::new("", text), text.as_str())).collect();
    statements.sort_by(|(a, _), (b, _)| (a.kind, &a.text).cmp(&(b.kind, &b.text)));
    statements.dedup_by(|(a, _), (b, _)| a.kind == b.kind && a.text == b.text);
    statements
}

/// The lines of the key that say where the failure happened. With no frames there are none.
fn place_of(statement: &Statement, frames: &[Frame]) -> String {
    let Some(innermost) = frames.first() else { return String::new() };
    let function = unnumbered(innermost.function);
    let mut units: Vec<_> = frames.iter().map(|frame| frame.unit).collect();
    units.dedup();
    units.truncate(if statement.is_assertion() { CALLING_UNITS } else { 1 });

    let mut lines = vec![function.as_str()];
    lines.extend(units);
    // Two checks in one function can fail with the same words.
    if !innermost.source.is_empty() && !statement.is_timeout() {
        lines.push(innermost.source);
    }
    // With no values and no function's name, only the line tells two callbacks of one file apart.
    if !innermost.callback.is_empty() && is_vague(&statement.text) {
        lines.push(innermost.callback);
    }
    lines.join("\n")
}

/// Whether the message is only some of what the process printed, and names no exception.
fn is_untyped_excerpt(message: &str, printed: &str) -> bool {
    let first_line = message.lines().next().unwrap_or_default();
    printed.contains(first_line) && split_type(first_line).is_none()
}

/// The project's frames of the deepest failure, or else those of the whole.
fn telling_frames<'a>(deepest: &Statement, deepest_stack: &'a str, stack: &'a str) -> Vec<Frame<'a>> {
    let mut frames = own_frames(deepest_stack);
    if frames.is_empty() {
        frames = own_frames(stack);
    }
    if deepest.is_timeout() {
        // The clock stops a test wherever it happens to be, so only the outermost frame says anything.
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
    const ELLIPSIS: &str = "...";
    let line = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    if text.chars().nth(most).is_none() {
        return line.collect();
    }
    line.take(most - ELLIPSIS.len()).chain(ELLIPSIS.chars()).collect()
}
