//! `triage`.

use anyhow::Result;
use clap::Args;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::args::Filter;
use super::{Exit, Session};
use crate::analysis::Analysis;
use crate::app::{Desk, find_test};
use crate::model::text::count;
use crate::model::{History, TestId, TriageAction};
use crate::report::triage as report;

#[derive(Args)]
pub struct TriageArgs {
    /// Their ids, or any part that fits one test
    #[arg(value_name = "TEST", required = true)]
    tests: Vec<String>,
    /// Include the other tests of their problems
    #[arg(long)]
    problem: bool,
    /// Give them to a person or a team; '' gives them to nobody
    #[arg(long, value_name = "NAME")]
    assign: Option<String>,
    /// Put them aside for a length such as 14d, or until a date
    #[arg(long, value_name = "LENGTH", group = "state")]
    snooze: Option<String>,
    /// Mark them fixed, by this commit if you know it
    #[arg(long, value_name = "COMMIT", num_args = 0..=1, default_missing_value = "", group = "state")]
    fixed: Option<String>,
    /// End a snooze, or take back a fix
    #[arg(long, group = "state")]
    open: bool,
    /// Add a note
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

impl TriageArgs {
    fn actions(&self, desk: &Desk, history: &History) -> Result<Vec<TriageAction>> {
        let actions = [
            self.assign.as_ref().map(|name| Ok(desk.draft_assignment(name))),
            self.snooze.as_ref().map(|until| desk.draft_snooze(history, until)),
            self.fixed.as_ref().map(|commit| desk.draft_fix(history, commit)),
            self.open.then_some(Ok(TriageAction::Open)),
            self.note.as_ref().map(|text| desk.draft_note(text)),
        ];
        actions.into_iter().flatten().collect()
    }
}

/// The tests that `parts` name, each once. With `whole_problems`, the other tests of their problems are included.
pub(super) fn named_tests(analysis: &Analysis, parts: &[String], whole_problems: bool) -> Result<Vec<TestId>> {
    let mut tests = IndexSet::new();
    for part in parts {
        let test = find_test(&analysis.history.tests, part)?;
        tests.insert(test);
        if whole_problems {
            tests.extend(analysis.tests_of_problem(test));
        }
    }
    Ok(tests.into_iter().collect())
}

impl Session {
    pub(super) fn triage(&mut self, args: &TriageArgs) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let desk = self.open()?;
        let analysis = self.analyse(&desk, &Filter::default())?;
        let history = &*analysis.history;
        let tests = named_tests(&analysis, &args.tests, args.problem)?;
        let test_ids: Vec<String> = tests.iter().map(|&test| history[test].id.clone()).collect();
        let actions = args.actions(&desk, history)?;
        if !actions.is_empty() {
            desk.record_triage(&test_ids, &actions)?;
        }

        let triage = desk.triage(&analysis)?;
        if as_json {
            let tests = Value::from_iter(tests.iter().map(|&test| report::json(history, &triage, test)));
            self.out.json(json!({ "tests": tests }))?;
            return Ok(Exit::Done);
        }
        for &test in &tests {
            self.out.line(format_args!("{}: {}", history[test].id, triage.state(test)))?;
            if let Some(test_triage) = triage.of(test) {
                self.out.indented(report::sentences(history, test_triage))?;
            }
        }
        let others = named_tests(&analysis, &args.tests, true)?.len() - tests.len();
        if others > 0 && !actions.is_empty() {
            self.out.line(format_args!("The same problem has {}; --problem takes all.", count(others, "more test")))?;
        }
        Ok(Exit::Done)
    }
}
