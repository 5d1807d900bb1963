//! One test in one run, as pages of text: its failure, its output, and what came before it.

use super::{outcomes, wording};
use crate::app::{Dossier, Excerpt, Try};
use crate::failure::{Side, difference};
use crate::model::text::{count, grouped, millis};
use crate::model::{BatchId, History, Status};

/// At most this many of the tests that ran before are listed.
const MOST_EARLIER_TESTS: usize = 2000;
/// So many lines that a pass printed too are shown around each difference.
const CONTEXT_LINES: usize = 3;
const HOW_TO_KEEP_OUTPUT: &str = "Have the runner put it in its report (pytest: -o junit_logging=all), and leave \
    history.keep_output on. A pruned run has none.";

/// What a line is, which decides how it looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    Aside,
    /// The message of a failure, or a file's name.
    Heading,
    /// It belongs to a pass.
    Passing,
    /// It belongs to a failure.
    Failing,
}

pub type Lines = Vec<(Role, String)>;

/// A page's lines, or else why it has none and what to do about that.
pub type Page = Result<Lines, String>;

fn add(lines: &mut Lines, role: Role, text: &str) {
    lines.extend(text.lines().map(|line| (role, line.to_owned())));
}

fn add_gap(lines: &mut Lines) {
    if !lines.is_empty() {
        lines.push((Role::Text, String::new()));
    }
}

fn dimensions(tried: &Try) -> impl Iterator<Item = String> {
    tried.dimensions.iter().map(|(key, value)| format!("{key}={value}"))
}

/// The dimensions that every try has, which need to be said only once.
fn shared_dimensions(dossier: &Dossier) -> Vec<String> {
    let mut shared = Vec::from_iter(dossier.tries.iter().take(1).flat_map(dimensions));
    for tried in &dossier.tries {
        shared.retain(|wanted| dimensions(tried).any(|dimension| dimension == *wanted));
    }
    shared
}

/// Each try, with a line such as `failed · linux · attempt 1 of 2 · 1.2 s`.
fn headed<'a>(history: &History, dossier: &'a Dossier) -> Vec<((Role, String), &'a Try)> {
    let mut headed = Vec::new();
    let shared = shared_dimensions(dossier);
    for tries in dossier.tries.chunk_by(|a, b| history[a.attempt.batch].job() == history[b.attempt.batch].job()) {
        for (number, tried) in (1..).zip(tries) {
            let batch = &history[tried.attempt.batch];
            let (role, outcome) = match tried.attempt.status {
                Status::Pass => (Role::Passing, "passed"),
                Status::Fail => (Role::Failing, "failed"),
                Status::Skip => (Role::Aside, "skipped"),
            };
            let details = [
                Some(outcome.to_owned()),
                Some(history[batch.variant].clone()).filter(|variant| !variant.is_empty()),
                (tries.len() > 1).then(|| format!("attempt {number} of {}", tries.len())),
                (batch.run_attempt > 1).then(|| format!("re-run {}", batch.run_attempt - 1)),
                tried.attempt.duration.map(|ms| millis(ms.get().into())),
            ];
            let dimensions = dimensions(tried).filter(|dimension| !shared.contains(dimension));
            let heading: Vec<String> = details.into_iter().flatten().chain(dimensions).collect();
            headed.push(((role, heading.join(" · ")), tried));
        }
    }
    headed
}

/// Playwright's text for the first try goes on to list the retries, which are shown as attempts of their own.
fn without_retries(trace: &str) -> &str {
    trace.split_once("Retry #1 ─").map_or(trace, |(first, _)| first.trim_end())
}

/// Every attempt, with each failure's message and trace said once.
pub fn failure(history: &History, dossier: &Dossier) -> Page {
    let mut lines = Lines::new();
    let mut previous = None;
    for (heading, tried) in headed(history, dossier) {
        lines.push(heading);
        match &tried.failure {
            Some(failure) if previous == Some(failure) => add(&mut lines, Role::Aside, "(the same failure)"),
            Some(failure) => {
                let (message, trace) = wording::message_and_trace(failure);
                add(&mut lines, Role::Heading, &message);
                let job = |other: &Try| history[other.attempt.batch].job();
                let is_retried = dossier.tries.iter().filter(|other| job(other) == job(tried)).nth(1).is_some();
                add(&mut lines, Role::Text, if is_retried { without_retries(&trace) } else { &trace });
                add_gap(&mut lines);
                previous = Some(failure);
            }
            None if tried.attempt.failed() => add(&mut lines, Role::Aside, wording::NO_TEXT),
            None => {}
        }
    }
    lines.pop_if(|(_, line)| line.is_empty());
    add(&mut lines, Role::Aside, &shared_dimensions(dossier).join(" · "));
    if lines.is_empty() {
        return Err("This run's attempts are no longer in the history. Choose another run.".to_owned());
    }
    Ok(lines)
}

pub fn output(history: &History, dossier: &Dossier) -> Page {
    let mut lines = Lines::new();
    for (heading, tried) in headed(history, dossier) {
        if let Some(output) = &tried.output {
            add_gap(&mut lines);
            lines.push(heading);
            add(&mut lines, Role::Text, output);
        }
    }
    if !lines.is_empty() {
        Ok(lines)
    } else if dossier.subject().is_some_and(|tried| tried.attempt.failed()) {
        Err(format!("No output of this failure is kept. {HOW_TO_KEEP_OUTPUT}"))
    } else {
        Err("It did not fail in this run, and only the newest pass keeps its output. Go to a failure.".to_owned())
    }
}

