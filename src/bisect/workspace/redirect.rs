//! Rewrites the conditions of a run, so that whatever led to the checkout's code leads to the clone's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Workspace;
use crate::bisect::packages::is_installed_package;
use crate::git;
use crate::model::Conditions;

const PYTHON_PATH: &str = "PYTHONPATH";
/// These variables list the folders from which code is loaded.
const SEARCH_PATHS: [&str; 3] = ["PATH", "NODE_PATH", PYTHON_PATH];

impl Workspace {
    /// Returns the conditions for a run in the clone. `root` is the project's folder in the checkout.
    pub fn redirect(&mut self, conditions: &Conditions, root: &Path) -> Result<Conditions> {
        let here = root.join(&conditions.folder).canonicalize()?;
        let untracked = git::paths(&self.checkout, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        let mut redirected = conditions.clone();
        for word in &mut redirected.command {
            // An option may have a full path joined to it, as in `--config=/shop/jest.config.js`.
            let value_start = word.find("=/").filter(|_| word.starts_with('-')).map_or(0, |equals| equals + 1);
            if let Some(path) = self.redirect_path(&word[value_start..], &here, &untracked) {
                word.replace_range(value_start.., &path.to_string_lossy());
            }
        }
        if let Some(report) = &mut redirected.report
            && let Ok(inner) = report.strip_prefix(&self.checkout)
        {
            *report = self.copy.join(inner);
        }
        for name in SEARCH_PATHS {
            self.redirect_search_path(name, &mut redirected)?;
        }
        let places = [
            ("FLAKEDESK_CHECKOUT", self.checkout.clone()),
            ("FLAKEDESK_COPY", self.copy.clone()),
            ("PWD", self.place_of(&here)),
        ];
        redirected.plan.variables.extend(places.map(|(name, path)| (name.to_owned(), path.display().to_string())));
        Ok(redirected)
    }

    /// Returns the path to use in place of a word of the command, if it needs another. A file that the word names and
    /// that no commit has is noted, so that the clone gets a copy of it.
    fn redirect_path(&mut self, word: &str, here: &Path, untracked: &[PathBuf]) -> Option<PathBuf> {
        let path: PathBuf = here.join(word).components().collect();
        let inner = path.strip_prefix(&self.checkout).ok().filter(|_| path.exists())?;
        let is_among = |files: &[PathBuf]| files.iter().any(|file| file == inner);
        if is_among(untracked) || is_among(&self.ignored) && path.is_file() {
            self.borrowed.push(inner.to_owned());
        } else if self.is_ignored(inner) && !is_installed_package(inner) {
            // A program in a virtual environment stays where it is. A bare word is no path, even if an ignored folder
            // has that name.
            return (word.contains('/') && path.is_file()).then_some(path);
        }
        Path::new(word).is_absolute().then(|| self.copy.join(inner))
    }

    /// Redirects each folder in a search path. The variable's value is the plan's, or that of `env NAME=VALUE` in the
    /// command, or else the environment's.
    fn redirect_search_path(&self, name: &str, conditions: &mut Conditions) -> Result<()> {
        let prefix = format!("{name}=");
        let in_plan =
            conditions.plan.variables.iter().rfind(|(planned, _)| planned == name).map(|(_, value)| value.clone());
        let word = conditions.command.iter_mut().rfind(|word| word.starts_with(&prefix));
        let in_command = word.as_ref().map(|word| word[prefix.len()..].to_owned());
        let value = in_plan.or(in_command).or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty());
        let moved = |entry: PathBuf| if entry.is_absolute() { self.place_of(&entry) } else { entry };
        // Python loads our `sitecustomize.py` from there, which redirects the project's installed modules.
        let hook = (name == PYTHON_PATH).then(|| self.scratch.path().to_owned());
        let entries = Vec::from_iter(hook.into_iter().chain(value.iter().flat_map(std::env::split_paths).map(moved)));
        if !entries.is_empty() {
            let value = std::env::join_paths(entries)?.display().to_string();
            if let Some(word) = word {
                *word = prefix + &value;
            }
            conditions.plan.variables.push((name.to_owned(), value));
        }
        Ok(())
    }
}
