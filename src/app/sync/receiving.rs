//! Merging the remote's pieces that this history lacks.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Exchange;
use crate::app::Desk;
use crate::app::merge::{Flaw, MergeSource, flaw};
use crate::store::FORMAT;
use crate::sync::{LARGEST_PIECE, Piece, PieceId, SyncError, format_of};

/// How often to start again because someone else has compacted the remote meanwhile.
const ROUNDS: usize = 20;

/// A piece that was left as it is.
pub struct Skipped {
    pub reference: String,
    pub obstacle: Obstacle,
}

/// Why a piece was not merged.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    /// Nobody can ever read the piece, for this reason.
    #[error("{0}")]
    Damaged(String),
    #[error("it is from a newer flakedesk; upgrade to read it")]
    Newer,
    /// Git failed, and may do better next time.
    #[error("{0}")]
    Undelivered(String),
}

impl Skipped {
    pub fn is_damaged(&self) -> bool {
        matches!(self.obstacle, Obstacle::Damaged(_))
    }
}

impl Exchange<'_> {
    pub(super) fn receive(&mut self) -> Result<()> {
        for _ in 0..ROUNDS {
            let wanted = self.wanted()?;
            let is_fetched = self.remote.fetch(&wanted).is_ok();
            if !is_fetched {
                let listing = self.remote.list()?;
                if wanted.iter().any(|piece| !listing.pieces.contains(piece)) {
                    self.listing = listing;
                    continue;
                }
            }
            for piece in wanted {
                // One piece that git cannot deliver must not hold back the others.
                let fetched = if is_fetched { Ok(()) } else { self.remote.fetch(&[piece]) };
                match fetched {
                    Ok(()) => self.take(&piece)?,
                    Err(error) => self.skip(piece.reference(), Obstacle::Undelivered(error.to_string())),
                }
            }
            let lost = self.lost_pieces()?;
            if !lost.is_empty() {
                // A listing that was taken while someone compacted may lack both the old pieces and the new one.
                let listing = self.remote.list()?;
                if listing != self.listing {
                    self.listing = listing;
                    continue;
                }
            }
            self.done.lost = lost;
            return self.desk.renew_shortcuts();
        }
        bail!("it keeps changing; try again")
    }

    /// Lists the pieces to fetch, largest first. Those that this program could not read are skipped without being
    /// fetched.
    fn wanted(&mut self) -> Result<Vec<Piece>> {
        let known = self.known_pieces()?;
        self.done.skipped.clear();
        for reference in self.listing.unreadable_refs.clone() {
            let obstacle = match format_of(&reference) {
                Some(format) if format > FORMAT => Obstacle::Newer,
                _ => Obstacle::Damaged("its name is not that of a piece".to_owned()),
            };
            self.skip(reference, obstacle);
        }
        let mut wanted = Vec::new();
        for piece in self.listing.pieces.clone() {
            if piece.format > FORMAT {
                self.skip(piece.reference(), Obstacle::Newer);
            } else if piece.bytes > LARGEST_PIECE {
                let cause = format!("it is larger than {} MiB", LARGEST_PIECE >> 20);
                self.skip(piece.reference(), Obstacle::Damaged(cause));
            } else if !known.contains(&piece.id) {
                wanted.push(piece);
            }
        }
        wanted.sort_by_key(|piece| std::cmp::Reverse(piece.bytes));
        Ok(wanted)
    }

    /// Returns the pieces whose content this history has. A new piece that replaces only such pieces joins them
    /// without being fetched.
    fn known_pieces(&self) -> Result<BTreeSet<PieceId>> {
        let gone = self.gone_pieces()?;
        let successor = PieceId::replacing(gone.iter().copied());
        if self.listing.pieces.iter().any(|piece| piece.id == successor) {
            self.remember(successor, gone)?;
        }
        Ok(self.desk.store.known_pieces(&self.state.identity)?.into_iter().map(PieceId).collect())
    }

    /// Returns the pieces that the remote once had, and that no piece is yet known to have replaced.
    fn gone_pieces(&self) -> Result<BTreeSet<PieceId>> {
        let listed = BTreeSet::from_iter(self.listing.pieces.iter().map(|piece| piece.id));
        let known = self.desk.store.known_pieces(&self.state.identity)?.into_iter().map(PieceId);
        Ok(known.filter(|id| !listed.contains(id)).collect())
    }

    /// Once every new piece is merged, those that are still gone have been lost.
    fn lost_pieces(&self) -> Result<BTreeSet<PieceId>> {
        // A piece that could not be read this time may be the one that replaced them.
        let has_read_all = self.done.skipped.iter().all(Skipped::is_damaged);
        // With no identity, the pieces may have been those of another remote.
        let is_identified = !self.state.identity.is_empty();
        if has_read_all && is_identified { self.gone_pieces() } else { Ok(BTreeSet::new()) }
    }

    /// Notes that this history has the content of a piece, which takes the place of some others.
    pub(super) fn remember(&self, piece: PieceId, replaced: impl IntoIterator<Item = PieceId>) -> Result<()> {
        let store = &self.desk.store;
        let identity = &self.state.identity;
        let note = || {
            store.add_known_piece(identity, piece.0)?;
            replaced.into_iter().try_for_each(|id| store.forget_piece(identity, id.0))
        };
        Ok(store.transact(note)?)
    }

    fn take(&mut self, piece: &Piece) -> Result<()> {
        if self.merge_into(self.desk, piece, MergeSource::Remote(self.state.identity.clone()))? {
            let mut replaced = self.gone_pieces()?;
            if !replaced.is_empty() {
                replaced = &replaced & &self.remote.replaced_by(piece)?;
            }
            self.remember(piece.id, replaced)?;
            self.done.received.add(piece);
        }
        Ok(())
    }

    /// Merges a fetched piece. One that cannot be read is skipped, and then this returns false.
    pub(super) fn merge_into(&mut self, desk: &Desk, piece: &Piece, source: MergeSource) -> Result<bool> {
        let file = self.remote.scratch_file();
        let unpacked = self.remote.unpack(piece, &file).map_err(anyhow::Error::from);
        let merged = unpacked.and_then(|()| desk.merge(&file, source));
        std::fs::remove_file(&file).ok();
        let Err(error) = merged else { return Ok(true) };
        let obstacle = match (flaw(&error), error.downcast_ref()) {
            (Some(Flaw::Newer(_)), _) => Obstacle::Newer,
            (Some(flaw @ Flaw::Oversized(_)), _) => Obstacle::Damaged(flaw.to_string()),
            (Some(Flaw::Foreign | Flaw::Damaged | Flaw::Altered), _) => Obstacle::Damaged("it is damaged".to_owned()),
            (None, Some(SyncError::Misnamed)) => Obstacle::Damaged(error.to_string()),
            (None, Some(SyncError::Git(_))) => Obstacle::Undelivered(error.to_string()),
            // Anything else is a fault of this machine, and says nothing about the piece.
            (Some(Flaw::Unreadable) | None, _) => return Err(error),
        };
        self.skip(piece.reference(), obstacle);
        Ok(false)
    }

    fn skip(&mut self, reference: String, obstacle: Obstacle) {
        self.done.skipped.push(Skipped { reference, obstacle });
    }
}
