//! Turns what the history shows about a test into leads for the search.

use anyhow::Result;

use super::{LOCALE, add_knob};
use crate::analysis::{Analysis, Circumstance, Commonality, polluters};
use crate::app::{Desk, TestDetail};
use crate::model::text::{GO_PACKAGE, own_name};
use crate::model::{Culprit, Execution, History, TestId};
use crate::runner::Order;
use crate::why::{Case, Lead};

/// The search starts with at most this many of the tests that the history blames.
const MOST_BLAMED: usize = 3;
/// It replays the orders of at most this many failed runs.
const MOST_ORDERS: usize = 5;
/// A history may come from anywhere, so it sets only variables that cannot make a program run something else.
const HARMLESS_VARIABLES: [&str; 4] = [Culprit::TIME_ZONE, Culprit::HASH_SEED, LOCALE, "LANG"];

impl Desk {
    pub(super) fn add_leads(&self, case: &mut Case, analysis: &Analysis, test: TestId) -> Result<()> {
        let history = &*analysis.history;
        let test_detail = self.test_detail(analysis, test)?;
        let newest_first = || test_detail.timeline.executions.iter().rev().map(|(execution, _)| execution);
        for execution in newest_first().filter(|run| run.failed()).take(MOST_ORDERS) {
            case.failing_orders.extend(self.lead(case, history, test, execution)?);
        }
        if let Some(execution) = newest_first().find(|run| run.passed() && !run.failed()) {
            case.passing_order = self.lead(case, history, test, execution)?;
        }
        for (polluter, _) in polluters(&test_detail.in_common.found).take(MOST_BLAMED) {
            let id = &history[polluter].id;
            // A runner that takes no order needs a seed under which the polluter comes first.
            let failing_order =
                case.failing_orders.iter().find(|lead| lead.before.iter().any(|earlier| is_within(id, earlier)));
            let seed = failing_order.and_then(|lead| lead.seed).filter(|_| case.abilities.order != Order::Given);
            case.blamed.push(Lead { before: vec![id.clone()], seed });
        }
        for association in test_detail.in_common.found.iter().flat_map(Commonality::associations) {
            if let Circumstance::Dimension { key, value } = &association.circumstance
                && let Some(name) = HARMLESS_VARIABLES.iter().find(|name| name.eq_ignore_ascii_case(key))
            {
                add_knob(&mut case.knobs, name, &[value]);
            }
        }
        add_signatures(case, &test_detail);
        Ok(())
    }

    fn lead(&self, case: &Case, history: &History, test: TestId, execution: &Execution) -> Result<Option<Lead>> {
        let dossier = self.dossier(history, test, execution.run, Some(&history[execution.variant]))?;
        Ok(dossier.before.map(|sequence| {
            let ids = sequence.tests.iter().map(|&earlier| &history[earlier].id);
            let seed = sequence.lane.seed.and_then(|seed| seed.parse().ok());
            Lead { before: separable_from(ids, &case.test_id, case.abilities.order), seed }
        }))
    }
}

fn add_signatures(case: &mut Case, test_detail: &TestDetail) {
    let attempts = test_detail.timeline.executions.iter().flat_map(|(_, attempts)| attempts);
    let failures = attempts.filter_map(|attempt| test_detail.failure(attempt.failure?));
    let signatures = indexmap::IndexSet::<_>::from_iter(failures.map(|failure| &failure.signature));
    case.signatures = signatures.into_iter().cloned().collect();
}

/// Whether `id` is `parent` itself, or one of its subtests.
fn is_within(id: &str, parent: &str) -> bool {
    id.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Keeps the ids that can be run or left out apart from the test. In Go, a parent stands for its subtests.
pub(super) fn separable_from<'a>(ids: impl Iterator<Item = &'a String>, test_id: &str, order: Order) -> Vec<String> {
    let mut ids = indexmap::IndexSet::<&str>::from_iter(ids.map(String::as_str).filter(|id| *id != test_id));
    if order == Order::BySeed {
        ids.retain(|id| own_name(id) != GO_PACKAGE && !is_within(id, test_id) && !is_within(test_id, id));
        let all = ids.clone();
        ids.retain(|id| !id.match_indices('/').any(|(end, _)| all.contains(&id[..end])));
    }
    ids.into_iter().map(String::from).collect()
}
