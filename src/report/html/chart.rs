//! Bar charts. Every position is a percentage of the plot, so a chart fits any width while its text keeps its size.

use serde::Serialize;

use super::table::tone_class;
use crate::model::text::grouped;
use crate::report::Tone;

/// More labels than these would run into each other on a phone.
const MOST_LABELS: usize = 6;
/// The vertical axis has at most so many steps.
const MOST_STEPS: usize = 4;
/// A value above zero gets at least this share of the height, so that it cannot be taken for none.
const LOWEST_BAR: f64 = 0.025;
/// The share of its slot that a bar fills.
const BAR_WIDTH: f64 = 0.8;
/// In a chart of few slots, no bar is wider than this share of the plot.
const WIDEST_BAR: f64 = 0.1;

/// What a chart shows for one of the equal slots along its horizontal axis.
pub struct Reading {
    pub slot: usize,
    pub value: f64,
    pub tooltip: String,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Count,
    Percent,
}

#[derive(Serialize)]
pub struct BarChart {
    title: String,
    class: &'static str,
    slot_width: f64,
    bar_width: f64,
    bars: Vec<Bar>,
    /// The labels of the vertical axis, each at its distance from the top.
    levels: Vec<Mark>,
    /// The labels of the horizontal axis.
    labels: Vec<Mark>,
    /// Known changes, each drawn as a line.
    events: Vec<Mark>,
    #[serde(skip)]
    slots: usize,
}

#[derive(Serialize)]
struct Bar {
    /// The tooltip covers the whole slot, so that a low bar is easy to point at.
    slot_left: f64,
    left: f64,
    top: f64,
    height: f64,
    tooltip: String,
}

#[derive(Serialize)]
pub struct Mark {
    pub at: f64,
    pub text: String,
}

/// A share as a percentage, with no more digits than a screen can show.
pub fn position(share: f64) -> f64 {
    (share * 10_000.0).round() / 100.0
}

/// The smallest of 1, 2, 5, 10, 20 and so on that reaches `highest` in few enough steps.
fn round_step(highest: usize) -> usize {
    let least = highest.div_ceil(MOST_STEPS).max(1);
    let magnitude = 10_usize.pow(least.ilog10());
    let mut steps = [1, 2, 5].into_iter().map(|digit| digit * magnitude);
    steps.find(|&step| step >= least).unwrap_or(10 * magnitude)
}

impl BarChart {
    /// `label` names a slot on the horizontal axis.
    pub fn new(
        title: &str,
        tone: Tone,
        unit: Unit,
        slots: usize,
        readings: Vec<Reading>,
        label: impl Fn(usize) -> String,
    ) -> Self {
        let slots = slots.max(1);
        let highest = readings.iter().map(|reading| reading.value.ceil() as usize).max().unwrap_or(0).max(1);
        let step = round_step(highest);
        let ceiling = highest.next_multiple_of(step);
        let level = |value: usize| Mark {
            at: position(1.0 - value as f64 / ceiling as f64),
            text: match unit {
                Unit::Count => grouped(value),
                Unit::Percent => format!("{value}%"),
            },
        };

        let slot_width = 1.0 / slots as f64;
        let bar_width = (slot_width * BAR_WIDTH).min(WIDEST_BAR);
        let bar = |reading: Reading| {
            let share = reading.value / ceiling as f64;
            let height = if share > 0.0 { share.max(LOWEST_BAR) } else { 0.0 };
            Bar {
                slot_left: position(reading.slot as f64 * slot_width),
                left: position(middle(reading.slot, slots) - bar_width / 2.0),
                top: position(1.0 - height),
                height: position(height),
                tooltip: reading.tooltip,
            }
        };

        let labelled = (0..slots).step_by(slots.div_ceil(MOST_LABELS));
        let mut labels: Vec<Mark> =
            labelled.map(|slot| Mark { at: position(middle(slot, slots)), text: label(slot) }).collect();
        labels.dedup_by(|a, b| a.text == b.text);
        Self {
            title: title.to_owned(),
            class: tone_class(tone),
            slot_width: position(slot_width),
            bar_width: position(bar_width),
            bars: readings.into_iter().map(bar).collect(),
            levels: (0..=ceiling).step_by(step).map(level).collect(),
            labels,
            events: Vec::new(),
            slots,
        }
    }

    /// Marks a known change. One that lies outside the chart is left out.
    pub fn add_event(&mut self, slot: usize, text: String) {
        if slot < self.slots {
            self.events.push(Mark { at: position(middle(slot, self.slots)), text });
        }
    }
}

fn middle(slot: usize, slots: usize) -> f64 {
    (slot as f64 + 0.5) / slots as f64
}
