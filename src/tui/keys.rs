//! The one table of key bindings. Dispatch, the footer, the help and the manual all come from it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::errands::ErrandKind;
use super::menu::Topic;
use super::panes::PaneName;
use crate::model::{Judgement, TriageKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Step),
    Left,
    Right,
    OlderFailure,
    NewerFailure,
    Open,
    Back,
    Show(PaneName),
    NextPane,
    PreviousPane,
    Search,
    ShowRun,
    NextTab,
    PreviousTab,
    /// Moves the failure viewer's text, whichever list has the keys.
    Scroll(Step),
    FillScreen,
    NextMatch,
    PreviousMatch,
    Choose(Topic),
    Label(Judgement),
    LabelFailure(Judgement),
    Note,
    Triage(TriageKind),
    Mark,
    StartQueue,
    SwitchOrder,
    SwitchBlind,
    Skip,
    ChooseRival,
    Quarantine,
    Undo,
    Sync,
    Copy,
    Ticket,
    Hunt,
    Errand(ErrandKind),
    Cancel,
    Edit,
    Browse,
    FindAction,
    Help,
    Redraw,
    Suspend,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Up,
    Down,
    PageUp,
    PageDown,
    First,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Plain(KeyCode),
    Control(char),
}

pub struct Binding {
    pub keys: &'static [Key],
    pub action: Action,
    /// The panes in which the keys work. An empty list means every pane.
    pub panes: &'static [PaneName],
    pub help: &'static str,
    /// The binding's place in the footer, lowest first, and the word that is shown for it.
    pub hint: Option<(u8, &'static str)>,
}

const fn on(panes: &'static [PaneName], keys: &'static [Key], action: Action, help: &'static str) -> Binding {
    Binding { keys, action, panes, help, hint: None }
}

const fn key(character: char) -> Key {
    Key::Plain(KeyCode::Char(character))
}

impl Binding {
    const fn hint(self, place: u8, word: &'static str) -> Self {
        Self { hint: Some((place, word)), ..self }
    }

    pub fn applies_to(&self, pane: PaneName) -> bool {
        self.panes.is_empty() || self.panes.contains(&pane)
    }

