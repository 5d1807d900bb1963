//! Opens gzip, tar and zip, one inside another too, as streams. Nothing is written to disk.

use std::cell::Cell;
use std::io::{self, BufReader, Cursor, Read, Seek};

use flate2::bufread::MultiGzDecoder;

use super::fault::{Problem, limits, over_limit, too_deep};
use super::input::{Input, hold};
use super::progress::{Progress, Watched};
use super::source::{File, Location, Source};

const TAR_HEADER_BYTES: usize = 512;
/// A tar is known by this word, at this offset of its first header.
const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_OFFSET: usize = 257;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const EMPTY_ZIP_MAGIC: &[u8] = b"PK\x05\x06";

/// Receives each file that is not a container, and each container that cannot be read.
pub trait Visitor {
    fn file(&mut self, location: &Location, content: &mut dyn Read);
    fn damaged(&mut self, location: &Location, problem: Problem);
}

pub fn unpack(file: &File, progress: &Progress, visitor: &mut dyn Visitor) {
    let limit = limits::UNPACKED_BYTES.max(file.bytes.saturating_mul(limits::UNPACKED_RATIO));
    let unpacker = Unpacker { limit, unpacked: Cell::new(0) };
    let outcome = match &file.source {
        Source::Memory { bytes, .. } => unpacker.stream(&mut &bytes[..], &file.location, 0, visitor),
        Source::Path(path) => std::fs::File::open(path).map_err(Problem::from).and_then(|opened| {
            let mut input = Input::new(Watched(&opened, progress));
            // A zip on disk is read in place. One that comes through a pipe has to be held in memory.
            if is_zip(input.peek(ZIP_MAGIC.len())?) && path.is_file() {
                return unpacker.zip(BufReader::new(Watched(&opened, progress)), &file.location, 0, visitor);
            }
            unpacker.stream(&mut input, &file.location, 0, visitor)
        }),
    };
    if let Err(problem) = outcome {
        visitor.damaged(&file.location, problem);
    }
}

fn is_zip(head: &[u8]) -> bool {
    head.starts_with(ZIP_MAGIC) || head.starts_with(EMPTY_ZIP_MAGIC)
}

fn is_tar(head: &[u8]) -> bool {
    head.get(TAR_MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(TAR_MAGIC))
}

fn damaged(error: impl std::fmt::Display) -> Problem {
    Problem::Refused(format!("the archive is damaged or cut short: {error}"))
}

/// Unpacks one file. All the archives inside it share one limit on the bytes that they unpack to.
struct Unpacker {
    limit: u64,
    unpacked: Cell<u64>,
}

impl Unpacker {
    fn stream(
        &self,
        source: &mut dyn Read,
        at: &Location,
        depth: usize,
        visitor: &mut dyn Visitor,
    ) -> Result<(), Problem> {
        if depth > limits::ARCHIVE_DEPTH {
            return Err(too_deep("archives", limits::ARCHIVE_DEPTH).into());
        }
        let mut input = Input::new(source);
        match input.peek(TAR_HEADER_BYTES)? {
            head if head.starts_with(GZIP_MAGIC) => {
                self.stream(&mut self.metered(MultiGzDecoder::new(input)), at, depth + 1, visitor)
            }
            // Sizes may follow the data, so only the directory at a zip's end can be trusted.
            head if is_zip(head) => self.zip(Cursor::new(hold(input)?), at, depth, visitor),
            head if is_tar(head) => self.tar(input, at, depth, visitor),
            _ => {
                visitor.file(at, &mut input);
                Ok(())
            }
        }
    }

