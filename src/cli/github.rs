//! `github pull` and `github issue`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use globset::Glob;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::args::Filter;
use super::output::note;
use super::{Exit, Session};
use crate::app::{self, Desk, IssueStep, Pull, Pulled};
use crate::github::{Repository, RepositoryName, RunQuery, Selection};
use crate::ingest::Layout;
use crate::model::Period;
use crate::model::text::{count, grouped, millis};
use crate::report::issue;
use crate::report::triage::Work;

const NAMES_LISTED: usize = 8;

#[derive(Args)]
pub struct GitHubArgs {
    /// [default: $GH_REPO, else the checkout's remote]
    #[arg(long, global = true, value_name = "[HOST/]OWNER/NAME")]
    repo: Option<RepositoryName>,
    #[command(subcommand)]
    command: GitHubCommand,
}

#[derive(Subcommand)]
enum GitHubCommand {
    /// Store the test artifacts of recent workflow runs that are not stored yet
    #[command(
        after_help = "Examples:\n  flakedesk github pull\n  flakedesk github pull --workflow ci.yml --artifact 'junit-*'"
    )]
    Pull(PullFlags),
    /// Create or update the one issue that lists the backlog
    #[command(after_help = "Example:\n  flakedesk github issue --dry-run")]
    Issue {
        /// Print the body and what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// The title of a new issue
        #[arg(long, default_value = "Flaky tests")]
        title: String,
        #[command(flatten)]
        filter: Filter,
    },
}

#[derive(Args)]
struct PullFlags {
    /// Only this workflow's runs: its name, file name or id
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Only this branch's runs
    #[arg(long)]
    branch: Option<String>,
    /// Look at this many of the newest runs
    #[arg(long, value_name = "RUNS", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// The artifacts' names, with * and ?; may be repeated [default: names with words such as test or junit]
    #[arg(long, value_name = "PATTERN")]
    artifact: Vec<Glob>,
    /// Leave out larger artifacts
    #[arg(long, value_name = "MB", default_value_t = 50)]
    max_size: u64,
    /// Where the variant is in an artifact's name, such as 'junit-{variant}-shard*'
    #[arg(long, value_name = "PATTERN")]
    layout: Option<Layout>,
}

fn note_wait(wait: Period) {
    note(format_args!("Waiting {} for GitHub's rate limit.", millis(wait.0.unsigned_abs())));
}

fn explain(done: &Pulled) {
    let note_names = |before: &str, names: &BTreeSet<String>, advice: &str| {
        if names.is_empty() {
            return;
        }
        let mut listed = Vec::from_iter(names.iter().take(NAMES_LISTED).map(String::as_str)).join(", ");
        if names.len() > NAMES_LISTED {
            listed += &format!(" and {} more", names.len() - NAMES_LISTED);
        }
        note(format_args!("{before} {listed}. {advice}."));
    };
    note_names("Inferred variants from names:", &done.variants, "--layout overrides this");
    note_names("Left out by name:", &done.not_selected, "--artifact PATTERN chooses the names");
    note_names("Left out by size:", &done.too_large, "--max-size MB raises the limit");
    note_names("Found no test report in", &done.no_reports, "Have the test runner write JUnit XML");
    note_names("Kept apart, as other results of the same tests:", &done.rivals, "--layout tells their variants apart");
    let lost = done.lost_attempts.iter().map(|(run, attempt)| format!("run {run} attempt {attempt}")).collect();
    note_names(
        "No test artifacts are left of",
        &lost,
        "\"Re-run all jobs\" takes them away, so pull straight after each test run",
    );
    if done.postponed_runs > 0 {
        note(format_args!(
            "Left {} for the next pull, to keep half of this hour's requests to GitHub for other work.",
            count(done.postponed_runs, "run")
        ));
    }
    if done.expired > 0 {
        note(format_args!("{} had expired.", count(done.expired, "artifact")));
    }
    if done.unfinished_runs > 0 {
        note(format_args!("Left {} in progress for the next pull.", count(done.unfinished_runs, "run")));
    }
    done.faults.iter().for_each(|fault| note(format_args!("error: {fault}")));
}

impl Session {
    pub(super) fn github(&mut self, GitHubArgs { repo, command }: GitHubArgs) -> Result<Exit> {
        match command {
            GitHubCommand::Pull(flags) => self.pull(repo.as_ref(), flags),
            GitHubCommand::Issue { dry_run, title, filter } => self.track(repo.as_ref(), &title, &filter, dry_run),
        }
    }

