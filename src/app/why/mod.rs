//! `why`: from what the history suggests, through experiments, to a diagnosis.

mod bench;
mod journal;
mod leads;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use self::bench::LiveBench;
use self::journal::Journal;
use super::rerun::{is_part_of_an_id, usual_command};
use super::{Desk, Lab, find_test, variable};
use crate::analysis::Analysis;
use crate::hunt::{Axis, Checkout};
use crate::model::{Conditions, Culprit, Diagnosis, Findings, Plan, Reproduction, Runner, Selection, Timestamp};
use crate::runner::TestCommand;
use crate::why::{Case, Conclusion, Knob, Pause, Step, search};

/// These are the zone of most CI machines, the two ends of the day, and a zone that is off by a half hour.
const TIME_ZONES: [&str; 4] = ["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kolkata"];
const HASH_SEEDS: [&str; 4] = ["1", "2", "3", "4"];
const LOCALE: &str = "LC_ALL";

/// A question that is ready to be put to the test. It holds no history, so it can go to another thread.
pub struct Inquiry {
    /// What will be run. It is the user's own command or the runner's usual one, and never a stored one.
    pub conditions: Conditions,
    case: Case,
    /// Whether the history has the test. If not, its id is as the user typed it, and the runner has yet to confirm it.
    is_known: bool,
    root: PathBuf,
    state_folder: Option<PathBuf>,
    author: String,
    now: fn() -> Timestamp,
}

pub struct InquiryOptions {
    /// No run starts once this much time has passed.
    pub budget: Duration,
    /// The time limit for each run.
    pub timeout: Duration,
    /// Variables to try, beside the usual ones.
    pub axes: Vec<Axis>,
    pub may_stress: bool,
    /// Whether a failure counts even if the history has none like it.
    pub takes_any_failure: bool,
    /// Whether the runs of an unfinished search are thrown away.
    pub restarts: bool,
}

impl Default for InquiryOptions {
    fn default() -> Self {
        Self {
            budget: Duration::from_mins(20),
            timeout: Duration::from_mins(10),
            axes: Vec::new(),
            may_stress: true,
            takes_any_failure: false,
            restarts: false,
        }
    }
}

/// How far the search has come. It is reported before each run.
pub struct InquiryProgress<'a> {
    /// The run's number. It counts from 1, and goes on counting in a resumed search.
    pub run: usize,
    pub step: &'a Step,
}

pub struct Answer {
    /// After a pause it has no cause yet, and is not to be recorded.
    pub diagnosis: Diagnosis,
    pub pause: Option<Pause>,
    pub runner: Option<Runner>,
    /// The titles of failures that did not count, because they had another signature.
    pub other_failures: Vec<String>,
    /// How many of its runs came from an unfinished search.
    pub resumed_runs: usize,
}

impl Desk {
    /// `given` has the user's command, which may be empty, and `here` is where it starts.
    pub fn inquiry(&self, analysis: &Analysis, name: &str, given: Conditions, here: &Path) -> Result<Inquiry> {
        let known = match find_test(&analysis.history.tests, name) {
            Err(error) if is_part_of_an_id(name, &analysis.history) => return Err(error),
            found => found.ok(),
        };
        let test_id = known.map_or(name, |test| &analysis.history[test].id);

        let root = if here.starts_with(&self.settings.root) { &self.settings.root } else { here };
        let mut conditions = Conditions { folder: here.strip_prefix(root)?.to_owned(), ..given };
        if conditions.command.is_empty() {
            let runner = known.and_then(|test| analysis.history[test].runner).or(Runner::suggested_by(test_id));
            let advice = || format!("say how to run {test_id}: `flakedesk why TEST -- COMMAND`");
            conditions.command = usual_command(runner.with_context(advice)?, test_id);
        }
        let command = TestCommand::recognise(&conditions.command, conditions.report.clone())?;
        let mut case = Case { test_id: test_id.to_owned(), abilities: command.abilities(), ..Case::default() };
        if let Some(test) = known {
            self.add_leads(&mut case, analysis, test)?;
        }
        Ok(Inquiry {
            conditions,
            case,
            is_known: known.is_some(),
            root: root.to_owned(),
            state_folder: self.settings.state_folder.clone(),
            author: self.settings.author.clone(),
            now: self.now,
        })
    }
}

