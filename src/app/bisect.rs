//! Finds the commit that made a test flaky or red.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};

use super::rerun::{Rerun, Subject};
use super::{Desk, RerunOptions, Trial, TrialOutcome};
use crate::analysis::{Analysis, Line, Scope};
use crate::bisect::{
    Answer, Belief, CONFIDENCE, Commits, Observation, Onset, Rates, Revision, Search, Tally, Workspace,
};
use crate::git::{require_commit, resolve_commit};
use crate::model::text::{percent, short_commit};
use crate::model::{Conditions, Execution, Selection, SignatureTitle};

/// The way of failing that is looked for is the commonest among so many of the newest failures.
const RECENT_FAILURES: usize = 10;

pub struct BisectRequest<'a> {
    pub test: String,
    pub good: Option<String>,
    pub bad: Option<String>,
    pub most_runs: usize,
    /// Any failure of the test counts, whatever its signature.
    pub any_failure: bool,
    pub options: RerunOptions<'a>,
}

pub struct Bisection {
    pub test_id: String,
    pub belief: Belief,
    /// These two are by place in the range, as the belief's commits are.
    pub revisions: Vec<Revision>,
    pub tallies: Vec<Tally>,
    pub suspects: std::ops::Range<usize>,
    pub runs: usize,
    pub was_interrupted: bool,
    /// The conditions were those that `why` found.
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

/// What CI has seen of the test.
#[derive(Default)]
struct Record {
    /// The key and the title of the failure to look for.
    signature: Option<(String, String)>,
    rates: Rates,
    good: Option<String>,
    bad: Option<String>,
}

/// The test's runs in the variant that decides its verdict, on the default branch if it ever failed there.
fn runs_of(analysis: &Analysis, subject: &Subject) -> Vec<Execution> {
    let finding = subject.test.and_then(|test| analysis.finding(test));
    let mut runs = finding.map(|finding| analysis.latest_executions(finding, usize::MAX)).unwrap_or_default();
    let is_on_default = |run: &Execution| analysis.scoped.line(run.run) != Line::Feature;
    if runs.iter().any(|run| run.failed() && is_on_default(run)) {
        runs.retain(is_on_default);
    }
    runs
}

impl Desk {
    fn record_of(&self, analysis: &Analysis, subject: &Subject) -> Record {
        let history = &*analysis.history;
        let runs = runs_of(analysis, subject);
        let way_of = |run: &Execution| -> Option<&SignatureTitle> {
            let attempts = history.attempts_in(subject.test?, run);
            attempts.iter().find_map(|attempt| Some(&history[attempt.failure?.signature]))
        };
        let recent = Vec::from_iter(runs.iter().rev().filter_map(way_of).take(RECENT_FAILURES));
        let usual = recent.iter().rev().max_by_key(|way| recent.iter().filter(|other| other.key == way.key).count());
        let is_wanted = |run: &Execution| way_of(run).zip(usual).is_none_or(|(own, usual)| own.key == usual.key);
        let failed = Vec::from_iter(runs.iter().map(|run| run.failed() && is_wanted(run)));
        let signature = usual.map(|way| (way.key.clone(), way.title.clone()));
        let Some(onset) = Onset::find(&failed) else { return Record::default() };

        // The checkout may lack a commit that CI tested, such as the merge of a pull request.
        let commit = |place: usize| resolve_commit(&self.settings.root, history[runs[place].run].commit_sha.as_ref()?);
        let bad = (onset.latest..runs.len()).filter(|&place| failed[place]).find_map(commit);
        // Where the history does not reach back far enough to be sure, its oldest run is the best that it has.
        let before = (0..onset.earliest.max(1)).rev().filter(|&place| !failed[place]);
        let good = before.filter_map(commit).find(|good| Some(good) != bad.as_ref());
        Record { signature, rates: onset.rates, good, bad }
    }

