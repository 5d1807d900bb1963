//! Exchanging the history with a git remote: merge what is new there, then push what is new here.

mod compaction;
mod receiving;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

pub use self::compaction::{Compacted, Upkeep};
pub use self::receiving::{Obstacle, Skipped};
use super::merge::Mark;
use super::{Desk, Home, Settings};
use crate::store::{FORMAT, RemoteState};
use crate::sync::{LARGEST_PIECE, Listing, Piece, PieceId, Prompts, Remote, without_credentials};

/// Reading publishes nothing, so it may go to a remote that nobody named.
const USUAL_REMOTE: &str = "origin";

/// No remote has this identity, so the changes that it lacks are all that a history holds.
const NO_REMOTE: &str = "nobody";

pub struct SyncRequest<'a> {
    /// A remote to use in place of the one in the settings, with the folder that a path starts from.
    pub remote: Option<(&'a str, &'a Path)>,
    /// How to keep the remote small after pushing. With `None`, the sync only reads.
    pub push: Option<Upkeep>,
    pub prompts: Prompts,
    /// This is called before the history first publishes anything to the remote.
    pub on_first_push: &'a dyn Fn(Publication),
}

/// What a first push is about to make readable, and where.
pub struct Publication {
    pub address: String,
    pub shares_output: bool,
}

/// What a sync did.
#[derive(Default)]
pub struct Synced {
    /// The remote as the user named it, with no credentials.
    pub remote: String,
    /// Whether the remote has no history at all.
    pub was_empty: bool,
    pub received: Traffic,
    pub sent: Traffic,
    pub skipped: Vec<Skipped>,
    /// The pieces that the remote once had and has lost, as when it is restored from a backup.
    pub lost: BTreeSet<PieceId>,
    pub compacted: Option<Compacted>,
    /// Why routine compacting failed, which loses nothing.
    pub not_compacted: Option<String>,
    /// Why the sync stopped after it had reached the remote. What it had done by then stays done.
    pub error: Option<anyhow::Error>,
}

impl Synced {
    pub fn is_complete(&self) -> bool {
        self.error.is_none() && self.skipped.is_empty() && !self.has_unmended_loss()
    }

    /// Whether the remote has lost pieces, and this history has not been pushed again in their place.
    pub fn has_unmended_loss(&self) -> bool {
        !self.lost.is_empty() && self.sent.pieces == 0
    }

    /// Whether the sync should be reported as failed. A damaged piece does not count, because it would fail every sync
    /// of the whole team, and none of them could mend it.
    pub fn has_failed(&self) -> bool {
        self.error.is_some() || self.skipped.iter().any(|piece| !piece.is_damaged())
    }
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub pieces: usize,
    pub bytes: u64,
}

impl Traffic {
    fn add(&mut self, piece: &Piece) {
        self.pieces += 1;
        self.bytes += piece.bytes;
    }
}

/// A sync in progress.
struct Exchange<'a> {
    desk: &'a Desk,
    remote: &'a Remote,
    state: RemoteState,
    listing: Listing,
    done: Synced,
}

/// Syncs the history at `path`. If the remote cannot be reached, nothing changes and no history is created.
pub fn sync(path: &Path, settings: &Settings, request: &SyncRequest) -> Result<Synced> {
    let in_settings = settings.sync.remote.as_deref().map(|name| (name, settings.root.as_path()));
    let (name, folder) = match request.remote.or(in_settings) {
        Some(named) => named,
        None if request.push.is_none() => (USUAL_REMOTE, settings.root.as_path()),
        None => bail!(
            "no remote is named, so nothing was synced; run `flakedesk sync origin`, \
             or set `remote = \"origin\"` under [sync] in flakedesk.toml"
        ),
    };
    ensure!(!name.trim().is_empty(), "the remote's name is empty; give a remote's name, a URL or a path");
    let shown = without_credentials(name);
    let remote = Remote::new(name, &settings.root, folder, request.prompts)?;
    let listing = remote.list().with_context(|| format!("could not reach {shown}, and the history is as it was"))?;

    let was_empty = listing.pieces.is_empty() && listing.unreadable_refs.is_empty();
    let done = Synced { remote: shown, was_empty, ..Synced::default() };
    if was_empty && !path.exists() {
        return Ok(done);
    }
    let desk = Desk::create(path, settings.clone())?;
    let mut exchange = Exchange { desk: &desk, remote: &remote, state: RemoteState::default(), listing, done };
    exchange.done.error = exchange.run(request).err();
    Ok(exchange.done)
}

