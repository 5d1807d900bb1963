//! One process to start.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::go::Transcript;
use super::strings;
use crate::model::text::{printable, shell_words};

/// An error names a command by this many of its words, such as `go test -c`.
const WORDS_OF_A_NAME: usize = 3;
const TAIL_LINES: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub variables: Vec<(String, String)>,
    /// The program, and its arguments.
    pub words: Vec<String>,
    pub folder: Option<PathBuf>,
    /// The files that it needs, with their text. [`Self::command`] writes them.
    pub files: Vec<(PathBuf, String)>,
    /// This is set where its standard output is read afterwards. Whoever starts the process must save the output there.
    pub capture: Option<Capture>,
    /// Where a copy of its standard error belongs, for [`super::TestCommand::failed_checks`].
    pub error_log: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Capture {
    pub file: PathBuf,
    pub echo: Echo,
}

/// What the user expects to see of a captured output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Echo {
    Verbatim,
    /// Go's events, as the text that `go test` prints without `-json`.
    GoText {
        is_verbose: bool,
    },
}

impl Capture {
    pub(super) fn verbatim(file: PathBuf) -> Option<Self> {
        Some(Self { file, echo: Echo::Verbatim })
    }

    /// Saves the output, and shows it as it comes. A screen that has closed does not cost the report.
    pub fn relay(&self, mut output: impl Read, mut screen: impl Write) -> io::Result<()> {
        let mut file = File::create(&self.file)?;
        let mut show = |bytes: &[u8]| _ = screen.write_all(bytes).and_then(|()| screen.flush());
        let mut reader = BufReader::new(&mut output);
        let Echo::GoText { is_verbose } = self.echo else {
            loop {
                let bytes = reader.fill_buf()?;
                let length = bytes.len();
                if length == 0 {
                    return Ok(());
                }
                file.write_all(bytes)?;
                show(bytes);
                reader.consume(length);
            }
        };
        let mut transcript = Transcript::new(is_verbose);
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            file.write_all(&line)?;
            show(transcript.text_for(&String::from_utf8_lossy(&line)).as_bytes());
            line.clear();
        }
        Ok(())
    }
}

impl Invocation {
    pub fn of(words: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { words: strings(words), ..Self::default() }
    }

    pub(super) fn add(&mut self, words: impl IntoIterator<Item = impl ToString>) {
        self.words.extend(strings(words));
    }

    pub(super) fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.retain(|(earlier, _)| earlier != name);
        self.variables.push((name.to_owned(), value.to_string()));
    }

    /// The value that the process would see.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let set_here = self.variables.iter().rfind(|(key, _)| key == name);
        set_here.map(|(_, value)| value.clone()).or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty())
    }

    /// Writes its files, and returns the process to start, with its streams left to the caller.
    pub fn command(&self) -> Result<Command> {
        for (path, text) in &self.files {
            let written = std::fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))
                .and_then(|()| std::fs::write(path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        let mut command = Command::new(self.program());
        command.args(self.words.iter().skip(1)).envs(self.variables.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        Ok(command)
    }

    fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn cannot_start(&self) -> String {
        format!("cannot start `{}`; is it installed, and on the PATH?", self.program())
    }

    /// Runs a step that must succeed, and returns its output.
    pub fn output(&self) -> Result<String> {
        let output = self.command()?.stdin(Stdio::null()).output().with_context(|| self.cannot_start())?;
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        let errors = String::from_utf8_lossy(&output.stderr);
        let name = self.words[..self.words.len().min(WORDS_OF_A_NAME)].join(" ");
        ensure!(output.status.success(), "`{name}` failed:\n{}", tail(&(printed + &errors)));
        Ok(printed)
    }

    /// Writes the process as one line of shell.
    pub fn line(&self) -> String {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={} ", shell_words(&[value])));
        variables.chain([shell_words(&self.words)]).collect()
    }
}

/// The last lines of what a process printed.
pub fn tail(text: &str) -> String {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    printable(&lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n"))
}
