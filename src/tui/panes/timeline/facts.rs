//! What the Timeline says of a test as a whole.

use ratatui::text::Line;

use super::super::evidence;
use super::Purpose;
use crate::analysis::{Analysis, Finding};
use crate::app::TestDetail;
use crate::model::TriageAction;
use crate::model::text::{one_line, truncate};
use crate::report::{diagnosis, hunt, in_common};
use crate::tui::keys::{self, Action};
use crate::tui::theme;
use crate::tui::widgets::{self, text, wrap};
use crate::tui::worker::Snapshot;

/// A result is cut to this many columns, which is about two lines of a narrow screen.
const LONGEST_RESULT: usize = 145;
const MOST_SIGNATURES: usize = 5;

/// The newest of what `why` has found, what `verify` has found, and people's notes.
pub(super) fn newest_result(snapshot: &Snapshot, finding: &Finding, test_detail: &TestDetail) -> Option<String> {
    let newest_step = snapshot.triage.of(finding.test).and_then(|test_triage| test_triage.steps.last());
    let noted = newest_step.and_then(|step| match &step.action {
        TriageAction::Note(text) => Some((step.made_at, text.clone())),
        TriageAction::Fix(fix) if snapshot.triage.has_proven_fix(finding.test) => {
            Some((step.made_at, fix.proof.clone()?))
        }
        _ => None,
    });
    let diagnosed = test_detail.diagnosis.as_ref().map(|found| (found.made_at, diagnosis::headline(&found.findings)));
    let (_, text) = noted.into_iter().chain(diagnosed).max()?;
    Some(truncate(&one_line(&text), LONGEST_RESULT, "…").into_owned())
}

/// Reasons, what the failures have in common, and signatures.
pub(super) fn facts(
    snapshot: &Snapshot,
    analysis: &Analysis,
    finding: &Finding,
    test_detail: &TestDetail,
    width: u16,
    purpose: Purpose,
) -> Vec<Line<'static>> {
    let mut lines = match purpose {
        Purpose::LabellingBlind => wrap(&analysis.facts(finding).join("\n"), width, theme::PLAIN),
        _ => evidence::why(snapshot, analysis, finding, width),
    };
    if purpose != Purpose::LabellingBlind {
        lines.extend(opinions(analysis, test_detail, width));
    }
    let owners = snapshot.owners.of(finding.test).join(" ");
    lines.extend(section("Owner", wrap(&owners, width, theme::PLAIN)));
    lines.extend(section("How it fails", evidence::signatures(analysis, finding.test, width, MOST_SIGNATURES)));
    lines
}

/// What experiments and the analysis make of the failures. A blind label must not see any of it, since even the choice
/// of the failures that are compared follows from the verdict.
fn opinions(analysis: &Analysis, test_detail: &TestDetail, width: u16) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    if let Some(found) = &test_detail.diagnosis {
        let mut content = wrap(&diagnosis::sentences(found).join("\n"), width, theme::PLAIN);
        content.extend(wrap(&diagnosis::repro(&found.findings).unwrap_or_default(), width, theme::ACCENT.not_bold()));
        lines.extend(section(diagnosis::HEADING, content));
    }

    let mut content = Vec::new();
    for statement in in_common::statements(&analysis.history, &test_detail.in_common) {
        content.extend(wrap(&statement.sentence, width, theme::PLAIN));
        content.extend(wrap(&statement.details.join("\n"), width, theme::MUTED));
    }
    lines.extend(section(in_common::HEADING, content));

    if let Some(found) = &test_detail.hunt {
        let mut content = wrap(&hunt::headline(found), width, theme::PLAIN);
        for contrast in found.contrasts.iter().filter(|_| found.rate.hits > 0) {
            content.extend(wrap(&hunt::contrast(contrast), width, theme::PLAIN));
        }
        for repro in &found.repros {
            content.push(widgets::fit(text(&hunt::repro(&analysis.history, repro), theme::PLAIN).into(), width.into()));
            content.extend(wrap(&repro.command, width, theme::ACCENT.not_bold()));
        }
        lines.extend(section(&format!("In a hunt ({} copies the command)", keys::name_of(Action::Hunt)), content));
    }
    lines
}

/// Puts a blank line and a heading before the content, unless there is none.
fn section(heading: &str, content: Vec<Line<'static>>) -> Vec<Line<'static>> {
    if content.is_empty() {
        return content;
    }
    [vec![Line::default(), text(heading, theme::STRONG).into()], content].concat()
}
