//! Finds the commit that made a test flaky or red.

mod bench;
mod record;

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};

use self::bench::Bench;
use super::rerun::{Rerun, Subject};
use super::{Desk, RerunOptions};
use crate::analysis::Scope;
use crate::bisect::{Answer, Belief, CONFIDENCE, Commits, Revision, Search, Tally, Workspace};
use crate::failure::Signature;
use crate::git::require_commit;
use crate::model::Conditions;
use crate::model::text::{percent, short_commit};

pub struct BisectRequest<'a> {
    pub test: String,
    pub good: Option<String>,
    pub bad: Option<String>,
    pub most_runs: usize,
    /// Whether any failure of the test counts, whatever its signature.
    pub any_failure: bool,
    pub options: RerunOptions<'a>,
}

pub struct Bisection {
    pub test_id: String,
    pub belief: Belief,
    /// The commits, by their place in the range. The belief names commits by the same places.
    pub revisions: Vec<Revision>,
    /// What was seen of each commit, in the same order.
    pub tallies: Vec<Tally>,
    pub suspects: std::ops::Range<usize>,
    pub runs: usize,
    pub was_interrupted: bool,
    /// Whether the conditions were those that `why` found.
    pub is_diagnosed: bool,
    /// Why the first commit that was skipped could not be tested.
    pub first_trouble: Option<String>,
}

impl Bisection {
    pub fn is_sure(&self) -> bool {
        self.belief.chance >= CONFIDENCE
    }

    pub fn culprit(&self) -> Option<&Revision> {
        match &self.belief.answer {
            Answer::Among(commits) if self.is_sure() && commits.len() == 1 => self.revisions.get(commits[0]),
            _ => None,
        }
    }

    /// Whether it has named the commit, or shown that none in the range is the cause.
    pub fn is_answered(&self) -> bool {
        self.culprit().is_some() || self.is_sure() && !matches!(self.belief.answer, Answer::Among(_))
    }
}

impl Desk {
    /// Takes the conditions that `why` found, or else the user's whole command, or else the test by itself.
    fn conditions_to_bisect(&self, subject: &Subject, options: &RerunOptions) -> Result<Conditions> {
        if let Some(conditions) = self.diagnosed_conditions(subject, options)? {
            return Ok(conditions);
        }
        let mut conditions = self.plain_conditions(subject, options)?;
        if options.command.is_empty() {
            conditions.plan = subject.alone();
        }
        Ok(conditions)
    }

    pub fn bisect(&self, request: &BisectRequest) -> Result<Bisection> {
        let options = &request.options;
        let root = &self.settings.root;
        let analysis = self.analyse(self.history()?, Scope::everything());
        let subject = self.subject(&analysis.history, &request.test, options)?;
        let mut record = self.record_of(&analysis, &subject);
        if let Some(found) = subject.reproduction() {
            record.rates.after = found.rate;
            record.signature = Some(Signature { key: found.error_sig.clone(), title: found.title.clone() });
        }
        let conditions = self.conditions_to_bisect(&subject, options)?;

        let mut workspace = Workspace::open(root, options.setup.clone())?;
        let good = request.good.as_ref().or(record.good.as_ref());
        let good = good.context("the history has no commit of this checkout from before the failures; give --good")?;
        let good = require_commit(root, good)?;
        // CI's first failure may be older than a good commit that the user has chosen.
        let recorded_bad =
            record.bad.as_ref().filter(|bad| request.good.is_none() || Commits::between(root, &good, bad).is_ok());
        let bad = require_commit(root, request.bad.as_ref().or(recorded_bad).map_or("HEAD", String::as_str))?;
        let Commits { revisions, range } = Commits::between(root, &good, &bad)?;

        let rerun = Rerun::new(self, Some(&mut workspace), &subject, &conditions, options)?;
        let signature = record.signature.filter(|signature| !request.any_failure && !signature.key.is_empty());
        let mut bench = Bench::new(rerun, workspace, root.join(&conditions.folder), &subject, signature, options);
        let suspects = range.suspects();
        let bad_place = range.bad();
        let mut search = Search::new(range, record.rates);
        search.set_aside(Commits::OLDER);
        let mut first_trouble = None;
        // The bad commit goes first, because nothing else is worth a run until the test has a result there.
        let mut next = Some(bad_place);
        while let Some(place) = next.filter(|_| search.runs() < request.most_runs) {
            let commit = &revisions[place].id;
            let sureness = percent(search.belief().chance);
            (options.progress)(&format!("run {}, on {}; {sureness} sure", search.runs() + 1, short_commit(commit)));
            let Some(observation) = bench.observe(commit) else { break };
            search.record(place, observation);

            let at_bad = search.tallies()[bad_place];
            if at_bad.is_absent || at_bad.is_untestable && at_bad.failures.total == 0 {
                bail!(
                    "{} cannot be tested on the bad commit, {}: {}{}",
                    subject.id,
                    short_commit(&bad),
                    bench.trouble,
                    bench.workspace.advice()
                );
            }
            if search.tallies()[place].is_untestable {
                first_trouble.get_or_insert_with(|| format!("{}: {}", short_commit(commit), bench.trouble));
            }
            next = if at_bad.failures.total == 0 { Some(bad_place) } else { search.next_commit() };
        }
        Ok(Bisection {
            test_id: subject.id.clone(),
            belief: search.belief(),
            tallies: search.tallies().to_vec(),
            revisions,
            suspects,
            runs: search.runs(),
            was_interrupted: options.stop.load(Ordering::Relaxed),
            is_diagnosed: subject.diagnosis.is_some(),
            first_trouble,
        })
    }
}
