//! The Timeline's list of the runs in which the test failed.

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::analysis::{Analysis, Timeline};
use crate::model::text::count;
use crate::model::{Execution, RunId};
use crate::report::{Column, Fit, outcomes, wording};
use crate::tui::theme;
use crate::tui::widgets::{self, Cursor, Table, strip, text};

const NARROWEST_RUN: usize = 20;

/// Each row is a run, with a glyph for each variant that failed in it. The marker is on `selected`, or else on the
/// failure before it.
pub(super) fn draw(
    frame: &mut Frame,
    area: Rect,
    analysis: &Analysis,
    timeline: &Timeline,
    selected: RunId,
    cursor: &mut Cursor,
) {
    let failed: Vec<&Execution> = outcomes::failed_executions(timeline).map(|(execution, _)| execution).collect();
    let runs: Vec<&[&Execution]> = failed.chunk_by(|a, b| a.run == b.run).collect();
    cursor.keep(Some(runs.partition_point(|executions| executions[0].run > selected)), runs.len());

    let inner = widgets::panel(frame, area, &format!("Failed in {}", count(runs.len(), "run")), false);
    let most_variants = runs.iter().map(|executions| executions.len()).max().unwrap_or(0);
    let columns =
        [Column::new("", Fit::Left).width(most_variants), Column::new("", Fit::Prose).at_least(NARROWEST_RUN)];
    Table { columns: &columns, rows: runs.len(), focused: false }.draw(frame, inner, cursor, |row, _| {
        let glyphs: String = runs[row].iter().map(|execution| outcomes::glyph(analysis, execution)).collect();
        let place = wording::time_and_commit(&analysis.history, runs[row][0].run);
        vec![strip(&glyphs), text(&place, theme::PLAIN).into()]
    });
}
