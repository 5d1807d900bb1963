//! Running text: wrapped by display width, and scrolled.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::super::keys::Step;
use crate::model::text::printable;

/// Breaks at a space where that leaves the line at least half full or keeps a word whole, and otherwise anywhere.
pub fn wrap(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    let width = usize::from(width.max(2));
    let mut lines = Vec::new();
    for mut rest in printable(text).lines() {
        loop {
            let mut used = 0;
            let overflow = rest.grapheme_indices(true).find(|(offset, grapheme)| {
                used += grapheme.width();
                used > width && *offset > 0
            });
            let Some((end, next)) = overflow else { break };
            let fits_next_line =
                |offset: usize| rest[offset + 1..].split(' ').next().is_some_and(|word| word.width() <= width);
            let is_good =
                |&offset: &usize| offset > end / 2 || fits_next_line(offset) && !rest[..offset].trim().is_empty();
            let space = if next == " " { Some(end) } else { rest[..end].rfind(' ').filter(is_good) };
            lines.push(Line::from(Span::styled(rest[..space.unwrap_or(end)].to_owned(), style)));
            rest = &rest[space.map_or(end, |offset| offset + 1)..];
        }
        lines.push(Line::from(Span::styled(rest.to_owned(), style)));
    }
    lines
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
