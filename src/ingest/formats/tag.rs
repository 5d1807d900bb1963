//! One XML tag, taken apart in a single pass.
//!
//! Reports are nearly all tags. quick-xml goes over each three times, and that took as long as all the rest of an ingest.

use std::ops::Range;

/// Further attributes make a tag malformed, so that their list stays small.
const MOST_ATTRIBUTES: usize = 10_000;
const WORD_BYTES: usize = size_of::<u64>();

#[derive(Default)]
pub struct Tag {
    /// What stands between the brackets, less a slash at the end.
    text: String,
    /// Where in `text` the name stands, without its namespace.
    name: Range<usize>,
    /// Where in `text` the value of each attribute stands, without its quotes.
    values: Vec<Range<usize>>,
    pub has_references: bool,
    pub is_self_closing: bool,
}

/// An attribute is not of the form `name="value"`.
pub struct Malformed;

impl Tag {
    /// Reads the tag that follows a `<`, and returns its length with the `>`. Returns `None` if it does not end in
    /// these bytes.
    #[inline]
    pub fn read(&mut self, bytes: &[u8]) -> Option<usize> {
        let end = self.find_end(bytes)?;
        let inside = &bytes[..end];
        let unslashed = inside.strip_suffix(b"/");
        self.is_self_closing = unslashed.is_some();
        self.text.clear();
        // The input has been decoded, so it is valid.
        self.text.push_str(str::from_utf8(unslashed.unwrap_or(inside)).ok()?);
        self.name = 0..0;
        for byte in self.text.bytes().take_while(|byte| !byte.is_ascii_whitespace()) {
            self.name.end += 1;
            if byte == b':' && self.name.start == 0 {
                self.name.start = self.name.end;
            }
        }
        Some(end + 1)
    }

    /// The position of the first `>` outside quotes.
    #[inline]
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        self.values.clear();
        self.has_references = false;
        let mut open_quote = None;
        for start in (0..bytes.len()).step_by(WORD_BYTES) {
            let mut marks = marks(first_word(&bytes[start..]));
            while marks != 0 {
                let at = start + (marks.trailing_zeros() / u8::BITS) as usize;
                marks &= marks - 1;
                match (*bytes.get(at)?, open_quote) {
                    (byte, Some((quote, first))) if byte == quote => {
                        if self.values.len() < MOST_ATTRIBUTES {
                            self.values.push(first..at);
                        }
                        open_quote = None;
                    }
                    (quote @ (b'"' | b'\''), None) => open_quote = Some((quote, at + 1)),
                    (b'>', None) => return Some(at),
                    (byte, _) => self.has_references |= byte == b'&',
                }
            }
        }
        None
    }

    #[inline]
    pub fn name(&self) -> &str {
        &self.text[self.name.clone()]
    }

    /// The name with its namespace. The name of an end tag starts with its slash.
    #[inline]
    pub fn full_name(&self) -> &str {
        &self.text[..self.name.end]
    }

    /// The whole of an end tag, without its slash.
    pub fn closed_name(&self) -> &str {
        self.text.strip_prefix('/').unwrap_or_default().trim_ascii_end()
    }

    /// The values of these attributes, still escaped. The value of an absent one is empty.
    #[inline(always)]
    pub fn values<const N: usize>(&self, names: [&str; N]) -> Result<[&str; N], Malformed> {
        let mut found = [""; N];
        let mut done = self.name.end;
        for value in &self.values {
            let name = self.name_between(done, value).ok_or(Malformed)?;
            match names.iter().position(|wanted| wanted.as_bytes() == name) {
                Some(at) => found[at] = &self.text[value.clone()],
                None if name.contains(&b'=') => return Err(Malformed),
                None => {}
            }
            done = value.end + 1;
        }
        let rest = &self.text.as_bytes()[done..];
        if rest.iter().all(u8::is_ascii_whitespace) { Ok(found) } else { Err(Malformed) }
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        self.value_of(name).is_some()
    }

    /// The inside of the tag, before and after the value of an attribute.
    pub fn around_value_of(&self, name: &str) -> Option<(&str, &str)> {
        let value = self.value_of(name)?;
        Some((&self.text[..value.start], &self.text[value.end..]))
    }

    /// As in [`Self::values`], the last one counts if an attribute comes twice.
    fn value_of(&self, name: &str) -> Option<&Range<usize>> {
        let starts = std::iter::once(self.name.end).chain(self.values.iter().map(|value| value.end + 1));
        let named =
            starts.zip(&self.values).filter(|(start, value)| self.name_between(*start, value) == Some(name.as_bytes()));
        named.map(|(_, value)| value).last()
    }

    /// The name of the attribute that begins at `start` and has this value.
    #[inline(always)]
    fn name_between(&self, start: usize, value: &Range<usize>) -> Option<&[u8]> {
        let before_quote = self.text.as_bytes().get(start..value.start - 1)?;
        Some(before_quote.trim_ascii_end().strip_suffix(b"=")?.trim_ascii())
    }
}

