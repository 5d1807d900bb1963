//! The product, tested from outside: through its commands, its frames and a real terminal.
//! One crate, so that it is linked once.

#![allow(clippy::unwrap_used, clippy::panic)]

mod support;

mod account;
mod assessment;
#[cfg(unix)]
mod bisect;
mod ci;
mod clocks;
mod commands;
mod context;
mod corpus;
mod detectors;
mod docs;
mod doubts;
mod earlier_rules;
#[cfg(unix)]
mod faults;
mod formats;
mod gate;
#[cfg(unix)]
mod github;
#[cfg(unix)]
mod hunt;
mod identity;
mod in_common;
mod ingest;
mod junit;
mod labelling;
mod labels;
mod large;
#[cfg(unix)]
mod live;
#[cfg(unix)]
mod live_observed;
#[cfg(unix)]
mod live_proof;
#[cfg(unix)]
mod live_run;
#[cfg(unix)]
mod live_why;
mod merging;
mod passes;
mod pilot;
mod placement;
mod problems;
mod properties;
mod quarantine;
mod replays;
mod report;
#[cfg(unix)]
mod run;
#[cfg(unix)]
mod runner;
#[cfg(unix)]
mod runner_live;
mod runs;
mod shortcuts;
mod signatures;
mod simulation;
mod store;
#[cfg(unix)]
mod sync;
#[cfg(unix)]
mod terminal;
mod trends;
mod triage;
mod updates;
mod upgrade;
mod vendors;
mod verdicts;
#[cfg(unix)]
mod verify;
mod whole_run;
#[cfg(unix)]
mod why;
mod workbench;
#[cfg(target_os = "linux")]
mod workflows;
