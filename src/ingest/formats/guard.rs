//! Limits for streamed JSON. serde_json holds a string of any length, and a byte for each open
//! bracket of a value that it passes over.

use std::io::{self, Read};

use crate::ingest::fault::{limits, over_limit, too_deep};

pub struct Guarded<R> {
    source: R,
    depth: usize,
    /// The length so far of the string that is open.
    string: Option<u64>,
    is_escaped: bool,
}

impl<R> Guarded<R> {
    pub fn new(source: R) -> Self {
        Self { source, depth: 0, string: None, is_escaped: false }
    }

    fn follow(&mut self, byte: u8) -> io::Result<()> {
        match (self.string, byte) {
            (Some(limits::FIELD_BYTES..), _) => return Err(over_limit("a single string", limits::FIELD_BYTES)),
            (Some(_), b'"') if !self.is_escaped => self.string = None,
            (Some(length), _) => (self.string, self.is_escaped) = (Some(length + 1), byte == b'\\' && !self.is_escaped),
            (None, b'"') => self.string = Some(0),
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
        let mut guarded = Guarded { string: Some(limits::FIELD_BYTES - 9), ..Guarded::new(io::repeat(b'a').take(10)) };
        assert!(io::copy(&mut guarded, &mut io::sink()).is_err_and(|error| error.to_string().contains("64 MiB")));
    }
}
