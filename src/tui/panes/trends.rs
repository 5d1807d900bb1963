//! The Trends: the suite day by day, and what changed.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};

use super::evidence::{self, time_axis};
use super::{Focus, Handled, Pane};
use crate::analysis::{self, Alert, Analysis, Day, Direction};
use crate::app::Home;
use crate::model::text::{count, grouped, own_name};
use crate::model::{Period, TestId, Timestamp};
use crate::report::{Cell, summary, trends as report, wording};
use crate::tui::context::Context;
use crate::tui::fetch::Fetch;
use crate::tui::keys::Action;
use crate::tui::succession::Succession;
use crate::tui::theme;
use crate::tui::widgets::{self, ListingView, PANEL_COLUMNS, PANEL_ROWS, SIDE_PERCENT, Scroll, WIDTH_FOR_SIDE, wrap};
use crate::tui::worker::Snapshot;

const MOST_FIXES: usize = 50;
const HEADING_WIDTH: usize = 9;
const NOTE_WIDTH: usize = 15;
const NARROWEST_ALERTS: u16 = 40;
/// The alerts are shown from this width on, which leaves the charts a column for each day of the usual window.
const WIDTH_FOR_ALERTS: u16 = 159;
const BULLET_WIDTH: u16 = 2;
const DETAIL_HEIGHT: u16 = 9;
const LEAST_ABOVE_DETAIL: u16 = 12;
const SHORTEST_LIST: u16 = 6;
const LEAST_ABOVE_ASSUMPTIONS: u16 = 3;
/// Each chart grows by one row for this many rows of the pane.
const PANE_ROWS_PER_CHART_ROW: usize = 14;
const TALLEST_CHART: usize = 4;
const MOST_COLUMNS_PER_DAY: usize = 4;
/// A row of a new list is taken for one of the old list if this many of their first cells are equal.
const IDENTIFYING_CELLS: usize = 3;

#[derive(Clone, Copy, Default, PartialEq)]
enum List {
    #[default]
    Changes,
    Dimensions,
    Durations,
    Payback,
    PassRates,
}

const LISTS: [List; 5] = [List::Changes, List::Dimensions, List::Durations, List::Payback, List::PassRates];

struct Loaded {
    analysis: Arc<Analysis>,
    trends: analysis::Trends,
    /// The alerts are worked out when they are first drawn, and again after any change to triage.
    alerts: Option<Vec<String>>,
    lists: [ListingView; LISTS.len()],
}

#[derive(Default)]
pub struct Trends {
    requested: Option<Arc<Analysis>>,
    fetch: Fetch<analysis::Trends>,
    loaded: Option<Loaded>,
    list: List,
}

impl Trends {
    fn receive(&mut self, analysis: Arc<Analysis>, trends: analysis::Trends, triage: &analysis::Triage) {
        let mut lists = LISTS.map(|list| {
            ListingView::from(match list {
                List::Changes => report::changes(&analysis, &trends),
                List::Dimensions => report::dimensions(&analysis, &trends),
                List::Durations => report::unsteady(&analysis, &trends),
                List::Payback => report::payback(&analysis, triage, MOST_FIXES),
                List::PassRates => report::pass_rates(&trends),
            })
        });
        for (new, old) in lists.iter_mut().zip(self.loaded.iter().flat_map(|old| &old.lists)) {
            let same = new.listing.rows.iter().position(|row| {
                old.selected().is_some_and(|old| {
                    row.cells.iter().take(IDENTIFYING_CELLS).eq(old.cells.iter().take(IDENTIFYING_CELLS))
                })
            });
            new.cursor = old.cursor;
            new.cursor.keep(same, new.listing.rows.len());
        }
        self.loaded = Some(Loaded { analysis, trends, alerts: None, lists });
    }

    /// Goes from a dimension's value to the first change that it explains.
    fn follow_dimension(&mut self) {
        let Some(Loaded { lists, .. }) = &mut self.loaded else { return };
        let value =
            lists[List::Dimensions as usize].selected().and_then(|row| Some(row.cells.first()?.text().into_owned()));
        let ListingView { listing, cursor, .. } = &mut lists[List::Changes as usize];
        let first_explained = listing
            .rows
            .iter()
            .position(|row| row.test.is_some() && row.cells.last().map(Cell::text).as_deref() == value.as_deref());
        cursor.keep(first_explained, listing.rows.len());
        self.list = List::Changes;
    }
}

