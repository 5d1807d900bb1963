//! The start and end of a text of any length.

use crate::failure::INPUT_LIMIT;

/// A text is cut down only once it has grown to this length, which keeps the work linear.
const MOST_HELD_BYTES: usize = 4 * INPUT_LIMIT;

/// A text that keeps [`INPUT_LIMIT`] bytes at each end, and loses its middle.
#[derive(Clone, Default)]
pub struct Excerpt {
    bytes: Vec<u8>,
}

impl Excerpt {
    pub fn push(&mut self, more: &[u8]) {
        self.bytes.extend_from_slice(more);
        if self.bytes.len() > MOST_HELD_BYTES {
            self.cut();
        }
    }

    fn cut(&mut self) {
        self.bytes.splice(INPUT_LIMIT..self.bytes.len() - INPUT_LIMIT, *b"\n");
    }

    pub fn into_string(mut self) -> String {
        if self.bytes.len() > 2 * INPUT_LIMIT {
            self.cut();
        }
        String::from_utf8(self.bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}
