//! What a `<testsuite>` says about the cases in it.

use super::dialect::{self, Dialect};
use super::producer::{Producer, Quirk, Sign, UNKNOWN};
use super::properties::Properties;
use super::totals::Totals;
use crate::ingest::clean::stated;
use crate::ingest::fault::Problem;
use crate::ingest::formats::xml::Xml;
use crate::ingest::hash_texts;
use crate::ingest::identity::{self, workspace_path};
use crate::ingest::report::RunFacts;
use crate::model::Timestamp;

const CONFIGURATION: [&str; 4] = ["configuration", "device", "browser", "project"];
const SEED: [&str; 4] = ["seed", "RandomSeed", "random-seed", "random_seed"];

#[derive(Clone, Default)]
pub struct Suite {
    pub name: String,
    /// The suite's name, after those of the suites around it.
    pub path: String,
    pub file: String,
    /// A hash of `path` and `file`, which are all that the suite adds to the ids of its cases.
    pub place_hash: u128,
    pub hostname: String,
    pub started_at: Option<Timestamp>,
    pub properties: Properties,
    pub totals: Totals,
    seed: String,
    /// Each suite has its own producer, because a merged report may hold several producers' suites.
    producer: Option<&'static Producer>,
    has_cases: bool,
}

impl Suite {
    pub fn open(xml: &Xml, outer: &Self) -> Result<Self, Problem> {
        let [name, file, hostname, timestamp, seed] =
            xml.attributes(["name", "file", "hostname", "timestamp", "random_seed"])?;
        let mut suite = outer.clone();
        suite.name = name.to_string();
        suite.hostname = hostname.into_owned();
        suite.started_at = timestamp.parse().ok().or(outer.started_at);
        suite.totals = Totals::read(xml)?;
        suite.has_cases = false;
        if xml.name() == "testsuite" {
            identity::join(&mut suite.path, [&outer.path, &*workspace_path(dialect::suite_name(&name))]);
        }
        suite.set_file(if file.is_empty() { outer.file.clone() } else { file.into_owned() });
        if !seed.is_empty() {
            suite.seed = seed.into_owned();
        }
        let is_root = xml.name() == "testsuites";
        suite.notice(|sign| match sign {
            Sign::Named(wanted) => is_root && name == wanted,
            Sign::NameEndsWith(end) => name.ends_with(end),
            Sign::Attribute(key, part) => {
                xml.attributes([key]).is_ok_and(|[value]| !value.is_empty() && value.contains(part))
            }
            _ => false,
        });
        Ok(suite)
    }

    pub fn set_file(&mut self, file: String) {
        self.place_hash = hash_texts([&self.path, &file, ""]);
        self.file = file;
    }

    fn notice(&mut self, is_shown: impl Fn(Sign) -> bool) {
        self.producer = self.producer.or_else(|| Producer::find(is_shown));
    }

    pub fn read_properties(&mut self, xml: &mut Xml) -> Result<(), Problem> {
        self.properties.read(xml)?;
        let is_shown = |sign| matches!(sign, Sign::Property(name) if self.properties.has(name));
        self.producer = self.producer.or_else(|| Producer::find(is_shown));
        Ok(())
    }

    /// Looks for signs of the producer in the suite's first case.
    #[inline]
    pub fn notice_case(&mut self, xml: &Xml, class: &str, name: &str) {
        if std::mem::replace(&mut self.has_cases, true) {
            return;
        }
        let is_java_class = class.chars().all(|c| c.is_alphanumeric() || "._$".contains(c))
            && class.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase));
        // `@DisplayName` renames a suite, but Gradle still writes the host and a method's brackets.
        let is_its_suite = self.name == class || !self.hostname.is_empty() && name.ends_with("()");
        let is_bare_java_class = is_java_class && is_its_suite && self.properties.is_empty();
        self.notice(|sign| match sign {
            Sign::CaseAttribute(key) => xml.has_attribute(key),
            Sign::BareJavaClass => is_bare_java_class,
            _ => false,
        });
    }

    /// The program that wrote the suite. A dialect that names a runner outranks the suite's own signs, which a user's
    /// property can mimic.
    pub fn producer(&self, dialect: Dialect) -> &'static Producer {
        Producer::find(|sign| sign == Sign::Dialect(dialect)).or(self.producer).unwrap_or(&UNKNOWN)
    }

    /// The producer that the suite's own signs have shown so far.
    pub fn shown_producer(&self) -> &'static Producer {
        self.producer.unwrap_or(&UNKNOWN)
    }

    pub fn seed(&self) -> &str {
        self.properties.get(&SEED).unwrap_or(&self.seed)
    }

    /// The device, browser or the like in which the suite ran.
    pub fn configuration(&self) -> Option<String> {
        if self.shown_producer().has(Quirk::MarksFlaky) {
            // Flank names a suite after its device.
            return stated(&self.name);
        }
        let parts: Vec<&str> = CONFIGURATION.iter().filter_map(|&name| self.properties.get(&[name])).collect();
        stated(&parts.join("/"))
    }

    pub fn run_facts(&self, dialect: Dialect, is_configuration_variant: bool) -> RunFacts {
        let variant = match dialect {
            Dialect::Playwright => stated(&self.hostname),
            _ if is_configuration_variant => self.configuration(),
            _ => None,
        };
        RunFacts { variant, ..self.properties.run_facts() }
    }
}
