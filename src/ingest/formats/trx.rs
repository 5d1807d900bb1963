//! Visual Studio's TRX, from `dotnet test --logger trx`.

use foldhash::HashMap;

use super::Format;
use super::xml::Xml;
use crate::ingest::fault::Problem;
use crate::ingest::identity::dotnet_id;
use crate::ingest::recorder::{Recorder, Try};
use crate::model::{Millis, Status};

struct Test {
    definition: String,
    name: String,
    tries: Vec<Try>,
}

pub fn read(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let (root, mut tests, mut classes, mut definition) = (xml.depth(), Vec::new(), HashMap::default(), String::new());
    while xml.descendant(root)? {
        match xml.name() {
            "Times" => out.started(xml.attributes(["start"])?[0].parse().ok()),
            "UnitTestResult" | "TestResultAggregation" | "TestResult" => tests.extend(read_result(xml, out)?),
            "UnitTest" => [definition] = xml.attributes(["id"])?.map(String::from),
            "TestMethod" => {
                // Older files follow the class with its assembly.
                let class = xml.attributes(["className"])?[0].split(", ").next().unwrap_or_default().to_owned();
                classes.insert(definition.clone(), class);
            }
            "RunInfo" if xml.attributes(["outcome"])? == ["Error"] => {
                // xUnit repeats each failed test here.
                Some(xml.text()?)
                    .filter(|text| text.contains("aborted") || text.contains("crashed"))
                    .inspect(|text| out.run_error(text));
            }
            _ => {}
        }
    }
    for Test { definition, name, tries } in tests {
        let test = out.test(&dotnet_id(classes.get(&definition).map_or("", String::as_str), &name), || "")?;
        let test = out.namesake(test);
        tries.into_iter().for_each(|attempt| out.attempt(test, attempt));
    }
    out.end_document(Format::Trx)
}

/// A result with inner results is only their container.
fn read_result(xml: &mut Xml, out: &mut Recorder) -> Result<Vec<Test>, Problem> {
    let [definition, name, outcome, clock, kind] =
        xml.attributes(["testId", "testName", "outcome", "duration", "resultType"])?.map(String::from);
    let (element, mut inner) = (xml.depth(), Vec::new());
    let [mut message, mut trace] = [const { String::new() }; 2];
    while xml.descendant(element)? {
        match xml.name() {
            "UnitTestResult" => inner.extend(read_result(xml, out)?),
            "TextMessages" => xml.skip()?,
            "Message" => message = xml.text()?,
            "StackTrace" => trace = xml.text()?,
            _ => {}
        }
    }
    if kind.to_lowercase().contains("rerun") || kind.contains("Retry") {
        let tries: Vec<Try> = inner.drain(..).flat_map(|test| test.tries).collect();
        inner.extend((!tries.is_empty()).then(|| Test { definition: definition.clone(), name: name.clone(), tries }));
    }
    if !inner.is_empty() {
        return Ok(inner);
    }
    let seconds = clock.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
    let duration = seconds.and_then(Millis::from_seconds);
    let attempt = match outcome.as_str() {
        "Passed" | "PassedButRunAborted" | "Completed" | "Warning" => Try::new(Status::Pass, duration),
        // The schema's default, which is left out, is Error.
        "Failed" | "Error" | "Timeout" | "Aborted" | "" => out.failed(duration, "", &message, &trace),
        _ => Try::new(Status::Skip, duration),
    };
    Ok(vec![Test { definition, name, tries: vec![attempt] }])
}
