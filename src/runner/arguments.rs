//! Tells a runner's options from its paths, so that some can be replaced and the rest kept as they were typed.

use std::path::Path;

use super::Plan;
use super::names::is_source_file;

/// A runner's options. Each field is a list of names without their dashes, with spaces between.
pub struct Grammar {
    /// The options that take no value.
    pub switches: &'static str,
    /// The options that take one value. An option that is in neither list takes the next word, unless that names tests.
    pub valued: &'static str,
    /// The options that take every word up to the next option.
    pub lists: &'static str,
    /// The options that are always left out: fail-fast, result caches and watching.
    pub unwanted: &'static str,
    /// The options that are left out of a selection: filters, and outputs that a rerun must not overwrite.
    pub whole_run: &'static str,
    /// The options that are left out when tests are to run one at a time.
    pub parallel: &'static str,
    /// The options that are left out when the plan decides the order.
    pub shuffling: &'static str,
    /// Whether `-n4` is `-n 4`.
    pub joins_values: bool,
}

/// Whether a name is in a list that has spaces between its names.
pub fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

#[derive(Clone, Debug)]
pub struct Argument {
    /// The option's name without its dashes. This is `None` for a path, a package or a goal.
    pub name: Option<String>,
    pub value: Option<String>,
    /// The words as they were typed.
    pub words: Vec<String>,
}

impl Argument {
    pub fn is(&self, names: &str) -> bool {
        self.name.as_deref().is_some_and(|name| is_among(names, name))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub list: Vec<Argument>,
    /// The words from `--` or Go's `-args` on, which are not the runner's to read.
    pub rest: Vec<String>,
}

impl Arguments {
    pub fn parse(words: &[String], grammar: &Grammar) -> Self {
        let end = words.iter().position(|word| ["--", "-args", "--args"].contains(&word.as_str()));
        let (before_rest, rest) = words.split_at(end.unwrap_or(words.len()));
        let mut words = before_rest.iter().peekable();
        let mut list = Vec::new();
        while let Some(word) = words.next() {
            let mut argument = grammar.read(word);
            while let Some(next) = words.next_if(|next| grammar.takes(&argument, next)) {
                argument.value = Some(next.clone());
                argument.words.push(next.clone());
            }
            list.push(argument);
        }
        Self { list, rest: rest.to_vec() }
    }

    pub fn has(&self, names: &str) -> bool {
        self.list.iter().any(|argument| argument.is(names))
    }

    pub fn values(&self, names: &str) -> Vec<&str> {
        self.list
            .iter()
            .filter(|argument| argument.is(names))
            .filter_map(|argument| argument.value.as_deref())
            .collect()
    }

    pub fn value(&self, names: &str) -> Option<&str> {
        self.values(names).pop()
    }

    pub fn positionals(&self) -> impl Iterator<Item = &String> {
        self.list.iter().filter(|argument| argument.name.is_none()).flat_map(|argument| &argument.words)
    }

    pub fn remove(&mut self, names: &str) {
        self.list.retain(|argument| !argument.is(names));
    }

    /// Returns the arguments without those that the plan replaces.
    pub fn kept_for(&self, plan: &Plan, grammar: &Grammar) -> Self {
        let mut kept = self.clone();
        kept.remove(grammar.unwanted);
        if plan.selects() {
            kept.remove(grammar.whole_run);
            kept.list.retain(|argument| argument.name.is_some());
        }
        if plan.runs_one_at_a_time() {
            kept.remove(grammar.parallel);
        }
        if plan.shuffle.is_some() || plan.is_ordered() {
            kept.remove(grammar.shuffling);
        }
        kept
    }

    /// The words of all arguments, without those in `rest`.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.list.iter().flat_map(|argument| &argument.words)
    }
}

fn names_tests(word: &str) -> bool {
    let is_source = is_source_file(word) || word.ends_with(".go");
    word.contains("::") || word.ends_with("...") || is_source && Path::new(word).is_file() || Path::new(word).is_dir()
}

impl Grammar {
    fn read(&self, word: &str) -> Argument {
        let words = vec![word.to_owned()];
        if !word.starts_with('-') {
            return Argument { name: None, value: None, words };
        }
        let option = word.trim_start_matches('-');
        let is_known = [self.switches, self.valued].iter().any(|names| is_among(names, option));
        let is_short = self.joins_values && !word.starts_with("--") && !is_known;
        let joined = option.split_at_checked(1).filter(|(letter, value)| {
            is_short && is_among(self.valued, letter) && !value.is_empty() && !value.starts_with('=')
        });
        match joined.or(option.split_once('=')) {
            Some((name, value)) => Argument { name: Some(name.to_owned()), value: Some(value.to_owned()), words },
            None => Argument { name: Some(option.to_owned()), value: None, words },
        }
    }

    /// Whether the next word belongs to this argument.
    fn takes(&self, argument: &Argument, next: &str) -> bool {
        let Some(name) = &argument.name else { return false };
        if argument.value.is_none() && argument.is(self.valued) {
            return true;
        }
        if next.starts_with('-') {
            return false;
        }
        let was_joined = argument.words.len() == 1 && argument.value.is_some();
        if argument.is(self.lists) {
            return !was_joined;
        }
        if argument.value.is_some() || name.starts_with("no-") {
            return false;
        }
        ["true", "false"].contains(&next) || !argument.is(self.switches) && !names_tests(next)
    }
}
