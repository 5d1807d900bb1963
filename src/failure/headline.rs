//! Finds, in all that a runner printed, the lines that say what went wrong.

use super::frames::{is_frame, location, starts_thread_dump};

/// The name of an exception's type usually ends in one of these.
const TYPE_ENDINGS: [&str; 9] =
    ["Error", "Exception", "Failure", "Throwable", "Timeout", "Warning", "Interrupt", "Exit", "Expired"];
/// These messages say only that the test failed.
const EMPTY_MESSAGES: [&str; 9] =
    ["", "failed", "fail", "failure", "error", "test failed", "test failure", "collection failure", "assertion failed"];
/// A line that starts with one of these names the test or reports progress.
const BANNERS: [&str; 11] = [
    "=== ",
    "--- ",
    "FAIL\t",
    "● ",
    "Failure/Error:",
    "Retry #",
    "Traceback",
    "Error Trace:",
    "running ",
    "[...]",
    "exit status",
];
/// A line that starts with one of these follows a message, and is no part of it.
const TRAILERS: [&str; 9] = [
    "note: ",
    "stack backtrace:",
    "goroutine ",
    "[signal ",
    "Call log:",
    "--- FAIL",
    "FAIL\t",
    "Caused by: ",
    "Test: ",
];
/// Java, Node.js and .NET write one of these before an exception that another wraps.
const CAUSE_MARKS: [&str; 4] = ["\nCaused by: ", "  [cause]: ", "\n  cause: ", " ---> "];
const MOST_LINES: usize = 40;

/// Whether a message is only a verdict, or only a place.
pub(super) fn says_nothing(message: &str) -> bool {
    // Playwright writes a place and the test's title, and a panic's first line is a thread and a place.
    let is_titled_place = location(message).is_some_and(|(path, _)| path.contains(".spec.") || path.contains(".test."));
    let is_panic_place = message.starts_with("thread '") && !message.contains("panicked at '");
    let is_only_a_place = (is_titled_place || is_panic_place) && !message.contains('\n');
    is_only_a_place || EMPTY_MESSAGES.iter().any(|empty| empty.eq_ignore_ascii_case(message))
}

/// Splits `java.io.IOException: disk full` into the exception's type and the rest.
pub(super) fn split_type(line: &str) -> Option<(&str, &str)> {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'\\' | b':');
    let name = line[..line.bytes().take_while(is_name).count()].trim_end_matches(':');
    // A single colon ends the name, while a double one is part of it, as in `Net::ReadTimeout`.
    let name = name.split_once(':').filter(|(_, rest)| !rest.starts_with(':')).map_or(name, |(name, _)| name);
    let rest = match &line[name.len()..] {
        "" => "",
        // Node.js puts a code after the type.
        rest if rest.starts_with(" [") => rest.split_once("]:")?.1,
        rest => rest.strip_prefix(':').or_else(|| rest.strip_prefix(" : "))?,
    };
    let simple = simple_name(name);
    // The first letters are left out so that either case fits, as in `requests.exceptions.HTTPError`.
    let is_in_error_package = simple.len() < name.len() && (name.contains("xception") || name.contains("rrors."));
    let is_named_like_type = is_in_error_package || TYPE_ENDINGS.iter().any(|ending| simple.ends_with(ending));
    let is_capitalised = simple.starts_with(|c: char| c.is_ascii_uppercase());
    (is_named_like_type && is_capitalised && name != "Timeout").then_some((name, rest.trim_start()))
}

/// A type without its package.
pub(super) fn simple_name(kind: &str) -> &str {
    if kind.contains(' ') { kind } else { kind.rsplit(['.', '$', '\\', ':']).next().unwrap_or(kind) }
}

/// The lines of the message inside `text`, trimmed, and without blank ones.
pub(super) fn headline(text: &str) -> Vec<&str> {
    let is_typed = text.lines().next().and_then(split_type).is_some();
    let found =
        if is_typed { None } else { pytest(text).or_else(|| python(text)).or_else(|| rust(text)).or_else(|| go(text)) };
    found.unwrap_or_else(|| message_lines(text.lines().map(str::trim).skip_while(|line| is_banner(line))))
}

/// The last exception in a chain of causes, with its frames.
pub(super) fn root_cause(trace: &str) -> Option<&str> {
    let mut marks = CAUSE_MARKS.into_iter().filter(|mark| trace.contains(mark));
    marks.find_map(|mark| trace.rsplit_once(mark)).map(|(_, cause)| cause)
}

/// Whether a line comes before a message without being part of it: a verdict, a place, or the test's name.
fn is_banner(line: &str) -> bool {
    let is_playwright_title = line.contains(" › ") && line.split(' ').any(|word| location(word).is_some());
    let is_test_id = line.split(' ').take(2).any(|word| word.contains("::test")) && !line.contains(": ");
    let names_test = is_playwright_title || is_test_id;
    let is_place = is_frame(line) && location(line).is_none_or(|(_, rest)| rest.is_empty() || rest.starts_with("in "));
    let is_verdict = matches!(line, "" | "PASS" | "FAIL" | "Failed" | "unknown file");
    is_verdict
        || is_place
        || names_test && split_type(line).is_none()
        || BANNERS.iter().any(|start| line.starts_with(start))
}

/// Takes the lines of a message, up to the first frame, quoted source or trailer.
fn message_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let is_source = |line: &str| {
        line.trim_start_matches(['>', ' ']).split_once(" |").is_some_and(|(number, _)| number.parse::<u32>().is_ok())
    };
    let ends = |line: &str| {
        is_frame(line)
            || is_source(line)
            || starts_thread_dump(line)
            || TRAILERS.iter().any(|start| line.starts_with(start))
    };
    let mut lines = lines.map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next();
    first.into_iter().chain(lines.take_while(|line| !ends(line))).take(MOST_LINES).collect()
}

