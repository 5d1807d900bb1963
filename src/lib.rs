//! A terminal workbench for triaging flaky tests.
//!
//! ```text
//! reports -> ingest -> store -> History -> analysis -> pilot, gate, github, runner, hunt, why, sync, bisect -> app -> report, tui, cli
//! ```
//!
//! Each module imports only from those listed before it.

pub mod model;

pub mod git;

pub mod failure;

pub mod ingest;

pub mod store;

pub mod analysis;

pub mod pilot;

pub mod quarantine;

pub mod gate;

pub mod github;

pub mod runner;

pub mod hunt;

pub mod why;

pub mod sync;

pub mod bisect;

pub mod app;

pub mod report;

pub mod tui;

pub mod cli;
