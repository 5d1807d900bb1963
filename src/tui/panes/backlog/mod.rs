//! The Backlog: what to fix first, and why.

mod detail;

use foldhash::HashSet;
use indexmap::IndexSet;
use ratatui::Frame;
use ratatui::layout::Rect;

use self::detail::Detail;
use super::{Answer, Focus, Handled, Pane};
use crate::analysis::{Detector, ProblemKey};
use crate::model::TestId;
use crate::model::text::count;
use crate::report::backlog::{self, Kind, Outline};
use crate::report::triage::Work;
use crate::report::wording;
use crate::tui::context::Context;
use crate::tui::fetch::Fetch;
use crate::tui::keys::{self, Action};
use crate::tui::menu::Topic;
use crate::tui::query::{Query, Sort, VerdictFilter, Words};
use crate::tui::succession::Succession;
use crate::tui::widgets::{self, Cursor, ListingTable};
use crate::tui::worker::Snapshot;

const SHORTEST_LIST: u16 = 6;
/// From this height on, the detail gets two fifths of the pane. Below it, it gets a third, within the two bounds.
const TALL: u16 = 40;
const SHORTEST_DETAIL: u16 = 7;
const TALLEST_DETAIL: u16 = 12;

#[derive(Default)]
pub struct Backlog {
    query: Query,
    outline: Outline,
    cursor: Cursor,
    search: Fetch<Outline>,
    /// The rows, or the search that is under way, belong to the current query and snapshot.
    is_current: bool,
    /// A new search text starts at its best match; anything else keeps the selection.
    restarts: bool,
    /// The test to select when the next rows arrive.
    sought: Option<TestId>,
    /// The selected problem is about to sink. The cursor stays behind, on the next one to deal with.
    is_sinking: bool,
    /// The problems that the user has opened. In a search all are open at first, and these are the closed ones.
    toggled: HashSet<ProblemKey>,
    /// The queries that the open menu leads to.
    offered: Vec<Query>,
    detail: Detail,
    /// The rows whose tests have been noted as seen. A problem may have too many to note for each frame.
    noted: HashSet<usize>,
}

/// A row, in a form that outlasts the outline.
#[derive(Clone, Copy)]
struct Selection {
    test: TestId,
    /// The selected row is that of the test's whole problem, and not the test's own.
    is_problem: bool,
}