impl Pane for Trends {
    fn act(&mut self, action: Action, context: &mut Context) -> Handled {
        let neighbour = |offset: usize| LISTS[(self.list as usize + offset) % LISTS.len()];
        match action {
            Action::Left => self.list = neighbour(LISTS.len() - 1),
            Action::Right => self.list = neighbour(1),
            Action::Move(step) => {
                if let Some(view) = self.loaded.as_mut().map(|loaded| &mut loaded.lists[self.list as usize]) {
                    view.cursor.step(step, view.listing.rows.len());
                }
            }
            Action::Open if self.focus(context.snapshot).test.is_none() => context.warn("This row leads to no test"),
            Action::Open if self.list == List::Dimensions => self.follow_dimension(),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn focus(&self, snapshot: &Snapshot) -> Focus {
        let loaded = self.loaded.as_ref().filter(|loaded| Arc::ptr_eq(&loaded.analysis, &snapshot.analysis));
        let test = loaded.and_then(|loaded| loaded.lists[self.list as usize].selected()?.test);
        Focus { test, ..Focus::default() }
    }

    fn update(&mut self, context: &mut Context) {
        let analysis = context.snapshot.analysis.clone();
        if !self.requested.replace(analysis.clone()).is_some_and(|old| Arc::ptr_eq(&old, &analysis)) {
            self.fetch.read(context, move |desk| desk.trends(&analysis));
        } else if let Some(trends) = self.fetch.take(context) {
            self.receive(analysis, trends, &context.snapshot.triage);
        }
    }

    fn follow(&mut self, succession: &Succession) {
        let Some(loaded) = &mut self.loaded else { return };
        loaded.alerts = None;
        // A change to triage alone brings no new trends, but it changes what is left to fix.
        if Arc::ptr_eq(&loaded.analysis, &succession.new.analysis) {
            let view = &mut loaded.lists[List::Payback as usize];
            let cursor = view.cursor;
            *view = report::payback(&loaded.analysis, &succession.new.triage, MOST_FIXES).into();
            view.cursor = cursor;
            view.cursor.keep(None, view.listing.rows.len());
        }
    }

    fn is_loading(&self) -> bool {
        self.fetch.is_pending()
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, context: &mut Context) {
        let selected = self.focus(context.snapshot).test;
        let Some(Loaded { analysis, trends, alerts, lists }) = &mut self.loaded else {
            let advice =
                if self.fetch.is_pending() { "Looking for changes…" } else { "The trends could not be read." };
            return widgets::empty(frame, area, "Trends", advice);
        };
        let least_for_alerts = if area.width >= WIDTH_FOR_ALERTS { NARROWEST_ALERTS } else { 0 };
        let chart_width = usize::from(area.width.saturating_sub(least_for_alerts + PANEL_COLUMNS));
        let chart_height = (usize::from(area.height) / PANE_ROWS_PER_CHART_ROW).clamp(1, TALLEST_CHART);
        let lines = charts(analysis, trends, chart_width, chart_height);
        let height = (lines.len() as u16 + PANEL_ROWS).min(area.height / 2);
        let [top, bottom] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        // The alerts also get the width that the charts leave, up to half of the pane.
        let charts_need = lines.iter().map(Line::width).max().unwrap_or(0) as u16 + PANEL_COLUMNS;
        let left_over = area.width.saturating_sub(charts_need).min(area.width / 2);
        let alerts_width = if least_for_alerts > 0 { left_over.max(least_for_alerts) } else { 0 };
        let [top, side] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(alerts_width)]).areas(top);
        if !side.is_empty() {
            let sentence = |alert: &Alert| summary::alert(analysis, alert);
            let find = || analysis.alerts(trends, &context.snapshot.triage).iter().map(sentence).collect();
            draw_alerts(frame, side, alerts.get_or_insert_with(find));
        }
        // The demo's runs have fixed dates, so their age says nothing.
        let stale = report::staleness(analysis, context.now).filter(|_| !matches!(context.snapshot.home, Home::Demo));
        let title = stale.map_or("By day".to_owned(), |stale| format!("By day · {stale}"));
        let inner = widgets::panel(frame, top, &title, false);
        frame.render_widget(Text::from(lines), inner);

        // Rows that the list does not need go to the selected test, and then to a second list.
        let detail_height = if selected.is_some() { DETAIL_HEIGHT } else { 0 };
        let [bottom, detail] = widgets::split_bottom(bottom, detail_height, LEAST_ABOVE_DETAIL);
        if let Some(test) = selected.filter(|_| !detail.is_empty()) {
            draw_test(frame, detail, context.snapshot, test);
        }
        let needed = widgets::list_height(lists[self.list as usize].listing.rows.len());
        let spare = bottom.height.saturating_sub(needed.max(SHORTEST_LIST));
        let has_second = spare >= SHORTEST_LIST && self.list != List::Payback;
        let [bottom, second] = widgets::split_bottom(bottom, if has_second { spare } else { 0 }, 0);
        if has_second {
            let payback = &mut lists[List::Payback as usize];
            let inner = widgets::panel(frame, second, &payback.listing.title, false);
            payback.draw(frame, inner, false);
        }

        let mut inner = widgets::panel(frame, bottom, "", true);
        let tab = |(list, view): (&List, &ListingView)| {
            let title = &view.listing.title;
            let rows = view.listing.rows.len();
            let title = if matches!(list, List::Payback | List::PassRates) {
                format!(" {title} ")
            } else {
                format!(" {title} {} ", grouped(rows))
            };
            Span::styled(title, if *list == self.list { theme::SELECTED.bold() } else { theme::PLAIN })
        };
        let border = Rect { x: bottom.x + 1, width: bottom.width.saturating_sub(2), height: 1, ..bottom };
        frame.render_widget(Line::from_iter(LISTS.iter().zip(&*lists).map(tab)), border.intersection(bottom));
        if self.list == List::Payback {
            // The assumptions start with a blank line, in which the list says where its cursor is.
            let assumptions = wrap(
                &format!("\n{}", wording::assumptions(analysis, &context.snapshot.triage)),
                inner.width,
                theme::MUTED,
            );
            let [rows, below] = widgets::split_bottom(inner, assumptions.len() as u16, LEAST_ABOVE_ASSUMPTIONS);
            frame.render_widget(Text::from(assumptions), below);
            inner = rows;
        }
        lists[self.list as usize].draw(frame, inner, true);
    }
}

