//! The arguments with which a test runner selects exactly some tests.

use std::collections::BTreeMap;

use crate::model::{text, words};

words! {
    pub enum Runner {
        Pytest = "pytest",
        Go = "go" | "go-test" | "gotest",
        Nextest = "nextest",
        Jest = "jest",
        Playwright = "playwright",
        Maven = "maven" | "mvn" | "surefire",
    }
}

/// For Go and JavaScript alike.
fn escape(text: &str) -> String {
    text.chars().flat_map(|c| "\\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// For `-run`.
pub fn go_pattern(name: &str) -> String {
    name.split('/').map(|level| format!("^{}$", escape(level))).collect::<Vec<_>>().join("/")
}

fn any_of<'a>(names: &[&'a str], pattern: impl Fn(&'a str) -> String, separator: &str) -> String {
    names.iter().map(|name| pattern(name)).collect::<Vec<_>>().join(separator)
}

impl Runner {
    /// Whether a test's id has the form that this runner's reports give. A bare name could be anyone's.
    pub fn could_run(self, id: &str) -> bool {
        let Some((scope, name)) = id.split_once("::") else { return !matches!(self, Self::Pytest) };
        let is_script = text::is_script(scope);
        match self {
            Self::Pytest => scope.ends_with(".py"),
            // jest-junit gives the titles in place of a file.
            Self::Jest => is_script || name.starts_with(scope),
            Self::Playwright => is_script,
            _ if is_script || scope.ends_with(".py") => false,
            Self::Go => ["Test", "Example", "Fuzz"].iter().any(|word| name.starts_with(word)),
            Self::Nextest => !scope.contains(['.', '/']),
            Self::Maven => {
                !scope.contains('/')
                    && scope.rsplit('.').next().is_some_and(|class| class.starts_with(char::is_uppercase))
                    && name
                        .split(['(', '['])
                        .next()
                        .is_some_and(|method| method.chars().all(|c| c.is_alphanumeric() || "_$".contains(c)))
            }
        }
    }
}

/// The arguments of each invocation. One name may be in two packages or files, so some runners need one for each.
/// With no ids it is one that selects nothing, because no arguments would select everything.
pub fn selectors(runner: Runner, ids: &[&str]) -> Vec<Vec<String>> {
    let mut by_scope: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for id in ids {
        let (scope, name) = id.split_once("::").unwrap_or(("", id));
        by_scope.entry(scope).or_default().push(name);
    }
    let each = |arguments: &dyn Fn(&str, &[&str]) -> Vec<String>| {
        by_scope.iter().map(|(scope, names)| arguments(scope, names)).collect()
    };
    let words =
        |words: &[&str]| words.iter().filter(|word| !word.is_empty()).map(|word| word.to_string()).collect::<Vec<_>>();
    // A path must not pass for an option.
    let path = |path: &str| if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
    match runner {
        Runner::Pytest if ids.is_empty() => vec![words(&["-k", "none and not none"])],
        Runner::Go if ids.is_empty() => vec![words(&["-run", "^$", "./..."])],
        Runner::Nextest if ids.is_empty() => vec![words(&["-E", "none()", "--no-tests=pass"])],
        Runner::Jest if ids.is_empty() => vec![words(&["-t", "(?!)"])],
        Runner::Playwright if ids.is_empty() => vec![words(&["--grep", "(?!)"])],
        Runner::Maven if ids.is_empty() => vec![words(&["-DskipTests"])],

        Runner::Pytest => vec![ids.iter().map(|id| path(id)).collect()],
        Runner::Go => each(&|package, names| {
            words(&["-run", &any_of(names, go_pattern, "|"), &path(if package.is_empty() { "./..." } else { package })])
        }),
        Runner::Jest => each(&|file, names| {
            let file = if names.iter().all(|name| name.starts_with(file)) { "" } else { file };
            let pattern = format!("^(?:{})$", any_of(names, escape, "|"));
            words(&["-t", &pattern, if file.is_empty() { "" } else { "--runTestsByPath" }, &path(file)])
        }),
        Runner::Playwright => each(&|file, names| {
            // It matches against the project, the file, the titles and the tags, with spaces between.
            let titles = any_of(names, |name| escape(&name.replace(" › ", " ")), "|");
            let file = if file.is_empty() { String::new() } else { format!("{} ", escape(file)) };
            words(&["--grep", &format!("/(?:^| ){file}(?:{titles})(?: @\\S+)*$/")])
        }),
        Runner::Nextest => vec![words(&["-E", &any_of(ids, nextest_filter, " | ")])],
        Runner::Maven => {
            // Surefire cannot pick one set of parameters.
            let method = |id: &str| id.split(['(', '[']).next().unwrap_or_default().replacen("::", "#", 1);
            let qualified =
                |id: &str| if id.contains(['.', ':', '#']) { method(id) } else { format!("*#{}", method(id)) };
            vec![vec![format!("-Dtest={}", any_of(ids, qualified, ","))]]
        }
    }
}

/// An id is a binary's, which is a package and perhaps a target, and then the test's path.
fn nextest_filter(id: &str) -> String {
    let exactly = |text: &str| {
        text.chars().flat_map(|c| "\\/),".contains(c).then_some('\\').into_iter().chain([c])).collect::<String>()
    };
    let Some((package, rest)) = id.split_once("::") else {
        return format!("test(/(^|::){}$/)", escape(id).replace('/', "\\/"));
    };
    let (package, in_library) = (exactly(package), format!("test(={})", exactly(rest)));
    match rest.split_once("::") {
        None => format!("(package(={package}) & kind(lib) & {in_library})"),
        Some((_, name)) => {
            format!("(package(={package}) & (kind(lib) & {in_library} | not kind(lib) & test(={})))", exactly(name))
        }
    }
}
