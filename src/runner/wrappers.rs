//! Finds the runner behind `python -m`, `uv run`, `npx` and the like.
//!
//! Only wrappers that hand on their arguments, variables and files count. Docker and tox do not.

use std::path::Path;

use super::arguments::is_among;
use crate::model::Runner;

/// The words that start each wrapper, and those of its options that take a value.
const WRAPPERS: [(&str, &str); 24] = [
    ("uv run", UV_OPTIONS),
    ("uvx", UV_OPTIONS),
    ("poetry run", ""),
    ("pipenv run", ""),
    ("pdm run", "-p --project --venv"),
    ("hatch run", ""),
    ("pixi run", "-e --environment --manifest-path"),
    ("conda run", "-n --name -p --prefix"),
    ("coverage run", "--source --rcfile --include --omit --data-file --context --concurrency"),
    ("python", "-W -X"),
    ("npx", "-p --package"),
    ("bunx", "-p --package"),
    ("pnpm exec", ""),
    ("pnpm dlx", ""),
    ("yarn exec", ""),
    ("pnpm", ""),
    ("yarn", ""),
    ("node", "-r --require --import"),
    ("cross-env", ""),
    ("env", "-u --unset"),
    ("nice", "-n"),
    ("time", "-f -o"),
    ("timeout", "-k -s --kill-after --signal"),
    ("xvfb-run", "-s -n -e -f --server-args"),
];
const UV_OPTIONS: &str = "--with --with-editable --with-requirements --from --python -p --group --no-group \
    --only-group --extra --package --project --env-file --index --resolution";
/// A wrapper with one of these options clears the environment, ignores it, or moves to another folder.
const ISOLATING: &str = "-i -I -E -C --chdir --directory --ignore-environment --cwd --dir --filter";

/// The words that start each runner.
const RUNNERS: [(&str, Runner); 14] = [
    ("pytest", Runner::Pytest),
    ("py.test", Runner::Pytest),
    ("go test", Runner::Go),
    ("cargo nextest run", Runner::Nextest),
    ("cargo nextest r", Runner::Nextest),
    ("cargo-nextest nextest run", Runner::Nextest),
    ("jest", Runner::Jest),
    ("vitest run", Runner::Vitest),
    ("vitest watch", Runner::Vitest),
    ("vitest", Runner::Vitest),
    ("playwright test", Runner::Playwright),
    ("mvn", Runner::Maven),
    ("mvnw", Runner::Maven),
    ("mvnd", Runner::Maven),
];

/// Returns a program's plain name: `python` for `.venv/bin/python3.13`, and `jest` for `jest@30`.
fn program(word: &str) -> &str {
    let name = Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or(word);
    let name = [".exe", ".cmd", ".js", ".mjs"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
    let name = name.split('@').next().unwrap_or(name);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pypy" | "py" => "python",
        _ => name,
    }
}

/// Returns how many of the words `start` takes up, if they begin with it.
fn length_of(start: &str, words: &[String]) -> Option<usize> {
    let mut expected = start.split(' ');
    if Some(program(words.first()?)) != expected.next() {
        return None;
    }
    // Cargo takes a toolchain before its subcommand, and Go a folder.
    let mut length = match words.get(1) {
        Some(word) if word.starts_with('+') => 2,
        Some(word) if word == "-C" && start == "go test" => 3,
        _ => 1,
    };
    for word in expected {
        words.get(length).filter(|typed| *typed == word)?;
        length += 1;
    }
    Some(length)
}

/// Splits a word such as `TZ=UTC` into a variable's name and value.
pub fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}

/// The position of `node` in a command that starts it directly or through wrappers, and so on this machine.
pub fn position_of_node(words: &[String]) -> Option<usize> {
    let is_wrapper =
        |word: &str| WRAPPERS.iter().flat_map(|(start, _)| start.split(' ')).any(|own| own == program(word));
    let is_option =
        |word: &str| word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || assignment(word).is_some();
    let position = words.iter().position(|word| program(word) == "node")?;
    words[..position].iter().all(|word| is_wrapper(word) || is_option(word)).then_some(position)
}

pub struct Found {
    pub runner: Runner,
    /// The words up to the runner's own arguments, less the variables.
    pub launcher: Vec<String>,
    /// What `env` would have set. They are set directly, so that a plan can add to them.
    pub variables: Vec<(String, String)>,
    pub arguments: Vec<String>,
}

pub fn find_runner(mut words: &[String]) -> Option<Found> {
    let mut launcher = Vec::new();
    let mut variables = Vec::new();
    loop {
        let runner = RUNNERS.iter().find_map(|(start, runner)| Some((length_of(start, words)?, *runner)));
        if let Some((length, runner)) = runner {
            launcher.extend_from_slice(&words[..length]);
            return Some(Found { runner, launcher, variables, arguments: words[length..].to_vec() });
        }
        let (start, valued, length) =
            WRAPPERS.iter().find_map(|(start, valued)| Some((*start, *valued, length_of(start, words)?)))?;
        launcher.extend_from_slice(&words[..length]);
        words = &words[length..];
        while let Some(word) = words.first() {
            if is_among(ISOLATING, word.split('=').next().unwrap_or(word)) {
                return None;
            }
            if let Some(variable) = assignment(word).filter(|_| start.ends_with("env")) {
                variables.push(variable);
                words = &words[1..];
                continue;
            }
            let is_duration = start == "timeout" && word.starts_with(|c: char| c.is_ascii_digit());
            if !word.starts_with('-') && !is_duration {
                break;
            }
            let (option, rest) = words.split_at_checked(if is_among(valued, word) { 2 } else { 1 })?;
            launcher.extend_from_slice(option);
            words = rest;
        }
    }
}
