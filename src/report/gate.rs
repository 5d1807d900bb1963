//! What the gate says of each failure.

use serde_json::{Value, json};

use super::json::variant;
use super::{Fit, Listing};
use crate::analysis::{Assessed, Assessment};
use crate::model::History;
use crate::model::text::{count, grouped};

pub fn listing(history: &History, failures: &[Assessed]) -> Listing {
    let row = |own: &Assessed| {
        let (run, variant) = (history[own.execution.run].run_id.clone(), history[own.execution.variant].clone());
        (Some(own.test), [run, own.assessment.to_string(), history[own.test].id.clone(), variant, own.reason(history)])
    };
    let columns = [
        ("Run", Fit::Left),
        ("Assessed", Fit::Left),
        ("Test", Fit::TestId),
        ("Variant", Fit::Left),
        ("Why", Fit::Prose),
    ];
    Listing::new("", columns, failures.iter().map(row)).or("No test ended red.")
}

pub fn summary(failures: &[Assessed]) -> String {
    let share = |&kind: &Assessment| {
        format!("{} {kind}", grouped(failures.iter().filter(|own| own.assessment == kind).count()))
    };
    format!(
        "{}: {}.",
        count(failures.len(), "failure"),
        Assessment::ALL.iter().map(share).collect::<Vec<_>>().join(", ")
    )
}

pub fn json(history: &History, failures: &[Assessed]) -> Value {
    let failure = |own: &Assessed| {
        json!({
            "run_id": history[own.execution.run].run_id, "test_id": history[own.test].id, "variant": variant(history, own.execution.variant),
            "assessment": own.assessment, "blocks": true, "reason": own.reason(history),
        })
    };
    json!({ "failures": Value::from_iter(failures.iter().map(failure)) })
}
