//! Which tests the Backlog lists, and in what order.

use std::cmp::Reverse;

use foldhash::HashSet;
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use rayon::prelude::*;

use super::menu::Topic;
use super::worker::Snapshot;
use crate::analysis::{Analysis, Detector, Finding, ProblemKey, Verdict};
use crate::model::{Judgement, RunId, TestId, words};

/// Fewer characters of a commit are too likely to be meant as part of a name.
const SHORTEST_COMMIT: usize = 4;

words! {
    pub enum Sort {
        Cost = "cost",
        Verdict = "verdict",
        Rate = "failure rate",
        Recent = "latest failure",
        Name = "name",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerdictFilter {
    NeedsAttention,
    All,
    Only(Verdict),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub text: String,
    pub verdict: VerdictFilter,
    /// `Some(None)` asks for the tests with no label.
    pub label: Option<Option<Judgement>>,
    pub owner: Option<String>,
    pub detector: Detector,
    /// An imported tool, to list only the tests that it flags.
    pub tool: Option<String>,
    pub sort: Sort,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            text: String::new(),
            verdict: VerdictFilter::NeedsAttention,
            label: None,
            owner: None,
            detector: Detector::Evidence,
            tool: None,
            sort: Sort::Cost,
        }
    }
}

impl Query {
    /// A menu's title, and its items with the query that each leads to. `None` for a topic that is not about the query.
    pub fn alternatives(&self, topic: Topic, snapshot: &Snapshot) -> Option<(&'static str, Vec<(String, Self)>)> {
        let mut items = Vec::new();
        let mut offer = |name: &str, query: Self| items.push((name.to_owned(), query));
        let title = match topic {
            Topic::Sort => {
                for &sort in Sort::ALL {
                    offer(sort.word(), Self { sort, ..self.clone() });
                }
                "Sort by"
            }
            Topic::Detector => {
                for &detector in Detector::ALL {
                    offer(detector.word(), Self { detector, tool: None, ..self.clone() });
                }
                for trial in snapshot.comparison.trials.iter().filter(|trial| !trial.card.detector_flags.is_built_in())
                {
                    let tool = Some(trial.card.name().to_owned());
                    offer(trial.card.name(), Self { detector: Detector::Evidence, tool, ..self.clone() });
                }
                "Detector"
            }
            Topic::Verdict => {
                offer("needs attention", Self { verdict: VerdictFilter::NeedsAttention, ..self.clone() });
                offer("all tests", Self { verdict: VerdictFilter::All, ..self.clone() });
                for &verdict in Verdict::ALL {
                    offer(verdict.word(), Self { verdict: VerdictFilter::Only(verdict), ..self.clone() });
                }
                "Verdict"
            }
            Topic::Label => {
                offer("any", Self { label: None, ..self.clone() });
                offer("unlabelled", Self { label: Some(None), ..self.clone() });
                for &judgement in Judgement::ALL {
                    offer(judgement.word(), Self { label: Some(Some(judgement)), ..self.clone() });
                }
                "Label"
            }
            Topic::Owner => {
                let owners = snapshot.owners.all();
                let any = if owners.is_empty() { "any (no CODEOWNERS file gives an owner)" } else { "any" };
                offer(any, Self { owner: None, ..self.clone() });
                for owner in owners {
                    offer(owner, Self { owner: Some(owner.to_owned()), ..self.clone() });
                }
                "Owner"
            }
            Topic::Window | Topic::Branch | Topic::Variant => return None,
        };
        Some((title, items))
    }

