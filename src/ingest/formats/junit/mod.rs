//! JUnit XML: one markup, in which every runner means something slightly different.

mod case;
mod dialect;
mod producer;
mod properties;
mod repeats;
mod suite;
mod totals;

use std::collections::BTreeSet;

use self::case::{Case, Setting};
use self::dialect::Dialect;
use self::producer::Quirk;
pub use self::producer::rows;
use self::properties::Properties;
use self::repeats::Settling;
use self::suite::Suite;
use self::totals::Shown;
use super::xml::Xml;
use super::{Format, same_text};
use crate::ingest::clean::stated;
use crate::ingest::fault::{Problem, limits};
use crate::ingest::identity::{self, is_python_test_module, python_scope, workspace_path};
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::renamed;
use crate::ingest::{ShownRunner, TestKey, number};
use crate::model::text::{grouped, is_script};
use crate::model::{INFERRED_RETRY, Status};

/// A suite's total saves growing the list of cases step by step, but it may be any number.
const MOST_CASES_FORESEEN: usize = 50_000;

/// Cases wait here until the document ends, because some runners give themselves away only then.
struct Document<'r, 'c> {
    out: &'r mut Recorder<'c>,
    dialect: Dialect,
    suites: Vec<Suite>,
    cases: Vec<Case>,
    /// The last file and class seen in this suite, and the start of an id that they make.
    scope: Option<[String; 3]>,
    id: String,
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
        scope: None,
        id: String::new(),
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
    /// Returns the quirks of its producer and of those in it, since its totals are the sum of theirs.
    fn read_suite(&mut self, xml: &mut Xml, outer: &Suite) -> Result<BTreeSet<Quirk>, Problem> {
        self.dialect.notice_suite(xml)?;
        let index = self.suites.len();
        let element = xml.depth();
        let is_root = xml.name() == "testsuites";
        let before = self.shown;
        self.suites.push(Suite::open(xml, outer)?);
        self.cases.reserve(self.suites[index].totals.tests().min(MOST_CASES_FORESEEN));
        self.scope = None;
        let mut quirks = BTreeSet::new();
        while xml.child(element)? {
            match xml.name() {
                "testcase" if self.cases.len() >= limits::JUNIT_CASES => {
                    return Err(
                        xml.damaged(format!("the report is over the limit of {} cases", grouped(limits::JUNIT_CASES)))
                    );
                }
                "testcase" => self.read_case(xml, index)?,
                "testsuite" | "testsuites" => {
                    let dialect = self.dialect;
                    if xml.attributes(["name"])? == ["pytest"] {
                        self.record_cases()?;
                    }
                    let inner = self.suites.len();
                    quirks.extend(self.read_suite(xml, &self.suites[index].clone())?);
                    self.scope = None;
                    // Cypress names the spec's file only on an empty suite that comes before its tests.
                    if self.dialect == Dialect::Mocha
                        && self.suites[inner].path.is_empty()
                        && !self.suites[inner].file.is_empty()
                    {
                        self.suites[index].file = self.suites[inner].file.clone();
                    }
                    // Each suite of a merged pytest report is a session of its own.
                    if self.dialect == Dialect::Pytest {
                        self.record_cases()?;
                        self.dialect = dialect;
                    }
                }
                "properties" => self.suites[index].read_properties(xml)?,
                "failure" | "error" => {
                    let name = stated(&self.suites[index].path).unwrap_or_else(|| "(suite)".to_owned());
                    let test = self.out.test(&name, || "")?;
                    self.shown.faults += 1;
                    self.shown.tries += 1;
                    self.cases.push(Case::new(test, index, case::read_failure(xml, test, self.out)?));
                }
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
        let whole = self.whole_test(&class, &name, &file);
        let test = match &whole {
            Some([class, name]) => self.name_test(class, name, &file, index)?,
            None => self.name_test(&class, &name, &file, index)?,
        };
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

    /// The class and name of the test, for a case that is named after its hook or subtest.
    #[inline]
    fn whole_test(&self, class: &str, name: &str, file: &str) -> Option<[String; 2]> {
        if !name.ends_with(['"', ')', ']']) || self.dialect == Dialect::Pytest {
            return None;
        }
        if let Some(name) = renamed::without_mocha_hook(name) {
            return Some([renamed::without_mocha_hook(class).unwrap_or_else(|| class.to_owned()), name]);
        }
        let method = renamed::without_subtest(name)?;
        let is_python =
            file.ends_with(".py") || class.split('.').any(|part| part == "tests" || is_python_test_module(part));
        is_python.then(|| [class.to_owned(), method.to_owned()])
    }

    fn name_test(&mut self, class: &str, name: &str, file: &str, suite: usize) -> Result<TestKey, Problem> {
        let class = self.dialect.class(class, name);
        // pytest names a module that it could not collect as it would a class.
        let is_module = self.dialect == Dialect::Pytest
            && class.is_empty()
            && name.split('.').next_back().is_some_and(is_python_test_module);
        if is_module { self.identify(name, "", file, suite) } else { self.identify(class, name, file, suite) }
    }

    fn identify(&mut self, class: &str, name: &str, file: &str, suite: usize) -> Result<TestKey, Problem> {
        let suite = &self.suites[suite];
        let file = if file.is_empty() { &suite.file } else { file };
        let [_, _, scope] = match &mut self.scope {
            Some(known) if same_text(&known[1], class) && same_text(&known[0], file) => known,
            unknown => {
                let mut scope = String::new();
                let path = workspace_path(file);
                let looks_python =
                    name.starts_with("test_") && !class.contains('/') && class.split('.').any(is_python_test_module);
                if looks_python {
                    self.dialect.notice_python(&suite.hostname);
                }
                let is_python = looks_python || self.dialect == Dialect::Pytest;
                match class {
                    "" if matches!(self.dialect, Dialect::Pytest | Dialect::CTest) => {}
                    "" => identity::join(&mut scope, [&*path, if suite.path == path { "" } else { &suite.path }]),
                    _ if is_python && !class.contains('/') => scope = python_scope(class),
                    _ if workspace_path(class) == path => scope = path.into_owned(),
                    _ if class.starts_with('/') => scope = workspace_path(class).into_owned(),
                    _ if is_script(class) => scope = class.replace('\\', "/"),
                    _ => identity::join(&mut scope, [&*path, class]),
                }
                unknown.insert([file.to_owned(), class.to_owned(), scope])
            }
        };
        identity::join(
            &mut self.id,
            [scope.as_str(), if scope.is_empty() && name.is_empty() { "(unnamed)" } else { name }],
        );
        self.out.test(&self.id, || file)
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
        let mut circumstances = None;
        let mut runner = None;
        for case in cases {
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
            case.record(self.out);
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