    pub fn bisect(&self, request: &BisectRequest) -> Result<Bisection> {
        let options = &request.options;
        let root = &self.settings.root;
        let analysis = self.analyse(self.history()?, Scope::everything());
        let subject = self.subject(&analysis.history, &request.test, options)?;
        let mut record = self.record_of(&analysis, &subject);
        if let Some(found) = subject.reproduction() {
            record.rates.after = found.rate;
            record.signature = Some((found.error_sig.clone(), found.title.clone()));
        }
        let conditions = match self.diagnosed_conditions(&subject, options)? {
            Some(conditions) => conditions,
            None if options.command.is_empty() => {
                Conditions { plan: subject.alone(), ..self.plain_conditions(&subject, options)? }
            }
            None => self.plain_conditions(&subject, options)?,
        };

        let mut workspace = Workspace::open(root, options.setup.clone())?;
        let resolve = |name: &str| require_commit(root, name);
        let good = request.good.as_ref().or(record.good.as_ref());
        let good =
            resolve(good.context("the history has no commit of this checkout from before the failures; give --good")?)?;
        // CI's first failure may be older than a good commit that the user has chosen.
        let recorded_bad =
            record.bad.as_ref().filter(|bad| request.good.is_none() || Commits::between(root, &good, bad).is_ok());
        let bad = resolve(request.bad.as_ref().or(recorded_bad).map_or("HEAD", String::as_str))?;
        let Commits { revisions, range } = Commits::between(root, &good, &bad)?;

        let mut bench = Bench {
            rerun: Rerun::new(self, Some(&mut workspace), &subject, &conditions, options)?,
            workspace,
            folder: root.join(&conditions.folder),
            test_id: &subject.id,
            polluters: subject.polluters(),
            stand_ins: None,
            signature: record.signature.filter(|(key, _)| !request.any_failure && !key.is_empty()),
            options,
            commit: None,
            trouble: String::new(),
        };
        let suspects = range.suspects();
        let last = range.bad();
        let mut search = Search::new(range, record.rates);
        search.set_aside(Commits::OLDER);
        let mut first_trouble = None;
        // The bad commit goes first, because nothing else is worth a run until the test has a result there.
        let mut next = Some(last);
        while let Some(place) = next.filter(|_| search.runs() < request.most_runs) {
            let commit = &revisions[place].id;
            let sureness = percent(search.belief().chance);
            (options.progress)(&format!("run {}, on {}; {sureness} sure", search.runs() + 1, short_commit(commit)));
            let Some(observation) = bench.observe(commit) else { break };
            search.record(place, observation);

            let at_bad = search.tallies()[last];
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
            next = if at_bad.failures.total == 0 { Some(last) } else { search.next_commit() };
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

/// Runs the test on any commit.
struct Bench<'a> {
    rerun: Rerun<'a>,
    workspace: Workspace,
    folder: std::path::PathBuf,
    test_id: &'a str,
    polluters: Vec<String>,
    /// What a polluter may be called on the commits that lack it. `None` until the search meets such a commit.
    stand_ins: Option<Vec<String>>,
    /// The key and the title of the only failure that counts.
    signature: Option<(String, String)>,
    options: &'a RerunOptions<'a>,
    /// The one that the workspace holds.
    commit: Option<String>,
    /// Why the last run without a result had none.
    trouble: String,
}

/// Whether two tests share their file or their name.
fn may_be_renamed(a: &str, b: &str) -> bool {
    a.split("::").next() == b.split("::").next() || a.rsplit("::").next() == b.rsplit("::").next()
}

impl Bench<'_> {
    /// `None` if it was stopped.
    fn observe(&mut self, commit: &str) -> Option<Observation> {
        let observation = self.try_to_observe(commit).unwrap_or_else(|error| {
            self.trouble = format!("{error:#}");
            Some(Observation::Untestable)
        });
        // Ctrl-C reaches git too, and its failure says nothing about the commit.
        observation.filter(|_| !self.options.stop.load(Ordering::Relaxed))
    }

    /// `None` if it was stopped. A polluter may have had another name, and the commit that renamed it is no cause.
    fn run(&mut self) -> Result<Option<Trial>> {
        let Some(trial) = self.rerun.once()? else { return Ok(None) };
        let lacking = Vec::from_iter(self.polluters.clone().into_iter().filter(|id| trial.lacks(id)));
        let Selection::InOrder(planned) = self.rerun.conditions.plan.tests.clone() else { return Ok(Some(trial)) };
        if lacking.is_empty() || trial.outcome(self.test_id) != TrialOutcome::Passed {
            return Ok(Some(trial));
        }
        if self.stand_ins.is_none() {
            let Some(suite) = self.run_with(Selection::All)? else { return Ok(None) };
            let ids = suite.history.tests.iter().map(|test| &test.id);
            let is_stand_in = |id: &&String| !planned.contains(id) && lacking.iter().any(|own| may_be_renamed(own, id));
            self.stand_ins = Some(ids.filter(is_stand_in).cloned().collect());
        }
        match self.stand_ins.clone().filter(|ids| !ids.is_empty()) {
            Some(stand_ins) => self.run_with(Selection::InOrder([stand_ins, planned].concat())),
            None => Ok(Some(trial)),
        }
    }

    fn run_with(&mut self, tests: Selection) -> Result<Option<Trial>> {
        let usual = std::mem::replace(&mut self.rerun.conditions.plan.tests, tests);
        let trial = self.rerun.once();
        self.rerun.conditions.plan.tests = usual;
        trial
    }

    fn try_to_observe(&mut self, commit: &str) -> Result<Option<Observation>> {
        if self.commit.take().as_deref() != Some(commit) {
            self.workspace.switch_to(commit)?;
            self.workspace.set_up(&self.folder, self.options.timeout, self.options.stop)?;
        }
        self.commit = Some(commit.to_owned());
        let Some(trial) = self.run()? else { return Ok(None) };
        let (observation, trouble) = match (trial.outcome(self.test_id), &self.signature) {
            (TrialOutcome::Passed, _) => return Ok(Some(Observation::Passed)),
            (TrialOutcome::Failed(own), Some((key, title))) if own.key != *key && own.title != *title => {
                let advice = "Pass --any-failure if that is the same fault.";
                (Observation::Unclear, format!("it fails with `{}`, not with `{title}`. {advice}", own.title))
            }
            (TrialOutcome::Failed(_), _) => return Ok(Some(Observation::Failed)),
            (TrialOutcome::TimedOut, _) => (Observation::Unclear, "it timed out; raise --timeout".to_owned()),
            (TrialOutcome::NotRun(_), _) if trial.lacks(self.test_id) => {
                (Observation::Absent, "the command runs no such test".to_owned())
            }
            (TrialOutcome::NotRun(reason), _) if trial.has_build_failure() => (Observation::Untestable, reason),
            (TrialOutcome::NotRun(reason), _) => (Observation::Unclear, reason),
        };
        self.trouble = trouble;
        Ok(Some(observation))
    }
}
