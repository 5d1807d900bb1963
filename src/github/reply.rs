//! What `gh api --include` prints: a status line, headers and a body.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{GitHubError, Result};
use crate::failure::built_in_pattern;
use crate::model::{Period, Timestamp};

const MILLISECONDS_PER_SECOND: i64 = 1000;

pub struct Reply {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn parse(mut output: Vec<u8>) -> Option<Self> {
        const BLANK_LINE: &[u8] = b"\n\r\n";
        let body = output.split_off(memchr::memmem::find(&output, BLANK_LINE)? + BLANK_LINE.len());
        let head = String::from_utf8_lossy(&output).into_owned();
        let status = head.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
        Some(Self { status, head, body })
    }

    fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(GitHubError::Unreadable)
    }

    /// The address of the next page, which may be a cursor and not a number.
    pub fn next_page(&self) -> Option<&str> {
        let mut links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        links.find(|(_, relation)| relation.contains(r#"rel="next""#)).map(|(address, _)| address)
    }

    /// How many more requests the token may make this hour.
    pub fn requests_left(&self) -> Option<usize> {
        self.header("x-ratelimit-remaining")?.parse().ok()
    }

    /// The body of a download of `size` bytes. In JSON, gh writes the escape character as `^[` whatever it is told.
    pub fn into_file(self, size: u64) -> Vec<u8> {
        let is_rewritten = self.header("content-type").is_some_and(|kind| kind.contains("json"));
        match str::from_utf8(&self.body) {
            Ok(text) if is_rewritten && (text.len() as u64) < size => with_escapes(text, size).into_bytes(),
            _ => self.body,
        }
    }

    /// Why the request was refused, in GitHub's words.
    pub fn message(&self) -> String {
        let message = self.json::<Value>().ok().and_then(|body| Some(body.get("message")?.as_str()?.to_owned()));
        message.unwrap_or_else(|| "no reason given".to_owned())
    }

    /// How long GitHub asks to be left alone, if this is a rate limit's refusal.
    pub fn rate_limit(&self, now: Timestamp) -> Option<Period> {
        if !matches!(self.status, 403 | 429) {
            return None;
        }
        let millis = |name| Some(i64::from(self.header(name)?.parse::<u32>().ok()?) * MILLISECONDS_PER_SECOND);
        let reset = millis("x-ratelimit-reset").filter(|_| self.header("x-ratelimit-remaining") == Some("0"));
        let is_unstated = self.status == 429 || self.message().contains("rate limit");
        millis("retry-after")
            .map(Period)
            .or(reset.map(|reset_time| Timestamp(reset_time) - now))
            .or(is_unstated.then_some(Period::MINUTE))
    }
}

/// Restores the escape characters that gh wrote as `^[`. That may also be the start of a regular expression, so only
/// colour codes are restored, unless the file's size shows that every `^[` was an escape.
fn with_escapes(json: &str, size: u64) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| built_in_pattern(r"\^\[(\[[0-9;]*[A-Za-z])"));
    let restored = json.replace("^[", r"\u001b");
    if restored.len() as u64 == size { restored } else { COLOUR.replace_all(json, r"\u001b$1").into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_told_from_a_lack_of_permission() {
        let wait = |status: u16, headers: &str, message: &str| {
            let output = format!("HTTP/2.0 {status} No\n{headers}\r\n{{\"message\":\"{message}\"}}");
            Reply::parse(output.into_bytes()).and_then(|reply| reply.rate_limit(Timestamp(100_000)))
        };
        assert_eq!(wait(403, "Retry-After: 7\r\n", ""), Some(Period(7000)));
        assert_eq!(wait(403, "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 130\r\n", ""), Some(Period(30_000)));
        assert_eq!(wait(403, "", "You have exceeded a secondary rate limit"), Some(Period::MINUTE));
        assert_eq!(wait(403, "X-Ratelimit-Remaining: 9\r\nX-Ratelimit-Reset: 130\r\n", "Not accessible"), None);
    }
}