impl Exchange<'_> {
    fn run(&mut self, request: &SyncRequest) -> Result<()> {
        let name = self.done.remote.clone();
        let not_pushed = || format!("could not push to {name}, so the work here is kept for the next sync");
        let identity = match self.listing.identity.clone() {
            Some(identity) => Ok(identity),
            None if request.push.is_some() => self.remote.identify(),
            None => Ok(String::new()),
        };
        // A remote that refuses pushes is still read.
        self.state = self.desk.store.reach_remote(identity.as_deref().unwrap_or_default(), &name)?;
        self.receive().with_context(|| format!("could not fetch all of {name}"))?;
        let Some(upkeep) = request.push else { return Ok(()) };
        identity.with_context(not_pushed)?;

        let sent = self.send(request.on_first_push).with_context(not_pushed)?;
        if upkeep == Upkeep::Routine {
            // The piece just sent stays out, so that peers who have all the others need not fetch them again.
            self.done.not_compacted = self.compact(upkeep).err().map(|error| format!("{error:#}"));
            return Ok(());
        }
        self.listing.pieces.extend(sent);
        self.compact(upkeep).with_context(|| format!("could not compact {name}, which has lost nothing"))
    }

    fn send(&mut self, on_first_push: &dyn Fn(Publication)) -> Result<Option<Piece>> {
        let RemoteState { identity, pushed } = &self.state;
        let file = self.remote.scratch_file();
        // Nothing records which rows came in which piece, so after a loss the whole history is sent.
        let written = match self.done.lost.is_empty() {
            true => self.desk.write_changes(Mark(pushed.unwrap_or(0)), identity, &file)?,
            false => self.desk.write_changes(Mark(0), NO_REMOTE, &file)?,
        };
        let Some((mark, _)) = written else { return Ok(None) };
        let piece = piece_for(&file, PieceId::random())?;
        if pushed.is_none() {
            let shares_output = self.desk.settings.sync.share_output;
            on_first_push(Publication { address: self.remote.address(), shares_output });
        }
        self.remote.add(&piece, &file)?;
        // A kill just here makes the next sync send the same again, which changes nothing for anyone.
        let store = &self.desk.store;
        store.transact(|| {
            store.add_known_piece(identity, piece.id.0)?;
            self.done.lost.iter().try_for_each(|id| store.forget_piece(identity, id.0))?;
            store.set_pushed(identity, mark.0)
        })?;
        self.done.sent.add(&piece);
        Ok(Some(piece))
    }
}

fn piece_for(file: &Path, id: PieceId) -> Result<Piece> {
    let piece = Piece::of(file, FORMAT, id)?;
    ensure!(
        piece.bytes <= LARGEST_PIECE,
        "a piece may be at most {} MiB; `flakedesk prune` first",
        LARGEST_PIECE >> 20
    );
    Ok(piece)
}

impl Desk {
    /// Whether there is work that the team's remote lacks. With no remote in the settings, that is the last one synced.
    pub fn has_unshared_work(&self) -> Result<bool> {
        let name = self.settings.sync.remote.as_deref().map(without_credentials);
        let state = match (&self.home, self.store.last_remote(name.as_deref())?) {
            (Home::File(_), Some(state)) => state,
            (Home::File(_), None) if name.is_some() => RemoteState::default(),
            _ => return Ok(false),
        };
        self.has_changes(Mark(state.pushed.unwrap_or(0)), &state.identity)
    }
}
