//! Finds the tests that another tool means by a name, a class and a file.

use foldhash::HashMap;

use super::spellings::names;
use super::text::{is_source_file, split_parameters};
use super::{Spellings, Test, TestId, Unmatched};

/// How a tool names a test. Any part but the name may be empty.
#[derive(Clone, Copy, Default)]
pub struct Mention<'a> {
    pub name: &'a str,
    /// The test's class, suite or group. Some tools give its file here.
    pub class: &'a str,
    pub file: &'a str,
    /// The test's package. It stands in for the file where ids name none, as in Go.
    pub module: &'a str,
}

/// What a mention stands for in the history.
#[derive(Debug, PartialEq)]
pub enum Meaning {
    Test(TestId),
    /// The mention is a method, and the history knows only its class.
    PartOf(TestId),
    /// The mention is a class, or a function whose tests have parameters.
    Group(Vec<TestId>),
}

/// What a mention may name: one test, a function with all of its parameters, or a class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    Test,
    Function,
    Class,
}

/// A test, with the names that lead to it, to its function or to its class.
struct NamePath<'a> {
    test: TestId,
    names: Vec<&'a str>,
}

pub struct Mentions<'a> {
    tests: &'a [Test],
    spellings: Spellings<'a>,
    by_last_word: HashMap<(Level, &'a str), Vec<NamePath<'a>>>,
}

impl<'a> Mentions<'a> {
    pub fn new(tests: &'a [Test]) -> Self {
        let mut by_last_word: HashMap<_, Vec<_>> = HashMap::default();
        for (position, test) in tests.iter().enumerate() {
            let mut add = |level, names: Vec<&'a str>| {
                let path = NamePath { test: TestId::new(position), names };
                by_last_word.entry((level, last_word(&path.names))).or_default().push(path);
            };
            for id in test.ids() {
                let id_names = names(id);
                let (function, parameters) = split_parameters(id);
                // After a space, brackets are part of a title.
                if !parameters.is_empty() && !function.ends_with(' ') {
                    add(Level::Function, names(function));
                }
                add(Level::Class, without_last(&id_names).to_vec());
                add(Level::Test, id_names);
            }
        }
        Self { tests, spellings: Spellings::new(tests), by_last_word }
    }

    /// Finds what the mention on this line of a file stands for. A test is tried first, then a group of tests, and last
    /// a class that the history knows as one test.
    pub fn find(&self, mention: Mention, line: u64) -> Result<Meaning, Unmatched> {
        let tidy = mention.tidied();
        let unmatched = |tests: Vec<TestId>| Unmatched {
            line,
            id: mention.written(),
            candidates: tests.iter().map(|test| self.tests[test.index()].id.clone()).collect(),
        };
        let tests = self.tests_meant(tidy);
        match tests[..] {
            [] => {}
            [only] => return Ok(Meaning::Test(only)),
            _ => return Err(unmatched(tests)),
        }
        for level in [Level::Function, Level::Class] {
            let paths = self.paths(level, tidy);
            let Some(first) = paths.first() else { continue };
            let is_one_group = paths.iter().all(|path| path.names == first.names);
            let tests = tests_of(&paths);
            return if is_one_group { Ok(Meaning::Group(tests)) } else { Err(unmatched(tests)) };
        }
        let classes = self.classes_known_whole(tidy);
        match classes[..] {
            [only] => Ok(Meaning::PartOf(only)),
            _ => Err(unmatched(classes)),
        }
    }

    fn tests_meant(&self, mention: Mention) -> Vec<TestId> {
        let fitting = || self.spellings.fitting(mention.name);
        if mention.class.is_empty() && mention.file.is_empty() {
            return fitting();
        }
        let placed = tests_of(&self.paths(Level::Test, mention));
        if !placed.is_empty() {
            return placed;
        }
        // A name that is a whole id needs no class to place it.
        let wanted = names(mention.name);
        fitting().into_iter().filter(|test| self.tests[test.index()].ids().any(|id| names(id) == wanted)).collect()
    }

    /// The paths that end in the name, and lie in the class and file.
    fn paths<'b>(&'b self, level: Level, mention: Mention<'b>) -> Vec<&'b NamePath<'b>> {
        let wanted = names(mention.name);
        let class = class_names(&names(mention.class));
        let title = wanted.join(" ");
        // RSpec and Jest run a group's title and the test's together.
        let full_title = format!("{} {title}", names(mention.class).join(" "));
        let is_in_class = |path: &NamePath| match before_title(&path.names, &title) {
            Some(before) if class.is_empty() || agree(&class_names(before), &class) => true,
            _ => !class.is_empty() && before_title(&path.names, &full_title).is_some(),
        };
        let namesakes = self.by_last_word.get(&(level, last_word(&wanted))).into_iter().flatten();
        let mut paths: Vec<&NamePath> = namesakes.filter(|path| is_in_class(path)).collect();
        if !mention.file.is_empty() {
            let in_file: Vec<&NamePath> = paths.iter().copied().filter(|path| self.is_in_file(path, mention)).collect();
            if !in_file.is_empty() {
                return in_file;
            }
            // The class is enough only for a test whose file we do not know.
            paths.retain(|path| !class.is_empty() && self.file_of(path.test).is_none());
        }
        paths
    }

    fn file_of(&self, test: TestId) -> Option<&str> {
        let test = &self.tests[test.index()];
        let in_id = test.id.split_once("::").map(|(scope, _)| scope).filter(|scope| is_test_file(scope));
        in_id.or(test.file.as_deref())
    }

    fn is_in_file(&self, path: &NamePath, mention: Mention) -> bool {
        let file = folders(mention.file);
        if let Some(known) = self.file_of(path.test) {
            return agree(&folders(known), &file);
        }
        // A class is named after its file, as `com.shop.CartTest` is.
        let path_names = class_names(&path.names);
        let is_named_after = (1..=path_names.len()).any(|length| agree(&path_names[..length], &file));
        let package = self.tests[path.test.index()].id.split_once("::").map_or("", |(package, _)| package);
        is_named_after || agree(&folders(package), &folders(mention.module))
    }

    /// The tests that stand for the whole of the mention's class, in a history that holds none of its methods.
    fn classes_known_whole(&self, mention: Mention) -> Vec<TestId> {
        let in_name = without_last(&names(mention.name)).join(".");
        let class = [mention.class, &in_name, mention.file].into_iter().find(|class| !class.is_empty());
        let class = Mention { name: class.unwrap_or_default(), ..Mention::default() };
        if class.name.is_empty() || !self.paths(Level::Class, class).is_empty() {
            return Vec::new();
        }
        // A method that happens to be called like the class is not that class.
        let is_class = |id: &str| !id.contains("::") || names(id) == names(class.name);
        let fitting = self.spellings.fitting(class.name).into_iter();
        fitting.filter(|test| self.tests[test.index()].ids().any(is_class)).collect()
    }
}

