//! A report's own counts, which may tell of faults that none of its cases shows.

use std::collections::BTreeSet;

use super::producer::Quirk;
use crate::ingest::fault::Problem;
use crate::ingest::formats::xml::Xml;

/// What a suite's attributes say.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    tests: u32,
    failures: u32,
    errors: u32,
    /// How many tests were skipped, disabled or ignored. Some producers write no case for these.
    left_out: u32,
}

/// What the elements of a document have shown so far.
#[derive(Clone, Copy, Default)]
pub struct Shown {
    /// Cases, and the further tries in them.
    pub tries: usize,
    /// Failures and errors of any kind, even those that were allowed or retried.
    pub faults: usize,
    pub errors: usize,
    pub suites: usize,
    pub suites_with_faults: usize,
}

impl Shown {
    pub fn since(self, before: Self) -> Self {
        Self {
            tries: self.tries - before.tries,
            faults: self.faults - before.faults,
            errors: self.errors - before.errors,
            suites: self.suites - before.suites,
            suites_with_faults: self.suites_with_faults - before.suites_with_faults,
        }
    }
}

impl Totals {
    pub fn read(xml: &Xml) -> Result<Self, Problem> {
        let counts = xml.attributes(["tests", "failures", "errors", "skipped", "skips", "disabled", "ignored"])?;
        let [tests, failures, errors, left_out @ ..] = counts.map(|count| count.trim().parse().unwrap_or(0));
        Ok(Self { tests, failures, errors, left_out: left_out.into_iter().fold(0, u32::saturating_add) })
    }

    pub fn tests(self) -> usize {
        self.tests as usize
    }

    pub fn has_faults(self) -> bool {
        self.failures > 0 || self.errors > 0
    }

    /// Says in what way the totals count more than the suite holds, if they do.
    pub fn excess(self, shown: Shown, quirks: &BTreeSet<Quirk>) -> Option<String> {
        let Self { tests, failures, errors, left_out } = self;
        let faults = if quirks.contains(&Quirk::CountsFailuresTwice) {
            failures.max(errors)
        } else {
            failures.saturating_add(errors)
        };
        if quirks.contains(&Quirk::CountsRunErrors) && errors as usize > shown.errors {
            Some("counts errors outside its tests, such as a failed build".to_owned())
        } else if faults as usize > shown.faults {
            Some(format!("counts more failures and errors ({faults}) than its cases show ({})", shown.faults))
        } else if !quirks.contains(&Quirk::LooseTotal) && tests.saturating_sub(left_out) as usize > shown.tries {
            Some(format!("counts more tests ({tests}) than it has cases ({})", shown.tries))
        } else {
            None
        }
    }
}

/// node:test writes a test with subtests as a suite, so that test's own failure shows only in the closing comments.
pub fn trailer_excess<'a>(comments: impl Iterator<Item = &'a str> + Clone, shown: Shown) -> Option<String> {
    let count = |word: &str| {
        let counts = comments.clone().filter_map(|comment| comment.trim().strip_prefix(word)?.trim().parse().ok());
        counts.last().unwrap_or(0_usize)
    };
    let failed = count("fail").saturating_add(count("cancelled"));
    // A test fails with its subtests, and is counted too. A `describe` is not.
    let parents = shown.suites.saturating_sub(count("suites"));
    let explained = shown.faults + parents.min(shown.suites_with_faults);
    (failed > explained).then(|| format!("counts more failed tests ({failed}) than its cases explain ({explained})"))
}
