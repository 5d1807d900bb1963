//! Running text: wrapped by display width, and scrolled.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::super::keys::Step;
use crate::model::text::printable;

/// Makes the text safe to draw, and breaks it into lines of at most `width` columns.
pub fn wrap(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    let width = usize::from(width.max(2));
    let mut lines = Vec::new();
    for mut rest in printable(text).lines() {
        while let Some((end, next_start)) = line_break(rest, width) {
            lines.push(Line::from(Span::styled(rest[..end].to_owned(), style)));
            rest = &rest[next_start..];
        }
        lines.push(Line::from(Span::styled(rest.to_owned(), style)));
    }
    lines
}

/// Finds where the first line ends and the next begins, unless all of the text fits in `width`.
///
/// It breaks at a space where that leaves the line at least half full or keeps a word whole, and otherwise anywhere.
fn line_break(text: &str, width: usize) -> Option<(usize, usize)> {
    let mut used = 0;
    let (end, first_outside) = text.grapheme_indices(true).find(|(offset, grapheme)| {
        used += grapheme.width();
        used > width && *offset > 0
    })?;
    let keeps_word_whole = |space: usize| {
        let word = text[space + 1..].split(' ').next().unwrap_or_default();
        word.width() <= width && !text[..space].trim().is_empty()
    };
    let space = match first_outside {
        " " => Some(end),
        _ => text[..end].rfind(' ').filter(|&space| space > end / 2 || keeps_word_whole(space)),
    };
    Some(space.map_or((end, end), |space| (space, space + 1)))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Scroll {
    top: usize,
    page: usize,
}

impl Scroll {
    pub fn step(&mut self, step: Step) {
        self.top = step.from(self.top, self.page);
    }

    /// Draws the lines that are in view, and says in the border below how many more there are.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, mut lines: Vec<Line<'static>>) {
        self.page = area.height.into();
        self.top = self.top.min(lines.len().saturating_sub(self.page));
        let below = lines.len().saturating_sub(self.top + self.page);
        frame.render_widget(Text::from(lines.split_off(self.top)), area);
        if below > 0 {
            super::note_below(frame, area, &format!("↓ {below} more"));
        }
    }
}
