//! A ticket for one test, ready to paste into a tracker.

use super::markdown::{block, code, text};
use super::wording;
use crate::analysis::{Analysis, Finding};
use crate::app::{Owners, Story};
use crate::model::text::{count, own_name, truncate};

const MOST_RUNS: usize = 5;
const MOST_LINES: usize = 40;

pub fn ticket(analysis: &Analysis, finding: &Finding, story: &Story, owners: &Owners) -> String {
    let (history, id) = (&*analysis.history, &analysis.history[finding.test].id);
    let name = code(&truncate(own_name(id), 80, "…"));
    let mut ticket = format!(
        "# {name} is {}\n\n{} {}.\n\n",
        wording::predicate(finding.verdict),
        code(id),
        wording::summary(finding)
    );
    let owners = owners.of(finding.test).iter().map(|owner| format!("Owner: {owner}"));
    ticket.extend(analysis.reasons(finding).into_iter().chain(owners).map(|line| format!("- {}\n", text(&line))));

    let failed = || story.timeline.executions.iter().rev().filter(|(execution, _)| execution.failed());
    ticket.extend(failed().next().map(|_| "\n## Latest failures\n\n"));
    for (execution, _) in failed().take(MOST_RUNS) {
        let is_link = |url: &&String| url.starts_with("http") && !url.contains(['<', '>', ' ']);
        let link =
            history[execution.run].url.as_ref().filter(is_link).map(|url| format!(" <{url}>")).unwrap_or_default();
        ticket +=
            &format!("- {} {}{link}\n", text(&wording::run(history, execution.run)), text(&history[execution.variant]));
    }
    if let Some(failure) =
        failed().flat_map(|(_, attempts)| attempts).find_map(|attempt| story.failure(attempt.failure?))
    {
        ticket += &format!(
            "\n{}",
            block(&wording::failure_text(failure).lines().take(MOST_LINES).collect::<Vec<_>>().join("\n"))
        );
    }
    let repro = story.hunt.iter().flat_map(|hunt| &hunt.repros).map(|repro| repro.command.clone()).take(1);
    let commands = repro.chain(super::hunt::commands(id)).collect::<Vec<_>>().join("\n");
    ticket += &format!("\n## To reproduce it, and to prove the fix\n\n{}", block(&commands));
    let needed = finding
        .evidence
        .first()
        .and_then(|evidence| evidence.rate.clean_runs_to_rule_out())
        .filter(|_| !finding.verdict.fails_always());
    ticket.extend(
        needed.map(|runs| format!("\nIt is fixed when {} rule out its present rate.\n", count(runs, "clean run"))),
    );
    ticket
}
