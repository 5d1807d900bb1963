//! How a long command deals with whoever waits for it: a person at a terminal, or the workbench.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::output::note;
use crate::app::variable;
use crate::tui::{ERRAND_VARIABLE, PROGRESS_PREFIX};

/// How often a spinner turns, and how often a wait looks at the stop flag.
pub const TICK: Duration = Duration::from_millis(200);

/// Whether the workbench started this command. Tests inherit the variable and may run flakedesk themselves, so it must
/// name this process's parent.
fn is_errand() -> bool {
    #[cfg(unix)]
    return variable(ERRAND_VARIABLE) == Some(std::os::unix::process::parent_id().to_string());
    #[cfg(not(unix))]
    return variable(ERRAND_VARIABLE).is_some();
}

/// Returns a flag that is set by Ctrl-C, and by whatever else would end the process and orphan its children.
pub fn stop_flag() -> Result<Arc<AtomicBool>> {
    let stop: Arc<AtomicBool> = Arc::default();
    for &signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::clone(&stop))?;
    if is_errand() {
        // The workbench cancels by closing this input, which also happens however the workbench ends.
        let stop = Arc::clone(&stop);
        std::thread::spawn(move || {
            // An input that fails is as good as closed.
            io::copy(&mut io::stdin(), &mut io::sink()).ok();
            stop.store(true, Ordering::Relaxed);
        });
    }
    Ok(stop)
}

/// One line that says how far the work has come.
pub struct Status(ProgressBar);

impl Status {
    pub fn new() -> Self {
        Self(ProgressBar::new_spinner())
    }

    pub fn show(&self, text: &str) {
        tell_workbench(text);
        self.0.set_message(text.to_owned());
        self.0.enable_steady_tick(TICK);
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Passes progress on, if the workbench has started this command.
pub fn tell_workbench(progress: &str) {
    if is_errand() {
        note(format_args!("{PROGRESS_PREFIX}{progress}"));
    }
}

/// Fails unless the user agrees to a command that the history has supplied.
pub fn consent(command: &str, is_given: bool, stop: &AtomicBool) -> Result<()> {
    if is_given {
        return Ok(());
    }
    let about = format!("the history holds a command for this test that you have not run before:\n  {command}");
    ensure!(io::stdin().is_terminal() && io::stderr().is_terminal(), "{about}\nPass --yes to run it.");
    note(format_args!("Note: {about}\nRun it? [y/N]"));
    // Reading blocks and Ctrl-C only sets the flag, so another thread reads while this one watches the flag.
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    let answer = loop {
        match answers.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) if !stop.load(Ordering::Relaxed) => {}
            Ok(Some(Ok(answer))) => break answer,
            _ => break String::new(),
        }
    };
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was run");
    Ok(())
}
