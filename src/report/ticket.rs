//! A ticket for one problem, with all that a colleague or a coding agent needs to start on it.

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::markdown::{block, code, text};
use super::outcomes::failed_executions;
use super::{diagnosis, hunt, in_common, quarantine, triage, wording};
use crate::analysis::{Analysis, Finding, Triage};
use crate::app::{Desk, Owners, TestDetail};
use crate::model::text::{count, own_name, shell_words, truncate};
use crate::model::{Attempt, Execution, TestId};
use crate::quarantine::Quarantine;
use crate::runner::selectors;

const MOST_TESTS: usize = 20;
const MOST_RUNS: usize = 5;
const MOST_LINES: usize = 40;
const LONGEST_NAME: usize = 80;

/// What tickets are written from.
pub struct Tickets<'a> {
    pub analysis: &'a Analysis,
    pub owners: &'a Owners,
    pub triage: &'a Triage,
    pub quarantine: &'a Quarantine,
}

/// A heading and its content, or nothing where there is no content.
fn section(heading: &str, content: String) -> String {
    if content.is_empty() { content } else { format!("\n## {heading}\n\n{content}") }
}

fn list(lines: impl IntoIterator<Item = String>) -> String {
    let distinct: indexmap::IndexSet<String> = lines.into_iter().collect();
    distinct.iter().map(|line| format!("- {}\n", text(line))).collect()
}

/// The start and the end of a long text, which is where its cause usually is.
fn excerpt(whole: &str) -> String {
    let lines: Vec<&str> = whole.lines().collect();
    if lines.len() <= MOST_LINES {
        return block(whole.trim_end());
    }
    let start = lines[..MOST_LINES / 2].join("\n");
    let end = lines[lines.len() - MOST_LINES / 2..].join("\n");
    block(&format!("{start}\n[{} left out]\n{end}", count(lines.len() - MOST_LINES, "line")))
}

