//! The stored form of what is kept only to save work, and can always be worked out again.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Writes a value, followed by a checksum. Raise `version` whenever the value's layout or its meaning changes.
pub fn seal(value: &impl Serialize, version: u64) -> anyhow::Result<Vec<u8>> {
    let mut bytes = postcard::to_vec(value)?;
    let checksum = xxh3_64_with_seed(&bytes, version);
    bytes.extend(checksum.to_le_bytes());
    Ok(bytes)
}

/// Returns `None` if the bytes are damaged, or were written under another version.
pub fn unseal<T: DeserializeOwned>(sealed: &[u8], version: u64) -> Option<T> {
    let (bytes, checksum) = sealed.split_last_chunk()?;
    if xxh3_64_with_seed(bytes, version) != u64::from_le_bytes(*checksum) {
        return None;
    }
    postcard::from_bytes(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_bytes_of_the_same_version_are_read() {
        let mut sealed = seal(&[3_u32, 400], 1).unwrap();
        assert_eq!(unseal(&sealed, 1), Some([3_u32, 400]));
        assert_eq!(unseal::<[u32; 2]>(&sealed, 2), None);
        assert_eq!(unseal::<[u32; 2]>(&sealed[..4], 1), None);
        sealed[0] = 4;
        assert_eq!(unseal::<[u32; 2]>(&sealed, 1), None);
    }
}
