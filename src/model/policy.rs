//! The rules and the recorded steps of a pilot.

use serde::{Deserialize, Serialize};

use super::{Period, Timestamp, words};

/// It is recorded when a pilot starts, so that nobody moves the goalposts later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    pub period: Period,
    /// How many flags must be labelled for a decision, and for a week to count.
    pub labelled_flags: usize,
    pub promote_precision: f64,
    pub promote_lower_bound: f64,
    pub rollback_precision: f64,
    pub max_false_positive_rate: Option<f64>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            period: Period::days(28),
            labelled_flags: 20,
            promote_precision: 0.85,
            promote_lower_bound: 0.70,
            rollback_precision: 0.70,
            max_false_positive_rate: None,
        }
    }
}

words! {
    pub enum Step {
        Start = "start",
        Promote = "promote",
        RollBack = "roll-back",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PilotStep {
    pub detector: String,
    pub step: Step,
    /// For a start, the day from which the pilot counts.
    pub taken_at: Timestamp,
    pub author: String,
    /// That of a start.
    pub policy: Option<Policy>,
}
