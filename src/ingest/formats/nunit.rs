//! NUnit 2 and NUnit 3.

use super::Format;
use super::xml::Xml;
use super::xunit::read_try;
use crate::ingest::fault::Problem;
use crate::ingest::identity::dotnet_id;
use crate::ingest::number;
use crate::ingest::recorder::Recorder;
use crate::model::Status;

pub fn read(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let [start, date, time] = xml.attributes(["start-time", "date", "time"])?;
    out.started(start.parse().or_else(|_| format!("{date} {time}").parse()).ok());
    read_suite(xml, out)?;
    out.end_document(Format::NUnit)
}

fn read_suite(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let [name, site, result] = xml.attributes(["name", "site", "result"])?.map(String::from);
    // A failed set-up fails its tests too, but a failed tear-down shows nowhere else.
    if site == "TearDown" && result == "Failed" {
        out.run_error(&format!("the tear-down of {name} failed"));
    }
    let element = xml.depth();
    while xml.descendant(element)? {
        match xml.name() {
            "test-suite" => read_suite(xml, out)?,
            "test-case" => read_case(xml, &name, out)?,
            _ => {}
        }
    }
    Ok(())
}

fn read_case(xml: &mut Xml, suite: &str, out: &mut Recorder) -> Result<(), Problem> {
    let [name, full_name, result, executed, success, duration, time] =
        xml.attributes(["name", "fullname", "result", "executed", "success", "duration", "time"])?;
    let is_false = |text: &str| text.eq_ignore_ascii_case("false");
    let status = match &*result {
        "Inconclusive" | "Skipped" | "Ignored" => Status::Skip,
        "Failed" | "Failure" | "Error" | "Cancelled" => Status::Fail,
        _ if is_false(&executed) => Status::Skip,
        _ if is_false(&success) => Status::Fail,
        _ => Status::Pass,
    };
    // The full name has the fixture's arguments, which the class lacks. NUnit 2 has only a full name.
    let id = match full_name.strip_suffix(&*name).and_then(|scope| scope.strip_suffix('.')) {
        Some(class) => dotnet_id(class, &name),
        None if name.split('(').next().is_some_and(|stem| stem.contains('.')) => dotnet_id("", &name),
        None => dotnet_id(suite, &name),
    };
    let duration = number::seconds(if duration.is_empty() { &time } else { &duration });
    let test = out.test(&id, || "")?;
    let test = out.namesake(test);
    let attempt = read_try(xml, status, duration, out)?;
    out.attempt(test, attempt);
    Ok(())
}
