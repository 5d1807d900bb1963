//! `hunt`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};

use super::attended::stop_flag;
use super::output::{note, verdict_style};
use super::{Exit, Session};
use crate::analysis::{Experiment, Verdict};
use crate::app::{Desk, Home, Hunt, HuntTarget, Hunted, SuiteKind, SuiteSettings};
use crate::hunt::{Axis, Go, Pytest, Shell, Suite};
use crate::model::{History, Period, Timestamp};
use crate::report::hunt as report;
use crate::runner::Selection;

pub const MOST_RUNS: u64 = 100_000;
const MOST_JOBS: u64 = 1024;

#[derive(Args)]
pub struct HuntArgs {
    #[command(subcommand)]
    runner: Option<RunnerCommand>,
    /// Only this one of the [suites] in flakedesk.toml; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    suite: Vec<String>,
    #[command(flatten)]
    flags: HuntFlags,
    /// A command that writes its report to $FLAKEDESK_REPORT, to {report} or to standard output
    #[arg(last = true)]
    command: Vec<String>,
}

#[derive(Subcommand)]
enum RunnerCommand {
    /// Vary test order, GOMAXPROCS and the race detector
    Go {
        #[arg(value_name = "PACKAGE", default_value = "./...")]
        packages: Vec<String>,
        /// Build flags, such as -tags=integration
        #[arg(last = true)]
        build_flags: Vec<String>,
    },
    /// Vary test order, workers and the hash seed
    Pytest {
        /// Files, folders or node ids; put pytest's own options after --
        #[arg(value_name = "ARGUMENT")]
        arguments: Vec<String>,
    },
}

#[derive(Args)]
pub struct HuntFlags {
    /// How often to run [default: 48, or 5 with nothing to vary; for verify, what the flake rate requires]
    #[arg(long, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_RUNS))]
    pub runs: Option<usize>,
    /// How many to run at once. Without it, only different packages and suites overlap
    #[arg(long, short, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_JOBS))]
    jobs: Option<usize>,
    /// For each run
    #[arg(long, global = true, value_name = "LENGTH", default_value = "10m")]
    timeout: Period,
    /// An environment variable to vary, its ordinary value first; may be repeated
    #[arg(long, global = true, value_name = "NAME=A,B")]
    axis: Vec<Axis>,
    /// Makes the shuffles repeatable [default: from the clock]
    #[arg(long, global = true, value_name = "N")]
    seed: Option<u64>,
    /// The file or folder that the command always writes its report to
    #[arg(long, value_name = "PATH")]
    pub report: Option<PathBuf>,
    /// Leave the history as it is
    #[arg(long, global = true)]
    pub no_store: bool,
}

impl HuntFlags {
    pub fn jobs(&self) -> usize {
        self.jobs.unwrap_or_else(rayon::current_num_threads)
    }

    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(Timestamp::now().0.unsigned_abs())
    }

    /// Gives each axis with its last value, the first being the ordinary one.
    pub fn unusual_values(&self) -> Vec<(String, String)> {
        self.axis.iter().filter_map(|axis| Some((axis.name.clone(), axis.values.last()?.clone()))).collect()
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.duration()
    }

    /// Prepares a suite for a hunt. `only` and `with_race` matter only to a Go suite, which is built here.
    pub fn hunt_target(&self, settings: &SuiteSettings, only: Selection, with_race: bool) -> Result<HuntTarget> {
        let configured =
            settings.axes.iter().map(|(name, values)| Axis::variable(name, values).map_err(anyhow::Error::msg));
        let mut axes: Vec<Axis> = configured.collect::<Result<_>>()?;
        for axis in &self.axis {
            axes.retain(|configured| configured.name != axis.name);
            axes.push(axis.clone());
        }
        let suite: Box<dyn Suite> = match settings.runner {
            SuiteKind::Go => {
                Box::new(Go::build(&settings.command, &settings.build_flags, only, with_race, self.timeout())?)
            }
            SuiteKind::Pytest => Box::new(Pytest::probe(&settings.command)?),
            SuiteKind::Command => Box::new(Shell::new(&settings.command, settings.report.clone())?),
        };
        suite.notes().iter().for_each(note);
        let resources = settings
            .resources
            .iter()
            .flatten()
            .cloned()
            .chain(settings.report.iter().map(|path| path.display().to_string()));
        Ok(HuntTarget {
            suite,
            axes,
            resources: resources.collect(),
            may_overlap: self.jobs.is_some() || settings.resources.is_some(),
        })
    }
}

