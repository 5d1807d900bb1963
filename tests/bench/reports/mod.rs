//! One run in each format, with the fields that its usual producer writes.

mod json;
mod table;
mod xml;

pub use self::xml::junit;
use crate::workload::Run;

pub type Writer = fn(&Run) -> String;

/// JUnit is first: the others are measured against it.
pub const FORMATS: [(&str, Writer); 13] = [
    ("JUnit", xml::junit),
    ("go test -json", json::go_test),
    ("CTRF", json::ctrf),
    ("Playwright", json::playwright),
    ("Jest", json::jest),
    ("pytest-reportlog", json::report_log),
    ("pytest tracking", json::tracking),
    ("TestNG", xml::testng),
    ("TRX", xml::trx),
    ("NUnit", xml::nunit),
    ("xUnit.net", xml::xunit),
    ("CSV", table::csv),
    ("JSON Lines", table::json_lines),
];
