//! What the runners of JavaScript share.

use super::arguments::Arguments;
use super::names::{any_of, name_pattern, split};
use super::strings;
use super::wrappers::{Found, assignment, find_runner};
use crate::model::Runner;
use crate::model::text::{is_script, split_ordinal};

/// No title matches this pattern.
pub const NO_TITLE: &str = "(?!)";
/// A script with one of these characters does more than start one program.
const SHELL_SYNTAX: &str = "&|;<>$`'\"*(){}\\\n";

/// Returns the pattern for a test's titles. Its id has lost their line breaks and addresses, and may have gained an
/// ordinal.
/// `joint` stands between its titles in the id, and `gap` is what the runner has there.
pub fn title_pattern(name: &str, joint: &str, gap: &str) -> String {
    let (name, ordinal) = split_ordinal(name);
    let ordinal = if ordinal.is_empty() { String::new() } else { format!("(?:{ordinal})?") };
    let title = |title| name_pattern(title).replace(' ', r"\s");
    any_of(&Vec::from_iter(name.split(joint)), title, gap) + &ordinal
}

/// Returns the pattern for the `-t` of Jest and Vitest, which matches these tests and no others.
pub fn whole_titles(names: &[&str]) -> String {
    format!(r"^\s*(?:{})\s*$", any_of(names, |name| title_pattern(name, " > ", "(?: >)? "), "|"))
}

pub fn is_in_script(id: &str) -> bool {
    let (file, _) = split(id);
    file.is_empty() || is_script(file)
}

/// Splits `npm test` or the like into the package manager, the script's name and the other words.
fn script_call(words: &[String]) -> Option<(&String, &String, &[String])> {
    let (manager, rest) = words.split_first().filter(|(first, _)| ["npm", "pnpm", "yarn"].contains(&first.as_str()))?;
    match rest {
        [run, name, arguments @ ..] if run == "run" => Some((manager, name, arguments)),
        [name, arguments @ ..] if name == "test" => Some((manager, name, arguments)),
        _ => None,
    }
}

fn package_script(name: &str) -> Option<String> {
    let text = std::fs::read_to_string("package.json").ok()?;
    let package: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    package["scripts"][name].as_str().map(String::from)
}

/// The name of the script that a package manager runs after this one, unless this one fails.
pub fn script_after(words: &[String]) -> Option<String> {
    let (_, name, _) = script_call(words)?;
    Some(format!("post{name}")).filter(|later| package_script(later).is_some())
}

/// Finds the runner behind `npm test`, if the script only starts a runner and has no argument that a plan would have to
/// take out.
pub fn behind_package_script(words: &[String]) -> Option<Found> {
    let (manager, name, arguments) = script_call(words)?;
    let mut launcher = strings([manager, "run", name]);
    let arguments = match arguments {
        [dashes, arguments @ ..] if dashes == "--" => arguments,
        [_, ..] if manager == "npm" => return None,
        _ => arguments,
    };
    launcher.extend((manager == "npm").then(|| "--".to_owned()));

    let script = package_script(name).filter(|script| !script.contains(|c| SHELL_SYNTAX.contains(c)))?;
    let found = find_runner(&strings(script.split_whitespace().skip_while(|word| assignment(word).is_some())))?;
    let grammar = found.runner.driver().grammar();
    let of_script = Arguments::parse(&found.arguments, grammar);
    let clashes = [grammar.unwanted, grammar.whole_run, grammar.parallel, grammar.shuffling];
    let is_plain = of_script.positionals().next().is_none()
        && of_script.rest.is_empty()
        && !clashes.iter().any(|names| of_script.has(names));
    let is_javascript = matches!(found.runner, Runner::Jest | Runner::Vitest | Runner::Playwright);
    (is_plain && is_javascript).then(|| Found {
        runner: found.runner,
        launcher,
        variables: Vec::new(),
        arguments: arguments.to_vec(),
    })
}
