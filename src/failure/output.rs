//! What a test printed.

use std::cell::RefCell;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;

use super::clean::clean;

/// Longer output loses its middle.
const OUTPUT_LIMIT: usize = 16 * 1024;

thread_local! {
    /// Each thread keeps its encoder, because setting one up takes longer than compressing a usual output.
    static ENCODER: RefCell<DeflateEncoder<Vec<u8>>> = RefCell::new(DeflateEncoder::new(Vec::new(), Compression::fast()));
}

/// An attempt's captured output: cleaned, masked, bounded and compressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output(Vec<u8>);

impl Output {
    /// Returns `None` if cleaning leaves nothing of the text.
    pub fn new(text: &str) -> Option<Self> {
        let text = without_empty_sections(&clean(text, OUTPUT_LIMIT));
        if text.is_empty() {
            return None;
        }
        let compressed = ENCODER.with_borrow_mut(|encoder| {
            encoder.write_all(text.as_bytes())?;
            encoder.reset(Vec::new())
        });
        // The encoder writes to memory, which cannot fail.
        compressed.ok().map(Self)
    }

    pub fn from_compressed(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub fn compressed(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> std::io::Result<String> {
        std::io::read_to_string(DeflateDecoder::new(self.compressed()).take(OUTPUT_LIMIT as u64))
    }
}

/// pytest writes a heading for each stream, even if nothing was printed on it.
fn without_empty_sections(text: &str) -> String {
    let is_heading = |line: &str| line.starts_with("---") && line.trim_matches('-').starts_with(" Captured ");
    let lines: Vec<&str> = text.split('\n').collect();
    let is_empty = |section: &[&str]| is_heading(section[0]) && section[1..].iter().all(|line| line.trim().is_empty());
    let sections = lines.chunk_by(|_, next| !is_heading(next)).filter(|section| !is_empty(section));
    sections.collect::<Vec<_>>().concat().join("\n").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_with_nothing_under_it_is_no_output() {
        let empty = "---- Captured Log ----\n\n";
        let printed = "---- Captured Out ----\nhello";
        assert_eq!(Output::new(empty), None);
        assert_eq!(Output::new(&format!("{empty}{printed}\n\n{empty}")).unwrap().text().unwrap(), printed);
    }
}
