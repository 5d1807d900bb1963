//! Recognises a report by its content and hands it to the reader of its format.
//!
//! A reader takes its input and a [`Recorder`], and is listed in one of the two tables below.

mod assembly;
mod ctrf;
mod doubts;
mod excerpt;
mod framework;
mod gotest;
mod guard;
mod head;
mod jest;
pub(super) mod json;
mod junit;
mod lenient;
mod mend;
mod namesakes;
mod nunit;
mod playwright;
mod producers;
mod reportlog;
mod table;
mod tag;
mod testng;
mod texts;
mod tracking;
mod trx;
mod xml;
mod xunit;

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;

use self::head::Head;
pub use self::junit::FamiliarCases;
pub use self::producers::producers_table;
use self::xml::{Depth, Xml};
use super::fault::Problem;
use super::input::Input;
use super::recorder::Recorder;
use super::sheet::{self, Header};
use crate::model::words;

words! {
    /// Where one run has the same results in two formats, the earlier one here is kept: it shows more retries.
    pub enum Format {
        Table = "table",
        GoTest = "go-test",
        Playwright = "playwright",
        ReportLog = "pytest-reportlog",
        Jest = "jest",
        Ctrf = "ctrf",
        TestNg = "testng",
        // This format has no failure text, but keeps the retries and quarantined failures that pytest's JUnit may hide.
        Tracking = "pytest-tracking",
        Trx = "trx",
        NUnit = "nunit",
        XUnit = "xunit",
        JUnit = "junit",
    }
}

impl Format {
    /// Whether its reader records attempts in the order in which they ran.
    pub fn shows_order(self) -> bool {
        !matches!(self, Self::Table | Self::Tracking)
    }
}

type XmlReader = fn(&mut Xml, &mut Recorder) -> Result<(), Problem>;
type TextReader = fn(Input, &mut Recorder) -> Result<(), Problem>;
type Recogniser = fn(&Head) -> bool;

/// Each reader comes with the names that the root element of its format may have.
const XML_READERS: [(&[&str], XmlReader); 5] = [
    (&["testsuites", "testsuite"], junit::read),
    (&["testng-results"], testng::read),
    (&["TestRun"], trx::read),
    (&["test-run", "test-results", "test-suite"], nunit::read),
    (&["assemblies", "assembly"], xunit::read),
];

/// The first reader that recognises the start of a file reads it.
const JSON_READERS: [(Recogniser, TextReader); 7] = [
    (gotest::recognises, gotest::read),
    (reportlog::recognises, reportlog::read),
    (tracking::recognises, tracking::read),
    (ctrf::recognises, ctrf::read),
    (jest::recognises, jest::read),
    (playwright::recognises, playwright::read),
    (|head| table::is_header(&head.keys), table::read_json_lines),
];

pub fn read(source: impl Read, out: &mut Recorder) -> Result<(), Problem> {
    let mut input = Input::text(source, None);
    let start = input.peek(sheet::HEAD_BYTES)?;
    if start.trim_ascii_start().starts_with(b"<") {
        let encoding = declared_encoding(start);
        return read_xml(Xml::new(Input::text(input, Some(encoding))), out);
    }
    let head = Head::new(input.peek(head::BYTES)?);
    if let Some((_, read)) = JSON_READERS.iter().find(|(recognises, _)| recognises(&head)) {
        return read(input, out);
    }
    match Header::find(head.bytes, table::is_header) {
        Some(header) if head.keys.is_empty() => table::read_csv(input, &header, out),
        _ => Err(head.refusal()),
    }
}

/// The encoding that the XML declaration names. A file in UTF-16 has a byte order mark, and is already decoded.
fn declared_encoding(start: &[u8]) -> &'static Encoding {
    let declared = match quick_xml::Reader::from_reader(start).read_event() {
        Ok(Event::Decl(declaration)) => {
            declaration.encoding().and_then(|label| Encoding::for_label(label.ok()?.as_bytes()))
        }
        _ => None,
    };
    declared.map_or(UTF_8, Encoding::output_encoding)
}

/// Reads every root element: GitLab stores a job's reports back to back in one file.
fn read_xml(mut xml: Xml, out: &mut Recorder) -> Result<(), Problem> {
    if !xml.child(Depth::DOCUMENT).map_err(|problem| Problem::Unrecognisable(problem.into()))? {
        return Err(Problem::Empty);
    }
    let read_first = reader_of(xml.name()).ok_or(Problem::NotAReport)?;
    read_first(&mut xml, out)?;
    while xml.child(Depth::DOCUMENT)? {
        let stray = || xml.damaged(format!("<{}> follows the end of the report", xml.name()));
        let read_next = reader_of(xml.name()).ok_or_else(stray)?;
        read_next(&mut xml, out)?;
    }
    Ok(())
}

fn reader_of(root: &str) -> Option<XmlReader> {
    XML_READERS.iter().find(|(roots, _)| roots.contains(&root)).map(|&(_, read)| read)
}

/// A quicker `==`, for a comparison that is made for every attempt. An empty `String` points at no memory, and with AVX-512
/// glibc's `memcmp` takes longer over such a pointer than reading the whole attempt does.
#[inline]
fn same_text(a: &str, b: &str) -> bool {
    a.len() == b.len() && (a.is_empty() || a == b)
}
