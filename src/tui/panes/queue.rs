//! The labelling queue: one test at a time, one key a test.

use foldhash::{HashMap, HashSet};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::super::keys::{self, Action};
use super::super::worker::{NewLabel, Snapshot};
use super::super::{theme, widgets};
use super::timeline::{Purpose, Timeline};
use crate::model::text::{count, grouped};
use crate::model::{Judgement, LabelSource, TestId};
use crate::pilot::Order;

const GAUGE: usize = 16;

pub struct Queue {
    /// By test id. Each goes with its test's label.
    pub notes: HashMap<String, String>,
    order: Order,
    is_blind: bool,
    /// The test whose label is on its way to the history.
    just_labelled: Option<String>,
    /// The tests whose flags have been shown, so that a label after an undo is not called blind.
    pub revealed: HashSet<String>,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            notes: HashMap::default(),
            order: Order::Random,
            is_blind: true,
            just_labelled: None,
            revealed: HashSet::default(),
        }
    }
}

fn opinions(snapshot: &Snapshot, test: TestId) -> String {
    let (flaggers, verdict) =
        (snapshot.comparison.flaggers(test), snapshot.whole.finding(test).map_or("", |finding| finding.verdict.word()));
    format!(
        " · verdict {verdict} · flagged by {}",
        if flaggers.is_empty() { "none".to_owned() } else { flaggers.join(", ") }
    )
}

impl Queue {
    pub fn current(&self, snapshot: &Snapshot) -> Option<TestId> {
        snapshot.comparison.queue(self.order).next.map(|(test, _)| test)
    }

    /// Says what it did.
    pub fn switch(&mut self, action: Action) -> String {
        match (action, self.order) {
            (Action::SwitchBlind, _) => {
                self.is_blind = !self.is_blind;
                if self.is_blind {
                    "Blind: no opinion shows until you label"
                } else {
                    "Opinions are shown, and labels are recorded as not blind"
                }
            }
            (_, Order::Random) => {
                self.order = Order::Disagreements;
                "Disagreements first. These labels speak only for their own tests"
            }
            (_, Order::Disagreements) => {
                self.order = Order::Random;
                "Random order. These labels speak for the unlabelled tests too"
            }
        }
        .to_owned()
    }

    pub fn label(&mut self, test_id: String, judgement: Judgement, snapshot: &Snapshot) -> NewLabel {
        let source = snapshot.comparison.queue(self.order).next.map_or(LabelSource::Backlog, |(_, source)| source);
        let blind = self.is_blind && !self.revealed.contains(&test_id);
        self.just_labelled = Some(test_id.clone());
        NewLabel {
            note: self.notes.get(&test_id).cloned().unwrap_or_default(),
            source,
            blind,
            ..NewLabel::new(test_id, judgement)
        }
    }

    /// What the detectors say of the test that has just been labelled.
    pub fn reveal(&mut self, snapshot: &Snapshot) -> Option<String> {
        let (id, history) = (self.just_labelled.take()?, &snapshot.whole.history);
        let (test, _) = snapshot.comparison.truth.iter().find(|(test, _)| history[*test].id == id)?;
        self.revealed.insert(id);
        Some(opinions(snapshot, test))
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, snapshot: &Snapshot, timeline: &mut Timeline) {
        let queue = snapshot.comparison.queue(self.order);
        let Some((test, _)) = queue.next else {
            let advice = format!(
                "Every test that failed or is flagged has a label: {} in all. {} shows what they say of the detectors.",
                count(queue.labelled, "test"),
                keys::name_of(Action::Back)
            );
            return widgets::empty(frame, area, "Labelling queue", &advice);
        };
        let [top, rest] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        let done = GAUGE * queue.labelled / (queue.labelled + queue.left);
        let mode = match self.is_blind {
            true => " · blind".to_owned(),
            false => {
                self.revealed.insert(snapshot.whole.history[test].id.clone());
                opinions(snapshot, test)
            }
        };
        let progress = Line::from(vec![
            Span::styled(" Is it flaky? ", theme::STRONG),
            Span::styled("━".repeat(done), theme::ACCENT),
            Span::styled("─".repeat(GAUGE - done), theme::MUTED),
            Span::raw(format!(" {} to go · {}", grouped(queue.left), self.order)),
            widgets::text(&mode, theme::PLAIN),
            Span::raw(if self.notes.contains_key(&snapshot.whole.history[test].id) { " · with a note" } else { "" }),
        ]);
        frame.render_widget(widgets::fit(progress, top.width.into()), top);
        timeline.draw(frame, rest, snapshot, if self.is_blind { Purpose::LabellingBlind } else { Purpose::Labelling });
    }
}
