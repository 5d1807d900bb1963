//! Listing, fetching, pushing and replacing the pieces in a remote.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use super::piece::{PIECES, Piece, PieceId, checksum};
use super::scratch::{Prompts, REMOTE, ScratchRepository};
use super::{Result, SyncError, without_credentials};
use crate::model::text::one_line;

/// Its commit tells this remote from all others, however its address is written, and from itself once it is emptied.
const IDENTITY: &str = "refs/flakedesk/id";
/// A piece is cut into files of this size, because hosts refuse large ones.
const PART_BYTES: u64 = 32 << 20;
/// Whatever the user's configuration says, a push sends these refs and no more.
const PUSH: [&str; 6] =
    ["push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"];

pub struct Remote {
    git: ScratchRepository,
}

/// What a remote holds.
#[derive(Default, PartialEq)]
pub struct Listing {
    /// This is `None` until someone has pushed.
    pub identity: Option<String>,
    pub pieces: Vec<Piece>,
    /// The refs among the pieces whose names this program cannot read.
    pub unreadable_refs: Vec<String>,
}

impl Remote {
    /// `name` is that of one of the checkout's remotes, a URL, or a path from `folder`.
    pub fn new(name: &str, checkout: &Path, folder: &Path, prompts: Prompts) -> Result<Self> {
        Ok(Self { git: ScratchRepository::new(name, checkout, folder, prompts)? })
    }

    /// The address to which pushes go, with no credentials.
    pub fn address(&self) -> String {
        without_credentials(self.git.push_address())
    }

    /// Returns a new path for a file that is removed when this is dropped.
    pub fn scratch_file(&self) -> PathBuf {
        self.git.path(&format!("{}.db", PieceId::random()))
    }

    pub fn list(&self) -> Result<Listing> {
        let listed = self.git.run(&["ls-remote", "--refs", REMOTE, "refs/flakedesk/*"])?;
        let mut listing = Listing::default();
        for (commit, reference) in listed.lines().filter_map(|line| line.split_once('\t')) {
            match Piece::parse(reference) {
                Some(piece) => listing.pieces.push(piece),
                None if reference == IDENTITY => listing.identity = Some(commit.to_owned()),
                None if reference.starts_with(PIECES) => listing.unreadable_refs.push(one_line(reference).into_owned()),
                None => {}
            }
        }
        Ok(listing)
    }

    /// Gives a remote that has no identity one, and returns it. Of several writers who try at once, one decides it.
    pub fn identify(&self) -> Result<String> {
        let token = format!("{}\n", PieceId::random());
        self.commit(IDENTITY, "", token.as_bytes(), token.len() as u64)?;
        let pushed = self.push(&[IDENTITY]);
        match self.list()?.identity {
            Some(identity) => Ok(identity),
            None => pushed.and(Err(SyncError::Git("it pushes to one repository and fetches from another".to_owned()))),
        }
    }

    /// Downloads all of these, or none.
    pub fn fetch(&self, pieces: &[Piece]) -> Result<()> {
        if pieces.is_empty() {
            return Ok(());
        }
        let mut refspecs = tempfile::tempfile()?;
        for reference in pieces.iter().map(Piece::reference) {
            writeln!(refspecs, "+{reference}:{reference}")?;
        }
        let options = ["--no-tags", "--no-prune", "--no-recurse-submodules", "--no-auto-gc", "--keep", "--stdin"];
        self.git.run_from(refspecs, &[&["fetch", "--quiet"], &options[..], &[REMOTE]].concat())
    }

