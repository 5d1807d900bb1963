//! Packs and unpacks the history.

use std::io::{self, read_to_string};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};

use crate::Files;
use crate::calendar::HISTORY;

pub fn pack(files: &Files) -> io::Result<Vec<u8>> {
    // One run is larger than gzip's window, so the same report of successive runs goes side by side.
    let mut entries: Vec<_> = files.iter().collect();
    entries.sort_by_key(|(path, _)| (path.ends_with(".xml"), path.split_once('/').map(|(_run, below)| below)));

    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    for (path, text) in entries {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(HISTORY.end);
        tar.append_data(&mut header, path, text.as_bytes())?;
    }
    tar.into_inner()?.finish()
}

pub fn unpack(bytes: &[u8]) -> io::Result<Files> {
    tar::Archive::new(GzDecoder::new(bytes))
        .entries()?
        .map(|entry| {
            let entry = entry?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            Ok((path, read_to_string(entry)?))
        })
        .collect()
}
