//! Judging a run that is not stored, or replaying those that are.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::later_runs::set_aside_later_runs;
use super::{AbsentBranch, Desk, Ingested};
use crate::analysis::{Ledger, Scope, ScopedRuns, Survey, assess_by};
use crate::gate::{Decision, Extent, Gate, Trusted, WholeRunCheck};
use crate::ingest::Origin;
use crate::model::{History, Rate, RunId, TestId, Window};
use crate::pilot::{Trust, Truth};
use crate::quarantine::Quarantine;

/// A run that is handed to the gate.
pub struct Submission<'a> {
    /// A desk that holds the run's reports and nothing else.
    pub reports: &'a Desk,
    /// What reading them found.
    pub ingested: &'a Ingested,
    /// The test command's exit code.
    pub runner_exit: Option<i64>,
    pub extent: Extent,
}

/// The gate's decision, and what is needed to explain it.
pub struct Judged {
    pub decision: Decision,
    /// The executions that were judged, and those of them that passed only on a retry.
    pub retried: Rate,
    /// How many executions were skipped.
    pub skipped: usize,
    pub history: Arc<History>,
    pub quarantine: Quarantine,
    /// The trusted detectors whose rollback trigger has fired, each with the reason.
    pub distrusted: Vec<(String, String)>,
    /// The trusted tools whose flags were never imported into this history.
    pub flagless: Vec<String>,
    /// The blocking flakes that no detector may excuse, because someone labelled the test not flaky.
    pub labelled_wrong: Vec<TestId>,
    /// The blocking flakes whose flag a trusted tool took back, each with that tool.
    pub withdrawn: Vec<(TestId, String)>,
    /// Set where no run is on the default branch, in which case no detector excuses anything.
    pub absent_branch: Option<AbsentBranch>,
}

/// Where the runs that are judged come from.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// The runs come from reports, and were appended to the history from `first` on.
    Reports { desk: &'a Desk, first: RunId },
    /// The runs are stored, and each is judged by what was known at its time.
    Replay,
    /// One stored run is judged, with the flags and labels of today.
    StoredRun,
}

impl Judged {
    /// Tells the decision of the tests in the `new` runs that are green only by an inferred retry, and not quarantined.
    fn weigh_inferred_retries(&mut self, new: &History, runner_exit: Option<i64>) {
        let passed_by_inference =
            |&test: &TestId| new.executions(test).iter().any(|execution| new.passed_by_inference(test, execution));
        let inferred = new.test_ids().filter(|&test| new[test].ever_failed()).filter(passed_by_inference);
        let mut ids: Vec<&str> = inferred.map(|test| new[test].id.as_str()).collect();
        if ids.is_empty() {
            return;
        }
        let known = self.history.tests_by_id();
        // An entry that is limited to some failures says nothing about a namesake's.
        let has_unlimited_entry = |&test: &TestId| self.quarantine.entries(test).any(|entry| entry.matching.is_none());
        ids.retain(|id| !known.get(id).is_some_and(has_unlimited_entry));
        self.decision.weigh_inferred_retries(ids.into_iter(), runner_exit);
    }
}

/// The tests that block though they are known flakes, and though nothing stands in the way of an excuse.
fn blocking_flakes(decision: &Decision) -> BTreeSet<TestId> {
    let blocking = decision.rulings.iter().filter(|ruling| ruling.blocks() && ruling.obstacle.is_none());
    blocking.filter(|ruling| ruling.failure.facts.is_known_flake()).map(|ruling| ruling.failure.test).collect()
}

impl Desk {
    /// Judges the submitted runs after the stored ones that came before them.
    pub fn gate(&self, submission: &Submission) -> Result<Judged> {
        let Submission { reports, ingested, runner_exit, extent } = *submission;
        let new = reports.store.history()?;
        // One state of the store serves both the history and the rosters that are read later.
        let mut judged = self.store.read(|store| {
            let mut history = store.history()?;
            set_aside_later_runs(&mut history, &new, ingested.origins.contains_key(&Origin::Names));
            let first = history.append(&new, (self.now)());
            self.judge(Arc::new(history), |run| run >= first, Subject::Reports { desk: reports, first }, extent)
        })?;

        let executions = new.test_ids().flat_map(|test| new.executions(test));
        judged.retried = executions.map(|execution| execution.failed() && !execution.red).collect();
        judged.skipped = reports.count_skipped(&new)?;
        judged.decision.weigh_reports(&ingested.remarks, judged.retried.total);
        judged.weigh_inferred_retries(&new, runner_exit);
        if let Some(code) = runner_exit {
            judged.decision.weigh_exit(code);
        }
        Ok(judged)
    }

    /// What the gate would have said of the runs in the window, under today's allowlist and settings.
    pub fn replay(&self, window: Window, extent: Extent) -> Result<Judged> {
        self.store.read(|store| {
            let history = Arc::new(store.history()?);
            let scope = Scope { window, ..Scope::default() };
            let scoped = ScopedRuns::new(&history, &scope, self.settings.default_branch.as_deref());
            self.judge(history, |run| scoped.in_window(run), Subject::Replay, extent)
        })
    }

    /// Like [`Self::replay`], for one stored run.
    pub(super) fn judge_run(&self, history: Arc<History>, wanted: Option<RunId>) -> Result<Judged> {
        self.judge(history, |run| Some(run) == wanted, Subject::StoredRun, Extent::Whole)
    }

