//! Walks XML element by element. [`Tag`] reads the tags, and quick-xml the comments and declarations.
//! Text is taken straight from the stream, so that gigabytes of captured output are passed over without being held.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, BufRead};

use quick_xml::Reader;
use quick_xml::errors::IllFormedError;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, Event};

use super::excerpt::Excerpt;
use super::tag::Tag;
use crate::ingest::fault::{Problem, limits, too_deep};
use crate::ingest::input::Input;

const CDATA_START: &[u8] = b"<![CDATA[";
const CDATA_END: &[u8] = b"]]>";
const CUT_SHORT: &str = "the file ends in the middle of the report; was the runner or the upload interrupted?";
/// The most that is read ahead at a time in search of a tag's end.
const LONGEST_STRIDE: usize = 8 << 20;
/// This many bytes are enough for nearly any element that has no children.
const LOOKAHEAD: usize = 1 << 10;
/// This many comments are enough for the counts with which node:test ends a report.
const KEPT_COMMENTS: usize = 12;
const COMMENT_WIDTH: usize = 80;

/// How many elements are open.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Depth(usize);

impl Depth {
    pub const DOCUMENT: Self = Self(0);
}

pub struct Xml<'a> {
    reader: Reader<Input<'a>>,
    scratch: Vec<u8>,
    /// The tag of the element that opened last.
    tag: Tag,
    end_tag: Tag,
    /// Whether the current element has no end tag, and so closes at the next step.
    is_closing: bool,
    /// The names of the elements that wait for their end tags, back to back, and where each starts.
    open_names: String,
    name_starts: Vec<usize>,
    depth: usize,
    last_comments: VecDeque<String>,
}

