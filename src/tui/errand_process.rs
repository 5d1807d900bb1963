//! Runs `why` or `verify` as a process of its own, and passes on what it says.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{ChildStdin, Command, Stdio};
use std::thread::{self, JoinHandle};

use super::errands::ErrandNews;

/// The workbench sets this variable to its own process id for a command that it starts.
pub const ERRAND_VARIABLE: &str = "FLAKEDESK_WORKBENCH";
/// That command starts each line of progress on its standard error with this.
pub const PROGRESS_PREFIX: &str = "progress: ";

/// A running command. Dropping this cancels it, and waits until it has ended its own processes.
pub struct ErrandProcess {
    /// The command stops when this is closed, so not even a workbench that is killed leaves it running.
    input: Option<ChildStdin>,
    watcher: Option<JoinHandle<()>>,
}

impl ErrandProcess {
    pub fn start(arguments: &[String], tell: impl Fn(ErrandNews) + Send + 'static) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(arguments).env(ERRAND_VARIABLE, std::process::id().to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // The command gets its own process group, so that Ctrl-C in an editor that the workbench has opened does not
        // stop it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        let input = child.stdin.take();
        let output = child.stdout.take();
        let reader = thread::spawn(move || output.map_or(String::new(), read_text));
        let watcher = thread::spawn(move || {
            let mut errors = String::new();
            let lines = |pipe| BufReader::new(pipe).split(b'\n').map_while(Result::ok);
            for bytes in child.stderr.take().into_iter().flat_map(lines) {
                // A line that is not UTF-8 must not hide the error that follows it.
                let line = String::from_utf8_lossy(&bytes).into_owned();
                match line.strip_prefix(PROGRESS_PREFIX) {
                    Some(progress) => tell(ErrandNews::Progress(progress.to_owned())),
                    None => errors += &(line + "\n"),
                }
            }
            // A command whose end cannot be awaited has no exit code, and so is reported as failed.
            let code = child.wait().ok().and_then(|status| status.code());
            // A panic in either thread ends the whole program, so joining one cannot fail.
            tell(ErrandNews::Ended { code, output: reader.join().unwrap_or_default(), errors });
        });
        Ok(Self { input, watcher: Some(watcher) })
    }

    pub fn cancel(&mut self) {
        self.input = None;
    }
}

/// Reads a pipe to its end. If that fails, the text says so.
fn read_text(mut pipe: impl Read) -> String {
    let mut bytes = Vec::new();
    match pipe.read_to_end(&mut bytes) {
        Ok(_) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) => format!("its output could not be read: {error}"),
    }
}

impl Drop for ErrandProcess {
    fn drop(&mut self) {
        self.cancel();
        self.watcher.take().map(JoinHandle::join);
    }
}
