//! `completions` and `man`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::args::Cli;
use super::{Exit, Session};

impl Session {
    pub(super) fn completions(&mut self, shell: clap_complete::Shell) -> Result<Exit> {
        // The script goes to a buffer first, because the generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "flakedesk", &mut script);
        self.out.raw.write_all(&script)?;
        Ok(Exit::Done)
    }

    pub(super) fn man(&mut self, folder: Option<PathBuf>) -> Result<Exit> {
        match folder {
            None => clap_mangen::Man::new(Cli::command()).render(&mut self.out.raw)?,
            Some(folder) => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .with_context(|| folder.display().to_string())?,
        }
        Ok(Exit::Done)
    }
}
