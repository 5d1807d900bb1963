//! The Timeline's strips and sparklines.

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::super::evidence;
use super::Timeline;
use crate::analysis::Analysis;
use crate::app::TestDetail;
use crate::model::text::{grouped, truncate};
use crate::report::{outcomes, wording};
use crate::tui::theme;
use crate::tui::widgets::{self, text};

const MOST_LANES: usize = 6;
const NOTE_WIDTH: usize = 21;
const NARROWEST_HEADING: usize = 8;
const WIDEST_HEADING: usize = 18;
/// The strips scroll so that one part in this many of their length stays in view on each side of the cursor.
const SCROLL_MARGIN_DIVISOR: usize = 8;

impl Timeline {
    /// A strip per variant with the cursor under them, then rate and duration over the whole window.
    pub(super) fn charts(
        &mut self,
        analysis: &Analysis,
        TestDetail { timeline, .. }: &TestDetail,
        width: usize,
        tall: bool,
    ) -> Vec<Line<'static>> {
        let history = &analysis.history;
        let mut variants = timeline.variants.clone();
        let urgency = |variant: &_| {
            analysis
                .finding(timeline.test)
                .and_then(|finding| finding.evidence.iter().position(|evidence| evidence.variant == *variant))
        };
        variants.sort_by_key(|variant| urgency(variant).unwrap_or(usize::MAX));
        variants.truncate(MOST_LANES);
        let longest_name = variants.iter().map(|&variant| history[variant].width()).max().unwrap_or(0);
        let heading = longest_name.clamp(NARROWEST_HEADING, WIDEST_HEADING) + 1;
        let row = |name: &str, content: Line<'static>| {
            let name = truncate(name, heading - 1, "…");
            Line::from_iter(
                [text(&name, theme::MUTED), Span::raw(" ".repeat(heading - name.width()))].into_iter().chain(content),
            )
        };
        let length = width.saturating_sub(heading).max(1);
        let margin = length / SCROLL_MARGIN_DIVISOR;
        let most_left = self.cursor.saturating_sub(margin);
        let least_left = (self.cursor + 1 + margin).saturating_sub(length);
        let left_at_end = timeline.runs.len().saturating_sub(length);
        self.left = self.left.min(most_left).max(least_left).min(left_at_end);
        let shown = &timeline.runs[self.left..timeline.runs.len().min(self.left + length)];
        let mut lines = Vec::new();
        for lane in outcomes::lanes(analysis, timeline, &variants, shown) {
            let name = if lane.name.is_empty() { "outcome" } else { &lane.name };
            lines.push(row(name, widgets::strip(&lane.glyphs)));
        }
        let day = timeline.runs.get(self.cursor).map(|&run| wording::day(history, run));
        let column = self.cursor.saturating_sub(self.left);
        let place = format!(
            "{}, run {} of {}",
            day.unwrap_or_default(),
            grouped(self.cursor + 1),
            grouped(timeline.runs.len())
        );
        let pointer = if column > place.len() {
            format!("{place:>0$} ▲", column - 1)
        } else {
            format!("{:column$}▲ {place}", "")
        };
        lines.push(row("", Span::styled(pointer, theme::ACCENT).into()));

        if tall {
            lines.push(row("", Span::styled("The whole window:", theme::MUTED).into()));
        }
        let buckets = length.saturating_sub(NOTE_WIDTH + 1);
        let rates = analysis.rates_over_time(timeline.executions.iter().map(|(execution, _)| execution), buckets);
        let durations = wording::durations(&timeline.durations)
            .map(|note| ("duration", analysis.durations_over_time(timeline, buckets), theme::PLAIN, note));
        let rate_values: Vec<_> = rates.iter().map(|rate| rate.value()).collect();
        let failures = ("fails", rate_values, theme::BAD, evidence::scale(&rates));
        for (name, values, style, note) in [failures].into_iter().chain(durations) {
            let mut bars = widgets::bars(&values, if tall { 2 } else { 1 }, style);
            let last = bars.pop().unwrap_or_default();
            lines.extend(bars.into_iter().map(|bar| row("", bar)));
            lines.push(row(
                name,
                Line::from_iter(last.into_iter().chain([Span::styled(format!(" {note}"), theme::MUTED)])),
            ));
        }
        lines.push(row("", evidence::time_axis(analysis, buckets)));
        lines
    }
}
