//! Edits a text file so that no reader sees half of it, no edit undoes another, and a kill leaves nothing behind.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::ingest::read_text;

/// Reads a text file, and takes one that does not exist for empty.
pub fn read_or_empty(path: &Path) -> Result<String> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        file => file.and_then(read_text).with_context(|| path.display().to_string()),
    }
}

/// Edits the file. `change` turns the old text into the new, and is called again if someone else edits the file meanwhile.
/// Returns the two texts.
pub fn edit(path: &Path, mut change: impl FnMut(&str) -> Result<String>) -> Result<(String, String)> {
    let name = || path.display().to_string();
    // A change that is refused must not even create a folder, so it is first tried with no lock.
    let mut before = read_or_empty(path)?;
    let mut after = change(&before)?;
    let target = target_of(path).with_context(name)?;
    let _turn = wait_for_turn(&target);
    let current = read_or_empty(path)?;
    if current != before {
        after = change(&current)?;
        before = current;
    }
    replace(&target, &after).with_context(name)?;
    Ok((before, after))
}

/// Resolves a path that may be a link to the file itself, and creates its folder.
fn target_of(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    std::fs::create_dir_all(folder_of(&path))?;
    match (path.canonicalize(), path.read_link()) {
        (Ok(target), _) => Ok(target),
        (Err(_), Ok(missing)) => Ok(folder_of(&path).join(missing)),
        (Err(_), Err(_)) => Ok(path),
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Takes the lock that editors share. It is on the folder, because each edit replaces the file, and it ends with the
/// process, however that ends. Where a folder cannot be locked, as on Windows and NFS, editors on this machine lock one
/// temporary file instead.
fn wait_for_turn(target: &Path) -> Option<File> {
    let locked = |file: io::Result<File>| file.ok().filter(|file| file.lock().is_ok());
    let shared = || File::options().write(true).create(true).truncate(false).open(shared_lock());
    locked(File::open(folder_of(target))).or_else(|| locked(shared()))
}

fn shared_lock() -> PathBuf {
    std::env::temp_dir().join("flakedesk-edit.lock")
}

fn replace(target: &Path, text: &str) -> io::Result<()> {
    // Opening it for writing refuses a file that is read-only, which a rename would not.
    let permissions = match File::options().append(true).open(target) {
        Ok(file) => Some(file.metadata()?.permissions()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // The name is always the same, so each edit clears away a draft that a killed one has left.
    let draft = target.with_added_extension("flakedesk-draft");
    std::fs::remove_file(&draft).ok();
    let fill = |file: &File| fill(file, text, permissions.clone());
    let written = write_unseen(&draft, fill).or_else(|_| fill(&File::create_new(&draft)?));
    let replaced = written.and_then(|()| std::fs::rename(&draft, target));
    if replaced.is_err() {
        std::fs::remove_file(&draft).ok();
    }
    replaced
}

fn fill(mut file: &File, text: &str, permissions: Option<Permissions>) -> io::Result<()> {
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

/// Gives the file a name only once it is whole.
#[cfg(target_os = "linux")]
fn write_unseen(path: &Path, fill: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    // These are the usual permissions of a new file, which the user's umask narrows.
    let anyone_may_edit = Mode::from_raw_mode(0o666);
    let flags = OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder_of(path), flags, anyone_may_edit)?);
    fill(&file)?;
    let unnamed = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, unnamed, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn write_unseen(_: &Path, _: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
