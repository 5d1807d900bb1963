//! The key that failures with one cause share.

use xxhash_rust::xxh3::xxh3_64;

use super::frames::{Frame, is_source_file, own_frames};
use super::headline::{root_cause, simple_name};
use super::statement::Statement;

const TITLE_CHARS: usize = 160;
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
    pub(super) fn of(kind: &str, message: &str, trace: &str) -> Signature {
        let stack = if trace.is_empty() { message } else { trace };
        let stated = Statement::new(kind, message).completed_by(kind, trace);
        let root_stack = root_cause(stack);
        let root = root_stack.map(|text| Statement::new("", text));
        let deepest = root.as_ref().unwrap_or(&stated);
        let frames = if deepest.is_generic() { telling_frames(deepest, root_stack, stack) } else { Vec::new() };

        // A helper that compares each caller's own data fails with other words for every test.
        let long_comparison = (frames.len() > 1).then(|| deepest.long_comparison()).flatten();
        let summary = long_comparison.map(|(preface, parts)| format!("{preface} <long values, {parts:?}>"));
        let mut form = vec![stated.kind, summary.as_ref().unwrap_or(&stated.text)];
        form.extend(root.iter().flat_map(|root| [root.kind, summary.as_ref().unwrap_or(&root.text)]));
        let function = frames.first().map(|frame| unnumbered(frame.function)).unwrap_or_default();
        form.push(&function);
        let mut units: Vec<_> = frames.iter().map(|frame| frame.unit).collect();
        units.dedup();
        form.extend(units.iter().take(if deepest.is_assertion() { CALLING_UNITS } else { 1 }));

        let key = format!("{:016x}", xxh3_64(form.join("\n").as_bytes()));
        Signature { key, title: title(if stated.text.is_empty() { deepest } else { &stated }, frames.first()) }
    }
}

fn telling_frames<'a>(statement: &Statement, root_stack: Option<&'a str>, stack: &'a str) -> Vec<Frame<'a>> {
    let of_root = root_stack.map(own_frames).filter(|frames| !frames.is_empty());
    let mut frames = of_root.unwrap_or_else(|| own_frames(stack));
    if statement.is_timeout() {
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
    let place = frame.map(|&Frame { unit, function }| match function {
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
