//! Failure text: cleaning, masking credentials, and the signatures that group failures.

mod cause;
mod clean;
mod colour;
mod pairs;
mod secrets;
mod signature;

pub use cause::Cause;
use clean::clean;
pub use secrets::mask as mask_secrets;
pub use signature::Signature;

/// What stands in place of a credential.
pub const MASK: &str = "[masked]";
/// Readers need keep no more than this many bytes of the head, and of the tail, of one text.
pub const INPUT_LIMIT: usize = 16 * 1024;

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
    /// Cleans, masks credentials, bounds and signs. Any part may be empty. `None` when nothing is left.
    ///
    /// A failure's own kind, message and trace give the same failure again.
    pub fn new(kind: &str, message: &str, trace: &str) -> Option<Failure> {
        let (kind, message, trace) =
            (clean(kind, KIND_LIMIT), clean(message, MESSAGE_LIMIT), clean(trace, TRACE_LIMIT));
        if kind.is_empty() && message.is_empty() && trace.is_empty() {
            return None;
        }
        let signature = Signature::of(&kind, &message, &trace);
        Some(Failure { kind, message, trace, signature })
    }
}