/// Finds the last block of `E` lines. The earlier blocks are exceptions that were being handled.
fn pytest(text: &str) -> Option<Vec<&str>> {
    if !text.contains("E   ") {
        return None;
    }
    let is_marked = |line: &&str| line.starts_with("E   ") || line.trim_end() == "E";
    let backwards = text.lines().rev().skip_while(|line| !is_marked(line)).take_while(is_marked);
    let block: Vec<_> = backwards.map(|line| &line[1..]).collect();
    Some(message_lines(block.into_iter().rev())).filter(|lines| !lines.is_empty())
}

/// The exception that ends the last traceback.
pub(super) fn python(text: &str) -> Option<Vec<&str>> {
    const MARK: &str = "Traceback (most recent call last):";
    let at = memchr::memmem::rfind(text.as_bytes(), MARK.as_bytes())?;
    let lines = text[at..].lines().skip(1).skip_while(|line| line.starts_with(' ') || is_banner(line));
    Some(message_lines(lines)).filter(|lines| !lines.is_empty())
}

/// Finds a panic's message. Older versions of Rust quote it before the place, and newer ones give it the next line.
fn rust(text: &str) -> Option<Vec<&str>> {
    if !text.contains("' ") {
        return None;
    }
    let (_, after) = text.split_once(" panicked at ")?;
    let message = match after.strip_prefix('\'') {
        Some(quoted) => quoted.rsplit_once("', ").map_or(quoted, |(message, _)| message),
        None => after.split_once('\n')?.1,
    };
    Some(message_lines(message.lines()))
}

/// Finds a crash, or else the last logged line that reads like a complaint, since `t.Log` and `t.Error` print alike.
fn go(text: &str) -> Option<Vec<&str>> {
    if !text.contains(".go:") && !text.contains("panic: ") {
        return None;
    }
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let is_crash =
        |line: &&&str| ["panic: ", "fatal error: ", "WARNING: DATA RACE"].iter().any(|start| line.starts_with(start));
    if let Some(crash) = lines.iter().find(is_crash) {
        return Some(vec![crash.split(" [recovered").next()?]);
    }
    let logged = lines.iter().enumerate().rev().filter_map(|(index, line)| {
        let (path, said) = location(line).filter(|(_, said)| !said.starts_with("+0x"))?;
        (path.ends_with(".go") && (!said.is_empty() || line.ends_with(':'))).then_some((index, said))
    });
    let complains = |said: &str| {
        said.is_empty() || ["err", "fail", "want", "expect", "time"].iter().any(|word| said.contains(word))
    };
    let (index, said) = logged.clone().find(|(_, said)| complains(said)).or_else(|| logged.clone().next())?;
    let following = lines.get(index + 1..)?;
    // Testify leaves the line empty, and writes a table below it.
    let table = following.iter().enumerate().find_map(|(index, line)| Some((index + 1, line.strip_prefix("Error: ")?)));
    let (skipped, first) = table.filter(|_| said.is_empty()).unwrap_or((0, said));
    Some(message_lines([first].into_iter().chain(following.iter().skip(skipped).copied())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_told_from_prose() {
        assert_eq!(split_type("java.io.IOException: disk full"), Some(("java.io.IOException", "disk full")));
        assert_eq!(split_type("AssertionError [ERR_ASSERTION]: no"), Some(("AssertionError", "no")));
        assert_eq!(split_type("Net::ReadTimeout"), Some(("Net::ReadTimeout", "")));
        assert_eq!(split_type("System.IO.IOException : gone"), Some(("System.IO.IOException", "gone")));
        for prose in ["Error while reading: x", "expected: 3", "cart.py:3: KeyError", "Timeout: 5000ms"] {
            assert_eq!(split_type(prose), None, "{prose}");
        }
    }

    #[test]
    fn each_runners_message_is_found() {
        let cases = [
            (
                "def t():\nE   KeyError: 1\n\nDuring handling:\n>  f()\nE   OSError: gone\nE   for good\n\na.py:3: OSError",
                "OSError: gone|for good",
            ),
            (
                "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\nOSError: gone",
                "OSError: gone",
            ),
            ("thread 'a' (7) panicked at src/lib.rs:1:6:\nboom\n  left: 1\nnote: run with", "boom|left: 1"),
            ("thread 'a' panicked at 'boom', src/lib.rs:1:6", "boom"),
            (
                "=== RUN   TestA\n    a_test.go:9: got 1, want 2\n    a_test.go:3: closing\n--- FAIL: TestA (0.00s)",
                "got 1, want 2",
            ),
            (
                "    a_test.go:9: \n\tError Trace:\t/w/a_test.go:9\n\tError:  \tNot equal:\n\t\tactual: 1\n\tTest:  \tTestA",
                "Not equal:|actual: 1",
            ),
            ("--- FAIL: TestA (0.00s)\npanic: nil map [recovered]\n\ngoroutine 7 [running]:", "panic: nil map"),
            ("[desktop] › a.spec.js:5:1 › adds ──\n\n    Error: no\n\n    > 5 | test()", "Error: no"),
            ("CartTest::testAdd\nFailed asserting that 1 is 2.\n\n/w/CartTest.php:7", "Failed asserting that 1 is 2."),
            ("cart_test.cc:12\nFailed\nlost", "lost"),
        ];
        for (text, expected) in cases {
            assert_eq!(headline(text).join("|"), expected);
        }
    }
}
