//! `backlog`, `show` and `clusters`.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::args::{Filter, Format};
use super::output::verdict_style;
use super::{Exit, Session};
use crate::analysis::{Analysis, Detector, News};
use crate::app::{Desk, Owners, TestDetail, find_test, news_since, trial_named};
use crate::model::text::{count, grouped, hours};
use crate::model::{Attempt, Execution, Period, TimeError, Timestamp};
use crate::report::backlog::{Backlog, FEW_TESTS};
use crate::report::ticket::Tickets;
use crate::report::triage::{self, Work};
use crate::report::{Fit, in_common, json, outcomes, summary, wording};

const TIMELINE_LENGTH: usize = 60;
const FAILURES_LISTED: usize = 10;

#[derive(Args, Default)]
pub struct BacklogFlags {
    /// Include stable tests, and list every test of each problem
    #[arg(long)]
    pub all: bool,
    /// evidence, sha-history, pass-rate, decay, retry, flip-rate, or a tool whose flags you imported [default: evidence]
    #[arg(long, value_name = "NAME")]
    pub detector: Option<String>,
    /// List only the tests that CODEOWNERS gives to this owner
    #[arg(long, value_name = "NAME")]
    pub owner: Option<String>,
    /// List only what is new, or came back, since a date or in the last 7d, say
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub since: Option<Timestamp>,
    /// The half-life of the decay score [default: half the window]
    #[arg(long, value_name = "LENGTH")]
    pub half_life: Option<Period>,
    #[command(flatten)]
    pub filter: Filter,
}

/// Reads a point in time, which is either a date or a length counted back from now.
fn moment(text: &str) -> Result<Timestamp, TimeError> {
    text.parse().map(|length: Period| Timestamp::now() - length).or_else(|_| text.parse())
}

impl Session {
    pub(super) fn backlog(&mut self, mut desk: Desk, flags: &BacklogFlags) -> Result<Exit> {
        let as_json = self.wants_json()?;
        // An imported tool only says which tests to list. Their verdicts are our own.
        let (detector, tool) = match flags.detector.as_deref() {
            None => (Detector::Evidence, None),
            Some(name) if let Ok(built_in) = name.parse::<Detector>() => (built_in, None),
            Some(tool) => (Detector::Evidence, Some(tool)),
        };
        desk.settings.detectors.half_life = flags.half_life.or(desk.settings.detectors.half_life);
        let (history, scope) = self.history_and_scope(&desk, &flags.filter)?;
        let look = desk.last_look();
        // JSON does not mark what is new.
        let analysis = if as_json { desk.analyse(history, scope) } else { desk.analyse_after(look, history, scope) };
        let mut findings = analysis.backlog(detector, flags.all || tool.is_some());
        let owners = desk.owners(&analysis.history)?;
        if let Some(tool) = tool {
            let comparison = desk.compare(&analysis)?;
            let detector_flags = &trial_named(&comparison, Some(tool))?.card.detector_flags;
            findings.retain(|finding| detector_flags.flags_now(finding.test));
        }
        if let Some(name) = &flags.owner {
            let known = owners.all();
            ensure!(!known.is_empty(), "no test has an owner; run this in a checkout with a CODEOWNERS file");
            ensure!(
                known.iter().any(|owner| Owners::is_called(owner, name)),
                "`{name}` owns no test; the owners are: {}",
                known.join(", ")
            );
            findings.retain(|finding| owners.is_owner(finding.test, name));
        }
        let triage = desk.triage(&analysis)?;
        let news = match flags.since {
            Some(since) => analysis.news(&triage, since),
            None if as_json => News::default(),
            None => news_since(look, &analysis, &triage),
        };
        let work = Work { triage: &triage, news: &news };
        if flags.since.is_some() {
            findings.retain(|finding| news.concerns(finding.test));
        }
        analysis.sink_settled(&mut findings, &triage);
        self.note_shown(&desk, &analysis.history, findings.iter().map(|finding| finding.test));
        if as_json {
            self.out.json(json::backlog(&analysis, &owners, &triage, detector, tool, findings))?;
        } else if !analysis.findings.is_empty() {
            if !findings.is_empty() {
                let most_tests = if flags.all { usize::MAX } else { FEW_TESTS };
                self.out.rows(&Backlog::new(&analysis, &owners, work, detector).document(&findings, most_tests))?;
            }
            let owned = flags.owner.as_ref().map(|name| format!("of {name}"));
            let headline = match owned.or(tool.map(|name| format!("flagged by {name}"))) {
                Some(whose) => format!(
                    "{} {whose} · {} lost a week",
                    count(findings.len(), "test"),
                    hours(findings.iter().map(|finding| finding.cost.hours).sum())
                ),
                None => work.headline(&analysis, detector, usize::MAX),
            };
            self.out.line(format_args!("{headline}\n{}", wording::basis(&analysis)))?;
        }
        // The process is about to end, and freeing every test one by one would take a twentieth of its time.
        std::mem::forget(analysis);
        Ok(Exit::Done)
    }