    pub fn key_names(&self) -> String {
        self.keys.iter().map(|key| key.name()).collect::<Vec<_>>().join(" ")
    }
}

pub const BINDINGS: &[Binding] = {
    use Action::*;
    use Key::{Control, Plain};
    use KeyCode as K;
    const ALL: &[PaneName] = &[];
    const BACKLOG: &[PaneName] = &[PaneName::Backlog];
    const TIMELINE: &[PaneName] = &[PaneName::Timeline];
    const QUEUE: &[PaneName] = &[PaneName::Queue];
    const RUNS: &[PaneName] = &[PaneName::Runs];
    const FAILURE: &[PaneName] = &[PaneName::Failure];
    const STRIPS: &[PaneName] = &[PaneName::Timeline, PaneName::Queue];
    const VIEWERS: &[PaneName] = &[PaneName::Timeline, PaneName::Queue, PaneName::Runs];
    const VIEWING: &[PaneName] = &[PaneName::Timeline, PaneName::Queue, PaneName::Runs, PaneName::Failure];
    const BROWSING_FAILURES: &[PaneName] = &[PaneName::Timeline, PaneName::Runs];
    const CLUSTERS: &[PaneName] = &[PaneName::Clusters];
    const TRENDS: &[PaneName] = &[PaneName::Trends];
    const PILOT: &[PaneName] = &[PaneName::Pilot];
    const LABELLING: &[PaneName] = &[PaneName::Pilot, PaneName::Queue];
    const UNQUEUED: &[PaneName] = &[PaneName::Backlog, PaneName::Timeline, PaneName::Pilot];
    const SCOPED: &[PaneName] = &[PaneName::Backlog, PaneName::Timeline, PaneName::Clusters, PaneName::Trends];
    const BROWSING: &[PaneName] = &[PaneName::Backlog, PaneName::Timeline];
    const ENTER: &[Key] = &[Plain(K::Enter)];
    const LEFT: &[Key] = &[Plain(K::Left), key('h')];
    const RIGHT: &[Key] = &[Plain(K::Right), key('l')];
    &[
        on(ALL, &[key(':')], FindAction, "Find an action by its name").hint(7, "actions"),
        on(BACKLOG, &[key('/')], Search, "Search all tests").hint(1, "search"),
        on(BACKLOG, ENTER, Open, "Open or close a problem, or open a test's timeline").hint(2, "open"),
        on(BACKLOG, &[key('s')], Choose(Topic::Sort), "Sort").hint(7, "sort"),
        on(BACKLOG, &[key('v')], Choose(Topic::Verdict), "Filter by verdict").hint(11, "verdict"),
        on(BACKLOG, &[key('L')], Choose(Topic::Label), "Filter by label"),
        on(BACKLOG, &[key('O')], Choose(Topic::Owner), "Filter by owner"),
        on(BACKLOG, &[key('d')], Choose(Topic::Detector), "See another detector's backlog"),
        on(VIEWERS, LEFT, Left, "Older run").hint(0, "run"),
        on(VIEWERS, RIGHT, Right, "Newer run").hint(0, "run"),
        on(VIEWERS, &[key('[')], OlderFailure, "Older failure").hint(1, "failure"),
        on(VIEWERS, &[key(']')], NewerFailure, "Newer failure").hint(1, "failure"),
        on(TIMELINE, ENTER, Open, "Open this failure's cluster").hint(2, "cluster"),
        on(STRIPS, &[key('F')], LabelFailure(Judgement::Flaky), "Label this one failure a flake"),
        on(STRIPS, &[key('R')], LabelFailure(Judgement::NotFlaky), "Label this one failure real"),
        on(VIEWING, &[key('o')], Browse, "Open this CI run in the browser").hint(9, "CI run"),
        on(TIMELINE, &[key('r')], ShowRun, "Open this run, with all of its failures").hint(7, "whole run"),
        on(RUNS, ENTER, Open, "Go to the run's causes, their tests, and then a timeline").hint(2, "open"),
        on(FAILURE, &[Plain(K::Left), key('h'), key('<')], PreviousTab, "Previous tab").hint(0, "tab"),
        on(FAILURE, &[Plain(K::Right), key('l'), key('>')], NextTab, "Next tab").hint(0, "tab"),
        on(BROWSING_FAILURES, &[key('<')], PreviousTab, "Previous tab of the failure").hint(2, "tab"),
        on(BROWSING_FAILURES, &[key('>')], NextTab, "Next tab of the failure").hint(2, "tab"),
        on(QUEUE, &[key('<')], PreviousTab, "Previous tab of the failure").hint(11, "tab"),
        on(QUEUE, &[key('>')], NextTab, "Next tab of the failure").hint(11, "tab"),
        on(VIEWING, &[key('J')], Scroll(Step::Down), "Scroll the failure down"),
        on(VIEWING, &[key('K')], Scroll(Step::Up), "Scroll the failure up"),
        on(BROWSING_FAILURES, &[key('z')], FillScreen, "Let the failure fill the screen").hint(2, "zoom"),
        on(QUEUE, &[key('z')], FillScreen, "Let the failure fill the screen").hint(12, "zoom"),
        on(FAILURE, &[key('z')], FillScreen, "Leave the full screen"),
        on(VIEWERS, &[key('/')], Search, "Search the failure").hint(13, "search"),
        on(FAILURE, &[key('/')], Search, "Search all tabs").hint(1, "search"),
        on(FAILURE, &[key('n')], NextMatch, "Next match").hint(2, "match"),
        on(FAILURE, &[key('N')], PreviousMatch, "Previous match").hint(2, "match"),
        on(FAILURE, ENTER, Open, "Open the test's timeline").hint(4, "timeline"),
        on(CLUSTERS, ENTER, Open, "Go to the cluster's tests, then to a timeline").hint(2, "open"),
        on(CLUSTERS, &[key('/')], Search, "Search the signatures").hint(1, "search"),
        on(TRENDS, LEFT, Left, "Previous list").hint(0, "list"),
        on(TRENDS, RIGHT, Right, "Next list").hint(0, "list"),
        on(TRENDS, ENTER, Open, "Open the test's timeline, or the changes a value explains").hint(2, "open"),
        on(PILOT, LEFT, Left, "Previous cell of the matrix, or list").hint(0, "cell"),
        on(PILOT, RIGHT, Right, "Next cell of the matrix, or list").hint(0, "cell"),
        on(PILOT, &[key('L')], StartQueue, "Label tests from the queue").hint(1, "label queue"),
        on(PILOT, &[key('v')], ChooseRival, "Compare it with another detector, head to head").hint(2, "versus"),
        on(QUEUE, &[key(' ')], Skip, "Skip the test for now").hint(5, "skip"),
        on(QUEUE, &[key('s')], SwitchOrder, "Switch between random order and disagreements first").hint(7, "order"),
        on(QUEUE, &[key('b')], SwitchBlind, "Show or hide the detectors' opinions").hint(10, "blind"),
        on(QUEUE, &[key('m')], Label(Judgement::Unsure), "Label it unsure (maybe)").hint(5, "unsure"),
        on(PILOT, ENTER, Open, "Go to the cell's tests, then to a timeline").hint(2, "open"),
        on(BACKLOG, &[key(' ')], Mark, "Mark the row; the next action applies to all that are marked").hint(3, "mark"),
        on(BROWSING, &[key('a')], Triage(TriageKind::Assign), "Assign it to someone").hint(4, "assign"),
        on(BROWSING, &[key('Z')], Triage(TriageKind::Snooze), "Snooze it").hint(5, "snooze"),
        on(BROWSING, &[key('x')], Triage(TriageKind::Fix), "Mark it fixed").hint(5, "fixed"),
        on(BROWSING, &[key('X')], Triage(TriageKind::Open), "Open it again: end a snooze, or take back a fix"),
        on(QUEUE, &[key('N')], Note, "Add a note to its label"),
        on(UNQUEUED, &[key('N')], Note, "Add a note").hint(6, "note"),
        on(LABELLING, &[key('f')], Label(Judgement::Flaky), "Label the test flaky").hint(4, "flaky"),
        on(LABELLING, &[key('n')], Label(Judgement::NotFlaky), "Label it not flaky").hint(5, "not flaky"),
        on(BROWSING, &[key('f')], Label(Judgement::Flaky), "Label it flaky").hint(13, "flaky"),
        on(BROWSING, &[key('n')], Label(Judgement::NotFlaky), "Label it not flaky").hint(13, "not flaky"),
        on(UNQUEUED, &[key('m')], Label(Judgement::Unsure), "Label it unsure (maybe)").hint(14, "unsure"),
        on(BROWSING, &[key('Q')], Quarantine, "Quarantine it for 14 days, or release it").hint(6, "quarantine"),
        on(BROWSING, &[key('t')], Ticket, "Copy a ticket for the problem").hint(6, "ticket"),
        on(BROWSING, &[key('H')], Hunt, "Copy a command to hunt for it, reproduce it or verify its fix")
            .hint(16, "hunt"),
        on(BROWSING, &[key('W')], Errand(ErrandKind::Why), "Find why it fails, by running it").hint(15, "why"),
        on(BROWSING, &[key('P')], Errand(ErrandKind::Verify), "Prove its fix, by running verify").hint(15, "verify"),
        on(ALL, &[key('C')], Cancel, "Cancel the why or verify that is running"),
        on(ALL, &[key('u')], Undo, "Undo the last change").hint(6, "undo"),
        on(ALL, &[key('S')], Sync, "Sync with the team's remote"),
        on(ALL, &[key('y')], Copy, "Copy the id, the signature, or a full screen of failure").hint(8, "copy"),
        on(ALL, &[key('e')], Edit, "Open the failing line, or the test, in $EDITOR"),
        on(SCOPED, &[key('w')], Choose(Topic::Window), "Choose the window").hint(12, "window"),
        on(SCOPED, &[key('b')], Choose(Topic::Branch), "Filter by branch"),
        on(SCOPED, &[key('V')], Choose(Topic::Variant), "Filter by variant"),
        on(ALL, &[Plain(K::Down), key('j')], Move(Step::Down), "Down"),
        on(ALL, &[Plain(K::Up), key('k')], Move(Step::Up), "Up"),
        on(ALL, &[Plain(K::PageDown), Control('d')], Move(Step::PageDown), "Page down"),
        on(ALL, &[Plain(K::PageUp), Control('u')], Move(Step::PageUp), "Page up"),
        on(ALL, &[Plain(K::Home), key('g')], Move(Step::First), "First"),
        on(ALL, &[Plain(K::End), key('G')], Move(Step::Last), "Last"),
        on(ALL, &[Plain(K::Esc)], Back, "Go back, or clear the marks, the search and the filters"),
        on(ALL, &[key('1')], Show(PaneName::Backlog), "Backlog"),
        on(ALL, &[key('2')], Show(PaneName::Timeline), "Timeline"),
        on(ALL, &[key('3')], Show(PaneName::Clusters), "Clusters"),
        on(ALL, &[key('4')], Show(PaneName::Trends), "Trends"),
        on(ALL, &[key('5')], Show(PaneName::Pilot), "Pilot"),
        on(ALL, &[key('6')], Show(PaneName::Runs), "Runs"),
        on(ALL, &[Plain(K::Tab)], NextPane, "Next pane"),
        on(ALL, &[Plain(K::BackTab)], PreviousPane, "Previous pane"),
        on(ALL, &[Control('l')], Redraw, "Redraw the screen"),
        on(ALL, &[Control('z')], Suspend, "Suspend"),
        on(ALL, &[key('?')], Help, "Help").hint(u8::MAX - 1, "help"),
        on(ALL, &[key('q'), Control('c')], Quit, "Quit").hint(u8::MAX, "quit"),
    ]
};

impl Key {
    pub fn of(event: KeyEvent) -> Self {
        match event.code {
            KeyCode::Char(character) if event.modifiers.contains(KeyModifiers::CONTROL) => Self::Control(character),
            code => Self::Plain(code),
        }
    }

