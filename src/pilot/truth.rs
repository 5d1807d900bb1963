//! From everyone's labels to one ground truth.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::model::{Judgement, Label, TestId};

/// The labels of one test, in the order in which they were stored.
#[derive(Clone, Debug, Default)]
pub struct Opinions(pub Vec<Label>);

impl Opinions {
    pub fn by(&self, author: &str) -> Option<&Label> {
        self.0.iter().rfind(|label| label.author == author)
    }

    /// Each author's newest label.
    pub fn current(&self) -> impl Iterator<Item = &Label> {
        self.0.iter().filter(|&label| self.by(&label.author).is_some_and(|newest| std::ptr::eq(newest, label)))
    }

    /// The labels that still have a say: one given here, in view of the others, overrules those before it.
    fn standing(&self) -> impl Iterator<Item = &Label> {
        let overruled = &self.0[..self.0.iter().rposition(|label| !label.imported && !label.blind).unwrap_or(0)];
        self.current().filter(move |&label| !overruled.as_ptr_range().contains(&std::ptr::from_ref(label)))
    }

    fn stands(&self, judgement: Judgement) -> bool {
        self.standing().any(|label| label.judgement == judgement)
    }

    pub fn is_disputed(&self) -> bool {
        self.stands(Judgement::Flaky) && self.stands(Judgement::NotFlaky)
    }

    /// A dispute counts for as little as `unsure`.
    pub fn judgement(&self) -> Judgement {
        match (self.stands(Judgement::Flaky), self.stands(Judgement::NotFlaky)) {
            (true, false) => Judgement::Flaky,
            (false, true) => Judgement::NotFlaky,
            _ => Judgement::Unsure,
        }
    }
}

#[derive(Default)]
pub struct Truth(BTreeMap<TestId, Opinions>);

impl Truth {
    pub fn new(labels: Vec<Label>, tests: &HashMap<&str, TestId>) -> Self {
        let mut truth = Self::default();
        for label in labels {
            if let Some(&test) = tests.get(label.test_id.as_str()) {
                truth.0.entry(test).or_default().0.push(label);
            }
        }
        truth
    }

    pub fn opinions(&self, test: TestId) -> Option<&Opinions> {
        self.0.get(&test)
    }

    /// `None` for an unlabelled test, which is unknown and not a negative.
    pub fn of(&self, test: TestId) -> Option<Judgement> {
        self.opinions(test).map(Opinions::judgement)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (TestId, &Opinions)> {
        self.0.iter().map(|(test, opinions)| (*test, opinions))
    }
}
