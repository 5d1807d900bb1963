//! The commands: arguments in, tables and documents out.

mod args;
mod attended;
mod backlog;
mod bisect;
mod gate;
mod github;
mod help;
mod hunt;
mod ingest;
mod labels;
mod output;
mod pilot;
mod quarantine;
mod report;
mod review;
mod run;
mod sync;
mod trends;
mod triage;
mod upkeep;
mod verify;
mod why;

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, ValueEnum};

use self::args::{Cli, Command, Filter, Format, Global};
use self::backlog::BacklogFlags;
use self::ingest::RunFlags;
use self::output::{Output, is_closed_pipe, note};
use crate::analysis::{Analysis, Scope};
use crate::app::{self, Desk, Home, Settings};
use crate::model::{History, TestId};
use crate::pilot::Lineup;
use crate::report::{attempts, dates};
use crate::tui::{self, Look};

/// How a command ended, which is its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    /// The gate blocks, or a check fails.
    Finding = 1,
    /// The command could not do its job, or some input was damaged.
    Trouble = 2,
}

pub fn main() -> ExitCode {
    let exit = run(Cli::parse()).unwrap_or_else(|error| {
        if error.downcast_ref().is_some_and(is_closed_pipe) {
            return Exit::Done;
        }
        note(format_args!("error: {error:#}"));
        Exit::Trouble
    });
    ExitCode::from(exit as u8)
}

/// What every command starts from.
struct Session {
    global: Global,
    settings: Settings,
    db: PathBuf,
    out: Output,
}

fn run(Cli { paths, layout, global, command }: Cli) -> Result<Exit> {
    let folder = std::env::current_dir().context("the current folder is gone")?;
    let mut settings = Settings::load(&folder)?;
    settings.window = global.window.unwrap_or(settings.window);
    settings.default_branch = global.default_branch.clone().or(settings.default_branch);
    settings.allowlist = global.allowlist.as_ref().map(|path| folder.join(path)).or(settings.allowlist);
    let db = app::history_path(global.db.clone(), &folder);
    let mut session = Session { db, out: Output::new(global.ascii), global, settings };
    let exit = match command {
        None if paths.is_empty() => session.workbench(session.open()?, None)?,
        None => session.inspect(paths, RunFlags { layout, ..RunFlags::default() })?,
        Some(_) if !paths.is_empty() => {
            bail!("{} comes before the command; put it after", paths[0].display())
        }
        Some(Command::Demo) => {
            session.workbench(Desk::demo(session.global.db.as_deref(), session.settings.clone())?, None)?
        }
        Some(Command::Ingest { paths, run }) => session.ingest(paths, run)?,
        Some(Command::Backlog(flags)) => session.backlog(session.open()?, &flags)?,
        Some(Command::Show { test, filter }) => session.show(&test, &filter)?,
        Some(Command::Clusters(filter)) => session.clusters(&filter)?,
        Some(Command::Trends { top, filter }) => session.trends(top, &filter)?,
        Some(Command::Event(command)) => session.event(command)?,
        Some(Command::Run(args)) => session.run_tests(args)?,
        Some(Command::Gate(flags)) => session.gate(flags)?,
        Some(Command::Quarantine(command)) => session.quarantine(command)?,
        Some(Command::Report { fail_on_alert, filter }) => session.report(fail_on_alert, &filter)?,
        Some(Command::Runs { command }) => session.runs(command)?,
        Some(Command::Prune { older_than, dry_run }) => session.prune(older_than, dry_run)?,
        Some(Command::Triage(args)) => session.triage(&args)?,
        Some(Command::Label(args)) => session.label(args)?,
        Some(Command::Pilot(command)) => session.pilot(command)?,
        Some(Command::Sync(args)) => session.sync(&args)?,
        Some(Command::Github(args)) => session.github(args)?,
        Some(Command::Alias { old, new, .. }) => session.alias(&old, new.as_deref())?,
        Some(Command::Hunt(args)) => session.hunt(args)?,
        Some(Command::Why(args)) => session.why(&args)?,
        Some(Command::Bisect(args)) => session.bisect(args)?,
        Some(Command::Verify(args)) => session.verify(args)?,
        Some(Command::Completions { shell }) => session.completions(shell)?,
        Some(Command::Man { folder }) => session.man(folder)?,
        Some(Command::Export) => session.export()?,
    };
    session.out.raw.flush()?;
    Ok(exit)
}

