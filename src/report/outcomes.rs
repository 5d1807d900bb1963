//! Outcomes as glyphs, in strips that run from the oldest run to the newest.

use super::Tone;
use crate::analysis::{Analysis, Finding, Line, Timeline};
use crate::model::{Attempt, Execution, Outcome, RunId, VariantId};

pub const PASSED: char = '·';
pub const RETRIED: char = '↻';
pub const FAILED: char = '✗';
const IN_INCIDENT: char = '!';
const SKIPPED: char = '○';
pub const LEGEND: &str = "· passed  ↻ passed on retry  ✗ failed  ! failed in an incident  ○ skipped";

/// One line of a timeline, with a character for each run.
pub struct Lane {
    pub name: String,
    pub glyphs: String,
}

pub fn glyph(analysis: &Analysis, execution: &Execution) -> char {
    match execution.outcome() {
        Outcome::Passed => PASSED,
        Outcome::Skipped => SKIPPED,
        _ if analysis.is_incident(execution) => IN_INCIDENT,
        Outcome::Retried => RETRIED,
        Outcome::Failed => FAILED,
    }
}

pub fn tone(glyph: char) -> Tone {
    match glyph {
        FAILED => Tone::Bad,
        RETRIED => Tone::Flaky,
        IN_INCIDENT => Tone::Strong,
        _ => Tone::Muted,
    }
}

/// The newest outcomes of the variant that decides the verdict.
pub fn strip(analysis: &Analysis, finding: &Finding, length: usize) -> String {
    analysis.latest_executions(finding, length).iter().map(|execution| glyph(analysis, execution)).collect()
}

/// Makes a lane for each of the variants, and a last one that marks the runs on the default branch.
pub fn lanes(analysis: &Analysis, timeline: &Timeline, variants: &[VariantId], runs: &[RunId]) -> Vec<Lane> {
    let lane = |&variant: &VariantId| {
        let glyph_of = |&run| timeline.at(run, variant).map_or(' ', |(execution, _)| glyph(analysis, execution));
        Lane { name: analysis.history[variant].clone(), glyphs: runs.iter().map(glyph_of).collect() }
    };
    variants.iter().map(lane).chain(default_branch_lane(analysis, runs)).collect()
}

/// There is no such lane if all of the runs are on the default branch, since its marks would say nothing.
fn default_branch_lane(analysis: &Analysis, runs: &[RunId]) -> Option<Lane> {
    let branch = analysis.scoped.default_branch.as_ref()?;
    let mark = |&run: &RunId| if analysis.scoped.line(run) == Line::Default { '━' } else { ' ' };
    let glyphs: String = runs.iter().map(mark).collect();
    glyphs.contains(' ').then(|| Lane { name: format!("on {branch}"), glyphs })
}

/// The executions that have a failed attempt, newest first.
pub fn failed_executions(timeline: &Timeline) -> impl Iterator<Item = &(Execution, Vec<Attempt>)> {
    timeline.executions.iter().rev().filter(|(execution, _)| execution.failed())
}