    pub(super) fn show(&mut self, part: &str, filter: &Filter) -> Result<Exit> {
        let format = self.format([Format::Table, Format::Json, Format::Markdown])?;
        let desk = self.open()?;
        let analysis = self.analyse(&desk, filter)?;
        let test = find_test(&analysis.history.tests, part)?;
        self.note_shown(&desk, &analysis.history, [test]);
        let id = &analysis.history[test].id;
        // A test that only `why` has run has a diagnosis, but no finding.
        if let (None, Some(diagnosis)) = (analysis.finding(test), desk.diagnosis(id)?) {
            self.show_diagnosis_alone(&diagnosis, format)?;
            return Ok(Exit::Done);
        }
        let finding =
            analysis.finding(test).with_context(|| format!("{id} did not run in this window; try --window all"))?;
        let owners = desk.owners(&analysis.history)?;
        let triage = desk.triage(&analysis)?;
        if format == Format::Markdown {
            let quarantine = desk.quarantine(&analysis.history.tests)?;
            let tickets = Tickets { analysis: &analysis, owners: &owners, triage: &triage, quarantine: &quarantine };
            self.out.document(&tickets.write(&desk, &[test])?.concat())?;
            return Ok(Exit::Done);
        }
        let test_detail = desk.test_detail(&analysis, test)?;
        let truth = desk.truth(&analysis.history)?;
        if format == Format::Json {
            self.out.json(json::test_detail(&analysis, &owners, &triage, finding, &test_detail, &truth))?;
            return Ok(Exit::Done);
        }
        self.out.heading(id)?;
        self.out.styled(finding.verdict.word(), verdict_style(finding.verdict))?;
        let owned: String = owners.of(test).iter().map(|owner| format!(" · {owner}")).collect();
        self.out.line(format_args!(" · {}{owned}\n", wording::summary(finding)))?;
        let labels = truth.opinions(test).map(wording::label_details).unwrap_or_default();
        self.out.indented(analysis.reasons(finding).iter().chain(&labels))?;
        if let Some(diagnosis) = &test_detail.diagnosis {
            self.show_diagnosis(diagnosis)?;
        }
        if !test_detail.in_common.found.is_empty() {
            self.out.heading(format_args!("\n{}", in_common::HEADING))?;
            self.out.indented(in_common::lines(&analysis.history, &test_detail.in_common))?;
        }
        if let Some(test_triage) = triage.of(test) {
            self.out.heading(format_args!("\nTriage: {}", test_triage.state))?;
            self.out.indented(triage::sentences(&analysis.history, test_triage))?;
        }
        if let Some(hunt) = test_detail.hunt.as_ref() {
            self.out.line("")?;
            self.show_hunt(&analysis.history, hunt, "In a hunt")?;
        }
        if !test_detail.timeline.runs.is_empty() {
            self.show_timeline(&analysis, &test_detail)?;
        }
        self.show_failures(&analysis, &test_detail)?;
        Ok(Exit::Done)
    }

    fn show_timeline(&mut self, analysis: &Analysis, TestDetail { timeline, .. }: &TestDetail) -> Result<()> {
        let runs = &timeline.runs[timeline.runs.len().saturating_sub(TIMELINE_LENGTH)..];
        let heading = format!("Latest {}", count(runs.len(), "run"));
        let lanes = outcomes::lanes(analysis, timeline, &timeline.variants, runs);
        let rows = lanes.into_iter().map(|lane| [lane.name, lane.glyphs]);
        self.out.line("")?;
        self.out.table(&[("Variant", Fit::Left), (&heading, Fit::Left)], rows)?;
        self.out.line(outcomes::LEGEND)?;
        if let Some(durations) = wording::durations(&timeline.durations) {
            self.out.line(format_args!("\nDuration: {durations}"))?;
        }
        Ok(())
    }

    fn show_failures(&mut self, analysis: &Analysis, test_detail: &TestDetail) -> Result<()> {
        let history = &analysis.history;
        let failed: Vec<_> = outcomes::failed_executions(&test_detail.timeline).collect();
        let text =
            |attempts: &[Attempt]| attempts.iter().rev().find_map(|attempt| test_detail.failure(attempt.failure?));
        let row = |(execution, attempts): &&(Execution, Vec<_>)| {
            let title = text(attempts).map_or(wording::NO_TEXT, |failure| &failure.signature.title).to_owned();
            [
                outcomes::glyph(analysis, execution).to_string(),
                wording::run(history, execution.run),
                history[execution.variant].clone(),
                title,
            ]
        };
        if !failed.is_empty() {
            self.out.line("")?;
            let heading = format!("Latest failures, of {}", grouped(failed.len()));
            self.out.table(
                &[("", Fit::Left), (&heading, Fit::Prose), ("Variant", Fit::Left), ("Failure", Fit::Prose)],
                failed.iter().take(FAILURES_LISTED).map(row),
            )?;
        }
        if let Some(failure) = failed.iter().find_map(|(_, attempts)| text(attempts)) {
            self.out.heading("\nThe newest failure")?;
            self.out.line(wording::failure_text(failure))?;
        }
        let failed_attempts =
            failed.iter().take(1).flat_map(|(_, attempts)| attempts).filter(|attempt| attempt.failed());
        if let Some(output) = failed_attempts.rev().find_map(|attempt| test_detail.output(attempt)) {
            self.out.heading("\nIts output")?;
            self.out.line(output)?;
        }
        Ok(())
    }

    pub(super) fn clusters(&mut self, filter: &Filter) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let desk = self.open()?;
        let analysis = self.analyse(&desk, filter)?;
        let history = &analysis.history;
        if as_json {
            self.out.json(json::clusters(&analysis))?;
            return Ok(Exit::Done);
        }
        self.out.rows(&summary::clusters(&analysis).build())?;
        let incidents = analysis.incidents().iter().map(|incident| {
            let cause =
                analysis.cause_of(incident).map_or(wording::NO_TEXT, |signature| &history[signature].title).to_owned();
            [wording::run(history, incident.run), grouped(incident.tests.len()), cause]
        });
        if !analysis.incidents().is_empty() {
            self.out.line("")?;
            self.out.table(
                &[("Incident", Fit::Prose), ("Tests", Fit::Right), ("Commonest failure", Fit::Prose)],
                incidents,
            )?;
        }
        Ok(Exit::Done)
    }
}
