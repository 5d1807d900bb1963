//! The backlog as a listing, for the workbench and for documents alike.

mod outline;

pub use self::outline::{Heading, Kind, Outline};
use super::triage::Work;
use super::{Cell, Column, Fit, LazyListing, Listing, Row, Tone, outcomes, wording};
use crate::analysis::{Analysis, Detector, Finding};
use crate::app::Owners;
use crate::model::TestId;
use crate::model::text::{count, display_width};
use crate::pilot::Truth;
use crate::quarantine::Quarantine;

/// A document gives a problem this many rows of tests, so that one problem cannot crowd out the others.
pub const FEW_TESTS: usize = 4;
const LONGEST_STRIP: usize = 60;
const WIDEST_NAMES: usize = 100;
const WIDEST_STATE: usize = 11;
const WIDEST_OWNERS: usize = 18;
/// A narrower pane has a letter beside the verdict in place of the Label column.
const WIDTH_FOR_LABELS: usize = 130;
/// Only this many of a problem's tests are asked for their owners.
const TESTS_ASKED_FOR_OWNERS: usize = 100;

/// What the rows are made from.
#[derive(Clone, Copy)]
pub struct Backlog<'a> {
    pub analysis: &'a Analysis,
    pub owners: &'a Owners,
    pub work: Work<'a>,
    pub detector: Detector,
    /// Only a pane shows labels and quarantine marks.
    pub truth: Option<&'a Truth>,
    pub quarantine: Option<&'a Quarantine>,
    /// The width of the pane. A document has no limit.
    pub width: Option<usize>,
}

impl<'a> Backlog<'a> {
    pub fn new(analysis: &'a Analysis, owners: &'a Owners, work: Work<'a>, detector: Detector) -> Self {
        Self { analysis, owners, work, detector, truth: None, quarantine: None, width: None }
    }

    /// Lists the backlog for a document, where every problem is open, with at most `most_tests` rows under it.
    pub fn document(self, findings: &[&Finding], most_tests: usize) -> Listing {
        let mut outline = Outline::new(self.analysis, self.detector, findings.iter().map(|finding| finding.test));
        outline.open(most_tests, |_| true);
        self.listing(&outline).build()
    }

