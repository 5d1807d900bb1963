//! Finds the failures inside a failure: the cause that it wraps, or the members of a group.

use super::frames::location;
use super::headline::{headline, python, root_cause, split_type};
use super::phrases::compares;
use crate::model::text::is_source_file;

/// Python prints one of these between an exception and the one that was raised because of it.
const PYTHON_LINKS: [&str; 2] = [
    "The above exception was the direct cause of the following exception:",
    "During handling of the above exception, another exception occurred:",
];
/// Python ends the message of a group with a count, as in `(2 sub-exceptions)`.
const GROUP_COUNT: &str = " sub-exception";

/// The text of each failure that `stack` holds within it, with its frames where it has any.
pub(super) fn inner_failures(stack: &str) -> Vec<String> {
    let finders = [python_group, node_group, numbered_failures, testify_tables, go_comparisons, wrapped_cause];
    finders.into_iter().map(|find| find(stack)).find(|found| !found.is_empty()).unwrap_or_default()
}

/// An uncaught error, without the place, the line of source and the caret that Node.js prints above it.
/// Those are often Node's own, and change with its version.
pub(super) fn uncaught_error(text: &str) -> Option<&str> {
    const PREAMBLE_LINES: usize = 3;
    let is_place = |line: &str| {
        let Some((path, number)) = line.rsplit_once(':') else { return false };
        number.parse::<u32>().is_ok() && (path.starts_with("node:") || is_source_file(path))
    };
    let is_caret = |line: &str| !line.is_empty() && line.bytes().all(|byte| byte == b'^');
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let is_preamble =
        |[place, _source, caret]: &[&str; PREAMBLE_LINES]| is_place(place.trim()) && is_caret(caret.trim());
    let start = lines.array_windows().position(is_preamble)?;
    let skipped: usize = lines[..start + PREAMBLE_LINES].iter().map(|line| line.len()).sum();
    Some(text[skipped..].trim_start()).filter(|error| !error.is_empty())
}

/// Python draws each member of an exception group behind a bar, below a numbered rule.
fn python_group(stack: &str) -> Vec<String> {
    if !stack.contains(GROUP_COUNT) {
        return Vec::new();
    }
    let mut members: Vec<String> = Vec::new();
    for line in stack.lines().map(str::trim_start) {
        if line.starts_with("+-") && line.contains("- ") {
            members.push(String::new());
        } else if let Some(drawn) = line.strip_prefix("| ")
            && let Some(member) = members.last_mut()
        {
            member.push_str(drawn);
            member.push('\n');
        }
    }
    // A group within a group only counts its own members, which follow it.
    members.retain(|member| !member.is_empty() && !member.contains(GROUP_COUNT));
    let causes: Vec<_> = members.iter().flat_map(|member| wrapped_cause(member)).collect();
    members.extend(causes);
    members
}

/// The members of an `AggregateError`.
fn node_group(stack: &str) -> Vec<String> {
    let Some((_, members)) = stack.split_once("[errors]: [\n") else { return Vec::new() };
    split_before(members, |line| split_type(line).map(|_| line))
}

/// AssertJ puts a frame after each of its soft assertions, so the message seems to end with the first.
fn numbered_failures(stack: &str) -> Vec<String> {
    split_before(stack, |line| Some(line.strip_prefix("-- failure ")?.split_once(" --")?.1))
}

/// Testify carries on after a failed assertion. It prints a table for each, which ends with the author's message.
fn testify_tables(stack: &str) -> Vec<String> {
    if !stack.contains("Error Trace:") {
        return Vec::new();
    }
    let rows = split_before(stack, |line| line.strip_prefix("Error: ").or_else(|| line.strip_prefix("Messages: ")));
    // Whatever follows a row's own lines is another row, or what the test logged next.
    let is_own = |line: &&str| !line.starts_with("Test: ") && !line.starts_with("--- FAIL") && location(line).is_none();
    rows.iter().map(|row| row.lines().take_while(is_own).collect::<Vec<_>>().join("\n")).collect()
}

/// Go carries on after `t.Error`, so a new complaint can stand above a familiar one.
fn go_comparisons(stack: &str) -> Vec<String> {
    let logged = stack.lines().filter_map(|line| location(line.trim()));
    let comparisons = logged.filter(|(path, said)| path.ends_with(".go") && compares(said));
    comparisons.map(|(_, said)| said.to_owned()).collect()
}

/// The first exception of a chain.
fn wrapped_cause(stack: &str) -> Vec<String> {
    let first_link = PYTHON_LINKS.iter().filter_map(|link| stack.find(link)).min();
    // asyncio ends a wait by cancelling the task wherever it happens to be, which explains nothing.
    let is_cancellation = |cause: &&str| headline(cause).first().is_some_and(|line| line.contains("CancelledError"));
    let python_cause = first_link.map(|at| &stack[..at]).filter(|cause| !is_cancellation(cause));
    let cause = root_cause(stack).or(python_cause).map(str::to_owned);
    Vec::from_iter(cause.or_else(|| quoted_exception(stack)))
}

/// The exception of another thread or process, whose traceback a message quotes.
fn quoted_exception(stack: &str) -> Option<String> {
    split_type(stack.lines().next()?)?;
    Some(python(stack)?.join("\n"))
}

/// Cuts `text` into parts. `start` is given each line, and returns the first words of a part that starts there.
fn split_before(text: &str, start: impl Fn(&str) -> Option<&str>) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for line in text.lines().map(str::trim) {
        if let Some(first_words) = start(line) {
            parts.push(first_words.trim_start().to_owned());
        } else if let Some(part) = parts.last_mut() {
            part.push('\n');
            part.push_str(line);
        }
    }
    parts
}
