//! The programs that write JUnit XML, and what a repeated name means in each one's reports.
//!
//! To teach flakedesk another, add a row to [`PRODUCERS`]. The manual's table is made from these rows.

use super::dialect::Dialect;
use crate::ingest::ShownRunner::{self, Another, Known};
use crate::ingest::formats::producers::Row;
use crate::model::Runner;

pub struct Producer {
    name: &'static str,
    /// Any one of these signs gives the producer away.
    signs: &'static [Sign],
    pub runner: ShownRunner,
    pub repeats: Repeats,
    pub quirks: &'static [Quirk],
    /// Where to check this row.
    source: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// The name of the `<testsuites>` around a suite.
    Named(&'static str),
    NameEndsWith(&'static str),
    /// A suite has this attribute, and its value holds this text.
    Attribute(&'static str, &'static str),
    Property(&'static str),
    CaseAttribute(&'static str),
    /// A suite with no properties holds the methods of a Java class.
    BareJavaClass,
    Dialect(Dialect),
}

/// What it means that a class and a name come again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    OtherTests,
    /// Names are unique, so each repeat is an attempt.
    Attempts,
    /// Each repeat is an attempt, and a case that looks like a pass but comes again had failed.
    BlankAttempts,
    /// A whole suite comes again for each repetition. Within one, a repeat is another test.
    Suites,
    /// Retries and namesakes look alike, so only a repeat after a failure is taken for a retry.
    AfterFailure,
    /// A try that is retried is written as a skip with an error's text.
    AfterSkip,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quirk {
    /// `flaky="true"` marks a case that passed after the failures that it holds.
    MarksFlaky,
    /// `retries="2"` counts the failed tries before the one that a case shows.
    CountsRetries,
    /// Its `tests` total also counts what has no case, such as assertions, subtests or pending tests.
    LooseTotal,
    /// Some versions count each failure under both `failures` and `errors`.
    CountsFailuresTwice,
    /// Its `errors` total counts faults outside any test, such as a failed build.
    CountsRunErrors,
}

const fn plain(name: &'static str, signs: &'static [Sign], runner: ShownRunner, source: &'static str) -> Producer {
    Producer { name, signs, runner, repeats: Repeats::OtherTests, quirks: &[], source }
}

pub static UNKNOWN: Producer = plain("Any other", &[], ShownRunner::Nothing, "The default");

const RECORDED: &str = "A recorded report";

static PRODUCERS: &[Producer] = &[
    Producer {
        name: "pytest",
        signs: &[Sign::Dialect(Dialect::Pytest)],
        runner: Known(Runner::Pytest),
        repeats: Repeats::BlankAttempts,
        quirks: &[Quirk::LooseTotal],
        source: "Recorded with pytest-rerunfailures",
    },
    Producer {
        name: "gotestsum",
        signs: &[Sign::Property("go.version")],
        runner: Known(Runner::Go),
        repeats: Repeats::Attempts,
        quirks: &[Quirk::CountsRunErrors],
        source: "Recorded with `--rerun-fails`",
    },
    Producer {
        name: "Playwright",
        signs: &[Sign::Dialect(Dialect::Playwright)],
        runner: Known(Runner::Playwright),
        repeats: Repeats::Suites,
        quirks: &[],
        source: "Recorded with `--repeat-each`",
    },
    Producer {
        name: "nextest",
        signs: &[Sign::Named("nextest-run"), Sign::Attribute("name", "@stress-")],
        runner: Known(Runner::Nextest),
        repeats: Repeats::Suites,
        quirks: &[],
        source: "Recorded with `--stress-count`",
    },
    Producer {
        name: "PHPUnit",
        signs: &[Sign::CaseAttribute("class")],
        runner: Another,
        repeats: Repeats::Suites,
        quirks: &[],
        source: "Recorded with `--repeat`",
    },
    Producer {
        name: "Gradle",
        signs: &[Sign::BareJavaClass],
        // Ant and Bazel write much the same, and so does a tool that strips Surefire's properties.
        runner: ShownRunner::Nothing,
        repeats: Repeats::AfterFailure,
        quirks: &[],
        source: "`mergeReruns` in Gradle's manual",
    },
    Producer {
        name: "xcbeautify, trainer, test_center",
        signs: &[
            Sign::Named("All tests"),
            Sign::Named("Selected tests"),
            Sign::NameEndsWith(".xctest"),
            Sign::Attribute("retries", ""),
            Sign::Property("Configuration"),
        ],
        runner: Another,
        repeats: Repeats::AfterFailure,
        quirks: &[Quirk::CountsRetries],
        source: "xcbeautify's JUnit reporter; test_center's `collate_junit_reports`",
    },
    Producer {
        name: "WebdriverIO",
        signs: &[Sign::Property("specId")],
        runner: Another,
        repeats: Repeats::AfterSkip,
        quirks: &[Quirk::LooseTotal],
        source: "`onTestRetry` in @wdio/junit-reporter",
    },
    Producer {
        quirks: &[Quirk::MarksFlaky],
        ..plain("Flank", &[Sign::Attribute("flakes", "")], Another, "Flank's `FullJUnitReport.xml`")
    },
    Producer {
        quirks: &[Quirk::LooseTotal],
        ..plain(
            "Maven Surefire",
            &[Sign::Attribute("xsi:noNamespaceSchemaLocation", "surefire")],
            Known(Runner::Maven),
            "Recorded with `rerunFailingTestsCount`",
        )
    },
    Producer {
        quirks: &[Quirk::LooseTotal, Quirk::CountsFailuresTwice],
        ..plain("Mocha, Cypress", &[Sign::Dialect(Dialect::Mocha)], Another, RECORDED)
    },
    Producer {
        quirks: &[Quirk::LooseTotal],
        ..plain(
            "Catch2, doctest",
            &[Sign::Attribute("hostname", "tbd"), Sign::Attribute("doctest_version", "")],
            Another,
            "Their JUnit reporters",
        )
    },
    plain("jest-junit", &[Sign::Named("jest tests")], Known(Runner::Jest), RECORDED),
    plain("Vitest", &[Sign::Named("vitest tests")], Known(Runner::Vitest), RECORDED),
    plain("node:test", &[Sign::Dialect(Dialect::NodeTest)], Another, RECORDED),
    plain("Bun, Deno", &[Sign::Named("bun test"), Sign::Named("deno test")], Another, RECORDED),
    plain("RSpec", &[Sign::Dialect(Dialect::RSpec)], Another, RECORDED),
    plain("CTest", &[Sign::Dialect(Dialect::CTest)], Another, RECORDED),
    plain("GoogleTest", &[Sign::Named("AllTests")], Another, RECORDED),
    plain("Ginkgo", &[Sign::Property("SuiteSucceeded")], Another, "Its JUnit reporter"),
];

impl Producer {
    /// The first one with a sign that `is_shown`.
    pub fn find(is_shown: impl Fn(Sign) -> bool) -> Option<&'static Self> {
        PRODUCERS.iter().find(|producer| producer.signs.iter().any(|&sign| is_shown(sign)))
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }
}

impl Repeats {
    fn meaning(self) -> &'static str {
        match self {
            Self::OtherTests => "Another test",
            Self::Attempts => "An attempt",
            Self::BlankAttempts => "An attempt; an empty case before it had failed",
            Self::Suites => "An attempt if its whole suite comes again",
            Self::AfterFailure => "An inferred retry if it follows a failure",
            Self::AfterSkip => "A retry if it follows a skip with an error",
        }
    }
}

/// The producers as the manual shows them.
pub fn rows() -> impl Iterator<Item = Row> {
    let row =
        |own: &Producer| Row { producer: own.name, format: "JUnit", repeat: own.repeats.meaning(), source: own.source };
    PRODUCERS.iter().chain([&UNKNOWN]).map(row)
}
