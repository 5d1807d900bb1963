//! The command line.

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use super::backlog::BacklogFlags;
use super::bisect::BisectArgs;
use super::gate::GateFlags;
use super::github::GitHubArgs;
use super::hunt::HuntArgs;
use super::ingest::RunFlags;
use super::labels::LabelArgs;
use super::pilot::PilotCommand;
use super::quarantine::QuarantineCommand;
use super::run::RunArgs;
use super::sync::SyncArgs;
use super::trends::EventCommand;
use super::triage::TriageArgs;
use super::upkeep::RunsCommand;
use super::verify::VerifyArgs;
use super::why::WhyArgs;
use crate::ingest::Layout;
use crate::model::{Period, Window};

const EXAMPLES: &str = "\
Examples:
  flakedesk demo              Look around a made-up history
  flakedesk artifacts.zip     Inspect reports, writing nothing
  flakedesk ingest reports/   Add reports to the history
  flakedesk                   Open the workbench on the history
  flakedesk show test_login   Why is this test on the backlog?

Exit codes: 0 done, 1 a finding, 2 the command could not do its job or some input was damaged.";

/// A terminal workbench for triaging flaky tests.
#[derive(Parser)]
#[command(name = "flakedesk", version, after_help = EXAMPLES, override_usage = "flakedesk [OPTIONS] [PATH]...\n       flakedesk [OPTIONS] <COMMAND>")]
pub struct Cli {
    /// Reports, folders or archives to inspect in memory. With none, the history opens
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How the paths are laid out, such as '{run}/{variant}'
    #[arg(long, value_name = "PATTERN", requires = "paths")]
    pub layout: Option<Layout>,
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// The history [default: $FLAKEDESK_DB, else the nearest .flakedesk/history.db]
    #[arg(long, global = true, value_name = "FILE")]
    pub db: Option<PathBuf>,
    /// How far back from the newest run to look: 30d, 12w or all [default: 90d]
    #[arg(long, global = true, value_name = "LENGTH")]
    pub window: Option<Window>,
    /// The form of the output; each command has some of these
    #[arg(long, global = true)]
    pub format: Option<Format>,
    /// [default: main or master, else the commonest branch]
    #[arg(long, global = true, value_name = "NAME")]
    pub default_branch: Option<String>,
    /// The quarantine [default: .github/flake-allowlist.yml]
    #[arg(long, global = true, value_name = "FILE")]
    pub allowlist: Option<PathBuf>,
    /// Draw with ASCII characters only
    #[arg(long, global = true, env = "FLAKEDESK_ASCII", value_parser = clap::builder::FalseyValueParser::new())]
    pub ascii: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    Jsonl,
    #[value(alias = "md")]
    Markdown,
    Html,
    Prometheus,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the workbench on the built-in demo history (--db FILE keeps it)
    #[command(after_help = "Example:\n  flakedesk demo --db demo.db")]
    Demo,
    /// Store reports in the history, or merge another history
    #[command(after_help = "Examples:
  flakedesk ingest reports/                                In CI: the run is read from the environment
  flakedesk ingest downloads/ --layout '{run}/{variant}'
  flakedesk ingest junit.xml --run 812 --commit 4be91c0 --branch main")]
    Ingest {
        /// Reports, folders, archives or histories; - is standard input
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        run: RunFlags,
    },
    /// List the tests that need attention, costliest first
    #[command(
        after_help = "Examples:\n  flakedesk backlog --window 30d\n  flakedesk backlog --detector decay --half-life 5d --format json"
    )]
    Backlog(BacklogFlags),
    /// Show one test: its verdict and reasons, timeline and failures
    #[command(after_help = "Example:\n  flakedesk show test_reconnect")]
    Show {
        /// Its id, or any part that fits one test
        test: String,
        #[command(flatten)]
        filter: Filter,
    },
    /// Assign, snooze or note tests, or mark them fixed; with no option, show where they stand
    #[command(after_help = "Examples:
  flakedesk triage test_reconnect --assign platform --note 'races with the broker'
  flakedesk triage test_reconnect --problem --fixed HEAD")]
    Triage(TriageArgs),
    /// List failure clusters and incidents
    #[command(after_help = "Example:\n  flakedesk clusters --window 14d --branch main")]
    Clusters(Filter),
    /// Show daily health, change points, rates by dimension and the payback of fixes
    #[command(after_help = "Example:\n  flakedesk trends --window 12w --top 10")]
    Trends {
        /// Give the payback of fixing up to this many of the costliest problems
        #[arg(long, value_name = "N", default_value_t = crate::report::trends::USUAL_TOP)]
        top: usize,
        #[command(flatten)]
        filter: Filter,
    },
    /// Record known changes, such as a new CI image, that may explain a trend
    #[command(subcommand, after_help = "Example:\n  flakedesk event add 2026-03-04 'CI image upgraded'")]
    Event(EventCommand),
    /// Run the tests, store them, rerun what failed, and gate
    #[command(after_help = "Examples:
  flakedesk run -- pytest -n 4
  flakedesk run --variant linux --burn-in -- go test ./...
  flakedesk run --report build/test-results -- ./gradlew cleanTest test --continue

