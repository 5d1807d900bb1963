//! Recognises a report by its content and hands it to the reader of its format.

mod excerpt;
pub(super) mod json;
mod junit;
mod table;
mod xml;

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};

use self::json::Members;
use self::xml::{Depth, Xml};
use super::fault::Problem;
use super::input::Input;
use super::recorder::Recorder;
use super::sheet::{HEAD_BYTES, Header};
use crate::model::words;

words! {
    /// Where one run has the same results in two formats, the earlier one here is kept.
    pub enum Format {
        Table = "table",
        JUnit = "junit",
    }
}

const USE_JUNIT: &str = "have the test runner write JUnit XML";

pub fn read(source: impl Read, out: &mut Recorder) -> Result<(), Problem> {
    let mut input = Input::text(source, None);
    let head = input.peek(HEAD_BYTES)?;
    match head.trim_ascii_start().first() {
        None => Err(Problem::Empty),
        Some(b'<') => {
            let encoding = declared_encoding(head);
            read_xml(Xml::new(Input::text(input, Some(encoding))), out)
        }
        Some(b'{') if starts_table(head) => table::read_json_lines(input, out),
        _ => match Header::find(head, table::is_header) {
            Some(header) => table::read_csv(input, &header, out),
            None => Err(Problem::NotAReport(USE_JUNIT)),
        },
    }
}

/// The encoding of the XML declaration. UTF-16 has a byte order mark, and is UTF-8 by now.
fn declared_encoding(head: &[u8]) -> &'static Encoding {
    let declared = match quick_xml::Reader::from_reader(head).read_event() {
        Ok(quick_xml::events::Event::Decl(declaration)) => {
            declaration.encoding().and_then(|label| Encoding::for_label(label.ok()?.as_bytes()))
        }
        _ => None,
    };
    declared.map_or(UTF_8, Encoding::output_encoding)
}

/// Reads every root element: GitLab stores a job's reports back to back in one file.
fn read_xml(mut xml: Xml, out: &mut Recorder) -> Result<(), Problem> {
    let mut found = false;
    while xml
        .child(Depth::DOCUMENT)
        .map_err(|problem| if found { problem } else { Problem::Unrecognisable(problem.into()) })?
    {
        match xml.name() {
            root if junit::ROOTS.contains(&root) => junit::read(&mut xml, out)?,
            root if found => {
                return Err(xml.damaged(format!("<{root}> follows the end of the report")));
            }
            _ => return Err(Problem::NotAReport(USE_JUNIT)),
        }
        found = true;
    }
    if found { Ok(()) } else { Err(Problem::Empty) }
}

fn starts_table(head: &[u8]) -> bool {
    let first = serde_json::Deserializer::from_slice(head).into_iter().next();
    first.and_then(Result::ok).is_some_and(|Members(members)| {
        table::is_header(&members.into_iter().map(|(name, _)| name).collect::<Vec<_>>())
    })
}
