//! NUnit 2 and NUnit 3.

use super::assembly::{Assembly, Place};
use super::xml::Xml;
use super::{Format, doubts, framework};
use crate::ingest::ShownRunner;
use crate::ingest::fault::Problem;
use crate::ingest::identity::dotnet_id;
use crate::ingest::number;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::Status;

pub fn read(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let [start, date, time] = xml.attributes(["start-time", "date", "time"])?;
    out.started(start.parse().or_else(|_| format!("{date} {time}").parse()).ok());
    out.runner(ShownRunner::Another);
    let stated_failures = doubts::sum(&xml.attributes(["failed", "failures", "errors"])?);
    let [result] = xml.attributes(["result"])?;
    let has_failed = result.starts_with("Failed");
    let mut assembly = Assembly::default();
    read_suite(xml, &mut assembly, out)?;
    assembly.record(out);
    let failures = assembly.failures;
    doubts::check_total("failed tests", stated_failures, failures, out);
    if has_failed {
        doubts::explain_failed_run(failures, out);
    }
    out.end_document(Format::NUnit)
}

fn read_suite(xml: &mut Xml, assembly: &mut Assembly, out: &mut Recorder) -> Result<(), Problem> {
    let [name, full_name, kind, site, result] =
        xml.attributes(["name", "fullname", "type", "site", "result"])?.map(String::from);
    if kind == "Assembly" {
        assembly.record(out);
        let framework = framework::in_path(&full_name).or_else(|| framework::in_path(&name));
        out.variant(&framework.unwrap_or_default());
    }
    // A failed set-up fails its tests too, but a failed tear-down shows nowhere else.
    if site == "TearDown" && result == "Failed" {
        out.run_error(&format!("the tear-down of {name} failed"));
    }
    let element = xml.depth();
    while xml.descendant(element)? {
        match xml.name() {
            "test-suite" => read_suite(xml, assembly, out)?,
            "test-case" => read_case(xml, &name, assembly, out)?,
            _ => {}
        }
    }
    Ok(())
}

fn read_case(xml: &mut Xml, suite: &str, assembly: &mut Assembly, out: &mut Recorder) -> Result<(), Problem> {
    let [name, full_name, result, executed, success, duration, time] =
        xml.attributes(["name", "fullname", "result", "executed", "success", "duration", "time"])?;
    let is_false = |text: &str| text.eq_ignore_ascii_case("false");
    let status = match &*result {
        "Inconclusive" | "Skipped" | "Ignored" => Status::Skip,
        "Failed" | "Failure" | "Error" | "Cancelled" => Status::Fail,
        "NotRunnable" => doubts::unknown_status(&result, &name, out),
        _ if is_false(&executed) => Status::Skip,
        _ if is_false(&success) => Status::Fail,
        "Passed" | "Success" | "Warning" => Status::Pass,
        "" if !success.is_empty() || !executed.is_empty() => Status::Pass,
        word => doubts::status(word, &name, out),
    };
    // The full name has the fixture's arguments, which the class lacks. NUnit 2 has only a full name.
    let id = match full_name.strip_suffix(&*name).and_then(|scope| scope.strip_suffix('.')) {
        Some(class) => dotnet_id(class, &name),
        None if name.split('(').next().is_some_and(|stem| stem.contains('.')) => dotnet_id("", &name),
        None => dotnet_id(suite, &name),
    };
    let duration = number::seconds(if duration.is_empty() { &time } else { &duration });
    let test = out.test(&id, || "")?;
    // An id such as `0-1005` counts the tests as they were found, before any ran.
    let [method, counter] = xml.attributes(["methodname", "id"])?;
    let number = counter.rsplit('-').next().and_then(|number| number.parse().ok());
    let place = Place { method: method.into_owned(), number: number.unwrap_or(0) };
    assembly.read_test(xml, test, place, Try::new(status, duration), out)
}
