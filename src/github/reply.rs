//! What `gh api --include` prints: a status line, headers and a body.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{GitHubError, Result};
use crate::model::{Period, Timestamp};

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
        Some(Self { status: head.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?, head, body })
    }

    fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(GitHubError::Unreadable)
    }

    pub fn has_next_page(&self) -> bool {
        self.header("link").is_some_and(|links| links.contains(r#"rel="next""#))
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
        let millis = |name| Some(i64::from(self.header(name)?.parse::<u32>().ok()?) * 1000);
        let reset = millis("x-ratelimit-reset").filter(|_| self.header("x-ratelimit-remaining") == Some("0"));
        let is_unstated = self.status == 429 || self.message().contains("rate limit");
        millis("retry-after")
            .map(Period)
            .or(reset.map(|at| Timestamp(at) - now))
            .or(is_unstated.then_some(Period::MINUTE))
    }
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
