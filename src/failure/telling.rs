//! Chooses the lines of a message that tell it from others. The rest are logs and dumps, which vary between runs.

use super::noise::normalise;
use super::phrases::{compares, is_stock, is_unfinished, is_wrapper};

/// A comparison's values are looked for in this many lines, its first one included.
const COMPARISON_LINES: usize = 5;

/// Reads on until a line has said something. The lines that it returns are normalised.
pub(super) fn telling_lines(lines: &[&str]) -> Vec<String> {
    let mut telling = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let starts_section = index > 0 && line.starts_with("===");
        if starts_section {
            break;
        }
        let following = &lines[index + 1..];
        let line = normalise(line);
        // pytest explains an `assert` with the values of everything in it.
        let rest = if line.starts_with("assert ") {
            Vec::new()
        } else if is_wrapper(&line) {
            without_error_dumps(following)
        } else if compares(&line) {
            compared_values(following)
        } else if is_unfinished(&line) || is_stock(&line) {
            telling.push(line);
            continue;
        } else {
            Vec::new()
        };
        telling.push(line);
        telling.extend(rest.into_iter().map(normalise));
        break;
    }
    telling
}

/// The first lines, and every line that a diff marks as changed.
fn compared_values<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let (first, later) = lines.split_at(lines.len().min(COMPARISON_LINES - 1));
    let changed = later.iter().filter(|line| line.starts_with("+ ") || line.starts_with("- "));
    first.iter().chain(changed).copied().collect()
}

/// Gomega prints all the fields of an error beside its message, below a line such as `<*net.OpError | 0xc0>: {`.
fn without_error_dumps<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let is_gomega = lines.first().is_some_and(|line| line.starts_with('<') && line.contains(">:"));
    if !is_gomega {
        return lines.to_vec();
    }
    let mut outside = Vec::new();
    let mut depth = 0_usize;
    for &line in lines {
        if line.ends_with('{') {
            depth += usize::from(!line.starts_with('}'));
        } else if depth == 0 {
            outside.push(line);
        } else if line.starts_with('}') {
            depth -= 1;
        }
    }
    // A dump that was cut short took the message with it, so the fields are all there is.
    if depth == 0 { outside } else { lines.to_vec() }
}
