//! What must hold when the process, the disk, the input or the reader of the output misbehaves.

mod credentials;
mod limits;
mod pipes;
mod writes;
