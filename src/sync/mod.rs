//! Keeps history files in a git remote, through the user's own `git`. No SQL, and no knowledge of what they hold.
//!
//! Each file is a *piece*: a commit with no parent, under a ref of its own, so that pushes never collide.

mod credentials;
mod piece;
mod remote;
mod scratch;
mod unattended;

pub use self::credentials::without_credentials;
pub use self::piece::{LARGEST_PIECE, Piece, PieceId, format_of, worth_compacting};
pub use self::remote::{Listing, Remote};
pub use self::scratch::Prompts;

#[derive(Debug, thiserror::Error)]
pub enum SyncError {
    #[error("git is not on the PATH; install git 2.31 or later")]
    NoGit,
    /// What git said, with no credentials.
    #[error("{0}")]
    Git(String),
    #[error("git asked a question that cannot be answered here")]
    Asked,
    #[error("git did not finish within {0} minutes")]
    TimedOut(u64),
    #[error("it does not hold the file that its name describes")]
    Misnamed,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, SyncError>;