    fn tar(&self, source: impl Read, at: &Location, depth: usize, visitor: &mut dyn Visitor) -> Result<(), Problem> {
        let bytes_left = Cell::new(limits::FIELD_BYTES);
        let mut archive = tar::Archive::new(Rationed { bytes_left: &bytes_left, source });
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            bytes_left.set(entry.size().saturating_add(limits::FIELD_BYTES));
            if entry.header().entry_type().is_file() {
                let member = at.inside(&String::from_utf8_lossy(&entry.path_bytes()));
                let mut content = Exactly { bytes_left: entry.size(), source: &mut entry };
                self.member(&mut content, &member, depth, visitor)?;
            }
        }
        // A tar ends in two empty blocks, and listing it stops after the first.
        archive.into_inner().read_exact(&mut [0]).map_err(|_| damaged(io::Error::from(io::ErrorKind::UnexpectedEof)))
    }

    fn zip(
        &self,
        source: impl Read + Seek,
        at: &Location,
        depth: usize,
        visitor: &mut dyn Visitor,
    ) -> Result<(), Problem> {
        let mut archive = zip::ZipArchive::new(source).map_err(damaged)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).map_err(damaged)?;
            if entry.is_file() {
                let member = at.inside(&String::from_utf8_lossy(entry.name_raw()));
                self.member(&mut self.metered(&mut entry), &member, depth, visitor)?;
            }
        }
        Ok(())
    }

    /// One damaged member does not stop the others, but a spent allowance does.
    fn member(
        &self,
        content: &mut dyn Read,
        at: &Location,
        depth: usize,
        visitor: &mut dyn Visitor,
    ) -> Result<(), Problem> {
        if let Err(problem) = self.stream(content, at, depth + 1, visitor) {
            visitor.damaged(at, problem);
        }
        Ok(self.check()?)
    }

    fn check(&self) -> io::Result<()> {
        if self.unpacked.get() > self.limit { Err(over_limit("the unpacked size", self.limit)) } else { Ok(()) }
    }

    fn metered<R: Read>(&self, source: R) -> Metered<'_, R> {
        Metered { unpacker: self, source }
    }
}

/// Counts what a decompressor produces against the file's allowance.
struct Metered<'a, R> {
    unpacker: &'a Unpacker,
    source: R,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.unpacker.check()?;
        let explain = |error: io::Error| match error.kind() {
            io::ErrorKind::Other => error,
            _ => io::Error::other(format!("the compressed data is damaged or cut short ({error})")),
        };
        let count = self.source.read(out).map_err(explain)?;
        self.unpacker.unpacked.update(|unpacked| unpacked + count as u64);
        Ok(count)
    }
}

/// Limits what lies between a tar's members, because a long name is held whole at any length.
struct Rationed<'a, R> {
    bytes_left: &'a Cell<u64>,
    source: R,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(out)?;
        let left = self.bytes_left.get().checked_sub(count as u64);
        self.bytes_left.set(left.ok_or_else(|| over_limit("a member's header", limits::FIELD_BYTES))?);
        Ok(count)
    }
}

/// Fails if the stream ends before its stated size, as the last member of a cut tar does.
struct Exactly<R> {
    bytes_left: u64,
    source: R,
}

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(out)?;
        self.bytes_left = self.bytes_left.saturating_sub(count as u64);
        if count == 0 && self.bytes_left > 0 && !out.is_empty() {
            Err(io::Error::other("the archive is cut short"))
        } else {
            Ok(count)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const LIMIT: u64 = 1 << 20;

    /// How many bytes were handed over, and what went wrong.
    #[derive(Default)]
    struct Seen(usize, Vec<String>);

    impl Visitor for Seen {
        fn file(&mut self, location: &Location, content: &mut dyn Read) {
            let mut bytes = Vec::new();
            if let Err(error) = content.read_to_end(&mut bytes) {
                self.damaged(location, error.into());
            }
            self.0 += bytes.len();
        }

        fn damaged(&mut self, _: &Location, problem: Problem) {
            self.1.push(problem.to_string());
        }
    }

    fn zip_of(copies: usize, member: &[u8]) -> zip::result::ZipResult<Vec<u8>> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for number in 0..copies {
            zip.start_file(number.to_string(), zip::write::SimpleFileOptions::default())?;
            zip.write_all(member)?;
        }
        Ok(zip.finish()?.into_inner())
    }

    #[test]
    fn a_bomb_stops_at_the_allowance_that_its_members_share() -> anyhow::Result<()> {
        let member = vec![b'a'; LIMIT as usize / 4];
        let mut gzip = Vec::new();
        flate2::read::GzEncoder::new(&member[..], flate2::Compression::fast()).read_to_end(&mut gzip)?;
        let at = Location { shown: String::new(), parts: Vec::new(), below_source: 0 };
        for bomb in [gzip.repeat(100), zip_of(10, &zip_of(3, &member)?)?] {
            let unpacker = Unpacker { limit: LIMIT, unpacked: Cell::new(0) };
            let mut seen = Seen::default();
            let outcome = unpacker.stream(&mut &bomb[..], &at, 0, &mut seen);
            seen.1.extend(outcome.err().map(|problem| problem.to_string()));
            assert!((seen.0 as u64) < 2 * LIMIT);
            assert_eq!(seen.1.last().map(String::as_str), Some("the unpacked size is over the limit of 1 MiB"));
        }
        Ok(())
    }
}