/// The first eight bytes, with zeros for any that are missing.
#[inline]
fn first_word(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes.iter().rev().fold(0, |word, &byte| word << u8::BITS | u64::from(byte)),
    }
}

/// Sets the top bit of each byte that is a quote, `&` or `>`, and of a few others, in eight bytes at once.
#[inline]
fn marks(word: u64) -> u64 {
    /// Only these bits differ between `"`, `&` and `'`.
    const QUOTE_BITS: u8 = 0b101;
    const TOP_BIT: u8 = 0x80;
    let each = |byte| u64::from_ne_bytes([byte; WORD_BYTES]);
    // Taking one from a byte sets a top bit that was clear only if the byte was zero, or had to lend to its neighbour.
    let zeros = |word: u64| word.wrapping_sub(each(1)) & !word & each(TOP_BIT);
    zeros((word | each(QUOTE_BITS)) ^ each(b'\'')) | zeros(word ^ each(b'>'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use quick_xml::events::Event;

    use super::*;

    proptest! {
        #[test]
        fn it_agrees_with_quick_xml(
            name in "([a-z]{1,3}:)?[a-zé]{1,9}",
            first in "[a-c>'&#=/ é?]{0,20}",
            second in "[a-c>\"&#=/ é?]{0,20}",
            space in "[ \n\t]{0,2}",
            slash in "/?",
        ) {
            let whole = format!("<{name} a{space}={space}\"{first}\"{space} bb='{second}'{space}{slash}>");
            let mut reader = quick_xml::Reader::from_str(&whole);
            let Ok(Event::Start(theirs) | Event::Empty(theirs)) = reader.read_event() else { unreachable!() };
            let mut tag = Tag::default();
            prop_assert_eq!(tag.read(&whole.as_bytes()[1..whole.len() - 1]), None);
            prop_assert_eq!(tag.read(format!("{}\"'>", &whole[1..]).as_bytes()), Some(whole.len() - 1));
            prop_assert_eq!(tag.full_name(), theirs.name().0);
            prop_assert_eq!(Some(tag.name()), name.rsplit(':').next());
            prop_assert_eq!(tag.values(["bb", "c", "a"]).ok(), Some([&*second, "", &*first]));
            prop_assert_eq!(tag.has_references, whole.contains('&'));
            prop_assert_eq!(tag.is_self_closing, !slash.is_empty());
        }
    }

    #[test]
    fn an_attribute_without_quotes_or_a_value_is_malformed() {
        for text in ["t a=1>", "t a=1 b=\"2\">", "t b=\"2\" a>", "t \"2\">", "t\"2\">"] {
            let mut tag = Tag::default();
            tag.read(text.as_bytes()).unwrap();
            assert!(tag.values(["b"]).is_err(), "{text}");
        }
    }
}