The reports are left in flakedesk-reports/, which `ingest` reads back as the same run.

Exit codes: 0 nothing blocks, 1 something does, 2 the tests left no readable report or were interrupted.")]
    Run(RunArgs),
    /// Judge a run's failures, storing nothing; exit 1 if any blocks
    #[command(
        after_help = "Examples:\n  flakedesk gate reports/ --variant linux\n  flakedesk gate --replay --window 30d"
    )]
    Gate(GateFlags),
    /// Keep the allowlist of tests whose failures do not block
    #[command(
        subcommand,
        after_help = "Examples:
  flakedesk quarantine add test_reconnect --tracking '#412' --expires 2026-04-01
  flakedesk quarantine filter pytest | xargs -L1 pytest"
    )]
    Quarantine(QuarantineCommand),
    /// Rerun tests across configurations, to find what a flake depends on and how to reproduce it
    #[command(after_help = "Examples:
  flakedesk hunt go ./... --runs 96
  flakedesk hunt pytest tests/api -- -k login
  flakedesk hunt --axis TZ=UTC,Asia/Tokyo -- npx jest --json

Exit codes: 0 no flake, 1 flakes, 2 the tests do not build or no run completed.")]
    Hunt(HuntArgs),
    /// Find by experiment what makes one test fail, and the shortest command that shows it
    #[command(after_help = "Examples:
  flakedesk why test_reconnect
  flakedesk why tests/test_api.py::test_login -- uv run pytest -n4
  flakedesk why TestLimiter --axis GOGC=1,off -- go test -race ./...

Exit codes: 0 a cause is named, 1 the search ended with none, 2 it is unfinished or the test did not run.")]
    Why(WhyArgs),
    /// Find the commit that made a test flaky or red, away from your checkout
    #[command(after_help = "Examples:
  flakedesk bisect test_reconnect
  flakedesk bisect 'adds an item' --good v2.3 --setup 'npm ci' -- npx jest cart

Exit codes: 0 it names the commit, or none in the range is the cause; 2 it cannot tell.")]
    Bisect(BisectArgs),
    /// Prove a fix: rerun one test under conditions that made the unfixed code fail
    #[command(after_help = "Examples:
  flakedesk verify TestLimiter/refill
  flakedesk verify 'adds an item' --before main -- npx jest cart

