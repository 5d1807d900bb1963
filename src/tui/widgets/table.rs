//! A table that builds only its visible rows, and drops columns as space runs out.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::super::keys::Step;
use super::super::theme;
use super::{fit, note_below};
use crate::report::{COLUMN_GAP, Column, Fit, column_widths, total_width};

/// The selected row starts with this, and every other line with as many spaces.
const MARKER: &str = "▸ ";
const NO_MARKER: &str = "  ";
const MARKER_WIDTH: usize = 2;

/// The selected row of a list, and what part of the list is in view.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    top: usize,
    page: usize,
}

impl Cursor {
    pub fn at(index: usize) -> Self {
        Self { index, ..Self::default() }
    }

    pub fn step(&mut self, step: Step, rows: usize) {
        self.index = step.from(self.index, self.page).min(rows.saturating_sub(1));
    }

    /// Goes to `row` where there is one, and otherwise stays as near as the list allows.
    pub fn keep(&mut self, row: Option<usize>, rows: usize) {
        self.index = row.unwrap_or(self.index).min(rows.saturating_sub(1));
    }

    /// The rows that were last drawn. Those at the end may not exist.
    pub fn drawn(&self) -> std::ops::Range<usize> {
        self.top..self.top + self.page
    }

    fn reveal(&mut self, rows: usize, height: usize) -> std::ops::Range<usize> {
        self.page = height;
        let top_with_cursor_last = (self.index + 1).saturating_sub(height);
        let top_of_last_page = rows.saturating_sub(height);
        self.top = self.top.min(self.index).max(top_with_cursor_last).min(top_of_last_page);
        self.top..rows.min(self.top + height)
    }
}

impl Step {
    pub fn from(self, position: usize, page: usize) -> usize {
        match self {
            Self::Up => position.saturating_sub(1),
            Self::Down => position.saturating_add(1),
            Self::PageUp => position.saturating_sub(page.max(1)),
            Self::PageDown => position.saturating_add(page.max(1)),
            Self::First => 0,
            Self::Last => usize::MAX,
        }
    }
}

pub struct Table<'a> {
    pub columns: &'a [Column],
    pub rows: usize,
    pub focused: bool,
}

impl Table<'_> {
    pub(super) fn has_headings(&self, area: Rect) -> bool {
        area.height > 1 && self.columns.iter().any(|column| !column.title.is_empty())
    }

    /// Scrolls to the cursor, and returns the rows that are then in view.
    pub(super) fn in_view(&self, area: Rect, cursor: &mut Cursor) -> std::ops::Range<usize> {
        cursor.reveal(self.rows, usize::from(area.height) - usize::from(self.has_headings(area)))
    }

    pub(super) fn widths(&self, width: usize) -> Vec<usize> {
        widths_within(self.columns, width.saturating_sub(MARKER_WIDTH))
    }

    /// Draws the rows that are in view. `cells` makes a row from its number and the columns' widths.
    pub fn draw(
        &self,
        frame: &mut Frame,
        area: Rect,
        cursor: &mut Cursor,
        mut cells: impl FnMut(usize, &[usize]) -> Vec<Line<'static>>,
    ) {
        let widths = self.widths(area.width.into());
        let mut rows = area.rows();
        if self.has_headings(area)
            && let Some(row) = rows.next()
        {
            frame.render_widget(table_line(NO_MARKER, headings(self.columns), self.columns, &widths), row);
        }
        for (index, row) in self.in_view(area, cursor).zip(rows) {
            let is_selected = index == cursor.index;
            let marker = if is_selected { MARKER } else { NO_MARKER };
            frame.render_widget(table_line(marker, cells(index, &widths), self.columns, &widths), row);
            if is_selected && self.focused {
                self.highlight(frame, row, &widths);
            }
        }
        if self.rows > cursor.page {
            note_below(frame, area, &format!("{} of {}", cursor.index + 1, self.rows));
        }
    }

    /// Puts a row in reverse video, apart from its charts and one space on each side of them.
    fn highlight(&self, frame: &mut Frame, row: Rect, widths: &[usize]) {
        let mut start = MARKER_WIDTH;
        let mut charts = Vec::new();
        for (column, &width) in self.columns.iter().zip(widths).filter(|(_, width)| **width > 0) {
            if column.fit == Fit::Chart {
                charts.push(start - 1..start + width + 1);
            }
            start += width + COLUMN_GAP;
        }
        for (offset, cell) in row.columns().enumerate() {
            if !charts.iter().any(|chart| chart.contains(&offset)) {
                frame.buffer_mut().set_style(cell, theme::SELECTED);
            }
        }
    }
}

/// A pane cannot wrap a row, so if the columns still do not fit, the widest of them gives way.
pub(super) fn widths_within(columns: &[Column], available: usize) -> Vec<usize> {
    let mut widths = column_widths(columns, available);
    let excess = total_width(&widths).saturating_sub(available);
    if let Some(widest) = widths.iter_mut().max() {
        *widest = widest.saturating_sub(excess).max(1);
    }
    widths
}

pub(super) fn headings(columns: &[Column]) -> Vec<Line<'static>> {
    columns.iter().map(|column| Span::styled(column.title, theme::MUTED).into()).collect()
}

/// Sets the cells side by side after the marker, each cut or padded to its column's width.
pub(super) fn table_line(
    marker: &'static str,
    cells: Vec<Line<'static>>,
    columns: &[Column],
    widths: &[usize],
) -> Line<'static> {
    let mut spans = vec![Span::raw(marker)];
    for ((cell, column), &width) in cells.into_iter().zip(columns).zip(widths) {
        if width == 0 {
            continue;
        }
        let cell = fit(cell, width);
        let padding = width.saturating_sub(cell.width());
        let before = column.indent(padding);
        spans.push(Span::raw(" ".repeat(before)));
        spans.extend(cell.spans);
        spans.push(Span::raw(" ".repeat(padding - before + COLUMN_GAP)));
    }
    Line::from(spans)
}