fn occasion(history: &History, batch: BatchId) -> String {
    let batch = &history[batch];
    format!("run {}{}", history[batch.run].run_id, wording::on_variant(history, batch.variant))
}

/// The failure's output against that of a pass.
pub fn comparison(history: &History, dossier: &Dossier) -> Page {
    let subject = dossier.subject().filter(|tried| tried.attempt.failed());
    let subject = subject.ok_or("It did not fail in this run, so there is nothing to compare. Go to a failure.")?;
    let output = subject.output.as_ref();
    let output =
        output.ok_or(format!("This compares output, and none of this failure is kept. {HOW_TO_KEEP_OUTPUT}"))?;
    let pass = dossier.pass.as_ref().ok_or(
        "No pass of this test has any output kept. That begins with the first pass after a failure, so ingest a run \
         in which it passes. Some runners report a pass's output only if asked (pytest: -o junit_log_passing_tests=true).",
    )?;

    let compared = difference(&pass.output, output);
    let differs = |(side, _): &(Side, &str)| *side != Side::Both;
    if !compared.iter().any(differs) {
        return Err(format!(
            "It printed the same as the pass in {}, apart from times, ids and the like. See what ran before it.",
            occasion(history, pass.batch)
        ));
    }
    let mut lines = vec![
        (Role::Passing, format!("- only the pass, in {}", occasion(history, pass.batch))),
        (Role::Failing, "+ only this failure".to_owned()),
    ];
    add_gap(&mut lines);
    let is_near_difference = |at: usize| {
        let near = at.saturating_sub(CONTEXT_LINES)..compared.len().min(at + CONTEXT_LINES + 1);
        compared[near].iter().any(differs)
    };
    let shown: Vec<_> = compared.iter().enumerate().map(|(at, line)| (is_near_difference(at), line)).collect();
    for stretch in shown.chunk_by(|a, b| a.0 == b.0) {
        if !stretch[0].0 && stretch.len() > 1 {
            lines.push((Role::Aside, format!("  … {} alike", count(stretch.len(), "line"))));
            continue;
        }
        lines.extend(stretch.iter().map(|(_, (side, line))| match side {
            Side::Both => (Role::Text, format!("  {line}")),
            Side::Pass => (Role::Passing, format!("- {line}")),
            Side::Failure => (Role::Failing, format!("+ {line}")),
        }));
    }
    Ok(lines)
}

/// The tests that the same process ran first, nearest first.
pub fn ran_before(history: &History, dossier: &Dossier) -> Page {
    let (sequence, subject) = dossier.before.as_ref().zip(dossier.subject()).ok_or(
        "The order of this run's tests is not kept. It comes from the runner's own reports, so ingest those: a table \
         of attempts and a pruned run have none.",
    )?;
    let job = history[subject.attempt.batch].job();
    let circumstances = [
        Some(history[job.1].clone()).filter(|variant| !variant.is_empty()),
        sequence.lane.worker.as_ref().map(|worker| format!("worker {worker}")),
        sequence.lane.seed.as_ref().map(|seed| format!("seed {seed}")),
    ];
    let circumstances: String = circumstances.into_iter().flatten().map(|detail| format!(" · {detail}")).collect();
    if sequence.tests.is_empty() {
        return Err(format!(
            "It is the first test of its report or worker{circumstances}. Nothing is known to have run before it, \
             so look for the cause in its output."
        ));
    }

    let heading = format!("{} before it, nearest first{circumstances}", count(sequence.tests.len(), "test"));
    let mut lines = vec![(Role::Heading, heading)];
    if sequence.lane.worker.is_none() {
        add(&mut lines, Role::Aside, "In the report's order. It names no worker, so some may have run side by side.");
    }
    let digits = sequence.tests.len().min(MOST_EARLIER_TESTS).to_string().len();
    for (distance, &test) in (1..=MOST_EARLIER_TESTS).zip(sequence.tests.iter().rev()) {
        let test = &history[test];
        let has_failed = test.attempts.iter().any(|attempt| attempt.failed() && attempt.job() == job);
        let (role, glyph) = if has_failed { (Role::Failing, outcomes::FAILED) } else { (Role::Text, ' ') };
        lines.push((role, format!("{distance:>digits$} {glyph} {}", test.id)));
    }
    if sequence.tests.len() > MOST_EARLIER_TESTS {
        lines.push((Role::Aside, format!("… and {} more", grouped(sequence.tests.len() - MOST_EARLIER_TESTS))));
    }
    Ok(lines)
}

/// The lines around each place, with the place itself marked.
pub fn source(excerpts: &[Excerpt]) -> Lines {
    let mut lines = Lines::new();
    for excerpt in excerpts {
        add_gap(&mut lines);
        lines.push((Role::Heading, format!("{}:{}", excerpt.name, excerpt.line)));
        let digits = excerpt.lines.last().map_or(0, |(number, _)| number.to_string().len());
        for (number, text) in &excerpt.lines {
            let (role, marker) = match (*number == excerpt.line, excerpt.is_in_trace) {
                (true, true) => (Role::Failing, '→'),
                (true, false) => (Role::Heading, ' '),
                (false, _) => (Role::Text, ' '),
            };
            lines.push((role, format!("{marker} {number:>digits$} │ {text}")));
        }
    }
    lines
}
