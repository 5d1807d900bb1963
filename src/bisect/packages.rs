//! Lends the checkout's `node_modules` to a copy of it.

use std::io;
use std::path::Path;

pub const NODE_MODULES: &str = "node_modules";

pub fn is_installed_package(path: &Path) -> bool {
    path.iter().any(|part| part == NODE_MODULES)
}

#[cfg(unix)]
fn link(target: &Path, place: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, place)
}

#[cfg(windows)]
fn link(target: &Path, place: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_file() { symlink_file(target, place) } else { symlink_dir(target, place) }
}

/// Links each package by itself. One that is the project's own, as in a workspace, then leads to the copy's code,
/// and the caches that tools keep in this folder stay out of the user's.
pub fn lend(folder: &Path, checkout: &Path, copy: &Path) -> io::Result<()> {
    std::fs::create_dir_all(copy.join(folder))?;
    for entry in std::fs::read_dir(checkout.join(folder))? {
        let name = entry?.file_name();
        let package = folder.join(&name);
        let name = name.to_string_lossy();
        let Ok(target) = checkout.join(&package).canonicalize() else { continue };
        if target.is_dir() && (name.starts_with('@') || name == ".bin") {
            lend(&package, checkout, copy)?;
        } else if !name.starts_with('.') || name == ".pnpm" {
            let in_project = target.strip_prefix(checkout).ok().filter(|path| !is_installed_package(path));
            link(&in_project.map_or_else(|| target.clone(), |path| copy.join(path)), &copy.join(package))?;
        }
    }
    Ok(())
}