/// Adds values to try for a variable, leaving out the one that it has on this machine anyway.
fn add_knob(knobs: &mut Vec<Knob>, name: &str, values: &[impl ToString]) {
    let ambient = variable(name).unwrap_or_default();
    let earlier = knobs.extract_if(.., |knob| knob.name == name).flat_map(|knob| knob.values);
    let mut values = indexmap::IndexSet::<String>::from_iter(earlier.chain(values.iter().map(ToString::to_string)));
    values.shift_remove(&ambient);
    knobs.push(Knob { name: name.to_owned(), values: values.into_iter().collect(), ambient });
}

impl Inquiry {
    /// Runs tests until there is an answer, the budget is spent or `stop` is set. Nothing is stored in the history.
    pub fn pursue(
        &self,
        options: &InquiryOptions,
        stop: &AtomicBool,
        progress: &dyn Fn(&InquiryProgress),
    ) -> Result<Answer> {
        let lab = Lab::new(&self.conditions, &self.root, options.timeout)?;
        let checkout = Checkout::here();
        let mut journal = Journal::new(self.state_folder.as_deref(), &self.root, &self.case.test_id, &self.conditions);
        let resumed_runs = if options.restarts { 0 } else { journal.resume() };
        let deadline = Instant::now().checked_add(options.budget);
        let mut bench = LiveBench::new(&lab, &mut journal, deadline, stop, progress);

        let mut case = self.case(options, lab.command.runner());
        let conclusion = std::thread::scope(|scope| {
            // The repro needs the runner's help text, which takes as long to get as a short run.
            scope.spawn(|| lab.repro(&Plan::of(Selection::Only(vec![self.case.test_id.clone()])), false));
            case.test_id = bench.identify(&self.case.test_id, self.is_known)?;
            search(&case, &mut bench)
        })?;
        let pause = conclusion.cause.as_ref().err().copied();
        if pause.is_some() {
            journal.save()?
        } else {
            journal.discard()
        }

        let other_failures = conclusion.other_failures.clone();
        let diagnosis = Diagnosis {
            test_id: case.test_id,
            findings: self.findings(conclusion, &lab),
            commit: checkout.commit,
            author: self.author.clone(),
            made_at: (self.now)(),
        };
        Ok(Answer { diagnosis, pause, runner: lab.command.runner(), other_failures, resumed_runs })
    }

    fn case(&self, options: &InquiryOptions, runner: Option<Runner>) -> Case {
        let mut case = Case { may_stress: options.may_stress, ..self.case.clone() };
        if options.takes_any_failure {
            case.signatures.clear();
        }
        for axis in &options.axes {
            add_knob(&mut case.knobs, &axis.name, &axis.values);
        }
        add_knob(&mut case.knobs, Culprit::TIME_ZONE, &TIME_ZONES);
        add_knob(&mut case.knobs, LOCALE, &["C"]);
        if runner.is_none_or(|runner| runner == Runner::Pytest) {
            let is_pinned = variable(Culprit::HASH_SEED).is_some_and(|seed| seed != "random")
                || self.conditions.command.iter().any(|word| word.starts_with(Culprit::HASH_SEED));
            case.has_random_hash_seed = !is_pinned;
            if is_pinned {
                add_knob(&mut case.knobs, Culprit::HASH_SEED, &HASH_SEEDS);
            }
        }
        case
    }

    fn findings(&self, conclusion: Conclusion, lab: &Lab) -> Findings {
        let reproduction = conclusion.failing.map(|(setup, rate, signature)| Reproduction {
            repro: lab.repro(&setup.plan, setup.is_stressed),
            conditions: Conditions { plan: setup.plan, is_stressed: setup.is_stressed, ..self.conditions.clone() },
            error_sig: signature.key,
            title: signature.title,
            rate,
        });
        Findings {
            cause: conclusion.cause.unwrap_or(Culprit::Unclear),
            reproduction,
            opposite: conclusion.opposite,
            ruled_out: conclusion.ruled_out,
            runs: conclusion.runs,
        }
    }
}
