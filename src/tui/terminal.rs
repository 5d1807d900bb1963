//! Takes over the terminal and gives it back, however the workbench ends.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use crate::app::variable;

/// A panic exits with the code of a command that could not do its job.
const EXIT_AFTER_PANIC: i32 = 2;
const BUFFER_BYTES: usize = 64 * 1024;

/// Whether the workbench has the terminal in raw mode and on the alternate screen.
static TAKEN: AtomicBool = AtomicBool::new(false);

pub fn is_lent() -> bool {
    !TAKEN.load(Ordering::SeqCst)
}

fn take() -> io::Result<()> {
    TAKEN.store(true, Ordering::SeqCst);
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)
}

/// Gives the terminal back. Quitting, errors, panics, signals and suspension all come through here.
fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // The terminal may be gone, and then there is nothing to restore.
        execute!(io::stdout(), EndSynchronizedUpdate, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
        terminal::disable_raw_mode().ok();
    }
}

/// Swallows errors: once the terminal is gone, ratatui would try to report them on it, and panic.
struct Forgiving(io::Stdout);

impl Write for Forgiving {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).or(Ok(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().or(Ok(()))
    }
}

pub struct Screen(Terminal<CrosstermBackend<io::BufWriter<Forgiving>>>);

impl Screen {
    pub fn open() -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // A workbench that has lost a thread must not carry on.
            std::process::exit(EXIT_AFTER_PANIC);
        }));
        let output = io::BufWriter::with_capacity(BUFFER_BYTES, Forgiving(io::stdout()));
        let screen = Self(Terminal::new(CrosstermBackend::new(output))?);
        take()?;
        Ok(screen)
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        queue!(self.0.backend_mut(), BeginSynchronizedUpdate)?;
        self.0.draw(render)?;
        execute!(self.0.backend_mut(), EndSynchronizedUpdate)
    }

    /// Makes the next frame draw every cell.
    pub fn forget(&mut self) -> io::Result<()> {
        let area = self.0.size()?.into();
        self.0.resize(area)
    }

    /// Copies to the clipboard with the OSC 52 escape sequence, which also works over SSH.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.0.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        restore();
        let result = borrower();
        take()?;
        self.forget()?;
        Ok(result)
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        #[cfg(unix)]
        self.lend(|| signal_hook::low_level::raise(signal_hook::consts::SIGTSTP))??;
        Ok(())
    }

    pub fn edit(&mut self, file: &Path, line: Option<usize>) -> io::Result<()> {
        let editor = variable("VISUAL").or_else(|| variable("EDITOR")).unwrap_or_else(|| "vi".to_owned());
        let mut words = shell_words::split(&editor).map_err(io::Error::other)?.into_iter();
        let program = &words.next().unwrap_or_default();
        let is_any = |names: &[&str]| names.iter().any(|name| Path::new(program).ends_with(name));
        let mut command = Command::new(program);
        command.args(words);
        match line {
            Some(line) if is_any(&["code", "codium", "cursor"]) => {
                command.args(["-g", &format!("{}:{line}", file.display())])
            }
            Some(line) if is_any(&["subl", "zed"]) => command.arg(format!("{}:{line}", file.display())),
            Some(line) if is_any(&["vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak", "hx"]) => {
                command.arg(format!("+{line}")).arg(file)
            }
            _ => command.arg(file),
        };
        self.lend(|| command.status())?
            .map(drop)
            .map_err(|error| io::Error::other(format!("cannot start {program}: {error}; set $EDITOR")))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

pub fn browse(url: &str) -> io::Result<()> {
    let usual = if cfg!(target_os = "macos") {
        "open"
    } else if cfg!(windows) {
        "explorer"
    } else {
        "xdg-open"
    };
    let mut command = Command::new(variable("BROWSER").as_deref().unwrap_or(usual));
    let mut child = command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // The browser is awaited only so that it leaves no zombie process behind.
    std::thread::spawn(move || child.wait());
    Ok(())
}
