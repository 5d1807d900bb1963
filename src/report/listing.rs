//! A titled table of text, which every front end can show in its own way.

use crate::model::TestId;

#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Left,
    Right,
    /// Gives up its start when space is short.
    TestId,
    /// Gives up its end.
    Prose,
    /// Goes altogether.
    Extra,
}

pub struct Listing {
    pub title: String,
    pub columns: Vec<(&'static str, Fit)>,
    pub rows: Vec<Row>,
    /// What to say when there are no rows.
    pub if_empty: String,
}

pub struct Row {
    /// The test that it leads to.
    pub test: Option<TestId>,
    pub cells: Vec<String>,
}

impl Listing {
    /// A column with no text is left out.
    pub fn new<const N: usize>(
        title: impl Into<String>,
        columns: [(&'static str, Fit); N],
        rows: impl IntoIterator<Item = (Option<TestId>, [String; N])>,
    ) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let used: [bool; N] = std::array::from_fn(|at| rows.iter().any(|(_, cells)| !cells[at].is_empty()));
        fn kept<T>(all: impl IntoIterator<Item = T>, used: &[bool]) -> Vec<T> {
            all.into_iter().zip(used).filter(|(_, used)| **used).map(|(own, _)| own).collect()
        }
        let rows = rows.into_iter().map(|(test, cells)| Row { test, cells: kept(cells, &used) }).collect();
        Self { title: title.into(), columns: kept(columns, &used), rows, if_empty: "None.".to_owned() }
    }

    pub fn or(self, if_empty: impl Into<String>) -> Self {
        Self { if_empty: if_empty.into(), ..self }
    }
}
