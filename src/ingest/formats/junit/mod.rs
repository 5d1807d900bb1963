//! JUnit XML: one markup, in which every runner means something slightly different.

mod case;
mod dialect;
mod familiar;
mod naming;
mod producer;
mod properties;
mod repeats;
mod suite;
mod totals;

use std::collections::BTreeSet;

use self::case::{Case, Setting};
use self::dialect::Dialect;
pub use self::familiar::FamiliarCases;
use self::familiar::{Meaning, Surroundings};
use self::naming::Naming;
use self::producer::Quirk;
pub use self::producer::rows;
use self::properties::Properties;
use self::repeats::Settling;
use self::suite::Suite;
use self::totals::Shown;
use super::Format;
use super::xml::Xml;
use crate::ingest::clean::stated;
use crate::ingest::fault::{Problem, limits};
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::{ShownRunner, number};
use crate::model::text::grouped;
use crate::model::{INFERRED_RETRY, Status};

/// A suite's total saves growing the list of cases step by step, but it may be any number.
const MOST_CASES_FORESEEN: usize = 50_000;

/// Cases wait here until the document ends, because some runners give themselves away only then.
struct Document<'r, 'c> {
    out: &'r mut Recorder<'c>,
    dialect: Dialect,
    suites: Vec<Suite>,
    cases: Vec<Case>,
    naming: Naming,
    shown: Shown,
    /// The first total that counts more than the cases show. Those of the suites around it would only repeat it.
    excess: Option<String>,
}

pub fn read(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let mut document = Document {
        out,
        dialect: Dialect::Generic,
        suites: Vec::new(),
        cases: Vec::new(),
        naming: Naming::default(),
        shown: Shown::default(),
        excess: None,
    };
    document.read_suite(xml, &Suite::default())?;
    document.dialect.notice_comment(xml.last_comments().last().unwrap_or_default());
    if document.dialect == Dialect::NodeTest {
        super::doubts::check_node_comments(xml.last_comments(), document.out);
        let excess = totals::trailer_excess(xml.last_comments(), document.shown);
        document.excess = document.excess.or(excess.map(|excess| format!("the report {excess}")));
    }
    if let Some(excess) = &document.excess {
        document.out.run_error(excess);
    }
    document.record_cases()
}

impl Document<'_, '_> {
    /// Reads a suite. Returns the quirks of its producer and of its inner suites' producers, because its totals are the
    /// sum of theirs.
    fn read_suite(&mut self, xml: &mut Xml, outer: &Suite) -> Result<BTreeSet<Quirk>, Problem> {
        self.dialect.notice_suite(xml)?;
        let index = self.suites.len();
        let element = xml.depth();
        let is_root = xml.name() == "testsuites";
        let before = self.shown;
        self.suites.push(Suite::open(xml, outer)?);
        self.cases.reserve(self.suites[index].totals.tests().min(MOST_CASES_FORESEEN));
        self.naming.forget_scope();
        let mut quirks = BTreeSet::new();
        while xml.child(element)? {
            match xml.name() {
                "testcase" if self.cases.len() >= limits::JUNIT_CASES => {
                    return Err(
                        xml.damaged(format!("the report is over the limit of {} cases", grouped(limits::JUNIT_CASES)))
                    );
                }
                "testcase" => {
                    self.read_case(xml, index)?;
                    self.read_familiar_cases(xml, index)?;
                }
                "testsuite" | "testsuites" => quirks.extend(self.read_inner_suite(xml, index)?),
                "properties" => self.suites[index].read_properties(xml)?,
                "failure" | "error" => self.read_suite_failure(xml, index)?,
                _ => {}
            }
        }
        let shown = self.shown.since(before);
        quirks.extend(self.suites[index].producer(self.dialect).quirks);
        self.check_totals(index, shown, &quirks);
        self.shown.suites += usize::from(!is_root);
        self.shown.suites_with_faults += usize::from(!is_root && shown.faults > 0);
        Ok(quirks)
    }