impl Mention<'_> {
    /// Tidies the mention. A file that was given as the class becomes the file, and a class that only repeats the start
    /// of the name is dropped.
    fn tidied(self) -> Self {
        let rest = self.name.strip_prefix(self.class);
        if self.name.is_empty() {
            Self { name: self.class, class: "", ..self }
        } else if is_test_file(self.class) {
            Self { class: "", file: if self.file.is_empty() { self.class } else { self.file }, ..self }
        } else if rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_')) {
            Self { class: "", ..self }
        } else {
            self
        }
    }

    /// The mention as one id, for a message.
    fn written(self) -> String {
        let scope = if self.class.is_empty() { self.file } else { self.class };
        Vec::from_iter([scope, self.name].into_iter().filter(|part| !part.is_empty())).join("::")
    }
}

fn tests_of(paths: &[&NamePath]) -> Vec<TestId> {
    let mut tests: Vec<TestId> = paths.iter().map(|path| path.test).collect();
    // A renamed test has a path for each of its ids.
    tests.dedup();
    tests
}

fn last_word<'a>(names: &[&'a str]) -> &'a str {
    names.last().and_then(|name| name.rsplit(' ').next()).unwrap_or_default()
}

fn without_last<'a, 'b>(names: &'a [&'b str]) -> &'a [&'b str] {
    names.split_last().map_or(&[], |(_, before)| before)
}

/// The names before those that spell the title, if the last ones do.
fn before_title<'a, 'b>(names: &'a [&'b str], title: &str) -> Option<&'a [&'b str]> {
    let mut rest = title;
    for (position, name) in names.iter().enumerate().rev() {
        rest = rest.strip_suffix(*name)?;
        if rest.is_empty() {
            return Some(&names[..position]);
        }
        rest = rest.strip_suffix(' ')?;
    }
    None
}

/// Cucumber's tests are in files that hold no source code.
fn is_test_file(name: &str) -> bool {
    is_source_file(name) || name.ends_with(".feature")
}

/// The names of a class, however a nested one is marked.
fn class_names<'a>(names: &[&'a str]) -> Vec<&'a str> {
    names.iter().flat_map(|name| name.split(['$', '+'])).collect()
}

/// The names in a file's path, without its extension.
fn folders(file: &str) -> Vec<&str> {
    let stem = file.rsplit_once('.').filter(|_| is_test_file(file)).map_or(file, |(stem, _)| stem);
    stem.split(['/', '\\', '.']).filter(|name| !name.is_empty()).collect()
}

/// Whether two places are one, where either may leave out the outer folders or packages.
fn agree(a: &[&str], b: &[&str]) -> bool {
    !a.is_empty() && !b.is_empty() && (a.ends_with(b) || b.ends_with(a))
}