fn draw_alerts(frame: &mut Frame, area: Rect, alerts: &[String]) {
    if alerts.is_empty() {
        return widgets::empty(frame, area, "Alerts", "Nothing has got worse without a known cause.");
    }
    let inner = widgets::panel(frame, area, &count(alerts.len(), "alert"), false);
    let mut lines = Vec::new();
    for alert in alerts.iter().take(inner.height.into()) {
        for (index, mut line) in
            wrap(alert, inner.width.saturating_sub(BULLET_WIDTH), theme::PLAIN).into_iter().enumerate()
        {
            line.spans.insert(0, Span::raw(if index == 0 { "• " } else { "  " }));
            lines.push(line);
        }
    }
    Scroll::default().draw(frame, inner, lines);
}

fn draw_test(frame: &mut Frame, area: Rect, snapshot: &Snapshot, test: TestId) {
    let analysis = &*snapshot.analysis;
    let [why, rates] = widgets::split_right(area, SIDE_PERCENT, WIDTH_FOR_SIDE);
    let inner = widgets::panel(frame, why, own_name(&analysis.history[test].id), false);
    let lines = analysis.finding(test).map(|finding| evidence::why(snapshot, analysis, finding, inner.width));
    Scroll::default().draw(frame, inner, lines.unwrap_or_default());
    evidence::draw_failures(frame, rates, analysis, test);
}

/// A chart of `height` rows for each daily figure, then the marks of changes and events, and the dates.
fn charts(analysis: &Analysis, trends: &analysis::Trends, width: usize, height: usize) -> Vec<Line<'static>> {
    let Some((first, last)) = trends.days.first().zip(trends.days.last()).map(|(first, last)| (first.date, last.date))
    else {
        return vec![Line::raw(report::days(&[]).if_empty)];
    };
    let room = width.saturating_sub(HEADING_WIDTH + NOTE_WIDTH).max(1);
    let days = (last - first).per(Period::DAY) as usize + 1;
    // A day gets a whole number of columns, or a column a whole number of days, so that equal days look equal.
    let columns_per_day = (room / days).clamp(1, MOST_COLUMNS_PER_DAY);
    let days_per_column = days.div_ceil(room);
    let length = days.div_ceil(days_per_column) * columns_per_day;
    let column =
        |date: Timestamp| (date.midnight() - first).per(Period::DAY) as usize / days_per_column * columns_per_day;
    let row = |name: &str, content: Line<'static>, note: String| {
        Line::from_iter(
            [Span::styled(format!("{name:<HEADING_WIDTH$}"), theme::MUTED)]
                .into_iter()
                .chain(content)
                .chain([Span::styled(note, theme::MUTED)]),
        )
    };
    let chart = |name: &str, figure: &dyn Fn(&Day) -> usize, style: Style| {
        let mut values = vec![None; length];
        for day in &trends.days {
            let highest = |value: &mut Option<f64>| *value = Some(value.unwrap_or(0.0).max(figure(day) as f64));
            values.iter_mut().skip(column(day.date)).take(columns_per_day).for_each(highest);
        }
        let note = format!(" up to {}", grouped(trends.days.iter().map(figure).max().unwrap_or(0)));
        let line =
            |(index, bar)| if index + 1 == height { row(name, bar, note.clone()) } else { row("", bar, String::new()) };
        widgets::bars(&values, height, style).into_iter().enumerate().map(line).collect::<Vec<_>>()
    };
    let mut lines = [
        chart("runs", &|day| day.runs, theme::PLAIN),
        chart("failures", &|day| day.failed_attempts, theme::BAD),
        chart("causes", &|day| day.causes, theme::FLAKY),
        chart("fixes/wk", &|day| trends.fixes.get(&day.date.monday()).copied().unwrap_or(0), theme::GOOD),
    ]
    .concat();

    let mut marks = vec![Span::raw(" "); length];
    let events = trends.markers.iter().map(|marker| (marker.at, Span::styled("◆", theme::ACCENT)));
    let changes = trends.changes.iter().map(|change| match change.direction {
        Direction::Worse => (change.date, Span::styled("↑", theme::BAD.bold())),
        Direction::Better => (change.date, Span::styled("↓", theme::GOOD.bold())),
    });
    for (date, mark) in changes.chain(events) {
        marks.iter_mut().skip(column(date)).take(1).for_each(|place| *place = mark.clone());
    }
    lines.push(row("changes", marks.into(), " ◆ known change".to_owned()));
    lines.push(row("", time_axis(analysis, length), String::new()));
    lines
}