    pub fn event(self) -> KeyEvent {
        match self {
            Self::Plain(code) => code.into(),
            Self::Control(character) => KeyEvent::new(KeyCode::Char(character), KeyModifiers::CONTROL),
        }
    }

    /// The key's short name, for the footer, where room is short.
    pub fn symbol(self, ascii: bool) -> String {
        match self {
            Self::Plain(KeyCode::Enter) if !ascii => "⏎".to_owned(),
            Self::Plain(KeyCode::Left) => "←".to_owned(),
            Self::Plain(KeyCode::Right) => "→".to_owned(),
            _ => self.name(),
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Control(character) => format!("Ctrl-{}", character.to_ascii_uppercase()),
            Self::Plain(KeyCode::Enter) => "Enter".to_owned(),
            Self::Plain(KeyCode::PageUp) => "PgUp".to_owned(),
            Self::Plain(KeyCode::PageDown) => "PgDn".to_owned(),
            Self::Plain(KeyCode::BackTab) => "Shift-Tab".to_owned(),
            Self::Plain(code) => code.to_string(),
        }
    }
}

pub fn action(key: Key, pane: PaneName) -> Option<Action> {
    BINDINGS
        .iter()
        .find(|binding| binding.applies_to(pane) && binding.keys.contains(&key))
        .map(|binding| binding.action)
}

/// The first key of an action, for hints in running text.
pub fn name_of(action: Action) -> String {
    let binding = BINDINGS.iter().find(|binding| binding.action == action);
    binding.and_then(|binding| binding.keys.first()).map(|key| key.name()).unwrap_or_default()
}

/// The manual's list of keys.
pub fn markdown() -> String {
    let row = |binding: &Binding| {
        let keys: Vec<String> = binding.keys.iter().map(|key| format!("`{}`", key.name())).collect();
        let panes: Vec<&str> = binding.panes.iter().map(|pane| pane.word()).collect();
        format!(
            "| {} | {} | {} |\n",
            keys.join(" "),
            binding.help,
            if panes.is_empty() { "all".to_owned() } else { panes.join(", ") }
        )
    };
    BINDINGS.iter().map(row).fold("| Key | Action | Panes |\n|---|---|---|\n".to_owned(), |table, row| table + &row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_description_fits_the_help_at_80_columns() {
        const ROOM: usize = 61;
        for binding in BINDINGS {
            assert!(binding.help.len() <= ROOM, "{}", binding.help);
        }
    }

    #[test]
    fn no_key_is_hidden_by_another_binding() {
        for (binding, &pane) in
            BINDINGS.iter().flat_map(|binding| PaneName::ALL.iter().map(move |pane| (binding, pane)))
        {
            for &key in binding.keys.iter().filter(|_| binding.applies_to(pane)) {
                assert_eq!(action(key, pane), Some(binding.action), "{key:?} in {pane}");
            }
        }
    }
}