    /// Lists the tests that fit the query, in its order. This is too slow for the thread that draws.
    pub fn run(&self, Snapshot { analysis, comparison, truth, owners, triage, .. }: &Snapshot) -> Vec<TestId> {
        let history = &*analysis.history;
        let words = Words::new(&self.text);
        let tool = self.tool.as_ref().and_then(|name| comparison.trial(name));
        // A search looks through the stable tests too, and a tool may flag them.
        let includes_stable = self.verdict != VerdictFilter::NeedsAttention || !words.list.is_empty() || tool.is_some();
        let mut findings = analysis.backlog(self.detector, includes_stable);
        findings.retain(|finding| {
            !matches!(self.verdict, VerdictFilter::Only(verdict) if verdict != finding.verdict_by(self.detector))
                && tool.is_none_or(|tool| tool.card.detector_flags.flags_now(finding.test))
                && self.label.is_none_or(|label| truth.of(finding.test) == label)
                && self.owner.as_ref().is_none_or(|owner| owners.of(finding.test).contains(owner))
        });
        let share = |finding: &Finding| finding.failed_runs as f64 / finding.runs.max(1) as f64;
        match self.sort {
            Sort::Cost => {}
            Sort::Verdict => findings.sort_by_key(|finding| finding.verdict_by(self.detector)),
            Sort::Rate => findings.sort_by(|a, b| share(b).total_cmp(&share(a))),
            Sort::Recent => findings.sort_by_cached_key(|finding| Reverse(analysis.last_failure(finding.test))),
            Sort::Name => findings.par_sort_by_key(|finding| &history[finding.test].id),
        }
        analysis.sink_settled(&mut findings, triage);
        let tests: Vec<_> = findings.iter().map(|finding| finding.test).collect();
        words.search(analysis, &tests)
    }
}

/// The words of a search. Each must match, in any order and any case.
pub struct Words {
    list: Vec<String>,
    matcher: SkimMatcherV2,
}

impl Words {
    pub fn new(text: &str) -> Self {
        let list = text.split_whitespace().map(str::to_lowercase).collect();
        Self { list, matcher: SkimMatcherV2::default().ignore_case() }
    }

    /// Keeps the tests that the words find, by their ids or by the commit at which their problem began.
    fn search(&self, analysis: &Analysis, tests: &[TestId]) -> Vec<TestId> {
        let history = &*analysis.history;
        let is_commit_of = |run: RunId| {
            self.list.iter().all(|word| word.len() >= SHORTEST_COMMIT && history[run].revision().starts_with(word))
        };
        let problems = analysis.problems().iter().filter(|problem| problem.since.is_some_and(is_commit_of));
        let problems: HashSet<ProblemKey> = problems.map(|problem| problem.key).collect();
        let is_in_problems = |test| analysis.problem_of(test).is_some_and(|problem| problems.contains(&problem.key));
        let is_found = |&test: &TestId| self.occur_in(&history[test].id) || is_in_problems(test);
        let found: Vec<TestId> = tests.par_iter().copied().filter(is_found).collect();
        if !found.is_empty() {
            return found;
        }
        // Fuzzy matches come only now, because they are noise beside literal ones and far slower to find.
        let score = |&test: &TestId| Some((self.fuzzy_score(&history[test].id)?, test));
        let mut scored: Vec<_> = tests.par_iter().filter_map(score).collect();
        scored.sort_by_key(|(score, _)| Reverse(*score));
        scored.into_iter().map(|(_, test)| test).collect()
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.list.is_empty() || {
            let text = text.to_lowercase();
            self.list.iter().all(|word| text.contains(word))
        }
    }

    pub fn fuzzy_score(&self, text: &str) -> Option<i64> {
        self.list.iter().map(|word| self.matcher.fuzzy_match(text, word)).sum()
    }

    /// The positions of the characters to highlight.
    pub fn matched_in(&self, text: &str) -> Vec<usize> {
        let lower = text.to_lowercase();
        let positions = |word: &String| match lower.rfind(word) {
            Some(offset) => (lower[..offset].chars().count()..).take(word.chars().count()).collect(),
            None => self.matcher.fuzzy_indices(text, word).map(|(_, positions)| positions).unwrap_or_default(),
        };
        self.list.iter().flat_map(positions).collect()
    }
}
