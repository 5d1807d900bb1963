//! Limits for streamed JSON, which serde_json lacks. It would hold a string of any length, and a byte for each open
//! bracket of a value that it passes over.

use std::io::{self, Read};

use crate::ingest::fault::{limits, over_limit, too_deep};

/// A reader that fails when the JSON passing through it has too long a string, or nests too deeply.
pub struct Guarded<R> {
    source: R,
    depth: usize,
    /// The length so far of the string that is open, if one is.
    string_length: Option<u64>,
    /// Whether the last byte was a backslash that escapes the next.
    is_escaped: bool,
}

impl<R> Guarded<R> {
    pub fn new(source: R) -> Self {
        Self { source, depth: 0, string_length: None, is_escaped: false }
    }

    fn follow(&mut self, byte: u8) -> io::Result<()> {
        match (self.string_length, byte) {
            (Some(limits::FIELD_BYTES..), _) => return Err(over_limit("a single string", limits::FIELD_BYTES)),
            (Some(_), b'"') if !self.is_escaped => self.string_length = None,
            (Some(length), _) => {
                self.string_length = Some(length + 1);
                self.is_escaped = byte == b'\\' && !self.is_escaped;
            }
            (None, b'"') => self.string_length = Some(0),
            (None, b'[' | b'{') if self.depth == limits::ELEMENT_DEPTH => {
                return Err(too_deep("arrays and objects", limits::ELEMENT_DEPTH));
            }
            (None, b'[' | b'{') => self.depth += 1,
            (None, b']' | b'}') => self.depth = self.depth.saturating_sub(1),
            (None, _) => {}
        }
        Ok(())
    }
}

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(out)?;
        out[..count].iter().try_for_each(|&byte| self.follow(byte))?;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_do_not_nest() {
        let json = format!(r#"["\\", "\"{}", {}1]"#, "[".repeat(200), "{},".repeat(200));
        assert!(io::copy(&mut Guarded::new(json.as_bytes()), &mut io::sink()).is_ok());
    }

    #[test]
    fn a_string_ends_at_the_limit() {
        let mut guarded =
            Guarded { string_length: Some(limits::FIELD_BYTES - 9), ..Guarded::new(io::repeat(b'a').take(10)) };
        assert!(io::copy(&mut guarded, &mut io::sink()).is_err_and(|error| error.to_string().contains("64 MiB")));
    }
}