    fn pull(&mut self, name: Option<&RepositoryName>, flags: PullFlags) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("Pulling {wide_bar} {pos} of {len} runs")?);
        let on_wait = |wait| bar.suspend(|| note_wait(wait));
        let repository = Repository::find(name, &on_wait)?;
        let runs = repository.runs(&RunQuery {
            workflow: flags.workflow,
            branch: flags.branch,
            limit: flags.limit as usize,
        })?;
        let listed = runs.len();
        let desk = Desk::create(&self.db, self.settings.clone())?;
        let selection = Selection { patterns: flags.artifact, max_megabytes: flags.max_size };
        let mut pull =
            Pull { desk: &desk, repository: &repository, selection, layout: flags.layout, done: Pulled::default() };
        bar.set_length(listed as u64);
        let outcome = bar.wrap_iter(runs.into_iter()).try_for_each(|run| pull.fetch(run));
        bar.finish_and_clear();

        let done = pull.done;
        explain(&done);
        if as_json {
            let damaged =
                done.faults.iter().map(|fault| json!({ "path": fault.path, "cause": fault.problem.to_string() }));
            let lost = done.lost_attempts.iter().map(|(run, attempt)| json!({ "run": run, "attempt": attempt }));
            self.out.json(json!({
                "repository": repository.full_name,
                "complete": outcome.is_ok() && done.postponed_runs == 0,
                "runs_listed": listed,
                "runs_stored": done.runs.len(),
                "runs_known": done.known_runs,
                "runs_in_progress": done.unfinished_runs,
                "runs_postponed": done.postponed_runs,
                "attempts_gone": Vec::from_iter(lost),
                "artifacts": done.downloads,
                "expired": done.expired,
                "attempts": done.attempts,
                "failed_attempts": done.failed_attempts,
                "left_out_by_name": done.not_selected,
                "left_out_by_size": done.too_large,
                "damaged": damaged.collect::<Vec<_>>(),
            }))?;
        } else {
            let stored = match done.attempts {
                0 => "nothing new".to_owned(),
                attempts => format!(
                    "{} ({} failed) of {} in {}",
                    count(attempts, "attempt"),
                    grouped(done.failed_attempts),
                    count(done.runs.len(), "run"),
                    self.db.display()
                ),
            };
            self.out.line(format_args!(
                "Stored {stored}. Listed {} of {} ({} pulled before), and downloaded {}.",
                count(listed, "run"),
                repository.full_name,
                grouped(done.known_runs),
                count(done.downloads, "artifact"),
            ))?;
        }
        outcome.context("stopped early, and the next pull carries on from here")?;
        Ok(if done.faults.is_empty() { Exit::Done } else { Exit::Trouble })
    }

    fn track(&mut self, name: Option<&RepositoryName>, title: &str, filter: &Filter, dry_run: bool) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let desk = self.open()?;
        let analysis = self.analyse(&desk, filter)?;
        // A lost history must not wipe the issue.
        ensure!(
            !analysis.findings.is_empty(),
            "there are no test results to report; `flakedesk github pull` fetches them"
        );
        let triage = desk.triage(&analysis)?;
        // The issue is for everyone, so what is new does not depend on when this user last looked.
        let news = app::news_since(None, &analysis, &triage);
        let backlog = analysis.agenda(&triage);
        let body =
            issue::body(&analysis, &desk.owners(&analysis.history)?, Work { triage: &triage, news: &news }, &backlog);
        if dry_run && !as_json {
            self.out.line(body.trim_end())?;
        }
        let repository = Repository::find(name, &note_wait)?;
        let (step, url) = app::track(&repository, title, &body, !backlog.is_empty(), dry_run)?;
        let issue = url.clone().unwrap_or_else(|| format!("an issue in {}", repository.full_name));
        match step {
            _ if as_json => {
                self.out.json(json!({ "step": step.word(), "dry_run": dry_run, "url": url, "body": body }))?
            }
            _ if dry_run => note(format_args!("Would {step} {issue}")),
            IssueStep::Create => self.out.line(format_args!("Created {issue}"))?,
            IssueStep::Update => self.out.line(format_args!("Updated {issue}"))?,
            IssueStep::Reopen => self.out.line(format_args!("Reopened {issue}"))?,
            IssueStep::Keep => self.out.line(format_args!("Already up to date: {issue}"))?,
        }
        Ok(Exit::Done)
    }
}
