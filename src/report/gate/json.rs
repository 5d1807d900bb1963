//! The gate's failures as JSON.

use serde::Serialize;

use super::failure::{reason, warning};
use crate::analysis::Assessment;
use crate::app::Judged;
use crate::gate::{Excuse, RerunOutcome};
use crate::report::json::{Each, variant};

pub fn failures(judged: &Judged) -> impl Serialize {
    #[derive(Serialize)]
    struct Failure<'a> {
        run_id: &'a str,
        test_id: &'a str,
        variant: Option<&'a str>,
        assessment: Assessment,
        blocks: bool,
        reason: String,
        excused_by: Option<&'a str>,
        inherited: bool,
        inherited_since: Option<&'a str>,
        evidence_would_excuse: bool,
        warning: Option<&'a str>,
        error_sig: Option<&'a str>,
        rerun: Option<RerunOutcome>,
    }
    let history = &*judged.history;
    Each(judged.decision.rulings.iter().map(move |ruling| {
        let failure = &ruling.failure;
        Failure {
            run_id: &history[failure.execution.run].run_id,
            test_id: &history[failure.test].id,
            variant: variant(history, failure.execution.variant),
            assessment: failure.assessment,
            blocks: ruling.blocks(),
            reason: reason(judged, ruling),
            excused_by: ruling.excuse.as_ref().map(|excuse| match excuse {
                Excuse::Quarantine(_) => "quarantine",
                Excuse::Detector(name) => name,
                Excuse::Inherited => "inherited",
                Excuse::Subtests => "subtests",
            }),
            inherited: failure.facts.inherited_from.is_some(),
            inherited_since: failure.facts.inherited_from.and_then(|run| history[run].commit_sha.as_deref()),
            evidence_would_excuse: ruling.could_be_excused,
            warning: warning(ruling),
            error_sig: failure.signature.map(|signature| &*history[signature].key),
            rerun: ruling.rerun,
        }
    }))
}
