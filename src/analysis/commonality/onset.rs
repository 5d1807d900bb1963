//! When the failures began.

use std::collections::BTreeSet;

use super::questions::{Candidate, Control, Question};
use super::trials::{Trial, Trials};
use super::{Association, Circumstance, Commonality, answer};
use crate::analysis::{Analysis, Finding, Line, Reason};
use crate::model::{Rate, RunId};

/// Failures have begun, and not merely grown, if they are this many times as frequent as before.
const LEAST_RISE: f64 = 5.0;
/// The range holds each start that is at least a twentieth as likely as the best. This is the logarithm of twenty.
const PLAUSIBLE: f64 = 3.0;

/// The stretch of the default branch in which failures began.
#[derive(Clone, Debug, PartialEq)]
pub struct Onset {
    /// The newest run from before the failures began.
    pub last_good: RunId,
    /// The oldest run by which the failures had surely begun.
    pub first_bad: RunId,
    /// The dimensions that took a new value then, which may be the cause as well as any commit.
    pub changes: Vec<(String, String)>,
}

pub fn find(analysis: &Analysis, finding: &Finding, trials: &Trials) -> Option<Commonality> {
    if finding.verdict.fails_always() { of_regression(analysis, finding, trials) } else { of_flake(analysis, trials) }
}

/// Gives the onset of a regression. Chance is not tested here, because the verdict has already ruled it out.
fn of_regression(analysis: &Analysis, finding: &Finding, trials: &Trials) -> Option<Commonality> {
    let evidence = finding.evidence.first()?;
    let &Reason::Regressed { last_good, first_bad, runs, .. } = evidence.reasons.first()? else { return None };
    let in_variant: Vec<&Trial> = trials.all.iter().filter(|trial| trial.variant == evidence.variant).collect();
    let before = in_variant.iter().filter(|trial| trial.line == Line::Default && trial.run < first_bad);
    let clearest = Association {
        circumstance: Circumstance::Since(onset(analysis, &in_variant, last_good?, first_bad)),
        with: Rate::new(runs, runs),
        without: before.map(|trial| trial.failed()).collect(),
    };
    Some(Commonality { clearest, rivals: Vec::new() })
}

fn of_flake(analysis: &Analysis, trials: &Trials) -> Option<Commonality> {
    let failures = || trials.relevant().map(|(_, trial)| trial).filter(|trial| trial.failed());
    let variants: BTreeSet<_> = failures().map(|trial| trial.variant).collect();
    let (positions, in_failing_variants): (Vec<usize>, Vec<&Trial>) =
        trials.relevant().filter(|(_, trial)| variants.contains(&trial.variant)).unzip();

    let starts = starts(&in_failing_variants);
    let best = starts.iter().max_by(|a, b| a.fit.total_cmp(&b.fit)).filter(|best| best.is_steep)?;
    let mut plausible = starts.iter().filter(|start| start.fit >= best.fit - PLAUSIBLE).map(|start| start.run);
    let earliest = plausible.next()?;
    let latest = plausible.next_back().unwrap_or(earliest);
    let mut on_default = in_failing_variants.iter().filter(|trial| trial.line == Line::Default).map(|trial| trial.run);
    let last_good = on_default.clone().rfind(|&run| run < earliest)?;
    let first_bad = on_default.find(|&run| run >= latest)?;

    let candidate = Candidate {
        circumstance: Circumstance::Since(onset(analysis, &in_failing_variants, last_good, first_bad)),
        trials: positions.iter().copied().filter(|&position| trials.all[position].run >= best.run).collect(),
    };
    // The best start is always at a failure, so each failure had its chance to be it.
    let tried = failures().count();
    let question = Question { trials: positions, candidates: vec![candidate], tried, control: Control::AcrossTime };
    answer(&mut trials.clone(), &[question])
}

/// A run from which the rate is higher than before.
struct Start {
    run: RunId,
    /// The logarithm of the likelihood of the two rates.
    fit: f64,
    is_steep: bool,
}

fn starts(trials: &[&Trial]) -> Vec<Start> {
    let whole: Rate = trials.iter().map(|trial| trial.failed()).collect();
    let mut before = Rate::default();
    let mut starts = Vec::new();
    for run in trials.chunk_by(|a, b| a.run == b.run) {
        let after = Rate::new(whole.hits - before.hits, whole.total - before.total);
        if let Some((old, new)) = before.value().zip(after.value()).filter(|(old, new)| new > old) {
            let fit = before.log_likelihood() + after.log_likelihood();
            starts.push(Start { run: run[0].run, fit, is_steep: new >= LEAST_RISE * old });
        }
        before += run.iter().map(|trial| trial.failed()).collect();
    }
    starts
}

fn onset(analysis: &Analysis, trials: &[&Trial], last_good: RunId, first_bad: RunId) -> Onset {
    let dimensions = |trial: &Trial| analysis.history.dimensions(trial.attempt.batch);
    let before = || trials.iter().filter(|trial| trial.run <= last_good);
    let after = || trials.iter().filter(|trial| trial.run >= first_bad);
    // A dimension that differs in every run, such as a build number, is no change: it is steady on neither side.
    let is_change = |&(key, value): &(&String, &String)| {
        let old: Vec<_> = before().filter_map(|trial| dimensions(trial).get(key)).collect();
        let was_steady = old.last_chunk().is_some_and(|[a, b]| a == b);
        was_steady && !old.contains(&value) && after().all(|trial| dimensions(trial).get(key) == Some(value))
    };
    let changes = after().take(1).flat_map(|trial| dimensions(trial)).filter(is_change);
    Onset { last_good, first_bad, changes: changes.map(|(key, value)| (key.clone(), value.clone())).collect() }
}
