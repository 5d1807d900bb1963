//! The decision memo, for people who will never open the tool.

mod document;
mod scorecard;

use self::document::Block;
pub use self::document::Document;
use super::html::IntervalChart;
use super::{Listing, duel, payoff, pilot, wording};
use crate::analysis::Analysis;
use crate::app::Payoffs;
use crate::model::text::percent;
use crate::model::{Judgement, Step, Timestamp};
use crate::pilot::{Comparison, Decision, Estimate, MatrixCell, Rating, Scorecard, Stage, Trial};

/// A tool that the memo is about.
pub struct Candidate<'a> {
    pub name: &'a str,
    /// This is `None` for a tool that flags nothing, such as service virtualisation.
    pub trial: Option<&'a Trial>,
    pub rating: Rating,
}

pub fn memo(
    analysis: &Analysis,
    comparison: &Comparison,
    replay: &Payoffs,
    candidates: &[Candidate],
    today: Timestamp,
) -> Document {
    let title = match candidates {
        [only] => format!("Pilot of {}", only.heading()),
        _ => format!("Pilot of {}", Vec::from_iter(candidates.iter().map(|candidate| candidate.name)).join(", ")),
    };
    let has_detectors = candidates.iter().any(|candidate| candidate.trial.is_some());
    let mut blocks = Vec::new();
    if candidates.len() > 1 {
        blocks.push(Block::List(candidates.iter().map(Candidate::summary).collect()));
    }
    blocks.push(Block::Text(format!("This memo was written on {} from {}.", today.date(), wording::basis(analysis))));
    if has_detectors {
        blocks.extend(what_each_buys(replay, analysis));
        blocks.extend(head_to_head(comparison, candidates));
        blocks.extend(figures(analysis, comparison));
        blocks.push(Block::Precision(IntervalChart::of_precision(comparison)));
    }
    for candidate in candidates {
        blocks.push(Block::Heading(2, candidate.heading()));
        match candidate.trial {
            Some(trial) => blocks.extend(standing(trial, analysis, comparison)),
            None => blocks.push(Block::Text("It flags no tests, so its scorecard alone judges it.".to_owned())),
        }
        blocks.extend(scorecard::blocks(candidate.trial.map(|trial| &trial.card), &candidate.rating));
    }
    Document { title, blocks }
}

impl Candidate<'_> {
    fn heading(&self) -> String {
        let Some(Trial { standing, .. }) = self.trial else { return self.name.to_owned() };
        let advice = match standing.decision {
            Decision::Collect => "not yet decided",
            Decision::Promote => "promote it",
            Decision::Reject if standing.stage == Stage::Stopped => "stopped",
            Decision::Reject => "reject it",
            Decision::Keep => "keep it",
            Decision::RollBack if standing.stage == Stage::RolledBack => "rolled back",
            Decision::RollBack => "roll it back",
        };
        format!("{}: {advice}", self.name)
    }

    fn summary(&self) -> String {
        let total = self.rating.total().map(|total| format!(" Its scorecard's total is {total:.1}."));
        let cost = self.rating.monthly_cost.map(|cost| format!(" It costs {cost:.2} a month."));
        format!("{}.{}{}", self.heading(), total.unwrap_or_default(), cost.unwrap_or_default())
    }
}

/// A listing under its title, unless it is empty.
fn part(listing: Listing) -> Vec<Block> {
    if listing.rows.is_empty() {
        return Vec::new();
    }
    vec![Block::Heading(3, listing.title.clone()), Block::Sample(listing)]
}

fn what_each_buys(replay: &Payoffs, analysis: &Analysis) -> Vec<Block> {
    let table = payoff::payoffs(replay);
    let opening = "A promoted detector lets a build pass despite a failure of a test that it flags, if the failure is \
        also assessed as a flake. This is what each would have done on its own.";
    let mut blocks = vec![
        Block::Heading(2, table.title.clone()),
        Block::Text(opening.to_owned()),
        Block::Table(table),
        Block::List(payoff::notes(replay, analysis)),
    ];
    blocks.extend(part(payoff::escapes(replay, &analysis.history)));
    blocks
}