impl Pane for Backlog {
    fn act(&mut self, action: Action, context: &mut Context) -> Handled {
        let unfiltered = Query { sort: self.query.sort, ..Query::default() };
        match action {
            Action::Move(step) => self.cursor.step(step, self.outline.row_count()),
            Action::Open if self.selection().is_some_and(|selection| selection.is_problem) => self.toggle(),
            Action::Search => context.search(&self.query.text),
            Action::Back if !self.query.text.is_empty() => {
                self.set_query(Query { text: String::new(), ..self.query.clone() })
            }
            Action::Back
                if self.outline.heading_above(self.cursor.index).is_some_and(|(_, heading)| heading.is_open) =>
            {
                self.toggle()
            }
            Action::Back if self.query != unfiltered => self.set_query(unfiltered),
            Action::Choose(topic) => {
                let Some((title, items)) = self.query.alternatives(topic, context.snapshot) else { return Handled::No };
                let (names, queries): (Vec<String>, Vec<Query>) = items.into_iter().unzip();
                context.offer(title, names, queries.iter().position(|query| *query == self.query).unwrap_or(0));
                self.offered = queries;
            }
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn answer(&mut self, answer: Answer, _: &mut Context) {
        match answer {
            Answer::Chosen(position) => self.set_query(self.offered[position].clone()),
            Answer::Typed(text) if text != self.query.text => {
                self.restarts = !text.is_empty();
                self.set_query(Query { text, ..self.query.clone() });
            }
            Answer::Typed(_) => {}
        }
    }

    fn focus(&self, _: &Snapshot) -> Focus {
        let tests = self.outline.row(self.cursor.index).map_or(&[][..], |(_, tests)| tests);
        let group = if tests.len() > 1 { tests.to_vec() } else { Vec::new() };
        Focus { test: tests.first().copied(), group, ..Focus::default() }
    }

    fn update(&mut self, context: &mut Context) {
        if !std::mem::replace(&mut self.is_current, true) {
            let query = self.query.clone();
            let snapshot = context.snapshot.clone();
            self.search
                .compute(context, move || Outline::new(&snapshot.analysis, query.detector, query.run(&snapshot)));
        }
        if let Some(outline) = self.search.take(context) {
            let kept = self.selection();
            // After an undo, a problem's row stays selected if it was.
            let sought = self
                .sought
                .take()
                .map(|test| Selection { test, is_problem: kept.is_some_and(|selection| selection.is_problem) });
            self.outline = outline;
            let is_sinking = std::mem::take(&mut self.is_sinking);
            self.arrange(sought.or(kept.filter(|_| !is_sinking)));
            if std::mem::take(&mut self.restarts) {
                self.cursor.keep(Some(0), self.outline.row_count());
            }
        }
        if let Some(selection) = self.selection() {
            self.detail.update(context, selection.test);
        }
    }

    fn is_loading(&self) -> bool {
        self.search.is_pending()
    }

    fn follow(&mut self, succession: &Succession) {
        if let Some(Selection { test, .. }) = self.selection().filter(|_| !succession.is_reload()) {
            let tests = succession.new.analysis.tests_of_problem(test);
            self.is_sinking |= succession.new.triage.depth(&tests) > succession.old.triage.depth(&tests);
        }
        if succession.is_reload() {
            let selection =
                self.selection().and_then(|kept| Some(Selection { test: succession.test(kept.test)?, ..kept }));
            let tests = self.outline.tests().iter().filter_map(|&test| succession.test(test));
            self.outline = Outline::new(&succession.new.analysis, self.query.detector, tests);
            self.arrange(selection);
        }
        self.sought = self.sought.and_then(|test| succession.test(test));
        self.is_current = false;
    }

    fn return_to(&mut self, test: TestId, _: &Snapshot) {
        self.sought = Some(test);
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, context: &mut Context) {
        let snapshot = context.snapshot;
        let analysis = &*snapshot.analysis;
        let finding = self.selection().and_then(|selection| analysis.finding(selection.test));
        let detail_height = if finding.is_some() { self.detail_height(area.height) } else { 0 };
        let [list, detail] = widgets::split_bottom(area, detail_height, SHORTEST_LIST);
        let title = self.title(snapshot, list.width.saturating_sub(widgets::PANEL_COLUMNS).into());
        let inner = widgets::panel(frame, list, &title, true);
        if self.outline.row_count() > 0 {
            self.draw_rows(frame, inner, snapshot, context.marks);
            let unnoted = self.cursor.drawn().filter(|&position| self.noted.insert(position));
            let rows = unnoted.filter_map(|position| self.outline.row(position));
            snapshot.seen.add(&analysis.history, rows.flat_map(|(_, tests)| tests).copied());
        } else if !self.is_loading() {
            widgets::advise(frame, inner, &self.advice(snapshot));
        }
        if let Some(finding) = finding {
            let tests = self.outline.row(self.cursor.index).map_or(&[][..], |(_, tests)| tests);
            self.detail.draw(frame, detail, snapshot, finding, tests);
        }
    }
}

impl Backlog {
    fn selection(&self) -> Option<Selection> {
        let (kind, tests) = self.outline.row(self.cursor.index)?;
        Some(Selection { test: *tests.first()?, is_problem: matches!(kind, Kind::Problem(_)) })
    }

    /// Opens or closes the problem that the cursor is in, and selects it.
    fn toggle(&mut self) {
        let Some((_, heading)) = self.outline.heading_above(self.cursor.index) else { return };
        if !self.toggled.remove(&heading.key) {
            self.toggled.insert(heading.key);
        }
        self.arrange(self.selection().map(|selection| Selection { is_problem: true, ..selection }));
    }

    /// Opens the problems that are to be open, and finds the selection among the rows.
    fn arrange(&mut self, selection: Option<Selection>) {
        self.noted.clear();
        let is_searching = !self.query.text.is_empty();
        self.outline.open(usize::MAX, |key| self.toggled.contains(&key) != is_searching);
        let position = selection.and_then(|selection| {
            let row = self.outline.position_of(selection.test)?;
            let heading = self.outline.heading_above(row).filter(|_| selection.is_problem);
            Some(heading.map_or(row, |(position, _)| position))
        });
        self.cursor.keep(position, self.outline.row_count());
    }

    /// The detail takes what the list does not need, and never less than its share.
    fn detail_height(&self, height: u16) -> u16 {
        let share = if height < TALL { (height / 3).clamp(SHORTEST_DETAIL, TALLEST_DETAIL) } else { height / 5 * 2 };
        let list = widgets::list_height(self.outline.row_count()).max(SHORTEST_LIST);
        share.max(height.saturating_sub(list))
    }

    fn set_query(&mut self, query: Query) {
        if query.text.is_empty() != self.query.text.is_empty() {
            self.toggled.clear();
        }
        self.query = query;
        self.is_current = false;
    }

    fn title(&self, snapshot: &Snapshot, width: usize) -> String {
        let Query { text, verdict, label, owner, detector, tool, sort } = &self.query;
        let narrowing = [
            (!text.is_empty()).then(|| format!("matching {text}")),
            match verdict {
                VerdictFilter::NeedsAttention => None,
                VerdictFilter::All => Some("of any verdict".to_owned()),
                VerdictFilter::Only(verdict) => Some(format!("with the verdict {verdict}")),
            },
            label.map(|label| label.map_or("with no label".to_owned(), |label| format!("labelled {label}"))),
            owner.as_ref().map(|owner| format!("owned by {owner}")),
            tool.as_ref().map(|tool| format!("flagged by {tool}")),
        ];
        let narrowing: Vec<String> = narrowing.into_iter().flatten().collect();
        let parts = [
            (*detector != Detector::Evidence).then(|| format!("by {detector}")),
            (*sort != Sort::Cost).then(|| format!("sorted by {sort}")),
        ];
        let lead: String = parts.into_iter().flatten().map(|part| part + " · ").collect();
        if narrowing.is_empty() {
            let room = width.saturating_sub(lead.chars().count());
            lead + &work(snapshot).headline(&snapshot.analysis, *detector, room)
        } else {
            format!("{lead}{} {}", count(self.outline.tests().len(), "test"), narrowing.join(", "))
        }
    }

    fn advice(&self, snapshot: &Snapshot) -> String {
        let key = |topic| keys::name_of(Action::Choose(topic));
        if self.query == (Query { sort: self.query.sort, ..Query::default() }) && !snapshot.analysis.findings.is_empty()
        {
            format!(
                "Nothing needs attention: {}.\n\n{} lists the stable tests, and {} looks further back.",
                wording::basis(&snapshot.analysis),
                key(Topic::Verdict),
                key(Topic::Window)
            )
        } else {
            format!("No test fits. {} clears the search and the filters.", keys::name_of(Action::Back))
        }
    }

    fn draw_rows(&mut self, frame: &mut Frame, area: Rect, snapshot: &Snapshot, marks: &IndexSet<TestId>) {
        let rows = backlog::Backlog {
            truth: Some(&snapshot.truth),
            quarantine: Some(&snapshot.quarantine),
            width: Some(area.width.into()),
            ..backlog::Backlog::new(&snapshot.analysis, &snapshot.owners, work(snapshot), self.query.detector)
        };
        let listing = rows.listing(&self.outline);
        let words = Words::new(&self.query.text);
        let matched = |shown: &str| words.matched_in(shown);
        let mark = |position| mark(self.outline.row(position)?.1, marks);
        ListingTable::new(&listing, true).marking(&matched).with_gutter(&mark).draw(frame, area, &mut self.cursor);
    }
}

fn work(snapshot: &Snapshot) -> Work<'_> {
    Work { triage: &snapshot.triage, news: &snapshot.news }
}

/// The sign for a row of which all tests are marked, or only some.
fn mark(tests: &[TestId], marks: &IndexSet<TestId>) -> Option<char> {
    let is_marked = |test| marks.contains(test);
    tests.iter().any(is_marked).then(|| if tests.iter().all(is_marked) { '●' } else { '◐' })
}
