//! A proof under the knobs with which the test failed in a hunt.

use anyhow::{Context, Result, bail, ensure};

use super::predecessors::Predecessors;
use super::{Baseline, Basis, Proof, Verification, lost_runs};
use crate::analysis::{Experiment, Repro, Verdict};
use crate::app::stored_command::{LocalPaths, mask_command};
use crate::app::{Hunt, HuntTarget, SuiteKind, SuiteSettings};
use crate::failure::MASK;
use crate::hunt::Axis;
use crate::ingest::masked_value;
use crate::model::{Dimensions, Execution, History, Runner, Selection, TestId, Timestamp, knob};

/// Whether a stored argument may be repeated unasked. A history may come from anywhere, and some options run programs.
fn is_harmless(argument: &str) -> bool {
    !argument.starts_with(['-', '@'])
        || argument.starts_with("-tags")
        || ["-race", "-k", "-m", "-q", "-v"].contains(&argument)
}

/// Fails unless the suite can be run with each knob as it was.
fn check_knobs(hunt_target: &HuntTarget, earlier: &Dimensions) -> Result<()> {
    let axes = [hunt_target.suite.axes(), hunt_target.axes.clone()].concat();
    let needs_nothing = [(knob::RACE, "off"), (knob::ORDER, "fixed"), (knob::WORKERS, "0")];
    for (name, value) in knob::settings(earlier).filter(|setting| !needs_nothing.contains(setting)) {
        let is_secret = value.contains(MASK);
        let is_offered = axes
            .iter()
            .any(|axis| axis.name == name && axis.values.iter().any(|offered| offered == value || is_secret));
        let advice = match Axis::variable(name, [value]) {
            Ok(_) => format!(
                "pass --axis {name}={}, since a history is not trusted to set variables",
                if is_secret { "VALUE" } else { value }
            ),
            Err(_) => "run it with the same runner and plugins as the hunt".to_owned(),
        };
        ensure!(is_offered, "it failed with {name}={value}; {advice}");
    }
    Ok(())
}

/// Whether the suite would run the very command that failed. Another might leave out the test that pollutes.
fn repeats_the_command(hunt_target: &HuntTarget, repro: &Repro, paths: &LocalPaths) -> bool {
    let config = hunt_target.matrix(0).repeat(&repro.dimensions, 0);
    // An older version stored commands as they were typed, so both sides are brought to one form.
    let as_stored = |line: &str| masked_value(knob::REPRO, &mask_command(&paths.hide_in_line(line)));
    (0..hunt_target.suite.parts().len())
        .any(|part| as_stored(&hunt_target.suite.repro(part, &config)) == as_stored(&repro.command))
}

