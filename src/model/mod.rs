//! The vocabulary as types, and the compact in-memory [`History`].

mod append;
mod attempt;
mod casts;
mod cause;
mod chronology;
mod commits;
mod diagnosis;
mod history;
pub mod knob;
mod label;
mod mentions;
mod order;
mod passes;
mod plan;
mod policy;
mod rate;
mod roster;
mod run;
mod runner;
mod sealed;
mod spellings;
pub mod text;
mod time;
mod triage;
mod words;

pub use attempt::{Attempt, Execution, FailureRef, INFERRED_RETRY, Millis, Outcome, Rerun, Status};
pub use casts::{Cast, Casts, Counts};
pub use cause::Cause;
pub use chronology::{StoredRun, put_in_order};
pub use commits::spell_out_commits;
pub use diagnosis::{
    Conditions, Culprit, Diagnosis, Exclusion, Findings, Reproduction, Suspect, import_of, imported_file,
};
pub use history::{Batch, BatchId, History, RunId, SignatureId, SignatureTitle, Test, TestId, VariantId};
pub use label::{Flag, Judgement, Label, LabelSource, Occasion};
pub use mentions::{Meaning, Mention, Mentions};
pub use order::{Lane, Sequence};
pub use passes::Passes;
pub use plan::{Plan, Selection};
pub use policy::{PilotStep, Policy, Promotion, Step};
pub use rate::Rate;
pub use roster::Roster;
pub use run::{Dimensions, Event, REPLAYED, Run, USUAL_DEFAULT_BRANCHES};
pub use runner::Runner;
pub use sealed::{seal, unseal};
pub use spellings::{Spellings, Unmatched};
pub use time::{DayOrder, Period, TimeError, Timestamp, Window};
pub use triage::{Fix, TriageAction, TriageKind, TriageState, TriageStep, Uid};
pub use words::UnknownWord;
pub(crate) use words::words;
