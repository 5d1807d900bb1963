//! The tests that ran before one whenever it failed. A polluter that is only moved, renamed or skipped is not fixed.

use foldhash::HashSet;
use indexmap::IndexSet;

use crate::model::text::shell_words;

#[derive(Default)]
pub(super) struct Predecessors {
    /// The tests that ran before it in every failure of the unfixed code. This is `None` until the first failure.
    in_every_failure: Option<IndexSet<String>>,
    /// The tests that ran before it in some run of the present code.
    in_present_code: HashSet<String>,
}

impl Predecessors {
    pub fn failed_after(&mut self, tests: Vec<String>) {
        let mut tests = IndexSet::from_iter(tests);
        if let Some(earlier) = &self.in_every_failure {
            tests.retain(|test| earlier.contains(test));
        }
        self.in_every_failure = Some(tests);
    }

    pub fn passed_after(&mut self, tests: Vec<String>) {
        self.in_present_code.extend(tests);
    }

    /// Says why the clean runs prove nothing, if a possible polluter no longer comes first. `is_waived` tells the tests
    /// that the user has vouched for.
    pub fn doubt(&self, is_waived: impl Fn(&str) -> bool) -> Option<String> {
        let mut suspects = self.in_every_failure.iter().flatten();
        let absent = suspects.find(|suspect| !self.in_present_code.contains(*suspect) && !is_waived(suspect))?;
        Some(format!(
            "{absent} ran before it whenever it failed, and no longer does. \
             If that is the fix, or has nothing to do with it, pass --without {}.",
            shell_words(&[absent])
        ))
    }
}
