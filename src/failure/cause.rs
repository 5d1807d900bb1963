//! The broad cause of a failure, where its text shows one.

use super::headline::headline;
use super::inner::{inner_failures, uncaught_error};
use super::statement::Statement;
use crate::model::Cause;

/// The phrases that show each cause. The first cause that fits is taken, so a connection that timed out is the
/// network's fault and not a timeout.
#[rustfmt::skip]
const PHRASES: [(Cause, &[&str]); 4] = [
    (Cause::Race, &[
        "data race", "race detected", "concurrentmodification", "concurrent map", "deadlock", "threadsanitizer",
        "changed size during iteration", "collection was modified", "staleelementreference", "could not serialize access",
    ]),
    (Cause::Resource, &[
        "outofmemory", "out of memory", "memoryerror", "cannot allocate memory", "oomkilled", "no space left", "enospc",
        "too many open files", "emfile", "address already in use", "eaddrinuse", "bindexception", "disk quota",
        "too many connections", "resource temporarily unavailable", "unable to create new native thread",
        "database is locked", "being used by another process",
    ]),
    (Cause::Network, &[
        "connection refused", "connectionrefused", "econnrefused", "connection reset", "connectionreset", "econnreset",
        "connection lost", "connection closed", "connection aborted", "connection timed out", "connect timed out",
        "connectionerror", "connecterror", "connectexception", "connecttimeout", "socketexception", "etimedout",
        "broken pipe", "brokenpipe", "socket hang up", "unknownhost", "no such host", "getaddrinfo", "eai_again",
        "name resolution", "name or service not known", "network is unreachable", "no route to host", "dial tcp",
        "tls handshake", "net::err_", "remotedisconnected", "fetch failed", "connection error",
    ]),
    (Cause::Timeout, &[
        "timed out", "timeouterror", "timeoutexception", "timeoutexpired", "timedout", "readtimeout", "timeout of",
        "timeout >", "timeout after", "timeout exceeded", "timeout waiting", "timeout expired", "i/o timeout",
        "test timeout", "ms exceeded", "deadline exceeded", "deadline_exceeded", "deadline has elapsed", "elapsed(())",
        "timeout (>", "execution expired",
    ]),
];

/// Only this many lines of a message are read, because the later ones are logs and dumps.
const MOST_LINES: usize = 3;
/// An HTTP status may follow these words.
const STATUS_LABELS: [&str; 9] =
    ["http", "http/1.1", "http/2", "httperror", "status", "status code", "status_code", "statuscode", "error code"];
/// The HTTP statuses that blame the service, each with the words that name it.
const STATUSES: [(u16, &[&str]); 7] = [
    (408, &["request timeout"]),
    (429, &["too many requests", "ratelimit", "rate limit", "rate_limit"]),
    (500, &["internal server error", "internalservererror", "server error"]),
    (502, &["bad gateway", "server error"]),
    (503, &["service unavailable", "server error"]),
    (504, &["gateway timeout", "gateway time-out", "server error"]),
    (529, &["overloaded"]),
];

const STATUS_DIGITS: usize = 3;

impl Cause {
    /// Reads what the failure says, and not the source and frames around it, because `timeout=5` in a call is no
    /// timeout.
    pub fn of(kind: &str, message: &str, trace: &str) -> Option<Cause> {
        let statement = Statement::new(kind, if message.is_empty() { trace } else { message });
        let stack = uncaught_error(trace).unwrap_or(trace);
        let inner = inner_failures(stack);
        let texts = [message, stack].into_iter().chain(inner.iter().map(String::as_str));
        let lines = texts.flat_map(|text| headline(text).into_iter().take(MOST_LINES));
        let said = lines.chain([kind, &statement.text]).collect::<Vec<_>>().join("\n").to_ascii_lowercase();
        if let Some(status) = status(&said) {
            return Some(Cause::Provider(status));
        }
        let says_any = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        if let Some((cause, _)) = PHRASES.iter().find(|(_, phrases)| says_any(phrases)) {
            return Some(*cause);
        }
        (statement.is_assertion() || says_any(&["should be ", "not invoked"])).then_some(Cause::Assertion)
    }
}

/// A number counts as a status only beside a word that says so.
fn status(said: &str) -> Option<u16> {
    said.match_indices(['4', '5']).find_map(|(at, _)| {
        let (before, rest) = said.split_at(at);
        let (number, after) = rest.split_at_checked(STATUS_DIGITS)?;
        let (status, names) = STATUSES.iter().find(|(status, _)| number.parse() == Ok(*status))?;
        let stands_alone = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        let label = before.trim_end_matches([' ', ':', '=', '"', '\'', '(']);
        let is_named =
            || STATUS_LABELS.iter().any(|word| label.ends_with(word)) || names.iter().any(|name| said.contains(name));
        (stands_alone && is_named()).then_some(*status)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_shows_the_cause() {
        let cases = [
            ("TimeoutError: request timed out after 30 ms", Some(Cause::Timeout)),
            ("java.net.SocketTimeoutException: connect timed out", Some(Cause::Network)),
            ("listen EADDRINUSE: address already in use", Some(Cause::Resource)),
            ("Failed: Timeout (>2.0s) from pytest-timeout.", Some(Cause::Timeout)),
            ("WARNING: DATA RACE", Some(Cause::Race)),
            ("assert 500 == 499", Some(Cause::Assertion)),
            ("got 1, want 2", Some(Cause::Assertion)),
            ("Error code: 529 - overloaded", Some(Cause::Provider(529))),
            ("504 Server Error: Gateway Timeout for url", Some(Cause::Provider(504))),
            ("KeyError: 503", None),
        ];
        for (message, cause) in cases {
            assert_eq!(Cause::of("", message, ""), cause, "{message}");
        }
    }

    #[test]
    fn a_root_cause_counts_and_quoted_source_does_not() {
        let wrapped = "shop.CartException: no cart\n\tat a.B.c(B.java:1)\nCaused by: java.net.ConnectException";
        assert_eq!(Cause::of("", "no cart", wrapped), Some(Cause::Network));
        assert_eq!(Cause::of("", "KeyError: 1", "def t():\n    except TimeoutError:\nE   KeyError: 1"), None);
    }
}
