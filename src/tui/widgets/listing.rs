//! Draws listings.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::super::theme;
use super::table::{headings, table_line, widths_within};
use super::{Cursor, Table, advise, shortened_test_id, strip, text};
use crate::report::{Cell, Column, LazyListing, Listing, Row, shortened_ids};

/// A column of ids or prose is not shortened below this width while another column could be dropped.
const NARROWEST_FLEXIBLE: usize = 20;

/// Draws the rows of a listing that are in view.
#[derive(Clone, Copy)]
pub struct ListingTable<'a> {
    listing: &'a LazyListing<'a>,
    focused: bool,
    matched: &'a dyn Fn(&str) -> Vec<usize>,
    gutter: &'a dyn Fn(usize) -> Option<char>,
}

impl<'a> ListingTable<'a> {
    pub fn new(listing: &'a LazyListing<'a>, focused: bool) -> Self {
        Self { listing, focused, matched: &|_| Vec::new(), gutter: &|_| None }
    }

    /// `matched` gives the positions of the characters of a shortened id that a search has found.
    pub fn marking(self, matched: &'a dyn Fn(&str) -> Vec<usize>) -> Self {
        Self { matched, ..self }
    }

    /// `gutter` gives the sign that stands before the row at a position.
    pub fn with_gutter(self, gutter: &'a dyn Fn(usize) -> Option<char>) -> Self {
        Self { gutter, ..self }
    }

    pub fn draw(self, frame: &mut Frame, area: Rect, cursor: &mut Cursor) {
        let listing = self.listing;
        if listing.row_count == 0 {
            return advise(frame, area, &listing.if_empty);
        }
        let table = Table { columns: &listing.columns, rows: listing.row_count, focused: self.focused };
        let in_view = table.in_view(area, cursor);
        let rows: Vec<Row> = in_view.clone().map(|position| listing.row(position)).collect();
        let cells_of = |index: usize| rows.iter().filter_map(move |row| row.cells.get(index));
        let widths = table.widths(area.width.into());
        let ids: Vec<Vec<String>> =
            widths.iter().enumerate().map(|(index, &width)| shortened_ids(cells_of(index), width)).collect();
        table.draw(frame, area, cursor, |position, _| {
            let offset = position - in_view.start;
            let line = |(index, (cell, &width)): (usize, (&Cell, &usize))| {
                self.line(cell, ids[index].get(offset).map_or("", String::as_str), width)
            };
            rows[offset].cells.iter().zip(&widths).enumerate().map(line).collect()
        });
        for (position, row) in in_view.zip(area.rows().skip(table.has_headings(area).into())) {
            if let Some((sign, place)) = (self.gutter)(position).zip(row.columns().nth(1)) {
                let is_highlighted = position == cursor.index && self.focused;
                let style = if is_highlighted { theme::PLAIN } else { theme::ACCENT };
                frame.render_widget(Span::styled(sign.to_string(), style), place);
            }
        }
    }

    fn line(self, cell: &Cell, shortened_id: &str, width: usize) -> Line<'static> {
        let mut line = Line::default();
        for (index, part) in cell.parts().iter().enumerate() {
            line.extend((index > 0).then(|| Span::raw(" ")));
            let text = part.text_with_charts_of(width);
            match part {
                Cell::TestId(_) => line.extend(shortened_test_id(&text, shortened_id, self.matched)),
                Cell::Strip(_) => line.extend(strip(&text)),
                Cell::Sparkline(_) => {
                    line.extend(text.chars().map(|bar| Span::styled(bar.to_string(), bar_style(bar))))
                }
                _ => line.push_span(Span::styled(text.into_owned(), theme::tone(part.tone()))),
            }
        }
        line
    }
}

/// The floor of a sparkline stands for no failures.
fn bar_style(bar: char) -> Style {
    if bar == '▁' { theme::MUTED } else { theme::BAD }
}

/// The listing's columns, each with the width of its widest cell or its heading.
fn measured_columns(listing: &Listing) -> Vec<Column> {
    let measure = |(index, column): (usize, &Column)| {
        let content = listing.rows.iter().map(|row| row.cells[index].width()).fold(column.title.len(), usize::max);
        column.measured(content, NARROWEST_FLEXIBLE)
    };
    listing.columns.iter().enumerate().map(measure).collect()
}

/// Lays out a listing that is only read, and so has no cursor. The first line holds the headings.
pub fn listing_lines(listing: &Listing, width: u16) -> Vec<Line<'static>> {
    let columns = measured_columns(listing);
    let widths = widths_within(&columns, width.into());
    let cells = |row: &Row| row.cells.iter().map(|cell| text(&cell.text(), theme::tone(cell.tone())).into()).collect();
    let rows = [headings(&columns)].into_iter().chain(listing.rows.iter().map(cells));
    rows.map(|cells| table_line("", cells, &columns, &widths)).collect()
}

/// A listing whose rows are all made, with a cursor.
pub struct ListingView {
    pub listing: Listing,
    pub cursor: Cursor,
}

impl From<Listing> for ListingView {
    /// The columns are measured once, so that a frame costs only its visible rows.
    fn from(mut listing: Listing) -> Self {
        listing.columns = measured_columns(&listing);
        Self { listing, cursor: Cursor::default() }
    }
}

impl ListingView {
    pub fn selected(&self) -> Option<&Row> {
        self.listing.rows.get(self.cursor.index)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, focused: bool) {
        let Listing { title, columns, rows, if_empty } = &self.listing;
        let listing =
            LazyListing::new(title, columns.clone(), rows.len(), |position| rows[position].clone()).or(if_empty);
        ListingTable::new(&listing, focused).draw(frame, area, &mut self.cursor);
    }
}
