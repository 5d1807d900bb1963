//! A piece's name, which says enough to decide about it without fetching it, and which pieces to compact.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

pub(super) const PIECES: &str = "refs/flakedesk/pieces/";
/// No piece may have more bytes than this.
pub const LARGEST_PIECE: u64 = 1 << 30;
/// Routine compacting reads no more bytes than this, so that no one sync takes long.
const LARGEST_COMPACTION: u64 = 256 << 20;
const FEWEST_TO_COMPACT: usize = 8;
/// No more pieces are compacted at once, because all of their names have to fit on one command line.
const MOST_TO_COMPACT: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PieceId(pub u128);

impl std::fmt::Display for PieceId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl PieceId {
    pub(super) fn parse(text: &str) -> Option<Self> {
        u128::from_str_radix(text, 16).ok().map(Self)
    }

    pub fn random() -> Self {
        let half = || u128::from(RandomState::new().hash_one(std::process::id()));
        Self(half() << 64 | half())
    }

    /// The id of the piece that replaces these. Whoever has merged them all can tell so from the id alone.
    pub fn replacing(ids: impl IntoIterator<Item = Self>) -> Self {
        let mut ids: Vec<[u8; 16]> = ids.into_iter().map(|id| id.0.to_be_bytes()).collect();
        ids.sort_unstable();
        Self(xxhash_rust::xxh3::xxh3_128(ids.as_flattened()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The format of the history file that it holds.
    pub format: usize,
    pub bytes: u64,
    /// Git guards against decay. This also shows a piece that was rewritten, as by a tool that scrubs a repository.
    pub checksum: u64,
    pub id: PieceId,
}

/// The format that a ref's name starts with. Later releases may change the rest of the name.
pub fn format_of(reference: &str) -> Option<usize> {
    reference.strip_prefix(PIECES)?.split('-').next()?.parse().ok()
}

pub(super) fn checksum(file: &Path) -> io::Result<u64> {
    let mut content = BufReader::new(File::open(file)?);
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    while let bytes @ [_, ..] = content.fill_buf()? {
        hash.update(bytes);
        let length = bytes.len();
        content.consume(length);
    }
    Ok(hash.digest())
}

impl Piece {
    pub fn of(file: &Path, format: usize, id: PieceId) -> io::Result<Self> {
        Ok(Self { format, bytes: file.metadata()?.len(), checksum: checksum(file)?, id })
    }

    pub fn reference(&self) -> String {
        format!("{PIECES}{}-{}-{:016x}-{}", self.format, self.bytes, self.checksum, self.id)
    }

    pub(super) fn parse(reference: &str) -> Option<Self> {
        let mut parts = reference.strip_prefix(PIECES)?.split('-');
        let piece = Self {
            format: parts.next()?.parse().ok()?,
            bytes: parts.next()?.parse().ok()?,
            checksum: u64::from_str_radix(parts.next()?, 16).ok()?,
            id: PieceId::parse(parts.next()?)?,
        };
        (piece.reference() == reference).then_some(piece)
    }
}

/// The small pieces, if there are enough of them. A piece joins in only when the smaller ones together weigh as much,
/// so a large piece is seldom written again, and the number of pieces grows with the logarithm of the history.
pub fn worth_compacting(pieces: &[Piece]) -> Vec<Piece> {
    let mut pieces = pieces.to_vec();
    pieces.sort_by_key(|piece| (piece.bytes, piece.id));
    let mut smaller_bytes = 0;
    let mut chosen = 0;
    for (position, piece) in pieces.iter().enumerate().take(MOST_TO_COMPACT) {
        if smaller_bytes + piece.bytes > LARGEST_COMPACTION {
            break;
        }
        if piece.bytes <= smaller_bytes {
            chosen = position + 1;
        }
        smaller_bytes += piece.bytes;
    }
    pieces.truncate(if chosen < FEWEST_TO_COMPACT { 0 } else { chosen });
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_stay_few_and_are_seldom_written_again() {
        const PUSHES: u64 = 5000;
        let piece = |bytes| Piece { format: 2, bytes, checksum: 0, id: PieceId::random() };
        let mut pieces = Vec::new();
        let mut written = 0;
        for _ in 0..PUSHES {
            let group = worth_compacting(&pieces);
            let bytes: u64 = group.iter().map(|piece| piece.bytes).sum();
            pieces.retain(|piece| !group.contains(piece));
            pieces.extend((bytes > 0).then(|| piece(bytes)));
            pieces.push(piece(1));
            written += bytes;
            assert!(pieces.len() < 20, "{pieces:?}");
        }
        assert!(written < 12 * PUSHES, "{written}");
    }
}
