//! What the gate says of the run as a whole: its totals, what blocks it besides its failures, and what is in doubt.

use std::collections::BTreeSet;

use crate::analysis::Assessment;
use crate::app::Judged;
use crate::gate::{Comparison, Problem, Ruling};
use crate::model::text::{count, grouped};
use crate::model::{History, VariantId};
use crate::report::dates;
use crate::report::wording::on_variant;

const MOST_TESTS_NAMED: usize = 5;
const MOST_VARIANTS_NAMED: usize = 3;

/// Counts the tests that ran, and the failures by their assessment and by what the gate did with them.
pub fn summary(Judged { decision, retried, .. }: &Judged) -> String {
    let tests = count(retried.total, "test");
    let ran = match (retried.total, retried.hits) {
        (0, _) => String::new(),
        (_, 0) => format!("{tests} ran. "),
        (_, retried) => format!("{tests} ran, and {} passed only on a retry. ", grouped(retried)),
    };
    ran + &failure_counts(&decision.rulings)
}

fn failure_counts(rulings: &[Ruling]) -> String {
    if rulings.is_empty() {
        return "No test ended red.".to_owned();
    }
    let assessed_as = |&kind: &Assessment| {
        let failures = rulings.iter().filter(|ruling| ruling.failure.assessment == kind).count();
        (failures > 0).then(|| format!("{} {kind}", grouped(failures)))
    };
    let kinds = Vec::from_iter(Assessment::ALL.iter().filter_map(assessed_as)).join(", ");
    let blocking = rulings.iter().filter(|ruling| ruling.blocks()).count();
    let excused = rulings.len() - blocking;
    let failures = count(rulings.len(), "failure");
    let mut text = format!("{failures} ({kinds}): {} blocking, {} excused.", grouped(blocking), grouped(excused));
    let excusable = rulings.iter().filter(|ruling| ruling.blocks() && ruling.could_be_excused).count();
    if excusable > 0 {
        text += &format!(" A trusted evidence detector would excuse {} more.", grouped(excusable));
    }
    text
}

/// The allowlist's faulty entries, the trusted detectors that excuse nothing, and what may have been missed.
pub fn warnings(judged: &Judged) -> Vec<String> {
    let history = &judged.history;
    let mut warnings = Vec::new();
    for problem in judged.quarantine.listed.iter().filter_map(|listed| listed.problem()) {
        warnings.push(format!("Allowlist {problem}."));
    }
    for (name, reason) in &judged.distrusted {
        warnings.push(format!("{name} is no longer trusted. {reason}"));
    }
    for name in &judged.flagless {
        warnings.push(format!(
            "{name} is trusted, but this history has none of its flags; `flakedesk pilot import` stores them."
        ));
    }
    for &test in &judged.labelled_wrong {
        warnings.push(format!("No detector excuses {}, because it is labelled not flaky.", history[test].id));
    }
    for (test, name) in &judged.withdrawn {
        warnings.push(format!("{name} does not excuse {}, because it withdrew its flag.", history[*test].id));
    }
    if let Some(absent) = &judged.absent_branch {
        warnings.push(format!("No detector excuses anything, because {absent}."));
    }
    warnings.extend(dates::disbelieved(history));
    warnings.extend(mostly_skips(judged));
    warnings.extend(judged.decision.comparisons.iter().filter_map(|comparison| doubt(history, comparison)));
    warnings
}

fn mostly_skips(Judged { skipped, retried, .. }: &Judged) -> Option<String> {
    let ran = retried.total;
    (*skipped > ran)
        .then(|| format!("This run is mostly skips: {} of {}.", grouped(*skipped), count(skipped + ran, "test")))
}

/// What a comparison that did not block leaves open.
fn doubt(history: &History, comparison: &Comparison) -> Option<String> {
    if comparison.compared_with.is_none() {
        let place = on_variant(history, comparison.variant);
        return Some(format!("No earlier run has these tests{place}, so nothing shows whether all of them ran."));
    }
    let has_missing = !comparison.missing.is_empty();
    has_missing.then(|| format!("{} They are taken to be deleted.", missing_tests(history, comparison)))
}

fn missing_tests(history: &History, comparison: &Comparison) -> String {
    let missing = &comparison.missing;
    let named: Vec<&str> = missing.iter().take(MOST_TESTS_NAMED).map(|&test| history[test].id.as_str()).collect();
    let others = match missing.len() - named.len() {
        0 => String::new(),
        others => format!(" and {} more", grouped(others)),
    };
    format!(
        "This run{} lacks {} of the {} that earlier runs had{}: {}{others}.",
        on_variant(history, comparison.variant),
        grouped(missing.len()),
        count(comparison.expected, "test"),
        on_variant(history, comparison.compared_with.unwrap_or(comparison.variant)),
        named.join(", ")
    )
}

/// What keeps the run from being green, other than its failed tests.
pub fn problems(judged: &Judged) -> Vec<String> {
    let describe = |problem: &Problem| match problem {
        Problem::UnreadableReport(fault) => format!("A report cannot be read: {fault}"),
        Problem::EmptyReport(file) => format!("A report is empty: {file}"),
        Problem::NoTestRan => {
            "No report holds any test that ran; did the test step fail early, or write elsewhere?".to_owned()
        }
        Problem::OutsideAnyTest(error) => format!("Failed outside any test, in {error}"),
        Problem::UnexplainedExit(code) => {
            format!("The test command exited with {code}, though no test ended red; see its output.")
        }
        Problem::InferredRetry(id) => format!(
            "{id} failed and then passed, but the report does not show that this was a retry. It counts as one with \
             `--runner-exit 0`; in Gradle, `mergeReruns = true` shows it."
        ),
        Problem::BrokenRun(clause) => format!("The run is broken: {}.", clause.trim_end_matches('.')),
        Problem::Unfinished(code) => format!("The test command did not finish: it exited with {code}."),
        Problem::MissingTests(comparison) => format!(
            "{} An excuse needs a whole run: turn fail-fast off, or pass --partial if this job is a shard or a \
             selection. If the tests were deleted, the gate learns that from the next two green runs that are stored.",
            missing_tests(&judged.history, comparison)
        ),
    };
    judged.decision.problems.iter().map(describe).collect()
}

/// Warns of a variant that no earlier run has. A failure is judged by its own variant's past, so a misnamed variant
/// hides the whole history.
pub fn strange_variant(Judged { history, decision, .. }: &Judged) -> Option<String> {
    let rulings = &decision.rulings;
    let first = rulings.iter().map(|ruling| ruling.failure.execution.run).min()?;
    let known: BTreeSet<_> =
        history.batches.iter().filter(|batch| batch.run < first).map(|batch| batch.variant).collect();
    let strange =
        rulings.iter().map(|ruling| ruling.failure.execution.variant).find(|variant| !known.contains(variant))?;
    let name = |variant: VariantId| match history[variant].as_str() {
        "" => "no variant".to_owned(),
        name => format!("the variant {name}"),
    };
    let others = Vec::from_iter(known.into_iter().take(MOST_VARIANTS_NAMED).map(name)).join(", or ");
    (!others.is_empty())
        .then(|| format!("This run has {}, but the earlier runs have {others}; check --variant.", name(strange)))
}
