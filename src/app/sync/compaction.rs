//! Keeping the remote small, by replacing several pieces with their union.

use anyhow::Result;

use super::{Exchange, Traffic, piece_for};
use crate::app::merge::{Mark, MergeSource};
use crate::app::{Desk, Settings};
use crate::model::Period;
use crate::sync::{Piece, PieceId, worth_compacting};

/// What a sync that pushes does about the size of the remote.
#[derive(Clone, Copy, PartialEq)]
pub enum Upkeep {
    /// Compacts the small pieces, once there are enough of them.
    Routine,
    /// Makes one piece of them all, which drops the runs that were deleted.
    Compact,
    /// Does what `Compact` does, and also prunes the runs that are this much older than the newest.
    Prune(Period),
}

pub struct Compacted {
    pub before: Traffic,
    pub bytes_after: u64,
    pub pruned_runs: usize,
}

impl Exchange<'_> {
    pub(super) fn compact(&mut self, upkeep: Upkeep) -> Result<()> {
        let is_readable =
            |piece: &&Piece| self.done.skipped.iter().all(|skipped| skipped.reference != piece.reference());
        let mut group: Vec<Piece> = self.listing.pieces.iter().filter(is_readable).copied().collect();
        if upkeep == Upkeep::Routine {
            group = worth_compacting(&group);
        }
        if group.is_empty() {
            return Ok(());
        }
        let outcome = self.replace(group.clone(), upkeep);
        if outcome.is_err() && upkeep == Upkeep::Routine {
            // If some of them have gone, another writer has done the job.
            let left = self.remote.list()?.pieces;
            if group.iter().any(|piece| !left.contains(piece)) {
                return Ok(());
            }
        }
        outcome
    }

    /// Replaces a group of pieces with their union. The union is made from the pieces themselves, because this history
    /// may be pruned, or hold output that is not shared.
    fn replace(&mut self, group: Vec<Piece>, upkeep: Upkeep) -> Result<()> {
        // Whatever output the pieces hold, someone chose to share.
        let mut settings = Settings::default();
        settings.sync.share_output = true;
        let union = Desk::create(&self.remote.scratch_file(), settings)?;

        self.remote.fetch(&group)?;
        let mut merged = Vec::new();
        for piece in group {
            if self.merge_into(&union, &piece, MergeSource::File)? {
                merged.push(piece);
            }
        }
        let pruned_runs = match upkeep {
            Upkeep::Prune(age) => union.prune(age)?.len(),
            Upkeep::Routine | Upkeep::Compact => 0,
        };
        let file = self.remote.scratch_file();
        let is_worthwhile = merged.len() > 1 || pruned_runs > 0;
        if !is_worthwhile || union.write_changes(Mark(0), &self.state.identity, &file)?.is_none() {
            return Ok(());
        }
        let new = piece_for(&file, PieceId::replacing(merged.iter().map(|piece| piece.id)))?;
        self.remote.replace(&merged, &new, &file)?;

        self.remember(new.id, merged.iter().map(|piece| piece.id))?;
        let mut before = Traffic::default();
        merged.iter().for_each(|piece| before.add(piece));
        self.done.compacted = Some(Compacted { before, bytes_after: new.bytes, pruned_runs });
        Ok(())
    }
}
