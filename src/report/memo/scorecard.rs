//! One tool's accuracy, cost, privacy and integration effort, side by side.

use super::document::Block;
use crate::model::Period;
use crate::model::text::{count, grouped};
use crate::pilot::{BEST, Criterion, Exposure, Rating, Retention, Scorecard, ToolKind};
use crate::report::{Fit, Listing, wording};

pub fn blocks(card: Option<&Scorecard>, rating: &Rating) -> [Block; 4] {
    let kind = match rating.offer.kind {
        ToolKind::Detector => "a dedicated detector",
        ToolKind::Analytics => "an analytics platform",
        ToolKind::Virtualisation => "service virtualisation",
    };
    let total = match rating.total() {
        Some(total) => Block::Strong(format!("Total: {total:.1} of {BEST}")),
        None => Block::Text("There is no total until every row is rated.".to_owned()),
    };
    let scale = format!(
        "The weights are those for {kind}. Scores go from 1 to {BEST}. They compare tools, and overrule no decision."
    );
    [Block::Heading(3, "Scorecard".to_owned()), Block::Table(criteria(card, rating)), total, Block::Text(scale)]
}

fn criteria(card: Option<&Scorecard>, rating: &Rating) -> Listing {
    let offer = &rating.offer;
    let volume = count(rating.monthly_attempts.round() as usize, "test result");
    let basis = |criterion| match criterion {
        Criterion::Accuracy if offer.kind == ToolKind::Virtualisation => {
            "The lead's rating of its fidelity to the real services.".to_owned()
        }
        Criterion::Accuracy => format!(
            "Measured: precision {}, recall {}.",
            wording::fraction(card.and_then(|card| card.precision)),
            wording::fraction(card.and_then(|card| card.recall))
        ),
        Criterion::Cost => {
            let budget =
                offer.monthly_budget.map(|budget| format!(", against a budget of {budget:.2}")).unwrap_or_default();
            let cost = rating.monthly_cost.map_or("No price was given".to_owned(), |cost| format!("{cost:.2} a month"));
            format!("{cost}{budget}, for {volume} a month.")
        }
        Criterion::Privacy => {
            let sent = match offer.sends {
                None => "What it would receive was not given",
                Some(Exposure::Nothing) => "Nothing leaves our machines",
                Some(Exposure::Results) => "It would receive test names, outcomes, durations and commits",
                Some(Exposure::Failures) => "It would receive test results and the text of failures",
                Some(Exposure::Source) => {
                    "It would receive test results, the text of failures, and source code or traffic"
                }
            };
            let kept = match offer.retention {
                _ if offer.sends == Some(Exposure::Nothing) => String::new(),
                None => " How long it keeps data was not given, and may take up to 1 off.".to_owned(),
                Some(Retention::Forever) => " It keeps data for ever.".to_owned(),
                Some(Retention::For(period)) => {
                    format!(" It keeps data for {}.", count(period.per(Period::DAY).ceil() as usize, "day"))
                }
            };
            format!(
                "{sent}.{kept} {} of our {} held a credential.",
                grouped(rating.masked.hits),
                count(rating.masked.total, "failure")
            )
        }
        Criterion::Integration => "The lead's rating of how little effort it takes.".to_owned(),
    };
    let row = |&criterion: &Criterion| {
        let score = rating.scores[criterion as usize];
        let weight = offer.kind.weights()[criterion as usize];
        let score = score.map_or("not rated".to_owned(), |score| format!("{score:.1}"));
        (None, [criterion.to_string(), format!("{weight}%"), score, basis(criterion)])
    };
    let columns = [("Criterion", Fit::Left), ("Weight", Fit::Right), ("Score", Fit::Right), ("Basis", Fit::Prose)];
    Listing::new("Scorecard", columns, Criterion::ALL.iter().map(row))
}
