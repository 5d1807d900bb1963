//! The ways in which JUnit reports name their tests.

use crate::ingest::fault::Problem;
use crate::ingest::formats::xml::Xml;
use crate::model::text::is_script;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Surefire, Gradle, nextest, gotestsum, PHPUnit and the rest.
    Generic,
    Pytest,
    /// A root that only Playwright writes; a suite named after a script confirms it.
    MaybePlaywright,
    Playwright,
    Jest,
    Vitest,
    Mocha,
    NodeTest,
    RSpec,
    Bun,
    CTest,
}

/// The part of a suite's name that identifies it.
pub fn suite_name(name: &str) -> &str {
    match name {
        "undefined" | "Root Suite" | "Mocha Tests" => "",
        _ => name.split_once("@stress-").map_or(name, |(name, _)| name),
    }
}

impl Dialect {
    pub fn notice_suite(&mut self, xml: &Xml) -> Result<(), Problem> {
        let [name] = xml.attributes(["name"])?;
        let is_root = xml.name() == "testsuites";
        *self = match (*self, &*name) {
            (_, "pytest" | "pytest tests") => Self::Pytest,
            (_, "jest tests") => Self::Jest,
            (_, "vitest tests") => Self::Vitest,
            (_, "Mocha Tests" | "Root Suite") => Self::Mocha,
            (_, "rspec") => Self::RSpec,
            (_, "bun test") => Self::Bun,
            (Self::Generic, _) if is_root && (xml.has_attribute("id") || xml.has_attribute("skipped")) => {
                Self::MaybePlaywright
            }
            (Self::MaybePlaywright, name) if is_script(name) && xml.has_attribute("hostname") => Self::Playwright,
            (Self::Generic | Self::MaybePlaywright, name) if !is_root && is_script(name) => Self::Vitest,
            (Self::Generic, "(empty)") => Self::CTest,
            (Self::MaybePlaywright, _) => Self::Generic,
            (known, _) => known,
        };
        Ok(())
    }

    /// pytest's suite can be renamed, but unlike unittest's it always names the host.
    pub fn notice_python(&mut self, hostname: &str) {
        if *self == Self::Generic && !hostname.is_empty() {
            *self = Self::Pytest;
        }
    }

    pub fn notice_comment(&mut self, comment: &str) {
        if comment.trim_start().starts_with("duration_ms") {
            *self = Self::NodeTest;
        }
    }

    /// A case's class, or nothing where the runner fills the attribute with a constant or the title.
    #[inline]
    pub fn class<'a>(&mut self, class: &'a str, name: &str) -> &'a str {
        if *self == Self::Generic && class == name && name.contains(' ') {
            *self = Self::Jest;
        }
        let is_title = match self {
            Self::Jest | Self::CTest => class == name,
            Self::Mocha => name.ends_with(class) || class.ends_with(name),
            Self::Pytest => return class,
            _ => false,
        };
        if is_title || matches!(class, "test" | "undefined") { "" } else { class }
    }

    pub fn advice(self) -> Option<&'static str> {
        match self {
            Self::Jest => Some(
                "jest-junit hides retries, and files that do not load; `jest --json --outputFile=report.json` shows them",
            ),
            Self::Vitest => Some("Vitest's JUnit report hides retries; `--reporter=json` shows them"),
            Self::Mocha => Some("Mocha's JUnit reports hide retries; mocha-ctrf-json-reporter shows them"),
            Self::RSpec => {
                Some("RSpec's reports hide rspec-retry's retries; rerun with `--only-failures` into a second report")
            }
            Self::CTest => {
                Some("CTest's report hides `--repeat until-pass`; rerun with `--rerun-failed` into a second report")
            }
            _ => None,
        }
    }
}
