//! Runs jobs side by side, each in a process group of its own, and leaves no child behind.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::Schedule;
use crate::model::text::{printable, shell_words};

pub const OUTPUT: &str = "stdout";
const ERRORS: &str = "stderr";
#[cfg(unix)]
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub variables: Vec<(String, String)>,
    /// The program, and its arguments.
    pub words: Vec<String>,
    pub folder: Option<PathBuf>,
}

impl Invocation {
    pub fn of(words: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { words: words.into_iter().map(|word| word.to_string()).collect(), ..Self::default() }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.words.first().map_or("", String::as_str));
        command.args(self.words.iter().skip(1)).envs(self.variables.iter().cloned()).stdin(Stdio::null());
        self.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        command
    }

    fn cannot_start(&self) -> String {
        format!("cannot start `{}`; is it installed, and on the PATH?", self.words.first().map_or("", String::as_str))
    }

    /// The output of a step that must succeed.
    pub fn output(&self) -> Result<String> {
        let output = self.command().output().with_context(|| self.cannot_start())?;
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        ensure!(
            output.status.success(),
            "`{}` failed:\n{}",
            self.words[..self.words.len().min(3)].join(" "),
            tail(&(out + &errors))
        );
        Ok(out)
    }

    /// As one line of shell.
    pub fn line(&self) -> String {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={} ", shell_words(&[value])));
        variables.chain([shell_words(&self.words)]).collect()
    }
}

fn tail(text: &str) -> String {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    printable(&lines[lines.len().saturating_sub(20)..].join("\n"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited { succeeded: bool },
    TimedOut,
}

/// A job that has started. Dropping it ends its processes and removes its files.
pub struct Job<T> {
    pub ticket: T,
    scratch: TempDir,
    keys: Vec<String>,
    child: Child,
    started: Instant,
    is_killed: bool,
}

impl<T> Job<T> {
    fn start(ticket: T, keys: Vec<String>, invoke: impl Fn(&T, &Path) -> Invocation) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("flakedesk-").tempdir()?;
        let invocation = invoke(&ticket, scratch.path());
        let mut command = invocation.command();
        command.stdout(File::create(scratch.path().join(OUTPUT))?).stderr(File::create(scratch.path().join(ERRORS))?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn().with_context(|| invocation.cannot_start())?;
        Ok(Self { ticket, scratch, keys, child, started: Instant::now(), is_killed: false })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The end of what it printed.
    pub fn last_words(&self) -> String {
        let read = |name| File::open(self.scratch().join(name)).and_then(crate::ingest::read_text).unwrap_or_default();
        tail(&(tail(&read(OUTPUT)) + "\n" + &read(ERRORS))).trim().to_owned()
    }

    /// Also whatever it left running, which would otherwise keep a port from the next job.
    fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            #[cfg(unix)]
            {
                use rustix::process::{Pid, Signal, kill_process_group};
                // A runner that is asked first can stop the servers and browsers that it started in other groups.
                let (group, asked) = (Pid::from_child(&self.child), Instant::now());
                let _ = kill_process_group(group, Signal::TERM);
                while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
                    std::thread::sleep(LONGEST_PAUSE);
                }
                let _ = kill_process_group(group, Signal::KILL);
            }
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }

    fn ending(&mut self, timeout: Duration) -> Result<Option<Ending>> {
        let exited = self.child.try_wait()?.map(|status| Ending::Exited { succeeded: status.success() });
        Ok(exited.or((self.started.elapsed() > timeout).then_some(Ending::TimedOut)))
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Runs until no job is left, `stop` is set, or `ended` returns false.
pub fn run_all<T>(
    mut schedule: Schedule<T>,
    timeout: Duration,
    stop: &AtomicBool,
    invoke: impl Fn(&T, &Path) -> Invocation,
    mut ended: impl FnMut(&Job<T>, Ending) -> Result<bool>,
) -> Result<()> {
    let mut running: Vec<Job<T>> = Vec::new();
    while !stop.load(Ordering::Relaxed) {
        while let Some((keys, ticket)) = schedule.start() {
            running.push(Job::start(ticket, keys, &invoke)?);
        }
        let Some(youngest) = running.iter().map(|job| job.started.elapsed()).min() else { break };
        let first = running
            .iter_mut()
            .enumerate()
            .find_map(|(at, job)| Some(job.ending(timeout).transpose()?.map(|ending| (at, ending))));
        let Some((at, ending)) = first.transpose()? else {
            // A quick job is noticed quickly, and a slow one costs no CPU.
            std::thread::sleep((youngest / 8).clamp(LONGEST_PAUSE / 50, LONGEST_PAUSE));
            continue;
        };
        let mut job = running.remove(at);
        job.kill();
        schedule.release(&job.keys);
        if !ended(&job, ending)? {
            break;
        }
    }
    Ok(())
}