fn head_to_head(comparison: &Comparison, candidates: &[Candidate]) -> Vec<Block> {
    let trials: Vec<&Trial> = candidates.iter().filter_map(|candidate| candidate.trial).collect();
    let results = duel::among(comparison, &trials);
    if results.is_empty() {
        return Vec::new();
    }
    let opening = "Where one flags a test and the other does not, exactly one is right. \
        p is the chance that equal detectors would split those tests so unevenly.";
    vec![Block::Heading(2, "Which is better".to_owned()), Block::Text(opening.to_owned()), Block::List(results)]
}

fn figures(analysis: &Analysis, comparison: &Comparison) -> Vec<Block> {
    let legend = format!("{} The classic rules are there for comparison.", pilot::LEGEND);
    let mut blocks = vec![
        Block::Heading(2, "How often each is right".to_owned()),
        Block::Table(pilot::detectors(comparison)),
        Block::Text(legend),
        Block::List(pilot::notes(comparison).into_iter().chain([provenance(comparison)]).collect()),
    ];
    blocks.extend(part(pilot::tests("Where the labels conflict", &analysis.history, comparison, &comparison.disputed)));
    blocks
}

fn standing(Trial { card, standing }: &Trial, analysis: &Analysis, comparison: &Comparison) -> Vec<Block> {
    let reason = if standing.stage == Stage::NotStarted { "No pilot has started." } else { &standing.reason };
    let mut blocks = vec![Block::Text(reason.to_owned())];
    let is_under_policy = card.precision.is_none_or(|precision| precision.value < standing.policy.promote_precision);
    if standing.stage == Stage::Promoted && is_under_policy {
        let warning = "It is promoted, although its precision is under what the policy asks for a promotion.";
        blocks.push(Block::Strong(warning.to_owned()));
    }
    blocks.push(Block::Text(plain_figures(card)));
    blocks.push(Block::Text(format!("The policy: {}", pilot::policy(&standing.policy))));
    let steps = standing.steps.iter().map(|step| {
        let done = match step.step {
            Step::Start => "Counted from",
            Step::Promote => "Promoted on",
            Step::RollBack => "Rolled back on",
            Step::Stop => "Stopped on",
            Step::Threshold => "Given a threshold on",
        };
        format!("{done} {}, by {}.", step.taken_at.date(), step.author)
    });
    blocks.push(Block::List(steps.collect()));
    let weeks = pilot::weeks(standing);
    if !weeks.rows.is_empty() {
        blocks.extend([Block::Heading(3, weeks.title.clone()), Block::Table(weeks)]);
    }
    let mistakes = [
        ("Flagged, but labelled not flaky", MatrixCell::FalsePositive),
        ("Labelled flaky, but missed", MatrixCell::FalseNegative),
    ];
    for (title, cell) in mistakes {
        blocks.extend(part(pilot::tests(title, &analysis.history, comparison, card.tests(cell))));
    }
    blocks
}

fn plain_figures(card: &Scorecard) -> String {
    let share = |estimate: Option<Estimate>| {
        estimate.map_or("an unknown share".to_owned(), |Estimate { value, low, high }| {
            format!("{} (between {} and {})", percent(value), percent(low), percent(high))
        })
    };
    format!(
        "Of the tests that {} flags, {} are really flaky: that is its precision. Of the flaky tests, it finds {}: that is its recall.",
        card.name(),
        share(card.precision),
        share(card.recall)
    )
}

fn provenance(comparison: &Comparison) -> String {
    let counted = || {
        comparison
            .truth
            .iter()
            .map(|(_, opinions)| opinions)
            .filter(|opinions| opinions.judgement() != Judgement::Unsure)
    };
    let drawn = counted().filter(|opinions| opinions.is_sampled()).count();
    let blind = counted().filter(|opinions| opinions.current().all(|label| label.blind)).count();
    format!(
        "Labels that count: {}. Drawn at random: {drawn}. Given without seeing any detector's opinion: {blind}. Picked labels can flatter a detector.",
        counted().count()
    )
}
