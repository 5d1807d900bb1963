//! Reads stack frames, and tells the project's own from those of runtimes and libraries.

use super::headline::split_type;
use crate::model::text::{is_script, is_source_file};

/// The classes of the runtimes and test tools of the JVM and .NET start with these.
#[rustfmt::skip]
const LIBRARY_NAMESPACES: [&str; 30] = [
    "java.", "javax.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.", "scala.", "groovy.", "org.codehaus.groovy.",
    "junit.", "org.junit.", "org.opentest4j.", "org.testng.", "org.hamcrest.", "org.assertj.", "org.mockito.",
    "org.awaitility.", "org.spockframework.", "org.scalatest.", "com.google.common.", "org.gradle.",
    "org.apache.maven.", "org.apache.tools.ant.", "System.", "Microsoft.", "Xunit.", "NUnit.", "FluentAssertions.",
    "Shouldly.",
];
/// A file belongs to a runtime or a library if its path holds one of these.
#[rustfmt::skip]
const LIBRARY_PATHS: [&str; 18] = [
    "site-packages", "dist-packages", "/lib/python", "\\Lib\\", "<frozen", "node_modules", "node:", "/src/runtime/",
    "/src/testing/", "/local/go/", "hostedtoolcache", "/pkg/mod/", "/rustc/", ".cargo", ".rustup", "/gems/", "/vendor/",
    "_testmain.go",
];

/// A place in the code. It has no line number, because any edit of the file would change that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Frame<'a> {
    /// A file's name, or a qualified class.
    pub unit: &'a str,
    /// This is empty where the trace names no function.
    pub function: &'a str,
    /// The line that was running, where a Python trace quotes it.
    pub source: &'a str,
    /// Tells a JavaScript callback with no name from the others of its file: the line's text if the trace quotes it,
    /// or else its number.
    pub callback: &'a str,
}

/// The project's frames in the failing thread, innermost first.
pub(super) fn own_frames(trace: &str) -> Vec<Frame<'_>> {
    let mut frames = Vec::new();
    // Go names a frame's function on the line before its file.
    let mut previous_line = "";
    // pytest quotes the function above its frame, and marks the line that was running.
    let mut quoted_function = "";
    let mut marked_line = "";
    let mut goroutines = 0;
    let go_test = go_test(trace).unwrap_or_default();
    let mut lines = trace.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        goroutines += usize::from(line.starts_with("goroutine ") || line.starts_with("Goroutine "));
        if goroutines > 1 || starts_thread_dump(line) {
            break;
        }
        if let Some(definition) = line.strip_prefix("def ").or_else(|| line.strip_prefix("async def ")) {
            quoted_function = definition.split('(').next().unwrap_or_default();
        } else if let Some(source) = line.strip_prefix("> ") {
            marked_line = source.trim_start();
        } else if let Some((path, function)) = path_and_function(line) {
            let source = match function {
                _ if !path.ends_with(".py") => "",
                "" => std::mem::take(&mut marked_line),
                _ => lines
                    .peek()
                    .copied()
                    .filter(|next| !is_frame(next) && split_type(next).is_none())
                    .unwrap_or_default(),
            };
            let function = match function {
                "" if path.ends_with(".py") => std::mem::take(&mut quoted_function),
                "" if path.ends_with(".go") && previous_line.ends_with(')') && !line.contains(": ") => {
                    go_function(previous_line)
                }
                "" if path.ends_with("_test.go") => go_test,
                named => named,
            };
            let is_callback = function.is_empty() && is_script(path);
            let callback = if is_callback { callback_line(trace, line, path) } else { "" };
            frames.extend(own_unit(path).map(|unit| Frame { unit, function, source, callback }));
        }
        previous_line = line;
    }
    // Python prints the innermost call last.
    if frames.first().is_some_and(|frame| frame.unit.ends_with(".py")) {
        frames.reverse();
    }
    frames
}

/// The text of the line that a frame is at, where Jest, Vitest or Playwright quote it, or else its number.
fn callback_line<'a>(trace: &'a str, frame: &'a str, path: &str) -> &'a str {
    let position = frame.rsplit_once(path).map_or("", |(_, position)| position);
    let number = position.split([':', ')']).nth(1).unwrap_or_default();
    let quoted =
        |line: &'a str| line.trim_start_matches(['>', ' ']).strip_prefix(number)?.trim_start().strip_prefix('|');
    trace.lines().find_map(quoted).map_or(number, str::trim)
}

/// Whether a line belongs to a stack rather than to a message.
pub(super) fn is_frame(line: &str) -> bool {
    path_and_function(line.trim()).is_some()
}

/// Whether the JVM starts to list its other threads here. Their stacks differ on every run.
pub(super) fn starts_thread_dump(line: &str) -> bool {
    line.starts_with("java.lang.Thread.State")
        || line.starts_with('"') && (line.contains(" prio=") || line.contains(" Id="))
}

pub(super) fn is_library_file(path: &str) -> bool {
    LIBRARY_PATHS.iter().any(|library| path.contains(library))
}

/// Splits `src/a.rs:12:5: rest` into the path and what follows the numbers.
pub(super) fn location(text: &str) -> Option<(&str, &str)> {
    let word = text.split(' ').next()?;
    let (at, _) = word.match_indices(':').find(|&(at, _)| word[at + 1..].starts_with(|c: char| c.is_ascii_digit()))?;
    let rest = text[at..].trim_start_matches(|c: char| c == ':' || c.is_ascii_digit());
    is_source_file(&word[..at]).then_some((&word[..at], rest.trim_start()))
}

