//! A page on screen: wrapped once, scrolled, and searched.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use regex::{Regex, RegexBuilder};

use super::Surround;
use crate::report::dossier::{Page, Role};
use crate::tui::keys::Step;
use crate::tui::theme;
use crate::tui::widgets::{note_below, wrap};

#[derive(Default)]
pub struct Reading {
    /// The width that `rows` were made for.
    width: Option<u16>,
    rows: Vec<Line<'static>>,
    top: usize,
    height: usize,
    /// A row that the next frame brings to the middle.
    wanted_row: Option<usize>,
    /// The reader has not yet seen this page.
    is_fresh: bool,
    /// Only the start of the page is in `rows`.
    is_glance: bool,
    sought: Option<Regex>,
    /// The rows that hold what is sought, and the place among them of the one that was last shown.
    matches: Vec<usize>,
    current: usize,
}

fn style(role: Role) -> Style {
    match role {
        Role::Text => theme::PLAIN,
        Role::Aside => theme::MUTED,
        Role::Heading => theme::STRONG,
        Role::Passing => theme::GOOD,
        Role::Failing => theme::BAD,
    }
}

impl Reading {
    /// Starts on another page.
    pub fn rewind(&mut self) {
        *self = Self { sought: self.sought.take(), height: self.height, is_fresh: true, ..Self::default() };
    }

    pub fn forget_rows(&mut self) {
        self.width = None;
    }

    pub fn step(&mut self, step: Step) {
        self.top = step.from(self.top, self.height);
    }

    /// Looks for a text as it is written, in any case. An empty one ends the search.
    pub fn seek(&mut self, text: &str) {
        let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
        // An escaped text is a valid pattern. One that is too long to compile is in no failure either.
        self.sought = pattern.ok().filter(|_| !text.is_empty());
        self.is_fresh = self.sought.is_some();
        self.current = 0;
        self.forget_rows();
    }

    pub fn finds(&self, page: &Page) -> bool {
        let Some(sought) = &self.sought else { return false };
        page.iter().flatten().any(|(_, line)| sought.is_match(line))
    }

    /// Goes to the next or the previous match. It returns false if this page has none in that direction.
    pub fn step_match(&mut self, is_forward: bool) -> bool {
        let place = if is_forward { Some(self.current + 1) } else { self.current.checked_sub(1) };
        let Some(place) = place.filter(|&place| place < self.matches.len()) else { return false };
        self.current = place;
        self.wanted_row = Some(self.matches[place]);
        true
    }

    /// Makes a page that is about to be laid out open on its last match.
    pub fn start_at_last_match(&mut self) {
        self.current = usize::MAX;
    }

    /// Wraps a page, unless that is done, and returns its number of rows.
    pub fn lay_out(&mut self, page: &Page, width: u16, opens_on_failing_line: bool) -> usize {
        if self.width != Some(width) {
            self.wrap(page, width, usize::MAX, opens_on_failing_line);
        }
        self.rows.len()
    }

    /// Wraps only as much of a page as one screen shows, and returns that number of rows.
    pub fn glance(&mut self, page: &Page, width: u16, height: u16, opens_on_failing_line: bool) -> usize {
        self.is_fresh = true;
        let most = if opens_on_failing_line { usize::MAX } else { usize::from(height) };
        self.wrap(page, width, most, opens_on_failing_line);
        self.is_glance = true;
        self.rows.len()
    }

    fn wrap(&mut self, page: &Page, width: u16, most_lines: usize, opens_on_failing_line: bool) {
        self.width = Some(width);
        self.matches.clear();
        self.rows = page.as_ref().err().map(|advice| wrap(advice, width, theme::PLAIN)).unwrap_or_default();
        let mut failing_row = None;
        for (role, line) in page.iter().flatten().take(most_lines) {
            let first = self.rows.len();
            self.rows.extend(wrap(&format!("{line}\n"), width, style(*role)));
            failing_row = failing_row.or((*role == Role::Failing).then_some(first));
            if let Some(sought) = self.sought.as_ref().filter(|sought| sought.is_match(line)) {
                let holding = (first..self.rows.len()).filter(|&row| sought.is_match(&self.rows[row].to_string()));
                let holding: Vec<usize> = holding.collect();
                // A match may be split between two rows.
                self.matches.extend(if holding.is_empty() { vec![first] } else { holding });
            }
        }
        self.current = self.current.min(self.matches.len().saturating_sub(1));
        if std::mem::take(&mut self.is_fresh) {
            let first_match = self.matches.get(self.current).copied();
            self.wanted_row = first_match.or(failing_row.filter(|_| opens_on_failing_line));
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, Surround { before, after }: Surround) {
        self.height = area.height.into();
        if let Some(row) = self.wanted_row.take() {
            self.top = (before.len() + row).saturating_sub(self.height / 2);
        }
        let all = before.len() + self.rows.len() + after.len();
        self.top = self.top.min(all.saturating_sub(self.height));

        let current_row = self.matches.get(self.current).map(|row| before.len() + row);
        let rows = before.iter().chain(&self.rows).chain(&after).enumerate().skip(self.top).take(self.height);
        let shown = rows.map(|(row, line)| self.marked(line, Some(row) == current_row));
        frame.render_widget(Text::from_iter(shown), area);

        let below = all.saturating_sub(self.top + self.height);
        let position = match (&self.sought, below) {
            (Some(_), _) if self.matches.is_empty() => "no match".to_owned(),
            (Some(_), _) => format!("match {} of {}", self.current + 1, self.matches.len()),
            (None, 0) => return,
            (None, _) if self.is_glance => "↓ more".to_owned(),
            (None, _) => format!("↓ {below} more"),
        };
        note_below(frame, area, &position);
    }

    /// A row with its matches underlined, and in reverse video if it is the current one.
    fn marked(&self, row: &Line<'static>, is_current: bool) -> Line<'static> {
        let Some(sought) = &self.sought else { return row.clone() };
        let mark = if is_current { theme::SELECTED } else { theme::ACCENT.underlined() };
        let mut spans = Vec::new();
        for span in &row.spans {
            let mut end = 0;
            for found in sought.find_iter(&span.content) {
                spans.push(Span::styled(span.content[end..found.start()].to_owned(), span.style));
                spans.push(Span::styled(found.as_str().to_owned(), mark));
                end = found.end();
            }
            spans.push(Span::styled(span.content[end..].to_owned(), span.style));
        }
        Line::from(spans)
    }
}
