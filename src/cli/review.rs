//! `runs show`, and the same for reports under inspection.

use anyhow::Result;

use super::output::{note, tone_style};
use super::{Exit, Session};
use crate::app::{Desk, Group, Inspection, Review};
use crate::model::text::{count, grouped};
use crate::report::{Cell, Fit, Listing, Row, gate, review as report, wording};

/// For each cause, at most this many tests are printed, and this many lines of its error.
const MOST_TESTS: usize = 20;
const MOST_LINES: usize = 20;

impl Session {
    pub(super) fn show_run(&mut self, desk: &Desk, id: Option<&str>) -> Result<Exit> {
        let as_json = self.wants_json()?;
        let review = desk.review_named(id)?;
        if as_json {
            self.out.json(report::document(&review))?;
        } else {
            self.review(&review, desk)?;
        }
        Ok(Exit::Done)
    }

    /// Opens the workbench on the run. With no terminal, prints the run and then the reports' backlog.
    pub(super) fn inspect_run(&mut self, mut inspection: Inspection, mut notice: Option<String>) -> Result<()> {
        if let Err(error) = inspection.judge_against(&self.db) {
            let remark = format!("Judged without the history, which cannot be read: {error:#}");
            note(&remark);
            notice.get_or_insert(remark);
        }
        if self.is_interactive() {
            return self.workbench(inspection.into_desk()?, notice).map(drop);
        }
        self.review(&inspection.review()?, &inspection.reports)?;
        self.out.heading("\nBy these reports alone")?;
        self.workbench(inspection.reports, notice).map(drop)
    }

    /// Prints a table of the causes, and then each one's error. The failures' texts are read from `texts`.
    fn review(&mut self, review: &Review, texts: &Desk) -> Result<()> {
        gate::warnings(&review.judged).iter().chain(&gate::strange_variant(&review.judged)).for_each(note);
        self.out.heading(wording::run(&review.judged.history, review.run))?;
        self.out.line(report::tally(review))?;
        gate::problems(&review.judged).iter().try_for_each(|problem| self.out.line(problem))?;
        if review.groups.is_empty() {
            return Ok(());
        }
        let columns =
            [("", Fit::Left), ("Fails", Fit::Right), ("Gate", Fit::Left), ("Cause", Fit::Prose), ("Past", Fit::Extra)];
        let row = |group: &Group| {
            let cells = [
                Cell::toned(report::mark(review, group), report::tone(group.mark)),
                Cell::plain(grouped(group.failures.len())),
                Cell::plain(report::outcome(review, group)),
                Cell::plain(report::title(review, group)),
                Cell::plain(report::gist(review, &group.failures[0])),
            ];
            Row::new(None, cells)
        };
        self.out.line("")?;
        self.out.rows(&Listing::typed("", columns, review.groups.iter().map(row)))?;
        review.groups.iter().try_for_each(|group| self.cause(review, group, texts))
    }

    fn cause(&mut self, review: &Review, group: &Group, texts: &Desk) -> Result<()> {
        let history = &review.judged.history;
        self.out.line("")?;
        self.out.styled(&report::mark(review, group), tone_style(report::tone(group.mark)))?;
        self.out.heading(format_args!("  {}", report::title(review, group)))?;
        let mut previous_reason = String::new();
        for failed in group.failures.iter().take(MOST_TESTS) {
            let reason = report::reason(review, failed);
            if reason != previous_reason {
                self.out.line(format_args!("  {reason}"))?;
            }
            previous_reason = reason;
            let variant = wording::on_variant(history, failed.execution.variant);
            self.out.line(format_args!("    {}{variant}", history[failed.test].id))?;
        }
        if group.failures.len() > MOST_TESTS {
            self.out.line(format_args!("    and {} more", grouped(group.failures.len() - MOST_TESTS)))?;
        }

        let failure = group.failures[0].text.map(|text| texts.failure(history, text)).transpose()?.flatten();
        let error = failure.as_ref().map(wording::failure_text).unwrap_or_default();
        for line in error.lines().take(MOST_LINES) {
            self.out.line(format!("  │ {line}").trim_end())?;
        }
        let left_out = error.lines().skip(MOST_LINES).count();
        if left_out > 0 {
            self.out.line(format_args!("  │ … and {}", count(left_out, "more line")))?;
        }
        Ok(())
    }
}
