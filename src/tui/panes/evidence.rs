//! Views of one test that several panes share.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};

use crate::analysis::{Analysis, Finding};
use crate::model::text::{grouped, percent};
use crate::model::{Rate, SignatureId, TestId};
use crate::report::{Cell, Column, Fit, LazyListing, Row, Tone, quarantine, triage, wording};
use crate::tui::theme;
use crate::tui::widgets::{self, Cursor, ListingTable, text, wrap};
use crate::tui::worker::Snapshot;

const TALLEST_RATE_CHART: usize = 4;
const VERDICT_WIDTH: usize = 10;
const NARROWEST_TEST: usize = 22;
const LABEL_WIDTH: usize = 9;

/// The reasons for a test's verdict, with its labels, quarantine and triage. What people have written goes straight
/// after the first reason.
pub fn why(snapshot: &Snapshot, analysis: &Analysis, finding: &Finding, width: u16) -> Vec<Line<'static>> {
    let lines = |sentences: &[String], style| wrap(&sentences.join("\n"), width, style);
    let mut first_reason = analysis.reasons(finding);
    let mut other_reasons = first_reason.split_off(first_reason.len().min(1));
    other_reasons.splice(..0, wording::relief(&analysis.history, finding));

    let mut written = Vec::new();
    if let Some(test_triage) = snapshot.triage.of(finding.test) {
        written.extend(triage::sentences(&analysis.history, test_triage));
    }
    if let Some(listed) = snapshot.quarantine.listing(finding.test) {
        written.push(quarantine::sentence(analysis, &snapshot.triage, listed));
    }
    // Labels with no note say little, so they go last.
    let mut bare_labels = Vec::new();
    if let Some(opinions) = snapshot.truth.opinions(finding.test) {
        let has_note = opinions.current().any(|label| !label.note.is_empty());
        let place = if has_note { &mut written } else { &mut bare_labels };
        place.extend(wording::label_details(opinions).into_iter().rev());
    }
    [
        lines(&first_reason, theme::PLAIN),
        lines(&written, theme::ACCENT.not_bold()),
        lines(&other_reasons, theme::PLAIN),
        lines(&bare_labels, theme::ACCENT.not_bold()),
        lines(snapshot.allowlist_error.as_slice(), theme::BAD),
    ]
    .concat()
}

/// A line for each of the test's signatures, commonest first.
pub fn signatures(analysis: &Analysis, test: TestId, width: u16, most: usize) -> Vec<Line<'static>> {
    let line = |(signature, times): (SignatureId, usize)| {
        let title = text(&analysis.history[signature].title, theme::PLAIN);
        widgets::fit(
            Line::from(vec![Span::styled(format!("{}× ", grouped(times)), theme::STRONG), title]),
            width.into(),
        )
    };
    analysis.signatures_of(test).into_iter().take(most).map(line).collect()
}

/// The window's first and last dates at the two ends of a line.
pub fn time_axis(analysis: &Analysis, width: usize) -> Line<'static> {
    let (first, last) = analysis
        .scoped
        .span
        .map_or(("oldest".to_owned(), "newest".to_owned()), |(first, last)| (first.date(), last.date()));
    let room = width.saturating_sub(first.len());
    let dates = if room > last.len() { format!("{first}{last:>room$}") } else { String::new() };
    Line::from(Span::styled(dates, theme::MUTED))
}

pub fn scale(rates: &[Rate]) -> String {
    format!("scale 0–{}", percent(rates.iter().filter_map(|rate| rate.value()).fold(0.0, f64::max)))
}

/// Draws the test's failure rate over the window, and under it the commonest signatures.
pub fn draw_failures(frame: &mut Frame, area: Rect, analysis: &Analysis, test: TestId) {
    let width = area.width.saturating_sub(widgets::PANEL_COLUMNS);
    let height = usize::from(area.height.saturating_sub(widgets::PANEL_ROWS));
    let rates = analysis.rates_over_time(&analysis.executions(test), width.into());
    let inner = widgets::panel(frame, area, &format!("Failure rate · {}", scale(&rates)), false);
    let signatures = signatures(analysis, test, width, height / 2);
    let values: Vec<_> = rates.iter().map(|rate| rate.value()).collect();
    let chart_height = height.saturating_sub(signatures.len() + 1).clamp(1, TALLEST_RATE_CHART);
    let mut lines = widgets::bars(&values, chart_height, theme::BAD);
    lines.push(time_axis(analysis, width.into()));
    lines.extend(signatures);
    frame.render_widget(Text::from(lines), inner);
}

/// A short list of tests, each with a note of the caller's.
pub struct TestList<'a> {
    pub snapshot: &'a Snapshot,
    pub analysis: &'a Analysis,
    pub rows: usize,
    pub focused: bool,
    /// The title and width of the caller's column.
    pub note: (&'static str, usize),
}

impl TestList<'_> {
    pub fn draw(&self, frame: &mut Frame, area: Rect, cursor: &mut Cursor, row: impl Fn(usize) -> (TestId, String)) {
        let columns = [
            Column::new("Verdict", Fit::Left).width(VERDICT_WIDTH).optional(2),
            Column::new("Test", Fit::TestId).at_least(NARROWEST_TEST),
            Column::new("Label", Fit::Left).width(LABEL_WIDTH).optional(3),
            Column::new(self.note.0, Fit::Right).width(self.note.1).optional(1),
        ];
        let listing = LazyListing::new("", columns, self.rows, |position| {
            let (test, note) = row(position);
            self.snapshot.seen.add(&self.analysis.history, [test]);
            let cells = [
                self.analysis.finding(test).map(|finding| Cell::Verdict(finding.verdict)).unwrap_or_default(),
                Cell::TestId(self.analysis.history[test].id.clone()),
                Cell::toned(wording::label(self.snapshot.truth.opinions(test)), Tone::Accent),
                Cell::plain(note),
            ];
            Row::new(Some(test), cells)
        });
        ListingTable::new(&listing, self.focused).draw(frame, area, cursor);
    }
}