    fn read_inner_suite(&mut self, xml: &mut Xml, index: usize) -> Result<BTreeSet<Quirk>, Problem> {
        let dialect = self.dialect;
        if xml.attributes(["name"])? == ["pytest"] {
            self.record_cases()?;
        }
        let inner = self.suites.len();
        let quirks = self.read_suite(xml, &self.suites[index].clone())?;
        self.naming.forget_scope();
        // Cypress names the spec's file only on an empty suite that comes before its tests.
        if self.dialect == Dialect::Mocha && self.suites[inner].path.is_empty() && !self.suites[inner].file.is_empty() {
            let file = self.suites[inner].file.clone();
            self.suites[index].set_file(file);
        }
        // Each suite of a merged pytest report is a session of its own.
        if self.dialect == Dialect::Pytest {
            self.record_cases()?;
            self.dialect = dialect;
        }
        Ok(quirks)
    }

    /// A failure outside any case counts as that of a test which is named after the suite.
    fn read_suite_failure(&mut self, xml: &mut Xml, index: usize) -> Result<(), Problem> {
        let name = stated(&self.suites[index].path).unwrap_or_else(|| "(suite)".to_owned());
        let test = self.out.test(&name, || "")?;
        self.shown.faults += 1;
        self.shown.tries += 1;
        self.cases.push(Case::new(test, index, case::read_failure(xml, test, self.out)?));
        Ok(())
    }

    fn check_totals(&mut self, index: usize, shown: Shown, quirks: &BTreeSet<Quirk>) {
        let suite = &self.suites[index];
        if let Some(excess) = suite.totals.excess(shown, quirks) {
            let subject = stated(&suite.name).map_or("the report".to_owned(), |name| format!("the suite {name}"));
            self.excess.get_or_insert(format!("{subject} {excess}"));
        }
    }

    fn read_case(&mut self, xml: &mut Xml, index: usize) -> Result<(), Problem> {
        let [class, name, time, file, status, result, line, timestamp] =
            xml.attributes(["classname", "name", "time", "file", "status", "result", "line", "timestamp"])?;
        self.suites[index].notice_case(xml, &class, &name);
        let nameless = class.is_empty() && name.is_empty();
        let surroundings = self.surroundings(index);
        let whole = naming::whole_test(self.dialect, &class, &name, &file);
        let suite = &self.suites[index];
        let file = if file.is_empty() { &suite.file } else { &*file };
        let id = match &whole {
            Some([class, name]) => self.naming.id(&mut self.dialect, suite, class, name, file),
            None => self.naming.id(&mut self.dialect, suite, &class, &name, file),
        };
        let test = self.out.test(id, || file)?;
        // A case can be remembered only if its own words and its surroundings are all that decide what it means.
        let has_lasting_meaning = !nameless
            && whole.is_none()
            && timestamp.is_empty()
            && self.dialect == surroundings.dialect
            && naming::depends_only_on_surroundings(self.dialect, &class);
        let duration = number::seconds(&time);
        let stated = match case::stated_status(&status, &result) {
            Status::Fail => self.out.failed(duration, "", &format!("the report says: {status} {result}"), ""),
            status => Try::new(status, duration),
        };
        let mut case = Case::new(test, index, stated);
        case.is_part = whole.is_some();
        case.line = line.parse().unwrap_or(0);
        case.started_at = if timestamp.is_empty() { None } else { timestamp.parse().ok() };

        let suite = &self.suites[index];
        let producer = suite.shown_producer();
        let is_marked_flaky = producer.has(Quirk::MarksFlaky) && xml.attributes(["flaky"])? == ["true"];
        let retries = if producer.has(Quirk::CountsRetries) { counted_retries(xml)? } else { 0 };
        let is_not_run = status == "notrun" && class == name;
        let faults_before = self.shown.faults;
        let setting = Setting { dialect: self.dialect, suite, is_marked_flaky, is_not_run };
        case.read_children(xml, &setting, &mut self.shown, self.out)?;
        if retries > 0 {
            case.count_retries(retries);
        }
        if has_lasting_meaning && case.is_bare_pass() {
            self.remember_case(xml, surroundings, Meaning { test, line: case.line });
        }
        let has_failed = case.last.status == Status::Fail;
        self.shown.tries += 1;
        self.shown.faults += usize::from(has_failed && self.shown.faults == faults_before);
        // A crashed worker or an interrupted pytest session leaves an empty element that belongs to no test.
        if !nameless || has_failed {
            self.cases.push(case);
        } else {
            self.out.run_error("the session was interrupted, or a worker crashed");
        }
        Ok(())
    }

