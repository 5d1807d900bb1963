//! TestNG's `testng-results.xml`.

use foldhash::HashMap;

use super::texts::Texts;
use super::xml::Xml;
use super::{Format, doubts};
use crate::ingest::fault::Problem;
use crate::ingest::recorder::{Recorder, Try};
use crate::ingest::{TestKey, identity};
use crate::model::{Millis, Status, Timestamp};

/// A `<test>` element, which holds the methods that were run in one configuration.
struct Block {
    name: String,
    started_at: Option<Timestamp>,
}

/// One try of a test method.
struct Method {
    test: TestKey,
    /// The position of its block.
    block: usize,
    /// Tells apart overloads, and the objects that a factory made.
    signature: String,
    started_at: String,
    is_retried: bool,
    attempt: Try,
}

pub fn read(xml: &mut Xml, out: &mut Recorder) -> Result<(), Problem> {
    let stated_failures = doubts::sum(&xml.attributes(["failed"])?);
    let mut blocks = Vec::new();
    let mut methods = Vec::new();
    let root = xml.depth();
    let mut class = String::new();
    while xml.descendant(root)? {
        match xml.name() {
            "test" => {
                let [name, started_at] = xml.attributes(["name", "started-at"])?;
                // A zone's name, such as CET, is ambiguous. The time still orders runs, to within hours.
                let time = started_at.trim_end_matches(char::is_alphabetic).trim_end();
                blocks.push(Block { name: name.into_owned(), started_at: time.parse().ok() });
            }
            "class" => [class] = xml.attributes(["name"])?.map(String::from),
            "test-method" => methods.extend(read_method(xml, &class, blocks.len().saturating_sub(1), out)?),
            _ => {}
        }
    }
    // Blocks that run the same methods are a matrix, of browsers for instance.
    let mut first_blocks = HashMap::default();
    let is_matrix =
        methods.iter().any(|method| *first_blocks.entry(method.test).or_insert(method.block) != method.block);
    let variant_of = |block: usize| blocks.get(block).filter(|_| is_matrix).map_or("", |block| &block.name);

    let failures = methods.iter().filter(|method| method.attempt.status == Status::Fail).count();
    doubts::check_total("failed tests", stated_failures, failures, out);
    // Methods are listed by class, and by older versions in no order.
    methods.sort_by_cached_key(|method| (method.block, method.started_at.clone(), !method.is_retried));
    number_namesakes(&mut methods, variant_of, out);
    for Method { test, block, attempt, .. } in methods {
        out.variant(variant_of(block));
        out.started(blocks.get(block).and_then(|block| block.started_at));
        out.attempt(test, attempt);
    }
    out.end_document(Format::TestNg)
}

/// Gives each test a key of its own. Namesakes are numbered by their signatures, which are the same in every run.
fn number_namesakes<'a>(methods: &mut [Method], variant_of: impl Fn(usize) -> &'a str, out: &mut Recorder) {
    let mut by_signature = Vec::from_iter(methods);
    by_signature.sort_by(|a, b| a.lasting_signature().cmp(b.lasting_signature()));
    let mut instances = HashMap::default();
    for method in by_signature {
        out.variant(variant_of(method.block));
        let shared_key = method.test;
        let instance = (method.block, shared_key, &method.signature);
        let (key, has_ended) = instances.entry(instance).or_insert_with(|| (out.namesake(shared_key), false));
        if method.attempt.status != Status::Skip {
            // After a try that is not retried, the same name stands for another row of data.
            if *has_ended {
                *key = out.namesake(shared_key);
            }
            *has_ended = !method.is_retried;
        }
        method.test = *key;
    }
}

impl Method {
    /// The signature without the object's hash, which differs from run to run.
    fn lasting_signature(&self) -> &str {
        self.signature.rsplit_once('@').map_or(&self.signature, |(lasting, _)| lasting)
    }
}

/// Returns `None` for a method that only sets up or tears down.
fn read_method(xml: &mut Xml, class: &str, block: usize, out: &mut Recorder) -> Result<Option<Method>, Problem> {
    let [mut name, instance_name, signature] =
        xml.attributes(["name", "test-instance-name", "signature"])?.map(String::from);
    let [status, retried, is_config, started_at, duration_ms] =
        xml.attributes(["status", "retried", "is-config", "started-at", "duration-ms"])?.map(String::from);
    // A try that will be repeated is written as a skip, though it failed.
    let is_retried = retried == "true";
    let status = if is_retried { Status::Fail } else { status.parse().unwrap_or(Status::Fail) };
    let element = xml.depth();
    let mut parameters = Vec::new();
    let mut texts = Texts::default();
    while xml.descendant(element)? {
        match xml.name() {
            "value" => parameters.push(xml.text()?.trim().to_owned()),
            "exception" => [texts.exception_type] = xml.attributes(["class"])?.map(String::from),
            "line" if out.may_want_output(status) => texts.printed.extend([xml.text()?.trim(), "\n"]),
            "message" => texts.message = xml.text()?,
            "full-stacktrace" | "short-stacktrace" => texts.trace = xml.text()?,
            _ => {}
        }
    }
    if is_config == "true" {
        if status == Status::Fail {
            out.run_error(&format!("{class}.{name} failed: {}", texts.message.trim()));
        }
        return Ok(None);
    }
    if !parameters.is_empty() {
        name = format!("{name}[{}]", parameters.join(", "));
    }
    let mut id = String::new();
    identity::join(&mut id, [class, &instance_name, &name]);
    let test = out.test(&id, || "")?;
    let duration = duration_ms.parse().ok().and_then(Millis::from_f64);
    let attempt = texts.into_pending(status, duration, out).finish(test, out);
    Ok(Some(Method { test, block, signature, started_at, is_retried, attempt }))
}
