//! JUnit XML: one markup, in which every runner means something slightly different.

mod case;
mod dialect;
mod properties;

use foldhash::HashMap;

use self::case::Case;
use self::dialect::Dialect;
use self::properties::Properties;
use super::xml::Xml;
use super::{Format, same_text};
use crate::ingest::clean::stated;
use crate::ingest::fault::{Problem, limits};
use crate::ingest::identity::{self, is_python_test_module, python_scope, workspace_path};
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::report::RunFacts;
use crate::ingest::{TestKey, number};
use crate::model::text::{grouped, is_script};
use crate::model::{Status, Timestamp};

#[derive(Clone, Default)]
struct Suite {
    /// Its name and those of the suites around it.
    path: String,
    file: String,
    hostname: String,
    started_at: Option<Timestamp>,
    properties: Properties,
}

/// Cases wait here until the document ends, because some runners give themselves away only then.
struct Document<'r, 'c> {
    out: &'r mut Recorder<'c>,
    dialect: Dialect,
    suites: Vec<Suite>,
    cases: Vec<Case>,
    /// The last file and class seen in this suite, and the start of an id that they make.
    scope: Option<[String; 3]>,
    id: String,
}

pub fn read(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let (suites, cases, scope, id) = Default::default();
    let mut document = Document { out, dialect: Dialect::Generic, suites, cases, scope, id };
    document.read_suite(xml, &Suite::default())?;
    document.dialect.notice_comment(xml.last_comment());
    document.record_cases()
}

impl Document<'_, '_> {
    fn read_suite(&mut self, xml: &mut Xml, outer: &Suite) -> Result<(), Problem> {
        self.dialect.notice_suite(xml)?;
        let [name, file, hostname, timestamp] = xml.attributes(["name", "file", "hostname", "timestamp"])?;
        let mut suite = Suite { hostname: hostname.into_owned(), ..outer.clone() };
        suite.started_at = timestamp.parse().ok().or(outer.started_at);
        if xml.name() == "testsuite" {
            identity::join(&mut suite.path, [&outer.path, &*workspace_path(dialect::suite_name(&name))]);
        }
        if !file.is_empty() {
            suite.file = file.into_owned();
        }
        let (index, element) = (self.suites.len(), xml.depth());
        self.suites.push(suite);
        self.scope = None;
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
                    self.read_suite(xml, &self.suites[index].clone())?;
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
                "properties" => self.suites[index].properties.read(xml)?,
                "failure" | "error" => {
                    let name = stated(&self.suites[index].path).unwrap_or_else(|| "(suite)".to_owned());
                    let failure = case::read_failure(xml, self.out)?;
                    self.cases.push(Case::new(self.out.test(&name, || "")?, index, failure));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_case(&mut self, xml: &mut Xml, suite: usize) -> Result<(), Problem> {
        let [class, name, time, file, status, result] =
            xml.attributes(["classname", "name", "time", "file", "status", "result"])?;
        let nameless = class.is_empty() && name.is_empty();
        let class = self.dialect.class(&class, &name);
        // pytest names a module that it could not collect as it would a class.
        let is_module = self.dialect == Dialect::Pytest
            && class.is_empty()
            && name.split('.').next_back().is_some_and(is_python_test_module);
        let test = if is_module {
            self.identify(&name, "", &file, suite)?
        } else {
            self.identify(class, &name, &file, suite)?
        };
        let status = case::stated_status(&status, &result);
        let mut case = Case::new(test, suite, Try::new(status, number::seconds(&time)));
        case.read_children(xml, self.dialect, self.out)?;
        // A crashed worker or an interrupted pytest session leaves an empty element that belongs to no test.
        if !nameless || case.last.status == Status::Fail {
            self.cases.push(case);
        } else {
            self.out.run_error("the session was interrupted, or a worker crashed");
        }
        Ok(())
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
        if has_repeats && self.dialect == Dialect::Pytest {
            case::settle_pytest_repeats(&mut cases);
        }
        // Old releases mark no skip at all, so only a failure makes one suspect.
        if self.dialect == Dialect::Playwright && cases.iter().any(|case| case.last.status == Status::Fail) {
            cases.iter().filter(|case| case.is_unmarked_skip()).for_each(|case| self.out.cut_off(case.test));
        }
        // Repeats are attempts within one suite, or in a repetition of it. Elsewhere they are other tests.
        let mut by_suite: HashMap<(TestKey, &str), TestKey> = HashMap::default();
        let mut circumstances = None;
        for case in cases {
            let suite = &self.suites[case.suite];
            if circumstances != Some(case.suite) || case.properties().is_some() {
                let variant = stated(&suite.hostname).filter(|_| self.dialect == Dialect::Playwright);
                self.out.open(RunFacts { variant, ..suite.properties.run_facts() });
                self.out.started(suite.started_at);
                self.out.dimensions(
                    suite.properties.iter().chain(case.properties().into_iter().flat_map(Properties::iter)),
                );
                circumstances = case.properties().is_none().then_some(case.suite);
            }
            let test = match self.dialect {
                _ if !has_repeats => case.test,
                Dialect::Pytest => case.test,
                dialect if dialect.never_repeats() => self.out.namesake(case.test),
                _ => *by_suite.entry((case.test, &suite.path)).or_insert_with(|| self.out.namesake(case.test)),
            };
            case.record(test, self.out);
        }
        if let Some(advice) = self.dialect.advice() {
            self.out.advise(advice);
        }
        self.out.end_document(Format::JUnit)
    }
}