    fn surroundings(&self, suite: usize) -> Surroundings {
        Surroundings { dialect: self.dialect, suite: self.suites[suite].place_hash }
    }

    /// Remembers the case that has just been read, unless another report could mean something else by the same words.
    fn remember_case(&mut self, xml: &Xml, surroundings: Surroundings, meaning: Meaning) {
        let tag = xml.tag();
        if tag.full_name() == "testcase"
            && !tag.has_attribute("retries")
            && self.out.has_lasting_key(self.naming.last_id())
            && let Some((before_time, after_time)) = tag.around_value_of("time")
        {
            self.out.familiar_cases.remember(surroundings, before_time, after_time, meaning);
        }
    }

    /// Reads on for as long as the cases are familiar.
    fn read_familiar_cases(&mut self, xml: &mut Xml, suite: usize) -> Result<(), Problem> {
        let surroundings = self.surroundings(suite);
        let before = self.cases.len();
        while self.cases.len() < limits::JUNIT_CASES
            && let Some(found) = self.out.familiar_cases.recognise(surroundings, xml.ahead()?)
        {
            xml.pass_over(found.length);
            let mut case = Case::new(found.meaning.test, suite, Try::new(Status::Pass, found.duration));
            case.line = found.meaning.line;
            self.cases.push(case);
        }
        if self.cases.len() > before {
            self.shown.tries += self.cases.len() - before;
            self.naming.forget_scope();
        }
        Ok(())
    }

    fn record_cases(&mut self) -> Result<(), Problem> {
        let mut cases = std::mem::take(&mut self.cases);
        let has_repeats = self.out.has_repeats(cases.iter().map(|case| case.test));
        let is_configuration_variant = has_repeats && repeats::spans_configurations(&cases, &self.suites);
        if has_repeats {
            cases = repeats::join_parts(cases);
            let settling =
                Settling { cases: &mut cases, suites: &self.suites, dialect: self.dialect, is_configuration_variant };
            settling.settle(self.out);
        } else if cases.iter().any(|case| case.started_at.is_some()) {
            cases.sort_by_key(|case| case.started_at);
        }
        // Old releases mark no skip at all, so only a failure makes one suspect.
        if self.dialect == Dialect::Playwright && cases.iter().any(|case| case.last.status == Status::Fail) {
            cases.iter().filter(|case| case.is_unmarked_skip()).for_each(|case| self.out.cut_off(case.test));
        }
        // The suite whose circumstances the recorder has been given, so that they are not given again for each case.
        let mut circumstances = None;
        let mut runner = None;
        let are_alike = |a: &Case, b: &Case| a.suite == b.suite && a.is_bare_pass() && b.is_bare_pass();
        for alike in cases.chunk_by_mut(are_alike) {
            let case = &alike[0];
            let is_special = case.properties().is_some() || case.is_inferred_retry;
            if circumstances != Some(case.suite) || is_special {
                let suite = &self.suites[case.suite];
                let own = case.properties().into_iter().flat_map(Properties::iter);
                let stated = suite.properties.iter().chain(own).map(|(name, value)| (name.as_str(), value.as_str()));
                self.out.open(suite.run_facts(self.dialect, is_configuration_variant));
                self.out.started(suite.started_at);
                self.out.dimensions(stated.chain(case.is_inferred_retry.then_some(INFERRED_RETRY)));
                self.out.lane("", suite.seed());
                let shown = suite.producer(self.dialect).runner;
                runner = Some(if runner.is_none_or(|known| known == shown) { shown } else { ShownRunner::Nothing });
                circumstances = (!is_special).then_some(case.suite);
            }
            match alike {
                [case] => case.record(self.out),
                _ => self.out.passes(alike.iter().map(|case| (case.test, case.last.duration))),
            }
        }
        self.out.runner(runner.unwrap_or_default());
        if let Some(advice) = self.dialect.advice() {
            self.out.advise(advice);
        }
        self.out.end_document(Format::JUnit)
    }
}

fn counted_retries(xml: &Xml) -> Result<usize, Problem> {
    let [retries] = xml.attributes(["retries"])?;
    let retries = retries.parse().unwrap_or(0);
    if retries > limits::RETRIES {
        return Err(xml.damaged(format!("a test is over the limit of {} retries", grouped(limits::RETRIES))));
    }
    Ok(retries)
}
