//! xUnit.net's own XML, in versions 1 to 3.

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
    out.runner(ShownRunner::Another);
    let root = xml.depth();

    let mut stated_failures = 0_u64;
    let mut assembly = Assembly::default();
    // The root may itself be an assembly, so it is looked at before its descendants are.
    loop {
        match xml.name() {
            "assembly" => {
                assembly.record(out);
                let [start, date, time, path, target] =
                    xml.attributes(["start-rtf", "run-date", "run-time", "name", "target-framework"])?;
                let framework = framework::in_path(&path).or_else(|| framework::from_long_name(&target));
                out.variant(framework.as_deref().unwrap_or(&target));
                stated_failures = stated_failures.saturating_add(doubts::sum(&xml.attributes(["failed"])?));
                out.started(start.parse().or_else(|_| format!("{date} {time}").parse()).ok());
            }
            "error" => {
                let [kind, name] = xml.attributes(["type", "name"])?;
                out.run_error(&format!("{kind} of {name} failed"));
            }
            "test" => read_test(xml, &mut assembly, out)?,
            _ => {}
        }
        if !xml.descendant(root)? {
            break;
        }
    }
    assembly.record(out);
    doubts::check_total("failed tests", stated_failures, assembly.failures, out);
    out.end_document(Format::XUnit)
}

fn read_test(xml: &mut Xml, assembly: &mut Assembly, out: &mut Recorder) -> Result<(), Problem> {
    let [name, class, result, time, file, method, line] =
        xml.attributes(["name", "type", "result", "time", "source-file", "method", "source-line"])?;
    // A test that runs only on request is `NotRun`.
    let status = if result == "NotRun" { Status::Skip } else { doubts::status(&result, &name, out) };
    let duration = number::seconds(&time);
    let test = out.test(&dotnet_id(&class, &name), || file)?;
    let place = Place { method: method.into_owned(), number: line.parse().unwrap_or(0) };
    assembly.read_test(xml, test, place, Try::new(status, duration), out)
}
