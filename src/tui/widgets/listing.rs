//! A listing, with a cursor.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::super::theme;
use super::{Column, Cursor, Table, advise, test_id, text};
use crate::report::{Fit, Listing, Row};

const NARROWEST: usize = 20;

pub struct ListingView {
    pub listing: Listing,
    pub cursor: Cursor,
    /// Measured once, so that a frame costs only its visible rows.
    widths: Vec<usize>,
}

impl From<Listing> for ListingView {
    fn from(listing: Listing) -> Self {
        let width = |(at, (title, _)): (usize, &(&str, Fit))| {
            listing.rows.iter().map(|row| row.cells[at].width()).fold(title.width(), usize::max)
        };
        Self { widths: listing.columns.iter().enumerate().map(width).collect(), listing, cursor: Cursor::default() }
    }
}

fn style(cell: &str) -> Style {
    match cell {
        "worse" => theme::BAD,
        "better" => theme::GOOD,
        "event" => theme::ACCENT,
        _ => theme::PLAIN,
    }
}

impl ListingView {
    pub fn selected(&self) -> Option<&Row> {
        self.listing.rows.get(self.cursor.index)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, focused: bool) {
        let Listing { columns, rows, if_empty, .. } = &self.listing;
        if rows.is_empty() {
            return advise(frame, area, if_empty);
        }
        let column = |(&(title, fit), &width): (&(&'static str, Fit), &usize)| match fit {
            Fit::Left => Column::fixed(title, width),
            Fit::Right => Column::fixed(title, width).right(),
            Fit::TestId | Fit::Prose => Column::flexible(title, width.min(NARROWEST)).up_to(width),
            Fit::Extra => Column::fixed(title, width).optional(1),
        };
        let fitted: Vec<Column> = columns.iter().zip(&self.widths).map(column).collect();
        Table { columns: &fitted, rows: rows.len(), focused }.draw(frame, area, &mut self.cursor, |row, widths| {
            let cell = |(at, cell): (usize, &String)| match columns[at].1 {
                Fit::TestId => test_id(cell, widths[at], |_| Vec::new()),
                _ => text(cell, style(cell)).into(),
            };
            rows[row].cells.iter().enumerate().map(cell).collect()
        });
    }
}
