//! xUnit.net's own XML, in versions 1 to 3.

use super::Format;
use super::xml::Xml;
use crate::ingest::fault::Problem;
use crate::ingest::identity::dotnet_id;
use crate::ingest::number;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::{Millis, Status};

pub fn read(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let (root, mut more, mut assemblies) = (xml.depth(), true, Vec::new());
    while more {
        match xml.name() {
            "assembly" => {
                let [start, date, time, path, framework] =
                    xml.attributes(["start-rtf", "run-date", "run-time", "name", "target-framework"])?;
                // An assembly comes again for each further framework that it targets.
                let name = path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
                out.variant(if assemblies.contains(&name) { &framework } else { "" });
                assemblies.push(name);
                out.started(start.parse().or_else(|_| format!("{date} {time}").parse()).ok());
            }
            "error" => {
                let [kind, name] = xml.attributes(["type", "name"])?;
                out.run_error(&format!("{kind} of {name} failed"));
            }
            "test" => read_test(xml, out)?,
            _ => {}
        }
        more = xml.descendant(root)?;
    }
    out.end_document(Format::XUnit)
}

fn read_test(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let [name, class, result, time, file] = xml.attributes(["name", "type", "result", "time", "source-file"])?;
    let (status, duration) = (result.parse().unwrap_or(Status::Skip), number::seconds(&time));
    let test = out.test(&dotnet_id(&class, &name), || file)?;
    let test = out.namesake(test);
    let attempt = read_try(xml, status, duration, out)?;
    out.attempt(test, attempt);
    Ok(())
}

/// The `<failure>` of the current test, which NUnit writes the same way.
pub fn read_try(
    xml: &mut Xml,
    mut status: Status,
    duration: Option<Millis>,
    out: &mut Recorder,
) -> Result<Try, Problem> {
    let (test, [mut kind, mut message, mut trace]) = (xml.depth(), [const { String::new() }; 3]);
    while xml.descendant(test)? {
        match xml.name() {
            "failure" => {
                [kind] = xml.attributes(["exception-type"])?.map(String::from);
                // Some NUnit 2 writers state no result.
                status = if status == Status::Pass { Status::Fail } else { status };
            }
            "message" if message.is_empty() => message = xml.text()?,
            "stack-trace" if trace.is_empty() => trace = xml.text()?,
            _ => {}
        }
    }
    Ok(if status == Status::Fail { out.failed(duration, &kind, &message, &trace) } else { Try::new(status, duration) })
}
