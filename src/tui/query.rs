//! Which tests and clusters are listed, and in what order. Runs on a thread of its own.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use rayon::prelude::*;

use super::worker::{Reply, Snapshot};
use crate::analysis::{Detector, Finding, Verdict};
use crate::model::{Judgement, words};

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
            sort: Sort::Cost,
        }
    }
}

pub struct Search {
    pub(super) request: u64,
    pub(super) snapshot: Snapshot,
    pub(super) query: Query,
    /// What the Clusters are searched for.
    pub(super) signature: String,
}

impl Search {
    pub fn run(self) -> Reply {
        let Self { request, snapshot: Snapshot { analysis, comparison, owners, .. }, query, signature } = self;
        let (history, words) = (&*analysis.history, Words::new(&query.text));
        // A search looks through the stable tests too.
        let mut findings =
            analysis.backlog(query.detector, query.verdict != VerdictFilter::NeedsAttention || !words.0.is_empty());
        findings.retain(|finding| {
            !matches!(query.verdict, VerdictFilter::Only(verdict) if verdict != finding.verdict_by(query.detector))
                && query.label.is_none_or(|label| comparison.truth.of(finding.test) == label)
                && query.owner.as_ref().is_none_or(|owner| owners.of(finding.test).contains(owner))
        });
        let share = |finding: &Finding| finding.failed_runs as f64 / finding.runs.max(1) as f64;
        match query.sort {
            Sort::Cost => {}
            Sort::Verdict => findings.sort_by_key(|finding| finding.verdict_by(query.detector)),
            Sort::Rate => findings.sort_by(|a, b| share(b).total_cmp(&share(a))),
            Sort::Recent => findings.sort_by_cached_key(|finding| Reverse(analysis.last_failure(finding.test))),
            Sort::Name => findings.par_sort_by_key(|finding| &history[finding.test].id),
        }
        let tests: Vec<_> = findings.iter().map(|finding| finding.test).collect();
        // Fuzzy matches are noise beside literal ones, and far slower to find.
        let mut found: Vec<_> = tests.par_iter().copied().filter(|&test| words.occur_in(&history[test].id)).collect();
        if found.is_empty() {
            let mut scored: Vec<_> =
                tests.par_iter().filter_map(|&test| Some((words.fuzzy_score(&history[test].id)?, test))).collect();
            scored.sort_by_key(|(score, _)| Reverse(*score));
            found = scored.into_iter().map(|(_, test)| test).collect();
        }
        let (words, clusters) = (Words::new(&signature), analysis.clusters().par_iter().enumerate());
        let clusters = clusters
            .filter(|(_, cluster)| words.occur_in(&history[cluster.signature].title))
            .map(|(at, _)| at)
            .collect();
        Reply::Rows { request, tests: found, clusters }
    }
}

/// The words of a search. Each must match, in any order and any case.
pub struct Words(Vec<String>, SkimMatcherV2);

impl Words {
    pub fn new(text: &str) -> Self {
        Self(text.split_whitespace().map(str::to_lowercase).collect(), SkimMatcherV2::default().ignore_case())
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.0.is_empty() || {
            let text = text.to_lowercase();
            self.0.iter().all(|word| text.contains(word))
        }
    }

    fn fuzzy_score(&self, text: &str) -> Option<i64> {
        self.0.iter().map(|word| self.1.fuzzy_match(text, word)).sum()
    }

    /// The positions of the characters to highlight.
    pub fn matched_in(&self, text: &str) -> Vec<usize> {
        let lower = text.to_lowercase();
        let positions = |word: &String| match lower.rfind(word) {
            Some(at) => (lower[..at].chars().count()..).take(word.chars().count()).collect(),
            None => self.1.fuzzy_indices(text, word).map(|(_, positions)| positions).unwrap_or_default(),
        };
        self.0.iter().flat_map(positions).collect()
    }
}