    pub fn listing(self, outline: &'a Outline) -> LazyListing<'a> {
        let row = move |position| outline.row(position).and_then(|(kind, tests)| self.row(kind, tests));
        LazyListing::new("Backlog", self.columns(), outline.row_count(), move |index| row(index).unwrap_or_default())
            .or("No test needs attention.")
    }

    fn columns(self) -> Vec<Column> {
        let only_if = |shown: bool, width| if shown { width } else { 0 };
        let has_labels = self.truth.is_some_and(|truth| truth.iter().len() > 0);
        let has_scores = !matches!(self.detector, Detector::Evidence | Detector::ShaHistory);
        let subject = if self.detector == Detector::Evidence { "Problem" } else { "Test" };
        vec![
            Column::new("Verdict", Fit::Left)
                .width("regression".len() + only_if(has_labels && self.is_narrow(), " f".len())),
            Column::new(subject, Fit::TestId).between(self.least_for_names(), WIDEST_NAMES),
            Column::new("Variant", Fit::Left).width(self.width_of_variants()).optional(6),
            Column::new("Score", Fit::Right).width(only_if(has_scores, "0.000".len())).optional(1),
            Column::new("Fails", Fit::Left).width("4.5% (4.0-5.1)".len()).optional(1),
            Column::new("Last runs", Fit::Right).between("Last runs".len(), LONGEST_STRIP).optional(3),
            Column::new("Cost/wk", Fit::Right).optional(2),
            Column::new("State", Fit::Left).width(if self.is_narrow() { "came back".len() } else { WIDEST_STATE }),
            Column::new("Label", Fit::Left)
                .width(only_if(has_labels && !self.is_narrow(), "not-flaky".len()))
                .optional(4),
            Column::new("Owner", Fit::Left).width(self.owners.widest().min(WIDEST_OWNERS)).optional(5),
        ]
    }

    /// Variants often differ only at their ends, so they are shown whole or not at all.
    fn width_of_variants(self) -> usize {
        let variants = &self.analysis.history.variants;
        let widest = variants.iter().map(|name| display_width(name)).fold("Variant".len(), usize::max);
        if variants.len() > 1 { widest } else { 0 }
    }

    fn is_narrow(self) -> bool {
        self.width.is_some_and(|width| width < WIDTH_FOR_LABELS)
    }

    fn least_for_names(self) -> usize {
        const NARROWEST: usize = 24;
        const WIDEST: usize = 42;
        const PERCENT_OF_PANE: usize = 30;
        self.width.map_or(usize::MAX, |width| (width * PERCENT_OF_PANE / 100).clamp(NARROWEST, WIDEST))
    }

    fn row(self, kind: &Kind, tests: &[TestId]) -> Option<Row> {
        if matches!(kind, Kind::Rest) {
            let rest = Cell::muted(format!("╰ and {}", count(tests.len(), "more test")));
            return Some(Row::new(None, [Cell::default(), rest]));
        }
        // The first test speaks for a problem, since its tests fail together.
        let finding = self.analysis.finding(*tests.first()?)?;
        let (verdict, cost) = match kind {
            Kind::Problem(heading) => (Cell::Verdict(heading.verdict), heading.cost),
            Kind::Member { .. } => (Cell::muted(finding.verdict.word()), finding.cost),
            _ => (Cell::Verdict(finding.verdict_by(self.detector)), finding.cost),
        };
        let label = self.shared(tests, |test| Some(wording::label(self.truth?.opinions(test))));
        let judgement = self.shared(tests, |test| self.truth?.of(test)).filter(|_| self.is_narrow());
        let letter = judgement.map_or("", wording::label_mark);
        let cells = [
            if letter.is_empty() { verdict } else { Cell::joined([verdict, Cell::toned(letter, Tone::Accent)]) },
            self.name(kind, tests),
            Cell::plain(wording::deciding_variant(self.analysis, finding)),
            Cell::plain(finding.score_by(self.detector).map(|score| format!("{score:.3}")).unwrap_or_default()),
            Cell::plain(wording::fails(finding)),
            Cell::Strip(outcomes::strip(self.analysis, finding, LONGEST_STRIP)),
            Cell::plain(wording::hours_lost(cost)),
            self.work.state(tests),
            Cell::plain(label.unwrap_or_default()),
            Cell::muted(self.owners_of(tests)),
        ];
        Some(Row::new(Some(finding.test), cells))
    }

    fn name(self, kind: &Kind, tests: &[TestId]) -> Cell {
        let is_sound = self.shared(tests, |test| Some(self.quarantine?.listing(test)?.defect.is_none()));
        let mark = is_sound.map(|is_sound| Cell::toned("Q", if is_sound { Tone::Accent } else { Tone::Alarm }));
        let id = || Cell::TestId(self.analysis.history[tests[0]].id.clone());
        let (lead, name) = match kind {
            Kind::Problem(heading) => {
                let sign = if heading.is_open && self.width.is_some() { "-" } else { "+" };
                let room = self.least_for_names() - if mark.is_some() { "+ Q ".len() } else { "+ ".len() };
                (sign, Cell::toned(heading.title.within(room), Tone::Strong))
            }
            Kind::Member { is_last: true } => ("╰", id()),
            Kind::Member { is_last: false } => ("│", id()),
            Kind::Test | Kind::Rest => ("", id()),
        };
        Cell::joined([Cell::muted(lead), mark.unwrap_or_default(), name])
    }

    /// Returns the value that `of` gives for every one of the tests, if they all agree.
    fn shared<T: PartialEq>(self, tests: &[TestId], of: impl Fn(TestId) -> Option<T>) -> Option<T> {
        let (&first, others) = tests.split_first()?;
        of(first).filter(|value| others.iter().all(|&test| of(test).as_ref() == Some(value)))
    }

    fn owners_of(self, tests: &[TestId]) -> String {
        let owners = tests.iter().take(TESTS_ASKED_FOR_OWNERS).flat_map(|&test| self.owners.of(test));
        let distinct: indexmap::IndexSet<&str> = owners.map(String::as_str).collect();
        Vec::from_iter(distinct).join(" ")
    }
}
