//! What a detector's decision rests on: its weeks, its rivals, the labels, and its curve.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};

use super::{SIDE_PERCENT, WIDE};
use crate::model::text::count;
use crate::pilot::{Comparison, Decision, Scorecard, Stage, Standing, Trial};
use crate::report::{Listing, duel, pilot as report};
use crate::tui::keys::{self, Action};
use crate::tui::theme;
use crate::tui::widgets::{self, PANEL_COLUMNS, PANEL_ROWS, listing_lines, wrap};

/// With fewer rows than this, there is room for the weeks and the labels alone.
const TALL: u16 = 24;
const HALF_PERCENT: u16 = 50;

pub fn title(trial: &Trial) -> String {
    let Trial { card, standing } = trial;
    if standing.is_under_way() {
        let needed = standing.labels_needed.filter(|&flags| flags > 0);
        let needed = needed.map(|flags| format!(" · label about {}", count(flags, "more flag"))).unwrap_or_default();
        report::heading(trial) + &needed
    } else {
        format!("{}: {}", card.name(), standing.stage)
    }
}

/// The reason for the decision, and what to do about it.
pub fn advice(comparison: &Comparison, Trial { card, standing, .. }: &Trial) -> String {
    let command = |step| format!(" `flakedesk pilot {step} --detector {}` does it.", card.name());
    let next = match standing.decision {
        Decision::Promote => command("promote"),
        Decision::RollBack if standing.has_fired() => command("roll-back"),
        Decision::Collect if comparison.population.unlabelled() > 0 => {
            format!(" {} opens the labelling queue.", keys::name_of(Action::StartQueue))
        }
        _ => String::new(),
    };
    format!("{}{next}", standing.reason)
}

pub fn draw(frame: &mut Frame, area: Rect, comparison: &Comparison, trial: &Trial) {
    if area.height < TALL {
        let [left, right] = widgets::split_right(area, SIDE_PERCENT, WIDE);
        draw_weeks(frame, left, &trial.standing, &report::notes(comparison));
        return draw_curve(frame, right, &trial.card);
    }
    let figures = report::detectors(comparison);
    let rivals = duel::rivals(comparison, trial);
    let height = |listing: &Listing| widgets::list_height(listing.rows.len()).min(area.height / 3);
    let [upper, bottom] = widgets::split_bottom(area, height(&figures), 0);
    let [left, right] = widgets::split_right(upper, HALF_PERCENT, WIDE);
    let notes = [report::notes(comparison), report::labellers(comparison)].concat();
    let notes = wrap(&notes.join("\n"), left.width.saturating_sub(PANEL_COLUMNS), theme::PLAIN);
    let [left, labels] = widgets::split_bottom(left, notes.len() as u16 + PANEL_ROWS, TALL / 2);
    let [weeks, against] = widgets::split_bottom(left, height(&rivals), 2 * PANEL_ROWS);
    draw_weeks(frame, weeks, &trial.standing, &[]);
    draw_listing(frame, against, &rivals);
    let inner = widgets::panel(frame, labels, "Labels", false);
    frame.render_widget(Text::from(notes), inner);
    let mut thresholds = report::curve(&trial.card);
    // Evenly spaced rows stand for those that do not fit, and the best threshold is among them.
    let step = thresholds.rows.len().div_ceil(usize::from(area.height / 4)).max(1);
    let best = trial.card.curve.iter().position(|point| Some(point.threshold) == trial.card.best_threshold());
    thresholds.rows = thresholds.rows.into_iter().skip(best.unwrap_or(0) % step).step_by(step).collect();
    let table_height = if thresholds.rows.is_empty() { 0 } else { height(&thresholds) };
    let [chart, by_threshold] = widgets::split_bottom(right, table_height, TALL / 2);
    draw_curve(frame, chart, &trial.card);
    draw_listing(frame, by_threshold, &thresholds);
    draw_listing(frame, bottom, &figures);
}

fn draw_listing(frame: &mut Frame, area: Rect, listing: &Listing) {
    let inner = widgets::panel(frame, area, &listing.title, false);
    frame.render_widget(Text::from(listing_lines(listing, inner.width)), inner);
}

/// The newest weeks that fit, and then as much of `notes` and the policy as there is room for.
fn draw_weeks(frame: &mut Frame, area: Rect, standing: &Standing, notes: &[String]) {
    let weeks = report::weeks(standing);
    let inner = widgets::panel(frame, area, if weeks.rows.is_empty() { "The pilot" } else { &weeks.title }, false);
    let mut lines = listing_lines(&weeks, inner.width).split_off(1);
    lines.drain(..lines.len().saturating_sub(inner.height.into()));
    let policy = (standing.stage != Stage::NotStarted).then(|| report::policy(&standing.policy));
    for note in notes.iter().chain(&policy) {
        let wrapped = wrap(note, inner.width, theme::MUTED);
        if lines.len() + wrapped.len() <= inner.height.into() {
            lines.extend(wrapped);
        }
    }
    frame.render_widget(Text::from(lines), inner);
}

fn draw_curve(frame: &mut Frame, area: Rect, card: &Scorecard) {
    let inner = widgets::panel(frame, area, "Precision by recall", false);
    if card.precision.is_none() {
        return widgets::advise(frame, inner, "None of its flags is labelled yet.");
    }
    frame.render_widget(Text::from(curve(card, inner.width.into(), inner.height.into())), inner);
}

/// A dot for each threshold, and a diamond for the detector's own flags.
fn curve(card: &Scorecard, width: usize, height: usize) -> Vec<Line<'static>> {
    let columns = width.saturating_sub(2).max(1);
    let rows = height.saturating_sub(2).max(1);
    let mut grid = vec![vec![Span::raw(" "); columns]; rows];
    let current = card
        .precision
        .zip(card.recall)
        .map(|(precision, recall)| (precision.value, recall.value, Span::styled("◆", theme::ACCENT)));
    let thresholds = card.curve.iter().map(|point| (point.precision.value, point.recall.value, Span::raw("•")));
    for (precision, recall, mark) in thresholds.chain(current) {
        let place = |share: f64, places: usize| ((share * (places - 1) as f64).round() as usize).min(places - 1);
        grid[place(1.0 - precision, rows)][place(recall, columns)] = mark;
    }
    let axis = |row: usize| {
        let label = match row {
            0 => "1│",
            _ if row + 1 == rows => "0│",
            _ => " │",
        };
        Span::styled(label, theme::MUTED)
    };
    let mut lines: Vec<Line> = grid
        .into_iter()
        .enumerate()
        .map(|(row, marks)| Line::from_iter([axis(row)].into_iter().chain(marks)))
        .collect();
    lines.push(Line::styled(format!("  0{:^1$}1", "◆ its flags", columns.saturating_sub(2)), theme::MUTED));
    lines.extend(
        card.best_threshold()
            .map(|threshold| Line::raw(format!("Best F1 on these labels: scores from {threshold:.3}"))),
    );
    lines
}
