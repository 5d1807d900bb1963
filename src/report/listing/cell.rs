//! What a cell holds. Renderers choose a look by a cell's type and tone, and never by its text.

use std::borrow::Cow;

use crate::analysis::Verdict;
use crate::model::text::{display_width, one_line};
use crate::pilot::Decision;

/// How wide strips and sparklines are in documents. A pane gives them the room that it has.
const CHART_WIDTH: usize = 20;
/// From nothing up to the highest count. The full block is left out, as it would touch the row above.
const LEVELS: [char; 6] = ['▁', '▂', '▃', '▄', '▅', '▆'];

/// What a piece of text means. Each front end has a style for each tone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Muted,
    Strong,
    Accent,
    Good,
    Flaky,
    Bad,
    /// Something that is bad, and needs attention now.
    Alarm,
}

impl Tone {
    pub fn of_verdict(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Broken | Verdict::Regression => Self::Alarm,
            Verdict::Flaky => Self::Flaky,
            Verdict::Suspect => Self::Plain,
            Verdict::Healed => Self::Good,
            Verdict::Stable => Self::Muted,
        }
    }

    pub fn of_decision(decision: Decision) -> Self {
        match decision {
            Decision::Collect => Self::Plain,
            Decision::Promote | Decision::Keep => Self::Good,
            Decision::Reject | Decision::RollBack => Self::Alarm,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(String, Tone),
    /// A test's id, or a name like one. It is shortened so that its end survives and it differs from its neighbours.
    TestId(String),
    Verdict(Verdict),
    /// Outcome glyphs from `outcomes::strip`, oldest first. The newest are kept when space is short.
    Strip(String),
    /// Counts in equal stretches of time. Neighbours are added up to fit the width.
    Sparkline(Vec<usize>),
    /// Several cells with a space between them, such as a mark and an id. Make it with [`Cell::joined`].
    Joined(Vec<Cell>),
}

impl Default for Cell {
    fn default() -> Self {
        Self::plain("")
    }
}

impl Cell {
    pub fn plain(text: impl Into<String>) -> Self {
        Self::toned(text, Tone::Plain)
    }

    pub fn muted(text: impl Into<String>) -> Self {
        Self::toned(text, Tone::Muted)
    }

    pub fn toned(text: impl Into<String>, tone: Tone) -> Self {
        Self::Text(text.into(), tone)
    }

    /// Empty cells are left out.
    pub fn joined(cells: impl IntoIterator<Item = Self>) -> Self {
        let parts = cells.into_iter().flat_map(|cell| match cell {
            Self::Joined(parts) => parts,
            single => vec![single],
        });
        Self::Joined(parts.filter(|part| !part.is_empty()).collect())
    }

    /// The cells that this one joins, or else the cell itself.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Joined(parts) => parts,
            single => std::slice::from_ref(single),
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text(text, _) | Self::TestId(text) | Self::Strip(text) => text.is_empty(),
            Self::Verdict(_) => false,
            Self::Sparkline(counts) => counts.is_empty(),
            Self::Joined(parts) => parts.is_empty(),
        }
    }

    pub fn tone(&self) -> Tone {
        match self {
            Self::Text(_, tone) => *tone,
            Self::Verdict(verdict) => Tone::of_verdict(*verdict),
            Self::Sparkline(_) => Tone::Bad,
            Self::TestId(_) | Self::Strip(_) | Self::Joined(_) => Tone::Plain,
        }
    }

    /// One line that is safe to show, as a document has it.
    pub fn text(&self) -> Cow<'_, str> {
        self.text_with_charts_of(CHART_WIDTH)
    }

    /// Like [`Self::text`], with a strip or a sparkline of at most `width` columns.
    pub fn text_with_charts_of(&self, width: usize) -> Cow<'_, str> {
        match self {
            Self::Text(text, _) | Self::TestId(text) => one_line(text),
            Self::Verdict(verdict) => verdict.word().into(),
            Self::Strip(glyphs) => glyphs.chars().skip(glyphs.chars().count().saturating_sub(width)).collect(),
            Self::Sparkline(counts) => sparkline(counts, width).into(),
            Self::Joined(parts) => {
                Vec::from_iter(parts.iter().map(|part| part.text_with_charts_of(width))).join(" ").into()
            }
        }
    }

    pub fn width(&self) -> usize {
        display_width(&self.text())
    }
}

fn sparkline(counts: &[usize], width: usize) -> String {
    let width = width.min(counts.len());
    let sum = |column: usize| counts[column * counts.len() / width..(column + 1) * counts.len() / width].iter().sum();
    let sums: Vec<usize> = (0..width).map(sum).collect();
    let highest = sums.iter().copied().max().unwrap_or(0).max(1);
    // Rounding up keeps any count above zero clear of the floor.
    sums.iter().map(|sum| LEVELS[(sum * (LEVELS.len() - 1)).div_ceil(highest)]).collect()
}