impl<'a> Xml<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self {
            reader: Reader::from_reader(input),
            scratch: Vec::new(),
            tag: Tag::default(),
            end_tag: Tag::default(),
            is_closing: false,
            open_names: String::new(),
            name_starts: Vec::new(),
            depth: 0,
            last_comments: VecDeque::new(),
        }
    }

    /// The depth of the current element, to pass to [`Self::child`].
    pub fn depth(&self) -> Depth {
        Depth(self.depth)
    }

    /// Moves to the next child of the element at `parent`, past whatever is left of the last one.
    /// Returns false once that element has closed.
    #[inline]
    pub fn child(&mut self, parent: Depth) -> Result<bool, Problem> {
        while self.depth >= parent.0 {
            match self.step(None)? {
                Step::Opened if self.depth == parent.0 + 1 => return Ok(true),
                Step::Ended => break,
                _ => {}
            }
        }
        Ok(false)
    }

    /// Moves to the next element at any depth inside the one at `ancestor`. Returns false once that has closed.
    pub fn descendant(&mut self, ancestor: Depth) -> Result<bool, Problem> {
        while self.depth >= ancestor.0.max(1) {
            if matches!(self.step(None)?, Step::Opened) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves past the rest of the current element.
    pub fn skip(&mut self) -> Result<(), Problem> {
        let element = self.depth();
        while self.descendant(element)? {}
        Ok(())
    }

    /// All the text inside the current element, which it closes. A very long text loses its middle.
    pub fn text(&mut self) -> Result<String, Problem> {
        let [text, _] = self.text_apart_from(&[])?;
        Ok(text)
    }

    /// Like [`Self::text`], but returns two texts: that outside the descendants with these names, and that inside them.
    pub fn text_apart_from(&mut self, others: &[&str]) -> Result<[String; 2], Problem> {
        let element = self.depth;
        let mut own = Excerpt::default();
        let mut theirs = Excerpt::default();
        while self.depth >= element.max(1) {
            if matches!(self.step(Some(&mut own))?, Step::Opened) && others.contains(&self.name()) {
                let other = self.depth;
                while self.depth >= other {
                    self.step(Some(&mut theirs))?;
                }
                theirs.push(b"\n");
            }
        }
        Ok([own, theirs].map(|text| unescape(&text.into_string()).into_owned()))
    }

    /// The current element's name, without its namespace.
    #[inline]
    pub fn name(&self) -> &str {
        self.tag.name()
    }

    /// The values of these attributes of the current element. The value of an absent one is empty.
    #[inline(always)]
    pub fn attributes<const N: usize>(&self, names: [&str; N]) -> Result<[Cow<'_, str>; N], Problem> {
        let values = self.tag.values(names).map_err(|_| self.malformed_attribute())?;
        Ok(if self.tag.has_references { values.map(unescape) } else { values.map(Cow::Borrowed) })
    }

    #[cold]
    fn malformed_attribute(&self) -> Problem {
        self.damaged(format!("an attribute of <{}> is not of the form name=\"value\"", self.name()))
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        self.tag.has_attribute(name)
    }

    /// The tag of the element that opened last.
    pub fn tag(&self) -> &Tag {
        &self.tag
    }

    /// Shows some of the markup that comes next, as it is written. Call this only just after an element has closed.
    #[inline]
    pub fn ahead(&mut self) -> Result<&[u8], Problem> {
        let input = self.reader.get_mut();
        input.begin_field(limits::FIELD_BYTES);
        if let Err(error) = input.peek(LOOKAHEAD) {
            return Err(self.damaged(error));
        }
        let input = self.reader.get_mut();
        input.consume(input.buffered().iter().take_while(|byte| byte.is_ascii_whitespace()).count());
        Ok(input.buffered())
    }

    /// Moves past some whole elements at the start of [`Self::ahead`].
    #[inline]
    pub fn pass_over(&mut self, bytes: usize) {
        self.reader.get_mut().consume(bytes);
    }

    /// The newest few comments, oldest first.
    pub fn last_comments(&self) -> impl Iterator<Item = &str> + Clone {
        self.last_comments.iter().map(String::as_str)
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> Problem {
        Problem::at(self.reader.get_ref().line(), cause)
    }

    #[inline]
    fn step(&mut self, text: Option<&mut Excerpt>) -> Result<Step, Problem> {
        if std::mem::take(&mut self.is_closing) {
            self.depth -= 1;
            return Ok(Step::Other);
        }
        self.read_markup(text)
    }

    fn read_markup(&mut self, text: Option<&mut Excerpt>) -> Result<Step, Problem> {
        read_text(self.reader.get_mut(), text).map_err(|error| self.damaged(error))?;
        match self.reader.get_ref().buffered() {
            [] if self.depth == 0 => Ok(Step::Ended),
            [] => Err(self.damaged(CUT_SHORT)),
            [_, b'!' | b'?', ..] => self.read_aside(),
            [_, b'/', ..] => self.close(),
            _ => self.open(),
        }
    }

    #[inline]
    fn open(&mut self) -> Result<Step, Problem> {
        read_tag(self.reader.get_mut(), &mut self.tag).map_err(|error| self.damaged(error))?;
        self.is_closing = self.tag.is_self_closing;
        if !self.is_closing {
            self.name_starts.push(self.open_names.len());
            self.open_names.push_str(self.tag.full_name());
        }
        self.depth += 1;
        if self.depth > limits::ELEMENT_DEPTH {
            return Err(self.damaged(too_deep("elements", limits::ELEMENT_DEPTH)));
        }
        Ok(Step::Opened)
    }

    fn close(&mut self) -> Result<Step, Problem> {
        read_tag(self.reader.get_mut(), &mut self.end_tag).map_err(|error| self.damaged(error))?;
        let found = self.end_tag.closed_name();
        let ill_formed = |error| quick_xml::Error::IllFormed(error);
        let Some(start) = self.name_starts.pop() else {
            return Err(self.damaged(ill_formed(IllFormedError::UnmatchedEndTag(found.to_owned()))));
        };
        let expected = &self.open_names[start..];
        if found != expected {
            let error = IllFormedError::MismatchedEndTag { expected: expected.to_owned(), found: found.to_owned() };
            return Err(self.damaged(ill_formed(error)));
        }
        self.open_names.truncate(start);
        self.depth -= 1;
        Ok(Step::Other)
    }

    /// Reads a comment, a declaration or an instruction.
    #[cold]
    fn read_aside(&mut self) -> Result<Step, Problem> {
        self.scratch.clear();
        match self.reader.read_event_into(&mut self.scratch) {
            Ok(Event::Comment(comment)) => {
                if self.last_comments.len() == KEPT_COMMENTS {
                    self.last_comments.pop_front();
                }
                self.last_comments.push_back(comment.into_inner().chars().take(COMMENT_WIDTH).collect());
                Ok(Step::Other)
            }
            Ok(Event::Eof) => Err(self.damaged(CUT_SHORT)),
            Ok(_) => Ok(Step::Other),
            Err(error) if matches!(error, quick_xml::Error::Syntax(_)) && self.reader.get_mut().peek(1)?.is_empty() => {
                Err(self.damaged(CUT_SHORT))
            }
            Err(quick_xml::Error::Io(error)) => Err(self.damaged(error)),
            Err(error) => Err(self.damaged(error)),
        }
    }
}

/// Consumes the tag that the input starts with.
#[inline]
fn read_tag(input: &mut Input, tag: &mut Tag) -> io::Result<()> {
    loop {
        let known = input.buffered().len();
        if let Some(length) = tag.read(&input.buffered()[1..]) {
            input.consume(1 + length);
            return Ok(());
        }
        if input.peek(known + known.min(LONGEST_STRIDE))?.len() == known {
            input.consume(known);
            return Err(io::Error::other(CUT_SHORT));
        }
    }
}

enum Step {
    Opened,
    Ended,
    Other,
}

/// Consumes text and CDATA up to the next tag. What is kept is still escaped.
#[inline]
fn read_text(input: &mut Input, mut kept: Option<&mut Excerpt>) -> io::Result<()> {
    let mut in_cdata = false;
    loop {
        input.begin_field(limits::FIELD_BYTES);
        let bytes = input.peek(CDATA_START.len())?;
        let (length, is_text) = match bytes {
            [] => return Ok(()),
            [b'<', ..] if !in_cdata && !bytes.starts_with(CDATA_START) => return Ok(()),
            [b'<', ..] if !in_cdata => (CDATA_START.len(), false),
            _ if in_cdata && bytes.starts_with(CDATA_END) => (CDATA_END.len(), false),
            [b'&', ..] if in_cdata => (1, true),
            [_, rest @ ..] if in_cdata => (1 + memchr::memchr2(b']', b'&', rest).unwrap_or(rest.len()), true),
            _ => (memchr::memchr(b'<', bytes).unwrap_or(bytes.len()), true),
        };
        match (&mut kept, &bytes[..length]) {
            _ if !is_text => in_cdata = !in_cdata,
            (Some(kept), b"&") if in_cdata => kept.push(b"&amp;"),
            (Some(kept), text) => kept.push(text),
            (None, _) => {}
        }
        input.consume(length);
    }
}

/// Resolves the five predefined entities and character references. Anything else stays as it is
/// written: runners do write illegal references, and entities from a DTD are never expanded.
fn unescape(raw: &str) -> Cow<'_, str> {
    const LONGEST_REFERENCE: usize = 12;
    if memchr::memchr(b'&', raw.as_bytes()).is_none() {
        return Cow::Borrowed(raw);
    }
    let mut pieces = raw.split('&');
    let mut text = String::with_capacity(raw.len());
    text.extend(pieces.next());
    for piece in pieces {
        let reference = piece.bytes().take(LONGEST_REFERENCE).position(|b| b == b';').and_then(|end| {
            let name = &piece[..end];
            let entity = resolve_xml_entity(name).and_then(|entity| entity.chars().next());
            Some((entity.or_else(|| BytesRef::new(name).resolve_char_ref().ok()?)?, &piece[end + 1..]))
        });
        let (first, rest) = reference.unwrap_or(('&', piece));
        text.push(first);
        text.push_str(rest);
    }
    Cow::Owned(text)
}