impl Tickets<'_> {
    /// One ticket for each problem that any of the tests belongs to.
    pub fn write(&self, desk: &Desk, tests: &[TestId]) -> Result<Vec<String>> {
        // A problem is told through the first of its tests that was asked for.
        let mut leads = IndexMap::new();
        for &test in tests {
            leads.entry(self.analysis.problem_key(test)).or_insert(test);
        }
        let write = |test: TestId| {
            let finding = self.analysis.finding(test).context("It did not run in this window")?;
            Ok(self.ticket(finding, &desk.test_detail(self.analysis, test)?))
        };
        leads.into_values().map(write).collect()
    }

    fn ticket(&self, finding: &Finding, test_detail: &TestDetail) -> String {
        let tests = self.analysis.tests_of_problem(finding.test);
        let parts = [
            self.opening(finding, &tests),
            section(diagnosis::HEADING, test_detail.diagnosis.as_ref().map(diagnosis::markdown).unwrap_or_default()),
            section(in_common::HEADING, self.in_common(test_detail)),
            section("Tests", self.tests(&tests)),
            section("Work so far", self.work(&tests)),
            section("Latest failures", self.failures(test_detail)),
            section("Its output", output(test_detail)),
            section("To reproduce it, and to prove the fix", self.commands(finding, test_detail)),
        ];
        parts.concat()
    }

    fn opening(&self, finding: &Finding, tests: &[TestId]) -> String {
        let history = &*self.analysis.history;
        let test = &history[finding.test];
        let short = |name: &str| code(&truncate(name, LONGEST_NAME, "…"));
        let title = match self.analysis.problem_of(finding.test).filter(|_| tests.len() > 1) {
            Some(problem) => format!("{} ({})", short(&problem.title(history)), problem.verdict),
            None => format!("{} is {}", short(own_name(&test.id)), wording::predicate(finding.verdict)),
        };
        let owners = tests.iter().flat_map(|&test| self.owners.of(test)).map(|owner| format!("Owner: {owner}"));
        let worth = self.analysis.problem_of(finding.test).and_then(|problem| wording::worth(self.analysis, problem));
        let facts = list(self.analysis.reasons(finding).into_iter().chain(worth).chain(owners));
        let file = test.file.as_ref().map(|file| format!("- File: {}\n", code(file))).unwrap_or_default();
        format!("# {title}\n\n{} {}.\n\n{facts}{file}", code(&test.id), wording::summary(finding))
    }

    fn in_common(&self, test_detail: &TestDetail) -> String {
        let mut items = String::new();
        for statement in in_common::statements(&self.analysis.history, &test_detail.in_common) {
            items += &format!("- {}\n", text(&statement.sentence));
            items.extend(statement.details.iter().map(|detail| format!("  - {}\n", text(detail))));
        }
        items
    }

    fn tests(&self, tests: &[TestId]) -> String {
        if tests.len() < 2 {
            return String::new();
        }
        let line = |&test: &TestId| format!("- {}\n", code(&self.analysis.history[test].id));
        let listed: String = tests.iter().take(MOST_TESTS).map(line).collect();
        let more =
            if tests.len() > MOST_TESTS { format!("- and {} more\n", tests.len() - MOST_TESTS) } else { String::new() };
        format!("These fail together, so one fix should mend them all.\n\n{listed}{more}")
    }

    fn work(&self, tests: &[TestId]) -> String {
        let triaged = tests.iter().filter_map(|&test| self.triage.of(test));
        let steps = triaged.flat_map(|triaged| triage::sentences(&self.analysis.history, triaged));
        let entries = tests.iter().filter_map(|&test| self.quarantine.listing(test));
        let entries = entries.map(|listed| {
            format!("{} {}", quarantine::sentence(self.analysis, self.triage, listed), listed.entry.note)
        });
        list(steps.chain(entries.map(|sentence| sentence.trim_end().to_owned())))
    }

    fn failures(&self, test_detail: &TestDetail) -> String {
        let history = &*self.analysis.history;
        let line = |(execution, _): &(Execution, Vec<Attempt>)| {
            let is_link = |url: &&String| url.starts_with("http") && !url.contains(['<', '>', ' ']);
            let link = history[execution.run].url.as_ref().filter(is_link).map(|url| format!(" <{url}>"));
            let place = format!("{} {}", wording::run(history, execution.run), history[execution.variant]);
            format!("- {}{}\n", text(place.trim_end()), link.unwrap_or_default())
        };
        let runs: String = failed_executions(&test_detail.timeline).take(MOST_RUNS).map(line).collect();
        let mut attempts = failed_executions(&test_detail.timeline).flat_map(|(_, attempts)| attempts);
        match attempts.find_map(|attempt| test_detail.failure(attempt.failure?)) {
            Some(failure) => format!("{runs}\n{}", excerpt(&wording::failure_text(failure))),
            None => runs,
        }
    }

    fn commands(&self, finding: &Finding, test_detail: &TestDetail) -> String {
        let test = &self.analysis.history[finding.test];
        let repro = test_detail.hunt.iter().flat_map(|hunt| &hunt.repros).map(|repro| repro.command.clone()).take(1);
        let runner = test.runner.filter(|runner| runner.can_select(&test.id));
        let alone = runner.and_then(|runner| {
            Some(format!("{} {}", runner.command(), shell_words(selectors(runner, &[&test.id]).first()?)))
        });
        let show = shell_words(&["flakedesk", "show", &test.id]);
        let close = shell_words(&["flakedesk", "triage", &test.id, "--problem", "--fixed", "HEAD"]);
        let commands: Vec<String> =
            [show].into_iter().chain(repro).chain(alone).chain(hunt::commands(test)).chain([close]).collect();

        let rate = finding.evidence.first().map(|evidence| evidence.rate).filter(|_| !finding.verdict.fails_always());
        let needed = rate.and_then(|rate| rate.clean_runs_to_rule_out());
        let proof =
            needed.map(|runs| format!("\nIt is fixed when {} rule out its present rate.\n", count(runs, "clean run")));
        block(&commands.join("\n")) + &proof.unwrap_or_default()
    }
}

/// Gives the output of the newest failure, so that it belongs with the failure's text above it.
fn output(test_detail: &TestDetail) -> String {
    let attempts = failed_executions(&test_detail.timeline).take(1).flat_map(|(_, attempts)| attempts);
    let printed = attempts.filter(|attempt| attempt.failed()).find_map(|attempt| test_detail.output(attempt));
    printed.map(|printed| excerpt(&printed)).unwrap_or_default()
}