impl Session {
    pub(super) fn hunt(&mut self, HuntArgs { runner, suite, flags, command }: HuntArgs) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let stop = stop_flag()?;
        let blank = SuiteSettings::default();
        let suites = match runner {
            Some(RunnerCommand::Go { packages, build_flags }) => {
                vec![SuiteSettings { runner: SuiteKind::Go, command: packages, build_flags, ..blank }]
            }
            Some(RunnerCommand::Pytest { arguments }) => {
                vec![SuiteSettings { runner: SuiteKind::Pytest, command: arguments, ..blank }]
            }
            None if !command.is_empty() => vec![SuiteSettings { command, report: flags.report.clone(), ..blank }],
            None => self.configured_suites(&suite)?,
        };
        let hunt_targets =
            suites.iter().map(|settings| flags.hunt_target(settings, Selection::All, true)).collect::<Result<_>>()?;
        let hunted = self.run_hunt(hunt_targets, &flags, &stop)?;
        let findings = report::findings(&hunted);
        if as_json {
            self.out.json(report::json(&hunted))?;
        } else {
            findings
                .iter()
                .try_for_each(|hunt| self.show_hunt(&hunted.history, hunt, &hunted.history[hunt.test].id))?;
            self.out.line(report::limits(&hunted).join("\n"))?;
        }
        Ok(if findings.iter().any(|hunt| hunt.verdict == Verdict::Flaky) { Exit::Finding } else { Exit::Done })
    }

    /// Finds the suites with these names in the settings, or all of them, and moves to the project's folder, where they
    /// run.
    pub(super) fn configured_suites(&mut self, names: &[String]) -> Result<Vec<SuiteSettings>> {
        let known = &self.settings.suites;
        ensure!(
            !known.is_empty(),
            "say what to run: `hunt go`, `hunt pytest`, `hunt -- COMMAND`, or [suites] in flakedesk.toml"
        );
        self.db = std::path::absolute(&self.db)?;
        std::env::set_current_dir(&self.settings.root)?;
        let find = |name: &String| {
            known.get(name).cloned().with_context(|| {
                format!(
                    "flakedesk.toml has no suite `{name}`, only: {}",
                    Vec::from_iter(known.keys().cloned()).join(", ")
                )
            })
        };
        if names.is_empty() { Ok(known.values().cloned().collect()) } else { names.iter().map(find).collect() }
    }

    fn run_hunt(&self, hunt_targets: Vec<HuntTarget>, flags: &HuntFlags, stop: &AtomicBool) -> Result<Hunted> {
        let desk = if flags.no_store {
            Desk::in_memory(Home::Scratch, self.settings.clone())?
        } else {
            Desk::create(&self.db, self.settings.clone())?
        };
        let jobs = flags.jobs();
        let seed = flags.seed();
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("Running {wide_bar} {pos} of {len}, {eta} left")?);
        bar.enable_steady_tick(Duration::from_secs(1));
        let hunted = desk.hunt(
            &Hunt { hunt_targets, runs: flags.runs, jobs, timeout: flags.timeout(), seed, verifying: None, stop },
            |ended, all| {
                bar.set_length(all as u64);
                bar.set_position(ended as u64);
            },
        );
        bar.finish_and_clear();
        hunted
    }

    pub(super) fn show_hunt(&mut self, history: &History, hunt: &Experiment, title: &str) -> Result<()> {
        self.out.heading(title)?;
        self.out.styled(&format!("  {}\n", report::headline(hunt)), verdict_style(hunt.verdict))?;
        for contrast in hunt.contrasts.iter().filter(|_| hunt.verdict == Verdict::Flaky) {
            self.out.line(format_args!("    {}", report::contrast(contrast)))?;
        }
        self.show_repros(history, hunt)
    }

    fn show_repros(&mut self, history: &History, hunt: &Experiment) -> Result<()> {
        for repro in &hunt.repros {
            self.out.line(format_args!("  {}\n    {}", report::repro(history, repro), repro.command))?;
        }
        Ok(self.out.line("")?)
    }
}
