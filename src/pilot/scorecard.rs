//! One detector's confusion matrix.

use foldhash::HashSet;

use super::Truth;
use crate::analysis::Analysis;
use crate::model::{Judgement, Rate, TestId, words};

words! {
    pub enum Cell {
        TruePositive = "flagged and flaky",
        FalsePositive = "flagged, but not flaky",
        FalseNegative = "flaky, but missed",
        TrueNegative = "not flagged and not flaky",
        Unlabelled = "flagged, with no label yet",
    }
}

pub struct Scorecard {
    pub name: String,
    /// Each in the backlog's order.
    cells: [Vec<TestId>; Cell::ALL.len()],
}

impl Scorecard {
    pub fn new(name: &str, flagged: &[TestId], truth: &Truth, analysis: &Analysis) -> Self {
        let flagged: HashSet<TestId> = flagged.iter().copied().collect();
        let mut card = Self { name: name.to_owned(), cells: Default::default() };
        card.cells[Cell::Unlabelled as usize].extend(flagged.iter().filter(|&&test| truth.of(test).is_none()));
        for (test, opinions) in truth.iter() {
            let cell = match (flagged.contains(&test), opinions.judgement()) {
                (_, Judgement::Unsure) => continue,
                (true, Judgement::Flaky) => Cell::TruePositive,
                (true, Judgement::NotFlaky) => Cell::FalsePositive,
                (false, Judgement::Flaky) => Cell::FalseNegative,
                (false, Judgement::NotFlaky) => Cell::TrueNegative,
            };
            card.cells[cell as usize].push(test);
        }
        card.cells
            .iter_mut()
            .for_each(|tests| tests.sort_by_key(|&test| (analysis.rank_of(test).unwrap_or(usize::MAX), test)));
        card
    }

    pub fn tests(&self, cell: Cell) -> &[TestId] {
        &self.cells[cell as usize]
    }

    pub fn count(&self, cell: Cell) -> usize {
        self.tests(cell).len()
    }

    fn share(&self, part: Cell, rest: Cell) -> Rate {
        Rate::new(self.count(part), self.count(part) + self.count(rest))
    }

    pub fn precision(&self) -> Rate {
        self.share(Cell::TruePositive, Cell::FalsePositive)
    }

    pub fn recall(&self) -> Rate {
        self.share(Cell::TruePositive, Cell::FalseNegative)
    }

    pub fn false_positive_rate(&self) -> Rate {
        self.share(Cell::FalsePositive, Cell::TrueNegative)
    }
}
