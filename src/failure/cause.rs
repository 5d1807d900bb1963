//! The broad cause of a failure, where its text shows one.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Timeout,
    Network,
    Resource,
    Race,
    Assertion,
    /// A remote service answered with this HTTP status.
    Provider(u16),
}

/// The most specific first: a connection that timed out is the network's fault.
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
    ]),
    (Cause::Network, &[
        "connection refused", "connectionrefused", "econnrefused", "connection reset", "connectionreset", "econnreset",
        "connection lost", "connection closed", "connection aborted", "connection timed out", "connect timed out",
        "connectionerror", "connecterror", "connectexception", "connecttimeout", "socketexception", "etimedout",
        "broken pipe", "brokenpipe", "socket hang up", "unknownhost", "no such host", "getaddrinfo", "eai_again",
        "name resolution", "name or service not known", "network is unreachable", "no route to host", "dial tcp",
        "tls handshake", "net::err_", "remotedisconnected",
    ]),
    (Cause::Timeout, &[
        "timed out", "timeouterror", "timeoutexception", "timeoutexpired", "timedout", "readtimeout", "timeout of",
        "timeout >", "timeout after", "timeout exceeded", "timeout waiting", "timeout expired", "i/o timeout",
        "ms exceeded", "deadline exceeded", "deadline_exceeded", "deadline has elapsed",
    ]),
];

impl Cause {
    pub fn of(kind: &str, message: &str, trace: &str) -> Option<Cause> {
        let text = [kind, message, trace].join("\n").to_ascii_lowercase();
        PHRASES
            .iter()
            .find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)))
            .map(|(cause, _)| *cause)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Timeout => f.pad("timeout"),
            Cause::Network => f.pad("network"),
            Cause::Resource => f.pad("resource"),
            Cause::Race => f.pad("race"),
            Cause::Assertion => f.pad("assertion"),
            Cause::Provider(status) => f.pad(&format!("provider {status}")),
        }
    }
}