    fn count_skipped(&self, history: &History) -> Result<usize> {
        if history.tests.iter().all(|test| test.last_skip.is_none()) {
            return Ok(0);
        }
        let reader = self.store.roster_reader(history)?;
        let mut skipped = 0;
        for job in history.batches.chunk_by(|a, b| a.job() == b.job()) {
            let roster = reader.read(job)?;
            skipped += roster.skipped.difference(&roster.ran).count();
        }
        Ok(skipped)
    }

    /// Takes back the excuses that may hide tests which never ran.
    pub(super) fn require_whole_runs(
        &self,
        decision: &mut Decision,
        history: &History,
        default_branch: Option<&str>,
        subject: Subject,
        extent: Extent,
    ) -> Result<()> {
        if decision.rulings.iter().all(|ruling| ruling.blocks() && !ruling.lost_its_worker) {
            return Ok(());
        }
        let stored = self.store.roster_reader(history)?;
        let submitted = match subject {
            Subject::Reports { desk, first } => Some((first, desk.store.roster_reader(history)?)),
            Subject::Replay | Subject::StoredRun => None,
        };
        let roster_of = |run, variant| match &submitted {
            Some((first, reader)) if run >= *first => reader.read(history.batches_in((run, variant))),
            _ => stored.read(history.batches_in((run, variant))),
        };
        let default_branch = ScopedRuns::new(history, &Scope::everything(), default_branch).default_branch;
        let check = WholeRunCheck::new(history, default_branch.as_deref(), extent, &roster_of);
        match subject {
            Subject::Reports { first, .. } => Ok(check.apply_to_reports(decision, first)?),
            Subject::Replay | Subject::StoredRun => Ok(check.apply_to_stored(decision)?),
        }
    }

    /// Rules on the failures of the `wanted` runs.
    fn judge(
        &self,
        history: Arc<History>,
        wanted: impl Fn(RunId) -> bool + Sync,
        subject: Subject,
        extent: Extent,
    ) -> Result<Judged> {
        let is_replay = matches!(subject, Subject::Replay);
        let desk_with_texts = match subject {
            Subject::Reports { desk, .. } => desk,
            Subject::Replay | Subject::StoredRun => self,
        };
        // A history of pull requests alone must still be able to gate, so an absent default branch is not refused.
        let absent_branch = AbsentBranch::find(&self.settings, &history);
        let stand_in = absent_branch.as_ref().and_then(AbsentBranch::stand_in);
        let default_branch = stand_in.or(self.settings.default_branch.as_deref());
        let rules = &self.settings.gate;
        let quarantine = self.quarantine(&history.tests)?;
        let scoped = ScopedRuns::new(&history, &Scope::everything(), default_branch);
        let survey = Survey::new(&history, &scoped);
        let ledger = Ledger { history: &history, scoped: &scoped, survey: &survey };
        let failures = assess_by(ledger, wanted);

        let has_trust = !rules.trust.is_empty() && absent_branch.is_none();
        let truth = if has_trust { self.truth(&history)? } else { Truth::default() };
        let flags = if has_trust { self.store.flags()? } else { Vec::new() };
        let steps = self.store.pilot_steps()?;
        let analysis_rules = self.settings.rules();

        let mut trusts = Vec::new();
        let mut distrusted = Vec::new();
        let mut flagless = Vec::new();
        for name in rules.trust.iter().filter(|_| has_trust) {
            let terms = self.governance(&steps).terms(name);
            let trust = Trust::new(name, terms, ledger, &analysis_rules, &truth, &flags);
            if let Some(reason) = trust.fired() {
                distrusted.push((name.clone(), reason));
            } else if trust.is_flagless() {
                flagless.push(name.clone());
            } else {
                trusts.push((name, trust));
            }
        }
        let trusted = trusts.iter().map(|(name, trust)| Trusted {
            name,
            flags: Box::new(move |failure| trust.vouches_for(failure, is_replay)),
        });
        let text_of = |failure| desk_with_texts.failure(&history, failure);
        let gate = Gate {
            history: &history,
            quarantine: &quarantine,
            trusted: trusted.collect(),
            min_flake_rate: rules.min_flake_rate,
            excuses_inherited: rules.excuse_inherited,
        };
        let rulings = desk_with_texts.store.read(|_| gate.rule(failures, text_of))?;
        drop(gate);
        let mut decision = Decision { rulings, ..Decision::default() };
        self.require_whole_runs(&mut decision, &history, default_branch, subject, extent)?;

        // For a single run, the report says why a known flake blocks all the same.
        let flakes = if is_replay { BTreeSet::new() } else { blocking_flakes(&decision) };
        let is_labelled_wrong =
            |&test: &TestId| truth.opinions(test).is_some_and(|opinions| opinions.objected_at().is_some());
        let (labelled_wrong, others): (Vec<TestId>, Vec<TestId>) = flakes.into_iter().partition(is_labelled_wrong);
        // The label binds `evidence` too, so the report must not offer it as a way out.
        for ruling in decision.rulings.iter_mut().filter(|ruling| labelled_wrong.contains(&ruling.failure.test)) {
            ruling.could_be_excused = false;
        }
        let mut withdrawn = Vec::new();
        for (name, trust) in trusts {
            let tests = others.iter().filter(|&&test| trust.has_withdrawn(test));
            withdrawn.extend(tests.map(|&test| (test, name.clone())));
        }
        Ok(Judged {
            labelled_wrong,
            withdrawn,
            decision,
            retried: Rate::default(),
            skipped: 0,
            history,
            quarantine,
            distrusted,
            flagless,
            absent_branch,
        })
    }
}
