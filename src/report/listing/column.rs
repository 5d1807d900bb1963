//! Columns, and how they share the width of a terminal. Panes and commands lay out their tables alike.

/// The number of spaces between two columns.
pub const COLUMN_GAP: usize = 2;
/// The first column that can grow gets this share of the spare room, before the others get any.
const FIRST_SHARE_PERCENT: usize = 75;

/// Where dropping columns is not enough, ids and prose are shortened further, down to this width.
const NARROWEST_LEGIBLE: usize = 12;

/// How a column is aligned, and what becomes of it when space is short.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Left,
    Right,
    /// The text loses its start when space is short.
    TestId,
    /// The text loses its end when space is short.
    Prose,
    /// The whole column is left out when space is short.
    Extra,
    /// The cells are small charts. A selected row leaves them as they are, since reverse video would turn them over.
    Chart,
}

#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub title: &'static str,
    pub fit: Fit,
    /// The least and the most width that the column takes in a terminal.
    pub least: usize,
    pub most: usize,
    /// Columns with a higher number are dropped sooner, and those with 0 stay.
    pub expendability: u8,
}

impl Column {
    pub fn new(title: &'static str, fit: Fit) -> Self {
        Self { title, fit, least: title.len(), most: title.len(), expendability: u8::from(fit == Fit::Extra) }
    }

    /// With a width of 0, the column is left out.
    pub fn width(self, width: usize) -> Self {
        self.between(width, width)
    }

    pub fn between(self, least: usize, most: usize) -> Self {
        Self { least, most: most.max(least), ..self }
    }

    pub fn at_least(self, least: usize) -> Self {
        self.between(least, usize::MAX)
    }

    /// Gives the column the width of its content. If its cells can be shortened, it may shrink to `narrowest`.
    pub fn measured(self, content: usize, narrowest: usize) -> Self {
        self.between(if self.can_shrink() { content.min(narrowest) } else { content }, content)
    }

    /// Whether its cells can be shortened and still be understood.
    fn can_shrink(&self) -> bool {
        matches!(self.fit, Fit::TestId | Fit::Prose)
    }

    pub fn optional(self, expendability: u8) -> Self {
        Self { expendability, ..self }
    }

    /// How many spaces go before a cell that is `spare` columns narrower than this column.
    pub fn indent(&self, spare: usize) -> usize {
        if self.fit == Fit::Right { spare } else { 0 }
    }
}

impl From<(&'static str, Fit)> for Column {
    fn from((title, fit): (&'static str, Fit)) -> Self {
        Self::new(title, fit)
    }
}

/// Shares `available` among the columns. One that is left out gets the width 0.
///
/// The result is wider than `available` only if no column can be dropped or shortened any more.
pub fn column_widths(columns: &[Column], available: usize) -> Vec<usize> {
    let mut widths: Vec<usize> = columns.iter().map(|column| column.least).collect();
    let shown = |widths: &[usize]| Vec::from_iter((0..widths.len()).filter(|&index| widths[index] > 0));
    while total_width(&widths) > available {
        let expendable = shown(&widths).into_iter().filter(|&index| columns[index].expendability > 0);
        let shrinkable =
            (0..widths.len()).filter(|&index| columns[index].can_shrink() && widths[index] > NARROWEST_LEGIBLE);
        if let Some(index) = expendable.max_by_key(|&index| (columns[index].expendability, widths[index])) {
            widths[index] = 0;
        } else if let Some(index) = shrinkable.max_by_key(|&index| widths[index]) {
            widths[index] -= 1;
        } else {
            break;
        }
    }

    let mut growing = shown(&widths);
    growing.retain(|&index| columns[index].most > widths[index]);
    let mut spare = available.saturating_sub(total_width(&widths));
    // The first column has a second turn, in which it takes what the others have left.
    for (turn, &index) in growing.iter().chain(growing.first()).enumerate() {
        let offer = if turn == 0 { spare * FIRST_SHARE_PERCENT / 100 } else { spare };
        let growth = offer.min(columns[index].most - widths[index]);
        widths[index] += growth;
        spare -= growth;
    }
    widths
}

/// The width of a row whose columns have these widths.
pub fn total_width(widths: &[usize]) -> usize {
    let with_gaps: usize = widths.iter().filter(|&&width| width > 0).map(|width| width + COLUMN_GAP).sum();
    with_gaps.saturating_sub(COLUMN_GAP)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_shortened_first_and_then_columns_are_dropped() {
        let columns = [(Fit::TestId, 40), (Fit::Right, 5), (Fit::Extra, 10)];
        let columns = columns.map(|(fit, content)| Column::new("", fit).measured(content, 20));
        assert_eq!(column_widths(&columns, 100), [40, 5, 10]);
        assert_eq!(column_widths(&columns, 49), [30, 5, 10]);
        assert_eq!(column_widths(&columns, 38), [31, 5, 0]);
        assert_eq!(column_widths(&columns, 22), [15, 5, 0]);
        assert_eq!(column_widths(&columns, 10), [12, 5, 0]);
    }
}