impl Session {
    /// Opens the history for reading. One that does not exist reads as empty, and is not created.
    fn open(&self) -> Result<Desk> {
        Desk::open(&self.db, self.settings.clone())
    }

    /// The format that was asked for, which must be one of these; the first is the default.
    fn format<const N: usize>(&self, offered: [Format; N]) -> Result<Format> {
        let format = self.global.format.unwrap_or(offered[0]);
        let known = offered.iter().filter_map(ValueEnum::to_possible_value);
        let names = Vec::from_iter(known.map(|value| value.get_name().to_owned()));
        ensure!(offered.contains(&format), "this command writes --format {}", names.join(" or "));
        Ok(format)
    }

    fn wants_json(&self) -> Result<bool> {
        Ok(self.format([Format::Table, Format::Json])? == Format::Json)
    }

    fn analyse(&self, desk: &Desk, filter: &Filter) -> Result<Analysis> {
        let (history, scope) = self.history_and_scope(desk, filter)?;
        Ok(desk.analyse(history, scope))
    }

    /// Refuses a filter that no run matches.
    fn history_and_scope(&self, desk: &Desk, filter: &Filter) -> Result<(Arc<History>, Scope)> {
        let history = desk.history()?;
        if let Home::Missing(path) = &desk.home {
            note(format_args!(
                "There is no history at {} yet. Start one with `flakedesk ingest PATH`, or try `flakedesk demo`.",
                path.display()
            ));
        }
        dates::disbelieved(&history).iter().for_each(note);
        if let Some(branch) = &filter.branch {
            ensure!(
                history.runs.iter().any(|run| run.branch.as_ref() == Some(branch)),
                "no run is on the branch `{branch}`"
            );
        }
        if let Some(variant) = &filter.variant {
            ensure!(
                history.variants.contains(variant),
                "there is no variant `{variant}`; the history has: {}",
                history.variants.join(", ")
            );
        }
        let scope = Scope {
            window: self.settings.window,
            branch: filter.branch.clone(),
            variant: filter.variant.clone(),
            until: None,
        };
        Ok((history, scope))
    }

    fn is_interactive(&self) -> bool {
        self.global.format.is_none() && io::stdout().is_terminal() && app::variable("TERM").as_deref() != Some("dumb")
    }

    /// Opens the workbench. With no terminal, or with `--format`, it prints the backlog instead.
    fn workbench(&mut self, desk: Desk, notice: Option<String>) -> Result<Exit> {
        if !self.is_interactive() {
            return self.backlog(desk, &BacklogFlags::default());
        }
        self.open_workbench(desk, notice, None)
    }

    /// Notes whose verdicts or flags a command has put on this person's screen.
    fn note_shown(&self, desk: &Desk, history: &History, tests: impl IntoIterator<Item = TestId>) {
        if io::stdout().is_terminal() {
            let seen = app::Seen::default();
            seen.add(history, tests);
            desk.remember_seen(&seen);
        }
    }

    fn open_workbench(&mut self, desk: Desk, notice: Option<String>, queue: Option<Lineup>) -> Result<Exit> {
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(app::variable);
        let lacks_unicode = locale.is_some_and(|locale| !locale.to_lowercase().contains("utf"))
            || app::variable("TERM").as_deref() == Some("linux");
        let look = Look { monochrome: app::variable("NO_COLOR").is_some(), ascii: self.global.ascii || lacks_unicode };
        tui::run(desk, Scope { window: self.settings.window, ..Scope::default() }, look, notice, queue)?;
        Ok(Exit::Done)
    }

    fn export(&mut self) -> Result<Exit> {
        let desk = self.open()?;
        // An export may be long, so it bypasses `Output` and stops as soon as the pipe is closed.
        let mut out = io::BufWriter::with_capacity(output::BUFFER_BYTES, io::stdout().lock());
        match self.format([Format::Csv, Format::Jsonl])? {
            Format::Jsonl => attempts::write_json_lines(&desk, &mut out)?,
            _ => attempts::write_csv(&desk, &mut out)?,
        }
        out.flush()?;
        Ok(Exit::Done)
    }
}

/// Runs `read` on a file, or on standard input for `-`, and names the file in any error.
fn with_file<T>(path: &Path, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
    if path.as_os_str() == "-" {
        return read(&mut io::stdin().lock()).context("standard input");
    }
    std::fs::File::open(path)
        .map_err(anyhow::Error::from)
        .and_then(|mut file| read(&mut file))
        .with_context(|| path.display().to_string())
}
