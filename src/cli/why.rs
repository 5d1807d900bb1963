//! `why`.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::args::Format;
use super::attended::{TICK, stop_flag, tell_workbench};
use super::output::note;
use super::{Exit, Session};
use crate::analysis::Scope;
use crate::app::{Answer, Desk, Inquiry, InquiryOptions, InquiryProgress};
use crate::hunt::Axis;
use crate::model::text::{count, shell_words};
use crate::model::{Conditions, Culprit, Diagnosis, Period};
use crate::report::diagnosis as report;
use crate::report::markdown::code;
use crate::why::Pause;

#[derive(Args)]
pub struct WhyArgs {
    /// Its id, or any part that fits one test. With no history, the runner's id for it
    test: String,
    /// Start no run after this long; the same command then goes on from there [default: 20m]
    #[arg(long, value_name = "LENGTH")]
    budget: Option<Period>,
    /// For each run [default: 10m]
    #[arg(long, value_name = "LENGTH")]
    timeout: Option<Period>,
    /// An environment variable to try with these values; may be repeated
    #[arg(long, value_name = "NAME=A,B")]
    axis: Vec<Axis>,
    /// Never keep the processors busy on purpose
    #[arg(long)]
    no_stress: bool,
    /// Explain whichever failure comes first, even if the history has none like it
    #[arg(long)]
    any_failure: bool,
    /// Start again instead of resuming an unfinished search
    #[arg(long)]
    restart: bool,
    /// The file or folder that the command always writes its report to
    #[arg(long, value_name = "PATH")]
    report: Option<PathBuf>,
    /// Leave the history as it is
    #[arg(long)]
    no_store: bool,
    /// The command that runs the whole suite [default: the runner's usual one]
    #[arg(last = true)]
    command: Vec<String>,
}

impl WhyArgs {
    fn options(&self) -> InquiryOptions {
        let usual = InquiryOptions::default();

        InquiryOptions {
            budget: self.budget.map_or(usual.budget, Period::duration),
            timeout: self.timeout.map_or(usual.timeout, Period::duration),
            axes: self.axis.clone(),
            may_stress: !self.no_stress,
            takes_any_failure: self.any_failure,
            restarts: self.restart,
        }
    }
}

/// Carries out the search. A terminal is shown each run, and a log only each new step.
fn pursue(inquiry: &Inquiry, options: &InquiryOptions) -> Result<Answer> {
    let stop = stop_flag()?;
    let spinner = ProgressBar::new_spinner();
    spinner.enable_steady_tick(TICK);
    let previous = RefCell::new(String::new());
    let answer = inquiry.pursue(options, &stop, &|InquiryProgress { run, step }| {
        let step = report::step(step);
        let line = format!("Run {run}. {step}");
        tell_workbench(&line);
        if !spinner.is_hidden() {
            spinner.set_message(line);
        } else if previous.replace(step.clone()) != step {
            note(line);
        }
    });
    spinner.finish_and_clear();
    answer
}

impl Session {
    pub(super) fn why(&mut self, args: &WhyArgs) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let inquiry = {
            let desk = self.open()?;
            let analysis = desk.analyse(desk.history()?, Scope { window: self.settings.window, ..Scope::default() });
            let given = Conditions { command: args.command.clone(), report: args.report.clone(), ..Default::default() };
            desk.inquiry(&analysis, &args.test, given, &std::env::current_dir()?)?
        };
        if args.command.is_empty() {
            note(format_args!("Using `{}`; give another command after --.", shell_words(&inquiry.conditions.command)));
        }
        let answer = pursue(&inquiry, &args.options())?;
        if answer.resumed_runs > 0 {
            note(format_args!("Resumed after {} of an unfinished search.", count(answer.resumed_runs, "run")));
        }
        if as_json {
            self.out.json(document(&answer))?;
        } else {
            self.show_answer(&answer)?;
        }
        if answer.pause.is_some() {
            return Ok(Exit::Trouble);
        }
        if !args.no_store {
            Desk::create(&self.db, self.settings.clone())?.record_diagnosis(&answer.diagnosis, answer.runner)?;
        }
        let has_no_cause = matches!(answer.diagnosis.findings.cause, Culprit::Unclear | Culprit::NotReproduced);
        Ok(if has_no_cause { Exit::Finding } else { Exit::Done })
    }

    fn show_answer(&mut self, Answer { diagnosis, pause, other_failures, .. }: &Answer) -> Result<()> {
        let findings = &diagnosis.findings;
        self.out.heading(&diagnosis.test_id)?;
        let headline = pause.map_or_else(|| report::headline(findings), |pause| unfinished(pause, findings.runs));
        self.out.indented([headline].into_iter().chain(report::evidence(findings)))?;
        if let Some(reproduction) = &findings.reproduction {
            self.out.line(format_args!("\nTo make it fail:\n  {}", reproduction.repro))?;
        } else if let Some(title) = other_failures.first() {
            self.out.line(format_args!("  It failed in another way than in the history: {title}"))?;
            self.out.line("  Add --any-failure to explain that failure instead.")?;
        }
        Ok(())
    }

    /// Prints the diagnosis of a test that has no run in the window.
    pub(super) fn show_diagnosis_alone(&mut self, diagnosis: &Diagnosis, format: Format) -> Result<()> {
        let test_id = &diagnosis.test_id;
        match format {
            Format::Json => self.out.json(json!({
                "test_id": test_id, "verdict": null, "reasons": [], "polluters": [], "diagnosis": report::json(diagnosis),
            }))?,
            Format::Markdown => self.out.document(&format!("# {}\n\n{}", code(test_id), report::markdown(diagnosis)))?,
            _ => {
                self.out.heading(test_id)?;
                self.out.line("It has no run in this window.")?;
                self.show_diagnosis(diagnosis)?;
            }
        }
        Ok(())
    }

    pub(super) fn show_diagnosis(&mut self, diagnosis: &Diagnosis) -> Result<()> {
        self.out.heading(format_args!("\n{}", report::HEADING))?;
        self.out.indented(report::sentences(diagnosis))?;
        if let Some(repro) = report::repro(&diagnosis.findings) {
            self.out.line(format_args!("    {repro}"))?;
        }
        Ok(())
    }
}

fn unfinished(pause: Pause, runs: usize) -> String {
    format!("Unfinished: {pause} after {}. Give the same command again to go on.", count(runs, "run"))
}

fn document(answer: &Answer) -> Value {
    let mut document = report::json(&answer.diagnosis);
    document["other_failures"] = answer.other_failures.clone().into();
    if let Some(pause) = answer.pause {
        document["cause"] = Value::Null;
        document["text"] = unfinished(pause, answer.diagnosis.findings.runs).into();
    }
    document
}
