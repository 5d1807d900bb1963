//! Outcome strips and small bar charts.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::super::theme;
use crate::report::outcomes;

const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const LEVELS_PER_ROW: usize = LEVELS.len() - 1;
/// The tallest bar stops this many levels short of the row above.
const HEADROOM: usize = 2;
/// The first level is the floor, which stands for zero.
const LOWEST_BAR: usize = 2;

pub fn strip(glyphs: &str) -> Line<'static> {
    let glyphs: Vec<char> = glyphs.chars().collect();
    Line::from_iter(
        glyphs.chunk_by(|a, b| a == b).map(|same| Span::styled(String::from_iter(same), theme::glyph(same[0]))),
    )
}

pub fn legend() -> Line<'static> {
    Line::from_iter(
        outcomes::LEGEND.chars().map(|c| Span::styled(c.to_string(), Style::new().not_dim().patch(theme::glyph(c)))),
    )
}

/// Bars scaled to the largest value, which stops short of the row above.
/// Zero is a faint floor, and unknown is blank.
pub fn bars(values: &[Option<f64>], height: usize, style: Style) -> Vec<Line<'static>> {
    let top = values.iter().flatten().copied().fold(0.0, f64::max);
    let steps = LEVELS_PER_ROW * height - HEADROOM;
    let cell = |value: &Option<f64>, row: usize| match *value {
        None => Span::raw(" "),
        Some(value) if value <= 0.0 => Span::styled(if row == 0 { "▁" } else { " " }, theme::MUTED),
        // Anything above zero must stand clear of the floor, in any colour.
        Some(value) => {
            let level = ((value / top * steps as f64).round() as usize).max(LOWEST_BAR);
            Span::styled(LEVELS[level.saturating_sub(LEVELS_PER_ROW * row).min(LEVELS_PER_ROW)].to_string(), style)
        }
    };
    (0..height).rev().map(|row| Line::from_iter(values.iter().map(|value| cell(value, row)))).collect()
}
