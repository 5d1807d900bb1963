//! The pieces that panes are made of. Data becomes safe to draw in [`text`] and [`wrap`].

mod charts;
mod listing;
mod prose;
mod table;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding};

pub use self::charts::{bars, legend, strip};
pub use self::listing::{ListingTable, ListingView, listing_lines};
pub use self::prose::{Scroll, wrap};
pub use self::table::{Cursor, Table};
use super::theme;
use crate::model::text::{one_line, shorten_id, truncate};

/// The columns that a panel's borders and padding take.
pub const PANEL_COLUMNS: u16 = 4;
/// The rows that a panel's borders take.
pub const PANEL_ROWS: u16 = 2;
const HEADING_ROWS: u16 = 1;
/// The share of the width that a detail's side panel takes, and the least width at which it is shown.
pub const SIDE_PERCENT: u16 = 45;
pub const WIDTH_FOR_SIDE: u16 = 70;
/// Advice is wrapped at this width, however wide its pane is.
const WIDEST_ADVICE: u16 = 76;
/// The columns that a panel's corners and the spaces around its title take.
const TITLE_MARGINS: usize = 4;

pub fn text(text: &str, style: Style) -> Span<'static> {
    Span::styled(one_line(text).into_owned(), style)
}

/// Cuts a line to a width.
pub fn fit(line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() <= width {
        return line;
    }
    let mut left = width;
    let cut = |span: Span<'static>| {
        // One column is kept back for the ellipsis, which the span that does not fit carries.
        let fits = span.width() < left;
        let content = if fits {
            span.content.to_string()
        } else {
            truncate(&format!("{} ", span.content), left, "…").into_owned()
        };
        left = if fits { left - span.width() } else { 0 };
        Span::styled(content, span.style)
    };
    Line::from_iter(line.spans.into_iter().map(cut))
}

/// Fits a test's id into `width` columns. What comes before its own name is muted, and the `matched` characters are
/// marked.
pub fn test_id(id: &str, width: usize, matched: impl Fn(&str) -> Vec<usize>) -> Line<'static> {
    let id = one_line(id);
    shortened_test_id(&id, &shorten_id(&id, width, "…"), matched)
}

fn shortened_test_id(id: &str, shown: &str, matched: impl Fn(&str) -> Vec<usize>) -> Line<'static> {
    let own_name = crate::model::text::own_name(id);
    let scope_length = if shown.ends_with(own_name) { shown.len() - own_name.len() } else { 0 };
    let matched = matched(shown);
    let style = |position: usize, offset: usize| {
        if matched.contains(&position) {
            theme::ACCENT.underlined()
        } else if offset < scope_length {
            theme::MUTED
        } else {
            theme::PLAIN
        }
    };
    let styles: Vec<(usize, Style)> =
        shown.char_indices().enumerate().map(|(position, (offset, _))| (offset, style(position, offset))).collect();
    // Neighbouring characters of one style share a span, which ends where the next one starts.
    let mut starts: Vec<(usize, Style)> = styles.chunk_by(|a, b| a.1 == b.1).map(|alike| alike[0]).collect();
    starts.push((shown.len(), theme::PLAIN));
    Line::from_iter(starts.windows(2).map(|pair| {
        let (start, style) = pair[0];
        let (end, _) = pair[1];
        Span::styled(shown[start..end].to_owned(), style)
    }))
}

/// The height of a panel that shows a whole list of so many rows under their headings.
pub fn list_height(rows: usize) -> u16 {
    u16::try_from(rows).unwrap_or(u16::MAX).saturating_add(PANEL_ROWS + HEADING_ROWS)
}

/// Draws a titled box, and returns the space inside it.
pub fn panel(frame: &mut Frame, area: Rect, title: &str, focused: bool) -> Rect {
    let title = format!(" {} ", truncate(&one_line(title), usize::from(area.width).saturating_sub(TITLE_MARGINS), "…"));
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(if focused { theme::PLAIN } else { theme::MUTED })
        .title(Span::styled(title, theme::STRONG.not_dim()))
        .padding(Padding::horizontal(1));
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

/// Writes a note, such as how much more there is to see, in the bottom border of the panel around `inner`.
pub fn note_below(frame: &mut Frame, inner: Rect, note: &str) {
    if inner.height > 0 {
        let border = Rect { y: inner.bottom(), height: 1, ..inner }.intersection(frame.area());
        frame.render_widget(Line::from(Span::styled(format!(" {note} "), theme::MUTED)).right_aligned(), border);
    }
}

/// A panel with nothing to show but what to do next.
pub fn empty(frame: &mut Frame, area: Rect, title: &str, advice: &str) {
    let inner = panel(frame, area, title, false);
    advise(frame, inner, advice);
}

pub fn advise(frame: &mut Frame, area: Rect, advice: &str) {
    let lines = wrap(advice, area.width.min(WIDEST_ADVICE), theme::PLAIN);
    let width = lines.iter().map(Line::width).max().unwrap_or(0) as u16;
    let middle = area.centered(Constraint::Length(width), Constraint::Length(lines.len() as u16));
    frame.render_widget(ratatui::text::Text::from(lines), middle);
}

/// Splits `height` rows off the bottom of the area. The bottom part is empty if the top would get fewer than `least`
/// rows.
pub fn split_bottom(area: Rect, height: u16, least: u16) -> [Rect; 2] {
    let height = if area.height >= height + least { height } else { 0 };
    Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area)
}

/// Two parts side by side, the right one taking `percent`; it is empty where the area is under `least` wide.
pub fn split_right(area: Rect, percent: u16, least: u16) -> [Rect; 2] {
    let percent = if area.width >= least { percent } else { 0 };
    Layout::horizontal([Constraint::Fill(1), Constraint::Percentage(percent)]).areas(area)
}
