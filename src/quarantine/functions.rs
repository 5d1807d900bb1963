//! Test functions: the tests that differ only in their parameters.

use indexmap::IndexMap;

use super::fitting;
use crate::model::text::{split_ordinal, split_parameters};
use crate::model::{Spellings, Test, TestId};

/// A test's id without its parameters. In Go, the subtests count as parameters.
pub fn function_of(test: &Test) -> &str {
    if let Some(top) = test.go_parents().last() {
        return top;
    }
    let (id, _) = split_ordinal(&test.id);
    let (stem, _) = split_parameters(id);
    // Only the brackets at the end are parameters: JUnit has two, as in `adds(int)[1]`. Those inside a title, as in
    // `total() rounds cents`, are part of the name.
    let mut function = id;
    while let Some(shorter) = before_last_brackets(function).filter(|shorter| shorter.len() >= stem.len()) {
        function = shorter;
    }
    let follows_a_name = function.ends_with(|c: char| c.is_alphanumeric() || c == '_');
    if follows_a_name && function != id { function } else { &test.id }
}

/// What comes before the pair of brackets with which `id` ends.
fn before_last_brackets(id: &str) -> Option<&str> {
    let (open, close) = [('[', ']'), ('(', ')')].into_iter().find(|&(_, close)| id.ends_with(close))?;
    let mut depth = 0;
    for (offset, character) in id.char_indices().rev() {
        depth += i32::from(character == close) - i32::from(character == open);
        if depth == 0 {
            return Some(&id[..offset]);
        }
    }
    None
}

/// A suite's tests, grouped by function.
pub struct Functions {
    /// Each function, as a test with that id.
    pub named: Vec<Test>,
    /// The tests of each function, in the order of `named`.
    tests: Vec<Vec<TestId>>,
}

impl Functions {
    pub fn new(tests: &[Test]) -> Self {
        let mut by_function: IndexMap<&str, Vec<TestId>> = IndexMap::new();
        for (index, test) in tests.iter().enumerate() {
            by_function.entry(function_of(test)).or_default().push(TestId::new(index));
        }
        Self {
            named: by_function.keys().map(|id| Test::named(id)).collect(),
            tests: by_function.into_values().collect(),
        }
    }

    /// The id and the tests of each function that `id` names in full. `spellings` are those of [`Self::named`].
    pub(super) fn fitting(&self, id: &str, spellings: &Spellings) -> Vec<(&str, Vec<TestId>)> {
        let found = fitting(id, &self.named, spellings).into_iter().map(TestId::index);
        found.map(|index| (self.named[index].id.as_str(), self.tests[index].clone())).collect()
    }
}
