//! Where texts wait between being read and being stored, so that memory does not grow with their length.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh3::xxh3_64;

use crate::failure::{Failure, Signature};

/// How much gathers in memory before it moves to a temporary file.
const MEMORY_BYTES: usize = 8 << 20;
/// This stands between the parts of a failure. Cleaned text never holds it.
const SEPARATOR: &str = "\0";

/// A spool must be given only text in which credentials are masked. Its file has no name, and goes with the process.
#[derive(Default)]
pub struct Spool(Mutex<Content>);

#[derive(Default)]
struct Content {
    file: Option<File>,
    /// How many bytes the file holds. Those in `newest` follow them.
    filed: u64,
    newest: Vec<u8>,
    /// Whether the file could not be written, so that the rest stays in memory.
    is_stuck: bool,
}

/// Some bytes in a [`Spool`]. Two are equal if their bytes are, wherever those lie.
#[derive(Clone, Copy, Debug)]
pub struct Spooled {
    start: u64,
    length: NonZeroU32,
    hash: u32,
}

impl PartialEq for Spooled {
    fn eq(&self, other: &Self) -> bool {
        self.length == other.length && self.hash == other.hash
    }
}

/// A [`Failure`] in a [`Spool`].
#[derive(Debug, PartialEq)]
pub struct SpooledFailure {
    texts: Spooled,
    /// This is all that a report's fingerprint needs of the failure.
    pub message_hash: u64,
}

impl Spool {
    fn lock(&self) -> MutexGuard<'_, Content> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps some bytes until they are stored. Returns `None` if there are none.
    pub fn keep(&self, bytes: &[u8]) -> Option<Spooled> {
        let length = NonZeroU32::new(bytes.len().try_into().ok()?)?;
        let hash = xxh3_64(bytes) as u32;
        let mut content = self.lock();
        if content.newest.len() + bytes.len() > MEMORY_BYTES && !content.is_stuck {
            content.is_stuck = content.move_to_file().is_err();
        }
        let start = content.filed + content.newest.len() as u64;
        content.newest.extend_from_slice(bytes);
        Some(Spooled { start, length, hash })
    }

    pub fn bytes(&self, spooled: &Spooled) -> io::Result<Vec<u8>> {
        let length = spooled.length.get() as usize;
        let mut content = self.lock();
        if let Some(offset) = spooled.start.checked_sub(content.filed) {
            return Ok(content.newest[offset as usize..][..length].to_vec());
        }
        let file = content.file.as_mut().ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = vec![0; length];
        file.seek(SeekFrom::Start(spooled.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn text(&self, spooled: &Spooled) -> io::Result<String> {
        String::from_utf8(self.bytes(spooled)?).map_err(io::Error::other)
    }

    pub fn keep_failure(&self, failure: &Failure) -> Option<SpooledFailure> {
        let Failure { kind, message, trace, signature } = failure;
        let parts = [&signature.key, &signature.title, kind, message, trace].map(String::as_str);
        let texts = self.keep(parts.join(SEPARATOR).as_bytes())?;
        Some(SpooledFailure { texts, message_hash: xxh3_64(message.as_bytes()) })
    }

    pub fn failure(&self, spooled: &SpooledFailure) -> io::Result<Failure> {
        let texts = self.text(&spooled.texts)?;
        let mut parts = texts.split(SEPARATOR).map(String::from);
        let [key, title, kind, message, trace] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        Ok(Failure { kind, message, trace, signature: Signature { key, title } })
    }
}

impl Content {
    fn move_to_file(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.seek(SeekFrom::Start(self.filed))?;
        file.write_all(&self.newest)?;
        self.filed += self.newest.len() as u64;
        self.newest.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_back_from_the_file_and_from_memory() {
        let spool = Spool::default();
        let piece = |number: u8| vec![number; MEMORY_BYTES / 3 + usize::from(number)];
        let mut kept = Vec::new();
        for number in 0..5 {
            kept.push(spool.keep(&piece(number)).unwrap());
            // Reading moves the file's position, which must not disturb the next write.
            assert_eq!(spool.bytes(&kept[0]).unwrap(), piece(0));
        }
        assert!(spool.lock().filed > 0);
        assert!((0..).zip(&kept).all(|(number, spooled)| spool.bytes(spooled).unwrap() == piece(number)));
    }
}
