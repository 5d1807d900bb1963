//! A command as it is kept in a history, which others may read: with no login, and no path of this machine.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::variable;
use crate::failure::{MASK, built_in_pattern, mask_secrets};

/// These stand for the two folders in a stored word. No shell has them, so they never clash with what a user typed.
const PROJECT_PLACEHOLDER: &str = "{project}";
const HOME_PLACEHOLDER: &str = "{home}";
const HOME_IN_SHELL: &str = "$HOME";
/// A path starts and ends at one of these characters.
const PATH_BOUNDARIES: &str = " \"'=:,;&|()<>";

/// Matches `-u ann:secret`, in a line of shell or a JSON list. The last group that takes part is the password.
/// It leaves out a test's id, which has two colons, and `1000:1000`, which is a user and a group.
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    let option = r#"(?:^|[ "'])-[uU](?:",| +|=)?"#;
    let quoted = r#""[^ :"]*:([^:"][^"]*)"|'[^ :']*:([^:'][^']*)'"#;
    let bare = r#"[^ :"']*:([^ :"'0-9$][^ "']*|[0-9]+[^ "'0-9][^ "']*|[0-9]{6,})"#;
    built_in_pattern(&format!("{option}(?:{quoted}|{bare})"))
});

/// Masks more than [`mask_secrets`] does. In a failure's text `-u` brings a login only after some programs, but in a
/// command it may do so after any.
pub(super) fn mask_command(command: &str) -> String {
    let command = mask_secrets(command);
    let mask = |found: &Captures| {
        let whole = found.get_match();
        let password = found.iter().flatten().last().unwrap_or(whole);
        format!("{}{MASK}{}", &command[whole.start()..password.start()], &command[password.end()..whole.end()])
    };
    LOGIN.replace_all(&command, mask).into_owned()
}

/// Takes the project's folder and the home folder out of what is stored, and puts this machine's own back in.
pub(super) struct LocalPaths<'a> {
    root: &'a Path,
    home: Option<String>,
}

impl<'a> LocalPaths<'a> {
    /// `root` is the project's folder.
    pub fn new(root: &'a Path) -> Self {
        Self { root, home: variable("HOME").map(|home| home.trim_end_matches('/').to_owned()) }
    }

    /// Rewrites a line of shell that starts in the current folder, so that it does the same on any machine.
    pub fn hide_in_line(&self, line: &str) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let in_project = here.ancestors().take_while(|folder| *folder == here || folder.starts_with(self.root));
        let mut line = line.to_owned();
        for (depth, folder) in in_project.enumerate() {
            let relative = if depth == 0 { ".".to_owned() } else { vec![".."; depth].join("/") };
            line = replace_folder(&line, &folder.to_string_lossy(), |_| relative.clone());
        }
        // A variable means nothing inside single quotes, so there it needs them closed around it.
        let home_variable = |before: &str| match ends_inside_single_quotes(before) {
            true => format!("'\"{HOME_IN_SHELL}\"'"),
            false => HOME_IN_SHELL.to_owned(),
        };
        replace_folder(&line, self.home.as_deref().unwrap_or_default(), home_variable)
    }

    /// Rewrites one word of a command with placeholders, which [`Self::restore`] fills in again.
    pub fn hide_in_word(&self, word: &str) -> String {
        let word = replace_folder(word, &self.root.to_string_lossy(), |_| PROJECT_PLACEHOLDER.to_owned());
        replace_folder(&word, self.home.as_deref().unwrap_or_default(), |_| HOME_PLACEHOLDER.to_owned())
    }

    pub fn restore(&self, word: &str) -> String {
        let word = word.replace(PROJECT_PLACEHOLDER, &self.root.to_string_lossy());
        word.replace(HOME_PLACEHOLDER, self.home.as_deref().unwrap_or(HOME_PLACEHOLDER))
    }
}

fn ends_inside_single_quotes(text: &str) -> bool {
    text.replace(r"\'", "").matches('\'').count() % 2 == 1
}

/// Replaces a folder wherever a path starts with it. `replacement` is given the text before that path.
fn replace_folder(text: &str, folder: &str, replacement: impl Fn(&str) -> String) -> String {
    // The top of the file system gives nothing away, and every absolute path starts with it.
    if Path::new(folder).parent().is_none() {
        return text.to_owned();
    }
    let is_boundary = |character: char| PATH_BOUNDARIES.contains(character);
    let mut replaced = text.to_owned();
    for (start, _) in text.rmatch_indices(folder) {
        let end = start + folder.len();
        let starts_a_path = text[..start].chars().next_back().is_none_or(is_boundary);
        let ends_a_name = text[end..].chars().next().is_none_or(|next| next == '/' || is_boundary(next));
        if starts_a_path && ends_a_name {
            replaced.replace_range(start..end, &replacement(&text[..start]));
        }
    }
    replaced
}
