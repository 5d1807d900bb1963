//! Runs a test command as if the user had started it: with our input, our output and our signals.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::process::{Child, ChildStdout, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::error_log::ErrorLog;
use crate::runner::Invocation;

pub(super) const PAUSE: Duration = Duration::from_millis(5);
/// A server that the tests left running may hold their output open for ever.
pub(super) const LONGEST_WAIT_FOR_OUTPUT: Duration = Duration::from_secs(1);
pub(super) const CHUNK_BYTES: usize = 64 << 10;
/// A shell adds the number of the signal that ended a command to this.
const SIGNAL_BASE: i32 = 128;

pub struct Foreground {
    /// The number of a signal that has not been passed on yet, or 0.
    pending: Arc<AtomicUsize>,
    is_interrupted: bool,
    /// Whether our input is a terminal. The tests then stay in our process group, so that a debugger can read the
    /// keyboard.
    has_terminal: bool,
    /// Standard output is kept for a document, so the tests print to standard error.
    is_output_reserved: bool,
}

impl Foreground {
    pub fn new(is_output_reserved: bool) -> Result<Self> {
        let pending = Arc::default();
        for &signal in signal_hook::consts::TERM_SIGNALS {
            signal_hook::flag::register_usize(signal, Arc::clone(&pending), signal as usize)?;
        }
        #[cfg(unix)]
        if !is_hangup_ignored() {
            use signal_hook::consts::SIGHUP;
            signal_hook::flag::register_usize(SIGHUP, Arc::clone(&pending), SIGHUP as usize)?;
        }
        Ok(Self { pending, is_interrupted: false, has_terminal: io::stdin().is_terminal(), is_output_reserved })
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted || self.pending.load(Ordering::Relaxed) != 0
    }

    /// Runs a process to its end, and returns its exit code as a shell would give it.
    pub fn run(&mut self, invocation: &Invocation) -> Result<i32> {
        let mut command = invocation.command()?;
        if invocation.capture.is_some() {
            command.stdout(Stdio::piped());
        } else if self.is_output_reserved {
            command.stdout(io::stderr());
        }
        #[cfg(unix)]
        if !self.has_terminal {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        let screen: Box<dyn Write> =
            if self.is_output_reserved { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        let error_log = invocation.error_log.as_deref();
        let error_file = error_log.map(File::create).transpose().context("cannot save the tests' output")?;
        if error_file.is_some() {
            command.stderr(Stdio::piped());
        }
        let mut child = command.spawn().with_context(|| invocation.cannot_start())?;
        let errors = child.stderr.take().zip(error_file).map(|(pipe, file)| ErrorLog::start(pipe, file));
        let mut running = Running { foreground: self, child, ended: None };
        let relayed = match invocation.capture.as_ref().zip(running.child.stdout.take()) {
            Some((capture, pipe)) => capture.relay(Output::new(pipe, &mut running), screen),
            None => Ok(()),
        };
        let status = running.wait()?;
        let logged = errors.map_or(Ok(()), ErrorLog::finish);
        relayed.and(logged).context("cannot save the tests' output")?;
        Ok(status.code().unwrap_or(SIGNAL_BASE + signal_of(status)))
    }

    #[cfg(unix)]
    fn pass_on(&self, signal: i32, child: &Child) {
        use rustix::process::{Pid, Signal, kill_process, kill_process_group};
        let Some(signal) = Signal::from_named_raw(signal) else { return };
        // A terminal has sent its keys to the tests already, and a second Ctrl-C would cut their teardown short.
        let is_key = signal == Signal::INT || signal == Signal::QUIT;
        if !self.has_terminal {
            kill_process_group(Pid::from_child(child), signal).ok();
        } else if !is_key {
            kill_process(Pid::from_child(child), signal).ok();
        }
    }

    /// A console sends Ctrl-C to every process that is attached to it.
    #[cfg(not(unix))]
    fn pass_on(&self, _: i32, _: &Child) {}
}

/// Whether hangups are ignored, as under `nohup`. A handler would undo that, for the tests too.
/// No safe call tells, but a child inherits the setting, and then survives a hangup that it sends itself.
#[cfg(unix)]
fn is_hangup_ignored() -> bool {
    std::process::Command::new("sh").args(["-c", "kill -HUP $$"]).output().is_ok_and(|probe| probe.status.success())
}

#[cfg(unix)]
fn signal_of(status: ExitStatus) -> i32 {
    std::os::unix::process::ExitStatusExt::signal(&status).unwrap_or(0)
}

#[cfg(not(unix))]
fn signal_of(_: ExitStatus) -> i32 {
    0
}

struct Running<'a> {
    foreground: &'a mut Foreground,
    child: Child,
    ended: Option<(ExitStatus, Instant)>,
}

impl Running<'_> {
    /// Passes on a signal that has come, and notes whether the process has ended.
    fn attend(&mut self) -> io::Result<()> {
        if self.ended.is_some() {
            return Ok(());
        }
        let signal = self.foreground.pending.swap(0, Ordering::Relaxed);
        if signal != 0 {
            self.foreground.is_interrupted = true;
            self.foreground.pass_on(signal as i32, &self.child);
        }
        self.ended = self.child.try_wait()?.map(|status| (status, Instant::now()));
        Ok(())
    }

    fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            self.attend()?;
            match self.ended {
                Some((status, _)) => return Ok(status),
                None => std::thread::sleep(PAUSE),
            }
        }
    }
}

/// The standard output of a process, which is attended to while that is read.
struct Output<'r, 'f> {
    chunks: Receiver<Vec<u8>>,
    unread: io::Cursor<Vec<u8>>,
    running: &'r mut Running<'f>,
}

impl<'r, 'f> Output<'r, 'f> {
    fn new(mut pipe: ChildStdout, running: &'r mut Running<'f>) -> Self {
        let (sender, chunks) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; CHUNK_BYTES];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                if sender.send(buffer[..length].to_vec()).is_err() {
                    return;
                }
            }
        });
        Self { chunks, unread: io::Cursor::default(), running }
    }
}

impl Read for Output<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.position() == self.unread.get_ref().len() as u64 {
            self.running.attend()?;
            let is_late = self.running.ended.is_some_and(|(_, at)| at.elapsed() > LONGEST_WAIT_FOR_OUTPUT);
            match self.chunks.recv_timeout(PAUSE) {
                Ok(chunk) => self.unread = io::Cursor::new(chunk),
                Err(RecvTimeoutError::Timeout) if !is_late => {}
                Err(_) => break,
            }
        }
        self.unread.read(buffer)
    }
}
