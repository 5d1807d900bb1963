//! A titled table of typed cells. The workbench, the terminal, Markdown and HTML each render it in their own way.
//!
//! - [`Listing::new`] makes one from plain strings, and [`Listing::typed`] from [`Cell`]s.
//! - [`LazyListing`] makes each row only when it is asked for. A pane draws the rows in view with
//!   `widgets::ListingTable`, and a document takes all of them with [`LazyListing::build`].

mod cell;
mod column;
mod names;

pub use self::cell::{Cell, Tone};
pub use self::column::{COLUMN_GAP, Column, Fit, column_widths, total_width};
pub use self::names::shortened_ids;
use crate::model::TestId;

const NO_ROWS: &str = "None.";

pub struct Listing {
    pub title: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    /// What to say when there are no rows.
    pub if_empty: String,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The test that the row leads to.
    pub test: Option<TestId>,
    /// The row has one cell for each column.
    pub cells: Vec<Cell>,
}

impl Row {
    pub fn new(test: Option<TestId>, cells: impl IntoIterator<Item = Cell>) -> Self {
        Self { test, cells: cells.into_iter().collect() }
    }
}

impl Listing {
    /// A listing of plain text. The text of a [`Fit::TestId`] column is taken for test ids.
    pub fn new<const N: usize>(
        title: impl Into<String>,
        columns: [(&'static str, Fit); N],
        rows: impl IntoIterator<Item = (Option<TestId>, [String; N])>,
    ) -> Self {
        let cell = |(text, (_, fit)): (String, (&str, Fit))| match fit {
            Fit::TestId => Cell::TestId(text),
            _ => Cell::plain(text),
        };
        let rows = rows.into_iter().map(|(test, texts)| Row::new(test, texts.into_iter().zip(columns).map(cell)));
        Self::typed(title, columns, rows)
    }

    /// A column whose cells are all empty is left out.
    pub fn typed(
        title: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<Column>>,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        let mut columns: Vec<Column> = columns.into_iter().map(Into::into).collect();
        let mut rows: Vec<Row> = rows.into_iter().collect();
        for row in &mut rows {
            row.cells.resize(columns.len(), Cell::default());
        }
        for index in (0..columns.len()).rev() {
            if rows.iter().all(|row| row.cells[index].is_empty()) {
                columns.remove(index);
                for row in &mut rows {
                    row.cells.remove(index);
                }
            }
        }
        Self { title: title.into(), columns, rows, if_empty: NO_ROWS.to_owned() }
    }

    pub fn or(self, if_empty: impl Into<String>) -> Self {
        Self { if_empty: if_empty.into(), ..self }
    }
}

/// A listing that makes a row when it is asked for, so that a frame costs only the rows in view.
/// Nothing can measure such rows, so its columns state their widths with [`Column::width`] or [`Column::between`].
pub struct LazyListing<'a> {
    pub title: String,
    pub columns: Vec<Column>,
    pub row_count: usize,
    pub if_empty: String,
    make_row: Box<dyn Fn(usize) -> Row + 'a>,
}

impl<'a> LazyListing<'a> {
    pub fn new(
        title: impl Into<String>,
        columns: impl IntoIterator<Item = Column>,
        row_count: usize,
        make_row: impl Fn(usize) -> Row + 'a,
    ) -> Self {
        Self {
            title: title.into(),
            columns: columns.into_iter().collect(),
            row_count,
            if_empty: NO_ROWS.to_owned(),
            make_row: Box::new(make_row),
        }
    }

    pub fn or(self, if_empty: impl Into<String>) -> Self {
        Self { if_empty: if_empty.into(), ..self }
    }

    pub fn row(&self, position: usize) -> Row {
        (self.make_row)(position)
    }

    /// Only the rows at these positions, such as those that fit a search.
    pub fn only(self, positions: &'a [usize]) -> Self {
        let make_row = self.make_row;
        Self { row_count: positions.len(), make_row: Box::new(move |index| make_row(positions[index])), ..self }
    }

    /// Makes every row, for a document.
    pub fn build(self) -> Listing {
        let rows = (0..self.row_count).map(self.make_row);
        Listing::typed(self.title, self.columns, rows).or(self.if_empty)
    }
}
