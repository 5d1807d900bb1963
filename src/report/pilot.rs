//! The comparison of detectors, as listings, sentences and JSON.

use serde_json::{Value, json};

use super::{Cell, Column, Fit, Listing, Row, Tone, wording};
use crate::model::text::{count, grouped};
use crate::model::{History, Period, PilotStep, Policy, Rate, TestId};
use crate::pilot::{
    Agreement, Comparison, Estimate, GateScore, MatrixCell, Point, Scorecard, Stage, Standing, Trial, Week,
};

/// The bar of a week's precision has this many characters.
const BAR: usize = 20;

pub fn decision(standing: &Standing) -> &'static str {
    match standing.stage {
        Stage::NotStarted => "",
        Stage::RolledBack => "rolled back",
        Stage::Stopped => "stopped",
        Stage::Running | Stage::Promoted => standing.decision.word(),
    }
}

/// Names a detector with its stage and decision, as in `acme (running): collect`.
pub fn heading(Trial { card, standing }: &Trial) -> String {
    format!("{} ({}): {}", card.name(), standing.stage, standing.decision)
}

/// What the headings of [`detectors`] mean.
pub const LEGEND: &str = "TP: rightly flagged. FP: wrongly flagged. FN: missed. TN: rightly left alone. \
    Doubt: flagged, and unsure or disputed. Unl.: flagged, with no label yet.";

/// The detector's name comes first, and then a column for each of [`MatrixCell::ALL`].
pub fn detectors(comparison: &Comparison) -> Listing {
    let row = |Trial { card, standing }: &Trial| {
        let rates = [card.precision, card.recall, card.false_positive_rate];
        let mut cells = vec![Cell::plain(card.name())];
        cells.extend(MatrixCell::ALL.iter().map(|&cell| Cell::plain(grouped(card.count(cell)))));
        cells.extend(rates.map(|rate| Cell::plain(wording::fraction(rate))));
        cells.push(Cell::toned(decision(standing), Tone::of_decision(standing.decision)));
        Row::new(None, cells)
    };
    let number = |title| Column::new(title, Fit::Right);
    let rate = |title| Column::new(title, Fit::Left);
    let columns = [
        Column::new("Detector", Fit::Left),
        number("TP"),
        number("FP"),
        number("FN"),
        number("TN").optional(2),
        number("Doubt").optional(2),
        number("Unl.").optional(2),
        rate("Precision"),
        rate("Recall").optional(3),
        rate("False positives").optional(5),
        Column::new("Decision", Fit::Left).optional(1),
    ];
    Listing::typed("Detectors", columns, comparison.by_interest().into_iter().map(row))
}

/// How to read the detectors' figures, and what else the labels show.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let basis = match comparison.trials.iter().any(|trial| trial.card.is_weighted) {
        true => "The estimates allow for the queue's sampling",
        false => "The figures count only the labelled tests",
    };
    let labels = format!(
        "{} labelled, {} to go. {basis}; intervals are 95%.",
        count(comparison.truth.iter().len(), "test"),
        grouped(comparison.population.unlabelled())
    );
    [labels].into_iter().chain(gate(comparison.gate)).chain(comparison.agreements.iter().map(agreement)).collect()
}

fn gate(GateScore { flakes, real }: GateScore) -> Option<String> {
    let told = format!(
        "Of the labelled failures, the gate takes {} real faults and {} flakes for flakes.",
        wording::of(real),
        wording::of(flakes)
    );
    (flakes.total + real.total > 0).then_some(told)
}

pub fn agreement(Agreement { authors: [first, second], agreed, kappa }: &Agreement) -> String {
    let kappa = kappa.map(|kappa| format!(" (kappa {kappa:.2})")).unwrap_or_default();
    format!("{first} and {second} agree on {} tests{kappa}.", wording::of(*agreed))
}

pub fn policy(policy: &Policy) -> String {
    let limit = policy
        .max_false_positive_rate
        .map(|limit| format!(", or with a false-positive rate over {limit:.2}"))
        .unwrap_or_default();
    let threshold = policy.threshold.map(|score| format!(" A flag is a score from {score}.")).unwrap_or_default();
    format!(
        "After {} and {}, promote at a precision of {:.2} with a lower bound of {:.2}. Roll back after two weeks under {:.2}{limit}, beyond chance.{threshold}",
        count(policy.period.per(Period::DAY).ceil() as usize, "day"),
        count(policy.labelled_flags, "labelled flag"),
        policy.promote_precision,
        policy.promote_lower_bound,
        policy.rollback_precision,
    )
}

/// Draws a precision as a bar that is crossed by the policy's two lines.
fn precision_bar(precision: f64, policy: &Policy) -> String {
    /// A bar must not lose a character because a product falls just short of a whole number.
    const ROUNDING_ERROR: f64 = 1e-9;
    let filled = (precision * BAR as f64 + ROUNDING_ERROR).floor() as usize;
    let mut bar: Vec<char> = (0..BAR).map(|column| if column < filled { '▇' } else { '·' }).collect();
    let mut lines =
        [policy.rollback_precision, policy.promote_precision].map(|share| (share * BAR as f64).round() as usize);
    lines.sort_unstable();
    // The right line goes in first, so that it does not move the left one.
    for column in lines.into_iter().rev() {
        bar.insert(column, '│');
    }
    bar.into_iter().collect()
}