Exit codes: 0 proven, 1 not fixed or not proven, 2 the test did not run.")]
    Verify(VerifyArgs),
    /// Write the whole picture as Markdown, HTML, JSON or Prometheus metrics
    #[command(
        after_help = "Examples:\n  flakedesk report --format html > flaky.html\n  flakedesk report --fail-on-alert >> \"$GITHUB_STEP_SUMMARY\""
    )]
    Report {
        /// Exit 1 on an unexplained worsening, a new signature, or a flake rate over the tolerance
        #[arg(long, alias = "fail-on-alerts")]
        fail_on_alert: bool,
        #[command(flatten)]
        filter: Filter,
    },
    /// Record whether a test is really flaky
    #[command(after_help = "Examples:
  flakedesk label test_reconnect flaky --note 'races with the broker'
  flakedesk label test_reconnect real --run 812
  flakedesk label export > labels.csv
  flakedesk label import labels.csv")]
    Label(LabelArgs),
    /// Try a flaky-test detector against your labels, then promote it or roll it back
    #[command(
        subcommand,
        after_help = "Examples:\n  flakedesk pilot start --detector evidence\n  flakedesk pilot report"
    )]
    Pilot(PilotCommand),
    /// List the runs, or delete some
    #[command(after_help = "Examples:\n  flakedesk runs --window 7d\n  flakedesk runs delete 812")]
    Runs {
        #[command(subcommand)]
        command: Option<RunsCommand>,
    },
    /// Reduce old runs to each test's outcomes and signatures
    #[command(after_help = "Example:\n  flakedesk prune --older-than 26w --dry-run")]
    Prune {
        /// Counted from the newest run
        #[arg(long, value_name = "LENGTH", default_value = "90d")]
        older_than: Period,
        /// Only say what would go
        #[arg(long)]
        dry_run: bool,
    },
    /// Exchange the history with a git remote, so that a team and its CI share one
    #[command(after_help = "Examples:
  flakedesk sync origin
  flakedesk sync --no-push
  flakedesk sync origin --prune 90d

Exit codes: 0 done, 2 the remote could not be reached, refused the push, or holds a piece that was skipped.")]
    Sync(SyncArgs),
    /// Fetch workflow runs' test artifacts, or keep a tracking issue, through the GitHub CLI
    #[command(after_help = "Examples:\n  flakedesk github pull\n  flakedesk github issue --dry-run")]
    Github(GitHubArgs),
    /// Carry a renamed test's history and labels over to its new id
    #[command(after_help = "Example:\n  flakedesk alias test_reconect test_reconnect")]
    Alias {
        /// The id before the rename, or any part that fits one test
        old: String,
        /// The id after it
        #[arg(required_unless_present = "undo")]
        new: Option<String>,
        /// Make OLD a test of its own again
        #[arg(long, conflicts_with = "new")]
        undo: bool,
    },
    /// Print the completion script for a shell
    #[command(
        after_help = "Example:\n  flakedesk completions bash > ~/.local/share/bash-completion/completions/flakedesk"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for every command into a folder
    #[command(after_help = "Examples:\n  flakedesk man | man -l -\n  flakedesk man ~/.local/share/man/man1")]
    Man { folder: Option<PathBuf> },
    /// Write every stored attempt as CSV or JSON Lines
    #[command(after_help = "Example:\n  flakedesk export --format jsonl | gzip > attempts.jsonl.gz")]
    Export,
}

/// The command that `word` may be a mistyping of.
pub fn similar_command(word: &str) -> Option<String> {
    /// A command is suggested only if its Jaro similarity to the word is above this.
    const LEAST_LIKENESS: f64 = 0.8;
    let command = Cli::command();
    let scored = command.get_subcommands().map(|known| (strsim::jaro(word, known.get_name()), known.get_name()));
    let similar = scored.filter(|(likeness, _)| *likeness > LEAST_LIKENESS);
    similar.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name.to_owned())
}

#[derive(Args, Default)]
pub struct Filter {
    /// Look only at this branch's runs
    #[arg(long)]
    pub branch: Option<String>,
    /// Look only at this variant
    #[arg(long)]
    pub variant: Option<String>,
}
