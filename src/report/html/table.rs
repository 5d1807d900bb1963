//! A listing, as the templates take it.

use serde::Serialize;

use crate::model::TestId;
use crate::model::text::grouped;
use crate::report::{Cell, Column, Fit, Listing, Row, Tone, outcomes};

const MOST_ROWS: usize = 1000;

#[derive(Serialize)]
pub struct Table {
    title: String,
    headings: Vec<Heading>,
    rows: Vec<Vec<TableCell>>,
    if_empty: String,
    /// How many rows are left out, if any are.
    left_out: Option<String>,
}

#[derive(Serialize)]
struct Heading {
    text: &'static str,
    class: &'static str,
}

#[derive(Serialize)]
struct TableCell {
    class: &'static str,
    spans: Vec<Span>,
}

/// A stretch of text with one look.
#[derive(Serialize)]
pub struct Span {
    text: String,
    /// Its classes in the style sheet.
    class: &'static str,
    /// The anchor that it links to.
    link: Option<String>,
}

pub fn timeline_anchor(test: TestId) -> String {
    format!("test-{}", test.index())
}

impl Table {
    /// The ids of the tests in `with_timeline` link to their timelines.
    pub fn new(listing: &Listing, with_timeline: &[TestId]) -> Self {
        let heading = |column: &Column| Heading { text: column.title, class: fit_class(column.fit) };
        let row = |row: &Row| {
            let link = row.test.filter(|test| with_timeline.contains(test)).map(timeline_anchor);
            let cell = |(cell, column): (&Cell, &Column)| TableCell {
                class: fit_class(column.fit),
                spans: spans(cell, link.as_deref()),
            };
            row.cells.iter().zip(&listing.columns).map(cell).collect()
        };
        let left_out = listing.rows.len().saturating_sub(MOST_ROWS);
        Self {
            title: listing.title.clone(),
            headings: listing.columns.iter().map(heading).collect(),
            rows: listing.rows.iter().take(MOST_ROWS).map(row).collect(),
            if_empty: listing.if_empty.clone(),
            left_out: (left_out > 0).then(|| grouped(left_out)),
        }
    }
}

/// A test's id in the cell leads to `link`.
pub fn spans(cell: &Cell, link: Option<&str>) -> Vec<Span> {
    let mut spans = Vec::new();
    for part in cell.parts() {
        if !spans.is_empty() {
            spans.push(Span { text: " ".to_owned(), class: "", link: None });
        }
        let text = part.text().into_owned();
        match part {
            Cell::Strip(_) => spans.extend(strip(&text)),
            Cell::TestId(_) => spans.push(Span { text, class: "", link: link.map(String::from) }),
            _ => spans.push(Span { text, class: tone_class(part.tone()), link: None }),
        }
    }
    spans
}

/// Colours the glyphs of outcomes.
pub fn strip(glyphs: &str) -> Vec<Span> {
    let class = |glyph: char| match glyph {
        outcomes::FAILED => "strip failed",
        outcomes::RETRIED => "strip flaky",
        _ => "strip",
    };
    let glyphs: Vec<char> = glyphs.chars().collect();
    let span = |same: &[char]| Span { text: same.iter().collect(), class: class(same[0]), link: None };
    glyphs.chunk_by(|a, b| a == b).map(span).collect()
}

pub fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Muted => "muted",
        Tone::Strong => "strong",
        Tone::Accent => "accent",
        Tone::Good => "good",
        Tone::Flaky => "flaky",
        Tone::Bad => "failed",
        Tone::Alarm => "failed strong",
    }
}

fn fit_class(fit: Fit) -> &'static str {
    match fit {
        Fit::Right => "right",
        Fit::TestId => "id",
        Fit::Prose => "prose",
        Fit::Left | Fit::Extra | Fit::Chart => "",
    }
}