/// Lists a pilot's weeks, each with a bar for its precision.
pub fn weeks(Standing { weeks, policy, .. }: &Standing) -> Listing {
    let row = |week: &Week| {
        let precision = week.precision.value().unwrap_or(0.0);
        let remark = if week.is_bad(policy) {
            "bad"
        } else if week.counts(policy) {
            ""
        } else {
            "thin"
        };
        let bar = precision_bar(precision, policy);
        (None, [week.from.date(), bar, format!("{precision:.2}"), wording::of(week.precision), remark.to_owned()])
    };
    let title =
        format!("Weekly precision, with lines at {:.2} and {:.2}", policy.rollback_precision, policy.promote_precision);
    let columns = [
        ("Week of", Fit::Left),
        ("Against the lines", Fit::Left),
        ("Precision", Fit::Right),
        ("Right", Fit::Extra),
        ("", Fit::Left),
    ];
    Listing::new(title, columns, weeks.iter().map(row)).or("None of its flags is labelled yet.")
}

pub fn curve(card: &Scorecard) -> Listing {
    let row = |point: &Point| {
        let precision = wording::fraction(Some(point.precision));
        let recall = wording::fraction(Some(point.recall));
        (None, [format!("{:.3}", point.threshold), grouped(point.flags), precision, recall])
    };
    let columns = [("Score from", Fit::Right), ("Flags", Fit::Right), ("Precision", Fit::Left), ("Recall", Fit::Left)];
    Listing::new("By threshold (`pilot threshold SCORE` applies one)", columns, card.curve.iter().map(row))
        .or("It gives no scores, or none of the scored tests is labelled.")
}

/// How many tests each person has labelled, and how many of those blind.
pub fn labellers(comparison: &Comparison) -> Vec<String> {
    let mut blind = std::collections::BTreeMap::<&str, Rate>::new();
    for label in comparison.truth.iter().flat_map(|(_, opinions)| opinions.current()) {
        blind.entry(&label.author).or_default().record(label.blind);
    }
    let line = |(author, labels): (&str, Rate)| {
        format!("By {author}: {}, {} blind.", count(labels.total, "label"), grouped(labels.hits))
    };
    blind.into_iter().map(line).collect()
}

/// Who said what of a test.
pub fn said(comparison: &Comparison, test: TestId) -> String {
    let labels = comparison.truth.opinions(test).into_iter().flat_map(|opinions| opinions.current());
    let said = labels.map(|label| {
        let note = if label.note.is_empty() { String::new() } else { format!(" ({})", label.note) };
        format!("{}: {}{note}", label.author, label.word())
    });
    said.collect::<Vec<_>>().join("; ")
}

/// Tests with their labels and flags.
pub fn tests(title: &str, history: &History, comparison: &Comparison, tests: &[TestId]) -> Listing {
    let row = |&test: &TestId| {
        (Some(test), [history[test].id.clone(), said(comparison, test), comparison.flaggers(test).join(", ")])
    };
    Listing::new(
        title,
        [("Test", Fit::TestId), ("Labels", Fit::Prose), ("Flagged by", Fit::Prose)],
        tests.iter().map(row),
    )
}

pub fn json(history: &History, comparison: &Comparison) -> Value {
    let ids = |tests: &[TestId]| Value::from_iter(tests.iter().map(|&test| history[test].id.as_str()));
    let detector = |Trial { card, standing }: &Trial| {
        let week = |week: &Week| {
            json!({
                "from": week.from,
                "until": week.until,
                "labelled_flags": week.precision.total,
                "precision": week.precision.value(),
                "false_positive_rate": week.false_positive_rate.value(),
                "counts": week.counts(&standing.policy),
                "bad": week.is_bad(&standing.policy),
            })
        };
        let point = |point: &Point| {
            let mut body = json!({ "threshold": point.threshold, "flags": point.flags });
            add_estimate(&mut body, "precision", Some(point.precision));
            add_estimate(&mut body, "recall", Some(point.recall));
            body
        };
        let step = |step: &PilotStep| json!({ "step": step.step, "at": step.taken_at, "by": step.author });
        let mut body = json!({
            "name": card.name(),
            "tp": card.count(MatrixCell::TruePositive),
            "fp": card.count(MatrixCell::FalsePositive),
            "fn": card.count(MatrixCell::FalseNegative),
            "tn": card.count(MatrixCell::TrueNegative),
            "unlabelled_flags": card.count(MatrixCell::Unlabelled),
            "doubtful_flags": card.count(MatrixCell::InDoubt),
            "weighted": card.is_weighted,
            "stage": standing.stage,
            "decision": standing.decision,
            "reason": standing.reason,
            "policy": standing.policy,
            "steps": Value::from_iter(standing.steps.iter().map(step)),
            "weeks": Value::from_iter(standing.weeks.iter().map(week)),
            "curve": Value::from_iter(card.curve.iter().map(point)),
            "labels_needed": standing.labels_needed,
        });
        add_estimate(&mut body, "precision", card.precision);
        add_estimate(&mut body, "recall", card.recall);
        add_estimate(&mut body, "false_positive_rate", card.false_positive_rate);
        body
    };
    let excused = |rate: Rate| json!({ "excused": rate.hits, "of": rate.total });
    let agreement = |Agreement { authors, agreed, kappa }: &Agreement| json!({ "authors": authors, "agreed": agreed.hits, "of": agreed.total, "kappa": kappa });
    json!({
        "labelled_tests": comparison.truth.iter().len(),
        "detectors": Value::from_iter(comparison.trials.iter().map(detector)),
        "gate": { "flakes": excused(comparison.gate.flakes), "real": excused(comparison.gate.real) },
        "agreement": Value::from_iter(comparison.agreements.iter().map(agreement)),
        "disputed": ids(&comparison.disputed),
    })
}

fn add_estimate(body: &mut Value, name: &str, estimate: Option<Estimate>) {
    body[name] = json!(estimate.map(|estimate| estimate.value));
    body[format!("{name}_low")] = json!(estimate.map(|estimate| estimate.low));
    body[format!("{name}_high")] = json!(estimate.map(|estimate| estimate.high));
}
