//! A buffered stream that can look ahead, knows its line, and refuses endless fields.

use std::io::{self, BufRead, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::fault::{limits, over_limit};

const BUFFER_BYTES: usize = 32 << 10;

pub struct Input<'a> {
    source: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    position: usize,
    /// How many lines have been read and are no longer in the buffer.
    lines_dropped: u64,
    bytes_read: u64,
    /// Where the current field began, and how long it may be.
    field: Option<(u64, u64)>,
}

impl<'a> Input<'a> {
    pub fn new(source: impl Read + 'a) -> Self {
        Self { source: Box::new(source), buffer: Vec::new(), position: 0, lines_dropped: 0, bytes_read: 0, field: None }
    }

    /// Text in UTF-8. A byte order mark decides the encoding, and otherwise `encoding` does.
    /// With neither, the bytes pass through unchecked.
    pub fn text(source: impl Read + 'a, encoding: Option<&'static Encoding>) -> Self {
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(encoding).bom_override(true);
        // The decoder reads the file in pieces of its own buffer's size, which is small by default.
        let decoder = builder.build_with_buffer(source, vec![0; BUFFER_BYTES]);
        Self::new(decoder.expect("the buffer has room for a character"))
    }

    /// The unread bytes: at least `wanted` of them, unless the stream ends first.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.position < wanted {
            self.refill(wanted)?;
        }
        Ok(&self.buffer[self.position..])
    }

    /// The unread bytes that are at hand.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.position..]
    }

    #[cold]
    fn refill(&mut self, wanted: usize) -> io::Result<()> {
        self.check_field()?;
        self.lines_dropped = self.line() - 1;
        self.buffer.drain(..std::mem::take(&mut self.position));
        let missing = wanted.max(BUFFER_BYTES) - self.buffer.len();
        self.buffer.reserve(missing);
        self.bytes_read += self.source.by_ref().take(missing as u64).read_to_end(&mut self.buffer)? as u64;
        Ok(())
    }

    /// Marks the start of something that the reader will hold in memory.
    /// From the first call on, the distance to the next one is limited.
    #[inline]
    pub fn begin_field(&mut self, limit: u64) {
        self.field = Some((self.bytes_read, limit));
    }

    fn check_field(&self) -> io::Result<()> {
        match self.field {
            Some((start, limit)) if self.bytes_read - start > limit => Err(over_limit("a single field or line", limit)),
            _ => Ok(()),
        }
    }

    /// The line of the next unread byte, from 1.
    pub fn line(&self) -> u64 {
        self.lines_dropped + memchr::memchr_iter(b'\n', &self.buffer[..self.position]).count() as u64 + 1
    }

    /// Reads the next line into `line`. Returns false at the end of the stream.
    pub fn next_line(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        self.begin_field(limits::FIELD_BYTES);
        Ok(self.read_until(b'\n', line)? > 0)
    }
}

/// A stream that fails after so many bytes, because what is read from it stays in memory.
pub struct Bounded<R>(pub R, pub u64);

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(out)?;
        self.1 = self
            .1
            .checked_sub(count as u64)
            .ok_or_else(|| over_limit("a file that must be read whole", limits::HELD_BYTES))?;
        Ok(count)
    }
}

/// Reads a whole stream that cannot be read piece by piece.
pub fn hold(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Bounded(source, limits::HELD_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a whole text, in UTF-8 unless a byte order mark says otherwise.
pub fn read_text(source: impl Read) -> io::Result<String> {
    String::from_utf8(hold(Input::text(source, Some(encoding_rs::UTF_8)))?).map_err(io::Error::other)
}

impl Read for Input<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match (&self.buffer[self.position..]).read(out)? {
            0 => {
                self.check_field()?;
                self.source.read(out).inspect(|&taken| self.bytes_read += taken as u64)
            }
            taken => {
                self.position += taken;
                Ok(taken)
            }
        }
    }
}

impl BufRead for Input<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    #[inline]
    fn consume(&mut self, bytes: usize) {
        self.position += bytes;
    }
}
