//! The menus: what there is to choose from.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::query::{Query, Sort, VerdictFilter};
use super::widgets::Cursor;
use super::workbench::Workbench;
use super::worker::{Change, Snapshot};
use crate::analysis::{Analysis, Detector, Scope, Verdict};
use crate::model::{Judgement, Period, TestId, Window};
use crate::report::hunt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Sort,
    Verdict,
    Label,
    Owner,
    Detector,
    Window,
    Branch,
    Variant,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Query(Query),
    Scope(Scope),
    Copy(String),
    Change { change: Change, save: bool },
}

pub struct Menu {
    pub title: String,
    pub items: Vec<(String, Choice)>,
    pub cursor: Cursor,
}

impl Menu {
    pub fn commands(analysis: &Analysis, test: TestId) -> Self {
        let repros = analysis.hunts(test).into_iter().flat_map(|hunt| hunt.repros).map(|repro| repro.command).take(3);
        let commands = repros.chain(hunt::commands(&analysis.history[test].id));
        let items = commands.map(|command| (command.clone(), Choice::Copy(command))).collect();
        Self { title: "Copy a command".to_owned(), items, cursor: Cursor::default() }
    }

    pub fn offer_to_save(file: &Path, change: Change) -> Self {
        let offer = if file.exists() { "Add them for good to the existing history" } else { "Save them to" };
        let items = vec![
            (
                format!("{offer} {}, and label there", file.display()),
                Choice::Change { change: change.clone(), save: true },
            ),
            (
                "Label in memory only; the labels are lost on quitting".to_owned(),
                Choice::Change { change, save: false },
            ),
        ];
        Self { title: "These reports are not in a history yet".to_owned(), items, cursor: Cursor::default() }
    }
}

impl Workbench {
    pub(super) fn menu(&self, topic: Topic, snapshot: &Snapshot) -> Menu {
        let (query, scope, history) = (&self.backlog.query, &self.scope, &snapshot.analysis.history);
        let ask = |name: &str, query: Query| (name.to_owned(), Choice::Query(query));
        let look = |name: &str, scope: Scope| (name.to_owned(), Choice::Scope(scope));
        let (title, items): (_, Vec<_>) = match topic {
            Topic::Sort => {
                ("Sort by", Sort::ALL.iter().map(|&sort| ask(sort.word(), Query { sort, ..query.clone() })).collect())
            }
            Topic::Detector => (
                "Detector",
                Detector::ALL
                    .iter()
                    .map(|&detector| ask(detector.word(), Query { detector, ..query.clone() }))
                    .collect(),
            ),
            Topic::Verdict => {
                let broad = [("needs attention", VerdictFilter::NeedsAttention), ("all tests", VerdictFilter::All)];
                let filters = broad
                    .into_iter()
                    .chain(Verdict::ALL.iter().map(|&verdict| (verdict.word(), VerdictFilter::Only(verdict))));
                ("Verdict", filters.map(|(name, verdict)| ask(name, Query { verdict, ..query.clone() })).collect())
            }
            Topic::Label => {
                let given = Judgement::ALL.iter().map(|&judgement| (judgement.word(), Some(Some(judgement))));
                let filters = [("any", None), ("unlabelled", Some(None))].into_iter().chain(given);
                ("Label", filters.map(|(name, label)| ask(name, Query { label, ..query.clone() })).collect())
            }
            Topic::Owner => {
                let all = snapshot.owners.all();
                let any = if all.is_empty() { "any (no CODEOWNERS file gives an owner)" } else { "any" };
                let owners = [None].into_iter().chain(all.into_iter().map(Some));
                (
                    "Owner",
                    owners
                        .map(|owner| {
                            ask(owner.unwrap_or(any), Query { owner: owner.map(String::from), ..query.clone() })
                        })
                        .collect(),
                )
            }
            Topic::Window => {
                let mut windows: Vec<Window> =
                    [7, 14, 30, 90, 180, 365].map(|days| Window::Last(Period::days(days))).into();
                windows.push(Window::All);
                windows.extend(Some(scope.window).filter(|own| !windows.contains(own)));
                (
                    "Window",
                    windows
                        .into_iter()
                        .map(|window| look(&window.to_string(), Scope { window, ..scope.clone() }))
                        .collect(),
                )
            }
            Topic::Branch => {
                let mut runs: BTreeMap<&String, usize> = BTreeMap::new();
                history
                    .runs
                    .iter()
                    .filter_map(|run| run.branch.as_ref())
                    .for_each(|branch| *runs.entry(branch).or_default() += 1);
                let mut branches: Vec<_> = runs.keys().copied().collect();
                branches.sort_by_key(|branch| Reverse(runs[branch]));
                let branches = [None].into_iter().chain(branches.into_iter().cloned().map(Some));
                (
                    "Branch",
                    branches
                        .map(|branch| {
                            look(branch.clone().as_deref().unwrap_or("all branches"), Scope { branch, ..scope.clone() })
                        })
                        .collect(),
                )
            }
            Topic::Variant => {
                let variants = [None]
                    .into_iter()
                    .chain(history.variants.iter().filter(|name| !name.is_empty()).cloned().map(Some));
                (
                    "Variant",
                    variants
                        .map(|variant| {
                            look(
                                variant.clone().as_deref().unwrap_or("all variants"),
                                Scope { variant, ..scope.clone() },
                            )
                        })
                        .collect(),
                )
            }
        };
        let current = [Choice::Query(query.clone()), Choice::Scope(scope.clone())];
        let cursor = Cursor::at(items.iter().position(|(_, choice)| current.contains(choice)).unwrap_or(0));
        Menu { title: title.to_owned(), items, cursor }
    }
}
