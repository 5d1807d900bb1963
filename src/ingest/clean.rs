//! What reports and flags state, as it is stored: on one line and free of credentials.

use crate::failure::mask_secrets;
use crate::model::text::{is_hash, one_line, truncate};

const DIMENSION_WIDTH: usize = 200;
/// Git shortens a commit's id to no fewer digits than this.
const SHORTEST_COMMIT_ID: usize = 7;

/// Trimmed text with no credential in it, or `None` for a blank.
pub fn stated(text: &str) -> Option<String> {
    Some(mask_secrets(&one_line(text)).trim().to_owned()).filter(|text| !text.is_empty())
}

/// A commit's id, or `None` for the placeholders that would make unrelated runs share one.
pub fn commit(text: &str) -> Option<String> {
    let is_placeholder = |id: &str| {
        let is_all_zeros = id.len() >= SHORTEST_COMMIT_ID && id.bytes().all(|byte| byte == b'0');
        is_all_zeros || super::sheet::is_null(id) || ["head", "none", "undefined"].contains(&id)
    };
    let text = stated(text).filter(|text| !is_placeholder(&text.to_lowercase()))?;
    Some(if is_hash(&text) { text.to_ascii_lowercase() } else { text })
}

/// A dimension's key, and its value cut short. `None` if either is blank.
pub fn dimension(key: &str, value: &str) -> Option<(String, String)> {
    let key = stated(key)?;
    let value = masked_value(&key, &stated(value)?)?;
    Some((key, truncate(&value, DIMENSION_WIDTH, "…").into_owned()))
}

/// Masks a value together with its key, because only the key shows that a value such as `hunter2` is a secret.
/// Returns `None` if the mask reaches into the key.
pub fn masked_value(key: &str, value: &str) -> Option<String> {
    let pair = format!("{key}={value}");
    mask_secrets(&pair).strip_prefix(&pair[..=key.len()]).map(String::from)
}