impl Verification<'_> {
    /// Finds the newest hunt after `since` in which the test failed.
    fn failing_hunt(&self, since: Option<Timestamp>) -> Option<Experiment> {
        let history = &self.analysis.history;
        let is_recent =
            |hunt: &Experiment| hunt.executions.last().is_some_and(|last| history[last.run].started_at >= since);
        let mut hunts = Experiment::all(history, self.subject.test?).into_iter();
        let hunt = hunts.find(|hunt| hunt.rate.hits > 0 && !hunt.is_verification).filter(is_recent)?;
        // A test that always failed here and flakes in CI had another problem here.
        (hunt.verdict == Verdict::Flaky || self.rate_in_ci().hits == 0).then_some(hunt)
    }

    /// The user's suite, or else that of the hunt. The test keeps its neighbours, who may be the cause.
    fn suite(&self, repro: &Repro) -> Result<SuiteSettings> {
        let options = &self.request.options;
        let blank = SuiteSettings::default();
        if let Some(suite) = &self.request.suite {
            return Ok(suite.clone());
        }
        if !options.command.is_empty() {
            return Ok(SuiteSettings { command: options.command.clone(), report: options.report.clone(), ..blank });
        }
        let stored = repro.dimensions.get(knob::ARGUMENTS);
        let arguments: Vec<String> = match stored {
            Some(list) => serde_json::from_str(list)
                .context("the hunt's stored arguments cannot be read; give the test command after `--`")?,
            None => Vec::new(),
        };
        let paths = LocalPaths::new(&self.desk.settings.root);
        let arguments = Vec::from_iter(arguments.iter().map(|word| paths.restore(word)));
        if let Some(option) = arguments.iter().find(|argument| !is_harmless(argument)) {
            bail!(
                "it failed under `{option}`, which is not repeated on a history's word; \
                 put it in one of the [suites], and pass --suite"
            );
        }
        let id = &self.subject.id;
        match (self.subject.runner, id.split_once("::").filter(|_| !id.starts_with(['-', '@']))) {
            (Some(Runner::Pytest), Some(_)) => {
                Ok(SuiteSettings { runner: SuiteKind::Pytest, command: arguments, ..blank })
            }
            (Some(Runner::Go), Some((package, _))) => Ok(SuiteSettings {
                runner: SuiteKind::Go,
                command: vec![package.to_owned()],
                build_flags: arguments,
                ..blank
            }),
            _ => bail!("say how to run {id}: `flakedesk verify TEST -- COMMAND`, or --suite NAME"),
        }
    }

    /// The tests that ran before it in its process, in one stored run.
    fn predecessors_in(&self, history: &History, test: TestId, run: &Execution) -> Result<Vec<String>> {
        let lanes = self.desk.order(history, run.run, run.variant)?;
        let lane = lanes.iter().map(|lane| &lane.tests).find(|tests| tests.contains(&test));
        let before = lane.into_iter().flatten().take_while(|&&other| other != test);
        Ok(before.map(|&other| history[other].id.clone()).collect())
    }

    /// Compares the hunt's failures with the newest verification, which has just been stored.
    fn compare_predecessors(&self, hunt: &Experiment) -> Result<Predecessors> {
        let mut predecessors = Predecessors::default();
        for run in hunt.executions.iter().filter(|run| run.failed()) {
            predecessors.failed_after(self.predecessors_in(&self.analysis.history, hunt.test, run)?);
        }
        let history = self.desk.history()?;
        let test = history.test_ids().find(|&test| history[test].id == self.subject.id);
        let newest =
            test.and_then(|test| Experiment::all(&history, test).into_iter().find(|hunt| hunt.is_verification));
        let newest = newest.context("the runs were not stored")?;
        for run in &newest.executions {
            predecessors.passed_after(self.predecessors_in(&history, newest.test, run)?);
        }
        Ok(predecessors)
    }

    /// Returns `None` if no hunt has made the test fail with this command.
    pub(super) fn after_hunt(&self, since: Option<Timestamp>) -> Result<Option<Proof>> {
        let Self { desk, subject, request, analysis } = *self;
        let Some(hunt) = self.failing_hunt(since) else { return Ok(None) };
        let Some(repro) = hunt.repros.first() else { return Ok(None) };
        let earlier = &repro.dimensions;
        let with_race = earlier.get(knob::RACE).is_some_and(|race| race == "on");
        let hunt_target = (request.hunt_target)(&self.suite(repro)?, Selection::All, with_race)?;
        // Another kind of command lacks the hunt's own knobs, and has to show its failure on the earlier commit.
        let is_from_known_runner = earlier.contains_key(knob::HASH_SEED) || earlier.contains_key(knob::PROCESSORS);
        if !is_from_known_runner || request.options.command.is_empty() {
            check_knobs(&hunt_target, earlier)?;
        }
        if !repeats_the_command(&hunt_target, repro, &LocalPaths::new(&desk.settings.root)) {
            return Ok(None);
        }

        let commit = hunt.commit(&analysis.history).map(String::from);
        let mut proof = Proof::new(subject, Baseline { basis: Basis::Hunt, rate: hunt.flake_rate(), commit });
        let again = Hunt {
            hunt_targets: vec![hunt_target],
            runs: Some(self.planned_runs(&proof)),
            jobs: request.jobs,
            timeout: request.options.timeout,
            seed: request.seed,
            verifying: Some((earlier, &subject.id)),
            stop: request.options.stop,
        };
        let progress =
            |ended: usize, all: usize| (request.options.progress)(&format!("run {} of {all}", all.min(ended + 1)));
        let hunted = desk.hunt(&again, progress)?;
        let result = hunted.tests.iter().find(|result| hunted.history[result.test].id == subject.id);
        let result = result
            .with_context(|| format!("{} did not run; check the command, and that it is not skipped", subject.id))?;
        proof.now = result.rate;
        if let Some(failure) = result.repros.first() {
            proof.failure = failure.signature.map(|signature| hunted.history[signature].title.clone());
            proof.repro = Some(failure.command.clone());
        }
        let lost: usize = hunted.jobs.iter().map(|job| job.rate.hits).sum();
        proof.doubts.extend((lost > 0).then(|| lost_runs(lost)));
        if proof.is_verified() {
            proof.doubts.extend(self.compare_predecessors(&hunt)?.doubt(|id| self.is_waived(id)));
        }
        Ok(Some(proof))
    }
}
