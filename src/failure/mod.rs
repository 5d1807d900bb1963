//! Failure text: cleaning, masking credentials, and the signatures that group failures.

mod cause;
mod clean;
mod colour;
mod crash;
mod difference;
mod forms;
mod frames;
mod headline;
mod inner;
mod noise;
mod output;
mod pairs;
mod patterns;
mod phrases;
mod places;
mod secrets;
mod signature;
mod statement;
mod telling;
#[cfg(test)]
mod tests;

use clean::clean;
pub use difference::{Side, difference};
use headline::{headline, says_nothing, split_type};
pub use output::Output;
pub(crate) use patterns::built_in_pattern;
pub use secrets::mask as mask_secrets;
pub use signature::Signature;

/// This stands in place of a credential.
pub const MASK: &str = "[masked]";
/// Readers need keep no more than this many bytes of the head, and of the tail, of one text.
pub const INPUT_LIMIT: usize = 16 * 1024;

/// These are the most bytes that are kept of each part of a failure.
const KIND_LIMIT: usize = 256;
const MESSAGE_LIMIT: usize = 2 * 1024;
const TRACE_LIMIT: usize = 8 * 1024;

/// Why an attempt failed, in a form that is safe to store and to show.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Failure {
    /// The exception's type, or the runner's word for the failure.
    pub kind: String,
    pub message: String,
    pub trace: String,
    pub signature: Signature,
}

impl Failure {
    /// Cleans, masks and shortens the parts, and signs the result. Any part may be empty, and with no text at all
    /// there is no failure.
    ///
    /// A failure's own kind, message and trace give the same failure again.
    ///
    /// The message is part of a report's fingerprint, so a change in how it is found or cleaned needs a new
    /// `Receipt::RULES_VERSION`. Rules for grouping failures belong in [`Signature::of`], which may change.
    pub fn new(kind: &str, message: &str, trace: &str) -> Option<Failure> {
        let trace = clean(trace, TRACE_LIMIT);
        let mut message = clean(message, MESSAGE_LIMIT);
        if says_nothing(&message) {
            let found = clean(&headline(&trace).join("\n"), MESSAGE_LIMIT);
            message = if found.is_empty() { message } else { found };
        }
        let mut kind = clean(kind, KIND_LIMIT);
        if kind.is_empty() {
            let named = [&message, &trace].into_iter().find_map(|text| split_type(headline(text).first()?));
            kind = named.map(|(kind, _)| clean(kind, KIND_LIMIT)).unwrap_or_default();
        }
        if kind.is_empty() && message.is_empty() && trace.is_empty() {
            return None;
        }
        let signature = Signature::of(&kind, &message, &trace);
        Some(Failure { kind, message, trace, signature })
    }
}
