//! The list of detectors, each with its precision drawn against the policy's two lines.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::model::Policy;
use crate::pilot::{Estimate, Trial};
use crate::report::{Column, Fit, pilot as report, wording};
use crate::tui::theme;
use crate::tui::widgets::{self, Cursor, Table};

const LONGEST_NAME: usize = 20;
/// The axis starts at a multiple of a tenth, and no higher than this.
const HIGHEST_FLOOR: f64 = 0.5;
const TENTHS: f64 = 10.0;
const NARROWEST_PLOT: usize = 12;

struct Axis<'a> {
    floor: f64,
    policy: &'a Policy,
}

impl Axis<'_> {
    fn plot(&self, estimate: Option<Estimate>, width: usize) -> Line<'static> {
        let Some(last) = width.checked_sub(1) else { return Line::default() };
        let place = |share: f64| (((share - self.floor) / (1.0 - self.floor) * last as f64).round() as usize).min(last);
        let mut marks = vec![Span::raw(" "); width];
        if let Some(Estimate { low, high, .. }) = estimate {
            marks.iter_mut().take(place(high) + 1).skip(place(low)).for_each(|mark| *mark = Span::raw("─"));
        }
        marks[place(self.policy.rollback_precision)] = Span::styled("┊", theme::BAD);
        marks[place(self.policy.promote_precision)] = Span::styled("┊", theme::GOOD);
        if let Some(Estimate { value, .. }) = estimate {
            marks[place(value)] = Span::styled("●", theme::STRONG);
        }
        Line::from(marks)
    }
}

/// Draws the list of detectors. The two lines come from the selected detector's policy.
pub fn draw(frame: &mut Frame, area: Rect, trials: &[&Trial], cursor: &mut Cursor, focused: bool) {
    let Some(policy) = trials.get(cursor.index).map(|trial| &trial.standing.policy) else { return };
    let title =
        format!("Precision, with the lines at {:.2} and {:.2}", policy.rollback_precision, policy.promote_precision);
    let inner = widgets::panel(frame, area, &title, focused);
    let lows = trials.iter().filter_map(|trial| Some(trial.card.precision?.low));
    let lowest = lows.chain([policy.rollback_precision, policy.promote_precision]).fold(HIGHEST_FLOOR, f64::min);
    let axis = Axis { floor: (lowest * TENTHS).floor() / TENTHS, policy };

    let widest = |text: fn(&Trial) -> &str| trials.iter().map(|trial| text(trial).len()).max().unwrap_or(0);
    let columns = [
        Column::new("", Fit::Left).width(widest(|trial| trial.card.name()).min(LONGEST_NAME)),
        Column::new("", Fit::Chart).at_least(NARROWEST_PLOT).optional(2),
        Column::new("", Fit::Left).width("0.00 (0.00-0.00)".len()).optional(1),
        Column::new("", Fit::Left).width(widest(|trial| report::decision(&trial.standing))),
    ];
    Table { columns: &columns, rows: trials.len(), focused }.draw(frame, inner, cursor, |row, widths| {
        let Trial { card, standing, .. } = trials[row];
        vec![
            widgets::text(card.name(), if standing.is_under_way() { theme::STRONG } else { theme::PLAIN }).into(),
            axis.plot(card.precision, widths[1]),
            Line::raw(wording::fraction(card.precision)),
            Span::styled(report::decision(standing), theme::decision(standing.decision)).into(),
        ]
    });
}