    /// Writes out the file of a piece that was fetched. It is never larger than the piece's name says.
    pub fn unpack(&self, piece: &Piece, to: &Path) -> Result<()> {
        let tree = self.git.run(&["ls-tree", "--long", "--full-tree", &piece.reference()])?;
        let mut parts = Vec::new();
        let mut bytes: u64 = 0;
        for entry in tree.lines() {
            let [_, "blob", id, size, _] = Vec::from_iter(entry.split_whitespace())[..] else {
                return Err(SyncError::Misnamed);
            };
            bytes = bytes.saturating_add(size.parse().map_err(|_| SyncError::Misnamed)?);
            parts.push(id);
        }
        if bytes != piece.bytes || parts.len() as u64 != bytes.div_ceil(PART_BYTES) {
            return Err(SyncError::Misnamed);
        }
        let file = File::create(to)?;
        parts.into_iter().try_for_each(|id| self.git.run_into(&file, &["cat-file", "blob", id]))?;
        if checksum(to)? == piece.checksum { Ok(()) } else { Err(SyncError::Misnamed) }
    }

    /// Lists every piece that a fetched one stands for: those that it replaced, those that they replaced, and so on.
    /// Its commit's message names them, so that a piece that was compacted can be told from one that was lost.
    pub fn replaced_by(&self, piece: &Piece) -> Result<BTreeSet<PieceId>> {
        let commit = self.git.run(&["cat-file", "commit", &piece.reference()])?;
        Ok(commit.lines().filter_map(PieceId::parse).collect())
    }

    pub fn add(&self, piece: &Piece, file: &Path) -> Result<()> {
        self.commit(&piece.reference(), "", File::open(file)?, piece.bytes)?;
        self.push(&[&piece.reference()])
    }

    /// Adds a piece, and deletes the fetched pieces that it replaces. At no moment does the remote hold neither.
    pub fn replace(&self, old: &[Piece], new: &Piece, file: &Path) -> Result<()> {
        let addition = new.reference();
        let mut replaced = BTreeSet::from_iter(old.iter().map(|piece| piece.id));
        for piece in old {
            replaced.extend(self.replaced_by(piece)?);
        }
        let message: String = replaced.iter().map(|id| format!("{id}\n")).collect();
        self.commit(&addition, &message, File::open(file)?, new.bytes)?;
        let old = Vec::from_iter(old.iter().map(Piece::reference));
        // With a lease on each, only one of two writers who compact at once succeeds, and nothing is stored twice.
        let leases = old.iter().map(|reference| format!("--force-with-lease={reference}:{reference}"));
        let deletions = old.iter().map(|reference| format!(":{reference}"));
        let removal = Vec::from_iter(leases.chain(deletions));
        let removal = Vec::from_iter(removal.iter().map(String::as_str));
        match self.push(&[&["--atomic", &addition], &removal[..]].concat()) {
            Err(SyncError::Git(said)) if said.contains("does not support --atomic") => {
                self.push(&[&addition])?;
                self.push(&removal)
            }
            outcome => outcome,
        }
    }

    fn push(&self, arguments: &[&str]) -> Result<()> {
        self.git.run(&[&PUSH[..], &[REMOTE], arguments].concat()).map(drop)
    }

    /// Makes a commit with no parent in the scratch repository. It names nobody, and has no date.
    fn commit(&self, reference: &str, message: &str, mut content: impl Read, bytes: u64) -> Result<()> {
        let mut script = tempfile::tempfile()?;
        write!(script, "commit {reference}\ncommitter flakedesk <flakedesk@invalid> 0 +0000\n")?;
        write!(script, "data {}\n{message}", message.len())?;
        for part in 0..bytes.div_ceil(PART_BYTES) {
            let length = PART_BYTES.min(bytes - part * PART_BYTES);
            write!(script, "M 100644 inline part-{part:03}\ndata {length}\n")?;
            std::io::copy(&mut content.by_ref().take(length), &mut script)?;
        }
        // The fastest level saves nearly as much as the usual one, in a fraction of the time.
        let settings = ["-c", "pack.compression=1", "-c", "fastimport.unpackLimit=0"];
        self.git.run_from(script, &[&settings[..], &["fast-import", "--quiet", "--force", "--depth=0"]].concat())
    }
}