/// Reads a line that is a frame. For the JVM and .NET, the class stands in for the path.
fn path_and_function(line: &str) -> Option<(&str, &str)> {
    if let Some(call) = line.strip_prefix("at ").or_else(|| line.strip_prefix("❯ ")) {
        return method(call).or_else(|| script_call(call));
    }
    if let Some(python) = line.strip_prefix("File \"") {
        let (path, rest) = python.split_once('"')?;
        return Some((path, rest.split_once(", in ").map_or("", |(_, function)| function)));
    }
    if line.starts_with("thread '") {
        return location(line.split_once(" panicked at ")?.1.rsplit(' ').next()?).map(|(path, _)| (path, ""));
    }
    let (path, rest) = location(line)?;
    Some((path, rest.strip_prefix("in ").unwrap_or_default().trim_matches(['`', '\''])))
}

/// Reads the class and method of `java.base/shop.Cart$1.add(Cart.java:3)` or `Shop.Cart.Add(Int32 n) in Cart.cs:line
/// 3`.
fn method(call: &str) -> Option<(&str, &str)> {
    let (name, _) = call.split_once('(').filter(|(name, _)| !name.ends_with(' '))?;
    let (class, function) = name.rsplit('/').next()?.rsplit_once('.')?;
    Some((class.split('$').next()?, function))
}

/// Reads the path and function of `add (/app/cart.js:3:9)`, `add cart.js:3:9` or `/app/cart.js:3:9`.
fn script_call(call: &str) -> Option<(&str, &str)> {
    let (function, place) = call.split_once(" (").or_else(|| call.rsplit_once(' ')).unwrap_or(("", call));
    let position = place.trim_end_matches([')', ' ', '{']);
    let path = position.trim_end_matches(|c: char| c == ':' || c.is_ascii_digit());
    let function = function.trim_start_matches("async").trim_start();
    let function = if function.ends_with("<anonymous>") { "" } else { function };
    let has_line_number = position[path.len()..].starts_with(':');
    has_line_number.then_some((path, function))
}

/// Takes the import path and the arguments off a call such as `example.com/shop.(*Cart).Add(0xc000012345)`.
fn go_function(call: &str) -> &str {
    let name = call.rsplit_once('(').map_or(call, |(name, _)| name);
    name.rsplit('/').next().unwrap_or(name)
}

/// Finds the function of the Go test that failed. It is needed because a line that a test logs names only a file.
fn go_test(trace: &str) -> Option<&str> {
    let (_, name) = trace.split_once("--- FAIL: ").or_else(|| trace.split_once("=== RUN   "))?;
    name.split(['/', ' ', '\n']).next()
}

/// The file's name or the class, if it is the project's own.
fn own_unit(path: &str) -> Option<&str> {
    let unit = path.rsplit(['/', '\\']).next()?;
    let is_library = if is_source_file(unit) {
        is_library_file(path)
    } else {
        path.contains([':', '<', '/']) || LIBRARY_NAMESPACES.iter().any(|library| path.starts_with(library))
    };
    (!is_library).then_some(unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(trace: &str) -> Vec<String> {
        own_frames(trace).iter().map(|frame| format!("{} {}", frame.unit, frame.function)).collect()
    }

    #[test]
    fn java_and_dotnet() {
        let java = "E\n\tat org.junit.Assert.fail(Assert.java:8)\n\tat app//shop.Cart$1.add(Cart.java:3)\n\
                    \tat java.base/java.lang.Thread.run(Thread.java:1)";
        assert_eq!(names(java), ["shop.Cart add"]);
        let dotnet = "   at Xunit.Assert.True(Boolean c)\n   at Shop.Cart.Add(Int32 n) in C:\\a b\\Cart.cs:line 3";
        assert_eq!(names(dotnet), ["Shop.Cart Add"]);
    }

    #[test]
    fn python_lists_the_innermost_last() {
        let native = "  File \"/w/test_a.py\", line 3, in test_add\n    add()\n  File \"/w/cart.py\", line 9, in add\n\
                      File \"/v/site-packages/db.py\", line 1, in run\nKeyError";
        assert_eq!(names(native), ["cart.py add", "test_a.py test_add"]);
        let long =
            "def test_add():\n>   add()\n\ntest_a.py:3:\n_ _ _\n    def add():\nE   KeyError\n\ncart.py:9: KeyError";
        assert_eq!(names(long), names(native));
    }

    #[test]
    fn javascript() {
        let trace = "Error\n at async add (/w/cart.js:3:9)\n at new Promise (<anonymous>)\n at run (node:internal/a:1:2)\n\
                     at x (/w/node_modules/jest/a.js:1:2)\n ❯ tests/a.test.ts:3:36";
        assert_eq!(names(trace), ["cart.js add", "a.test.ts "]);
    }

    #[test]
    fn go_and_rust() {
        let go = "goroutine 7 [running]:\npanic({0x55a740?})\n\t/go/src/runtime/panic.go:8 +0x1\n\
                  example.com/shop.(*Cart).Add(0xc0)\n\t/w/cart.go:3 +0x2\n\ngoroutine 1 [select]:\nshop.Wait()\n\t/w/wait.go:1";
        assert_eq!(names(go), ["cart.go shop.(*Cart).Add"]);
        assert_eq!(names("thread 'a::b' (27) panicked at src/cart.rs:12:66:\nboom"), ["cart.rs "]);
    }

    #[test]
    fn a_thread_dump_holds_no_frames() {
        assert!(names("Timed out\n\"pool-1\" daemon prio=5 tid=3\n  at shop.Pool.take(Pool.java:1)").is_empty());
    }
}
