//! Which rows of a tool's list are flags.

use super::{Column, Row};
use crate::ingest::fault::Problem;
use crate::ingest::sheet::is_null;
use crate::model::{Judgement, words};

words! {
    /// What tools call a test's state, besides the words of a label.
    pub enum State {
        Flagged = "flaky" | "active" | "quarantined" | "disabled" | "muted" | "new" | "open" | "known-flaky"
            | "new-flaky" | "unstable" | "healed",
        Cleared = "healthy" | "fixed" | "resolved" | "closed" | "reliable" | "broken" | "failing" | "regression"
            | "suspect",
    }
}

/// A status may as well be the test's last outcome, which says nothing of flakiness.
const OUTCOMES: [&str; 12] = [
    "pass", "passed", "fail", "failed", "failure", "error", "success", "skip", "skipped", "xfailed", "xpassed", "rerun",
];

/// Whether each row is a flag. A row's own word decides, then its score. In a plain list, every row is one.
pub fn raised(rows: &[Row], threshold: Option<f64>) -> Result<Vec<bool>, Problem> {
    let is_tagged = |row: &Row| row.text(Column::Tags).split(|c: char| "[]\",; ".contains(c)).any(|tag| tag == "flaky");
    let has_tags = rows.iter().any(is_tagged);
    let by_words = rows.iter().map(|row| is_flag_by_word(row, threshold.is_some() && row.score.is_some()));
    let by_words: Vec<Option<bool>> = by_words.collect::<Result<_, _>>()?;
    let is_plain = by_words.iter().all(Option::is_none) && rows.iter().all(|row| row.score.is_none());
    let by_score = |score: f64| threshold.map_or(score > 0.0, |threshold| score >= threshold);
    let is_raised = |(row, by_word): (&Row, Option<bool>)| {
        let by_tag = has_tags.then(|| is_tagged(row));
        by_word.or(by_tag).or(row.score.map(by_score)).unwrap_or(is_plain)
    };
    Ok(rows.iter().zip(by_words).map(is_raised).collect())
}

/// The score by which a threshold may make the row a flag. A test that is called broken or fixed is none at any score.
pub fn eligible_score(row: &Row) -> Option<f64> {
    let words = [Column::Flagged, Column::Label, Column::State, Column::Status].map(|column| row.text(column));
    let is_cleared = words.iter().any(|word| word.parse().is_ok_and(|state: State| state == State::Cleared));
    let is_marked_as_flag = matches!(is_flag_by_word(row, true), Ok(Some(true)));
    row.score.filter(|_| is_marked_as_flag || !is_cleared)
}

/// Whether a row calls its test flaky, or `None` if it has no word for that. An unknown state is refused, unless a
/// threshold can decide in its place.
fn is_flag_by_word(row: &Row, can_be_scored: bool) -> Result<Option<bool>, Problem> {
    let marks = [Column::Flagged, Column::Label].map(|column| row.text(column));
    let states = [Column::State, Column::Status].map(|column| row.text(column));
    let is_state = |word: &&str| !is_null(word) && !OUTCOMES.contains(&word.to_lowercase().as_str());
    let mark = marks.into_iter().find(|word| !word.is_empty());
    let Some(word) = mark.or(states.into_iter().find(is_state)) else { return Ok(None) };
    match (word.parse::<Judgement>(), word.parse::<State>()) {
        (Ok(judgement), _) => Ok(Some(judgement == Judgement::Flaky)),
        (_, Ok(state)) => Ok(Some(state == State::Flagged)),
        _ if mark.is_none() && can_be_scored => Ok(None),
        (_, Err(unknown)) => Err(Problem::at(
            row.line,
            format!("cannot tell whether `{}` is a flag; write flaky or healthy in its place", unknown.word),
        )),
    }
}
