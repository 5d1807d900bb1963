//! Runs one test process in a process group of its own, so that it leaves no child behind.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::runner::{Invocation, tail};

const OUTPUT: &str = "stdout";
const ERRORS: &str = "stderr";
/// A process that is asked to stop has this long before it is killed.
#[cfg(unix)]
const GRACE: Duration = Duration::from_secs(2);
const PAUSES_PER_AGE: u32 = 8;
const SHORTEST_PAUSE: Duration = Duration::from_micros(400);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The process ended by itself, or by a signal if there is no code.
    Exited {
        code: Option<i32>,
    },
    TimedOut,
}

/// An invocation that has started, with its output going to files. Dropping it ends its whole process group.
pub struct Process {
    child: Child,
    output: PathBuf,
    errors: PathBuf,
    pub(super) started: Instant,
    is_killed: bool,
}

impl Process {
    pub fn start(invocation: &Invocation, folder: &Path) -> Result<Self> {
        let mut command = invocation.command()?;
        let output = invocation.capture.as_ref().map_or_else(|| folder.join(OUTPUT), |capture| capture.file.clone());
        let errors = folder.join(ERRORS);
        command.stdin(Stdio::null()).stdout(File::create(&output)?).stderr(File::create(&errors)?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn().with_context(|| invocation.cannot_start())?;
        Ok(Self { child, output, errors, started: Instant::now(), is_killed: false })
    }

    /// Waits for the process to end, and leaves no child behind. Returns `None` if `stop` was set first.
    pub fn wait(&mut self, timeout: Duration, stop: &AtomicBool) -> Result<Option<Ending>> {
        let mut ending = None;
        while ending.is_none() && !stop.load(Ordering::Relaxed) {
            pause(self.started.elapsed());
            ending = self.ending(timeout)?;
        }
        self.kill();
        Ok(ending)
    }

    /// The end of what it printed.
    pub fn output_tail(&self) -> String {
        let read = |path| File::open(path).and_then(crate::ingest::read_text).unwrap_or_default();
        let output = tail(&read(&self.output));
        tail(&format!("{output}\n{}", read(&self.errors))).trim().to_owned()
    }

    /// Ends the process and whatever it left running, which would otherwise keep a port from the next job.
    pub(super) fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            #[cfg(unix)]
            {
                use rustix::process::{Pid, Signal, kill_process_group};
                // A runner that is asked first can stop the servers and browsers that it started in other groups.
                let group = Pid::from_child(&self.child);
                let asked = Instant::now();
                let _ = kill_process_group(group, Signal::TERM);
                while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
                    std::thread::sleep(LONGEST_PAUSE);
                }
                let _ = kill_process_group(group, Signal::KILL);
            }
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }

    /// Returns how the process ended, or `None` if it is still running and within its time.
    pub(super) fn ending(&mut self, timeout: Duration) -> Result<Option<Ending>> {
        let exited = self.child.try_wait()?.map(|status| Ending::Exited { code: status.code() });
        Ok(exited.or((self.started.elapsed() > timeout).then_some(Ending::TimedOut)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Sleeps for a share of the process's age, so that a quick process is noticed quickly and a slow one costs no CPU.
pub(super) fn pause(age: Duration) {
    std::thread::sleep((age / PAUSES_PER_AGE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
}
