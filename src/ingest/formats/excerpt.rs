//! The start and end of a text of any length.

use crate::failure::INPUT_LIMIT;

#[derive(Clone, Default)]
pub struct Excerpt {
    bytes: Vec<u8>,
}

impl Excerpt {
    pub fn push(&mut self, more: &[u8]) {
        self.bytes.extend_from_slice(more);
        // Cutting only now and then keeps the work linear.
        if self.bytes.len() > 4 * INPUT_LIMIT {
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
